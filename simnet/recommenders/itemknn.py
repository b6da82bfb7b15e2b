"""Item-based nearest neighbours."""

from __future__ import annotations

from dataclasses import dataclass

from simnet._engine.products import Operator
from simnet._engine.rows import Rows
from simnet.interactions.data import Interactions
from simnet.networks.builder import NetworkBuilder
from simnet.networks.rule import rule_among
from simnet.networks.similarities import Similarity
from simnet.recommenders.base import Recommender
from simnet.recommenders.fitted import Fitted, Stored, Training
from simnet.recommenders.item_weights import FittedItemWeights
from simnet.recommenders.layer import Layer
from simnet.recommenders.settings import NEIGHBOR_COUNTS, SearchSpace, evenly_spaced


@dataclass(eq=False, repr=False, kw_only=True)
class ItemKNN(Recommender):
    """Score an item by its weights to those of its nearest items that the user likes.

    Parameters
    ----------
    similarity, k, power, idf
        How the item network is built, as in `user_network`.

    Examples
    --------
    >>> import simnet as sn
    >>> len(sn.method("itemknn", k=20).fit(sn.datasets.sample()).similar_items(31, n=99))
    20
    """

    similarity: Similarity = "cosine"
    k: int = 100
    power: float | None = None
    idf: float | None = None

    def _check(self) -> None:
        rule_among(self.settings)

    def _search_space(self, data: Interactions) -> SearchSpace:
        space: SearchSpace = {"k": NEIGHBOR_COUNTS, "power": [0.5, 1, 1.5, 2, 3]}
        return space | ({"idf": evenly_spaced(0, 1, 5)} if self.similarity == "cosine" else {})

    def _learn(self, training: Training) -> Fitted:
        builder = NetworkBuilder(training.data, "item", rule_among(self.settings))
        nearest = builder.weights(training.work, allow_empty=True)
        return self._restore(training.data, {"item_weights": nearest.transposed()})

    def _restore(self, data: Interactions, stored: Stored) -> Fitted:
        weights: Rows = stored["item_weights"]
        builder = NetworkBuilder(data, "item", rule_among(self.settings))
        return FittedItemKNN(data, Operator(weights), builder)


@dataclass(frozen=True, eq=False)
class FittedItemKNN(FittedItemWeights):
    """Its weights, turned round, are an item network."""

    builder: NetworkBuilder

    def layers(self) -> dict[str, Layer]:
        network = self.builder.as_network(self.weights.columns)
        return {"item": Layer(self.data, self.builder, network)}
