"""The ranks and z-scores of test items among all of a user's scores, without sorting those."""

from __future__ import annotations

import numpy as np

from simnet._engine.kernels.jit import entries, helper, kernel, summing_helper
from simnet._engine.rows import Rows
from simnet._typing import Array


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


@helper
def _sparse_controls(
    block: Rows, row: int, train: Rows, test: Rows, role: Array, controls: Array, scores: Array
) -> int:
    """Sort a row's stored scores into `controls` and the test links' `scores`."""
    # The role is -1 for a training link, and the place in `scores`, from 1, for a test link.
    for entry in entries(train.indptr, row):
        role[train.indices[entry]] = -1
    for place in range(test.indptr[row], test.indptr[row + 1]):
        role[test.indices[place]], scores[place] = place + 1, 0.0
    count = 0
    for entry in entries(block.indptr, row):
        kind = role[block.indices[entry]]
        controls[np.uint64(count)] = block.data[entry]
        count += kind == 0
        if kind > 0:
            scores[kind - 1] = block.data[entry]
    for links in (train, test):
        for entry in entries(links.indptr, row):
            role[links.indices[entry]] = 0
    return count


@helper
def _full_controls(
    block: Rows, row: int, train: Rows, test: Rows, controls: Array, scores: Array
) -> int:
    """Copy a full row to `controls`, then fill the places of its links from the end."""
    values = block.data[block.indptr[row] : block.indptr[row + 1]]
    count = len(values)
    for slot in range(count):
        controls[slot] = values[slot]
    for entry in entries(test.indptr, row):
        scores[entry] = values[test.indices[entry]]
    for links in (train, test):
        for entry in entries(links.indptr, row):
            controls[links.indices[entry]] = np.nan
    for links in (train, test):
        for entry in entries(links.indptr, row):
            while count and np.isnan(controls[count - 1]):
                count -= 1
            if links.indices[entry] < count:
                count -= 1
                controls[links.indices[entry]] = controls[count]
    return count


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
        if len(block.indices) == len(block.data):
            count = _sparse_controls(block, row, train, test, role, controls, out[0])
        else:
            count = _full_controls(block, row, train, test, controls, out[0])
        zeros = block.width - (train.indptr[row + 1] - train.indptr[row]) - (stop - first) - count
        mean, spread = _mean_and_spread(controls[:count], zeros)
        for place in range(first, stop):
            score = out[0, place]
            ahead = _ahead(controls[:count], score) + zeros * ((score < 0) + (score <= 0)) / 2
            out[1, place] = ahead + 1
            out[2, place] = ahead + _ahead(out[0, first:stop], score) + 0.5
            out[3, place] = (score - mean) / spread if spread > 0 else np.nan
