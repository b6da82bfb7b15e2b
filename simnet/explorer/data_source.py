"""A network that a rule builds from data."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from simnet._typing import Array
from simnet.explorer.source import (
    FIRST_K,
    MOST_DRAWN,
    MOST_EDGES,
    MOST_MAPPED,
    Rule,
    Source,
    keywords,
)
from simnet.interactions.data import Interactions
from simnet.networks.builder import NetworkBuilder
from simnet.networks.network import Network
from simnet.networks.rule import PRUNING_NAMES, NetworkRule, edge_weights, rule_record
from simnet.networks.sides import described, ids_of
from simnet.recommenders.base import Recommender
from simnet.recommenders.layer import Layer
from simnet.recommenders.vote import Vote

_SAMPLED_ROWS = 64


def rule_keywords(rule: NetworkRule) -> Rule:
    """The settings of a rule that are in use, with the first k if none of them prunes."""
    used = {
        name: value
        for name, value in asdict(rule).items()
        if value is not None and value is not False
    }
    return used if used.keys() & set(PRUNING_NAMES) else used | {"k": FIRST_K}


def without_pruning(rule: Rule) -> Rule:
    """The part of a rule that says how similar two nodes are."""
    return {name: value for name, value in rule.items() if name not in PRUNING_NAMES}


@dataclass(frozen=True, eq=False)
class DataSource(Source):
    """The users' or the items' network, of which a neighbourhood needs only a few rows.

    Attributes
    ----------
    model
        A model that has no user network, and whose lists are shown beside this one.
    normalize
        The setting of the vote, which otherwise gives the lists.
    """

    data: Interactions
    model: Recommender | None = None
    normalize: bool = True

    @classmethod
    def of(
        cls, data: Interactions, kind: str, rule: NetworkRule, preamble: tuple[str, ...] = ()
    ) -> DataSource:
        """The network of the users or of the items of `data`."""
        return cls(kind, ids_of(data, kind), data, rule_keywords(rule), preamble)

    def under(self, rule: Rule) -> DataSource:
        return replace(self, rule=rule_keywords(NetworkRule(**rule)))

    @cached_property
    def _builder(self) -> NetworkBuilder:
        return NetworkBuilder(self.data, self.kind, NetworkRule(**self.rule))

    @cached_property
    def _nearest_builder(self) -> NetworkBuilder:
        rule = NetworkRule(**without_pruning(self.rule), k=MOST_DRAWN)
        return NetworkBuilder(self.data, self.kind, rule)

    @property
    def _is_sampled(self) -> bool:
        return self.kind == "user" and len(self.ids) > MOST_MAPPED

    @cached_property
    def _whole(self) -> Layer:
        """The whole network. Among very many users, building it for all would take minutes."""
        data = self.data
        builder = self._builder
        if self._is_sampled:
            data = data.sample_users(MOST_MAPPED)
            builder = NetworkBuilder(data, self.kind, builder.rule)
        if builder.size * (builder.k or builder.size) > MOST_EDGES:
            estimate = builder.size * builder.sample(_SAMPLED_ROWS).lengths.mean()
            if estimate > max(MOST_EDGES, builder.size * FIRST_K):
                return Layer(data, builder, None)
        return Layer(data, builder, builder.as_network(builder.weights()))

    @property
    def network(self) -> Network | None:
        return self._whole.network

    def for_layout(self) -> DataSource:
        if self.network is not None:
            return self
        return self.under({**without_pruning(self.rule), "k": FIRST_K})

    def part(self, network_rows: Array) -> Network:
        assert self.network is not None
        return self._whole.described(self.network.subnetwork(network_rows))

    def neighborhood(self, row: int) -> Network:
        return described(self._builder.neighborhood(row), self.data, self.kind)

    def edges(self, rows: Array) -> tuple[sp.csr_array, sp.csr_array]:
        similarities = self._builder.rows(rows).to_csr()
        weights = similarities.copy()
        weights.data = edge_weights(self._builder.rule, similarities.data)
        return similarities, weights

    def candidates(self, rows: Array) -> sp.csr_array:
        return self._nearest_builder.rows(rows).to_csr()

    def recommender(self, row: int) -> Recommender | None:
        if self.kind != "user" or self.model is not None:
            return self.model
        # A vote for one user reads only that user's row, so the other rows are left empty.
        _, own = self.edges(np.array([row]))
        size = len(self.ids)
        weights = sp.csr_array((own.data, (np.full(own.nnz, row), own.indices)), (size, size))
        return Vote(normalize=self.normalize).fit(self.data, network=weights)

    @property
    def measure(self) -> str:
        return str(rule_record(self._builder.rule)["similarity"])

    def title(self) -> str:
        settings = {name: value for name, value in self.rule.items() if name != "similarity"}
        return f"{self.measure}, {keywords(settings)}"

    def _keywords(self) -> str:
        if callable(self.rule["similarity"]):
            others = {name: value for name, value in self.rule.items() if name != "similarity"}
            return f"similarity={self.measure.removesuffix('()')}, {keywords(others)}"
        return keywords(self.rule)

    def network_code(self) -> str:
        data = f"data.sample_users({MOST_MAPPED:_})" if self._is_sampled else "data"
        return f"sn.{self.kind}_network({data}, {self._keywords()})"

    def neighborhood_code(self, row: int) -> str:
        node = self.id_at(row)
        if self.kind == "item":
            return f"G.subgraph([{node!r}, *G[{node!r}]])"
        return f"sn.neighborhood(data, {node!r}, {self._keywords()})"

    def recommender_code(self) -> str:
        if self.model is not None:
            return "model"
        more = "" if self.normalize else ", normalize=False"
        return f"sn.Vote({self._keywords()}{more}).fit(data)"
