"""Every pair of users who share an item, a block at a time. For items, swap the two words."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from simnet._engine.kernels import statistics
from simnet._engine.rows import Links, Rows
from simnet._typing import Array
from simnet.networks.backbones_sdsm import Classes

_PAIRS_PER_BLOCK = 2**19


class Pairs(NamedTuple):
    """Users of one degree, each with the earlier users who share an item with them."""

    degree_class: int
    users: Array
    others: Array
    shared: Array


class Overlaps:
    """Numbers the users in ascending order of degree, and finds each pair once, from its later end.

    Attributes
    ----------
    order
        The position in the data of each user, as numbered here.
    """

    def __init__(self, links: Links) -> None:
        self.order = np.argsort(links.rows.lengths, kind="stable").astype(np.int32)
        self.links = links.rows.take(self.order)
        self.holders = self.links.transposed()
        self.size = self.links.height
        self.users = Classes.of(self.links.lengths)
        self.items = Classes.of(self.holders.lengths)
        self.class_of = np.repeat(np.arange(len(self.users.sizes)), self.users.sizes)
        # For each user, the sum of what they share with every other.
        other_fans = self.holders.lengths[self.links.indices] - 1.0
        self.strengths = self.links.with_data(other_fans).row_sums()
        self._most_pairs = np.minimum(self.strengths.astype(np.int64), np.arange(self.size))

    def blocks(self, users: Array | None = None) -> list[Array]:
        """The users, or these ascending ones, in runs of one degree and not too many pairs."""
        users = np.arange(self.size) if users is None else users
        users = users[self._most_pairs[users] > 0]
        batch = np.cumsum(self._most_pairs[users]) // _PAIRS_PER_BLOCK
        starts = np.flatnonzero(np.diff(batch + self.class_of[users], prepend=-1))
        return [users[start:stop] for start, stop in pairwise([*starts, len(users)])]

    def pairs(self, block: Array) -> Pairs:
        """The pairs whose later user is in this one of the `blocks`."""
        room = self._most_pairs[block].sum() + 1
        indptr = np.zeros(len(block) + 1, np.int64)
        found = Rows(indptr, np.empty(room, np.uint32), np.empty(room, np.int32), self.size)
        counts = np.zeros(block[-1], np.int32)
        statistics.earlier_overlaps(self.links, self.holders, block, counts, found)
        return Pairs(
            degree_class=int(self.class_of[block[0]]),
            users=block.astype(np.int32).repeat(found.lengths),
            others=found.indices[: found.size].view(np.int32),
            shared=found.data[: found.size],
        )
