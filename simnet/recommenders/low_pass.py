"""An optional part of the balanced walk: a user's links, smoothed over the whole graph.

The walk's other parts reach two or three steps from a user. This one keeps only the broad patterns
of taste in the user's links: in the terms of graph signal processing, a low-pass filter.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from simnet._engine.factors import singular_vectors
from simnet._engine.products import Block, as_rows
from simnet._engine.rows import Links, Rows
from simnet._runtime.blocks import blas_threads, thread_count
from simnet._runtime.memory import require_memory
from simnet._typing import Array
from simnet.interactions.data import Interactions
from simnet.recommenders.fitted import Fitted, FittedOnTop, Stored
from simnet.recommenders.query import Parts, Query

_MOST_PATTERNS = 1024
# With nearly as many patterns as items, the filter would only give a user's own links back.
_ITEMS_PER_PATTERN = 32
_BYTES_PER_FACTOR = 24


def taste_patterns(data: Interactions) -> Array:
    """Items x patterns: singular vectors of the links, normalised on both sides, and weighted."""
    count = int(np.clip(min(data.shape) // _ITEMS_PER_PATTERN, 1, _MOST_PATTERNS))
    require_memory(_BYTES_PER_FACTOR * count * sum(data.shape), "low_pass", "Give low_pass=0.")
    user_scales = np.maximum(data.links.rows.lengths, 1) ** -0.5
    item_scales = np.maximum(data.links.columns.lengths, 1) ** -0.5
    normalised = Links(
        data.links.rows.scale_rows(user_scales).scale_columns(item_scales),
        data.links.columns.scale_rows(item_scales).scale_columns(user_scales),
    )
    with blas_threads(thread_count()):
        singular = singular_vectors(normalised, count, seed=0).first(count)
    return np.ascontiguousarray(singular.right * np.sqrt(_gains(count)), np.float32)


def _gains(count: int) -> Array:
    """How much of each pattern the filter lets through.

    The last ones are the noisiest, and fade out. The first say only which broad region of the
    graph a user is in, which the walk's other parts know already.
    """
    places = np.arange(count)
    fading_out = np.sqrt(1 - places / count)
    fading_in = (places + 16) / (places + 64)
    return np.asarray(fading_in * fading_out)


@dataclass(frozen=True, eq=False)
class FittedLowPass(FittedOnTop):
    """Another state's scores, plus ``weight * unit(x D^-1/2 V V' D^1/2)`` on the user's new items.

    `x` is the user's links, `D` the items' degrees and `V` the `patterns`. Like the walk's other
    parts, this one is divided by popularity to the power `novelty_boost`.
    """

    weight: float
    patterns: Array
    inward: Array  # D^-1/2
    outward: Array  # D^1/2, with the discount for popularity

    uses_blas: ClassVar[bool] = True

    @classmethod
    def of(cls, base: Fitted, weight: float, patterns: Array, boost: float) -> FittedLowPass:
        """Add the part to `base`."""
        fans = np.maximum(base.data.links.columns.lengths, 1).astype(np.float32)
        return cls(base.data, base, weight, patterns, fans**-0.5, fans ** np.float32(0.5 - boost))

    def _smoothed(self, links: Rows) -> tuple[Array, Array]:
        """The users' smoothed links, and the factors that give each row the length `weight`."""
        tastes = links.scale_columns(self.inward).to_csr().astype(np.float32) @ self.patterns
        smoothed = tastes @ self.patterns.T
        smoothed *= self.outward
        smoothed[links.row_numbers(), links.indices] = 0
        lengths = np.sqrt(np.einsum("ui,ui->u", smoothed, smoothed))
        # A shorter row is only rounding, which must not be blown up.
        return smoothed, self.weight / np.where(lengths > 1e-4, lengths, np.inf)

    def score(self, query: Query) -> Block:
        scores, factors = self._smoothed(query.links)
        scores *= factors[:, None]
        scores += as_rows(self.base.score(query)).to_dense()
        return Rows.from_dense(scores)

    def explain(self, query: Query, item: int) -> list[Parts]:
        parts = self.base.explain(query, item)
        own = query.links.indices
        if item in own:
            return parts
        _, (factor,) = self._smoothed(query.links)
        likeness = self.patterns[own] @ self.patterns[item]
        by_own_item = factor * self.inward[own] * likeness * self.outward[item]
        return [*parts, Parts("taste", own, by_own_item)]

    def block_height(self) -> int:
        return 128

    def stored(self) -> Stored:
        return self.base.stored() | {"taste_patterns": self.patterns}
