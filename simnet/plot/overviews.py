"""The whole network as a map."""

from __future__ import annotations

import re
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from simnet._typing import Array
from simnet.analysis.colors import community_colors
from simnet.analysis.group_names import kind_in, rows_among
from simnet.analysis.groups import find_communities, numbered
from simnet.analysis.positions import find_positions, positions_in
from simnet.analysis.structure import labels_of, network_of
from simnet.errors import InputError, ParameterError
from simnet.interactions.data import Interactions
from simnet.interactions.ids import Id, Ids, as_list
from simnet.networks.network import Network
from simnet.networks.sides import completed
from simnet.networks.walk import random_walk
from simnet.plot import map_layers
from simnet.plot.canvas import one_axes, size_in_points
from simnet.plot.encodings import (
    Coloring,
    NodeValues,
    by_number,
    by_size,
    by_value,
    node_values,
)
from simnet.plot.lettering import set_title, wrapped
from simnet.plot.map_names import Places, draw_names
from simnet.plot.nodes import named_node

_PLAIN_RIM = "#b5b5b5"
_LEVEL_NAMES = re.compile(r"community|level_[0-9]+")


def _with_data(network: Network, data: Interactions | None) -> Network:
    """The network with what only `data` says: its kind, titles and attributes."""
    if data is None:
        return network
    kind = kind_in(network, data)
    if kind == "item":
        network = replace(network, attributes={**network.attributes, "kind": kind})
    return completed(network, data, kind)


def _places(
    network: Network, layout: pd.DataFrame | None, resolution: float, seed: int
) -> tuple[Array, Array]:
    """Each node's community and position, from the user's table where it has them."""
    if layout is None:
        community = find_communities(network, resolution, seed)
        return community, find_positions(network, community, seed)
    positions = positions_in(layout, network, "layout")
    unplaced = network.ids[np.isnan(positions[:, 0])].tolist()
    if unplaced:
        raise InputError(
            f"layout has no place for {unplaced[0]!r} ({len(unplaced):,} such nodes). "
            "sn.analysis.layout(graph, start=layout) places them."
        )
    if "community" in layout:
        return numbered(network, layout["community"])[0], positions
    return find_communities(network, resolution, seed), positions


def _walk_from(
    item: Id, graph: nx.Graph, network: Network, data: Interactions | None, weight: str | None
) -> tuple[Array, str]:
    """The mass that the item's walk leaves on each node, and a heading that says so."""
    if network.kind == "item":
        start = [named_node(graph, item, data)]
        (title,) = labels_of(network, np.array([network.position(start[0])]))
        source = title if "label" in network.node_attributes else f"item {title}"
    elif data is None:
        raise ParameterError(
            "item= needs the data, to find the item's fans: overview(G, data, ...)."
        )
    else:
        column = data.locate_items([item])
        fans = data.users[data.matrix[:, column].nonzero()[0]]
        start = network.ids[rows_among(fans, network.ids) >= 0].tolist()
        (title,) = data.titles(column)
        title = title if data.labels is not None else f"item {title}"
        source = f"the {len(start):,} fan{'s' * (len(start) != 1)} of {title}"
    return random_walk(graph, start, weight=weight).to_numpy(), f"The walk from {source}"


def _are_communities(color: NodeValues) -> bool:
    """Whether `color` asks for the communities, or is a Series of them from `analysis`."""
    if isinstance(color, pd.Series):
        return color.dtype.kind == "i" and bool(_LEVEL_NAMES.fullmatch(str(color.name)))
    return isinstance(color, str) and color == "community"


def _counted(count: int, one: str, several: str) -> str:
    return f"{count:,} {one if count == 1 else several}"


def overview(
    graph: nx.Graph,
    data: Interactions | None = None,
    *,
    color: NodeValues = "community",
    size: NodeValues | None = None,
    item: Id | None = None,
    names: bool | Ids = True,
    layout: pd.DataFrame | None = None,
    resolution: float = 1.0,
    seed: int = 0,
    weight: str | None = "weight",
    ax: Axes | None = None,
) -> Axes:
    """Draw the whole network as a map, on which neighbours lie close.

    Each node is a dot at its place in `analysis.layout`, over faint edges.

    Parameters
    ----------
    graph : networkx.Graph
        Any network of users or items.
    data : Interactions, optional
        Who liked what. It names the communities of users after their most telling items, and
        supplies titles and attributes that the nodes lack.
    color : str, pandas.Series or mapping, default "community"
        A node attribute, a column of `analysis.degrees`, or a value for each node. Numbers and
        dates get a colour bar, other values a legend, and missing values a light grey. A dot
        with several tags is divided among them. A column of `analysis.community_levels` is
        drawn and named as communities.
    size : str, pandas.Series or mapping, optional
        Numbers, given as for `color`, that set the dots' areas. By default all dots are alike.
    item : id or label, optional
        Colour by this item's `random_walk` instead: from its fans, which needs `data`, or in an
        item network from the item itself.
    names : bool or list, default True
        Whether to name the largest communities or, in an item network, well-known items. A list
        of ids or titles names those nodes only.
    layout : pandas.DataFrame, optional
        The result of `analysis.layout`, or any ``x`` and ``y`` by node, to draw on a known map.
    resolution, seed, weight
        As in `analysis.layout`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> import simnet as sn
    >>> data = sn.datasets.sample()
    >>> G = sn.user_network(data, k=15)
    >>> sn.plot.overview(G, data, size="links").get_title()
    '... users in ... communities'
    >>> sn.plot.overview(G, data, item=31).get_title()
    'The walk from the ... fans of ...'
    """
    network = _with_data(network_of(graph, weight), data)
    if not len(network.ids):
        raise ParameterError("The graph has no nodes.")
    # What may be mistyped is read before the map is made, which can take long.
    nodes = _counted(len(network.ids), network.kind, f"{network.kind}s")
    coloring = None
    featured: tuple[int, ...] = ()
    if item is not None:
        if not isinstance(color, str) or color != "community":
            raise ParameterError("item= colours the map by a walk, so leave out color=.")
        masses, title = _walk_from(item, graph, network, data, weight)
        coloring = by_number(masses, "mass of the walk", is_walk=True)
        if network.kind == "item":
            featured = (network.position(named_node(graph, item, data)),)
    elif not _are_communities(color):
        coloring = by_value(node_values(network, color, "color"))
        title = f"{nodes} by {coloring.title}" if coloring.title else nodes
    sizing = None if size is None else by_size(node_values(network, size, "size"))
    named_rows = None
    if not isinstance(names, bool):
        named = [named_node(graph, name, data) for name in as_list(names)]
        named_rows = np.array([network.position(node) for node in dict.fromkeys(named)], int)

    community, positions = _places(network, layout, resolution, seed)
    rims = np.full(len(positions), _PLAIN_RIM, object)
    grey_note = ""
    if coloring is None:
        if isinstance(color, pd.Series):
            community, _ = numbered(network, color)
        palette = community_colors(community, positions)
        rims = palette[community]
        coloring = Coloring("", to_rgba_array(palette.tolist())[community], community >= 0, [])
        title = f"{nodes} in {_counted(len(palette) - 1, 'community', 'communities')}"
        if (community < 0).any():
            title = f"{(community >= 0).sum():,} of {title}"
            grey_note = f"grey: in no community ({(community < 0).sum():,})"

    has_key = bool(coloring.swatches) or coloring.scale is not None or sizing is not None
    ax = one_axes(ax, (8.4 if has_key else 7.0, 7.2))
    map_layers.frame(ax, positions)
    width, height = size_in_points(ax)
    set_title(ax, wrapped(title, width, 11, 2))
    usual = map_layers.usual_area(ax, positions, width)
    areas = usual * (np.ones(len(positions)) if sizing is None else sizing.areas)
    edge_note = map_layers.draw_edges(ax, network, positions)
    map_layers.draw_dots(ax, positions, coloring, areas)
    map_layers.add_keys(ax, coloring, sizing, usual)
    name_note = ""
    if names is not False:
        places = Places(network, community, positions, rims, areas, featured)
        name_note = draw_names(ax, places, data, named_rows, width * height)
    tag_note = "" if coloring.slices is None else "a dot is divided among its tags"
    map_layers.add_caption(ax, [edge_note, name_note, grey_note, tag_note], width)
    return ax
