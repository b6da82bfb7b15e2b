"""Similarities of a few rows to all rows, pruned as they are computed.

Each row takes three steps: add up the weights of shared columns, turn the sums into
similarities, and keep the best. Popular columns are bit sets, added 64 rows at a time; the
rest are inverted lists.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from simnet.kernels import lanes
from simnet.kernels.jit import entries, helper, kernel
from simnet.kernels.lanes import LANES
from simnet.rows import Array, Rows

# Similarities that agree in all but their last 16 bits are tied: rounding must not decide.
_NOISE_BITS = 16
_JUST_BELOW = 1 - 2.0**-34
PRODUCT = -1.0


class Index(NamedTuple):
    """What the rows are compared with."""

    holders: Rows  # for each column, the rows that have it
    weights: Array  # what each shared column counts
    bit_start: Array  # where a column's bit set starts in `bits`, or -1
    bits: Array
    totals: Array  # each row's total in the denominator, padded to whole lanes
    one: Array  # a single-precision 1 if that is every column's weight; else empty
    discount: float  # see `similarity_of`


class Scratch(NamedTuple):
    """Working arrays, each as long as `Index.totals`. `sums` and `marks` stay zero between rows."""

    sums: Array
    found: Array
    values: Array
    short: Array
    keys: Array  # `short`, seen as integers, which order as the positive floats do
    marks: Array
    bit_start: Array
    bit_weight: Array


@helper
def similarity_of(shared: float, own: float, other: float, discount: float) -> float:
    """The two forms that every similarity takes, given each side's total."""
    if discount == PRODUCT:
        # One division under the root, so that equal ratios give equal floats.
        return float(np.sqrt(shared * shared / (own * other)))
    return shared / (own + other - discount * shared)


@kernel
def fill_bits(holders: Rows, bit_start: Array, bits: Array) -> None:
    """Write the bit set of each column that has a place in `bits`."""
    for column in range(len(bit_start)):
        if bit_start[column] >= 0:
            for entry in entries(holders.indptr, column):
                row = holders.indices[entry]
                bits[bit_start[column] + (row >> 6)] |= np.uint64(1) << np.uint64(row & 63)


@helper
def _compare_with_all(
    columns: Array, popular: int, own: float, index: Index, scratch: Scratch
) -> None:
    holders, sums = index.holders, scratch.sums
    for word in range(len(sums) // LANES):
        total = lanes.zeros(sums)
        if len(index.one):
            # Whole counts are exact in single precision, which takes half the additions.
            count = lanes.zeros(index.one)
            for slot in range(popular):
                bits = index.bits[np.uint64(scratch.bit_start[slot] + word)]
                count = lanes.add_where(count, bits, np.float32(1))
            total = lanes.widen(count)
        else:
            for slot in range(popular):
                bits = index.bits[np.uint64(scratch.bit_start[slot] + word)]
                total = lanes.add_where(total, bits, scratch.bit_weight[slot])
        lanes.store(sums, word * LANES, total)
    for column in columns:
        if index.bit_start[column] < 0:
            weight = index.weights[column]
            for entry in entries(holders.indptr, column):
                sums[holders.indices[entry]] += weight
    for row in range(len(sums)):
        scratch.values[row] = similarity_of(sums[row], own, index.totals[row], index.discount)
        sums[row] = 0.0


@helper
def _compare_with_overlapping(columns: Array, own: float, index: Index, scratch: Scratch) -> int:
    holders, sums, found = index.holders, scratch.sums, scratch.found
    count = 0
    for column in columns:
        weight = index.weights[column]
        for entry in entries(holders.indptr, column):
            row = holders.indices[entry]
            found[np.uint64(count)] = row
            count += sums[row] == 0.0
            sums[row] += weight
    for slot in range(count):
        row = found[slot]
        scratch.values[slot] = sums[row]
        scratch.short[slot] = index.totals[row]
        sums[row] = 0.0
    for slot in range(count):
        shared, other = scratch.values[slot], scratch.short[slot]
        scratch.values[slot] = similarity_of(shared, own, other, index.discount)
    return count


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
def _cut_and_ties(keys: Array, count: int, k: int) -> tuple[int, int]:
    """The best `k` keys are those above the cut, and this many of those equal to it."""
    if count <= k:
        return -1, 0
    cut, ties = cut_key(keys, count, k, 64), k
    for slot in range(count):
        ties -= keys[slot] > cut
    return cut, ties


@helper
def lower_bound(values: Array, count: int, wanted: int, short: Array, keys: Array) -> float:
    """A bound that `wanted` of the `values` reach, from the maxima of twice as many groups.

    `keys` is the working array `short`, seen as integers.
    """
    groups = (2 * wanted // LANES + 1) * LANES
    if count < 2 * groups:
        return 0.0
    for first in range(0, groups, LANES):
        best = lanes.zeros(values)
        for start in range(first, count, groups):
            best = lanes.larger(best, lanes.load(values, start))
        lanes.store(short, first, best)
    keys[0] = cut_key(keys, groups, wanted, 20)
    return float(short[0]) * _JUST_BELOW


@helper
def _key(value: float) -> int:
    return int((np.float64(value).view(np.int64) + (1 << _NOISE_BITS - 1)) >> _NOISE_BITS)


@helper
def _mark(row: Any, value: float, scratch: Scratch) -> None:
    scratch.sums[row] = value
    scratch.marks[row >> 6] |= np.uint64(1) << np.uint64(row & 63)


@kernel
def nearest(
    queries: Rows,
    own_totals: Array,
    selves: Array,
    index: Index,
    k: int,
    threshold: float,
    self_loops: bool,
    scratch: Scratch,
    out: Rows,
) -> int:
    """Write each query's `k` best rows that reach `threshold` to `out`, in ascending order.

    ``selves[q]`` is query q's own row, or -1. Returns how many queries fitted in `out`.
    """
    size, values, keys = len(scratch.sums), scratch.values, scratch.keys
    written = 0
    for query in range(len(selves)):
        # Room for k neighbours, a self-loop, and one more that is written and then rejected.
        if written + k + 2 > len(out.indices):
            return query
        columns = queries.indices[queries.indptr[query] : queries.indptr[query + 1]]
        popular = work = 0
        for column in columns:
            work += index.holders.indptr[column + 1] - index.holders.indptr[column]
            if index.bit_start[column] >= 0:
                scratch.bit_start[popular] = index.bit_start[column]
                scratch.bit_weight[popular] = index.weights[column]
                popular += 1
        with_all = 3 * work > size
        if with_all:
            _compare_with_all(columns, popular, own_totals[query], index, scratch)
            count = size
        else:
            count = _compare_with_overlapping(columns, own_totals[query], index, scratch)
            for slot in range(count, (count + LANES - 1) // LANES * LANES):
                values[slot] = 0.0

        floor = max(threshold, lower_bound(values, count, k + 1, scratch.short, keys))
        passed = 0
        for start in range(0, count, LANES):
            bits = lanes.at_least(lanes.load(values, start), floor)
            while bits:
                lane, bits = lanes.pop_lowest(bits)
                slot = start + lane
                row = slot if with_all else np.int64(scratch.found[slot])
                if row != selves[query]:
                    keys[passed] = _key(values[slot])
                    passed += 1
                    _mark(row, values[slot], scratch)

        cut, ties = _cut_and_ties(keys, passed, k)
        if self_loops and len(columns):
            shared, row = 0.0, selves[query]
            for column in columns:
                shared += index.weights[column]
            own, other = own_totals[query], index.totals[row]
            _mark(row, similarity_of(shared, own, other, index.discount), scratch)

        # Reading the marks back sorts the rows, so ties go to the lowest.
        for word in range(len(scratch.marks)):
            bits = scratch.marks[word]
            while bits:
                lane, bits = lanes.pop_lowest(bits)
                row = word * LANES + lane
                value = scratch.sums[row]
                key, is_self = _key(value), row == selves[query]
                tied = (key == cut) & (not is_self)
                out.indices[written], out.data[written] = row, value
                written += (key > cut) | (tied & (ties > 0)) | is_self
                ties -= tied
                scratch.sums[row], scratch.marks[word] = 0.0, 0
        out.indptr[query + 1] = written
    return len(selves)


@kernel
def pair_sums(
    queries: Rows, pairs: Rows, links: Rows, weights: Array, scratch: Array, out: Array
) -> None:
    """For each entry (query, row) of `pairs`, add the weights of the columns that both have."""
    for query in range(len(pairs.indptr) - 1):
        for entry in entries(queries.indptr, query):
            scratch[queries.indices[entry]] = weights[queries.indices[entry]]
        for pair in entries(pairs.indptr, query):
            total = 0.0
            for entry in entries(links.indptr, pairs.indices[pair]):
                total += scratch[links.indices[entry]]
            out[pair] = total
        for entry in entries(queries.indptr, query):
            scratch[queries.indices[entry]] = 0.0


@kernel
def to_similarities(shared: Array, own: Array, other: Array, discount: float) -> None:
    """Turn sums of shared weights into similarities, in place."""
    for pair in range(len(shared)):
        shared[pair] = similarity_of(shared[pair], own[pair], other[pair], discount)


@kernel
def choose_best(rows: Rows, k: int, threshold: float, keys: Array, chosen: Array) -> None:
    """Prune stored similarities as `nearest` would have. The diagonal is always chosen."""
    for row in range(len(rows.indptr) - 1):
        passed = 0
        for entry in entries(rows.indptr, row):
            keys[passed] = _key(rows.data[entry])
            passed += (rows.indices[entry] != row) & (rows.data[entry] >= threshold)
        cut, ties = _cut_and_ties(keys, passed, k)
        for entry in entries(rows.indptr, row):
            key, is_self = _key(rows.data[entry]), rows.indices[entry] == row
            able = (not is_self) & (rows.data[entry] >= threshold)
            chosen[entry] = is_self | (able & ((key > cut) | ((key == cut) & (ties > 0))))
            ties -= able & (key == cut)
