"""Fit the stochastic degree sequence model, also called the bipartite configuration model.

User u likes item i with the chance ``x_u * y_i / (1 + x_u * y_i)``, where x and y make every
expected degree equal the real one. Users of one degree share one x, and items likewise, so the
fit is over classes of equal degree. There are at most ``sqrt(2 * links)`` on each side.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from simnet._runtime.blocks import blas_threads
from simnet._runtime.memory import require_memory
from simnet._typing import Array

_TOLERANCE = 1e-11  # of an expected degree, relative to the real one
_MOST_STEPS = 500
# In log odds. Further than this, the curvature says little about where a step lands. Odds that
# are extreme already may move further, as their chances stay near 0 or 1.
_LONGEST_STEP = 2.0
# Doubling every x and halving every y changes nothing, so the equations need a slight ridge.
_RIDGE = 1e-10
_BYTES_PER_CELL = 48


class Classes(NamedTuple):
    """The distinct degrees of the users or of the items, ascending, and how many have each."""

    degrees: Array
    sizes: Array

    @classmethod
    def of(cls, degrees: Array) -> Classes:
        return cls(*np.unique(degrees, return_counts=True))


def link_chances(users: Classes, items: Classes) -> Array:
    """The chance of a link, for each class of users and each class of items."""
    if len(users.degrees) > len(items.degrees):  # each step solves a system as large as `users`
        return np.ascontiguousarray(link_chances(items, users).T)
    require_memory(
        _BYTES_PER_CELL * len(users.degrees) * len(items.degrees),
        f"A null model of {len(users.degrees):,} x {len(items.degrees):,} distinct degrees",
        "Sample the users.",
    )
    is_certain, is_impossible = _forced(users, items)
    is_free = ~(is_certain | is_impossible)
    pairs = np.outer(users.sizes, items.sizes).astype(np.float64)
    user_links = users.sizes * users.degrees
    item_links = items.sizes * items.degrees

    # Start from k_u * k_i / links, which is right for sparse data.
    user_odds = np.log(np.maximum(users.degrees, 1) / max(user_links.sum(), 1))
    item_odds = np.log(np.maximum(items.degrees, 1))
    log_odds = np.add.outer(user_odds, item_odds)
    with blas_threads(1):  # the same result on any number of threads
        for _ in range(_MOST_STEPS):
            chances: Array = np.where(is_free, expit(log_odds), is_certain)
            expected = pairs * chances
            user_gaps = user_links - expected.sum(axis=1)
            item_gaps = item_links - expected.sum(axis=0)
            if _is_closed(user_gaps, user_links) and _is_closed(item_gaps, item_links):
                return chances
            step = _newton_step(expected * (1 - chances), user_gaps, item_gaps)
            reach = np.abs(step) / (_LONGEST_STEP + np.abs(log_odds) / 2)
            log_odds += step / max(1, reach[is_free].max())
    raise ArithmeticError("The degree sequence model did not converge.")


def _is_closed(gaps: Array, links: Array) -> bool:
    return bool((np.abs(gaps) <= _TOLERANCE * links).all())


def _forced(users: Classes, items: Classes) -> tuple[Array, Array]:
    """Which links all data with these degrees has, and which none has. No finite x gives those.

    The s most active users can hold at most ``min(k_i, s)`` of item i's links. If they need all
    of that, each likes every item with s links or more, and nobody else likes an item with s or
    fewer. A user or an item with no link, or with every link, is such a case.
    """
    is_certain = np.zeros((len(users.degrees), len(items.degrees)), bool)
    is_impossible = np.zeros_like(is_certain)
    for first in range(len(users.degrees) + 1):
        most_active = users.sizes[first:].sum()
        needed = users.sizes[first:] @ users.degrees[first:]
        if needed == items.sizes @ np.minimum(items.degrees, most_active):
            is_certain[first:, np.searchsorted(items.degrees, most_active) :] = True
            is_impossible[:first, : np.searchsorted(items.degrees, most_active, "right")] = True
    return is_certain, is_impossible


def _newton_step(variances: Array, user_gaps: Array, item_gaps: Array) -> Array:
    """The change in each log odds that would close the gaps, if the model were linear."""
    user_slopes = variances.sum(axis=1) * (1 + _RIDGE) + _RIDGE
    item_slopes = variances.sum(axis=0) * (1 + _RIDGE) + _RIDGE
    # The items' steps follow from the users', which leaves a system in the users' alone.
    coupling = variances / item_slopes
    system = np.diag(user_slopes) - coupling @ variances.T
    user_steps = np.linalg.solve(system, user_gaps - coupling @ item_gaps)
    item_steps = (item_gaps - user_steps @ variances) / item_slopes
    return np.asarray(np.add.outer(user_steps, item_steps))
