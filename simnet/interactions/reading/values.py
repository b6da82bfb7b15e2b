"""Cells as numbers and times. Text is converted once for each distinct value."""

from __future__ import annotations

import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from simnet._typing import Array
from simnet.errors import InputError
from simnet.interactions.reading.table import NUMBER, Table

HIGHEST_USUAL_RATING = 10
_GROUPED = r"[-+]?[1-9]\d{0,2}([,' ]\d{3})+(\.\d+)?"
_DOTTED_MILLIONS = r"[1-9]\d{0,2}(\.\d{3}){2,}"
_WORDS = dict.fromkeys(("true", "yes", "like", "liked"), "1")
_WORDS |= dict.fromkeys(("false", "no", "dislike", "disliked"), "0")
_YEAR_LAST = r"\d{1,2}[-/.]\d{1,2}[-/.]\d{2,4}\b"


def _distinct_text(cells: pd.Series) -> tuple[Array, pd.Series]:
    """Codes into the distinct cells as trimmed text. Missing cells get the last text, ''."""
    codes, distinct = pd.factorize(cells)
    return codes, pd.Series([str(cell).strip() for cell in distinct.tolist()] + [""], dtype=object)


def is_blank(cells: pd.Series) -> Array:
    """Which cells are missing, or hold nothing but spaces."""
    if cells.dtype.kind in "iufbM":
        return np.asarray(cells.isna(), bool)
    codes, texts = _distinct_text(cells)
    return np.asarray((texts == "").to_numpy()[codes], bool)


def _plain_numbers(cells: pd.Series) -> Array | None:
    if cells.dtype.kind in "iufb":
        return np.asarray(cells.to_numpy(np.float64, na_value=np.nan))
    if isinstance(cells.dtype, pd.ArrowDtype):
        with suppress(pa.ArrowException):
            return np.asarray(pa.array(cells).cast(pa.float64()))
    return None


def parse_numbers(cells: pd.Series, *, counts: bool = False) -> Array:
    """The cells as floats, with NaN for what is not a number. A comma is a decimal mark.

    Among `counts`, 1,234 is a thousand and more, unless another cell shows a decimal comma.
    """
    numbers = _plain_numbers(cells)
    if numbers is None:
        codes, texts = _distinct_text(cells)
        texts = (
            texts.str.normalize("NFKC")
            .str.replace("\u2212", "-")
            .str.lower()
            .replace(_WORDS)
            .str.replace(r"\s*stars?$", "", regex=True)
        )
        texts = texts.mask(texts.str.fullmatch(_DOTTED_MILLIONS), texts.str.replace(".", ""))
        grouped = texts.str.fullmatch(_GROUPED)
        if counts and not (texts.str.contains(",") & ~grouped).any():
            texts = texts.mask(grouped, texts.str.replace(r"[^-+.\d]", "", regex=True))
        parsed = [float(t.replace(",", ".")) if NUMBER.fullmatch(t) else np.nan for t in texts]
        numbers = np.array(parsed)[codes]
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _bad_cell(table: Table, column: int, bad: Array, wanted: str) -> InputError:
    at = int(np.argmax(bad))
    cell = table.cells[column].iloc[at]
    found = "nothing" if pd.isna(cell) is True or not str(cell).strip() else repr(str(cell)[:40])
    return table.error_at(
        table.cells.index[at],
        f"expected {wanted} in column {table.name(column)}, found {found}. "
        "Correct or remove the row.",
    )


def number_column(table: Table, column: int, role: str) -> Array:
    """A column in which every cell must be a number."""
    numbers = parse_numbers(table.cells[column], counts=role == "count")
    if (bad := np.isnan(numbers)).any():
        raise _bad_cell(table, column, bad, f"a {role}")
    return numbers


def _seconds(moments: pd.Series) -> Array:
    since = pd.to_datetime(moments, utc=True) - pd.Timestamp(0, tz="UTC").as_unit("s")
    return np.asarray(since.dt.total_seconds().to_numpy(np.float64, na_value=np.nan))


def _parse_dates(texts: pd.Series, **how: object) -> Array:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pandas remarks on each format that it infers
        return _seconds(pd.to_datetime(texts, utc=True, errors="coerce", **how))


def _parse_year_last(table: Table, column: int, texts: pd.Series, dayfirst: bool | None) -> Array:
    """Dates such as 01/02/2024, whose order a day past the 12th must show, or `dayfirst`."""
    parts = texts.str.extract(r"^(\d{1,2})\D(\d{1,2})\D").astype(float)
    if dayfirst is None:
        day_first, month_first = (parts[0] > 12).any(), (parts[1] > 12).any()
        dotted = texts.str.match(r"\d+\.\d+\.").any()
        if day_first == month_first and not dotted and (parts[0] - parts[1]).abs().max() > 0:
            raise InputError(
                f"{table.source}: dates such as {texts.iloc[0]!r} in column {table.name(column)} "
                "may start with the day or with the month. Give dayfirst=True or dayfirst=False."
            )
        dayfirst = not month_first
    seconds = _parse_dates(texts, dayfirst=dayfirst)
    if (left := np.isnan(seconds)).any():
        seconds = seconds.copy()
        seconds[left] = _parse_dates(texts[left], dayfirst=dayfirst, format="mixed")
    return seconds


def looks_like_times(cells: pd.Series) -> bool:
    """Whether the first cells are dates, or seconds since 1970."""
    top = cells.iloc[:200]
    top = top[~is_blank(top)]
    dates = top.astype(str).str.contains(r"\d[-/.]\d{1,2}[-/.]\d|\d [A-Za-z]{3,9},? \d{4}")
    return bool(len(top) and (dates.all() or (parse_numbers(top, counts=True) >= 1e8).all()))


def time_column(table: Table, column: int, dayfirst: bool | None) -> Array:
    """Numbers as they are, and dates as seconds since 1970. A blank is NaN."""
    cells = table.cells[column]
    if cells.dtype.kind == "M":
        return _seconds(cells)
    if (numbers := _plain_numbers(cells)) is not None:
        return np.where(np.isfinite(numbers), numbers, np.nan)
    codes, texts = _distinct_text(cells)
    filled = (texts != "").to_numpy()
    times = parse_numbers(texts, counts=True)
    if np.isnan(times[filled]).any():
        times = _parse_dates(texts, format="ISO8601").copy()
        left = np.isnan(times) & filled
        if (year_last := left & texts.str.match(_YEAR_LAST).to_numpy(bool)).any():
            times[year_last] = _parse_year_last(table, column, texts[year_last], dayfirst)
        if (left := left & ~year_last & texts.str.contains(r"\d{4}").to_numpy(bool)).any():
            times[left] = _parse_dates(texts[left], format="mixed")
    if (bad := (np.isnan(times) & filled)[codes]).any():
        raise _bad_cell(table, column, bad, "a time (or give timestamp=False)")
    return np.asarray(times[codes])
