"""Events, one for each row of the source, and the (user, item) pairs that follow from them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from simnet._typing import Array

# Totals are rounded, so that 0.1 + 0.2 - 0.3 is no purchase in any order of rows.
_DECIMALS = 9


class Pairs(NamedTuple):
    """Every (user, item) pair that the data mentions, in ascending order.

    A pair's value is its latest rating or its total count. Its time is when it last became a
    link, or last stopped being one.
    """

    user_at: Array
    item_at: Array
    is_link: Array
    values: Array | None = None
    times: Array | None = None

    def take(self, chosen: Array | slice) -> Pairs:
        """The pairs at these positions, or where this mask is true."""
        return Pairs._make(_taken(self, chosen))


class Events(NamedTuple):
    """Every rating, purchase or return, ordered by user, then by item, then by time.

    Attributes
    ----------
    user_at, item_at : numpy.ndarray
        Positions in the data's ``users`` and ``items``.
    values : numpy.ndarray or None
        Each event's own rating or count.
    times : numpy.ndarray
        Seconds since 1970 if the data ``has_dates``, else the numbers as given. A blank is NaN,
        and counts as the earliest.
    rows : numpy.ndarray
        Numbers that rise in the order of the source's rows. They order events of equal times.
    """

    user_at: Array
    item_at: Array
    values: Array | None
    times: Array
    rows: Array

    def take(self, chosen: Array | slice) -> Events:
        """The events at these positions, or where this mask is true."""
        return Events._make(_taken(self, chosen))

    def pair_at(self) -> Array:
        """Each event's position in the data's ``pairs``."""
        return np.asarray(np.cumsum(_starts_pair(self.user_at, self.item_at)) - 1)

    def in_order(self) -> Array:
        """The events' positions from the earliest to the latest, and then by row."""
        return np.lexsort((self.rows, blanks_first(self.times)))


def has_repeats(events: Events | None, pairs: Pairs) -> bool:
    """Whether some pair has more than one event."""
    return events is not None and len(events.times) > len(pairs.is_link)


def _taken(columns: tuple[Array | None, ...], chosen: Array | slice) -> list[Array | None]:
    if isinstance(chosen, slice):
        return [None if column is None else column[chosen] for column in columns]
    positions = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
    return [None if column is None else column.take(positions) for column in columns]


def blanks_first(times: Array) -> Array:
    """The times, with minus infinity for each blank."""
    filled: Array = np.fmax(times, -np.inf)
    return filled


def pair_keys(user_at: Array, item_at: Array, items: int) -> Array:
    """One integer for each pair, which orders pairs by user and then by item."""
    keys = user_at.astype(np.int64)
    keys *= items
    keys += item_at
    return keys


def _starts_pair(user_at: Array, item_at: Array) -> Array:
    """Which of these ordered events is the first of its pair."""
    first = np.ones(len(user_at), bool)
    first[1:] = (user_at[1:] != user_at[:-1]) | (item_at[1:] != item_at[:-1])
    return first


def order_by_pair(user_at: Array, item_at: Array) -> Array:
    """The positions that order rows by user and item. The rows of one pair keep their order."""
    order = _order_or_all(user_at, item_at)
    return np.arange(len(user_at)) if isinstance(order, slice) else order


def _order_or_all(user_at: Array, item_at: Array) -> Array | slice:
    """As `order_by_pair`, but a slice for rows that are in order, so that they need no copy."""
    keys = pair_keys(user_at, item_at, int(item_at.max(initial=0)) + 1)
    if (keys[1:] >= keys[:-1]).all():
        return slice(None)
    row_bits = len(keys).bit_length()
    if int(keys.max()).bit_length() + row_bits > 63:
        return np.argsort(keys, kind="stable")
    # Sorting numbers is several times faster than sorting positions, so each key carries its own.
    keys <<= row_bits
    keys |= np.arange(len(keys))
    keys.sort()
    keys &= (1 << row_bits) - 1
    return keys


def ordered_events(events: Events, are_counts: bool) -> Events:
    """The events in the order that `Events` promises. It may reorder the given arrays."""
    events = events.take(_order_or_all(events.user_at, events.item_at))
    continues = ~_starts_pair(events.user_at, events.item_at)[1:]
    if not continues.any():
        return events
    # Within one moment, the highest rating comes last and purchases come before returns.
    times = blanks_first(events.times)
    if events.values is None:
        within_moment = np.zeros(len(times))
    else:
        within_moment = -events.values if are_counts else events.values
    same_moment = times[1:] == times[:-1]
    too_late = (times[1:] < times[:-1]) | (same_moment & (within_moment[1:] < within_moment[:-1]))
    # Most sources list a pair's events in order already, so only the other pairs are sorted.
    pair_at = events.pair_at()
    unsorted = np.zeros(pair_at[-1] + 1, bool)
    unsorted[pair_at[1:][continues & too_late]] = True
    moved = np.flatnonzero(unsorted[pair_at])
    order = moved[np.lexsort((within_moment[moved], times[moved], pair_at[moved]))]
    for column in (events.values, events.times, events.rows):
        if column is not None:
            column[moved] = column[order]
    return events


def _reaches(values: Array | None, cut: float, size: int) -> Array:
    return np.ones(size, bool) if values is None else values >= cut


def _running_totals(counts: Array, starts: Array) -> Array:
    """Each event's count plus those before it in its pair."""
    sizes = np.diff(starts, append=len(counts))
    if (counts == np.rint(counts)).all() and np.abs(counts).sum() < 2**53:
        # Whole numbers add up exactly, so one sum can run through all the pairs.
        totals = np.cumsum(counts)
        return np.asarray(totals - (totals[starts] - counts[starts]).repeat(sizes))
    by_pair = pd.Series(counts).groupby(np.arange(len(starts)).repeat(sizes))
    return np.asarray(by_pair.cumsum().round(_DECIMALS))


def pairs_of_events(events: Events, cut: float, are_counts: bool) -> Pairs:
    """The pairs of ordered events. The latest rating, or the total count, must reach `cut`."""
    user_at, item_at, values, times, _ = events
    first = _starts_pair(user_at, item_at)
    if first.all():
        # With no repeat, the pairs and the events share their arrays.
        return Pairs(user_at, item_at, _reaches(values, cut, len(first)), values, times)
    starts = np.flatnonzero(first)
    lasts = np.append(starts[1:], len(first)) - 1
    if values is not None and are_counts:
        values = _running_totals(values, starts)
    is_link = _reaches(values, cut, len(first))

    # A pair dates from when it became what it is, so a later play does not make it new.
    changes = first
    changes[1:] |= is_link[1:] != is_link[:-1]
    changed_at = np.flatnonzero(changes)
    since = np.fmin.reduceat(times, changed_at) if np.isnan(times).any() else times[changed_at]
    if len(changed_at) > len(starts):
        since = since[np.cumsum(changes)[lasts] - 1]
    return Pairs(user_at, item_at, is_link, values).take(lasts)._replace(times=since)


def pairs_of_rows(
    user_at: Array, item_at: Array, values: Array | None, cut: float, are_counts: bool
) -> Pairs:
    """The pairs of rows with no times. The highest rating, or the total, must reach `cut`."""
    order = _order_or_all(user_at, item_at)
    user_at = user_at[order]
    item_at = item_at[order]
    values = None if values is None else values[order]
    first = _starts_pair(user_at, item_at)
    if not first.all():
        starts = np.flatnonzero(first)
        user_at = user_at[starts]
        item_at = item_at[starts]
        if values is not None and are_counts:
            values = np.add.reduceat(values, starts).round(_DECIMALS)
        elif values is not None:
            values = np.maximum.reduceat(values, starts)
    return Pairs(user_at, item_at, _reaches(values, cut, len(user_at)), values)
