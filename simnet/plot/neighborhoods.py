"""A user's neighbourhood, and what pruning does to it."""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Circle, PathPatch
from matplotlib.path import Path

from simnet._typing import Array
from simnet.analysis.group_names import distinct_titles, short_title
from simnet.analysis.structure import labels_of, network_of
from simnet.analysis.wheel import OUTER, Wheel, make_wheel
from simnet.analysis.words import text_width
from simnet.interactions.data import Interactions
from simnet.interactions.ids import Id
from simnet.networks import graphs
from simnet.networks.network import Network
from simnet.networks.rule import NetworkRule, prunes
from simnet.plot.canvas import CUT, FAINT, GRID, INK, MUTED, grid_of_axes, one_axes, size_in_points
from simnet.plot.lettering import (
    on_two_lines,
    set_title,
    shortened,
    width_in_points,
    wrapped,
    write,
)
from simnet.plot.nodes import named_node
from simnet.recommenders.base import Recommender

Subject: TypeAlias = nx.Graph | Recommender | Interactions
_MOST_SPOKES = 80
_LABEL_SPACING = np.radians(4.2)
_LABEL_RADIUS = OUTER + 0.09


class _Neighbors(NamedTuple):
    """One node's neighbours. `values` rank them, and `measure` says what those are."""

    name: str
    kind: str
    measure: str
    labels: list[str]
    values: Array
    weights: Array
    shared: Array | None
    wheel: Wheel
    spokes: Network  # the centre's own edges


def _neighbors_of(graph: Subject, user: Id) -> _Neighbors:
    if isinstance(graph, Recommender):
        graph = graph.neighborhood(user)
    elif isinstance(graph, Interactions):
        graph = graphs.neighborhood(graph, user)
    user = named_node(graph, user)
    # Only the centre's surroundings are read, as the whole graph may be large.
    part = network_of(
        graph.subgraph([user, *graph[user]]), edge_attributes=["similarity", "shared"]
    )
    spokes = part.with_edges(part.sources() == part.position(user))
    values = spokes.similarities()
    shared = spokes.edge_numbers("shared")
    measure = "weight"
    if "similarity" in part.edge_attributes:
        measure = graph.graph.get("similarity", "similarity")
    return _Neighbors(
        name=labels_of(part, np.array([part.position(user)]))[0],
        kind=part.kind,
        measure=shortened(measure, 30),
        labels=labels_of(part, spokes.weights.indices),
        values=values,
        weights=spokes.weights.data,
        shared=None if np.isnan(shared).all() else np.nan_to_num(shared),
        wheel=make_wheel(values, part.subnetwork(spokes.weights.indices)),
        spokes=spokes,
    )


def _points(angles: Array, radii: Array | float) -> Array:
    return np.column_stack([np.sin(angles) * radii, np.cos(angles) * radii])


def _draw_scale(ax: Axes, wheel: Wheel, cut: float | None) -> None:
    for value in wheel.ticks():
        radius = float(wheel.radius(value))
        ax.add_patch(Circle((0, 0), radius, fill=False, color=GRID, linewidth=0.7, zorder=0))
        box = {"facecolor": "white", "edgecolor": "none", "pad": 0.8}
        ax.text(0, radius, f"{value:.3g}", ha="center", va="center", size=7, color=MUTED, bbox=box)
    if cut is not None and wheel.low < cut <= wheel.high:
        radius = float(wheel.radius(cut))
        ax.add_patch(Circle((0, 0), radius, fill=False, color=CUT, linestyle="--", linewidth=0.9))


def _draw_labels(ax: Axes, neighbors: _Neighbors, kept: Array, points: Array) -> float:
    """Label the strongest neighbours that have room. Returns the longest label, in points."""
    angles = neighbors.wheel.angles
    labelled: list[int] = []
    for at in np.argsort(-neighbors.values, kind="stable"):
        if np.abs(angles[labelled] - angles[at]).min(initial=np.inf) >= _LABEL_SPACING:
            labelled.append(at)
    ends = _points(angles[labelled], _LABEL_RADIUS)
    guides = np.stack([points[labelled], ends * 0.98], axis=1)
    ax.add_collection(LineCollection(list(guides), colors=GRID, linewidths=0.4, zorder=0))
    size = 8 if len(labelled) < 50 else 7
    has_two_lines = np.diff(np.sort(angles[labelled])).min(initial=np.inf) >= 2 * _LABEL_SPACING
    width = 40 if has_two_lines else 24
    titles = distinct_titles([neighbors.labels[at] for at in labelled], width)
    texts = [shortened(title, width if " " in title else 20) for title in titles]
    if has_two_lines:
        texts = [on_two_lines(text, 16) for text in texts]
    for at, text, (x, y) in zip(labelled, texts, ends, strict=True):
        write(
            ax,
            x,
            y,
            text,
            rotation=90 - np.degrees(angles[at]) + (180 if x < 0 else 0),
            rotation_mode="anchor",
            ha="right" if x < 0 else "left",
            va="center",
            size=size,
            color=INK if kept[at] else FAINT,
        )
    widest = sorted("\n".join(texts).splitlines(), key=text_width)[-3:]
    return max((width_in_points(line, size) for line in widest), default=0)


def _draw_links(
    ax: Axes, neighbors: _Neighbors, kept: Array, weights: Array, points: Array
) -> None:
    wheel = neighbors.wheel
    for first, second in wheel.side_links[kept[wheel.side_links].all(axis=1)]:
        bend = (points[first] + points[second]) * 0.4
        path = Path([points[first], bend, points[second]], [Path.MOVETO, Path.CURVE3, Path.CURVE3])
        ax.add_patch(PathPatch(path, fill=False, color="#999999", linewidth=0.45, alpha=0.6))
    spokes = np.argsort(-neighbors.values, kind="stable")[:_MOST_SPOKES]
    spokes = spokes[kept[spokes]]
    widest = 2.6 if len(neighbors.values) <= 50 else 1.3
    lines = LineCollection(
        list(np.stack([np.zeros((len(spokes), 2)), points[spokes]], axis=1)),
        colors=[wheel.colors[at] for at in spokes],
        linewidths=(0.15 + widest * weights[spokes] / (weights.max(initial=0) or 1)).tolist(),
        alpha=0.65,
        zorder=2,
    )
    ax.add_collection(lines)


def _draw_dots(ax: Axes, neighbors: _Neighbors, kept: Array, points: Array) -> None:
    count = len(points)
    share = np.full(count, 0.5)
    if neighbors.shared is not None:
        share = neighbors.shared / neighbors.shared.max(initial=1)
    ax.scatter(
        points[:, 0],
        points[:, 1],
        s=(14 + 80 * share) * min(1, (45 / max(count, 1)) ** 0.55),
        facecolors=np.where(kept, neighbors.wheel.colors, "white").tolist(),
        edgecolors=np.where(kept, "white", FAINT).tolist(),
        linewidths=0.8 if count < 200 else 0.2,
        zorder=3,
    )
    box = {"boxstyle": "round,pad=0.5,rounding_size=0.9", "facecolor": INK, "edgecolor": "white"}
    name = wrapped(short_title(neighbors.name, 60), 66, 8.5, 3)
    write(ax, 0, 0, name, ha="center", va="center", color="white", size=8.5, bbox=box, zorder=4)


def _title(neighbors: _Neighbors, kept: Array, rule: NetworkRule) -> str:
    total = f"{len(kept):,} neighbour{'s' * (len(kept) != 1)}"
    if prunes(rule):
        total = f"{kept.sum():,} of {total}"
    cuts = []
    if rule.k:
        cuts.append(f"{rule.k} nearest")
    if rule.threshold is not None:
        cuts.append(f"{neighbors.measure} ≥ {rule.threshold:.3g}")
    if rule.power:
        cuts.append(f"weight = {neighbors.measure}^{rule.power:g}")
    heading = f"{neighbors.kind.capitalize()} {shortened(neighbors.name, 40)}: {total}"
    return f"{heading}\n{', '.join(cuts)}".strip()


def _frame(ax: Axes, neighbors: _Neighbors, kept: Array, longest: float) -> None:
    """Leave room for a label of `longest` points, and put the key beneath."""
    ax.set_axis_off()
    if longest > 50:  # titles leave the wheel little room, so it pays to lay the figure out first
        size_in_points(ax)
    shares = ax.get_position(original=True).size
    side = np.multiply(shares, ax.figure.bbox.size).min() * 72 / ax.figure.dpi
    reach = (_LABEL_RADIUS + 0.04) / max(1 - 2.1 * longest / side, 0.35)
    ax.set(xlim=(-reach, reach), ylim=(-reach - 0.1, reach), aspect="equal")
    if not len(kept):
        return
    key = [f"closer: higher {neighbors.measure}", "colour: community"]
    if neighbors.shared is not None:
        key.append("size: shared fans" if neighbors.kind == "item" else "size: shared items")
    if not kept.all():
        key.append("hollow: pruned")
    write(ax, 0, -reach - 0.07, " · ".join(key), ha="center", size=7.5, color=MUTED)


def _draw(ax: Axes, neighbors: _Neighbors, rule: NetworkRule) -> None:
    wheel = neighbors.wheel
    pruned = neighbors.spokes.pruned(rule, allow_empty=True).weights
    kept = np.isin(neighbors.spokes.weights.indices, pruned.indices)
    weights = np.zeros(len(kept))
    weights[kept] = pruned.data
    points = _points(wheel.angles, wheel.radii)
    cut = rule.threshold
    if rule.k and kept.any() and not kept.all():
        cut = neighbors.values[kept].min()
    _draw_scale(ax, wheel, cut)
    _draw_links(ax, neighbors, kept, weights, points)
    longest = _draw_labels(ax, neighbors, kept, points)
    _draw_dots(ax, neighbors, kept, points)
    set_title(ax, _title(neighbors, kept, rule))
    _frame(ax, neighbors, kept, longest)


def neighborhood(
    graph: Subject,
    user: Id,
    *,
    k: int | None = None,
    threshold: float | None = None,
    power: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a user, or an item, at the centre of its neighbours, ``graph[user]``.

    Closer is more similar, a wider spoke is a heavier edge, and a larger dot shares more items.
    Colours are communities among the neighbours, whose strongest links are drawn in grey.

    Parameters
    ----------
    graph : networkx.Graph, Recommender or Interactions
        A network of users or items, a fitted model, or data for the default cosine network.
    user : id or label
        The node at the centre. An item may be named by its title.
    k, threshold, power
        A tighter rule, as in `prune`. Its effect is shown, and nobody moves.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> import simnet as sn
    >>> G = sn.user_network(sn.datasets.sample(), k=20)
    >>> print(sn.plot.neighborhood(G, 42, k=5).get_title())
    User 42: 5 of 20 neighbours
    5 nearest
    """
    neighbors = _neighbors_of(graph, user)
    rule = NetworkRule(k=k, threshold=threshold, power=power)
    has_titles = max(map(len, neighbors.labels), default=0) > 12
    ax = one_axes(ax, (7.4, 7.7) if has_titles else (6.4, 6.7))
    _draw(ax, neighbors, rule)
    return ax


def pruning(
    graph: Subject,
    user: Id,
    *,
    k: int | None = None,
    threshold: float | None = None,
    power: float = 10,
    ax: Any = None,
) -> Any:
    """Draw a `neighborhood` before and after each of the three rules.

    Parameters
    ----------
    graph : networkx.Graph, Recommender or Interactions
        A network of users or items, a fitted model, or data for the default cosine network.
    user : id or label
        The node at the centre. An item may be named by its title.
    k : int, optional
        How many neighbours the second panel keeps; by default a third.
    threshold : float, optional
        The least similarity in the third panel; by default the median.
    power : float, default 10
        The power of the weights in the fourth panel.
    ax : array of matplotlib.axes.Axes, optional
        Four axes to draw on. By default a new figure is made.

    Returns
    -------
    numpy.ndarray
        The axes drawn on.

    Examples
    --------
    >>> import simnet as sn
    >>> G = sn.user_network(sn.datasets.sample(), k=20)
    >>> sn.plot.pruning(G, 42).shape
    (2, 2)
    """
    neighbors = _neighbors_of(graph, user)
    if threshold is None:
        threshold = float(f"{np.median(neighbors.values):.3g}") if len(neighbors.values) else 0.0
    k = max(len(neighbors.values) // 3, 1) if k is None else k
    rules = (
        NetworkRule(),
        NetworkRule(k=k),
        NetworkRule(threshold=threshold),
        NetworkRule(power=power),
    )
    axes = grid_of_axes(ax, 2, 2, (5.6, 5.9))
    for panel, rule in zip(axes.flat, rules, strict=True):
        _draw(panel, neighbors, rule)
    return axes
