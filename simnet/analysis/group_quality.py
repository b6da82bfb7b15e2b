"""How well communities divide a network, how much they owe to the seed, and who bridges them."""

from __future__ import annotations

import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse as sp

from simnet._runtime.blocks import on_this_machine, run_blocks, thread_count
from simnet._runtime.memory import fits
from simnet._typing import Array
from simnet.analysis.group_names import find_names
from simnet.analysis.groups import (
    check_search,
    find_communities,
    membership,
    numbered,
    partition,
    search_bytes,
    symmetric_weights,
)
from simnet.analysis.structure import labels_of, network_of, node_index
from simnet.errors import check_count, check_number
from simnet.interactions.data import Interactions
from simnet.networks.network import Network


def _inside_and_total(weights: sp.csr_array, community: Array) -> tuple[Array, Array]:
    """For each community, its members' weight to each other and their weight to anyone."""
    belongs = membership(community)
    inside = (belongs.T.tocsr() @ (weights @ belongs)).diagonal()
    return inside, belongs.T @ weights.sum(axis=1)


def _modularity(weights: sp.csr_array, community: Array, resolution: float) -> float:
    if not weights.nnz:
        return np.nan
    # A node in no community stands alone.
    alone = community.max() + np.cumsum(community < 0)
    inside, totals = _inside_and_total(weights, np.where(community < 0, alone, community))
    whole = totals.sum()
    return float((inside / whole - resolution * (totals / whole) ** 2).sum())


def _given_or_found(
    network: Network, members: pd.Series | None, resolution: float = 1.0
) -> tuple[Array, pd.Index]:
    if members is not None:
        return numbered(network, members)
    community = find_communities(network, resolution)
    return community, pd.RangeIndex(community.max(initial=-1) + 1)


def modularity(
    graph: nx.Graph,
    members: pd.Series | None = None,
    *,
    resolution: float = 1.0,
    weight: str | None = "weight",
) -> float:
    """The share of the weight that lies within groups, less what chance would put there [1]_.

    Direction is ignored, as in `communities`. A nearest-neighbour network scores well above 0
    even on random data, so judge the value beside `community_stability`.

    Parameters
    ----------
    graph : networkx.Graph
        Any network of users or items.
    members : pandas.Series, optional
        Each node's group, under any labels; by default `communities`. A node with none, or
        with -1, stands alone.
    resolution : float, default 1.0
        What chance is multiplied by.
    weight : str or None, default "weight"
        The edge attribute that holds the weights. None counts every edge as 1.

    Returns
    -------
    float
        At most 1. It is NaN for a graph with no edge.

    References
    ----------
    .. [1] M. E. J. Newman and M. Girvan, "Finding and evaluating community structure in
       networks", Physical Review E 69, 026113, 2004.

    Examples
    --------
    >>> import networkx as nx
    >>> import simnet as sn
    >>> round(sn.analysis.modularity(nx.barbell_graph(4, 0)), 3)
    0.423
    """
    resolution = check_number("resolution", resolution, above=0)
    network = network_of(graph, weight)
    community, _ = _given_or_found(network, members, resolution)
    return _modularity(symmetric_weights(network), community, resolution)


def _partition_with(shared: tuple[sp.csr_array, float], seed: int) -> Array:
    return partition(*shared, seed)


def _runs(
    network: Network, resolution: float, seed: int, runs: int
) -> tuple[sp.csr_array, list[Array]]:
    """The weights, and their communities with `seed` and with each of the next seeds."""
    resolution, seed = check_search(network, resolution, seed)
    seeds = range(seed, seed + check_count("runs", runs))
    weights = symmetric_weights(network)
    has_room = fits(thread_count() * search_bytes(network))
    with on_this_machine():
        shared = (weights, resolution)
        found = run_blocks(_partition_with, shared, seeds, "Seeds", threaded=has_room)
        return weights, list(found)


def community_stability(
    graph: nx.Graph,
    runs: int = 10,
    *,
    resolution: float = 1.0,
    seed: int = 0,
    weight: str | None = "weight",
) -> pd.DataFrame:
    """Find the communities with several seeds, and compare each result with the first.

    Parameters
    ----------
    graph : networkx.Graph
        Any network of users or items.
    runs : int, default 10
        How many seeds to try, from `seed` up.
    resolution, seed, weight
        As in `communities`.

    Returns
    -------
    pandas.DataFrame
        For each ``seed``: the number of ``communities``, their ``modularity``, and their
        ``agreement`` with the first run. That is the adjusted Rand index over the nodes that
        have edges: 1 for the same groups, 0 for chance, and NaN for the first run itself.

    Examples
    --------
    >>> import simnet as sn
    >>> G = sn.user_network(sn.datasets.sample(), k=15)
    >>> bool(sn.analysis.community_stability(G, runs=3)["agreement"].mean() > 0.9)
    True
    """
    from sklearn.metrics import adjusted_rand_score  # slow to import

    weights, found = _runs(network_of(graph, weight), resolution, seed, runs)
    has_edge = found[0] >= 0
    agreements = [adjusted_rand_score(found[0][has_edge], other[has_edge]) for other in found[1:]]
    columns = {
        "seed": seed + np.arange(runs),
        "communities": [each.max(initial=-1) + 1 for each in found],
        "modularity": [_modularity(weights, each, resolution) for each in found],
        "agreement": [np.nan, *agreements],
    }
    return pd.DataFrame(columns)


def _best_matches(community: Array, other: Array) -> Array:
    """For each community, its highest Jaccard overlap with one of the `other` communities."""
    first = membership(community)
    second = membership(other)
    both = (first.T @ second).tocoo()
    either = first.sum(axis=0)[both.row] + second.sum(axis=0)[both.col] - both.data
    best = np.zeros(first.shape[1])
    np.maximum.at(best, both.row, both.data / either)
    return best


def summarize_communities(
    graph: nx.Graph,
    data: Interactions | None = None,
    *,
    runs: int = 10,
    resolution: float = 1.0,
    seed: int = 0,
    weight: str | None = "weight",
) -> pd.DataFrame:
    """Give each community's name and size, and how far it can be trusted.

    Parameters
    ----------
    graph : networkx.Graph
        Any network of users or items.
    data : Interactions, optional
        Who liked what, for the names.
    runs : int, default 10
        How many seeds to try, from `seed` up. The communities are those of the first.
    resolution, seed, weight
        As in `communities`.

    Returns
    -------
    pandas.DataFrame
        By community: its ``name`` and ``size``; the share of its members' weight that stays
        ``inside``; its part of the ``modularity``, to which the column adds up; and its
        ``stability``. That is the Jaccard overlap with its best match in each other run,
        averaged: at 1 it always comes back whole, and near 0.5 it often merges or splits.

    Examples
    --------
    >>> import simnet as sn
    >>> data = sn.datasets.sample()
    >>> table = sn.analysis.summarize_communities(sn.user_network(data), data, runs=3)
    >>> list(table.columns)
    ['name', 'size', 'inside', 'modularity', 'stability']
    """
    _, table = find_summary(network_of(graph, weight), data, runs, resolution, seed)
    return table


def find_summary(
    network: Network, data: Interactions | None, runs: int, resolution: float, seed: int
) -> tuple[Array, pd.DataFrame]:
    """Each node's community, and the table of `summarize_communities`."""
    weights, (community, *others) = _runs(network, resolution, seed, runs)
    inside, totals = _inside_and_total(weights, community)
    matches = [_best_matches(community, other) for other in others]
    columns = {
        "name": find_names(network, community, data),
        "size": np.bincount(community[community >= 0]),
        "inside": inside / totals,
        "modularity": inside / totals.sum() - resolution * (totals / totals.sum()) ** 2,
        "stability": np.mean(matches, axis=0) if matches else np.nan,
    }
    return community, pd.DataFrame(columns).rename_axis("community")


def bridges(
    graph: nx.Graph,
    members: pd.Series | None = None,
    n: int = 10,
    *,
    weight: str | None = "weight",
) -> pd.DataFrame:
    """List the nodes whose edges are spread the most evenly over several communities.

    They are ranked by the participation coefficient [1]_: 1 less the sum of the squared shares
    of a node's weight that go to each community. Direction is ignored.

    Parameters
    ----------
    graph : networkx.Graph
        Any network of users or items.
    members : pandas.Series, optional
        Each node's group, under any labels; by default `communities`. Nodes with none are left
        out, and so are the edges to them.
    n : int, default 10
        The most to list. A node with no edge out of its community is never listed.
    weight : str or None, default "weight"
        The edge attribute that holds the weights. None counts every edge as 1.

    Returns
    -------
    pandas.DataFrame
        By node: its ``label`` if nodes have one, its ``community``, its ``participation``, the
        share of its weight that goes ``outside``, and the ``other_community`` that gets the
        most of that.

    References
    ----------
    .. [1] R. Guimera and L. A. N. Amaral, "Functional cartography of complex metabolic
       networks", Nature 433, 895-900, 2005.

    Examples
    --------
    >>> import networkx as nx
    >>> import simnet as sn
    >>> sn.analysis.bridges(nx.barbell_graph(4, 0))
          community  participation  outside  other_community
    user
    3             0          0.375     0.25                1
    4             1          0.375     0.25                0
    """
    n = check_count("n", n)
    network = network_of(graph, weight)
    community, labels = _given_or_found(network, members)
    size = len(community)
    reach = (symmetric_weights(network) @ membership(community)).tocoo()
    shares = reach.data / np.bincount(reach.row, reach.data, size)[reach.row]
    participation = 1 - np.bincount(reach.row, shares**2, size)
    shares_outside = np.where(reach.col != community[reach.row], shares, 0)
    outside = np.bincount(reach.row, shares_outside, size)

    candidates = np.flatnonzero((outside > 0) & (community >= 0))
    best = candidates[np.argsort(-participation[candidates].round(12), kind="stable")[:n]]
    to_others = sp.csr_array((shares_outside, (reach.row, reach.col)), reach.shape)[best]
    other = to_others.argmax(axis=1) if len(best) else best
    columns = {
        **({"label": labels_of(network, best)} if "label" in network.node_attributes else {}),
        "community": labels[community[best]],
        "participation": participation[best],
        "outside": outside[best],
        "other_community": labels[other],
    }
    return pd.DataFrame(columns, node_index(network)[best])
