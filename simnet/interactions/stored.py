"""`Interactions` as the plain values and arrays that a model file holds. See docs/saving.md."""

from __future__ import annotations

from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from simnet.interactions.attributes import restored_attributes, stored_attributes
from simnet.interactions.data import Interactions
from simnet.interactions.dates import in_seconds
from simnet.interactions.events import Events, Pairs, has_repeats
from simnet.interactions.rule import Reading, scale_of

# The keys whose values are dicts of arrays. The model file keeps each in a folder of that name.
ARRAY_GROUPS = ("pairs", "events", "attributes")


def _stored_events(data: Interactions) -> dict[str, Any] | None:
    if data.events is None:
        return None
    if not has_repeats(data.events, data.pairs):
        return {"rows": data.events.rows}  # the rest is in the pairs
    return data.events._asdict()


def stored_data(data: Interactions) -> dict[str, Any]:
    """The keys of a model file that describe its data."""
    return {
        "users": data.users.tolist(),
        "items": data.items.tolist(),
        "labels": None if data.labels is None else data.labels.tolist(),
        "reading": asdict(data.reading),
        "held_out": data.held_out,
        "pairs": data.pairs._asdict(),
        "events": _stored_events(data),
        "attributes": {
            **stored_attributes("users", data._user_attributes),
            **stored_attributes("items", data._item_attributes),
        },
    }


def _from_version_1(pairs: Pairs, reading: Reading) -> tuple[Pairs, Reading]:
    """Version 1 kept times in the source's unit, and named the default rule only in words."""
    if pairs.times is not None:
        times, unit = in_seconds(pairs.times)
        pairs = pairs._replace(times=times)
        reading = replace(reading, has_dates=unit is not None)
    if pairs.values is not None and "of the highest rating" in reading.rule:
        reading = replace(reading, scale=scale_of(pairs.values))
    return pairs, reading


def _check_rows(rows: Pairs | Events, users: pd.Index, items: pd.Index) -> None:
    if len({column.shape for column in rows if column is not None}) > 1:
        raise ValueError("the arrays of the links differ in length")
    for positions, ids in ((rows.user_at, users), (rows.item_at, items)):
        if not 0 <= positions.min() <= positions.max() < len(ids):
            raise ValueError("a link is out of range")


def restored_data(stored: dict[str, Any]) -> Interactions:
    """Undo `stored_data`, for a file of any format version. Bad values raise `ValueError`."""
    users = pd.Index(stored["users"])
    items = pd.Index(stored["items"])
    pairs = Pairs(**stored["pairs"])
    reading = Reading(**stored["reading"])
    if "events" not in stored:
        pairs, reading = _from_version_1(pairs, reading)
    _check_rows(pairs, users, items)
    events = None
    if pairs.times is not None:
        rows = np.arange(len(pairs.times), dtype=np.int32)
        one_each = Events(pairs.user_at, pairs.item_at, pairs.values, pairs.times, rows)
        events = one_each._replace(**stored.get("events") or {})
        _check_rows(events, users, items)
        if events.pair_at()[-1] + 1 != len(pairs.times):
            raise ValueError("the events do not match the pairs")
    labels = None
    if stored["labels"] is not None:
        labels = pd.Series(stored["labels"], items.rename("item"), name="label")
    return Interactions(
        _users=users,
        _items=items,
        _labels=labels,
        _user_attributes=restored_attributes("users", stored.get("attributes", {})),
        _item_attributes=restored_attributes("items", stored.get("attributes", {})),
        pairs=pairs,
        _events=events,
        _reading=reading,
        _held_out=stored.get("held_out"),
    )
