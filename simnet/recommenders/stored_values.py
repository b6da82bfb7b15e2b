"""Arrays, matrices and networks as entries of a model file. docs/saving.md has the format."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from simnet._engine.rows import Rows
from simnet._typing import Array
from simnet.interactions.data import Interactions
from simnet.networks.columns import ABSENT, Columns, as_column, is_present
from simnet.networks.network import Network
from simnet.networks.sides import ids_of

_ROWS_PARTS = ("indptr", "indices", "data")


def packed(name: str, value: Any, data: Interactions, arrays: dict[str, Array]) -> dict[str, Any]:
    """The manifest's entry for `value`. Its arrays are added to `arrays`, under `name`."""
    if isinstance(value, Network):
        return _packed_network(name, value, data, arrays)
    if isinstance(value, Rows):
        arrays.update({f"{name}.{part}": getattr(value, part) for part in _ROWS_PARTS})
        return {"type": "rows", "width": value.width}
    if isinstance(value, np.ndarray):
        arrays[name] = value
        return {"type": "array"}
    return {"type": "json", "value": value}


def _packed_network(
    name: str, network: Network, data: Interactions, arrays: dict[str, Array]
) -> dict[str, Any]:
    def packed_columns(side: str, columns: Columns) -> list[dict[str, Any]]:
        entries = []
        for number, (attribute, column) in enumerate(columns.items()):
            entry: dict[str, Any] = {"name": str(attribute)}
            if column.dtype == object:  # the array then says which rows have a value
                present = is_present(column)
                entry["values"] = column[present].tolist()
                column = present
            arrays[f"{name}.{side}.{number}"] = column
            entries.append(entry)
        return entries

    arrays[f"{name}.members"] = ids_of(data, network.kind).get_indexer(network.ids)
    return packed(name, Rows.from_csr(network.weights), data, arrays) | {
        "type": "network",
        "directed": network.directed,
        "origin": network.origin,
        "attributes": {str(key): value for key, value in network.attributes.items()},
        "nodes": packed_columns("nodes", network.node_attributes),
        "edges": packed_columns("edges", network.edge_attributes),
    }


def unpacked(
    name: str, entry: dict[str, Any], read: Callable[[str], Array], data: Interactions | None
) -> Any:
    """Undo `packed`. `read` gives an array by its name. Bad values raise `ValueError`."""
    if entry["type"] == "json":
        return entry["value"]
    if entry["type"] == "array":
        return read(name)
    indptr, indices, values = (read(f"{name}.{part}") for part in _ROWS_PARTS)
    rows = _checked(Rows(indptr, indices, values, int(entry["width"])))
    if entry["type"] == "rows" or data is None:
        return rows

    def columns(side: str, length: int) -> Columns:
        found = {}
        for number, column_entry in enumerate(entry[side]):
            column = read(f"{name}.{side}.{number}")
            if len(column) != length:
                raise ValueError("an attribute has the wrong length")
            if "values" in column_entry:
                values = iter(column_entry["values"])
                column = as_column([next(values) if present else ABSENT for present in column])
            found[column_entry["name"]] = column
        return found

    members = read(f"{name}.members")
    if not len(members) == rows.height == rows.width or (np.diff(members, prepend=-1) <= 0).any():
        raise ValueError("a network has the wrong shape")
    kind = "item" if entry["attributes"].get("kind") == "item" else "user"
    return Network(
        ids_of(data, kind)[members],
        rows.to_csr(),
        entry["directed"],
        entry["attributes"],
        columns("nodes", rows.height),
        columns("edges", rows.size),
        entry["origin"],
    )


def _checked(rows: Rows) -> Rows:
    """Kernels trust their indices, so a file's are checked even though its checksum held."""
    types = [getattr(rows, part).dtype.name for part in _ROWS_PARTS]
    is_sound = (
        types == ["int64", "uint32", "float64"]
        and rows.indptr[0] == 0
        and (rows.lengths >= 0).all()
        and rows.size == len(rows.data)
        and ((rows.lengths == rows.width).all() if rows.is_full else rows.size == len(rows.indices))
    )
    if not is_sound:
        raise ValueError("a matrix is malformed")
    if (len(rows.indices) and rows.indices.max() >= rows.width) or not np.isfinite(rows.data).all():
        raise ValueError("a matrix holds values out of range")
    return rows
