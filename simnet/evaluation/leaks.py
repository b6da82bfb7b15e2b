"""Refuse to evaluate a model whose network may have seen the test links."""

from __future__ import annotations

from simnet.errors import ParameterError
from simnet.networks.given import knows_other_links
from simnet.recommenders.base import Recommender, fitted_state, needs_a_graph

_OWN_GRAPH_ADVICE = (
    "Build the graph from the training part, fit on that part, and call "
    "evaluate(model, train, test)."
)


def refuse_given_networks(model: Recommender) -> None:
    """A graph that was built from other links may have seen the test links."""
    if needs_a_graph(model):
        raise ParameterError(
            f"This {model.name} needs a graph of yours, and is not fitted on this training part. "
            f"A graph from other data may have seen the test links. {_OWN_GRAPH_ADVICE}"
        )


def refuse_a_leak(model: Recommender) -> None:
    """Refuse a fitted model whose network shows that it was built from more than its data."""
    layers = fitted_state(model).layers()
    if any(
        layer.network is not None and knows_other_links(layer.network, model.data, kind)
        for kind, layer in layers.items()
    ):
        raise ParameterError(
            f"This {model.name}'s graph was built from more links than the training part has, so "
            f"it may have seen the test links. {_OWN_GRAPH_ADVICE} If it comes from unrelated "
            "data, delete its nodes' attribute 'links'."
        )
