"""Many users' lists from a walk, found by walking 64 items at a time.

The last two steps add little to any score, and there is a bound on what they can add. So they
are taken only for the users whose lists an item can still enter. The lists stay exact.
"""

from __future__ import annotations

import numpy as np

from simnet._engine.kernels import heaps as heap_kernels
from simnet._engine.kernels.lanes import LANES
from simnet._engine.products import Operator, as_panel, multiply_panel
from simnet._engine.rows import ALL_ONES, Rows
from simnet._engine.top_n import ListRule
from simnet._runtime.blocks import run_blocks, spans
from simnet._typing import Array

FEWEST_STEPS = 3
# From this many items, renumbering the users saves more than it costs.
_RENUMBERED_FROM = 8192
_DIMENSIONS, _SMOOTHING_STEPS = 32, 4


class ItemWalks:
    """The lists of `users` under ``p <- step @ p + restart * start``, for each row of `starts`."""

    def __init__(
        self, step: Operator, starts: Rows, restart: float, steps: int, rule: ListRule, users: Array
    ) -> None:
        self._restart, self._steps, self._rule = restart, steps, rule
        self._items, self._hidden_from = rule.choice.by_priority, rule.hidden.transposed()
        self._users, self._asked = np.unique(users, return_inverse=True)
        self._step, self._starts, self._places = step, starts, self._users
        if len(self._items) >= _RENUMBERED_FROM:
            self._bring_neighbors_together()
        self._forward, self._heaps = self._step.flipped, rule.start(len(self._users))
        # If a step added at most gain * unit, the next two add at most gain * headroom.
        moves = self._step.rows.to_csr()
        unit = np.maximum(moves @ (moves @ np.ones(moves.shape[0], moves.dtype)), 1e-30)
        self._per_unit = 1 / unit
        self._headroom = moves @ (unit + moves @ unit) + np.finfo(unit.dtype).tiny

    def _bring_neighbors_together(self) -> None:
        """Then the items of a panel reach few users, and those stay in the processor's cache."""
        points = _points(self._step.rows)
        order = _near_order(points)
        places = np.argsort(order).astype(np.uint32)
        fans = self._starts.take(self._items)
        near = _near_order(fans.as_shares().to_csr() @ points)
        # Popular items still come first, by powers of two: they fill the lists early.
        self._items = self._items[near[np.argsort(-np.frexp(fans.lengths[near])[1], kind="stable")]]
        moves, self._starts, self._hidden_from = (
            rows._replace(indices=places[rows.indices])
            for rows in (self._step.rows.take(order), self._starts, self._hidden_from)
        )
        self._step, self._places = Operator(moves), places[self._users].astype(np.int64)

    def lists(self) -> tuple[Array, Array]:
        """The items and scores of each list, as `ListRule.finish` gives them."""
        blocks = [self._items[span] for span in spans(len(self._items), LANES)]
        found = run_blocks(ItemWalks._contenders, self, blocks, "Walking")
        for block, contenders in zip(blocks, found, strict=True):
            heap_kernels.offer_lanes(
                *contenders, block, self._users, self._rule.choice, self._heaps
            )
        items, scores = self._rule.finish(self._heaps)
        return items[self._asked], scores[self._asked]

    def _contenders(self, items: Array) -> tuple[Array, Array, Array]:
        """The lists that some of `items` may enter, which items those are, and their scores."""
        start = self._starts.take(items)
        start, again = (start.with_data(start.values * share) for share in (1, self._restart))
        before = now = as_panel(start)
        for _ in range(self._steps - 2):
            before, now = now, multiply_panel(now, self._forward, again)
        open_lanes = np.full(len(now.values), 2 ** len(items) - 1, np.uint64)
        # Another thread may be improving the heaps. An old score only closes fewer lanes.
        heap_kernels.close_lanes(
            before.values,
            now.values,
            self._per_unit,
            self._headroom,
            self._hidden_from.take(items),
            self._places,
            self._heaps.scores,
            open_lanes,
        )
        del before
        rows = np.flatnonzero(open_lanes[self._places])
        places = self._places[rows]
        now = multiply_panel(now, self._forward, again, self._step.reached(places))
        now = multiply_panel(now, self._forward, again, np.sort(places))
        return rows, open_lanes[places], now.values[places]


def _points(moves: Rows) -> Array:
    """A point for each user, near their neighbours' points: noise, averaged over the network."""
    shares = moves.with_data(ALL_ONES).as_shares().astype(np.float32).to_csr()
    points = np.random.default_rng(0).standard_normal((moves.height, _DIMENSIONS), np.float32)
    for _ in range(_SMOOTHING_STEPS):
        points = shares @ points
    points -= points.mean(axis=0)
    points /= np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-30)
    return points


def _near_order(points: Array) -> Array:
    """An order in which near points are close."""
    from scipy.spatial import KDTree  # slow to import, and only large data needs it

    return np.asarray(KDTree(points, balanced_tree=False).indices)
