"""JSON as a table: records, columns, or each user's items."""

from __future__ import annotations

import json
import re
from collections.abc import Collection
from typing import Any

import pandas as pd

from simnet._runtime.memory import require_memory
from simnet.errors import InputError
from simnet.interactions.reading.table import Table, frame_table, names_both


def is_json(text: bytes) -> bool:
    """Whether the text starts as a JSON object does, or an array of objects or of arrays."""
    return re.match(rb'\s*((\[\s*)?\{\s*"|\[\s*\[)', text) is not None


def _all_are(values: Collection[Any], kind: Any) -> bool:
    return all(isinstance(value, kind) for value in values)


def _fields(entry: Any) -> dict[str, Any]:
    """One entry of a user's list: a record, an item with its value, or an item alone."""
    if isinstance(entry, dict):
        return entry
    if isinstance(entry, list) and len(entry) == 2:
        return {"item": entry[0], "value": entry[1]}
    return {"item": entry}


def _frame(parsed: Any, given: Collection[str]) -> pd.DataFrame:
    """The table in a JSON value. Any other shape raises `ValueError`."""
    if isinstance(parsed, list):
        if not _all_are(parsed, dict) and not _all_are(parsed, list):
            raise ValueError("each record must be a JSON object")
        return pd.DataFrame(parsed, dtype=object)
    values = list(parsed.values())
    if names_both(list(parsed), given):
        is_columns = _all_are(values, list | dict)
        return pd.DataFrame(parsed if is_columns else [parsed], dtype=object)
    if {"columns", "data"} <= parsed.keys():
        return pd.DataFrame(parsed["data"], columns=parsed["columns"], dtype=object)
    # Web services wrap their records in an object.
    lists = [value for value in values if isinstance(value, list) and value]
    if len(lists) == 1 and _all_are(lists[0], dict) and names_both(list(lists[0][0]), given):
        return pd.DataFrame(lists[0], dtype=object)
    if _all_are(values, dict) and names_both(list(values[0]), given):
        return pd.DataFrame(values, dtype=object)
    if not _all_are(values, list | dict):
        return pd.DataFrame([parsed], dtype=object)

    # What is left maps each user to a list of items, or to a rating or a record for each item.
    records = []
    for user, own in parsed.items():
        if isinstance(own, list):
            fields = list(map(_fields, own))
        else:
            fields = [
                {"item": item, **(entry if isinstance(entry, dict) else {"value": entry})}
                for item, entry in own.items()
            ]
        records += [{"user": user, **record} for record in fields]
    return pd.DataFrame(records, dtype=object)


def _parsed(name: str, text: bytes, first_line: int) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        raise InputError(f"{name}, line {line}: this is not valid JSON.") from None


def json_table(name: str, text: bytes, given: Collection[str]) -> Table:
    """One JSON value, or a record on each line."""
    require_memory(15 * len(text), f"Reading {name}", "Save it as CSV or Parquet.")
    numbers = []
    # In JSON Lines, the first line is a whole object and another follows it.
    if re.match(rb"\s*\{[^\n]*\}\s*\n\s*[^\s,\]}]", text):
        lines = {at: line for at, line in enumerate(text.split(b"\n"), 1) if line.strip()}
        parsed = [_parsed(name, line, at) for at, line in lines.items()]
        numbers = list(lines)
    else:
        parsed = _parsed(name, text, 1)
    try:
        table = frame_table(_frame(parsed, given), name)
    except (ValueError, TypeError) as error:
        raise InputError(f"{name} does not hold a table: {error}.") from None
    if numbers:
        table.place = lambda record: f"line {numbers[record]}"
    return table
