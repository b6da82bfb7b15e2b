"""A search in time proportional to the links, for data on which the exact one is quadratic.

The exact search meets every pair of users who share an item. Here each item lists only some of its
fans. Those lists give each user a shortlist, whose similarities are then computed in full. So every
similarity is exact, but a neighbour may be missed. For items, swap the words user and item.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
import scipy.sparse as sp

from simnet._engine.formula import SharedOverRoot
from simnet._engine.pruning import best_entries
from simnet._engine.rows import Links, Rows, offsets
from simnet._engine.search import SimilaritySearch
from simnet._typing import Array

# With no more users than this, the exact search is quick enough whatever they like.
_ALWAYS_EXACT = 10_000
# How many fans an item may list. The lowest that passes the trial is used.
_LIST_LENGTHS = (128, 512, 2048)
# A length is tried only if the item of the mean link has this many times more fans.
_LEAST_SAVING = 16
_SHORTLISTED_PER_NEIGHBOR = 2
_TRIAL_USERS = 200
# With this many users for each item, sharing one item says little, so pairs of items list fans too.
_CROWDED = 20
# A user's pairs are those among this many of their items.
_PAIRED_ITEMS = 8


@dataclass(frozen=True, eq=False)
class _RoughCosine(SharedOverRoot):
    """Orders a user's neighbours as cosine does, with given item `weights` and user `totals`."""

    weights: Array
    totals: Array

    def item_weight(self, k_i: Array) -> Array:
        return self.weights

    def own_term(self, k_u: Array) -> Array:
        return np.ones_like(k_u)

    def other_term(self, k_v: Array) -> Array:
        return self.totals


class ShortlistSearch:
    """Finds about the `k` nearest to known users, among those that a `rough` search proposes."""

    def __init__(self, exact: SimilaritySearch, rough: SimilaritySearch, k: int) -> None:
        self._exact = exact
        self._rough = rough
        self._k = k

    def rows(self, users: Array) -> Rows:
        """The similarities that the users at these rows keep."""
        length = _SHORTLISTED_PER_NEIGHBOR * self._k
        shortlist = self._rough.nearest(self._rough.links.rows.take(users), users, k=length)
        queries = self._exact.links.rows.take(users)
        shortlist = shortlist.with_data(self._exact.between(queries, shortlist))
        return shortlist.keep(best_entries(shortlist, self._k, None, first=None))


def shortlist_search(exact: SimilaritySearch, k: int, least_share: float) -> ShortlistSearch | None:
    """The quickest search for cosines by shortlist that passes a trial, if any is worth it.

    In the trial, the similarities found must add up to `least_share` of the exact search's.
    """
    rows = exact.links.rows
    degrees = exact.links.columns.lengths.astype(np.float64)
    fans_per_link = float(degrees @ degrees) / max(rows.size, 1)
    lengths = [length for length in _LIST_LENGTHS if _LEAST_SAVING * length < fans_per_link]
    if rows.height <= _ALWAYS_EXACT or not lengths:
        return None

    # Users are drawn by their links: those with many lose the most to short lists.
    drawn_links = np.random.default_rng(0).integers(rows.size, size=_TRIAL_USERS)
    sample = np.unique(np.searchsorted(rows.indptr, drawn_links, side="right") - 1)
    best_total = exact.nearest(rows.take(sample), sample, k=k).data.sum()

    for rough in _rough_searches(exact, lengths):
        search = ShortlistSearch(exact, rough, k)
        if search.rows(sample).data.sum() >= least_share * best_total:
            return search
    return None


def _rough_searches(exact: SimilaritySearch, lengths: list[int]) -> Iterator[SimilaritySearch]:
    """Searches in which each item lists only its first fans, the quickest first."""
    rows = exact.links.rows
    choices = [(False, _lightest_first), (False, _most_typical_first)]
    if rows.height >= _CROWDED * rows.width:
        choices.append((True, _lightest_first))

    @cache
    def ordered(has_pairs: bool, order: Callable[[SimilaritySearch], Array]) -> tuple[Links, Rows]:
        links = _with_pairs(rows) if has_pairs else exact.links
        users = order(exact)
        fans = links.rows.take(users).transposed()
        return links, fans._replace(indices=users.astype(np.uint32)[fans.indices])

    for length in lengths:
        for choice in choices:
            links, fans = ordered(*choice)
            # A pair counts as two usual items, as neither may list the user who shares it.
            weights = np.full(links.rows.width, 2 * exact.weights.mean())
            weights[: rows.width] = exact.weights
            formula = _RoughCosine(weights, exact.totals)
            yield SimilaritySearch(links, formula, _first_of_each(fans, length))


def _with_pairs(rows: Rows) -> Links:
    """The links, with a further item for each pair of items that a user has."""
    users = []
    pairs = []
    for first, second in combinations(range(_PAIRED_ITEMS), 2):
        long_enough = np.flatnonzero(rows.lengths > second)
        starts = rows.indptr[long_enough]
        users.append(long_enough)
        pairs.append(
            rows.indices[starts + first] * np.int64(rows.width) + rows.indices[starts + second]
        )
    columns, distinct = pd.factorize(np.concatenate(pairs))
    entries = (np.ones(len(columns)), (np.concatenate(users), columns))
    paired = sp.csr_array(entries, (rows.height, len(distinct)))
    both = Rows.from_csr(sp.hstack([rows.to_csr(), paired], "csr"), ones=True)
    return Links(both, both.transposed())


def _lightest_first(exact: SimilaritySearch) -> Array:
    """Of the users who share just one item with someone, the lightest are the most similar."""
    return np.argsort(exact.totals, kind="stable")


def _most_typical_first(exact: SimilaritySearch) -> Array:
    """Where users are much alike, those who are most like everyone are near to each."""
    shared_with_all = exact.links.rows.to_csr() @ (exact.weights * exact.links.columns.lengths)
    return np.argsort(-shared_with_all / np.sqrt(exact.totals), kind="stable")


def _first_of_each(rows: Rows, most: int) -> Rows:
    lengths = np.minimum(rows.lengths, most)
    indptr = offsets(lengths)
    entries = np.repeat(rows.indptr[:-1] - indptr[:-1], lengths) + np.arange(indptr[-1])
    return rows._replace(indptr=indptr, indices=rows.indices[entries])
