"""The similarities, and the search for each row's most similar rows.

Every similarity adds up a weight for each shared item, which gives ``c``, and divides by a
function of the two users' totals ``a`` and ``b``: ``sqrt(a * b)``, or ``a + b - discount * c``.
To add one, write its `Formula` and list it in `SIMILARITIES`. For an item network, swap the
words user and item.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from simnet.kernels import neighbors
from simnet.kernels.lanes import LANES
from simnet.rows import Array, Links, Rows

# An item that more than one user in this many have is quicker as a bit set than as a list.
_BIT_SET_SHARE = 20
_BUFFER_ENTRIES = 2**20
# Lets a similarity of exactly the threshold pass, whichever way it was rounded.
_THRESHOLD_SLACK = 1 - 1e-13


@dataclass(frozen=True)
class Formula:
    """A similarity, as powers of degrees.

    A shared item i counts ``k_i ** item_power``. A user's size is their degree, or with
    `weighted_size` the sum of their items' weights; their total is ``scale * size ** power``.
    """

    item_power: float = 0.0
    own_power: float = 1.0
    other_power: float = 1.0
    scale: float = 1.0
    weighted_size: bool = False
    discount: float = neighbors.PRODUCT

    @property
    def symmetric(self) -> bool:
        return self.own_power == self.other_power


SIMILARITIES: dict[str, Callable[[float, float], Formula]] = {
    # c / sqrt(k_u k_v), where item i counts k_i^-idf
    "cosine": lambda idf, lam: Formula(item_power=-idf, weighted_size=True),
    # c / (k_u + k_v - c)
    "jaccard": lambda idf, lam: Formula(discount=1.0),
    # 2c / (k_u + k_v)
    "sorensen": lambda idf, lam: Formula(scale=0.5, discount=0.0),
    # (1 / k_v) * sum of 1 / k_i
    "diffusion": lambda idf, lam: Formula(item_power=-1.0, own_power=0.0, other_power=2.0),
    # (k_u k_v)^lambda * sum of k_i^(2 lambda)
    "degree": lambda idf, lam: Formula(2 * lam, own_power=-2 * lam, other_power=-2 * lam),
}


class SimilaritySearch:
    """Compares rows of links, known or new, with every row of one binary matrix."""

    def __init__(self, links: Links, formula: Formula) -> None:
        self.links, self.formula = links, formula
        degrees = links.columns.lengths
        self._weights = np.maximum(degrees, 1).astype(np.float64) ** formula.item_power
        self._size = links.rows.height
        words = self._size // LANES + 1
        totals = np.ones(words * LANES)
        totals[: self._size] = self._totals(links.rows, formula.other_power)
        popular = degrees * _BIT_SET_SHARE > self._size
        bit_start = np.where(popular, (np.cumsum(popular) - 1) * words, -1).astype(np.int64)
        self._popular = int(popular.sum())
        bits = np.zeros(self._popular * words, np.uint64)
        neighbors.fill_bits(links.columns, bit_start, bits)
        one = np.ones(int(not formula.item_power and self._popular < 2**24), np.float32)
        self._index = neighbors.Index(
            links.columns, self._weights, bit_start, bits, totals, one, formula.discount
        )

    def _totals(self, rows: Rows, power: float) -> Array:
        sizes = rows.lengths.astype(np.float64)
        if self.formula.weighted_size and self.formula.item_power:
            sizes = rows.with_data(self._weights[rows.indices]).row_sums()
        totals: Array = self.formula.scale * np.where(sizes > 0, sizes, 1.0) ** power
        return totals

    def _scratch(self) -> neighbors.Scratch:
        size = len(self._index.totals)
        short = np.empty(size)
        return neighbors.Scratch(
            sums=np.zeros(size),
            found=np.empty(size, np.uint32),
            values=np.empty(size),
            short=short,
            keys=short.view(np.int64),
            marks=np.zeros(size // LANES, np.uint64),
            bit_start=np.empty(self._popular, np.int64),
            bit_weight=np.empty(self._popular),
        )

    def nearest(
        self,
        queries: Rows,
        selves: Array | None = None,
        *,
        k: int | None = None,
        threshold: float | None = None,
        self_loops: bool = False,
    ) -> Rows:
        """Each query's positive similarities, pruned, in ascending order of row.

        `selves` gives each query's own row; newcomers have none.
        """
        if selves is None:
            selves, self_loops = np.full(queries.height, -1), False
        k = self._size if k is None else min(k, self._size)
        floor = _floor(threshold)
        totals = self._totals(queries, self.formula.own_power)
        scratch, parts, done = self._scratch(), list[Rows](), 0
        while done < queries.height or not parts:
            left = queries.height - done
            room = min(left * (k + 1), _BUFFER_ENTRIES + k) + 1
            indptr = np.zeros(left + 1, np.int64)
            out = Rows(indptr, np.empty(room, np.uint32), np.empty(room), self._size)
            fitted = neighbors.nearest(
                queries._replace(indptr=queries.indptr[done:]),
                totals[done:],
                selves[done:].astype(np.int64),
                self._index,
                k,
                floor,
                self_loops,
                scratch,
                out,
            )
            indices, data = out.indices[: indptr[fitted]], out.data[: indptr[fitted]]
            if 2 * len(data) < room:  # a view would keep the whole buffer alive
                indices, data = indices.copy(), data.copy()
            parts.append(Rows(indptr[: fitted + 1], indices, data, self._size))
            done += fitted
        return Rows.stack(parts)

    def between(self, queries: Rows, pairs: Rows) -> Array:
        """The similarity of each entry (query, row) of `pairs`."""
        values = _pair_sums(queries, pairs, self.links.rows, self._weights)
        own = np.repeat(self._totals(queries, self.formula.own_power), pairs.lengths)
        other = self._index.totals[pairs.indices]
        neighbors.to_similarities(values, own, other, self.formula.discount)
        return values


def _floor(threshold: float | None) -> float:
    return max((threshold or 0.0) * _THRESHOLD_SLACK, float(np.finfo(np.float64).tiny))


def best_entries(similarities: Rows, k: int | None, threshold: float | None) -> Array:
    """Which entries of a stored square matrix `nearest` would keep."""
    width, chosen = similarities.width, np.empty(similarities.size, np.bool_)
    keys = np.empty(width + 1, np.int64)
    neighbors.choose_best(similarities, min(k or width, width), _floor(threshold), keys, chosen)
    return chosen


def best_of(values: Array, k: int | None, threshold: float | None) -> Array:
    """Which of one user's similarities `nearest` would keep."""
    # Columns start at 1, as the diagonal is never pruned.
    columns = np.arange(1, len(values) + 1, dtype=np.uint32)
    return best_entries(
        Rows(np.array([0, len(values)], np.int64), columns, values, len(values) + 1), k, threshold
    )


def _pair_sums(queries: Rows, pairs: Rows, links: Rows, weights: Array) -> Array:
    sums = np.empty(pairs.size)
    pattern = pairs.with_data(links.data)
    neighbors.pair_sums(queries, pattern, links, weights, np.zeros(links.width), sums)
    return sums


def shared_counts(queries: Rows, pairs: Rows, links: Rows) -> Array:
    """How many columns the two ends of each entry (query, row of `links`) have in common."""
    return _pair_sums(queries, pairs, links, np.ones(links.width)).astype(np.int64)
