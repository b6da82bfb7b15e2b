"""What a method has learnt, and what it learns from."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar, TypeAlias, TypeVar

import numpy as np

from simnet._engine.kernels.lanes import LANES
from simnet._engine.products import Block, as_rows
from simnet._engine.rows import Rows
from simnet._engine.top_n import ListRule
from simnet._runtime.blocks import blas_threads, run_blocks, spans
from simnet._typing import Array
from simnet.errors import ParameterError, SimnetError
from simnet.interactions.data import Interactions
from simnet.networks.network import Network
from simnet.networks.shared_work import NO_SHARING, SharedWork
from simnet.recommenders.layer import Layer
from simnet.recommenders.query import Parts, Query

Result = TypeVar("Result")
Score: TypeAlias = Callable[[Query], Block]
# Named arrays, `Rows`, networks and JSON values, as a model file holds them.
Stored: TypeAlias = dict[str, Any]
# Up to this many scores, starting threads costs more than they save.
_THREADED_FROM = 200_000


@dataclass(frozen=True)
class Training:
    """What a fit is given.

    Attributes
    ----------
    networks
        The caller's own networks, under "user" or "item".
    work
        What earlier fits on the same data left, as in a sweep.
    """

    data: Interactions
    networks: Mapping[str, Network] = field(default_factory=dict)
    work: SharedWork = NO_SHARING


@dataclass(frozen=True, eq=False)
class Fitted:
    """A method's state after a fit. It never changes, so threads and workers can share it.

    A subclass adds its fields and `score`. With `explain` its scores can be explained, and with
    `stored` it can be saved.
    """

    data: Interactions

    # What the column ``source`` of a list says.
    source: ClassVar[str] = "network"
    # Whether scoring calls BLAS, which must then leave the threads to the blocks.
    uses_blas: ClassVar[bool] = False
    allows_threads: ClassVar[bool] = True

    def score(self, query: Query) -> Block:
        """The scores of a block of users, for every item."""
        raise NotImplementedError

    def explain(self, query: Query, item: int) -> list[Parts]:
        """The parts that add up to one user's score for one item."""
        raise SimnetError("This method cannot explain its scores.")

    def newcomer_terms(self, attributes: Mapping[str, Any]) -> Rows:
        """A newcomer's attributes, in the form that `score` takes them."""
        raise ParameterError(
            "This model uses no attribute of users. Name those that it should use, as in "
            "sn.method(features=['age'])."
        )

    def stored(self) -> Stored:
        """What a model file must hold for the method's `_restore` to make this again."""
        return {}

    def chosen(self) -> dict[str, Any]:
        """The settings whose values the fit decided."""
        return {}

    def layers(self) -> dict[str, Layer]:
        """The networks that it holds, under "user" and "item"."""
        return {}

    def popularity(self) -> Array:
        """How popular each item is. It settles ties, and tops up a list that scores cannot fill."""
        return self.data.links.columns.lengths

    def scores_repeats(self) -> bool:
        """Whether the score of a user's own item is that of taking it again."""
        return False

    def block_height(self) -> int:
        """How many users `score` is best given at a time."""
        return LANES

    def scorer(self, users: int, *, is_local: bool) -> Score:
        """How to score this many users. Some methods have a quicker way on one machine."""
        return self.score

    def map_scores(
        self,
        consume: Callable[[Rows, Array], Result],
        users: Array,
        label: str,
        *,
        is_local: bool = True,
    ) -> Iterator[Result]:
        """Yield ``consume(scores, rows)`` for block after block of the users at these rows."""
        height = self.block_height()
        tasks = [users[span] for span in spans(len(users), max(height, 4 * LANES))]
        shared = (self.data, self.scorer(len(users), is_local=is_local), consume, height)
        threaded = self.allows_threads and len(users) * len(self.data.items) > _THREADED_FROM
        with blas_threads(1) if self.uses_blas else nullcontext():
            for results in run_blocks(_consume_blocks, shared, tasks, label, threaded=threaded):
                yield from results

    def lists(
        self, users: Array, rule: ListRule, *, is_local: bool = True
    ) -> Iterator[tuple[Array, Array]]:
        """The items and the scores of these users' lists, block after block."""
        return self.map_scores(rule.best, users, "Recommending", is_local=is_local)

    def item_scores(self, item: int) -> Array:
        """Every user's score for one item."""
        users = np.arange(len(self.data.users))
        return np.concatenate(list(self.map_scores(partial(_column, item), users, "Scoring")))


@dataclass(frozen=True, eq=False)
class FittedOnTop(Fitted):
    """A state that adds parts to the scores of another, its `base`, and leaves it the rest."""

    base: Fitted

    def newcomer_terms(self, attributes: Mapping[str, Any]) -> Rows:
        return self.base.newcomer_terms(attributes)

    def chosen(self) -> dict[str, Any]:
        return self.base.chosen()

    def layers(self) -> dict[str, Layer]:
        return self.base.layers()

    def popularity(self) -> Array:
        return self.base.popularity()

    def scores_repeats(self) -> bool:
        return self.base.scores_repeats()

    def block_height(self) -> int:
        return self.base.block_height()


def _consume_blocks(
    shared: tuple[Interactions, Score, Callable[[Rows, Array], Result], int], users: Array
) -> list[Result]:
    data, score, consume, height = shared
    results = []
    for span in spans(len(users), height):
        scores = score(Query.of_users(data, users[span]))
        results.append(consume(as_rows(scores), users[span]))
    return results


def _column(item: int, scores: Rows, _: Array) -> Array:
    return scores.column(item)
