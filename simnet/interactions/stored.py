"""`Interactions` as the plain values and arrays that a model file holds. See docs/saving.md."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

import pandas as pd

from simnet.interactions.data import Interactions
from simnet.interactions.reading.pairs import Pairs, Reading

# The keys whose values are dicts of arrays. The model file keeps each in a folder of that name.
ARRAY_GROUPS = ("pairs",)


def stored_data(data: Interactions) -> dict[str, Any]:
    """The keys of a model file that describe its data."""
    return {
        "users": data.users.tolist(),
        "items": data.items.tolist(),
        "labels": None if data.labels is None else data.labels.tolist(),
        "reading": asdict(data.reading),
        "pairs": data.pairs._asdict(),
    }


def restored_data(stored: dict[str, Any]) -> Interactions:
    """Undo `stored_data`, for a file of any format version. Bad values raise `ValueError`."""
    users = pd.Index(stored["users"])
    items = pd.Index(stored["items"])
    pairs = Pairs(**stored["pairs"])
    for positions, ids in ((pairs.user_at, users), (pairs.item_at, items)):
        if not 0 <= positions.min() <= positions.max() < len(ids):
            raise ValueError("a link is out of range")
    labels = None
    if stored["labels"] is not None:
        labels = pd.Series(stored["labels"], items.rename("item"), name="label")
    return Interactions(users, items, pairs, Reading(**stored["reading"]), labels)
