"""The simplest baseline, and the shortest example of a method."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from simnet._engine.products import Block
from simnet._engine.rows import Rows
from simnet.recommenders.base import Recommender
from simnet.recommenders.fitted import Fitted, Training
from simnet.recommenders.query import Parts, Query


@dataclass(eq=False, repr=False)
class Popular(Recommender):
    """Score each item by the number of users who like it.

    Examples
    --------
    >>> import simnet as sn
    >>> data = sn.datasets.sample()
    >>> bool(sn.method("popular").fit(data).scores(42).loc[42, 31] == data.item_degrees[31])
    True
    """

    def _learn(self, training: Training) -> Fitted:
        return FittedPopular(training.data)


@dataclass(frozen=True, eq=False)
class FittedPopular(Fitted):
    """The data is all that it needs."""

    source: ClassVar[str] = "popular"

    def score(self, query: Query) -> Block:
        fans = self.popularity().astype(np.float64)
        return Rows.from_dense(np.tile(fans, (query.links.height, 1)))

    def explain(self, query: Query, item: int) -> list[Parts]:
        fans = self.data.links.columns.row(item)
        return [Parts("user", fans, np.ones(len(fans)))]
