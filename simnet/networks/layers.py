"""The two layers of the balanced walk: balanced user weights, and fitted item weights."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from simnet._engine.kernels import ridge
from simnet._engine.kernels.lanes import LANES
from simnet._engine.rows import Links, Rows
from simnet._engine.search import best_of
from simnet._runtime.blocks import run_blocks, spans
from simnet._typing import Array
from simnet.networks.builder import NetworkBuilder
from simnet.networks.rule import NetworkRule

_BALANCING_ROUNDS = 10
_ITEM_RULE = NetworkRule(k=ridge.MOST_NEIGHBORS, idf=0.25)


def user_rule(k: int) -> NetworkRule:
    """How users are linked before balancing."""
    return NetworkRule(k=k, idf=0.35, power=2)


class UserLayer(NamedTuple):
    """Symmetric weights, with what a newcomer needs in order to join them."""

    weights: Rows
    balance: Array  # what each user's weights were multiplied by
    floor: Array  # the least weight, before balancing, that gets among each user's nearest


def balanced_layer(builder: NetworkBuilder) -> UserLayer:
    """Link users if either is among the other's nearest, then even out everyone's strength."""
    builder.require_room(80)
    nearest = builder.build(weighted=True, allow_empty=True)
    floor, filled = np.zeros(nearest.height), nearest.lengths > 0
    floor[filled] = np.minimum.reduceat(nearest.data, nearest.indptr[:-1][filled])
    floor[nearest.lengths < (builder.limit or 0)] = 0
    both = nearest.both_ways()
    del nearest
    matrix, balance = both.to_csr(), np.ones(both.height)
    for _ in range(_BALANCING_ROUNDS):
        strengths = balance * (matrix @ balance)
        balance /= np.sqrt(np.where(strengths > 0, strengths, 1))
    # The two factors are multiplied first, so that both directions round alike.
    ends = balance.repeat(both.lengths) * balance[both.indices.view(np.int32)]
    return UserLayer(both.with_data(np.multiply(ends, both.values, out=ends)), balance, floor)


def newcomer_edges(builder: NetworkBuilder, layer: UserLayer, links: Rows) -> Rows:
    """The edges that a refit would give one newcomer, scaled to a strength of 1."""
    similar = builder.search.nearest(links)
    edges = builder.weighted(similar)
    chosen = best_of(similar.data, builder.limit, None) | (edges.data > layer.floor[edges.indices])
    edges = edges.keep(chosen).scale_columns(layer.balance)
    return edges.with_data(edges.data / (edges.data.sum() or 1))


def fitted_layer(links: Links, penalty: float) -> Rows:
    """For each item, the weights with which its nearest items best predict it."""
    nearest = NetworkBuilder(links.flipped, _ITEM_RULE).build(allow_empty=True)
    shared = (nearest, links.columns, penalty)
    weights = np.concatenate(
        list(run_blocks(_fit_block, shared, spans(nearest.height, 128), "Item weights"))
    )
    return nearest.with_data(weights.astype(np.float64)).keep(weights > 0)


def _fit_block(shared: tuple[Rows, Rows, float], span: slice) -> Array:
    all_nearest, fans, penalty = shared
    nearest = all_nearest.take(np.arange(span.start, span.stop))
    seen = np.zeros(fans.width, np.uint64)
    members, gram = np.empty(LANES, np.uint32), np.zeros((LANES,) * 2, np.float32)
    weights = np.empty(nearest.size, np.float32)
    ridge.fit_weights(span.start, nearest, fans, penalty, seen, members, gram, weights)
    return weights
