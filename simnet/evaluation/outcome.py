"""What one model did on one split: its lists, and the ranks of the test links."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from simnet._engine.rows import Rows
from simnet._typing import Array
from simnet.interactions.data import Interactions


class Ranks(NamedTuple):
    """For each test link: where its item stands among those of its user. Ties share their mean."""

    score: Array
    among_controls: Array
    among_candidates: Array
    z: Array


@dataclass(frozen=True)
class Outcome:
    """The arrays from which every metric is computed.

    For a user, *candidates* are the items that may be recommended, which are usually those without
    a training link. *Controls* are the candidates without a test link.
    """

    train: Interactions
    test: Rows
    is_ranked: Array  # for each item, whether it may be a candidate
    candidates: Array  # for each user, how many there are
    n: int
    lists: Array  # users x n; -1 where a list is short
    hits: Array  # which list entries are test links
    found_ranks: Ranks | None  # None if no metric asked for them

    @property
    def ranks(self) -> Ranks:
        assert self.found_ranks is not None, "a metric that reads ranks must say `needs_ranks`"
        return self.found_ranks

    @property
    def user_degrees(self) -> Array:
        return self.train.links.rows.lengths

    @property
    def item_degrees(self) -> Array:
        return self.train.links.columns.lengths

    @property
    def controls(self) -> Array:
        """How many controls each user has."""
        return np.asarray(self.candidates - self.test.lengths)

    @cached_property
    def hit_counts(self) -> Array:
        """How many hits each user's list has."""
        return np.asarray(np.count_nonzero(self.hits, axis=1))

    @cached_property
    def listings(self) -> Array:
        """How many lists each item is in."""
        # Empty places are counted first, and dropped.
        return np.bincount(self.lists.ravel() + 1, minlength=self.test.width + 1)[1:]

    def cut(self, n: int) -> Outcome:
        """The outcome with shorter lists."""
        return replace(self, n=n, lists=self.lists[:, :n], hits=self.hits[:, :n])

    def of_links(self, user_values: Array) -> Array:
        """The value of each test link's user."""
        return user_values.repeat(self.test.lengths)

    def of_tested(self, user_values: Array) -> Array:
        """The values of the users with a test link, and NaN for the rest."""
        return np.where(self.test.lengths > 0, user_values, np.nan)

    def of_listed(self, item_values: Array) -> Array:
        """The value of each list entry's item, and NaN for an empty place."""
        return np.append(item_values, np.nan)[self.lists]

    def users_of(self, over: str) -> Array:
        """The user of each value of a metric that is measured `over` users, links or entries."""
        repeats = {"users": 1, "links": self.test.lengths, "entries": self.lists.shape[1]}
        return np.arange(len(self.lists)).repeat(repeats[over])
