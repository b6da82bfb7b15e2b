"""Multiply a block of rows by a sparse matrix, in whichever form is cheapest.

A block starts sparse and fills up as a walk spreads. Sparse blocks scatter; full ones turn
into panels, where one pass over the matrix serves 64 rows.
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from simnet._engine.kernels import products
from simnet._engine.kernels.lanes import LANES, blank
from simnet._engine.rows import Links, Rows
from simnet._typing import Array

# What a panel spends on each entry of the matrix, in scattered additions, per byte of its floats.
_PANEL_COST = 0.8
# Pushing a panel's filled columns skips its zeros, but costs this many times more an entry.
_PUSH_COST = 1.5
# A result stays sparse while it can fill no more than one cell in this many.
_SPARSE_SHARE = 4


class Panel(NamedTuple):
    """Up to 64 full rows, stored as a columns x 64 array."""

    values: Array
    height: int


Block = Rows | Panel


class Operator:
    """A sparse matrix to multiply by. Its transpose is made only if a panel needs it."""

    def __init__(self, rows: Rows, columns: Rows | None = None) -> None:
        self.rows = rows
        self.lengths = rows.lengths
        if columns is not None:
            self.columns = columns

    @classmethod
    def of_links(cls, links: Links, dtype: DTypeLike = np.float64) -> Operator:
        return cls(links.rows.astype(dtype), links.columns.astype(dtype))

    @cached_property
    def columns(self) -> Rows:
        return self.rows.transposed()

    def reached(self, rows: Array) -> Array:
        """The columns in which these rows have entries."""
        marks = np.zeros(self.rows.width, np.bool_)
        products.mark_columns(self.rows, rows, marks)
        return np.flatnonzero(marks)

    @cached_property
    def flipped(self) -> Operator:
        return Operator(self.columns, self.rows)


def _blank_panel(width: int, dtype: DTypeLike) -> Array:
    return blank(width * LANES, dtype).reshape(width, LANES)


def as_rows(block: Block) -> Rows:
    """A block as rows: a panel is turned round."""
    if isinstance(block, Rows):
        return block
    out = np.empty((block.height, len(block.values)), block.values.dtype)
    products.panel_to_rows(block.values, out)
    return Rows.from_dense(out)


def as_panel(block: Block) -> Panel:
    """A block of up to 64 rows as a panel."""
    if isinstance(block, Panel):
        return block
    values = _blank_panel(block.width, block.data.dtype)
    values.fill(0)
    products.add_to_panel(block, values)
    return Panel(values, block.height)


def _typed(rows: Rows, dtype: DTypeLike) -> Rows:
    return rows.with_data(rows.values.astype(dtype, copy=False))


def multiply(block: Block, by: Operator, plus: Rows | None = None) -> Block:
    """``block @ by + plus``, in the operator's precision."""
    matrix = by.rows
    dtype = matrix.data.dtype
    height = block.height
    plus = _typed(plus or Rows.empty(height, matrix.width), dtype)
    if isinstance(block, Rows):
        block = _typed(block, dtype)
        work = height * matrix.size if block.is_full else int(by.lengths[block.indices].sum())
        turning = LANES * (matrix.height + matrix.width) // 2
        if (
            height > LANES
            or matrix.is_full
            or work < _PANEL_COST * dtype.itemsize * matrix.size + turning
        ):
            return _scatter(block, matrix, plus, work + plus.size)
    return multiply_panel(as_panel(block), by, plus)


def multiply_panel(panel: Panel, by: Operator, plus: Rows, only: Array | None = None) -> Panel:
    """``panel @ by + plus``. If `only` some columns are wanted, the rest hold anything."""
    matrix = by.rows
    values = _blank_panel(matrix.width, panel.values.dtype)
    if only is not None:
        products.pull_panel(panel.values, by.columns, only, values)
    else:
        budget = int(matrix.size / _PUSH_COST)
        filled = np.empty(matrix.height, np.int64)
        if not products.push_panel(panel.values, matrix, budget, filled, values):
            products.pull_panel(panel.values, by.columns, np.arange(matrix.width), values)
    products.add_to_panel(plus, values)
    return Panel(values, panel.height)


def times_dense(matrix: Rows, dense: Array) -> Array:
    """``matrix @ dense``, in the precision of `dense`, with 64 of its columns at a time."""
    matrix = matrix.astype(dense.dtype)
    every_row = np.arange(matrix.height)
    panel = _blank_panel(matrix.width, dense.dtype)
    panel.fill(0)
    sums = _blank_panel(matrix.height, dense.dtype)
    product = np.empty((matrix.height, dense.shape[1]), dense.dtype)
    for first in range(0, dense.shape[1], LANES):
        count = min(LANES, dense.shape[1] - first)
        panel[:, :count] = dense[:, first : first + count]
        products.pull_panel(panel, matrix, every_row, sums)
        product[:, first : first + count] = sums[:, :count]
    return product


def _scatter(block: Rows, matrix: Rows, plus: Rows, work: int) -> Rows:
    height = block.height
    width = matrix.width
    dtype = matrix.data.dtype
    if block.is_full or plus.is_full or matrix.is_full or _SPARSE_SHARE * work > height * width:
        sums = np.zeros((height, width), dtype)
        products.full_product(_typed(Rows.one_each(np.arange(height), height), dtype), plus, sums)
        products.full_product(block, matrix, sums)
        return Rows.from_dense(sums)
    indptr = np.zeros(height + 1, np.int64)
    out = Rows(indptr, np.empty(work, np.uint32), np.empty(work, dtype), width)
    products.sparse_product(block, matrix, plus, np.zeros(width, dtype), out)
    return Rows(indptr, out.indices[: out.size], out.data[: out.size], width)
