"""The similarities between two users, u and v. For items, swap the words user and item.

``c`` counts the items that both like, ``k_u`` is u's number of links and ``k_i`` an item's.

To add a similarity, write it here and list it in `SIMILARITIES`. A class of one of the two forms
in ``_engine/formula.py`` gets the compiled search. It must say ``symmetric = False`` if s(u, v) can
differ from s(v, u). Any other similarity is a function ``f(rows, everyone)``, as a user's own is.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp

from simnet._engine.formula import Formula, SharedOverRoot, SharedOverSum
from simnet._typing import Array

SimilarityFunction: TypeAlias = Callable[[sp.csr_array, sp.csr_array], Any]
# As users give one: a name in `SIMILARITIES`, or a function.
Similarity: TypeAlias = str | SimilarityFunction


@dataclass(frozen=True)
class Cosine(SharedOverRoot):
    """Salton's cosine, ``c / sqrt(k_u * k_v)``. Item i counts ``k_i ** -idf`` in all three."""

    idf: float = 0.0
    weighted_degrees = True

    def item_weight(self, k_i: Array) -> Array:
        return k_i**-self.idf

    def own_term(self, k_u: Array) -> Array:
        return k_u

    def other_term(self, k_v: Array) -> Array:
        return k_v


class Jaccard(SharedOverSum):
    """Jaccard's index, ``c / (k_u + k_v - c)``."""

    shared_discount = 1.0

    def own_term(self, k_u: Array) -> Array:
        return k_u

    def other_term(self, k_v: Array) -> Array:
        return k_v


class Sorensen(SharedOverSum):
    """Sorensen's index, ``2c / (k_u + k_v)``, which is ``c / (k_u / 2 + k_v / 2)``."""

    def own_term(self, k_u: Array) -> Array:
        return k_u / 2

    def other_term(self, k_v: Array) -> Array:
        return k_v / 2


class Diffusion(SharedOverRoot):
    """Mass diffusion: the sum of ``1 / k_i`` over shared items, divided by ``k_v``."""

    symmetric = False

    def item_weight(self, k_i: Array) -> Array:
        return 1 / k_i

    def own_term(self, k_u: Array) -> Array:
        return np.ones_like(k_u)

    def other_term(self, k_v: Array) -> Array:
        return k_v**2  # it stands under the root


@dataclass(frozen=True)
class Degree(SharedOverRoot):
    """Liu et al. 2010: ``(k_u * k_v) ** lam`` times the sum of ``k_i ** (2 * lam)``."""

    lam: float = -1.0

    def item_weight(self, k_i: Array) -> Array:
        return k_i ** (2 * self.lam)

    def own_term(self, k_u: Array) -> Array:
        return k_u ** (-2 * self.lam)

    def other_term(self, k_v: Array) -> Array:
        return k_v ** (-2 * self.lam)


SIMILARITIES: dict[str, type[Formula] | SimilarityFunction] = {
    "cosine": Cosine,
    "jaccard": Jaccard,
    "sorensen": Sorensen,
    "diffusion": Diffusion,
    "degree": Degree,
}
