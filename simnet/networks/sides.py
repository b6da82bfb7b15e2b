"""What the data says about the nodes and edges of a network, of its users or of its items."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd
import scipy.sparse as sp

from simnet._engine.rows import Links, Rows
from simnet._engine.search import shared_counts
from simnet._runtime.blocks import run_blocks, spans
from simnet._typing import Array
from simnet.interactions.attributes import attribute_kind, declared_order
from simnet.interactions.catalogue import attributes_of
from simnet.interactions.data import Interactions, check_data
from simnet.interactions.ids import Id, find, locate_one
from simnet.networks.columns import ABSENT, as_column
from simnet.networks.network import Network

_ROWS_PER_BLOCK = 512
_OWN_NODE_ATTRIBUTES = ("links", "balance", "floor", "bipartite")
# The graph attribute that lists, for each ordered node attribute, its categories from the lowest.
ORDERS = "category_orders"


def ids_of(data: Interactions, kind: str) -> pd.Index:
    """The ids of the users or of the items."""
    return check_data(data).users if kind == "user" else check_data(data).items


def links_of(data: Interactions, kind: str) -> Links:
    """The links, with a row for each user or for each item."""
    return check_data(data).links if kind == "user" else check_data(data).links.flipped


def row_of(data: Interactions, kind: str, wanted: Id) -> int:
    """The position of one user, or of one item by its id or label."""
    if kind == "user":
        return locate_one(check_data(data).users, wanted, kind)
    return int(check_data(data).locate_items([wanted])[0])


def _shared_block(shared: tuple[Rows, Rows], span: slice) -> Array:
    links, edges = shared
    rows = np.arange(span.start, span.stop)
    return shared_counts(links.take(rows), edges.take(rows), links)


def common_columns(matrix: sp.csr_array | Rows, pairs: sp.csr_array) -> Array:
    """For each entry (u, v) of the square `pairs`, the columns that rows u and v both have."""
    rows = matrix if isinstance(matrix, Rows) else Rows.from_csr(matrix, ones=True)
    blocks = spans(rows.height, _ROWS_PER_BLOCK)
    counts = run_blocks(_shared_block, (rows, Rows.from_csr(pairs)), blocks, "Edges")
    return np.concatenate([np.empty(0, np.int64), *counts])


def with_shared_counts(network: Network, data: Interactions, kind: str) -> Network:
    """The network with ``shared`` on its edges: how many items, or fans, both ends have."""
    rows = ids_of(data, kind).get_indexer(network.ids)
    shared = common_columns(links_of(data, kind).rows.take(rows), network.weights)
    return replace(network, edge_attributes={**network.edge_attributes, "shared": shared})


def _carried(data: Interactions, kind: str, ids: pd.Index) -> dict[str, pd.Series]:
    """The attributes that nodes carry, by the names that they have there."""
    taken = set(_OWN_NODE_ATTRIBUTES)
    if kind == "item" and data.labels is not None:
        taken.add("label")
    table = attributes_of(data, kind, ids)
    carried = {}
    for name, column in () if table is None else table.items():
        if attribute_kind(column) == "vector":
            continue
        if isinstance(column.dtype, pd.CategoricalDtype):
            # As plain numbers, codes would be taken for quantities.
            column = column.cat.rename_categories(str)
        carried[f"{name}_attribute" if name in taken else str(name)] = column
    return carried


def node_columns(
    data: Interactions, kind: str, ids: pd.Index, skip: Collection[str] = ()
) -> dict[str, Array]:
    """The labels and attributes of these users or items, as their nodes carry them.

    A node lacks what is missing. Vectors stay in the data, since they would swamp a graph.
    The names in `skip` are left out.
    """
    columns = {}
    if kind == "item" and data.labels is not None and "label" not in skip:
        columns["label"] = as_column(data.titles(data.items.get_indexer(ids)))
    for name, column in _carried(data, kind, ids).items():
        if name not in skip:
            columns[name] = as_column(column.astype(object).where(column.notna(), ABSENT).tolist())
    return columns


def columns_at(
    data: Interactions, kind: str, rows: Array, skip: Collection[str] = ()
) -> dict[str, Array]:
    """`node_columns` by position in the data. A node at -1 is not in it, and lacks them all."""
    is_stranger = rows < 0
    columns = node_columns(data, kind, ids_of(data, kind)[np.maximum(rows, 0)], skip)
    if not is_stranger.any():
        return columns
    columns = {name: column.astype(object) for name, column in columns.items()}
    for column in columns.values():
        column[is_stranger] = ABSENT
    return columns


def category_orders(data: Interactions, kind: str) -> dict[str, list[str]]:
    """The categories of each ordered attribute, from the lowest."""
    return {
        name: order
        for name, column in _carried(data, kind, ids_of(data, kind)[:0]).items()
        if (order := declared_order(column))
    }


def orders_in(network: Network) -> dict[str, list[str]]:
    """The `category_orders` that a network records."""
    return dict(network.attributes.get(ORDERS, {}))


def _with_orders(network: Network, data: Interactions, kind: str) -> Network:
    orders = category_orders(data, kind) | orders_in(network)
    if not orders:
        return network
    return replace(network, attributes={**network.attributes, ORDERS: orders})


def completed(network: Network, data: Interactions, kind: str) -> Network:
    """Any network, with those of the data's labels and attributes that it lacks."""
    own = network.node_attributes
    columns = {**own, **columns_at(data, kind, find(ids_of(data, kind), network.ids), skip=own)}
    return replace(_with_orders(network, data, kind), node_attributes=columns)


def described(network: Network, data: Interactions, kind: str) -> Network:
    """A network that was built from `data`, with the attributes that simnet's graphs carry."""
    rows = ids_of(data, kind).get_indexer(network.ids)
    nodes = {"links": links_of(data, kind).rows.lengths[rows]}
    nodes |= node_columns(data, kind, network.ids)
    attributes = {**_with_orders(network, data, kind).attributes, "kind": kind}
    if data.reading.min_rating is not None:
        attributes["min_rating"] = data.reading.min_rating
    return replace(
        with_shared_counts(network, data, kind),
        attributes=attributes,
        node_attributes={**nodes, **network.node_attributes},
    )


def neighbor_table(data: Interactions, kind: str, row: int, edges: Rows, name: str) -> pd.DataFrame:
    """The neighbours of the user or item at `row`, the strongest first. `name` heads the values."""
    links = links_of(data, kind).rows
    edges = edges.keep(edges.indices != row)
    shared = shared_counts(links.take(np.array([row])), edges, links)
    columns = {name: edges.data, "shared": shared}
    if kind == "item":
        table = data.item_frame(edges.indices, **columns)
    else:
        table = pd.DataFrame({"user": data.users[edges.indices], **columns})
    return table.sort_values(name, ascending=False, kind="stable", ignore_index=True)
