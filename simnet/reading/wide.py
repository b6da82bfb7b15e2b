"""A table with a row for each user and a column for each item."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd

from simnet.errors import InputError
from simnet.reading.columns import Column, chosen_column
from simnet.reading.table import Table
from simnet.reading.values import HIGHEST_USUAL_RATING, is_blank, looks_like_times, parse_numbers

# In such a table a zero stands for an empty cell.
_UNRATED = r"\s*(0([.,]0*)?|NA|NaN|nan)\s*"
_ITEMS_SHOWN = 12


def _user_column(table: Table, choice: Column) -> int:
    if choice is not None and choice is not False:
        return chosen_column(table, "user", choice)
    # A web form puts the time of each answer first.
    first = table.cells[0]
    is_date = looks_like_times(first) and np.isnan(parse_numbers(first)).any()
    return int(is_date or first.dtype.kind == "M")


def _refuse_other_columns(table: Table, values: dict[int, pd.Series]) -> None:
    numbers = {at: parse_numbers(cells, counts=True) for at, cells in values.items()}
    advice = "Remove the columns that are not items."
    for at, column in numbers.items():
        if len(column) and np.isnan(column).all():
            raise InputError(f"{table.source}: column {table.name(at)} holds no numbers. {advice}")
    highest = np.array([np.nanmax(column, initial=0) for column in numbers.values()])
    beyond = np.flatnonzero(highest > HIGHEST_USUAL_RATING)
    # Counts vary this much too, but then not every other column stops at one ceiling.
    others = np.delete(highest, beyond)
    if 0 < 2 * len(beyond) <= len(others) and np.mean(others == others.max()) >= 0.5:
        raise InputError(
            f"{table.source}: column {table.name(list(values)[beyond[0]])} goes up to "
            f"{highest[beyond[0]]:g}, off the scale of the others. {advice}"
        )


def from_wide(table: Table, choices: Mapping[str, Column]) -> tuple[Table, dict[str, Column]]:
    """The table with a row for each filled cell, and the choices that still apply to that.

    Columns before the user's are left out.
    """
    user = _user_column(table, choices["user"]) if len(table.cells) else 0
    if table.header is None or len(table.header) < user + 2:
        raise table.unclear("A wide table needs a header that names items after the user's column.")
    values = {}
    for at in range(user + 1, len(table.header)):
        cells = table.cells[at]
        unrated = is_blank(cells) | cells.astype(str).str.fullmatch(_UNRATED)
        values[at] = cells[~np.asarray(unrated, bool)].astype(object)
    _refuse_other_columns(table, values)
    parts = [
        pd.DataFrame({0: table.cells[user][cells.index], 1: table.header[at], 2: cells})
        for at, cells in values.items()
    ]
    items = ", ".join(map(table.name, list(values)[:_ITEMS_SHOWN]))
    note = f"items: the columns after {table.name(user)}: {items}"
    notes = [*table.notes, note + ", ..." * (len(values) > _ITEMS_SHOWN)]
    long = Table(table.source, pd.concat(parts), ["user", "item", "value"], table.place, notes)
    return long, {**choices, "user": 0, "item": 1}
