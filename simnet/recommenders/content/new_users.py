"""Decide on held-out users how much each of their attributes should count."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from simnet._engine.rows import Rows
from simnet._typing import Array
from simnet.recommenders.content.candidates import Candidates
from simnet.recommenders.content.search import (
    EVIDENCE,
    climbed,
    equal_shares,
    judged_users,
    one_by_one,
    shares_of,
    together,
)
from simnet.recommenders.content.terms import Terms
from simnet.recommenders.content.users import USER_PARTS, UserContent
from simnet.recommenders.content.weights import FeatureWeights, Weights, rounded

_USER_FOLDS = 4
_BESIDE_THE_GROUPS = (0, 1 / 4, 1, 4, 16)
# These hold where there is too little data to learn from.
_USUAL_FOR_NEW_USERS = {"groups": 1.0, "lookalikes": 0.0, "popular": 0.25}
# No attribute has this name, so a part of everyone's can stand beside those of attributes.
_EVERYONE = ""


def _groups_by_feature(content: UserContent, users: Array) -> dict[str, Array]:
    rows = content.terms.rows.take(users)
    parts = {
        name: content.with_shares({name: 1}).parts(rows, users, ["groups"])["groups"]
        for name in content.terms.names
    }
    return parts | {_EVERYONE: content.parts(rows, users, ["popular"])["popular"]}


def _user_parts(content: UserContent, users: Array) -> dict[str, Array]:
    return content.parts(content.terms.rows.take(users), users, USER_PARTS)


def new_user_weights(terms: Terms, links: Rows, given: Weights | None) -> FeatureWeights:
    """The shares of the users' features, unless `given`, and the weights for users with no link.

    Users take turns to lose all their links, which are then sought from their attributes.
    """
    shares = given or equal_shares(terms)
    usual = {"user_attributes": shares, "new_users": dict(_USUAL_FOR_NEW_USERS)}
    judged = judged_users(links, terms.rows.lengths > 0)
    if len(judged) < _USER_FOLDS:
        return usual
    folds = np.array_split(np.random.default_rng(0).permutation(judged), _USER_FOLDS)
    without = [links.keep(~np.isin(links.row_numbers(), fold)) for fold in folds]
    nothing = Rows.empty(links.height, links.width)
    every_item = np.ones(links.width, bool)

    def candidates_by(parts_of: Callable[..., dict[str, Array]], shares: Weights) -> Candidates:
        groups = []
        for fold, others in zip(folds, without, strict=True):
            of_fold = partial(parts_of, UserContent.of(terms, shares, others))
            groups.append(Candidates.of(of_fold, fold, nothing, every_item, links))
        return Candidates.joined(groups)

    if given is None and len(shares) > 1:
        candidates = candidates_by(_groups_by_feature, shares)
        if not candidates.can_tell:
            return usual
        # The parts are all shares of users, and so have one unit.
        start = dict.fromkeys(candidates.parts, 1.0)
        shares = shares_of(climbed(candidates, start, one_by_one(start), EVIDENCE), terms)

    candidates = candidates_by(_user_parts, shares)
    if not candidates.can_tell:
        return usual
    step = together({"popular": 1.0, "lookalikes": 1.0}, _BESIDE_THE_GROUPS)
    weights = climbed(candidates, _USUAL_FOR_NEW_USERS, [step], EVIDENCE)
    total = sum(weights.values())
    weights = {part: weight / total for part, weight in weights.items()}
    return {"user_attributes": shares, "new_users": rounded(weights)}
