"""What named attributes add on real data, and what random ones cost."""

import argparse
import time
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

import simnet as sn
from benchmarks import harness
from simnet._typing import Array


def _citeulike() -> sn.Interactions:
    def lines(name: str) -> pd.Series:
        text = (harness.real_folder() / "citeulike-a" / name).read_text()
        return pd.Series([line.split()[1:] for line in text.splitlines()])

    links = lines("users.dat").explode().astype(int).rename_axis("user").reset_index(name="item")
    tags = lines("item-tag.dat").rename_axis("item").reset_index(name="tags")
    return sn.Interactions.from_frame(links).with_attributes(items=tags)


def _movielens() -> sn.Interactions:
    folder = harness.real_folder() / "ml-100k"
    data = sn.read_interactions(folder / "u.data")
    return data.with_attributes(users=folder / "u.user", items=folder / "u.item")


def _ciao() -> sn.Interactions:
    folder = harness.real_folder() / "ciao"
    ratings = pd.read_csv(folder / "ratings.csv.gz", dtype={"category": "category"})
    trust = pd.read_csv(folder / "trust.csv.gz", dtype={"trustee": str})
    return sn.Interactions.from_frame(ratings).with_attributes(
        users=trust.rename(columns={"truster": "user", "trustee": "trusts"}),
        items=ratings[["item", "category"]].drop_duplicates("item"),
    )


def _groceries() -> sn.Interactions:
    folder = harness.real_folder() / "complete-journey"
    data = sn.read_interactions(folder / "transactions.parquet", user="household_id")
    return data.with_attributes(
        users=folder / "demographics.parquet", items=folder / "products.parquet"
    )


# How to read each set, and the attributes to use: of its items, and of its users.
SETS: dict[str, tuple[Callable[[], sn.Interactions], list[str], list[str]]] = {
    "citeulike-a": (_citeulike, ["tags"], []),
    "ml-100k": (_movielens, ["genres"], ["age", "gender", "occupation"]),
    "ciao": (_ciao, ["category"], ["trusts"]),
    "complete-journey": (
        _groceries,
        ["manufacturer_id", "product_category", "product_type", "package_size"],
        ["age", "income", "household_size"],
    ),
}


def _with_noise(data: sn.Interactions) -> sn.Interactions:
    random = np.random.default_rng(0)
    users = {"user": data.users, "user_noise": random.choice(list("abcdefgh"), len(data.users))}
    tags = random.integers(300, size=(len(data.items), 4)).astype(str).tolist()
    items = {"item": data.items, "item_noise": tags}
    return data.with_attributes(users=pd.DataFrame(users), items=pd.DataFrame(items))


def _without(data: sn.Interactions, in_test: Array, items: Array | None = None) -> sn.splits.Split:
    return sn.splits._at_random(data, in_test, "", items)


def _splits(data: sn.Interactions, *, new_users: bool) -> Iterator[tuple[str, sn.splits.Split]]:
    yield "hold-out", sn.splits.holdout(data)
    is_new = data.items.to_numpy() % 5 == 0
    yield "new items", _without(data, is_new[data.pairs.item_at], np.flatnonzero(is_new))
    if new_users:
        yield "new users", _without(data, (data.users.to_numpy() % 5 == 0)[data.pairs.user_at])


def run(options: argparse.Namespace) -> None:
    sn.method().fit(sn.datasets.sample())  # loads the kernels
    columns = ("Links alone", "With attributes", "With noise", "Fit s, alone", "Fit s, with")
    harness.print_header("Data", "Test", *columns)
    for name in options.data or SETS:
        if name not in SETS:
            continue
        read, of_items, of_users = SETS[name]
        for test, split in _splits(_with_noise(read()), new_users=bool(of_users)):
            if options.only not in test:
                continue
            results = []
            seconds = []
            for features in (None, of_items + of_users, ["item_noise", "user_noise"]):
                started = time.perf_counter()
                model = sn.method(features=features).fit(split.train)
                seconds.append(time.perf_counter() - started)
                result = sn.evaluate(model, *split, metrics=["recall", "ndcg"])
                results.append(f"{result['recall']:.4f} / {result['ndcg']:.4f}")
            harness.print_row([name, test, *results, *seconds[:2]])
