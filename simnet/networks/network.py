"""The one form that a network has inside simnet. Users hold plain NetworkX graphs."""

from __future__ import annotations

import copy
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse as sp

from simnet._engine.pruning import best_entries
from simnet._engine.rows import Rows
from simnet._typing import Array
from simnet.errors import NoEdgeError
from simnet.interactions.ids import Id
from simnet.networks import convert
from simnet.networks.columns import UNREAD, Columns, as_numbers, take, to_columns, to_records
from simnet.networks.rule import (
    PRUNING_NAMES,
    NetworkRule,
    edge_weights,
    keeps_nearest,
    most_neighbors,
)


@dataclass(frozen=True, eq=False)
class Network:
    """Nodes, weighted edges and attributes, as arrays. It never changes.

    Attributes
    ----------
    ids
        The nodes, in the order of the rows and columns of `weights`.
    weights
        Row u holds the weights from u to u's neighbours: all above 0, in order of column.
        An undirected edge is stored both ways.
    attributes
        What ``G.graph`` holds, such as the rule and the ``kind`` of node.
    node_attributes, edge_attributes
        For each name, a value for each id or for each entry of ``weights.data``.
    origin
        Whether simnet built it by a rule, or it came from a user's graph or function.
    """

    ids: pd.Index
    weights: sp.csr_array
    directed: bool
    attributes: Mapping[str, Any] = field(default_factory=dict)
    node_attributes: Columns = field(default_factory=dict)
    edge_attributes: Columns = field(default_factory=dict)
    origin: Literal["rule", "graph", "function"] = "rule"

    @classmethod
    def from_graph(
        cls,
        graph: nx.Graph,
        weight: str | None = "weight",
        *,
        default_weight: float | None = None,
        edge_attributes: Collection[str] | None = None,
        among: pd.Index | None = None,
    ) -> Network:
        """Read a graph as it is now. Edges of weight 0 are left out, and parallel ones add up.

        Parameters
        ----------
        weight
            The edge attribute that holds the weights. None counts every edge as 1.
        default_weight
            The weight of an edge that lacks one. By default such an edge is an error.
        edge_attributes
            Which other edge attributes to read; by default all. Each takes time. With `UNREAD`
            among them, the rest pass through to `to_graph`, which must come before any edit.
        among
            The data's ids. Each node must stand for one of them, and takes its type and order.
        """
        if among is None:
            nodes = convert.sorted_nodes(graph)
            are_integers = all(type(node) is int for node in nodes)
            ids = pd.Index(nodes, None if are_integers else object, tupleize_cols=False)
        else:
            nodes, ids = convert.nodes_among(graph, among)
        weights, records = convert.read_adjacency(graph, nodes, weight, default_weight)
        columns: Columns = {}
        if edge_attributes is None or len(edge_attributes):
            edges = list(records)
            columns = to_columns(edges, edge_attributes, skip="weight")
            if UNREAD in (edge_attributes or ()):
                columns = {**columns, UNREAD: np.fromiter(edges, object, len(edges))}
        if not weights.has_sorted_indices:
            entries = _entry_numbers(weights).sorted_indices()
            columns = take(columns, entries.data)
            weights = _with_data(entries, weights.data[entries.data])
        node_records = dict(graph.nodes(data=True))
        node_columns = to_columns([node_records[node] for node in nodes])
        attributes = copy.deepcopy(graph.graph)
        network = cls(ids, weights, graph.is_directed(), attributes, node_columns, columns, "graph")
        return network if weights.data.all() else network.with_edges(weights.data > 0)

    def to_graph(self) -> nx.Graph:
        """A new graph, with every attribute."""
        graph = nx.DiGraph() if self.directed else nx.Graph()
        graph.graph.update(copy.deepcopy(dict(self.attributes)))
        records = to_records(self.node_attributes, len(self.ids))
        graph.add_nodes_from(zip(self.ids.tolist(), records, strict=True))
        columns = {"weight": self.weights.data, **self.edge_attributes}
        if self.edge_attributes.keys() == {UNREAD}:
            del columns["weight"]  # those dicts hold it already
        convert.add_edges(graph, self.weights, columns)
        return graph

    @property
    def kind(self) -> str:
        """Whether the nodes are each a "user" or an "item"."""
        return "item" if self.attributes.get("kind") == "item" else "user"

    def position(self, node: Id) -> int:
        """The row of a node."""
        return int(self.ids.get_loc(node))

    def sources(self) -> Array:
        """The row that each entry leaves from. ``weights.indices`` are where they lead."""
        return np.repeat(np.arange(len(self.ids), dtype=np.int32), np.diff(self.weights.indptr))

    def edge_numbers(self, name: str) -> Array:
        """An edge attribute as floats, with NaN for the edges that have no such number."""
        if name not in self.edge_attributes:
            return np.full(self.weights.nnz, np.nan)
        return as_numbers(self.edge_attributes[name])

    def similarities(self) -> Array:
        """What each edge is ranked and pruned by. No edge's value depends on another edge.

        It is the edge's ``similarity``. One that has none, as when it was added by hand, gets the
        similarity that would give its weight under the recorded rule, or else its weight.
        """
        similarities = self.edge_numbers("similarity")
        unknown = np.isnan(similarities)
        power = self.attributes.get("power") if "similarity" in self.attributes else None
        exponent = 1 / power if isinstance(power, int | float) and power > 0 else 1
        similarities[unknown] = self.weights.data[unknown] ** exponent
        return similarities

    def with_weights(self, weights: Array) -> Network:
        """The same edges, with other weights."""
        return replace(self, weights=_with_data(self.weights, weights))

    def with_edges(self, kept: Array) -> Network:
        """The same nodes, with only the entries where `kept` is true."""
        weights = Rows.from_csr(self.weights).keep(kept).to_csr()
        return replace(self, weights=weights, edge_attributes=take(self.edge_attributes, kept))

    def undirected(self) -> Network:
        """The network with direction ignored: a pair gets the larger of its two weights."""
        if not self.directed:
            return self
        weights = self.weights.maximum(self.weights.T).tocsr()
        return replace(self, weights=weights, directed=False, edge_attributes={})

    def without_self_loops(self) -> Network:
        """The same network, less the edges from a node to itself."""
        return self.with_edges(self.weights.indices != self.sources())

    def subnetwork(self, rows: Array) -> Network:
        """The nodes at these rows, and the edges among them."""
        outgoing = _entry_numbers(self.weights, rows)
        entries = outgoing[:, rows].sorted_indices()
        return replace(
            self,
            ids=self.ids[rows],
            weights=_with_data(entries, self.weights.data[entries.data]),
            node_attributes=take(self.node_attributes, rows),
            edge_attributes=take(self.edge_attributes, entries.data),
        )

    def neighborhood(self, center: int) -> Network:
        """The node at the row `center`, its neighbours, and the edges among them all."""
        start, stop = self.weights.indptr[center : center + 2]
        part = self.subnetwork(np.union1d([center], self.weights.indices[start:stop]))
        (center_id,) = self.ids[[center]].tolist()
        return replace(part, attributes={**self.attributes, "center": center_id})

    def pruned(self, rule: NetworkRule, *, allow_empty: bool = False) -> Network:
        """The network under a tighter k, fraction, threshold or power. Self-loops stay."""
        similarities = self.similarities()
        ranked = Rows.from_csr(self.weights).with_data(similarities)
        k = most_neighbors(rule, max(len(self.ids), 1))
        kept = best_entries(ranked, k, rule.threshold)
        if not allow_empty and rule.threshold:
            self._require_an_edge(kept, similarities, rule.threshold)
        network = replace(
            self.with_edges(kept),
            directed=self.directed or keeps_nearest(rule),
            attributes=self._tightened_record(rule),
        )
        if rule.power is None:
            return network
        # With the similarities written down, a later rule starts from them and not from powers.
        columns = {**network.edge_attributes, "similarity": similarities[kept]}
        network = replace(network, edge_attributes=columns)
        return network.with_weights(edge_weights(rule, similarities[kept]))

    def _require_an_edge(self, kept: Array, similarities: Array, threshold: float) -> None:
        to_another = self.weights.indices != self.sources()
        if to_another.any() and not kept[to_another].any():
            measure = "similarity" if "similarity" in self.edge_attributes else "weight"
            raise NoEdgeError(
                f"threshold={threshold:g} leaves no edge: the {measure} here ranges from "
                f"{similarities[to_another].min():.3g} to {similarities[to_another].max():.3g}."
            )

    def _tightened_record(self, rule: NetworkRule) -> dict[str, Any]:
        """The attributes, with the tighter of the recorded rule and the new one."""
        record = dict(self.attributes)
        size = max(len(self.ids), 1)
        changes = {name: getattr(rule, name) for name in PRUNING_NAMES}
        neighbors_before = record.get("k") or record.get("fraction", 1) * size
        if keeps_nearest(rule) and (most_neighbors(rule, size) or size) <= neighbors_before:
            record.pop("k", None)
            record.pop("fraction", None)
        elif "k" in record or "fraction" in record:
            del changes["k"], changes["fraction"]
        if (rule.threshold or 0) < record.get("threshold", 0):
            del changes["threshold"]
        return record | {name: value for name, value in changes.items() if value is not None}


def _with_data(pattern: sp.csr_array, data: Array) -> sp.csr_array:
    return sp.csr_array((data, pattern.indices, pattern.indptr), shape=pattern.shape)


def _entry_numbers(matrix: sp.csr_array, rows: Array | None = None) -> sp.csr_array:
    """These rows of the matrix with each entry's own number as its value, to follow it about."""
    if rows is None:
        return _with_data(matrix, np.arange(matrix.nnz))
    chosen = matrix[rows]
    skipped = matrix.indptr[rows] - chosen.indptr[:-1]
    return _with_data(chosen, np.arange(chosen.nnz) + skipped.repeat(np.diff(chosen.indptr)))
