"""The balanced walk, the default method: its settings.

``balanced_fit`` settles them, ``balanced_layers`` builds the two networks, and ``balanced_scores``
scores and explains. ``timing/`` holds what dates add, and ``content/`` what attributes add.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Self

import networkx as nx

from simnet._runtime.blocks import on_cluster
from simnet.errors import SimnetError, check_choice, check_count, check_number
from simnet.interactions.data import Interactions, check_data
from simnet.networks.features import feature_names
from simnet.networks.given import GivenNetwork, NetworkFunction, read_given, under_settings
from simnet.networks.network import Network
from simnet.networks.shared_work import NO_SHARING
from simnet.networks.sides import described
from simnet.recommenders import balanced_tuning, balanced_update
from simnet.recommenders.balanced_fit import WEIGHTS, fit_balanced, may_use_time, weigh
from simnet.recommenders.balanced_layers import balanced_layers
from simnet.recommenders.balanced_scores import (
    BalancedSettings,
    FittedBalancedWalk,
    Staleness,
)
from simnet.recommenders.base import Recommender, fitted_state
from simnet.recommenders.content.fit import fit_content, read_terms
from simnet.recommenders.content.scores import FittedContent
from simnet.recommenders.content.weights import FeatureWeights, checked_weights
from simnet.recommenders.fitted import Fitted, FittedOnTop, Stored, Training
from simnet.recommenders.low_pass import FittedLowPass, taste_patterns
from simnet.recommenders.network_model import check_network_function, own_network
from simnet.recommenders.settings import TuningPlan
from simnet.recommenders.timing.parts import Timing
from simnet.recommenders.timing.repeats import Repeats
from simnet.recommenders.timing.timeline import has_times, link_timeline, purchase_timeline

_DEFAULT_K = 100
_BOUNDS = {
    "item_weight": (0, 1),
    "depth": (0, 100),
    "novelty_boost": (-2, 2),
    "penalty": (1e-3, 1e9),
    "trend": (0, 5),
    "recency": (0, 100),
    "follows": (0, 100),
    "popular": (0, 100),
    "repeats": (0, 1000),
    "low_pass": (0, 100),
}


@dataclass(eq=False, repr=False, kw_only=True)
class BalancedWalk(Recommender):
    """Score items through a user's neighbours and through the user's own items.

    If the data has dates, and they help to predict its latest links, scores also follow trends and
    the order of items. The settings left as None are then fitted on those links. Without time
    they follow from the median number of links a user; where that is under 10, `depth` and
    `novelty_boost` are chosen on a tenth of the links. `in_effect` shows the result.

    Parameters
    ----------
    k : int, default 100
        How many nearest users each user is linked to.
    item_weight : float, optional
        The item layer's share of the score, from 0 (neighbours only) to 1 (own items only).
    depth : float, optional
        The weight of a second step on the item layer, against the first. Sparse data gains most.
    novelty_boost : float, optional
        Scores are divided by popularity to this power. Raise it to trade accuracy for novelty.
    penalty : float, optional
        How strongly item weights shrink when few users stand behind them.
    network : callable, optional
        A function from the training `Interactions` to a graph or a sparse array, to use as the
        user layer. Every fit calls it, so every fold gets its own network.
    time : bool, optional
        False never uses dates, and True always does. By default they are used where they help,
        and never for a random split. The settings below act only if they are used.
    trend : float, optional
        Scores are multiplied by each item's expected rise or fall, to this power.
    recency : float, optional
        The weight of a step on the item layer from the user's latest items.
    follows : float, optional
        The weight of a step from those items on the "comes next" network, `next_graph`.
    popular : float, optional
        The weight of plain popularity.
    repeats : float, optional
        A user's own item scores this times the chance that they take it again. 0 turns that off.
    low_pass : float, default 0
        The weight of the user's links smoothed over the whole graph. It can add a little accuracy
        on large sparse data, and makes fits and lists several times slower. `tune` tries it.
    features : list of str, optional
        The attributes of items and of users to use; by default none. Items that nobody likes yet,
        and users with no link, are then scored by them.
    feature_weights : dict, optional
        How much each attribute and each part counts, in the form that `in_effect` shows. The
        groups that are left out are fitted on held-out links, items and users.

    Examples
    --------
    >>> import simnet as sn
    >>> model = sn.BalancedWalk().fit(sn.datasets.sample())
    >>> sorted(set(model.explain(42, item=31)["kind"]))
    ['item', 'user']
    """

    k: int = _DEFAULT_K
    item_weight: float | None = None
    depth: float | None = None
    novelty_boost: float | None = None
    penalty: float | None = None
    network: NetworkFunction | None = None
    time: bool | None = None
    trend: float | None = None
    recency: float | None = None
    follows: float | None = None
    popular: float | None = None
    repeats: float | None = None
    low_pass: float = 0.0
    features: list[str] | None = None
    feature_weights: FeatureWeights | None = None

    def __setattr__(self, name: str, value: Any) -> None:
        # Names may come as an Index or an array, which cannot be compared with the old ones.
        if name == "features" and value is not None:
            value = feature_names(value)
        super().__setattr__(name, value)

    def _check(self) -> None:
        check_network_function(self.network)
        check_choice("time", self.time, (None, True, False))
        self.k = check_count("k", self.k)
        if self.feature_weights is not None:
            self.feature_weights = checked_weights(self.feature_weights, self.features)
        for name, (least, most) in _BOUNDS.items():
            if getattr(self, name) is not None:
                setattr(self, name, check_number(name, getattr(self, name), least=least, most=most))

    def _given(self) -> dict[str, Any]:
        return {name: value for name, value in self.settings.items() if value is not None}

    def _predicts_the_future(self, data: Interactions) -> bool:
        if not may_use_time(data, self.time):
            return False
        return bool(self.time) or weigh(data, self._given()).settings.time

    def _suits(self, data: Interactions) -> bool:
        fitted = self._state()
        uses_dates = fitted.timing is not None or fitted.repeats is not None
        return not uses_dates or may_use_time(data, self.time)

    def _tuning_plan(self, training: Training) -> TuningPlan[Self]:
        train = training.data
        found = weigh(train, self._given(), training.work).settings
        model = self
        if self.time is None and has_times(train) and train.held_out is not None:
            # A fit on all the data would validate by time. For other splits, its choices are fixed.
            weights = {name: getattr(found, name) for name in WEIGHTS if found.time}
            model = self.with_settings(time=found.time, **weights)
        space = balanced_tuning.search_space(uses_time=found.time, is_forced=bool(model.time))
        start = model.settings | {name: getattr(found, name) for name in space}
        slow_space = balanced_tuning.slow_search_space(train, uses_time=found.time)
        return TuningPlan(model, start, space, slow_space)

    def fit(
        self,
        data: Interactions,
        network: GivenNetwork | None = None,
        item_network: GivenNetwork | None = None,
        *,
        weight: str | None = "weight",
        client: Any = None,
    ) -> Self:
        """Learn from the data, with the model's own layers or with yours.

        Parameters
        ----------
        data : Interactions
            Who liked what.
        network, item_network : networkx.Graph or sparse array, optional
            Each replaces a layer: an edited `graph` or `item_graph`, say. They are read now.
        weight : str or None, default "weight"
            The edge attribute that holds their weights. None counts every edge as 1.
        client : dask.distributed.Client, optional
            A cluster to build the layers on.

        Returns
        -------
        BalancedWalk
            The model itself.

        Examples
        --------
        >>> import simnet as sn
        >>> data = sn.datasets.sample()
        >>> users = sn.BalancedWalk().fit(data).graph()
        >>> users.remove_node(13)
        >>> 13 in sn.BalancedWalk().fit(data, network=users).graph()
        False
        """
        given = {
            kind: read_given(graph, data, kind, weight)
            for kind, graph in (("user", network), ("item", item_network))
            if graph is not None
        }
        with on_cluster(client):
            return self._fit(Training(check_data(data), given))

    def _learn(self, training: Training) -> Fitted:
        terms = read_terms(training.data, self.features) if self.features else None
        users = own_network(training, self.network)
        if users is not None and self.k != _DEFAULT_K:
            users = under_settings(users, {"k": self.k})
        items = training.networks.get("item")
        if items is not None and self.penalty is not None:
            items = under_settings(items, {"penalty": self.penalty})
        walk = fit_balanced(training.data, self._given(), training.work, users, items)
        weights = self.feature_weights or {}
        fitted = fit_content(walk, terms, weights, training.work) if terms else walk
        if not self.low_pass:
            return fitted
        (patterns,) = training.work.get("patterns", lambda: (taste_patterns(training.data),))
        return FittedLowPass.of(fitted, self.low_pass, patterns, walk.settings.novelty_boost)

    def _updated(self, data: Interactions) -> Fitted:
        if self.low_pass or not balanced_update.can_update(self._state(), data):
            return super()._updated(data)
        walk = balanced_update.updated(self._state(), data, self._given())
        if not self.features:
            return walk
        weights = self.in_effect["feature_weights"]
        return fit_content(walk, read_terms(data, self.features), weights, NO_SHARING)

    def _restore(self, data: Interactions, stored: Stored) -> Fitted:
        walk = self._restore_walk(data, stored)
        fitted: Fitted = walk
        if self.features:
            weights = checked_weights(stored["feature_weights"], self.features)
            terms = read_terms(data, self.features)
            fitted = FittedContent.of(walk, terms, weights, stored.get("content_network"))
        if not self.low_pass:
            return fitted
        patterns = stored["taste_patterns"].reshape(len(data.items), -1)
        return FittedLowPass.of(fitted, self.low_pass, patterns, walk.settings.novelty_boost)

    def _restore_walk(self, data: Interactions, stored: Stored) -> FittedBalancedWalk:
        settings = BalancedSettings(**stored["in_effect"])
        networks = (stored["network"], stored["item_network"])
        layers = balanced_layers(data, settings.k, settings.penalty, NO_SHARING, *networks)
        timing = None
        if settings.time:
            forecast = stored["forecast"].reshape(len(data.items))
            timing = Timing.of(link_timeline(data), forecast, stored["next_items"])
        repeats = None
        if "repeat_coefficients" in stored:
            coefficients = stored["repeat_coefficients"]
            repeats = Repeats.of(purchase_timeline(data), coefficients, stored["repeat_window"])
        fitted = FittedBalancedWalk.of(settings, *layers, timing, repeats)
        if "stale_users" not in stored:
            return fitted
        staleness = Staleness(*(stored[f"stale_{name}"] for name in Staleness._fields))
        return replace(fitted, staleness=staleness)

    def _state(self) -> FittedBalancedWalk:
        fitted = fitted_state(self)
        while isinstance(fitted, FittedOnTop):
            fitted = fitted.base
        assert isinstance(fitted, FittedBalancedWalk)
        return fitted

    def item_graph(self) -> nx.Graph:
        """Give the item layer.

        Returns
        -------
        networkx.DiGraph
            A new graph. An edge i -> j says what liking j adds to i's score.

        Examples
        --------
        >>> import simnet as sn
        >>> len(sn.BalancedWalk().fit(sn.datasets.sample()).item_graph())
        300
        """
        return self._layer("item").graph()

    def next_graph(self) -> nx.DiGraph:
        """Give the "comes next" network of items.

        Returns
        -------
        networkx.DiGraph
            A new graph. An edge j -> i says how strongly users go on from j to i.

        Examples
        --------
        >>> import simnet as sn
        >>> G = sn.BalancedWalk(time=True).fit(sn.datasets.sample()).next_graph()
        >>> G.is_directed(), len(G)
        (True, 300)
        """
        timing = self._state().timing
        if timing is None:
            raise SimnetError("This model uses no dates. For that network, fit with time=True.")
        weights = timing.next_items.to_csr().sorted_indices()
        network = Network(self.data.items, weights, True, {"layer": "next"})
        return described(network, self.data, "item").to_graph()
