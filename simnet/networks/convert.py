"""Between NetworkX graphs, which users hold, and the sparse rows that the engine computes on."""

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

from simnet._engine.rows import Rows, offsets
from simnet._runtime.memory import require_memory
from simnet._typing import Array
from simnet.errors import InputError, UnknownIdError
from simnet.interactions.ids import Id, find, id_text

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


def _attribute_dicts(columns: Mapping[str, Array]) -> list[dict[str, Any]]:
    (first, values), *others = columns.items()
    dicts = [{first: value} for value in values.tolist()]
    for name, values in others:
        for attributes, value in zip(dicts, values.tolist(), strict=True):
            attributes[name] = value
    return dicts


def _fill(adjacency: Mapping[Id, dict[Id, Any]], nodes: Array, rows: Rows, edges: Array) -> None:
    for node, (start, stop) in zip(nodes, pairwise(rows.indptr.tolist()), strict=True):
        others = nodes[rows.indices[start:stop]].tolist()
        adjacency[node].update(zip(others, edges[start:stop].tolist(), strict=True))


def to_graph(
    nodes: Sequence[Id], rows: Rows, columns: Mapping[str, Array], *, directed: bool
) -> nx.Graph:
    """A graph with an edge for each entry of `rows`, and each of `columns` as an attribute.

    For an undirected graph only the entries on and above the diagonal are read.
    """
    if not directed:
        upper = rows.indices >= rows.row_numbers()
        rows, columns = rows.keep(upper), {name: data[upper] for name, data in columns.items()}
    require_graph_room(rows.size)
    graph = nx.DiGraph() if directed else nx.Graph()
    graph.add_nodes_from(nodes)
    names = np.fromiter(nodes, object, len(nodes))
    incoming = rows.with_data(np.arange(rows.size)).transposed()
    # `add_edges_from` spends most of its time on checks. Both ends share one attribute dict,
    # which is the layout that NetworkX documents for its subclasses.
    with collector_paused():
        edges = np.fromiter(_attribute_dicts(columns), object, rows.size)
        _fill(graph._pred if directed else graph._adj, names, incoming, edges[incoming.data])
        _fill(graph._adj, names, rows, edges)
    return graph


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
    whole = all(isinstance(node, int | np.integer) for node in nodes)
    return sorted(nodes, key=None if whole else lambda node: (str(node), repr(node)))


def _bad_weight(graph: nx.Graph, weight: str) -> InputError | None:
    for source, target, value in graph.edges(data=weight):
        if not isinstance(value, Real | np.bool_) or not 0 <= float(value) < math.inf:
            found = f"no {weight!r}" if value is None else f"{weight} {value!r}"
            return InputError(
                f"The edge {source!r} -> {target!r} has {found}. Each edge needs a finite number, "
                "0 or more. To count every edge as 1, set each weight to 1 or give fit weight=None."
            )
    return None


def _weights(graph: nx.Graph, adjacent: list[Any], weight: str | None, count: int) -> Array:
    edges: Iterator[Any] = chain.from_iterable(map(methodcaller("values"), adjacent))
    read = itemgetter(weight) if weight is not None else lambda _: 1.0
    values = np.full(1, np.nan)
    with suppress(KeyError, TypeError, ValueError, OverflowError):
        if graph.is_multigraph():
            if weight is None or _bad_weight(graph, weight) is None:
                values = np.array([sum(map(read, parallel.values())) for parallel in edges], float)
        elif weight is None:
            values = np.ones(count)
        else:
            values = np.fromiter(map(read, edges), np.float64, count)
    if weight is not None and not (np.isfinite(values) & (values >= 0)).all():
        raise _bad_weight(graph, weight) or InputError("Parallel edges add up to infinity.")
    return values


def _read(graph: nx.Graph, position: Mapping[Id, int], size: int, weight: str | None) -> Rows:
    """The adjacency with each node at its `position`. Edges of weight 0 are left out."""
    adjacency = sorted(graph.adjacency(), key=lambda pair: position[pair[0]])
    adjacent = [neighbors for _, neighbors in adjacency]
    lengths = np.zeros(size, np.int64)
    lengths[[position[node] for node, _ in adjacency]] = list(map(len, adjacent))
    indptr = offsets(lengths)
    targets = map(position.__getitem__, chain.from_iterable(adjacent))
    indices = np.fromiter(targets, np.uint32, indptr[-1])
    values = _weights(graph, adjacent, weight, len(indices))
    matrix = Rows(indptr, indices, values, size).to_csr()
    matrix.sort_indices()
    if not values.all():
        matrix.eliminate_zeros()
    return Rows.from_csr(matrix)


def to_rows(graph: nx.Graph, ids: pd.Index, weight: str | None = "weight") -> Rows:
    """The adjacency of `graph` over `ids`. An id that is not a node is isolated."""
    nodes = list(check_graph(graph))
    positions = find(ids, nodes)
    if (strangers := np.flatnonzero(positions < 0)).size:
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
    return _read(graph, dict(zip(nodes, positions.tolist(), strict=True)), len(ids), weight)


def own_rows(graph: nx.Graph, weight: str | None = "weight") -> tuple[list[Id], Rows]:
    """The nodes of `graph` in ascending order, and its adjacency over them."""
    nodes = sorted_nodes(graph)
    return nodes, _read(graph, {node: at for at, node in enumerate(nodes)}, len(nodes), weight)
