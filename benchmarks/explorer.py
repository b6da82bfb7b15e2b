"""How long Python takes to answer the explorer. Sliders need no answer."""

import argparse
import json
import time

import numpy as np

import simnet as sn
from benchmarks import harness


def run(options: argparse.Namespace) -> None:
    harness.print_header("Data", "Exploring", "Action", "Median s", "Slowest s", "Largest view, kB")
    for name in options.data or harness.REAL[:2]:
        data = harness.split(name).train
        users = [data.user_degrees.idxmax(), *np.random.default_rng(0).choice(data.users, 30)]
        subjects = {
            "data": data,
            "balanced": sn.method().fit(data),
            "a k=100 walk": sn.RandomWalk(k=100).fit(data),
        }
        for label, subject in subjects.items():
            explorer = sn.explore(subject)
            actions = {"user": users} | (
                {"similarity": explorer.similarities[::-1]} if label == "data" else {}
            )
            for action, values in actions.items():
                times, sizes = [], []
                for value in values:
                    started = time.perf_counter()
                    setattr(explorer, action, value)
                    sizes.append(len(json.dumps(explorer.view)) / 1000)
                    times.append(time.perf_counter() - started)
                harness.print_row(
                    [
                        name,
                        label,
                        f"another {action}",
                        float(np.median(times)),
                        max(times),
                        max(sizes),
                    ]
                )
