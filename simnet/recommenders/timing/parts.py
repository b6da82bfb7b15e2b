"""What time adds to the balanced walk's scores."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simnet._engine.rows import Rows
from simnet._typing import Array
from simnet.recommenders.timing.order import next_items, recent_items
from simnet.recommenders.timing.timeline import Timeline
from simnet.recommenders.timing.trends import forecast


@dataclass(frozen=True, eq=False)
class Timing:
    """What the dates say, before it is weighed.

    Attributes
    ----------
    coefficients, forecast
        The model of trends, and each item's expected share of the next links by it.
    next_items
        The "comes next" network: row j holds the items that follow item j.
    recent
        Each user's latest items, weighted.
    fans
        Each item's number of links.
    """

    coefficients: Array
    forecast: Array
    next_items: Rows
    recent: Rows
    fans: Array

    @classmethod
    def of(
        cls,
        timeline: Timeline,
        coefficients: Array,
        successors: Rows | None = None,
        expected: Array | None = None,
    ) -> Timing:
        """Work out from the links whatever is not given."""
        return cls(
            coefficients,
            forecast(timeline, coefficients) if expected is None else expected,
            next_items(timeline) if successors is None else successors,
            recent_items(timeline),
            np.bincount(timeline.items, minlength=timeline.shape[1]),
        )

    @cached_property
    def momentum(self) -> Array:
        """Each item's share of the next links over its share of those so far."""
        return np.where(self.fans > 0, self.forecast / np.maximum(self.fans, 1), 1.0)

    @cached_property
    def popularity(self) -> Array:
        """`fans`, scaled to length 1 as the other parts of a score are."""
        return np.asarray(self.fans / np.linalg.norm(self.fans), np.float32)

    @cached_property
    def single_next_items(self) -> Rows:
        """`next_items` in single precision."""
        return self.next_items.astype(np.float32)
