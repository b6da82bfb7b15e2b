"""The order of each user's items: which are recent, and which item comes next after which."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from simnet._engine.kernels import successors
from simnet._engine.pruning import best_entries
from simnet._engine.rows import Rows, offsets
from simnet._runtime.blocks import run_blocks, spans
from simnet._typing import Array
from simnet.recommenders.timing.timeline import Timeline

# A user's item at this place from the latest, which has place 0, counts (1 + place) ** -1.5.
_RECENCY_POWER = -1.5
_MOST_RECENT = 20
# An item taken d places after another counts d ** -0.5, up to ten places.
_REACH = 10
_BY_DISTANCE = np.maximum(np.abs(np.arange(-_REACH, _REACH + 1)), 1) ** -0.5
# What an item that came earlier, at the same moment, and later counts.
_BY_ORDER = np.array([0.3, 0.65, 1.0])
_SOURCE_POWER = -0.5
_TARGET_POWER = -0.3
_MOST_SUCCESSORS = 100
_NO_USER = 2**32 - 1
# Small blocks stay in the cache, but each has to clear a sum for every item.
_ITEMS_PER_BLOCK = 256
_MOST_BLOCKS = 128


def recent_items(timeline: Timeline) -> Rows:
    """Each user's latest items, weighted by place. Items of one moment share their mean place."""
    firsts = np.flatnonzero(timeline.is_new_visit())
    sizes = np.diff(firsts, append=len(timeline.users))
    later_items = timeline.starts[timeline.users[firsts] + 1] - (firsts + sizes)
    weights = (1 + later_items + (sizes - 1) / 2) ** _RECENCY_POWER
    rows = Rows(
        timeline.starts,
        timeline.items.astype(np.uint32),
        weights.astype(np.float32).repeat(sizes),
        timeline.shape[1],
    )
    return rows.keep((later_items < _MOST_RECENT).repeat(sizes))


class _Sequences(NamedTuple):
    timeline: Array  # rows of a user, an item and a moment, with padding at both ends
    places: Rows  # row j: where item j stands in the timeline
    discounts: Array  # of each item, for its popularity


def next_items(timeline: Timeline) -> Rows:
    """Row j: how strongly each item follows item j."""
    count = len(timeline.items)
    width = timeline.shape[1]
    padded = np.full((count + 2 * _REACH, 3), _NO_USER, np.uint32)
    for column, values in enumerate((timeline.users, timeline.items, timeline.moments)):
        padded[_REACH:-_REACH, column] = values
    places = Rows.one_each(timeline.items, width).transposed() if count else Rows.empty(width, 0)
    fans = np.maximum(places.lengths, 1)
    sequences = _Sequences(padded, places, fans**_TARGET_POWER)

    items = np.arange(width)
    block_size = max(_ITEMS_PER_BLOCK, width // _MOST_BLOCKS)
    blocks = [items[span] for span in spans(width, block_size)] or [items]
    weights = Rows.stack(list(run_blocks(_next_block, sequences, blocks, "Order")))
    return weights.scale_rows(fans**_SOURCE_POWER)


def _next_block(sequences: _Sequences, items: Array) -> Rows:
    width = sequences.places.height
    places = sequences.places.take(items)
    room = int(np.minimum(2 * _REACH * places.lengths, width).sum()) + 1
    indptr = offsets(np.zeros(len(items), np.int64))
    counts = Rows(indptr, np.empty(room, np.uint32), np.empty(room), width)
    sums = np.zeros(width)
    successors.count_successors(
        places, sequences.timeline, _BY_DISTANCE, _BY_ORDER, sequences.discounts, sums, counts
    )
    counts = Rows(indptr, counts.indices[: counts.size], counts.data[: counts.size], width)
    return counts.keep(best_entries(counts, _MOST_SUCCESSORS, None, first=None))
