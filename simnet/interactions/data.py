"""Who liked what."""

from __future__ import annotations

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from simnet._engine.rows import ALL_ONES, Links, Rows, offsets
from simnet._runtime.files import PathLike
from simnet._typing import Array
from simnet.errors import InputError, ParameterError, UnknownIdError, check_choice, check_count
from simnet.interactions.ids import (
    Id,
    Ids,
    as_list,
    encode_ids,
    find,
    id_text,
    locate,
    locate_one,
    unknown_error,
)
from simnet.interactions.reading.columns import Column
from simnet.interactions.reading.formats import read_table
from simnet.interactions.reading.labels import Labels, read_labels
from simnet.interactions.reading.pairs import Pairs, Reading, make_pairs, pair_keys
from simnet.interactions.reading.records import Records, read_records
from simnet.interactions.reading.sources import open_ratings
from simnet.interactions.reading.structures import graph_records, matrix_records
from simnet.interactions.reading.table import frame_table
from simnet.interactions.reading.wide import from_wide

if TYPE_CHECKING:
    import networkx as nx

# Times in this range are taken for seconds since 1970.
_USUAL_SECONDS = (1e8, 1e10)


@dataclass(frozen=True, eq=False, repr=False)
class Interactions:
    """Users, items and the links between them. It never changes: filters return a new one.

    Make one with `read_interactions`, `from_frame`, `from_matrix` or `from_graph`.

    Attributes
    ----------
    users, items : pandas.Index
        The ids, in ascending order. Those seen only in low ratings are included.
    labels : pandas.Series or None
        A label for each item, by id. An item that was given none is labelled with its id.
    """

    _users: pd.Index
    _items: pd.Index
    pairs: Pairs
    _reading: Reading
    _labels: pd.Series | None = None
    # Set on a copy, whose one owner may keep and edit its matrix.
    _keeps_matrix: bool = field(default=False, init=False)

    def __post_init__(self) -> None:
        # Models, splits and folds share these arrays.
        plain = [ids for ids in (self._users, self._items) if isinstance(ids.dtype, np.dtype)]
        for array in (*self.pairs, *(np.asarray(ids.array) for ids in plain)):
            if array is not None:
                array.setflags(write=False)

    @property
    def users(self) -> pd.Index:
        """The users' ids, in ascending order."""
        return self._users.view()

    @property
    def items(self) -> pd.Index:
        """The items' ids, in ascending order."""
        return self._items.view()

    @property
    def labels(self) -> pd.Series | None:
        """A label for each item, by id."""
        return None if self._labels is None else self._labels.copy()

    @property
    def reading(self) -> Reading:
        """How the rows became links."""
        return deepcopy(self._reading)

    def copy(self) -> Interactions:
        """An independent copy, which keeps its `matrix` and any edits to it."""
        copied = replace(self)
        object.__setattr__(copied, "_keeps_matrix", True)
        return copied

    @classmethod
    def _from_records(cls, records: Records, min_rating: float | None) -> Interactions:
        data = cls(records.users, records.items, *make_pairs(records, min_rating))
        return data.with_labels(records.labels) if records.labels else data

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
        format: str = "table",
        dayfirst: bool | None = None,
    ) -> Interactions:
        """Read a pandas, Polars or Arrow frame. The options are those of `read_interactions`."""
        check_choice("format", format, ("table", "wide"))
        choices = dict(user=user, item=item, rating=rating, count=count, timestamp=timestamp)
        table, has_cut = frame_table(frame), min_rating is not None
        if format == "wide":
            table, choices = from_wide(table, choices)
        records = read_records(table, choices, has_cut=has_cut, dayfirst=dayfirst, trim=False)
        return cls._from_records(records, min_rating).with_labels(labels)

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
        """Read a users x items matrix, sparse or dense. Ids are a frame's, or 0, 1, 2, ...

        Each positive entry is a link. If the entries are ratings, give `min_rating`: the
        others are then remembered as low ratings. A zero is no entry.
        """
        records = matrix_records(matrix, users, items)
        return cls._from_records(records, min_rating).with_labels(labels)

    @classmethod
    def from_graph(
        cls, graph: nx.Graph, users: Iterable[Id] | None = None, *, min_rating: float | None = None
    ) -> Interactions:
        """Read a bipartite graph whose user nodes are `users`, or those with ``bipartite=0``.

        The edge attributes ``rating``, ``count`` and ``timestamp`` and the items' ``label``
        are read too. Nodes ``("user", 1)`` and ``("item", 1)`` give their second part as id.
        """
        records = graph_records(graph, users)
        if min_rating is None and records.values is not None:
            min_rating = graph.graph.get("min_rating")
        return cls._from_records(records, min_rating)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of users and of items."""
        return len(self.users), len(self.items)

    def _rows(self, chosen: Array | slice) -> Rows:
        counts = np.bincount(self.pairs.user_at[chosen], minlength=len(self.users))
        indices = np.require(self.pairs.item_at[chosen], np.int32, ["C", "W"]).view(np.uint32)
        return Rows(offsets(counts), indices, ALL_ONES, len(self.items))

    @cached_property
    def rated(self) -> Rows:
        """Every pair, low ratings included, in the form that the engine computes on."""
        return self._rows(slice(None))

    @cached_property
    def links(self) -> Links:
        """The links, in the form that the engine computes on."""
        rows = self.rated if self.pairs.is_link.all() else self._rows(self.pairs.is_link)
        return Links(rows, rows.transposed())

    @property
    def matrix(self) -> sp.csr_array:
        """The links as a new users x items CSR array of ones."""
        return self._kept_matrix if self._keeps_matrix else self._new_matrix()

    @cached_property
    def _kept_matrix(self) -> sp.csr_array:
        return self._new_matrix()

    def _new_matrix(self) -> sp.csr_array:
        rows = self.links.rows
        return rows._replace(indptr=rows.indptr.copy(), indices=rows.indices.copy()).to_csr()

    @property
    def n_links(self) -> int:
        """The number of links."""
        return int(np.count_nonzero(self.pairs.is_link))

    @property
    def user_degrees(self) -> pd.Series:
        """Each user's number of links."""
        return pd.Series(self.links.rows.lengths, self.users.rename("user"), name="degree")

    @property
    def item_degrees(self) -> pd.Series:
        """Each item's number of links."""
        return pd.Series(self.links.columns.lengths, self.items.rename("item"), name="degree")

    def titles(self, item_positions: Array) -> list[str]:
        """The labels of the items at these positions, or their ids as text."""
        names = self.items if self.labels is None else self.labels.array
        return [str(name) for name in names.take(item_positions).tolist()]

    def find_items(self, wanted: Ids) -> tuple[Array, UnknownIdError | None]:
        """The known items' positions, by id or else by label, and the error for any others."""
        listed = as_list(wanted)
        positions = find(self.items, listed)
        if self.labels is not None and (others := np.flatnonzero(positions < 0)).size:
            texts = [id_text(listed[at]) for at in others]
            named = self.labels[self.labels.isin(texts)]
            if (shared := named[named.duplicated(keep=False)]).size:
                ids = shared.index[shared == shared.iloc[0]].tolist()
                raise UnknownIdError(
                    f"{shared.iloc[0]!r} labels several items. Give an id of {ids[:9]}."
                )
            by_label = dict(zip(named.tolist(), find(self.items, named.index), strict=True))
            positions[others] = [by_label.get(text, -1) for text in texts]
        unknown = [listed[at] for at in np.flatnonzero(positions < 0)]
        error = unknown_error(self.items, unknown, "item", self.labels) if unknown else None
        return positions[positions >= 0], error

    def locate_items(self, wanted: Ids) -> Array:
        """The positions of items given by id or by label. An unknown one is an error."""
        positions, error = self.find_items(wanted)
        if error:
            raise error
        return positions

    def shared_items(self, item_positions: Array, user_position: int) -> Array:
        """Those of the items that this user likes too, the rarest first: they say the most."""
        (rows, columns), own = self.links, item_positions
        shared = np.intersect1d(own, rows.row(user_position), assume_unique=True)
        return shared[
            np.argsort(columns.indptr[shared + 1] - columns.indptr[shared], kind="stable")
        ]

    def item_frame(self, item_positions: Array, **columns: Any) -> pd.DataFrame:
        """A table of the items at these positions, their labels if any, and more `columns`."""
        labels = {} if self.labels is None else {"label": self.labels.array.take(item_positions)}
        return pd.DataFrame({"item": self.items.take(item_positions), **labels, **columns})

    def history(self, user: Id) -> pd.DataFrame:
        """The items that `user` has rated, and whether each is a link. Times show as dates."""
        at = locate_one(self.users, user, "user")
        table = self._frame(np.arange(*self.rated.indptr[at : at + 2])).drop(columns="user")
        if "timestamp" in table and table["timestamp"].dropna().between(*_USUAL_SECONDS).all():
            table["timestamp"] = pd.to_datetime(table["timestamp"], unit="s")
        return table

    def to_frame(self, *, low_ratings: bool = False) -> pd.DataFrame:
        """One row for each link. With `low_ratings`, those too, and a column ``link``."""
        if low_ratings:
            return self._frame(np.arange(len(self.pairs.is_link)))
        return self._frame(np.flatnonzero(self.pairs.is_link)).drop(columns="link")

    def _frame(self, chosen: Array) -> pd.DataFrame:
        pairs = self.pairs.take(chosen)
        columns = {str(self.reading.value_name): pairs.values, "timestamp": pairs.times}
        present = {name: column for name, column in columns.items() if column is not None}
        frame = self.item_frame(pairs.item_at, **present, link=pairs.is_link)
        frame.insert(0, "user", self.users.take(pairs.user_at))
        return frame

    def with_labels(self, labels: Labels | None) -> Interactions:
        """The same data with item labels, from a file, a frame, a Series or a mapping."""
        if labels is None:
            return self
        known, ids = read_labels(labels), [id_text(item) for item in self.items.tolist()]
        if not any(item in known for item in ids):
            raise InputError(
                f"No label matches an item: the labels are for ids such as {list(known)[:3]}, "
                f"and the items are such as {ids[:3]}."
            )
        titles = [known.get(item, item) for item in ids]
        return replace(self, _labels=pd.Series(titles, self.items.rename("item"), name="label"))

    def with_pairs(self, chosen: Array, how: str) -> Interactions:
        """The same users and items, with only the `chosen` entries of `pairs`."""
        reading = replace(self.reading, repeats=0, rows_without_id=0)
        reading = replace(reading, notes=[*reading.notes, how])
        return replace(self, pairs=self.pairs.take(chosen), _reading=reading)

    def _restricted(self, users: Array, items: Array, how: str) -> Interactions:
        kept = self.with_pairs(users[self.pairs.user_at] & items[self.pairs.item_at], how)
        if not kept.pairs.is_link.any():
            raise ParameterError(f"No link is left after keeping {how}. Ask for less.")
        pairs = kept.pairs._replace(
            user_at=(np.cumsum(users, dtype=np.int32) - 1)[kept.pairs.user_at],
            item_at=(np.cumsum(items, dtype=np.int32) - 1)[kept.pairs.item_at],
        )
        labels = None if self.labels is None else self.labels[items]
        return Interactions(self.users[users], self.items[items], pairs, kept.reading, labels)

    def filter(
        self, *, min_user_degree: int = 0, min_item_degree: int = 0, min_item_ratings: int = 0
    ) -> Interactions:
        """Drop users and items with too few links, again and again until all have enough.

        `min_item_ratings` counts low ratings too, as Gan's sampling does.
        """
        limits = dict(
            min_user_degree=min_user_degree,
            min_item_degree=min_item_degree,
            min_item_ratings=min_item_ratings,
        )
        how = ", ".join(f"{name}={at}" for name, at in limits.items() if check_count(name, at, 0))
        user_at, item_at, is_link, *_ = self.pairs
        alive = np.ones(len(is_link), bool)
        while True:
            linked, (height, width) = alive & is_link, self.shape
            users = np.bincount(user_at[linked], minlength=height) >= min_user_degree
            items = np.bincount(item_at[linked], minlength=width) >= min_item_degree
            items &= np.bincount(item_at[alive], minlength=width) >= min_item_ratings
            left = alive & users[user_at] & items[item_at]
            if np.array_equal(left, alive):
                return self._restricted(users, items, how) if how else self
            alive = left

    def select_users(self, users: Ids) -> Interactions:
        """Only these users, and all the items."""
        chosen = np.zeros(len(self.users), bool)
        chosen[locate(self.users, users, "user")] = True
        how = f"{chosen.sum():,} of {len(chosen):,} users"
        return self._restricted(chosen, np.ones(len(self.items), bool), how)

    def sample_users(self, n: int, seed: int = 0) -> Interactions:
        """A random sample of `n` users, the same for the same `seed`."""
        if check_count("n", n) > len(self.users):
            raise ParameterError(f"Cannot sample {n:,} users: there are {len(self.users):,}.")
        random = np.random.default_rng(check_count("seed", seed, 0))
        return self.select_users(self.users[random.choice(len(self.users), n, replace=False)])

    def summary(self) -> str:
        """The size of the data, the rule that made the links, and what became of every row."""
        reading, links = self.reading, self.n_links
        low = len(self.pairs.is_link) - links
        rows = links + low + reading.repeats + reading.rows_without_id
        lines = [
            f"{len(self.users):,} users, {len(self.items):,} items, {links:,} links",
            reading.rule,
            f"{rows:,} rows: {links:,} links, {low:,} low {reading.value_name or 'rating'}s, "
            f"{reading.repeats:,} repeats, {reading.rows_without_id:,} with no id",
        ]
        return "\n  ".join(lines + reading.notes)

    def __repr__(self) -> str:
        return f"Interactions: {self.summary()}"


def check_data(data: object) -> Interactions:
    """Return `data`, or say how to make `Interactions` of it."""
    if not isinstance(data, Interactions):
        raise InputError(
            f"Expected Interactions, got {type(data).__name__}. Use sn.read_interactions(path), "
            "or sn.Interactions.from_frame, from_matrix or from_graph."
        )
    return data


def on_one_catalogue(
    first: Interactions, second: Interactions
) -> tuple[Interactions, Interactions]:
    """Both sets of data, over the union of their users and of their items."""
    if first.users.equals(second.users) and first.items.equals(second.items):
        return first, second
    users, user_at = encode_ids(first.users.append(second.users))
    items, item_at = encode_ids(first.items.append(second.items))
    titles = [data.labels for data in (second, first) if data.labels is not None]

    def moved(data: Interactions, user_offset: int, item_offset: int) -> Interactions:
        rows = user_at[data.pairs.user_at + user_offset]
        columns = item_at[data.pairs.item_at + item_offset]
        order = np.argsort(pair_keys(rows, columns, len(items)), kind="stable")
        pairs = data.pairs._replace(user_at=rows, item_at=columns).take(order)
        wide = Interactions(users, items, pairs, data.reading)
        return wide.with_labels(pd.concat(titles) if titles else None)

    return moved(first, 0, 0), moved(second, *first.shape)


def read_interactions(
    path: PathLike,
    *,
    min_rating: float | None = None,
    labels: Labels | None = None,
    user: Column = None,
    item: Column = None,
    rating: Column = None,
    count: Column = None,
    timestamp: Column = None,
    format: str = "table",
    encoding: str | None = None,
    sheet: str | None = None,
    dayfirst: bool | None = None,
) -> Interactions:
    """Read who liked what from a file, an archive or a folder.

    Parameters
    ----------
    min_rating
        The lowest rating, or total count, that makes a link. By default a rating needs 60% of
        the highest one, and a count must be positive.
    labels
        Item titles: a file, a frame, a Series or a mapping. A MovieLens archive brings its own.
    user, item, rating, count, timestamp
        Columns, by name or by position from 0. They are found when left out. False says that
        there is no such column.
    format
        ``"table"`` (a pair on each row), ``"adjacency"`` (a user, then their items) or
        ``"wide"`` (a column for each item).
    encoding, sheet, dayfirst
        For when the text encoding, the workbook's sheet or the order of dates is unclear.
    """
    choices = dict(user=user, item=item, rating=rating, count=count, timestamp=timestamp)
    given = [name for name in choices.values() if isinstance(name, str) and not name.isdecimal()]
    sources, packed_titles = open_ratings(path)
    table = read_table(sources, format, given=given, encoding=encoding, sheet=sheet)
    del sources
    options = choices | {"format": None if format == "table" else format, "dayfirst": dayfirst}
    if format == "wide":
        table, choices = from_wide(table, choices)
    records = read_records(
        table, choices, has_cut=min_rating is not None, dayfirst=dayfirst, trim=True
    )
    del table
    if labels is None and packed_titles:
        labels = read_labels(packed_titles)
    data = Interactions._from_records(records, min_rating)
    chosen = {name: value for name, value in options.items() if value is not None}
    return replace(data, _reading=replace(data.reading, options=chosen)).with_labels(labels)
