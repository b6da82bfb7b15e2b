"""Collaborative filtering: a user's neighbours vote."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from simnet._engine.kernels.lanes import LANES
from simnet._engine.products import Block, Operator, multiply
from simnet._engine.rows import Rows
from simnet.errors import check_choice
from simnet.interactions.data import Interactions
from simnet.networks.builder import NetworkBuilder
from simnet.recommenders.base import Score, State
from simnet.recommenders.on_network import NetworkModel
from simnet.recommenders.query import Parts, Query


@dataclass(eq=False, repr=False)
class Vote(NetworkModel):
    """``score(u, i) = sum_v W[u, v] X[v, i] / sum_v W[u, v]``.

    With ``normalize=False`` the division is left out, which changes no ranking. The other
    settings are those of `NetworkRule`, and apply when `fit` is given no network.
    """

    normalize: bool = field(default=True, kw_only=True)

    def _check(self) -> None:
        super()._check()
        check_choice("normalize", self.normalize, (True, False))

    def _build(self, builder: NetworkBuilder) -> State:
        if builder.rule.prunes:
            return super()._build(builder)
        # A vote needs only the user's own row, so an unpruned network is never stored.
        if builder.links.columns.lengths.max() < 2:
            raise builder.no_edge_error()
        return {}

    def _use(self, data: Interactions, state: State) -> None:
        super()._use(data, state)
        self._links = Operator.of_links(data.links)
        # Where a user's neighbours reach few of the items, scores are small: take more at a time.
        edges = state["weights"].size if "weights" in state else np.inf
        reached = edges / len(data.users) * data.links.rows.size / len(data.users)
        self._block_rows = 4 * LANES if 8 * reached < len(data.items) else LANES

    def _scorer(self, users: int) -> Score:
        if "weights" not in self._state:
            _ = self._builder.search  # made once, before the blocks are shared out
        return self._score

    def _votes(self, query: Query) -> Rows:
        weights = self._weights(query)
        return weights.as_shares() if self.normalize else weights

    def _score(self, query: Query) -> Block:
        return multiply(self._votes(query), self._links)

    def _explain(self, query: Query, item: int) -> list[Parts]:
        votes = self._votes(query)
        has_item = np.isin(votes.indices, self.data.links.columns.row(item))
        return [Parts("user", votes.indices, votes.data * has_item)]
