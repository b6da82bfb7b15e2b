"""Two one-thread Dask workers against one."""

import argparse
import time

import distributed

import simnet as sn
from benchmarks import harness


def run(options: argparse.Namespace) -> None:
    large = sn.Interactions.from_frame(sn.synthetic.ratings(200_000, 10_700, 20_000_000))
    medium = sn.Interactions.from_frame(sn.synthetic.ratings(6000, 3700, 900_000))
    jobs = {
        "k=100 network, 200,000 users": lambda client: sn.user_adjacency(
            large, k=100, client=client
        ),
        "sweep, 10 points x 4 folds": lambda client: sn.sweep(
            "rwnn", "k", range(10, 101, 10), medium, 4, client=client
        ),
    }
    seconds: dict[str, list[float]] = {name: [] for name in jobs}
    for workers in (1, 2):
        settings = dict(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
        )
        with distributed.LocalCluster(**settings) as cluster, distributed.Client(cluster) as client:
            sn.cross_validate(["rwnn"], medium, 4, client=client)  # loads the kernels
            for name, job in jobs.items():
                started = time.perf_counter()
                job(client)
                seconds[name].append(time.perf_counter() - started)
    harness.print_header("Work", "One worker, s", "Two workers, s", "Ratio")
    for name, (one, two) in seconds.items():
        harness.print_row([name, one, two, one / two])
