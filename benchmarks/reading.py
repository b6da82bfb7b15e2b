"""Reading dated rows against plain pandas, extending data, and splitting it by time."""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import simnet as sn
from benchmarks import harness

ROWS = 1_000_000
SPELLINGS = {"ISO dates": "%Y-%m-%d %H:%M:%S", "d/m/Y dates": "%d/%m/%Y %H:%M:%S"}


def dated_ratings(size: int) -> pd.DataFrame:
    frame = sn.synthetic.ratings(size // 20, size // 50, size)
    frame["timestamp"] = pd.to_datetime(frame["timestamp"], unit="s")
    return frame.sort_values("timestamp", ignore_index=True)


def with_pandas(path: Path, spelling: str | None) -> int:
    """Read, de-duplicate and factorize. With no `spelling`, the dates stay text."""
    frame = pd.read_csv(path, parse_dates=["timestamp"] if spelling else None, date_format=spelling)
    frame = frame.drop_duplicates(["user", "item"], keep="last")
    for side in ("user", "item"):
        pd.factorize(frame[side])
    return int(np.count_nonzero(frame["rating"] >= 3))


def _reading(folder: Path, only: str) -> None:
    frame = dated_ratings(ROWS)
    harness.print_header(
        "Read a million rows", "simnet, s", "pandas, s", "pandas, dates as text, s"
    )
    for name, spelling in SPELLINGS.items():
        if only not in name:
            continue
        path = folder / "ratings.csv"
        frame.to_csv(path, index=False, date_format=spelling)
        ours = harness.measure(partial(sn.read_interactions, path), lambda data: data.n_links)
        peer = harness.measure(partial(with_pandas, path, spelling), int)
        as_text = harness.measure(partial(with_pandas, path, None), int)
        if ours.result != peer.result:
            raise SystemExit(f"{name}: {ours.result} links against pandas' {peer.result}.")
        harness.print_row([name, ours.seconds, peer.seconds, as_text.seconds])


def _events(folder: Path, only: str) -> None:
    orders = sn.synthetic.shop(100_000, 6_000, 2 * ROWS)
    orders.to_csv(folder / "orders.csv", index=False)
    known = len(orders) * 100 // 101
    data = sn.Interactions.from_frame(orders[:known])
    fewer = sn.Interactions.from_frame(orders[:300_000])
    jobs = {
        "read 2 million events": partial(sn.read_interactions, folder / "orders.csv"),
        "extend them by 1%": partial(data.extend, orders[known:]),
        "split 300,000 events by time": lambda: list(sn.splits.by_time(fewer)),
    }
    print()
    harness.print_header("Events", "Seconds")
    for name, job in jobs.items():
        if only in name:
            harness.print_row([name, harness.measure(job).seconds])


def run(options: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        _reading(Path(folder), options.only)
        _events(Path(folder), options.only)
