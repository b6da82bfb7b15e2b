"""What the models that score on one user network have in common."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

import networkx as nx
import numpy as np

from simnet._engine.rows import Rows
from simnet._engine.search import best_of
from simnet._typing import Array
from simnet.errors import ParameterError
from simnet.interactions.data import Interactions
from simnet.interactions.ids import find
from simnet.networks.builder import NetworkBuilder
from simnet.networks.convert import to_rows
from simnet.networks.graphs import described_graph, given_record, whole_graph
from simnet.networks.rule import NetworkRule
from simnet.recommenders.base import Recommender, State
from simnet.recommenders.query import Query


def _recorded_rule(graph: nx.Graph) -> dict[str, Any]:
    try:
        return NetworkRule.of(graph.graph).record() if "similarity" in graph.graph else {}
    except ParameterError:  # another tool's attributes happen to share our names
        return {}


@dataclass(eq=False, repr=False)
class NetworkModel(Recommender, NetworkRule):
    """Scores each user from their own neighbours, in a given graph or in one built by its rule."""

    def _check(self) -> None:
        NetworkRule.__post_init__(self)

    def _changed(self, changes: dict[str, Any]) -> dict[str, Any]:
        # k and fraction say the same thing, so a new one replaces the other.
        replaced = {"k": None, "fraction": None} if {"k", "fraction"} & changes.keys() else {}
        return self.settings | replaced | changes

    def fit(
        self,
        data: Interactions,
        network: nx.Graph | None = None,
        *,
        weight: str | None = "weight",
        client: Any = None,
    ) -> Self:
        """Learn from `data`, and return the model itself.

        `network` is any graph over the users. It is read now and used as it is, in place of
        the model's own rule. `weight` names its edge attribute; None counts every edge as 1.
        """
        return self._fit(data, client, network=network, weight=weight)

    def _learn(
        self, data: Interactions, network: nx.Graph | None = None, weight: str | None = None
    ) -> State:
        if network is None:
            return self._build(NetworkBuilder(data.links, NetworkRule.of(self.settings)))
        given = given_record(network, data, "user") | {"rule": _recorded_rule(network)}
        weights = to_rows(network, data.users, weight)
        members = np.isin(np.arange(len(data.users)), find(data.users, list(network)))
        return {"weights": weights, "given": given, "members": members}

    def _build(self, builder: NetworkBuilder) -> State:
        return {"weights": builder.build(weighted=True)}

    def _use(self, data: Interactions, state: State) -> None:
        rule = state["given"]["rule"] if "given" in state else self.settings
        self._builder = NetworkBuilder(data.links, NetworkRule.of(rule))

    def _chosen(self) -> dict[str, Any]:
        return {} if "given" in self._state else {"k": self._builder.rule.k}

    def _weights(self, query: Query) -> Rows:
        """The weights from these users to their neighbours. A newcomer gets them by the rule."""
        if query.edges is not None:
            return query.edges
        if query.users is not None and "weights" in self._state:
            stored: Rows = self._state["weights"]
            return stored.take(query.users)
        builder = self._builder
        if "members" not in self._state:
            return builder.weighted(builder.neighbors(query.links, query.users))
        # A user who was removed from the graph advises no newcomer either.
        similar = builder.search.nearest(query.links)
        similar = similar.keep(self._state["members"][similar.indices])
        return builder.weighted(
            similar.keep(best_of(similar.data, builder.limit, builder.rule.threshold))
        )

    def edges(self, kind: str, at: Array) -> Rows | None:
        return self._weights(Query.of_users(self.data, at)) if kind == "user" else None

    @property
    def _is_directed(self) -> bool:
        return bool(self._state.get("given", {}).get("directed", self._builder.rule.directed))

    @property
    def given_networks(self) -> dict[str, nx.Graph]:
        return {"network": self.graph()} if "given" in self._state else {}

    def graph(self) -> nx.Graph:
        """The user network that the model walks on, as a new graph."""
        data, given = self.data, self._state.get("given")
        if given is None:
            return whole_graph(data, "user", self._builder)
        weights, rule = self._state["weights"], given["rule"]
        similarities = self._builder.search.between(data.links.rows, weights) if rule else None
        members = np.flatnonzero(self._state["members"])
        edges = weights.take(members)
        return described_graph(
            data, "user", edges, similarities, rule, directed=self._is_directed, members=members
        )
