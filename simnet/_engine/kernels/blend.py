"""The balanced walk's scores, one user at a time, so that the working rows stay in the cache."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from simnet._engine.kernels import lanes
from simnet._engine.kernels.jit import entries, helper, kernel, summing_helper
from simnet._engine.kernels.lanes import LANES
from simnet._engine.kernels.products import add_row
from simnet._engine.kernels.selection import cut_key, lower_bound
from simnet._engine.rows import Rows
from simnet._typing import Array


class Scratch(NamedTuple):
    """Working arrays in single precision, padded to whole lanes."""

    parts: Array  # three rows of scores, zero between users
    own_scores: Array  # three rows: the scores of the user's own items, while they are set aside
    shortlist: Array
    keys: Array  # `shortlist`, seen as integers
    found: Array


def make_scratch(items: int, most_links: int) -> Scratch:
    """Working arrays for users with up to `most_links` links."""
    padded = (items // LANES + 1) * LANES
    shortlist = np.empty(padded, np.float32)
    return Scratch(
        parts=np.zeros((3, padded), np.float32),
        own_scores=np.empty((3, most_links), np.float32),
        shortlist=shortlist,
        keys=shortlist.view(np.int32),
        found=np.empty(padded, np.uint32),
    )


@summing_helper
def _length(values: Array) -> float:
    total = np.float32(0)
    for slot in range(len(values)):
        total += values[slot] * values[slot]
    return float(np.sqrt(total))


@helper
def _set_aside(scores: Array, own: Array, kept: Array) -> None:
    for slot in range(len(own)):
        kept[slot], scores[own[slot]] = scores[own[slot]], 0


@helper
def _strongest(scores: Array, wanted: int, scratch: Scratch) -> int:
    """List the columns of the `wanted` highest positive scores, and any that tie with the last."""
    shortlist, keys, found = scratch.shortlist, scratch.keys, scratch.found
    floor = np.float32(max(lower_bound(scores, len(scores), wanted, shortlist, keys), 1e-30))
    count = 0
    for start in range(0, len(scores), LANES):
        bits = lanes.at_least(lanes.load(scores, start), floor)
        while bits:
            lane, bits = lanes.pop_lowest(bits)
            found[count], shortlist[count] = start + lane, scores[start + lane]
            count += 1
    cut, kept = cut_key(keys, count, wanted, 64) if count > wanted else 0, 0
    for slot in range(count):
        found[kept] = found[slot]
        kept += keys[slot] >= cut
    return kept


@kernel
def blend(
    edges: Rows,
    own_links: Rows,
    links: Rows,
    discount: Array,
    items: Rows,
    shares: Array,
    sources: int,
    scratch: Scratch,
    factors: Array,
    out: Array,
) -> int:
    """Write each user's scores to `out`, and the multipliers of their parts to `factors`.

    The parts are ``edges @ links * discount``, ``own_links @ items``, and one more step from the
    best `sources` new items of that. Each is scaled to its length in the user's row of `shares`,
    over the items that they have no link to.
    Returns how many sources the last user had: they start `scratch.found`.
    `out` is flat, with 64 spare places at its end.
    """
    by_user, by_item, onward = scratch.parts[0], scratch.parts[1], scratch.parts[2]
    count = 0
    for row in range(len(factors)):
        own = own_links.indices[own_links.indptr[row] : own_links.indptr[row + 1]]
        for entry in entries(edges.indptr, row):
            add_row(links, edges.indices[entry], edges.data[entry], by_user)
        for item in range(len(discount)):
            by_user[item] *= discount[item]
        for item in own:
            add_row(items, item, np.float32(1), by_item)
        for part in range(3):
            if part == 2 and shares[row, 2]:
                count = _strongest(by_item, sources, scratch)
                for item in scratch.found[:count]:
                    add_row(items, item, by_item[item], onward)
            _set_aside(scratch.parts[part], own, scratch.own_scores[part])
            length = _length(scratch.parts[part]) if shares[row, part] else 0.0
            factors[row, part] = shares[row, part] / length if length > 0 else 0.0
        for part in range(3):
            for slot in range(len(own)):
                scratch.parts[part, own[slot]] = scratch.own_scores[part, slot]
        for start in range(0, links.width, LANES):
            total = lanes.zeros(out)
            for part in range(3):
                total = lanes.add_scaled(
                    total, factors[row, part], lanes.load(scratch.parts[part], start)
                )
                lanes.store(scratch.parts[part], start, lanes.zeros(out))
            lanes.store(out, row * links.width + start, total)
    return count
