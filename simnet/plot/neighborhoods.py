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
from simnet.analysis.structure import network_of
from simnet.analysis.wheel import OUTER, Wheel, make_wheel
from simnet.interactions.data import Interactions
from simnet.interactions.ids import Id
from simnet.networks import graphs
from simnet.networks.convert import node_of
from simnet.networks.network import Network
from simnet.networks.rule import NetworkRule, prunes
from simnet.plot.canvas import CUT, FAINT, GRID, INK, grid_of_axes, one_axes, shortened, verbatim
from simnet.recommenders.base import Recommender

Subject: TypeAlias = nx.Graph | Recommender | Interactions
_MOST_SPOKES, _LABEL_SPACING = 80, np.radians(4.2)
_LABEL_RADIUS, _INCHES_PER_LETTER = OUTER + 0.09, 0.056


class _Neighbors(NamedTuple):
    """A user's neighbours. `values` rank them, and `measure` says what those are."""

    user: str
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
    user = node_of(graph, user)
    # Only the centre's surroundings are read, as the whole graph may be large.
    part = network_of(
        graph.subgraph([user, *graph[user]]), edge_attributes=["similarity", "shared"]
    )
    spokes = part.with_edges(part.sources() == part.position(user))
    others = part.ids[spokes.weights.indices].tolist()
    values = spokes.similarities()
    shared = spokes.edge_numbers("shared")
    measure = "weight"
    if "similarity" in part.edge_attributes:
        measure = graph.graph.get("similarity", "similarity")
    return _Neighbors(
        user=str(graph.nodes[user].get("label", user)),
        kind="Item" if graph.graph.get("kind") == "item" else "User",
        measure=str(measure),
        labels=[shortened(graph.nodes[other].get("label", other), 20) for other in others],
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
        ax.text(
            0, radius, f"{value:.3g}", ha="center", va="center", size=7, color="#555555", bbox=box
        )
    if cut is not None and wheel.low < cut <= wheel.high:
        radius = float(wheel.radius(cut))
        ax.add_patch(Circle((0, 0), radius, fill=False, color=CUT, linestyle="--", linewidth=0.9))


def _draw_labels(ax: Axes, neighbors: _Neighbors, kept: Array, points: Array) -> None:
    """Label the strongest neighbours that have room, on an outer ring."""
    angles, labelled = neighbors.wheel.angles, list[int]()
    for at in np.argsort(-neighbors.values, kind="stable"):
        if np.abs(angles[labelled] - angles[at]).min(initial=np.inf) >= _LABEL_SPACING:
            labelled.append(at)
    ends = _points(angles[labelled], _LABEL_RADIUS)
    guides = np.stack([points[labelled], ends * 0.98], axis=1)
    ax.add_collection(LineCollection(list(guides), colors=GRID, linewidths=0.4, zorder=0))
    for at, (x, y) in zip(labelled, ends, strict=True):
        turn = 90 - np.degrees(angles[at]) + (180 if x < 0 else 0)
        ax.text(
            x,
            y,
            neighbors.labels[at],
            rotation=turn,
            rotation_mode="anchor",
            ha="right" if x < 0 else "left",
            va="center",
            size=8 if len(labelled) < 50 else 7,
            color=INK if kept[at] else FAINT,
            **verbatim(),
        )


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


def _draw(ax: Axes, neighbors: _Neighbors, rule: NetworkRule) -> None:
    wheel, count = neighbors.wheel, len(neighbors.values)
    pruned = neighbors.spokes.pruned(rule, allow_empty=True).weights
    kept = np.isin(neighbors.spokes.weights.indices, pruned.indices)
    weights = np.zeros(count)
    weights[kept] = pruned.data
    points = _points(wheel.angles, wheel.radii)
    cut = neighbors.values[kept].min() if rule.k and 0 < kept.sum() < count else rule.threshold
    _draw_scale(ax, wheel, cut)
    _draw_links(ax, neighbors, kept, weights, points)
    _draw_labels(ax, neighbors, kept, points)
    share = (
        np.ones(count) / 2
        if neighbors.shared is None
        else neighbors.shared / neighbors.shared.max(initial=1)
    )
    ax.scatter(
        points[:, 0],
        points[:, 1],
        s=(14 + 80 * share) * min(1, (45 / max(count, 1)) ** 0.55),
        facecolors=[
            color if keep else "white" for color, keep in zip(wheel.colors, kept, strict=True)
        ],
        edgecolors=["white" if keep else FAINT for keep in kept],
        linewidths=0.8 if count < 200 else 0.2,
        zorder=3,
    )
    box = {"boxstyle": "round,pad=0.55,rounding_size=1", "facecolor": INK, "edgecolor": "white"}
    centre: dict[str, Any] = {
        "ha": "center",
        "va": "center",
        "color": "white",
        "size": 9,
        "bbox": box,
        "zorder": 4,
    }
    ax.text(0, 0, shortened(neighbors.user, 12), **centre, **verbatim())

    cuts = [f"{rule.k} nearest"] * bool(rule.k)
    cuts += [f"{neighbors.measure} ≥ {rule.threshold:.3g}"] if rule.threshold is not None else []
    cuts += [f"weight = {neighbors.measure}^{rule.power:g}"] if rule.power else []
    total = f"{count:,} neighbour{'s' * (count != 1)}"
    title = f"{neighbors.kind} {shortened(neighbors.user, 32)}: "
    title += f"{kept.sum():,} of {total}" if prunes(rule) else total
    ax.set_title("\n".join([title, ", ".join(cuts)]).strip(), size=11, **verbatim())
    longest = max(
        (len(label) + sum(c >= "\u2e80" for c in label) for label in neighbors.labels), default=0
    )
    inches = np.multiply(ax.get_position(original=True).size, ax.figure.bbox.size).min()
    inches /= ax.figure.dpi
    reach = (_LABEL_RADIUS + 0.04) / max(1 - 2 * _INCHES_PER_LETTER * longest / inches, 0.4)
    ax.set(xlim=(-reach, reach), ylim=(-reach - 0.1, reach), aspect="equal")
    ax.set_axis_off()
    if count:
        key = [f"closer: higher {neighbors.measure}", "colour: community"]
        key += ["size: shared items"] * (neighbors.shared is not None)
        key += ["hollow: pruned"] * (not kept.all())
        ax.text(
            0, -reach - 0.07, " · ".join(key), ha="center", size=7.5, color="#555555", **verbatim()
        )


def neighborhood(
    graph: Subject,
    user: Id,
    *,
    k: int | None = None,
    threshold: float | None = None,
    power: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A user at the centre of their neighbours, ``graph[user]``.

    Closer is more similar, a wider spoke is a heavier edge, and a larger dot shares more items.
    Colours are communities among the neighbours, whose strongest links are drawn in grey.
    With `k`, `threshold` or `power`, it shows that rule's effect, and nobody moves.
    In place of a graph it takes a fitted model, or data for the default cosine network.
    """
    neighbors, rule = _neighbors_of(graph, user), NetworkRule(k=k, threshold=threshold, power=power)
    ax = one_axes(ax, (6.4, 6.7))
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
    """`neighborhood` before and after each of the three rules, on four axes.

    By default `k` keeps a third of the neighbours, and `threshold` half.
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
