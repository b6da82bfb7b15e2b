"""What the browser gets: one neighbourhood, with the result at every stop of every slider.

The script only draws. So the slider answers at once, works offline, and repeats no formula.
"""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse as sp

from simnet._typing import Array
from simnet.analysis.wheel import Wheel, make_wheel
from simnet.errors import InputError
from simnet.interactions.data import Interactions, check_data
from simnet.interactions.ids import Id, encode_ids, id_text, locate_one
from simnet.networks.network import Network
from simnet.networks.rule import NetworkRule, rule_among
from simnet.networks.similarities import SIMILARITIES
from simnet.recommenders.base import Recommender, fitted_state
from simnet.recommenders.layer import Layer
from simnet.recommenders.lists import lists_through
from simnet.recommenders.vote import Vote

Subject: TypeAlias = Interactions | nx.Graph | Recommender
MOST_DRAWN = 60
RULES = ("k", "threshold", "power")
_LIST_LENGTH, _TITLES_SHOWN, _THRESHOLD_STOPS = 10, 6, 30


class Stop(NamedTuple):
    """A place on a slider: how many of the strongest neighbours stay, and their weights."""

    value: float
    kept: int
    weights: Array


class Around(NamedTuple):
    """A user's neighbours, the strongest first."""

    at: int
    neighbors: Array
    values: Array
    weights: Array
    own_weight: Array  # of the self-loop, if there is one
    network: Network  # the whole neighbourhood

    def stop(self, rule: str, value: float) -> Stop:
        weights, count = self.weights, len(self.values)
        if rule == "power" and count:
            # The same total, so that a power changes only how it is shared.
            weights = weights * (self.values / self.values[0]) ** (value - 1)
            weights = weights * (self.weights.sum() / weights.sum())
        elif rule != "power":
            rule_at_stop = rule_among({rule: int(value) if rule == "k" else value})
            size = count + 1
            star = sp.csr_array((self.values, (np.zeros(count), np.arange(1, size))), (size, size))
            spokes = Network(pd.RangeIndex(size), star, directed=True)
            count = spokes.pruned(rule_at_stop, allow_empty=True).weights.nnz
        return Stop(value, count, weights[:count])

    def stops(self, rule: str, also: float | None) -> list[Stop]:
        """The slider of a rule, from loose to tight. Its range comes from the values."""
        count, places = len(self.values), list[float](range(1, 21))
        if rule == "k":
            places = [*range(1, min(count, MOST_DRAWN) + 1), max(count, 1)]
        elif rule == "threshold":
            spread: Any = (
                np.linspace(self.values[:MOST_DRAWN][-1], self.values[0], _THRESHOLD_STOPS)
                if count
                else []
            )
            places = [0.0, *(float(f"{value:.3g}") for value in spread)]
        places = sorted({*places, *([] if also is None else [also])}, reverse=rule == "k")
        return [self.stop(rule, value) for value in places]

    def edges(self, stops: list[Stop], width: int) -> sp.csr_array:
        """The user's row of the adjacency at each stop."""
        loop = np.full(len(self.own_weight), self.at)
        indices = [np.append(self.neighbors[: stop.kept], loop) for stop in stops]
        weights = np.concatenate([np.append(stop.weights, self.own_weight) for stop in stops])
        indptr = np.cumsum([0, *map(len, indices)])
        return sp.csr_array((weights, np.concatenate(indices), indptr), (len(stops), width))


class Source:
    """Where neighbourhoods come from: data with a choice of similarity, a graph or a model."""

    def __init__(self, subject: Subject, data: Interactions | nx.Graph | None = None) -> None:
        if isinstance(data, nx.Graph):
            subject, data = data, subject
        self.similarities: list[str] = []
        self.measure = "weight"
        self.model: Recommender | None = None
        if isinstance(subject, nx.Graph):
            self._read_graph(subject, None if data is None else check_data(data))
        elif isinstance(subject, Recommender):
            self.model, self.users = subject, subject.data.users
            if "user" not in fitted_state(subject).layers():
                raise InputError(f"{subject.name} has no user network. Explore model.data instead.")
        else:
            self._data, self.similarities = check_data(subject), list(SIMILARITIES)
            self.users = self._data.users
            self.choose("cosine")

    def _read_graph(self, graph: nx.Graph, data: Interactions | None) -> None:
        if not len(graph):
            raise InputError("The graph has no nodes.")
        nodes = pd.Series(list(graph), dtype=object)
        self.users = encode_ids(nodes)[0] if data is None else data.users
        network = Network.from_graph(graph, default_weight=1.0, among=self.users)
        self._network = network
        if data is not None:
            self.model = Vote().fit(data, network.to_graph())
        if "similarity" in network.edge_attributes:
            self.measure = str(graph.graph.get("similarity", "similarity"))

    def choose(self, similarity: str) -> None:
        """Switch similarity. The vote is unpruned, so no network is built."""
        self.model, self.measure = Vote(similarity=similarity, power=1).fit(self._data), similarity
        rule = NetworkRule(similarity=similarity, k=MOST_DRAWN)
        self._nearest = Layer.of(self._data, "user", None, rule)

    def _neighborhood(self, at: int) -> Network:
        if self.model is None:
            return self._network.neighborhood(at)
        if self.similarities:
            return self._nearest.neighborhood(at)
        return fitted_state(self.model).layers()["user"].neighborhood(at)

    def first_user(self) -> int:
        """Someone worth looking at: the first user with plenty of neighbours."""
        if self.model is None:
            return int(np.argmax(np.diff(self._network.weights.indptr) > 0))
        degrees = self.model.data.links.rows.lengths
        return int(np.argmax(degrees >= np.quantile(degrees, 0.75)))

    def around(self, user: Id) -> Around:
        at = locate_one(self.users, user, "user")
        network = self._neighborhood(at)
        spokes = network.with_edges(network.sources() == network.position(self.users[at]))
        rows = self.users.get_indexer(network.ids)[spokes.weights.indices]
        weights = spokes.weights.data
        values = weights if self.measure == "weight" else spokes.similarities()
        order = np.lexsort((rows, -values))
        order = order[rows[order] != at]
        return Around(at, rows[order], values[order], weights[order], weights[rows == at], network)

    def graph(self, user: Id, rule: str, value: float) -> nx.Graph:
        """The user's kept edges, and the edges among those neighbours."""
        around = self.around(user)
        stop = around.stop(rule, value)
        center, *others = self.users[[around.at, *around.neighbors[: stop.kept]]].tolist()
        graph = around.network.to_graph().to_directed().subgraph([center, *others]).copy()
        for other, weight in zip(others, stop.weights.tolist(), strict=True):
            graph[center][other]["weight"] = weight
        graph.graph[rule] = value
        return graph

    def view(self, user: Id, rule: str = "k", value: float | None = None) -> dict[str, Any]:
        """Everything that the script draws. The slider of `rule` gets a stop at `value`."""
        around = self.around(user)
        drawn = around.neighbors[:MOST_DRAWN]
        among = around.network.subnetwork(around.network.ids.get_indexer(self.users[drawn]))
        wheel = make_wheel(around.values[:MOST_DRAWN], among)
        sliders = {name: around.stops(name, value if name == rule else None) for name in RULES}
        stops = [stop for slider in sliders.values() for stop in slider]
        lists, items = self._recommendations(around, stops, drawn)
        shown = iter(lists)
        return {
            "user": id_text(self.users[around.at]),
            "measure": self.measure,
            "total": len(around.values),
            "hasData": self.model is not None,
            "neighbors": self._neighbors(around, wheel),
            "sideLinks": wheel.side_links.tolist(),
            "rings": [[float(wheel.radius(tick)), f"{tick:.3g}"] for tick in wheel.ticks()],
            "items": items,
            "sliders": {
                name: [
                    _stop_view(name, stop, around, wheel) | {"list": next(shown)} for stop in slider
                ]
                for name, slider in sliders.items()
            },
        }

    def _neighbors(self, around: Around, wheel: Wheel) -> list[dict[str, Any]]:
        neighbors = []
        for place, other in enumerate(around.neighbors[:MOST_DRAWN]):
            neighbor = {
                "id": id_text(self.users[other]),
                "angle": round(float(wheel.angles[place]), 4),
                "radius": round(float(wheel.radii[place]), 4),
                "color": wheel.colors[place],
                "value": f"{around.values[place]:.3g}",
            }
            if self.model is not None:
                data = self.model.data
                shared = data.shared_items(data.links.rows.row(around.at), other)
                neighbor |= {"shared": len(shared), "titles": data.titles(shared[:_TITLES_SHOWN])}
            neighbors.append(neighbor)
        return neighbors

    def _recommendations(
        self, around: Around, stops: list[Stop], drawn: Array
    ) -> tuple[list[list[list[Any]]], list[dict[str, Any]]]:
        """Each stop's list as pairs of a place in the items and a score, and those items."""
        if self.model is None:
            return [[] for _ in stops], []
        data = self.model.data
        lists, scores = lists_through(
            fitted_state(self.model), around.at, around.edges(stops, len(self.users)), _LIST_LENGTH
        )
        listed = np.unique(lists[lists >= 0])
        liked = data.links.rows.take(drawn).holds(np.tile(listed, (len(drawn), 1)))
        items = [
            {"title": title, "fans": np.flatnonzero(fans).tolist()}
            for title, fans in zip(data.titles(listed), liked.T, strict=True)
        ]
        places = np.searchsorted(listed, lists).tolist()
        return [
            [
                [place, float(f"{score:.3g}")]
                for place, score in zip(*pair, strict=True)
                if score > -np.inf
            ]
            for pair in zip(places, scores.tolist(), strict=True)
        ], items

    def matches(self, text: str, most: int = 12) -> list[str]:
        """The ids that start with `text`, then those that hold it."""
        texts = self.users.astype(str)
        found = [
            *texts[texts.str.startswith(text)][:most],
            *texts[texts.str.contains(text, False, regex=False)][:most],
        ]
        return list(dict.fromkeys(found))[:most]


def _stop_view(rule: str, stop: Stop, around: Around, wheel: Wheel) -> dict[str, Any]:
    view: dict[str, Any] = {"value": stop.value, "count": stop.kept}
    if rule == "power" and stop.kept:
        view["widths"] = (stop.weights[:MOST_DRAWN] / stop.weights.max()).round(2).tolist()
    elif 0 < stop.kept < len(wheel.angles):
        cut = stop.value if rule == "threshold" else around.values[stop.kept - 1]
        view["cut"] = round(float(wheel.radius(cut)), 4)
    return view
