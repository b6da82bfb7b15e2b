"""The rows of a table as records of user, item, value and time."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd

from simnet._runtime.blocks import run_blocks
from simnet._typing import Array
from simnet.errors import InputError
from simnet.interactions.ids import encode_ids, id_text
from simnet.interactions.reading.columns import Column, find_columns
from simnet.interactions.reading.table import Table
from simnet.interactions.reading.values import is_blank, number_column, parse_numbers, time_column

_WHOLE_FLOAT = re.compile(r"(0|[1-9]\d*)\.0")
_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt):?", re.IGNORECASE)


@dataclass
class Records:
    """One record a row. `user_at` and `item_at` are positions in `users` and `items`."""

    users: pd.Index
    items: pd.Index
    user_at: Array
    item_at: Array
    values: Array | None = None
    are_counts: bool = False
    times: Array | None = None
    rows_without_id: int = 0
    labels: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def _id_codes(table: Table, column: int, trim: bool) -> tuple[Array, pd.Index]:
    """Codes into the column's distinct cells; -1 where a cell is blank."""
    try:
        codes, distinct = pd.factorize(table.cells[column])
    except TypeError:
        raise table.unclear(f"Column {table.name(column)} holds lists, not ids.") from None
    codes = codes.astype(np.int32)
    if distinct.dtype.kind in "iu":
        return codes, distinct
    texts = [id_text(cell) for cell in distinct.tolist()]
    if trim:
        for code, text in enumerate(texts):
            if "\n" in text.strip():
                record = table.cells.index[np.argmax(codes == code)]
                raise table.error_at(record, "an id runs over several lines; is a quote unclosed?")
        texts = [text.strip() for text in texts]
        # Pasted text brings no-break spaces, which nobody can see or means.
        known = set(texts)
        texts = [plain if (plain := text.replace("\xa0", " ")) in known else text for text in texts]
        # One blank id is enough for pandas to save a whole column as 17850.0 and so on.
        if all(_WHOLE_FLOAT.fullmatch(text) for text in texts if text):
            texts = [text.removesuffix(".0") for text in texts]
    blank = np.array([not text.strip() for text in texts] + [True])
    if blank[:-1].any():
        codes[blank[codes]] = -1
    return codes, pd.Index(texts, dtype=object)


def _encode_used(codes: Array, distinct: pd.Index) -> tuple[pd.Index, Array]:
    used = np.zeros(len(distinct), bool)
    used[codes] = True
    positions = np.zeros(len(distinct), np.int32)
    ids, positions[used] = encode_ids(distinct[used])
    return ids, positions[codes]


def _case_notes(ids: pd.Index, kind: str) -> list[str]:
    """Typed names may differ in case by mistake, and codes on purpose, so they stay apart."""
    if ids.dtype.kind == "i" or not (twins := ids.str.lower().duplicated(keep=False)).any():
        return []
    first, second = sorted(ids[twins], key=str.lower)[:2]
    return [f"{twins.sum():,} {kind} differ only in case and stay apart: {first!r}, {second!r}"]


def ends_in_a_total(table: Table, columns: Iterable[int]) -> bool:
    """Whether the last row is a spreadsheet's total, which would pass for the highest rating."""
    if not any(_TOTAL.fullmatch(str(cell).strip()) for cell in table.cells.iloc[-1]):
        return False
    numbers = (parse_numbers(table.cells[column]) for column in columns)
    return any(np.isclose(np.nansum(column[:-1]), column[-1]) for column in numbers)


def read_records(
    table: Table, choices: Mapping[str, Column], *, has_cut: bool, dayfirst: bool | None, trim: bool
) -> Records:
    """Interpret a table. With `trim`, as for files, spaces around an id are not part of it."""
    if table.cells.empty:
        raise InputError(f"{table.source} has no rows.")
    roles = find_columns(table, choices, has_cut)
    sides = [roles["user"], roles["item"]]
    coded = run_blocks(
        partial(_id_codes, trim=trim), table, sides, "Reading", threaded=len(table.cells) > 10**5
    )
    (user_codes, users), (item_codes, items) = coded
    complete = (user_codes >= 0) & (item_codes >= 0)
    summed = [roles[role] for role in ("rating", "count", "item") if role in roles]
    complete[-1] &= not ends_in_a_total(table, summed)
    without_id = 0
    if not complete.all():
        rest = table.cells[~complete]
        blank = np.all([is_blank(rest[column].astype("string")) for column in rest], axis=0)
        without_id = int((~blank).sum())
        table = replace(table, cells=table.cells[complete])
        user_codes, item_codes = user_codes[complete], item_codes[complete]
    if table.cells.empty:
        raise InputError(f"{table.source} has no row with both a user and an item.")
    if trim and table.header and table.header[roles["user"]] in users:
        again = (users == table.header[roles["user"]])[user_codes]
        again &= (items == table.header[roles["item"]])[item_codes]
        if again.any():
            raise table.error_at(table.cells.index[np.argmax(again)], "the header is repeated.")

    users, user_at = _encode_used(user_codes, users)
    items, item_at = _encode_used(item_codes, items)
    records = Records(users, items, user_at, item_at, rows_without_id=without_id)
    for role in {"rating", "count"} & roles.keys():
        records.values, records.are_counts = (
            number_column(table, roles[role], role),
            role == "count",
        )
    if "timestamp" in roles:
        records.times = time_column(table, roles["timestamp"], dayfirst)
    if "label" in roles:
        titles = pd.DataFrame({"item": item_at, "label": table.cells[roles["label"]].array})
        titles = titles[~is_blank(titles["label"])].drop_duplicates().astype({"label": str})
        if len(titles) > 2 * len(items):  # it changes from row to row, so it names something else
            titles = titles[:0]
            del roles["label"]
        # The first in alphabetical order, so that the order of rows does not matter.
        titles = titles.sort_values("label").drop_duplicates("item")
        ids = map(id_text, items[titles["item"]])
        records.labels = dict(zip(ids, titles["label"].str.strip(), strict=True))
    meanings = ", ".join(f"{role} = {table.name(column)}" for role, column in roles.items())
    if unused := [at for at in table.cells if at not in roles.values()]:
        meanings += f"; not used: {table.names(unused)}"
    records.notes = [f"columns: {meanings}", *table.notes]
    if trim:
        records.notes += _case_notes(users, "users") + _case_notes(items, "items")
    return records
