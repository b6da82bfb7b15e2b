"""The networks that users hold: plain NetworkX graphs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse as sp

from simnet._engine.rows import Links, Rows
from simnet._engine.search import best_entries, shared_counts
from simnet._runtime.blocks import on_cluster, run_blocks, spans
from simnet._typing import Array
from simnet.errors import InputError, NoEdgeError, ParameterError, check_count
from simnet.interactions.data import Interactions, check_data
from simnet.interactions.ids import Id, find, locate
from simnet.networks.builder import NetworkBuilder
from simnet.networks.convert import (
    GRAPH_BYTES_PER_EDGE,
    check_graph,
    own_rows,
    require_graph_room,
    to_graph,
)
from simnet.networks.rule import NetworkRule


def side_of(data: Interactions, kind: str) -> tuple[pd.Index, Links]:
    """The ids and the links of the users or of the items."""
    check_data(data)
    return (data.users, data.links) if kind == "user" else (data.items, data.links.flipped)


def row_of(data: Interactions, kind: str, wanted: Id) -> Array:
    """The position of one user or item, as an array."""
    return locate(data.users, [wanted], kind) if kind == "user" else data.locate_items([wanted])


def builder_for(
    data: Interactions, kind: str, similarity: str, rule: dict[str, Any]
) -> NetworkBuilder:
    """The builder for a rule given as keywords."""
    return NetworkBuilder(
        side_of(data, kind)[1], NetworkRule.from_keywords(similarity=similarity, **rule)
    )


def _shared_block(shared: tuple[Rows, Rows, Array], span: slice) -> Array:
    links, edges, members = shared
    rows = np.arange(span.start, span.stop)
    return shared_counts(links.take(members[rows]), edges.take(rows), links)


def described_graph(
    data: Interactions,
    kind: str,
    edges: Rows,
    similarities: Array | None,
    record: dict[str, Any],
    *,
    directed: bool,
    members: Array | None = None,
) -> nx.Graph:
    """The graph of weighted `edges`, with the attributes that simnet's networks carry.

    With `members`, `edges` has one row for each of them, and only they become nodes.
    """
    ids, links = side_of(data, kind)
    members = np.arange(len(ids)) if members is None else members
    require_graph_room(edges.size if directed else edges.size // 2)
    blocks = run_blocks(
        _shared_block, (links.rows, edges, members), spans(len(members), 512), "Edges"
    )
    columns = {
        "weight": edges.data,
        "similarity": similarities,
        "shared": np.concatenate([np.empty(0, np.int64), *blocks]),
    }
    if len(members) < len(ids):
        indices = np.searchsorted(members, edges.indices).astype(np.uint32)
        edges = Rows(edges.indptr, indices, edges.data, len(members))
    nodes = ids[members].tolist()
    present = {name: column for name, column in columns.items() if column is not None}
    graph = to_graph(nodes, edges, present, directed=directed)
    graph.graph.update(record, kind=kind)
    if data.reading.min_rating is not None:
        graph.graph["min_rating"] = data.reading.min_rating
    degrees = links.rows.lengths[members].tolist()
    nx.set_node_attributes(graph, dict(zip(nodes, degrees, strict=True)), "links")
    if kind == "item" and data.labels is not None:
        nx.set_node_attributes(graph, dict(zip(nodes, data.titles(members), strict=True)), "label")
    return graph


def given_record(graph: nx.Graph, data: Interactions, kind: str) -> dict[str, Any]:
    """What a model remembers about a graph that it is given as its network of this `kind`."""
    other = check_graph(graph).graph.get("kind")
    if other in ("user", "item", "bipartite") and other != kind:
        raise InputError(f"Expected the {kind} network, and this is the {other} one.")
    ids, links = side_of(data, kind)
    counts = {node: n for node, n in graph.nodes(data="links") if isinstance(n, int | float)}
    rows = find(ids, list(counts))
    more = (np.array(list(counts.values())) > links.rows.lengths[rows]) & (rows >= 0)
    return {"directed": graph.is_directed(), "other_links": bool(more.any())}


def _rule_graph(
    data: Interactions,
    kind: str,
    builder: NetworkBuilder,
    edges: Rows,
    members: Array | None = None,
) -> nx.Graph:
    rule = builder.rule
    weights, record = builder.weighted(edges), rule.record()
    return described_graph(
        data, kind, weights, edges.data, record, directed=rule.directed, members=members
    )


def whole_graph(data: Interactions, kind: str, builder: NetworkBuilder) -> nx.Graph:
    """The graph that `builder` gives, unless it would not fit."""
    # An undirected edge is two entries of the adjacency.
    builder.require_room(GRAPH_BYTES_PER_EDGE * (1 if builder.rule.directed else 0.6), "This graph")
    return _rule_graph(data, kind, builder, builder.build())


def user_network(
    data: Interactions, similarity: str = "cosine", *, client: Any = None, **rule: Any
) -> nx.Graph:
    """The user similarity network, as a plain NetworkX graph.

    `similarity` is "cosine", "jaccard", "sorensen", "diffusion" or "degree". The `rule` may keep
    each user's ``k``, or ``fraction``, nearest; keep similarities from a ``threshold`` up; and
    raise weights to a ``power``. With none of those, a k is chosen for the data's size.
    `NetworkRule` also describes ``self_loops``, ``idf`` and ``lam``.

    An edge u -> v says that v is a neighbour of u. It carries ``weight``, ``similarity`` and
    ``shared``, the number of items that both like. ``G.graph`` records the rule. The graph is
    undirected when the rule is symmetric.
    """
    with on_cluster(client):
        return whole_graph(data, "user", builder_for(data, "user", similarity, rule))


def item_network(
    data: Interactions, similarity: str = "cosine", *, client: Any = None, **rule: Any
) -> nx.Graph:
    """The item similarity network: `user_network` with users and items swapped."""
    with on_cluster(client):
        return whole_graph(data, "item", builder_for(data, "item", similarity, rule))


def user_adjacency(
    data: Interactions, similarity: str = "cosine", *, client: Any = None, **rule: Any
) -> sp.csr_array:
    """The weights of `user_network` as a CSR array in the order of ``data.users``."""
    with on_cluster(client):
        return builder_for(data, "user", similarity, rule).build(weighted=True).to_csr()


def edges_among(members: Array, rows_of: Callable[[Array], Rows], *, directed: bool) -> Rows:
    """The members' rows, with only the edges to each other, unless their graph would not fit."""
    parts, edges = [], 0
    for span in spans(len(members), 256):
        rows = rows_of(members[span])
        parts.append(rows.keep(np.isin(rows.indices, members, kind="table")))
        edges += parts[-1].size
        require_graph_room(edges * len(members) // span.stop // (1 if directed else 2))
    return Rows.stack(parts)


def neighborhood(data: Interactions, user: Id, similarity: str = "cosine", **rule: Any) -> nx.Graph:
    """The part of `user_network` among `user` and their neighbours, without building the rest."""
    builder = builder_for(data, "user", similarity, rule)
    center = row_of(data, "user", user)
    members = np.union1d(center, builder.rows(center).indices)
    edges = edges_among(members, builder.rows, directed=builder.rule.directed)
    graph = _rule_graph(data, "user", builder, edges, members)
    graph.graph["center"] = data.users[center].tolist()[0]
    return graph


def _most_similar(
    data: Interactions, kind: str, wanted: Id, n: int, similarity: str, rule: dict[str, Any]
) -> pd.DataFrame:
    builder = builder_for(data, kind, similarity, {**rule, "k": check_count("n", n)})
    at = row_of(data, kind, wanted)
    return neighbor_table(data, kind, at, builder.rows(at), "similarity")


def neighbor_table(data: Interactions, kind: str, at: Array, row: Rows, value: str) -> pd.DataFrame:
    """The neighbours in one `row`, of the user or item `at`, the strongest first."""
    ids, links = side_of(data, kind)
    row = row.keep(row.indices != at[0])
    columns = {value: row.data, "shared": shared_counts(links.rows.take(at), row, links.rows)}
    if kind == "item":
        table = data.item_frame(row.indices, **columns)
    else:
        table = pd.DataFrame({"user": ids[row.indices], **columns})
    return table.sort_values(value, ascending=False, kind="stable", ignore_index=True)


def similar_users(
    data: Interactions, user: Id, n: int = 10, similarity: str = "cosine", **rule: Any
) -> pd.DataFrame:
    """The `n` users most like `user`: ``user``, ``similarity`` and ``shared``."""
    return _most_similar(data, "user", user, n, similarity, rule)


def similar_items(
    data: Interactions, item: Id, n: int = 10, similarity: str = "cosine", **rule: Any
) -> pd.DataFrame:
    """The `n` items most like `item`: ``item``, ``label``, ``similarity`` and ``shared``."""
    return _most_similar(data, "item", item, n, similarity, rule)


def bipartite_graph(data: Interactions) -> nx.Graph:
    """The links as a graph on the nodes ``("user", id)`` and ``("item", id)``.

    Nodes carry ``bipartite`` (0 for users) and items their ``label``. Edges carry whichever of
    ``rating``, ``count`` and ``timestamp`` the data has.
    """
    require_graph_room(check_data(data).n_links)
    graph = nx.Graph(kind="bipartite")
    if data.reading.min_rating is not None:
        graph.graph["min_rating"] = data.reading.min_rating
    graph.add_nodes_from((("user", user) for user in data.users.tolist()), bipartite=0)
    graph.add_nodes_from((("item", item) for item in data.items.tolist()), bipartite=1)
    if data.labels is not None:
        labels = {("item", item): label for item, label in data.labels.items()}
        nx.set_node_attributes(graph, labels, "label")
    links = data.to_frame().drop(columns="label", errors="ignore").to_dict("records")
    graph.add_edges_from(
        (("user", link.pop("user")), ("item", link.pop("item")), link) for link in links
    )
    return graph


def weight_attribute(graph: nx.Graph) -> str | None:
    """``weight`` if every edge has one; else None, which counts each edge as 1."""
    edges = graph.edges(data="weight")
    return None if any(weight is None for *_, weight in edges) else "weight"


def ranking_attribute(graph: nx.Graph) -> str:
    """What the edges are ranked by: ``similarity`` if they all have it, else ``weight``."""
    edges = check_graph(graph).edges(data="similarity")
    return "weight" if any(similarity is None for *_, similarity in edges) else "similarity"


def prune(
    graph: nx.Graph,
    *,
    k: int | None = None,
    fraction: float | None = None,
    threshold: float | None = None,
    power: float | None = None,
) -> nx.Graph:
    """A copy of `graph` under tighter rules, with every node and attribute kept.

    Edges are judged by ``similarity``, or by ``weight`` if some have none. Weights stay as
    they are unless `power` is given. Self-loops stay.
    """
    rule = NetworkRule(k=k, fraction=fraction, threshold=threshold, power=power)
    if check_graph(graph).is_multigraph():
        raise ParameterError("Cannot prune a multigraph. Merge its parallel edges first.")
    nodes, values = own_rows(graph, by := ranking_attribute(graph))
    kept = values.keep(best_entries(values, rule.limit(max(len(nodes), 1)), threshold))
    sources = kept.row_numbers()
    if (sources == kept.indices).all() and (values.row_numbers() != values.indices).any():
        others = values.data[values.row_numbers() != values.indices]
        raise NoEdgeError(
            f"threshold={threshold:g} leaves no edge: the {by} here ranges from "
            f"{others.min():.3g} to {others.max():.3g}."
        )
    pruned = nx.DiGraph() if graph.is_directed() or rule.keeps_nearest else nx.Graph()
    pruned.graph.update(_tightened_record(graph, rule))
    pruned.add_nodes_from(graph.nodes(data=True))
    weights = rule.weights(kept.data).tolist()
    for source, target, weight in zip(
        sources.tolist(), kept.indices.tolist(), weights, strict=True
    ):
        attributes = graph[nodes[source]][nodes[target]] | ({"weight": weight} if power else {})
        pruned.add_edges_from([(nodes[source], nodes[target], attributes)])
    return pruned


def _tightened_record(graph: nx.Graph, rule: NetworkRule) -> dict[str, Any]:
    """The graph's attributes, with the tighter of its recorded rule and the new one."""
    record, size = dict(graph.graph), max(len(graph), 1)
    if rule.keeps_nearest:
        before = record.get("k") or record.get("fraction", 1) * size
        if (rule.limit(size) or size) <= before:
            record = {
                name: value for name, value in record.items() if name not in ("k", "fraction")
            }
        else:
            rule = replace(rule, k=None, fraction=None)
    if (rule.threshold or 0) < record.get("threshold", 0):
        rule = replace(rule, threshold=None)
    changes = {name: getattr(rule, name) for name in ("k", "fraction", "threshold", "power")}
    return record | {name: value for name, value in changes.items() if value is not None}
