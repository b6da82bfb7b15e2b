"""The built-in metrics. To add one, write its function and list it in `METRICS`.

Each gives a value for every test link, user, list entry or item of an `Outcome`, which says
what *candidates* and *controls* are.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from simnet._typing import Array
from simnet.evaluation.outcome import Outcome

Better = Literal["higher", "lower"]


def mean_relative_rank(outcome: Outcome) -> Array:
    """Gan's MRR: a test item's rank among the controls, over their number plus one."""
    return np.asarray(outcome.ranks.among_controls / outcome.of_links(outcome.controls + 1))


def ranking_score(outcome: Outcome) -> Array:
    """Liu's: a test item's rank among all the candidates, over their number."""
    return np.asarray(outcome.ranks.among_candidates / outcome.of_links(outcome.candidates))


def precision(outcome: Outcome) -> Array:
    """Hits over the list length."""
    return outcome.of_tested(outcome.hit_counts / outcome.n)


def recall(outcome: Outcome) -> Array:
    """Hits over the user's test links."""
    return outcome.of_tested(outcome.hit_counts / np.maximum(outcome.test.lengths, 1))


def recall_enhancement(outcome: Outcome) -> Array:
    """Recall, as a multiple of a random list's."""
    return np.asarray(recall(outcome) * outcome.is_ranked.sum() / outcome.n)


def hit_rate(outcome: Outcome) -> Array:
    """1 if the list has a hit."""
    return outcome.of_tested(outcome.hit_counts > 0)


def ndcg(outcome: Outcome) -> Array:
    """Hits discounted by log2 of their place, over the most that a list could get."""
    discounts = 1 / np.log2(np.arange(outcome.hits.shape[1]) + 2)
    most_hits = np.clip(outcome.test.lengths, 1, len(discounts))
    ideal = np.cumsum(discounts)[most_hits - 1]
    return outcome.of_tested((outcome.hits * discounts).sum(axis=1) / ideal)


def personalization(outcome: Outcome) -> Array:
    """1 less the share of the list that another user's list has too, over all other users."""
    others = len(outcome.lists) - 1
    if not others:
        return np.full(1, np.nan)
    shared = np.nansum(outcome.of_listed(outcome.listings - 1), axis=1)
    return np.asarray(1 - shared / (others * outcome.n))


def novelty(outcome: Outcome) -> Array:
    """-log2 of the share of users who like a listed item."""
    shares = np.maximum(outcome.item_degrees, 1) / len(outcome.lists)
    return outcome.of_listed(-np.log2(shares))


def popularity(outcome: Outcome) -> Array:
    """The number of users who like a listed item."""
    return outcome.of_listed(outcome.item_degrees)


def coverage(outcome: Outcome) -> Array:
    """1 for an item that is in some list."""
    return np.where(outcome.is_ranked, outcome.listings > 0, np.nan)


def median_z(outcome: Outcome) -> Array:
    """How many standard deviations a test item's score is above its controls' mean."""
    return outcome.ranks.z


def average_precision(outcome: Outcome) -> Array:
    """The precision up to each hit, summed, over the most hits that a list could have."""
    users, places = np.nonzero(outcome.hits)
    hits_so_far = np.arange(len(users)) - np.searchsorted(users, users) + 1
    totals = np.bincount(users, hits_so_far / (places + 1), len(outcome.hits))
    return outcome.of_tested(totals / np.clip(outcome.test.lengths, 1, outcome.n))


def reciprocal_rank(outcome: Outcome) -> Array:
    """1 over the place of the first hit, or 0 if the list has none."""
    first_place = outcome.hits.argmax(axis=1) + 1
    return outcome.of_tested((outcome.hit_counts > 0) / first_place)


def auc(outcome: Outcome) -> Array:
    """The share of a user's pairs of a test item and a control that are in the right order."""
    controls_ahead = outcome.ranks.among_controls - 1
    wrong = np.bincount(outcome.users_of("links"), controls_ahead, len(outcome.lists))
    pairs = outcome.test.lengths * outcome.controls
    return np.where(pairs > 0, 1 - wrong / np.maximum(pairs, 1), np.nan)


def users_without_links(outcome: Outcome) -> Array:
    """1 for a user who has a test link and no training link."""
    return np.where((outcome.test.lengths > 0) & (outcome.user_degrees == 0), 1.0, 0.0)


@dataclass(frozen=True)
class Metric:
    """A value for each test link, user, list entry or item. NaN values are left out."""

    name: str
    title: str
    values: Callable[[Outcome], Array]
    over: Literal["links", "users", "entries", "items"]
    # None for a count, which says nothing of the method.
    better: Better | None = "higher"
    average: Literal["mean", "median", "sum"] = "mean"
    # Ranks are among all of a user's candidates, so they cost a pass that lists do not need.
    needs_ranks: bool = False
    # Whether each user's value is a mean over the pairs that the user is in.
    is_pairwise: bool = False

    def overall(self, outcome: Outcome) -> float:
        values = self.values(outcome)
        values = values[~np.isnan(values)]
        return float(getattr(np, self.average)(values)) if len(values) else np.nan

    def user_totals(self, outcome: Outcome) -> tuple[Array, Array]:
        """The sum of each user's values, and their number."""
        values = self.values(outcome)
        known = ~np.isnan(values)
        values = np.where(known, values, 0.0)
        if self.over == "links":
            owners = outcome.users_of("links")
            users = len(outcome.lists)
            return np.bincount(owners, values, users), np.bincount(owners, known, users)
        if self.over == "entries":
            return values.sum(axis=1), known.sum(axis=1)
        return values, known.astype(np.int64)

    @property
    def is_of_lists(self) -> bool:
        """Whether it depends on the list length."""
        return not self.needs_ranks and self.better is not None

    def title_at(self, n: int | None) -> str:
        """The title, with the list length if that matters."""
        return f"{self.title}@{n}" if self.is_of_lists and n is not None else self.title


METRICS = {
    metric.name: metric
    for metric in (
        Metric(
            "mean_relative_rank",
            "Mean relative rank",
            mean_relative_rank,
            "links",
            "lower",
            needs_ranks=True,
        ),
        Metric("ranking_score", "Ranking score", ranking_score, "links", "lower", needs_ranks=True),
        Metric("precision", "Precision", precision, "users"),
        Metric("recall", "Recall", recall, "users"),
        Metric("recall_enhancement", "Recall enhancement", recall_enhancement, "users"),
        Metric("hit_rate", "Hit rate", hit_rate, "users"),
        Metric("ndcg", "nDCG", ndcg, "users"),
        Metric("personalization", "Personalization", personalization, "users", is_pairwise=True),
        Metric("novelty", "Novelty", novelty, "entries"),
        Metric("popularity", "Popularity", popularity, "entries", "lower"),
        Metric("coverage", "Coverage", coverage, "items"),
        Metric("median_z", "Median z", median_z, "links", average="median", needs_ranks=True),
        Metric("map", "MAP", average_precision, "users"),
        Metric("reciprocal_rank", "Reciprocal rank", reciprocal_rank, "users"),
        Metric("auc", "AUC", auc, "users", needs_ranks=True),
        Metric(
            "users_without_links", "Users without links", users_without_links, "users", None, "sum"
        ),
    )
}
