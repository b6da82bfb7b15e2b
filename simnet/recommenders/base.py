"""What users call on every recommender. Each method here hands its work to one function."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from typing import Any, Self

import networkx as nx
import pandas as pd

from simnet._runtime.blocks import on_cluster
from simnet._runtime.files import PathLike
from simnet.errors import SimnetError
from simnet.interactions.data import Interactions, check_data
from simnet.interactions.ids import Id, Ids
from simnet.networks.given import read_given
from simnet.networks.sides import row_of
from simnet.recommenders import lists, tables
from simnet.recommenders.also_bought import also_bought_table
from simnet.recommenders.explanations import explanation_table
from simnet.recommenders.fitted import Fitted, Stored, Training
from simnet.recommenders.history import HistoryLike
from simnet.recommenders.layer import Layer
from simnet.recommenders.lists import Exclusions, ListOptions, OwnAttributes
from simnet.recommenders.query import Query
from simnet.recommenders.settings import Configurable
from simnet.recommenders.storage import ModelFile, write_model_file


@dataclass(eq=False, repr=False)
class Recommender(Configurable):
    """A method with its settings and, once fitted, a model.

    `method` makes one by name. Several threads may call one fitted model at once.

    A subclass is a dataclass of settings, whose ``_learn`` returns a ``Fitted``. To try an idea
    without a class, see `Scorer`.

    Examples
    --------
    >>> import simnet as sn
    >>> model = sn.method("rwnn").fit(sn.datasets.sample())
    >>> isinstance(model, sn.Recommender), len(model.recommend(42, n=5))
    (True, 5)
    """

    def __post_init__(self) -> None:
        self._fitted: Fitted | None = None
        # Whether it is a copy of a model that was given a graph, and has not been fitted since.
        self._lacks_its_graph = False
        super().__post_init__()

    def __setattr__(self, name: str, value: Any) -> None:
        # What was learnt belongs to the old setting, so the model must be fitted again.
        if name in self.__dataclass_fields__ and getattr(self, name, None) != value:
            self._fitted = None
            self._presets = getattr(self, "_presets", frozenset()) - {name}
        super().__setattr__(name, value)

    def _learn(self, training: Training) -> Fitted:
        """Fit the method."""
        raise NotImplementedError

    def _restore(self, data: Interactions, stored: Stored) -> Fitted:
        """Undo `Fitted.stored`."""
        return self._learn(Training(data))

    def _updated(self, data: Interactions) -> Fitted:
        """The state for data that extends the fitted data. By default it is a new fit."""
        networks = {
            kind: read_given(layer.graph(), data, kind, "weight")
            for kind, layer in _graph_layers(self).items()
        }
        return self._learn(Training(data, networks))

    def _suits(self, data: Interactions) -> bool:
        """Whether what was learnt answers the question that `data`'s split asks."""
        return True

    def _fit(self, training: Training) -> Self:
        self._check()
        self._fitted = self._learn(training)
        self._lacks_its_graph = False
        return self

    def _copy(self, changes: dict[str, Any]) -> Self:
        copy = super()._copy(changes)
        copy._lacks_its_graph = needs_a_graph(self)
        return copy

    def _layer(self, kind: str) -> Layer:
        layers = fitted_state(self).layers()
        if kind not in layers:
            raise SimnetError(f"{self.name} has no {kind} network. Build one with {kind}_network.")
        return layers[kind]

    def __repr__(self) -> str:
        fitted = f", fitted on {len(self.data.users):,} users" if self.is_fitted else ""
        return f"<{self._call()}{fitted}>"

    def _repr_html_(self) -> str:
        columns = {"as given": self.settings}
        state = "not fitted"
        if self.is_fitted:
            columns["in effect"] = self.in_effect
            state = f"fitted on {self.data.summary().splitlines()[0]}"
        table = pd.DataFrame(columns, dtype=object).dropna(how="all")
        table = table.map(lambda value: "" if pd.isna(value) is True else str(value))
        heading = f"<p><strong>{escape(self.name)}</strong>, {escape(state)}</p>"
        return heading + (str(table.to_html(border=0)) if len(table) else "")

    @property
    def is_fitted(self) -> bool:
        """Whether `fit` has run since the settings last changed.

        Examples
        --------
        >>> import simnet as sn
        >>> sn.method().is_fitted
        False
        """
        return self._fitted is not None

    @property
    def data(self) -> Interactions:
        """The data that the model was fitted on.

        Examples
        --------
        >>> import simnet as sn
        >>> sn.method("popular").fit(sn.datasets.sample()).data.shape
        (400, 300)
        """
        return fitted_state(self).data

    @property
    def in_effect(self) -> dict[str, Any]:
        """The settings that the fitted model uses, with those that it chose itself filled in.

        Examples
        --------
        >>> import simnet as sn
        >>> sn.Vote().fit(sn.datasets.sample()).in_effect["k"]
        20
        """
        return self.settings | fitted_state(self).chosen()

    @property
    def given_networks(self) -> dict[str, nx.Graph]:
        """The graphs that `fit` was given, as keywords that would give them again.

        Examples
        --------
        >>> import simnet as sn
        >>> data = sn.datasets.sample()
        >>> list(sn.Vote().fit(data, network=sn.user_network(data)).given_networks)
        ['network']
        """
        keywords = {"user": "network", "item": "item_network"}
        return {keywords[kind]: layer.graph() for kind, layer in _graph_layers(self).items()}

    def fit(self, data: Interactions, *, client: Any = None) -> Self:
        """Learn from the data.

        Parameters
        ----------
        data : Interactions
            Who liked what.
        client : dask.distributed.Client, optional
            A cluster to do the work on.

        Returns
        -------
        Recommender
            The model itself.

        Examples
        --------
        >>> import simnet as sn
        >>> sn.method("ease").fit(sn.datasets.sample())
        <ease(penalty=500.0), fitted on 400 users>
        """
        with on_cluster(client):
            return self._fit(Training(check_data(data)))

    def update(self, more: Any, *, dayfirst: bool | None = None, client: Any = None) -> Self:
        """Make a model that also knows of new events, users and items.

        The default method renews only what has gone stale, which is much quicker than a fit. On
        small dated data it fits again, as other methods do. This model stays as it is.

        Parameters
        ----------
        more : Interactions, frame or path
            The new events, as `Interactions.extend` takes them.
        dayfirst : bool, optional
            Whether 01/02/2024 is in February in the new events. By default, as in the model's data.
        client : dask.distributed.Client, optional
            A cluster to do the work on.

        Returns
        -------
        Recommender
            A new fitted model.

        Examples
        --------
        >>> import pandas as pd
        >>> import simnet as sn
        >>> model = sn.method().fit(sn.datasets.sample())
        >>> today = pd.DataFrame({"user": 401, "item": [1, 7], "rating": 5, "timestamp": 1.7e9})
        >>> len(model.update(today).recommend(401))
        10
        """
        data = self.data.extend(more, dayfirst=dayfirst)
        model = self.with_settings()
        with on_cluster(client):
            model._fitted = self._updated(data)
        model._lacks_its_graph = False
        return model

    def recommend(
        self,
        users: Ids | None = None,
        n: int = 10,
        *,
        exclude: Exclusions | None = None,
        candidates: Ids | None = None,
        keep_seen: bool = False,
        client: Any = None,
    ) -> pd.DataFrame:
        """List the best items for one user, many, or all.

        Parameters
        ----------
        users : id or list of ids, optional
            By default, everyone.
        n : int, default 10
            The length of each list.
        exclude : list of items, mapping, pandas.DataFrame or pathlib.Path, optional
            Items to bar from every list. To bar different ones for each user, give a mapping of
            user to items, or a table with the columns ``user`` and ``item``, or its file.
        candidates : list of items, pandas.DataFrame or pathlib.Path, optional
            The only items allowed. A stock table, or its file, allows those with some in stock.
        keep_seen : bool, default False
            Lets the items that a user likes back in. Disliked ones always stay out. Where the
            data has dated repeats, the default method ranks them by the chance of another.
        client : dask.distributed.Client, optional
            A cluster to score the users on.

        Returns
        -------
        pandas.DataFrame
            ``user``, ``rank``, ``item``, ``score``, ``source`` and, if the data has labels,
            ``label``. Rows with a score of 0 top up the list: their source is "popular".
            An item that is ranked as a repeat has the source "repeat".

        Examples
        --------
        >>> import simnet as sn
        >>> model = sn.method().fit(sn.datasets.sample())
        >>> model.recommend([42, 7], n=3, exclude={42: [31]}).shape
        (6, 6)
        """
        options = ListOptions(n, exclude, candidates, keep_seen)
        (table,) = lists.list_tables(fitted_state(self), users, options, math.inf, client)
        return table

    def recommend_in_parts(
        self,
        users: Ids | None,
        n: int,
        part_rows: float,
        *,
        exclude: Exclusions | None = None,
        candidates: Ids | None = None,
        keep_seen: bool = False,
        client: Any = None,
    ) -> Iterator[pd.DataFrame]:
        """Give the table of `recommend` a part at a time, for when the whole would not fit.

        Parameters
        ----------
        users, n, exclude, candidates, keep_seen, client
            As in `recommend`.
        part_rows : int
            About how many rows each part has.

        Returns
        -------
        iterator of pandas.DataFrame
            The parts, in order. No user's list is split.

        Examples
        --------
        >>> import simnet as sn
        >>> model = sn.method().fit(sn.datasets.sample())
        >>> sum(len(part) for part in model.recommend_in_parts(None, 10, part_rows=1000))
        4000
        """
        options = ListOptions(n, exclude, candidates, keep_seen)
        return lists.list_tables(fitted_state(self), users, options, part_rows, client)

    def recommend_for(
        self,
        history: HistoryLike = (),
        n: int = 10,
        *,
        attributes: OwnAttributes | None = None,
        exclude: Ids | None = None,
        candidates: Ids | None = None,
        keep_seen: bool = False,
    ) -> pd.DataFrame:
        """List the best items for a newcomer, with no new fit.

        Parameters
        ----------
        history : list, mapping, pandas.Series, pandas.DataFrame or matrix row
            The items that the newcomer likes. Or their ratings or counts: by item, as a table
            such as ``data.history`` gives, or as a row with a value for each of ``data.items``.
            The data's own rule then says which are likes. Dates come in a table's column
            ``timestamp``, or as the values by item. By default there are none.
        attributes : dict or pandas.Series, optional
            What is known of the newcomer, by name. The model uses those among its ``features``.
        n, exclude, candidates, keep_seen
            As in `recommend`.

        Returns
        -------
        pandas.DataFrame
            As from `recommend`, without ``user``.

        Examples
        --------
        >>> import simnet as sn
        >>> model = sn.method().fit(sn.datasets.sample())
        >>> rated = model.recommend_for({1: 5, 7: 4, 13: 1})
        >>> rated.equals(model.recommend_for([1, 7], exclude=[13]))
        True
        """
        options = ListOptions(n, exclude, candidates, keep_seen)
        newcomer = lists.read_newcomer(fitted_state(self), history, attributes)
        return lists.newcomer_table(fitted_state(self), newcomer, options)

    def scores(self, users: Ids | None = None) -> pd.DataFrame:
        """Give the raw score of every item, seen or not.

        Parameters
        ----------
        users : id or list of ids, optional
            By default, everyone.

        Returns
        -------
        pandas.DataFrame
            A row for each user and a column for each item.

        Examples
        --------
        >>> import simnet as sn
        >>> sn.method().fit(sn.datasets.sample()).scores([42, 7]).shape
        (2, 300)
        """
        return tables.score_table(fitted_state(self), users)

    def explain(self, user: Id, item: Id) -> pd.DataFrame:
        """Split a score into contributions, which add up to it.

        Parameters
        ----------
        user : id
            Whose score it is.
        item : id or label
            Any item, recommended or not.

        Returns
        -------
        pandas.DataFrame
            Each ``contribution`` and its ``share``, the largest first. ``via`` is a neighbour or,
            where ``kind`` is "item", one of the user's own items, with its title in ``titles``.
            For a neighbour, ``has_item`` says whether they like the item themselves, ``shared``
            counts the items that both like, ``shared_items`` lists those from the rarest, and
            ``titles`` names the first three. With time there are also the kinds "recent",
            "follows", "popular", "trend" and "repeat"; with features, "feature", "similar" and
            "lookalike". ``reason`` says each row in words.

        Examples
        --------
        >>> import simnet as sn
        >>> model = sn.method("rwnn").fit(sn.datasets.sample())
        >>> total = model.explain(42, item=31)["contribution"].sum()
        >>> bool(abs(total - model.scores(42).loc[42, 31]) < 1e-12)
        True
        """
        query = Query.of_users(self.data, lists.user_rows(self.data, [user]))
        return explanation_table(fitted_state(self), query, item)

    def explain_for(
        self, history: HistoryLike, item: Id, *, attributes: OwnAttributes | None = None
    ) -> pd.DataFrame:
        """Split a newcomer's score into contributions.

        Parameters
        ----------
        history, attributes
            As in `recommend_for`.
        item : id or label
            Any item.

        Returns
        -------
        pandas.DataFrame
            As from `explain`.

        Examples
        --------
        >>> import simnet as sn
        >>> model = sn.method("itemknn").fit(sn.datasets.sample())
        >>> sorted(model.explain_for([1, 7], item=13)["via"])
        [1, 7]
        """
        query = lists.read_newcomer(fitted_state(self), history, attributes).query
        return explanation_table(fitted_state(self), query, item)

    def audience(self, item: Id, n: int = 10) -> pd.DataFrame:
        """List the users who score an item highest, of those who have not rated it.

        Parameters
        ----------
        item : id or label
            The item to find users for.
        n : int, default 10
            The most to list.

        Returns
        -------
        pandas.DataFrame
            ``rank``, ``user`` and ``score``.

        Examples
        --------
        >>> import simnet as sn
        >>> sn.method().fit(sn.datasets.sample()).audience(31, n=3).shape
        (3, 3)
        """
        return tables.audience_table(fitted_state(self), item, n)

    def similar_users(self, user: Id, n: int = 10) -> pd.DataFrame:
        """List a user's strongest neighbours in the model's network or, with none, by cosine.

        Parameters
        ----------
        user : id
            Whose neighbours to list.
        n : int, default 10
            The most to list.

        Returns
        -------
        pandas.DataFrame
            ``user``, ``weight`` and the number of ``shared`` items.

        Examples
        --------
        >>> import simnet as sn
        >>> len(sn.method().fit(sn.datasets.sample()).similar_users(42, n=3))
        3
        """
        return tables.similar_table(fitted_state(self), "user", user, n)

    def similar_items(self, item: Id, n: int = 10) -> pd.DataFrame:
        """List an item's strongest neighbours in the model's network or, with none, by cosine.

        Parameters
        ----------
        item : id or label
            Whose neighbours to list.
        n : int, default 10
            The most to list.

        Returns
        -------
        pandas.DataFrame
            ``item``, its ``label``, ``weight`` and the number of ``shared`` fans.

        Examples
        --------
        >>> import simnet as sn
        >>> len(sn.method().fit(sn.datasets.sample()).similar_items(31, n=3))
        3
        """
        return tables.similar_table(fitted_state(self), "item", item, n)

    def also_bought(
        self,
        items: Ids | None = None,
        n: int = 10,
        *,
        exclude: Ids | None = None,
        candidates: Ids | None = None,
        client: Any = None,
    ) -> pd.DataFrame:
        """List, for many items or all, the other items that go with each.

        Each list starts as `similar_items` does, and is topped up by cosine where the model's
        own network has too few of the items that are allowed.

        Parameters
        ----------
        items : id or list of ids or labels, optional
            By default, every item.
        n : int, default 10
            The most to list for each.
        exclude : list of items, optional
            Items never to list.
        candidates : list of items, pandas.DataFrame or pathlib.Path, optional
            The only items to list, or a stock table, as in `recommend`.
        client : dask.distributed.Client, optional
            A cluster to do the work on.

        Returns
        -------
        pandas.DataFrame
            ``item``, ``rank``, and the item that is ``also`` bought, both with their labels; its
            ``weight``, the number of ``shared`` buyers, and the weight's ``source``.

        Examples
        --------
        >>> import simnet as sn
        >>> model = sn.method().fit(sn.datasets.sample())
        >>> len(model.also_bought([1, 7, 13], n=5, candidates=range(1, 100)))
        15
        """
        with on_cluster(client):
            return also_bought_table(fitted_state(self), items, n, exclude, candidates)

    def graph(self) -> nx.Graph:
        """Give the user network that the model scores on.

        Returns
        -------
        networkx.Graph or networkx.DiGraph
            A new graph. One that was given to `fit` comes back with all its attributes.

        Examples
        --------
        >>> import simnet as sn
        >>> len(sn.Vote(k=5).fit(sn.datasets.sample()).graph()[42])
        5
        """
        return self._layer("user").graph()

    def neighborhood(self, user: Id) -> nx.Graph:
        """Give the part of `graph` around one user, without building the rest.

        Parameters
        ----------
        user : id
            The user at the centre.

        Returns
        -------
        networkx.Graph or networkx.DiGraph
            The user, their neighbours, and every edge among them.

        Examples
        --------
        >>> import simnet as sn
        >>> len(sn.Vote(k=5).fit(sn.datasets.sample()).neighborhood(42))
        6
        """
        return self._layer("user").neighborhood(row_of(self.data, "user", user)).to_graph()

    def save(self, path: PathLike) -> None:
        """Write the model, with its data, to one file that `load` reads.

        Parameters
        ----------
        path : str or path
            The file. It appears whole or not at all.

        Examples
        --------
        >>> import simnet as sn
        >>> sn.method("popular").fit(sn.datasets.sample()).save("model.simnet")
        """
        fitted = fitted_state(self)
        if not type(self).__module__.startswith("simnet."):
            raise SimnetError(f"{self.name} runs your own code, which a model file cannot hold.")
        stored = fitted.stored()
        for name, value in self.settings.items():
            if callable(value):
                raise SimnetError(
                    f"{name} is a function of yours, which a model file cannot hold. To save the "
                    "network that it gave, fit a model without it on model.graph()."
                )
        presets = sorted(self._presets)
        kind = type(self).__name__
        write_model_file(
            ModelFile(kind, self.name, self.settings, presets, self.data, stored), path
        )


def fitted_state(model: Recommender) -> Fitted:
    """What the model has learnt."""
    if model._fitted is None:
        raise SimnetError(f"This {model.name} is not fitted yet. Call fit(data) first.")
    return model._fitted


def _graph_layers(model: Recommender) -> dict[str, Layer]:
    layers = fitted_state(model).layers() if model.is_fitted else {}
    return {
        kind: layer
        for kind, layer in layers.items()
        if layer.network is not None and layer.network.origin == "graph"
    }


def needs_a_graph(model: Recommender) -> bool:
    """Whether the model was fitted on a graph of the user's, or is an unfitted copy of such."""
    return model._lacks_its_graph or bool(_graph_layers(model))


def fitted_copy(model: Recommender, training: Training) -> Recommender:
    """A copy of the model, fitted. The model itself stays as it is."""
    return model.with_settings()._fit(training)
