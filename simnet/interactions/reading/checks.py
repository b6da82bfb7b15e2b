"""One check of a finished reading, for what its owner cannot have meant.

Each doubt is a function that returns its question, with the way out, or None.
"""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from simnet._typing import Array
from simnet.interactions.events import pair_keys
from simnet.interactions.reading.cells import list_mark
from simnet.interactions.reading.columns import Columns, kind_of
from simnet.interactions.reading.names import rank, roles_of, words_of
from simnet.interactions.reading.options import Options
from simnet.interactions.reading.table import OTHER_FORMATS, Table
from simnet.interactions.reading.times import looks_like_dates
from simnet.interactions.reading.values import distinct_text

# Fewer rows than this can show any pattern by chance.
_FEWEST_ROWS = 6
_MOST_EVENT_TYPES = 20
_SAMPLE = 2000
# Events and verdicts, by the start of a word: those that show a liking first.
_LIKING = re.compile(r"purchas|buy|bought|order|paid|transaction|complet|like|lov|fav|pos|good|up$")
_OTHER_EVENT = re.compile(
    r"view|pv$|click|cart|add|wish|play|watch|listen|impression|deliver|ship|remov|delet|return|"
    r"refund|cancel|skip|dislik|unlik|hate|neg|bad$|down$|neutral|reject|hid|block|recommend"
)


class Finished(NamedTuple):
    """A table, what its columns were taken for, and the ids that came of it."""

    table: Table
    columns: Columns
    options: Options
    user_at: Array
    item_at: Array
    items: pd.Index
    rows: int  # those with no id too

    def name(self, role: str) -> str:
        """The column of `role`, as messages show it."""
        return self.table.name(self.columns.roles[role])

    @property
    def has_other_ids(self) -> bool:
        """Whether there is another column that could hold the users or the items."""
        nameless_count = self.table.header is None and "count" in self.columns.roles
        unused = (kind_of(self.table, at) != "empty" for at in self.columns.unused)
        return nameless_count or "label" in self.columns.roles or any(unused)


def _ids_are_dates(reading: Finished) -> str | None:
    for role in sorted(reading.columns.guessed, reverse=True):
        column = reading.columns.roles[role]
        # Long numbers are ids as often as times, so these need a rival.
        if looks_like_dates(reading.table.cells[column]) or (
            kind_of(reading.table, column) == "time"
            and reading.table.header is None
            and "timestamp" not in reading.columns.roles
            and reading.has_other_ids
        ):
            return (
                f"Column {reading.name(role)} holds times, and would be taken for the {role}s. "
                f"Give user= and item= to choose among the columns. {OTHER_FORMATS}"
            )
    return None


def _rows_are_users(reading: Finished) -> str | None:
    """Each user has one row, so a row may be a whole user, or the users may number the rows."""
    table = reading.table
    roles = reading.columns.roles
    rows = len(reading.user_at)
    if not reading.columns.guessed or rows < 2 or reading.user_at.max() + 1 < rows:
        return None
    rest = [at for at in table.cells if at != roles["user"] and kind_of(table, at) != "empty"]
    rest = [at for at in rest if at or not table.header or table.header[0]]
    if len(rest) < 2:
        return None
    kinds = [kind_of(table, at) for at in rest]
    if table.header:
        # A wide table holds nothing but ratings, and names no column after them.
        alike = set(kinds) == {"scale"} and (len(rest) > 2 or not roles_of(table.header[rest[1]]))
    elif len(rest) == 2:
        second, third = (table.cells[at].astype(str) for at in rest)
        alike = rows > 2 and (second != third).all() and second.isin(third).any()
        alike = len(set(kinds)) == 1 and (alike or "count" in roles)
    else:
        alike = len(set(kinds)) == 1 and table.cells[rest[2]].nunique() > 1
    if alike and "item" in reading.columns.guessed:
        return f"Each user has one row. {OTHER_FORMATS} If a row is one pair, give user= and item=."
    if table.header and rows >= _FEWEST_ROWS and "user" in reading.columns.guessed:
        return (
            f"Column {reading.name('user')} never repeats, so it may number the rows. "
            "Give user= to say which column holds the users."
        )
    return None


def _nothing_is_shared(reading: Finished) -> str | None:
    if not reading.columns.guessed or len(reading.user_at) < 3:
        return None
    if reading.rows < _FEWEST_ROWS or not reading.has_other_ids:
        return None
    one_user = np.zeros(len(reading.items), np.int32)
    one_user[reading.item_at] = reading.user_at
    if (one_user[reading.item_at] != reading.user_at).any():
        return None
    return (
        f"With users in column {reading.name('user')} and items in {reading.name('item')}, no two "
        "users share an item. One person's list has no user column: add one, and join several "
        "people's lists. Else give user= and item= to choose among the columns."
    )


def _items_are_lists(reading: Finished) -> str | None:
    if reading.options.split_items is not None or reading.items.dtype.kind == "i":
        return None
    mark = list_mark(reading.items.tolist())
    if mark is None:
        return None
    example = next(cell for cell in reading.items if mark in cell)
    return (
        f"Column {reading.name('item')} holds lists of items, such as {example[:60]!r}. "
        f"Give split_items={mark!r} to split them, or split_items=False to keep them whole."
    )


def _is_event_word(value: str) -> bool:
    return any(_LIKING.match(word) or _OTHER_EVENT.match(word) for word in words_of(value))


def _rows_are_not_all_likes(reading: Finished) -> str | None:
    """An unused column says what kind of event a row is, and no rating does."""
    table = reading.table
    if "rating" in reading.columns.roles or reading.options.rating is False:
        return None
    for column in reading.columns.unused:
        is_named = table.header is not None and rank(table.header[column], "event") is not None
        seen = set(distinct_text(table.cells[column].iloc[:_SAMPLE])[1]) - {""}
        if len(seen) > _MOST_EVENT_TYPES or not (is_named or any(map(_is_event_word, seen))):
            continue
        codes, texts = distinct_text(table.cells[column])
        values = sorted(set(texts) - {""})
        telling = sum(map(_is_event_word, values))
        if not 1 < len(values) <= _MOST_EVENT_TYPES:
            continue
        if not is_named and (telling < 2 or 2 * telling < len(values)):
            continue
        keys = pair_keys(reading.user_at, reading.item_at, len(reading.items))
        pairs_by_value = pd.Series(keys).groupby(codes).nunique()
        if (pairs_by_value == len(pd.unique(keys))).all():
            continue  # every choice of values gives the same links
        liking = [value for value in values if _LIKING.match(value.lower())] or values[:1]
        name = table.header[column] if table.header else str(column)
        return (
            f"Column {table.name(column)} holds {', '.join(map(repr, values))}, which may not all "
            f"be likes. Choose some, as in where={ {name: liking} }, or give rating=False to keep "
            "every row."
        )
    return None


def check_reading(reading: Finished) -> None:
    """Ask about the first thing that cannot be meant."""
    for doubt in (
        _ids_are_dates,
        _items_are_lists,
        _rows_are_users,
        _nothing_is_shared,
        _rows_are_not_all_likes,
    ):
        question = doubt(reading)
        if question:
            raise reading.table.unclear(question)
