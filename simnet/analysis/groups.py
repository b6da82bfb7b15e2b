"""Communities: groups with more weight among themselves than chance would give."""

from __future__ import annotations

from itertools import pairwise

import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse as sp

from simnet._engine.leiden import MOST_ENTRIES, leiden
from simnet._runtime.blocks import on_this_machine, run_blocks
from simnet._runtime.memory import require_memory
from simnet._typing import Array
from simnet.analysis.categories import LISTS
from simnet.analysis.structure import network_of, node_index, rows_in
from simnet.errors import InputError, check_count, check_number
from simnet.interactions.attributes import declared_order
from simnet.networks.network import Network

_BYTES_PER_ENTRY = 10
_LIBRARY_BYTES_PER_ENTRY = 50
_SMALLEST_SPLIT = 20


def symmetric_weights(network: Network) -> sp.csr_array:
    """What communities are found on: no direction, no self-loops, and a largest weight of 1."""
    if network.weights.diagonal().any():
        network = network.without_self_loops()
    weights = network.weights
    # Single precision saves a third of the memory, where that counts.
    scaled = np.empty(weights.nnz, np.float32 if weights.nnz > MOST_ENTRIES / 2 else np.float64)
    np.divide(weights.data, weights.data.max(initial=0), out=scaled)
    # No edge vanishes, however far below the largest it is.
    np.maximum(scaled, np.finfo(scaled.dtype).tiny ** 0.4, out=scaled)
    weights = sp.csr_array((scaled, weights.indices, weights.indptr), shape=weights.shape)
    return weights.maximum(weights.T).tocsr() if network.directed else weights


def partition(weights: sp.csr_array, resolution: float, seed: int) -> Array:
    """`find_communities` on the result of `symmetric_weights`."""
    found = np.full(weights.shape[0], -1)
    if not weights.nnz:
        return found
    has_edge = np.diff(weights.indptr) > 0
    # Numbered first by their lowest node, which settles the order of those of one size.
    labels, _ = pd.factorize(leiden(weights, resolution, seed)[has_edge])
    by_size = np.argsort(-np.bincount(labels), kind="stable")
    found[has_edge] = np.argsort(by_size)[labels]
    return found


def search_bytes(network: Network) -> int:
    """About the most memory that one search for communities takes."""
    entries = int(network.weights.nnz) * (2 if network.directed else 1)
    return _BYTES_PER_ENTRY * entries + _LIBRARY_BYTES_PER_ENTRY * min(entries, MOST_ENTRIES)


def check_search(network: Network, resolution: float, seed: int) -> tuple[float, int]:
    """Return the settings of a search for communities, or refuse them or the network's size."""
    what = f"The communities of {len(network.ids):,} nodes"
    require_memory(search_bytes(network), what, "Prune the network more.")
    return check_number("resolution", resolution, above=0), check_count("seed", seed, 0)


def find_communities(network: Network, resolution: float = 1.0, seed: int = 0) -> Array:
    """Each node's Leiden community, numbered from 0 by size; -1 for a node with no edge."""
    resolution, seed = check_search(network, resolution, seed)
    return partition(symmetric_weights(network), resolution, seed)


def _split(shared: tuple[sp.csr_array, float, int], members: Array) -> Array:
    weights, resolution, seed = shared
    if len(members) < _SMALLEST_SPLIT:
        return np.zeros(len(members), np.int64)
    return np.maximum(partition(weights[members][:, members], resolution, seed), 0)


def find_finer(network: Network, community: Array, resolution: float = 1.0, seed: int = 0) -> Array:
    """The communities within each community, numbered by their parent and then by size."""
    resolution, seed = check_search(network, resolution, seed)
    order = np.argsort(community, kind="stable")
    bounds = np.searchsorted(community[order], np.arange(community.max(initial=-1) + 2))
    groups = [order[start:stop] for start, stop in pairwise(bounds)]
    finer = np.full(len(community), -1)
    count = 0
    with on_this_machine():
        shared = (symmetric_weights(network), resolution, seed)
        splits = run_blocks(_split, shared, groups, "Communities")
        for members, parts in zip(groups, splits, strict=True):
            finer[members] = count + parts
            count += parts.max(initial=-1) + 1
    return finer


def membership(community: Array) -> sp.csr_array:
    """Nodes x communities, with a 1 where a node belongs."""
    is_member = community >= 0
    starts = np.append(0, np.cumsum(is_member)).astype(np.int32)
    columns = community[is_member].astype(np.int32)
    shape = (len(community), community.max(initial=-1) + 1)
    return sp.csr_array((np.ones(len(columns)), columns, starts), shape)


def ties_between(weights: sp.csr_array, community: Array) -> sp.csr_array:
    """Communities x communities: the weight that joins them, either way, on some common scale."""
    belongs = membership(community)
    to_communities = weights @ (belongs / weights.data.max(initial=1))
    ties = belongs.T.tocsr() @ to_communities
    return ties + ties.T


def numbered(network: Network, members: pd.Series) -> tuple[Array, pd.Index]:
    """The user's own groups as numbers from 0 for the nodes, and the label of each number.

    A node that is missing, or has the label -1 or none, gets -1.
    """
    if not isinstance(members, pd.Series):
        raise InputError("members must be a Series of each node's group, as communities gives.")
    rows = rows_in(members.index, network, "members")
    # A tuple is one label, as for a group by two attributes.
    if any(isinstance(label, LISTS) and not isinstance(label, tuple) for label in members):
        raise InputError(
            "members gives lists, but a node can be in only one group. For one tag, give "
            "True or False for each node. assortativity and mixing take lists of tags."
        )
    groups = members if declared_order(members) else members.astype(object)
    codes, labels = pd.factorize(groups.where(members.ne(-1)), sort=True)
    return np.where(rows >= 0, codes[rows], -1), pd.Index(labels.tolist())


def communities(
    graph: nx.Graph, *, resolution: float = 1.0, seed: int = 0, weight: str | None = "weight"
) -> pd.Series:
    """Find the communities of a network by the Leiden algorithm [1]_.

    It raises `modularity` on the whole network, and each community is connected. Direction is
    ignored: a pair counts with the larger of its two weights. Past 24 million edges, Leiden
    sees a random sample of them, to save memory, and single nodes then move by all edges.

    Parameters
    ----------
    graph : networkx.Graph
        Any network of users or items.
    resolution : float, default 1.0
        A higher one gives more and smaller communities.
    seed : int, default 0
        The same seed gives the same communities. `community_stability` shows how much it matters.
    weight : str or None, default "weight"
        The edge attribute that holds the weights. None counts every edge as 1.

    Returns
    -------
    pandas.Series
        Each node's community: 0 is the largest, and -1 marks the isolated. The index is named
        "user" or "item".

    References
    ----------
    .. [1] V. A. Traag, L. Waltman and N. J. van Eck, "From Louvain to Leiden: guaranteeing
       well-connected communities", Scientific Reports 9, 5233, 2019.

    Examples
    --------
    >>> import networkx as nx
    >>> import simnet as sn
    >>> sn.analysis.communities(nx.barbell_graph(4, 0)).tolist()
    [0, 0, 0, 0, 1, 1, 1, 1]
    """
    network = network_of(graph, weight)
    found = find_communities(network, resolution, seed)
    return pd.Series(found, node_index(network), name="community")


def community_levels(
    graph: nx.Graph,
    levels: int = 2,
    *,
    resolution: float = 1.0,
    seed: int = 0,
    weight: str | None = "weight",
) -> pd.DataFrame:
    """Find the communities, then those within each, and so on.

    Each community of 20 or more nodes is searched as a network of its own. Even a random
    network splits, so check that the parts differ, as by `describe_communities`.

    Parameters
    ----------
    graph : networkx.Graph
        Any network of users or items.
    levels : int, default 2
        How many levels to find.
    resolution, seed, weight
        As in `communities`.

    Returns
    -------
    pandas.DataFrame
        By node: ``level_1``, which is `communities`, ``level_2`` and so on. No two communities
        of a level share a number, so each column can be described or drawn.

    Examples
    --------
    >>> import simnet as sn
    >>> G = sn.user_network(sn.datasets.sample(), k=15)
    >>> levels = sn.analysis.community_levels(G)
    >>> bool(levels["level_2"].nunique() > levels["level_1"].nunique())
    True
    """
    levels = check_count("levels", levels)
    network = network_of(graph, weight)
    found = [find_communities(network, resolution, seed)]
    while len(found) < levels:
        found.append(find_finer(network, found[-1], resolution, seed))
    columns = {f"level_{number}": level for number, level in enumerate(found, 1)}
    return pd.DataFrame(columns, node_index(network))
