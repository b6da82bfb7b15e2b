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

from simnet._engine.kernels import neighbors, overlap
from simnet._engine.kernels.lanes import LANES, blank
from simnet._engine.rows import Links, Rows
from simnet._typing import Array

# An item that more than one user in this many have is quicker as a bit set than as a list.
# Plain counts add up faster than weights do.
_BIT_SET_SHARE, _WEIGHTED_BIT_SET_SHARE = 40, 20
# Queries meet this many users at a time, so that the work on them stays in the cache.
_SHARD_ROWS = 2**15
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
    discount: float = overlap.PRODUCT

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
        words = -(-self._size // LANES)
        self._other_totals = np.ones(words * LANES)
        self._other_totals[: self._size] = self._totals(links.rows, formula.other_power)
        is_product = formula.discount == overlap.PRODUCT
        self._others = 1 / self._other_totals if is_product else self._other_totals
        share = _WEIGHTED_BIT_SET_SHARE if formula.item_power else _BIT_SET_SHARE
        popular = degrees * share > self._size
        self._popular = int(popular.sum())
        self._bit_start = np.where(popular, (np.cumsum(popular) - 1) * words, -1).astype(np.int64)
        self._bits = np.zeros(self._popular * words, np.uint64)
        overlap.fill_bits(links.columns, self._bit_start, self._bits)
        # Each shard holds a number for every item, and those must not outgrow the links.
        shards = min(-(-self._size // _SHARD_ROWS), links.rows.size // (links.rows.width + 1))
        self._shard_rows = -(-words // max(shards, 1)) * LANES
        self._bounds = _shard_bounds(links, self._shard_rows)

    def _shard(self, number: int) -> overlap.Shard:
        rows = slice(number * self._shard_rows, (number + 1) * self._shard_rows)
        return overlap.Shard(
            first=rows.start,
            holders=self.links.columns.indices,
            starts=self._bounds[number],
            stops=self._bounds[number + 1],
            bit_start=self._bit_start,
            bits=self._bits[rows.start // LANES :],
            weights=self._weights,
            is_weighted=bool(self.formula.item_power),
            totals=self._other_totals[rows],
            others=self._others[rows],
            discount=self.formula.discount,
        )

    def _totals(self, rows: Rows, power: float) -> Array:
        sizes = rows.lengths.astype(np.float64)
        if self.formula.weighted_size and self.formula.item_power:
            sizes = rows.with_data(self._weights[rows.indices]).row_sums()
        totals: Array = self.formula.scale * np.where(sizes > 0, sizes, 1.0) ** power
        return totals

    def _scratch(self, k: int) -> overlap.Scratch:
        size = self._shard_rows + LANES
        short, counts = blank(size + k, np.float64), blank(size, np.uint8)
        counts.fill(0)
        return overlap.Scratch(
            sums=np.zeros(size),
            counts=counts,
            found=np.empty(size, np.uint32),
            shared=blank(size, np.float64),
            merits=blank(size, np.float64),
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
        totals, selves = self._totals(queries, self.formula.own_power), selves.astype(np.int64)
        scratch, best = self._scratch(k), Rows.empty(queries.height, self._size)
        for shard in map(self._shard, range(len(self._bounds) - 1)):
            parts, done = list[Rows](), 0
            while done < queries.height or not parts:
                out = _buffer(queries.height - done, k, self._size)
                fitted = neighbors.nearest(
                    queries._replace(indptr=queries.indptr[done:]),
                    totals[done:],
                    selves[done:],
                    best._replace(indptr=best.indptr[done:]),
                    shard,
                    k,
                    _floor(threshold),
                    self_loops,
                    scratch,
                    out,
                )
                parts.append(_first_rows(out, fitted))
                done += fitted
            best = Rows.stack(parts)
        return best

    def between(self, queries: Rows, pairs: Rows) -> Array:
        """The similarity of each entry (query, row) of `pairs`."""
        values = _pair_sums(queries, pairs, self.links.rows, self._weights)
        own = np.repeat(self._totals(queries, self.formula.own_power), pairs.lengths)
        other = self._other_totals[pairs.indices]
        overlap.to_similarities(values, own, other, self.formula.discount)
        return values


def _shard_bounds(links: Links, shard_rows: int) -> list[Array]:
    """Where each shard's part of every column starts, and then where the last one's stops."""
    bounds = [links.columns.indptr[:-1]]
    for stop in range(shard_rows, links.rows.height, shard_rows):
        held = links.rows.take(np.arange(stop - shard_rows, stop)).indices
        bounds.append(bounds[-1] + np.bincount(held, minlength=links.rows.width))
    return [*bounds, links.columns.indptr[1:]]


def _buffer(height: int, k: int, width: int) -> Rows:
    """Room for some rows of `k` entries: for all of them, unless that is much memory."""
    room = min(height * (k + 1), _BUFFER_ENTRIES + k) + 1
    return Rows(np.zeros(height + 1, np.int64), np.empty(room, np.uint32), np.empty(room), width)


def _first_rows(buffer: Rows, height: int) -> Rows:
    size = buffer.indptr[height]
    indices, data = buffer.indices[:size], buffer.data[:size]
    if 2 * size < len(buffer.data):  # a view would keep the whole buffer alive
        indices, data = indices.copy(), data.copy()
    return Rows(buffer.indptr[: height + 1], indices, data, buffer.width)


def _floor(threshold: float | None) -> float:
    return max((threshold or 0.0) * _THRESHOLD_SLACK, float(np.finfo(np.float64).tiny))


def best_entries(
    similarities: Rows, k: int | None, threshold: float | None, first: int = 0
) -> Array:
    """Which stored entries `nearest` would keep, of a square matrix's rows from `first`."""
    width, chosen = similarities.width, np.empty(similarities.size, np.bool_)
    keys = np.empty(width + 1, np.int64)
    neighbors.choose_best(
        similarities, first, min(k or width, width), _floor(threshold), keys, chosen
    )
    return chosen


def best_of(values: Array, k: int | None, threshold: float | None) -> Array:
    """Which of one user's similarities `nearest` would keep."""
    size = len(values)
    row = Rows(np.array([0, size], np.int64), np.arange(size, dtype=np.uint32), values, size + 1)
    return best_entries(row, k, threshold, first=size)  # none of the values is on the diagonal


def _pair_sums(queries: Rows, pairs: Rows, links: Rows, weights: Array) -> Array:
    sums = np.empty(pairs.size)
    pattern = pairs.with_data(links.data)
    overlap.pair_sums(queries, pattern, links, weights, np.zeros(links.width), sums)
    return sums


def shared_counts(queries: Rows, pairs: Rows, links: Rows) -> Array:
    """How many columns the two ends of each entry (query, row of `links`) have in common."""
    return _pair_sums(queries, pairs, links, np.ones(links.width)).astype(np.int64)
