"""Lists as users meet them: their options going in, and the table coming out."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from simnet._engine.rows import Rows
from simnet._engine.top_n import ListRule
from simnet._typing import Array
from simnet.errors import ParameterError, check_count
from simnet.interactions.data import Interactions
from simnet.interactions.ids import Ids
from simnet.recommenders.query import known_items


def list_rule(
    data: Interactions, n: int, hidden: Rows, exclude: Ids | None, candidates: Ids | None
) -> ListRule:
    """The rule for lists of `n`, with the options of `Recommender.recommend`."""
    if isinstance(exclude, Mapping) or isinstance(candidates, Mapping):
        raise ParameterError("exclude and candidates are lists of items, the same for all users.")
    allowed = np.full(len(data.items), candidates is None)
    if candidates is not None:
        allowed[data.locate_items(candidates)] = True
    if exclude is not None:
        allowed[known_items(data, exclude, "exclude")] = False
    return ListRule.popular_first(check_count("n", n), hidden, data.links.columns.lengths, allowed)


def joined(blocks: list[tuple[Array, Array]]) -> tuple[Array, Array]:
    """The items and the scores of several blocks of lists, as one block."""
    items, scores = map(np.concatenate, zip(*blocks, strict=True))
    return items, scores


def list_table(
    data: Interactions, source: str, items: Array, scores: Array, users: Array | None
) -> pd.DataFrame:
    """A row for each entry of the lists. A newcomer's list has no `users`."""
    row, place = np.nonzero(items >= 0)
    listed, score = items[row, place], scores[row, place]
    columns: dict[str, Any] = {} if users is None else {"user": data.users.take(users[row])}
    columns |= {"rank": place + 1, "item": data.items.take(listed), "score": score}
    columns["source"] = pd.array([source, "popular"], "str").take((score == 0).astype(np.intp))
    if data.labels is not None:
        columns["label"] = data.labels.array.take(listed)
    return pd.DataFrame(columns, copy=False)
