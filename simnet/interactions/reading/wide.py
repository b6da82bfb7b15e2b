"""A table with a row for each user and a column for each item."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from simnet.errors import InputError
from simnet.interactions.ids import id_key
from simnet.interactions.reading.cells import rows_where
from simnet.interactions.reading.columns import chosen_column, kind_of
from simnet.interactions.reading.names import rank, roles_of
from simnet.interactions.reading.options import Options
from simnet.interactions.reading.records import ends_in_a_total
from simnet.interactions.reading.table import Table
from simnet.interactions.reading.times import looks_like_dates
from simnet.interactions.reading.values import distinct_text, is_missing, parse_numbers
from simnet.interactions.rule import HIGHEST_USUAL_RATING

_TICKS = ["x", "X", "✓", "✔"]


def _transposed(table: Table, header: list[str]) -> Table:
    """A table with a row for each item, turned so that it has a row for each user."""
    rows = table.cells[~is_missing(table.cells[0])]
    cells = pd.DataFrame(rows.iloc[:, 1:].to_numpy(object).T, columns=range(1, len(rows) + 1))
    cells.insert(0, 0, header[1:])
    items = ["", *(id_key(item).strip() for item in rows[0].tolist())]
    return Table(table.source, cells, items, lambda at: f"column {header[at + 1]!r}", table.notes)


def _user_column(table: Table, header: list[str], options: Options) -> int | None:
    """The column of users, or None if the rows are nameless."""
    if options.user is False:
        return None
    if options.user is not None and not options.transpose:
        return chosen_column(table, "user", options.user)
    named = [at for at, name in enumerate(header) if rank(name, "user") == 0]
    if named or options.transpose:
        return 0 if options.transpose else named[0]
    if rank(header[0], "item") is not None:
        raise table.unclear(
            f"Column {table.name(0)} seems to hold items. Give transpose=True if the other "
            "columns are users, or else user= to say which column holds the users."
        )
    # A web form puts the time of each answer first, and need not ask for a name.
    column = int(looks_like_dates(table.cells[0]))
    if not header[column] or roles_of(header[column]) & {"user", "other"}:
        return column
    if kind_of(table, column) not in ("scale", "empty"):
        return column
    numbers = parse_numbers(table.cells[column])
    if column:
        are_ids = (np.diff(numbers) == 1).all()
    else:
        are_ids = not np.isnan(numbers).any() and len(set(numbers)) == len(numbers)
    return column if are_ids else None


def _told_apart(names: pd.Series) -> tuple[pd.Series, list[str]]:
    """Number the second and later rows of one name: Sam, Sam (2)."""
    blank = is_missing(names)
    seen: Counter[str] = Counter()
    distinct = []
    for name, is_blank in zip(names.tolist(), blank, strict=True):
        key = id_key(name).strip()
        seen[key] += not is_blank
        distinct.append(f"{key} ({seen[key]})" if seen[key] > 1 else name)
    repeated = [key for key, rows in seen.items() if rows > 1]
    if not repeated:
        return names, []
    note = (
        f"{len(repeated):,} names have several rows, which stay apart: {repeated[0]!r}, "
        f"{repeated[0] + ' (2)'!r}. Give user= to merge them."
    )
    return pd.Series(distinct, names.index, object), [note]


def _refuse_other_scales(table: Table, highest: dict[int, float]) -> None:
    beyond = [at for at, value in highest.items() if value > HIGHEST_USUAL_RATING]
    # Counts vary this much too, but then not every other column stops at one ceiling.
    others = np.array([value for value in highest.values() if value <= HIGHEST_USUAL_RATING])
    if 0 < 2 * len(beyond) <= len(others) and np.mean(others == others.max()) >= 0.5:
        raise InputError(
            f"{table.source}: column {table.name(beyond[0])} goes up to {highest[beyond[0]]:g}, "
            "off the scale of the others. Remove the columns that are not items."
        )


def _users(table: Table, column: int | None, options: Options) -> tuple[pd.Series, list[str]]:
    """The user of each row, and what to say about them."""
    if column is None:
        first = options.first_nameless_user
        return pd.Series(first + np.arange(len(table.cells)), table.cells.index), []
    is_id = table.header and rank(table.header[column], "user") is not None
    if is_id or options.user is not None:
        return table.cells[column], []
    return _told_apart(table.cells[column])


def _filled_cells(rows: pd.DataFrame) -> tuple[pd.DataFrame, dict[int, float], list[int]]:
    """Each rating's column (1) and cell (2), each item's highest, and the columns of text."""
    stacked = pd.DataFrame(
        {
            1: rows.columns.repeat(len(rows)),
            2: pd.Series(rows.to_numpy(object).ravel("F"), dtype=object),
        }
    ).set_axis(np.tile(rows.index, rows.shape[1]))
    stacked = stacked[~is_missing(stacked[2])].copy()
    stacked.loc[stacked[2].isin(_TICKS).to_numpy(), 2] = "1"
    numbers = parse_numbers(stacked[2], counts=True)
    highest = pd.Series(numbers).groupby(stacked[1].to_numpy()).max()
    unused = highest.index[highest.isna()].tolist()
    highest = highest.reindex(rows.columns.difference(unused), fill_value=0).clip(lower=0)
    # In such a table a zero or False stands for an empty cell. A written "no" is a verdict.
    codes, texts = distinct_text(stacked[2])
    is_word = texts.str.fullmatch("(?i)no|disliked?").to_numpy(bool)[codes]
    kept = ((numbers != 0) | is_word) & ~stacked[1].isin(unused).to_numpy()
    return stacked[kept].copy(), highest.to_dict(), unused


def from_wide(table: Table, options: Options) -> tuple[Table, Options]:
    """The table with a row for each filled cell, and the options that still apply to that.

    Every column that holds numbers, other than the user's, is an item.
    """
    if table.header is None or len(table.header) < 2 or table.cells.empty:
        raise table.unclear("A wide table needs a header that names the items, and rows below it.")
    notes = list(table.notes)
    if ends_in_a_total(table, table.cells.columns[1:]) or ends_in_a_total(table, [0]):
        table = replace(table, cells=table.cells[:-1])
        notes.append("the last row holds totals, and is left out")
    if options.transpose:
        table = _transposed(table, table.header or [])
    header = table.header or []
    filters = [chosen_column(table, "where", column) for column in options.where or ()]
    if options.where:
        table = table.keep(rows_where(table, options.where))
    user = _user_column(table, header, options)
    users, user_notes = _users(table, user, options)

    columns = table.cells.columns.difference(filters if user is None else [user, *filters])
    cells, highest, unused = _filled_cells(table.cells[columns])
    if cells.empty:
        raise table.unclear("No column holds ratings as numbers.")
    twice = [name for name, times in Counter(header[at] for at in highest).items() if times > 1]
    if twice:
        turn = "" if options.transpose else " If the columns are users, give transpose=True."
        raise InputError(f"{table.source} names the item {twice[0]!r} twice. Rename one.{turn}")
    _refuse_other_scales(table, highest)

    where = "numbered by row" if user is None else f"in {table.name(user)}"
    where = "in the header" if options.transpose else where
    note = f"wide: users {where}; items {table.names(list(highest))}"
    notes.append(note + (f"; not used: {table.names(unused)}" if unused else ""))
    cells[0] = users[cells.index].array
    cells[1] = np.array(header, object)[cells[1]]
    cells = cells[[0, 1, 2]]
    long = Table(table.source, cells, ["user", "item", "value"], table.place, notes + user_notes)
    return long, replace(options, user=0, item=1, where=None, split_items=False)
