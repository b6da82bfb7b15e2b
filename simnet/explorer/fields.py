"""The fields that can colour or size the dots: a number or a category for each."""

from __future__ import annotations

import datetime
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from simnet._typing import Array
from simnet.explorer.graph_source import GraphSource
from simnet.explorer.parts import Part, packed, packed_counts
from simnet.explorer.source import Source
from simnet.networks.columns import ABSENT
from simnet.networks.network import Network
from simnet.networks.sides import ids_of, node_columns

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


def _category_text(value: Any) -> str | None:
    if isinstance(value, list | tuple | set):
        return ", ".join(sorted(map(str, value))) or None
    if value is ABSENT or pd.isna(value) is True:
        return None
    return str(value.year if isinstance(value, datetime.date) else value)


def attribute_field(name: str, column: Array) -> Part:
    """Numbers if the column holds nothing else; otherwise categories, the commonest first."""
    texts = pd.Series([_category_text(value) for value in column], dtype=object)
    present = texts.notna().to_numpy()
    if all(isinstance(value, Real) and not isinstance(value, bool) for value in column[present]):
        numbers = np.where(present, column, np.nan).astype(float)
        return number_field(name, np.where(np.isfinite(numbers), numbers, np.nan))
    categories = texts.value_counts().sort_index().sort_values(ascending=False, kind="stable").index
    codes = categories.get_indexer(texts)
    return {"name": name, "values": packed_counts(codes), "categories": categories.tolist()}


def attribute_columns(source: Source, rows: Array) -> dict[str, Array]:
    """The attributes of the nodes at these rows: the data's, and a graph's own over those."""
    columns: dict[str, Array] = {}
    if source.data is not None:
        data_rows = source.data_rows[rows]
        ids = ids_of(source.data, source.kind)[np.maximum(data_rows, 0)]
        for name, column in node_columns(source.data, source.kind, ids).items():
            columns[name] = column.astype(object)
            columns[name][data_rows < 0] = ABSENT
    if isinstance(source, GraphSource):
        for name, column in source.base.node_attributes.items():
            is_vector = any(isinstance(value, np.ndarray) for value in column[rows])
            if not is_vector:
                columns[str(name)] = column[rows].astype(object)
    return {
        f"{name}_attribute" if name in _BUILT_IN else name: column
        for name, column in columns.items()
        if name not in _BOOKKEEPING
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
