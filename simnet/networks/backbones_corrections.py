"""Corrections for many tests, each as the largest p-value that still counts as significant."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from simnet._typing import Array

CORRECTIONS = ("none", "bonferroni", "holm", "fdr")
# Positive floats order as their bits do. Without the last 45, a p-value is rounded down by
# under 1%, to one of a few thousand levels that matter.
_DROPPED_BITS = 45


def _level_of(p_values: Array | float) -> Array:
    return np.asarray(p_values, np.float64).view(np.int64) >> _DROPPED_BITS


@dataclass(frozen=True)
class Correction:
    """One of `CORRECTIONS`, at the level `alpha`, for this many `tests`."""

    name: str
    alpha: float
    tests: int

    @property
    def is_stepwise(self) -> bool:
        """Whether the cutoff depends on the p-values."""
        return self.name in ("holm", "fdr")

    @property
    def strictest(self) -> float:
        """Bonferroni's cutoff. Every correction accepts what lies below it."""
        return self.alpha / max(self.tests, 1)

    def cutoff(self, p_values: Array) -> float:
        """The cutoff, from all the p-values up to some bound that is at least the cutoff."""
        return self._cutoff(*np.unique(p_values, return_counts=True))

    def tally(self, p_values: Array) -> Array:
        """How many of the p-values lie at each level up to `alpha`. Tallies can be added up."""
        lowest = _level_of(self.strictest)
        levels = np.maximum(_level_of(p_values[p_values <= self.alpha]) - lowest, 0)
        return np.bincount(levels, minlength=int(_level_of(self.alpha) - lowest) + 1)

    def bound(self, tally: Array) -> tuple[float, float]:
        """From a tally, a little more than the cutoff and than the number of tests that pass.

        Lower p-values never lower a cutoff, and the tally has them rounded down.
        """
        levels = _level_of(self.strictest) + np.arange(len(tally))
        rounded = (levels << _DROPPED_BITS).view(np.float64)
        cutoff = self._cutoff(rounded[tally > 0], tally[tally > 0])
        return cutoff, float(tally[rounded <= cutoff].sum())

    def _cutoff(self, ascending: Array, counts: Array) -> float:
        if not self.is_stepwise:
            return self.alpha if self.name == "none" else self.strictest
        ranks = np.cumsum(counts)
        if self.name == "fdr":
            # Benjamini and Hochberg step up: the last p-value under the line carries the others.
            line = self.alpha * np.minimum(ranks / max(self.tests, 1), 1)
            return float(line[ascending <= line].max(initial=self.strictest))
        # Holm steps down, and stops at the first p-value that fails.
        tests_left = np.maximum(self.tests - (ranks - counts), 1)
        fails = ascending > self.alpha / tests_left
        passed = counts[: np.argmax(fails)].sum() if fails.any() else counts.sum()
        return float(self.alpha / max(self.tests - passed, 1))
