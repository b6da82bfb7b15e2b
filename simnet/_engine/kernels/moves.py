"""The loops around Leiden: sampling edges, moving single nodes, and connected parts."""

from __future__ import annotations

import numpy as np

from simnet._engine.kernels.forces import lot
from simnet._engine.kernels.jit import entries, helper, kernel
from simnet._typing import Array


@kernel
def sample_edges(
    indptr: Array,
    indices: Array,
    weights: Array,
    per_node: float,
    kept_indptr: Array,
    kept_indices: Array,
    kept_weights: Array,
) -> None:
    """Draw edges by lot, alike from both ends, so that each node keeps `per_node` or more.

    Weights are raised to make up for the rest. With no room for entries, it only counts them.
    """
    count = 0
    for node in range(len(indptr) - 1):
        degree = indptr[node + 1] - indptr[node]
        for entry in entries(indptr, node):
            other = int(indices[entry])
            chance = min(per_node / min(degree, indptr[other + 1] - indptr[other]), 1.0)
            if np.float64(lot(min(node, other), max(node, other))) <= chance * 2.0**64:
                if len(kept_indices):
                    kept_indices[count] = other
                    kept_weights[count] = weights[entry] / chance
                count += 1
        kept_indptr[node + 1] = count


@kernel
def move_nodes(
    indptr: Array,
    indices: Array,
    weights: Array,
    strengths: Array,
    chance: float,
    labels: Array,
    totals: Array,
    is_due: Array,
    weight_to: Array,
    met: Array,
) -> int:
    """Move each due node to the community where modularity gains most. Returns how many moved.

    Chance would give a node the weight ``chance * strength * total`` to a community whose
    strengths add up to `total`. `weight_to` and `met` are scratch; the first is all 0.
    """
    moved = 0
    for node in range(len(labels)):
        if not is_due[node]:
            continue
        is_due[node] = False
        count = 0
        for entry in entries(indptr, node):
            label = labels[indices[entry]]
            met[count] = label
            count += weight_to[label] == 0
            weight_to[label] += weights[entry]

        own = best = labels[node]
        expected = chance * strengths[node]
        # The slack keeps rounding from moving a node back and forth.
        best_gain = weight_to[own] - expected * (totals[own] - strengths[node])
        best_gain += 1e-9 * strengths[node]
        for label in met[:count]:
            gain = weight_to[label] - expected * totals[label]
            weight_to[label] = 0
            if gain > best_gain:
                best = label
                best_gain = gain
        if best != own:
            moved += 1
            labels[node] = best
            totals[own] -= strengths[node]
            totals[best] += strengths[node]
            for entry in entries(indptr, node):
                is_due[indices[entry]] |= labels[indices[entry]] != best
    return moved


@helper
def _root(parents: Array, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@kernel
def connected_parts(indptr: Array, indices: Array, labels: Array, parents: Array) -> None:
    """Turn `parents`, 0, 1, 2, ..., into the lowest node that each reaches within its community."""
    for node in range(len(labels)):
        for entry in entries(indptr, node):
            other = indices[entry]
            if labels[other] == labels[node] and parents[other] != parents[node]:
                first = _root(parents, node)
                second = _root(parents, other)
                parents[max(first, second)] = min(first, second)
    for node in range(len(labels)):
        parents[node] = _root(parents, node)
