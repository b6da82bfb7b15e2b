"""The layers of a map: its frame, edges, dots, keys and caption."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.path import Path

from simnet._engine.embedding import strongest_edges
from simnet._typing import Array
from simnet.analysis.positions import typical_gap
from simnet.networks.network import Network
from simnet.plot.canvas import MUTED, add_legend
from simnet.plot.encodings import Coloring, Sizing, add_color_scale, dot_handle
from simnet.plot.lettering import verbatim, wrapped

_MOST_EDGES = 20_000
# With more dots or lines than this, a PDF or an SVG holds them as an image.
_MOST_SHAPES = 8_000


def draw_edges(ax: Axes, network: Network, positions: Array) -> str:
    """Draw all edges or, if they are too many, each node's strongest. Returns a note if not all."""
    if not network.weights.nnz:
        return ""
    size = len(positions)
    if network.weights.nnz <= _MOST_EDGES // 4:
        pairs = np.column_stack([network.sources(), network.weights.indices])
        note = ""
    else:
        each = int(np.clip(_MOST_EDGES // size, 1, 4))
        ends, weights = strongest_edges(network.weights, each)
        pairs = np.column_stack([np.arange(size).repeat(each), ends.ravel()])[weights.ravel() > 0]
        strongest = f"{each} strongest edges" if each > 1 else "strongest edge"
        note = f"lines: each {network.kind}'s {strongest}"
        if len(pairs) > 2 * _MOST_EDGES:
            pairs = pairs[:: len(pairs) // _MOST_EDGES]
            note += ", sampled"
    segments = positions[np.unique(np.sort(pairs, axis=1), axis=0)]
    # A long edge crosses much of the map, so it gets less ink for its length.
    lengths = np.linalg.norm(segments[:, 0] - segments[:, 1], axis=1)
    lengths /= max(np.ptp(positions, axis=0).max(), 1e-300)
    ink = 9 / np.sqrt(len(segments)) / np.sqrt(0.1 + 8 * lengths)
    ink *= min(500 / max(lengths.sum(), 1), 1)
    lines = LineCollection(
        segments,
        colors=np.column_stack([np.full((len(ink), 3), 0.35), np.clip(ink, 0.015, 0.4)]),
        linewidths=0.4 if len(segments) > 3000 else 0.6,
        rasterized=len(segments) > _MOST_SHAPES,
        zorder=1,
    )
    ax.add_collection(lines, autolim=False)
    return note


def frame(ax: Axes, positions: Array) -> None:
    """Set the limits, with a margin that is wider around a few large dots."""
    low = positions.min(axis=0)
    high = positions.max(axis=0)
    extent = (high - low).max() or 1
    margin = extent * (0.03 + 0.4 / len(positions) ** 0.65)
    # A long, thin map still needs room for its names.
    half = np.maximum((high - low) / 2, 0.3 * extent) + margin
    x, y = (low + high) / 2
    ax.set(xlim=(x - half[0], x + half[0]), ylim=(y - half[1], y + half[1]), aspect="equal")
    ax.set_axis_off()


def usual_area(ax: Axes, positions: Array, width: float) -> float:
    """The area of a dot, in square points, on a map that is `width` points wide."""
    touching = typical_gap(positions) * width / np.ptp(ax.get_xlim())
    visible = 0.35 * width / np.sqrt(len(positions))
    return float(np.clip(np.clip(visible, touching, 1.4 * touching), 0.75, width / 45) ** 2)


@cache
def _slice(place: int, count: int) -> Path:
    """One of `count` equal slices of a dot, clockwise from the top."""
    angle = 360 / count
    start = 90 - angle * (place + 1)
    shape = Path.wedge(start, start + angle) if count > 1 else Path.unit_circle()
    return Path(np.asarray(shape.vertices) / 2, shape.codes)


def draw_dots(ax: Axes, positions: Array, coloring: Coloring, areas: Array) -> None:
    """A dot for each node. Large dots get a white rim, to part them where they overlap."""
    # Small dots go over large ones. Equal ones are shuffled, so no colour tends to lie on top.
    shuffled = np.random.default_rng(0).permutation(len(positions))
    order = np.lexsort((shuffled, -areas, coloring.layer))
    colors = coloring.colors[order]
    shapes = []
    if coloring.slices is not None:
        slices = coloring.slices[order]
        counts = np.diff(slices.indptr)
        order = order.repeat(counts)
        colors = to_rgba_array([color for color, _ in coloring.swatches])[slices.indices]
        shapes = [_slice(place, count) for count in counts.tolist() for place in range(count)]
    rims = np.where(areas[order] > 10, 0.3, 0)
    dots = ax.scatter(
        positions[order, 0],
        positions[order, 1],
        s=areas[order],
        c=colors,
        edgecolors="white",
        linewidths=rims.tolist() if np.ptp(rims) else rims[0],
        rasterized=len(order) > _MOST_SHAPES,
        zorder=2,
    )
    if shapes:
        dots.set_paths(shapes)


def add_keys(ax: Axes, coloring: Coloring, sizing: Sizing | None, usual: float) -> None:
    """The keys to colours and sizes, at the right. `usual` is the area of a usual dot."""
    style = {
        "frameon": False,
        "title_fontsize": 9,
        "alignment": "left",
        "borderaxespad": 0,
        "handletextpad": 0.3,
    }
    if sizing is not None:
        handles = [dot_handle(MUTED, text, usual * area) for area, text in sizing.examples]
        place = {"loc": "lower left", "bbox_to_anchor": (1.0, 0.02), "labelspacing": 0.8}
        legend = add_legend(ax, handles=handles, title=sizing.title, **place, **style)
        if legend is not None and coloring.swatches:
            ax.add_artist(legend).set_clip_on(False)  # or the next legend would replace it
    has_scale = coloring.scale is not None
    if has_scale:
        add_color_scale(ax, coloring)
    add_legend(
        ax,
        handles=[dot_handle(color, text) for color, text in coloring.swatches],
        title="" if has_scale else coloring.title,
        loc="upper left",
        bbox_to_anchor=(1.0, 0.52 if has_scale else 0.98),
        **style,
    )


def add_caption(ax: Axes, notes: list[str], width: float) -> None:
    """Small print under a map that is `width` points wide."""
    text = wrapped(" · ".join(filter(None, notes)), width, 7.5, 3)
    place: dict[str, Any] = {"xycoords": "axes fraction", "ha": "center", "va": "top"}
    ax.annotate(text, (0.5, 0), size=7.5, color=MUTED, **place, **verbatim())
