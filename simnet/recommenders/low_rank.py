"""Baselines that score by a low-rank reconstruction of the links."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from simnet._engine.factors import Singular, nonnegative_factors, singular_vectors
from simnet._engine.kernels.lanes import LANES
from simnet._engine.products import Block
from simnet._engine.rows import Links, Rows
from simnet._runtime.blocks import blas_threads, thread_count, with_progress
from simnet._runtime.memory import require_memory
from simnet._typing import Array
from simnet.errors import ParameterError, check_count
from simnet.interactions.data import Interactions
from simnet.recommenders.base import Recommender
from simnet.recommenders.fitted import Fitted, Stored, Training
from simnet.recommenders.held_out import HeldOut
from simnet.recommenders.query import Parts, Query
from simnet.recommenders.settings import SearchSpace

_RANKS = (2, 4, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256)
# The search stops after this many ranks that are no better.
_PATIENCE = 2
# A fit asks for this many more singular vectors than it needs, as the last are less accurate.
_SPARE_VECTORS = 10
# NMF's lists settle long before its factors do, and which rank is best settles sooner still.
_SWEEPS = 100
_TRIAL_SWEEPS = 25
# With fewer users and items than this, the threads of BLAS would mostly wait for each other.
_THREADED_FROM = 50_000


@dataclass(frozen=True, eq=False)
class FittedFactors(Fitted):
    """A row of factors for each user, and a column of them for each item."""

    user_factors: Array
    item_factors: Array

    uses_blas: ClassVar[bool] = True

    def fold_in(self, links: Rows) -> Array:
        """The factors of newcomers with these links."""
        raise NotImplementedError

    def factors(self, query: Query) -> Array:
        """The factors of the users asked about."""
        return self.fold_in(query.links) if query.users is None else self.user_factors[query.users]

    def score(self, query: Query) -> Block:
        return Rows.from_dense(self.factors(query) @ self.item_factors)

    def block_height(self) -> int:
        return 256

    def chosen(self) -> dict[str, Any]:
        return {"rank": len(self.item_factors)}

    def stored(self) -> Stored:
        return {"users": self.user_factors, "items": self.item_factors}


class FittedSVD(FittedFactors):
    """A score is linear in the user's links, so it splits by their own items."""

    def fold_in(self, links: Rows) -> Array:
        return np.asarray(links.to_csr() @ self.item_factors.T)

    def explain(self, query: Query, item: int) -> list[Parts]:
        own = query.links.indices
        return [Parts("item", own, self.item_factors[:, item] @ self.item_factors[:, own])]


class FittedNMF(FittedFactors):
    """A score splits by factor."""

    def fold_in(self, links: Rows) -> Array:
        from scipy.optimize import nnls

        return np.array([nnls(self.item_factors.T, row)[0] for row in links.to_dense()])

    def explain(self, query: Query, item: int) -> list[Parts]:
        parts = self.factors(query)[0] * self.item_factors[:, item]
        return [Parts("factor", np.arange(len(parts)), parts)]


def _blas_threads_for(data: Interactions) -> int:
    return thread_count() if sum(data.shape) > _THREADED_FROM else 1


@dataclass(eq=False, repr=False, kw_only=True)
class _LowRank(Recommender):
    rank: int | None = None
    seed: int = 0

    _state_type: ClassVar[type[FittedFactors]]

    def _check(self) -> None:
        self.rank = None if self.rank is None else check_count("rank", self.rank)
        self.seed = check_count("seed", self.seed, 0)

    def _search_space(self, data: Interactions) -> SearchSpace:
        ranks = [rank for rank in _RANKS if rank <= min(data.shape)]
        return {"rank": ranks} if ranks else {}

    def _factorize(self, links: Links, singular: Singular, sweeps: int) -> tuple[Array, Array]:
        raise NotImplementedError

    def _learn(self, training: Training) -> Fitted:
        data = training.data
        rank = self.rank or self._validated_rank(data)
        if rank > min(data.shape):
            raise ParameterError(f"rank must be at most {min(data.shape):,} for this data.")
        singular = self._singular(data, rank + _SPARE_VECTORS).first(rank)
        return self._state_from(data, singular, _SWEEPS, np.float64)

    def _restore(self, data: Interactions, stored: Stored) -> Fitted:
        return self._state_type(data, stored["users"], stored["items"])

    def _singular(self, data: Interactions, rank: int) -> Singular:
        """At least `rank` singular vectors. Both methods start from them."""
        needed = 48 * max(rank, LANES) * sum(data.shape)
        require_memory(needed, "This factorisation", "Lower the rank, or sample the users.")
        with blas_threads(_blas_threads_for(data)):
            return singular_vectors(data.links, rank, self.seed)

    def _state_from(
        self, data: Interactions, singular: Singular, sweeps: int, dtype: type
    ) -> Fitted:
        with blas_threads(_blas_threads_for(data)):
            users, items = self._factorize(data.links, singular, sweeps)
        return self._state_type(data, users.astype(dtype, "C"), items.astype(dtype, "C"))

    def _validated_rank(self, data: Interactions) -> int:
        """The rank whose lists find the most of a held-out tenth of the training links."""
        ranks = self._search_space(data).get("rank")
        if data.n_links < 2 or not ranks:
            return 1
        held_out = HeldOut(data, self.seed)
        gains: list[float] = []
        singular = self._singular(held_out.train, ranks[0])
        for rank in with_progress(ranks, len(ranks), "Choosing the rank"):
            if rank > len(singular.values):
                singular = self._singular(held_out.train, rank)
            trial = self._state_from(
                held_out.train, singular.first(rank), _TRIAL_SWEEPS, np.float32
            )
            gains.append(held_out.gain(trial))
            if len(gains) - np.argmax(gains) > _PATIENCE:
                break
        return int(ranks[int(np.argmax(gains))])


@dataclass(eq=False, repr=False, kw_only=True)
class SVD(_LowRank):
    """Score by a truncated singular value decomposition of the links.

    Parameters
    ----------
    rank : int, optional
        The number of factors. By default it is chosen on a tenth of the training links.
    seed : int, default 0
        Seeds the decomposition and that choice.

    Examples
    --------
    >>> import simnet as sn
    >>> sn.method("svd", rank=6).fit(sn.datasets.sample()).in_effect
    {'rank': 6, 'seed': 0}
    """

    _state_type = FittedSVD

    def _factorize(self, links: Links, singular: Singular, sweeps: int) -> tuple[Array, Array]:
        return singular.left * singular.values, singular.right.T


@dataclass(eq=False, repr=False, kw_only=True)
class NMF(_LowRank):
    """Score by a non-negative matrix factorisation of the links.

    Parameters
    ----------
    rank : int, optional
        The number of factors. By default it is chosen on a tenth of the training links.
    seed : int, default 0
        Seeds the factorisation and that choice.

    Examples
    --------
    >>> import simnet as sn
    >>> model = sn.method("nmf", rank=6).fit(sn.datasets.sample())
    >>> set(model.explain(42, 31)["kind"])
    {'factor'}
    """

    _state_type = FittedNMF

    def _factorize(self, links: Links, singular: Singular, sweeps: int) -> tuple[Array, Array]:
        return nonnegative_factors(links, singular, sweeps)
