"""Find where the best few of many positive values end, without sorting them.

Every array here is read in whole lanes, so it needs room up to a multiple of 64.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from simnet._engine.kernels import lanes
from simnet._engine.kernels.jit import Whole, helper
from simnet._engine.kernels.lanes import LANES
from simnet._typing import Array

# Similarities that agree in all but their last 16 bits are tied: rounding must not decide.
_NOISE_BITS = 16
_HALF_NOISE = 1 << (_NOISE_BITS - 1)
JUST_BELOW = 1 - 2.0**-34
_HIGHEST_KEY = 2**63 - 1
_HALVINGS_AT_ONCE = 8
# So many rounds of halvings tell any two keys apart.
EXACTLY = 64 // _HALVINGS_AT_ONCE


@helper
def append_positions(bits: Any, start: int, out: Array, count: int) -> int:
    """Add `start` plus the position of each set bit to ``out[:count]``. Returns the new count.

    Two places are written whether or not there are bits for them: that is quicker than asking.
    """
    total = count + lanes.count_bits(bits)
    for slot in range(2):
        lane, bits = lanes.pop_lowest(bits)
        out[np.uint64(count + slot)] = start + lane
    count += 2
    while bits:
        lane, bits = lanes.pop_lowest(bits)
        out[np.uint64(count)] = start + lane
        count += 1
    return int(total)


@helper
def positions_at_least(values: Array, count: int, floor: float, out: Array) -> int:
    """List the positions of the `values` that reach `floor`. Those past `count` must not."""
    found = 0
    for start in range(0, count, LANES):
        found = append_positions(
            lanes.at_least(lanes.load(values, start), floor), start, out, found
        )
    return found


@helper
def _count_at_least(keys: Array, count: int, floor: int) -> int:
    reached = 0
    for start in range(0, count, LANES):
        bits = lanes.at_least(lanes.load(keys, start), floor)
        past_the_end = max(start + LANES - count, 0)
        reached += lanes.count_bits(bits << np.uint64(past_the_end))
    return reached


@helper
def cut_key(keys: Array, count: int, wanted: int, rounds: Whole) -> int:
    """Bisect for a key that exactly `wanted` of the keys reach, or else the highest that more do.

    No key is negative. If the `rounds` of eight halvings run out first, it errs low.
    """
    low = 0
    high = _HIGHEST_KEY
    for _ in range(rounds):
        # Closing in on the keys that are left ends the search at once if they all tie.
        lowest = high
        highest = low
        for slot in range(count):
            key = int(np.int64(keys[slot]))
            lowest = min(lowest, key if key >= low else high)
            highest = max(highest, key if key <= high else low)
        low = lowest
        high = highest
        for _ in range(_HALVINGS_AT_ONCE):
            if low >= high:
                return low
            middle = high - (high - low) // 2
            reached = _count_at_least(keys, count, middle)
            if reached == wanted:
                return middle
            low = middle if reached > wanted else low
            high = high if reached > wanted else middle - 1
    return low


@helper
def cut_and_ties(keys: Array, count: int, k: int) -> tuple[int, int]:
    """The best `k` keys are those above the cut, and this many of those equal to it."""
    if count <= k:
        return -1, 0
    cut = cut_key(keys, count, k, np.int64(EXACTLY))
    return cut, k - _count_at_least(keys, count, cut + 1)


@helper
def group_count(wanted: int) -> int:
    """Into how many groups to deal values, so that few groups hold two of the `wanted` best."""
    return (2 * wanted // LANES + 1) * LANES


@helper
def lower_bound(values: Array, count: int, wanted: int, shortlist: Array, keys: Array) -> float:
    """A bound that `wanted` of the `values` reach, from the maxima of twice as many groups.

    `keys` is the working array `shortlist`, seen as integers.
    """
    groups = group_count(wanted)
    if count < 2 * groups:
        return 0.0
    for first in range(0, groups, LANES):
        best = lanes.zeros(values)
        for start in range(first, count, groups):
            best = lanes.larger(lanes.load(values, start), best)
        lanes.store(shortlist, first, best)
    keys[0] = cut_key(keys, groups, wanted, np.int64(2))
    return float(shortlist[0]) * JUST_BELOW


@helper
def key_of(value: float) -> int:
    """An integer that orders as the positive `value` does, and is the same for values that tie."""
    return int((np.float64(value).view(np.int64) + _HALF_NOISE) >> _NOISE_BITS)


@helper
def least_to_beat(key: int) -> float:
    """The lowest value whose key is above this one."""
    return float(np.int64((key << _NOISE_BITS) + _HALF_NOISE).view(np.float64))
