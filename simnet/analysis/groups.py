"""Taste communities, and the items that set each apart."""

from __future__ import annotations

import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse as sp

from simnet._typing import Array
from simnet.analysis.structure import network_of, node_index
from simnet.errors import check_count, check_number
from simnet.interactions.data import Interactions, check_data
from simnet.interactions.ids import locate
from simnet.networks.network import Network
from simnet.networks.rule import NetworkRule

# Louvain in NetworkX is slow, so a larger network is cut to each user's strongest edges.
_MOST_EDGES, _FEWEST_NEIGHBORS = 60_000, 6


def find_communities(network: Network, resolution: float = 1.0, seed: int = 0) -> Array:
    """Each node's Louvain community, numbered from 0 by size; -1 for a node with no edge."""
    size = len(network.ids)
    found = np.full(size, -1)
    if not network.weights.nnz:
        return found
    if network.weights.nnz > _MOST_EDGES:
        network = network.pruned(NetworkRule(k=max(_MOST_EDGES // size, _FEWEST_NEIGHBORS)))
    weights = network.undirected().weights
    # Numbered nodes in a fixed order: with text ids the result would follow the hash seed.
    graph = Network(pd.RangeIndex(size), weights / weights.max(), directed=False).to_graph()
    graph.remove_nodes_from(list(nx.isolates(graph)))
    groups = nx.community.louvain_communities(
        graph, resolution=resolution, threshold=1e-4, seed=seed
    )
    for number, group in enumerate(sorted(groups, key=lambda group: (-len(group), min(group)))):
        found[list(group)] = number
    return found


def communities(
    graph: nx.Graph, *, resolution: float = 1.0, seed: int = 0, weight: str | None = "weight"
) -> pd.Series:
    """Each user's community by the Louvain method: 0 is the largest, and -1 marks the isolated.

    A higher `resolution` gives smaller communities. Direction is ignored.
    """
    network = network_of(graph, weight)
    resolution, seed = check_number("resolution", resolution, above=0), check_count("seed", seed, 0)
    return pd.Series(
        find_communities(network, resolution, seed), node_index(network), name="community"
    )


def describe_communities(
    members: nx.Graph | pd.Series, data: Interactions, n: int = 5
) -> pd.DataFrame:
    """For each community, the `n` items whose share of fans is furthest above the share outside.

    `members` is a user network, or the result of `communities`.
    """
    members = communities(members) if isinstance(members, nx.Graph) else members
    members, n = members[members >= 0], check_count("n", n)
    numbers, group = np.unique(members.to_numpy(), return_inverse=True)
    users = locate(check_data(data).users, members.index, "user")
    belongs = sp.csr_array((np.ones(len(users)), (group, users)), (len(numbers), len(data.users)))
    fans = belongs @ data.matrix
    degrees = data.links.columns.lengths
    of_entry = np.arange(len(numbers)).repeat(np.diff(fans.indptr))
    sizes = np.bincount(group)[of_entry]
    inside = fans.data / sizes
    outside = (degrees[fans.indices] - fans.data) / np.maximum(len(data.users) - sizes, 1)
    table = data.item_frame(fans.indices, share_inside=inside, share_outside=outside)
    table.insert(0, "users", sizes)
    table.insert(0, "community", numbers[of_entry])
    table = table.iloc[np.lexsort((fans.indices, outside - inside, of_entry))]
    return table.groupby("community").head(n).reset_index(drop=True)
