"""Which items users take near each item in time."""

from __future__ import annotations

import numpy as np

from simnet._engine.kernels import lanes
from simnet._engine.kernels.jit import entries, kernel
from simnet._engine.rows import Rows
from simnet._typing import Array

_ENTRIES_AHEAD = 6
# A cache line holds 16 numbers, and the rows around one place take 63.
_LINES_AHEAD = (0, 16, 32, 48, 62)


@kernel
def count_successors(
    places: Rows,
    timeline: Array,
    by_distance: Array,
    by_order: Array,
    by_item: Array,
    sums: Array,
    out: Rows,
) -> None:
    """For each row of `places`, add up the items that stand near those places of the timeline.

    A row of `timeline` holds a user, an item and a moment. Rows of no user pad both its ends.
    An item of the same user counts `by_distance` for how far off it stands, times `by_order` for
    whether it is earlier, simultaneous or later, times its `by_item`. `sums` is zero before and
    after.
    """
    written = np.uint64(0)
    last_entry = len(places.indices) - 1
    for row in range(len(places.indptr) - 1):
        first = written
        for entry in entries(places.indptr, row):
            later_entry = min(int(np.int64(entry)) + _ENTRIES_AHEAD, last_entry)
            ahead = np.int64(places.indices[later_entry])
            for line in _LINES_AHEAD:
                lanes.prefetch(timeline, 3 * ahead + line)
            start = np.uint64(places.indices[entry])
            middle = start + np.uint64(len(by_distance) // 2)
            user = timeline[middle, 0]
            moment = timeline[middle, 2]
            for offset in range(np.uint64(len(by_distance))):
                other = start + offset
                if other == middle or timeline[other, 0] != user:
                    continue
                item = timeline[other, 1]
                order = np.uint8(timeline[other, 2] >= moment) + (timeline[other, 2] > moment)
                out.indices[written] = item
                written += np.uint64(sums[item] == 0)
                sums[item] += by_distance[offset] * by_order[order]
        for slot in range(first, written):
            item = out.indices[slot]
            out.data[slot] = sums[item] * by_item[item]
            sums[item] = 0
        out.indptr[row + 1] = written
