"""The tables that a model gives beside its lists: scores, audiences and neighbours."""

from __future__ import annotations

import numpy as np
import pandas as pd

from simnet._engine.rows import Rows
from simnet._runtime.memory import require_memory
from simnet._typing import Array
from simnet.errors import check_count
from simnet.interactions.ids import Id, Ids
from simnet.networks.graphs import similar_items, similar_users
from simnet.networks.sides import neighbor_table, row_of
from simnet.recommenders.fitted import Fitted
from simnet.recommenders.lists import user_rows


def _dense(scores: Rows, _: Array) -> Array:
    return scores.to_dense()


def score_table(fitted: Fitted, users: Ids | None) -> pd.DataFrame:
    """See `Recommender.scores`."""
    data = fitted.data
    rows = user_rows(data, users)
    what = f"Scores of {len(rows):,} users for {len(data.items):,} items"
    require_memory(8 * len(rows) * len(data.items), what, "Ask for fewer users, or recommend.")
    table = np.empty((len(rows), len(data.items)))
    done = 0
    for block in fitted.map_scores(_dense, rows, "Scoring"):
        table[done : done + len(block)] = block
        done += len(block)
    index = data.users[rows].rename("user")
    return pd.DataFrame(table, index, data.items.copy(name="item", deep=True), copy=False)


def audience_table(fitted: Fitted, item: Id, n: int) -> pd.DataFrame:
    """See `Recommender.audience`."""
    data = fitted.data
    column = row_of(data, "item", item)
    scores = fitted.item_scores(column).astype(np.float64)
    scores[data.pairs.user_at[data.pairs.item_at == column]] = 0
    best = np.argsort(-scores, kind="stable")[: check_count("n", n)]
    best = best[scores[best] > 0]
    ranks = np.arange(len(best)) + 1
    return pd.DataFrame({"rank": ranks, "user": data.users[best], "score": scores[best]})


def similar_table(fitted: Fitted, kind: str, wanted: Id, n: int) -> pd.DataFrame:
    """See `Recommender.similar_users` and `Recommender.similar_items`."""
    layer = fitted.layers().get(kind)
    if layer is None:
        by_cosine = similar_users if kind == "user" else similar_items
        return by_cosine(fitted.data, wanted, n).rename(columns={"similarity": "weight"})
    row = row_of(fitted.data, kind, wanted)
    table = neighbor_table(fitted.data, kind, row, layer.rows(np.array([row])), "weight")
    return table.head(check_count("n", n))
