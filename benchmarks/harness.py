"""Data sets, and timing in a fresh process with its peak memory (Linux)."""

import multiprocessing
import os
import re
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import simnet as sn

REAL = ("ml-1m", "gowalla", "yelp2018")
GENERATED: dict[str, dict[str, Any]] = {
    "tiny": dict(users=300, items=400, size=9_000),
    "wide": dict(users=2_000, items=60_000, size=400_000),
    "tall": dict(users=25_000, items=600, size=400_000),
    "skewed": dict(users=12_000, items=12_000, size=400_000, skew=1.5),
}


class Measured(NamedTuple):
    seconds: float
    megabytes: float
    result: Any


def real_folder() -> Path:
    if not (folder := os.environ.get("SIMNET_TEST_DATA")):
        raise SystemExit("This needs the real data: set SIMNET_TEST_DATA (see CONTRIBUTING.md).")
    return Path(folder)


def split(name: str) -> sn.splits.Split:
    """A real set's published split, or 90/10 of a generated one."""
    if name in GENERATED:
        frame = sn.synthetic.ratings(**GENERATED[name])
        return sn.splits.holdout(sn.Interactions.from_frame(frame))
    if name == "movietweetings":
        return sn.splits.holdout(sn.read_interactions(real_folder() / name))
    files = (next((real_folder() / name).glob(f"{part}.tsv*")) for part in ("train", "test"))
    return sn.splits.given(*map(sn.read_interactions, files))


def _status_megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def measure(
    job: Callable[[], Any], digest: Callable[[Any], Any] = lambda result: None, *, warm: bool = True
) -> Measured:
    """The best time of `job` in a forked process, and the memory that its first run adds.

    It runs up to five times within a few seconds, and at least twice if it must be `warm`.
    """
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def child() -> None:
        Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
        before, times = _status_megabytes("VmRSS"), list[float]()
        while not times or (warm and (len(times) < 2 or (len(times) < 5 and sum(times) < 3))):
            result = None
            started = time.perf_counter()
            result = job()
            times.append(time.perf_counter() - started)
            if len(times) == 1:
                peak = _status_megabytes("VmHWM") - before
        sender.send(Measured(min(times), peak, digest(result)))

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    sender.close()
    measured: Measured = receiver.recv()
    process.join()
    return measured


def print_header(*names: str) -> None:
    print_row(names)
    print_row(["---"] * len(names))


def print_row(cells: Iterable[object]) -> None:
    texts = (
        f"{cell:,.0f}"
        if isinstance(cell, float) and cell >= 100
        else f"{cell:.3g}"
        if isinstance(cell, float)
        else str(cell)
        for cell in cells
    )
    print(f"| {' | '.join(texts)} |", flush=True)
