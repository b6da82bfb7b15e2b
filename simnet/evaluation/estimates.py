"""How far a metric's mean can be trusted, with users as the units that were sampled.

A user is tested in many folds, and may have many test links, so neither folds nor links are
independent. Each user's deviations from the mean are therefore added up first, and the standard
error comes from the spread of those sums: the cluster-robust estimate. On one split, for a metric
with one value a user, that is the plain standard error of a mean.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from simnet.errors import ParameterError, check_number
from simnet.evaluation.metrics import Metric
from simnet.evaluation.outcome import Outcome


def is_mean_of_users(metric: Metric) -> bool:
    """Whether the metric is a mean of values that each belong to a user."""
    return metric.average == "mean" and metric.over != "items"


def check_confidence(confidence: float) -> float:
    """Return a confidence level, which lies between 0 and 1."""
    if not 0 < check_number("confidence", confidence) < 1:
        raise ParameterError(f"confidence must lie between 0 and 1, as 0.95; got {confidence!r}.")
    return float(confidence)


class Estimate(NamedTuple):
    """A mean, or a difference of two, and each user's share of its error."""

    value: float
    influence: pd.Series

    def __sub__(self, other: Estimate) -> Estimate:
        return Estimate(self.value - other.value, self.influence.sub(other.influence, fill_value=0))

    @property
    def users(self) -> int:
        return len(self.influence)

    @property
    def standard_error(self) -> float:
        if self.users < 2:
            return np.nan
        squares = np.square(self.influence.to_numpy()).sum()
        return float(np.sqrt(squares * self.users / (self.users - 1)))

    def interval(self, confidence: float) -> tuple[float, float]:
        """Student's two-sided interval."""
        from scipy.special import stdtrit

        half_width = float(stdtrit(self.users - 1, (1 + confidence) / 2)) * self.standard_error
        return self.value - half_width, self.value + half_width


@dataclass(frozen=True)
class Tally:
    """Sums over some splits, for one metric of one method. Tallies add up with ``+``."""

    splits: int
    sum_of_means: float
    # By user id: the `total` and the `count` of the user's values, and the user's `influence`.
    users: pd.DataFrame

    @classmethod
    def of(cls, metric: Metric, outcome: Outcome) -> Tally:
        """The tally of one split. It has no users if the metric is no mean over them."""
        nobody = np.zeros(len(outcome.lists))
        totals, counts = (
            metric.user_totals(outcome) if is_mean_of_users(metric) else (nobody, nobody)
        )
        mean = totals.sum() / counts.sum() if counts.any() else metric.overall(outcome)
        influence = (totals - mean * counts) / max(counts.sum(), 1)
        if metric.is_pairwise:
            # A user moves everyone else's value as much again as their own.
            influence *= 2
        columns = {"total": totals, "count": counts, "influence": influence}
        users = pd.DataFrame(columns, outcome.train.users)[counts > 0]
        return cls(0, 0.0, users) if np.isnan(mean) else cls(1, float(mean), users)

    def __add__(self, other: Tally) -> Tally:
        users = self.users.add(other.users, fill_value=0)
        return Tally(self.splits + other.splits, self.sum_of_means + other.sum_of_means, users)

    def estimate(self) -> Estimate:
        """The mean of the splits' means, as `summarize` gives it."""
        if not self.splits:
            return Estimate(np.nan, self.users["influence"])
        return Estimate(self.sum_of_means / self.splits, self.users["influence"] / self.splits)

    def user_means(self) -> pd.Series:
        """Each user's mean over the splits in which they have a value."""
        return self.users["total"] / self.users["count"]

    def with_interval(self, metric: Metric, confidence: float) -> dict[str, float]:
        """The columns of a table: the mean and, if the metric has one, its interval."""
        estimate = self.estimate()
        if not is_mean_of_users(metric):
            return {metric.name: estimate.value}
        low, high = estimate.interval(confidence)
        return {metric.name: estimate.value, f"{metric.name}_low": low, f"{metric.name}_high": high}
