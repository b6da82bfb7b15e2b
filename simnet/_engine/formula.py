"""The two forms of similarity that the compiled search computes.

Both add up a weight for each item that users u and v share, which gives ``c``. They differ in
what they divide it by. The similarities themselves are in ``networks/similarities.py``.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from simnet._engine.kernels import overlap
from simnet._typing import Array


@dataclass(frozen=True)
class Formula:
    """What both forms are made of. Each method gets an array of degrees, all above 0."""

    # Whether s(u, v) always equals s(v, u).
    symmetric: ClassVar[bool] = True
    # Whether a user's degree adds up their items' weights, and not 1 for each.
    weighted_degrees: ClassVar[bool] = False
    shared_discount: ClassVar[float]

    def item_weight(self, k_i: Array) -> Array:
        """What a shared item adds to ``c``."""
        return np.ones_like(k_i)

    def own_term(self, k_u: Array) -> Array:
        """The part of the denominator for u, whose neighbours are sought."""
        raise NotImplementedError

    def other_term(self, k_v: Array) -> Array:
        """The part of the denominator for v, the possible neighbour."""
        raise NotImplementedError


class SharedOverRoot(Formula):
    """``c / sqrt(own_term * other_term)``."""

    shared_discount = overlap.PRODUCT


class SharedOverSum(Formula):
    """``c / (own_term + other_term - shared_discount * c)``."""

    shared_discount = 0.0
