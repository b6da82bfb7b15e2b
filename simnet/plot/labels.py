"""Names on a map, placed so that none overlaps another or leaves the axes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from simnet._typing import Array
from simnet.plot.canvas import INK
from simnet.plot.lettering import write

_CELLS = 96
# A label moves this many lines of text, rather than cover a whole community.
_COST_OF_COVERING = 14


class Label(NamedTuple):
    """Words about a place. They stay clear of a dot there, if its radius in points is given."""

    text: str
    anchor: Array
    color: str
    dot_radius: float = 0


class LabelPlacer(Artist):
    """Moves the labels each time that the figure is drawn, since its size may have changed.

    `worth` is how much covering each of the `points` costs: it adds up to 1 in a community.
    Earlier labels choose first. One is hidden only if the axes have no room for it anywhere.
    """

    def __init__(
        self, ax: Axes, labels: Sequence[Label], size: float, points: Array, worth: Array
    ) -> None:
        super().__init__()
        self._ax = ax
        self._labels = labels
        self._line_height = 1.5 * size
        self._bounds = np.array([ax.get_xlim(), ax.get_ylim()])
        cover, _, _ = np.histogram2d(
            points[:, 0], points[:, 1], _CELLS, self._bounds, weights=worth
        )
        self._cover_below = np.pad(cover.cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))
        self._texts = [_boxed_text(ax, label, size) for label in labels]
        self._leaders = LineCollection([], colors=INK, linewidths=0.6, zorder=4)
        ax.add_collection(self._leaders, autolim=False)
        self.set(zorder=-1, in_layout=False)  # drawn before the labels
        ax.add_artist(self)
        self.place()

    def draw(self, renderer: Any) -> None:
        self.place(renderer)
        self.stale = False

    def _covered(self, centers: Array, half: Array) -> Array:
        """The worth of the points under a box at each of the `centers`, in pixels."""
        to_data = self._ax.transData.inverted().transform
        start = self._bounds[:, 0]
        cell = (self._bounds[:, 1] - start) / _CELLS
        (left, bottom), (right, top) = (
            np.clip(np.round((to_data(corners) - start) / cell), 0, _CELLS).astype(int).T
            for corners in (centers - half, centers + half)
        )
        sums = self._cover_below
        covered = sums[right, top] - sums[left, top] - sums[right, bottom] + sums[left, bottom]
        return np.asarray(np.abs(covered))

    def place(self, renderer: Any = None) -> None:
        """Give each label in turn the cheapest place that is still free."""
        ax = self._ax
        ax.apply_aspect()
        line = self._line_height * ax.figure.dpi / 72
        low, high = ax.bbox.get_points()
        anchors = ax.transData.transform([label.anchor for label in self._labels])
        anywhere = low + (high - low) * _lattice(np.linspace(0, 1, 21), np.linspace(0, 1, 31))
        nearby = _lattice(np.linspace(-1.5, 1.5, 25), np.linspace(-8, 8, 49))
        radii = np.array([label.dot_radius for label in self._labels]) * ax.figure.dpi / 72
        # Centres and half sizes of what is taken: the named dots, and then the labels.
        taken = [(anchors[at], radii[[at, at]]) for at in np.flatnonzero(radii)]
        leaders = []
        for number, text in enumerate(self._texts):
            anchor = anchors[number]
            is_in_view = ax.bbox.contains(*anchor)
            text.set_visible(True)
            half = text.get_window_extent(renderer).size / 2 + 0.22 * line
            centers = np.vstack([anchor + nearby * [half[0], line / 2], anywhere])
            is_free = ((centers - half >= low) & (centers + half <= high)).all(axis=1)
            for center, other_half in taken:
                apart = np.abs(centers - center) - (half + other_half)
                is_free &= (apart[:, 0] >= 0) | (apart[:, 1] >= 0)
            if not is_in_view or not is_free.any():
                text.set_visible(False)
                continue
            centers = centers[is_free]
            reach = np.linalg.norm(np.maximum(np.abs(centers - anchor) - half, 0), axis=1)
            cost = (reach + 0.3 * np.linalg.norm(centers - anchor, axis=1)) / line
            cost += _COST_OF_COVERING * self._covered(centers, half)
            for other in np.delete(anchors, number, axis=0):
                apart = np.abs(centers - other) - half
                cost += 3 * ((apart[:, 0] < 0) & (apart[:, 1] < 0))
            best = centers[np.argmin(cost)]
            taken.append((best, half))
            text.set_position(tuple(ax.transData.inverted().transform(best)))
            edge = np.clip(anchor, best - half + 0.15 * line, best + half - 0.15 * line)
            length = np.linalg.norm(edge - anchor)
            if length > radii[number]:
                rim = anchor + (edge - anchor) * radii[number] / length
                leaders.append(ax.transData.inverted().transform([rim, edge]))
        self._leaders.set_segments(leaders)


def _lattice(across: Array, up: Array) -> Array:
    return np.column_stack([np.repeat(across, len(up)), np.tile(up, len(across))])


def _boxed_text(ax: Axes, label: Label, size: float) -> Any:
    box = {
        "boxstyle": "round,pad=0.2",
        "facecolor": (1, 1, 1, 0.86),
        "edgecolor": label.color,
        "linewidth": 0.8,
    }
    x, y = label.anchor
    style = {"ha": "center", "va": "center", "color": INK, "zorder": 5, "in_layout": False}
    return write(ax, x, y, label.text, size=size, bbox=box, **style)
