"""Tables about users or items: finding their ids, and the kind of each other column."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from simnet._runtime.files import PathLike
from simnet._typing import Array
from simnet.errors import InputError
from simnet.interactions.attributes import as_cells, attribute_kind
from simnet.interactions.ids import find, id_key, id_text
from simnet.interactions.reading.cells import id_codes, list_mark, split_cell, used_ids
from simnet.interactions.reading.formats import read_table
from simnet.interactions.reading.names import rank, without_type, words_of
from simnet.interactions.reading.published import TITLES_FILES, USERS_FILES, with_known_header
from simnet.interactions.reading.sources import open_table
from simnet.interactions.reading.table import NUMBER, Table, frame_table
from simnet.interactions.reading.values import MISSING, distinct_text, parse_numbers

Attributes: TypeAlias = PathLike | pd.DataFrame | pd.Series | Mapping[str, Any]

# Numbers under such a name are codes, which have no size.
_CODE_WORDS = {"id", "code", "zip", "zipcode", "postcode", "isbn", "sku", "phone"}
_GROUP_NAMES = {"category", "department", "brand", "genre"}
_TRUTHS = {"true": True, "false": False}
# Floats hold whole numbers exactly up to this size.
_MOST_EXACT = 2**53


def _from_lists(cells: list[Any]) -> Array:
    """Vectors if every cell has the same number of numbers, and else tags."""
    present = [cell for cell in cells if cell is not None]
    is_vector = len({len(cell) for cell in present}) == 1 and all(
        cell.dtype.kind in "iuf"
        if isinstance(cell, np.ndarray)
        else len(cell) and all(isinstance(part, Real) for part in cell)
        for cell in present
    )
    if is_vector:
        rows = np.array(present)
        vectors = iter(rows if rows.dtype.kind == "f" else rows.astype(np.float64))
        return as_cells([None if cell is None else next(vectors) for cell in cells])
    return as_cells([None if cell is None else tuple(map(id_key, cell)) for cell in cells])


def _split(texts: list[str], name: str) -> list[Any] | None:
    """Each text as a list, if these are lists such as ``A|B`` or ``[0.1, 0.2]``."""
    filled = [text for text in texts if text]
    if not filled or rank(name, "label") is not None:
        return None
    if all(re.fullmatch(r"\[?\s*([-+.\de]+[,;|\s]+)+[-+.\de]+\s*\]?", text) for text in filled):
        parts = [re.findall(r"[-+.\de]+", text) for text in filled]
        are_fractions = "." in filled[0] and all(NUMBER.fullmatch(n) for row in parts for n in row)
        if are_fractions and len(set(map(len, parts))) == 1:
            vectors = iter(np.array(parts, np.float64))
            return [next(vectors) if text else None for text in texts]
    mark = list_mark(filled)
    if name.endswith("_seq"):
        mark = " "
    elif all(text[0] + text[-1] == "[]" for text in filled):
        mark = ","
    elif 10 * sum("|" in text for text in filled) >= len(filled):
        mark = "|"
    return [split_cell(text, mark) if text else None for text in texts] if mark else None


def _names_a_code(name: str) -> bool:
    return name.lower() in _GROUP_NAMES or not _CODE_WORDS.isdisjoint(words_of(name)[-1:])


def _typed_text(texts: pd.Series, name: str) -> Any:
    """Text from a file as numbers or truth values, if it all is such. Else None."""
    missing = texts.str.fullmatch(MISSING).to_numpy(bool)
    filled = texts[~missing]
    if filled.empty:
        return None
    if filled.str.lower().isin(list(_TRUTHS)).all():
        return pd.array(texts.str.lower().map(_TRUTHS), "boolean")
    numbers = parse_numbers(texts, counts=True)
    are_numbers = not np.isnan(numbers[~missing]).any() and not filled.str.isalpha().any()
    # A leading zero marks a code too.
    is_code = _names_a_code(name) or filled.str.match(r"0\d").any()
    if not are_numbers or is_code or rank(name, "label") is not None:
        return None
    if (numbers[~missing] % 1).any():
        return numbers
    return pd.array(numbers, "Int64") if np.nanmax(np.abs(numbers)) < _MOST_EXACT else None


def _typed(cells: pd.Series, name: str, is_text_file: bool) -> Any:
    """A column as one of the kinds that attributes have."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        names = cells.cat.categories
        if names.dtype.kind not in "iufb":
            cells = cells.cat.rename_categories(list(map(str, names)))
        if not any("|" in str(category) for category in names):
            return cells.array.copy()
    elif cells.dtype == object:
        cells = cells.convert_dtypes()
    if cells.dtype.kind == "M":
        return pd.to_datetime(cells, utc=True).dt.tz_localize(None).to_numpy("datetime64[us]")
    if cells.dtype.kind == "f":
        return cells.to_numpy(getattr(cells.dtype, "numpy_dtype", None), True, np.nan)
    if cells.dtype.kind in "iub":
        return cells.convert_dtypes().array.copy()
    listed = cells.astype(object).where(cells.notna(), None).tolist()
    if any(isinstance(cell, list | tuple | set | np.ndarray) for cell in listed):
        return _from_lists([_as_list(cell) for cell in listed])

    codes, texts = distinct_text(cells)
    typed = _typed_text(texts, name) if is_text_file else None
    if typed is not None:
        return typed[codes]
    lists = _split(texts.tolist(), name)
    if lists is not None:
        return _from_lists(lists)[codes]
    return as_cells([text or None for text in texts])[codes]


def _as_list(cell: Any) -> Any:
    if isinstance(cell, set):
        return sorted(cell, key=str)
    return cell if cell is None or isinstance(cell, list | tuple | np.ndarray) else [cell]


def _starts_with_names(table: Table, ids: pd.Index) -> bool:
    """Whether a table of words alone has a header after all: a first row unlike those below."""
    if table.header is not None or len(table.cells) < 2:
        return False
    cells = table.cells.astype(str)
    first = cells.iloc[0]
    if any(map(NUMBER.fullmatch, first)) or (cells.iloc[1:] == first).any(axis=None):
        return False
    is_known = find(ids, pd.Index(cells[0])) >= 0
    return bool(not is_known[0] and is_known[1:].mean() > 0.5)


def _opened(source: Attributes, kind: str, ids: pd.Index, usual_name: object) -> tuple[Table, bool]:
    """The table, and whether its cells are text that may stand for numbers."""
    if isinstance(source, str | os.PathLike):
        file = open_table(source, USERS_FILES if kind == "user" else TITLES_FILES)
        id_names = ["id", "ID", "Id", *([usual_name] if isinstance(usual_name, str) else [])]
        table = with_known_header(read_table(file, given=id_names))
        if _starts_with_names(table, ids):
            table = read_table(file, given=[str(table.cells.iloc[0, 0])])
        return table, not file.is_parquet
    is_keyed = isinstance(source, Mapping) and any(
        isinstance(column, Mapping) for column in source.values()
    )
    if isinstance(source, pd.Series | Mapping):
        source = pd.DataFrame(source)
    table = frame_table(source, f"the {kind} attributes")
    header = table.header or [str(at) for at in table.cells]
    if isinstance(source, pd.DataFrame) and source.index.names == [None]:
        # A nameless index may hold the ids. Rows that are merely numbered must fit them exactly.
        is_numbered = not is_keyed and source.index.equals(pd.RangeIndex(len(source)))
        if not is_numbered or source.index.equals(ids):
            table.cells[len(header)] = source.index
            header.append("")
    table.header = header
    return table, False


def _id_column(table: Table, kind: str, ids: pd.Index, from_file: bool, usual_name: object) -> int:
    """The column that has the most of the data's ids, among those with a name or place for it."""
    header = table.header or [""]
    named = [at for at, name in enumerate(header) if name == usual_name]
    ranks = {at: rank(name, kind) for at, name in enumerate(header)}
    named += sorted((at for at in ranks if ranks[at] is not None), key=lambda at: ranks[at] or 0)
    named += [at for at, name in enumerate(header) if name.lower() == "id"]
    nameless = [at for at, name in enumerate(header) if not name]
    # pandas and R write nameless row numbers in front of the ids.
    first = [1] if from_file and table.header and not header[0] else [0]

    def matches(column: int) -> int:
        try:
            codes, distinct = id_codes(table, column, from_file)
        except InputError:
            return 0
        return int(np.count_nonzero(find(ids, used_ids(codes[codes >= 0], distinct)[0]) >= 0))

    for candidates in (named, first + nameless if from_file else nameless + first):
        counts = {column: matches(column) for column in dict.fromkeys(candidates)}
        if any(counts.values()):
            return max(counts, key=counts.__getitem__)
    return (named + nameless + first)[0]


def _one_row_each(table: Table, frame: pd.DataFrame, kind: str) -> pd.DataFrame:
    """Merge the rows of one id: copies count once, and a lone column of words gives tags."""
    if frame.index.is_unique:
        return frame
    repeated = frame[frame.index.duplicated(keep=False)].astype(str).rename_axis("").reset_index()
    differing = repeated.drop_duplicates()[""]
    differing = differing[differing.duplicated()]
    if differing.empty:
        return frame[~frame.index.duplicated()]
    name = frame.columns[0]
    if frame.shape[1] > 1 or attribute_kind(frame[name]) != "category":
        example = differing.tolist()[0]
        rows = frame.loc[[example]].astype(str)
        varying = [column for column in rows if rows[column].nunique(dropna=False) > 1]
        raise InputError(
            f"{table.source}: the {kind} {example!r} has several rows that differ in "
            f"{', '.join(map(repr, varying))}. Keep one row for each id, or leave out what differs."
        )
    tags: dict[Any, dict[str, None]] = {}
    for key, tag in frame[name].dropna().items():
        tags.setdefault(key, {})[str(tag)] = None
    return pd.DataFrame({name: as_cells(list(map(tuple, tags.values())))}, pd.Index(list(tags)))


def attribute_table(
    source: Attributes, kind: str, ids: pd.Index, usual_name: object = None
) -> pd.DataFrame:
    """Read a table about users or items, whose id column the data may know by `usual_name`."""
    table, is_text_file = _opened(source, kind, ids, usual_name)
    from_file = isinstance(source, str | os.PathLike)
    if table.cells.empty:
        raise InputError(f"{table.source} has no rows.")
    key = _id_column(table, kind, ids, from_file, usual_name)
    codes, distinct = id_codes(table, key, from_file)
    table = table.keep(codes >= 0)
    own_ids, positions = used_ids(codes[codes >= 0], distinct)
    header = table.header or [f"column_{at}" for at in table.cells]
    columns = {}
    for at, name in enumerate(header):
        if at == key or not name:
            continue
        if without_type(name) in columns:
            raise table.unclear(f"Two columns are named {name!r}. Rename one.")
        column = _typed(table.cells[at], name, is_text_file)
        if column.dtype.kind in "iu" and _names_a_code(name):
            column = _typed(pd.Series(column).astype("string"), name, is_text_file)
        columns[without_type(name)] = column
    if not columns:
        raise table.unclear(f"It needs a column of {kind} ids, and others with attributes.")
    frame = pd.DataFrame(columns, own_ids.take(positions))
    return _one_row_each(table, frame, kind).sort_index()


def check_matches(table: pd.DataFrame, ids: pd.Index, kind: str) -> None:
    """Refuse a table that is about other ids altogether."""
    if not (find(ids, table.index) >= 0).any():
        raise InputError(
            f"No row of the {kind} attributes matches a {kind}: the table has ids such as "
            f"{list(map(id_text, table.index[:3]))}, and the {kind}s are such as "
            f"{list(map(id_text, ids[:3]))}. Name its column of ids {kind!r}."
        )
