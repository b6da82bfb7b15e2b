"""Find where the best few of many positive values end, without sorting them."""

from __future__ import annotations

import numpy as np

from simnet._engine.kernels import lanes
from simnet._engine.kernels.jit import helper
from simnet._engine.kernels.lanes import LANES
from simnet._typing import Array

# Similarities that agree in all but their last 16 bits are tied: rounding must not decide.
_NOISE_BITS = 16
JUST_BELOW = 1 - 2.0**-34


@helper
def cut_key(keys: Array, count: int, wanted: int, rounds: int) -> int:
    """Bisect for a key that exactly `wanted` of the keys reach, or else the highest that more do.

    If the `rounds` run out first, it errs low.
    """
    low = high = keys[0]
    for slot in range(count):
        low, high = min(low, keys[slot]), max(high, keys[slot])
    while low < high and rounds:
        middle = high - (high - low) // 2
        reached = 0
        for slot in range(count):
            reached += keys[slot] >= middle
        if reached == wanted:
            return int(middle)
        low, high = (middle, high) if reached > wanted else (low, middle - 1)
        rounds -= 1
    return int(low)


@helper
def cut_and_ties(keys: Array, count: int, k: int) -> tuple[int, int]:
    """The best `k` keys are those above the cut, and this many of those equal to it."""
    if count <= k:
        return -1, 0
    cut, ties = cut_key(keys, count, k, 64), k
    for slot in range(count):
        ties -= keys[slot] > cut
    return cut, ties


@helper
def lower_bound(values: Array, count: int, wanted: int, shortlist: Array, keys: Array) -> float:
    """A bound that `wanted` of the `values` reach, from the maxima of twice as many groups.

    `keys` is the working array `shortlist`, seen as integers.
    """
    groups = (2 * wanted // LANES + 1) * LANES
    if count < 2 * groups:
        return 0.0
    for first in range(0, groups, LANES):
        best = lanes.zeros(values)
        for start in range(first, count, groups):
            best = lanes.larger(best, lanes.load(values, start))
        lanes.store(shortlist, first, best)
    keys[0] = cut_key(keys, groups, wanted, 20)
    return float(shortlist[0]) * JUST_BELOW


@helper
def key_of(value: float) -> int:
    return int((np.float64(value).view(np.int64) + (1 << _NOISE_BITS - 1)) >> _NOISE_BITS)
