"""Ways to divide links into a training part and a test part, on one catalogue."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from simnet._typing import Array
from simnet.errors import InputError, ParameterError, SimnetWarning, check_count, check_number
from simnet.interactions.data import Interactions, check_data, on_one_catalogue
from simnet.interactions.reading.pairs import pair_keys


@dataclass(frozen=True, eq=False, repr=False)
class Split:
    """A training and a test part. Unpack it as ``train, test = split``.

    The functions of this module make it. The parts are made on request,
    so that many folds take little memory.
    """

    train_source: Interactions
    test_source: Interactions
    in_train: Array | None
    in_test: Array

    @property
    def train(self) -> Interactions:
        if self.in_train is None:
            return self.train_source
        return self.train_source.with_pairs(self.in_train, "the training part")

    @property
    def test(self) -> Interactions:
        return self.test_source.with_pairs(self.in_test, "the test part")

    def __iter__(self) -> Iterator[Interactions]:
        return iter((self.train, self.test))

    def __repr__(self) -> str:
        return f"<Split: {self.train.n_links:,} training links, {self.in_test.sum():,} test links>"


def _split(data: Interactions, left_out: Array, advice: str) -> Split:
    """Test on the links among the pairs `left_out`, and train on the other pairs."""
    tested = left_out & data.pairs.is_link
    if not 0 < tested.sum() < data.n_links:
        part = "training" if tested.any() else "test"
        raise ParameterError(
            f"This split of {data.n_links:,} links leaves no {part} link. {advice}"
        )
    return Split(data, data, ~left_out, tested)


def _shuffled_places(data: Interactions, seed: int) -> Array:
    """Each link's place in a random order, and -1 for the other pairs."""
    places = np.full(len(check_data(data).pairs.is_link), -1, np.int64)
    random = np.random.default_rng(check_count("seed", seed, 0))
    places[data.pairs.is_link] = random.permutation(data.n_links)
    return places


def kfold(data: Interactions, folds: int = 10, seed: int = 0) -> list[Split]:
    """Partition the links at random. Each split tests on one part and trains on the rest."""
    places = _shuffled_places(data, seed)
    if check_count("folds", folds, 2) > data.n_links:
        raise ParameterError(
            f"Cannot make {folds:,} folds of {data.n_links:,} links. Give 2 to {data.n_links:,}."
        )
    fold_of = np.where(places < 0, -1, places % folds)
    return [_split(data, fold_of == fold, "") for fold in range(folds)]


def holdout(data: Interactions, share: float = 0.1, seed: int = 0) -> Split:
    """Test on a random `share` of the links."""
    places = _shuffled_places(data, seed)
    count = max(round(check_number("share", share, above=0, most=1) * data.n_links), 1)
    return _split(data, (places >= 0) & (places < count), "Give a lower share.")


def _times(data: Interactions) -> Array:
    times = check_data(data).pairs.times
    if times is None:
        problem = "the data has none"
    elif np.isnan(linked := times[data.pairs.is_link]).any():
        problem = f"{np.isnan(linked).sum():,} links have none"
    elif linked.min() == linked.max():
        problem = f"every one is {linked[0]:g}"
    else:
        return times
    raise InputError(
        f"A split by time needs timestamps, and {problem}. "
        "Choose their column with timestamp=, or split at random."
    )


def by_time(data: Interactions, share: float = 0.1, *, at: Any = None) -> Split:
    """Test on the latest `share` of the links, or on those from the time `at` on.

    Links made at the same moment stay together. `at` is a number in the data's own unit, or
    a date if the data holds dates or seconds since 1970.
    """
    times = _times(data)
    if at is None:
        ordered = np.sort(times[data.pairs.is_link])
        count = max(round(check_number("share", share, above=0, most=1) * len(ordered)), 1)
        at = max(ordered[-count], ordered[np.searchsorted(ordered, ordered[0], "right")])
    elif not isinstance(at, Real):
        try:
            at = pd.Timestamp(at).timestamp()
        except (TypeError, ValueError):
            raise ParameterError(f"at must be a number or a date; got {at!r}.") from None
    span = f"Times run from {np.nanmin(times):.0f} to {np.nanmax(times):.0f}."
    return _split(data, times >= at, span)


def leave_last(data: Interactions, n: int = 1, seed: int = 0) -> Split:
    """Test on the last `n` links of each user who has more. Equal times fall at random."""
    times, links = _times(data), np.flatnonzero(data.pairs.is_link)
    users, rows = data.pairs.user_at[links], data.links.rows
    order = np.lexsort((_shuffled_places(data, seed)[links], times[links], users))
    from_end = rows.indptr[users + 1] - np.arange(len(links))
    left_out = np.zeros(len(times), bool)
    left_out[links[order]] = (from_end <= check_count("n", n)) & (rows.lengths[users] > n)
    return _split(data, left_out, f"No user has more than {n} links.")


def given(train: Interactions, test: Interactions) -> Split:
    """Your own two tables, over the union of their users and items.

    A test link that is also a training link cannot be recommended, and is left out.
    """
    train, test = on_one_catalogue(check_data(train), check_data(test))
    width, links = len(train.items), train.pairs.take(train.pairs.is_link)
    known = pair_keys(links.user_at, links.item_at, width)
    keys = pair_keys(test.pairs.user_at, test.pairs.item_at, width)
    repeated = test.pairs.is_link & (np.append(known, -1)[np.searchsorted(known, keys)] == keys)
    if repeated.sum() == test.n_links:
        raise InputError("Every test link is also a training link, so there is nothing to test.")
    if repeated.any():
        message = f"{repeated.sum():,} test links are also training links, and are not tested."
        warnings.warn(message, SimnetWarning, stacklevel=2)
    return Split(train, test, None, test.pairs.is_link & ~repeated)
