"""The balanced walk, the default method: its settings, and how a fit settles them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import networkx as nx

from simnet._runtime.blocks import on_cluster
from simnet.errors import check_count, check_number
from simnet.interactions.data import Interactions, check_data
from simnet.networks.given import GivenNetwork, NetworkFunction, read_given, under_settings
from simnet.networks.network import Network
from simnet.networks.shared_work import SharedWork
from simnet.recommenders.balanced_layers import balanced_network, fitted_item_network, user_rule
from simnet.recommenders.balanced_scores import BalancedSettings, FittedBalancedWalk, median_degree
from simnet.recommenders.base import Recommender
from simnet.recommenders.fitted import Fitted, Stored, Training
from simnet.recommenders.held_out import HeldOut
from simnet.recommenders.layer import Layer
from simnet.recommenders.network_model import check_network_function, own_network
from simnet.recommenders.settings import NEIGHBOR_COUNTS, SearchSpace, evenly_spaced

_DEFAULT_K = 100
_BOUNDS = {
    "item_weight": (0, 1),
    "depth": (0, 100),
    "novelty_boost": (-2, 2),
    "penalty": (1e-3, 1e9),
}
# Data is thin when its median user has fewer links than this.
_THIN = 10
_THIN_DATA_CHOICES = {"depth": (0.2, 0.5, 1.0, 2.0), "novelty_boost": (0.0, 0.1, -0.15, -0.3)}
_FEWEST_VALIDATED_LINKS = 5000
_MOST_VALIDATED_USERS = 50_000


@dataclass(eq=False, repr=False, kw_only=True)
class BalancedWalk(Recommender):
    """Score items through a user's neighbours and through the user's own items.

    Settings left as None follow from the median number of links a user. Where that is under 10,
    `depth` and `novelty_boost` are chosen on a tenth of the links. `in_effect` shows the result.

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

    def _check(self) -> None:
        check_network_function(self.network)
        self.k = check_count("k", self.k)
        for name, (least, most) in _BOUNDS.items():
            if getattr(self, name) is not None:
                setattr(self, name, check_number(name, getattr(self, name), least=least, most=most))

    def _search_space(self, data: Interactions) -> SearchSpace:
        return {
            "k": NEIGHBOR_COUNTS[2:-1],
            "item_weight": evenly_spaced(0.2, 0.9, 15),
            "depth": [0.0, 0.2, 0.4, 0.6, 0.8, 1.0, 1.3, 1.6, 2.0, 3.0],
            "novelty_boost": evenly_spaced(-0.4, 0.4, 21),
            "penalty": [10, 20, 35, 60, 100, 200, 400],
        }

    def _settings_for(self, data: Interactions) -> dict[str, Any]:
        return self.settings | self._settled(data)._asdict()

    def _settled(self, data: Interactions) -> BalancedSettings:
        """The settings with those that were left open filled in, by a rule or by validation."""
        median = median_degree(data)
        by_rule = BalancedSettings(
            k=self.k,
            item_weight=round(max(0.8 - 0.1 * math.log(median), 0.35), 2),
            depth=0.5 if median < 48 else 0.0,
            novelty_boost=round(min(0.14 * math.log(max(median / _THIN, 1)), 0.2), 2),
            penalty=round(min(max(2.5 * median, 30.0), 80.0), 2),
        )
        given = {name: getattr(self, name) for name in _BOUNDS if getattr(self, name) is not None}
        settings = by_rule._replace(**given)
        open_names = [name for name in _THIN_DATA_CHOICES if name not in given]
        return _validated(data, settings, open_names) if open_names and median < _THIN else settings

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
        users = own_network(training, self.network)
        if users is not None and self.k != _DEFAULT_K:
            users = under_settings(users, {"k": self.k})
        items = training.networks.get("item")
        if items is not None and self.penalty is not None:
            items = under_settings(items, {"penalty": self.penalty})
        return _fitted(training.data, self._settled(training.data), training.work, users, items)

    def _restore(self, data: Interactions, stored: Stored) -> Fitted:
        settings = BalancedSettings(**stored["in_effect"])
        return _fitted(data, settings, SharedWork(0), stored["network"], stored["item_network"])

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


def _fitted(
    data: Interactions,
    settings: BalancedSettings,
    work: SharedWork,
    users: Network | None = None,
    items: Network | None = None,
) -> FittedBalancedWalk:
    """The state, with the layers that are not given built from the data."""
    k, penalty = settings.k, settings.penalty
    if users is None:
        users = work.get(("users", k), lambda: balanced_network(data, k, work))
    if items is None:
        items = work.get(("items", penalty), lambda: fitted_item_network(data, penalty, work))
    # Newcomers join by the layer's own k, if it was built as ours are.
    if users.attributes.get("layer") == "balanced":
        k = users.attributes.get("k", k)
    user_layer = Layer.of(data, "user", users, user_rule(k))
    return FittedBalancedWalk.of(settings, user_layer, Layer.of(data, "item", items))


def _validated(
    data: Interactions, settings: BalancedSettings, names: list[str]
) -> BalancedSettings:
    """On thin data no rule suits all, so a few values of each of these settings are tried."""
    if len(data.users) > _MOST_VALIDATED_USERS:
        data = data.sample_users(_MOST_VALIDATED_USERS)
    if data.n_links < _FEWEST_VALIDATED_LINKS:
        return settings
    held_out = HeldOut(data)
    work = SharedWork()

    @cache  # the winner of one round is also a trial of the next
    def gain(trial: BalancedSettings) -> float:
        return held_out.gain(_fitted(held_out.train, trial, work))

    for name in names:
        trials = [settings._replace(**{name: value}) for value in _THIN_DATA_CHOICES[name]]  # type: ignore[arg-type]
        settings = max(trials, key=gain)
    return settings
