"""Making data from records, and adding to it: more rows, attributes, or another part's ids."""

from __future__ import annotations

import warnings
from collections import Counter
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from simnet._typing import Array
from simnet.errors import InputError, ParameterError, SimnetWarning
from simnet.interactions.attributes import updated
from simnet.interactions.catalogue import labels_of
from simnet.interactions.dates import last_usual_time
from simnet.interactions.events import (
    Events,
    Pairs,
    ordered_events,
    pairs_of_events,
    pairs_of_rows,
)
from simnet.interactions.ids import find, id_key, united
from simnet.interactions.links import LinkedData
from simnet.interactions.reading.attribute_tables import Attributes, attribute_table, check_matches
from simnet.interactions.reading.names import rank
from simnet.interactions.reading.options import ROLES, Options
from simnet.interactions.reading.records import Records
from simnet.interactions.rule import Reading, check_scale, scale_of, with_rule, with_scale

Data = TypeVar("Data", bound=LinkedData)
# Fewer rows than this may equal earlier ones by chance.
_FEWEST_COPIES = 10


def _contents(records: Records, reading: Reading) -> dict[str, Any]:
    """The fields of the data that `records` make under the rule of `reading`."""
    pairs: Pairs
    events = None
    if records.times is None:
        pairs = pairs_of_rows(
            records.user_at, records.item_at, records.values, reading.cut, reading.are_counts
        )
    else:
        rows = records.rows
        if rows is None:
            rows = np.arange(len(records.times), dtype=np.int32)
        events = Events(records.user_at, records.item_at, records.values, records.times, rows)
        events = ordered_events(events, reading.are_counts)
        pairs = pairs_of_events(events, reading.cut, reading.are_counts)
    if not pairs.is_link.any():
        if reading.min_rating is not None and pairs.values is not None:
            raise InputError(
                f"No {reading.value_name} reaches min_rating={reading.cut:g}: "
                f"the highest is {pairs.values.max():g}."
            )
        raise InputError(f"The data has no links: {reading.rule}.")
    repeats = reading.repeats + len(records.user_at) - len(pairs.user_at)
    return {
        "_users": records.users,
        "_items": records.items,
        "_labels": labels_of(records.items, records.labels),
        "pairs": pairs,
        "_events": events,
        "_reading": replace(reading, repeats=repeats),
    }


def from_records(kind: type[Data], records: Records, min_rating: float | None) -> Data:
    """Apply the rule for links to records."""
    return kind(**_contents(records, with_rule(records.reading, records.values, min_rating)))


def as_records(data: LinkedData) -> Records:
    """The data's events, or else its pairs, as records that would make it again."""
    rows = data.events or data.pairs
    reading = data.reading
    records = Records(data.users, data.items, rows.user_at, rows.item_at, reading, rows.values)
    records.labels = data._given_labels()
    if data.events is not None:
        records.times = data.events.times
        records.rows = data.events.rows
        records.reading = replace(reading, repeats=0)  # they are all among the records
    return records


def options_for_more(data: LinkedData, is_file: bool, dayfirst: bool | None) -> Options:
    """The options that read further rows as the data's own were, unless `dayfirst` is given."""
    reading = data.reading
    if data.events is not None:
        reading.found.setdefault("timestamp", None)
    options = reading.options.copy()
    if "format" not in options:
        # The columns are chosen once the new table is seen.
        options = {name: value for name, value in options.items() if name not in ROLES}
    if not is_file and options.get("format") != "wide":
        options.pop("format", None)
    if dayfirst is not None:
        options["dayfirst"] = dayfirst
    elif data.events is not None and reading.has_dates:
        options["earlier_end"] = last_usual_time(data.events.times)
    users = data.users
    first = int(users[-1]) + 1 if users.dtype.kind == "i" else len(users)
    return Options(**options, earlier=reading, first_nameless_user=first)


def _new_values(old: Records, new: Records) -> Array | None:
    """The values of the new rows, which must be of the same kind as the old."""
    if old.reading.value_name == new.reading.value_name:
        return new.values
    if old.reading.are_counts and new.values is None and not old.reading.found:
        return np.ones(len(new.user_at))  # a matrix has no column to match
    names = (old.reading.value_name, new.reading.value_name)
    had, has = (f"{name}s" if name else "no ratings or counts" for name in names)
    raise InputError(
        f"The data has {had}, but the new rows have {has}. Give them the same columns."
    )


def _add_times(both: Records, old: Records, new: Records) -> None:
    if new.times is None:
        if old.times is not None:
            raise InputError(
                "The data has times, but the new rows have none, so nothing says which came "
                "last. Give them a column named 'timestamp'."
            )
        return
    if old.times is not None and old.reading.has_dates != new.reading.has_dates:
        dated, other = ("data", "new rows") if old.reading.has_dates else ("new rows", "data")
        raise InputError(
            f"The times of the {dated} are dates, but those of the {other} are numbers in an "
            "unknown unit. Give them the same kind."
        )
    # Rows from before there were times count as the earliest.
    old_times = np.full(len(old.user_at), np.nan) if old.times is None else old.times
    old_rows = np.arange(len(old_times), dtype=np.int32) if old.rows is None else old.rows
    new_rows = np.arange(len(new.times), dtype=np.int32) if new.rows is None else new.rows
    both.times = np.concatenate([old_times, new.times])
    both.rows = np.concatenate([old_rows, new_rows + old_rows.max(initial=-1) + 1])


def _reading_of_both(old: Reading, new: Records, values: Array | None) -> Reading:
    reading = replace(
        old,
        repeats=old.repeats + new.reading.repeats,
        rows_without_id=old.rows_without_id + new.reading.rows_without_id,
        left_out=dict(Counter(old.left_out) + Counter(new.reading.left_out)),
        found=new.reading.found | old.found if old.found else {},
        has_dates=new.reading.has_dates,
    )
    if old.scale and values is not None and new.values is not None:
        scale = scale_of(np.append(new.values, old.scale))
        if scale != old.scale:
            check_scale(values)
            return with_scale(reading, scale)
    return reading


def _warn_of_copies(both: Records, old_rows: int) -> None:
    """Warn if new counts look like an export that overlaps the data, since they add up."""
    if both.times is None or both.values is None or not both.reading.are_counts:
        return
    # Only the old rows within the new ones' period can have copies.
    earliest = np.fmin.reduce(both.times[old_rows:], initial=np.inf)
    chosen = np.flatnonzero(both.times >= earliest)
    columns = (both.user_at, both.item_at, both.times, both.values)
    rows = pd.DataFrame({at: column[chosen] for at, column in enumerate(columns)})
    is_old = chosen < old_rows
    copied = len(rows[is_old].merge(rows[~is_old].drop_duplicates()))
    most_possible = min(np.count_nonzero(is_old), np.count_nonzero(~is_old))
    if copied >= _FEWEST_COPIES and 2 * copied > most_possible:
        warnings.warn(
            f"The new rows repeat {copied:,} that the data has, with the same user, item, time and "
            "count. These now count twice. If the exports overlap, add only the later rows.",
            SimnetWarning,
            stacklevel=4,
        )


def _warn_of_lost_zeros(old: pd.Index, new: pd.Index, kind: str) -> None:
    """Warn if most ids that seem new are known ones with other leading zeros."""
    if old.dtype.kind == new.dtype.kind == "i":
        return
    unknown = new[find(old, new) < 0].astype(str)
    if unknown.empty:
        return
    alike = unknown[unknown.str.lstrip("0").isin(old.astype(str).str.lstrip("0"))]
    if 2 * len(alike) > len(unknown):
        warnings.warn(
            f"{len(alike):,} new {kind} ids, such as {alike[0]!r}, differ from known ones only in "
            f"leading zeros, which spreadsheets drop. They count as other {kind}s. If they are "
            "the same, write them alike.",
            SimnetWarning,
            stacklevel=4,
        )


def extended(data: Data, new: Records) -> Data:
    """The data that its own rows and then the `new` ones make."""
    old = as_records(data)
    users, old_user_at, new_user_at = united(old.users, new.users)
    items, old_item_at, new_item_at = united(old.items, new.items)
    both = Records(
        users,
        items,
        np.concatenate([old_user_at.take(old.user_at), new_user_at.take(new.user_at)]),
        np.concatenate([old_item_at.take(old.item_at), new_item_at.take(new.item_at)]),
        old.reading,
        labels=new.labels | old.labels,
    )
    new_values = _new_values(old, new)
    if old.values is not None and new_values is not None:
        both.values = np.concatenate([old.values, new_values])
    _add_times(both, old, new)
    _warn_of_copies(both, len(old.user_at))
    _warn_of_lost_zeros(old.users, new.users, "user")
    _warn_of_lost_zeros(old.items, new.items, "item")
    candidates = None if data.candidates is None else np.sort(old_item_at[data.candidates])
    contents = _contents(both, _reading_of_both(old.reading, new, both.values))
    return replace(data, **contents, _candidates=candidates)


def attributes_of_both(old: LinkedData, new: LinkedData) -> dict[str, Any]:
    """The fields for the attributes of both. Where both have a value, the new one counts."""
    return {
        "_user_attributes": updated(old._user_attributes, new._user_attributes),
        "_item_attributes": updated(old._item_attributes, new._item_attributes),
    }


def on_one_catalogue(first: Data, second: Data) -> tuple[Data, Data]:
    """Both sets of data, over the union of their users, their items and their attributes."""
    shared = attributes_of_both(second, first)
    if first.users.equals(second.users) and first.items.equals(second.items):
        if all(getattr(first, name) is getattr(second, name) for name in shared):
            return first, second
        return replace(first, **shared), replace(second, **shared)
    users, first_user_at, second_user_at = united(first.users, second.users)
    items, first_item_at, second_item_at = united(first.items, second.items)
    shared["_labels"] = labels_of(items, second._given_labels() | first._given_labels())
    return (
        first._moved(users, items, first_user_at, first_item_at, **shared),
        second._moved(users, items, second_user_at, second_item_at, **shared),
    )


def _titles_in(table: pd.DataFrame | None) -> dict[str, str]:
    """The titles among the items' attributes, under the keys of their ids."""
    for name, column in () if table is None else table.items():
        if rank(name, "label") == 0:
            return {id_key(item): str(title) for item, title in column.dropna().items()}
    return {}


def with_table(data: Data, source: Attributes | None, kind: str, add: bool) -> Data:
    """The data with more attributes of one `kind`. With `add`, the table's new ids join it."""
    is_users = kind == "user"
    ids = data.users if is_users else data.items
    table = data._user_attributes if is_users else data._item_attributes
    if source is not None:
        new = attribute_table(source, kind, ids, data.reading.found.get(kind))
        # Rows for nothing but newcomers are known to be meant by their columns.
        if table is None or not new.columns.isin(table.columns).all() or not add:
            check_matches(new, ids, kind)
        table = updated(table, new)
        changes: dict[str, Any] = {f"_{kind}_attributes": table}
        data = replace(data, **changes)
    if not add:
        return data
    if table is None:
        raise ParameterError(f"add_{kind}s=True needs a table of the {kind}s' attributes.")
    users, user_at, _ = united(data.users, table.index if is_users else data.users)
    items, item_at, _ = united(data.items, data.items if is_users else table.index)
    labels = data.labels
    if labels is not None and not is_users:
        labels = labels_of(items, _titles_in(table) | data._given_labels())
    return data._moved(users, items, user_at, item_at, _labels=labels)
