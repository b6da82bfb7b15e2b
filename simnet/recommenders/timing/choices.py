"""Fit a model of choices: among some options, each is taken in proportion to ``exp(logit)``.

This is the conditional logit model. Trends, the shares of a score's parts, and the chance of a
repeat purchase are all fitted with it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from simnet._typing import Array

# From parameters to the logits (choices x options), and to a function for their derivatives
# (parameters x choices x options).
Logits: TypeAlias = Callable[[Array], tuple[Array, Callable[[], Array]]]
_MOST_STEPS = 15
_MOST_HALVINGS = 6
# A step that gains less log-likelihood than this, for each option taken, is the last.
_TOLERANCE = 3e-4


def log_chances(logits: Array) -> Array:
    """The logarithm of each option's chance. A logit of minus infinity bars an option."""
    shifted = logits - logits.max(axis=1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True)))


def fit_choices(model: Logits, taken: Array, start: Array, stiffness: Array) -> Array:
    """The likeliest parameters, by Fisher scoring.

    `taken` weighs what was chosen (choices x options). A ridge penalty of `stiffness` holds each
    parameter near its `start`, so that little evidence moves it little.
    """
    totals = taken.sum(axis=1, keepdims=True)
    was_taken = taken > 0

    def judged(parameters: Array) -> tuple[float, Array, Callable[[], Array]]:
        logits, derivatives = model(parameters)
        chances = log_chances(logits)
        penalty = stiffness @ (parameters - start) ** 2 / 2
        return float(taken[was_taken] @ chances[was_taken] - penalty), chances, derivatives

    parameters = start
    likelihood, chances, derivatives = judged(parameters)
    for _ in range(_MOST_STEPS):
        slopes = derivatives()
        flat_slopes = slopes.reshape(len(start), -1)
        shares = np.exp(chances)
        expected = shares * totals
        mean_slopes = np.einsum("pco,co->pc", slopes, shares)
        gradient = flat_slopes @ (taken - expected).ravel() - stiffness * (parameters - start)
        information = (flat_slopes * expected.ravel()) @ flat_slopes.T
        information -= (mean_slopes * totals.T) @ mean_slopes.T
        step = np.linalg.solve(information + np.diag(stiffness), gradient)
        step /= max(np.abs(step).max() / 2, 1)
        before = likelihood
        for _ in range(_MOST_HALVINGS):
            trial = judged(parameters + step)
            if trial[0] > likelihood:
                parameters = parameters + step
                likelihood, chances, derivatives = trial
                break
            step /= 2
        if likelihood - before < _TOLERANCE * totals.sum():
            break
    return parameters


def linear_logits(features: Array, offsets: Array | float = 0.0) -> Logits:
    """Logits that are a weighted sum of `features` (parameters x choices x options)."""

    def model(parameters: Array) -> tuple[Array, Callable[[], Array]]:
        logits = np.tensordot(parameters.astype(features.dtype), features, 1) + offsets
        return logits, lambda: features

    return model
