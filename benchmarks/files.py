"""Writing and reading networks and tables, beside igraph, NetworkX and pandas."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import networkx as nx

import simnet as sn
from benchmarks import harness

Job = Callable[[], Any]


def _through_igraph(graph: nx.Graph, path: Path) -> None:
    import igraph

    igraph.Graph.from_networkx(graph).write_graphml(str(path))


def _network_cases(graph: nx.Graph, folder: Path) -> dict[str, tuple[Job, str, Job]]:
    stored = folder / "stored.graphml"
    out = folder / "out.graphml"
    sn.write_graphml(graph, stored)
    igraphs = ("igraph's GraphML", lambda: _through_igraph(graph, out))
    return {
        "write GraphML": (lambda: sn.write_graphml(graph, out), *igraphs),
        "write GEXF": (lambda: sn.write_network(graph, out.with_suffix(".gexf")), *igraphs),
        "read GraphML": (
            lambda: sn.read_graphml(stored),
            "NetworkX",
            lambda: nx.read_graphml(stored),
        ),
    }


def _table_cases(data: sn.Interactions, folder: Path) -> dict[str, tuple[Job, str, Job]]:
    """About a million rows of lists. pandas rounds floats to 15 digits, where we keep all."""
    lists = sn.RandomWalk(k=20).fit(data).recommend(n=max(10**6 // len(data.users), 1))
    titled = lists.assign(label="The title of item " + lists["item"].astype(str))

    def case(table: Any, suffix: str) -> tuple[Job, str, Job]:
        out = folder / f"out{suffix}"
        options = {"orient": "records", "lines": suffix == ".jsonl", "double_precision": 15}
        return lambda: sn.write_table(table, out), "pandas", lambda: table.to_json(out, **options)

    return {
        "write JSON": case(lists, ".json"),
        "write JSON, with titles": case(titled, ".json"),
        "write JSON lines, with titles": case(titled, ".jsonl"),
    }


def run(options: argparse.Namespace) -> None:
    harness.print_header("Data", "Case", "Our s", "Our MB", "Peer", "Its s", "Its MB", "Ratio")

    def report(name: str, cases: dict[str, tuple[Job, str, Job]]) -> None:
        for case, (our_job, peer, their_job) in cases.items():
            if options.only in case:
                ours = harness.measure(our_job)
                theirs = harness.measure(their_job)
                ratio = theirs.seconds / ours.seconds
                harness.print_row([name, case, *ours[:2], peer, *theirs[:2], ratio])

    for name in options.data or harness.REAL[:2]:
        data = harness.split(name).train
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            graph = sn.user_network(data, k=30)
            report(f"{name}, k=30", _network_cases(graph, folder))
            report(f"{name}, k=30 undirected", _network_cases(graph.to_undirected(), folder))
            del graph
            report(name, _table_cases(data, folder))
