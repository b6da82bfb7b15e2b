"""The search for weights, which moves only on evidence."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import product

import numpy as np

from simnet._engine.rows import Rows
from simnet._typing import Array
from simnet.recommenders.content.candidates import Candidates
from simnet.recommenders.content.terms import Terms
from simnet.recommenders.content.weights import Weights, rounded

_FEWEST_JUDGED = 1000
_MOST_JUDGED = 2500
_ENOUGH_LINKS = 15_000
# Weights are tried as multiples of the one that makes a part as high as the others.
SHARES = (1 / 64, 1 / 8, 1 / 4, 1 / 2, 1, 2, 4, 8)
# A weight moves if that gains this many standard errors. Where the walk has links to go by, there
# is more to lose.
EVIDENCE = 1.0
EVIDENCE_BESIDE_LINKS = 2.0


def judged_users(wanted: Rows, is_eligible: Array) -> Array:
    """Some of the eligible users: the more links each has to find, the fewer it takes."""
    users = np.random.default_rng(0).permutation(np.flatnonzero(is_eligible & (wanted.lengths > 0)))
    enough = np.searchsorted(wanted.lengths[users].cumsum(), _ENOUGH_LINKS)
    return np.sort(users[: np.clip(enough, _FEWEST_JUDGED, _MOST_JUDGED)])


def equal_shares(terms: Terms) -> Weights:
    """The same share for each feature."""
    return rounded(dict.fromkeys(terms.names, 1 / len(terms.names)))


def shares_of(weights: Weights, terms: Terms) -> Weights:
    """The features' weights, scaled to a sum of 1."""
    total = sum(weights[name] for name in terms.names)
    return rounded({name: weights[name] / total for name in terms.names})


def one_by_one(units: Weights) -> list[list[Weights]]:
    """The steps that try multiples of one unit after another, twice over."""
    return 2 * [grid({name: [unit * times for times in SHARES]}) for name, unit in units.items()]


def together(units: Weights, multiples: Sequence[float]) -> list[Weights]:
    """The step that tries every combination of multiples of the units."""
    return grid({name: [unit * times for times in multiples] for name, unit in units.items()})


def climbed(
    candidates: Candidates, start: Weights, steps: list[list[Weights]], evidence: float
) -> Weights:
    """`climb`, for the nDCG of the weighted sum of the candidates' parts."""
    return climb(lambda trial: candidates.ndcg(candidates.scores(trial)), start, steps, evidence)


def grid(choices: Mapping[str, Sequence[float]]) -> list[Weights]:
    """Every combination of the choices for some weights."""
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


def climb(
    gains_of: Callable[[Weights], Array],
    start: Weights,
    steps: Sequence[Sequence[Weights]],
    evidence: float,
) -> Weights:
    """At each step, make the best of the changes that it offers.

    A change must raise the users' gains by `evidence` standard errors, so chance moves little.
    """
    weights = start
    gains = gains_of(weights)
    for changes in steps:
        rises = np.array([gains_of(weights | change) - gains for change in changes])
        totals = rises.sum(axis=1)
        margins = evidence * np.linalg.norm(rises, axis=1)
        if (totals > margins).any():
            best = int(np.argmax(np.where(totals > margins, totals - margins / 2, 0)))
            weights = weights | changes[best]
            gains = gains + rises[best]
    return weights
