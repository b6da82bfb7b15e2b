"""Top-N lists from blocks of scores."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simnet._engine.kernels import heaps as heap_kernels
from simnet._engine.kernels.heaps import Choice, Heaps
from simnet._engine.kernels.lanes import LANES
from simnet._engine.rows import Rows
from simnet._typing import Array


@dataclass(frozen=True)
class ListRule:
    """What goes in a list: its length, the items hidden from each user, and how ties fall."""

    length: int
    hidden: Rows
    choice: Choice

    @classmethod
    def popular_first(cls, length: int, hidden: Rows, degrees: Array, allowed: Array) -> ListRule:
        """Ties go to the more popular item, then to the lower id.

        So a list that the scores cannot fill is topped up with popular items.
        """
        order = np.argsort(-degrees, kind="stable")
        order = order[allowed[order]].astype(np.int64)
        priority = np.full(len(degrees), -1, np.int64)
        priority[order] = np.arange(len(order))[::-1]
        return cls(max(min(length, len(order)), 1), hidden, Choice(priority, order, 0))

    @classmethod
    def shuffled(cls, length: int, hidden: Rows, seed: int) -> ListRule:
        """Ties fall in a seeded random order, different for each user."""
        items = np.arange(hidden.width, dtype=np.int64)
        shuffle = int(np.random.default_rng(seed).integers(1, 2**62))
        return cls(min(length, hidden.width), hidden, Choice(items, items, shuffle))

    def start(self, height: int) -> Heaps:
        """Empty lists for `height` users."""
        shape = (height, self.length)
        return Heaps(
            np.full(shape, -np.inf), np.full(shape, -1, np.int64), np.full(shape, -1, np.int32)
        )

    def finish(self, heaps: Heaps) -> tuple[Array, Array]:
        """The items, best first with -1 for an empty place, and their scores."""
        heap_kernels.sort_heaps(heaps)
        return heaps.items, heaps.scores

    def best(self, block: Rows, users: Array) -> tuple[Array, Array]:
        """The lists of `users` from all their scores."""
        heaps = self.start(len(users))
        values, shortlist = np.empty((2, block.width + LANES), block.data.dtype)
        scratch = heap_kernels.Scratch(
            self._barred.copy(), values, shortlist, shortlist.view(f"i{shortlist.itemsize}")
        )
        heap_kernels.best_of_rows(block, users, self.hidden, self.choice, scratch, heaps)
        return self.finish(heaps)

    @cached_property
    def _barred(self) -> Array:
        return self.choice.priority < 0
