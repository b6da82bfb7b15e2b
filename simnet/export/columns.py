"""Whole columns as text. Arrow formats and joins them many times faster than a Python loop."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# Its 64-bit offsets hold a block of any size.
TEXT = pa.large_string()


def text(value: str) -> pa.Scalar:
    """One text, in the type that columns of text have here."""
    return pa.scalar(value, TEXT)


def joined(*pieces: str | pa.Array) -> pa.Array:
    """The pieces end to end, row by row. A row that lacks a piece is missing."""
    columns = [text(piece) if isinstance(piece, str) else piece for piece in pieces]
    return pc.binary_join_element_wise(*columns, text(""))


def wrapped(before: str, cells: pa.Array, after: str) -> list[str | pa.Array]:
    """The pieces of ``before + cell + after``, or of nothing where a cell is missing."""
    if not cells.null_count:
        return [before, cells, after]
    return [joined(before, cells, after).fill_null(text(""))]


def row_bytes(pieces: Iterable[str | pa.Array]) -> memoryview:
    """Every row of the joined pieces, one after another, as UTF-8."""
    merged: list[str | pa.Array] = []
    for piece in pieces:
        if merged and isinstance(piece, str) and isinstance(merged[-1], str):
            merged[-1] += piece
        else:
            merged.append(piece)
    rows = joined(*merged)
    _, offsets, content = rows.buffers()
    end = np.frombuffer(offsets, np.int64)[len(rows)]
    return memoryview(content)[:end]
