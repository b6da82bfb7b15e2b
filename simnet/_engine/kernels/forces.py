"""The loops of a map: each node's strongest edges, a step of the forces, and making room."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from simnet._engine.kernels.jit import entries, helper, kernel
from simnet._typing import Array

GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


class Grid(NamedTuple):
    """Values at the points ``(left + spacing * row, bottom + spacing * column)``."""

    values: Array
    left: float
    bottom: float
    spacing: float


class Forces(NamedTuple):
    """The settings of one step."""

    push: float  # the repulsion between all nodes, where a node's edges pull with 1 in all
    anchor: float  # the stiffness of the spring from each node to its anchor
    rate: float
    momentum: float
    longest_move: float


@helper
def lot(row: int, column: int) -> np.uint64:
    """A number that looks random, and is the same on every run."""
    mixed = np.uint64((row << 31) + column) * np.uint64(0x9E3779B97F4A7C15)
    return (mixed ^ (mixed >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)


@kernel
def strongest(
    indptr: Array, indices: Array, weights: Array, first: int, columns: Array, values: Array
) -> None:
    """Write the heaviest entries of the rows from `first` on, in falling order.

    `columns` and `values` have a row for each, and `values` starts at 0.
    """
    most = values.shape[1]
    for at in range(len(values)):
        row = first + at
        for entry in entries(indptr, row):
            weight = weights[entry]
            column = int(indices[entry])
            place = most
            while place > 0 and weight >= values[at, place - 1]:
                is_tied = weight == values[at, place - 1]
                if is_tied and lot(row, column) < lot(row, columns[at, place - 1]):
                    break
                if place < most:
                    values[at, place] = values[at, place - 1]
                    columns[at, place] = columns[at, place - 1]
                place -= 1
            if place < most:
                values[at, place] = weight
                columns[at, place] = column


@helper
def _cell(coordinate: float, origin: float, spacing: float) -> tuple[int, float]:
    """The grid line below a coordinate, and how far it is towards the next."""
    lines = (coordinate - origin) / spacing
    return int(lines), lines - int(lines)


@kernel
def spread(points: Array, grid: Grid) -> None:
    """Share out each point among the four corners of its cell."""
    for node in range(len(points)):
        row, across = _cell(points[node, 0], grid.left, grid.spacing)
        column, up = _cell(points[node, 1], grid.bottom, grid.spacing)
        grid.values[row, column] += (1 - across) * (1 - up)
        grid.values[row + 1, column] += across * (1 - up)
        grid.values[row, column + 1] += (1 - across) * up
        grid.values[row + 1, column + 1] += across * up


@helper
def _slope(grid: Grid, x: float, y: float) -> tuple[float, float]:
    """The gradient of the grid's values, weighted as in `spread`, so no node pushes itself."""
    row, across = _cell(x, grid.left, grid.spacing)
    column, up = _cell(y, grid.bottom, grid.spacing)
    values = grid.values
    slope_x = slope_y = 0.0
    for i in range(row, row + 2):
        for j in range(column, column + 2):
            share = (across if i > row else 1 - across) * (up if j > column else 1 - up)
            slope_x += share * (values[i + 1, j] - values[i - 1, j])
            slope_y += share * (values[i, j + 1] - values[i, j - 1])
    return slope_x / (2 * grid.spacing), slope_y / (2 * grid.spacing)


@kernel
def accelerate(
    indptr: Array,
    indices: Array,
    pulls: Array,
    points: Array,
    anchors: Array,
    crowding: Grid,
    forces: Forces,
    first: int,
    velocities: Array,
) -> None:
    """Add t-SNE's forces to the `velocities` of the nodes from `first` on.

    With ``q = 1 / (1 + distance ** 2)``, an edge pulls by ``pull * q`` of its offset, and every
    node pushes by ``q ** 2`` of its offset. `crowding` holds the sum of q over all nodes: the
    pushes add up to half of its slope, downhill.
    """
    for at in range(len(velocities)):
        node = first + at
        x = points[node, 0]
        y = points[node, 1]
        pull_x = pull_y = stiffness = np.float32(0)
        for entry in entries(indptr, node):
            offset_x = points[indices[entry], 0] - x
            offset_y = points[indices[entry], 1] - y
            pull = pulls[entry] / (np.float32(1) + offset_x * offset_x + offset_y * offset_y)
            pull_x += pull * offset_x
            pull_y += pull * offset_y
            stiffness += pull
        slope_x, slope_y = _slope(crowding, x, y)
        force_x = pull_x - forces.push * slope_x / 2 + forces.anchor * (anchors[node, 0] - x)
        force_y = pull_y - forces.push * slope_y / 2 + forces.anchor * (anchors[node, 1] - y)
        # A node that is held tightly takes short steps, or it would swing ever wider.
        rate = forces.rate / (stiffness + forces.anchor + 0.05)
        move_x = forces.momentum * velocities[at, 0] + rate * force_x
        move_y = forces.momentum * velocities[at, 1] + rate * force_y
        brake = min(1.0, forces.longest_move / math.sqrt(move_x * move_x + move_y * move_y + 1e-30))
        velocities[at, 0] = brake * move_x
        velocities[at, 1] = brake * move_y


@helper
def _bucket(row: int, column: int, buckets: int) -> int:
    """Where a unit square's points are listed. `buckets` is a power of 2."""
    return (row * 7_919 + column) & (buckets - 1)


@helper
def _is_free(x: float, y: float, points: Array, latest: Array, earlier: Array) -> bool:
    for row in range(math.floor(x) - 1, math.floor(x) + 2):
        for column in range(math.floor(y) - 1, math.floor(y) + 2):
            other = latest[_bucket(row, column, len(latest))]
            while other >= 0:
                if (points[other, 0] - x) ** 2 + (points[other, 1] - y) ** 2 < 1:
                    return False
                other = earlier[other]
    return True


@kernel
def make_room(
    points: Array, first: int, last: int, latest: Array, earlier: Array, tried: Array
) -> None:
    """Move each of these points along a spiral until it is 1 or more from all before it.

    Each bucket lists its points: `latest` has the last, and `earlier` the one before each.
    `tried` is how far the spirals from each bucket have come, so a crowd is crossed only once.
    """
    for node in range(first, last):
        x = points[node, 0]
        y = points[node, 1]
        home = _bucket(math.floor(x), math.floor(y), len(latest))
        turns = 0
        while not _is_free(x, y, points, latest, earlier):
            turns = turns + 1 if turns else max(tried[home] - 8, 1)
            x = points[node, 0] + 0.25 * math.sqrt(turns) * math.cos(GOLDEN_ANGLE * turns)
            y = points[node, 1] + 0.25 * math.sqrt(turns) * math.sin(GOLDEN_ANGLE * turns)
        tried[home] = max(tried[home], turns)
        points[node, 0] = x
        points[node, 1] = y
        bucket = _bucket(math.floor(x), math.floor(y), len(latest))
        earlier[node] = latest[bucket]
        latest[bucket] = node
