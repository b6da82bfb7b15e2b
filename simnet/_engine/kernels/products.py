"""Products of a block of rows with a sparse matrix.

A *panel* holds 64 rows column by column, so one vector operation serves them all.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from simnet._engine.kernels import lanes
from simnet._engine.kernels.jit import entries, helper, kernel
from simnet._engine.kernels.lanes import LANES
from simnet._engine.rows import Rows
from simnet._typing import Array


@helper
def _column_of(block: Rows, entry: int, row: int) -> Any:
    """The column of an entry, in sparse or full rows."""
    if len(block.indices):
        return np.uint64(block.indices[entry])
    return np.uint64(entry) - np.uint64(block.indptr[row])


@helper
def add_row(matrix: Rows, row: int, factor: Any, sums: Array) -> None:
    """``sums += factor * matrix[row]``."""
    if not len(matrix.data):
        for entry in entries(matrix.indptr, row):
            sums[matrix.indices[entry]] += factor
    elif len(matrix.indices):
        for entry in entries(matrix.indptr, row):
            sums[matrix.indices[entry]] += factor * matrix.data[entry]
    else:
        values = matrix.data[matrix.indptr[row] : matrix.indptr[row + 1]]
        for column in range(len(values)):
            sums[column] += factor * values[column]


@kernel
def full_product(block: Rows, matrix: Rows, out: Array) -> None:
    """Add ``block @ matrix`` to the two-dimensional `out`."""
    for row in range(len(out)):
        sums = out[row]
        for entry in entries(block.indptr, row):
            if block.data[entry] != 0:
                add_row(matrix, _column_of(block, entry, row), block.data[entry], sums)


@helper
def _prefetch_rows(block: Rows, row: int, matrix: Rows) -> None:
    """Ask for all the rows of `matrix` that a row of `block` needs, so that the waits overlap."""
    for entry in entries(block.indptr, row):
        start = matrix.indptr[block.indices[entry]]
        lanes.prefetch(matrix.indices, start)
        lanes.prefetch(matrix.indices, start + 16)


@helper
def _add_row_and_list(
    matrix: Rows, row: int, factor: Any, sums: Array, found: Array, count: int
) -> int:
    """`add_row` for a sparse matrix, which adds to `found` each column whose sum was 0."""
    has_data = len(matrix.data) > 0
    for entry in entries(matrix.indptr, row):
        column = matrix.indices[entry]
        found[np.uint64(count)] = column
        count += sums[column] == 0
        sums[column] += factor * matrix.data[entry] if has_data else factor
    return count


@kernel
def sparse_product(block: Rows, matrix: Rows, plus: Rows, sums: Array, out: Rows) -> None:
    """Write ``block @ matrix + plus`` to `out`, which has room for one entry a multiplication.

    Columns come out unsorted. `sums` is zero before and after.
    """
    written = 0
    for row in range(len(block.indptr) - 1):
        first = written
        _prefetch_rows(block, row, matrix)
        listed = _add_row_and_list(plus, row, np.float32(1), sums, out.indices, first)
        for entry in entries(block.indptr, row):
            source = block.indices[entry]
            factor = block.data[entry]
            listed = _add_row_and_list(matrix, source, factor, sums, out.indices, listed)
        for slot in range(np.uint64(first), np.uint64(listed)):
            column = out.indices[slot]
            out.indices[np.uint64(written)] = column
            out.data[np.uint64(written)] = sums[column]
            written += sums[column] != 0  # a sum that passed through 0 is listed twice
            sums[column] = 0
        out.indptr[row + 1] = written


@kernel
def pull_panel(panel: Array, columns: Rows, wanted: Array, out: Array) -> None:
    """Write the `wanted` columns of ``panel @ matrix`` to `out`, given the matrix by `columns`."""
    for column in wanted:
        total = lanes.zeros(panel)
        for entry in entries(columns.indptr, column):
            factor = columns.data[entry] if len(columns.data) else np.float32(1)
            source = lanes.load(panel, np.int64(columns.indices[entry]) * LANES)
            total = lanes.add_scaled(total, factor, source)
        lanes.store(out, column * LANES, total)


@kernel
def push_panel(panel: Array, matrix: Rows, budget: int, filled: Array, out: Array) -> bool:
    """Write ``panel @ matrix`` to `out`, if skipping zeros leaves a `budget` of entries to do."""
    count = 0
    for row in range(len(panel)):
        if lanes.nonzero(lanes.load(panel, row * LANES)):
            filled[count] = row
            count += 1
            budget -= matrix.indptr[row + 1] - matrix.indptr[row]
            if budget < 0:
                return False
    for column in range(matrix.width):
        lanes.store(out, column * LANES, lanes.zeros(out))
    for row in filled[:count]:
        source = lanes.load(panel, row * LANES)
        for entry in entries(matrix.indptr, row):
            factor = matrix.data[entry] if len(matrix.data) else np.float32(1)
            at = np.int64(matrix.indices[entry]) * LANES
            lanes.store(out, at, lanes.add_scaled(lanes.load(out, at), factor, source))
    return True


@kernel
def mark_columns(matrix: Rows, rows: Array, marks: Array) -> None:
    """Mark the columns in which these rows have entries."""
    for row in rows:
        for entry in entries(matrix.indptr, row):
            marks[matrix.indices[entry]] = True


@kernel
def add_to_panel(block: Rows, panel: Array) -> None:
    """Add up to 64 rows to a panel."""
    height = len(block.indptr) - 1
    if len(block.indices):
        for row in range(height):
            for entry in entries(block.indptr, row):
                panel[block.indices[entry], row] += block.data[entry]
    elif len(block.data):
        for column in range(block.width):
            for row in range(height):
                panel[column, row] += block.data[np.uint64(row * block.width + column)]


@kernel
def panel_to_rows(panel: Array, out: Array) -> None:
    """Write the first rows of a panel to the two-dimensional `out`."""
    height, width = out.shape
    for first in range(0, width, LANES):
        for row in range(height):
            for column in range(np.uint64(first), np.uint64(min(first + LANES, width))):
                out[row, column] = panel[column, row]
