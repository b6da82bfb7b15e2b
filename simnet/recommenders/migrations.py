"""Bring the state in a model file of format version 1 to today's form."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from simnet._engine.rows import Rows
from simnet.interactions.data import Interactions
from simnet.networks.builder import NetworkBuilder
from simnet.networks.given import OTHER_LINKS
from simnet.networks.network import Network
from simnet.networks.rule import rule_among
from simnet.networks.sides import ids_of
from simnet.recommenders.layer import Layer


def state_from_version_1(
    class_name: str, settings: dict[str, Any], state: dict[str, Any], data: Interactions
) -> dict[str, Any]:
    """Version 1 kept a network's weights, with a note beside them if the user had given it."""
    if class_name == "BalancedWalk":
        return _balanced_state(state, data)
    if class_name not in ("RandomWalk", "Vote"):
        return state
    if "weights" not in state:
        return {"network": None}
    if "given" not in state:
        builder = NetworkBuilder(data, "user", rule_among(settings))
        return {"network": builder.as_network(state["weights"])}
    network = _network(data, "user", state["weights"], state["given"]["rule"], True, state["given"])
    return {"network": network.subnetwork(np.flatnonzero(state["members"]))}


def _balanced_state(state: dict[str, Any], data: Interactions) -> dict[str, Any]:
    in_effect = state["in_effect"]
    rule = {"similarity": "cosine", "k": in_effect["k"], "power": 2.0, "self_loops": False}
    record = rule | {"idf": 0.35, "layer": "balanced"}
    users = _network(data, "user", state["weights"], record, False, state.get("given"))
    nodes = {**users.node_attributes, "balance": state["balance"], "floor": state["floor"]}
    record = {"layer": "fitted", "penalty": in_effect["penalty"]}
    items = _network(data, "item", state["item_weights"], record, True, state.get("given_items"))
    return {
        "in_effect": in_effect,
        "network": replace(users, node_attributes=nodes),
        "item_network": items,
    }


def _network(
    data: Interactions,
    kind: str,
    weights: Rows,
    record: dict[str, Any],
    directed: bool,
    given: dict[str, Any] | None,
) -> Network:
    ids = ids_of(data, kind)
    if (weights.height, weights.width) != (len(ids), len(ids)):
        raise ValueError("a matrix has the wrong shape")
    network = Network(ids, weights.to_csr(), directed, record | {"kind": kind})
    if given is None:
        return network
    # A given graph's attributes were not stored, but worked out from the data.
    network = Layer.of(data, kind, network).described(network)
    attributes = {**network.attributes, **({OTHER_LINKS: True} if given.get("other_links") else {})}
    return replace(network, directed=given["directed"], attributes=attributes, origin="graph")
