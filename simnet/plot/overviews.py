"""The whole network, by community."""

from __future__ import annotations

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from simnet.analysis.groups import describe_communities
from simnet.analysis.positions import GREY, MOST_DISCS, Discs, arrange, community_color
from simnet.analysis.structure import network_of
from simnet.errors import ParameterError
from simnet.interactions.data import Interactions
from simnet.plot.canvas import INK, add_legend, one_axes, shortened

_MOST_IN_LEGEND, _TIES_PER_DISC = 16, 2


def _draw_ties(ax: Axes, discs: Discs, count: int) -> None:
    """A band for the strongest ties between the first `count` discs, as wide as their weight."""
    first, second = np.triu_indices(count, 1)
    weights = discs.ties[first, second]
    best = np.argsort(-weights, kind="stable")[: _TIES_PER_DISC * count]
    best = best[weights[best] > 0]
    start, end = discs.centers[first[best]], discs.centers[second[best]]
    widths = 0.4 + 11 * weights[best] / (weights.max(initial=0) or 1)
    bands = list(np.stack([start, end], axis=1))
    ax.add_collection(LineCollection(bands, colors="#c4c4c4", linewidths=widths.tolist(), zorder=0))


def overview(
    graph: nx.Graph,
    data: Interactions | None = None,
    *,
    resolution: float = 1.0,
    seed: int = 0,
    weight: str | None = "weight",
    ax: Axes | None = None,
) -> Axes:
    """Every user as a dot, in a disc for their community, with bands for the ties between discs.

    Edges are summed into the bands, so a large network stays readable. With `data`, the legend
    names the items that set each community apart.
    """
    network = network_of(graph, weight)
    nodes = network.ids.tolist()
    if not nodes:
        raise ParameterError("The graph has no nodes.")
    discs = arrange(network, resolution, seed)
    count = min(int(discs.community.max()) + 1, MOST_DISCS)
    ax = one_axes(ax, (10.5, 6.4))
    _draw_ties(ax, discs, count)
    corners = discs.centers[:, None] + (discs.radii[:, None, None] + 1) * np.array(
        [[-1.03], [1.03]]
    )
    low, high = corners.min(axis=(0, 1)), corners.max(axis=(0, 1))
    turn = np.linspace(0, 2 * np.pi, 80)
    for number, (center, radius) in enumerate(zip(discs.centers, discs.radii, strict=True)):
        ax.fill(
            center[0] + radius * np.cos(turn),
            center[1] + radius * np.sin(turn),
            color="white",
            zorder=1,
        )
        if number < count:
            box = {
                "boxstyle": "circle,pad=0.25",
                "facecolor": "white",
                "edgecolor": INK,
                "linewidth": 0.6,
            }
            ax.text(
                center[0],
                center[1],
                str(number),
                ha="center",
                va="center",
                size=10,
                weight="bold",
                color=INK,
                bbox=box,
                zorder=3,
            )
    points_per_unit = 420 / max(high[1] - low[1], (high[0] - low[0]) / 1.1)
    ax.scatter(
        discs.positions[:, 0],
        discs.positions[:, 1],
        s=min(1.25 * points_per_unit, 30) ** 2,
        c=[community_color(number) for number in discs.community],
        linewidths=0,
        rasterized=len(nodes) > 5000,
        zorder=2,
    )

    titles: dict[int, str] = {}
    if data is not None and graph.graph.get("kind") != "item" and count:
        described = describe_communities(pd.Series(discs.community, nodes), data, 2)
        prefix = "item " if data.items.dtype.kind == "i" else ""
        names = described.get("label", prefix + described["item"].astype(str))
        titles = (
            names.map(lambda name: shortened(name, 23))
            .groupby(described["community"])
            .agg("; ".join)
            .to_dict()
        )
    sizes = np.bincount(discs.disc)
    entries = [
        (community_color(number), f"{number} ({sizes[number]:,})  {titles.get(number, '')}")
        for number in range(min(count, _MOST_IN_LEGEND))
    ]
    if len(sizes) > count:
        entries.append((GREY, f"small communities and isolated ({sizes[-1]:,})"))
    handles = [
        Line2D([], [], marker="o", linestyle="", color=color, label=text) for color, text in entries
    ]
    add_legend(
        ax, handles=handles, loc="center left", bbox_to_anchor=(1, 0.5), title="community (size)"
    )
    total = int(discs.community.max()) + 1
    kind = "items" if graph.graph.get("kind") == "item" else "users"
    ax.set_title(
        f"{len(nodes):,} {kind} in {total:,} communit{'y' if total == 1 else 'ies'}", size=11
    )
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    ax.set_aspect("equal")
    ax.set_axis_off()
    return ax
