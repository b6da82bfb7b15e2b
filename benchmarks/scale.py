"""Whole data sets, generated: MovieLens 10M's shape, a million users, and growth."""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp

import simnet as sn
from benchmarks import harness
from benchmarks.cases import K, N, similaripy_vote


def generated(users: int, items: int, links: int, skew: float = 0.9) -> sn.Interactions:
    """Data in which every generated row is a link."""
    return sn.Interactions.from_frame(
        sn.synthetic.ratings(users, items, links, skew=skew)[["user", "item"]]
    )


def report(label: str, job: object, notes: str = "") -> None:
    measured = harness.measure(job, warm=False)
    harness.print_row([label, measured.seconds, measured.megabytes / 1024, notes])


def _from_csv(threads: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "ratings.csv"
        harness.measure(
            lambda: sn.synthetic.ratings(70_000, 10_700, 11_700_000).to_csv(path, index=False),
            warm=False,
        )

        def ours(model: sn.Recommender) -> object:
            return model.fit(sn.read_interactions(path)).recommend(n=N)

        def peer() -> object:
            liked = pd.read_csv(path, engine="pyarrow").query("rating >= 3")
            links = sp.csr_matrix((np.ones(len(liked), np.float32), (liked["user"], liked["item"])))
            return similaripy_vote(
                links, links, verbose=False, format_output="csr", num_threads=threads
            )

        report("70,000 users, CSV to lists: default", partial(ours, sn.method()))
        report("70,000 users, CSV to lists: k=100 walk", partial(ours, sn.RandomWalk(k=K)))
        report("70,000 users, CSV to lists: similaripy user-kNN", peer)


def _default_method(users: int, items: int, links: int) -> None:
    data = generated(users, items, links)
    pairs = float((data.item_degrees.astype(float) ** 2).sum())
    held = (
        sum(
            part.nbytes for part in (*data.pairs[:3], *data.links.rows[:2], *data.links.columns[:2])
        )
        / 2**30
    )
    notes = f"{data.n_links:,} links, held in {held:.2f} GB more; {pairs:.2g} co-ratings"
    report(
        f"{users:,} users: default, fit and lists",
        lambda: sn.method().fit(data).recommend(n=N),
        notes,
    )


def run(options: argparse.Namespace) -> None:
    sn.cross_validate(["balanced", "rwnn"], sn.datasets.sample(), 2)  # loads the kernels
    harness.print_header("Work", "Seconds", "Peak GB", "Notes")
    if options.only in "csv":
        _from_csv(options.threads)
    if options.only in "million":
        for users in (100_000, 1_000_000):
            _default_method(users, 200_000, 20 * users)
