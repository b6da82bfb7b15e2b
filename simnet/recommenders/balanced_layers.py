"""The two layers of the balanced walk: balanced user weights, and fitted item weights."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp

from simnet._engine.kernels import ridge
from simnet._engine.pruning import best_entries
from simnet._engine.regression import regressed
from simnet._engine.rows import Rows
from simnet._runtime.blocks import ticking
from simnet._typing import Array
from simnet.interactions.data import Interactions
from simnet.networks.builder import NetworkBuilder
from simnet.networks.columns import as_numbers
from simnet.networks.network import Network
from simnet.networks.rule import NetworkRule, rule_record
from simnet.networks.shared_work import SharedWork
from simnet.recommenders.layer import Layer

ITEM_RULE = NetworkRule(k=ridge.MOST_NEIGHBORS, idf=0.25)
_BALANCING_ROUNDS = 10
_BYTES_PER_NEAREST_USER = 80


def user_rule(k: int) -> NetworkRule:
    """How users are linked before balancing."""
    return NetworkRule(k=k, idf=0.35, power=2)


def balanced_network(data: Interactions, k: int, work: SharedWork) -> Network:
    """Link users if either is among the other's nearest, then even out everyone's strength.

    Nodes carry what a newcomer needs in order to join: ``balance``, by which their weights were
    multiplied, and ``floor``, the least weight before balancing that gets among their nearest.
    """
    builder = NetworkBuilder(data, "user", user_rule(k), may_shortlist=True)
    builder.require_room(_BYTES_PER_NEAREST_USER)
    nearest = builder.weights(work, allow_empty=True)
    has_any = nearest.lengths > 0
    floor = np.zeros(nearest.height)
    floor[has_any] = np.minimum.reduceat(nearest.data, nearest.indptr[:-1][has_any])
    floor[nearest.lengths < k] = 0
    with ticking("Balancing"):
        weights = nearest.both_ways().to_csr()
        del nearest
        balance = _balance(weights)
    record = rule_record(builder.rule) | {"layer": "balanced", "kind": "user"}
    return Network(data.users, weights, False, record, {"balance": balance, "floor": floor})


def _balance(weights: sp.csr_array) -> Array:
    """Scale the symmetric `weights` in place to even strengths. Returns each user's factor."""
    balance = np.ones(weights.shape[0])
    for _ in range(_BALANCING_ROUNDS):
        strengths = balance * (weights @ balance)
        balance /= np.sqrt(np.where(strengths > 0, strengths, 1))
    # The two factors are multiplied first, so that both directions round alike.
    weights.data *= balance.repeat(np.diff(weights.indptr)) * balance[weights.indices]
    return balance


def newcomer_edges(layer: Layer, links: Rows) -> Rows:
    """The edges that a new fit would give one newcomer, scaled to a strength of 1."""
    similar = layer.builder.search.nearest(links)
    edges = layer.builder.weighted(similar)
    chosen = best_entries(similar, layer.builder.k, None, first=None)
    chosen |= edges.data > _node_values(layer, "floor", np.inf)[edges.indices]
    edges = edges.keep(chosen).scale_columns(_node_values(layer, "balance", 1.0))
    return edges.with_data(edges.data / (edges.data.sum() or 1))


def _node_values(layer: Layer, name: str, default: float) -> Array:
    """An attribute of every user. One who is no node gets 0, so no newcomer is linked to them."""
    assert layer.network is not None
    values = np.zeros(layer.builder.size)
    values[layer.members] = default
    if name in layer.network.node_attributes:
        numbers = as_numbers(layer.network.node_attributes[name])
        values[layer.members] = np.where(numbers >= 0, numbers, default)
    return values


def renewed_user_rows(builder: NetworkBuilder, users: Array, balance: Array) -> tuple[Rows, Array]:
    """New edges for these users, to their nearest, and everyone's balance with theirs renewed."""
    edges = builder.weighted(builder.rows_in_blocks(users))
    # A newcomer has no balance yet, and is taken for a usual user.
    balance = np.where(balance > 0, balance, np.median(balance[balance > 0]))
    edges = edges.scale_columns(balance)
    strengths = edges.row_sums()
    scales = 1 / np.where(strengths > 0, strengths, 1)
    balance[users] = np.minimum(balance[users], scales)
    return edges.scale_rows(scales), balance


def fitted_item_network(data: Interactions, penalty: float, work: SharedWork) -> Network:
    """For each item, the weights with which its nearest items best predict it."""
    builder = NetworkBuilder(data, "item", ITEM_RULE, may_shortlist=True)
    nearest = builder.weights(work, allow_empty=True)
    weights = regressed(np.arange(len(data.items)), nearest, data.links.columns, penalty)
    record = {"layer": "fitted", "penalty": penalty, "kind": "item"}
    return Network(data.items, weights.to_csr(), True, record)


def renewed_item_rows(data: Interactions, items: Array, penalty: float) -> Rows:
    """These items' rows of `fitted_item_network`."""
    nearest = NetworkBuilder(data, "item", ITEM_RULE).rows_in_blocks(items)
    return regressed(items, nearest, data.links.columns, penalty)


def balanced_layers(
    data: Interactions,
    k: int,
    penalty: float,
    work: SharedWork,
    users: Network | None = None,
    items: Network | None = None,
) -> tuple[Layer, Layer]:
    """The user layer and the item layer. Those that are not given are built from the data."""
    if users is None:
        users = work.get(("users", k), lambda: balanced_network(data, k, work))
    if items is None:
        items = work.get(("items", penalty), lambda: fitted_item_network(data, penalty, work))
    # Newcomers join by the layer's own k, if it was built as ours are.
    is_balanced = users.attributes.get("layer") == "balanced"
    rule = user_rule(users.attributes.get("k", k) if is_balanced else k)
    return Layer.of(data, "user", users, rule), Layer.of(data, "item", items)
