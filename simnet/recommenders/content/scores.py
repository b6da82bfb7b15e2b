"""The balanced walk's scores with what attributes add, and their explanations."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from simnet._engine.products import Block, as_rows
from simnet._engine.rows import Rows
from simnet._typing import Array
from simnet.errors import check_choice
from simnet.networks.features import attribute_tables
from simnet.recommenders.balanced_scores import FittedBalancedWalk
from simnet.recommenders.content.items import ITEM_PARTS, ItemContent, content_network
from simnet.recommenders.content.terms import Terms
from simnet.recommenders.content.users import USER_PARTS, UserContent
from simnet.recommenders.content.weights import FeatureWeights
from simnet.recommenders.fitted import FittedOnTop, Stored
from simnet.recommenders.query import Parts, Query


def user_content(walk: FittedBalancedWalk, terms: Terms, weights: FeatureWeights) -> UserContent:
    """The users' content beside this walk."""
    return UserContent.of(
        terms, weights["user_attributes"], walk.data.links.rows, walk.popularity()
    )


def fading(links: Rows) -> Array:
    """How much each user's own attributes still count, as their links take over."""
    return np.asarray(np.maximum(links.lengths, 1) ** -0.5, np.float32)


@dataclass(frozen=True, eq=False)
class FittedContent(FittedOnTop):
    """A balanced walk, and the content of the items or of the users or of both.

    Attributes
    ----------
    item_weights
        For each part that counts for some item, its weight for every item.
    """

    base: FittedBalancedWalk
    weights: FeatureWeights
    items: ItemContent | None
    users: UserContent | None
    item_weights: dict[str, Array]

    @classmethod
    def of(
        cls,
        walk: FittedBalancedWalk,
        terms: Mapping[str, Terms],
        weights: FeatureWeights,
        network: Rows | None = None,
    ) -> FittedContent:
        """The state under these weights. The content network is built unless it is given."""
        users = user_content(walk, terms["user"], weights) if "user" in terms else None
        if "item" not in terms:
            return cls(walk.data, walk, weights, None, users, {})

        fans = walk.data.links.columns.lengths
        is_new = fans == 0
        known = weights["known_items"]
        new = weights["new_items"]
        if network is None:
            needs_edges = is_new | bool(known.get("liked") or known.get("similar"))
            network = content_network(
                terms["item"], weights["item_attributes"], walk.items, np.flatnonzero(needs_edges)
            )
        items = ItemContent.of(terms["item"], weights["item_attributes"], network)
        detail = items.detail ** new.get("detail", 0)
        # The more fans an item has, the more the walk knows of it already.
        discount = np.maximum(fans, 1.0) ** -known.get("discount", 0)
        by_item = {
            part: np.where(is_new, new.get(part, 0) * detail, known.get(part, 0) * discount)
            for part in ITEM_PARTS
        }
        counted = {
            part: values.astype(np.float32) for part, values in by_item.items() if values.any()
        }
        return cls(walk.data, walk, weights, items, users, counted)

    def chosen(self) -> dict[str, Any]:
        return self.base.chosen() | {"feature_weights": copy.deepcopy(self.weights)}

    def stored(self) -> Stored:
        stored = self.base.stored() | {"feature_weights": self.weights}
        if self.items is not None:
            stored["content_network"] = self.items.network
        return stored

    def newcomer_terms(self, attributes: Mapping[str, Any]) -> Rows:
        if self.users is None:
            return super().newcomer_terms(attributes)
        for name in attributes:
            check_choice("user attribute", name, attribute_tables(self.data)["user"].columns)
        return self.users.terms.newcomer(attributes)

    def _own_terms(self, query: Query) -> Rows | None:
        if self.users is None or query.users is None:
            return query.terms
        return self.users.terms.rows.take(query.users)

    def _user_weights(self, links: Rows) -> dict[str, Array]:
        """The weight of each of the users' parts, for each user."""
        known = self.weights["known_users"]
        new = self.weights["new_users"]
        return {
            part: np.where(links.lengths > 0, known.get(part, 0) * fading(links), new.get(part, 0))
            for part in USER_PARTS
        }

    def _first_scores(self, query: Query) -> Array:
        """The walk's scores for new links, with what the users' own attributes add."""
        scores = as_rows(replace(self.base, repeats=None).score(query)).to_dense()
        own_terms = self._own_terms(query)
        if self.users is not None and own_terms is not None:
            weights = self._user_weights(query.links)
            wanted = [part for part in weights if weights[part].any()]
            for part, values in self.users.parts(own_terms, query.users, wanted).items():
                scores += weights[part][:, None].astype(np.float32) * values
        return scores

    def _repeating(self) -> FittedBalancedWalk:
        """The walk with its repeats raised as far as content raises the new items."""
        settings = self.base.settings
        repeats = settings.repeats * self.weights.get("repeats", {}).get("factor", 1)
        return replace(self.base, settings=settings._replace(repeats=repeats))

    def score(self, query: Query) -> Block:
        scores = self._first_scores(query)
        if self.items is not None:
            for part, values in self.items.parts(query.links, scores, self.item_weights).items():
                values *= self.item_weights[part]
                scores += values
        self._repeating().put_repeats(query, scores)
        return Rows.from_dense(scores)

    def explain(self, query: Query, item: int) -> list[Parts]:
        parts = self._repeating().explain(query, item)
        if self.scores_repeats() and item in query.links.indices:
            return parts
        own_terms = self._own_terms(query)
        if self.users is not None and own_terms is not None:
            weights = {part: float(of[0]) for part, of in self._user_weights(query.links).items()}
            parts += self.users.explain(self.data, own_terms, query.users, item, weights)
        if self.items is not None:
            weights = dict.fromkeys(ITEM_PARTS, 0.0)
            weights |= {part: float(of[item]) for part, of in self.item_weights.items()}
            scores = self._first_scores(query)[0]
            parts += self.items.explain(self.data, query.links, scores, item, weights)
        return parts
