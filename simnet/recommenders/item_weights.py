"""What the methods that score ``X @ B`` have in common."""

from __future__ import annotations

from dataclasses import dataclass

from simnet._engine.products import Block, Operator, multiply
from simnet.recommenders.fitted import Fitted, Stored
from simnet.recommenders.query import Parts, Query


@dataclass(frozen=True, eq=False)
class FittedItemWeights(Fitted):
    """Row j of `weights` holds what liking item j adds to each item's score."""

    weights: Operator

    def score(self, query: Query) -> Block:
        return multiply(query.links, self.weights)

    def explain(self, query: Query, item: int) -> list[Parts]:
        own = query.links.indices
        return [Parts("item", own, self.weights.rows.take(own).column(item))]

    def stored(self) -> Stored:
        return {"item_weights": self.weights.rows}
