"""A few likely items for each user, on which many weights can be tried quickly."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from simnet._engine.rows import Rows
from simnet._engine.top_n import ListRule
from simnet._runtime.blocks import run_blocks, spans
from simnet._typing import Array
from simnet.recommenders.content.weights import Weights

# From some users' rows to each part of their scores, as users x items.
PartsOf: TypeAlias = Callable[[Array], dict[str, Array]]
LIST_LENGTH = 20
_DISCOUNTS = np.append(1 / np.log2(np.arange(LIST_LENGTH) + 2), 0)
# A user's candidates are this many best items by the parts together, and as many by single parts.
_CANDIDATES = 100
_USERS_PER_BLOCK = 32
_FEWEST_HITS = 30


def _best_of(values: Array, rule: ListRule, length: int, users: Array) -> tuple[Array, Array]:
    return replace(rule, length=min(length, rule.length)).best(Rows.from_dense(values), users)


def _candidate_block(
    shared: tuple[PartsOf, ListRule], users: Array
) -> tuple[Array, dict[str, Array]]:
    """Some users' candidates, padded with -1, and their parts."""
    parts_of, rule = shared
    parts = parts_of(users)
    lists = []
    together = np.zeros((len(users), rule.hidden.width), np.float32)
    for values in parts.values():
        items, best = _best_of(values, rule, max(_CANDIDATES // len(parts), 10), users)
        lists.append(items)
        top = np.maximum(best, 0).mean(axis=1, keepdims=True).astype(np.float32)
        together += values / np.where(top > 0, top, np.inf)
    lists.append(_best_of(together, rule, _CANDIDATES, users)[0])
    items = np.sort(np.hstack(lists), axis=1)
    items[:, 1:][items[:, 1:] == items[:, :-1]] = -1
    return items, {name: np.take_along_axis(part, items, axis=1) for name, part in parts.items()}


@dataclass(frozen=True, eq=False)
class Candidates:
    """The likeliest items of some users. Reordering these is quick, and tells nearly all.

    Attributes
    ----------
    items, parts, hits
        Arrays of users x candidates. An item of -1 is padding.
    wanted
        The users' held-out links.
    """

    users: Array
    items: Array
    parts: dict[str, Array]
    hits: Array
    wanted: Rows

    @classmethod
    def of(
        cls, parts_of: PartsOf, users: Array, hidden: Rows, allowed: Array, wanted: Rows
    ) -> Candidates:
        """The `users`' candidates, among the `allowed` items that are not `hidden` from them."""
        # Ties fall in one random order, so that they say nothing of what is wanted.
        order = np.random.default_rng(0).permutation(len(allowed))
        rule = ListRule.popular_first(_CANDIDATES, hidden, order, allowed)
        blocks = [users[span] for span in spans(len(users), _USERS_PER_BLOCK)]
        lists, parts = zip(
            *run_blocks(_candidate_block, (parts_of, rule), blocks, "Validating"), strict=True
        )
        items = np.concatenate(lists)
        joined = {name: np.concatenate([block[name] for block in parts]) for name in parts[0]}
        return cls(users, items, joined, wanted.take(users).holds(items), wanted.take(users))

    @classmethod
    def joined(cls, groups: Sequence[Candidates]) -> Candidates:
        """The users of several groups as one."""
        return cls(
            np.concatenate([group.users for group in groups]),
            np.concatenate([group.items for group in groups]),
            {name: np.concatenate([g.parts[name] for g in groups]) for name in groups[0].parts},
            np.concatenate([group.hits for group in groups]),
            Rows.stack([group.wanted for group in groups]),
        )

    @property
    def can_tell(self) -> bool:
        """Whether there are hits enough to learn from."""
        return bool(self.hits.sum() >= _FEWEST_HITS)

    @cached_property
    def _jitter(self) -> tuple[Array, Array]:
        """A factor and a term that break ties at random, and put padding last."""
        noise = np.random.default_rng(0).random(self.items.shape, np.float32)
        return 1 + 1e-4 * noise, np.where(self.items < 0, -np.inf, 1e-20 * noise)

    def scores(self, weights: Mapping[str, float]) -> Array:
        """The weighted sum of the parts."""
        scores = np.zeros(self.items.shape, np.float32)
        for name, values in self.parts.items():
            if weights.get(name):
                scores += np.float32(weights[name]) * values
        return scores

    def best_scores(self, scores: Array) -> Array:
        """The scores that would be listed, in ascending order."""
        return np.sort(np.where(self.items < 0, 0, scores), axis=1)[:, -LIST_LENGTH:]

    def height(self, scores: Array) -> float:
        """How high the listed ones among these scores usually are."""
        return float(np.maximum(self.best_scores(scores), 0).mean())

    def units(self, names: Iterable[str]) -> Weights:
        """The weights that bring each of these parts to a `height` of 1."""
        return {name: 1 / (self.height(self.parts[name]) or 1) for name in names}

    def ndcg(self, scores: Array) -> Array:
        """Each user's nDCG, when their candidates are listed by these scores."""
        factors, terms = self._jitter
        scores = scores * factors + terms
        listed = np.sort(scores, axis=1)[:, -LIST_LENGTH:]
        rows, columns = np.nonzero(self.hits & (scores >= listed[:, :1]))
        places = (listed[rows] > scores[rows, columns, None]).sum(axis=1)
        gains = np.bincount(rows, _DISCOUNTS[places], len(scores))
        ideal = _DISCOUNTS.cumsum()[np.clip(self.wanted.lengths, 1, LIST_LENGTH) - 1]
        return np.asarray(gains / ideal)
