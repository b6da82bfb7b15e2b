"""The rows of a table as records of user, item, value and time."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from simnet._runtime.blocks import run_blocks
from simnet._typing import Array
from simnet.errors import InputError
from simnet.interactions.ids import id_text
from simnet.interactions.reading.cells import id_codes, one_item_a_row, rows_where, used_ids
from simnet.interactions.reading.checks import Finished, check_reading
from simnet.interactions.reading.columns import Columns, find_columns
from simnet.interactions.reading.later_dates import check_date_order
from simnet.interactions.reading.options import Options
from simnet.interactions.reading.orders import warn_of_guests, with_whole_orders, without_guests
from simnet.interactions.reading.table import Table
from simnet.interactions.reading.times import time_column
from simnet.interactions.reading.values import (
    distinct_text,
    is_blank,
    number_column,
    parse_numbers,
)
from simnet.interactions.rule import Reading

_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt):?", re.IGNORECASE)


@dataclass
class Records:
    """One record a row. `user_at` and `item_at` are positions in `users` and `items`."""

    users: pd.Index
    items: pd.Index
    user_at: Array
    item_at: Array
    reading: Reading  # with no rule for links yet
    values: Array | None = None
    times: Array | None = None
    rows: Array | None = None  # the order of the records, if it is not the one that they stand in
    labels: dict[str, str] = field(default_factory=dict)


def ends_in_a_total(table: Table, columns: Iterable[int]) -> bool:
    """Whether the last row is a spreadsheet's total, which would pass for the highest rating."""
    if not any(_TOTAL.fullmatch(str(cell).strip()) for cell in table.cells.iloc[-1]):
        return False
    numbers = (parse_numbers(table.cells[column]) for column in columns)
    return any(np.isclose(np.nansum(column[:-1]), column[-1]) for column in numbers)


def _case_notes(ids: pd.Index, kind: str) -> list[str]:
    """Typed names may differ in case by mistake, and codes on purpose, so they stay apart."""
    if ids.dtype.kind == "i":
        return []
    twins = ids[ids.str.lower().duplicated(keep=False)]
    if twins.empty:
        return []
    first, second = sorted(twins, key=str.lower)[:2]
    return [f"{len(twins):,} {kind} differ only in case and stay apart: {first!r}, {second!r}"]


def _count_filled(rows: pd.DataFrame) -> int:
    """The number of rows that hold anything."""
    blank = np.all([is_blank(rows[column].astype("string")) for column in rows], axis=0)
    return int((~blank).sum())


def _refuse_a_second_header(table: Table, column: int, codes: Array, ids: pd.Index) -> None:
    header = table.header or []
    if header and header[column] in ids:
        for at in np.flatnonzero((ids == header[column])[codes] & (codes >= 0))[:100]:
            if [str(cell).strip() for cell in table.cells.iloc[at]] == header:
                raise table.error_at(table.cells.index[at], "the header is repeated.")


def _values(table: Table, column: int, role: str, options: Options) -> Array:
    """The ratings or counts, with NaN for a missing one."""
    values = number_column(table, column, role)
    missing = np.isnan(values).mean()
    if missing == 1 or (missing > 0.5 and options.min_rating is None and not options.earlier):
        raise table.unclear(
            f"Column {table.name(column)} has no {role} in {missing:.0%} of the rows. Give "
            f"{role}=False to keep every row, or min_rating= to leave those rows out."
        )
    return values


def _titles(cells: pd.Series, records: Records) -> dict[str, str] | None:
    """Each item's title, or None if the column changes so often that it names something else.

    The earliest counts, and then the first in the alphabet, so that neither the order of the rows
    nor a later row changes it.
    """
    codes, texts = distinct_text(cells)
    titles, title_at = np.unique(texts.to_numpy(), return_inverse=True)
    times = 0 if records.times is None else records.times
    rows = pd.DataFrame({"item": records.item_at, "title": title_at[codes], "time": times})
    rows = rows[rows["title"] > 0]  # the blank title sorts first
    earliest = rows.groupby(["item", "title"], as_index=False)["time"].min()
    if len(earliest) > 2 * len(records.items):
        return None
    chosen = earliest.sort_values(["time", "title"]).drop_duplicates("item")
    ids = map(id_text, records.items[chosen["item"]].tolist())
    return dict(zip(ids, titles[chosen["title"]], strict=True))


def _columns_note(table: Table, columns: Columns) -> str:
    meanings = [f"{role} = {table.name(column)}" for role, column in columns.roles.items()]
    unused = f"; not used: {table.names(sorted(columns.unused))}" if columns.unused else ""
    return f"columns: {', '.join(meanings)}{unused}"


def read_records(table: Table, options: Options, *, from_file: bool) -> Records:
    """Interpret a table. In a file, spaces around an id are not part of it."""
    if table.cells.empty:
        raise InputError(f"{table.source} has no rows.")
    table = with_whole_orders(table, options)
    left_out = {}
    if options.where:
        wanted = rows_where(table, options.where)
        left_out["filtered out"] = _count_filled(table.cells[~wanted])
        table = table.keep(wanted)
    columns = find_columns(table, options)
    roles = columns.roles
    table = one_item_a_row(table, roles, options.split_items or None)

    # Rows need both ids.
    (user_codes, users), (item_codes, items) = run_blocks(
        partial(id_codes, from_file=from_file),
        table,
        [roles["user"], roles["item"]],
        "Reading",
        threaded=len(table.cells) > 10**5,
    )
    user_codes = without_guests(user_codes, users, options)
    complete = (user_codes >= 0) & (item_codes >= 0)
    summed = [roles[role] for role in ("rating", "count", "item") if role in roles]
    complete[-1] &= not ends_in_a_total(table, summed)
    if not complete.any():
        raise InputError(f"{table.source} has no row with both a user and an item.")
    if from_file:
        _refuse_a_second_header(table, roles["user"], user_codes, users)
    without_id = 0
    if not complete.all():
        without_id = _count_filled(table.cells[~complete])
        table = table.keep(complete)
        user_codes = user_codes[complete]
        item_codes = item_codes[complete]
    users, user_at = used_ids(user_codes, users)
    items, item_at = used_ids(item_codes, items)
    check_reading(Finished(table, columns, options, user_at, item_at, users, items, len(complete)))
    warn_of_guests(user_at, users, options)

    # They need their value too, if there is a column of values.
    value_name = next((role for role in ("rating", "count") if role in roles), None)
    values = None if value_name is None else _values(table, roles[value_name], value_name, options)
    if values is not None and np.isnan(values).any():
        valued = ~np.isnan(values)
        left_out[f"with no {value_name}"] = int((~valued).sum())
        table = table.keep(valued)
        values = values[valued]
        users, user_at = used_ids(user_at[valued], users)
        items, item_at = used_ids(item_at[valued], items)

    found: dict[str, Any] = {
        role: table.header[at] if table.header else at for role, at in roles.items()
    }
    notes = list(table.notes)
    times = time_column(table, roles["timestamp"], options) if "timestamp" in roles else None
    if times and times.dayfirst is not None:
        check_date_order(table, roles["timestamp"], times, options)
        found["dayfirst"] = times.dayfirst
    if times and times.unit not in (None, "dates", "seconds since 1970"):
        notes.append(f"times read as {times.unit}")
    reading = Reading(
        value_name=value_name,
        rows_without_id=without_id,
        options=options.chosen(),
        found=found,
        left_out=left_out,
        has_dates=bool(times and times.unit),
    )
    records = Records(users, items, user_at, item_at, reading, values)
    records.times = times.numbers if times else None
    if "label" in roles:
        records.labels = _titles(table.cells[roles["label"]], records) or {}
        if not records.labels:
            columns.unused.append(roles.pop("label"))
    notes += _case_notes(users, "users") + _case_notes(items, "items")
    reading.notes.extend([_columns_note(table, columns), *notes])
    return records
