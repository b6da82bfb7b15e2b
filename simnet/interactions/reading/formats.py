"""Each kind of file as a `Table`."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Collection, Sequence
from itertools import chain, islice

import numpy as np
import pandas as pd
import pyarrow as pa

from simnet._runtime.blocks import thread_count
from simnet._runtime.memory import require_memory
from simnet.errors import InputError, check_choice
from simnet.interactions.ids import id_text
from simnet.interactions.reading.delimited import Delimited, best_split
from simnet.interactions.reading.sources import Source
from simnet.interactions.reading.table import Layout, Table, find_layout, frame_table

FORMATS = ("table", "adjacency", "wide")
_NETFLIX_BLOCK = re.compile(rb"\s*\d+:[ \t]*\n")
_BYTES_PER_CELL = 40


def read_table(
    sources: Sequence[Source],
    format: str = "table",
    *,
    given: Collection[str] = (),
    encoding: str | None = None,
    sheet: str | None = None,
) -> Table:
    """Read a file, known by its content. Several `sources` are Netflix Prize blocks."""
    check_choice("format", format, FORMATS)
    source = sources[0]
    if source.is_parquet:
        return _parquet(source)
    if source.is_workbook:
        grid = _sheet(source, sheet, given)
        if format == "adjacency":
            return _from_adjacency(source.name, list(enumerate(grid, 1)))
        layout = _wide_layout(grid) if format == "wide" else find_layout(grid[:200], given)
        if layout is None:
            raise InputError(f"{source.name} holds no table of two columns or more.")
        cells = pd.DataFrame(grid[layout.start :], columns=range(layout.width))
        above = layout.start + 1
        return Table(
            source.name, cells, layout.header, lambda at: f"row {at + above}", layout.notes
        )
    encoding = encoding or source.likely_encoding()
    table = _text_table(sources, text := source.as_utf8(encoding), format, given)
    if not encoding.lower().startswith(("ascii", "utf")):
        table.notes.append(f"text read as {encoding}{_first_unusual_word(text)}")
    return table


def _first_unusual_word(text: bytes) -> str:
    """A few accented letters fit several encodings, so the reader is shown how they came out."""
    at = found.start() if (found := re.search(rb"[\x80-\xff]", text)) else 0
    near = text[max(at - 12, 0) : at + 16].decode(errors="ignore")
    word = re.search(r"\w*[^\x00-\x7f]\w*", near)
    return f", as in {word[0]!r}" if word else ""


def _text_table(
    sources: Sequence[Source], text: bytes, format: str, given: Collection[str]
) -> Table:
    source = sources[0]
    if _NETFLIX_BLOCK.match(text) or len(sources) > 1:
        return _netflix(sources)
    if re.match(rb'\s*(\[\s*)?\{\s*"', text):
        return _json(source.name, text)
    if format == "adjacency":
        delimiter = next((mark for mark in ",;|" if mark.encode() in text), " ")
        if delimiter == " " and b"\t" in text and b" " not in text:
            delimiter = "\t"
        lines = Delimited.split_by(source.name, text, delimiter).rows()
        return _from_adjacency(source.name, list(lines))
    split, layout = best_split(source.name, text, given)
    if format == "wide":
        top = [row for _, row in islice(split.rows(), 200)]
        return split.table(_wide_layout(top) or layout)
    return split.table(layout)


def _parquet(source: Source) -> Table:
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(source.content))
        size = file.metadata.num_rows * file.metadata.num_columns * _BYTES_PER_CELL
        require_memory(size, f"Reading {source.name}", "Read a part of the file.")
        return frame_table(file.read(use_threads=thread_count() > 1), source.name)
    except (pa.ArrowException, OSError, ValueError, LookupError, TypeError) as error:
        raise InputError(f"Cannot read {source.name} as Parquet: {error}") from error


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
    if len(choices := named or tables) > 1:
        raise InputError(f"{source.name} has tables on sheets {choices}. Choose one with sheet=.")
    return grids[choices[0]] if choices else []


def _json(name: str, text: bytes) -> Table:
    require_memory(15 * len(text), f"Reading {name}", "Save it as CSV or Parquet.")
    is_array = text.lstrip().startswith(b"[")
    records, lines = list[dict[str, object]](), list[int]()
    for number, line in enumerate([text] if is_array else text.split(b"\n"), 1):
        try:
            parsed = (json.loads(line) if is_array else [json.loads(line)]) if line.strip() else []
        except (ValueError, RecursionError) as error:
            at = number + getattr(error, "lineno", 1) - 1
            raise InputError(f"{name}, line {at}: this is not valid JSON.") from None
        if not all(isinstance(record, dict) for record in parsed):
            raise InputError(f"{name}, line {number}: each record must be a JSON object.")
        records += parsed
        lines += [number] * len(parsed)
    table = frame_table(pd.DataFrame(records, dtype=object), name)
    if not is_array:
        table.place = lambda record: f"line {lines[record]}"
    return table


def _netflix(sources: Sequence[Source]) -> Table:
    """Blocks of ``user,rating,date`` lines, each under a line ``item:``."""
    frames = []
    for source in sources:
        # Padding the item lines makes one regular table of the file.
        text = re.sub(rb":[ \t]*(?=\n|$)", b":,,", source.as_utf8("ascii"))
        table = Delimited(source.name, text, ",").table(Layout(0, 3, None, True, 1.0))
        starts = table.cells[0].str.endswith(":").to_numpy(bool)
        if not starts[0]:
            raise table.error_at(0, "expected a film's number and a colon.")
        items = table.cells[0][starts].str.rstrip(":").array.take(np.cumsum(starts) - 1)
        frames.append((table.place, table.cells.assign(item=items)[~starts]))
    first_records = np.cumsum([0] + [len(frame) for _, frame in frames])

    def place(record: int) -> str:
        part = int(np.searchsorted(first_records, record, "right")) - 1
        line_of, frame = frames[part]
        line = line_of(frame.index[record - first_records[part]])
        return f"{line} of {sources[part].name}" if len(sources) > 1 else line

    cells = pd.concat([frame for _, frame in frames], ignore_index=True).set_axis(range(4), axis=1)
    name = sources[0].name if len(sources) == 1 else "the Netflix blocks"
    return Table(name, cells, ["user", "rating", "date", "item"], place)


def _from_adjacency(name: str, rows: list[tuple[int, list[str]]]) -> Table:
    filled = [(line, row[0], list(filter(str.strip, row[1:]))) for line, row in rows if row]
    counts = [len(items) for _, _, items in filled]
    users = np.repeat(np.array([user for _, user, _ in filled], object), counts)
    lines = np.repeat([line for line, _, _ in filled], counts)
    cells = pd.DataFrame({0: users, 1: list(chain.from_iterable(items for *_, items in filled))})
    alone = sum(1 for _, user, items in filled if user.strip() and not items)
    notes = [f"{alone:,} lines name a user and no item"] if alone else []
    return Table(name, cells, ["user", "item"], lambda record: f"line {lines[record]}", notes)


def _wide_layout(grid: Sequence[Sequence[str]]) -> Layout | None:
    """The header of a wide table is its first row that names every column after the first."""
    width = max(map(len, grid), default=0)
    for at, row in enumerate(grid):
        if len(row) == width > 1 and all(cell.strip() for cell in row[1:]):
            return Layout(at + 1, width, [cell.strip() for cell in row], True, 1.0)
    return None
