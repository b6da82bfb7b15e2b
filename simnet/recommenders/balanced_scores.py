"""How the balanced walk scores and explains. docs/balanced.md and docs/time.md have the formula."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from simnet._engine import blending
from simnet._engine.kernels import blend
from simnet._engine.products import Block
from simnet._engine.rows import ALL_ONES, Rows, offsets
from simnet._engine.top_n import ListRule
from simnet._runtime.blocks import run_blocks, spans, ticking
from simnet._typing import Array
from simnet.interactions.data import Interactions
from simnet.recommenders.balanced_layers import newcomer_edges
from simnet.recommenders.fitted import Fitted, Stored
from simnet.recommenders.layer import Layer
from simnet.recommenders.query import Parts, Query
from simnet.recommenders.timing import wording
from simnet.recommenders.timing.order import recent_items
from simnet.recommenders.timing.parts import Timing
from simnet.recommenders.timing.repeats import Repeats
from simnet.recommenders.timing.timeline import first_purchases, history_timeline

# The second step leaves from this many of the items that the first step reached.
SECOND_STEP_SOURCES = 100
# A long history speaks for itself, and a short one needs the second step and what is popular. So
# each part's share is multiplied by the user's links over the median user's, to these powers.
_ACTIVITY_POWERS = np.array([0, 0.3, -0.75, 0.3, 0, -0.5])
_NO_VALUES = np.empty(0, np.float32)
_USERS_PER_TASK = 256
_SPARSE_BLOCK = 64
_SCORES_PER_BLOCK = 2**19


class BalancedSettings(NamedTuple):
    """The settings of `BalancedWalk` that a fit uses, with none left open."""

    k: int
    item_weight: float
    depth: float
    novelty_boost: float
    penalty: float
    time: bool = False
    trend: float = 0.0
    recency: float = 0.0
    follows: float = 0.0
    popular: float = 0.0
    repeats: float = 0.0

    def shares(self) -> Array:
        """The length of each part for the median user, in the kernel's order."""
        by_layer = [1 - self.item_weight, self.item_weight, self.item_weight * self.depth]
        return np.array([*by_layer, self.recency, self.follows, self.popular])


def median_degree(data: Interactions) -> float:
    """The number of links of the median user who has any."""
    degrees = data.links.rows.lengths
    return float(np.median(degrees[degrees > 0])) if degrees.any() else 1.0


class Staleness(NamedTuple):
    """How far updates have taken a model from its last fit."""

    fitted_links: int
    users: Array  # how many of each one's links have changed since their edges were found
    items: Array


@dataclass(frozen=True, eq=False)
class FittedBalancedWalk(Fitted):
    """The two layers, what dates add to them, and all that in the kernel's form."""

    settings: BalancedSettings
    users: Layer
    items: Layer
    timing: Timing | None
    repeats: Repeats | None
    median_degree: float
    model: blend.Model
    staleness: Staleness | None = None

    @classmethod
    def of(
        cls,
        settings: BalancedSettings,
        users: Layer,
        items: Layer,
        timing: Timing | None = None,
        repeats: Repeats | None = None,
    ) -> FittedBalancedWalk:
        """The state for these layers."""
        data = users.data
        fans = np.maximum(data.links.columns.lengths, 1).astype(np.float32)
        discount = fans ** np.float32(-settings.novelty_boost)
        # Only proportions count, and weights of up to 1 fit single precision.
        weights = items.weights
        weights = weights.with_data(weights.data / weights.data.max(initial=math.ulp(0)))
        if timing is None:
            weights = weights.scale_rows(discount)
        model = blend.Model(
            links=data.links.rows.astype(np.float32),
            discount=discount,
            from_items=weights.astype(np.float32).transposed(),
            sources=SECOND_STEP_SOURCES,
            next_items=Rows.empty(0, len(fans)).astype(np.float32),
            popularity=_NO_VALUES,
            multipliers=_NO_VALUES,
        )
        if timing is not None:
            # With time, popularity discounts the whole score, and not each part.
            model = model._replace(
                discount=_NO_VALUES,
                next_items=timing.single_next_items,
                popularity=timing.popularity,
                multipliers=(discount * timing.momentum**settings.trend).astype(np.float32),
            )
        return cls(data, settings, users, items, timing, repeats, median_degree(data), model)

    def layers(self) -> dict[str, Layer]:
        return {"user": self.users, "item": self.items}

    def chosen(self) -> dict[str, Any]:
        chosen = self.settings._asdict()
        for layer, name in ((self.users, "k"), (self.items, "penalty")):
            if layer.network is not None and layer.is_given:
                chosen[name] = layer.network.attributes.get(name)
        return chosen

    def stored(self) -> Stored:
        stored: Stored = {
            "in_effect": self.settings._asdict(),
            "network": self.users.network,
            "item_network": self.items.network,
        }
        if self.timing is not None:
            stored["forecast"] = self.timing.forecast
            stored["next_items"] = self.timing.next_items
        if self.repeats is not None:
            stored["repeat_coefficients"] = self.repeats.coefficients
            stored["repeat_window"] = self.repeats.window
        if self.staleness is not None:
            stored |= {f"stale_{name}": value for name, value in self.staleness._asdict().items()}
        return stored

    def popularity(self) -> Array:
        return super().popularity() if self.timing is None else self.timing.forecast

    def scores_repeats(self) -> bool:
        return self.repeats is not None

    def block_height(self) -> int:
        # With few items, small blocks would leave the threads waiting for Python.
        return min(max(_SCORES_PER_BLOCK // len(self.data.items), 32), _USERS_PER_TASK)

    def kernel_users(self, query: Query) -> blend.Users:
        """The users of a query in the kernel's form."""
        if query.users is None:
            edges = newcomer_edges(self.users, query.links)
        else:
            edges = self.users.rows(query.users)

        if self.timing is None:
            recent = Rows.empty(query.links.height, query.links.width)
        elif query.users is None:
            recent = recent_items(first_purchases(history_timeline(self.data, query)))
        else:
            recent = self.timing.recent.take(query.users)

        degrees = query.links.lengths
        activity = np.maximum(degrees, 1) / self.median_degree
        shares = self.settings.shares() * activity[:, None] ** _ACTIVITY_POWERS
        # With no link, the list is topped up by the forecast itself.
        shares[degrees == 0, blend.POPULARITY] = 0
        edges = edges.as_shares().astype(np.float32)
        return blend.Users(edges, query.links, recent.astype(np.float32), shares)

    @cached_property
    def _is_sparse(self) -> bool:
        return blending.is_sparse(self.model, self.users.weights.size)

    def _scales(self, users: blend.Users) -> blend.Scales:
        scores = blending.sparse_scores if self._is_sparse else blending.full_scores
        return scores(self.model, users)[1]

    def _repeats_for(self, query: Query) -> tuple[Repeats, Array]:
        """The chances that hold for these users, and the users' rows in them."""
        known = self.repeats
        assert known is not None
        if query.users is not None:
            return known, query.users
        purchases = history_timeline(self.data, query, known.now - known.window)
        return Repeats.of(purchases, known.coefficients, known.window, known), np.zeros(1, np.int64)

    def _repeat_scores(self, query: Query) -> Rows | None:
        """The scores of taking items again, which replace the others."""
        if self.repeats is None or not query.links.size:
            return None
        repeats, rows = self._repeats_for(query)
        chances = repeats.chances.take(rows)
        return chances.with_data(self.settings.repeats * chances.data)

    def score(self, query: Query) -> Block:
        users = self.kernel_users(query)
        if self._is_sparse and self.timing is None and self.repeats is None:
            return blending.sparse_scores(self.model, users)[0]
        scores, _ = blending.full_scores(self.model, users)
        self.put_repeats(query, scores)
        return Rows.from_dense(scores)

    def put_repeats(self, query: Query, scores: Array) -> None:
        """Replace the users' scores for their own items by those of taking them again."""
        again = self._repeat_scores(query)
        if again is not None:
            scores[again.row_numbers(), again.indices] = again.data

    def lists(
        self, users: Array, rule: ListRule, *, is_local: bool = True
    ) -> Iterator[tuple[Array, Array]]:
        if not self._is_sparse:
            return super().lists(users, rule, is_local=is_local)
        # With time, an item that no part reaches still scores, in the same order for everyone.
        unreached = rule.choice.by_priority[:0]
        if self.timing is not None:
            allowed = rule.choice.by_priority
            scores = self.model.popularity[allowed] * self.model.multipliers[allowed]
            unreached = allowed[np.argsort(-scores, kind="stable")]
        blocks = [users[span] for span in spans(len(users), _USERS_PER_TASK)]
        shared = (self, rule, unreached.astype(np.uint32))
        return run_blocks(_sparse_lists, shared, blocks, "Recommending")

    @cached_property
    def _by_item(self) -> blending.ByItem:
        """Made on first use, which takes about as long as everyone's lists."""
        everyone = np.arange(len(self.data.users))
        blocks = [everyone[span] for span in spans(len(everyone), _USERS_PER_TASK)]
        factors, cuts = zip(*run_blocks(_scales_of, self, blocks, "Scoring"), strict=True)
        scales = blend.Scales(np.concatenate(factors), np.concatenate(cuts))
        with ticking("Scoring"):
            users = self.kernel_users(Query.of_users(self.data, everyone))
            return blending.ByItem.of(self.model, self.data.links, users, scales)

    def item_scores(self, item: int) -> Array:
        scores = self._by_item.scores(item)
        if self.repeats is not None:
            again = self.repeats.chances.keep(self.repeats.chances.indices == item)
            scores[again.row_numbers()] = self.settings.repeats * again.data
        return scores

    def explain(self, query: Query, item: int) -> list[Parts]:
        if self.repeats is not None and item in query.links.indices:
            return [self._explain_repeat(query, item)]
        parts = self._parts(self.kernel_users(query), item)
        if self.timing is None:
            return parts
        # The trend multiplies the whole score. Its part is what that adds, or takes away.
        momentum = float(self.timing.momentum[item])
        trend = momentum**self.settings.trend
        discount = self.model.multipliers[item] / trend
        parts = [part._replace(contributions=discount * part.contributions) for part in parts]
        added = (trend - 1) * sum(part.contributions.sum() for part in parts)
        reason = wording.trend(momentum, trend)
        return [*parts, Parts("trend", np.array([item]), np.array([added]), [reason])]

    def _parts(self, users: blend.Users, item: int) -> list[Parts]:
        model = self.model
        (factors,), (cut,) = self._scales(users)
        edges = users.edges
        has_item = np.isin(edges.indices, self.data.links.columns.row(item))
        discount = model.discount[item] if len(model.discount) else 1.0
        by_neighbor = factors[blend.NEIGHBORS] * discount * edges.values * has_item

        own = users.links.indices
        from_own = model.from_items.take(own)
        # Added up in the kernels' precision and order, to meet the cut as it did there.
        first_step = np.ones(len(own), np.float32) @ from_own.to_csr()
        first_step[own] = 0
        sources = np.flatnonzero(first_step >= cut)
        from_sources = np.zeros(from_own.width)
        from_sources[sources] = model.from_items.take(sources).column(item)
        by_own_item = factors[blend.OWN_ITEMS] * from_own.column(item)
        by_own_item += factors[blend.SECOND_STEP] * from_own.scale_columns(from_sources).row_sums()
        parts = [Parts("user", edges.indices, by_neighbor), Parts("item", own, by_own_item)]
        if self.timing is None:
            return parts

        recent = users.recent
        for kind, part, onward in (
            ("recent", blend.RECENT_ITEMS, model.from_items),
            ("follows", blend.NEXT_ITEMS, model.next_items),
        ):
            weights = onward.take(recent.indices).column(item)
            parts.append(Parts(kind, recent.indices, factors[part] * recent.data * weights))
        popular = users.shares[:, blend.POPULARITY] * model.popularity[item]
        reason = wording.popular(int(self.timing.fans[item]))
        return [*parts, Parts("popular", np.array([item]), popular, [reason])]

    def _explain_repeat(self, query: Query, item: int) -> Parts:
        repeats, (row,) = self._repeats_for(query)
        entry = repeats.chances.indptr[row] + np.searchsorted(repeats.chances.row(row), item)
        chance = float(repeats.chances.data[entry])
        since = float(repeats.last_ages[entry]) * repeats.window
        reason = wording.repeat(
            self.data, int(repeats.counts[entry]), since, chance, repeats.window
        )
        return Parts(
            "repeat", np.array([item]), np.array([self.settings.repeats * chance]), [reason]
        )


def _scales_of(fitted: FittedBalancedWalk, users: Array) -> blend.Scales:
    blocks = [users[span] for span in spans(len(users), fitted.block_height())]
    queries = [Query.of_users(fitted.data, block) for block in blocks]
    factors, cuts = zip(
        *(fitted._scales(fitted.kernel_users(query)) for query in queries), strict=True
    )
    return blend.Scales(np.concatenate(factors), np.concatenate(cuts))


def _sparse_lists(
    shared: tuple[FittedBalancedWalk, ListRule, Array], users: Array
) -> tuple[Array, Array]:
    """Lists from the items that the parts reach, and from enough of the best `unreached`."""
    fitted, rule, unreached = shared
    width = len(fitted.data.items)
    lists = []
    for span in spans(len(users), _SPARSE_BLOCK):
        block = users[span]
        query = Query.of_users(fitted.data, block)
        # A hidden item takes no place, and the user's own may get another score.
        passed_over = rule.hidden.take(block).lengths + query.links.lengths
        counts = np.minimum(rule.length + passed_over, len(unreached))
        also = Rows(
            offsets(counts),
            np.concatenate([unreached[:count] for count in counts]),
            ALL_ONES,
            width,
        )
        again = fitted._repeat_scores(query)
        scores, _ = blending.sparse_scores(fitted.model, fitted.kernel_users(query), also, again)
        lists.append(rule.best(scores, block))
    items, values = zip(*lists, strict=True)
    return np.concatenate(items), np.concatenate(values)
