"""The k=100 network of generated data in the Netflix Prize's shape."""

import argparse
import resource

import simnet as sn
from benchmarks import harness, scale


def run(options: argparse.Namespace) -> None:
    data = scale.generated(480_000, 17_800, 100_000_000)
    harness.print_header("Work", "Seconds", "Peak GB", "Notes")
    making = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    notes = f"{data.n_links:,} links; making the data peaked at {making:.1f} GB"
    scale.report("480,000 users: k=100 network", lambda: sn.user_adjacency(data, k=100), notes)
