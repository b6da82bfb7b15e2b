"""Links and purchases in the order in which they happened."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simnet._engine.rows import offsets
from simnet._typing import Array
from simnet.errors import InputError
from simnet.interactions.data import Interactions
from simnet.interactions.dates import SECONDS_A_DAY, last_usual_time
from simnet.interactions.events import blanks_first, has_repeats, order_by_pair
from simnet.recommenders.query import Query

# The future that simnet learns to predict is this share of the events, the latest.
WINDOW_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Timeline:
    """Dated pairs of a user's row and an item's column, in order of user, then time, then item."""

    users: Array
    items: Array
    times: Array
    moments: Array  # the times' ranks, which may leave gaps
    shape: tuple[int, int]

    @classmethod
    def of(cls, users: Array, items: Array, times: Array, shape: tuple[int, int]) -> Timeline:
        """Put pairs that are in order of user and item in order of time. Undated ones go first."""
        undated = np.isnan(times)
        if undated.any():
            times = np.where(undated, 0.0 if undated.all() else np.nanmin(times), times)
        moments = _ranks(times)
        order = order_by_pair(users, moments)
        return cls(users[order], items[order], times[order], moments[order], shape)

    def keep(self, wanted: Array) -> Timeline:
        """Only the entries where `wanted` is true."""
        fields = (self.users, self.items, self.times, self.moments)
        users, items, times, moments = (values[wanted] for values in fields)
        return Timeline(users, items, times, moments, self.shape)

    @cached_property
    def starts(self) -> Array:
        """Where each user's entries start, and then where the last user's end."""
        return offsets(np.bincount(self.users, minlength=self.shape[0]))

    def is_new_visit(self) -> Array:
        """Which entries are the first of their user and moment."""
        is_new_user = np.diff(self.users, prepend=-1) > 0
        is_new_time = np.diff(self.times, prepend=-np.inf) != 0
        return np.asarray(is_new_user | is_new_time)

    def cut(self) -> float:
        """The time from which the latest tenth of the entries date. It is never the first time."""
        place = min(int((1 - WINDOW_SHARE) * len(self.times)), len(self.times) - 1)
        cut = np.partition(self.times, place)[place]
        later = self.times[self.times > self.times.min()]
        return float(max(cut, later.min()) if len(later) else np.inf)

    def window(self) -> float:
        """How long the latest tenth of the entries took: the unit in which ages are measured."""
        earlier = self.times[self.times < self.cut()]
        return float(self.times.max() - earlier.max()) or 1.0


def _ranks(times: Array) -> Array:
    """Each time's place among the distinct ones."""
    since_first = times - times.min(initial=np.inf)
    if since_first.max(initial=0) >= 2**32 or (since_first != np.floor(since_first)).any():
        return np.unique(times, return_inverse=True)[1]
    # Whole seconds, which are usual, sort several times faster.
    order = order_by_pair(since_first, np.zeros(len(times), np.int8))
    ranks = np.empty(len(times), np.intp)
    ranks[order] = np.cumsum(np.diff(since_first[order], prepend=0) > 0)
    return ranks


def decay(ages: Array, half_life: float) -> Array:
    """What is left at each age, of something that halves in every `half_life`."""
    # Smaller numbers would make the arithmetic slow, and count for nothing.
    return np.asarray(np.exp2(-np.minimum(ages / half_life, 60)))


def has_times(data: Interactions) -> bool:
    """Whether most links have a time, and not all the same one."""
    if data.pairs.times is None:
        return False
    times = data.pairs.times[data.pairs.is_link]
    dated = times[~np.isnan(times)]
    return bool(2 * len(dated) > len(times) and dated.min() < dated.max())


def require_times(data: Interactions, who: str) -> None:
    """Refuse data without usable times."""
    if not has_times(data):
        raise InputError(
            f"{who} needs timestamps that differ, and the data has none. Choose their column "
            "with timestamp=."
        )


def _without_strays(data: Interactions, times: Array) -> Array:
    """The times, with the data's strays moved back, so that one typo does not make all else old."""
    every_time = times if data.events is None else data.events.times
    return np.asarray(np.minimum(times, last_usual_time(every_time)))


def link_timeline(data: Interactions) -> Timeline:
    """Each link, at the time when it became one."""
    links = data.pairs.take(data.pairs.is_link)
    assert links.times is not None
    times = _without_strays(data, links.times)
    return Timeline.of(links.user_at, links.item_at, times, data.shape)


def _occasions(
    data: Interactions, users: Array, items: Array, times: Array, height: int
) -> Timeline:
    """These events, in order of user, item and time, with a pair counted once a day.

    If the unit of time is unknown, it is once a moment.
    """
    days = blanks_first(np.floor(times / SECONDS_A_DAY) if data.has_dates else times)
    is_first = np.ones(len(users), bool)
    is_first[1:] = (users[1:] != users[:-1]) | (items[1:] != items[:-1]) | (days[1:] != days[:-1])
    shape = (height, len(data.items))
    return Timeline.of(users[is_first], items[is_first], times[is_first], shape)


def purchase_timeline(data: Interactions) -> Timeline:
    """Every occasion on which a user took an item that they have a link to."""
    events = data.events
    assert events is not None
    if not has_repeats(events, data.pairs):
        return link_timeline(data)
    counted = data.pairs.is_link[events.pair_at()]
    if events.values is not None:
        counted &= (
            events.values > 0 if data.reading.are_counts else events.values >= data.reading.cut
        )
    events = events.take(counted)
    times = _without_strays(data, events.times)
    return _occasions(data, events.user_at, events.item_at, times, len(data.users))


def history_timeline(data: Interactions, query: Query, undated: float = 0.0) -> Timeline:
    """A newcomer's purchases. If none has a date, they all take the time `undated`."""
    items, times = query.events or (query.links.indices, np.full(query.links.size, np.nan))
    if np.isnan(times).all():
        times = np.full(len(times), undated)
    order = np.lexsort((blanks_first(times), items))
    users = np.zeros(len(items), np.int32)
    return _occasions(data, users, items[order].astype(np.int32), times[order], height=1)


def first_purchases(purchases: Timeline) -> Timeline:
    """One user's purchases, less the repeats."""
    _, firsts = np.unique(purchases.items, return_index=True)
    return purchases.keep(np.sort(firsts))
