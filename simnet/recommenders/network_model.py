"""What the walk and the vote have in common: they score each user from one user network."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from simnet._engine.rows import Rows
from simnet._runtime.blocks import on_cluster
from simnet.errors import ParameterError
from simnet.interactions.data import Interactions, check_data
from simnet.networks.builder import NetworkBuilder
from simnet.networks.given import (
    GivenNetwork,
    NetworkFunction,
    call_for_network,
    read_given,
    under_settings,
)
from simnet.networks.network import Network
from simnet.networks.rule import RULE_NAMES, NetworkRule, keeps_nearest, rule_among
from simnet.networks.similarities import Similarity
from simnet.recommenders.base import Recommender
from simnet.recommenders.fitted import Fitted, Stored, Training
from simnet.recommenders.layer import Layer
from simnet.recommenders.query import Query
from simnet.recommenders.settings import NEIGHBOR_COUNTS, SearchSpace, evenly_spaced

_DEFAULT_RULE = asdict(NetworkRule())


def check_network_function(network: object) -> None:
    """Refuse a ``network`` setting that is no function."""
    if network is not None and not callable(network):
        raise ParameterError(
            "As a setting, network is a function of the training data. To use one graph as it "
            "is, give it to fit: fit(data, network=G)."
        )


def own_network(training: Training, function: NetworkFunction | None) -> Network | None:
    """The user network that was given to `fit` or, failing that, that `function` makes."""
    if "user" in training.networks or function is None:
        return training.networks.get("user")
    return call_for_network(function, training.data, "weight")


@dataclass(frozen=True, eq=False)
class FittedOnNetwork(Fitted):
    """The state of a model that has one user network."""

    layer: Layer

    def layers(self) -> dict[str, Layer]:
        return {"user": self.layer}

    def stored(self) -> Stored:
        return {"network": self.layer.network}

    def chosen(self) -> dict[str, Any]:
        if self.layer.network is None or not self.layer.is_given:
            return {"k": self.layer.builder.rule.k}
        record = self.layer.network.attributes
        unrecorded = _DEFAULT_RULE | {"similarity": None}
        return {name: record.get(name, unrecorded[name]) for name in RULE_NAMES}

    def edges(self, query: Query) -> Rows:
        """The weights from these users to their neighbours. A newcomer gets them by the rule."""
        if query.users is None:
            return self.layer.newcomer_rows(query.links)
        return self.layer.rows(query.users)


@dataclass(eq=False, repr=False, kw_only=True)
class NetworkModel(Recommender):
    """Scores each user from their neighbours, in a given network or in one built by its rule."""

    similarity: Similarity = "cosine"
    k: int | None = None
    fraction: float | None = None
    threshold: float | None = None
    power: float | None = None
    self_loops: bool = False
    idf: float | None = None
    lam: float | None = None
    network: NetworkFunction | None = None

    @property
    def rule(self) -> NetworkRule:
        """The settings that say how the network is built.

        Examples
        --------
        >>> import simnet as sn
        >>> sn.method("rwnn").rule.fraction
        0.04
        """
        return rule_among(self.settings)

    def _check(self) -> None:
        check_network_function(self.network)
        rule = self.rule
        for name in RULE_NAMES:
            setattr(self, name, getattr(rule, name))

    def _copy(self, changes: dict[str, Any]) -> Self:
        # k and fraction say the same thing, so a new one replaces the other.
        replaced = {"k": None, "fraction": None} if {"k", "fraction"} & changes.keys() else {}
        return super()._copy(replaced | changes)

    def _own_rule_settings(self) -> dict[str, Any]:
        """The settings of the rule that the user chose, and that no name or default did."""
        return {
            name: getattr(self, name)
            for name in RULE_NAMES
            if name not in self._presets and getattr(self, name) != _DEFAULT_RULE[name]
        }

    def fit(
        self,
        data: Interactions,
        network: GivenNetwork | None = None,
        *,
        weight: str | None = "weight",
        client: Any = None,
    ) -> Self:
        """Learn from the data, on the model's own network or on yours.

        Parameters
        ----------
        data : Interactions
            Who liked what.
        network : networkx.Graph or sparse array, optional
            Any graph over the users, or a users x users array in the order of ``data.users``.
            It is read now, and replaces the rule that comes with a method's name. A `k`,
            `fraction`, `threshold` or `power` of your own prunes it, as `prune` does.
        weight : str or None, default "weight"
            The edge attribute that holds the weights. None counts every edge as 1.
        client : dask.distributed.Client, optional
            A cluster to build the network on.

        Returns
        -------
        Recommender
            The model itself.

        Examples
        --------
        >>> import simnet as sn
        >>> data = sn.datasets.sample()
        >>> G = sn.user_network(data, k=30)
        >>> G.remove_node(13)
        >>> 13 in sn.RandomWalk().fit(data, network=G).graph()
        False
        """
        given = {} if network is None else {"user": read_given(network, data, "user", weight)}
        with on_cluster(client):
            return self._fit(Training(check_data(data), given))

    def _learn(self, training: Training) -> Fitted:
        given = own_network(training, self.network)
        if given is not None:
            given = under_settings(given, self._own_rule_settings())
            return self._on_layer(Layer.of(training.data, "user", given))
        builder = NetworkBuilder(training.data, "user", self.rule)
        return self._on_layer(Layer(training.data, builder, self._build(builder, training)))

    def _restore(self, data: Interactions, stored: Stored) -> Fitted:
        network: Network | None = stored["network"]
        is_given = network is not None and network.origin != "rule"
        return self._on_layer(Layer.of(data, "user", network, None if is_given else self.rule))

    def _build(self, builder: NetworkBuilder, training: Training) -> Network | None:
        return builder.as_network(builder.weights(training.work))

    def _on_layer(self, layer: Layer) -> Fitted:
        """The fitted state, given its network."""
        raise NotImplementedError

    def _search_space(self, data: Interactions) -> SearchSpace:
        """Only the rules that the method uses: tuning `usnn` must not turn it into `uspl`."""
        counts = [k for k in NEIGHBOR_COUNTS if k < len(data.users)] or [1]
        if self.network is not None:
            return {"k": counts, "power": [0.5, 1, 1.5, 2, 3, 5]}
        builder = NetworkBuilder(data, "user", self.rule)
        rule = builder.rule
        space: SearchSpace = {}
        if keeps_nearest(rule):
            space["k"] = counts
        if rule.threshold is not None:
            highest = builder.highest()
            if not len(highest):
                raise builder.no_edge_error()
            typical = float(np.median(highest))
            space["threshold"] = evenly_spaced(0.05 * typical, typical, 20)
        if rule.power not in (None, 1):
            space["power"] = list(range(1, 21))
        if rule.similarity == "degree":
            space["lam"] = evenly_spaced(-1.6, 0, 17)
        if rule.similarity == "cosine":
            space["idf"] = evenly_spaced(0, 1, 5)
        return space

    def _settings_for(self, data: Interactions) -> dict[str, Any]:
        if self.network is None:
            return self.settings
        return self.settings | _DEFAULT_RULE | self._own_rule_settings()
