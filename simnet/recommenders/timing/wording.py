"""What time did to a score, in words."""

from __future__ import annotations

from simnet.interactions.data import Interactions
from simnet.interactions.dates import SECONDS_A_DAY


def duration(data: Interactions, length: float) -> str:
    """A length of time in days or hours, or in the data's own unit if that is unknown."""
    if not data.has_dates:
        return f"{length:,.6g} time units"
    days = length / SECONDS_A_DAY
    count, unit = (round(days), "day") if days >= 1 else (round(24 * days), "hour")
    return f"{count:,} {unit}{'s' * (count != 1)}"


def trend(momentum: float, factor: float) -> str:
    """Why a score was multiplied by `factor`."""
    return (
        f"{'Rising' if momentum >= 1 else 'Fading'}: it is expected to get {momentum:.2g} times "
        f"its usual share of new links, which multiplies the score by {factor:.2g}"
    )


def popular(fans: int) -> str:
    """The part of a score that is the same for everyone."""
    return f"Popular: {fans:,} user{'s like' if fans != 1 else ' likes'} it"


def repeat(data: Interactions, count: int, since: float, chance: float, window: float) -> str:
    """Why a user's own item scores as it does."""
    return (
        f"Taken {'once' if count == 1 else f'{count:,} times'}, last {duration(data, since)} ago: "
        f"a {chance:.0%} chance of taking it again, if they return within {duration(data, window)}"
    )
