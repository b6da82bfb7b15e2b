"""Tables as Excel workbooks, in which text stays text and ids stay as they are."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime
from io import BytesIO
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from simnet._runtime.blocks import spans, with_progress
from simnet.errors import OutputError
from simnet.export.attributes import xml_text
from simnet.export.frames import cell_text, is_missing, lists_as_text

# Excel's limits. A sheet has one more row, for the header.
_MOST_ROWS = 1_048_575
_MOST_COLUMNS = 16_384
_MOST_CHARACTERS = 32_767
_EXACT_INTEGERS = 10**15
_FIRST_DAY = date(1900, 3, 1)

_ROWS_PER_BLOCK = 10_000
_WIDEST_COLUMN = 60
_FORMATS = {"whole": "0", "text": "@", "date": "yyyy-mm-dd", "time": "yyyy-mm-dd hh:mm:ss"}


def _check_limits(table: pd.DataFrame) -> None:
    way_out = "Write .csv or .parquet."
    if table.shape[1] > _MOST_COLUMNS:
        raise OutputError(
            f"Excel holds {_MOST_COLUMNS:,} columns, and this has {table.shape[1]:,}. {way_out}"
        )
    for name, column in table.items():
        cells = column.tolist() if column.dtype.kind == "O" else []
        longest = max(len(cell) for cell in [str(name), *cells] if isinstance(cell, str))
        if longest > _MOST_CHARACTERS:
            raise OutputError(
                f"Excel holds {_MOST_CHARACTERS:,} characters in a cell, and column "
                f"{str(name)[:50]!r} has one of {longest:,}. {way_out}"
            )


def _long_integers_as_text(table: pd.DataFrame) -> pd.DataFrame:
    """Excel keeps 15 digits. A column with a longer id becomes text as a whole, to sort as one."""
    table = table.copy(deep=False)
    for name in table.columns:
        column = table[name]
        if column.dtype.kind in "iu" and (column.astype("Float64").abs() >= _EXACT_INTEGERS).any():
            table[name] = column.astype("string")
    return table


class _Sheet:
    """A worksheet that gives each cell the type of its value, and never guesses one from text."""

    def __init__(self, book: Any, formats: dict[str, Any], rows: pd.DataFrame) -> None:
        self._sheet = book.add_worksheet()
        self._formats = formats
        self._next_row = 1
        for at, (name, column) in enumerate(rows.head(200).items()):
            texts = [str(name), *map(cell_text, column.tolist())]
            width = max(*map(len, texts), 10 if column.dtype.kind == "f" else 0) + 4
            self._sheet.set_column(at, at, min(width, _WIDEST_COLUMN))
            self._write_text(0, at, str(name), formats["header"])
        self._sheet.freeze_panes(1, 0)
        if rows.shape[1]:
            self._sheet.autofilter(0, 0, len(rows), rows.shape[1] - 1)

    def append(self, rows: pd.DataFrame) -> None:
        for cells in zip(*(column.tolist() for _, column in rows.items()), strict=True):
            for at, cell in enumerate(cells):
                self._write(self._next_row, at, cell)
            self._next_row += 1

    def _write(self, row: int, at: int, cell: Any) -> None:
        if isinstance(cell, np.number | np.bool_) and not isinstance(cell, np.timedelta64):
            cell = cell.item()
        if isinstance(cell, bool):
            self._sheet.write_boolean(row, at, cell)
        elif isinstance(cell, int) and abs(cell) < _EXACT_INTEGERS:
            # Without a format, an id of 12 digits would show as 1.23E+11.
            self._sheet.write_number(row, at, cell, self._formats["whole"])
        elif isinstance(cell, float) and math.isfinite(cell):
            self._sheet.write_number(row, at, cell)
        elif not isinstance(cell, str) and is_missing(cell):
            pass
        elif _is_excel_date(cell):
            kind = "time" if isinstance(cell, datetime) else "date"
            self._sheet.write_datetime(row, at, cell, self._formats[kind])
        else:
            self._write_text(row, at, str(cell), self._formats["text"])

    def _write_text(self, row: int, at: int, text: str, style: Any) -> None:
        text = xml_text(text)
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter takes such a text for markup of its own, unless it comes in pieces.
            self._sheet.write_rich_string(row, at, text[0], text[1], text[2:], style)
        else:
            self._sheet.write_string(row, at, text, style)


def _is_excel_date(cell: Any) -> bool:
    """Excel knows no time zone and no early date, so those are written as text."""
    if isinstance(cell, datetime):
        return cell.tzinfo is None and cell.date() >= _FIRST_DAY
    return isinstance(cell, date) and cell >= _FIRST_DAY


@contextmanager
def _workbook(content: BytesIO) -> Iterator[Any]:
    import xlsxwriter  # type: ignore[import-untyped]

    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        book = xlsxwriter.Workbook(content, options)
        yield book
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None  # the OSError behind it


def workbook_bytes(table: pd.DataFrame) -> bytes:
    """The table as an ``.xlsx`` file. Rows past Excel's limit go on to further sheets."""
    table = _long_integers_as_text(lists_as_text(table))
    _check_limits(table)
    content = BytesIO()
    with _workbook(content) as book:
        formats = {name: book.add_format({"num_format": code}) for name, code in _FORMATS.items()}
        formats["header"] = book.add_format({"bold": True})
        for part in spans(len(table), _MOST_ROWS) or [slice(0)]:
            rows = table.iloc[part]
            sheet = _Sheet(book, formats, rows)
            blocks = spans(len(rows), _ROWS_PER_BLOCK)
            for block in with_progress(blocks, len(blocks), "Writing"):
                sheet.append(rows.iloc[block])
    return content.getvalue()
