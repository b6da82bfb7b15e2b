"""The networks that users ask for, as plain NetworkX graphs, arrays and tables."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse as sp

from simnet._runtime.blocks import blas_threads, on_cluster
from simnet.errors import ParameterError, check_count
from simnet.interactions.data import Interactions
from simnet.interactions.ids import Id
from simnet.networks.builder import NetworkBuilder
from simnet.networks.columns import UNREAD
from simnet.networks.convert import check_graph
from simnet.networks.feature_search import FeatureBuilder
from simnet.networks.features import WeightedFeatures
from simnet.networks.given import ARRAY_LINKS
from simnet.networks.network import Network
from simnet.networks.rule import NetworkRule, rule_among
from simnet.networks.sides import described, neighbor_table, row_of
from simnet.networks.similarities import Similarity


def user_network(
    data: Interactions,
    similarity: Similarity = "cosine",
    *,
    features: WeightedFeatures | None = None,
    k: int | None = None,
    fraction: float | None = None,
    threshold: float | None = None,
    power: float | None = None,
    self_loops: bool = False,
    idf: float | None = None,
    lam: float | None = None,
    client: Any = None,
) -> nx.Graph:
    """Build the user similarity network.

    The rules combine, and only positive similarities make edges. With none of `k`, `fraction`,
    `threshold` and `power`, k is the square root of the number of users, held from 10 to 100.

    Parameters
    ----------
    data : Interactions
        Who liked what.
    similarity : str or callable, default "cosine"
        "cosine", "jaccard", "sorensen", "diffusion" or "degree". Or a function
        ``f(rows, everyone)``: it gets the links of a block of users and of all users as CSR
        arrays, and returns their similarities, dense or sparse. Several threads may call it.
    features : list of str or dict, optional
        Compare users by these attributes, and not by their links. The similarity is the mean
        over the attributes, weighted if a dict gives weights; a missing value counts as 0.
        Categories and tags are compared by `similarity`, vectors by their cosine, and numbers
        and dates by ``exp(-gap / mean distance from the median)``.
    k : int, optional
        Each user keeps this many nearest others. Ties go to the lower id.
    fraction : float, optional
        In place of `k`: each user keeps ``floor(fraction * users)`` (Gan's lambda).
    threshold : float, optional
        Only similarities of at least this make edges (Gan's delta).
    power : float, optional
        An edge's weight is its similarity to this power (Gan's beta). It prunes nothing.
    self_loops : bool, default False
        Adds an edge from each user to themselves, on top of their neighbours.
    idf : float, optional
        For "cosine": an item that k users like counts ``k ** -idf``.
    lam : float, optional
        For "degree": Liu's lambda, -1 by default.
    client : dask.distributed.Client, optional
        A cluster to compute the similarities on.

    Returns
    -------
    networkx.Graph or networkx.DiGraph
        An edge u -> v says that v is a neighbour of u. It carries ``weight``, ``similarity`` and
        ``shared``, the number of items that both like. Nodes carry their number of ``links``,
        and ``G.graph`` records the rule. The graph is undirected when the rule is symmetric.
        One from `features` has no ``shared`` and no ``links``.

    References
    ----------
    .. [1] M. Gan, "Walking on a User Similarity Network towards Personalized Recommendations",
       PLoS ONE 9(12): e114662, 2014.
    .. [2] J.-G. Liu, T. Zhou, B.-H. Wang, Y.-C. Zhang and Q. Guo, "Degree correlation of bipartite
       network on personalized recommendation", Int. J. Mod. Phys. C 21(1): 137-147, 2010.

    Examples
    --------
    >>> import simnet as sn
    >>> data = sn.datasets.sample()
    >>> G = sn.user_network(data, k=30)
    >>> len(G[42]), G[42][150]["shared"]
    (30, 35)

    A similarity of your own, here the number of shared items:

    >>> G = sn.user_network(data, lambda rows, everyone: rows @ everyone.T, k=30)
    >>> G[42][150]["weight"]
    35.0

    Users of about the same age:

    >>> aged = data.with_attributes(users={"age": {1: 20, 2: 61, 3: 24, 4: 58}})
    >>> list(sn.user_network(aged, features=["age"], k=1)[1])
    [3]
    """
    return _whole_graph(data, "user", rule_among(locals()), features, client)


def item_network(
    data: Interactions,
    similarity: Similarity = "cosine",
    *,
    features: WeightedFeatures | None = None,
    k: int | None = None,
    fraction: float | None = None,
    threshold: float | None = None,
    power: float | None = None,
    self_loops: bool = False,
    idf: float | None = None,
    lam: float | None = None,
    client: Any = None,
) -> nx.Graph:
    """Build the item similarity network: `user_network` with users and items swapped.

    Parameters
    ----------
    data : Interactions
        Who liked what.
    similarity, features, k, fraction, threshold, power, self_loops, idf, lam
        The rule, as in `user_network`.
    client : dask.distributed.Client, optional
        A cluster to compute the similarities on.

    Returns
    -------
    networkx.Graph or networkx.DiGraph
        As from `user_network`. Nodes also carry their ``label``, if the data has labels.

    Examples
    --------
    >>> import simnet as sn
    >>> G = sn.item_network(sn.datasets.sample(), k=10)
    >>> len(G), len(G[31])
    (300, 10)
    """
    return _whole_graph(data, "item", rule_among(locals()), features, client)


def _whole_graph(
    data: Interactions, kind: str, rule: NetworkRule, features: WeightedFeatures | None, client: Any
) -> nx.Graph:
    with on_cluster(client):
        if features is not None:
            with blas_threads(1):
                return FeatureBuilder(data, kind, rule, features).described_network(data).to_graph()
        return whole_network(data, kind, rule).to_graph()


def whole_network(data: Interactions, kind: str, rule: NetworkRule) -> Network:
    """What `user_network` or `item_network` makes its graph from."""
    return described(NetworkBuilder(data, kind, rule).network(), data, kind)


def user_adjacency(
    data: Interactions,
    similarity: Similarity = "cosine",
    *,
    features: WeightedFeatures | None = None,
    k: int | None = None,
    fraction: float | None = None,
    threshold: float | None = None,
    power: float | None = None,
    self_loops: bool = False,
    idf: float | None = None,
    lam: float | None = None,
    client: Any = None,
) -> sp.csr_array:
    """Compute the weights of `user_network`, without the time and memory that a graph takes.

    Parameters
    ----------
    data : Interactions
        Who liked what.
    similarity, features, k, fraction, threshold, power, self_loops, idf, lam
        The rule, as in `user_network`.
    client : dask.distributed.Client, optional
        A cluster to compute the similarities on.

    Returns
    -------
    scipy.sparse.csr_array
        Users x users, in the order of ``data.users``. Row u holds u's neighbours.

    Examples
    --------
    >>> import simnet as sn
    >>> sn.user_adjacency(sn.datasets.sample(), k=30).shape
    (400, 400)
    """
    rule = rule_among(locals())
    with on_cluster(client):
        if features is not None:
            with blas_threads(1):
                return FeatureBuilder(data, "user", rule, features).weights().to_csr()
        builder = NetworkBuilder(data, "user", rule)
        weights = builder.weights().to_csr()
    setattr(weights, ARRAY_LINKS, builder.links.rows.lengths)
    return weights


def neighborhood(
    data: Interactions,
    user: Id,
    similarity: Similarity = "cosine",
    *,
    k: int | None = None,
    fraction: float | None = None,
    threshold: float | None = None,
    power: float | None = None,
    self_loops: bool = False,
    idf: float | None = None,
    lam: float | None = None,
) -> nx.Graph:
    """Build the part of `user_network` around one user, without building the rest.

    Parameters
    ----------
    data : Interactions
        Who liked what.
    user : id
        The user at the centre.
    similarity, k, fraction, threshold, power, self_loops, idf, lam
        The rule, as in `user_network`.

    Returns
    -------
    networkx.Graph or networkx.DiGraph
        The user, their neighbours, and every edge among them. ``G.graph["center"]`` is the user.

    Examples
    --------
    >>> import simnet as sn
    >>> len(sn.neighborhood(sn.datasets.sample(), 42, k=30))
    31
    """
    builder = NetworkBuilder(data, "user", rule_among(locals()))
    network = builder.neighborhood(row_of(data, "user", user))
    return described(network, data, "user").to_graph()


def prune(
    graph: nx.Graph,
    *,
    k: int | None = None,
    fraction: float | None = None,
    threshold: float | None = None,
    power: float | None = None,
) -> nx.Graph:
    """Copy a graph under tighter rules, with every node and attribute kept.

    Each edge is judged by its ``similarity``. One that has none is judged by its weight, less
    the power that the graph's own rule applied. Self-loops stay.

    Parameters
    ----------
    graph : networkx.Graph
        Any weighted network.
    k, fraction, threshold
        Which edges stay, as in `user_network`.
    power : float, optional
        New weights: each similarity to this power. By default the weights stay as they are.

    Returns
    -------
    networkx.Graph or networkx.DiGraph
        A new graph. It is directed if `graph` is, or if each node keeps only its nearest.

    Examples
    --------
    >>> import simnet as sn
    >>> G = sn.user_network(sn.datasets.sample(), k=30)
    >>> len(sn.prune(G, k=10)[42])
    10
    """
    rule = NetworkRule(k=k, fraction=fraction, threshold=threshold, power=power)
    if check_graph(graph).is_multigraph():
        raise ParameterError("Cannot prune a multigraph. Merge its parallel edges first.")
    network = Network.from_graph(graph, edge_attributes=("similarity", UNREAD))
    network = network.pruned(rule)
    if power is None:
        network = replace(network, edge_attributes={UNREAD: network.edge_attributes[UNREAD]})
    return network.to_graph()


def _most_similar(data: Interactions, kind: str, wanted: Id, rule: NetworkRule) -> pd.DataFrame:
    row = row_of(data, kind, wanted)
    nearest = NetworkBuilder(data, kind, rule).rows(np.array([row]))
    return neighbor_table(data, kind, row, nearest, "similarity")


def similar_users(
    data: Interactions,
    user: Id,
    n: int = 10,
    similarity: Similarity = "cosine",
    *,
    threshold: float | None = None,
    idf: float | None = None,
    lam: float | None = None,
) -> pd.DataFrame:
    """List the users most like one user, with no model.

    Parameters
    ----------
    data : Interactions
        Who liked what.
    user : id
        Whose neighbours to list.
    n : int, default 10
        The most to list.
    similarity, threshold, idf, lam
        As in `user_network`.

    Returns
    -------
    pandas.DataFrame
        ``user``, ``similarity`` and the number of ``shared`` items, the most similar first.

    Examples
    --------
    >>> import simnet as sn
    >>> sn.similar_users(sn.datasets.sample(), 42, n=3).shape
    (3, 3)
    """
    k = check_count("n", n)
    rule = NetworkRule(similarity=similarity, k=k, threshold=threshold, idf=idf, lam=lam)
    return _most_similar(data, "user", user, rule)


def similar_items(
    data: Interactions,
    item: Id,
    n: int = 10,
    similarity: Similarity = "cosine",
    *,
    threshold: float | None = None,
    idf: float | None = None,
    lam: float | None = None,
) -> pd.DataFrame:
    """List the items most like one item, with no model.

    Parameters
    ----------
    data : Interactions
        Who liked what.
    item : id or label
        Whose neighbours to list.
    n : int, default 10
        The most to list.
    similarity, threshold, idf, lam
        As in `user_network`.

    Returns
    -------
    pandas.DataFrame
        ``item``, its ``label``, ``similarity`` and the number of ``shared`` fans, the most
        similar first.

    Examples
    --------
    >>> import simnet as sn
    >>> list(sn.similar_items(sn.datasets.sample(), 31))
    ['item', 'label', 'similarity', 'shared']
    """
    k = check_count("n", n)
    rule = NetworkRule(similarity=similarity, k=k, threshold=threshold, idf=idf, lam=lam)
    return _most_similar(data, "item", item, rule)
