"""The pairs and events of some data, and the operations on them that filters and splits use."""

from __future__ import annotations

from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from simnet._engine.rows import ALL_ONES, Links, Rows, offsets
from simnet._typing import Array
from simnet.errors import ParameterError
from simnet.interactions.attributes import without
from simnet.interactions.catalogue import Catalogue
from simnet.interactions.events import Events, Pairs, order_by_pair, pairs_of_events
from simnet.interactions.rule import Reading, scale_of, with_scale


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LinkedData(Catalogue):
    """What `Interactions` holds. Models, splits and folds share it, so its arrays are read-only."""

    pairs: Pairs
    _events: Events | None
    _reading: Reading
    # What a split says about its parts.
    _held_out: str | None = None
    _repeats: bool = False
    _candidates: Array | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for array in (*self.pairs, *(self._events or ()), self._candidates):
            if array is not None:
                array.setflags(write=False)

    @property
    def events(self) -> Events | None:
        """Every dated rating, purchase or return, as read-only arrays.

        ``to_frame(events=True)`` gives the same as a table.

        Returns
        -------
        Events or None
            The arrays ``user_at``, ``item_at``, ``values``, ``times`` and ``rows``, ordered by
            user, item and time. None if the data has no times.

        Examples
        --------
        >>> import simnet as sn
        >>> data = sn.datasets.sample()
        >>> latest = data.events.in_order()[-1]
        >>> bool(data.events.times[latest] == data.events.times.max())
        True
        """
        return self._events

    @property
    def has_dates(self) -> bool:
        """Whether the times are dates, and not just numbers in an unknown unit.

        Returns
        -------
        bool
            If true, ``events.times`` are seconds since 1970.

        Examples
        --------
        >>> import simnet as sn
        >>> sn.datasets.sample().has_dates
        True
        """
        return self._reading.has_dates

    @property
    def reading(self) -> Reading:
        """How the rows became links. `summary` says the same in words.

        Returns
        -------
        Reading
            Its fields include ``rule``, ``value_name``, ``min_rating`` and ``notes``.

        Examples
        --------
        >>> import simnet as sn
        >>> sn.datasets.sample().reading.min_rating
        3.0
        """
        return deepcopy(self._reading)

    @property
    def n_links(self) -> int:
        """The number of links.

        Returns
        -------
        int

        Examples
        --------
        >>> import simnet as sn
        >>> data = sn.datasets.sample()
        >>> data.n_links == len(data.to_frame())
        True
        """
        return int(np.count_nonzero(self.pairs.is_link))

    @property
    def held_out(self) -> str | None:
        """Which links a split took out of this training part.

        Returns
        -------
        {"random", "last", None}
            Links from any time, or each user's last ones. None if the part holds everything up
            to some time, as plain data does.

        Examples
        --------
        >>> import simnet as sn
        >>> sn.splits.holdout(sn.datasets.sample()).train.held_out
        'random'
        """
        return self._held_out

    @property
    def repeats(self) -> bool:
        """Whether this test part also counts links that the training part already has.

        Returns
        -------
        bool

        Examples
        --------
        >>> import simnet as sn
        >>> sn.splits.by_time(sn.datasets.sample(), repeats=True).test.repeats
        True
        """
        return self._repeats

    @property
    def candidates(self) -> Array | None:
        """The only items that are ranked when this test part is evaluated.

        Returns
        -------
        numpy.ndarray or None
            Ascending positions in `items`, or None for all the items.

        Examples
        --------
        >>> import simnet as sn
        >>> test = sn.splits.cold_items(sn.datasets.sample(), 0.1).test
        >>> len(test.items[test.candidates])
        30
        """
        return self._candidates

    def _rows(self, chosen: Array | slice) -> Rows:
        counts = np.bincount(self.pairs.user_at[chosen], minlength=len(self._users))
        indices = np.require(self.pairs.item_at[chosen], np.int32, ["C", "W"]).view(np.uint32)
        return Rows(offsets(counts), indices, ALL_ONES, len(self._items))

    @cached_property
    def rated(self) -> Rows:
        """Every pair, low ratings included, in the form that the engine computes on."""
        return self._rows(slice(None))

    @cached_property
    def links(self) -> Links:
        """The links, in the form that the engine computes on."""
        rows = self.rated if self.pairs.is_link.all() else self._rows(self.pairs.is_link)
        return Links(rows, rows.transposed())

    def shared_items(self, item_positions: Array, user_position: int) -> Array:
        """Those of the items that this user likes too, the rarest first: they say the most."""
        rows, columns = self.links
        shared = np.intersect1d(item_positions, rows.row(user_position), assume_unique=True)
        degrees = columns.indptr[shared + 1] - columns.indptr[shared]
        return shared[np.argsort(degrees, kind="stable")]

    def _with_contents(self, pairs: Pairs, events: Events | None, **changes: Any) -> Self:
        if events is not None and len(events.rows) == len(pairs.is_link):
            # With no repeat, the events need no arrays of their own but `rows`.
            assert pairs.times is not None
            events = Events(pairs.user_at, pairs.item_at, pairs.values, pairs.times, events.rows)
        return replace(self, pairs=pairs, _events=events, **changes)

    def _part(self, pairs: Pairs, events: Events | None, reading: Reading, how: str) -> Self:
        """A part of the rows. What the source had left out is no longer counted."""
        repeats = 0 if events is None else len(events.rows) - len(pairs.is_link)
        notes = [*reading.notes, how] if how else reading.notes
        reading = replace(reading, repeats=repeats, rows_without_id=0, left_out={}, notes=notes)
        return self._with_contents(pairs, events, _reading=reading)

    def with_pairs(self, chosen: Array, how: str) -> Self:
        """The same users and items, with only the `pairs` where `chosen` is true."""
        events = self._events
        positions = np.flatnonzero(chosen)
        if events is not None and len(events.rows) > len(chosen):
            events = events.take(chosen[events.pair_at()])
        elif events is not None:
            events = events._replace(rows=events.rows.take(positions))  # the pairs hold the rest
        return self._part(self.pairs.take(positions), events, self._reading, how)

    def _with_events(self, chosen: Array, how: str, *, own_scale: bool = False) -> Self:
        """The same users and items, with the links that only the `chosen` events make.

        With `own_scale`, the default rule for links forgets the other events too.
        """
        assert self._events is not None
        events = self._events.take(chosen)
        reading = self._reading
        if own_scale and reading.scale and events.values is not None and len(events.values):
            assert self._events.values is not None
            if scale_of(events.values) != scale_of(self._events.values):
                reading = with_scale(reading, scale_of(events.values))
        pairs = pairs_of_events(events, reading.cut, reading.are_counts)
        return self._part(pairs, events, reading, how)

    def _moved(
        self, users: pd.Index, items: pd.Index, user_at: Array, item_at: Array, **changes: Any
    ) -> Self:
        """The same pairs among other ids. The old user ``u`` is now ``users[user_at[u]]``.

        An id that has no pair may be dropped, by the position -1. If the items change, `changes`
        must hold their labels.
        """
        pairs = self.pairs._replace(
            user_at=user_at[self.pairs.user_at], item_at=item_at[self.pairs.item_at]
        )
        events = self._events
        if events is not None:
            events = events._replace(
                user_at=user_at[events.user_at], item_at=item_at[events.item_at]
            )
        # Integers that become text change their order.
        if (users.dtype, items.dtype) != (self._users.dtype, self._items.dtype):
            pairs = pairs.take(order_by_pair(pairs.user_at, pairs.item_at))
            if events is not None:
                events = events.take(order_by_pair(events.user_at, events.item_at))
        candidates = None if self._candidates is None else np.sort(item_at[self._candidates])
        moved = {
            "_users": users,
            "_items": items,
            "_candidates": None if candidates is None else candidates[candidates >= 0],
        }
        return self._with_contents(pairs, events, **moved, **changes)

    def _restricted(self, users: Array, items: Array, how: str) -> Self:
        """Only the users and the items where these masks are true."""
        kept = self.with_pairs(users[self.pairs.user_at] & items[self.pairs.item_at], how)
        if not kept.pairs.is_link.any():
            raise ParameterError(f"No link is left after keeping {how}. Ask for less.")
        user_at = np.where(users, np.cumsum(users, dtype=np.int32) - 1, -1)
        item_at = np.where(items, np.cumsum(items, dtype=np.int32) - 1, -1)
        labels = None if self._labels is None else self._labels[items]
        return kept._moved(
            self._users[users],
            self._items[items],
            user_at,
            item_at,
            _labels=labels,
            _user_attributes=without(self._user_attributes, self._users[~users]),
            _item_attributes=without(self._item_attributes, self._items[~items]),
        )
