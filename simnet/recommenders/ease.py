"""EASE: a ridge regression of each item on all the others."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from simnet._engine.kernels.lanes import LANES
from simnet._engine.products import Operator, as_rows, multiply
from simnet._engine.rows import Rows
from simnet._runtime.blocks import blas_threads, run_blocks, spans, thread_count, with_progress
from simnet._runtime.memory import require_memory
from simnet._typing import Array
from simnet.errors import check_number
from simnet.interactions.data import Interactions
from simnet.recommenders.base import Recommender
from simnet.recommenders.fitted import Fitted, Stored, Training
from simnet.recommenders.item_weights import FittedItemWeights
from simnet.recommenders.settings import SearchSpace

# LAPACK inverts this many items in about a second. It cannot be interrupted.
_ITEMS_PER_CALL = 4096
_ROWS_PER_PRODUCT = 512


@dataclass(eq=False, repr=False, kw_only=True)
class EASE(Recommender):
    """Score an item by a ridge regression on all the other items. It holds items x items.

    Parameters
    ----------
    penalty : float, default 500
        The ridge penalty.

    References
    ----------
    .. [1] H. Steck, "Embarrassingly Shallow Autoencoders for Sparse Data", WWW 2019.

    Examples
    --------
    >>> import simnet as sn
    >>> len(sn.method("ease", penalty=100).fit(sn.datasets.sample()).recommend(42))
    10
    """

    penalty: float = 500.0

    def _check(self) -> None:
        self.penalty = check_number("penalty", self.penalty, least=1e-3)

    def _search_space(self, data: Interactions) -> SearchSpace:
        return {"penalty": [10, 20, 35, 60, 100, 200, 400, 700, 1000, 2000, 5000, 20000]}

    def _learn(self, training: Training) -> Fitted:
        data = training.data
        items = len(data.items)
        way_out = "Keep fewer items with data.filter(min_item_degree=), or use balanced or itemknn."
        spare_rows = 2 * min(items, _ITEMS_PER_CALL)
        require_memory(8 * items * (items + spare_rows), f"EASE on {items:,} items", way_out)
        gram = np.empty((items, items))
        blocks = spans(items, LANES)
        rows = run_blocks(_gram_rows, Operator.of_links(data.links, np.float32), blocks, "Counting")
        for span, block in zip(blocks, rows, strict=True):
            gram[span] = block
        gram.flat[:: items + 1] += self.penalty
        weights = _inverted_in_place(gram)
        weights /= -np.diag(weights)
        np.fill_diagonal(weights, 0)
        return FittedItemWeights(data, Operator(Rows.from_dense(weights)))

    def _restore(self, data: Interactions, stored: Stored) -> Fitted:
        return FittedItemWeights(data, Operator(stored["item_weights"]))


def _gram_rows(links: Operator, span: slice) -> Array:
    fans = links.columns.take(np.arange(span.start, span.stop))
    return as_rows(multiply(fans, links)).to_dense()


def _inverted_in_place(matrix: Array) -> Array:
    """The inverse of a positive definite matrix, by LAPACK's Cholesky routines.

    On a large matrix one call would hold off Ctrl-C for minutes. So LAPACK inverts one block of
    the diagonal at a time, and Gauss-Jordan elimination carries that to the other rows.
    """
    from scipy.linalg import lapack  # first, as only a loaded library's threads can be limited

    pivots = spans(len(matrix), _ITEMS_PER_CALL)
    with blas_threads(thread_count()):
        for pivot in with_progress(pivots, len(pivots), "Inverting"):
            cholesky, _ = lapack.dpotrf(matrix[pivot, pivot].T)
            inverse, _ = lapack.dpotri(cholesky, overwrite_c=True)
            inverse += np.triu(inverse, 1).T  # LAPACK fills only the upper half
            for columns in spans(len(matrix), _ROWS_PER_PRODUCT):
                if not pivot.start <= columns.start < pivot.stop:
                    matrix[pivot, columns] = inverse @ matrix[pivot, columns]
            matrix[pivot, pivot] = inverse
            for rows in spans(len(matrix), _ROWS_PER_PRODUCT):
                if not pivot.start <= rows.start < pivot.stop:
                    factors = matrix[rows, pivot].copy()
                    matrix[rows, pivot] = 0
                    matrix[rows] -= factors @ matrix[pivot]
    return matrix
