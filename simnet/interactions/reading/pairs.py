"""Merge repeated records into pairs, and decide which pairs are links."""

from __future__ import annotations

import math
import warnings
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simnet._typing import Array
from simnet.errors import InputError, SimnetWarning, check_number
from simnet.interactions.reading.records import Records
from simnet.interactions.reading.values import HIGHEST_USUAL_RATING

LIKED_SHARE_OF_SCALE = 0.6
_FEWEST_LIKED = 0.03
_ANY_COUNT = math.ulp(0)


class Pairs(NamedTuple):
    """Every (user, item) pair that the data mentions, in ascending order."""

    user_at: Array
    item_at: Array
    is_link: Array
    values: Array | None = None
    times: Array | None = None

    def take(self, chosen: Array) -> Pairs:
        return Pairs._make(None if column is None else column[chosen] for column in self)


@dataclass(frozen=True)
class Reading:
    """How rows became links. Every row is a link, a low value, a repeat or a row with no id."""

    rule: str
    value_name: str | None = None  # "rating", "count" or None
    min_rating: float | None = None
    repeats: int = 0
    rows_without_id: int = 0
    notes: list[str] = field(default_factory=list)
    # The columns and the format that the user chose, for reading a test file in the same way.
    options: dict[str, Any] = field(default_factory=dict)


def pair_keys(user_at: Array, item_at: Array, items: int) -> Array:
    """One integer for each pair, which orders pairs by user and then by item."""
    return user_at.astype(np.int64) * items + item_at


def _merge(records: Records, cut: float) -> Pairs:
    """One pair for all its records. A value of at least `cut` makes it a link."""
    keys = pair_keys(records.user_at, records.item_at, len(records.items))
    values, times = records.values, records.times
    is_link = np.ones(len(keys), bool) if values is None else values >= cut
    rows = Pairs(records.user_at, records.item_at, is_link, values, times)
    if (keys[1:] > keys[:-1]).all():
        return rows
    order = np.argsort(keys)
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    if len(starts) == len(keys):
        return rows.take(order)
    if times is not None:
        # Within one moment, the highest rating comes last and purchases come before returns.
        by_value = [] if values is None else [-values if records.are_counts else values]
        order = np.lexsort((*by_value, np.nan_to_num(times, nan=-np.inf), keys))
    rows, sizes = rows.take(order), np.diff(starts, append=len(keys))
    if rows.values is not None and (records.are_counts or times is None):
        by_pair = pd.Series(rows.values).groupby(np.arange(len(starts)).repeat(sizes))
        # Rounded, so that 0.1 + 0.2 - 0.3 is no purchase in any order of rows.
        so_far = (by_pair.cumsum().round(9) if records.are_counts else by_pair.cummax()).to_numpy()
        rows = rows._replace(values=so_far, is_link=so_far >= cut)
    pairs = rows.take(starts + sizes - 1)
    if rows.times is None:
        return pairs
    # A pair dates from when it became what it is. Else a later play would move it out of the past.
    unlike = np.where(rows.is_link != pairs.is_link.repeat(sizes), np.arange(len(keys)), -1)
    settled = np.arange(len(keys)) > np.maximum.reduceat(unlike, starts).repeat(sizes)
    return pairs._replace(times=np.fmin.reduceat(np.where(settled, rows.times, np.nan), starts))


def _default_cut(ratings: Array) -> tuple[float, str]:
    highest = float(ratings.max())
    if highest <= 0:
        raise InputError(
            f"The highest rating is {highest:g}. Give min_rating= to say what a like is."
        )
    zeros = np.count_nonzero(ratings == 0)
    if highest > 1 and zeros and zeros >= np.unique(ratings, return_counts=True)[1].max():
        raise InputError(
            f"0 is the commonest rating ({zeros / len(ratings):.0%} of rows) on a scale up to "
            f"{highest:g}, so it may mean 'not rated'. Give min_rating=0 to keep every row, or "
            f"min_rating={LIKED_SHARE_OF_SCALE * highest:g} to keep only high ratings."
        )
    # One typo, or a code such as 99, would otherwise set the scale and leave few other links.
    liked = ratings >= LIKED_SHARE_OF_SCALE * highest
    rest = ratings[~liked].max(initial=0)
    apart = highest > HIGHEST_USUAL_RATING >= rest > 0 and ratings[liked].min() > 2 * rest
    if liked.mean() < (0.5 if apart else _FEWEST_LIKED) and rest > 0:
        raise InputError(
            f"Most ratings go up to {rest:g}, but {liked.sum():,} are as high as {highest:g}. "
            "Correct those, or give min_rating= to say what a like is."
        )
    why = f" ({LIKED_SHARE_OF_SCALE:.0%} of the highest rating, {highest:g})"
    return float(f"{LIKED_SHARE_OF_SCALE * highest:.12g}"), why


def make_pairs(records: Records, min_rating: float | None) -> tuple[Pairs, Reading]:
    """Apply the rule for links.

    Of repeated ratings the latest counts, and of those equally late the highest; counts add up.
    """
    if min_rating is not None:
        min_rating = check_number("min_rating", min_rating)
    name, cut = None, _ANY_COUNT
    if records.values is None:
        rule = "every row is a link (no rating or count column)"
        if min_rating is not None:
            rule, min_rating = f"{rule}; min_rating has no effect", None
            warnings.warn(f"{rule[0].upper()}{rule[1:]}.", SimnetWarning, stacklevel=4)
    elif records.are_counts and min_rating is None:
        name, rule = "count", "a link is a pair whose counts add up to more than 0"
    else:
        name, why = "count" if records.are_counts else "rating", ""
        if min_rating is None:
            min_rating, why = _default_cut(records.values)
        rule, cut = f"a link is a {name} of {min_rating:g} or more{why}", min_rating
    pairs = _merge(records, cut)
    if min_rating is not None and pairs.values is not None and cut > pairs.values.max():
        raise InputError(
            f"No {name} reaches min_rating={cut:g}: the highest is {pairs.values.max():g}."
        )
    if not pairs.is_link.any():
        raise InputError(f"The data has no links: {rule}.")
    repeats = len(records.user_at) - len(pairs.user_at)
    return pairs, Reading(rule, name, min_rating, repeats, records.rows_without_id, records.notes)
