"""Gan's random walk with restart as a recommender. The recurrence is in ``networks/walk.py``.

The walk is one linear map from the links to the scores, so there are three routes to them:

* forwards from items, by the recurrence itself: for one item, or for all on a dense network;
* backwards from users, which gives their rows alone: for a few users, or for all their scores;
* forwards with a bound that skips what cannot enter a list: for many users' lists.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from simnet._engine.item_walks import FEWEST_STEPS, ItemWalks
from simnet._engine.kernels.lanes import LANES
from simnet._engine.products import Block, Operator, as_rows, multiply
from simnet._engine.rows import Links, Rows
from simnet._engine.top_n import ListRule
from simnet._runtime.blocks import blas_threads, run_blocks, spans, thread_count, with_progress
from simnet._runtime.memory import fits, require_memory
from simnet._typing import Array
from simnet.errors import check_choice
from simnet.interactions.data import Interactions
from simnet.networks.walk import step_count, transition_matrix, walk
from simnet.recommenders.fitted import Fitted, Score
from simnet.recommenders.layer import Layer
from simnet.recommenders.network_model import FittedOnNetwork, NetworkModel
from simnet.recommenders.query import Parts, Query
from simnet.recommenders.settings import SearchSpace, evenly_spaced

# Single precision halves the memory traffic, which matters only past this many edges.
_LARGE_EDGES = 200_000
_SAFE_FLOAT32 = 1e-32
_DENSE_SHARE = 0.3
_DENSE_ITEMS_AT_ONCE = 2048
# On a sparse network an item's first step is short, and its last two reach few users.
_STEPS_SAVED = 2.5
_PANELS_HELD = 4


@dataclass(eq=False, repr=False)
class RandomWalk(NetworkModel):
    """Score an item by a random walk with restart from the users who like it.

    User u's score for an item is ``p[u]`` from `random_walk`, started at the item's fans.

    Parameters
    ----------
    restart : float, default 0.9
        The chance of starting again at each step (Gan's gamma).
    similarity, k, fraction, threshold, power, self_loops, idf, lam
        How the network is built, as in `user_network`.
    network : callable, optional
        A function from the training `Interactions` to a graph or a sparse array, to use in
        place of a similarity. Every fit calls it, so every fold gets its own network.
    tol : float, default 1e-4
        Every item takes the fewest steps with ``(1 - restart) ** steps <= tol``.
    start : {"links", "user_share"}, default "links"
        Whether each fan starts with 1, or with 1 over their number of links.

    References
    ----------
    .. [1] M. Gan, "Walking on a User Similarity Network towards Personalized Recommendations",
       PLoS ONE 9(12): e114662, 2014.

    Examples
    --------
    >>> import simnet as sn
    >>> model = sn.RandomWalk(restart=0.9, k=30).fit(sn.datasets.sample())
    >>> len(model.recommend(42, n=5))
    5
    """

    restart: float = 0.9
    _: KW_ONLY
    tol: float = 1e-4
    start: str = "links"

    def _check(self) -> None:
        super()._check()
        step_count(self.restart, self.tol)
        self.restart = float(self.restart)
        self.tol = float(self.tol)
        check_choice("start", self.start, ("links", "user_share"))

    @property
    def steps(self) -> int:
        """The number of steps that every item takes.

        Examples
        --------
        >>> import simnet as sn
        >>> sn.RandomWalk(restart=0.9, tol=1e-4).steps
        4
        """
        return step_count(self.restart, self.tol)

    def _search_space(self, data: Interactions) -> SearchSpace:
        return super()._search_space(data) | {"restart": evenly_spaced(0.3, 0.9, 4)}

    def _on_layer(self, layer: Layer) -> Fitted:
        edges = layer.weights.size
        require_memory(24 * edges, f"A walk on {edges:,} edges", "Prune the network.")
        transitions, inflow = transition_matrix(layer.weights.to_csr())
        transitions.data *= 1 - self.restart
        moves = Rows.from_csr(transitions)
        dtype = self._precision(moves)
        starts = layer.data.links
        if self.start == "user_share":
            shares = starts.rows.scale_rows(1 / np.maximum(starts.rows.lengths, 1))
            starts = Links(shares, shares.transposed())
        return FittedWalk(
            layer.data,
            layer,
            restart=self.restart,
            steps=self.steps,
            shares_start=self.start == "user_share",
            moves=Operator(moves.astype(dtype)),
            starts=Operator.of_links(starts, dtype),
            inflow=inflow,
        )

    def _precision(self, moves: Rows) -> type:
        """Single precision, where it is accurate enough and no path that matters underflows."""
        if moves.size < _LARGE_EDGES or self.tol < 1e-6:
            return np.float64
        hops = 1 if _is_dense(moves) else min(self.steps, 4)
        return np.float32 if moves.data.min() ** hops > _SAFE_FLOAT32 else np.float64


def _is_dense(moves: Rows) -> bool:
    return moves.size > _DENSE_SHARE * moves.width**2


@dataclass(frozen=True, eq=False)
class FittedWalk(FittedOnNetwork):
    """A user network, ready to be walked on.

    Attributes
    ----------
    moves
        ``(1 - restart) T``.
    starts
        Users x items: each item's column is its ``p0``.
    inflow
        The total weight into each user, by which ``T`` divides.
    """

    restart: float
    steps: int
    shares_start: bool
    moves: Operator
    starts: Operator
    inflow: Array

    # Forwards from items.

    @cached_property
    def _transitions(self) -> sp.csr_array:
        return transition_matrix(self.layer.weights.to_csr())[0]

    def _walk_from(self, item: int, steps: int) -> Array:
        start = self.starts.columns.take(np.array([item])).to_dense()[0].astype(np.float64)
        return walk(self._transitions, start, self.restart, steps)

    def item_scores(self, item: int) -> Array:
        return self._walk_from(item, self.steps)

    def explain(self, query: Query, item: int) -> list[Parts]:
        """By the last hop: what each neighbour held a step earlier, and passed on."""
        hop = self._last_hop(query)
        passed_on = hop.data * self._walk_from(item, self.steps - 1)[hop.indices]
        restarted = self._restarts(query).column(item)
        if query.users is None:
            return [
                Parts("user", hop.indices, passed_on),
                Parts("item", np.array([item]), restarted),
            ]
        via, places = np.unique(np.append(hop.indices, query.users), return_inverse=True)
        return [Parts("user", via, np.bincount(places, np.append(passed_on, restarted)))]

    def _all_scores(self) -> Array:
        """Every score, by dense products. They are no larger than the dense network itself."""
        users, items = self.data.shape
        dtype = self.moves.rows.data.dtype
        transitions = np.empty((users, users), dtype)
        scores = np.empty((users, items), dtype)
        # The first step starts from sparse links, so it is taken apart, at a fraction of the cost.
        blocks = spans(users, LANES)
        first_steps = run_blocks(FittedWalk._first_step, self, blocks, "Walking")
        for rows, (transition_rows, score_rows) in zip(blocks, first_steps, strict=True):
            transitions[rows] = transition_rows
            scores[rows] = score_rows
        blocks = spans(items, _DENSE_ITEMS_AT_ONCE)
        with blas_threads(thread_count()):
            for part in with_progress(blocks, len(blocks), "Walking"):
                start = self.starts.columns.take(np.arange(part.start, part.stop)).to_dense()
                start = np.ascontiguousarray(start.T)
                so_far = scores[:, part]
                scores[:, part] = walk(transitions, start, self.restart, self.steps - 1, so_far)
        return scores

    def _first_step(self, span: slice) -> tuple[Array, Array]:
        query = Query.of_users(self.data, np.arange(span.start, span.stop))
        moves = self._last_hop(query).to_dense()
        scores = multiply(Rows.from_dense(moves), self.starts, self._restarts(query))
        return moves / (1 - self.restart), as_rows(scores).to_dense()

    # Backwards from users.

    def _last_hop(self, query: Query) -> Rows:
        """These users' rows of `moves`. A newcomer's edges add to each neighbour's inflow."""
        if query.users is not None:
            return self.moves.rows.take(query.users)
        edges = self.edges(query)
        inflow = self.inflow[edges.indices] + edges.data
        return edges.with_data((1 - self.restart) * edges.data / inflow)

    def _restarts(self, query: Query) -> Rows:
        """What the last restart leaves with these users, for their own items."""
        degrees = np.maximum(query.links.lengths, 1)
        masses = 1 / degrees if self.shares_start else np.ones(len(degrees))
        return query.links.scale_rows(self.restart * masses)

    def score(self, query: Query) -> Block:
        last_hop = self._last_hop(query)
        restarted = last_hop.with_data(last_hop.values * self.restart)
        # For each user, how much of every other user's start reaches them.
        reach: Block = last_hop
        for _ in range(self.steps - 1):
            reach = multiply(reach, self.moves, plus=restarted)
        return multiply(reach, self.starts, plus=self._restarts(query))

    # The choice among the routes.

    def _forwards_is_quicker(self, users: int) -> bool:
        edges = self.moves.rows.size
        backwards = users * ((self.steps - 1) * edges + self.starts.rows.size)
        steps_saved = 1 if _is_dense(self.moves.rows) else _STEPS_SAVED
        return len(self.data.items) * (self.steps - steps_saved) * edges < backwards

    def _dense_is_quicker(self, users: int) -> bool:
        moves = self.moves.rows
        if not _is_dense(moves) or moves.size < _LARGE_EDGES or self.steps == 1:
            return False
        size, items = self.data.shape
        columns = size + items + 4 * min(items, _DENSE_ITEMS_AT_ONCE)
        return self._forwards_is_quicker(users) and fits(moves.data.itemsize * size * columns)

    def _require_panels(self, users: int) -> None:
        threads = min(thread_count(), users // LANES)
        panel = LANES * self.moves.rows.data.itemsize * len(self.data.users)
        what = f"A walk on {threads} threads"
        require_memory(_PANELS_HELD * panel * threads, what, "Use fewer: set SIMNET_THREADS.")

    def scorer(self, users: int, *, is_local: bool) -> Score:
        self._require_panels(users)
        if is_local and self._dense_is_quicker(users):
            return _ScoreTable(self._all_scores())
        return self.score

    def lists(
        self, users: Array, rule: ListRule, *, is_local: bool = True
    ) -> Iterator[tuple[Array, Array]]:
        # The blocks of items share lists that change, so that route needs one machine.
        can_use_bound = is_local and len(users) >= 4 * LANES and self.steps >= FEWEST_STEPS
        count = len(users)
        if (
            not can_use_bound
            or self._dense_is_quicker(count)
            or not self._forwards_is_quicker(count)
        ):
            yield from super().lists(users, rule, is_local=is_local)
            return
        self._require_panels(count)
        starts = self.starts.columns
        yield ItemWalks(self.moves, starts, self.restart, self.steps, rule, users).lists()


@dataclass(frozen=True)
class _ScoreTable:
    scores: Array

    def __call__(self, query: Query) -> Block:
        return Rows.from_dense(self.scores[query.users])
