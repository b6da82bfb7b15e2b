"""Collaborative filtering: a user's neighbours vote."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from simnet._engine.kernels.lanes import LANES
from simnet._engine.products import Block, Operator, multiply
from simnet._engine.rows import Rows
from simnet.errors import check_choice
from simnet.networks.builder import NetworkBuilder
from simnet.networks.network import Network
from simnet.networks.rule import prunes
from simnet.recommenders.fitted import Fitted, Score, Training
from simnet.recommenders.layer import Layer
from simnet.recommenders.network_model import FittedOnNetwork, NetworkModel
from simnet.recommenders.query import Parts, Query


@dataclass(eq=False, repr=False, kw_only=True)
class Vote(NetworkModel):
    """Score an item by the weighted share of a user's neighbours who like it.

    ``score(u, i) = sum_v W[u, v] X[v, i] / sum_v W[u, v]``

    Parameters
    ----------
    similarity, k, fraction, threshold, power, self_loops, idf, lam
        How the network is built, as in `user_network`.
    network : callable, optional
        A function from the training `Interactions` to a graph or a sparse array, to use in
        place of a similarity. Every fit calls it, so every fold gets its own network.
    normalize : bool, default True
        False leaves out the division, which changes no ranking.

    References
    ----------
    .. [1] M. Gan, "Walking on a User Similarity Network towards Personalized Recommendations",
       PLoS ONE 9(12): e114662, 2014.

    Examples
    --------
    >>> import simnet as sn
    >>> data = sn.datasets.sample()
    >>> own = sn.Vote(network=lambda train: sn.user_network(train, k=20)).fit(data)
    >>> own.recommend(42).equals(sn.Vote(k=20).fit(data).recommend(42))
    True
    """

    normalize: bool = True

    def _check(self) -> None:
        super()._check()
        check_choice("normalize", self.normalize, (True, False))

    def _build(self, builder: NetworkBuilder, training: Training) -> Network | None:
        if prunes(builder.rule):
            return super()._build(builder, training)
        # A vote needs only the user's own row, so an unpruned network is never stored.
        if builder.links.columns.lengths.max() < 2 and not callable(self.similarity):
            raise builder.no_edge_error()
        return None

    def _on_layer(self, layer: Layer) -> Fitted:
        return FittedVote(layer.data, layer, self.normalize, Operator.of_links(layer.data.links))


@dataclass(frozen=True, eq=False)
class FittedVote(FittedOnNetwork):
    """A user network, and the links that its neighbours vote with."""

    normalize: bool
    links: Operator

    def _votes(self, query: Query) -> Rows:
        edges = self.edges(query)
        return edges.as_shares() if self.normalize else edges

    def score(self, query: Query) -> Block:
        return multiply(self._votes(query), self.links)

    def explain(self, query: Query, item: int) -> list[Parts]:
        votes = self._votes(query)
        has_item = np.isin(votes.indices, self.data.links.columns.row(item))
        return [Parts("user", votes.indices, votes.data * has_item)]

    def block_height(self) -> int:
        """Where a user's neighbours reach few items, scores are small: take more at a time."""
        if self.layer.network is None:
            return LANES
        users, items = self.data.shape
        reached = self.layer.weights.size / users * self.links.rows.size / users
        return 4 * LANES if 8 * reached < items else LANES

    def scorer(self, users: int, *, is_local: bool) -> Score:
        if self.layer.network is None:
            _ = self.layer.builder.search  # made once, before the blocks are shared out
        return self.score
