"""The balanced walk's scores, one user at a time, so that the working rows stay in the cache."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from simnet._engine.kernels import lanes, selection
from simnet._engine.kernels.jit import entries, helper, kernel, summing_helper
from simnet._engine.kernels.lanes import LANES
from simnet._engine.kernels.products import add_row
from simnet._engine.rows import Rows
from simnet._typing import Array

# The parts of a score. Without time there are only the first three.
NEIGHBORS, OWN_ITEMS, SECOND_STEP, RECENT_ITEMS, NEXT_ITEMS, POPULARITY = range(6)


class Model(NamedTuple):
    """What all users' scores are made from, in single precision."""

    links: Rows
    discount: Array  # of each item, in the part through neighbours
    from_items: Rows  # the item layer: row j holds what item j adds to each item
    sources: int  # how many of the first step's best items the second step leaves from
    next_items: Rows
    popularity: Array
    multipliers: Array  # of each item's whole score; empty without time


class Users(NamedTuple):
    """A block of users, with a row of each field for each."""

    edges: Rows
    links: Rows
    recent: Rows
    shares: Array  # the length that each part is scaled to


class Scratch(NamedTuple):
    """Working arrays in single precision, padded to whole lanes."""

    parts: Array  # a row of scores for each part but popularity, zero between users
    own_scores: Array  # the scores of the user's own items, while they are set aside
    shortlist: Array
    keys: Array  # `shortlist`, seen as integers
    found: Array


class Scales(NamedTuple):
    """What a user's scores depend on beyond their links, with a row for each user."""

    factors: Array  # that scale each part to its share
    cuts: Array  # the least first-step score of an item that the second step leaves from

    @classmethod
    def blank(cls, height: int) -> Scales:
        return cls(np.zeros((height, POPULARITY), np.float32), np.zeros(height, np.float32))


def make_scratch(model: Model, users: Users) -> Scratch:
    """Working arrays for these users."""
    parts = POPULARITY if len(model.multipliers) else RECENT_ITEMS
    padded = (model.links.width // LANES + 1) * LANES
    shortlist = np.empty(padded, np.float32)
    return Scratch(
        parts=np.zeros((parts, padded), np.float32),
        own_scores=np.empty((parts, users.links.lengths.max()), np.float32),
        shortlist=shortlist,
        keys=shortlist.view(np.int32),
        found=np.empty(padded + LANES, np.uint32),
    )


@summing_helper
def length_of(values: Array) -> float:
    """The Euclidean length."""
    total = np.float32(0)
    for slot in range(len(values)):
        total += values[slot] * values[slot]
    return float(np.sqrt(total))


@helper
def _set_aside(scores: Array, own: Array, kept: Array) -> None:
    for slot in range(len(own)):
        kept[slot] = scores[own[slot]]
        scores[own[slot]] = 0


@helper
def strongest(scores: Array, wanted: int, scratch: Scratch) -> int:
    """List the places of the `wanted` highest positive scores, and any that tie with the last."""
    shortlist = scratch.shortlist
    keys = scratch.keys
    found = scratch.found
    floor = max(selection.lower_bound(scores, len(scores), wanted, shortlist, keys), 1e-30)
    count = selection.positions_at_least(scores, len(scores), floor, found)
    for slot in range(count):
        shortlist[slot] = scores[found[slot]]
    cut = (
        selection.cut_key(keys, count, wanted, np.int64(selection.EXACTLY)) if count > wanted else 0
    )
    kept = 0
    for slot in range(count):
        found[kept] = found[slot]
        kept += keys[slot] >= cut
    return kept


@helper
def _fill_parts(model: Model, users: Users, row: int, scratch: Scratch, factors: Array) -> float:
    """Compute one user's parts, and the `factors` that scale each to its share.

    A part's length is taken over the items that the user has no link to. Returns the user's cut.
    """
    parts = scratch.parts
    shares = users.shares[row]
    own = users.links.indices[users.links.indptr[row] : users.links.indptr[row + 1]]
    by_neighbors = parts[NEIGHBORS]
    for entry in entries(users.edges.indptr, row):
        add_row(model.links, users.edges.indices[entry], users.edges.data[entry], by_neighbors)
    for item in range(len(model.discount)):
        by_neighbors[item] *= model.discount[item]
    for item in own:
        add_row(model.from_items, item, np.float32(1), parts[OWN_ITEMS])
    for part in range(RECENT_ITEMS, len(parts)):
        onward = model.from_items if part == RECENT_ITEMS else model.next_items
        if shares[part]:
            for entry in entries(users.recent.indptr, row):
                add_row(onward, users.recent.indices[entry], users.recent.data[entry], parts[part])

    cut = np.inf
    for part in range(len(parts)):
        if part == SECOND_STEP and shares[part]:
            sources = strongest(parts[OWN_ITEMS], model.sources, scratch)
            for item in scratch.found[:sources]:
                cut = min(cut, parts[OWN_ITEMS, item])
                add_row(model.from_items, item, parts[OWN_ITEMS, item], parts[part])
        _set_aside(parts[part], own, scratch.own_scores[part])
        length = length_of(parts[part]) if shares[part] else 0.0
        factors[part] = shares[part] / length if length > 0 else 0.0
    for part in range(len(parts)):
        for slot in range(len(own)):
            parts[part, own[slot]] = scratch.own_scores[part, slot]
    return cut


@helper
def _add_parts(
    model: Model, parts: Array, factors: Array, popular: float, clear: bool, out: Array
) -> None:
    """Write the sum of the scaled parts to `out`, which has room for whole lanes."""
    for start in range(0, model.links.width, LANES):
        total = lanes.zeros(out)
        for part in range(len(parts)):
            total = lanes.add_scaled(total, factors[part], lanes.load(parts[part], start))
            if clear:
                lanes.store(parts[part], start, lanes.zeros(out))
        lanes.store(out, start, total)
    share = np.float32(popular)
    for item in range(len(model.multipliers)):
        out[item] = (out[item] + share * model.popularity[item]) * model.multipliers[item]


@kernel
def blend(model: Model, users: Users, scratch: Scratch, scales: Scales, out: Array) -> None:
    """Write each user's scores to `out`, which is flat, with 64 spare places at its end."""
    for row in range(len(scales.cuts)):
        factors = scales.factors[row]
        scales.cuts[row] = _fill_parts(model, users, row, scratch, factors)
        scores = out[row * model.links.width :]
        _add_parts(model, scratch.parts, factors, users.shares[row, POPULARITY], True, scores)


@kernel
def best_parts(
    model: Model,
    users: Users,
    wanted: int,
    scratch: Scratch,
    factors: Array,
    scores: Array,
    items: Array,
    values: Array,
) -> None:
    """Write each user's `wanted` best new `items`, and the `values` of their scaled parts.

    `scores` is as long as a row of the scratch parts, and starts as zeros.
    """
    parts = scratch.parts
    for row in range(len(items)):
        _fill_parts(model, users, row, scratch, factors)
        _add_parts(model, parts, factors, users.shares[row, POPULARITY], False, scores)
        for entry in entries(users.links.indptr, row):
            scores[users.links.indices[entry]] = 0
        for slot in range(min(strongest(scores, wanted, scratch), items.shape[1])):
            item = scratch.found[slot]
            items[row, slot] = item
            for part in range(len(parts)):
                values[part, row, slot] = factors[part] * parts[part, item]
        for part in range(len(parts)):
            for start in range(0, parts.shape[1], LANES):
                lanes.store(parts[part], start, lanes.zeros(scores))
