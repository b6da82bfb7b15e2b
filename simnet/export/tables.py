"""Tables as files, by suffix, and for a terminal."""

from __future__ import annotations

import re
import shutil
import warnings
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd

from simnet._runtime.files import PathLike, atomic_write, suffix_of
from simnet.errors import SimnetWarning, check_choice
from simnet.export.frames import flat, lists_as_text, shown
from simnet.export.pages import html_page, html_table
from simnet.export.records import json_parts
from simnet.export.workbooks import workbook_bytes

TABLE_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".parquet", ".xlsx", ".html", ".tex")
_FORMULA = re.compile(r"[\t\r\n]|\s*[=@\uff1d\uff20\uff0b\uff0d]|\s*[-+](?!(\d+\.?\d*)?$)")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_MOST_ROWS_AS_COLUMNS = 6


def _safe(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _neutralised(table: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before any text that a spreadsheet would run as a formula."""
    columns = {}
    changed = sum(_safe(name) is not name for name in table.columns)
    for name, column in table.items():
        if column.dtype.kind in "iufbM":
            continue
        formulas = [cell for cell in column.dropna().unique() if _safe(cell) is not cell]
        if formulas:
            columns[name] = column.astype(object).map(_safe)
            changed += int(column.isin(formulas).sum())
    if not changed:
        return table
    warnings.warn(
        f"{changed:,} cell{'s' * (changed > 1)} got an apostrophe in front, so that no spreadsheet "
        "runs the text as a formula. "
        "For exact text give raw=True, or write .xlsx, JSON or Parquet.",
        SimnetWarning,
        stacklevel=4,
    )
    return pd.DataFrame({_safe(name): columns.get(name, table[name]) for name in table.columns})


def write_csv(
    table: pd.DataFrame, stream: BinaryIO, *, raw: bool = False, separator: str = ","
) -> None:
    """Write UTF-8 CSV to a stream, with formulas neutralised unless `raw`."""
    table = lists_as_text(flat(table))
    table = table if raw else _neutralised(table)
    # A lone carriage return is quoted only if it is part of the line end.
    texts = table.select_dtypes(exclude=["number", "bool"])
    returns = any("\r" in str(cell) for _, column in texts.items() for cell in column.unique())
    table.to_csv(stream, sep=separator, index=False, lineterminator="\r\n" if returns else "\n")


def _write_parquet(table: pd.DataFrame, stream: BinaryIO) -> None:
    # A Parquet column has one type, so one that mixes integers with text becomes text.
    mixed = [name for name in table if pd.api.types.infer_dtype(table[name]) == "mixed-integer"]
    table.astype(dict.fromkeys(mixed, "string")).to_parquet(stream, index=False)


def write_table(table: pd.DataFrame | pd.Series, path: PathLike, *, raw: bool = False) -> None:
    """Write a table whole or not at all, in the format that the suffix of `path` names.

    Parameters
    ----------
    table : DataFrame or Series
        Its index is written too, unless that is unnamed integers.
    path : str or path
        ``.csv`` and ``.tsv`` are for other programs, and ``.json``, ``.jsonl`` and ``.parquet``
        keep every value exactly. ``.xlsx`` is a workbook in which text stays text; rows past
        Excel's limit go on to further sheets. ``.html`` is a page that stands alone, and ``.tex``
        is `to_latex`. Both round their numbers.
    raw : bool, default False
        In ``.csv`` and ``.tsv``, leave text as it is. Otherwise text that a spreadsheet would
        run as a formula gets an apostrophe in front.

    Examples
    --------
    >>> import pandas as pd
    >>> import simnet as sn
    >>> lists = sn.method("rwnn").fit(sn.datasets.sample()).recommend(n=3)
    >>> sn.write_table(lists, "lists.xlsx")
    >>> sn.write_table(lists, "lists.parquet")
    >>> pd.read_parquet("lists.parquet").equals(lists)
    True
    """
    suffix = suffix_of(path) or ".csv"
    check_choice("table format", suffix, TABLE_SUFFIXES)
    table = flat(table)
    with atomic_write(path) as stream:
        if suffix in (".csv", ".tsv"):
            write_csv(table, stream, raw=raw, separator="," if suffix == ".csv" else "\t")
        elif suffix in (".json", ".jsonl"):
            stream.writelines(json_parts(table, lines=suffix == ".jsonl"))
        elif suffix == ".parquet":
            _write_parquet(table, stream)
        elif suffix == ".xlsx":
            stream.write(workbook_bytes(table))
        elif suffix == ".html":
            lines = html_page(Path(path).stem, html_table(table))
            stream.writelines(f"{line}\n".encode() for line in lines)
        else:
            from simnet.export.latex import to_latex  # it loads the metrics, which takes time

            stream.write(to_latex(table).encode())


def aligned(table: pd.DataFrame) -> str:
    """A table for a terminal. Control characters, which could steer it, become spaces."""
    texts = shown(table, even=False)
    columns = [[_CONTROLS.sub(" ", str(cell)) for cell in (name, *texts[name])] for name in texts]
    pads = [str.rjust if table[name].dtype.kind in "iuf" else str.ljust for name in texts]
    width = sum(max(map(len, column)) + 2 for column in columns)
    few_rows = len(texts) <= _MOST_ROWS_AS_COLUMNS and len(texts) < len(columns)
    if few_rows and width > shutil.get_terminal_size().columns:
        # A few long rows read better as columns.
        columns = [list(row) for row in zip(*columns, strict=True)]
        pads = [str.ljust] * len(columns)
    padded = []
    for column, pad in zip(columns, pads, strict=True):
        longest = max(map(len, column))
        padded.append([pad(cell, longest) for cell in column])
    return "\n".join("  ".join(row).rstrip() for row in zip(*padded, strict=True))
