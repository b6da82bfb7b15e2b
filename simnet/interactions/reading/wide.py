"""A table with a row for each user and a column for each item."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd

from simnet.errors import InputError
from simnet.interactions.reading.columns import Column, chosen_column
from simnet.interactions.reading.names import rank
from simnet.interactions.reading.records import ends_in_a_total
from simnet.interactions.reading.table import Table
from simnet.interactions.reading.values import (
    HIGHEST_USUAL_RATING,
    is_blank,
    looks_like_times,
    parse_numbers,
)

# In such a table a zero stands for an empty cell.
_UNRATED = r"(?i)\s*(0([.,]0*)?|n/?a|nan)\s*"


def _user_column(table: Table, header: list[str], choice: Column) -> int:
    if choice is not None and choice is not False:
        return chosen_column(table, "user", choice)
    if named := [at for at, name in enumerate(header) if rank(name, "user") == 0]:
        return named[0]
    # A web form puts the time of each answer first.
    first = table.cells[0]
    return int(looks_like_times(first) and np.isnan(parse_numbers(first)).any())


def _refuse_other_scales(table: Table, highest: dict[int, float]) -> None:
    beyond = [at for at, value in highest.items() if value > HIGHEST_USUAL_RATING]
    # Counts vary this much too, but then not every other column stops at one ceiling.
    others = np.array([value for value in highest.values() if value <= HIGHEST_USUAL_RATING])
    if 0 < 2 * len(beyond) <= len(others) and np.mean(others == others.max()) >= 0.5:
        raise InputError(
            f"{table.source}: column {table.name(beyond[0])} goes up to {highest[beyond[0]]:g}, "
            "off the scale of the others. Remove the columns that are not items."
        )


def from_wide(table: Table, choices: Mapping[str, Column]) -> tuple[Table, dict[str, Column]]:
    """The table with a row for each filled cell, and the choices that still apply to that.

    Every column that holds numbers, other than the user's, is an item.
    """
    header, rows = table.header, table.cells
    if header is None or len(header) < 2 or rows.empty:
        raise table.unclear("A wide table needs a header that names the items, and rows below it.")
    user = _user_column(table, header, choices["user"])
    columns, notes = rows.columns.drop(user), list(table.notes)
    if ends_in_a_total(table, columns):
        rows = rows[:-1]
        notes.append("the last row holds totals, and is left out")
    parts, highest, unused = [], dict[int, float](), list[int]()
    for at in columns:
        unrated = is_blank(rows[at]) | rows[at].astype(str).str.fullmatch(_UNRATED)
        cells = rows[at][~np.asarray(unrated, bool)].astype(object)
        numbers = parse_numbers(cells, counts=True)
        if len(cells) and np.isnan(numbers).all():
            unused.append(at)
            continue
        highest[at] = np.nanmax(numbers, initial=0)
        parts.append(pd.DataFrame({0: rows[user][cells.index], 1: header[at], 2: cells}))
    if not parts:
        raise table.unclear("No column holds ratings as numbers.")
    _refuse_other_scales(table, highest)
    note = f"wide: users in {table.name(user)}; items {table.names(list(highest))}"
    notes.append(note + (f"; not used: {table.names(unused)}" if unused else ""))
    long = Table(table.source, pd.concat(parts), ["user", "item", "value"], table.place, notes)
    return long, {**choices, "user": 0, "item": 1}
