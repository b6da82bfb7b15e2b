"""Decide on held-out links and items how much each attribute and each part should count."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from simnet._engine.products import as_rows
from simnet._engine.rows import Rows
from simnet._typing import Array
from simnet.interactions.data import Interactions
from simnet.networks.shared_work import SharedWork
from simnet.recommenders.balanced_layers import balanced_layers
from simnet.recommenders.balanced_scores import FittedBalancedWalk
from simnet.recommenders.content.candidates import Candidates, PartsOf
from simnet.recommenders.content.items import ITEM_PARTS, ItemContent, content_network
from simnet.recommenders.content.scores import fading, user_content
from simnet.recommenders.content.search import (
    EVIDENCE,
    EVIDENCE_BESIDE_LINKS,
    SHARES,
    climb,
    climbed,
    equal_shares,
    grid,
    judged_users,
    one_by_one,
    shares_of,
    together,
)
from simnet.recommenders.content.terms import Terms, product
from simnet.recommenders.content.users import USER_PARTS, UserContent
from simnet.recommenders.content.weights import FeatureWeights, Weights, rounded
from simnet.recommenders.query import Query
from simnet.recommenders.timing.parts import Timing
from simnet.recommenders.timing.timeline import link_timeline
from simnet.recommenders.timing.validation import split_links

_LINK_SHARE = 0.1
_ITEM_SHARE = 0.15
# Parts are tried at these multiples of the weight that makes them as high as the one beside them.
_BESIDE_THE_WALK = (0, 1 / 6, 1 / 3, 1 / 2, 1)
_BESIDE_THE_PROFILE = (1 / 8, 1 / 2, 1, 2, 8)
_DISCOUNT_POWERS = (0.0, 0.35)
_DETAIL_POWERS = (0.0, 0.1, 0.2, 0.35)
# These hold where there is too little data to learn from.
_USUAL_FOR_NEW_ITEMS = {"profile": 0.1, "liked": 0.1, "similar": 0.3, "detail": 0.0}
# The room that lists give to new items may cost the others this share of their nDCG.
_MOST_COST = 0.005
_NEW_ITEM_HEIGHTS = 2.0 ** np.arange(-6, 1.1, 0.25)


@dataclass(frozen=True, eq=False)
class Rehearsal:
    """The data without some links and without some items, in order to seek those.

    Attributes
    ----------
    is_held
        Which items have lost all their links.
    held_links
        Those links.
    next_links
        A tenth of the links to any item: the latest if the walk uses time, and else any.
    """

    train: Interactions
    is_held: Array
    held_links: Rows
    next_links: Rows

    @classmethod
    def of(cls, data: Interactions, *, by_time: bool, holds_items: bool) -> Rehearsal:
        """Split the data, the same way every time."""
        random = np.random.default_rng(0)
        links = data.links.rows
        if by_time:
            timeline = link_timeline(data)
            earlier, _, next_links = split_links(data, timeline, timeline.cut())
        else:
            is_next = random.random(links.size) < _LINK_SHARE
            is_kept = data.pairs.is_link.copy()
            is_kept[data.pairs.is_link] = ~is_next
            earlier = data.with_pairs(is_kept, "the links that are not held out")
            next_links = links.keep(is_next)
        is_held = random.random(links.width) < _ITEM_SHARE * holds_items
        is_held &= data.links.columns.lengths > 0
        train = earlier.with_pairs(~is_held[earlier.pairs.item_at], "the items that are kept")
        return cls(train, is_held, links.keep(is_held[links.indices]), next_links)

    def walk_like(self, walk: FittedBalancedWalk, work: SharedWork) -> FittedBalancedWalk:
        """A walk on the training part, with the settings of `walk`."""
        settings = walk.settings
        timing = None
        if walk.timing is not None:
            timing = Timing.with_trends(link_timeline(self.train))
        layers = balanced_layers(self.train, settings.k, settings.penalty, work)
        return FittedBalancedWalk.of(settings, *layers, timing)

    def candidates(self, parts_of: PartsOf, allowed: Array, wanted: Rows) -> Candidates | None:
        """Candidates among the `allowed` items, unless too few of the `wanted` are among them."""
        links = self.train.links.rows
        users = judged_users(wanted, links.lengths > 0)
        if not len(users):
            return None
        candidates = Candidates.of(parts_of, users, links, allowed, wanted)
        return candidates if candidates.can_tell else None


def _profiles_by_feature(content: ItemContent, links: Rows, users: Array) -> dict[str, Array]:
    profiles = content.profiles(links.take(users))
    owners = content.terms.owners[profiles.indices]
    return {
        name: product(profiles.keep(owners == owner), content.from_terms)
        for owner, name in enumerate(content.terms.names)
    }


def item_shares(rehearsal: Rehearsal, terms: Terms) -> Weights:
    """The shares of the items' features under which profiles best find the held-out items."""
    shares = equal_shares(terms)
    if len(shares) == 1:
        return shares
    no_edges = Rows.empty(terms.rows.height, terms.rows.height)
    content = ItemContent.of(terms, shares, no_edges)
    parts_of = partial(_profiles_by_feature, content, rehearsal.train.links.rows)
    candidates = rehearsal.candidates(parts_of, rehearsal.is_held, rehearsal.held_links)
    if candidates is None:
        return shares
    units = candidates.units(terms.names)
    # Beside the best one, a feature must earn its share. It keeps a trace all the same, for the
    # items of which nothing else is known.
    alone = {name: candidates.ndcg(candidates.parts[name]).sum() for name in units}
    best = max(alone, key=alone.__getitem__)
    start = {name: unit * (1 if name == best else SHARES[0]) for name, unit in units.items()}
    return shares_of(climbed(candidates, start, one_by_one(units), EVIDENCE), terms)


@dataclass(frozen=True, eq=False)
class _Parts:
    """Gives every part of some users' scores in a rehearsal, with a weight of 1."""

    walk: FittedBalancedWalk
    items: ItemContent | None
    users: UserContent | None
    with_walk: bool = True

    def __call__(self, rows: Array) -> dict[str, Array]:
        query = Query.of_users(self.walk.data, rows)
        scores = as_rows(self.walk.score(query)).to_dense()
        parts = {"walk": scores} if self.with_walk else {}
        if self.items is not None:
            parts |= self.items.parts(query.links, scores, ITEM_PARTS)
        if self.users is not None:
            own = self.users.parts(self.users.terms.rows.take(rows), rows, ["groups", "lookalikes"])
            parts |= {name: part * fading(query.links)[:, None] for name, part in own.items()}
        return parts


def _known_weights(candidates: Candidates, fans: Array) -> tuple[Weights, Array]:
    """What content should add to the walk where there are links, and the scores that gives."""
    their_fans = np.maximum(fans, 1).astype(np.float32)[candidates.items]
    item_parts = [name for name in ITEM_PARTS if name in candidates.parts]
    user_parts = [name for name in USER_PARTS if name in candidates.parts]
    height = candidates.height(candidates.parts["walk"]) or 1

    def discounted(power: float) -> Candidates:
        changed = {name: candidates.parts[name] * their_fans**-power for name in item_parts}
        return replace(candidates, parts=candidates.parts | changed)

    by_discount = {power: discounted(power) for power in _DISCOUNT_POWERS}

    def changes(names: list[str], power: float) -> list[Weights]:
        units = {name: height * unit for name, unit in by_discount[power].units(names).items()}
        return together(units, _BESIDE_THE_WALK)

    def scores_of(weights: Weights) -> Array:
        return by_discount[weights["discount"]].scores(weights)

    steps = [
        [
            each | {"discount": power}
            for power in by_discount
            for each in changes(item_parts, power)
        ],
        changes(user_parts, 0),
    ]
    start = {"walk": 1.0, "discount": 0.0}
    best = climb(
        lambda trial: candidates.ndcg(scores_of(trial)), start, steps, EVIDENCE_BESIDE_LINKS
    )
    return best, scores_of(best)


def _new_scores(candidates: Candidates, detail: Array, weights: Weights) -> Array:
    return np.asarray(candidates.scores(weights) * (detail ** weights["detail"])[candidates.items])


def _new_item_weights(candidates: Candidates, detail: Array) -> Weights:
    """The proportions of the parts that best rank new items among themselves."""
    units = candidates.units(ITEM_PARTS)
    # Only `similar` reaches a user with no link, and `profile` an item with no edge. So they stay.
    beside = together({name: units[name] for name in ("liked", "similar")}, _BESIDE_THE_PROFILE)
    steps = [grid({"detail": _DETAIL_POWERS}), beside]

    def gains_of(weights: Weights) -> Array:
        return candidates.ndcg(_new_scores(candidates, detail, weights))

    return climb(gains_of, units | {"detail": 0.0}, steps, EVIDENCE)


def _new_item_scale(
    rehearsal: Rehearsal, parts: _Parts, known: Candidates, old_scores: Array, new: Weights
) -> float:
    """How high new items should stand among the known ones.

    It is the height that finds the most next links, the held-out items' included. But the items
    that nobody likes may be unwanted, not new, so it must cost the other links next to nothing.
    """
    assert parts.items is not None
    links = rehearsal.train.links
    is_new = links.columns.lengths == 0
    fresh = Candidates.of(parts, known.users, links.rows, is_new, rehearsal.next_links)
    new_scores = _new_scores(fresh, parts.items.detail, new)
    unit = (known.height(old_scores) or 1) / (fresh.height(new_scores) or 1)

    items = np.hstack([known.items, fresh.items])
    both = Candidates(known.users, items, {}, np.hstack([known.hits, fresh.hits]), fresh.wanted)
    unheld = replace(both, hits=both.hits & ~rehearsal.is_held[items])
    gains = np.empty(len(_NEW_ITEM_HEIGHTS))
    others = np.empty(len(_NEW_ITEM_HEIGHTS))
    for at, height in enumerate(_NEW_ITEM_HEIGHTS):
        scores = np.hstack([old_scores, np.float32(unit * height) * new_scores])
        gains[at] = both.ndcg(scores).sum()
        others[at] = unheld.ndcg(scores).sum()
    gains[others < (1 - _MOST_COST) * others[0]] = -1
    return float(unit * _NEW_ITEM_HEIGHTS[np.flatnonzero(gains == gains.max())[-1]])


def part_weights(
    rehearsal: Rehearsal,
    walk: FittedBalancedWalk,
    terms: Mapping[str, Terms],
    shares: FeatureWeights,
) -> FeatureWeights:
    """The weights of the parts beside `walk`, the rehearsal's own, under the features' `shares`."""
    items = None
    if "item" in terms:
        everything = np.arange(len(walk.data.items))
        network = content_network(terms["item"], shares["item_attributes"], walk.items, everything)
        items = ItemContent.of(terms["item"], shares["item_attributes"], network)
    users = user_content(walk, terms["user"], shares) if "user" in terms else None

    fans = walk.data.links.columns.lengths
    wanted = rehearsal.next_links.keep(~rehearsal.is_held[rehearsal.next_links.indices])
    known = rehearsal.candidates(_Parts(walk, items, users), fans > 0, wanted)
    added, scores = ({}, np.empty(0)) if known is None else _known_weights(known, fans)
    weights = {
        "known_items": {name: added.get(name, 0.0) for name in (*ITEM_PARTS, "discount")},
        "known_users": {part: added.get(part, 0.0) for part in ("groups", "lookalikes")},
        "new_items": _USUAL_FOR_NEW_ITEMS,
        "repeats": {"factor": 1.0},
    }
    if known is not None:
        heights = [known.height(each) or 1 for each in (scores, known.parts["walk"])]
        weights["repeats"] = {"factor": heights[0] / heights[1]}

    if items is not None:
        parts = _Parts(walk, items, None, with_walk=False)
        held = rehearsal.candidates(parts, rehearsal.is_held, rehearsal.held_links)
        new = _USUAL_FOR_NEW_ITEMS if held is None else _new_item_weights(held, items.detail)
        if known is None:
            scale = sum(_USUAL_FOR_NEW_ITEMS.values()) / sum(new[part] for part in ITEM_PARTS)
        else:
            scale = _new_item_scale(rehearsal, parts, known, scores, new)
        weights["new_items"] = new | {part: scale * new[part] for part in ITEM_PARTS}
    return {group: rounded(values) for group, values in weights.items()}
