"""Cells as times. Dates become seconds since 1970."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterable
from contextlib import suppress
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from simnet._typing import Array
from simnet.errors import InputError
from simnet.interactions.dates import in_seconds, seconds_of
from simnet.interactions.reading.options import Options
from simnet.interactions.reading.table import Table, frame_table
from simnet.interactions.reading.values import (
    MISSING,
    SAMPLE_SIZE,
    bad_cell,
    distinct_text,
    is_missing,
    parse_numbers,
    plain_numbers,
)
from simnet.interactions.rule import Reading

_YEAR_LAST = r"\d{1,2}[-/.]\d{1,2}[-/.]\d{2,4}\b"
_TWO_DIGITS_EACH = r"^(\d\d)[-/.](\d\d)[-/.](\d\d)\b"
_IN_DIGITS = r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d))"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    rf"\s*{_IN_DIGITS}(?:[T ,]|$)"
    rf"|\s*(?:\w+,? )?(?:\d\d?[ -]{_MONTH},?[ -]\d\d|{_MONTH} \d\d?,? (?:[\d:]+ \S+ )?\d{{4}})",
    re.IGNORECASE,
)


class Times(NamedTuple):
    """A column of times."""

    numbers: Array  # NaN for a blank
    unit: str | None  # what the cells were, or None if the numbers have no known unit
    dayfirst: bool | None = None  # the order of dates such as 01/02/2024, if there were any


def _first_cells(cells: pd.Series) -> pd.Series:
    top = cells.iloc[:SAMPLE_SIZE]
    return top[~is_missing(top)]


def looks_like_dates(cells: pd.Series) -> bool:
    """Whether the first cells are dates that are written out."""
    top = _first_cells(cells)
    return len(top) > 0 and all(_DATE.match(str(cell)) for cell in top.tolist())


def looks_like_times(cells: pd.Series) -> bool:
    """Whether the first cells are dates, written out or as numbers."""
    if looks_like_dates(cells):
        return True
    numbers = parse_numbers(_first_cells(cells), counts=True)
    if not len(numbers) or np.isnan(numbers).any():
        return False
    return bool((numbers >= 1e8).all() or (len(numbers) > 2 and in_seconds(numbers)[1]))


def _iso_seconds(texts: pa.Array) -> Array | None:
    """The seconds of ISO 8601 dates, if every text is one. Arrow parses these fastest."""
    blank = pc.equal(texts, "")
    if pc.any(blank).as_py():
        texts = pc.if_else(blank, pa.scalar(None, texts.type), texts)
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            # A cast takes long to fail, so the first cells are tried first.
            texts[:SAMPLE_SIZE].cast(pa.timestamp("us", zone))
            microseconds = texts.cast(pa.timestamp("us", zone)).cast(pa.int64())
            return np.asarray(np.asarray(microseconds) / 1e6)
    return None


def _parse_dates(texts: pd.Series, format: str | None, dayfirst: bool = False) -> Array:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pandas remarks on each format that it infers
        dates = pd.to_datetime(texts, utc=True, errors="coerce", format=format, dayfirst=dayfirst)
    return seconds_of(dates)


def _in_any_format(texts: pd.Series, dayfirst: bool = False) -> Array:
    """Dates in the format of the first, which is quick, or else each in its own."""
    seconds = _parse_dates(texts, None, dayfirst)
    left = np.isnan(seconds)
    if left.any():
        seconds[left] = _parse_dates(texts[left], "mixed", dayfirst)
    return seconds


def _starts_with_day(table: Table, column: int, texts: pd.Series, options: Options) -> bool | None:
    """The order of dates such as 01/02/2024, or None if it makes no difference."""
    parts = texts.str.extract(r"^(\d{1,2})\D(\d{1,2})\D").astype(float)
    if options.dayfirst is not None:
        has_no_month = parts[1 if options.dayfirst else 0] > 12
        if has_no_month.any():
            raise InputError(
                f"{table.source}: {texts[has_no_month].iloc[0]!r} in column {table.name(column)} "
                f"cannot start with the {'day' if options.dayfirst else 'month'}, as "
                f"dayfirst={options.dayfirst} says."
            )
        return options.dayfirst
    day_first = (parts[0] > 12).any()
    month_first = (parts[1] > 12).any()
    if day_first != month_first:
        return bool(day_first)
    if not day_first:
        if options.earlier and "dayfirst" in options.earlier.found:
            return bool(options.earlier.found["dayfirst"])
        if texts.str.match(r"\d+\.\d+\.").any():
            return True
        if (parts[0] == parts[1]).all():
            return None
    raise InputError(
        f"{table.source}: dates such as {texts.iloc[0]!r} in column {table.name(column)} "
        "may start with the day or with the month. Give dayfirst=True or dayfirst=False."
    )


def _with_centuries(texts: pd.Series, options: Options) -> pd.Series:
    """Write out the years of dates such as 24-01-31, whose first part changes the least."""
    if options.dayfirst is not None or not re.match(_TWO_DIGITS_EACH, texts.iloc[0]):
        return texts
    parts = texts.str.extract(_TWO_DIGITS_EACH).dropna().astype(int)
    fits = parts[1].between(1, 12).all() and parts[2].between(1, 31).all()
    if fits and parts[2].nunique() > 2 * parts[0].nunique() + 2:
        return texts.str.replace(_TWO_DIGITS_EACH, r"20\1-\2-\3", regex=True)
    return texts


def _written_dates(table: Table, column: int, texts: pd.Series, options: Options) -> Times:
    """Distinct dates in any spelling. What is no date gives NaN."""
    seconds = np.full(len(texts), np.nan)
    dayfirst = None
    texts = _with_centuries(texts, options)
    year_last = texts.str.match(_YEAR_LAST).to_numpy(bool)
    if year_last.any():
        dayfirst = _starts_with_day(table, column, texts[year_last], options)
        seconds[year_last] = _in_any_format(texts[year_last], bool(dayfirst))
    seconds[~year_last] = _parse_dates(texts[~year_last], "ISO8601")
    has_year = texts.str.contains(r"\d{4}|-[A-Za-z]{3}-\d\d").to_numpy(bool)
    left = np.isnan(seconds) & ~year_last & has_year
    if left.any():
        seconds[left] = _in_any_format(texts[left])
    return Times(seconds, "dates", dayfirst)


def _padded_dates(
    table: Table, column: int, texts: pa.ChunkedArray, options: Options
) -> Times | None:
    """Dates such as ``31/01/2024 09:15``, if every text is one and all are equally long.

    Moving their bytes makes ISO dates of them, which is quicker than any parser of formats.
    """
    first = texts[0].as_py() or ""
    lengths = pc.min_max(pc.binary_length(texts)).as_py()
    is_even = not texts.null_count and lengths["min"] == lengths["max"]
    if not is_even or not re.match(r"\d\d[-/.]\d\d[-/.]\d{4}", first):
        return None
    width = lengths["max"]

    def fields(**starts: int) -> np.dtype[np.void]:
        # Digits that are read as one big-endian number compare as the number that they spell.
        formats = [">u4" if name == "year" else ">u2" for name in starts]
        offsets = list(starts.values())
        return np.dtype(dict(names=list(starts), formats=formats, offsets=offsets, itemsize=width))

    packed = texts.cast(pa.binary(width)).combine_chunks()
    letters = np.frombuffer(
        packed.buffers()[1], np.uint8, len(texts) * width, packed.offset * width
    )
    written = letters.view(fields(left=0, right=3, year=6))
    left = written["left"]
    right = written["right"]
    telling = texts.take([left.argmax(), right.argmax(), (left != right).argmax()]).to_pylist()
    dayfirst = _starts_with_day(table, column, pd.Series(telling, dtype=object), options)
    moved = letters.copy()
    iso = moved.view(fields(year=0, month=5, day=8))
    iso["year"] = written["year"]
    iso["day"], iso["month"] = (left, right) if dayfirst else (right, left)
    moved[4::width] = moved[7::width] = ord("-")
    starts = np.arange(len(texts) + 1) * width
    seconds = _iso_seconds(
        pa.LargeStringArray.from_buffers(len(texts), pa.py_buffer(starts), pa.py_buffer(moved))
    )
    return None if seconds is None else Times(seconds, "dates", dayfirst)


def _days_and_clocks(
    table: Table, column: int, texts: pa.ChunkedArray, options: Options
) -> Times | None:
    """Dates such as ``31/01/2024 9:15``, if every text is one.

    A million moments have few different days and times of day, so each is parsed once.
    """
    if not all(re.match(_IN_DIGITS + " ", text or "") for text in texts[:SAMPLE_SIZE].to_pylist()):
        return None
    halves = pc.split_pattern(texts, " ", max_splits=1)
    if texts.null_count or pc.min(pc.list_value_length(halves)).as_py() < 2:
        return None
    # Dates and times take turns in the flat list, so that one dictionary serves both.
    encoded = pc.list_flatten(halves).dictionary_encode().combine_chunks()
    day_at, clock_at = np.asarray(encoded.indices).reshape(-1, 2).T
    is_day = np.zeros(len(encoded.dictionary), bool)
    is_day[day_at] = True
    day_texts = pd.Series(encoded.dictionary.filter(is_day).to_pylist(), dtype=object)
    days = _written_dates(table, column, day_texts, options)
    clocks = pc.utf8_replace_slice(encoded.dictionary.filter(~is_day), 0, 0, "1970-01-02 ")
    clock_seconds = _iso_seconds(clocks)
    if clock_seconds is None:
        clock_seconds = _in_any_format(pd.Series(clocks.to_pylist(), dtype=object))
    seconds = np.empty(len(is_day))
    seconds[is_day] = days.numbers
    seconds[~is_day] = clock_seconds - pd.Timestamp("1970-01-02").timestamp()
    if np.isnan(seconds).any() or is_day[clock_at].any():
        return None
    return days._replace(numbers=seconds[day_at] + seconds[clock_at])


def _quickly(table: Table, column: int, options: Options) -> Times | None:
    """The dates of a column of text that keeps to one usual spelling."""
    cells = table.cells[column]
    if not pd.api.types.is_string_dtype(cells) or not looks_like_dates(cells):
        return None
    texts = pa.table([pa.array(cells, pa.large_string(), from_pandas=True)], ["time"])[0]
    seconds = _iso_seconds(texts)
    if seconds is not None:
        return Times(seconds, "dates")
    padded = _padded_dates(table, column, texts, options)
    return padded or _days_and_clocks(table, column, texts, options)


def _from_numbers(numbers: Array, options: Options) -> Times:
    numbers = np.where(np.isfinite(numbers), numbers, np.nan)
    # A counter that has grown as large as a date is still a counter.
    if options.earlier and "timestamp" in options.earlier.found and not options.earlier.has_dates:
        return Times(numbers, None)
    return Times(*in_seconds(numbers))


def time_column(table: Table, column: int, options: Options) -> Times:
    """A column in which every cell must be a time, or be missing."""
    cells = table.cells[column]
    if cells.dtype.kind == "M":
        return Times(seconds_of(cells), "dates")
    numbers = plain_numbers(cells)
    if numbers is not None:
        return _from_numbers(numbers, options)
    times = _quickly(table, column, options)
    if times is not None:
        return times
    codes, texts = distinct_text(cells)
    filled = ~texts.str.fullmatch(MISSING).to_numpy(bool)
    if not looks_like_dates(cells):
        numbers = parse_numbers(texts, counts=True)
        if not np.isnan(numbers[filled]).any():
            return _from_numbers(numbers[codes], options)
    times = _written_dates(table, column, texts, options)
    bad = np.isnan(times.numbers) & filled
    if bad.any():
        # Among numbers, the cell to name is the one that is no number either.
        worst = bad & np.isnan(parse_numbers(texts, counts=True))
        bad = worst if worst.any() else bad
        raise bad_cell(table, column, bad[codes], "a time (or give timestamp=False)")
    return times._replace(numbers=times.numbers[codes])


def times_like(reading: Reading, given: Iterable[Any]) -> Array:
    """Times that a user gave, in the unit of the events that `reading` made. A blank is NaN.

    They may be dates, text, or numbers in the source's unit.
    """
    cells = pd.Series(list(given), dtype=object)
    filled = cells[~is_missing(cells)].tolist()
    if all(isinstance(cell, Real) for cell in filled):
        numbers = parse_numbers(cells)
        return in_seconds(numbers)[0] if reading.has_dates else numbers
    if reading.has_dates:
        # Text such as "2024" is a year, and not a number of seconds.
        cells = cells.map(lambda cell: re.sub(r"^\d{4}$", r"\g<0>-01-01", str(cell)))
    table = frame_table(cells.to_frame("time"))
    try:
        times = time_column(table, 0, Options(earlier=reading))
    except InputError:
        raise InputError(
            f"A time must be a number or a date such as '2024-01-31'; got {filled[:3]}."
        ) from None
    if times.unit == "dates" and not reading.has_dates:
        raise InputError("The data's times are numbers in an unknown unit, and not dates.")
    return times.numbers
