"""The weights with which each item's nearest items best predict who likes it."""

from __future__ import annotations

import numpy as np

from simnet._engine.kernels import ridge
from simnet._engine.kernels.lanes import LANES, blank
from simnet._engine.rows import Rows
from simnet._runtime.blocks import run_blocks, spans
from simnet._typing import Array

_ITEMS_PER_BLOCK = 128
# Each block clears a word for every user, so more users call for larger blocks.
_USERS_PER_BLOCK_ITEM = 1000
_MOST_LONG_ROWS = 256
_LONG_FROM = 1024


def regressed(items: Array, nearest: Rows, fans: Rows, penalty: float) -> Rows:
    """The positive weights of the `nearest` of these `items`. `fans` has a row for every item."""
    shared = (items, nearest, fans, _long_rows(nearest, fans), penalty)
    blocks = spans(len(items), max(_ITEMS_PER_BLOCK, fans.width // _USERS_PER_BLOCK_ITEM))
    parts = list(run_blocks(_fit_block, shared, blocks, "Item weights"))
    return Rows.stack(parts or [nearest])


def _long_rows(nearest: Rows, fans: Rows) -> ridge.LongRows:
    """The items that would cost the most to read through, such as one that everyone likes."""
    lengths = fans.lengths
    is_long = lengths > _LONG_FROM
    uses = np.bincount(nearest.indices[is_long[nearest.indices]], minlength=fans.height)
    costs = uses * lengths
    # A bit set's overlaps with all the others must cost less than it saves.
    worth_it = np.flatnonzero(costs > _MOST_LONG_ROWS * fans.width // LANES)
    chosen = worth_it[np.argsort(-costs[worth_it], kind="stable")[:_MOST_LONG_ROWS]]
    places = np.full(fans.height, -1, np.int32)
    places[chosen] = np.arange(len(chosen))

    words = fans.width // LANES + 1
    bits = np.empty((len(chosen), words), np.uint64)
    overlaps = np.empty((len(chosen), len(chosen)), np.int64)
    for place, item in enumerate(chosen):
        is_fan = np.zeros(words * LANES, np.bool_)
        is_fan[fans.row(item)] = True
        bits[place] = np.packbits(is_fan, bitorder="little").view(np.uint64)
        shared = np.bitwise_count(bits[: place + 1] & bits[place]).sum(axis=1)
        overlaps[place, : place + 1] = shared
        overlaps[: place + 1, place] = shared
    return ridge.LongRows(places, bits.view(np.uint8), overlaps)


def _fit_block(shared: tuple[Array, Rows, Rows, ridge.LongRows, float], span: slice) -> Rows:
    items, all_nearest, fans, long_rows, penalty = shared
    nearest = all_nearest.take(np.arange(span.start, span.stop))
    gram = blank(LANES * LANES, np.float32).reshape(LANES, LANES)
    gram.fill(0)
    scratch = ridge.Scratch(
        seen=np.zeros(fans.width, np.uint64),
        members=np.empty(LANES, np.uint32),
        places=np.empty(LANES, np.int64),
        gram=gram,
    )
    weights = np.empty(nearest.size, np.float32)
    ridge.fit_weights(items[span], nearest, fans, long_rows, penalty, scratch, weights)
    return nearest.with_data(weights).keep(weights > 0).astype(np.float64)
