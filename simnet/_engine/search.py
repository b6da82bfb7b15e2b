"""The search for each user's most similar users. For items, swap the words user and item."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from simnet._engine.formula import Formula
from simnet._engine.kernels import neighbors, overlap
from simnet._engine.kernels.lanes import LANES, blank
from simnet._engine.pruning import least_similarity
from simnet._engine.rows import Links, Rows
from simnet._typing import Array

# An item that more than one user in this many have is quicker as a bit set than as a list.
_BIT_SET_SHARE = 40
# Weights add up more slowly than plain counts do.
_WEIGHTED_BIT_SET_SHARE = 20
# Queries meet this many users at a time, so that the work on them stays in the cache.
_SHARD_ROWS = 2**15
_BUFFER_ENTRIES = 2**20


class SimilaritySearch:
    """Compares rows of links, known or new, with every row of one binary matrix.

    With `listed`, a part of ``links.columns``, `nearest` counts only the links in that part.
    """

    def __init__(self, links: Links, formula: Formula, listed: Rows | None = None) -> None:
        self.links = links
        self._holders = (links.columns if listed is None else listed).indices
        self.formula = formula
        self._size = links.rows.height
        item_degrees = links.columns.lengths
        self.weights = formula.item_weight(np.maximum(item_degrees, 1).astype(np.float64))
        self._is_weighted = bool((self.weights != 1).any())

        # Each user has one bit of a word, so their arrays are padded to whole words.
        words = _rounded_up(self._size, LANES)
        self._other_terms = np.ones(words * LANES)
        self._other_terms[: self._size] = self._terms(links.rows, formula.other_term)
        self.totals = self._other_terms[: self._size]
        is_product = formula.shared_discount == overlap.PRODUCT
        self._others = 1 / self._other_terms if is_product else self._other_terms
        self._scales = np.empty(0, np.uint16)
        self._unit = 0.0
        if is_product and not self._is_weighted:
            self._scales, self._unit = _scales(links.rows.lengths, self._other_terms)

        share = _WEIGHTED_BIT_SET_SHARE if self._is_weighted else _BIT_SET_SHARE
        is_popular = (item_degrees * share > self._size) & (listed is None)
        self._popular = int(is_popular.sum())
        bit_start = (np.cumsum(is_popular) - 1) * words
        self._bit_start = np.where(is_popular, bit_start, -1).astype(np.int64)
        self._bits = np.zeros(self._popular * words, np.uint64)
        overlap.fill_bits(links.columns, self._bit_start, self._bits)

        if listed is not None:  # short lists touch few rows, so shards would only cost time
            self._shard_rows = words * LANES
            self._bounds = [listed.indptr[:-1], listed.indptr[1:]]
            return
        # Each shard holds a number for every item, and those must not outgrow the links.
        most_shards = links.rows.size // (links.rows.width + 1)
        shards = max(min(_rounded_up(self._size, _SHARD_ROWS), most_shards), 1)
        self._shard_rows = _rounded_up(words, shards) * LANES
        self._bounds = _shard_bounds(links, self._shard_rows)

    def _shard(self, number: int) -> overlap.Shard:
        rows = slice(number * self._shard_rows, (number + 1) * self._shard_rows)
        return overlap.Shard(
            first=rows.start,
            holders=self._holders,
            starts=self._bounds[number],
            stops=self._bounds[number + 1],
            bit_start=self._bit_start,
            bits=self._bits[rows.start // LANES :],
            weights=self.weights,
            is_weighted=self._is_weighted,
            totals=self._other_terms[rows],
            others=self._others[rows],
            discount=self.formula.shared_discount,
            scales=self._scales[rows],
            unit=self._unit,
        )

    def _terms(self, rows: Rows, term: Callable[[Array], Array]) -> Array:
        degrees = rows.lengths.astype(np.float64)
        if self.formula.weighted_degrees and self._is_weighted:
            degrees = rows.with_data(self.weights[rows.indices]).row_sums()
        return term(np.where(degrees > 0, degrees, 1.0))

    def _scratch(self, k: int) -> overlap.Scratch:
        size = self._shard_rows + LANES
        shortlist = blank(size, np.float64)
        counts = blank(size, np.uint8)
        counts.fill(0)
        return overlap.Scratch(
            sums=np.zeros(size),
            counts=counts,
            found=np.empty(size, np.uint32),
            slots=np.empty(size, np.uint32),
            shared=blank(size, np.float64),
            estimates=blank(size, np.float64),
            shortlist=shortlist,
            shortlist_keys=shortlist.view(np.int64),
            maxima=blank(size, np.uint16),
            keys=blank(size + k, np.int64),
            marks=np.zeros(size // LANES, np.uint64),
            marked_words=np.zeros(size // LANES**2 + 1, np.uint64),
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
            selves = np.full(queries.height, -1)
            self_loops = False
        selves = selves.astype(np.int64)
        k = self._size if k is None else min(k, self._size)
        own_terms = self._terms(queries, self.formula.own_term)
        scratch = self._scratch(k)
        best = Rows.empty(queries.height, self._size)
        for shard in map(self._shard, range(len(self._bounds) - 1)):
            parts: list[Rows] = []
            done = 0
            while done < queries.height or not parts:
                out = _buffer(queries.height - done, k, self._size)
                written = neighbors.nearest(
                    queries._replace(indptr=queries.indptr[done:]),
                    own_terms[done:],
                    selves[done:],
                    best._replace(indptr=best.indptr[done:]),
                    shard,
                    k,
                    least_similarity(threshold),
                    self_loops,
                    scratch,
                    out,
                )
                parts.append(_first_rows(out, written))
                done += written
            best = Rows.stack(parts)
        return best

    def between(self, queries: Rows, pairs: Rows) -> Array:
        """The similarity of each entry (query, row) of `pairs`."""
        values = _pair_sums(queries, pairs, self.links.rows, self.weights)
        own = np.repeat(self._terms(queries, self.formula.own_term), pairs.lengths)
        other = self._other_terms[pairs.indices]
        overlap.to_similarities(values, own, other, self.formula.shared_discount)
        return values


def _rounded_up(count: int, divisor: int) -> int:
    return (count + divisor - 1) // divisor


def _scales(degrees: Array, totals: Array) -> tuple[Array, float]:
    """``unit / sqrt(totals)``, rounded up, and the highest unit that lets no count overflow it."""
    roots = np.sqrt(totals[: len(degrees)])
    highest_counts = np.clip(degrees, 1, overlap.MOST_IN_BYTE)
    highest_scales = overlap.MOST_IN_TWO_BYTES // highest_counts - 1
    unit = float(np.min(highest_scales * roots, initial=overlap.MOST_IN_TWO_BYTES))
    scales = blank(len(totals), np.uint16)
    scales.fill(0)
    scales[: len(degrees)] = np.ceil(unit / roots)
    return scales, unit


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
    indices = buffer.indices[:size]
    data = buffer.data[:size]
    if 2 * size < len(buffer.data):  # a view would keep the whole buffer alive
        indices = indices.copy()
        data = data.copy()
    return Rows(buffer.indptr[: height + 1], indices, data, buffer.width)


def _pair_sums(queries: Rows, pairs: Rows, links: Rows, weights: Array) -> Array:
    sums = np.empty(pairs.size)
    pattern = pairs.with_data(links.data)
    overlap.pair_sums(queries, pattern, links, weights, np.zeros(links.width), sums)
    return sums


def shared_counts(queries: Rows, pairs: Rows, links: Rows) -> Array:
    """How many columns the two ends of each entry (query, row of `links`) have in common."""
    return _pair_sums(queries, pairs, links, np.ones(links.width)).astype(np.int64)
