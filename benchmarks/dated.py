"""The default method on dated data: accuracy on the future, speed beside ALS, and updates."""

import argparse
import time
import warnings
from itertools import pairwise

import numpy as np
import pandas as pd

import simnet as sn
from benchmarks import harness
from benchmarks.cases import Inputs, default_method

FILES = {
    "amazon-beauty": "amazon-beauty/interactions.csv.gz",
    "yelp-2019": "yelp-2019/interactions.csv.gz",
    "ml-100k": "ml-100k/u.data",
    "ciao": "ciao/ratings.csv.gz",
    "movietweetings": "movietweetings",
}
NEXT_WEEKS = ("movietweetings", "online-retail", *list(FILES)[:4], "complete-journey")
REPEATS = ("online-retail", "complete-journey")


def events(name: str) -> pd.DataFrame:
    """The liked events of a data set, in order of time."""
    folder = harness.real_folder()
    if name in FILES:
        frame = sn.read_interactions(folder / FILES[name]).to_frame()
    elif name == "online-retail":
        frame = pd.read_csv(folder / name / f"{name}.csv.gz", parse_dates=["InvoiceDate"])
        frame = frame.query("Quantity > 0").dropna(subset="CustomerID")
        frame = frame[["CustomerID", "StockCode", "InvoiceDate"]]
    else:
        frame = pd.read_parquet(folder / name / "transactions.parquet").query("quantity > 0")
        frame = frame[frame.groupby("product_id")["household_id"].transform("nunique") >= 20]
        frame = frame[["household_id", "product_id", "transaction_timestamp"]]
    frame = frame[["user", "item", "timestamp"]] if name in FILES else frame
    frame = frame.set_axis(["user", "item", "timestamp"], axis=1)
    return frame.sort_values("timestamp", kind="stable", ignore_index=True)


def ndcg(model: object, train: sn.Interactions, test: sn.Interactions) -> float:
    """nDCG@20 of the users who have a training link."""
    users = sn.assess(model, train, test, metrics="ndcg").per_user()
    return float(users.query("degree > 0")["ndcg"].mean())


def _future(name: str, repeats: bool, options: argparse.Namespace) -> None:
    frame = events(name) if repeats else events(name).drop_duplicates(["user", "item"])
    train, test = sn.splits.by_time(sn.Interactions.from_frame(frame), 0.1, repeats=repeats)
    validation = sn.splits.by_time(train, 0.1, repeats=repeats)
    baseline = sn.tune("buy_again" if repeats else "trending", train, validation=validation).model
    ours, timeless, tuned = (
        ndcg(model, train, test) for model in (sn.method(), sn.method(time=False), baseline)
    )
    cells = [f"{value:.4f}" for value in (ours, timeless, tuned)]
    label = name + ", repeats" * repeats
    harness.print_row([label, *cells, f"{ours / timeless:.3f}", f"{ours / tuned:.3f}"])


def _next_item() -> None:
    """The published protocol: fit without each user's last two links, and give the second last."""
    frame = pd.read_csv(harness.real_folder() / FILES["amazon-beauty"])
    from_end = frame.groupby("user").cumcount(ascending=False)
    known = sn.Interactions.from_frame(frame[from_end > 0])
    train = sn.Interactions.from_frame(frame[from_end > 1])
    validation = sn.splits.given(train, sn.Interactions.from_frame(frame[from_end == 1]))
    tuned = sn.tune(known, n=10, metrics="ndcg", validation=validation).model
    last = frame[from_end == 0].set_index("user")["item"]
    histories = frame[(from_end > 0) & frame["item"].isin(train.items)].groupby("user")
    for label, model in (("time=False", sn.method(time=False)), ("tuned", tuned)):
        model = model.with_settings().fit(train)
        gains = []
        for user, history in histories:
            lists = model.recommend_for(history)
            ranks = lists["rank"][lists["item"] == last[user]]
            gains.append((1 / np.log2(ranks + 1)).sum())
        harness.print_row(
            [f"amazon-beauty, next item, nDCG@10, {label}", f"{sum(gains) / len(last):.4f}"]
        )


def _speed(name: str, repeats: bool, options: argparse.Namespace) -> None:
    frame = events(name) if repeats else events(name).drop_duplicates(["user", "item"])
    train = sn.Interactions.from_frame(frame[: int(0.9 * len(frame))])
    case = default_method(Inputs(train, train, options.threads))
    ours, peer = (harness.measure(job).seconds for job in (case.ours, *case.peers.values()))
    harness.print_row([name + ", repeats" * repeats, ours, peer, peer / ours])


def _updates(label: str, frame: pd.DataFrame) -> None:
    """Ten updates of 1% each, then a test on the last tenth of the rows."""
    cuts = (len(frame) * 0.9 / 1.01 ** np.arange(10, -1, -1)).astype(int)
    model = sn.method().fit(sn.Interactions.from_frame(frame[: cuts[0]]))
    seconds = []
    for start, stop in pairwise(cuts):
        started = time.perf_counter()
        model = model.update(frame[start:stop])
        seconds.append(time.perf_counter() - started)
    started = time.perf_counter()
    refitted = sn.method().fit(model.data)
    fit_seconds = time.perf_counter() - started
    later = frame[cuts[-1] :]
    later = later[later["user"].isin(model.data.users) & later["item"].isin(model.data.items)]
    known = pd.MultiIndex.from_frame(frame[: cuts[-1]][["user", "item"]])
    later = later[~pd.MultiIndex.from_frame(later[["user", "item"]]).isin(known)]
    test = sn.Interactions.from_frame(later)
    kept = ndcg(model, model.data, test) / ndcg(refitted, model.data, test)
    usual = float(np.median(seconds))
    harness.print_row([label, usual, max(seconds), fit_seconds, fit_seconds / usual, f"{kept:.4f}"])


def run(options: argparse.Namespace) -> None:
    warnings.simplefilter("ignore")
    sn.method(time=True).fit(sn.datasets.sample()).recommend()  # loads the kernels
    cases = [(name, False) for name in NEXT_WEEKS] + [(name, True) for name in REPEATS]
    cases = [case for case in cases if not options.data or case[0] in options.data]
    if options.only in "future":
        harness.print_header("Data", "Default", "time=False", "Baseline", "Ratio", "To baseline")
        for name, repeats in cases:
            _future(name, repeats, options)
    if options.only in "next":
        _next_item()
    if options.only in "speed":
        harness.print_header("Data", "Fit and top 20, s", "implicit ALS, s", "Ratio")
        for name, repeats in cases:
            _speed(name, repeats, options)
    if options.only in "updates":
        harness.print_header("Data", "Update, s", "Slowest", "Fit, s", "Ratio", "nDCG, to a fit's")
        undated = sn.synthetic.ratings(100_000, 50_000, 2_000_000)[["user", "item"]]
        _updates("100,000 users, undated", undated.sample(frac=1, random_state=0))
        orders = sn.synthetic.shop(120_000, 20_000, 2_500_000).query("quantity > 0")
        orders = orders[["user", "item", "date"]]
        _updates("110,000 users, dated", orders.drop_duplicates(["user", "item"]))
        _updates("110,000 users, dated, with repeats", orders)
        for name in ("yelp-2019", "amazon-beauty"):
            _updates(f"{name}, undated", events(name)[["user", "item"]])
