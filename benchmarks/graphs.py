"""Making, pruning and saving graphs of about a million edges, beside the plain NetworkX way."""

import argparse
import heapq
import json
import tempfile
from functools import partial
from pathlib import Path

import networkx as nx

import simnet as sn
from benchmarks import harness


def _plain_bipartite(data: sn.Interactions) -> nx.Graph:
    links = data.to_frame()
    graph = nx.Graph()
    graph.add_nodes_from((("user", user) for user in data.users.tolist()), bipartite=0)
    graph.add_nodes_from((("item", item) for item in data.items.tolist()), bipartite=1)
    names = [name for name in links if name not in ("user", "item")]
    rows = zip(*(links[name].tolist() for name in ("user", "item", *names)), strict=True)
    graph.add_edges_from(
        (("user", user), ("item", item), dict(zip(names, values, strict=True)))
        for user, item, *values in rows
    )
    return graph


def _plain_nearest(graph: nx.DiGraph, k: int) -> nx.DiGraph:
    pruned = nx.DiGraph()
    pruned.add_nodes_from(graph.nodes(data=True))
    for node, edges in graph.adjacency():
        nearest = heapq.nlargest(k, edges.items(), key=lambda edge: edge[1]["weight"])
        pruned.add_edges_from((node, other, record) for other, record in nearest)
    return pruned


def _plain_threshold(graph: nx.DiGraph, threshold: float) -> nx.DiGraph:
    pruned = nx.DiGraph()
    pruned.add_nodes_from(graph.nodes(data=True))
    pruned.add_edges_from(edge for edge in graph.edges(data=True) if edge[2]["weight"] >= threshold)
    return pruned


def _plain_page(graph: nx.DiGraph, path: Path) -> None:
    """The graph as a page for D3 would hold it. Unlike ours, it has no communities or layout."""
    path.write_text(f"<script>{json.dumps(nx.node_link_data(graph, edges='links'))}</script>")


def run(options: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        _compare(options, Path(folder) / "page.html")


def _compare(options: argparse.Namespace, page: Path) -> None:
    harness.print_header("Data", "Case", "Our s", "NetworkX s", "Ratio")
    for name in options.data or harness.REAL[:2]:
        data = harness.split(name).train
        k = 10**6 // len(data.users)
        graph = sn.user_network(data, k=k)
        weights = sorted(weight for *_, weight in graph.edges(data="weight"))
        median = weights[len(weights) // 2]
        cases = {
            "bipartite_graph": (partial(sn.bipartite_graph, data), partial(_plain_bipartite, data)),
            "write_page": (
                partial(sn.write_page, graph, path=page),
                partial(_plain_page, graph, page),
            ),
            "prune to a third": (
                partial(sn.prune, graph, k=k // 3),
                partial(_plain_nearest, graph, k // 3),
            ),
            "prune at the median": (
                partial(sn.prune, graph, threshold=median),
                partial(_plain_threshold, graph, median),
            ),
        }
        for case, jobs in cases.items():
            if options.only in case:
                ours, plain = (harness.measure(job).seconds for job in jobs)
                harness.print_row([name, case, ours, plain, plain / ours])
