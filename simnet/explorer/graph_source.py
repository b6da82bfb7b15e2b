"""A network that exists already, as a graph or in a model, and that a rule can only prune."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property

import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse as sp

from simnet._typing import Array
from simnet.analysis.group_names import kind_in
from simnet.errors import InputError, ParameterError
from simnet.explorer.source import FIRST_K, MOST_EDGES, Rule, Source, keywords
from simnet.interactions.data import Interactions
from simnet.interactions.ids import find
from simnet.networks.network import Network
from simnet.networks.rule import NetworkRule
from simnet.networks.shared_work import SharedWork
from simnet.networks.sides import ids_of
from simnet.recommenders.base import Recommender, fitted_copy, fitted_state
from simnet.recommenders.fitted import Training
from simnet.recommenders.layer import Layer
from simnet.recommenders.vote import Vote

_WEIGH_EVERY_EDGE = (
    "graph = graph.copy()  # an edge with no weight counts 1",
    "for *_, edge in graph.edges(data=True): edge.setdefault('weight', 1)",
)


def _with_the_rest(nodes: pd.Index, known: pd.Index) -> pd.Index:
    """The nodes, and after them the data's ids that are no nodes: those can be opened too."""
    missing = np.setdiff1d(np.arange(len(known)), find(known, nodes))
    return nodes.append(known[missing]) if len(missing) else nodes


@dataclass(frozen=True, eq=False)
class GraphSource(Source):
    """The user's graph. With its data, the neighbours vote.

    Attributes
    ----------
    base
        The network before pruning. Its nodes are the first of `ids`.
    """

    base: Network
    is_multigraph: bool = field(default=False, kw_only=True)

    @classmethod
    def of(cls, graph: nx.Graph, data: Interactions | None) -> GraphSource:
        """Read a graph as it is now. It may have nodes that the data lacks, as friendships do."""
        if not len(graph):
            raise InputError("The graph has no nodes.")
        preamble: tuple[str, ...] = ()
        try:
            base = Network.from_graph(graph)
        except InputError:
            base = Network.from_graph(graph, default_weight=1.0)
            preamble = _WEIGH_EVERY_EDGE
        if data is None:
            kind = base.kind if base.attributes.get("kind") in ("user", "item") else "node"
            return cls(
                kind, base.ids, None, {}, preamble, base, is_multigraph=graph.is_multigraph()
            )
        kind = kind_in(base, data)
        known = ids_of(data, kind)
        if (find(known, base.ids) < 0).all():
            raise InputError(
                f"No node of the graph is among the data's {kind}s: the nodes are such as "
                f"{base.ids[:3].tolist()}, and the {kind}s such as {known[:3].tolist()}."
            )
        base = replace(base, attributes={**base.attributes, "kind": kind})
        ids = _with_the_rest(base.ids, known)
        return cls(kind, ids, data, {}, preamble, base, is_multigraph=graph.is_multigraph())

    def under(self, rule: Rule) -> GraphSource:
        if rule and self.is_multigraph:
            raise ParameterError("Cannot prune a multigraph. Merge its parallel edges first.")
        checked = NetworkRule(**rule)
        return replace(self, rule={name: getattr(checked, name) for name in rule})

    @cached_property
    def network(self) -> Network:
        return self.base.pruned(NetworkRule(**self.rule)) if self.rule else self.base

    def for_layout(self) -> GraphSource:
        is_too_dense = self.network.weights.nnz > max(MOST_EDGES, 2 * FIRST_K * len(self.ids))
        return replace(self, rule={**self.rule, "k": FIRST_K}) if is_too_dense else self

    def part(self, network_rows: Array) -> Network:
        return self.network.subnetwork(network_rows)

    def neighborhood(self, row: int) -> Network:
        if row < len(self.base.ids):
            return self.network.neighborhood(row)
        alone = Network(self.ids[[row]], sp.csr_array((1, 1)), self.network.directed)
        return alone.neighborhood(0)

    @cached_property
    def _similarities(self) -> Array:
        return self.network.similarities()

    @cached_property
    def _base_similarities(self) -> Array:
        return self.base.similarities() if self.rule else self._similarities

    def _rows_of(self, network: Network, values: Array, rows: Array) -> sp.csr_array:
        """These rows of the network with other values. An id that is no node has no edge."""
        size = len(self.ids)
        starts = np.pad(network.weights.indptr, (0, size - len(network.ids)), "edge")
        return sp.csr_array((values, network.weights.indices, starts), (size, size))[rows]

    def edges(self, rows: Array) -> tuple[sp.csr_array, sp.csr_array]:
        similarities = self._rows_of(self.network, self._similarities, rows)
        return similarities, self._rows_of(self.network, self.network.weights.data, rows)

    def candidates(self, rows: Array) -> sp.csr_array:
        return self._rows_of(self.base, self._base_similarities, rows)

    @cached_property
    def _recommender(self) -> Recommender:
        assert self.data is not None
        edges = self.network.weights.tocoo()
        sources = self.data_rows[edges.row]
        targets = self.data_rows[edges.col]
        known = (sources >= 0) & (targets >= 0)
        shape = (len(self.data.users),) * 2
        weights = sp.csr_array((edges.data[known], (sources[known], targets[known])), shape)
        return Vote().fit(self.data, network=weights)

    def recommender(self, row: int) -> Recommender | None:
        return self._recommender if self.kind == "user" and self.data_rows[row] >= 0 else None

    @property
    def node_labels(self) -> Network | None:
        return self.base if "label" in self.base.node_attributes else None

    @property
    def measure(self) -> str:
        if (
            "similarity" not in self.base.edge_attributes
            and "similarity" not in self.base.attributes
        ):
            return "weight"
        return str(self.base.attributes.get("similarity", "similarity"))

    def _name(self) -> str:
        return "the graph"

    def _base_code(self) -> str:
        return "graph"

    def title(self) -> str:
        return f"{self._name()}, {keywords(self.rule)}" if self.rule else self._name()

    def network_code(self) -> str:
        if not self.rule:
            return self._base_code()
        return f"sn.prune({self._base_code()}, {keywords(self.rule)})"

    def neighborhood_code(self, row: int) -> str:
        node = self.id_at(row)
        if row >= len(self.base.ids):
            return f"G.subgraph([])  # {node!r} is no node"
        return f"G.subgraph([{node!r}, *G[{node!r}]])"

    def recommender_code(self) -> str:
        if (self.data_rows >= 0).all():
            return "sn.Vote().fit(data, network=G)"
        return f"sn.Vote().fit(data, network=G.subgraph(data.users{self.as_nodes_code()}))"


@dataclass(frozen=True, eq=False)
class ModelSource(GraphSource):
    """A model's own network. Under a rule, the lists are those of a new fit on what is left."""

    model: Recommender
    # What one new fit can leave for the next, such as the item layer.
    work: SharedWork = field(default_factory=SharedWork)

    @classmethod
    def of_layer(cls, model: Recommender, layer: Layer) -> ModelSource:
        """One of the networks that a model stores."""
        base = layer.network
        assert base is not None
        # A model stores only weights. Without a power, those are the similarities.
        has_power = base.attributes.get("power") not in (None, 1)
        is_affordable = base.weights.nnz <= MOST_EDGES or "layer" in base.attributes
        if has_power and is_affordable and not layer.is_given:
            base = layer.described(base)
        kind = layer.builder.kind
        ids = _with_the_rest(base.ids, layer.builder.ids)
        return cls(kind, ids, layer.data, {}, ("data = model.data",), base, model)

    def _layers(self) -> dict[str, Layer]:
        return fitted_state(self.model).layers()

    def _described(self, part: Network) -> Network:
        """A part of the network with the attributes that it has in the model's graph."""
        layer = self._layers()[self.kind]
        return part if layer.is_given else layer.described(part)

    def part(self, network_rows: Array) -> Network:
        return self._described(super().part(network_rows))

    def neighborhood(self, row: int) -> Network:
        return self._described(super().neighborhood(row))

    def _changed_settings(self) -> Rule:
        """What a new fit must change, so that it takes the pruned network as it is."""
        settings = self.model.settings
        changes = {}
        if settings.get("power") is not None and "power" in self.rule:
            changes["power"] = self.rule["power"]
        if callable(settings.get("similarity")):
            changes["similarity"] = NetworkRule().similarity  # the default says nothing
        return changes

    def _given_items(self) -> Network | None:
        layer = self._layers().get("item")
        return layer.network if layer is not None and layer.is_given else None

    @cached_property
    def _recommender(self) -> Recommender:
        if not self.rule:
            return self.model
        networks = {"user": replace(self.network, origin="graph")}
        given_items = self._given_items()
        if given_items is not None:
            networks["item"] = given_items
        unfitted = self.model.with_settings(**self._changed_settings())
        return fitted_copy(unfitted, Training(self.model.data, networks, self.work))

    def _name(self) -> str:
        return f"the {self.kind} network of {self.model.name}"

    def _base_code(self) -> str:
        return "model.graph()" if self.kind == "user" else "model.item_graph()"

    def neighborhood_code(self, row: int) -> str:
        if self.rule or self.kind == "item":
            return super().neighborhood_code(row)
        return f"model.neighborhood({self.id_at(row)!r})"

    def recommender_code(self) -> str:
        if not self.rule:
            return "model"
        items = "" if self._given_items() is None else ", item_network=model.item_graph()"
        settings = keywords(self._changed_settings())
        return f"model.with_settings({settings}).fit(data, network=G{items})"
