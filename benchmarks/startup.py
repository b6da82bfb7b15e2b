"""Whole commands, imports, and the one-off compilation."""

import argparse
import os
import subprocess
import sys
import tempfile
import time

from benchmarks import harness

_FIRST_CELL = """
import simnet as sn
data = sn.datasets.sample()
sn.RandomWalk().fit(data, sn.user_network(data)).recommend(42)
"""
_EVERY_KERNEL = """
import simnet as sn
data = sn.Interactions.from_frame(sn.synthetic.ratings(1500, 900, 45_000))
sn.prune(sn.method().fit(data).graph(), k=3)
sn.cross_validate(["balanced", "usnn", "usim", sn.RandomWalk(k=200), sn.RandomWalk(k=2)], data, 2)
for users in (1, None):
    for k in (2, 200):
        sn.RandomWalk(k=k).fit(data).recommend(users)
"""


def _seconds(arguments: list[str], folder: str, repeats: int = 3, **variables: str) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        subprocess.run(
            [sys.executable, *arguments],
            check=True,
            capture_output=True,
            cwd=folder,
            env=os.environ | variables,
        )
        times.append(time.perf_counter() - started)
    return min(times)


def run(options: argparse.Namespace) -> None:
    movielens = harness.real_folder().resolve() / "ml-1m"
    data = [str(movielens / "ratings.dat"), "--labels", str(movielens / "movies.dat")]
    harness.print_header("Command", "Seconds")
    with tempfile.TemporaryDirectory() as folder:
        for label, code in {
            "import simnet": "import simnet",
            "import networkx, pandas, scipy.sparse": "import networkx, pandas, scipy.sparse",
            "a first notebook cell: sample, graph, walk, list": _FIRST_CELL,
        }.items():
            harness.print_row([label, _seconds(["-c", code], folder)])
        for line in (
            "--help",
            "demo",
            "info",
            "recommend -o all.csv",
            "recommend --method rwnn -o all.csv",
            "explain --method rwnn --user 42 --item 318",
            "draw --user 42 -o user.png",
            "draw --user 42 -o user.html",
            "network -o users.graphml",
            "evaluate --holdout 0.1",
        ):
            command, *rest = line.split()
            arguments = [
                "-m",
                "simnet",
                command,
                *(data if command not in ("--help", "demo") else []),
                *rest,
            ]
            harness.print_row([f"simnet {line}", _seconds(arguments, folder, 2)])
        recommend = ["-m", "simnet", "recommend", *data, "-o", "all.csv"]
        first = _seconds(recommend, folder, 1, NUMBA_CACHE_DIR=f"{folder}/first")
        later = _seconds(recommend, folder, 2, NUMBA_CACHE_DIR=f"{folder}/first")
        harness.print_row([f"the first simnet recommend ({first / later:.1f}x a later one)", first])
        cold, warm = (
            _seconds(["-c", _EVERY_KERNEL], folder, 1, NUMBA_CACHE_DIR=folder) for _ in range(2)
        )
        harness.print_row(["compiling every kernel, once an install", cold - warm])
