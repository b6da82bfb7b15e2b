"""The best few scores of each row, and the ranks of chosen scores, without sorting rows."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from simnet.kernels import lanes
from simnet.kernels.jit import entries, helper, kernel, summing_helper
from simnet.kernels.lanes import LANES
from simnet.kernels.products import column_of
from simnet.rows import Array, Rows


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
    scores, ties, items = heaps.scores[row], heaps.ties[row], heaps.items[row]
    at = 0
    while 2 * at + 1 < size:
        left, right = np.uint64(2 * at + 1), np.uint64(min(2 * at + 2, size - 1))
        child = right if _worse(scores[right], ties[right], scores[left], ties[left]) else left
        if not _worse(scores[child], ties[child], score, tie):
            break
        scores[at], ties[at], items[at] = scores[child], ties[child], items[child]
        at = int(np.int64(child))
    scores[at], ties[at], items[at] = score, tie, item


@helper
def _contains(rows: Rows, row: int, column: int) -> bool:
    first, count = rows.indptr[row], rows.indptr[row + 1] - rows.indptr[row]
    while count > 1:
        half = count >> 1
        first += half * (rows.indices[np.uint64(first + half)] <= column)
        count -= half
    return bool(count == 1 and rows.indices[first] == column)


@helper
def _offer(
    heaps: Heaps, row: int, user: int, item: int, score: float, hidden: Rows, choice: Choice
) -> None:
    if item < len(choice.priority) and choice.priority[item] >= 0:
        tie = _tie(choice, user, item)
        better = _worse(heaps.scores[row, 0], heaps.ties[row, 0], score, tie)
        if better and not _contains(hidden, user, item):
            _replace_worst(heaps, row, heaps.scores.shape[1], score, tie, item)


@kernel
def offer_scores(
    block: Rows, first_item: int, users: Array, hidden: Rows, choice: Choice, heaps: Heaps
) -> None:
    """Keep the best of `block`, whose row r holds the scores of ``users[r]`` from `first_item`."""
    for row in range(len(users)):
        stop = block.indptr[row + 1]
        for start in range(block.indptr[row], stop, LANES):
            if start + LANES <= stop:
                bits = lanes.at_least(lanes.load(block.data, start), heaps.scores[row, 0])
            else:
                bits = (np.uint64(1) << np.uint64(stop - start)) - np.uint64(1)
            while bits:
                lane, bits = lanes.pop_lowest(bits)
                score = np.float64(block.data[start + lane])
                if score >= heaps.scores[row, 0]:
                    item = first_item + int(np.int64(column_of(block, start + lane, row)))
                    _offer(heaps, row, users[row], item, score, hidden, choice)


@kernel
def offer_zeros(
    block: Rows, users: Array, hidden: Rows, choice: Choice, stored: Array, heaps: Heaps
) -> None:
    """Offer the zeros that a sparse `block` leaves out. `stored` is false before and after."""
    for row in range(len(users)):
        if heaps.scores[row, 0] > 0:
            continue
        for entry in entries(block.indptr, row):
            stored[block.indices[entry]] = True
        for item in choice.by_priority:
            worst, worst_tie = heaps.scores[row, 0], heaps.ties[row, 0]
            if not choice.shuffle and not _worse(worst, worst_tie, 0.0, choice.priority[item]):
                break
            if not stored[item]:
                _offer(heaps, row, users[row], item, 0.0, hidden, choice)
        for entry in entries(block.indptr, row):
            stored[block.indices[entry]] = False


@kernel
def sort_heaps(heaps: Heaps) -> None:
    """Turn each heap into a list with the best first."""
    scores, ties, items = heaps
    for row in range(len(scores)):
        for last in range(scores.shape[1] - 1, 0, -1):
            score, tie, item = scores[row, last], ties[row, last], int(np.int64(items[row, last]))
            scores[row, last], ties[row, last] = scores[row, 0], ties[row, 0]
            items[row, last] = items[row, 0]
            _replace_worst(heaps, row, last, score, tie, item)


@summing_helper
def _mean_and_spread(values: Array, zeros: int) -> tuple[float, float]:
    """Of `values` and that many more zeros. The spread of equal values is exactly 0."""
    count = len(values) + zeros
    first = 0.0 if zeros or not count else values[0]
    total = size = 0.0
    for slot in range(len(values)):
        total += values[slot]
        size += abs(values[slot] - first)
    mean = total / count
    if size == 0:
        return mean, 0.0
    scale = 1.0 / max(size, 1e-300)  # squares of tiny scores would underflow
    squares = zeros * (mean * scale) ** 2
    for slot in range(len(values)):
        squares += ((values[slot] - mean) * scale) ** 2
    return mean, np.sqrt(squares / count) / scale


@helper
def _ahead(values: Array, score: float) -> float:
    """How many of `values` come before `score`, a tie counting half."""
    halves = 0
    for slot in range(len(values)):
        halves += (values[slot] > score) + (values[slot] >= score)
    return halves / 2


@kernel
def rank_tests(
    block: Rows, train: Rows, test: Rows, role: Array, controls: Array, out: Array
) -> None:
    """Rank each test entry. `role` is zero before and after.

    The rows of `out` get its score, its rank among the controls, its rank among all the
    candidates, and its z-score.
    """
    for row in range(len(test.indptr) - 1):
        first, stop = test.indptr[row], test.indptr[row + 1]
        if first == stop:
            continue
        # The role is -1 for a training link, and the place in `out`, from 1, for a test link.
        for entry in entries(train.indptr, row):
            role[train.indices[entry]] = -1
        for place in range(first, stop):
            role[test.indices[place]], out[0, place] = place + 1, 0.0
        count = 0
        for entry in entries(block.indptr, row):
            kind = role[column_of(block, entry, row)]
            controls[np.uint64(count)] = block.data[entry]
            count += kind == 0
            if kind > 0:
                out[0, kind - 1] = block.data[entry]
        zeros = block.width - (train.indptr[row + 1] - train.indptr[row]) - (stop - first) - count
        mean, spread = _mean_and_spread(controls[:count], zeros)
        for place in range(first, stop):
            score = out[0, place]
            ahead = _ahead(controls[:count], score) + zeros * ((score < 0) + (score <= 0)) / 2
            out[1, place] = ahead + 1
            out[2, place] = ahead + _ahead(out[0, first:stop], score) + 0.5
            out[3, place] = (score - mean) / spread if spread > 0 else np.nan
            role[test.indices[place]] = 0
        for entry in entries(train.indptr, row):
            role[train.indices[entry]] = 0
