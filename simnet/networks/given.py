"""A network of the user's own, as a model takes it in: a graph, an array, or a function."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import networkx as nx
import numpy as np
import scipy.sparse as sp

from simnet.errors import InputError, ParameterError
from simnet.interactions.data import Interactions
from simnet.networks.columns import as_numbers
from simnet.networks.network import Network
from simnet.networks.rule import PRUNING_NAMES, rule_among
from simnet.networks.sides import ids_of, links_of

GivenNetwork: TypeAlias = nx.Graph | sp.sparray | sp.spmatrix
NetworkFunction: TypeAlias = Callable[[Interactions], GivenNetwork]

# The attribute in which an array from `user_adjacency` notes each user's number of links. Like a
# graph's ``links``, it lets evaluation see that the array was built from more than the training
# part.
ARRAY_LINKS = "simnet_links"
# A graph attribute that says the same, where the counts themselves are no longer known.
OTHER_LINKS = "other_links"


def read_given(given: object, data: Interactions, kind: str, weight: str | None) -> Network:
    """A graph or a sparse array as a network of the users, or of the items, of `data`."""
    if sp.issparse(given):
        return _read_array(given, data, kind, weight)
    if not isinstance(given, nx.Graph):
        raise InputError(
            f"Expected a NetworkX graph or a SciPy sparse array, got {type(given).__name__}."
        )
    other = given.graph.get("kind")
    if other in ("user", "item", "bipartite") and other != kind:
        raise InputError(f"Expected the {kind} network, and this is the {other} one.")
    network = Network.from_graph(given, weight, among=ids_of(data, kind))
    if network.kind == kind:
        return network
    return replace(network, attributes={**network.attributes, "kind": kind})


def _read_array(array: Any, data: Interactions, kind: str, weight: str | None) -> Network:
    ids = ids_of(data, kind)
    if array.shape != (len(ids), len(ids)):
        raise InputError(
            f"The network has shape {array.shape}. It needs a row and a column for each of the "
            f"{len(ids):,} {kind}s, in the order of data.{kind}s."
        )
    weights = sp.csr_array(array, dtype=np.float64, copy=True)
    weights.sum_duplicates()
    weights.eliminate_zeros()
    if weight is None:
        weights.data[:] = 1
    is_bad = ~(np.isfinite(weights.data) & (weights.data > 0))
    if is_bad.any():
        entry = int(np.argmax(is_bad))
        row = np.searchsorted(weights.indptr, entry, "right") - 1
        source, target = ids[[row, weights.indices[entry]]].tolist()
        raise InputError(
            f"The edge {source!r} -> {target!r} has weight {weights.data[entry]}. Each edge needs "
            "a finite number, 0 or more."
        )
    directed = (weights != weights.T).nnz > 0
    nodes = {"links": np.array(getattr(array, ARRAY_LINKS))} if hasattr(array, ARRAY_LINKS) else {}
    return Network(ids, weights, directed, {"kind": kind}, nodes, origin="graph")


def call_for_network(function: NetworkFunction, data: Interactions, weight: str | None) -> Network:
    """The user network that a user's function makes of the training data."""
    return replace(read_given(function(data.copy()), data, "user", weight), origin="function")


def under_settings(network: Network, asked: Mapping[str, Any]) -> Network:
    """A given network under the settings that the user gave the model. None is ignored.

    Those that the network records are met already, so its edits stay. Other rules prune it.
    """
    unmet = {name: value for name, value in asked.items() if network.attributes.get(name) != value}
    for name, value in unmet.items():
        if name not in PRUNING_NAMES:
            raise ParameterError(
                f"{name}={value!r} cannot change a network that is given. Leave it out, or use "
                "it where you build the network."
            )
    return network.pruned(rule_among(unmet)) if unmet else network


def knows_other_links(network: Network, data: Interactions, kind: str) -> bool:
    """Whether the network shows that it was built from more links than `data` has."""
    if network.attributes.get(OTHER_LINKS):
        return True
    if "links" not in network.node_attributes:
        return False
    rows = ids_of(data, kind).get_indexer(network.ids)
    degrees = links_of(data, kind).rows.lengths[rows]
    return bool((as_numbers(network.node_attributes["links"]) > degrees).any())
