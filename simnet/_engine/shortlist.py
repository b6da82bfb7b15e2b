"""A search in time proportional to the links, for data on which the exact one is quadratic.

The exact search meets every pair of users who share an item. Here each item lists only some of its
fans. Those lists give each user a shortlist, whose similarities are then computed in full. So every
similarity is exact, but a neighbour may be missed. For items, swap the words user and item.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

import numpy as np

from simnet._engine.pruning import best_entries
from simnet._engine.rows import Rows, offsets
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
# In the trial, the similarities found must add up to this share of the exact search's.
_LEAST_SHARE_FOUND = 0.95
# With this many users for each item, the nearest are near mostly by chance, and no short list
# finds them. The shortest lists are then used whatever the trial says.
_CROWDED = 100


class ShortlistSearch:
    """Finds about the `k` nearest to known users, through the fans that are `listed`."""

    def __init__(self, exact: SimilaritySearch, listed: Rows, k: int) -> None:
        self._exact = exact
        self._rough = SimilaritySearch(exact.links, exact.formula, listed)
        self._k = k

    def rows(self, users: Array) -> Rows:
        """The similarities that the users at these rows keep."""
        queries = self._exact.links.rows.take(users)
        shortlist = self._rough.nearest(queries, users, k=_SHORTLISTED_PER_NEIGHBOR * self._k)
        shortlist = shortlist.with_data(self._exact.between(queries, shortlist))
        return shortlist.keep(best_entries(shortlist, self._k, None, first=None))


def shortlist_search(exact: SimilaritySearch, k: int) -> ShortlistSearch | None:
    """The quickest search by shortlist that passes a trial, if any is worth it."""
    rows = exact.links.rows
    degrees = exact.links.columns.lengths.astype(np.float64)
    fans_per_link = float(degrees @ degrees) / max(rows.size, 1)
    lengths = [length for length in _LIST_LENGTHS if _LEAST_SAVING * length < fans_per_link]
    if rows.height <= _ALWAYS_EXACT or not lengths:
        return None

    linked = np.flatnonzero(rows.lengths)
    sample = np.random.default_rng(0).permutation(linked)[:_TRIAL_USERS]
    best_total = exact.nearest(rows.take(sample), sample, k=k).data.sum()

    @cache
    def fans_by(order: Callable[[SimilaritySearch], Array]) -> Rows:
        users = order(exact)
        fans = rows.take(users).transposed()
        return fans._replace(indices=users.astype(np.uint32)[fans.indices])

    def share_found(search: ShortlistSearch) -> float:
        return float(search.rows(sample).data.sum() / best_total)

    for length in lengths:
        searches = []
        for order in (_lightest_first, _most_typical_first):
            searches.append(ShortlistSearch(exact, _first_of_each(fans_by(order), length), k))
            if share_found(searches[-1]) >= _LEAST_SHARE_FOUND:
                return searches[-1]
        if rows.height >= _CROWDED * rows.width:
            return max(searches, key=share_found)
    return None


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
