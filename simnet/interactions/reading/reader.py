"""From files or a frame to records: the steps of reading, in order."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from simnet._runtime.files import PathLike
from simnet.errors import InputError, check_choice
from simnet.interactions.reading.formats import (
    parquet_folder,
    read_lines,
    read_table,
    sparse_matrix,
)
from simnet.interactions.reading.labels import read_labels
from simnet.interactions.reading.lines import lines_table
from simnet.interactions.reading.options import ROLES, Options
from simnet.interactions.reading.records import Records, read_records
from simnet.interactions.reading.sources import Source, expanded_path, open_ratings, parquet_parts
from simnet.interactions.reading.structures import matrix_records
from simnet.interactions.reading.table import Table, frame_table, joined
from simnet.interactions.reading.wide import from_wide

Paths = PathLike | Sequence[PathLike]


def are_paths(value: object) -> bool:
    """Whether `value` is a path, or a list of paths."""
    listed = value if isinstance(value, list | tuple) else [value]
    return len(listed) > 0 and all(isinstance(path, str | os.PathLike) for path in listed)


def _listed(paths: Paths) -> list[PathLike]:
    if not are_paths(paths):
        found = "an empty list" if isinstance(paths, list) and not paths else type(paths).__name__
        raise InputError(
            f"Expected a path or a list of paths, got {found}. "
            "For a table in memory, use Interactions.from_frame."
        )
    listed = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    places = [expanded_path(path).absolute() for path in listed]
    for at, place in enumerate(places):
        if place in places[:at]:
            raise InputError(f"{listed[at]} is in the list twice, which would double its counts.")
    return listed


def _as_before(table: Table, options: Options) -> Options:
    """Take the columns that the earlier rows had, where this table has them too."""
    if options.earlier is None:
        return options
    found = options.earlier.options | options.earlier.found
    present: Sequence[str | int] = table.header or range(table.cells.shape[1])
    choices: dict[str, Any] = {}
    for role in ROLES:
        column = found.get(role)
        choices[role] = column if column is False or column in present else None
    return replace(options, **choices)


def _table_records(table: Table, options: Options, from_file: bool) -> Records:
    chosen = options.chosen()
    if options.format == "wide":
        table, options = from_wide(table, options)
    records = read_records(table, _as_before(table, options), from_file=from_file)
    records.reading = replace(records.reading, options=chosen)
    return records


def frame_records(frame: Any, options: Options) -> Records:
    """The records of a pandas, Polars or Arrow frame."""
    check_choice("format", options.format, ("table", "wide"))
    return _table_records(frame_table(frame), options, from_file=False)


def _one_table(parts: Sequence[Source | Table], options: Options) -> Table:
    sources = [part for part in parts if isinstance(part, Source)]
    if options.format in ("adjacency", "baskets") and len(sources) == len(parts):
        lines = [
            line
            for source in sources
            for line in read_lines(source, options.encoding, options.sheet)
        ]
        name = sources[0].name if len(sources) == 1 else f"{len(sources):,} files"
        return lines_table(name, lines, options)
    tables = [
        part
        if isinstance(part, Table)
        else read_table(
            part,
            wide=options.format == "wide",
            given=options.column_names,
            encoding=options.encoding,
            sheet=options.sheet,
        )
        for part in parts
    ]
    return joined([table for table in tables if len(table.cells)] or tables[:1])


def file_records(paths: Paths, options: Options, *, with_titles: bool = True) -> Records:
    """The records of files, archives or folders, as if their rows were in one file."""
    parts: list[Source | Table] = []
    titles: list[Source] = []
    for path in _listed(paths):
        folder = expanded_path(path)
        files = parquet_parts(folder)
        if files:
            parts.append(parquet_folder(folder, files))
            continue
        sources, packed_titles = open_ratings(path)
        parts += sources
        titles += [packed_titles] if packed_titles and with_titles else []
        del sources
    for part in parts:
        if isinstance(part, Source) and part.is_matrix:
            if len(parts) > 1:
                raise InputError(f"{part.name} is a whole matrix. Read it by itself.")
            return matrix_records(sparse_matrix(part), None, None)
    table = _one_table(parts, options)
    # The files' bytes are no longer needed, and can be large.
    del parts, part
    records = _table_records(table, options, from_file=True)
    for source in titles:
        records.labels |= read_labels(source)
    return records
