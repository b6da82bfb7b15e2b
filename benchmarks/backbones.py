"""Backbones beside bicm's, and alone on data whose pairs bicm cannot hold."""

import argparse
import contextlib
import io
from functools import partial

import numpy as np

import simnet as sn
from benchmarks import harness

FILES = {
    "ml-100k": "ml-100k/u.data",
    "ml-1m": "ml-1m/ratings.dat",
    "gowalla": "gowalla/train.tsv.gz",
    "yelp2018": "yelp2018/train.tsv.gz",
}
WITH_PEER = ("ml-100k", "tiny")


def _by_bicm(data: sn.Interactions, threads: int) -> set[frozenset[object]]:
    import bicm

    with contextlib.redirect_stdout(io.StringIO()):
        graph = bicm.BipartiteGraph(biadjacency=data.matrix.toarray().astype(np.uint8))
        pairs = graph.get_rows_projection(
            alpha=0.05, method="poisson", threads_num=threads, progress_bar=False, fmt="edgelist"
        )
    users = data.users.tolist()
    return {frozenset((users[first], users[second])) for first, second in pairs}


def run(options: argparse.Namespace) -> None:
    sn.backbone(sn.datasets.sample(), "hypergeometric")  # loads the kernels
    harness.print_header("Data", "Null", "Edges", "simnet s", "MB", "bicm s", "Ratio", "Agree")
    for name in options.data or FILES:
        if name in FILES:
            data = sn.read_interactions(harness.real_folder() / FILES[name])
        else:
            data = harness.split(name).train
        for null in ("sdsm", "hypergeometric", "disparity"):
            if options.only not in null:
                continue
            job = partial(sn.backbone, data, null)
            ours = harness.measure(job, lambda graph: graph.number_of_edges())
            peer_cells: list[object] = ["-"] * 3
            if null == "sdsm" and name in WITH_PEER:
                peer_job = partial(_by_bicm, data, options.threads)
                peer = harness.measure(peer_job, lambda edges: edges, warm=False)
                agree = peer.result == set(map(frozenset, job().edges))
                peer_cells = [peer.seconds, peer.seconds / ours.seconds, "yes" if agree else "NO"]
            cells = [f"{ours.result:,}", ours.seconds, round(ours.megabytes), *peer_cells]
            harness.print_row([name, null, *cells])
