"""The plain-array form of a matrix that the kernels compute on."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import DTypeLike

from simnet._typing import Array

NO_INDICES = np.empty(0, np.uint32)
ALL_ONES = np.empty(0, np.float64)


def offsets(lengths: Array) -> Array:
    """The CSR row pointer for rows of these `lengths`."""
    indptr = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=indptr[1:])
    return indptr


class Rows(NamedTuple):
    """CSR arrays with fixed index types, so that each kernel compiles once.

    Empty `indices` mean that every row is full, and empty `data` that every entry is 1.
    Unlike a SciPy array it costs nothing to make, which counts when blocks are small.
    """

    indptr: Array  # int64
    indices: Array  # uint32: unsigned, so that kernels skip the test for negative positions
    data: Array  # float32 or float64
    width: int

    @classmethod
    def from_csr(cls, matrix: sp.csr_array, *, ones: bool = False) -> Rows:
        """Wrap a SciPy array; with `ones`, only where it has entries."""
        return cls(
            np.require(matrix.indptr, np.int64, ["C", "W"]),
            np.require(matrix.indices, np.int32, ["C", "W"]).view(np.uint32),
            ALL_ONES if ones else np.require(matrix.data, None, ["C", "W"]),
            int(matrix.shape[1]),
        )

    @classmethod
    def from_dense(cls, values: Array) -> Rows:
        """Wrap a two-dimensional array."""
        height, width = values.shape
        indptr = np.arange(height + 1, dtype=np.int64) * width
        return cls(indptr, NO_INDICES, np.require(values, None, ["C", "W"]).reshape(-1), width)

    @classmethod
    def one_each(cls, columns: Array, width: int) -> Rows:
        """Rows of the identity matrix: row r holds a 1 in ``columns[r]``."""
        indptr = np.arange(len(columns) + 1, dtype=np.int64)
        return cls(indptr, columns.astype(np.uint32), ALL_ONES, width)

    @classmethod
    def empty(cls, height: int, width: int) -> Rows:
        """Rows with no entry."""
        return cls(np.zeros(height + 1, np.int64), NO_INDICES, ALL_ONES, width)

    @classmethod
    def stack(cls, parts: Sequence[Rows]) -> Rows:
        """Put sparse `parts` one below another."""
        if len(parts) == 1:
            return parts[0]
        return cls(
            offsets(np.concatenate([part.lengths for part in parts])),
            np.concatenate([part.indices for part in parts]),
            np.concatenate([part.data for part in parts]),
            parts[0].width,
        )

    @property
    def height(self) -> int:
        return len(self.indptr) - 1

    @property
    def size(self) -> int:
        """The number of stored entries."""
        return int(self.indptr[-1])

    @property
    def lengths(self) -> Array:
        return self.indptr[1:] - self.indptr[:-1]

    @property
    def is_full(self) -> bool:
        return len(self.indices) < len(self.data)

    @property
    def values(self) -> Array:
        """`data`, with implied ones written out."""
        return self.data if len(self.data) else np.ones(self.size, self.data.dtype)

    def row(self, position: int) -> Array:
        """The columns of one sparse row."""
        return self.indices[self.indptr[position] : self.indptr[position + 1]]

    def column(self, position: int) -> Array:
        """One column, with its zeros."""
        if self.is_full:
            return self.to_dense()[:, position].copy()
        return self.keep(self.indices == position).row_sums()

    def row_numbers(self) -> Array:
        """The row of each stored entry."""
        return np.repeat(np.arange(self.height, dtype=np.int32), self.lengths)

    def places(self, columns: Array) -> Array:
        """Where each of ``columns[r]`` is stored in the sorted row r, or -1."""
        # Spaced by one more than the width, so that a column of -1 matches nothing.
        stored = self.row_numbers() * np.int64(self.width + 1) + self.indices
        wanted = np.arange(self.height)[:, None] * (self.width + 1) + columns
        places = np.searchsorted(stored, wanted)
        return np.where(np.append(stored, -2)[places] == wanted, places, -1)

    def holds(self, columns: Array) -> Array:
        """Which of ``columns[r]`` the sorted row r has."""
        return self.places(columns) >= 0

    def row_sums(self) -> Array:
        filled = self.lengths > 0
        sums = np.zeros(self.height)
        sums[filled] = np.add.reduceat(self.values, self.indptr[:-1][filled])
        return sums

    def column_sums(self) -> Array:
        sums: Array = np.ones(self.height) @ self.to_csr()
        return sums

    def with_data(self, data: Array) -> Rows:
        return Rows(self.indptr, self.indices, data, self.width)

    def astype(self, dtype: DTypeLike) -> Rows:
        return self.with_data(self.data.astype(dtype, copy=False))

    def scale_rows(self, factors: Array) -> Rows:
        values = self.values
        return self.with_data(values * np.repeat(factors.astype(values.dtype), self.lengths))

    def as_shares(self) -> Rows:
        """Each row divided by its sum."""
        rows = self.without_overflow()
        sums = rows.row_sums()
        return rows.with_data(rows.values / np.where(sums > 0, sums, 1).repeat(rows.lengths))

    def without_overflow(self) -> Rows:
        """The same proportions, with sums that stay finite however large the values were."""
        if float(self.data.max(initial=0)) > 1e280:
            return self.with_data(np.ldexp(self.data, -64))
        return self

    def scale_columns(self, factors: Array, *, divide: bool = False) -> Rows:
        spread = factors[self.indices.view(np.int32)]
        apply = np.divide if divide else np.multiply
        return self.with_data(apply(self.values, spread, out=spread))

    def take(self, rows: Array) -> Rows:
        """The given rows, in that order; consecutive rows are not copied."""
        starts = self.indptr[rows]
        stops = self.indptr[rows + 1]
        indptr = offsets(stops - starts)
        entries: slice | Array
        if len(rows) and (starts[1:] == stops[:-1]).all():
            entries = slice(starts[0], stops[-1])
        else:
            entries = np.repeat(starts - indptr[:-1], stops - starts) + np.arange(indptr[-1])
        indices = self.indices[entries] if len(self.indices) else self.indices
        data = self.data[entries] if len(self.data) else self.data
        return Rows(indptr, indices, data, self.width)

    def spread(self, rows: Array, height: int) -> Rows:
        """These rows at the ascending positions `rows`, among `height` rows that are empty."""
        lengths = np.zeros(height, np.int64)
        lengths[rows] = self.lengths
        return Rows(offsets(lengths), self.indices, self.data, self.width)

    def keep(self, wanted: Array) -> Rows:
        """Only the sparse entries where `wanted` is true."""
        kept = np.flatnonzero(wanted)
        data = self.data[kept] if len(self.data) else self.data
        indptr = np.searchsorted(kept, self.indptr).astype(np.int64, copy=False)
        return Rows(indptr, self.indices[kept], data, self.width)

    def to_csr(self) -> sp.csr_array:
        return self._as_scipy(self.values)

    def _as_scipy(self, data: Array) -> sp.csr_array:
        indptr = self.indptr.astype(np.int32) if self.size < 2**31 else self.indptr
        shape = (self.height, self.width)
        return sp.csr_array((data, self.indices.view(np.int32), indptr), shape=shape)

    def to_dense(self) -> Array:
        if self.is_full:
            return self.data.reshape(self.height, self.width)
        dense: Array = self.to_csr().toarray()
        return dense

    def both_ways(self) -> Rows:
        """A square matrix made symmetric, by the larger of each pair's two values."""
        matrix = self.to_csr()
        return Rows.from_csr(matrix.maximum(matrix.T).tocsr())

    def transposed(self) -> Rows:
        """The transpose of sparse rows, with its columns in order."""
        ones = not len(self.data)
        flipped = self._as_scipy(np.ones(self.size, np.bool_) if ones else self.data).T.tocsr()
        return Rows.from_csr(flipped, ones=ones).astype(self.data.dtype)


class Links(NamedTuple):
    """A binary matrix both ways round."""

    rows: Rows
    columns: Rows

    @property
    def flipped(self) -> Links:
        return Links(self.columns, self.rows)
