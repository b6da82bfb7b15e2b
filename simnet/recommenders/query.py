"""What a model is asked to score, and the parts that explain a score."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simnet._engine.rows import ALL_ONES, Rows
from simnet._typing import Array
from simnet.errors import ParameterError, SimnetWarning
from simnet.interactions.data import Interactions
from simnet.interactions.ids import Ids

_TITLES_SHOWN = 3


def known_items(data: Interactions, wanted: Ids, where: str, *, needs_one: bool = False) -> Array:
    """The positions of those `wanted` items that the data has. The rest get a warning."""
    positions, error = data.find_items(wanted)
    if error and needs_one and not len(positions):
        raise error
    if error:
        warnings.warn(f"Ignored in {where}: {error}", SimnetWarning, stacklevel=5)
    return positions


class Query(NamedTuple):
    """The links of some users. `users` are their rows in the data; newcomers have none.

    `edges`, if given, replace the weights from those users to their neighbours.
    """

    links: Rows
    users: Array | None = None
    edges: Rows | None = None

    @classmethod
    def of_users(cls, data: Interactions, users: Array) -> Query:
        return cls(data.links.rows.take(users), users)

    @classmethod
    def of_history(cls, data: Interactions, history: Ids) -> Query:
        """One newcomer. Items that the data has never seen can say nothing, and are left out."""
        if isinstance(history, Mapping | pd.DataFrame):
            raise ParameterError(
                "A history lists only liked items. Pass disliked ones as exclude=."
            )
        known = np.unique(known_items(data, history, "the history", needs_one=True))
        known = known.astype(np.uint32)
        return cls(Rows(np.array([0, len(known)], np.int64), known, ALL_ONES, len(data.items)))


class Parts(NamedTuple):
    """Contributions to one score, each through a ``"user"``, an ``"item"`` or a ``"factor"``."""

    kind: str
    via: Array
    contributions: Array


def _describe(data: Interactions, own: Array, item: int, kind: str, via: Array) -> dict[str, Any]:
    if kind == "user":
        shared = [data.shared_items(own, user) for user in via]
        # Looked up once for all the neighbours, who may be thousands.
        ids, titles = data.items[own].to_numpy(object), np.array(data.titles(own), object)
        shared = [np.searchsorted(own, items) for items in shared]
        return {
            "via": data.users[via].tolist(),
            "has_item": np.isin(via, data.links.columns.row(item)),
            "shared": [len(items) for items in shared],
            "titles": ["; ".join(titles[items[:_TITLES_SHOWN]]) for items in shared],
            "shared_items": [ids[items].tolist() for items in shared],
        }
    is_item = kind == "item"
    return {
        "via": (data.items[via] if is_item else via).tolist(),
        "has_item": pd.array([None] * len(via), "boolean"),
        "shared": pd.array([None] * len(via), "Int64"),
        "titles": data.titles(via) if is_item else "",
        "shared_items": [[] for _ in via],
    }


def explanation_table(
    data: Interactions, query: Query, item: int, parts: Sequence[Parts]
) -> pd.DataFrame:
    """The parts of a score that are not 0, the largest first."""
    frames = []
    for kind, via, contributions in parts:
        counted = contributions != 0
        columns = _describe(data, query.links.row(0), item, kind, via[counted])
        values = contributions[counted].astype(np.float64)
        frames.append(pd.DataFrame({**columns, "kind": kind, "contribution": values}))
    table = pd.concat([frame for frame in frames if len(frame)] or frames[:1], ignore_index=True)
    table["share"] = table["contribution"] / table["contribution"].abs().sum()
    order = ["via", "kind", "contribution", "share", "has_item", "shared", "titles", "shared_items"]
    return table[order].sort_values(
        "contribution", ascending=False, kind="stable", ignore_index=True
    )
