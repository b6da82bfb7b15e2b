"""This checkout beside an older one, which ``--older FOLDER`` names. Each runs in its own process.

This file is also the program that both sides run, so its cases use only long-standing names.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import simnet as sn

LIST_LENGTH = 20


def _ndcg(lists: Any, held: sn.Interactions) -> float:
    wanted = held.matrix
    users = held.users.get_indexer(lists["user"])
    hits = wanted[users, held.items.get_indexer(lists["item"])]
    discounts = 1 / np.log2(np.arange(LIST_LENGTH) + 2)
    gains = np.bincount(users, hits * discounts[lists["rank"] - 1], wanted.shape[0])
    counts = np.minimum(np.diff(wanted.indptr), LIST_LENGTH)
    return float(np.mean(gains[counts > 0] / np.cumsum(discounts)[counts[counts > 0] - 1]))


def _timed(job: Callable[[], Any]) -> tuple[Any, list[float]]:
    wall = time.perf_counter()
    cpu = time.process_time()
    result = job()
    return result, [time.perf_counter() - wall, time.process_time() - cpu]


def _real(name: str) -> sn.Interactions:
    return sn.read_interactions(next(Path(os.environ["SIMNET_TEST_DATA"], name).glob("train.*")))


def _fit_and_lists(method: str, data: sn.Interactions, warm_up: sn.Interactions) -> list[float]:
    sn.method(method).fit(warm_up).recommend()  # loads the kernels
    train, held = sn.splits.holdout(data, 0.1)
    lists, seconds = _timed(lambda: sn.method(method).fit(train).recommend(n=LIST_LENGTH))
    return [*seconds, _ndcg(lists, held)]


def _generated(users: int) -> sn.Interactions:
    frame = sn.synthetic.ratings(users, 200_000, 20 * users)
    return sn.Interactions.from_frame(frame[["user", "item"]])


def default_method(users: int) -> list[float]:
    return _fit_and_lists("balanced", _generated(users), _generated(5000))


def low_rank(method: str) -> list[float]:
    train, held = sn.splits.holdout(_real("ml-1m"), 0.1)
    sn.method(method).fit(sn.datasets.sample())  # loads the kernels
    model, seconds = _timed(lambda: sn.method(method).fit(train))
    return [*seconds, _ndcg(model.recommend(n=LIST_LENGTH), held)]


def audience(name: str) -> list[float]:
    """After a first call. The older side takes about as long as everyone's lists."""
    data = _real(name)
    model = sn.method().fit(data)
    model.audience(data.items[0])
    items = data.items[1 :: len(data.items) // 5]
    _, seconds = _timed(lambda: [model.audience(item) for item in items])
    return [*np.divide(seconds, len(items)), np.nan]


CASES: dict[str, Callable[[], list[float]]] = {
    "svd, ml-1m": partial(low_rank, "svd"),
    "nmf, ml-1m": partial(low_rank, "nmf"),
    "audience, ml-1m": partial(audience, "ml-1m"),
    "audience, gowalla": partial(audience, "gowalla"),
    "default, 100,000 users": partial(default_method, 100_000),
    "default, a million users": partial(default_method, 1_000_000),
}


def _run_in(checkout: Path, case: str) -> list[float]:
    environment = os.environ | {"PYTHONPATH": str(checkout.resolve())}
    # -P keeps this file's folder off the path.
    command = [sys.executable, "-P", __file__, case]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, env=environment).stdout
    return list(json.loads(printed))


def run(options: argparse.Namespace) -> None:
    from benchmarks import harness  # the older side has another

    if options.older is None:
        raise SystemExit("This needs an older checkout: give --older FOLDER.")
    harness.real_folder()
    harness.print_header("Work", "Seconds", "Older", "Ratio", "CPU ratio", "nDCG", "Older nDCG")
    for case in CASES:
        if options.only in case:
            seconds, cpu, ndcg = _run_in(Path(__file__).parents[1], case)
            older, older_cpu, older_ndcg = _run_in(options.older, case)
            scores = ["-" if np.isnan(score) else f"{score:.5f}" for score in (ndcg, older_ndcg)]
            harness.print_row([case, seconds, older, older / seconds, older_cpu / cpu, *scores])


if __name__ == "__main__":
    print(json.dumps(CASES[sys.argv[1]]()))
