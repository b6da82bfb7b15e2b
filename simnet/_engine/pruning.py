"""Which stored similarities a rule keeps: the same ones that the search would have found."""

from __future__ import annotations

import numpy as np

from simnet._engine.kernels import neighbors
from simnet._engine.kernels.lanes import LANES
from simnet._engine.rows import Rows
from simnet._typing import Array

# Lets a similarity of exactly the threshold pass, whichever way it was rounded.
_THRESHOLD_SLACK = 1 - 1e-13


def least_similarity(threshold: float | None) -> float:
    """The lowest similarity that makes an edge. It is always above 0."""
    return max((threshold or 0.0) * _THRESHOLD_SLACK, float(np.finfo(np.float64).tiny))


def best_entries(
    similarities: Rows, k: int | None, threshold: float | None, first: int | None = 0
) -> Array:
    """Mark each row's `k` highest entries that reach `threshold`, and its self-loop.

    The rows are those of a square matrix from row `first` on. With None they are newcomers'.
    """
    width = similarities.width
    chosen = np.empty(similarities.size, np.bool_)
    neighbors.choose_best(
        similarities,
        width if first is None else first,
        min(k or width, width),
        least_similarity(threshold),
        np.empty(width + LANES, np.int64),
        chosen,
    )
    return chosen
