"""The metrics. To add one, write its function and list it in `METRICS`.

For a user, *candidates* are the items without a training link, and *controls* are the
candidates without a test link.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from simnet._engine.rows import Rows
from simnet._typing import Array


@dataclass(frozen=True)
class Outcome:
    """What one model did on one split, with lists of length `n`."""

    n: int
    test: Rows
    user_degrees: Array
    item_degrees: Array
    lists: Array  # users x n; -1 where a list is short
    hits: Array  # which list entries are test links
    # For each test link:
    control_rank: Array
    candidate_rank: Array
    z: Array

    @property
    def candidates(self) -> Array:
        """The number of candidates of each test link's user."""
        return np.repeat(self.test.width - self.user_degrees, self.test.lengths)

    def of_tested(self, values: Array) -> Array:
        """`values` for the users with a test link, and NaN for the rest."""
        return np.where(self.test.lengths > 0, values, np.nan)

    def of_listed(self, item_values: Array) -> Array:
        """The value of each list entry."""
        return np.append(item_values, np.nan)[self.lists]

    def listings(self) -> Array:
        """How many lists each item is in."""
        return np.bincount(self.lists[self.lists >= 0], minlength=self.test.width)


def mean_relative_rank(outcome: Outcome) -> Array:
    """Gan's MRR: a test item's rank among the controls, over their number plus one."""
    controls = outcome.candidates - np.repeat(outcome.test.lengths, outcome.test.lengths)
    return np.asarray(outcome.control_rank / (controls + 1))


def ranking_score(outcome: Outcome) -> Array:
    """Liu's: a test item's rank among all the candidates, over their number."""
    return np.asarray(outcome.candidate_rank / outcome.candidates)


def precision(outcome: Outcome) -> Array:
    """Hits over the list length."""
    return outcome.of_tested(outcome.hits.sum(axis=1) / outcome.n)


def recall(outcome: Outcome) -> Array:
    """Hits over the user's test links."""
    return outcome.of_tested(outcome.hits.sum(axis=1) / np.maximum(outcome.test.lengths, 1))


def recall_enhancement(outcome: Outcome) -> Array:
    """Recall, as a multiple of a random list's."""
    return np.asarray(recall(outcome) * outcome.test.width / outcome.n)


def hit_rate(outcome: Outcome) -> Array:
    """1 if the list has a hit."""
    return outcome.of_tested(outcome.hits.sum(axis=1) > 0)


def ndcg(outcome: Outcome) -> Array:
    """Hits discounted by log2 of their place, over the most that a list could get."""
    discounts = 1 / np.log2(np.arange(outcome.hits.shape[1]) + 2)
    ideal = np.cumsum(discounts)[np.clip(outcome.test.lengths, 1, len(discounts)) - 1]
    return outcome.of_tested((outcome.hits * discounts).sum(axis=1) / ideal)


def personalization(outcome: Outcome) -> Array:
    """1 less the share of the list that another user's list has too, over all other users."""
    others = len(outcome.lists) - 1
    shared = np.nansum(outcome.of_listed(outcome.listings() - 1), axis=1)
    return np.asarray(1 - shared / (others * outcome.n)) if others else np.full(1, np.nan)


def novelty(outcome: Outcome) -> Array:
    """-log2 of the share of users who like a listed item."""
    return outcome.of_listed(-np.log2(np.maximum(outcome.item_degrees, 1) / len(outcome.lists)))


def popularity(outcome: Outcome) -> Array:
    """The number of users who like a listed item."""
    return outcome.of_listed(outcome.item_degrees)


def coverage(outcome: Outcome) -> Array:
    """1 for an item that is in some list."""
    return (outcome.listings() > 0).astype(np.float64)


def median_z(outcome: Outcome) -> Array:
    """How many standard deviations a test item's score is above its controls' mean."""
    return outcome.z


class Metric(NamedTuple):
    """A value for each test link, user, list entry or item; NaN ones are left out."""

    values: Callable[[Outcome], Array]
    over: Literal["links", "users", "entries", "items"]
    better: Literal["higher", "lower"] = "higher"
    average: Literal["mean", "median"] = "mean"

    def overall(self, outcome: Outcome) -> float:
        values = self.values(outcome)
        values = values[~np.isnan(values)]
        return float(getattr(np, self.average)(values)) if len(values) else np.nan


METRICS = {
    metric.values.__name__: metric
    for metric in (
        Metric(mean_relative_rank, "links", "lower"),
        Metric(ranking_score, "links", "lower"),
        Metric(precision, "users"),
        Metric(recall, "users"),
        Metric(recall_enhancement, "users"),
        Metric(hit_rate, "users"),
        Metric(ndcg, "users"),
        Metric(personalization, "users"),
        Metric(novelty, "entries"),
        Metric(popularity, "entries", "lower"),
        Metric(coverage, "items"),
        Metric(median_z, "links", average="median"),
    )
}
