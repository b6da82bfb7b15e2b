"""A table of cells that knows where each row came from, and where in a grid it starts."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from simnet.errors import InputError
from simnet.interactions.reading.names import rank, roles_of

NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_MOST_TITLE_ROWS, _MOST_NAMED = 30, 12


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

    def error_at(self, record: int, problem: str) -> InputError:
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
        frame = pa.table(frame).to_pandas(integer_object_nulls=True)
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"Expected a pandas, Polars or Arrow frame; got {type(frame).__name__}.")
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    numbered = list(frame.columns) == list(range(frame.shape[1]))
    cells = frame.set_axis(range(frame.shape[1]), axis=1).reset_index(drop=True)
    header = None if numbered else [str(name) for name in frame.columns]
    return Table(source, cells, header, lambda record: f"row {record} (counting from 0)")


class Layout(NamedTuple):
    """Where a table lies in the first rows of a grid."""

    start: int  # the first row of data
    width: int
    header: list[str] | None
    named: bool  # whether the header names both a user and an item column
    regularity: float  # the share of rows that have this width

    @property
    def notes(self) -> list[str]:
        above = self.start - (self.header is not None)
        return [f"{above} line{'s' * (above > 1)} above the table skipped"] if above else []


def _names_both(row: Sequence[str], given: Collection[str]) -> bool:
    chosen = {at for at, cell in enumerate(row) if cell in given}
    users = chosen | {at for at, cell in enumerate(row) if rank(cell, "user") is not None}
    items = chosen | {at for at, cell in enumerate(row) if rank(cell, "item") is not None}
    return bool(users and items and len(users | items) > 1) and not any(map(NUMBER.fullmatch, row))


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
    # Words above ids such as u1 and T3.
    coded = [re.search(r"\d", cell) for other in below for cell in other if cell]
    if len(below) > 2 and all(coded) and not re.search(r"\d", "".join(row)):
        return True
    named = [cell for cell in row if roles_of(cell)]
    sure = any(rank(cell, role) == 0 for cell in named for role in ("user", "item"))
    return (sure or len(named) > 1) and not any(cell in other for other in below for cell in named)


def find_layout(grid: Sequence[Sequence[str]], given: Collection[str] = ()) -> Layout | None:
    """Find the header and the first row of data. `given` are column names that the user chose."""
    rows = {at: [cell.strip() for cell in row] for at, row in enumerate(grid)}
    rows = {at: row for at, row in rows.items() if any(row)}
    top = list(rows)[:_MOST_TITLE_ROWS]
    first = next((at for at in top if _names_both(rows[at], given)), None)
    named = first is not None
    body = [row for at, row in rows.items() if first is None or at > first] or list(rows.values())
    if not body:
        return None
    widths = Counter(map(len, body))
    width = max(widths, key=lambda size: (widths[size], size))
    if not named:
        first = next((at for at in top if _starts_table(rows[at], width)), None)
    if first is None or (width < 2 and not named):
        return None
    row, below = rows[first], [row for at, row in rows.items() if at > first]
    if not named and not _is_header(row, below, given):
        return Layout(first, width, None, False, widths[width] / len(body))
    # A delimiter at the end of the header, or of every other row, adds no column.
    filled = max(at for at, cell in enumerate(row) if cell) + 1
    if width < filled or any(any(other[len(row) :]) for other in below if len(other) == width):
        width = len(row)
    header = (row + [""] * width)[:width]
    return Layout(first + 1, width, header, named, widths[width] / len(body))


def _starts_table(row: Sequence[str], width: int) -> bool:
    filled = [cell for cell in row if cell]
    if row[0].startswith("#") and not any(map(NUMBER.fullmatch, filled)):
        return False
    # A row of numbers is data, however damaged, and never a title.
    return (len(row) == width and len(filled) > 1) or all(map(NUMBER.fullmatch, filled))
