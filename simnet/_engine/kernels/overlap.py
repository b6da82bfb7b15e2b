"""What one row of links shares with many others, and the similarities that follow.

Popular columns are bit sets, added 64 rows at a time; the rest are inverted lists.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from simnet._engine.kernels import lanes
from simnet._engine.kernels.jit import entries, helper, kernel
from simnet._engine.kernels.lanes import LANES
from simnet._engine.kernels.selection import JUST_BELOW
from simnet._engine.rows import Rows
from simnet._typing import Array

PRODUCT = -1.0
_TINY = float(np.finfo(np.float64).tiny)
_MOST_IN_BYTE = 255
# An entry of an inverted list costs as much as this many rows of a pass over the whole shard.
_OVERLAPPING_COST = 3


class Shard(NamedTuple):
    """Consecutive rows to compare with, few enough that the work on them stays in the cache."""

    first: int
    holders: Array  # for column after column, the rows that have it, of every shard
    starts: Array  # where this shard's part of each column starts in `holders`
    stops: Array
    bit_start: Array  # where a column's bit set starts in `bits`, or -1
    bits: Array  # from this shard's first word
    weights: Array  # what each shared column counts
    is_weighted: bool  # false if every weight is 1
    totals: Array  # each row's total in the denominator, padded to whole lanes
    others: Array  # the same as `_rate` takes them: for a product, 1 / totals
    discount: float  # see `similarity_of`


class Scratch(NamedTuple):
    """Working arrays, with room for a shard. `sums`, `counts` and `marks` stay zero."""

    sums: Array
    counts: Array
    found: Array
    shared: Array
    estimates: Array
    shortlist: Array
    keys: Array  # `shortlist`, seen as integers, which order as the positive floats do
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
def _add_holders(column: int, amount: Any, shard: Shard, sums: Array) -> None:
    for row in shard.holders[shard.starts[column] : shard.stops[column]]:
        sums[np.uint64(row - shard.first)] += amount


@helper
def _count_with_all(columns: Array, shard: Shard, scratch: Scratch) -> None:
    """Where every weight is 1, bytes do for the sums, at an eighth of the traffic."""
    counts, shared, words = scratch.counts, scratch.shared, len(shard.totals) // LANES
    for first in range(0, len(columns), _MOST_IN_BYTE):
        for column in columns[first : first + _MOST_IN_BYTE]:
            if shard.bit_start[column] < 0:
                _add_holders(column, np.uint8(1), shard, counts)
                continue
            bits = shard.bits[shard.bit_start[column] :]
            for word in range(words):
                more = lanes.add_where(lanes.load(counts, word * LANES), bits[word], 1)
                lanes.store(counts, word * LANES, more)
        for start in range(0, len(shard.totals), LANES):
            total = lanes.widen(lanes.load(counts, start))
            if first:
                total = lanes.add_scaled(total, 1, lanes.load(shared, start))
            lanes.store(shared, start, total)
            lanes.store(counts, start, lanes.zeros(counts))


@helper
def _weigh_with_all(columns: Array, shard: Shard, scratch: Scratch) -> None:
    popular = 0
    for column in columns:
        if shard.bit_start[column] >= 0:
            scratch.bit_start[popular] = shard.bit_start[column]
            scratch.bit_weight[popular] = shard.weights[column]
            popular += 1
    for word in range(len(shard.totals) // LANES):
        total = lanes.zeros(scratch.shared)
        for slot in range(popular):
            bits = shard.bits[np.uint64(scratch.bit_start[slot] + word)]
            total = lanes.add_where(total, bits, scratch.bit_weight[slot])
        lanes.store(scratch.shared, word * LANES, total)
    for column in columns:
        if shard.bit_start[column] < 0:
            _add_holders(column, shard.weights[column], shard, scratch.shared)


@helper
def _share_with_overlapping(columns: Array, shard: Shard, scratch: Scratch) -> int:
    sums, found = scratch.sums, scratch.found
    count = 0
    for column in columns:
        weight = shard.weights[column]
        for holder in shard.holders[shard.starts[column] : shard.stops[column]]:
            row = np.uint64(holder - shard.first)
            found[np.uint64(count)] = row
            count += sums[row] == 0.0
            sums[row] += weight
    for slot in range(count):
        row = found[slot]
        scratch.shared[slot], scratch.shortlist[slot] = sums[row], shard.others[row]
        sums[row] = 0.0
    return count


@helper
def _rate(count: int, own: float, others: Array, discount: float, scratch: Scratch) -> None:
    """Give estimates that order as the similarities do. A product's need no root or division."""
    shared, estimates = scratch.shared, scratch.estimates
    if discount == PRODUCT:
        for slot in range(count):
            estimates[slot] = shared[slot] * shared[slot] * others[slot]
    else:
        for slot in range(count):
            estimates[slot] = similarity_of(shared[slot], own, others[slot], discount)
    for slot in range(count, (count + LANES - 1) // LANES * LANES):
        estimates[slot] = 0.0


@helper
def least_estimate(similarity: float, own: float, discount: float) -> float:
    estimate = similarity * similarity * own if discount == PRODUCT else similarity
    return max(estimate * JUST_BELOW, _TINY)


@helper
def compare(columns: Array, own: float, shard: Shard, scratch: Scratch) -> int:
    """Fill `shared` and `estimates`. Returns how many rows `found` lists, or -1 for all rows."""
    work = 0
    for column in columns:
        work += shard.stops[column] - shard.starts[column]
        lanes.prefetch(shard.holders, shard.starts[column])
    if _OVERLAPPING_COST * work < len(shard.totals):
        count = _share_with_overlapping(columns, shard, scratch)
        _rate(count, own, scratch.shortlist, shard.discount, scratch)
        return count
    if shard.is_weighted:
        _weigh_with_all(columns, shard, scratch)
    else:
        _count_with_all(columns, shard, scratch)
    _rate(len(shard.others), own, shard.others, shard.discount, scratch)
    return -1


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
