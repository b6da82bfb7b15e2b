"""What one row of links shares with many others, and the similarities that follow.

Popular columns are bit sets, added 64 rows at a time; the rest are inverted lists.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from simnet._engine.kernels import lanes, selection
from simnet._engine.kernels.jit import entries, helper, kernel
from simnet._engine.kernels.lanes import LANES
from simnet._engine.rows import Rows
from simnet._typing import Array

PRODUCT = -1.0
MOST_IN_BYTE = 255
MOST_IN_TWO_BYTES = 2**16 - 1
_TINY = float(np.finfo(np.float64).tiny)
_BELOW_ROUNDING = 1 - 2.0**-48
# An entry of an inverted list costs as much as this many rows of a pass over the whole shard.
_OVERLAPPING_COST = 3
# The same, where that pass only screens counts.
_SCREENED_COST = 50
# Finding a column in a row by bisection costs as much as reading this many.
_LOOK_UP_COST = 64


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
    others: Array  # the same as `_estimate` takes them: for a product, 1 / totals
    discount: float  # see `similarity_of`
    scales: Array  # for `_screen`, or empty: ``unit / sqrt(totals)``, rounded up to 16 bits
    unit: float


class Scratch(NamedTuple):
    """Working arrays, with room for a shard. `sums`, `counts` and the marks stay zero."""

    sums: Array
    counts: Array
    found: Array
    slots: Array
    shared: Array
    estimates: Array
    shortlist: Array
    shortlist_keys: Array  # `shortlist`, seen as integers, which order as the positive floats do
    maxima: Array
    keys: Array
    marks: Array  # a bit for each row
    marked_words: Array  # a bit for each word of `marks`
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
def _count(columns: Array, shard: Shard, counts: Array) -> None:
    """Where every weight is 1, bytes do for the sums, at an eighth of the traffic."""
    for column in columns:
        if shard.bit_start[column] < 0:
            _add_holders(column, np.uint8(1), shard, counts)
            continue
        bits = shard.bits[shard.bit_start[column] :]
        for word in range(len(shard.totals) // LANES):
            more = lanes.add_where(lanes.load(counts, word * LANES), bits[word], 1)
            lanes.store(counts, word * LANES, more)


@helper
def _count_with_all(columns: Array, shard: Shard, scratch: Scratch) -> None:
    for first in range(0, len(columns), MOST_IN_BYTE):
        _count(columns[first : first + MOST_IN_BYTE], shard, scratch.counts)
        for start in range(0, len(shard.totals), LANES):
            total = lanes.widen(lanes.load(scratch.counts, start))
            if first:
                total = lanes.add_scaled(total, 1, lanes.load(scratch.shared, start))
            lanes.store(scratch.shared, start, total)
            lanes.store(scratch.counts, start, lanes.zeros(scratch.counts))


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
    sums = scratch.sums
    found = scratch.found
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
        scratch.shared[slot] = sums[row]
        scratch.shortlist[slot] = shard.others[row]
        sums[row] = 0.0
    return count


@helper
def _screen(columns: Array, least: float, wanted: int, shard: Shard, scratch: Scratch) -> int:
    """For a product of plain counts, list the rows whose estimate may be among the best.

    A count times its row's scale orders the rows almost as their similarities do, and takes two
    bytes, not eight. It is too high by less than the count, so no contender is missed.
    """
    counts = scratch.counts
    size = len(shard.scales)
    _count(columns, shard, counts)
    floor = int(min(np.sqrt(least) * shard.unit, MOST_IN_TWO_BYTES))
    groups = selection.group_count(wanted)
    if wanted and 2 * groups <= size:
        for first in range(0, groups, LANES):
            best = lanes.zeros(shard.scales)
            for start in range(first, size, groups):
                rough = lanes.times(lanes.load(counts, start), lanes.load(shard.scales, start))
                best = lanes.larger(rough, best)
            lanes.store(scratch.maxima, first, best)
        reached = selection.cut_key(scratch.maxima, groups, wanted, np.int64(2))
        floor = max(floor, reached - len(columns))

    count = 0
    for start in range(0, size, LANES):
        rough = lanes.times(lanes.load(counts, start), lanes.load(shard.scales, start))
        bits = lanes.at_least(rough, max(floor - 1, 1))
        count = selection.append_positions(bits, start, scratch.found, count)
    for slot in range(count):
        scratch.shared[slot] = counts[scratch.found[slot]]
    for start in range(0, size, LANES):
        lanes.store(counts, start, lanes.zeros(counts))
    return count


@helper
def _estimate(count: int, own: float, others: Array, discount: float, scratch: Scratch) -> None:
    """Give estimates that order as the similarities do. A product's need no root or division."""
    shared = scratch.shared
    estimates = scratch.estimates
    if discount == PRODUCT:
        for slot in range(count):
            estimates[slot] = shared[slot] * shared[slot] * others[slot]
    else:
        for slot in range(count):
            estimates[slot] = similarity_of(shared[slot], own, others[slot], discount)
    lanes.store(estimates, count, lanes.zeros(estimates))


@helper
def _keep_best(count: int, least: float, wanted: int, is_listed: bool, scratch: Scratch) -> int:
    """Keep in `found` and `shared` the rows whose estimates may be among the best."""
    estimates = scratch.estimates
    if wanted:
        keys = scratch.shortlist_keys
        least = max(least, selection.lower_bound(estimates, count, wanted, scratch.shortlist, keys))
    kept = selection.positions_at_least(estimates, count, least, scratch.slots)
    for place in range(kept):
        slot = scratch.slots[place]
        scratch.found[place] = scratch.found[slot] if is_listed else slot
        scratch.shared[place] = scratch.shared[slot]
    return kept


@helper
def contenders(
    columns: Array, own: float, least: float, wanted: int, shard: Shard, scratch: Scratch
) -> tuple[int, bool]:
    """Find the rows that may reach the similarity `least`, and be among the `wanted` best.

    A `wanted` of 0 sets no limit. The rows start `found`, and their similarities `estimates`.
    Returns their number, and whether they are in order.
    """
    if shard.discount == PRODUCT:
        least = least * least * own
    least = max(least * _BELOW_ROUNDING, _TINY)
    size = len(shard.totals)
    work = 0
    for column in columns:
        work += shard.stops[column] - shard.starts[column]
        lanes.prefetch(shard.holders, shard.starts[column])

    is_listed = False
    if len(shard.scales) and len(columns) <= MOST_IN_BYTE and _SCREENED_COST * work >= size:
        count = _screen(columns, least, wanted, shard, scratch)
    else:
        count = size
        others = shard.others
        is_listed = _OVERLAPPING_COST * work < size
        if is_listed:
            count = _share_with_overlapping(columns, shard, scratch)
            others = scratch.shortlist
        elif shard.is_weighted:
            _weigh_with_all(columns, shard, scratch)
        else:
            _count_with_all(columns, shard, scratch)
        _estimate(count, own, others, shard.discount, scratch)
        count = _keep_best(count, least, wanted, is_listed, scratch)

    totals = scratch.shortlist
    for slot in range(count):
        totals[slot] = shard.totals[scratch.found[slot]]
    for slot in range(count):
        shared = scratch.shared[slot]
        scratch.estimates[slot] = similarity_of(shared, own, totals[slot], shard.discount)
    return count, not is_listed


@helper
def _has(ascending: Array, wanted: int) -> bool:
    low = 0
    high = len(ascending)
    while high - low > 1:
        middle = (low + high) // 2
        if ascending[middle] <= wanted:
            low = middle
        else:
            high = middle
    return bool(ascending[low] == wanted)


@kernel
def pair_sums(
    queries: Rows, pairs: Rows, links: Rows, weights: Array, scratch: Array, out: Array
) -> None:
    """For each entry (query, row) of `pairs`, add the weights of the columns that both have."""
    for query in range(len(pairs.indptr) - 1):
        own = queries.indices[queries.indptr[query] : queries.indptr[query + 1]]
        for column in own:
            scratch[column] = weights[column]
        for pair in entries(pairs.indptr, query):
            lanes.prefetch(links.indices, links.indptr[pairs.indices[pair]])
        for pair in entries(pairs.indptr, query):
            row = pairs.indices[pair]
            others = links.indices[links.indptr[row] : links.indptr[row + 1]]
            total = 0.0
            if len(others) > _LOOK_UP_COST * len(own):
                for column in own:
                    if _has(others, column):
                        total += weights[column]
            else:
                for column in others:
                    total += scratch[column]
            out[pair] = total
        for column in own:
            scratch[column] = 0.0


@kernel
def to_similarities(shared: Array, own: Array, other: Array, discount: float) -> None:
    """Turn sums of shared weights into similarities, in place."""
    for pair in range(len(shared)):
        shared[pair] = similarity_of(shared[pair], own[pair], other[pair], discount)
