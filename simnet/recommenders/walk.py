"""Gan's random walk with restart on a user network."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass

import numpy as np

from simnet._engine.item_walks import FEWEST_STEPS, ItemWalks
from simnet._engine.kernels.lanes import LANES
from simnet._engine.products import Block, Operator, as_rows, multiply, walk
from simnet._engine.rows import Links, Rows
from simnet._engine.top_n import ListRule
from simnet._runtime.blocks import blas_threads, remote_runner, run_blocks, spans, thread_count
from simnet._runtime.memory import fits, require_memory
from simnet._typing import Array
from simnet.errors import ParameterError, check_choice, check_number
from simnet.interactions.data import Interactions
from simnet.recommenders.base import Score, State
from simnet.recommenders.on_network import NetworkModel
from simnet.recommenders.query import Parts, Query

MOST_STEPS = 10_000
# Single precision halves the memory traffic, which matters only past this many edges.
_LARGE_EDGES = 200_000
_SAFE_FLOAT32 = 1e-32
_DENSE_SHARE = 0.3
# On a sparse network an item's first step is short, and its last two reach few users.
_STEPS_SAVED = 2.5
_PANELS_HELD = 4


@dataclass(eq=False, repr=False)
class RandomWalk(NetworkModel):
    """For each item, repeat ``p <- (1 - restart) T p + restart p0``; ``p[u]`` is u's score.

    ``T[u, v] = W[u, v] / sum of W[:, v]``, and ``p0`` marks the users who like the item.

    Attributes
    ----------
    restart
        The chance of starting again at each step (Gan's gamma).
    tol
        Every item takes the fewest steps with ``(1 - restart) ** steps <= tol``.
    start
        ``"links"``: ``p0[u]`` is 1. ``"user_share"``: it is 1 over u's number of links.

    The other settings are those of `NetworkRule`, and apply when `fit` is given no network.
    """

    restart: float = 0.9
    _: KW_ONLY
    tol: float = 1e-4
    start: str = "links"

    def _check(self) -> None:
        super()._check()
        self.restart = check_number("restart", self.restart, above=0, most=1)
        self.tol = check_number("tol", self.tol, above=0, most=1)
        check_choice("start", self.start, ("links", "user_share"))
        if math.log(self.tol) < MOST_STEPS * math.log1p(-min(self.restart, 0.5)):
            raise ParameterError(
                f"restart={self.restart:g} with tol={self.tol:g} needs more than {MOST_STEPS:,} "
                "steps. Raise one of them."
            )

    @property
    def steps(self) -> int:
        """The number of steps that every item takes."""
        if self.restart == 1:
            return 1
        return max(math.ceil(math.log(self.tol) / math.log1p(-self.restart) - 1e-9), 1)

    def _use(self, data: Interactions, state: State) -> None:
        super()._use(data, state)
        weights = state["weights"].without_overflow()
        require_memory(24 * weights.size, f"A walk on {weights.size:,} edges", "Prune the network.")
        self._inflow = weights.column_sums()
        moves = weights.scale_columns(self._inflow, divide=True)
        np.multiply(moves.data, 1 - self.restart, out=moves.data)
        self._is_dense = moves.size > _DENSE_SHARE * moves.width**2
        dtype = self._precision(moves)
        self._step = Operator(moves.astype(dtype))
        starts = data.links
        if self.start == "user_share":
            shares = starts.rows.scale_rows(1 / np.maximum(starts.rows.lengths, 1))
            starts = Links(shares, shares.transposed())
        self._starts = Operator.of_links(starts, dtype)

    def _precision(self, moves: Rows) -> type:
        """Single precision, where it is accurate enough and no path that matters underflows."""
        if moves.size < _LARGE_EDGES or self.tol < 1e-6:
            return np.float64
        hops = 1 if self._is_dense else min(self.steps, 4)
        return np.float32 if moves.data.min() ** hops > _SAFE_FLOAT32 else np.float64

    def _last_hop(self, query: Query) -> Rows:
        """``(1 - restart) T`` for these users. A newcomer's edges add to each neighbour's total."""
        if query.users is not None and query.edges is None:
            return self._step.rows.take(query.users)
        weights = self._weights(query)
        totals = self._inflow[weights.indices] + (weights.data if query.users is None else 0)
        return weights.with_data((1 - self.restart) * weights.data / totals)

    def _own_start(self, query: Query) -> Rows:
        """What restarts leave with these users for their own items."""
        lengths = np.maximum(query.links.lengths, 1)
        return query.links.scale_rows(self.restart / lengths ** (self.start == "user_share"))

    def _score(self, query: Query) -> Block:
        # The walk is one linear map, so a user's row of it can be had by walking backwards.
        reach = walk(self._last_hop(query), self._step, self.restart, self.steps - 1)
        return multiply(reach, self._starts, self._own_start(query))

    def _walk_items(self, items: Array, steps: int) -> Block:
        return walk(self._starts.columns.take(items), self._step.flipped, self.restart, steps)

    def _item_scores(self, item: int) -> Array:
        return np.asarray(as_rows(self._walk_items(np.array([item]), self.steps)).to_dense()[0])

    def _explain(self, query: Query, item: int) -> list[Parts]:
        before = as_rows(self._walk_items(np.array([item]), self.steps - 1)).to_dense()[0]
        hop = self._last_hop(query)
        via, parts = hop.indices, hop.data.astype(np.float64) * before[hop.indices]
        own = self._own_start(query).column(item)
        if query.users is None:
            return [Parts("user", via, parts), Parts("item", np.array([item]), own)]
        via, slots = np.unique(np.append(via, query.users), return_inverse=True)
        return [Parts("user", via, np.bincount(slots, np.append(parts, own)))]

    def _goes_by_item(self, users: int) -> bool:
        """Whether to walk every item, and not back from each of this many users."""
        if remote_runner.get() is not None:
            return False  # the blocks of items share arrays that change, so they need one machine
        edges, (links, items) = self._step.rows.size, (self._starts.rows.size, len(self.data.items))
        by_user = users * ((self.steps - 1) * edges + links)
        by_item = items * (self.steps - (1 if self._is_dense else _STEPS_SAVED)) * edges
        return by_item < by_user

    def _lists(self, users: Array, rule: ListRule) -> Iterator[tuple[Array, Array]]:
        if (
            len(users) < 4 * LANES
            or self.steps < FEWEST_STEPS
            or self._uses_table(len(users))
            or not self._goes_by_item(len(users))
        ):
            yield from super()._lists(users, rule)
            return
        self._require_panels(len(users))
        starts = self._starts.columns
        yield ItemWalks(self._step, starts, self.restart, self.steps, rule, users).lists()

    def _uses_table(self, users: int) -> bool:
        size, items = self.data.shape
        large = self._is_dense and self._step.rows.size >= _LARGE_EDGES
        room = self._step.rows.data.itemsize * size * (size + 2 * items)
        return large and self._goes_by_item(users) and fits(room)

    def _require_panels(self, users: int) -> None:
        threads = min(thread_count(), users // LANES)
        panel = LANES * self._step.rows.data.itemsize * len(self.data.users)
        what = f"A walk on {threads} threads"
        require_memory(_PANELS_HELD * panel * threads, what, "Use fewer: set SIMNET_THREADS.")

    def _scorer(self, users: int) -> Score:
        self._require_panels(users)
        return _ScoreTable(self._dense_walk()) if self._uses_table(users) else self._score

    def _dense_walk(self) -> Array:
        """Every score, by dense products. They are no larger than the dense network itself."""
        starts, blocks = self._starts.rows, spans(len(self.data.users), LANES)
        moves, state = (
            np.zeros((starts.height,) * 2, starts.data.dtype),
            np.empty(self.data.shape, starts.data.dtype),
        )
        for _ in run_blocks(_first_dense_step, (self, moves, state), blocks, "Walking"):
            pass
        restarts = (starts.row_numbers(), starts.indices)
        again, following = self.restart * starts.values, np.empty_like(state)
        with blas_threads(thread_count()):
            state[restarts] += again
            for _ in range(self.steps - 1):
                for span in spans(len(moves), 2048):  # in pieces, so that Ctrl-C is seen
                    np.matmul(moves[span], state, out=following[span])
                following[restarts] += again
                state, following = following, state
        return state


def _first_dense_step(shared: tuple[RandomWalk, Array, Array], span: slice) -> None:
    model, moves, state = shared
    rows = model._step.rows.take(np.arange(span.start, span.stop))
    moves[span] = rows.to_dense()
    state[span] = as_rows(multiply(Rows.from_dense(moves[span]), model._starts)).to_dense()


@dataclass
class _ScoreTable:
    scores: Array

    def __call__(self, query: Query) -> Block:
        return Rows.from_dense(self.scores[query.users])
