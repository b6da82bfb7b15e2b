"""A map of a whole network, on which neighbours lie close."""

from __future__ import annotations

import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from simnet._engine.embedding import natural_radius, separated, settle, strongest_edges
from simnet._runtime.memory import require_memory
from simnet._typing import Array
from simnet.analysis.colors import community_colors
from simnet.analysis.groups import find_communities, ties_between
from simnet.analysis.packing import on_rings, on_shelves, sketch
from simnet.analysis.structure import network_of, node_index, rows_in
from simnet.errors import InputError, check_count
from simnet.networks.network import Network

# No two nodes are closer than this.
GAP = 2.0
_PULLING_EDGES = 16
# An edge between communities pulls less, which keeps each community in one piece.
_PULL_BETWEEN = 0.5
_LARGEST_RING = 6
_STEPS = 250
_STEPS_FROM_START = 120
_GRAVITY = 0.05
_HOLD_ON_START = 0.003
_BYTES_PER_NODE = 1000


def _with_ways_back(weights: sp.csr_array) -> sp.csr_array:
    """The weights, with the edges into each node that has none of its own turned around too."""
    is_sink = np.diff(weights.indptr) == 0
    entries = np.flatnonzero(is_sink[weights.indices])
    if not len(entries):
        return weights
    sources = (np.searchsorted(weights.indptr, entries, side="right") - 1).astype(np.int32)
    back = (weights.data[entries], (weights.indices[entries], sources))
    return weights + sp.csr_array(back, weights.shape)


def _pulls(weights: sp.csr_array, community: Array, moving: Array) -> sp.csr_array:
    """How hard each pair of the `moving` nodes pulls together. Each node hands out 1 in all.

    An edge's share goes mostly by its rank among the node's edges, so that the scale of the
    weights does not matter, and one huge weight cannot disturb other nodes.
    """
    ends, heavy = strongest_edges(_with_ways_back(weights), _PULLING_EDGES)
    ends = ends[moving]
    heavy = heavy[moving]
    is_step = np.diff(heavy, axis=1, prepend=heavy[:, :1]) < 0
    # Tied edges share a rank.
    ranks = np.maximum.accumulate(is_step * np.arange(_PULLING_EDGES, dtype=np.float32), axis=1)
    shares = np.sqrt(heavy, out=heavy)
    shares /= ranks + 6
    shares[community[ends] != community[moving, None]] *= _PULL_BETWEEN
    totals = shares.sum(axis=1, keepdims=True)
    shares /= np.where(totals > 0, totals, 1)

    place = np.zeros(weights.shape[0], np.int32)
    place[moving] = np.arange(len(moving))
    starts = np.arange(len(moving) + 1) * _PULLING_EDGES
    halves = (shares.ravel() / 2).astype(np.float32)
    one_way = sp.csr_array((halves, place[ends].ravel(), starts), (len(moving), len(moving)))
    one_way.eliminate_zeros()
    return one_way + one_way.T


def _roominess(points: Array) -> float:
    """The factor that gives the typical point room to lie `GAP` from its neighbours."""
    nearest = min(12, len(points) - 1)
    sample = points[:: len(points) // 2000 + 1]
    distances, _ = KDTree(points, balanced_tree=False).query(sample, [nearest + 1])
    wanted = GAP * np.sqrt(nearest) / max(np.median(distances), 1e-9)
    # Cliques shrink to points, and no scale would part them. `separated` does that.
    return float(min(wanted, 2 * GAP * np.sqrt(len(points)) / max(_spread_of(points), 1e-9)))


def _by_community(nodes: Array, community: Array) -> Array:
    """The marked nodes, each community's together: neighbours are then close in memory too."""
    marked = np.flatnonzero(nodes)
    return marked[np.argsort(community[marked], kind="stable")]


def _new_positions(weights: sp.csr_array, community: Array, random: np.random.Generator) -> Array:
    centers, component = sketch(ties_between(weights, community), community)
    positions = on_rings(component, 1.5 * GAP)
    moving = _by_community(np.bincount(component)[component] > _LARGEST_RING, community)
    if len(moving):
        # Each community starts as a small cloud, near the communities that it is tied to.
        radius = natural_radius(len(moving))
        points = centers[community[moving]]
        points += random.normal(size=points.shape) * 0.1 * np.sqrt(len(moving))
        points -= points.mean(axis=0)
        points *= radius / 4 / _spread_of(points)
        points = settle(
            _pulls(weights, community, moving),
            points,
            random,
            anchors=np.zeros_like(points),
            anchor_stiffness=_GRAVITY / radius**2,
            exaggeration=4,
            steps=_STEPS,
        )
        positions[moving] = separated(points * _roominess(points), GAP)
    return on_shelves(positions, component, 2 * GAP)


def _spread_of(points: Array) -> float:
    """The root mean square of the distances from the points' centre."""
    return float(np.sqrt(points.var(axis=0).sum()))


def _continued_positions(
    network: Network, community: Array, start: Array, random: np.random.Generator
) -> Array:
    positions = start.copy()
    is_known = ~np.isnan(start).any(axis=1)
    # Positions from another tool may be on any scale. Those from `layout` keep theirs.
    positions[is_known] /= min(typical_gap(start[is_known]) / GAP, 1)
    if not is_known.all():
        _, _, nearest = dijkstra(
            network.weights,
            directed=False,
            indices=np.flatnonzero(is_known),
            return_predecessors=True,
            unweighted=True,
            min_only=True,
        )
        positions[nearest >= 0] = positions[nearest[nearest >= 0]]
    is_placed = ~np.isnan(positions).any(axis=1)

    moving = _by_community(is_placed & (community >= 0), community)
    if len(moving):
        center = positions[moving].mean(axis=0)
        spread = max(_spread_of(positions[moving]), GAP)
        scale = natural_radius(len(moving)) / spread
        anchors = (positions[moving] - center) * scale
        points = settle(
            _pulls(network.weights, community, moving),
            anchors + random.normal(size=anchors.shape) * 0.01,
            random,
            anchors=anchors,
            anchor_stiffness=_HOLD_ON_START,
            exaggeration=1,
            steps=_STEPS_FROM_START,
        )
        positions[moving] = center + points / scale

    if not is_placed.all():
        apart = np.flatnonzero(~is_placed)
        weights = network.weights[apart][:, apart]
        numbers = np.unique(np.append(community[apart], -1), return_inverse=True)[1][:-1] - 1
        extra = _new_positions(weights, numbers, random)
        corner = positions[is_placed].min(axis=0)
        positions[apart] = extra + corner - [extra[:, 0].min(), extra[:, 1].max() + 4 * GAP]
    # Nodes without edges go first, so they are the ones that stay exactly where they were.
    order = np.argsort(community >= 0, kind="stable")
    positions[order] = separated(positions[order], GAP * (1 - 1e-9))
    return positions


def typical_gap(points: Array) -> float:
    """The median distance from a place to the nearest other one; `GAP` if there is no other."""
    distinct = np.unique(points, axis=0)
    if len(distinct) < 2:
        return GAP
    distances, _ = KDTree(distinct).query(distinct[:: len(distinct) // 2000 + 1], [2])
    return float(np.median(distances))


def find_positions(
    network: Network, community: Array, seed: int = 0, start: Array | None = None
) -> Array:
    """Each node's x and y, given its community from `find_communities`.

    `start` holds earlier positions, with NaN for the nodes that had none.
    """
    size = len(network.ids)
    if not size:
        return np.empty((0, 2))
    require_memory(_BYTES_PER_NODE * size, f"A map of {size:,} nodes", "Map a part of them.")
    network = network.without_self_loops() if network.weights.diagonal().any() else network
    random = np.random.default_rng(check_count("seed", seed, 0))
    if start is None or np.isnan(start).any(axis=1).all():
        return _new_positions(network.weights, community, random)
    return _continued_positions(network, community, start, random)


def positions_in(table: pd.DataFrame, network: Network, name: str) -> Array:
    """The ``x`` and ``y`` of each node in a table from `layout`, or NaN. `name` is for errors."""
    if not isinstance(table, pd.DataFrame) or not {"x", "y"} <= set(table.columns):
        raise InputError(f"{name} must be a table with the columns x and y, as layout gives.")
    rows = rows_in(table.index, network, name)
    places = table[["x", "y"]].apply(pd.to_numeric, errors="coerce").to_numpy(float, copy=True)
    places[~np.isfinite(places).all(axis=1)] = np.nan
    return np.where(rows[:, None] >= 0, places[rows], np.nan)


def node_sizes(network: Network) -> Array:
    """A radius for each node, below half of `GAP`, that grows with its in-degree."""
    incoming = np.bincount(network.weights.indices, minlength=len(network.ids))
    return np.asarray(0.3 + 0.6 * np.sqrt(incoming / incoming.max(initial=1)))


def layout(
    graph: nx.Graph,
    *,
    resolution: float = 1.0,
    seed: int = 0,
    weight: str | None = "weight",
    start: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Place the nodes on a map where neighbours lie close and communities stay whole.

    Each node's 16 strongest edges pull, and all nodes push each other apart, as in t-SNE [1]_.
    Small components and isolated nodes are set in rows below the rest. Trust what lies near
    what, more than long distances or the gaps between communities.

    Parameters
    ----------
    graph : networkx.Graph
        Any network of users or items. An edge pulls both of its ends, whatever its direction.
    resolution : float, default 1.0
        As in `communities`.
    seed : int, default 0
        The same seed gives the same map, with any number of threads.
    weight : str or None, default "weight"
        The edge attribute that holds the weights. None counts every edge as 1.
    start : pandas.DataFrame, optional
        An earlier result, or any table of ``x`` and ``y`` by node. Nodes then stay near their
        places, those left without edges too, and new nodes join their neighbours.

    Returns
    -------
    pandas.DataFrame
        By node: its ``community``, ``x``, ``y``, a ``size`` that follows in-degree, and its
        community's ``color``. Places are at least 2 apart, and sizes, as radii, are below 1.

    References
    ----------
    .. [1] L. van der Maaten and G. Hinton, "Visualizing Data using t-SNE", Journal of Machine
       Learning Research 9, 2579-2605, 2008.

    Examples
    --------
    >>> import simnet as sn
    >>> G = sn.user_network(sn.datasets.sample(), k=20)
    >>> before = sn.analysis.layout(G)
    >>> list(before.columns)
    ['community', 'x', 'y', 'size', 'color']
    >>> after = sn.analysis.layout(sn.prune(G, k=5), start=before)
    >>> bool(after["x"].corr(before["x"]) > 0.95)
    True
    """
    network = network_of(graph, weight)
    earlier = None if start is None else positions_in(start, network, "start")
    return find_layout(network, find_communities(network, resolution, seed), seed, earlier)


def find_layout(
    network: Network, community: Array, seed: int, start: Array | None = None
) -> pd.DataFrame:
    """The table of `layout`, for communities that are known."""
    positions = find_positions(network, community, seed, start)
    columns = {
        "community": community,
        "x": positions[:, 0],
        "y": positions[:, 1],
        "size": node_sizes(network),
        "color": community_colors(community, positions)[community].tolist(),
    }
    return pd.DataFrame(columns, node_index(network))
