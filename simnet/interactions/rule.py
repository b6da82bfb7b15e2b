"""The rule that says which ratings or counts are links, and the record of how data was read."""

from __future__ import annotations

import sys
import warnings
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from simnet._typing import Array
from simnet.errors import InputError, SimnetWarning, check_number

HIGHEST_USUAL_RATING = 10
LIKED_SHARE_OF_SCALE = 0.6
_FEWEST_LIKED = 0.03
_ABOVE_ZERO = sys.float_info.min


@dataclass(frozen=True)
class Reading:
    """How rows became links. Every row is a link, a low value, a repeat, or is left out.

    Attributes
    ----------
    rule : str
        What a link is, in words.
    value_name : {"rating", "count", None}
        What the values are.
    min_rating : float or None
        The lowest value that makes a link. None for any positive count, or with no values.
    repeats, rows_without_id : int
        Rows that repeat a pair, and rows with no user or no item.
    notes : list of str
        The further lines of the summary.
    options : dict
        The columns and the format that the user chose, for reading another file in the same way.
    found : dict
        The column of each role and the order of dates, whether chosen or found.
    left_out : dict
        The number of rows that were left out for each other reason.
    scale : list of float or None
        The lowest and the highest rating, if `min_rating` follows from them.
    has_dates : bool
        Whether the times are seconds since 1970.
    """

    rule: str = ""
    value_name: str | None = None
    min_rating: float | None = None
    repeats: int = 0
    rows_without_id: int = 0
    notes: list[str] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)
    found: dict[str, Any] = field(default_factory=dict)
    left_out: dict[str, int] = field(default_factory=dict)
    scale: list[float] | None = None
    has_dates: bool = False

    @property
    def cut(self) -> float:
        """The lowest value that makes a link."""
        return _ABOVE_ZERO if self.min_rating is None else self.min_rating

    @property
    def are_counts(self) -> bool:
        """Whether the values of a repeated pair add up."""
        return self.value_name == "count"


def scale_of(ratings: Array) -> list[float]:
    """The lowest and the highest of these ratings."""
    return [float(ratings.min()), float(ratings.max())]


def _is_signed(lowest: float, highest: float) -> bool:
    """Whether a scale reaches about as far below 0 as above it."""
    return highest / 2 <= -lowest <= 2 * highest


def with_scale(reading: Reading, scale: list[float]) -> Reading:
    """The default rule for ratings that run from ``scale[0]`` to ``scale[1]``."""
    lowest, highest = scale
    if highest <= 0 or _is_signed(lowest, highest):
        rule = f"a link is a rating above 0 (ratings run from {lowest:g} to {highest:g})"
        return replace(reading, rule=rule, min_rating=_ABOVE_ZERO, scale=scale)
    cut = float(f"{LIKED_SHARE_OF_SCALE * highest:.12g}")
    why = f"{LIKED_SHARE_OF_SCALE:.0%} of the highest rating, {highest:g}"
    rule = f"a link is a rating of {cut:g} or more ({why})"
    return replace(reading, rule=rule, min_rating=cut, scale=scale)


def check_scale(ratings: Array) -> None:
    """Refuse ratings whose default rule would rest on a code or a typo."""
    lowest, highest = scale_of(ratings)
    if highest <= 0:
        raise InputError(
            f"The highest rating is {highest:g}. Give min_rating= to say what a like is."
        )
    cut = LIKED_SHARE_OF_SCALE * highest
    # One typo, or a code such as 99, would otherwise set the scale and leave few other links.
    liked = ratings >= cut
    rest = np.max(ratings, where=~liked, initial=0)
    apart = highest > HIGHEST_USUAL_RATING >= rest > 0 and ratings[liked].min() > 2 * rest
    signed = _is_signed(lowest, highest)
    if rest > 0 and not signed and liked.mean() < (0.5 if apart else _FEWEST_LIKED):
        raise InputError(
            f"Most ratings go up to {rest:g}, but {liked.sum():,} are as high as {highest:g}. "
            "Correct those, or give min_rating= to say what a like is."
        )
    at_lowest = np.count_nonzero(ratings == lowest)
    if lowest < 0:
        only_negative = at_lowest == np.count_nonzero(ratings < 0)
        is_code = not signed or (only_negative and -lowest != highest)
        what = "stands apart"
    else:
        is_code = lowest == 0 and highest > 1
        is_code = is_code and at_lowest >= np.unique(ratings, return_counts=True)[1].max()
        what = "is the commonest rating"
    if is_code:
        raise InputError(
            f"{lowest:g} {what} ({at_lowest / len(ratings):.0%} of rows) on a scale up to "
            f"{highest:g}, so it may mean 'not rated'. Give min_rating={lowest:g} to keep every "
            f"row, or min_rating={cut:g} to keep only high ratings."
        )


def with_rule(reading: Reading, values: Array | None, min_rating: float | None) -> Reading:
    """The rule for these values: the user's `min_rating`, or else the default one."""
    if min_rating is not None:
        min_rating = check_number("min_rating", min_rating)
    if values is None:
        rule = "every row is a link (no rating or count column)"
        if min_rating is not None:
            rule += "; min_rating has no effect"
            warnings.warn(f"{rule[0].upper()}{rule[1:]}.", SimnetWarning, stacklevel=4)
        return replace(reading, rule=rule)
    if min_rating is not None:
        enough = "above 0" if min_rating == _ABOVE_ZERO else f"of {min_rating:g} or more"
        rule = f"a link is a {reading.value_name} {enough}"
        return replace(reading, rule=rule, min_rating=min_rating)
    if reading.are_counts:
        return replace(reading, rule="a link is a pair whose counts add up to more than 0")
    check_scale(values)
    return with_scale(reading, scale_of(values))
