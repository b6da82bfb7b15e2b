"""Moving single nodes between communities, and finding the communities' connected parts."""

from __future__ import annotations

from simnet._engine.kernels.jit import entries, helper, kernel
from simnet._typing import Array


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
