"""Attributes of nodes or edges, between NetworkX's dict for each and an array for each name."""

from __future__ import annotations

import copy
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from enum import Enum
from itertools import chain, repeat
from numbers import Real
from operator import contains, itemgetter, methodcaller
from typing import Any, TypeAlias

import numpy as np

from simnet._typing import Array

Columns: TypeAlias = Mapping[str, Array]


class _Absent(Enum):
    ABSENT = "absent"


# In a column, marks a node or an edge that lacks the attribute.
ABSENT = _Absent.ABSENT
# The name of a column of whole dicts, for attributes that only pass through. The others win.
UNREAD = "unread attributes"
_ARRAY_TYPES = {float: np.float64, int: np.int64, bool: np.bool_}
_UNCHANGING_TYPES = {*_ARRAY_TYPES, str, _Absent}


def as_column(values: list[Any]) -> Array:
    """The values as an array that gives them back exactly, and shares no list or dict with them."""
    types = set(map(type, values))
    for plain_type, dtype in _ARRAY_TYPES.items():
        if types == {plain_type}:
            with suppress(OverflowError):
                return np.array(values, dtype)
    if not types <= _UNCHANGING_TYPES:
        values = [_own_copy(value) for value in values]
    return np.fromiter(values, object, len(values))


def _own_copy(value: Any) -> Any:
    if type(value) is list and set(map(type, value)) <= _UNCHANGING_TYPES:
        return value.copy()  # tags, for which a deep copy would be ten times slower
    return copy.deepcopy(value) if isinstance(value, list | dict | set | np.ndarray) else value


def _copied_records(originals: Array) -> list[dict[str, Any]]:
    records = list(map(dict, originals.tolist()))
    types = set(map(type, chain.from_iterable(map(dict.values, records))))
    if types <= _UNCHANGING_TYPES:
        return records
    return [{name: _own_copy(value) for name, value in record.items()} for record in records]


def _names_in(records: Sequence[Mapping[str, Any]]) -> list[str]:
    """Every attribute's name, in the order of its first use."""
    names = set[str]().union(*records)
    if len(names) == len(records[0] if records else ()):
        records = records[:1]
    return list(dict.fromkeys(chain.from_iterable(records)))


def _values_of(records: Sequence[Mapping[str, Any]], name: str) -> list[Any]:
    try:  # quicker, and nearly always every record has it
        return list(map(itemgetter(name), records))
    except KeyError:
        return list(map(methodcaller("get", name, ABSENT), records))


def to_columns(
    records: Sequence[Mapping[str, Any]], names: Collection[str] | None = None, skip: str = ""
) -> dict[str, Array]:
    """A column for each attribute that some record has, among `names` if those are given."""
    if names is None:
        found = _names_in(records)
    else:
        named = [name for name in names if name != UNREAD]
        found = [name for name in named if any(map(contains, records, repeat(name)))]
    return {name: as_column(_values_of(records, name)) for name in found if name != skip}


def to_records(columns: Columns, count: int) -> list[dict[str, Any]]:
    """A new dict for each of the `count` rows of `columns`."""
    records = _copied_records(columns[UNREAD]) if UNREAD in columns else None
    for name, column in columns.items():
        if name == UNREAD:
            continue
        if records is None and column.dtype != object:
            records = [{name: value} for value in column.tolist()]  # the quickest way to start
            continue
        records = records or [{} for _ in range(count)]
        pairs = zip(records, column.tolist(), strict=True)
        if column.dtype != object:
            for record, value in pairs:
                record[name] = value
            continue
        for record, value in pairs:
            if value is not ABSENT:
                record[name] = _own_copy(value)
    return records or [{} for _ in range(count)]


def as_numbers(column: Array) -> Array:
    """A column as floats, with NaN wherever it holds no number."""
    if column.dtype != object:
        return column.astype(np.float64)
    return np.array([value if isinstance(value, Real) else np.nan for value in column], np.float64)


def is_present(column: Array) -> Array:
    """Which rows have the attribute."""
    if column.dtype != object:
        return np.ones(len(column), bool)
    return np.array([value is not ABSENT for value in column], bool)


def take(columns: Columns, rows: Array) -> dict[str, Array]:
    """These rows of every column."""
    return {name: column[rows] for name, column in columns.items()}
