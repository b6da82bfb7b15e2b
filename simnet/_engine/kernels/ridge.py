"""A small non-negative ridge regression of each row of links on its nearest rows."""

from __future__ import annotations

import numpy as np

from simnet._engine.kernels import lanes
from simnet._engine.kernels.jit import entries, helper, kernel
from simnet._engine.kernels.lanes import LANES
from simnet._engine.rows import Rows
from simnet._typing import Array

# A row and its neighbours each have one bit of a word, and one lane of a vector.
MOST_NEIGHBORS = LANES - 1
_MOST_SWEEPS, _TOLERANCE = 40, 2e-3


@helper
def _count_overlaps(members: Array, links: Rows, seen: Array, gram: Array) -> None:
    """Fill `gram` with the shared columns of each two members. `seen` is zero before and after."""
    for slot in range(len(members)):
        counts = lanes.zeros(gram[slot])
        for entry in entries(links.indptr, members[slot]):
            # A column's word says which of the members so far have it.
            holders = seen[links.indices[entry]] | np.uint64(1) << np.uint64(slot)
            seen[links.indices[entry]] = holders
            counts = lanes.add_where(counts, holders, np.float32(1))
        lanes.store(gram[slot], 0, counts)
        for other in range(slot):
            gram[other, slot] = gram[slot, other]
    marked = 0
    for member in members:
        marked += links.indptr[member + 1] - links.indptr[member]
    if 8 * marked > len(seen):  # clearing it all is then the quicker way
        for column in range(len(seen)):
            seen[column] = 0
        return
    for member in members:
        for entry in entries(links.indptr, member):
            seen[links.indices[entry]] = 0


@kernel
def fit_weights(
    targets: Array,
    nearest: Rows,
    links: Rows,
    penalty: float,
    seen: Array,
    members: Array,
    gram: Array,
    out: Array,
) -> None:
    """For the rows `targets`, write the weight of each of their `nearest` rows to `out`.

    The weights w minimise ``|row - sum of w * neighbour|^2 + penalty * |w|^2`` with ``w >= 0``.
    Each is solved for in turn, the others held, until none moves.
    """
    for target in range(len(nearest.indptr) - 1):
        start, size = nearest.indptr[target], nearest.indptr[target + 1] - nearest.indptr[target]
        weights = out[start : start + size]
        for slot in range(size):
            members[slot], weights[slot] = nearest.indices[start + slot], 0
        members[size] = targets[target]
        _count_overlaps(members[: size + 1], links, seen, gram)
        for slot in range(size + 1):
            gram[slot, slot] += penalty
        residual = gram[size]
        for _ in range(_MOST_SWEEPS):
            moved = largest = np.float32(0)
            for slot in range(size):
                change = max(residual[slot] / gram[slot, slot], -weights[slot])
                if change != 0:
                    weights[slot] += change
                    row = lanes.load(gram[slot], 0)
                    lanes.store(
                        residual, 0, lanes.add_scaled(lanes.load(residual, 0), -change, row)
                    )
                moved, largest = max(moved, abs(change)), max(largest, weights[slot])
            if moved <= _TOLERANCE * largest:
                break
