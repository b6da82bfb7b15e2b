"""The colours of communities, shared by figures, files and the explorer."""

from __future__ import annotations

import numpy as np

from simnet._typing import Array

# Okabe and Ito's colours, then Paul Tol's muted ones: both suit colour-blind readers.
PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"),
    *("#332288", "#999933", "#882255", "#44aa99", "#ddcc77", "#aa4499"),
)
GREY = "#8c8c8c"
_MOST_PLACED_WITH_CARE = 500


def community_colors(community: Array, positions: Array) -> Array:
    """A colour for each community and then grey, so that ``colors[community]`` suits -1 too.

    The twelve largest get the palette in order. Each later one takes the colour that is least
    in use around it on the map.
    """
    count = int(community.max(initial=-1)) + 1
    shades = np.arange(count) % len(PALETTE)
    member = community >= 0
    sizes = np.bincount(community[member], minlength=count)
    sums = [np.bincount(community[member], axis, count) for axis in positions[member].T]
    centers = np.column_stack(sums) / np.maximum(sizes, 1)[:, None]
    for number in range(len(PALETTE), min(count, _MOST_PLACED_WITH_CARE)):
        squared_distances = ((centers[:number] - centers[number]) ** 2).sum(axis=1)
        presence = sizes[:number] / (1 + squared_distances) ** 2
        shades[number] = np.bincount(shades[:number], presence).argmin()
    return np.append(np.array(PALETTE, object)[shades], GREY)
