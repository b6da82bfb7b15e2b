"""Points in the plane that keep a network's neighbours close.

The forces are those of t-SNE (van der Maaten and Hinton 2008). The repulsion between all pairs
is a convolution, so it is taken on a grid by FFT, and a step costs about as much as its edges.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy import fft

from simnet._engine.kernels import forces
from simnet._engine.kernels.forces import Forces, Grid
from simnet._engine.rows import Rows
from simnet._runtime.blocks import on_this_machine, run_blocks, spans, with_progress
from simnet._typing import Array

_NODES_PER_BLOCK = 16_384
# Repulsion fades over a distance of 1, and a coarser grid lets close nodes fall together.
_SPACING = 0.6
_FEWEST_CELLS = 48
_MOST_CELLS = 1200
_RATE = 1.5
_MOMENTUM = 0.92


def _strongest_block(shared: tuple[Rows, int], span: slice) -> tuple[Array, Array]:
    rows, k = shared
    columns = np.zeros((span.stop - span.start, k), np.int32)
    values = np.zeros(columns.shape)
    forces.strongest(rows.indptr, rows.indices, rows.data, span.start, columns, values)
    return columns, values


def strongest_edges(weights: sp.csr_array, k: int) -> tuple[Array, Array]:
    """The ends and weights of each node's `k` heaviest edges, as nodes x `k`, heaviest first.

    Ties are drawn by lot, the same on every run. A weight of 0 fills the places left over.
    """
    blocks = spans(weights.shape[0], _NODES_PER_BLOCK)
    with on_this_machine():
        parts = list(run_blocks(_strongest_block, (Rows.from_csr(weights), k), blocks, "Edges"))
    columns, values = zip(*parts, strict=True)
    return np.concatenate(columns), np.concatenate(values)


class Crowding:
    """Sums ``1 / (1 + distance ** 2)`` over all points, at each point of a grid around them."""

    def __init__(self, random: np.random.Generator) -> None:
        self._random = random
        self._form: tuple[list[int], float] | None = None
        self._spectrum = np.empty(0)

    def __call__(self, points: Array) -> tuple[Grid, float]:
        """The grid, and the sum over all pairs of points."""
        low = np.array([points[:, 0].min(), points[:, 1].min()], np.float64)
        extent = np.array([points[:, 0].max(), points[:, 1].max()]) - low
        spacing = self._spacing(float(extent.max()))
        # The convolution wraps around, so a margin keeps opposite sides from feeling each other.
        shape = [fft.next_fast_len(int(1.3 * side / spacing) + 8, real=True) for side in extent]
        if self._form != (shape, spacing):
            self._form = (shape, spacing)
            x, y = (fft.fftfreq(cells, 1 / cells) * spacing for cells in shape)
            closeness = 1 / (1 + x[:, None] ** 2 + y**2)
            self._spectrum = fft.rfft2(closeness.astype(np.float32)).real.copy()
        # The grid shifts at every step, or points would line up along it.
        left, bottom = low - spacing * (1.5 + self._random.random(2))
        counts = Grid(np.zeros(shape, np.float32), left, bottom, spacing)
        forces.spread(points, counts)
        sums = fft.irfft2(fft.rfft2(counts.values) * self._spectrum, shape, overwrite_x=True)
        return counts._replace(values=sums), float((sums * counts.values).sum())

    @staticmethod
    def _spacing(extent: float) -> float:
        """`_SPACING`, or the nearest to it that gives neither too few cells nor too many."""
        wanted = min(max(_SPACING, extent / _MOST_CELLS), max(extent, 0.1) / _FEWEST_CELLS)
        return float(_SPACING * 2 ** (round(4 * math.log2(wanted / _SPACING)) / 4))


class _Step(NamedTuple):
    pulls: Rows
    points: Array
    anchors: Array
    crowding: Grid
    forces: Forces
    velocities: Array


def _accelerate_block(step: _Step, span: slice) -> None:
    """Each block reads all points and writes only its own velocities, so threads cannot matter."""
    forces.accelerate(
        step.pulls.indptr,
        step.pulls.indices,
        step.pulls.data,
        step.points,
        step.anchors,
        step.crowding,
        step.forces,
        span.start,
        step.velocities[span],
    )


def natural_radius(count: int) -> float:
    """About how far from their centre this many points settle, as a root mean square."""
    return float(3 * count**0.25)


def settle(
    pulls: sp.csr_array,
    points: Array,
    random: np.random.Generator,
    *,
    anchors: Array,
    anchor_stiffness: float,
    exaggeration: float,
    steps: int,
) -> Array:
    """Move `points` until the symmetric `pulls` between them balance the push of all on all.

    Each point is also tied to its anchor by a spring. Repulsion starts `exaggeration` times
    too weak, so that groups gather before they spread out.
    """
    rows = Rows.from_csr(pulls.astype(np.float32, copy=False))
    points = np.array(points, np.float32, order="C")
    anchors = np.array(anchors, np.float32, order="C")
    velocities = np.zeros_like(points)
    blocks = spans(len(points), 4 * _NODES_PER_BLOCK)
    crowding = Crowding(random)
    with on_this_machine():
        for number in with_progress(range(steps), steps, "Layout"):
            done = number / steps
            grid, total = crowding(points)
            settings = Forces(
                push=len(points) / total / exaggeration ** max(1 - done / 0.4, 0),
                anchor=anchor_stiffness,
                rate=_RATE * min(5 * (1 - done), 1),
                momentum=_MOMENTUM,
                longest_move=natural_radius(len(points)) / 10,
            )
            step = _Step(rows, points, anchors, grid, settings, velocities)
            list(run_blocks(_accelerate_block, step, blocks, "Layout"))
            points += velocities
    return points.astype(np.float64)


def separated(points: Array, gap: float) -> Array:
    """The points, each moved a little if it lies within `gap` of an earlier one."""
    scaled = np.array(points / gap, np.float64, order="C")
    latest = np.full(2 ** (4 * len(points) + 2**16).bit_length(), -1, np.int32)
    earlier = np.empty(len(points), np.int32)
    tried = np.zeros_like(latest)
    blocks = spans(len(points), _NODES_PER_BLOCK)
    for span in with_progress(blocks, len(blocks), "Spacing"):
        forces.make_room(scaled, span.start, span.stop, latest, earlier, tried)
    return scaled * gap
