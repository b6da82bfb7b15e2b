"""Cells as numbers. Text is converted once for each distinct value."""

from __future__ import annotations

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from simnet._typing import Array
from simnet.errors import InputError
from simnet.interactions.reading.table import NUMBER, Table

SAMPLE_SIZE = 200
# How programs write a missing value.
MISSING = r"(?i)\s*(|#?n/?a|nan|null|none|nil|<na>|nat|\\n|[-\u2013.?])\s*"
_GROUPED = r"[-+]?[1-9]\d{0,2}([,' ]\d{3})+(\.\d+)?"
_DOTTED_MILLIONS = r"[1-9]\d{0,2}(\.\d{3}){2,}"
_ACCOUNTANTS_MINUS = r"^(?:\(([\d., ]+)\)|([\d., ]+)-)$"
_WORDS = dict.fromkeys(("true", "yes", "like", "liked"), "1")
_WORDS |= dict.fromkeys(("false", "no", "dislike", "disliked"), "0")


def distinct_text(cells: pd.Series) -> tuple[Array, pd.Series]:
    """Codes into the distinct cells as trimmed text. Missing cells get the last text, ''."""
    codes, distinct = pd.factorize(cells)
    return codes, pd.Series([str(cell).strip() for cell in distinct.tolist()] + [""], dtype=object)


def is_blank(cells: pd.Series) -> Array:
    """Which cells are missing, or hold nothing but spaces."""
    if cells.dtype.kind in "iufbM":
        return np.asarray(cells.isna(), bool)
    codes, texts = distinct_text(cells)
    return np.asarray((texts == "").to_numpy()[codes], bool)


def is_missing(cells: pd.Series) -> Array:
    """Which cells are blank, or hold a word such as NA."""
    if cells.dtype.kind in "iufbM":
        return np.asarray(cells.isna(), bool)
    codes, texts = distinct_text(cells)
    return np.asarray(texts.str.fullmatch(MISSING).to_numpy(bool)[codes])


def plain_numbers(cells: pd.Series) -> Array | None:
    """The cells as floats, if each is a number as programs write them."""
    if cells.dtype.kind in "iufb":
        return np.asarray(cells.to_numpy(np.float64, na_value=np.nan))
    if isinstance(cells.dtype, pd.ArrowDtype):
        with suppress(pa.ArrowException):
            # A cast takes long to fail, so the first cells are tried first.
            pa.array(cells.iloc[:SAMPLE_SIZE]).cast(pa.float64())
            return np.asarray(pa.array(cells).cast(pa.float64()))
    return None


def parse_numbers(cells: pd.Series, *, counts: bool = False) -> Array:
    """The cells as floats, with NaN for what is not a number. A comma is a decimal mark.

    Among `counts`, 1,234 is a thousand and more, unless another cell shows a decimal comma.
    """
    numbers = plain_numbers(cells)
    if numbers is None:
        codes, texts = distinct_text(cells)
        texts = (
            texts.str.normalize("NFKC")
            .str.replace("\u2212", "-")
            .str.lower()
            .replace(_WORDS)
            .str.replace(r"\s*stars?$", "", regex=True)
            .str.replace(_ACCOUNTANTS_MINUS, r"-\1\2", regex=True)
        )
        texts = texts.mask(texts.str.fullmatch(_DOTTED_MILLIONS), texts.str.replace(".", ""))
        grouped = texts.str.fullmatch(_GROUPED)
        if counts and not (texts.str.contains(",") & ~grouped).any():
            texts = texts.mask(grouped, texts.str.replace(r"[^-+.\d]", "", regex=True))
        parsed = [
            float(text.replace(",", ".")) if NUMBER.fullmatch(text) else np.nan for text in texts
        ]
        numbers = np.array(parsed)[codes]
    return np.where(np.isfinite(numbers), numbers, np.nan)


def bad_cell(table: Table, column: int, bad: Array, wanted: str) -> InputError:
    """The error for the first of the cells that are `bad`."""
    at = int(np.argmax(bad))
    cell = table.cells[column].iloc[at]
    return table.error_at(
        table.cells.index[at],
        f"expected {wanted} in column {table.name(column)}, found {str(cell)[:40]!r}. "
        "Correct or remove the row.",
    )


def number_column(table: Table, column: int, role: str) -> Array:
    """A column in which every cell must be a number, or be missing, which gives NaN."""
    cells = table.cells[column]
    numbers = parse_numbers(cells, counts=role == "count")
    bad = np.isnan(numbers)
    if bad.any():
        bad[bad] = ~is_missing(cells[bad])
    if bad.any():
        raise bad_cell(table, column, bad, f"a {role}")
    return numbers
