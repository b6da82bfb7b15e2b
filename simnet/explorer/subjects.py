"""From what the caller gave to the sources that the explorer shows."""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import networkx as nx

from simnet.errors import ParameterError, check_choice
from simnet.explorer.data_source import DataSource, rule_keywords
from simnet.explorer.graph_source import GraphSource, ModelSource
from simnet.explorer.sliders import RULES, with_setting, with_similarity
from simnet.explorer.source import Source
from simnet.interactions.data import Interactions, check_data
from simnet.networks.rule import NetworkRule
from simnet.recommenders.base import Recommender, fitted_state

Subject: TypeAlias = Interactions | nx.Graph | Recommender
# For "user" and "item", how to make that source. The subject's own comes first.
Sides: TypeAlias = dict[str, Callable[[], Source]]

_FROM_MODEL = ("data = model.data",)


def _data_sides(data: Interactions, preamble: tuple[str, ...] = ()) -> Sides:
    return {
        kind: partial(DataSource.of, data, kind, NetworkRule(), preamble)
        for kind in ("user", "item")
    }


def _graph_sides(graph: nx.Graph, data: Interactions | None) -> Sides:
    source = GraphSource.of(graph, data)
    own: Sides = {source.kind: lambda: source}
    return own if data is None else own | _data_sides(data) | own


def _model_users(model: Recommender) -> Source:
    layer = fitted_state(model).layers().get("user")
    if layer is not None and layer.network is not None:
        return ModelSource.of_layer(model, layer)
    source = DataSource.of(model.data, "user", NetworkRule(), _FROM_MODEL)
    if layer is None:
        return replace(source, model=model)
    # Only a vote that prunes nothing stores no network. It is its rule, applied to the data.
    rule = rule_keywords(layer.builder.rule)
    return replace(source, rule=rule, normalize=model.settings["normalize"])


def _model_sides(model: Recommender) -> Sides:
    # A later fit of the caller's model must not change what is on screen.
    model = copy.copy(model)
    sides = _data_sides(model.data, _FROM_MODEL)
    sides["user"] = partial(_model_users, model)
    if hasattr(model, "item_graph"):
        sides["item"] = partial(ModelSource.of_layer, model, fitted_state(model).layers()["item"])
    return sides


def sides_of(subject: Subject, data: Any) -> Sides:
    """The networks that can be shown of a subject. A graph and its data may be in either order."""
    if isinstance(data, nx.Graph) and isinstance(subject, Interactions):
        return _graph_sides(data, subject)
    if data is not None and not (isinstance(subject, nx.Graph) and isinstance(data, Interactions)):
        raise ParameterError(
            f"The second argument is for a graph's Interactions, and this is a "
            f"{type(data).__name__} after a {type(subject).__name__}. To open a user, give user=."
        )
    if isinstance(subject, nx.Graph):
        return _graph_sides(subject, data)
    if isinstance(subject, Recommender):
        return _model_sides(subject)
    return _data_sides(check_data(subject))


def first_source(
    sides: Sides,
    of: str | None,
    similarity: str | None,
    rule: str | NetworkRule,
    value: float | None,
) -> Source:
    """The source that the arguments of `explore` or `write_page` ask for."""
    if of is not None:
        check_choice("of", of, sides)
    source = sides[of or next(iter(sides))]()
    if isinstance(rule, NetworkRule):
        if not isinstance(source, DataSource) or similarity is not None or value is not None:
            raise ParameterError("A NetworkRule goes with data, and without similarity and value.")
        return source.under(rule_keywords(rule))
    check_choice("rule", rule, RULES)
    if similarity is not None:
        source = with_similarity(source, similarity)
    return source if rule == "k" and value is None else with_setting(source, rule, value)
