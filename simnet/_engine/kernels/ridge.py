"""A small non-negative ridge regression of each row of links on its nearest rows."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from simnet._engine.kernels import lanes
from simnet._engine.kernels.jit import entries, helper, kernel
from simnet._engine.kernels.lanes import LANES
from simnet._engine.rows import Rows
from simnet._typing import Array

# A row and its neighbours each have one bit of a word, and one lane of a vector.
MOST_NEIGHBORS = LANES - 1
_MOST_SWEEPS = 40
_TOLERANCE = 2e-3


class LongRows(NamedTuple):
    """The rows that would be slow to read through for each row whose neighbour they are."""

    places: Array  # each row's place among these, or -1
    bits: Array  # a bit set of each one's columns
    overlaps: Array  # how many columns each two share


class Scratch(NamedTuple):
    """Working arrays for one regression."""

    seen: Array  # a word for each column, zero between regressions
    members: Array  # the neighbours, and then the row itself
    places: Array  # a member's place among the long rows, or -1 if it is read through
    gram: Array


@helper
def _choose_long(members: Array, links: Rows, long: LongRows, places: Array) -> int:
    """Fill `places`. Returns the entries of the members that are left to be read through."""
    short_entries = 0
    for member in members:
        if long.places[member] < 0:
            short_entries += links.indptr[member + 1] - links.indptr[member]
    to_read = 0
    for slot in range(len(members)):
        length = links.indptr[members[slot] + 1] - links.indptr[members[slot]]
        places[slot] = long.places[members[slot]] if length > short_entries else -1
        to_read += length if places[slot] < 0 else 0
    return to_read


@helper
def _count_overlaps(members: Array, links: Rows, long: LongRows, scratch: Scratch) -> None:
    """Fill `gram` with the shared columns of each two members."""
    seen = scratch.seen
    places = scratch.places
    gram = scratch.gram
    to_read = _choose_long(members, links, long, places)
    for slot in range(len(members)):
        if places[slot] >= 0:
            continue
        counts = lanes.zeros(gram)
        for entry in entries(links.indptr, members[slot]):
            # A column's word says which of the members so far have it.
            holders = seen[links.indices[entry]] | np.uint64(1) << np.uint64(slot)
            seen[links.indices[entry]] = holders
            counts = lanes.add_where(counts, holders, np.float32(1))
        lanes.store(gram, slot * LANES, counts)
        for other in range(slot):
            gram[other, slot] = gram[slot, other]

    for slot in range(len(members)):
        if places[slot] < 0:
            continue
        for other in range(len(members)):
            shared = 0
            if places[other] >= 0:
                shared = long.overlaps[places[slot], places[other]]
            else:
                for entry in entries(links.indptr, members[other]):
                    column = np.int64(links.indices[entry])
                    shared += (long.bits[places[slot], column >> 3] >> (column & 7)) & 1
            gram[slot, other] = shared
            gram[other, slot] = shared

    if 8 * to_read > len(seen):  # clearing it all is then the quicker way
        for word in range(len(seen)):
            seen[word] = 0
        return
    for slot in range(len(members)):
        if places[slot] < 0:
            for entry in entries(links.indptr, members[slot]):
                seen[links.indices[entry]] = 0


@kernel
def fit_weights(
    targets: Array,
    nearest: Rows,
    links: Rows,
    long: LongRows,
    penalty: float,
    scratch: Scratch,
    out: Array,
) -> None:
    """For the rows `targets`, write the weight of each of their `nearest` rows to `out`.

    The weights w minimise ``|row - sum of w * neighbour|^2 + penalty * |w|^2`` with ``w >= 0``.
    Each is solved for in turn, the others held, until none moves.
    """
    members = scratch.members
    gram = scratch.gram
    for target in range(len(nearest.indptr) - 1):
        start = nearest.indptr[target]
        size = nearest.indptr[target + 1] - start
        weights = out[start : start + size]
        for slot in range(size):
            members[slot] = nearest.indices[start + slot]
            weights[slot] = 0
            lanes.prefetch(links.indices, links.indptr[members[slot]])
        members[size] = targets[target]
        _count_overlaps(members[: size + 1], links, long, scratch)
        for slot in range(size + 1):
            gram[slot, slot] += penalty
        residual = gram[size]
        for _ in range(_MOST_SWEEPS):
            moved = np.float32(0)
            largest = np.float32(0)
            for slot in range(size):
                change = max(residual[slot] / gram[slot, slot], -weights[slot])
                if change != 0:
                    weights[slot] += change
                    row = lanes.load(gram, slot * LANES)
                    lanes.store(
                        residual, 0, lanes.add_scaled(lanes.load(residual, 0), -change, row)
                    )
                moved = max(moved, abs(change))
                largest = max(largest, weights[slot])
            if moved <= _TOLERANCE * largest:
                break
