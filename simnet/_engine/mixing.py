"""How much of a network's weight lies within and between groups, for many groupings at once.

``groups[u, s]`` is the group of node u in grouping s, a number from 0.
"""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp

from simnet._engine.kernels import statistics
from simnet._engine.rows import Rows
from simnet._engine.search import shared_counts
from simnet._typing import Array


def weight_within(weights: sp.csr_array, groups: Array) -> Array:
    """For each grouping, the weight of the edges that stay inside a group."""
    totals = np.zeros(groups.shape[1])
    groups = np.ascontiguousarray(groups, np.uint32)
    statistics.weight_within(Rows.from_csr(weights), groups, totals)
    return totals


def weight_between(weights: sp.csr_array, groups: Array, count: int) -> Array:
    """For each grouping, the `count` x `count` weights from one group to another."""
    tables = np.zeros((groups.shape[1], count, count))
    groups = np.ascontiguousarray(groups, np.uint32)
    statistics.weight_between(Rows.from_csr(weights), groups, tables)
    return tables


def tag_weight_within(weights: sp.csr_array, tags: sp.csr_array) -> float:
    """`weight_within` for one grouping, in which each node is divided equally among its tags."""
    edges = Rows.from_csr(weights)
    rows = Rows.from_csr(tags, ones=True)
    tag_pairs = rows.lengths.repeat(edges.lengths) * rows.lengths[weights.indices]
    return float((edges.data * shared_counts(rows, edges, rows) / tag_pairs).sum())
