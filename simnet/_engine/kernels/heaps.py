"""The best few scores of each user, without sorting all their scores."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from simnet._engine.kernels import lanes
from simnet._engine.kernels.jit import entries, helper, kernel
from simnet._engine.kernels.lanes import LANES
from simnet._engine.kernels.selection import lower_bound
from simnet._engine.rows import Rows
from simnet._typing import Array

# Far more than rounding can add to a score in two steps.
_BELOW_ROUNDING = 0.999


class Heaps(NamedTuple):
    """The best entries so far of each row, as a heap with the worst first."""

    scores: Array
    ties: Array
    items: Array  # -1 for an empty place


class Choice(NamedTuple):
    """Which items may be listed, and which wins a tie."""

    priority: Array  # the higher wins; negative where an item is not allowed
    by_priority: Array  # the allowed items, the highest priority first
    shuffle: int  # if not 0, ties fall in a random order seeded by this, the user and the item


class Scratch(NamedTuple):
    """Working arrays, 64 longer than a row."""

    barred: Array  # between rows, true for the items that are not allowed
    values: Array
    shortlist: Array
    keys: Array  # `shortlist`, seen as integers


@helper
def _tie(choice: Choice, user: int, item: int) -> int:
    if not choice.shuffle:
        return int(choice.priority[item])
    mixed = np.uint64(choice.shuffle) + (np.uint64(user) << np.uint64(32)) + np.uint64(item)
    for _ in range(2):
        mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15)
    return int(np.int64(mixed >> np.uint64(1)))


@helper
def _worse(score: float, tie: int, other_score: float, other_tie: int) -> bool:
    return (score < other_score) | ((score == other_score) & (tie < other_tie))


@helper
def _replace_worst(heaps: Heaps, row: int, size: int, score: float, tie: int, item: int) -> None:
    scores = heaps.scores[row]
    ties = heaps.ties[row]
    items = heaps.items[row]
    at = 0
    while 2 * at + 1 < size:
        left = np.uint64(2 * at + 1)
        right = np.uint64(min(2 * at + 2, size - 1))
        child = right if _worse(scores[right], ties[right], scores[left], ties[left]) else left
        if not _worse(scores[child], ties[child], score, tie):
            break
        scores[at] = scores[child]
        ties[at] = ties[child]
        items[at] = items[child]
        at = int(np.int64(child))
    scores[at] = score
    ties[at] = tie
    items[at] = item


@helper
def _offer(heaps: Heaps, row: int, user: int, item: int, score: float, choice: Choice) -> None:
    tie = _tie(choice, user, item)
    if _worse(heaps.scores[row, 0], heaps.ties[row, 0], score, tie):
        _replace_worst(heaps, row, heaps.scores.shape[1], score, tie, item)


@helper
def _offer_zeros(
    block: Rows, row: int, user: int, choice: Choice, barred: Array, heaps: Heaps
) -> None:
    """Offer the zeros that a sparse row leaves out."""
    for entry in entries(block.indptr, row):
        barred[block.indices[entry]] = True
    for item in choice.by_priority:
        worst = heaps.scores[row, 0]
        worst_tie = heaps.ties[row, 0]
        if not choice.shuffle and not _worse(worst, worst_tie, 0.0, choice.priority[item]):
            break
        if not barred[item]:
            _offer(heaps, row, user, item, 0.0, choice)
    for entry in entries(block.indptr, row):
        barred[block.indices[entry]] = choice.priority[block.indices[entry]] < 0


@kernel
def best_of_rows(
    block: Rows, users: Array, hidden: Rows, choice: Choice, scratch: Scratch, heaps: Heaps
) -> None:
    """Fill the heaps with the best of `block`, whose row r holds all the scores of ``users[r]``."""
    values = scratch.values
    barred = scratch.barred
    for row in range(len(users)):
        user = users[row]
        scores = block.data[block.indptr[row] : block.indptr[row + 1]]
        columns = block.indices[block.indptr[row] : block.indptr[row + 1]]
        for entry in entries(hidden.indptr, user):
            barred[hidden.indices[entry]] = True
        if len(block.indices):
            for slot in range(len(scores)):
                values[slot] = -np.inf if barred[columns[slot]] else scores[slot]
        else:
            for slot in range(len(scores)):
                score = scores[slot]
                values[slot] = -np.inf if barred[slot] else score
        for slot in range(len(scores), len(scores) + LANES):
            values[slot] = -np.inf
        # A bound found first spares the heap nearly all the scores that it would later evict.
        floor = lower_bound(
            values, len(scores), heaps.scores.shape[1], scratch.shortlist, scratch.keys
        )
        for start in range(0, len(scores), LANES):
            bits = lanes.at_least(lanes.load(values, start), floor if floor > 0 else -np.inf)
            while bits:
                lane, bits = lanes.pop_lowest(bits)
                slot = start + lane
                score = np.float64(values[start + lane])
                if score > -np.inf and score >= heaps.scores[row, 0]:
                    item = int(np.int64(columns[slot])) if len(block.indices) else slot
                    _offer(heaps, row, user, item, score, choice)
        if heaps.scores[row, 0] <= 0 and len(block.indices) == len(block.data):
            _offer_zeros(block, row, user, choice, barred, heaps)
        for entry in entries(hidden.indptr, user):
            barred[hidden.indices[entry]] = choice.priority[hidden.indices[entry]] < 0


@kernel
def close_lanes(
    before: Array,
    now: Array,
    per_unit: Array,
    headroom: Array,
    hidden_from: Rows,
    places: Array,
    heap_scores: Array,
    open_lanes: Array,
) -> None:
    """Clear each user's bit for the items of a panel that cannot enter their heap.

    An item's gain is the most that ``(now - before) * per_unit`` is for any user, and its
    scores can rise by that times `headroom`. Row r of `hidden_from` is for the item in lane r.
    Heap r is that of the user at ``places[r]`` of the panel.
    """
    for lane in range(len(hidden_from.indptr) - 1):
        for entry in entries(hidden_from.indptr, lane):
            open_lanes[hidden_from.indices[entry]] &= ~(np.uint64(1) << np.uint64(lane))
    gain = lanes.zeros(now)
    for user in range(len(now)):
        rise = lanes.add_scaled(lanes.load(now, user * LANES), -1, lanes.load(before, user * LANES))
        gain = lanes.larger(gain, lanes.add_scaled(lanes.zeros(now), per_unit[user], rise))
    for row in range(len(places)):
        user = places[row]
        most = lanes.add_scaled(lanes.load(now, user * LANES), headroom[user], gain)
        open_lanes[user] &= lanes.at_least(most, heap_scores[row, 0] * _BELOW_ROUNDING)


@kernel
def offer_lanes(
    rows: Array,
    open_lanes: Array,
    scores: Array,
    items: Array,
    users: Array,
    choice: Choice,
    heaps: Heaps,
) -> None:
    """Offer the heap at ``rows[r]`` the `items` that ``open_lanes[r]`` has, with ``scores[r]``."""
    for at, row in enumerate(rows):
        bits = open_lanes[at] & lanes.at_least(lanes.load(scores, at * LANES), heaps.scores[row, 0])
        while bits:
            lane, bits = lanes.pop_lowest(bits)
            _offer(heaps, row, users[row], items[lane], np.float64(scores[at, lane]), choice)


@kernel
def sort_heaps(heaps: Heaps) -> None:
    """Turn each heap into a list with the best first."""
    scores, ties, items = heaps
    for row in range(len(scores)):
        for last in range(scores.shape[1] - 1, 0, -1):
            score = scores[row, last]
            tie = ties[row, last]
            item = int(np.int64(items[row, last]))
            scores[row, last] = scores[row, 0]
            ties[row, last] = ties[row, 0]
            items[row, last] = items[row, 0]
            _replace_worst(heaps, row, last, score, tie, item)
