"""Tables as JSON records. Every float keeps all its digits, which pandas would round."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from simnet._runtime.blocks import on_this_machine, run_blocks, spans
from simnet.export.attributes import json_text, jsonable
from simnet.export.columns import TEXT, joined, row_bytes, text

_ROWS_PER_BLOCK = 32_768


def _finite(value: Any) -> Any:
    """`value` with None for each NaN or infinity in it, as JSON has neither."""
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, int | str):
        return value
    return _finite(jsonable(value))


def _floats(values: np.ndarray[Any, Any]) -> pa.Array:
    finite = np.isfinite(values)
    cells = pa.array(values, mask=None if finite.all() else ~finite).cast(TEXT)
    if (np.trunc(values) == values).any():
        # Arrow writes 2.0 as 2, which would be read back as an integer.
        bare = pc.ascii_is_decimal(pc.ascii_ltrim(cells, "-"))
        cells = pc.if_else(bare, joined(cells, ".0"), cells)
    return cells


def _texts(values: pa.Array) -> pa.Array:
    content = np.frombuffer(values.buffers()[2] or b"", np.uint8)
    offsets = np.frombuffer(values.buffers()[1], np.int64)
    content = content[offsets[values.offset] : offsets[values.offset + len(values)]]
    if ((content < ord(" ")) | (content == ord('"')) | (content == ord("\\"))).any():
        escaped = pc.match_substring_regex(values, r'[\x00-\x1f"\\]').fill_null(False)
        coded = values.filter(escaped).dictionary_encode()
        distinct = [
            json.dumps(each, ensure_ascii=False)[1:-1] for each in coded.dictionary.tolist()
        ]
        values = pc.replace_with_mask(values, escaped, pa.array(distinct, TEXT).take(coded.indices))
    return joined('"', values, '"')


def _arrow(column: pd.Series, kind: pa.DataType | None = None) -> pa.Array:
    values = pa.array(column, kind, from_pandas=True)
    return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values


def _cells(column: pd.Series) -> pa.Array:
    """Each value of a column as JSON, or missing."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy()
        return _cells(column.cat.categories.to_series()).take(pa.array(codes, mask=codes < 0))
    if column.dtype.kind in "iub":
        return _arrow(column).cast(TEXT)
    if column.dtype.kind == "f":
        return _floats(column.to_numpy(np.float64, na_value=np.nan))
    if pd.api.types.is_datetime64_dtype(column.dtype):
        with suppress(pa.ArrowInvalid):  # unless some have fractions of a second
            return joined('"', _arrow(column).cast(pa.timestamp("s")).cast(TEXT), '"')
    if pd.api.types.infer_dtype(column, skipna=True) == "string":
        with suppress(UnicodeError):
            return _texts(_arrow(column).cast(TEXT))
    cells = (json_text(_finite(cell)) for cell in column.tolist())
    # Half of a surrogate pair has no UTF-8, and this is its escape in JSON too.
    return pa.array([cell.encode(errors="backslashreplace") for cell in cells], TEXT)


def _block(shared: tuple[pd.DataFrame, str], span: slice) -> memoryview:
    table, ending = shared
    pieces: list[str | pa.Array] = []
    for name, column in table.iloc[span].items():
        opening = ", " if pieces else "{"
        cells = _cells(column)
        if cells.null_count:
            cells = cells.fill_null(text("null"))
        pieces += [f"{opening}{json_text(str(name))}: ", cells]
    return row_bytes([*pieces, "}" + ending])


def json_parts(table: pd.DataFrame, *, lines: bool) -> Iterator[bytes | memoryview]:
    """The file, a part at a time: a list of records or, with `lines`, one record on each line."""
    ending = "\n" if lines else ",\n"
    blocks = spans(0 if table.empty else len(table), _ROWS_PER_BLOCK)
    with on_this_machine():
        parts = run_blocks(_block, (table, ending), blocks, "Writing")
    if lines:
        yield from parts
        return
    yield b"["
    for number, part in enumerate(parts, 1):
        yield part[: -len(ending)] if number == len(blocks) else part
    yield b"]\n"
