"""A check that the dates of further rows were read in the order that their writer meant."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from simnet._typing import Array
from simnet.errors import InputError
from simnet.interactions.dates import SECONDS_A_DAY, as_dates
from simnet.interactions.reading.options import Options
from simnet.interactions.reading.table import Table
from simnet.interactions.reading.times import Times, time_column
from simnet.interactions.reading.values import SAMPLE_SIZE

# Dates that can be read in both orders cover at most twelve days of a month.
_DAYS_AFTER_THE_END = (-1, 14)
_SHORT_DATE = r"^\s*(\d\d)[-/.](0[1-9]|1[0-2])[-/.](0[1-9]|[12]\d|3[01])\b"


def _follow_on(seconds: Array, end: float) -> bool:
    """Whether these times all lie in the days right after `end`."""
    days = (seconds - end) / SECONDS_A_DAY
    earliest, latest = _DAYS_AFTER_THE_END
    return bool(((earliest <= days) & (days <= latest)).all())


def check_date_order(table: Table, column: int, times: Times, options: Options) -> None:
    """Ask if the dates follow on from the data only when they are read in another order."""
    end = options.earlier_end
    dated = np.flatnonzero(~np.isnan(times.numbers))
    if end is None or times.dayfirst is None or _follow_on(times.numbers[dated], end):
        return
    dated = dated[:: len(dated) // SAMPLE_SIZE + 1]
    texts = table.cells[column].iloc[dated].astype(str)
    with_centuries = texts.str.replace(_SHORT_DATE, r"20\1-\2-\3", regex=True)
    other_readings = (
        (texts, not times.dayfirst, "Give dayfirst=True or dayfirst=False."),
        (with_centuries, times.dayfirst, "Write their years in full, as in 2024-01-31."),
    )
    for cells, dayfirst, advice in other_readings:
        sample = replace(table, cells=cells.to_frame(column))
        try:
            other = time_column(sample, column, replace(options, dayfirst=dayfirst)).numbers
        except InputError:
            continue  # they are no dates in that order
        if _follow_on(other, end) and (other != times.numbers[dated]).any():
            at = int(np.argmax(other != times.numbers[dated]))
            days = as_dates(np.array([times.numbers[dated[at]], other[at], end]))
            read, meant, last = np.datetime_as_string(days, "D")
            raise InputError(
                f"{table.source}: {texts.iloc[at]!r} would be read as {read}. The data ends on "
                f"{last}, so it may mean {meant}. {advice}"
            )
