"""Lopsided data, on which the default fit must take time in proportion to the links."""

import argparse
from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

import simnet as sn
from benchmarks import harness

GROWTH = 4


def _at_random(users: int, items: int, links: int) -> sp.csr_array:
    random = np.random.default_rng(0)
    pairs = (random.integers(users, size=links), random.integers(items, size=links))
    return sp.csr_array((np.ones(links), pairs), (users, items))


def few_users(items: int) -> sp.csr_array:
    return _at_random(200, items, 2 * items)


def identical_users(users: int) -> sp.csr_array:
    return sp.csr_array(np.ones((users, 20)))


def near_identical_users(users: int) -> sp.csr_array:
    return sp.csr_array(np.random.default_rng(0).random((users, 40)) < np.repeat([0.95, 0.03], 20))


def one_likes_everything(users: int) -> sp.csr_array:
    return sp.vstack([_at_random(users, 3 * users, 12 * users), np.ones((1, 3 * users))], "csr")


def everyone_likes_one(users: int) -> sp.csr_array:
    return sp.hstack([_at_random(users, 3 * users, 12 * users), np.ones((users, 1))], "csr")


# Each shape, and its larger size.
SHAPES: dict[str, tuple[Callable[[int], sp.csr_array], int]] = {
    "200 users, many items": (few_users, 1_000_000),
    "identical users": (identical_users, 50_000),
    "near-identical users": (near_identical_users, 50_000),
    "a user who likes everything": (one_likes_everything, 100_000),
    "an item that everyone likes": (everyone_likes_one, 100_000),
}


def _fit(links: sp.csr_array) -> harness.Measured:
    data = sn.Interactions.from_matrix((links > 0).astype(float))
    return harness.measure(lambda: sn.method().fit(data), warm=False)


def run(options: argparse.Namespace) -> None:
    # Loads the kernels of the shortlist and of sparse rows too.
    sn.method().fit(sn.Interactions.from_matrix((everyone_likes_one(30_000) > 0).astype(float)))
    harness.print_header("Data", "Size", "Seconds", f"Times that of 1/{GROWTH}", "Peak GB")
    for name, (make, size) in SHAPES.items():
        if options.only in name:
            small = _fit(make(size // GROWTH))
            large = _fit(make(size))
            growth = large.seconds / small.seconds
            harness.print_row([name, f"{size:,}", large.seconds, growth, large.megabytes / 1024])
