"""What time adds to the balanced walk's scores."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simnet._engine.rows import Rows
from simnet._typing import Array
from simnet.recommenders.timing import trends
from simnet.recommenders.timing.order import next_items, recent_items
from simnet.recommenders.timing.timeline import Timeline


@dataclass(frozen=True, eq=False)
class Timing:
    """What the dates say, before it is weighed.

    Attributes
    ----------
    forecast
        Each item's expected share of the next links, scaled to add up to the links so far.
    next_items
        The "comes next" network: row j holds the items that follow item j.
    recent
        Each user's latest items, weighted.
    fans
        Each item's number of links.
    """

    forecast: Array
    next_items: Rows
    recent: Rows
    fans: Array

    @classmethod
    def of(cls, timeline: Timeline, forecast: Array, successors: Rows | None = None) -> Timing:
        """Work out from the links whatever is not given."""
        return cls(
            forecast,
            next_items(timeline) if successors is None else successors,
            recent_items(timeline),
            np.bincount(timeline.items, minlength=timeline.shape[1]),
        )

    @classmethod
    def with_trends(cls, timeline: Timeline, coefficients: Array | None = None) -> Timing:
        """Forecast by these `coefficients`, or else by the links' own."""
        if coefficients is None:
            coefficients = trends.fit_trends(timeline)
        return cls.of(timeline, trends.forecast(timeline, coefficients))

    @cached_property
    def momentum(self) -> Array:
        """Each item's share of the next links over its share of those so far."""
        return np.where(self.fans > 0, self.forecast / np.maximum(self.fans, 1), 1.0)

    @cached_property
    def turnover(self) -> float:
        """How far the next links should differ from those so far: their divergence, in nats."""
        is_expected = self.forecast > 0
        surprises = np.log(self.momentum[is_expected])
        return float(np.average(surprises, weights=self.forecast[is_expected]))

    @cached_property
    def popularity(self) -> Array:
        """`fans`, scaled to length 1 as the other parts of a score are."""
        return np.asarray(self.fans / np.linalg.norm(self.fans), np.float32)

    @cached_property
    def single_next_items(self) -> Rows:
        """`next_items` in single precision."""
        return self.next_items.astype(np.float32)
