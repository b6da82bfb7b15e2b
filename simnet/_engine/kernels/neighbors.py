"""The most similar rows to each of a few rows, pruned as they are computed."""

from __future__ import annotations

from typing import Any

import numpy as np

from simnet._engine.kernels import lanes
from simnet._engine.kernels.jit import entries, helper, kernel
from simnet._engine.kernels.lanes import LANES
from simnet._engine.kernels.overlap import Scratch, Shard, compare, least_estimate, similarity_of
from simnet._engine.kernels.selection import cut_and_ties, key_of, lower_bound
from simnet._engine.rows import Rows
from simnet._typing import Array


@helper
def _mark(row: Any, value: float, scratch: Scratch) -> None:
    scratch.sums[row] = value
    scratch.marks[row >> 6] |= np.uint64(1) << np.uint64(row & 63)


@helper
def _makes_cut(value: float, is_self: bool, cut: int, ties: int) -> tuple[bool, int]:
    """Whether the next entry is kept, and how many places are then left for ties."""
    key = key_of(value)
    tied = (key == cut) & (not is_self)
    return (key > cut) | (tied & (ties > 0)) | is_self, ties - tied


@helper
def _write(
    row: Any, value: float, is_self: bool, cut: int, ties: int, out: Rows, written: int
) -> tuple[int, int]:
    """Add an entry to `out` if it makes the cut. Returns the new `ties` and `written`."""
    out.indices[written], out.data[written] = row, value
    kept, ties = _makes_cut(value, is_self, cut, ties)
    return ties, written + kept


@kernel
def nearest(
    queries: Rows,
    own_totals: Array,
    selves: Array,
    so_far: Rows,
    shard: Shard,
    k: int,
    threshold: float,
    self_loops: bool,
    scratch: Scratch,
    out: Rows,
) -> int:
    """Write each query's `k` best rows that reach `threshold` to `out`, in ascending order.

    They come from `shard` and from `so_far`, the result for the shards before it.
    ``selves[q]`` is query q's own row, or -1. Returns how many queries fitted in `out`.
    """
    estimates, keys, discount = scratch.estimates, scratch.keys, shard.discount
    written = 0
    for query in range(len(selves)):
        # Room for k neighbours, a self-loop, and one more that is written and then rejected.
        if written + k + 2 > len(out.indices):
            return query
        columns = queries.indices[queries.indptr[query] : queries.indptr[query + 1]]
        own, itself = own_totals[query], selves[query] - shard.first
        found = compare(columns, own, shard, scratch)
        count = len(shard.totals) if found < 0 else found

        passed, worst = 0, np.inf
        is_short = so_far.indptr[query + 1] - so_far.indptr[query] < k
        floor = lower_bound(estimates, count, k + 1, scratch.shortlist, keys) if is_short else 0.0
        for entry in entries(so_far.indptr, query):
            if so_far.indices[entry] != selves[query]:
                keys[passed], worst = key_of(so_far.data[entry]), min(worst, so_far.data[entry])
                passed += 1
        floor = max(floor, least_estimate(worst if passed == k else threshold, own, discount))
        for start in range(0, count, LANES):
            bits = lanes.at_least(lanes.load(estimates, start), floor)
            while bits:
                lane, bits = lanes.pop_lowest(bits)
                slot = start + lane
                row = slot if found < 0 else np.int64(scratch.found[slot])
                value = similarity_of(scratch.shared[slot], own, shard.totals[row], discount)
                if row != itself and value >= threshold:
                    keys[passed] = key_of(value)
                    passed += 1
                    _mark(row, value, scratch)

        cut, ties = cut_and_ties(keys, passed, k)
        if self_loops and len(columns) and 0 <= itself < len(shard.totals):
            shared = 0.0
            for column in columns:
                shared += shard.weights[column]
            _mark(itself, similarity_of(shared, own, shard.totals[itself], discount), scratch)

        for entry in entries(so_far.indptr, query):
            row, value = np.int64(so_far.indices[entry]), so_far.data[entry]
            ties, written = _write(row, value, row == selves[query], cut, ties, out, written)
        # Reading the marks back sorts the rows, so ties go to the lowest.
        for word in range(len(scratch.marks)):
            bits = scratch.marks[word]
            while bits:
                lane, bits = lanes.pop_lowest(bits)
                row = word * LANES + lane
                value, scratch.sums[row], scratch.marks[word] = scratch.sums[row], 0.0, 0
                ties, written = _write(
                    shard.first + row, value, row == itself, cut, ties, out, written
                )
        out.indptr[query + 1] = written
    return len(selves)


@kernel
def choose_best(
    rows: Rows, first: int, k: int, threshold: float, keys: Array, chosen: Array
) -> None:
    """Prune stored similarities as `nearest` would have. The diagonal is always chosen."""
    for row in range(len(rows.indptr) - 1):
        passed = 0
        for entry in entries(rows.indptr, row):
            keys[passed] = key_of(rows.data[entry])
            passed += (rows.indices[entry] != first + row) & (rows.data[entry] >= threshold)
        cut, ties = cut_and_ties(keys, passed, k)
        for entry in entries(rows.indptr, row):
            value, is_self = rows.data[entry], rows.indices[entry] == first + row
            chosen[entry] = False
            if is_self or value >= threshold:
                chosen[entry], ties = _makes_cut(value, is_self, cut, ties)
