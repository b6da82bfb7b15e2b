"""A table of cells that knows where each row came from, and where in a grid it starts."""

from __future__ import annotations

import operator
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from simnet._typing import Array
from simnet.errors import InputError
from simnet.interactions.reading.names import rank, roles_of

NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
OTHER_FORMATS = (
    "If each line is a user and then their items, give format='adjacency'; if it is items alone, "
    "format='baskets'; if there is a column for each item, format='wide'."
)
_MOST_TITLE_ROWS = 30
_MOST_NAMED = 12
_COMMENT = re.compile(r"[#%]+\s|%+$")


@dataclass
class Table:
    """Cells under columns numbered from 0. The frame's index numbers the source's records."""

    source: str
    cells: pd.DataFrame
    header: list[str] | None
    place: Callable[[int], str]
    notes: list[str] = field(default_factory=list)

    def name(self, column: int) -> str:
        """A column as messages show it."""
        return repr(self.header[column]) if self.header else f"{column}"

    def names(self, columns: Sequence[int]) -> str:
        """The first few of these columns, as messages show them."""
        more = ", ..." * (len(columns) > _MOST_NAMED)
        return ", ".join(map(self.name, columns[:_MOST_NAMED])) + more

    def keep(self, wanted: Array) -> Table:
        """Only the rows where `wanted` is true."""
        return self if wanted.all() else replace(self, cells=self.cells[wanted])

    def error_at(self, record: int, problem: str) -> InputError:
        """An error that names the place of one record."""
        return InputError(f"{self.source}, {self.place(record)}: {problem}")

    def unclear(self, problem: str) -> InputError:
        """An error that lists the columns, each with its first value."""
        first = self.cells.iloc[0].tolist() if len(self.cells) else [""] * self.cells.shape[1]
        listed = [
            f"{self.name(at)} ({str(cell)[:24]})" for at, cell in enumerate(first[:_MOST_NAMED])
        ]
        more = ", ..." if len(first) > _MOST_NAMED else ""
        return InputError(f"{self.source}: {problem} The columns are: {', '.join(listed)}{more}.")


def frame_table(frame: Any, source: str = "the table") -> Table:
    """A pandas, Polars or Arrow frame as a `Table`."""
    if hasattr(frame, "__arrow_c_stream__") and not isinstance(frame, pd.DataFrame | pd.Series):
        # Polars' own conversion avoids Arrow's newest types, which pandas does not take.
        arrow = frame.to_arrow() if hasattr(frame, "to_arrow") else frame
        frame = pa.table(arrow).to_pandas(integer_object_nulls=True)
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"Expected a pandas, Polars or Arrow frame; got {type(frame).__name__}.")
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    numbered = list(frame.columns) == list(range(frame.shape[1]))
    cells = frame.set_axis(range(frame.shape[1]), axis=1).reset_index(drop=True)
    header = None if numbered else [str(name) for name in frame.columns]
    return Table(source, cells, header, lambda record: f"row {record} (counting from 0)")


def _same_columns(first: Table, other: Table) -> dict[int, int]:
    """For each column of `first`, its place in `other`. Columns with no role may be missing."""
    width = first.cells.shape[1]
    if first.header == other.header or other.header is None or first.header is None:
        places = {at: at for at in range(width)}
        complete = other.cells.shape[1] == width and (first.header or not other.header)
    else:
        names = [name.casefold() for name in other.header]
        places = {
            at: names.index(name.casefold())
            for at, name in enumerate(first.header)
            if name.casefold() in names
        }
        lone = [name for at, name in enumerate(first.header) if at not in places]
        lone += [name for at, name in enumerate(names) if at not in places.values()]
        complete = len(places) > 1 and not any(roles_of(name) - {"other"} for name in lone)
    if not complete:
        listed = [table.names(list(table.cells)) for table in (first, other)]
        raise InputError(
            f"{first.source} has the columns {listed[0]}, but {other.source} has {listed[1]}. "
            "Give the files the same columns, or read one and add the other with extend()."
        )
    return places


def joined(tables: Sequence[Table]) -> Table:
    """The tables of several files as one, with the columns that all of them have."""
    first = tables[0]
    if len(tables) == 1:
        return first
    places = [_same_columns(first, table) for table in tables]
    shared = [at for at in first.cells if all(at in place for place in places)]
    parts = [
        table.cells[[place[at] for at in shared]].set_axis(range(len(shared)), axis=1)
        for table, place in zip(tables, places, strict=True)
    ]
    for column in range(len(shared)):
        # Else integers would turn into floats beside floats, and large ids would be rounded.
        if len({part[column].dtype for part in parts}) > 1:
            parts = [part.astype({column: object}) for part in parts]
    starts = np.cumsum([0, *map(len, parts)])

    def place(record: int) -> str:
        at = int(np.searchsorted(starts, record, "right")) - 1
        own = tables[at].cells.index[record - starts[at]]
        return f"{tables[at].place(own)} of {tables[at].source}"

    header = first.header and [first.header[at] for at in shared]
    notes = list(dict.fromkeys(note for table in tables for note in table.notes))
    cells = pd.concat(parts, ignore_index=True)
    return Table(f"{len(tables):,} files", cells, header, place, [f"{len(tables):,} files", *notes])


class Layout(NamedTuple):
    """Where a table lies in the first rows of a grid."""

    start: int  # the first row of data
    width: int
    header: list[str] | None
    named: bool  # whether the header names both a user and an item column
    regularity: float  # the share of rows that have this width

    @property
    def notes(self) -> list[str]:
        """What the summary says of the lines above the table."""
        above = self.start - (self.header is not None)
        return [f"{above} line{'s' * (above > 1)} above the table skipped"] if above else []


def names_both(row: Sequence[str], given: Collection[str]) -> bool:
    """Whether `row` names a column of users and a column of items."""
    if any(map(NUMBER.fullmatch, row)):
        return False
    chosen = {at for at, cell in enumerate(row) if cell in given}
    users = chosen | {at for at, cell in enumerate(row) if rank(cell, "user") is not None}
    items = chosen | {at for at, cell in enumerate(row) if rank(cell, "item") is not None}
    return bool(users and items and len(users | items) > 1)


def _is_header(row: Sequence[str], below: Sequence[Sequence[str]], given: Collection[str]) -> bool:
    if any(cell in given for cell in row):
        return True
    if any(NUMBER.fullmatch(cell) for cell in row):
        # Only a wide table has numbers in its header, after a corner cell.
        return rank(row[0], "user") == 0 and all(other[0] != row[0] for other in below)
    for at, cell in enumerate(row):
        column = [other[at] for other in below if at < len(other) and other[at]]
        if cell and column and all(map(NUMBER.fullmatch, column)):
            return True
    columns = [[other[at] for other in below if other[at:] and other[at]] for at in range(len(row))]
    # Words above ids such as u1 and T3, or words that never recur above ids that nearly all do.
    coded = [all(re.search(r"\d", cell) for cell in column) for column in columns]
    recurring = [20 * list(Counter(column).values()).count(1) < len(column) for column in columns]
    is_new = len(below) > 20 and not any(cell in other for other in below for cell in row)
    is_telling = (len(below) > 2 and all(coded)) or (is_new and (any(coded) or all(recurring)))
    if is_telling and not re.search(r"\d", "".join(row)):
        return True
    named = [cell for cell in row if roles_of(cell)]
    sure = any(rank(cell, role) == 0 for cell in named for role in ("user", "item"))
    return (sure or len(named) > 1) and not any(cell in other for other in below for cell in named)


def _without_comments(rows: dict[int, list[str]]) -> dict[int, list[str]]:
    """Leave out comments. A header may be one, and ids may start with # too."""
    widths = Counter(map(len, rows.values()))
    width = max(widths, key=widths.__getitem__, default=0)
    full = [row for row in rows.values() if len(row) == width]

    def is_comment(row: list[str]) -> bool:
        if not row[0].startswith(("#", "%")):
            return False
        if len(row) == width and names_both(row, ()):
            return False
        if _COMMENT.match(row[0]) or row[0] == "#":
            return True
        # Data has numbers, or ids that recur, or starts so all the way down.
        recurs = any(any(map(operator.eq, row, other)) for other in full if other is not row)
        is_data = len(row) == width and (recurs or full[-1][0].startswith("#"))
        return not is_data and not any(map(NUMBER.fullmatch, row))

    first = next((at for at, row in rows.items() if not is_comment(row)), None)
    return {at: row for at, row in rows.items() if first is not None and at >= first}


def _starts_table(row: Sequence[str], width: int) -> bool:
    filled = [cell for cell in row if cell]
    # A row of numbers is data, however damaged, and never a title.
    return (len(row) == width and len(filled) > 1) or all(map(NUMBER.fullmatch, filled))


def _header_of(row: list[str], below: list[list[str]], width: int) -> list[str]:
    """The name of each column, given the header `row` and the usual `width` of those below."""
    overlong = any(any(other[len(row) :]) for other in below if len(other) == width)
    # R names each row in a first field, and gives that field no header.
    if overlong and width == len(row) + 1 and len({other[0] for other in below}) == len(below) > 2:
        return ["", *row]
    # A delimiter at the end of the header, or of every other row, adds no column.
    if overlong or any(row[width:]):
        return row
    return (row + [""] * width)[:width]


def find_layout(grid: Sequence[Sequence[str]], given: Collection[str] = ()) -> Layout | None:
    """Find the header and the first row of data. `given` are column names that the user chose."""
    trimmed = {at: [cell.strip() for cell in row] for at, row in enumerate(grid)}
    rows = _without_comments({at: row for at, row in trimmed.items() if any(row)})
    top = list(rows)[:_MOST_TITLE_ROWS]
    first = next((at for at in top if names_both(rows[at], given)), None)
    named = first is not None
    body = [row for at, row in rows.items() if first is None or at > first] or list(rows.values())
    if not body:
        return None
    widths = Counter(map(len, body))
    width = max(widths, key=lambda size: (widths[size], size))
    regularity = widths[width] / len(body)
    if not named:
        first = next((at for at in top if _starts_table(rows[at], width)), None)
    if first is None or (width < 2 and not named):
        return None
    below = [row for at, row in rows.items() if at > first]
    if not named and not _is_header(rows[first], below, given):
        return Layout(first, width, None, False, regularity)
    header = _header_of(rows[first], below, width)
    return Layout(first + 1, len(header), header, named, regularity)
