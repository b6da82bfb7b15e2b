"""The loops behind backbones, and behind the shuffles of attributes."""

from __future__ import annotations

import math

import numpy as np

from simnet._engine.kernels.jit import entries, helper, kernel
from simnet._engine.rows import Rows
from simnet._typing import Array

_NEGLIGIBLE = 1e-17


@kernel
def earlier_overlaps(links: Rows, holders: Rows, rows: Array, counts: Array, out: Rows) -> None:
    """For each of `rows`, write the rows before it that share a column with it, and how many.

    `holders` is the transpose of `links`. `counts` has a zero for each row, and is left so.
    `out` needs one spare place.
    """
    written = 0
    for slot in range(len(rows)):
        row = rows[slot]
        first = written
        for link in entries(links.indptr, row):
            for entry in entries(holders.indptr, links.indices[link]):
                other = holders.indices[entry]
                if other >= row:
                    break
                out.indices[np.uint64(written)] = other  # kept only if it is new
                written += counts[other] == 0
                counts[other] += 1
        for place in range(first, written):
            out.data[place] = counts[out.indices[place]]
            counts[out.indices[place]] = 0
        out.indptr[slot + 1] = written


@helper
def _log_choose(total: float, chosen: float) -> float:
    return math.lgamma(total + 1) - math.lgamma(chosen + 1) - math.lgamma(total - chosen + 1)


@helper
def _chance_of_at_least(shared: float, total: float, own: float, other: float) -> float:
    """The hypergeometric tail from `shared`, which lies above the mean, so the terms shrink."""
    if shared > min(own, other):
        return 0.0
    ways = _log_choose(own, shared) + _log_choose(total - own, other - shared)
    term = math.exp(ways - _log_choose(total, other))
    tail = 0.0
    while term > tail * _NEGLIGIBLE:
        tail += term
        term *= (own - shared) * (other - shared)
        shared += 1
        term /= shared * (total - own - other + shared)
    return tail


@kernel
def hypergeometric_tails(
    total: float, own: float, others: Array, shared: Array, out: Array
) -> None:
    """The chance that random sets of `own` and ``others[j]`` columns share ``shared[j]`` or more.

    SciPy's ``hypergeom.sf`` gives the same, far more slowly.
    """
    for pair in range(len(out)):
        other = others[pair]
        if shared[pair] * total > own * other:
            out[pair] = _chance_of_at_least(shared[pair], total, own, other)
        else:
            # To share fewer is to have more in the columns that the first set lacks.
            outside = other - shared[pair] + 1
            out[pair] = 1 - _chance_of_at_least(outside, total, total - own, other)


@kernel
def weight_within(edges: Rows, groups: Array, out: Array) -> None:
    """Add to ``out[s]`` the weight of the edges whose ends have one value of ``groups[:, s]``."""
    for row in range(len(edges.indptr) - 1):
        own = groups[row]
        for entry in entries(edges.indptr, row):
            other = groups[edges.indices[entry]]
            weight = edges.data[entry]
            for shuffle in range(len(out)):
                out[shuffle] += weight * (own[shuffle] == other[shuffle])


@kernel
def weight_between(edges: Rows, groups: Array, out: Array) -> None:
    """Add to ``out[s, a, b]`` the weight of the edges from group a to b of ``groups[:, s]``."""
    for row in range(len(edges.indptr) - 1):
        own = groups[row]
        for entry in entries(edges.indptr, row):
            other = groups[edges.indices[entry]]
            weight = edges.data[entry]
            for shuffle in range(len(out)):
                out[shuffle, own[shuffle], other[shuffle]] += weight
