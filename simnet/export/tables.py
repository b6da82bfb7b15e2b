"""Tables as CSV, JSON, Parquet and LaTeX."""

from __future__ import annotations

import json
import re
import shutil
import warnings
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from simnet._runtime.blocks import spans
from simnet._runtime.files import PathLike, atomic_write, suffix_of
from simnet.errors import SimnetWarning, check_choice

TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".parquet", ".tex")
_FORMULA = re.compile(r"[\t\r\n]|\s*[=@\uff1d\uff20\uff0b\uff0d]|\s*[-+](?!(\d+\.?\d*)?$)")
_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "±": r"$\pm$",
}


def _neutralised(table: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before any text that a spreadsheet would run as a formula."""

    def safe(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    columns, changed = {}, sum(safe(name) != name for name in table.columns)
    for name, column in table.items():
        if column.dtype.kind not in "iufbM":
            risky = column.isin(
                [cell for cell in column.dropna().unique() if safe(cell) is not cell]
            )
            if risky.any():
                columns[name], changed = column.astype(object).map(safe), changed + int(risky.sum())
    if not changed:
        return table
    warnings.warn(
        f"{changed:,} cell{'s' * (changed > 1)} got an apostrophe in front, so that no spreadsheet "
        "runs the text as a formula. "
        "For exact text give raw=True, or write JSON or Parquet.",
        SimnetWarning,
        stacklevel=4,
    )
    return pd.DataFrame({safe(name): columns.get(name, table[name]) for name in table.columns})


def _flat(table: pd.DataFrame | pd.Series) -> pd.DataFrame:
    """The table with its index as columns, unless that is unnamed row numbers."""
    while isinstance(table, pd.DataFrame) and table.index.name in table.columns:
        table = table.rename_axis(f"{table.index.name}_")
    if isinstance(table, pd.Series):
        return table.rename(table.name or "value").reset_index()
    return (
        table
        if table.index.names == [None] and table.index.dtype.kind == "i"
        else table.reset_index()
    )


def _lists_as_text(table: pd.DataFrame) -> pd.DataFrame:
    def text(cell: Any) -> Any:
        return json.dumps(cell, default=str) if isinstance(cell, list | dict | set) else cell

    table = table.copy(deep=False)
    for name in table.columns[table.dtypes == np.dtype(object)]:
        table[name] = pd.Series(map(text, table[name]), table.index, object)
    return table


def write_csv(
    table: pd.DataFrame, stream: BinaryIO, *, raw: bool = False, separator: str = ","
) -> None:
    """Write UTF-8 CSV to a stream, with formulas neutralised unless `raw`."""
    table = _lists_as_text(_flat(table))
    table = table if raw else _neutralised(table)
    # A lone carriage return is quoted only if it is part of the line end.
    texts = table.select_dtypes(exclude=["number", "bool"])
    returns = any("\r" in str(cell) for _, column in texts.items() for cell in column.unique())
    table.to_csv(stream, sep=separator, index=False, lineterminator="\r\n" if returns else "\n")


def _json_records(table: pd.DataFrame) -> list[str]:
    """Python's own JSON, as pandas would round the floats."""
    rows = (
        table.astype(object)
        .where(table.notna() & ~table.isin([np.inf, -np.inf]), None)
        .to_dict("records")
    )
    return [json.dumps(row, ensure_ascii=False, default=str) for row in rows]


def to_latex(table: pd.DataFrame | pd.Series, digits: int = 4) -> str:
    """A ``booktabs`` table. A column ``x_std`` joins ``x`` as "mean ± deviation"."""
    table = with_deviations(_flat(table), digits)
    lines = [
        " & ".join("".join(_LATEX.get(c, c) for c in str(cell)) for cell in row) + r" \\"
        for row in [table.columns, *table.itertuples(index=False)]
    ]
    start = rf"\begin{{tabular}}{{l{'r' * (table.shape[1] - 1)}}}"
    parts = [
        start,
        r"\toprule",
        lines[0],
        r"\midrule",
        *lines[1:],
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(parts) + "\n"


def with_deviations(table: pd.DataFrame, digits: int = 4) -> pd.DataFrame:
    """Numbers as text to `digits` significant digits, each mean with its ``_std`` column."""

    def text(value: Any, digits: int = digits) -> str:
        if not isinstance(value, float):
            return "" if value is None or value is pd.NA else str(value)
        return "" if np.isnan(value) else f"{value:.{digits}g}"

    shown = table.astype(object).map(text)
    for name in table.columns:
        if f"{name}_std" in table:
            spread = table[f"{name}_std"].map(lambda value: text(value, 2))
            shown[name] += spread.map(lambda value: value and f" ± {value}")
            del shown[f"{name}_std"]
    return shown


def write_table(table: pd.DataFrame | pd.Series, path: PathLike, *, raw: bool = False) -> None:
    """Write a table whole or not at all, as the suffix of `path` says.

    In ``.csv`` and ``.tsv``, text that a spreadsheet would run as a formula gets an apostrophe
    in front, unless `raw`. ``.json``, ``.jsonl`` and ``.parquet`` are exact; ``.tex`` is LaTeX.
    The index is written too, unless it is unnamed integers.
    """
    suffix, table = suffix_of(path) or ".csv", _flat(table)
    check_choice("table format", suffix, TABLE_SUFFIXES)
    with atomic_write(path) as stream:
        if suffix in (".csv", ".tsv"):
            write_csv(table, stream, raw=raw, separator="," if suffix == ".csv" else "\t")
        elif suffix == ".parquet":
            mixed = [
                name for name in table if pd.api.types.infer_dtype(table[name]) == "mixed-integer"
            ]
            table.astype(dict.fromkeys(mixed, str)).to_parquet(stream, index=False)
        elif suffix == ".tex":
            stream.write(to_latex(table).encode())
        elif suffix == ".json":
            stream.write(("[" + ",\n".join(_json_records(table)) + "]\n").encode())
        else:
            for span in spans(len(table), 100_000):
                stream.write("".join(f"{line}\n" for line in _json_records(table[span])).encode())


def aligned(table: pd.DataFrame) -> str:
    """A table for a terminal. Control characters, which could steer it, become spaces."""
    shown = (
        with_deviations(table)
        .astype(object)
        .map(lambda cell: re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", cell))
    )
    width = sum(max(map(len, [str(name), *column])) + 2 for name, column in shown.items())
    if width > shutil.get_terminal_size().columns and len(shown) < min(shown.shape[1], 7):
        # A few long rows read better as columns.
        rows = [shown.columns, *shown.to_numpy()]
        widths = [max(map(len, row)) for row in rows]
        return "\n".join(
            "  ".join(map(str.ljust, line, widths)).rstrip() for line in zip(*rows, strict=True)
        )
    columns = []
    for name, cells in shown.items():
        pad = str.rjust if table[name].dtype.kind in "iuf" else str.ljust
        texts = [str(name), *cells]
        longest = max(map(len, texts))
        columns.append([pad(text, longest) for text in texts])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))
