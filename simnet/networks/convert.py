"""The quick ways into and out of NetworkX's dicts. `Network` is the only one to use them."""

from __future__ import annotations

import gc
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, pairwise
from numbers import Real
from operator import itemgetter, methodcaller
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse as sp

from simnet._engine.rows import Rows, offsets
from simnet._runtime.memory import require_memory
from simnet._typing import Array
from simnet.errors import InputError, UnknownIdError
from simnet.interactions.ids import Id, find, id_text
from simnet.networks.columns import Columns, take, to_records

GRAPH_BYTES_PER_EDGE = 380
# The node attribute in which an exported file keeps the true id.
EXACT_ID = "simnet_id"


@contextmanager
def collector_paused() -> Iterator[None]:
    """Millions of new dicts would set off the cycle collector again and again, for nothing."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def require_graph_room(edges: int) -> None:
    """Refuse a graph of this many edges if it will not fit."""
    way_out = "Prune it more, or take one user's neighborhood."
    require_memory(GRAPH_BYTES_PER_EDGE * edges, f"A graph of {edges:,} edges", way_out)


def check_graph(graph: object) -> nx.Graph:
    """Return `graph`, or say that it is not one."""
    if not isinstance(graph, nx.Graph):
        raise InputError(f"Expected a NetworkX graph, got {type(graph).__name__}.")
    return graph


def node_of(graph: nx.Graph, wanted: Id) -> Id:
    """The node of `graph` that has the id `wanted`, given as a number or as text."""
    if wanted in check_graph(graph):
        return wanted.item() if isinstance(wanted, np.generic) else wanted
    for node in graph:
        if id_text(node) == id_text(wanted):
            found: Id = node
            return found
    raise UnknownIdError(f"{wanted!r} is not a node of the network.")


def sorted_nodes(graph: nx.Graph) -> list[Id]:
    """The nodes in ascending order of id, whatever order they were added in."""
    nodes = list(check_graph(graph))
    are_integers = all(isinstance(node, int | np.integer) for node in nodes)
    return sorted(nodes, key=None if are_integers else lambda node: (str(node), repr(node)))


def nodes_among(graph: nx.Graph, ids: pd.Index) -> tuple[list[Id], pd.Index]:
    """The nodes in the order of `ids`, and the id that each stands for."""
    nodes = list(check_graph(graph))
    positions = find(ids, nodes)
    strangers = np.flatnonzero(positions < 0)
    if len(strangers):
        advice = "Remove them, or pass a subgraph of the data's ids."
        if EXACT_ID in graph.nodes[nodes[strangers[0]]]:
            advice = "Read the file with sn.read_graphml, which restores the ids."
        raise UnknownIdError(
            f"The network's node {nodes[strangers[0]]!r} is not in the data ({len(strangers):,} "
            f"such nodes). {advice}"
        )
    if len(np.unique(positions)) < len(nodes):
        twice = ids.tolist()[np.argmax(np.bincount(positions))]
        raise InputError(f"Two nodes of the network stand for {twice!r}. Merge them.")
    order = np.argsort(positions)
    return [nodes[at] for at in order.tolist()], ids[positions[order]]


def _bad_weight(graph: nx.Graph, weight: str, default: float | None) -> InputError | None:
    for source, target, value in graph.edges(data=weight, default=default):
        if not isinstance(value, Real | np.bool_) or not 0 <= float(value) < math.inf:
            found = f"no {weight!r}" if value is None else f"{weight} {value!r}"
            return InputError(
                f"The edge {source!r} -> {target!r} has {found}. Each edge needs a finite number, "
                "0 or more. To count every edge as 1, set each weight to 1 or give weight=None."
            )
    return None


def _edges_of(adjacent: list[Any]) -> Iterator[Any]:
    return chain.from_iterable(map(methodcaller("values"), adjacent))


def _read_weights(
    graph: nx.Graph, adjacent: list[Any], count: int, weight: str | None, default: float | None
) -> Array:
    edges = _edges_of(adjacent)
    if weight is None:
        if graph.is_multigraph():
            return np.fromiter(map(len, edges), np.float64, count)
        return np.ones(count)
    read: Any = itemgetter(weight) if default is None else methodcaller("get", weight, default)
    weights = np.full(1, np.nan)
    with suppress(KeyError, TypeError, ValueError, OverflowError):  # the edge is named below
        if not graph.is_multigraph():
            weights = np.fromiter(map(read, edges), np.float64, count)
        elif _bad_weight(graph, weight, default) is None:
            weights = np.array([sum(map(read, parallel.values())) for parallel in edges], float)
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise _bad_weight(graph, weight, default) or InputError("Parallel edges add to infinity.")
    return weights


def read_adjacency(
    graph: nx.Graph, nodes: Sequence[Id], weight: str | None, default: float | None
) -> tuple[sp.csr_array, Iterator[Mapping[str, Any]]]:
    """The weights among `nodes`, each row in the graph's own order, and each entry's attributes.

    Parallel edges add up, and of their attributes the last edge's count.
    """
    position = {node: at for at, node in enumerate(nodes)}
    neighbors_of = dict(graph.adjacency())
    adjacent = [neighbors_of[node] for node in nodes]
    indptr = offsets(np.fromiter(map(len, adjacent), np.int64, len(nodes)))
    targets = map(position.__getitem__, chain.from_iterable(adjacent))
    indices = np.fromiter(targets, np.uint32, indptr[-1])
    weights = _read_weights(graph, adjacent, len(indices), weight, default)
    records = _edges_of(adjacent)
    if graph.is_multigraph():
        records = (
            {name: value for edge in parallel.values() for name, value in edge.items()}
            for parallel in records
        )
    return Rows(indptr, indices, weights, len(nodes)).to_csr(), records


def _fill(adjacency: Mapping[Id, dict[Id, Any]], nodes: Array, rows: Rows, edges: Array) -> None:
    for node, (start, stop) in zip(nodes, pairwise(rows.indptr.tolist()), strict=True):
        others = nodes[rows.indices[start:stop]].tolist()
        adjacency[node].update(zip(others, edges[start:stop].tolist(), strict=True))


def add_edges(graph: nx.Graph, adjacency: sp.csr_array, columns: Columns) -> None:
    """Give a graph that has only nodes an edge for each entry, with `columns` as attributes.

    For an undirected graph only the entries on and above the diagonal are read.
    """
    rows = Rows.from_csr(adjacency)
    if not graph.is_directed():
        upper = rows.indices >= rows.row_numbers()
        rows = rows.keep(upper)
        columns = take(columns, upper)
    require_graph_room(rows.size)
    nodes = np.fromiter(graph, object, len(graph))
    incoming = rows.with_data(np.arange(rows.size)).transposed()
    # `add_edges_from` spends most of its time on checks. Both ends share one attribute dict,
    # which is the layout that NetworkX documents for its subclasses.
    with collector_paused():
        edges = np.fromiter(to_records(columns, rows.size), object, rows.size)
        predecessors = graph._pred if graph.is_directed() else graph._adj
        _fill(predecessors, nodes, incoming, edges[incoming.data])
        _fill(graph._adj, nodes, rows, edges)
