"""Each kind of file as a `Table`."""

from __future__ import annotations

import io
import re
from collections.abc import Collection, Sequence
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
import scipy.sparse as sp

from simnet._runtime.blocks import thread_count
from simnet._runtime.memory import require_memory
from simnet.errors import InputError, check_choice
from simnet.interactions.ids import id_text
from simnet.interactions.reading.delimited import best_split
from simnet.interactions.reading.json_text import is_json, json_table
from simnet.interactions.reading.lines import Line, split_lines
from simnet.interactions.reading.published import is_netflix, netflix_table
from simnet.interactions.reading.sources import Source, naming_failures
from simnet.interactions.reading.table import NUMBER, Layout, Table, find_layout, frame_table

_BYTES_PER_CELL = 40
_PARQUET_FAILURES = (pa.ArrowException, OSError, ValueError, LookupError, TypeError)
_READ_A_PART = "Read a part of the file."


def read_table(
    source: Source,
    *,
    wide: bool = False,
    given: Collection[str] = (),
    encoding: str | None = None,
    sheet: str | None = None,
) -> Table:
    """Read a file, known by its content. `given` are column names that the user chose."""
    if source.is_parquet:
        return _parquet(source)
    if source.is_workbook:
        return _sheet_table(source.name, _sheet(source, sheet, given), wide, given)
    text, notes = decoded(source, encoding)
    table = _text_table(source.name, text, wide, given)
    table.notes += notes
    return table


def read_lines(source: Source, encoding: str | None, sheet: str | None) -> list[Line]:
    """The lines of a text file or the rows of a sheet, each with any number of cells."""
    if not source.is_workbook:
        return split_lines(source.name, decoded(source, encoding)[0])
    rows = enumerate(_sheet(source, sheet, ()), 1)
    return [Line(source.name, number, cells) for number, cells in rows]


def decoded(source: Source, encoding: str | None) -> tuple[bytes, list[str]]:
    """The text in UTF-8, and a note if it was in an encoding that can be mistaken."""
    encoding = encoding or source.likely_encoding()
    text = source.as_utf8(encoding)
    if encoding.lower().startswith(("ascii", "utf")):
        return text, []
    return text, [f"text read as {encoding}{_first_unusual_word(text)}"]


def _first_unusual_word(text: bytes) -> str:
    """A few accented letters fit several encodings, so the reader is shown how they came out."""
    found = re.search(rb"[\x80-\xff]", text)
    at = found.start() if found else 0
    near = text[max(at - 12, 0) : at + 16].decode(errors="ignore")
    word = re.search(r"\w*[^\x00-\x7f]\w*", near)
    return f", as in {word[0]!r}" if word else ""


def _text_table(name: str, text: bytes, wide: bool, given: Collection[str]) -> Table:
    if is_netflix(text):
        return netflix_table(name, text)
    if is_json(text):
        return json_table(name, text, given)
    if text.startswith(b"%%MatrixMarket"):
        return _matrix_market(name, text)
    split, layout = best_split(name, text, given)
    if wide:
        top = [row for _, row in islice(split.rows(), 200)]
        layout = _wide_layout(top) or layout
    return split.table(layout)


def _matrix_market(name: str, text: bytes) -> Table:
    from scipy.io import mminfo, mmread

    try:
        size = mminfo(io.BytesIO(text))[2]
        require_memory(3 * size * _BYTES_PER_CELL, f"Reading {name}", _READ_A_PART)
        entries = sp.coo_array(mmread(io.BytesIO(text.rstrip() + b"\n"), spmatrix=False))
    except (ValueError, OverflowError) as error:
        raise InputError(f"Cannot read {name} as a Matrix Market file: {error}") from error
    # The file numbers its rows and columns from 1.
    columns = {"user": entries.row + 1, "item": entries.col + 1, "weight": entries.data.real}
    return frame_table(pd.DataFrame(columns), name)


def sparse_matrix(source: Source) -> sp.sparray:
    """The matrix in a file that `scipy.sparse.save_npz` wrote."""
    with naming_failures(source.name):
        try:
            matrix = sp.load_npz(io.BytesIO(source.content))
        except (LookupError, TypeError) as error:
            raise ValueError(f"it is not a whole sparse matrix ({error})") from error
        if hasattr(matrix, "check_format"):
            matrix.check_format()
    require_memory(sum(matrix.shape) * _BYTES_PER_CELL, f"Reading {source.name}", _READ_A_PART)
    return matrix


def _parquet(source: Source) -> Table:
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(source.content))
        size = file.metadata.num_rows * file.metadata.num_columns * _BYTES_PER_CELL
        require_memory(size, f"Reading {source.name}", _READ_A_PART)
        return frame_table(file.read(use_threads=thread_count() > 1), source.name)
    except _PARQUET_FAILURES as error:
        raise InputError(f"Cannot read {source.name} as Parquet: {error}") from error


def parquet_folder(folder: Path, files: Sequence[Path]) -> Table:
    """One table from its Parquet parts. A subfolder such as ``year=2024`` gives a column."""
    import pyarrow.dataset as arrow_dataset

    try:
        parts = arrow_dataset.dataset(
            list(map(str, files)), partitioning="hive", partition_base_dir=str(folder)
        )
        # Arrow would fill the columns that a part lacks with blanks.
        if len({frozenset(part.physical_schema.names) for part in parts.get_fragments()}) > 1:
            raise ValueError("its files have different columns")
        size = parts.count_rows() * len(parts.schema) * _BYTES_PER_CELL
        require_memory(size, f"Reading {folder}", "Read some of its files.")
        return frame_table(parts.to_table(use_threads=thread_count() > 1), str(folder))
    except _PARQUET_FAILURES as error:
        raise InputError(f"Cannot read {folder} as Parquet: {error}") from error


def _sheet_table(name: str, grid: list[list[str]], wide: bool, given: Collection[str]) -> Table:
    layout = _wide_layout(grid[:200]) if wide else find_layout(grid[:200], given)
    if layout is None:
        raise InputError(f"{name} holds no table of two columns or more.")
    cells = pd.DataFrame(grid[layout.start :], columns=range(layout.width))
    first_row = layout.start + 1
    return Table(name, cells, layout.header, lambda at: f"row {at + first_row}", layout.notes)


def _sheet(source: Source, sheet: str | None, given: Collection[str]) -> list[list[str]]:
    """The cells of the chosen sheet, or of the only one that can hold the table."""
    import python_calamine as calamine

    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(source.content))
        if sheet is not None:
            check_choice("sheet", sheet, book.sheet_names)
        grids = {
            name: [
                [id_text(cell) for cell in row]
                for row in book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                    skip_empty_area=False
                )
            ]
            for name in ([sheet] if sheet else book.sheet_names)
        }
    except calamine.CalamineError as error:
        raise InputError(f"Cannot read {source.name} as a workbook: {error}") from error
    layouts = {name: find_layout(grid[:200], given) for name, grid in grids.items()}
    tables = [name for name, layout in layouts.items() if layout]
    named = [name for name, layout in layouts.items() if layout and layout.named]
    choices = named or tables
    if len(choices) > 1:
        raise InputError(f"{source.name} has tables on sheets {choices}. Choose one with sheet=.")
    # A list in one column has no layout.
    return grids[choices[0]] if choices else next(filter(None, grids.values()), [])


def _wide_layout(grid: Sequence[Sequence[str]]) -> Layout | None:
    """The header of a wide table is its first row that names every column after the first."""
    width = max(map(len, grid), default=0)
    for at, row in enumerate(grid):
        below = [other for other in grid[at + 1 :] if other]
        # R gives the column of row names no header.
        if len(row) == width - 1 > 1 and below and all(len(other) == width for other in below):
            header = ["", *(cell.strip() for cell in row)]
            if all(header[1:]) and any(map(NUMBER.fullmatch, below[0][1:])):
                return Layout(at + 1, width, header, True, 1.0)
        if len(row) == width > 1 and all(cell.strip() for cell in row[1:]):
            return Layout(at + 1, width, [cell.strip() for cell in row], True, 1.0)
    return None
