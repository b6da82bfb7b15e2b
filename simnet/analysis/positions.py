"""A layout of a whole network: a disc for each community, close to those it is tied to."""

from __future__ import annotations

from typing import NamedTuple

import networkx as nx
import numpy as np
import pandas as pd

from simnet._typing import Array
from simnet.analysis.groups import find_communities
from simnet.analysis.structure import network_of, node_index
from simnet.errors import check_count, check_number
from simnet.networks.network import Network

# Okabe and Ito's colours, then Paul Tol's muted ones: both suit colour-blind readers.
PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"),
    *("#332288", "#999933", "#882255", "#44aa99", "#ddcc77", "#aa4499"),
)
GREY = "#8c8c8c"
MOST_DISCS = 24
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


def community_color(number: int) -> str:
    """Colours repeat after twelve. Grey is for no community, or one too small for its own disc."""
    return PALETTE[number % len(PALETTE)] if 0 <= number < MOST_DISCS else GREY


class Discs(NamedTuple):
    """Where everyone goes. The last disc may gather small communities and isolated users."""

    community: Array  # of each node
    disc: Array  # of each node
    positions: Array  # of each node
    centers: Array
    radii: Array
    ties: Array  # discs x discs, the weight between them


def _pack(ties: Array, radii: Array, seed: int) -> Array:
    """Centres from a spring layout, drawn together until the discs nearly touch."""
    between = ties - np.diag(np.diag(ties))
    affinity = between / np.outer(radii, radii) ** 2
    meta = nx.from_numpy_array(np.sqrt(affinity / (affinity.max() or 1)))
    centers = (
        np.array(list(nx.spring_layout(meta, seed=seed).values())) * np.sqrt((radii**2).sum()) * 2
    )
    room = radii[:, None] + radii + 0.55 * np.sqrt(np.mean(radii**2))
    for step in range(400):
        centers *= 0.985 if step < 300 else 1
        apart = centers[:, None] - centers
        distance = np.maximum(np.linalg.norm(apart, axis=2), 1e-9)
        centers += 0.4 * (apart * (np.maximum(room - distance, 0) / distance)[..., None]).sum(
            axis=1
        )
    return np.asarray(centers)


def arrange(network: Network, resolution: float = 1.0, seed: int = 0) -> Discs:
    """Lay out a network without self-loops."""
    resolution, seed = check_number("resolution", resolution, above=0), check_count("seed", seed, 0)
    community = find_communities(network, resolution, seed)
    own_discs = min(int(community.max(initial=-1)) + 1, MOST_DISCS)
    disc = np.where((community >= 0) & (community < own_discs), community, own_discs)
    sizes = np.bincount(disc, minlength=1)
    sources, targets, count = disc[network.sources()], disc[network.weights.indices], len(sizes)
    ties = np.bincount(sources * count + targets, network.weights.data, count**2).reshape(
        count, count
    )
    radii = np.sqrt(sizes + 0.5)
    centers = _pack(ties + ties.T, radii, seed)
    # A sunflower spiral fills each disc evenly. Its core members go in the middle.
    inward = network.with_edges(sources == targets).weights.sum(axis=0)
    order = np.lexsort((-inward, community, disc))
    place = np.empty(len(disc))
    place[order] = np.arange(len(disc)) - (np.cumsum(sizes) - sizes)[disc[order]]
    spiral = np.sqrt(place + 0.5) * np.exp(1j * _GOLDEN_ANGLE * place)
    positions = centers[disc] + np.column_stack([spiral.real, spiral.imag])
    return Discs(community, disc, positions, centers, radii, ties + ties.T)


def layout(
    graph: nx.Graph, *, resolution: float = 1.0, seed: int = 0, weight: str | None = "weight"
) -> pd.DataFrame:
    """Each user's ``community``, ``x``, ``y``, ``color``, and a ``size`` that follows in-degree.

    Neighbouring places are about 2 apart, and sizes, as radii, are below 1.
    """
    network = network_of(graph, weight)
    discs, incoming = (
        arrange(network, resolution, seed),
        np.bincount(network.weights.indices, minlength=len(network.ids)),
    )
    columns = {
        "community": discs.community,
        "x": discs.positions[:, 0],
        "y": discs.positions[:, 1],
        "size": 0.3 + 0.6 * np.sqrt(incoming / incoming.max(initial=1)),
        "color": [community_color(number) for number in discs.community],
    }
    return pd.DataFrame(columns, node_index(network))
