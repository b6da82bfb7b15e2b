"""Add the named attributes to a fitted balanced walk."""

from __future__ import annotations

from collections.abc import Mapping

from simnet.interactions.data import Interactions
from simnet.networks.features import read_features
from simnet.networks.shared_work import SharedWork
from simnet.recommenders.balanced_scores import FittedBalancedWalk
from simnet.recommenders.content import validation
from simnet.recommenders.content.new_users import new_user_weights
from simnet.recommenders.content.scores import FittedContent
from simnet.recommenders.content.terms import Terms
from simnet.recommenders.content.weights import GROUPS, FeatureWeights


def read_terms(data: Interactions, names: list[str]) -> dict[str, Terms]:
    """The terms of the named attributes, for each side that has any of them."""
    return {
        side: Terms.of(listed, by_rarity=side == "item")
        for side, listed in read_features(data, names).items()
        if listed
    }


def fit_content(
    walk: FittedBalancedWalk, terms: Mapping[str, Terms], given: FeatureWeights, work: SharedWork
) -> FittedContent:
    """The walk with content. The groups of weights that are not `given` come from validation."""
    groups = [group for side in GROUPS if side in terms for group in GROUPS[side]]
    weights = given
    if not all(group in given for group in groups):
        weights = _validated(walk, terms, given, work) | given
    if walk.scores_repeats() and "repeats" in weights:
        groups.append("repeats")
    return FittedContent.of(walk, terms, {group: weights[group] for group in groups})


def _validated(
    walk: FittedBalancedWalk, terms: Mapping[str, Terms], given: FeatureWeights, work: SharedWork
) -> FeatureWeights:
    data = walk.data
    by_time = walk.timing is not None

    def prepare() -> tuple[validation.Rehearsal, FeatureWeights, SharedWork]:
        """What no other setting of the walk changes, and so a search need do only once."""
        rehearsal = validation.Rehearsal.of(data, by_time=by_time, holds_items="item" in terms)
        shares: FeatureWeights = {}
        if "item" in terms:
            fixed = given.get("item_attributes")
            shares["item_attributes"] = fixed or validation.item_shares(rehearsal, terms["item"])
        if "user" in terms:
            fixed = given.get("user_attributes")
            shares |= new_user_weights(terms["user"], data.links.rows, fixed)
        return rehearsal, shares, SharedWork(work.capacity)

    names = [(side, terms[side].names) for side in terms]
    rehearsal, shares, its_work = work.get(("content", repr((names, given)), by_time), prepare)
    rehearsed = rehearsal.walk_like(walk, its_work)
    return shares | validation.part_weights(rehearsal, rehearsed, terms, shares)
