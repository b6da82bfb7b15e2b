"""What to name on a map: communities, or well-known nodes."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from scipy.spatial import KDTree

from simnet._typing import Array
from simnet.analysis.group_names import NAME_WIDTH, distinct_titles, fame_of, find_names
from simnet.analysis.structure import labels_of
from simnet.analysis.words import text_width
from simnet.interactions.data import Interactions
from simnet.networks.network import Network
from simnet.plot.canvas import INK
from simnet.plot.labels import Label, LabelPlacer
from simnet.plot.lettering import on_two_lines, shortened

_FEW_NODES = 40
_MOST_SAMPLED = 400
_SMALLEST_NAMED = 10
_SQUARE_POINTS_PER_LABEL = 10_000
_LINE_WIDTH = 24
_USUAL_LETTERS = 15


class Places(NamedTuple):
    """A network, and for each node its community, place, label colour and dot area."""

    network: Network
    community: Array
    positions: Array
    colors: Array
    areas: Array
    featured: tuple[int, ...] = ()  # nodes to name before any others


def _heart_of(points: Array) -> Array:
    """The member around which half of a community lies closest. Its mean may be off in a gap."""
    sample = points[:: len(points) // _MOST_SAMPLED + 1]
    reach, _ = KDTree(sample).query(sample, [len(sample) // 2 + 1])
    return np.asarray(sample[np.argmin(reach)])


def _largest(community: Array, most: int) -> Array:
    """The largest communities, less those too small to make out on the map."""
    sizes = np.bincount(community[community >= 0])
    by_size = np.argsort(-sizes, kind="stable")[:most]
    smallest = min(max(sizes.sum() / 400, _SMALLEST_NAMED), sizes.max(initial=0) / 4)
    return np.asarray(by_size[sizes[by_size] >= smallest])


def _on_lines(name: str) -> str:
    return on_two_lines(shortened(name, NAME_WIDTH), _LINE_WIDTH)


def _community_labels(places: Places, names: list[str], most: int) -> list[Label]:
    labels = []
    for number in _largest(places.community, most):
        members = np.flatnonzero(places.community == number)
        heart = _heart_of(places.positions[members])
        labels.append(Label(_on_lines(names[number]), heart, places.colors[members[0]]))
    return labels


def _landmarks(places: Places, most: int) -> Array:
    """The best known node of each large community, then well-known ones far from the others."""
    community = places.community
    if len(community) <= min(_FEW_NODES, 2 * most):
        return np.arange(len(community))
    fame = fame_of(places.network) * (community >= 0)
    best_known = [
        int(np.argmax(np.where(community == at, fame, -1))) for at in _largest(community, most)
    ]
    best_known = list(dict.fromkeys([*places.featured, *best_known]))
    chosen: list[int] = []
    distances = np.full(len(community), np.ptp(places.positions))
    while len(chosen) < most:
        merit = np.sqrt(fame) * distances**2
        if not best_known and not merit.any():
            break
        chosen.append(int(best_known.pop(0) if best_known else np.argmax(merit)))
        offsets = places.positions - places.positions[chosen[-1]]
        distances = np.minimum(distances, np.linalg.norm(offsets, axis=1))
    return np.array(chosen, int)


def _within_budget(texts: list[str], most: int) -> int:
    """How many of the texts fit the room of `most` labels of the usual length."""
    letters = np.cumsum([text_width(text) for text in texts])
    return int(np.searchsorted(letters, most * _USUAL_LETTERS, side="right"))


def _dot_labels(ax: Axes, places: Places, rows: Array) -> list[Label]:
    """The titles or ids of these nodes. Among unnamed dots, each gets a ring."""
    areas = np.maximum(places.areas[rows], 14)
    if len(rows) < len(places.positions):
        x, y = places.positions[rows].T
        ax.scatter(x, y, s=areas, zorder=3, facecolors="none", edgecolors=INK, linewidths=0.9)
    titles = distinct_titles(labels_of(places.network, rows))
    return [
        Label(_on_lines(title), places.positions[row], places.colors[row], np.sqrt(area) / 2)
        for title, row, area in zip(titles, rows, areas, strict=True)
    ]


def draw_names(
    ax: Axes, places: Places, data: Interactions | None, rows: Array | None, room: float
) -> str:
    """Name the nodes at `rows`, or else what suits a map of `room` square points.

    Returns a note that says what the names are.
    """
    network = places.network
    most = max(int(room / _SQUARE_POINTS_PER_LABEL), 4)
    speaks_for_itself = "label" in network.node_attributes or len(network.ids) <= _FEW_NODES
    note = ""
    if rows is not None:
        labels = _dot_labels(ax, places, rows)
    elif network.kind == "item" or (data is None and speaks_for_itself):
        rows = _landmarks(places, most)
        fitting = _within_budget(distinct_titles(labels_of(network, rows)), most)
        labels = _dot_labels(ax, places, rows[:fitting])
    else:
        names = [str(number) for number in range(places.community.max() + 1)]
        if data is not None:
            names = find_names(network, places.community, data)
        labels = _community_labels(places, names, most)
        labels = labels[: _within_budget([label.text for label in labels], most + most // 3)]
        if labels:
            note = "numbers: communities" if data is None else "names: most telling items"
    if labels:
        worth = 1 / np.bincount(places.community + 1)[places.community + 1]
        LabelPlacer(ax, labels, 8.5 if most >= 10 else 7, places.positions, worth)
    return note
