"""The whole network, by community."""

from __future__ import annotations

import networkx as nx
import numpy as np
from matplotlib.axes import Axes

from simnet.analysis.colors import community_colors
from simnet.analysis.group_names import find_names
from simnet.analysis.groups import find_communities
from simnet.analysis.positions import find_positions
from simnet.analysis.structure import network_of
from simnet.errors import ParameterError
from simnet.interactions.data import Interactions
from simnet.plot.canvas import one_axes, shortened, verbatim


def overview(
    graph: nx.Graph,
    data: Interactions | None = None,
    *,
    resolution: float = 1.0,
    seed: int = 0,
    weight: str | None = "weight",
    ax: Axes | None = None,
) -> Axes:
    """Every node as a dot on the map, coloured by community. `data` names the communities."""
    network = network_of(graph, weight)
    if not len(network.ids):
        raise ParameterError("The graph has no nodes.")
    community = find_communities(network, resolution, seed)
    positions = find_positions(network, community, seed)
    ax = one_axes(ax, (7.5, 7.5))
    colors = community_colors(community, positions)[community].tolist()
    area = min(40_000 / len(colors), 80)
    ax.scatter(positions[:, 0], positions[:, 1], s=area, c=colors, linewidths=0)
    names = find_names(network, community, data)
    for number, name in enumerate(names[:12]):
        x, y = np.median(positions[community == number], axis=0)
        ax.text(x, y, shortened(name, 32), ha="center", size=9, **verbatim())
    noun = "community" if len(names) == 1 else "communities"
    ax.set_title(f"{len(colors):,} {network.kind}s in {len(names):,} {noun}", size=11)
    ax.set_aspect("equal")
    ax.set_axis_off()
    return ax
