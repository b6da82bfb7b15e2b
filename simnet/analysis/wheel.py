"""The arrangement of a neighbourhood, shared by the figure and the explorer.

The user is at the centre. Distance shows similarity, and each community has a sector.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from simnet._engine.rows import Rows
from simnet._engine.search import best_entries
from simnet._typing import Array
from simnet.analysis.groups import find_communities
from simnet.analysis.positions import GREY, PALETTE

OUTER = 1.0
_MOST_SECTORS, _MOST_SIDE_LINKS = 6, 70
_SCALE_GAP = np.radians(26)


class Wheel(NamedTuple):
    """Angles run clockwise from the top, where a gap leaves room for the scale."""

    angles: Array
    radii: Array
    colors: list[str]
    side_links: Array  # pairs of neighbours: only the strongest links among them
    low: float
    high: float

    def radius(self, values: Array | float) -> Array:
        return _radius(np.asarray(values), self.low, self.high, len(self.angles))

    def ticks(self) -> list[float]:
        """Two to five round values for the rings."""
        if self.high <= self.low:
            return [self.high] if len(self.angles) else []
        span = self.high - self.low
        unit = 10.0 ** np.floor(np.log10(span / 5))
        step = next(unit * size for size in (1, 2, 5, 10) if span / (unit * size) < 5)
        return list((np.arange(np.ceil(self.low / step), self.high / step + 1e-9) * step).tolist())


def _radius(values: Array, low: float, high: float, count: int) -> Array:
    inner = 0.36 if count <= 40 else 0.5  # a crowd needs a longer inner ring
    if high <= low:
        return np.full(values.shape, (inner + OUTER) / 2)
    return np.asarray(OUTER - (OUTER - inner) * (values - low) / (high - low))


def make_wheel(values: Array, among: Rows) -> Wheel:
    """Arrange neighbours with these similarities, and with the edges `among` them."""
    count = len(values)
    among = among.keep(among.indices != among.row_numbers()).both_ways()
    community = find_communities(among.keep(best_entries(among, 5, None)))
    sector = np.where((community >= 0) & (community < _MOST_SECTORS), community, _MOST_SECTORS)
    order = np.lexsort((-values, sector))
    gaps = np.cumsum(np.diff(sector[order], prepend=sector[order][:1]) > 0) * max(1, count / 60)
    steps = np.arange(count) + gaps + 0.5
    angles = np.empty(count)
    angles[order] = _SCALE_GAP / 2 + steps / (steps.max(initial=0) + 0.5) * (2 * np.pi - _SCALE_GAP)

    strongest = among.keep(best_entries(among, 2, None)).both_ways()
    strongest = strongest.keep(strongest.indices > strongest.row_numbers())
    best = np.argsort(-strongest.values, kind="stable")[:_MOST_SIDE_LINKS]
    pairs = np.column_stack([strongest.row_numbers(), strongest.indices])[best]
    low, high = (float(values.min()), float(values.max())) if count else (0.0, 0.0)
    low = high if high - low < 1e-9 * high else low
    colors = [PALETTE[number] if number < _MOST_SECTORS else GREY for number in sector]
    radii = _radius(values, low, high, count)
    return Wheel(angles, radii, colors, pairs, low, high)
