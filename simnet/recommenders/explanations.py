"""The table that explains one score."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from simnet._typing import Array
from simnet.interactions.data import Interactions
from simnet.interactions.ids import Id
from simnet.networks.sides import row_of
from simnet.recommenders.fitted import Fitted
from simnet.recommenders.query import Query

_TITLES_SHOWN = 3
_COLUMNS = ["via", "kind", "contribution", "share", "has_item", "shared", "titles", "shared_items"]
_ITEM_REASONS = {
    "item": "They like {}",
    "taste": "Across the whole network, the taste for {} bears on it",
    "recent": "They took {} lately",
    "follows": "It often comes after {}, which they took lately",
}


def _neighbor_columns(data: Interactions, own: Array, item: int, via: Array) -> dict[str, Any]:
    # Ids and titles are looked up once for all the neighbours, who may be thousands.
    ids = data.items[own].to_numpy(object)
    titles = np.array(data.titles(own), object)
    shared = [np.searchsorted(own, data.shared_items(own, neighbor)) for neighbor in via]
    users = data.users[via].tolist()
    has_item = np.isin(via, data.links.columns.row(item))
    return {
        "via": users,
        "has_item": has_item,
        "shared": [len(places) for places in shared],
        "titles": ["; ".join(titles[places[:_TITLES_SHOWN]]) for places in shared],
        "shared_items": [ids[places].tolist() for places in shared],
        "reason": [
            f"User {user} {'likes it' if likes else 'is close to its fans'}"
            for user, likes in zip(users, has_item, strict=True)
        ],
    }


def _other_columns(data: Interactions, kind: str, via: Array) -> dict[str, Any]:
    is_item = kind not in ("factor", "feature", "lookalike")
    if kind == "lookalike":
        via = data.users[via].to_numpy(object)
    titles = data.titles(via) if is_item else via.tolist()
    reason = _ITEM_REASONS.get(kind, "Factor {}")
    return {
        "via": (data.items[via] if is_item else via).tolist(),
        "has_item": pd.array([None] * len(via), "boolean"),
        "shared": pd.array([None] * len(via), "Int64"),
        "titles": titles if is_item else "",
        "shared_items": [[] for _ in via],
        "reason": [reason.format(title) for title in titles],
    }


def explanation_table(fitted: Fitted, query: Query, item: Id) -> pd.DataFrame:
    """The parts of one user's score that are not 0, the largest first."""
    data = fitted.data
    column = row_of(data, "item", item)
    frames = []
    for kind, via, contributions, reasons in fitted.explain(query, column):
        counted = contributions != 0
        if kind == "user":
            columns = _neighbor_columns(data, query.links.row(0), column, via[counted])
        else:
            columns = _other_columns(data, kind, via[counted])
        if reasons is not None:
            columns["reason"] = np.array(reasons, object)[counted].tolist()
        values = contributions[counted].astype(np.float64)
        frames.append(pd.DataFrame({**columns, "kind": kind, "contribution": values}))
    table = pd.concat([frame for frame in frames if len(frame)] or frames[:1], ignore_index=True)
    table["share"] = table["contribution"] / table["contribution"].abs().sum()
    table = table[[*_COLUMNS, "reason"]]
    return table.sort_values("contribution", ascending=False, kind="stable", ignore_index=True)
