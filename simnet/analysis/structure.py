"""Size, degrees, clustering, and how they change under pruning."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from simnet._typing import Array
from simnet.errors import InputError, ParameterError, check_choice, check_count
from simnet.interactions.ids import find, id_text
from simnet.networks.columns import ABSENT, as_numbers
from simnet.networks.convert import check_graph
from simnet.networks.network import Network
from simnet.networks.rule import rule_among
from simnet.networks.sides import common_columns

NODE_MEASURES = ("degree", "in_degree", "strength", "in_strength")
EDGE_MEASURES = ("weight", "similarity", "shared")


def network_of(
    graph: nx.Graph | Network, weight: str | None = "weight", edge_attributes: Collection[str] = ()
) -> Network:
    """The graph as analysis sees it: without self-loops. An edge with no weight counts 1.

    The report and the commands pass a `Network`, which spares them millions of dicts.
    """
    if not isinstance(graph, Network):
        network = _read(graph, weight, edge_attributes)
    else:
        network = graph if weight else graph.with_weights(np.ones(graph.weights.nnz))
    return network.without_self_loops() if network.weights.diagonal().any() else network


def _read(graph: nx.Graph, weight: str | None, edge_attributes: Collection[str]) -> Network:
    try:  # reading with no default is quicker by a third
        return Network.from_graph(graph, weight, edge_attributes=edge_attributes)
    except InputError:
        if weight != "weight":
            raise
        return Network.from_graph(graph, default_weight=1.0, edge_attributes=edge_attributes)


def node_index(network: Network) -> pd.Index:
    """The nodes, as the index of a table."""
    return network.ids.rename(network.kind)


def rows_in(index: pd.Index, network: Network, name: str) -> Array:
    """Each node's row in the user's table called `name`, or -1. It must be about these nodes."""
    declared = network.attributes.get("kind")
    if {index.name, declared} == {"user", "item"}:
        raise InputError(f"{name} is about {index.name}s, but this is a network of {declared}s.")
    if not index.is_unique:
        raise InputError(f"{name} lists {index[index.duplicated()].tolist()[0]!r} twice.")
    if isinstance(index, pd.MultiIndex):
        index = index.to_flat_index()
    rows = np.asarray(index.get_indexer(network.ids))
    if (rows < 0).all():  # a table from a file may have 42 where the graph has "42"
        texts = pd.Index([id_text(node) for node in index.tolist()])
        rows = find(texts, network.ids) if texts.is_unique else rows
    if len(rows) and (rows < 0).all():
        raise InputError(
            f"{name} matches no node: its index has {index[:3].tolist()}, and the nodes are such "
            f"as {network.ids[:3].tolist()}."
        )
    return rows


def node_numbers(network: Network, name: str) -> Array:
    """A node attribute as floats, with NaN for the nodes that have no such number."""
    return as_numbers(network.node_attributes[name])


def labels_of(network: Network, rows: Array) -> list[str]:
    """The ``label`` of the nodes at these rows, or else their ids as text."""
    ids = network.ids[rows].tolist()
    if "label" not in network.node_attributes:
        return [str(node) for node in ids]
    labels = network.node_attributes["label"][rows].tolist()
    return [
        str(node if label is ABSENT or label is None else label)
        for node, label in zip(ids, labels, strict=True)
    ]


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


def degree_columns(network: Network) -> dict[str, Array]:
    """Each of `NODE_MEASURES`, by node."""
    weights = network.weights
    return {
        "degree": np.diff(weights.indptr).astype(np.int64),
        "in_degree": np.bincount(weights.indices, minlength=len(network.ids)),
        "strength": weights.sum(axis=1),
        "in_strength": weights.sum(axis=0),
    }


def degrees(graph: nx.Graph, weight: str | None = "weight") -> pd.DataFrame:
    """Count each node's edges, and add up their weights.

    Parameters
    ----------
    graph : networkx.Graph
        Any network of users or items.
    weight : str or None, default "weight"
        The edge attribute that holds the weights. None counts every edge as 1.

    Returns
    -------
    pandas.DataFrame
        By node: its ``degree`` (neighbours), its ``in_degree`` (nodes that count it as one), and
        the total weights of each, ``strength`` and ``in_strength``.

    Examples
    --------
    >>> import simnet as sn
    >>> G = sn.user_network(sn.datasets.sample(), k=10)
    >>> int(sn.analysis.degrees(G).loc[42, "degree"])
    10
    """
    network = network_of(graph, weight)
    return pd.DataFrame(degree_columns(network), node_index(network))


def hubs(graph: nx.Graph, n: int = 10, weight: str | None = "weight") -> pd.DataFrame:
    """List the nodes that the most others count as a neighbour.

    Parameters
    ----------
    graph : networkx.Graph
        Any network of users or items.
    n : int, default 10
        How many to list.
    weight : str or None, default "weight"
        The edge attribute that holds the weights. None counts every edge as 1.

    Returns
    -------
    pandas.DataFrame
        The columns of `degrees`, each node's ``share_of_edges``, and its ``links`` and ``label``
        if nodes have those.

    Examples
    --------
    >>> import simnet as sn
    >>> G = sn.user_network(sn.datasets.sample(), k=10)
    >>> sn.analysis.hubs(G, 3)["in_degree"].is_monotonic_decreasing
    True
    """
    table = degrees(graph, weight)
    table["share_of_edges"] = table["in_degree"] / max(table["in_degree"].sum(), 1)
    for name in ("links", "label"):
        values = nx.get_node_attributes(graph, name)
        if values:
            table[name] = [values.get(node) for node in table.index]
    table = table.sort_values(["in_degree", "in_strength"], ascending=False, kind="stable")
    return table.head(check_count("n", n))


def measure(graph: nx.Graph, of: str, weight: str | None = "weight") -> Array:
    """One value for each node or for each edge."""
    check_choice("measure", of, NODE_MEASURES + EDGE_MEASURES)
    if of in NODE_MEASURES:
        return degree_columns(network_of(graph, None if "degree" in of else weight))[of]
    network = network_of(graph, weight, [of])
    if of == "weight":
        values = network.weights.data
    else:
        values = network.similarities() if of == "similarity" else network.edge_numbers(of)
    counted = network.directed | (network.weights.indices > network.sources())
    return np.asarray(values[counted & ~np.isnan(values)])


def distribution(
    graph: nx.Graph, of: str = "degree", weight: str | None = "weight"
) -> pd.DataFrame:
    """Count how often each degree, strength or edge value occurs.

    Parameters
    ----------
    graph : networkx.Graph
        Any network of users or items.
    of : str, default "degree"
        A column of `degrees`, or the edges' "weight", "similarity" or "shared".
    weight : str or None, default "weight"
        The edge attribute that holds the weights. None counts every edge as 1.

    Returns
    -------
    pandas.DataFrame
        Each distinct value, with its ``count``, its ``share``, and the share ``at_least`` as large.

    Examples
    --------
    >>> import simnet as sn
    >>> G = sn.user_network(sn.datasets.sample(), k=10)
    >>> sn.analysis.distribution(G)
       degree  count  share  at_least
    0      10    ...    1.0       1.0
    """
    return value_shares(measure(graph, of, weight), of)


def _outline(network: Network) -> dict[str, Any]:
    size = len(network.ids)
    entries = network.weights.nnz
    columns = degree_columns(network)
    count, component = connected_components(network.weights, directed=False)
    has_no_neighbor = columns["degree"] == 0
    return {
        "edges": entries if network.directed else entries // 2,
        "density": entries / max(size * (size - 1), 1),
        "mean_degree": entries / size,
        "max_in_degree": int(columns["in_degree"].max()),
        "components": int(count),
        "largest_component": np.bincount(component).max() / size,
        "isolated": int((has_no_neighbor & (columns["in_degree"] == 0)).sum()),
        "without_neighbors": int(has_no_neighbor.sum()),
    }


def _require_nodes(graph: nx.Graph | Network) -> None:
    if not len(graph.ids if isinstance(graph, Network) else check_graph(graph)):
        raise ParameterError("The graph has no nodes.")


def summary(graph: nx.Graph, few: int = 2) -> pd.Series:
    """Measure the shape of a network.

    Parameters
    ----------
    graph : networkx.Graph
        Any network of users or items.
    few : int, default 2
        An edge is thin if it rests on this many shared items, or shared fans, or fewer.

    Returns
    -------
    pandas.Series
        Its size, density, degrees, components and ``reciprocity``; the nodes' mean ``clustering``
        and the ``assortativity`` of degrees, which both ignore direction and weight; and the share
        of ``thin_edges``.

    Examples
    --------
    >>> import simnet as sn
    >>> G = sn.user_network(sn.datasets.sample(), k=10)
    >>> sn.analysis.summary(G)[["directed", "mean_degree"]].tolist()
    [True, 10.0]
    """
    _require_nodes(graph)
    network = network_of(graph, None, ["shared"])
    entries = network.weights.nnz
    plain = network.weights.maximum(network.weights.T).tocsr()
    degree = np.diff(plain.indptr).astype(np.int64)
    plain.data = common_columns(plain, plain)
    closed = plain.sum(axis=1)
    shared = network.edge_numbers("shared")
    shared = shared[~np.isnan(shared)]
    values = {
        "nodes": len(network.ids),
        "directed": network.directed,
        **_outline(network),
        "reciprocity": (2 * entries - plain.nnz) / entries if entries else np.nan,
        "clustering": float(np.mean(closed / np.maximum(degree * (degree - 1), 1))),
        "assortativity": correlation(degree.repeat(degree), degree[plain.indices]),
        "thin_edges": float(np.mean(shared <= few)) if len(shared) else np.nan,
    }
    return pd.Series(values, name="summary", dtype=object)


def _usual_values(rule: str, network: Network) -> list[float]:
    if rule == "power":
        return [1, 2, 3, 5, 7, 10, 15, 20]
    if rule == "threshold":
        similarities = network.similarities()
        return list(np.linspace(similarities.min(), np.quantile(similarities, 0.999), 15).tolist())
    most = np.diff(network.weights.indptr).max()
    ks = np.unique(np.geomspace(1, most, 12).round().astype(int))[::-1]
    return list((ks if rule == "k" else ks / len(network.ids)).tolist())


def pruning_profile(
    graph: nx.Graph, rule: str = "threshold", values: Iterable[float] | None = None
) -> pd.DataFrame:
    """Follow the shape of a network as one rule tightens.

    Parameters
    ----------
    graph : networkx.Graph
        Any network of users or items.
    rule : {"threshold", "k", "fraction", "power"}
        The setting of `prune` to vary.
    values : iterable of float, optional
        The values to try. By default they span what the graph allows.

    Returns
    -------
    pandas.DataFrame
        A row for each value, with the size, degrees and components of the pruned network.
        ``effective_neighbors`` is how many equal weights would be as spread out as a node's are,
        which is all that a power changes.

    Examples
    --------
    >>> import simnet as sn
    >>> G = sn.user_network(sn.datasets.sample(), k=10)
    >>> sn.analysis.pruning_profile(G, "k", [10, 5])["mean_degree"].tolist()
    [10.0, 5.0]
    """
    check_choice("rule", rule, ("k", "fraction", "threshold", "power"))
    _require_nodes(graph)
    network = network_of(graph, edge_attributes=["similarity"])
    if not network.weights.nnz:
        raise ParameterError("The graph has no edge to prune.")
    profile = []
    for value in _usual_values(rule, network) if values is None else values:
        pruned = network.pruned(rule_among({rule: value}), allow_empty=True)
        weights = pruned.weights
        strengths = weights.sum(axis=1)
        shares = weights.data / strengths[pruned.sources()]
        concentration = np.bincount(pruned.sources(), shares**2)
        effective_neighbors = 1 / concentration[concentration > 0]
        profile.append(
            {
                rule: value,
                **_outline(pruned),
                "mean_strength": strengths.mean(),
                "median_weight": np.median(weights.data) if weights.nnz else np.nan,
                "effective_neighbors": effective_neighbors.sum() / len(strengths),
            }
        )
    return pd.DataFrame(profile)
