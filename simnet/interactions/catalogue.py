"""The users and the items of some data, and what is known about them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from simnet._typing import Array
from simnet.errors import InputError, UnknownIdError
from simnet.interactions.attributes import aligned
from simnet.interactions.ids import Ids, as_list, composed, find, id_key, unknown_error


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Catalogue:
    """The ids, labels and attributes of `Interactions`. It hands out copies or read-only views."""

    _users: pd.Index
    _items: pd.Index
    _labels: pd.Series | None = None
    _user_attributes: pd.DataFrame | None = None
    _item_attributes: pd.DataFrame | None = None

    def __post_init__(self) -> None:
        for ids in (self._users, self._items):
            if isinstance(ids.dtype, np.dtype):
                np.asarray(ids.array).setflags(write=False)

    @property
    def users(self) -> pd.Index:
        """The users' ids, in ascending order. Those with no link are included.

        Returns
        -------
        pandas.Index
            Integers if every id is a plain integer, else text.

        Examples
        --------
        >>> import simnet as sn
        >>> sn.datasets.sample().users[:3].tolist()
        [1, 2, 3]
        """
        return self._users.view()

    @property
    def items(self) -> pd.Index:
        """The items' ids, in ascending order. Those with no link are included.

        Returns
        -------
        pandas.Index
            Integers if every id is a plain integer, else text.

        Examples
        --------
        >>> import simnet as sn
        >>> len(sn.datasets.sample().items)
        300
        """
        return self._items.view()

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of users and of items.

        Returns
        -------
        tuple of int

        Examples
        --------
        >>> import simnet as sn
        >>> sn.datasets.sample().shape
        (400, 300)
        """
        return len(self._users), len(self._items)

    @property
    def labels(self) -> pd.Series | None:
        """A label for each item. An item that was given none is labelled with its id.

        Returns
        -------
        pandas.Series or None
            The labels by id, or None if no item has one.

        Examples
        --------
        >>> import simnet as sn
        >>> sn.datasets.sample().labels[1]
        'The Last Comet (Space)'
        """
        return None if self._labels is None else self._labels.copy()

    @property
    def user_attributes(self) -> pd.DataFrame | None:
        """What `with_attributes` was told about the users.

        Returns
        -------
        pandas.DataFrame or None
            A new table with a row for each of `users`, by id. Tags are lists, vectors are
            arrays, and what is not known is missing.

        Examples
        --------
        >>> import simnet as sn
        >>> data = sn.datasets.sample().with_attributes(users={"age": {1: 31, 2: 45}})
        >>> data.user_attributes["age"][:3].tolist()
        [31, 45, <NA>]
        """
        table = self._user_attributes
        return None if table is None else aligned(table, self._users.rename("user"))

    @property
    def item_attributes(self) -> pd.DataFrame | None:
        """What `with_attributes` was told about the items.

        Returns
        -------
        pandas.DataFrame or None
            A new table with a row for each of `items`, as in `user_attributes`.

        Examples
        --------
        >>> import simnet as sn
        >>> data = sn.datasets.sample().with_attributes(items={"genres": {1: "Space|Crime"}})
        >>> data.item_attributes.loc[1, "genres"]
        ['Space', 'Crime']
        """
        table = self._item_attributes
        return None if table is None else aligned(table, self._items.rename("item"))

    def titles(self, item_positions: Array) -> list[str]:
        """The labels of the items at these positions, or their ids as text."""
        names = self._items if self._labels is None else self._labels.array
        return [str(name) for name in names.take(item_positions).tolist()]

    def find_items(self, wanted: Ids) -> tuple[Array, UnknownIdError | None]:
        """The known items' positions, by id or else by label, and the error for any others."""
        listed = as_list(wanted)
        positions = find(self._items, listed)
        others = np.flatnonzero(positions < 0)
        if self._labels is not None and others.size:
            positions[others] = _find_labels(self._labels, [id_key(listed[at]) for at in others])
        unknown = [listed[at] for at in np.flatnonzero(positions < 0)]
        error = unknown_error(self._items, unknown, "item", self._labels) if unknown else None
        return positions[positions >= 0], error

    def locate_items(self, wanted: Ids) -> Array:
        """The positions of items given by id or by label. An unknown one is an error."""
        positions, error = self.find_items(wanted)
        if error:
            raise error
        return positions

    def item_frame(self, item_positions: Array, **columns: Any) -> pd.DataFrame:
        """A table of the items at these positions, their labels if any, and more `columns`."""
        labels = {} if self._labels is None else {"label": self._labels.array.take(item_positions)}
        return pd.DataFrame({"item": self._items.take(item_positions), **labels, **columns})

    def _given_labels(self) -> dict[str, str]:
        """The labels that say more than the id, under the key of that id."""
        if self._labels is None:
            return {}
        keys = map(id_key, self._items.tolist())
        labelled = zip(keys, self._labels.tolist(), strict=True)
        return {key: label for key, label in labelled if label != key}


def _find_labels(labels: pd.Series, texts: list[str]) -> list[int]:
    """The position of the one item that has each label, or -1."""
    if not all(text.isascii() for text in texts):
        labels = labels.map(composed)
    positions = np.flatnonzero(labels.isin(texts))
    named = labels.iloc[positions]
    shared = named[named.duplicated(keep=False)]
    if shared.size:
        ids = shared.index[shared == shared.iloc[0]].tolist()
        raise UnknownIdError(f"{shared.iloc[0]!r} labels several items. Give an id of {ids[:9]}.")
    by_label = dict(zip(named.tolist(), positions.tolist(), strict=True))
    return [by_label.get(text, -1) for text in texts]


def labels_of(items: pd.Index, known: Mapping[str, str]) -> pd.Series | None:
    """A label for each item, from those `known` under the keys of their ids, if there are any."""
    if not known:
        return None
    keys = map(id_key, items.tolist())
    return pd.Series([known.get(key, key) for key in keys], items.rename("item"), name="label")


def check_labels(items: pd.Index, known: Mapping[str, str]) -> None:
    """Refuse labels that are for other items altogether."""
    if not any(id_key(item) in known for item in items):
        raise InputError(
            f"No label matches an item: the labels are for ids such as {list(known)[:3]}, "
            f"and the items are such as {[id_key(item) for item in items[:3]]}."
        )


def attributes_of(catalogue: Catalogue, kind: str, ids: pd.Index) -> pd.DataFrame | None:
    """The attributes of just these users or items."""
    table = catalogue._user_attributes if kind == "user" else catalogue._item_attributes
    return None if table is None else aligned(table, ids)
