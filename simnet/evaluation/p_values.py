"""The one-sided p-values of the tests in `comparison`, and a correction for many of them."""

from __future__ import annotations

import math

import numpy as np

from simnet._typing import Array

# The work of counting every order grows with the fourth power of this.
_MOST_VALUES_COUNTED = 120


def sign_p_value(wins: int, losses: int) -> float:
    """The chance of at least so many wins, if a win were as likely as a loss."""
    from scipy.stats import binom

    return float(binom.sf(wins - 1, wins + losses, 0.5))


def paired_p_value(gain: float, standard_error: float, users: int, differing: int) -> float:
    """Student's p-value for a mean `gain` above 0, over `users` of whom some are `differing`."""
    from scipy.special import stdtr

    if not differing or math.isnan(standard_error):
        return 1.0
    t = gain / standard_error if standard_error else math.copysign(math.inf, gain)
    # Student's approximation is too bold when few users differ: all may fall one way by chance.
    return max(float(stdtr(users - 1, -t)), 0.5**differing)


def rank_sum_p_value(first: Array, second: Array) -> float:
    """Wilcoxon's: the chance that a random part of all the values ranks as high as `first`."""
    from scipy.stats import mannwhitneyu, rankdata

    if not len(first) or not len(second):
        return math.nan
    if len(first) + len(second) > _MOST_VALUES_COUNTED:
        return float(mannwhitneyu(first, second, alternative="greater", method="asymptotic").pvalue)
    # SciPy's exact method assumes no ties. Tied values share a rank, whose double is whole.
    ranks = (2 * rankdata(np.concatenate([first, second]))).astype(np.int64)
    # ways[k, s]: in how many ways k of the ranks so far add up to s.
    ways = np.zeros((len(first) + 1, ranks.sum() + 1))
    ways[0, 0] = 1
    for rank in ranks:
        ways[1:, rank:] += ways[:-1, :-rank].copy()
    observed = ranks[: len(first)].sum()
    return min(float(ways[-1, observed:].sum() / ways[-1].sum()), 1.0)


def holm(p_values: Array) -> Array:
    """Holm's correction, which bounds the chance of even one false finding among all the tests."""
    order = np.argsort(p_values)
    tests_left = np.arange(len(p_values), 0, -1)
    corrected = np.empty(len(p_values))
    corrected[order] = np.maximum.accumulate(p_values[order] * tests_left)
    return np.minimum(corrected, 1.0)
