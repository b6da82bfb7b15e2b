"""Tables of attributes as the data holds them: their kinds, joining them, and storing them.

A table is indexed by id, and may have rows for ids that the data lacks, which new events may
bring. Its tag lists are tuples, and its vectors are arrays; both are None where missing.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from simnet._typing import Array
from simnet.errors import InputError
from simnet.interactions.ids import find, united

_MOST_NAMED = 8


def attribute_kind(column: pd.Series) -> str:
    """What a column holds: "number", "category", "tags", "vector" or "date"."""
    if column.dtype.kind in "iuf":
        return "number"
    if column.dtype.kind == "M":
        return "date"
    first = next(iter(column.dropna()), None) if column.dtype == object else None
    if isinstance(first, np.ndarray):
        return "vector"
    return "tags" if isinstance(first, tuple | list) else "category"


def declared_order(values: pd.Series) -> list[Any]:
    """The categories of an ordered Series, from the lowest. Any other has none."""
    is_ordered = isinstance(values.dtype, pd.CategoricalDtype) and values.cat.ordered
    return list(values.cat.categories.tolist()) if is_ordered else []


def as_cells(values: list[Any]) -> Array:
    """An array with one value in each cell, even if the values are lists."""
    return np.fromiter(values, object, len(values))


def _taken(column: pd.Series, positions: Array) -> Any:
    """The values at these positions, and a missing one for -1."""
    if column.dtype == object:
        return np.append(column.to_numpy(), as_cells([None]))[positions]
    return column.array.take(positions, allow_fill=True)


def aligned(table: pd.DataFrame, ids: pd.Index) -> pd.DataFrame:
    """A row for each of the `ids`, which shares nothing with `table`."""
    positions = find(table.index, ids)
    columns = {}
    for name, column in table.items():
        values = _taken(column, positions)
        kind = attribute_kind(column)
        if kind in ("tags", "vector"):
            copied = list if kind == "tags" else np.array
            values = as_cells([None if cell is None else copied(cell) for cell in values])
        elif column.dtype.kind in "iub" and not values.isna().any():
            values = values.to_numpy(column.dtype.numpy_dtype)
        columns[name] = values
    return pd.DataFrame(columns, ids)


def without(table: pd.DataFrame | None, ids: pd.Index) -> pd.DataFrame | None:
    """The table without the rows of these ids."""
    return None if table is None else table[find(ids, table.index) < 0]


def _in_one_column(name: str, old: pd.Series, new: pd.Series) -> pd.Series:
    """The old values and then the new."""
    if old.isna().all() or new.isna().all():
        known = new if old.isna().all() else old
        positions = np.full(len(old) + len(new), -1)
        start = len(old) if known is new else 0
        positions[start : start + len(known)] = np.arange(len(known))
        return pd.Series(_taken(known, positions))
    kinds = {attribute_kind(old), attribute_kind(new)}
    if kinds == {"tags", "category"}:
        # A few new rows may have only one tag each.
        old, new = (
            column.astype(object).map(_as_tags) if attribute_kind(column) != "tags" else column
            for column in (old, new)
        )
    elif len(kinds) > 1 or (
        kinds == {"vector"} and len(old.dropna().iloc[0]) != len(new.dropna().iloc[0])
    ):
        raise InputError(
            f"The attribute {name!r} holds another kind of value in the new table than in the "
            "data. Give it the same kind, or another name."
        )
    for column, other in ((new, old), (old, new)):
        order = declared_order(column)
        if order and other.dropna().isin(order).all():
            return pd.concat([old, new], ignore_index=True).astype(object).astype(column.dtype)
    both = pd.concat([old, new], ignore_index=True)
    if both.dtype.kind == "f":
        return both.astype(np.float64) if old.dtype != new.dtype else both
    return both.astype("category") if isinstance(old.dtype, pd.CategoricalDtype) else both


def _as_tags(value: object) -> tuple[str] | None:
    return None if pd.isna(value) else (str(value),)


def updated(old: pd.DataFrame | None, new: pd.DataFrame | None) -> pd.DataFrame | None:
    """The rows and columns of both tables. Where both have a cell, the new one counts."""
    if old is None or new is None or old is new:
        return new if old is None else old
    ids, old_at, new_at = united(old.index, new.index)
    columns = {}
    for name in old.columns.union(new.columns, sort=False):
        positions = np.full(len(ids), -1)
        if name in old and name in new and len(new) < len(ids):
            column = _in_one_column(name, old[name], new[name])
            positions[old_at] = np.arange(len(old))
            positions[new_at] = len(old) + np.arange(len(new))
        else:
            column = new[name] if name in new else old[name]
            positions[new_at if name in new else old_at] = np.arange(len(column))
        columns[name] = _taken(column, positions)
    return pd.DataFrame(columns, ids)


def attributes_line(table: pd.DataFrame, ids: pd.Index, kind: str) -> str:
    """The summary's line about the attributes of one side."""
    names = ", ".join(table.columns[:_MOST_NAMED]) + ", ..." * (table.shape[1] > _MOST_NAMED)
    matched = np.count_nonzero(find(table.index, ids) >= 0)
    return (
        f"{kind} attributes: {names}; {len(ids) - matched:,} {kind}s have no row, "
        f"{len(table) - matched:,} rows match no {kind}"
    )


def _stored_column(column: pd.Series) -> tuple[dict[str, Any], Array]:
    """A description of the values that are present, and an array of them or of their codes."""
    present = column.dropna()
    kind = attribute_kind(column)
    if kind == "vector":
        return {"type": "vector"}, np.stack(present.tolist())
    if column.dtype.kind in "iufbM":
        return {"type": "plain"}, present.to_numpy(getattr(column.dtype, "numpy_dtype", None))
    if isinstance(column.dtype, pd.CategoricalDtype):
        described = {"values": column.cat.categories.tolist(), "ordered": bool(column.cat.ordered)}
        return {"type": "category", **described}, present.cat.codes.to_numpy()
    codes, distinct = pd.factorize(present)
    return {"type": "tags" if kind == "tags" else "text", "values": distinct.tolist()}, codes


def _restored_column(described: dict[str, Any], array: Array) -> pd.Series:
    if described["type"] == "vector":
        return pd.Series(as_cells(list(array)))
    if described["type"] == "plain":
        return pd.Series(pd.array(array) if array.dtype.kind in "iub" else array)
    values = described["values"]
    if described["type"] == "category":
        return pd.Series(pd.Categorical.from_codes(array, values, described["ordered"]))
    if described["type"] == "tags":
        values = list(map(tuple, values))
    return pd.Series(as_cells(values)[array])


def stored_attributes(side: str, table: pd.DataFrame | None) -> dict[str, Any]:
    """A table as plain values and arrays, under names that start with `side`."""
    if table is None:
        return {}
    stored: dict[str, Any] = {side: {"ids": table.index.tolist(), "columns": []}}
    for number, (name, column) in enumerate(table.items()):
        described, stored[f"{side}.{number}.values"] = _stored_column(column)
        stored[f"{side}.{number}.present"] = column.notna().to_numpy()
        stored[side]["columns"].append({"name": name, **described})
    return stored


def restored_attributes(side: str, stored: dict[str, Any]) -> pd.DataFrame | None:
    """Undo `stored_attributes`."""
    if side not in stored:
        return None
    columns = {}
    for number, described in enumerate(stored[side]["columns"]):
        present = stored[f"{side}.{number}.present"]
        values = _restored_column(described, stored[f"{side}.{number}.values"])
        columns[described["name"]] = _taken(values, np.where(present, np.cumsum(present) - 1, -1))
    return pd.DataFrame(columns, pd.Index(stored[side]["ids"]))
