"""Baselines that score by a low-rank reconstruction of the links."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp

from simnet._engine.products import Block
from simnet._engine.rows import Rows
from simnet._runtime.blocks import blas_threads, thread_count
from simnet._runtime.memory import require_memory
from simnet._typing import Array
from simnet.errors import ParameterError, check_count
from simnet.interactions.data import Interactions
from simnet.recommenders.base import Recommender, State
from simnet.recommenders.held_out import HeldOut
from simnet.recommenders.query import Parts, Query

RANKS = (2, 4, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256)
# The search stops after this many ranks that are no better.
_PATIENCE = 2


@dataclass(eq=False, repr=False, kw_only=True)
class _LowRank(Recommender):
    """Its state is a row of factors for each user and a column for each item."""

    rank: int | None = None
    seed: int = 0

    _uses_blas: ClassVar[bool] = True
    _block_rows = 256

    def _check(self) -> None:
        self.rank = None if self.rank is None else check_count("rank", self.rank)
        self.seed = check_count("seed", self.seed, 0)

    def _factorize(self, links: sp.csr_array, rank: int) -> tuple[Array, Array]:
        raise NotImplementedError

    def _fold_in(self, links: Rows) -> Array:
        raise NotImplementedError

    def _chosen(self) -> dict[str, Any]:
        return {"rank": len(self._state["items"])}

    def _learn(self, data: Interactions) -> State:
        rank = self.rank or self._choose_rank(data)
        if rank > min(data.shape):
            raise ParameterError(f"rank must be at most {min(data.shape):,} for this data.")
        require_memory(48 * rank * sum(data.shape), f"Factors of rank {rank:,}", "Lower the rank.")
        import sklearn.decomposition  # noqa: F401  # only a loaded library's threads can be limited

        with blas_threads(thread_count()):
            users, items = self._factorize(data.matrix, rank)
        return {"users": users, "items": np.ascontiguousarray(items)}

    def _choose_rank(self, data: Interactions) -> int:
        """The rank whose lists find the most of a held-out tenth of the training links."""
        if data.n_links < 2:
            return 1
        held, gains = HeldOut(data, self.seed), list[float]()
        ranks = [rank for rank in RANKS if rank <= min(data.shape)]
        for rank in ranks:
            gains.append(held.gain(self.with_settings(rank=rank)))
            if len(gains) - np.argmax(gains) > _PATIENCE:
                break
        return ranks[int(np.argmax(gains))] if gains else 1

    def _factors(self, query: Query) -> Array:
        users: Array = self._state["users"]
        return self._fold_in(query.links) if query.users is None else users[query.users]

    def _score(self, query: Query) -> Block:
        return Rows.from_dense(self._factors(query) @ self._state["items"])


@dataclass(eq=False, repr=False, kw_only=True)
class SVD(_LowRank):
    """Truncated singular value decomposition. With no `rank`, validation chooses one."""

    def _factorize(self, links: sp.csr_array, rank: int) -> tuple[Array, Array]:
        from sklearn.utils.extmath import randomized_svd

        *_, items = randomized_svd(links, rank, n_iter=7, random_state=self.seed % 2**32)
        return links @ items.T, items

    def _fold_in(self, links: Rows) -> Array:
        return np.asarray(links.to_csr() @ self._state["items"].T)

    def _explain(self, query: Query, item: int) -> list[Parts]:
        own, items = query.links.indices, self._state["items"]
        return [Parts("item", own, items[:, item] @ items[:, own])]


@dataclass(eq=False, repr=False, kw_only=True)
class NMF(_LowRank):
    """Non-negative matrix factorisation. With no `rank`, validation chooses one."""

    def _factorize(self, links: sp.csr_array, rank: int) -> tuple[Array, Array]:
        from sklearn import decomposition, exceptions

        model = decomposition.NMF(
            rank, init="nndsvd", tol=1e-3, max_iter=100, random_state=self.seed % 2**32
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", exceptions.ConvergenceWarning)  # lists settle sooner
            return model.fit_transform(links), model.components_

    def _fold_in(self, links: Rows) -> Array:
        from scipy.optimize import nnls

        return np.array([nnls(self._state["items"].T, row)[0] for row in links.to_dense()])

    def _explain(self, query: Query, item: int) -> list[Parts]:
        parts = self._factors(query)[0] * self._state["items"][:, item]
        return [Parts("factor", np.arange(len(parts)), parts)]
