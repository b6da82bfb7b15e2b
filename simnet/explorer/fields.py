"""The fields that can colour or size the dots: a number or a category for each."""

from __future__ import annotations

import datetime
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.sparse.csgraph import connected_components

from simnet._typing import Array
from simnet.analysis.categories import Categories, is_missing, is_number
from simnet.explorer.graph_source import GraphSource
from simnet.explorer.parts import Part, packed, packed_counts
from simnet.explorer.source import Source
from simnet.networks.network import Network
from simnet.networks.sides import category_orders, columns_at, orders_in

MEASURES = ("degree", "in_degree", "strength", "in_strength", "component")
_BUILT_IN = ("community", *MEASURES)
# What simnet itself puts on nodes, which says nothing new about them.
_BOOKKEEPING = {"label", "links", "balance", "floor"}


def number_field(name: str, values: Array) -> Part:
    """A number for each dot, or NaN."""
    is_count = values.dtype.kind in "iu" and np.abs(values).max(initial=0) < 2**31
    if is_count:
        return {"name": name, "values": packed_counts(values)}
    return {"name": name, "values": packed(values, "f4" if name in MEASURES else "f8")}


def _attribute_field(name: str, column: Array, order: Sequence[str]) -> Part:
    """Numbers if the column holds nothing else; otherwise categories, or tags.

    Categories and tags come in their declared order, or else the commonest first. For tags, each
    of the ``categories`` is a combination, and ``tagsOf`` gives its positions among the ``tags``.
    """
    values = [_year_of(value) for value in column.tolist()]
    if all(is_number(value) or is_missing(value) for value in values) and not order:
        numbers = np.array([value if is_number(value) else np.nan for value in values], float)
        return number_field(name, np.where(np.isfinite(numbers), numbers, np.nan))
    found = Categories.of(values, order)
    listed = np.arange(len(found.labels)) if found.is_ordered else found.commonest_first()
    labels = [found.labels[at] for at in listed]
    members = found.members[:, listed].sorted_indices()
    own = [tuple(members.indices[start:stop].tolist()) for start, stop in pairwise(members.indptr)]
    combinations = sorted(set(own) - {()})
    code_of = {combination: code for code, combination in enumerate(combinations)}
    field = {
        "name": name,
        "values": packed_counts([code_of.get(combination, -1) for combination in own]),
        "categories": [", ".join(labels[at] for at in each) for each in combinations],
        "isOrdered": found.is_ordered,
    }
    if found.per_node.max(initial=0) > 1:
        field |= {"tags": labels, "tagsOf": list(map(list, combinations))}
    return field


def _year_of(value: object) -> object:
    """A date as the text of its year, and any other value as it is."""
    if isinstance(value, datetime.date) and not is_missing(value):
        return str(value.year)
    return value


def attribute_fields(source: Source, rows: Array) -> list[Part]:
    """A field for each attribute of the nodes at these rows."""
    orders = {} if source.data is None else category_orders(source.data, source.kind)
    if isinstance(source, GraphSource):
        orders |= orders_in(source.base)
    orders = {_field_name(name): order for name, order in orders.items()}
    columns = attribute_columns(source, rows)
    return [_attribute_field(name, each, orders.get(name, ())) for name, each in columns.items()]


def _field_name(attribute: str) -> str:
    return f"{attribute}_attribute" if attribute in _BUILT_IN else attribute


def attribute_columns(source: Source, rows: Array) -> dict[str, Array]:
    """The attributes of the nodes at these rows: the data's, and a graph's own over those."""
    columns: dict[str, Array] = {}
    if source.data is not None:
        columns = columns_at(source.data, source.kind, source.data_rows[rows])
    if isinstance(source, GraphSource):
        for name, column in source.base.node_attributes.items():
            is_vector = any(isinstance(value, np.ndarray) for value in column[rows])
            if not is_vector:
                columns[str(name)] = column[rows].astype(object)
    return {
        _field_name(name): column for name, column in columns.items() if name not in _BOOKKEEPING
    }


def measure_fields(network: Network, drawn: Array) -> tuple[list[Part], Part]:
    """The columns of `analysis.degrees` and the components; and the counts of the summary."""
    weights = network.weights
    degree = np.diff(weights.indptr)
    in_degree = np.bincount(weights.indices, minlength=len(degree))
    count, component = connected_components(weights, directed=False)
    sizes = np.bincount(component)
    by_size = np.argsort(-sizes, kind="stable")
    joined = int((sizes > 1).sum())
    # Every isolated node is a component of its own, and none of those needs a name.
    rank = np.argsort(by_size)[component]
    fields = [
        number_field("degree", degree[drawn]),
        number_field("in_degree", in_degree[drawn]),
        number_field("strength", weights.sum(axis=1)[drawn]),
        number_field("in_strength", weights.sum(axis=0)[drawn]),
        {
            "name": "component",
            "values": packed_counts(np.where(rank < joined, rank, -1)[drawn]),
            "categories": [f"component {number + 1}" for number in range(joined)],
            "missing": "isolated",
        },
    ]
    outline = {
        "nodes": len(degree),
        "edges": weights.nnz if network.directed else weights.nnz // 2,
        "components": int(count),
        "isolated": int(count) - joined,
    }
    return fields, outline
