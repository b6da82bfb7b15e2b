"""The coarse parts of a map: where communities start, and where components end up."""

from __future__ import annotations

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components, dijkstra

from simnet._typing import Array

_MOST_PIVOTS = 50


def _scaled_by_ties(ties: sp.csr_array) -> Array:
    """Points of spread 1 for connected communities, the largest first, by pivot MDS.

    Two communities are the closer, the more of their weight lies between them.
    """
    count = ties.shape[0]
    if count == 2:
        return np.array([[-1.0, 0.0], [1.0, 0.0]])
    lengths = ties.tocoo()
    log_totals = np.log(ties.sum(axis=1))
    affinity = np.log(lengths.data) - (log_totals[lengths.row] + log_totals[lengths.col]) / 2
    lengths.data = np.clip(-affinity, 0.1, 10)
    squares = dijkstra(lengths, indices=np.arange(min(count, _MOST_PIVOTS))) ** 2
    squares -= squares.mean(axis=0)
    squares -= squares.mean(axis=1, keepdims=True)
    # Not `@`: BLAS rounds differently with another number of threads.
    _, axes = np.linalg.eigh(np.einsum("ik,jk->ij", squares, squares))
    points = np.einsum("ik,ij->kj", squares, axes[:, [-1, -2]])
    return np.asarray(points / np.maximum(points.std(axis=0), 1e-6 * points.std()))


def sketch(ties: sp.csr_array, community: Array) -> tuple[Array, Array]:
    """A first place for each community, and each node's connected component.

    `ties` are the weights between communities. A component of n nodes spreads over about
    ``sqrt(n)``.
    """
    if not ties.shape[0]:
        return np.empty((0, 2)), np.arange(len(community))
    count, part = connected_components(ties, directed=False)
    is_isolated = community < 0
    component = np.where(is_isolated, count + np.cumsum(is_isolated) - 1, part[community])
    radii = np.sqrt(np.bincount(component))
    centers = np.zeros((len(part), 2))
    for number in np.flatnonzero(np.bincount(part) > 1):
        members = np.flatnonzero(part == number)
        centers[members] = radii[number] * _scaled_by_ties(ties[members][:, members])
    boxes = np.column_stack([radii[:count], radii[:count]]) * 4
    middles = _shelve(boxes) + boxes * [0.5, -0.5]
    return centers + middles[part], component


def on_rings(component: Array, gap: float) -> Array:
    """Each component as a regular polygon around 0, with sides of `gap`."""
    sizes = np.bincount(component)[component]
    turn = pd.Series(component).groupby(component).cumcount().to_numpy()
    angles = np.pi * (2 * turn + 1) / sizes
    radii = np.where(sizes > 1, gap / 2 / np.sin(np.pi / np.maximum(sizes, 2)), 0)
    return np.column_stack([radii * np.sin(angles), -radii * np.cos(angles)])


def _shelve(boxes: Array) -> Array:
    """The top left corner of each (width, height), in rows from the tallest down."""
    areas = boxes.prod(axis=1)
    # The rest goes beneath the largest box, unless that would make the whole too tall.
    row_width = max(boxes[:, 0].max(), 1.3 * np.sqrt(areas.sum() - areas.max() / 2))
    order = np.argsort(-boxes[:, 1].round(6), kind="stable")
    corners = []
    left = top = row_height = 0.0
    for width, height in boxes[order].tolist():
        # A much smaller box starts a row of its own kind.
        if left + width > row_width or height < 0.3 * row_height:
            top -= row_height
            left = row_height = 0.0
        corners.append((left, top))
        left += width
        row_height = max(row_height, height)
    return np.array(corners)[np.argsort(order)]


def on_shelves(positions: Array, component: Array, gap: float) -> Array:
    """The components, each as it is, set in rows from the largest down and centred on 0."""
    by_component = pd.DataFrame(positions).groupby(component)
    low = by_component.min().to_numpy()
    extents = by_component.max().to_numpy() - low
    # A larger component gets a wider margin. An isolated node needs the least.
    margins = np.where(extents.any(axis=1), gap + 0.04 * extents.max(axis=1), 0.75 * gap)[:, None]
    boxes = extents + margins
    bottom_left = _shelve(boxes) - boxes * [0, 1] + margins / 2
    placed = positions + (bottom_left - low)[component]
    return np.asarray(placed - (placed.min(axis=0) + placed.max(axis=0)) / 2)
