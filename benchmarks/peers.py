"""simnet beside its peers, warm, on the same threads."""

import argparse
import gc
import os
import warnings

import numpy as np

import simnet as sn
from benchmarks import harness
from benchmarks.cases import Case, Inputs, all_cases


def _agree(ours: object, theirs: object, tolerance: float) -> bool:
    first, second = np.asarray(ours, float), np.asarray(theirs, float)
    return bool(np.abs(first - second).max() <= tolerance * np.abs(second).max())


def _compare(case: Case) -> tuple[list[object], bool]:
    digest = case.digest or (lambda _: None)
    ours = harness.measure(case.ours, digest)
    peers = {
        name: harness.measure(job, case.peer_digest or digest) for name, job in case.peers.items()
    }
    agreed = not case.digest or all(
        _agree(ours.result, peer.result, case.tolerance) for peer in peers.values()
    )
    name, best = min(peers.items(), key=lambda pair: pair[1].seconds)
    seconds, verdict = (
        best.seconds * case.scale,
        "-" if not case.digest else "yes" if agreed else "NO",
    )
    return [
        ours.seconds,
        name,
        seconds,
        seconds / ours.seconds,
        round(ours.megabytes),
        round(best.megabytes),
        verdict,
    ], agreed


def run(options: argparse.Namespace) -> None:
    warnings.simplefilter("ignore")
    real = harness.REAL if os.environ.get("SIMNET_TEST_DATA") else ()
    sn.cross_validate(["balanced", "rwnn", "usnn"], sn.datasets.sample(), 2)  # loads the kernels
    harness.print_header(
        "Data",
        "Work",
        "simnet s",
        "Fastest peer",
        "Peer s",
        "Ratio",
        "simnet MB",
        "Peer MB",
        "Agree",
    )
    disagreements = 0
    for data in options.data or (*real, *harness.GENERATED):
        for name, make in all_cases(Inputs(*harness.split(data), options.threads)):
            if options.only in name:
                case = make()
                gc.freeze()  # or a forked child's collector would copy the parent's graphs
                cells, agreed = _compare(case)
                gc.unfreeze()
                harness.print_row([data, name, *cells])
                disagreements += not agreed
    if disagreements:
        raise SystemExit(f"{disagreements} results differ from the peers'.")
