"""The habits of shops' exports: an order's details on its first line only, and guests."""

from __future__ import annotations

import re
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from simnet._typing import Array
from simnet.errors import SimnetWarning
from simnet.interactions.ids import as_list, id_key
from simnet.interactions.reading.columns import chosen_column
from simnet.interactions.reading.names import names_orders, roles_of
from simnet.interactions.reading.options import Options
from simnet.interactions.reading.table import Table
from simnet.interactions.reading.values import distinct_text, is_blank

_SAMPLE = 2000
_NO_ORDER = ("", "0", "-1")
# So many orders of several lines do not have a cell on their first line alone by chance.
_FEWEST_LONG_ORDERS = 5
_GUEST = re.compile(
    r"0+|-1|9{4,}|(guest|gast|anonymous|unknown|walk.?in|cash|laufkund|barverkauf)\D*",
    re.IGNORECASE,
)
# An id for all guests has at least this many rows, and this many times those of any customer.
_FEWEST_GUEST_ROWS = 20
_GUEST_LEAD = 3


def _order_column(header: list[str]) -> int | None:
    # Shopify calls an order's number its name.
    if "Name" in header and "Lineitem quantity" in header:
        return header.index("Name")
    return next((at for at, name in enumerate(header) if names_orders(name)), None)


def _starts_an_order(orders: pd.Series) -> Array:
    codes, texts = distinct_text(orders)
    is_no_number = texts.isin(_NO_ORDER).to_numpy()[codes]
    return np.asarray((np.diff(codes, prepend=-2) != 0) | is_no_number)


def _is_said_once(cells: pd.Series, is_first: Array) -> bool:
    """Whether only the first lines of orders have these cells."""
    # The first rows rule out most columns quickly.
    return all(is_blank(cells.iloc[:end][~is_first[:end]]).all() for end in (_SAMPLE, None))


def _shows_the_habit(table: Table, column: int, is_first: Array, order: int) -> bool:
    """Whether a column that only first lines have is evidence that the export is written so."""
    is_filled = ~is_blank(table.cells[column])
    if np.count_nonzero(is_filled[:-1] & ~is_first[1:]) >= _FEWEST_LONG_ORDERS:
        return True
    # A remark may stand on first lines by chance, and so may a customer among guests.
    has_order = is_first & ~is_blank(table.cells[order])
    return bool(is_filled[has_order].all()) and "user" not in roles_of(table.name(column))


def _about_the_order(table: Table, options: Options) -> set[int]:
    """The columns that may say who ordered, when, or which rows to keep."""
    choices = [("user", options.user), ("timestamp", options.timestamp)]
    choices += [("where", name) for name in options.where or ()]
    given = [(role, name) for role, name in choices if name is not None and name is not False]
    columns = {chosen_column(table, role, name) for role, name in given}
    named = enumerate(table.header or [])
    return columns | {at for at, name in named if roles_of(name) & {"user", "timestamp"}}


def with_whole_orders(table: Table, options: Options) -> Table:
    """Give every line of an order the customer, date and status that only its first line has."""
    order = _order_column(table.header or [])
    if order is None:
        return table
    cells = table.cells
    wanted = [at for at in _about_the_order(table, options) if is_blank(cells[at][:_SAMPLE]).any()]
    if not wanted:
        return table
    is_first = _starts_an_order(cells[order])
    said_once = [at for at in cells if _is_said_once(cells[at], is_first)]
    if is_first.all() or not any(_shows_the_habit(table, at, is_first, order) for at in said_once):
        return table
    first_line = np.flatnonzero(is_first)[np.cumsum(is_first) - 1]
    cells = cells.copy(deep=False)
    spread = [at for at in said_once if at in wanted]
    for column in spread:
        cells[column] = cells[column].array.take(first_line)
    notes = [f"taken from the first line of each order: {table.names(spread)}"] if spread else []
    return replace(table, cells=cells, notes=table.notes + notes)


def without_guests(codes: Array, users: pd.Index, options: Options) -> Array:
    """The codes of the users, with the -1 of a blank cell for the ids that stand for guests."""
    if options.guests is None or options.guests is False:
        return codes
    guests = [id_key(guest) for guest in as_list(options.guests)]
    is_guest = np.append(users.astype(str).isin(guests), True)[codes]
    # A day's new rows may well have no guest.
    if not options.earlier and not (is_guest & (codes >= 0)).any():
        warnings.warn(
            f"No user has the guests' id: {', '.join(guests)}.", SimnetWarning, stacklevel=6
        )
    return np.where(is_guest, -1, codes)


def warn_of_guests(user_at: Array, users: pd.Index, options: Options) -> None:
    """Warn if the busiest user seems to be all guests, who would join every item to every other."""
    if options.guests is not None or options.earlier or options.format != "table" or len(users) < 2:
        return
    rows = np.bincount(user_at)
    busiest = id_key(users[rows.argmax()])
    second, most = np.partition(rows, -2)[-2:]
    if _GUEST.fullmatch(busiest) and most >= max(_FEWEST_GUEST_ROWS, _GUEST_LEAD * second):
        warnings.warn(
            f"User {busiest!r} has {most:,} rows, and no other has over {second:,}. If that id "
            f"stands for all guests, give guests={busiest!r} to leave them out. If it is one "
            "person, give guests=False.",
            SimnetWarning,
            stacklevel=6,
        )
