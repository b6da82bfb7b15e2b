"""The arrangement of a neighbourhood, shared by the figure and the explorer.

The user is at the centre. Distance shows similarity, and each community has a sector.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from simnet._typing import Array
from simnet.analysis.colors import GREY, PALETTE
from simnet.analysis.groups import find_communities
from simnet.networks.network import Network
from simnet.networks.rule import NetworkRule

OUTER = 1.0
_MOST_SECTORS = 6
_MOST_SIDE_LINKS = 70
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
        ticks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(self.low, self.high)
        return [float(tick) for tick in ticks if self.low <= tick <= self.high]


def _radius(values: Array, low: float, high: float, count: int) -> Array:
    inner = 0.36 if count <= 40 else 0.5  # a crowd needs a longer inner ring
    if high <= low:
        return np.full(values.shape, (inner + OUTER) / 2)
    return np.asarray(OUTER - (OUTER - inner) * (values - low) / (high - low))


def make_wheel(values: Array, among: Network) -> Wheel:
    """Arrange neighbours with these similarities, and with the edges `among` them."""
    count = len(values)
    among = replace(among.with_weights(among.similarities()), edge_attributes={}, attributes={})
    among = among.without_self_loops().undirected()
    community = find_communities(among.pruned(NetworkRule(k=5)))
    sector = np.where((community >= 0) & (community < _MOST_SECTORS), community, _MOST_SECTORS)
    order = np.lexsort((-values, sector))
    gaps = np.cumsum(np.diff(sector[order], prepend=sector[order][:1]) > 0) * max(1, count / 60)
    steps = np.arange(count) + gaps + 0.5
    angles = np.empty(count)
    angles[order] = _SCALE_GAP / 2 + steps / (steps.max(initial=0) + 0.5) * (2 * np.pi - _SCALE_GAP)

    strongest = among.pruned(NetworkRule(k=2)).undirected()
    strongest = strongest.with_edges(strongest.weights.indices > strongest.sources())
    best = np.argsort(-strongest.weights.data, kind="stable")[:_MOST_SIDE_LINKS]
    pairs = np.column_stack([strongest.sources(), strongest.weights.indices])[best]
    high = float(values.max(initial=0))
    low = float(values.min(initial=high))
    if high - low < 1e-9 * high:  # equal but for rounding
        low = high
    colors = [PALETTE[number] if number < _MOST_SECTORS else GREY for number in sector]
    radii = _radius(values, low, high, count)
    return Wheel(angles, radii, colors, pairs, low, high)
