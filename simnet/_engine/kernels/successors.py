"""Which items users take near each item in time."""

from __future__ import annotations

import numpy as np

from simnet._engine.kernels.jit import entries, kernel
from simnet._engine.rows import Rows
from simnet._typing import Array


@kernel
def count_successors(
    places: Rows,
    users: Array,
    items: Array,
    times: Array,
    by_distance: Array,
    by_order: Array,
    sums: Array,
    out: Rows,
) -> None:
    """For each row of `places`, add up the items that stand near those places of the timeline.

    An item of the same user counts `by_distance` for how far off it stands, times `by_order` for
    whether it is earlier, simultaneous or later. `sums` is zero before and after.
    """
    reach = len(by_distance)
    written = 0
    for row in range(len(places.indptr) - 1):
        first = written
        for entry in entries(places.indptr, row):
            place = int(np.int64(places.indices[entry]))
            for other in range(max(place - reach, 0), min(place + reach + 1, len(items))):
                if other == place or users[other] != users[place]:
                    continue
                order = 1 + (times[other] > times[place]) - (times[other] < times[place])
                item = np.uint32(items[other])
                out.indices[written] = item
                written += sums[item] == 0
                sums[item] += by_distance[abs(other - place) - 1] * by_order[order]
        for slot in range(first, written):
            out.data[slot] = sums[out.indices[slot]]
            sums[out.indices[slot]] = 0
        out.indptr[row + 1] = written
