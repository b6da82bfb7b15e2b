"""The scores of `blend`, for catalogues so large that a user's parts reach few of the items.

Each part is a list of items and values, and nothing passes over the whole catalogue.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from simnet._engine.kernels import blend, lanes
from simnet._engine.kernels.blend import Model, Scales, Users
from simnet._engine.kernels.jit import entries, helper, kernel
from simnet._engine.kernels.lanes import LANES
from simnet._engine.rows import Rows
from simnet._typing import Array


class Lists(NamedTuple):
    """Working arrays, with a row for each part."""

    items: Array
    values: Array
    sizes: Array
    sums: Array  # of each item, zero between parts
    sources: Array  # the items that the second step leaves from
    source_values: Array


def make_lists(model: Model, users: Users) -> tuple[Lists, blend.Scratch]:
    """Working arrays for these users. Little of their memory is ever touched."""
    parts = blend.POPULARITY if len(model.multipliers) else blend.RECENT_ITEMS
    most_own = int(users.links.lengths.max())
    room = model.links.width + most_own + 2 * LANES
    lists = Lists(
        items=np.empty((parts, room), np.uint32),
        values=np.empty((parts, room), np.float32),
        sizes=np.zeros(parts, np.int64),
        sums=np.zeros(room, np.float32),
        sources=np.empty(room, np.uint32),
        source_values=np.empty(room, np.float32),
    )
    shortlist = np.empty(room, np.float32)
    unused = np.empty((0, 0), np.float32)
    found = np.empty(room, np.uint32)
    return lists, blend.Scratch(unused, unused, shortlist, shortlist.view(np.int32), found)


@helper
def _add(item: Any, amount: Any, sums: Array, found: Array, count: int) -> int:
    """Add to an item's sum, and list the item if that was 0. No amount is negative."""
    found[np.uint64(count)] = item
    before = sums[item]
    sums[item] = before + amount
    return count + int((before == 0) & (amount > 0))


@helper
def _add_rows(matrix: Rows, rows: Array, factors: Array, sums: Array, found: Array) -> int:
    """Add up rows, times their `factors` if there are any. Returns how many items `found` lists."""
    for row in rows:
        for ahead in range(matrix.indptr[row], matrix.indptr[row + 1], 16):
            lanes.prefetch(matrix.indices, ahead)
            if len(matrix.data):
                lanes.prefetch(matrix.data, ahead)
    count = 0
    for slot in range(len(rows)):
        factor = factors[slot] if len(factors) else np.float32(1)
        for entry in entries(matrix.indptr, rows[slot]):
            amount = factor * matrix.data[entry] if len(matrix.data) else factor
            count = _add(matrix.indices[entry], amount, sums, found, count)
    return count


@helper
def _collect(count: int, own: Array, discount: Array, part: int, lists: Lists) -> float:
    """Move the sums to a part's list: those of the user's `own` items, then the `count` listed.

    Returns the part's length, which leaves out the user's own.
    """
    items = lists.items[part]
    values = lists.values[part]
    sums = lists.sums
    for slot in range(len(own)):
        items[slot] = own[slot]
        values[slot] = sums[own[slot]]
        sums[own[slot]] = 0
    size = len(own) + count
    for slot in range(np.uint64(len(own)), np.uint64(size)):
        values[slot] = sums[items[slot]]
        sums[items[slot]] = 0
    if len(discount):
        for slot in range(size):
            values[slot] *= discount[items[slot]]
    lanes.store(values, size, lanes.zeros(values))
    lists.sizes[part] = size
    return blend.length_of(values[len(own) : size])


@helper
def _fill_parts(
    model: Model, users: Users, row: int, lists: Lists, scratch: blend.Scratch, scales: Scales
) -> None:
    own = users.links.indices[users.links.indptr[row] : users.links.indptr[row + 1]]
    nothing = model.discount[:0]
    scales.cuts[row] = np.inf
    for part in range(len(lists.sizes)):
        share = users.shares[row, part]
        matrix = model.next_items if part == blend.NEXT_ITEMS else model.from_items
        starts = users.edges if part == blend.NEIGHBORS else users.recent
        rows = starts.indices[starts.indptr[row] : starts.indptr[row + 1]]
        factors = starts.data[starts.indptr[row] : starts.indptr[row + 1]]
        discount = nothing
        if part == blend.NEIGHBORS:
            matrix = model.links
            discount = model.discount
        elif part == blend.OWN_ITEMS:
            rows = own
            factors = nothing
        elif not share:
            rows = own[:0]
        elif part == blend.SECOND_STEP:
            first_step = lists.values[blend.OWN_ITEMS][len(own) : lists.sizes[blend.OWN_ITEMS]]
            sources = blend.strongest(first_step, model.sources, scratch)
            rows = lists.sources[:sources]
            factors = lists.source_values[:sources]
            for slot in range(sources):
                rows[slot] = lists.items[blend.OWN_ITEMS, len(own) + scratch.found[slot]]
                factors[slot] = first_step[scratch.found[slot]]
                scales.cuts[row] = min(scales.cuts[row], factors[slot])
        count = _add_rows(matrix, rows, factors, lists.sums, lists.items[part][len(own) :])
        length = _collect(count, own, discount, part, lists)
        scales.factors[row, part] = share / length if length > 0 else 0.0


@helper
def _without(fixed: Rows, row: int, sums: Array, items: Array, count: int) -> int:
    """Take a row's items off the list, and mark their sums so that they are not listed again."""
    for entry in entries(fixed.indptr, row):
        sums[fixed.indices[entry]] = -1
    kept = 0
    for slot in range(count):
        items[kept] = items[slot]
        kept += sums[items[slot]] > 0
    return kept


@kernel
def sparse_blend(
    model: Model,
    users: Users,
    also: Rows,
    fixed: Rows,
    first: int,
    lists: Lists,
    scratch: blend.Scratch,
    scales: Scales,
    out: Rows,
) -> int:
    """Write the scores of the users from row `first` on to `out`, in no order of items.

    A user's row has the items that their parts reach, and those of their row of `also`. Any other
    item scores by its popularity alone. The scores in `fixed` replace those of their items.
    Returns how many users fitted in `out`.
    """
    sums = lists.sums
    written = 0
    for row in range(first, len(scales.cuts)):
        _fill_parts(model, users, row, lists, scratch, scales)
        most = also.indptr[row + 1] - also.indptr[row]
        most += fixed.indptr[row + 1] - fixed.indptr[row]
        for size in lists.sizes:
            most += size
        if written + min(most, out.width) >= len(out.indices):
            return row - first

        items = out.indices[written:]
        scores = out.data[written:]
        count = 0
        for part in range(len(lists.sizes)):
            factor = scales.factors[row, part]
            for slot in range(lists.sizes[part]):
                amount = factor * lists.values[part, slot]
                count = _add(lists.items[part, slot], amount, sums, items, count)
        if fixed.indptr[row + 1] > fixed.indptr[row]:
            count = _without(fixed, row, sums, items, count)
        for entry in entries(also.indptr, row):
            items[count] = also.indices[entry]
            count += sums[also.indices[entry]] == 0
        for slot in range(count):
            scores[slot] = sums[items[slot]]
            sums[items[slot]] = 0
        if len(model.multipliers):
            share = np.float32(users.shares[row, blend.POPULARITY])
            for slot in range(count):
                score = scores[slot] + share * model.popularity[items[slot]]
                scores[slot] = score * model.multipliers[items[slot]]
        for entry in entries(fixed.indptr, row):
            items[count] = fixed.indices[entry]
            scores[count] = fixed.data[entry]
            sums[fixed.indices[entry]] = 0
            count += 1
        written += count
        out.indptr[row - first + 1] = written
    return len(scales.cuts) - first
