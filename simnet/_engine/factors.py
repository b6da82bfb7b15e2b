"""Low-rank factors of a binary matrix.

Nearly all the work is products of the links with a few dense columns. A panel does 64 of those at
once, which SciPy, and so scikit-learn, cannot.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from simnet._engine.kernels.lanes import LANES
from simnet._engine.products import times_dense
from simnet._engine.rows import Links
from simnet._runtime.blocks import with_progress
from simnet._typing import Array

_POWER_STEPS = 7
# A direction this much weaker than the strongest, squared, is only rounding.
_NOISE = 1e-14
# The sweeps end when the gradient has fallen to this share of what it first was.
_TOLERANCE = 1e-3


class Singular(NamedTuple):
    """``left * values @ right.T`` is close to the matrix. The highest value comes first."""

    left: Array
    values: Array
    right: Array

    def first(self, rank: int) -> Singular:
        return Singular(self.left[:, :rank], self.values[:rank], self.right[:, :rank])


def singular_vectors(links: Links, rank: int, seed: int) -> Singular:
    """The first `rank` singular vectors, and as many more as fill the last panel.

    This is the randomised subspace iteration of Halko, Martinsson and Tropp (2011). Its last
    few vectors are the least accurate. Those beyond the rank of the matrix may be 0.
    """
    smaller_side = min(links.rows.height, links.rows.width)
    panels = (rank + LANES - 1) // LANES
    count = min(panels * LANES, smaller_side)
    # Making vectors orthogonal is the other cost, so it is done on the smaller side.
    is_tall = links.rows.width == smaller_side
    tall = links if is_tall else links.flipped
    basis = np.random.default_rng(seed).standard_normal((smaller_side, count))
    for _ in with_progress(range(_POWER_STEPS), _POWER_STEPS, "Decomposing"):
        image = times_dense(tall.rows, basis.astype(np.float32))
        basis = _orthonormal(times_dense(tall.columns, image).astype(np.float64))
    image = times_dense(links.rows, basis) if is_tall else basis
    # The second time removes the rounding errors of the first.
    basis = _orthonormal(_orthonormal(times_dense(links.columns, image)))

    # Turn the basis so that the rows' coordinates in it are uncorrelated.
    coordinates = times_dense(links.rows, basis)
    turn = np.linalg.eigh(coordinates.T @ coordinates).eigenvectors[:, ::-1].copy()
    coordinates = coordinates @ turn
    values = np.linalg.norm(coordinates, axis=0)
    return Singular(coordinates / np.where(values > 0, values, 1), values, basis @ turn)


def _orthonormal(vectors: Array) -> Array:
    """Columns at right angles that span the same space. This is quicker than a QR decomposition."""
    squares, directions = np.linalg.eigh(vectors.T @ vectors)
    lengths = np.sqrt(np.where(squares > _NOISE * squares[-1], squares, np.inf))
    return np.asarray(vectors @ (directions / lengths))


def nonnegative_factors(links: Links, start: Singular, most_sweeps: int) -> tuple[Array, Array]:
    """Non-negative W and H, of the rank of `start`, that minimise ``|links - W @ H|^2``.

    Each factor is solved for in turn, the others held (Cichocki and Phan 2009).
    """
    of_rows, of_columns = _nonnegative_start(start)
    first_gradient = None
    for _ in with_progress(range(most_sweeps), most_sweeps, "Factorising"):
        gradient = _sweep(of_rows, of_columns, times_dense(links.rows, of_columns.T))
        gradient += _sweep(of_columns, of_rows, times_dense(links.columns, of_rows.T))
        if first_gradient is None:
            first_gradient = gradient
        if gradient <= _TOLERANCE * first_gradient:
            break
    return of_rows.T, of_columns


def _nonnegative_start(singular: Singular) -> tuple[Array, Array]:
    """Of each pair of singular vectors, the positive or the negative parts, whichever weigh more.

    This is NNDSVD (Boutsidis and Gallopoulos 2008). Each factor is a row, in single precision.
    """
    rank = len(singular.values)
    of_rows = np.zeros((rank, len(singular.left)), np.float32)
    of_columns = np.zeros((rank, len(singular.right)), np.float32)
    for factor, value in enumerate(singular.values):
        heaviest = 0.0
        for sign in (1, -1):
            left = np.maximum(sign * singular.left[:, factor], 0)
            right = np.maximum(sign * singular.right[:, factor], 0)
            left_length = float(np.linalg.norm(left))
            right_length = float(np.linalg.norm(right))
            if left_length * right_length > heaviest:
                heaviest = left_length * right_length
                of_rows[factor] = left * np.sqrt(value * right_length / left_length)
                of_columns[factor] = right * np.sqrt(value * left_length / right_length)
    return of_rows, of_columns


def _sweep(moving: Array, held: Array, links_by_held: Array) -> float:
    """Give each row of `moving` its best values. Returns the size of the gradient that it met."""
    gram = held @ held.T
    targets = np.ascontiguousarray(links_by_held.T)
    size = 0.0
    for factor, values in enumerate(moving):
        gradient = gram[factor] @ moving - targets[factor]
        # A value of 0 cannot fall, so a gradient that points that way does not count.
        size += float(np.abs(gradient) @ ((values > 0) | (gradient < 0)))
        if gram[factor, factor] > 0:
            np.maximum(values - gradient / gram[factor, factor], 0, out=values)
    return size
