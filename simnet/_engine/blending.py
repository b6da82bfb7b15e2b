"""The balanced walk's scores: by user, in full or sparse rows, and by item."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from simnet._engine.kernels import blend, sparse_blend
from simnet._engine.kernels.blend import Model, Scales, Users
from simnet._engine.kernels.lanes import LANES
from simnet._engine.products import Operator, as_rows, multiply
from simnet._engine.rows import Links, Rows
from simnet._typing import Array

# An addition to a sparse row costs as much as this many items of the passes over a full one.
_SPARSE_COST = 2
# With no more items than this, full rows stay in the cache, and are quick whatever they hold.
_ALWAYS_FULL = 2**14
_BUFFER_ENTRIES = 2**19


def is_sparse(model: Model, edges: int) -> bool:
    """Whether sparse rows are the quicker, where the user layer has this many `edges`."""
    users = max(model.links.height, 1)
    items = model.links.width
    links_per_user = model.links.size / users
    by_neighbors = edges / users * links_per_user
    by_items = (links_per_user + model.sources) * model.from_items.size / max(items, 1)
    return items > max(_ALWAYS_FULL, _SPARSE_COST * (by_neighbors + by_items))


def full_scores(model: Model, users: Users) -> tuple[Array, Scales]:
    """A row of scores for each user, and their scales."""
    height = users.links.height
    width = users.links.width
    scales = Scales.blank(height)
    scores = np.empty(height * width + LANES, np.float32)
    blend.blend(model, users, blend.make_scratch(model, users), scales, scores)
    return scores[:-LANES].reshape(height, width), scales


def sparse_scores(
    model: Model, users: Users, also: Rows | None = None, fixed: Rows | None = None
) -> tuple[Rows, Scales]:
    """`full_scores` for the items that each user's parts reach, and for their row of `also`.

    The entries of `fixed` are added, in place of any score that their items had.
    """
    height = users.links.height
    width = users.links.width
    also = also or Rows.empty(height, width)
    fixed = (fixed or Rows.empty(height, width)).astype(np.float32)
    scales = Scales.blank(height)
    lists, scratch = sparse_blend.make_lists(model, users)
    room = max(_BUFFER_ENTRIES, width + 1)
    parts = []
    done = 0
    while done < height:
        indptr = np.zeros(height - done + 1, np.int64)
        out = Rows(indptr, np.empty(room, np.uint32), np.empty(room, np.float32), width)
        written = sparse_blend.sparse_blend(
            model, users, also, fixed, done, lists, scratch, scales, out
        )
        parts.append(out.take(np.arange(written)))
        done += written
    return Rows.stack(parts), scales


class ByItem(NamedTuple):
    """All that every user's score for one item is made from, turned round."""

    model: Model
    fans: Operator  # a row of users for each item
    advised: Rows  # row v holds v's share among the neighbours of each user
    into_items: Rows  # row i holds what each item adds to item i
    recent: Rows
    scales: Scales
    popular_shares: Array

    @classmethod
    def of(cls, model: Model, links: Links, users: Users, scales: Scales) -> ByItem:
        """From all the `users`, and their `scales`."""
        return cls(
            model=model,
            fans=Operator.of_links(links.flipped, np.float32),
            advised=users.edges.transposed(),
            into_items=model.from_items.transposed(),
            recent=users.recent,
            scales=scales,
            popular_shares=users.shares[:, blend.POPULARITY].astype(np.float32),
        )

    def scores(self, item: int) -> Array:
        """One column of `full_scores`, up to rounding."""
        model = self.model
        factors = self.scales.factors
        into_item = self.into_items.take(np.array([item]))
        fans = self.fans.rows.row(item).astype(np.int64)

        by_neighbors = self.advised.take(fans).column_sums()
        if len(model.discount):
            by_neighbors *= model.discount[item]
        scores = factors[:, blend.NEIGHBORS] * by_neighbors
        scores += factors[:, blend.OWN_ITEMS] * self._first_step(into_item).to_dense()[0]
        if factors[:, blend.SECOND_STEP].any():
            scores += factors[:, blend.SECOND_STEP] * self._second_step(into_item)
        if len(model.multipliers):
            recent = self.recent.to_csr()
            scores += factors[:, blend.RECENT_ITEMS] * (recent @ into_item.to_dense()[0])
            scores += factors[:, blend.NEXT_ITEMS] * (recent @ model.next_items.column(item))
            scores += self.popular_shares * model.popularity[item]
            scores *= model.multipliers[item]
        return np.asarray(scores, np.float32)

    def _first_step(self, into_items: Rows) -> Rows:
        """Every user's first-step score for each of some items.

        It adds in the order that the kernels do, so each score meets its cut as it did there.
        """
        return as_rows(multiply(into_items, self.fans))

    def _second_step(self, into_item: Rows) -> Array:
        cuts = self.scales.cuts
        total = np.zeros(len(cuts))
        for first in range(0, into_item.size, LANES):
            sources = into_item.indices[first : first + LANES].astype(np.int64)
            weights = into_item.data[first : first + LANES]
            reached = self._first_step(self.into_items.take(sources))
            # The second step leaves only from items that are new to the user.
            owners = self.fans.rows.take(sources).to_csr()
            if reached.is_full:
                values = reached.to_dense()
                values[owners.nonzero()] = 0
                total += np.einsum("s,su->u", weights, values * (values >= cuts))
            else:
                strong = reached.keep(reached.data >= cuts[reached.indices]).to_csr()
                total += weights @ (strong - strong * owners)
        return total
