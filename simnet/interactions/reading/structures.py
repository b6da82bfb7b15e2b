"""Records from a matrix or from a bipartite graph."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from simnet._typing import Array
from simnet.errors import InputError
from simnet.interactions.ids import Id, as_list, composed, encode_ids, id_key
from simnet.interactions.reading.options import Options
from simnet.interactions.reading.records import Records, read_records
from simnet.interactions.reading.table import Table, frame_table
from simnet.interactions.rule import Reading

if TYPE_CHECKING:
    import networkx as nx

_EDGE_COLUMNS = ("rating", "count", "timestamp", "weight")


def _bare_id(node: Any) -> Any:
    tagged = isinstance(node, tuple) and len(node) == 2 and node[0] in ("user", "item")
    return node[1] if tagged else node


def _axis_ids(given: Iterable[Id] | None, size: int, name: str) -> tuple[pd.Index, Array]:
    if given is None:
        return encode_ids(np.arange(size))
    values = [composed(value) if isinstance(value, str) else value for value in as_list(given)]
    listed = pd.Series(values, dtype=object)
    if len(listed) == size and not pd.isna(listed).any():
        ids, positions = encode_ids(listed)
        if len(ids) == size:
            return ids, positions
    raise InputError(f"{name} must be {size:,} different ids, none of them missing.")


def matrix_records(matrix: Any, users: Iterable[Id] | None, items: Iterable[Id] | None) -> Records:
    """A record for each entry that is not 0."""
    if isinstance(matrix, pd.DataFrame):
        users = matrix.index if users is None else users
        items = matrix.columns if items is None else items
        matrix = matrix.fillna(0)  # as a pivot table leaves its gaps
    try:
        entries = sp.coo_array(matrix)
        height, width = entries.shape
        values = entries.data.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"Expected a users x items matrix of numbers: {error}") from None
    if not np.isfinite(values).all():
        raise InputError("The matrix holds NaN or infinity. Use 0 where there is no rating.")
    user_ids, user_at = _axis_ids(users, height, "users")
    item_ids, item_at = _axis_ids(items, width, "items")
    stored = values != 0
    if not stored.any():
        raise InputError("The matrix has no entries.")
    rows = user_at[entries.row[stored]]
    columns = item_at[entries.col[stored]]
    return Records(user_ids, item_ids, rows, columns, Reading(value_name="count"), values[stored])


def _edge_table(
    graph: nx.Graph, users: dict[Any, int], items: dict[Any, int], names: list[str]
) -> Table:
    """The positions of each edge's user and item, and its attributes of these `names`."""
    edges = []
    for one, other, attributes in graph.edges(data=True):
        if (one in users) == (other in users):
            raise InputError(f"The edge {one!r} - {other!r} does not join a user to an item.")
        user, item = (one, other) if one in users else (other, one)
        kept = {name: attributes[name] for name in names if name in attributes}
        edges.append({"user": users[user], "item": items[item], **kept})
    return frame_table(pd.DataFrame(edges), "the graph's edges")


def graph_records(graph: nx.Graph, users: Iterable[Id] | None, options: Options) -> Records:
    """A record for each edge."""
    if users is None:
        users = [node for node, side in graph.nodes(data="bipartite") if side == 0]
    listed = [node if node in graph else ("user", node) for node in users]
    if not listed or any(node not in graph for node in listed):
        raise InputError("Give users=, the user nodes of the graph; each must be in it.")
    rows = {node: at for at, node in enumerate(dict.fromkeys(listed))}
    columns = {node: at for at, node in enumerate(node for node in graph if node not in rows)}
    table = _edge_table(graph, rows, columns, [*_EDGE_COLUMNS, *options.column_names])
    records = read_records(table, options, from_file=False)
    if "weight" in records.reading.found.values() and records.reading.left_out:
        raise InputError(
            f"{sum(records.reading.left_out.values()):,} edges have no weight, and the others "
            "have one. Give each a weight, or give rating=False to keep every edge."
        )
    user_ids, user_at = _axis_ids(map(_bare_id, rows), len(rows), "users")
    item_ids, item_at = _axis_ids(map(_bare_id, columns), len(columns), "items")
    titles = {node: graph.nodes[node].get("label") for node in columns}
    return replace(
        records,
        users=user_ids,
        items=item_ids,
        user_at=user_at[records.users][records.user_at],
        item_at=item_at[records.items][records.item_at],
        reading=replace(records.reading, notes=[], options={}),
        labels={id_key(_bare_id(node)): title for node, title in titles.items() if title},
    )
