"""Communities beside igraph, and layouts beside openTSNE, on cosine networks with k=30.

``--only`` takes "communities", "layout" or "million". openTSNE runs once a data set.
"""

import argparse
import random

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.spatial import KDTree

import simnet as sn
from benchmarks import harness
from simnet.analysis.groups import find_communities
from simnet.analysis.positions import find_positions
from simnet.networks.network import Network

K = 30
SEEDS = range(5)


def share_kept(weights: sp.csr_array, points: np.ndarray) -> float:
    """The share of each node's 10 strongest edges that end among its 50 nearest points."""
    edges = weights.tocoo()
    order = np.lexsort((-edges.data, edges.row))
    strongest = order[np.arange(edges.nnz) - weights.indptr[edges.row] < 10]
    sources = edges.row[strongest]
    lengths = np.linalg.norm(points[sources] - points[edges.col[strongest]], axis=1)
    reach, _ = KDTree(points).query(points, [51])
    return float(np.mean(lengths <= reach[sources, 0] * (1 + 1e-9)))


def igraph_communities(graph: nx.Graph) -> igraph.VertexClustering:
    converted = igraph.Graph.from_networkx(graph)
    converted.to_undirected(combine_edges={"weight": "max"})
    return converted.community_leiden("modularity", weights="weight")


def tsne(weights: sp.csr_array, threads: int) -> np.ndarray:
    """openTSNE on the squared weights, with rows scaled to 1. Its spectral start can fail."""
    from openTSNE import TSNE
    from openTSNE.affinity import PrecomputedAffinities

    squares = weights.power(2)
    shares = sp.diags_array(1 / np.maximum(squares.sum(axis=1), 1e-300)) @ squares
    affinities = PrecomputedAffinities(sp.csr_matrix(shares + shares.T))
    method = TSNE(n_jobs=threads, random_state=0, initialization="random")
    return np.asarray(method.fit(affinities=affinities))


def compare_communities(name: str, graph: nx.Graph) -> None:
    ours = harness.measure(lambda: sn.analysis.communities(graph))
    theirs = harness.measure(lambda: igraph_communities(graph))
    found = [sn.analysis.communities(graph, seed=seed) for seed in SEEDS]
    our_quality = np.mean([sn.analysis.modularity(graph, members) for members in found])
    random.seed(0)  # igraph draws from this
    their_quality = np.mean([igraph_communities(graph).modularity for _ in SEEDS])
    print_case(name, "communities, igraph", ours, theirs, our_quality, their_quality)


def compare_layouts(name: str, graph: nx.Graph, threads: int) -> None:
    weights = Network.from_graph(graph, edge_attributes=()).weights
    ours = harness.measure(
        lambda: sn.analysis.layout(graph),
        lambda table: share_kept(weights, table[["x", "y"]].to_numpy()),
    )
    theirs = harness.measure(
        lambda: tsne(weights, threads), lambda points: share_kept(weights, points), warm=False
    )
    print_case(name, "layout, openTSNE", ours, theirs, ours.result, theirs.result)


def print_case(name, case, ours, theirs, our_quality, their_quality) -> None:
    speed = [ours.seconds, theirs.seconds, theirs.seconds / ours.seconds]
    quality = [float(our_quality), float(their_quality), f"{our_quality / their_quality:.1%}"]
    harness.print_row([name, case, *speed, *quality])


def generated_network(size: int, k: int) -> Network:
    """Nodes in a shuffled order, with edges mostly within groups of 50 and of 20,000."""
    rng = np.random.default_rng(0)
    scope = rng.choice(np.array([50, 20_000, size], np.int32), (size, k), p=[0.5, 0.4, 0.1])
    place = rng.permutation(size).astype(np.int32)
    ends = place[:, None] // scope * scope + rng.integers(scope, dtype=np.int32)
    columns = np.argsort(place).astype(np.int32)[ends % size]
    values = rng.random((size, k)) + (scope == 50)
    starts = np.arange(size + 1, dtype=np.int32) * k
    weights = sp.csr_array((values.ravel(), columns.ravel(), starts), (size, size))
    weights.sum_duplicates()
    return Network(pd.RangeIndex(size), weights, directed=True).without_self_loops()


def map_a_million(k: int) -> None:
    network = generated_network(1_000_000, k)
    mapped = harness.measure(
        lambda: find_positions(network, find_communities(network)),
        lambda points: share_kept(network.weights, points),
        warm=False,
    )
    print(
        f"\nA million generated users, k={k}: communities and layout in {mapped.seconds:.0f} s and "
        f"{mapped.megabytes:,.0f} MB beside the network; {mapped.result:.3f} of neighbours kept."
    )


def run(options: argparse.Namespace) -> None:
    harness.print_header(
        "Data", "Case", "simnet s", "Peer s", "Times faster", "Quality", "Peer's", "Of the peer's"
    )
    for name in (options.data or harness.REAL) if options.only != "million" else ():
        graph = sn.user_network(harness.split(name).train, k=K)
        if options.only in "communities":
            compare_communities(name, graph)
        if options.only in "layout":
            compare_layouts(name, graph, options.threads)
    if options.only == "million" or not (options.only or options.data):
        map_a_million(K)
        map_a_million(100)
