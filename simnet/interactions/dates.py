"""Times as numbers: recognising their unit, and showing them as dates."""

from __future__ import annotations

import numpy as np
import pandas as pd

from simnet._typing import Array

SECONDS_A_DAY = 86_400
# Seconds in this range are dates from 1973 to 2286. The range is narrower than a factor of
# 1,000, so a number's size shows its unit.
_USUAL_SECONDS = (1e8, 1e10)
_PER_SECOND = {"seconds": 1.0, "milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}
# Spreadsheets count days from the end of 1899. These are 1970 and 2050.
_USUAL_SERIALS = (25_569, 54_789)
# Dates written as one number, such as 20240131, by their number of digits.
_RUN_TOGETHER = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_YEAR_10000 = 253_402_300_800
# Stray times are at most this share of all, and follow a gap of this many times the span of the
# latest tenth of the others.
_MOST_STRAYS = 0.01
_STRAY_GAP = 2


def seconds_of(moments: pd.Series) -> Array:
    """Dates as seconds since 1970, to the microsecond. A date with no zone is taken as UTC."""
    in_utc = pd.to_datetime(moments, utc=True).dt.tz_localize(None)
    microseconds = in_utc.to_numpy("datetime64[us]")
    return np.where(np.isnat(microseconds), np.nan, microseconds.view(np.int64) / 1e6)


def as_dates(seconds: Array) -> Array:
    """Seconds since 1970 as dates, in UTC."""
    return np.rint(seconds * 1e6).astype("datetime64[us]")


def last_usual_time(times: Array) -> float:
    """The latest time, less a few strays that lie far after all the rest, as mistyped years do."""
    dated = times[~np.isnan(times)]
    tenth = int(0.9 * len(dated))
    latest = np.sort(np.partition(dated, tenth)[tenth:]) if len(dated) else np.array([np.nan])
    first_possible = len(latest) - int(_MOST_STRAYS * len(dated)) - 1
    ends = latest[first_possible:]
    spans = ends[:-1] - latest[0]
    # Where the latest tenth is one moment, as with dates by the year, no gap is unusual.
    before_gap = ends[:-1][(spans > 0) & (np.diff(ends) > _STRAY_GAP * spans)]
    return float(before_gap[0] if len(before_gap) else ends[-1])


def _run_together(numbers: Array, lowest: float, highest: float) -> Array | None:
    """The seconds of dates such as 20240131, if every number is one."""
    digits = len(f"{highest:.0f}")
    year = 10.0 ** (digits - 4)
    if digits not in _RUN_TOGETHER or lowest < 1900 * year or highest >= 2100 * year:
        return None
    codes, distinct = pd.factorize(numbers)
    texts = pd.Series(distinct.astype(np.int64).astype(str))
    dates = pd.to_datetime(texts, format=_RUN_TOGETHER[digits], errors="coerce")
    if dates.isna().any() or (distinct % 1).any():
        return None
    return np.asarray(np.append(seconds_of(dates), np.nan)[codes])


def in_seconds(numbers: Array) -> tuple[Array, str | None]:
    """Numbers as seconds since 1970, and the unit that they had. If unknown, they stay."""
    # A zero stands for a missing date far more often than for the start of 1970.
    known = numbers[np.abs(numbers) > 0]
    if not len(known):
        return numbers, None
    lowest = known.min()
    highest = known.max()
    if (seconds := _run_together(numbers, lowest, highest)) is not None:
        return seconds, "dates without separators"
    if _USUAL_SERIALS[0] <= np.nanmin(numbers) and highest <= _USUAL_SERIALS[1]:
        days = numbers - _USUAL_SERIALS[0]
        return (days * SECONDS_A_DAY).round(3), "a spreadsheet's days"
    if _USUAL_SECONDS[0] <= lowest and highest < _USUAL_SECONDS[1]:
        return numbers, "seconds since 1970"

    # Merged logs can mix units, so each number goes by its own size.
    seconds = numbers.copy()
    fitting = {}
    for unit, per_second in _PER_SECOND.items():
        scaled = numbers / per_second
        fits = (scaled >= _USUAL_SECONDS[0]) & (scaled < _USUAL_SECONDS[1])
        fitting[unit] = fits
        seconds[fits] = scaled[fits]
    unit = max(fitting, key=lambda name: np.count_nonzero(fitting[name]))
    unusual = ~np.logical_or.reduce(list(fitting.values()))
    seconds[unusual] /= _PER_SECOND[unit]
    if 2 * np.count_nonzero(~unusual) <= len(known) or np.nanmax(np.abs(seconds)) >= _YEAR_10000:
        return numbers, None
    return np.rint(seconds * 1e6) / 1e6, f"{unit} since 1970"
