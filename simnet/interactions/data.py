"""Who liked what: the class that users meet, and the function that reads it from files.

What it holds is in `catalogue` (ids, labels and attributes) and `links` (pairs and events).
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
import scipy.sparse as sp

from simnet.errors import InputError, ParameterError, check_count
from simnet.interactions.building import (
    as_records,
    attributes_of_both,
    extended,
    from_records,
    options_for_more,
    with_table,
)
from simnet.interactions.catalogue import check_labels, labels_of
from simnet.interactions.ids import Id, Ids, locate, locate_one
from simnet.interactions.links import LinkedData
from simnet.interactions.reading.attribute_tables import Attributes
from simnet.interactions.reading.labels import Labels, read_labels
from simnet.interactions.reading.options import Column, Options, Where
from simnet.interactions.reading.reader import Paths, are_paths, file_records, frame_records
from simnet.interactions.reading.structures import graph_records, matrix_records
from simnet.interactions.showing import as_html, rows_frame, rule_of_frame, summary_lines

if TYPE_CHECKING:
    import networkx as nx


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Interactions(LinkedData):
    """Users, items and the links between them. It never changes: filters return a new one.

    Make one with `read_interactions`, `from_frame`, `from_matrix` or `from_graph`. A link is a
    pair whose user likes its item. Low ratings are remembered too, and so is every dated event.

    Examples
    --------
    >>> import simnet as sn
    >>> data = sn.datasets.sample()
    >>> data.shape
    (400, 300)
    """

    # Set on a copy, whose one owner may keep and edit its matrix.
    _keeps_matrix: bool = field(default=False, init=False)

    @classmethod
    def from_frame(
        cls,
        frame: Any,
        user: Column = None,
        item: Column = None,
        *,
        rating: Column = None,
        count: Column = None,
        timestamp: Column = None,
        min_rating: float | None = None,
        labels: Labels | None = None,
        where: Where | None = None,
        split_items: str | Literal[False] | None = None,
        format: str = "table",
        transpose: bool = False,
        dayfirst: bool | None = None,
        guests: Ids | None = None,
    ) -> Interactions:
        """Read a table in memory.

        Parameters
        ----------
        frame : DataFrame
            A pandas, Polars or Arrow table. One from `to_frame` keeps its rule for links.
        user, item, rating, count, timestamp : str, int or False, optional
            Columns, by name or by position from 0. They are found when left out. False says
            that there is no such column.
        min_rating, labels, where, split_items, transpose, dayfirst, guests
            As in `read_interactions`.
        format : {"table", "wide"}
            A pair on each row, or a column for each item.

        Returns
        -------
        Interactions

        Examples
        --------
        >>> import simnet as sn
        >>> import pandas as pd
        >>> frame = pd.DataFrame({"user": ["a", "a", "b"], "item": [1, 2, 1], "stars": [5, 1, 4]})
        >>> sn.Interactions.from_frame(frame).n_links
        2
        """
        options = Options.among(locals())
        records = frame_records(frame, options)
        if min_rating is None:
            min_rating = rule_of_frame(frame, records.values)
        return from_records(cls, records, min_rating).with_labels(labels)

    @classmethod
    def from_matrix(
        cls,
        matrix: Any,
        users: Iterable[Id] | None = None,
        items: Iterable[Id] | None = None,
        *,
        min_rating: float | None = None,
        labels: Labels | None = None,
    ) -> Interactions:
        """Read a users x items matrix. Each positive entry is a link, and a zero is no entry.

        Parameters
        ----------
        matrix : sparse array, array or DataFrame
            A row for each user.
        users, items : iterable, optional
            The ids of the rows and of the columns. By default a frame's, or 0, 1, 2, ...
        min_rating : float, optional
            If the entries are ratings, the lowest that makes a link.
        labels : path, DataFrame, Series or mapping, optional
            Item titles.

        Returns
        -------
        Interactions

        Examples
        --------
        >>> import simnet as sn
        >>> sn.Interactions.from_matrix([[5, 1], [0, 4]], users=["a", "b"], min_rating=3).n_links
        2
        """
        records = matrix_records(matrix, users, items)
        return from_records(cls, records, min_rating).with_labels(labels)

    @classmethod
    def from_graph(
        cls,
        graph: nx.Graph,
        users: Iterable[Id] | None = None,
        *,
        rating: str | Literal[False] | None = None,
        count: str | None = None,
        min_rating: float | None = None,
    ) -> Interactions:
        """Read a bipartite graph of users and items.

        The edges' ``rating``, ``count`` and ``timestamp`` and the items' ``label`` are read too.
        With neither of the first two, ``weight`` is a rating if it stays within 10, and else a
        count. Nodes ``("user", 1)`` and ``("item", 1)`` give their second part as id.

        Parameters
        ----------
        graph : networkx.Graph
            Every edge joins a user to an item.
        users : iterable, optional
            The user nodes. By default those with ``bipartite=0``.
        rating, count : str, optional
            The edge attribute that holds ratings, or counts. With ``rating=False`` and no
            counts, every edge is a link.
        min_rating : float, optional
            As in `read_interactions`. A graph from `bipartite_graph` brings its own.

        Returns
        -------
        Interactions

        Examples
        --------
        >>> import simnet as sn
        >>> import networkx as nx
        >>> graph = nx.Graph([("a", "x", {"weight": 5}), ("a", "y", {"weight": 1})])
        >>> sn.Interactions.from_graph(graph, users=["a"]).n_links
        1
        >>> sn.Interactions.from_graph(graph, users=["a"], count="weight").n_links
        2
        """
        options = Options(rating=rating, count=count, min_rating=min_rating)
        records = graph_records(graph, users, options)
        if min_rating is None and records.values is not None:
            min_rating = graph.graph.get("min_rating")
        return from_records(cls, records, min_rating)

    @property
    def matrix(self) -> sp.csr_array:
        """The links as a matrix of ones, with a row for each user and a column for each item.

        Returns
        -------
        scipy.sparse.csr_array
            A new array each time, which is yours to edit. A `copy` gives the same one each time.

        Examples
        --------
        >>> import simnet as sn
        >>> sn.datasets.sample().matrix.shape
        (400, 300)
        """
        return self._kept_matrix if self._keeps_matrix else self._new_matrix()

    @cached_property
    def _kept_matrix(self) -> sp.csr_array:
        return self._new_matrix()

    def _new_matrix(self) -> sp.csr_array:
        rows = self.links.rows
        return rows._replace(indptr=rows.indptr.copy(), indices=rows.indices.copy()).to_csr()

    def copy(self) -> Interactions:
        """Make an independent copy, which keeps its `matrix` and any edits to that.

        Your own scorers and network functions are given one.

        Returns
        -------
        Interactions

        Examples
        --------
        >>> import simnet as sn
        >>> data = sn.datasets.sample()
        >>> own = data.copy()
        >>> own.matrix.data *= 2
        >>> float(own.matrix.max()), float(data.matrix.max())
        (2.0, 1.0)
        """
        copied = replace(self)
        object.__setattr__(copied, "_keeps_matrix", True)
        return copied

    @property
    def user_degrees(self) -> pd.Series:
        """Each user's number of links.

        Returns
        -------
        pandas.Series
            By id.

        Examples
        --------
        >>> import simnet as sn
        >>> data = sn.datasets.sample()
        >>> int(data.user_degrees.sum()) == data.n_links
        True
        """
        return pd.Series(self.links.rows.lengths, self.users.rename("user"), name="degree")

    @property
    def item_degrees(self) -> pd.Series:
        """Each item's number of links.

        Returns
        -------
        pandas.Series
            By id.

        Examples
        --------
        >>> import simnet as sn
        >>> len(sn.datasets.sample().item_degrees.nlargest(3))
        3
        """
        return pd.Series(self.links.columns.lengths, self.items.rename("item"), name="degree")

    def history(self, user: Id, *, events: bool = False) -> pd.DataFrame:
        """List the items that one user has rated.

        Parameters
        ----------
        user : int or str
            The user's id.
        events : bool
            Give every dated event instead, the earliest first. Only these show when a purchase
            was repeated, which ``recommend_for(..., keep_seen=True)`` goes by.

        Returns
        -------
        pandas.DataFrame
            The columns of ``to_frame(low_ratings=True)`` or ``to_frame(events=True)``, without
            ``user``.

        Examples
        --------
        >>> import simnet as sn
        >>> list(sn.datasets.sample().history(42).columns)
        ['item', 'label', 'rating', 'timestamp', 'link']
        """
        at = locate_one(self.users, user, "user")
        if events:
            return self._events_frame(at).drop(columns="user")
        pairs = self.pairs.take(np.arange(*self.rated.indptr[at : at + 2]))
        return rows_frame(self, pairs).assign(link=pairs.is_link).drop(columns="user")

    def _events_frame(self, user_at: int | None = None) -> pd.DataFrame:
        """Everyone's events, or one user's, the earliest first."""
        events = self.events
        if events is None:
            raise InputError("The data has no times, and so no events. Give timestamp=.")
        if user_at is not None:
            events = events.take(slice(*np.searchsorted(events.user_at, [user_at, user_at + 1])))
        return rows_frame(self, events.take(events.in_order()))

    def to_frame(self, *, low_ratings: bool = False, events: bool = False) -> pd.DataFrame:
        """Make a table with a row for each link.

        Parameters
        ----------
        low_ratings : bool
            Include the pairs that are no links, and add the column ``link``.
        events : bool
            Give every dated event instead, the earliest first: repeats, returns and low ratings.

        Returns
        -------
        pandas.DataFrame
            ``user`` and ``item``, and whichever of ``label``, ``rating``, ``count`` and
            ``timestamp`` the data has. Dates are in UTC. A link's is when it became one.

        Examples
        --------
        >>> import simnet as sn
        >>> data = sn.datasets.sample()
        >>> list(data.to_frame().columns)
        ['user', 'item', 'label', 'rating', 'timestamp']
        >>> data.to_frame(events=True)["timestamp"].is_monotonic_increasing
        True
        """
        if events:
            return self._events_frame()
        if low_ratings:
            return rows_frame(self, self.pairs).assign(link=self.pairs.is_link)
        return rows_frame(self, self.pairs.take(self.pairs.is_link))

    def with_labels(self, labels: Labels | None) -> Interactions:
        """Give the items titles.

        Parameters
        ----------
        labels : path, DataFrame, Series or mapping
            A title for each id. Items that it leaves out are labelled with their ids.

        Returns
        -------
        Interactions

        Examples
        --------
        >>> import simnet as sn
        >>> sn.datasets.sample().with_labels({1: "Alien"}).labels[:2].tolist()
        ['Alien', '2']
        """
        if labels is None:
            return self
        known = read_labels(labels)
        check_labels(self.items, known)
        return replace(self, _labels=labels_of(self.items, known))

    def with_attributes(
        self,
        users: Attributes | None = None,
        items: Attributes | None = None,
        *,
        add_users: bool = False,
        add_items: bool = False,
    ) -> Interactions:
        """Give the users or the items attributes: numbers, categories, tag lists or vectors.

        They go wherever the data goes, and change no recommendation unless a method names them.
        Attributes given before are kept, except where the new table has the same cell.

        Parameters
        ----------
        users, items : path, DataFrame, Series or mapping, optional
            A row for each id. The ids are in a column with a usual name, in the index, or in the
            first column. Rows that match no id are counted in the summary, and are used if
            `extend` brings that id. A table that matches none is an error.
        add_users, add_items : bool
            Let the table's other ids join the data, with no links: customers who have bought
            nothing yet, or new products.

        Returns
        -------
        Interactions

        Examples
        --------
        >>> import simnet as sn
        >>> import pandas as pd
        >>> films = pd.DataFrame({"item": [1, 301], "genres": ["Space|Crime", "Space"]})
        >>> data = sn.datasets.sample().with_attributes(items=films, add_items=True)
        >>> data.item_attributes.loc[301, "genres"], int(data.item_degrees[301])
        (['Space'], 0)
        """
        return with_table(with_table(self, users, "user", add_users), items, "item", add_items)

    def extend(self, more: Any, *, dayfirst: bool | None = None) -> Interactions:
        """Add new events, users and items.

        The result is what reading all the rows at once would give. So a later low rating
        withdraws a like, and a return lowers a count.

        Parameters
        ----------
        more : Interactions, DataFrame, path or list of paths
            The new rows. They are read with the data's own columns, options and rule for links.
        dayfirst : bool, optional
            Whether 01/02/2024 is in February in the new rows. By default, as in the data's own.

        Returns
        -------
        Interactions

        Examples
        --------
        >>> import simnet as sn
        >>> import pandas as pd
        >>> more = pd.DataFrame(
        ...     {"user": [401], "item": [1], "rating": [5], "timestamp": ["2023-01-05"]}
        ... )
        >>> sn.datasets.sample().extend(more).shape
        (401, 300)
        """
        if isinstance(more, Interactions):
            return replace(extended(self, as_records(more)), **attributes_of_both(self, more))
        is_file = are_paths(more)
        read = file_records if is_file else frame_records
        return extended(self, read(more, options_for_more(self, is_file, dayfirst)))

    def filter(
        self, *, min_user_degree: int = 0, min_item_degree: int = 0, min_item_ratings: int = 0
    ) -> Interactions:
        """Drop users and items with too few links, again and again until all have enough.

        Parameters
        ----------
        min_user_degree, min_item_degree : int
            The fewest links that a user, or an item, may have.
        min_item_ratings : int
            The fewest ratings that an item may have, low ones included, as in Gan's sampling.

        Returns
        -------
        Interactions

        Examples
        --------
        >>> import simnet as sn
        >>> core = sn.datasets.sample().filter(min_user_degree=10, min_item_degree=10)
        >>> int(core.user_degrees.min())
        10
        """
        limits = dict(
            min_user_degree=min_user_degree,
            min_item_degree=min_item_degree,
            min_item_ratings=min_item_ratings,
        )
        how = ", ".join(f"{name}={at}" for name, at in limits.items() if check_count(name, at, 0))
        if not how:
            return self
        user_at, item_at, is_link, *_ = self.pairs
        height, width = self.shape
        alive = np.ones(len(is_link), bool)
        while True:
            linked = alive & is_link
            users = np.bincount(user_at[linked], minlength=height) >= min_user_degree
            items = np.bincount(item_at[linked], minlength=width) >= min_item_degree
            items &= np.bincount(item_at[alive], minlength=width) >= min_item_ratings
            left = alive & users[user_at] & items[item_at]
            if np.array_equal(left, alive):
                return self._restricted(users, items, how)
            alive = left

    def select_users(self, users: Ids) -> Interactions:
        """Keep only some users, and all the items.

        Parameters
        ----------
        users : id or iterable of ids
            The users to keep. An unknown one is an error.

        Returns
        -------
        Interactions

        Examples
        --------
        >>> import simnet as sn
        >>> sn.datasets.sample().select_users([1, 2, 42]).shape
        (3, 300)
        """
        chosen = np.zeros(len(self.users), bool)
        chosen[locate(self.users, users, "user")] = True
        how = f"{chosen.sum():,} of {len(chosen):,} users"
        return self._restricted(chosen, np.ones(len(self.items), bool), how)

    def sample_users(self, n: int, seed: int = 0) -> Interactions:
        """Keep a random sample of the users, and all the items.

        Parameters
        ----------
        n : int
            The number of users.
        seed : int
            The same seed gives the same sample.

        Returns
        -------
        Interactions

        Examples
        --------
        >>> import simnet as sn
        >>> sn.datasets.sample().sample_users(50).shape
        (50, 300)
        """
        if check_count("n", n) > len(self.users):
            raise ParameterError(f"Cannot sample {n:,} users: there are {len(self.users):,}.")
        random = np.random.default_rng(check_count("seed", seed, 0))
        return self.select_users(self.users[random.choice(len(self.users), n, replace=False)])

    def summary(self) -> str:
        """Say how large the data is, what made a link, and what became of every row.

        Returns
        -------
        str

        Examples
        --------
        >>> import simnet as sn
        >>> print(sn.datasets.sample().summary())
        400 users, 300 items, ... links
          a link is a rating of 3 or more (60% of the highest rating, 5)
          ...
        """
        return "\n  ".join(summary_lines(self))

    def __repr__(self) -> str:
        return f"Interactions: {self.summary()}"

    def _repr_html_(self) -> str:
        return as_html(self)


def check_data(data: object) -> Interactions:
    """Return `data`, or say how to make `Interactions` of it."""
    if not isinstance(data, Interactions):
        raise InputError(
            f"Expected Interactions, got {type(data).__name__}. Use sn.read_interactions(path), "
            "or sn.Interactions.from_frame, from_matrix or from_graph."
        )
    return data


def read_interactions(
    path: Paths,
    *,
    min_rating: float | None = None,
    labels: Labels | None = None,
    user: Column = None,
    item: Column = None,
    rating: Column = None,
    count: Column = None,
    timestamp: Column = None,
    where: Where | None = None,
    split_items: str | Literal[False] | None = None,
    format: str = "table",
    transpose: bool = False,
    encoding: str | None = None,
    sheet: str | None = None,
    dayfirst: bool | None = None,
    guests: Ids | None = None,
    user_attributes: Attributes | None = None,
    item_attributes: Attributes | None = None,
    add_users: bool = False,
    add_items: bool = False,
) -> Interactions:
    """Read who liked what from files, archives or folders.

    Parameters
    ----------
    path : path or list of paths
        Text, Parquet, JSON, a workbook or a matrix, known by its content. Several files are read
        as one.
    min_rating : float, optional
        The lowest rating, or total count, that makes a link. By default a rating needs 60% of
        the highest one, or must be above 0 on a scale such as -10 to 10. A count must be above 0.
    labels : path, DataFrame, Series or mapping, optional
        Item titles. A MovieLens archive brings its own.
    user, item, rating, count, timestamp : str, int or False, optional
        Columns, by name or by position from 0. They are found when left out. False says that
        there is no such column.
    where : mapping, optional
        Keep only the rows that have one of these values in each of these columns, such as
        ``{"event_type": ["purchase", "cart"]}``.
    split_items : str or False, optional
        The mark between several items in one cell, such as ``";"``. False says that a cell
        which looks like a list is one item.
    format : {"table", "adjacency", "baskets", "wide"}
        What a line is: a pair; a user and then their items; one nameless user's items; or a
        user's ratings, with a column for each item.
    transpose : bool
        The wide table has a row for each item and a column for each user.
    encoding : str, optional
        The text's encoding, if it is not found.
    sheet : str, optional
        The sheet of a workbook that has several tables.
    dayfirst : bool, optional
        Whether 01/02/2024 is in February. Needed only if no date settles it.
    guests : id, list of ids or False, optional
        The user ids that stand for nobody, such as WooCommerce's customer 0. Their rows are left
        out. False says that there are none, and stops the warning about a likely one.
    user_attributes, item_attributes : path or DataFrame, optional
        Tables about the users and the items, as in `Interactions.with_attributes`.
    add_users, add_items : bool
        Let the ids that only those tables have join the data, with no links.

    Returns
    -------
    Interactions

    Raises
    ------
    InputError
        If the file can be read in several ways that give different links. The message names the
        option that settles it.

    Examples
    --------
    >>> import simnet as sn
    >>> ratings, titles = sn.datasets.sample_paths()
    >>> sn.read_interactions(ratings, labels=titles, min_rating=4).shape
    (400, 300)
    """
    options = Options.among(locals())
    records = file_records(path, options, with_titles=labels is None)
    data = from_records(Interactions, records, min_rating).with_attributes(
        user_attributes, item_attributes, add_users=add_users, add_items=add_items
    )
    return data.with_labels(labels)
