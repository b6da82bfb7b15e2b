"""Size, degrees, clustering, and how they change under pruning."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from simnet._engine.rows import ALL_ONES, Rows
from simnet._engine.search import best_entries, shared_counts
from simnet._typing import Array
from simnet.errors import ParameterError, check_choice, check_count
from simnet.interactions.ids import Id
from simnet.networks.convert import check_graph, own_rows
from simnet.networks.graphs import ranking_attribute
from simnet.networks.rule import NetworkRule

NODE_MEASURES = ("degree", "in_degree", "strength", "in_strength")
EDGE_MEASURES = ("weight", "similarity", "shared")


def edges_of(graph: nx.Graph, weight: str | None = "weight") -> tuple[list[Id], Rows]:
    """The nodes in order, and the adjacency without self-loops."""
    nodes, rows = own_rows(graph, weight)
    return nodes, rows.keep(rows.indices != rows.row_numbers())


def node_index(graph: nx.Graph, nodes: list[Id]) -> pd.Index:
    return pd.Index(
        nodes, name="item" if graph.graph.get("kind") == "item" else "user", tupleize_cols=False
    )


def correlation(first: Array, second: Array) -> float:
    """Pearson's, or NaN if either is constant."""
    if len(first) < 2 or np.ptp(first) == 0 or np.ptp(second) == 0:
        return np.nan
    return float(np.corrcoef(first, second)[0, 1])


def value_shares(values: Array, name: str) -> pd.DataFrame:
    """Each distinct value with its ``count``, its ``share``, and the share ``at_least`` it."""
    distinct, counts = np.unique(values, return_counts=True)
    shares = counts / max(len(values), 1)
    at_least = counts[::-1].cumsum()[::-1] / max(len(values), 1)
    return pd.DataFrame({name: distinct, "count": counts, "share": shares, "at_least": at_least})


def _degree_columns(rows: Rows) -> dict[str, Array]:
    incoming = np.bincount(rows.indices, minlength=rows.width)
    columns = (rows.lengths, incoming, rows.row_sums(), rows.column_sums())
    return dict(zip(NODE_MEASURES, columns, strict=True))


def degrees(graph: nx.Graph, weight: str | None = "weight") -> pd.DataFrame:
    """For each user: their ``degree`` (neighbours), ``in_degree`` (users who count them as one),
    and the total weights of each, ``strength`` and ``in_strength``."""
    nodes, rows = edges_of(graph, weight)
    return pd.DataFrame(_degree_columns(rows), node_index(graph, nodes))


def hubs(graph: nx.Graph, n: int = 10, weight: str | None = "weight") -> pd.DataFrame:
    """The `n` users whom the most others count as a neighbour, with their share of all edges."""
    table = degrees(graph, weight)
    table["share_of_edges"] = table["in_degree"] / max(table["in_degree"].sum(), 1)
    if links := nx.get_node_attributes(graph, "links"):
        table["links"] = [links.get(node) for node in table.index]
    table = table.sort_values(["in_degree", "in_strength"], ascending=False, kind="stable")
    return table.head(check_count("n", n))


def measure(graph: nx.Graph, of: str, weight: str | None = "weight") -> Array:
    """One value for each user or for each edge."""
    check_choice("measure", of, NODE_MEASURES + EDGE_MEASURES)
    if of in NODE_MEASURES:
        return _degree_columns(edges_of(graph, None if "degree" in of else weight)[1])[of]
    rows = edges_of(graph, weight if of == "weight" else of)[1]
    return rows.values if graph.is_directed() else rows.values[rows.indices > rows.row_numbers()]


def distribution(
    graph: nx.Graph, of: str = "degree", weight: str | None = "weight"
) -> pd.DataFrame:
    """The distribution of a column of `degrees`, or of the edges' weight, similarity or shared.

    Each distinct value comes with its ``count``, ``share``, and the share ``at_least`` as large.
    """
    return value_shares(measure(graph, of, weight), of)


def _outline(rows: Rows, directed: bool) -> dict[str, Any]:
    size, columns = rows.height, _degree_columns(rows)
    count, component = connected_components(rows.to_csr(), directed=False)
    return {
        "edges": rows.size if directed else rows.size // 2,
        "density": rows.size / max(size * (size - 1), 1),
        "mean_degree": rows.size / size,
        "max_in_degree": int(columns["in_degree"].max()),
        "components": int(count),
        "largest_component": np.bincount(component).max() / size,
        "isolated": int(((rows.lengths == 0) & (columns["in_degree"] == 0)).sum()),
        "without_neighbors": int((rows.lengths == 0).sum()),
    }


def _require_nodes(graph: nx.Graph) -> None:
    if not len(check_graph(graph)):
        raise ParameterError("The graph has no nodes.")


def summary(graph: nx.Graph, few: int = 2) -> pd.Series:
    """The shape of a network.

    ``clustering`` (the users' mean) and ``assortativity`` (of degrees) ignore direction and
    weight. ``thin_edges`` is the share of edges that rest on `few` shared items or fewer.
    """
    _require_nodes(graph)
    _, rows = edges_of(graph, None)
    plain = rows.both_ways().with_data(ALL_ONES)
    degree = plain.lengths
    closed = plain.with_data(shared_counts(plain, plain, plain).astype(np.float64)).row_sums()
    shared = np.array([count for u, v, count in graph.edges(data="shared") if u != v], float)
    shared = shared[~np.isnan(shared)]
    values = {
        "nodes": rows.height,
        "directed": graph.is_directed(),
        **_outline(rows, graph.is_directed()),
        "reciprocity": (2 * rows.size - plain.size) / rows.size if rows.size else np.nan,
        "clustering": float(np.mean(closed / np.maximum(degree * (degree - 1), 1))),
        "assortativity": correlation(degree.repeat(degree), degree[plain.indices]),
        "thin_edges": float(np.mean(shared <= few)) if len(shared) else np.nan,
    }
    return pd.Series(values, name="summary", dtype=object)


def _usual_values(rule: str, rows: Rows) -> list[float]:
    if rule == "power":
        return [1, 2, 3, 5, 7, 10, 15, 20]
    if rule == "threshold":
        return list(np.linspace(rows.data.min(), np.quantile(rows.data, 0.999), 15).tolist())
    ks = np.unique(np.geomspace(1, rows.lengths.max(), 12).round().astype(int))[::-1]
    return list((ks if rule == "k" else ks / rows.height).tolist())


def pruning_profile(
    graph: nx.Graph, rule: str = "threshold", values: Iterable[float] | None = None
) -> pd.DataFrame:
    """The network's shape as one `rule` tightens: "k", "fraction", "threshold" or "power".

    `values` come from the graph by default. ``effective_neighbors`` is how many equal weights
    would be as spread out as a user's are, which is all that a power changes.
    """
    check_choice("rule", rule, ("k", "fraction", "threshold", "power"))
    _require_nodes(graph)
    _, rows = edges_of(graph, ranking_attribute(graph))
    if not rows.size:
        raise ParameterError("The graph has no edge to prune.")
    profile = []
    for value in _usual_values(rule, rows) if values is None else values:
        tighter = NetworkRule.of({rule: value})
        kept = rows.keep(best_entries(rows, tighter.limit(rows.height), tighter.threshold))
        kept = kept.with_data(tighter.weights(kept.data))
        strengths = kept.row_sums()
        shares = kept.data / strengths.repeat(kept.lengths)
        spread = 1 / kept.with_data(shares**2).row_sums()[strengths > 0]
        profile.append(
            {
                rule: value,
                **_outline(kept, graph.is_directed() or tighter.keeps_nearest),
                "mean_strength": strengths.mean(),
                "median_weight": np.median(kept.data) if kept.size else np.nan,
                "effective_neighbors": spread.sum() / rows.height,
            }
        )
    return pd.DataFrame(profile)
