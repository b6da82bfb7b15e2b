"""How the balanced walk scores and explains. docs/balanced.md has the formula."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from simnet._engine.kernels import blend
from simnet._engine.kernels.lanes import LANES
from simnet._engine.products import Block
from simnet._engine.rows import Rows
from simnet._typing import Array
from simnet.interactions.data import Interactions
from simnet.recommenders.balanced_layers import newcomer_edges
from simnet.recommenders.fitted import Fitted, Stored
from simnet.recommenders.layer import Layer
from simnet.recommenders.query import Parts, Query

# The second step leaves from this many of the items that the first step reached.
SECOND_STEP_SOURCES = 100
# A long history speaks for itself, and a short one needs the second step. So each part's share
# is multiplied by the user's links over the median user's, to these powers.
_ACTIVITY_POWERS = np.array([0, 0.3, -0.75])


class BalancedSettings(NamedTuple):
    """The settings of `BalancedWalk` that a fit uses, with none left open."""

    k: int
    item_weight: float
    depth: float
    novelty_boost: float
    penalty: float


def median_degree(data: Interactions) -> float:
    """The number of links of the median user who has any."""
    degrees = data.links.rows.lengths
    return float(np.median(degrees[degrees > 0])) if degrees.any() else 1.0


class _Blend(NamedTuple):
    """Some users' scores, and how they came about."""

    scores: Array
    edges: Rows
    factors: Array  # of the parts through neighbours, own items and the second step
    sources: Array  # where the last user's second step left from


@dataclass(frozen=True, eq=False)
class FittedBalancedWalk(Fitted):
    """The two layers, and what scoring needs of them in single precision.

    Attributes
    ----------
    discount
        What each item's score is multiplied by, for its popularity.
    into_items, from_items
        The discounted item layer: row i of the first holds what each item adds to i, and the
        second is its transpose.
    """

    settings: BalancedSettings
    users: Layer
    items: Layer
    median_degree: float
    discount: Array
    into_items: Rows
    from_items: Rows

    @classmethod
    def of(cls, settings: BalancedSettings, users: Layer, items: Layer) -> FittedBalancedWalk:
        """The state for these two layers."""
        data = users.data
        fans = np.maximum(data.links.columns.lengths, 1).astype(np.float32)
        discount = fans ** np.float32(-settings.novelty_boost)
        # Only proportions count, and weights of up to 1 fit single precision.
        weights = items.weights
        weights = weights.with_data(weights.data / weights.data.max(initial=math.ulp(0)))
        into_items = weights.scale_rows(discount).astype(np.float32)
        from_items = into_items.transposed()
        return cls(
            data, settings, users, items, median_degree(data), discount, into_items, from_items
        )

    def layers(self) -> dict[str, Layer]:
        return {"user": self.users, "item": self.items}

    def chosen(self) -> dict[str, Any]:
        chosen = self.settings._asdict()
        for layer, name in ((self.users, "k"), (self.items, "penalty")):
            if layer.network is not None and layer.is_given:
                chosen[name] = layer.network.attributes.get(name)
        return chosen

    def stored(self) -> Stored:
        networks = {"network": self.users.network, "item_network": self.items.network}
        return {"in_effect": self.settings._asdict(), **networks}

    def block_height(self) -> int:
        return 32

    def _edges(self, query: Query) -> Rows:
        if query.edges is not None:
            return query.edges
        if query.users is None:
            return newcomer_edges(self.users, query.links)
        return self.users.rows(query.users)

    def _shares(self, query: Query) -> Array:
        """For each user, the length that each of the three parts is scaled to."""
        item_weight = self.settings.item_weight
        shares = np.array([1 - item_weight, item_weight, item_weight * self.settings.depth])
        activity = np.maximum(query.links.lengths, 1) / self.median_degree
        return np.asarray(shares * activity[:, None] ** _ACTIVITY_POWERS)

    def _blend(self, query: Query) -> _Blend:
        edges = self._edges(query).as_shares()
        height = query.links.height
        width = query.links.width
        scratch = blend.make_scratch(width, int(query.links.lengths.max()))
        factors = np.empty((height, 3), np.float32)
        scores = np.empty(height * width + LANES, np.float32)
        sources = blend.blend(
            edges.astype(np.float32),
            query.links,
            self.data.links.rows.astype(np.float32),
            self.discount,
            self.from_items,
            self._shares(query),
            SECOND_STEP_SOURCES,
            scratch,
            factors,
            scores,
        )
        rows = scores[:-LANES].reshape(height, width)
        return _Blend(rows, edges, factors, scratch.found[:sources])

    def score(self, query: Query) -> Block:
        return Rows.from_dense(self._blend(query).scores)

    def explain(self, query: Query, item: int) -> list[Parts]:
        _, edges, factors, sources = self._blend(query)
        user_factor, item_factor, second_step_factor = factors[0]
        has_item = np.isin(edges.indices, self.data.links.columns.row(item))
        by_neighbor = user_factor * self.discount[item] * edges.values * has_item

        own = query.links.indices
        into_item = self.into_items.take(np.array([item])).to_dense()[0].astype(np.float64)
        from_sources = np.zeros(len(into_item))
        from_sources[sources] = into_item[sources]
        second_step = self.from_items.take(own).scale_columns(from_sources).row_sums()
        by_own_item = item_factor * into_item[own] + second_step_factor * second_step
        return [Parts("user", edges.indices, by_neighbor), Parts("item", own, by_own_item)]
