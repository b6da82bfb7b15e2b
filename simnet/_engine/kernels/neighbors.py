"""The most similar rows to each of a few rows, pruned as they are computed."""

from __future__ import annotations

import numpy as np

from simnet._engine.kernels.jit import Whole, entries, helper, kernel
from simnet._engine.kernels.lanes import LANES
from simnet._engine.kernels.overlap import Scratch, Shard, contenders, similarity_of
from simnet._engine.kernels.selection import append_positions, cut_and_ties, key_of, least_to_beat
from simnet._engine.rows import Rows
from simnet._typing import Array


@helper
def _makes_cut(value: float, is_self: bool, cut: int, ties: int) -> tuple[bool, int]:
    """Whether the next entry is kept, and how many places are then left for ties."""
    key = key_of(value)
    is_tied = (key == cut) & (not is_self)
    is_kept = (key > cut) | (is_tied & (ties > 0)) | is_self
    return is_kept, ties - is_tied


@helper
def _write_kept(
    rows: Array, values: Array, first: Whole, itself: int, cut: int, ties: int, out: Rows, at: int
) -> tuple[int, int]:
    """Write the entries that make the cut to `out`, from `at`. Returns the new `ties` and `at`."""
    for slot in range(len(rows)):
        row = first + rows[slot]
        out.indices[np.uint64(at)] = row
        out.data[np.uint64(at)] = values[slot]
        is_kept, ties = _makes_cut(values[slot], row == itself, cut, ties)
        at += is_kept
    return ties, at


@helper
def _sort_by_row(count: int, scratch: Scratch) -> None:
    """Order the first rows of `found`, with their values, by setting a bit for each."""
    for slot in range(count):
        row = scratch.found[slot]
        scratch.sums[row] = scratch.estimates[slot]
        scratch.marks[row >> 6] |= np.uint64(1) << np.uint64(row & 63)
        scratch.marked_words[row >> 12] |= np.uint64(1) << np.uint64((row >> 6) & 63)
    words = 0
    for group in range(len(scratch.marked_words)):
        words = append_positions(scratch.marked_words[group], group * LANES, scratch.slots, words)
        scratch.marked_words[group] = 0
    listed = 0
    for word in scratch.slots[:words]:
        listed = append_positions(scratch.marks[word], word * LANES, scratch.found, listed)
    for slot in range(count):
        row = scratch.found[slot]
        scratch.estimates[slot] = scratch.sums[row]
        scratch.sums[row] = 0.0
        scratch.marks[row >> 6] = 0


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

    They come from `shard` and from `so_far`, the result for the shards before it. Ties go to the
    lowest row. ``selves[q]`` is query q's own row, or -1. Returns how many queries fitted in `out`.
    """
    keys = scratch.keys
    rows = scratch.found
    values = scratch.estimates
    written = 0
    for query in range(len(selves)):
        # Room for k neighbours, a self-loop, and one more that is written and then rejected.
        if written + k + 2 > len(out.indices):
            return query
        columns = queries.indices[queries.indptr[query] : queries.indptr[query + 1]]
        own = own_totals[query]
        itself = selves[query]
        earlier_rows = so_far.indices[so_far.indptr[query] : so_far.indptr[query + 1]]
        earlier_values = so_far.data[so_far.indptr[query] : so_far.indptr[query + 1]]

        rivals = 0
        worst = np.inf
        for slot in range(len(earlier_rows)):
            if earlier_rows[slot] != itself:
                keys[rivals] = key_of(earlier_values[slot])
                worst = min(worst, earlier_values[slot])
                rivals += 1
        least = least_to_beat(key_of(worst)) if rivals == k else threshold
        wanted = 0 if rivals == k else k + 1  # one of them may be the query itself
        found, is_sorted = contenders(columns, own, least, wanted, shard, scratch)

        count = 0
        for slot in range(found):
            row = rows[slot]
            value = values[slot]
            rows[np.uint64(count)] = row
            values[np.uint64(count)] = value
            keys[np.uint64(rivals + count)] = key_of(value)
            count += (shard.first + row != itself) & (value >= least)
        cut, ties = cut_and_ties(keys, rivals + count, k)

        own_row = itself - shard.first
        if self_loops and len(columns) and 0 <= own_row < len(shard.totals):
            shared = 0.0
            for column in columns:
                shared += shard.weights[column]
            rows[count] = own_row
            values[count] = similarity_of(shared, own, shard.totals[own_row], shard.discount)
            count += 1
            is_sorted = False
        if count > 1 and not is_sorted:
            _sort_by_row(count, scratch)

        ties, written = _write_kept(
            earlier_rows, earlier_values, np.int64(0), itself, cut, ties, out, written
        )
        _, written = _write_kept(rows[:count], values, shard.first, itself, cut, ties, out, written)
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
            value = rows.data[entry]
            is_self = rows.indices[entry] == first + row
            chosen[entry] = False
            if is_self or value >= threshold:
                chosen[entry], ties = _makes_cut(value, is_self, cut, ties)
