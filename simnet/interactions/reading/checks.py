"""One check of a finished reading, for what its owner cannot have meant.

Each doubt is a function that returns its question, with the way out, or None.
"""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from simnet._typing import Array
from simnet.interactions.dates import in_seconds
from simnet.interactions.events import pair_keys
from simnet.interactions.reading.cells import list_mark
from simnet.interactions.reading.columns import Columns, kind_of
from simnet.interactions.reading.names import names_orders, rank, roles_of, words_of
from simnet.interactions.reading.options import Options
from simnet.interactions.reading.table import OTHER_FORMATS, Table
from simnet.interactions.reading.times import looks_like_dates
from simnet.interactions.reading.values import distinct_text, parse_numbers

# Fewer rows than this can show any pattern by chance.
_FEWEST_ROWS = 6
_MOST_EVENT_TYPES = 20
_SAMPLE = 2000
# Words for events and verdicts: those that show a liking, those against one, and the rest.
_ENDING = r"(?:e?d|e|s|ing|led|ped|al|ive)?"
_LIKING = re.compile(
    r"(?:purchas|buy|bought|order|paid|transaction|complet|deliver|lik|lov|fav|favou?rit|posit|"
    rf"good|up|recommend|\U0001f44d){_ENDING}"
)
_AGAINST = re.compile(
    r"(?:remov|delet|return|refund|cancel|skip|dislik|unlik|hat(?=e)|negat|bad|down|reject|hid|"
    rf"block|not|\U0001f44e){_ENDING}"
)
_NEUTRAL = re.compile(
    r"(?:view|pv|click|cart|addtocart|add|wish|wishlist|play|watch|listen|impression|ship|neutral)"
    + _ENDING
)
_CLOCK = re.compile(r"([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d)?( ?[AaPp][Mm])?")
_YES_AND_NO = {"yes": "no", "y": "n", "true": "false", "1": "0", "right": "left"}
# Numbers that all lie between these are times from 1995 to 2035, more likely than ids.
_RECENT_SECONDS = (7.9e8, 2.05e9)


class Finished(NamedTuple):
    """A table, what its columns were taken for, and the ids that came of it."""

    table: Table
    columns: Columns
    options: Options
    user_at: Array
    item_at: Array
    users: pd.Index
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


def _holds_times(reading: Finished, column: int) -> bool:
    table = reading.table
    if looks_like_dates(table.cells[column]):
        return True
    if reading.has_other_ids and all(map(_CLOCK.fullmatch, map(str, table.cells[column][:200]))):
        return True
    # Long numbers are ids as often as times, so another column must be able to take their place.
    if table.header or len(table.cells.columns) < 3 or "timestamp" in reading.columns.roles:
        return False
    if kind_of(table, column) != "time":
        return False
    seconds, _ = in_seconds(parse_numbers(table.cells[column]))
    earliest, latest = _RECENT_SECONDS
    return reading.has_other_ids or bool(((earliest < seconds) & (seconds < latest)).all())


def _ids_are_dates(reading: Finished) -> str | None:
    for role in sorted(reading.columns.guessed, reverse=True):
        if _holds_times(reading, reading.columns.roles[role]):
            return (
                f"Column {reading.name(role)} holds times, and would be taken for the {role}s. "
                f"Give user= and item= to choose among the columns. {OTHER_FORMATS}"
            )
    return None


def _ids_are_orders(reading: Finished) -> str | None:
    """An export starts with what it says of the order, so position points to the wrong columns."""
    header = reading.table.header
    if not header or len(reading.columns.guessed) < 2 or len(reading.columns.unused) < 2:
        return None
    # Orders may well be the users, unless the supposed item is the same throughout each.
    pairs = np.unique(pair_keys(reading.user_at, reading.item_at, len(reading.items)))
    has_one_item_each = len(pairs) == len(reading.users)
    for role in ("user", "item") if has_one_item_each else ("item",):
        if names_orders(header[reading.columns.roles[role]]):
            return (
                f"Column {reading.name(role)} holds orders, and would be taken for the {role}s. "
                "Give user= and item= to choose among the columns."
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
        # A wide table holds nothing but ratings. So does a tiny long one, which names them.
        is_tiny_long = len(rest) == 2 and roles_of(table.header[rest[1]])
        is_marks = rows > 2 and set(reading.items) <= {0, 1}
        alike = set(kinds) == {"scale"} and (is_marks or not is_tiny_long)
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


def _ids_are_lists(reading: Finished) -> str | None:
    if reading.options.split_items is not None:
        return None
    for role, ids in (("item", reading.items), ("user", reading.users)):
        mark = None if ids.dtype.kind == "i" else list_mark(ids)
        if mark:
            example = next(cell for cell in ids if mark in cell)
            split = f"split_items={mark!r} to split them" if role == "item" else "each its own row"
            return (
                f"Column {reading.name(role)} holds lists of {role}s, such as {example[:60]!r}. "
                f"Give {split}, or split_items=False to keep them whole."
            )
    return None


def _says(text: str, *kinds: re.Pattern[str]) -> bool:
    """Whether `text` has a word of one of these kinds."""
    words = [*words_of(text), text[:1]]
    return any(kind.fullmatch(word) for kind in kinds for word in words)


def _likely_likes(reading: Finished, column: int, values: list[str]) -> list[str] | None:
    """Those of a column's values that seem to be likes, if it holds event types or verdicts."""
    name = reading.table.header[column] if reading.table.header else ""
    for yes, no in _YES_AND_NO.items():
        if {value.lower() for value in values} == {yes, no}:
            is_alone = len(reading.columns.unused) == 1 and "count" not in reading.columns.roles
            if is_alone or _says(name, _LIKING, _AGAINST):
                liked = no if _says(name, _AGAINST) else yes
                return [value for value in values if value.lower() == liked]
    telling = [value for value in values if _says(value, _LIKING, _AGAINST, _NEUTRAL)]
    against = [value for value in telling if _says(value, _AGAINST)]
    is_telling = 2 * len(telling) >= len(values) and (len(telling) > 1 or against)
    if not is_telling and rank(name, "event") is None:
        return None
    others = [value for value in values if value not in against]
    return [value for value in others if _says(value, _LIKING)] or others[:1] or values[:1]


def _rows_are_not_all_likes(reading: Finished) -> str | None:
    """An unused column says what kind of event a row is, and no rating does."""
    table = reading.table
    if "rating" in reading.columns.roles or reading.options.rating is False:
        return None
    for column in reading.columns.unused:
        if len(distinct_text(table.cells[column].iloc[:_SAMPLE])[1]) > _MOST_EVENT_TYPES:
            continue
        codes, texts = distinct_text(table.cells[column])
        values = sorted(set(texts) - {""})
        if not 1 < len(values) <= _MOST_EVENT_TYPES:
            continue
        likes = _likely_likes(reading, column, values)
        if likes is None:
            continue
        keys = pair_keys(reading.user_at, reading.item_at, len(reading.items))
        pairs_by_value = pd.Series(keys).groupby(codes).nunique()
        if "count" not in reading.columns.roles and (pairs_by_value == len(pd.unique(keys))).all():
            continue  # every choice of values gives the same links
        where = {table.header[column] if table.header else str(column): likes}
        return (
            f"Column {table.name(column)} holds {', '.join(map(repr, values))}, which may not all "
            f"be likes. Choose some, as in where={where}, or give rating=False to keep every row."
        )
    return None


def check_reading(reading: Finished) -> None:
    """Ask about the first thing that cannot be meant."""
    for doubt in (
        _ids_are_dates,
        _ids_are_orders,
        _ids_are_lists,
        _rows_are_users,
        _nothing_is_shared,
        _rows_are_not_all_likes,
    ):
        question = doubt(reading)
        if question:
            raise reading.table.unclear(question)
