"""One pass over a model's scores, which gives its `Outcome`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from simnet._engine.kernels.held_out_ranks import rank_tests
from simnet._engine.rows import Rows
from simnet._engine.top_n import ListRule
from simnet._runtime.memory import require_memory
from simnet._typing import Array
from simnet.evaluation.outcome import Outcome, Ranks
from simnet.interactions.data import Interactions
from simnet.recommenders.fitted import Fitted

_BYTES_PER_ENTRY = 48


class _Block(NamedTuple):
    """The lists of some users, and a row for each field of their test links' `Ranks`."""

    lists: Array
    ranks: Array
    has_scores: bool


def _narrowed(rows: Rows, items: Array | None) -> Rows:
    """Only the columns of these `items`, which ascend. None keeps all."""
    if items is None:
        return rows
    if rows.is_full:
        return Rows.from_dense(rows.to_dense()[:, items])
    return Rows.from_csr(rows.to_csr()[:, items], ones=not len(rows.data)).astype(rows.data.dtype)


def hidden_links(train: Interactions, test: Interactions) -> Rows:
    """The links that no list may hold: those of training, unless the test counts repeats."""
    return Rows.empty(*train.shape) if test.repeats else train.links.rows


@dataclass(frozen=True)
class _Judge:
    """Turns a block of scores into its users' lists and their test links' ranks.

    Ties fall at random, as in the papers, unless the model has nothing to say of the items.
    Those lists are topped up with popular items, as `recommend` serves them.
    If only some `items` are ranked, the other fields and the lists count among those.
    """

    items: Array | None
    shuffled: ListRule
    served: ListRule
    test: Rows
    has_no_link: Array
    popularity: Array
    with_ranks: bool
    tops_up: bool = True

    def __call__(self, scores: Rows, users: Array) -> _Block:
        scores = _narrowed(scores, self.items)
        lists, listed_scores = self.shuffled.best(scores, users)
        has_scores = bool(listed_scores[lists >= 0].any() or scores.data.any())
        rows = np.flatnonzero(self.has_no_link[users] | (listed_scores == 0).any(axis=1))
        if self.tops_up and len(rows):
            lists[rows] = self.served.best(scores.take(rows), users[rows])[0]
        if not self.with_ranks:
            return _Block(lists, np.empty((len(Ranks._fields), 0)), has_scores)
        ranks = self._ranks(scores, users)
        if self.tops_up and self.has_no_link[users].any():
            self._rank_by_popularity(scores, users, ranks)
        return _Block(lists, ranks, has_scores)

    def _ranks(self, scores: Rows, users: Array) -> Array:
        hidden = self.shuffled.hidden.take(users)
        test = self.test.take(users)
        ranks = np.empty((len(Ranks._fields), test.size))
        role = np.zeros(test.width, np.int32)
        rank_tests(scores, hidden, test, role, np.empty(test.width + 1), ranks)
        return ranks

    def _rank_by_popularity(self, scores: Rows, users: Array, ranks: Array) -> None:
        """For a user with no link and no score, the order served is that of popularity."""
        tested = self.test.indptr[users + 1] - self.test.indptr[users]
        rows = np.flatnonzero(self.has_no_link[users] & (tested > 0))
        rows = rows[~scores.take(rows).to_dense().any(axis=1)] if len(rows) else rows
        if len(rows):
            popular = Rows.from_dense(np.tile(self.popularity.astype(np.float64), (len(rows), 1)))
            is_theirs = np.isin(np.arange(len(users)), rows).repeat(tested)
            ranks[1:3, is_theirs] = self._ranks(popular, users[rows])[1:3]


def judged(
    fitted: Fitted, test: Interactions, n: int, seed: int, *, with_ranks: bool, is_local: bool
) -> Outcome:
    """Make every user's list of `n` and, `with_ranks`, rank each link of `test`."""
    train = fitted.data
    tested = test.links.rows
    items = test.candidates
    ranked = np.arange(len(train.items)) if items is None else items
    hidden = _narrowed(hidden_links(train, test), items)
    popularity = fitted.popularity()[ranked]
    judge = _Judge(
        items=items,
        shuffled=ListRule.shuffled(n, hidden, seed),
        served=ListRule.popular_first(n, hidden, popularity, np.ones(len(ranked), bool)),
        test=_narrowed(tested, items),
        has_no_link=train.links.rows.lengths == 0,
        popularity=popularity,
        with_ranks=with_ranks,
    )
    users = np.arange(len(train.users), dtype=np.int64)
    entries = len(users) * judge.served.length
    require_memory(_BYTES_PER_ENTRY * entries, "Lists this long", "Give a smaller n.")

    def blocks_of(judge: _Judge) -> list[_Block]:
        return list(fitted.map_scores(judge, users, "Evaluating", is_local=is_local))

    blocks = blocks_of(judge)
    if not any(block.has_scores for block in blocks):
        # A method that scores nothing at all must not pass for the popular list.
        blocks = blocks_of(replace(judge, tops_up=False))
    lists = np.concatenate([block.lists for block in blocks])
    if items is not None:
        lists = np.where(lists >= 0, items[lists], -1)
    ranks = Ranks(*np.concatenate([block.ranks for block in blocks], axis=1))
    return Outcome(
        train=train,
        test=tested,
        is_ranked=np.bincount(ranked, minlength=len(train.items)) > 0,
        candidates=hidden.width - hidden.lengths,
        n=n,
        lists=lists,
        hits=tested.holds(lists),
        found_ranks=ranks if with_ranks else None,
    )
