"""A network as a model holds it: on the rows of its data, and open to newcomers."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import networkx as nx
import numpy as np

from simnet._engine.pruning import best_entries
from simnet._engine.rows import Rows
from simnet._typing import Array
from simnet.interactions.data import Interactions
from simnet.networks.builder import NetworkBuilder
from simnet.networks.convert import require_graph_room
from simnet.networks.network import Network
from simnet.networks.rule import NetworkRule, recorded_rule
from simnet.networks.sides import described, with_shared_counts


@dataclass(frozen=True, eq=False)
class Layer:
    """A model's network of users or of items.

    Attributes
    ----------
    builder
        Applies the network's rule: to newcomers, and to everyone if no network is stored.
    network
        None for an unpruned network, whose rows are computed when they are needed.
    """

    data: Interactions
    builder: NetworkBuilder
    network: Network | None

    @classmethod
    def of(
        cls, data: Interactions, kind: str, network: Network | None, rule: NetworkRule | None = None
    ) -> Layer:
        """A network under `rule`: by default the one that it records, or else plain cosine."""
        if rule is None and network is not None:
            rule = recorded_rule(network.attributes)
        return cls(data, NetworkBuilder(data, kind, rule or NetworkRule()), network)

    @property
    def is_given(self) -> bool:
        """Whether it came from the user's graph, array or function."""
        return self.network is not None and self.network.origin != "rule"

    @cached_property
    def members(self) -> Array:
        """The rows of the data that are nodes."""
        if self.network is None or len(self.network.ids) == self.builder.size:
            return np.arange(self.builder.size)
        return np.asarray(self.builder.ids.get_indexer(self.network.ids))

    @cached_property
    def weights(self) -> Rows:
        """The weights among all the data's rows. One that is no node has no edge."""
        if self.network is None:
            return self.builder.weights()
        weights = Rows.from_csr(self.network.weights)
        if weights.height == self.builder.size:
            return weights
        return self._over_data(weights, self.members).spread(self.members, self.builder.size)

    def _over_data(self, weights: Rows, members: Array) -> Rows:
        columns = members[weights.indices].astype(np.uint32)
        return weights._replace(indices=columns, width=self.builder.size)

    def rows(self, positions: Array) -> Rows:
        """The weights from the data's rows at these positions to their neighbours."""
        if self.network is None:
            return self.builder.weighted(self.builder.rows(positions))
        return self.weights.take(positions)

    def newcomer_rows(self, links: Rows) -> Rows:
        """The weights that the rule gives from newcomers with these links to the nodes."""
        builder = self.builder
        if len(self.members) == builder.size:
            return builder.weighted(builder.nearest(links))
        # A user who was removed from the graph advises no newcomer either.
        similar = builder.search.nearest(links)
        similar = similar.keep(np.isin(similar.indices, self.members))
        kept = best_entries(similar, builder.k, builder.rule.threshold, first=None)
        return builder.weighted(similar.keep(kept))

    def graph(self) -> nx.Graph:
        """The network as a new graph. One that was given comes back as it was used."""
        if self.network is None:
            return described(self.builder.network(), self.data, self.builder.kind).to_graph()
        require_graph_room(self.network.weights.nnz // (1 if self.network.directed else 2))
        return (self.network if self.is_given else self.described(self.network)).to_graph()

    def neighborhood(self, center: int) -> Network:
        """The neighbourhood of the data's row `center`, with the items that each edge shares."""
        kind = self.builder.kind
        if self.network is None:
            return described(self.builder.neighborhood(center), self.data, kind)
        if center not in self.members:
            alone = Rows.empty(self.builder.size, self.builder.size).to_csr()
            network = Network(self.builder.ids, alone, self.network.directed)
            return network.neighborhood(center)
        part = self.network.neighborhood(int(np.searchsorted(self.members, center)))
        return with_shared_counts(part, self.data, kind) if self.is_given else self.described(part)

    def described(self, network: Network) -> Network:
        """A network that simnet built, with what is not worth storing worked out again."""
        if "similarity" in network.attributes:
            rows = self.builder.ids.get_indexer(network.ids)
            pairs = self._over_data(Rows.from_csr(network.weights), rows)
            similarities = self.builder.search.between(self.builder.links.rows.take(rows), pairs)
            network = replace(network, edge_attributes={"similarity": similarities})
        return described(network, self.data, self.builder.kind)
