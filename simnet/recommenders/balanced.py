"""The balanced walk: a user layer and an item layer, with a score that splits exactly."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, Self

import networkx as nx
import numpy as np

from simnet._engine.kernels import blend
from simnet._engine.kernels.lanes import LANES
from simnet._engine.products import Block
from simnet._engine.rows import Rows
from simnet._typing import Array
from simnet.errors import check_count, check_number
from simnet.interactions.data import Interactions
from simnet.interactions.ids import find
from simnet.networks.builder import NetworkBuilder
from simnet.networks.convert import to_rows
from simnet.networks.graphs import described_graph, given_record
from simnet.networks.layers import (
    UserLayer,
    balanced_layer,
    fitted_layer,
    newcomer_edges,
    user_rule,
)
from simnet.networks.reuse import reused, reusing_work
from simnet.recommenders.base import Recommender, State
from simnet.recommenders.held_out import HeldOut
from simnet.recommenders.query import Parts, Query

# The second step leaves from this many of the items that the first step reached.
_STEPPING_STONES = 100
# Data is thin when its median user has fewer links than this.
_THIN = 10
_THIN_DATA_CHOICES = {"depth": (0.2, 0.5, 1.0, 2.0), "novelty_boost": (0.0, 0.1, -0.15, -0.3)}
_FEWEST_VALIDATED_LINKS, _MOST_VALIDATED_USERS = 5000, 50_000
# A long history speaks for itself, and a short one needs the second step. So each part's share
# is multiplied by the user's links over the median user's, to these powers.
_ACTIVITY_POWERS = np.array([0, 0.3, -0.75])
_LAYER_ATTRIBUTES = {"balance": 1.0, "floor": math.inf}


class _Steps(NamedTuple):
    """Some users' scores, and how they came about."""

    scores: Array
    edges: Rows
    factors: Array  # of the parts through neighbours, through own items and through the stones
    stones: Array  # of the last user


@dataclass(eq=False, repr=False, kw_only=True)
class BalancedWalk(Recommender):
    """Scores items through a user's neighbours and through the user's own items.

    Settings left as None follow from the median number of links a user. Where that is under 10,
    `depth` and `novelty_boost` are chosen on a tenth of the links. `in_effect` shows the result.

    Attributes
    ----------
    k
        How many nearest users each user is linked to.
    item_weight
        The item layer's share of the score, from 0 (neighbours only) to 1 (own items only).
    depth
        The weight of a second step on the item layer, against the first. Sparse data gains most.
    novelty_boost
        Scores are divided by popularity to this power. Raise it to trade accuracy for novelty.
    penalty
        How strongly item weights shrink when few users stand behind them.
    """

    k: int = 100
    item_weight: float | None = None
    depth: float | None = None
    novelty_boost: float | None = None
    penalty: float | None = None

    _block_rows = 32

    def _check(self) -> None:
        self.k = check_count("k", self.k)
        for name, (least, most) in {
            "item_weight": (0, 1),
            "depth": (0, 100),
            "novelty_boost": (-2, 2),
            "penalty": (1e-3, 1e9),
        }.items():
            if (value := getattr(self, name)) is not None:
                setattr(self, name, check_number(name, value, least=least, most=most))

    def settled(self, data: Interactions) -> dict[str, Any]:
        """The settings that a fit on `data` would use."""
        typical = _typical_degree(data)
        by_rule = {
            "item_weight": max(0.8 - 0.1 * math.log(typical), 0.35),
            "depth": 0.5 if typical < 48 else 0.0,
            "novelty_boost": min(0.14 * math.log(max(typical / _THIN, 1)), 0.2),
            "penalty": min(max(2.5 * typical, 30.0), 80.0),
        }
        settings = {
            name: round(by_rule[name], 2) if value is None else value
            for name, value in self.settings.items()
        }
        is_open = any(getattr(self, name) is None for name in _THIN_DATA_CHOICES)
        return self._validated(data, settings) if is_open and typical < _THIN else settings

    def _validated(self, data: Interactions, settings: dict[str, Any]) -> dict[str, Any]:
        """On thin data no rule suits all, so a few values of each open setting are tried."""
        if len(data.users) > _MOST_VALIDATED_USERS:
            data = data.sample_users(_MOST_VALIDATED_USERS)
        if data.n_links < _FEWEST_VALIDATED_LINKS:
            return settings
        held = HeldOut(data)

        @cache  # the winner of one round is also a trial of the next
        def gain(**trial: Any) -> float:
            return held.gain(self.with_settings(**trial))

        with reusing_work():
            for name, values in _THIN_DATA_CHOICES.items():
                if getattr(self, name) is None:
                    trials = [settings | {name: value} for value in values]
                    settings = max(trials, key=lambda trial: gain(**trial))
        return settings

    def _chosen(self) -> dict[str, Any]:
        return dict(self._state["in_effect"])

    def fit(
        self,
        data: Interactions,
        network: nx.Graph | None = None,
        item_network: nx.Graph | None = None,
        *,
        weight: str | None = "weight",
        client: Any = None,
    ) -> Self:
        """Learn from `data`, and return the model itself.

        `network` and `item_network` replace a layer, such as an edited `graph` or `item_graph`.
        They are read now and used as they are. `weight` is as for `RandomWalk.fit`.
        """
        return self._fit(data, client, network=network, item_network=item_network, weight=weight)

    def _learn(
        self,
        data: Interactions,
        network: nx.Graph | None = None,
        item_network: nx.Graph | None = None,
        weight: str | None = None,
    ) -> State:
        state: State = {"in_effect": self.settled(data)}
        penalty = state["in_effect"]["penalty"]
        if network is None:
            builder = NetworkBuilder(data.links, user_rule(self.k))
            layer = reused(data.links, ("users", self.k), lambda: balanced_layer(builder))
        else:
            state["given"] = given_record(network, data, "user")
            layer = _read_user_layer(network, data, weight)
        if item_network is None:
            items = reused(
                data.links, ("items", penalty), lambda: fitted_layer(data.links, penalty)
            )
        else:
            state["given_items"] = given_record(item_network, data, "item")
            items = to_rows(item_network, data.items, weight)
        return state | layer._asdict() | {"item_weights": items}

    def _use(self, data: Interactions, state: State) -> None:
        settings = state["in_effect"]
        self._users = UserLayer(*(state[name] for name in UserLayer._fields))
        self._builder = NetworkBuilder(data.links, user_rule(settings["k"]))
        share = settings["item_weight"]
        self._shares = np.array([1 - share, share, share * settings["depth"]], np.float64)
        self._typical = _typical_degree(data)
        degrees = np.maximum(data.links.columns.lengths, 1).astype(np.float32)
        self._discount = degrees ** np.float32(-settings["novelty_boost"])
        self._links = data.links.rows.astype(np.float32)
        items: Rows = state["item_weights"]
        items = items.with_data(
            items.data / items.data.max(initial=1e-300)
        )  # to fit single precision
        self._into_items = items.scale_rows(self._discount).astype(np.float32)
        self._items = self._into_items.transposed()

    def _edges(self, query: Query) -> Rows:
        if query.edges is not None:
            return query.edges
        if query.users is None:
            return newcomer_edges(self._builder, self._users, query.links)
        return self._users.weights.take(query.users)

    def _steps(self, query: Query) -> _Steps:
        edges, (height, width) = (
            self._edges(query).as_shares(),
            (query.links.height, query.links.width),
        )
        padded = (width // LANES + 1) * LANES
        short, longest = np.empty(padded, np.float32), int(query.links.lengths.max())
        scratch = blend.Scratch(
            parts=np.zeros((3, padded), np.float32),
            own_scores=np.empty((3, longest), np.float32),
            short=short,
            keys=short.view(np.int32),
            found=np.empty(padded, np.uint32),
        )
        factors, scores = (
            np.empty((height, 3), np.float32),
            np.empty(height * width + LANES, np.float32),
        )
        layers = (edges.astype(np.float32), query.links, self._links, self._discount, self._items)
        activity = np.maximum(query.links.lengths, 1)[:, None] / self._typical
        shares = self._shares * activity**_ACTIVITY_POWERS
        stones = blend.blend(*layers, shares, _STEPPING_STONES, scratch, factors, scores)
        return _Steps(
            scores[:-LANES].reshape(height, width), edges, factors, scratch.found[:stones]
        )

    def _score(self, query: Query) -> Block:
        return Rows.from_dense(self._steps(query).scores)

    def _explain(self, query: Query, item: int) -> list[Parts]:
        _, edges, (factors,), stones = self._steps(query)
        has_item = np.isin(edges.indices, self.data.links.columns.row(item))
        by_user = factors[0] * self._discount[item] * edges.values * has_item
        # What each item would add to this one's score, directly or as a stepping stone.
        into_item = self._into_items.take(np.array([item])).to_dense()[0].astype(np.float64)
        onward, own = np.zeros(len(into_item)), query.links.indices
        onward[stones] = into_item[stones]
        by_item = factors[1] * into_item[own]
        by_item += factors[2] * self._items.take(own).scale_columns(onward).row_sums()
        return [Parts("user", edges.indices, by_user), Parts("item", own, by_item)]

    def edges(self, kind: str, at: Array) -> Rows | None:
        layer: Rows = self._state["weights" if kind == "user" else "item_weights"]
        return layer.take(at)

    @property
    def given_networks(self) -> dict[str, nx.Graph]:
        layers = {
            "given": ("network", self.graph),
            "given_items": ("item_network", self.item_graph),
        }
        return {
            keyword: graph() for name, (keyword, graph) in layers.items() if name in self._state
        }

    def graph(self) -> nx.Graph:
        """The user layer, as a new graph whose weights are the balanced ones.

        Nodes carry ``balance`` and ``floor``, which decide how newcomers join them.
        """
        data, weights = self.data, self._users.weights
        similarities = self._builder.search.between(data.links.rows, weights)
        record = self._builder.rule.record() | {"layer": "balanced"}
        graph = described_graph(
            data, "user", weights, similarities, record, directed=self._is_directed
        )
        for name in _LAYER_ATTRIBUTES:
            values = zip(data.users.tolist(), self._state[name].tolist(), strict=True)
            nx.set_node_attributes(graph, dict(values), name)
        return graph

    def item_graph(self) -> nx.Graph:
        """The item layer, as a new graph. An edge i -> j says what liking j adds to i's score."""
        data, record = self.data, {"layer": "fitted", "penalty": self.in_effect["penalty"]}
        directed = self._state.get("given_items", {}).get("directed", True)
        return described_graph(
            data, "item", self._state["item_weights"], None, record, directed=directed
        )


def _typical_degree(data: Interactions) -> float:
    degrees = data.links.rows.lengths
    return float(np.median(degrees[degrees > 0])) if degrees.any() else 1.0


def _read_user_layer(graph: nx.Graph, data: Interactions, weight: str | None) -> UserLayer:
    """A user who is not in the graph has a balance of 0, so that no newcomer links to them."""
    weights, rows, columns = to_rows(graph, data.users, weight), find(data.users, list(graph)), []
    for name, default in _LAYER_ATTRIBUTES.items():
        column = np.zeros(len(data.users))
        values = (value for _, value in graph.nodes(data=name))
        column[rows] = [
            value if isinstance(value, float) and value >= 0 else default for value in values
        ]
        columns.append(column)
    return UserLayer(weights, *columns)
