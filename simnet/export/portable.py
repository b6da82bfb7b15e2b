"""A graph as typed columns that every GraphML and GEXF reader accepts.

Nodes are held whole. Edges are read from the graph a block at a time, so writing needs no copy
of them: once to learn their types, which a file declares first, and once to write them.
"""

from __future__ import annotations

import json
import math
import os
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, compress, pairwise
from operator import methodcaller
from typing import Any, NamedTuple, TypeAlias

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa

from simnet._runtime.blocks import spans, with_progress
from simnet._runtime.files import PathLike
from simnet._typing import Array
from simnet.errors import InputError, SimnetWarning
from simnet.export.attributes import (
    GRAPH_RECORD,
    WEIGHT_EXPONENT,
    Columns,
    columns_of,
    common_type,
    jsonable,
    plain,
    typed,
)
from simnet.export.columns import TEXT
from simnet.interactions.ids import Id, id_text
from simnet.interactions.reading.labels import read_attributes
from simnet.networks.convert import EXACT_ID, sorted_nodes

NodeAttributes: TypeAlias = PathLike | pd.DataFrame | Mapping[str, Mapping[Any, Any]]

_BLOCK_SIZE = 8192
_TOKEN = re.compile(r"[A-Za-z0-9._:-]+")
_UNITS_PER_PLACE = 10.0
_NUMBER_TYPES = (pa.int64(), pa.float64())
# The binary exponents of 32-bit floats, and the lowest of 64-bit ones, as `frexp` counts them.
_SINGLE_LOWEST = -125
_SINGLE_HIGHEST = 127
_DOUBLE_LOWEST = -1021
_ZERO_IN_SINGLE = 2.0**-150


class NodeBlock(NamedTuple):
    """Some nodes: their ids in the file, and their attributes."""

    ids: pa.Array
    columns: dict[Any, pa.Array]


class EdgeBlock(NamedTuple):
    """Some edges: the ids that their ends have in the file, and their attributes."""

    sources: pa.Array
    targets: pa.Array
    columns: dict[Any, pa.Array]


class EdgeReader:
    """The edges of a graph in blocks, ordered by source. An undirected edge comes once."""

    def __init__(self, graph: nx.Graph) -> None:
        self.graph = graph
        self.nodes = sorted_nodes(graph)
        self._position = {node: at for at, node in enumerate(self.nodes)}
        adjacency = dict(graph.adjacency())
        self._neighbors = [adjacency[node] for node in self.nodes]
        self._degrees = np.fromiter(map(len, self._neighbors), np.int64, len(self.nodes))
        block_of_node = (self._degrees.cumsum() - self._degrees) // _BLOCK_SIZE
        starts = np.unique(block_of_node, return_index=True)[1].tolist()
        self.blocks = [slice(*bounds) for bounds in pairwise([*starts, len(self.nodes)])]

    def edges(self, block: slice) -> tuple[Array, Array, list[Any]]:
        """A block's edges: the positions of their ends among `nodes`, and their attribute dicts."""
        sources = np.arange(block.start, block.stop).repeat(self._degrees[block])
        neighbors = chain.from_iterable(self._neighbors[block])
        targets = np.fromiter(map(self._position.__getitem__, neighbors), np.int64, len(sources))
        records = _values_of(self._neighbors[block])
        if not self.graph.is_directed():
            forward = sources <= targets
            sources = sources[forward]
            targets = targets[forward]
            records = list(compress(records, forward.tolist()))
        if self.graph.is_multigraph():
            parallel = np.fromiter(map(len, records), np.int64, len(records))
            return sources.repeat(parallel), targets.repeat(parallel), _values_of(records)
        return sources, targets, records


def _values_of(mappings: Sequence[Mapping[Any, Any]]) -> list[Any]:
    return list(chain.from_iterable(map(methodcaller("values"), mappings)))


def _file_ids(texts: list[str]) -> list[str]:
    """An id is kept if it is a unique XML token; the rest are numbered."""
    uses = Counter(texts)
    renumbered = [
        at for at, text in enumerate(texts) if uses[text] > 1 or not _TOKEN.fullmatch(text)
    ]
    prefix = "n"
    while renumbered and any(re.fullmatch(rf"{prefix}\d+", text) for text in uses):
        prefix += "_"
    ids = list(texts)
    for at in renumbered:
        ids[at] = f"{prefix}{at}"
    return ids


def _scaling_exponent(smallest: float, largest: float) -> int:
    """The power of two that brings weights of these sizes into Gephi's 32-bit floats."""
    if smallest > largest:  # there is no weight
        return 0
    lowest = math.frexp(smallest)[1]
    highest = math.frexp(largest)[1]
    if lowest >= _SINGLE_LOWEST and highest <= _SINGLE_HIGHEST:
        return 0
    if lowest - highest >= _SINGLE_LOWEST:
        exponent = -highest  # the largest weight comes to just under 1
    else:
        exponent = min(_SINGLE_LOWEST - lowest, _SINGLE_HIGHEST - highest)
    # Scaled down any further, the smallest weight would lose digits and not come back exactly.
    return max(exponent, min(_DOUBLE_LOWEST - lowest, 0))


def _survey(edges: EdgeReader) -> tuple[dict[Any, pa.DataType], int]:
    """The type of each edge attribute, and the exponent by which to scale the weights."""
    types: dict[Any, pa.DataType] = {}
    smallest = math.inf
    largest = 0.0
    for block in with_progress(edges.blocks, len(edges.blocks), "Checking edges"):
        *_, records = edges.edges(block)
        for name, values in columns_of(records).items():
            column = typed(values)
            if column.null_count < len(column):
                types[name] = common_type([column.type, types.get(name, pa.null())])
            if name == "weight" and column.type in _NUMBER_TYPES:
                sizes = np.abs(column.to_numpy(zero_copy_only=False).astype(np.float64))
                sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
                smallest = sizes.min(initial=smallest)
                largest = sizes.max(initial=largest)
    if types.get("weight") not in _NUMBER_TYPES:
        return types, 0
    return types | {"weight": pa.float64()}, _scaling_exponent(smallest, largest)


def _style(graph: nx.Graph, positions: bool, seed: int) -> Columns:
    """Each node's community and, with `positions`, the place, size and colour that Gephi reads."""
    from simnet import analysis

    placed = analysis.layout(graph, seed=seed)
    columns = {"community": placed["community"].tolist()}
    if positions:
        for name in ("x", "y", "size"):
            columns[name] = (placed[name] * _UNITS_PER_PLACE).tolist()
        colors = [bytes.fromhex(color.removeprefix("#")) for color in placed["color"]]
        for at, channel in enumerate("rgb"):
            columns[channel] = [color[at] for color in colors]
    return columns


def _add_attributes(columns: Columns, nodes: list[Id], attributes: NodeAttributes) -> None:
    """Put the user's `attributes` into the nodes' `columns`, over any values of the same name."""
    if isinstance(attributes, str | os.PathLike):
        attributes = read_attributes(attributes)
    if isinstance(attributes, pd.DataFrame):
        named = [name for name in ("user", "item") if name in attributes.columns]
        attributes = (attributes.set_index(named[0]) if named else attributes).to_dict()
    if not isinstance(attributes, Mapping):
        raise InputError("attributes must be a file, a DataFrame or {name: {id: value}}.")
    by_id = {node: at for at, node in enumerate(nodes)}
    by_text = {id_text(node): at for node, at in by_id.items()}
    for name, values in attributes.items():
        if not isinstance(values, Mapping | pd.Series):
            raise InputError(f"The attribute {name!r} must map ids to values.")
        found = {key: value for key, value in values.items() if id_text(key) in by_text}
        if not found:
            raise InputError(f"No id of the attribute {name!r} is a node. Index it by the ids.")
        column = columns.setdefault(name, [None] * len(nodes))
        for key, value in found.items():
            column[by_id.get(key, by_text[id_text(key)])] = value


def _exact_id(node: Id) -> str:
    return str(node) if type(node) is int else json.dumps(node, default=jsonable)


class PortableNetwork:
    """What to write. See `write_graphml` for the options.

    ``node_types`` and ``edge_types`` give the type of each attribute that has any value, and
    ``graph_attributes`` holds those of the graph, with the ``weight_exponent`` if there is one.
    """

    def __init__(
        self,
        graph: nx.Graph,
        attributes: NodeAttributes | None,
        communities: bool,
        layout: bool,
        seed: int,
    ) -> None:
        self._edges = EdgeReader(graph)
        self.directed = graph.is_directed()
        self.has_layout = layout
        nodes = self._edges.nodes
        texts = list(map(str, nodes))
        self._ids = pa.array(_file_ids(texts), TEXT)

        records = dict(graph.nodes(data=True))
        columns = columns_of([records[node] for node in nodes])
        if nodes and (communities or layout):
            columns |= _style(graph, layout, seed)
        if attributes is not None:
            _add_attributes(columns, nodes, attributes)
        if "label" in columns:
            labels = zip(texts, columns["label"], strict=True)
            texts = [text if plain(label) is None else str(label) for text, label in labels]
        columns["label"] = texts
        columns[EXACT_ID] = list(map(_exact_id, nodes))
        columns.pop(GRAPH_RECORD, None)  # that of another file, which NetworkX read
        typed_columns = {name: typed(values) for name, values in columns.items()}
        self._node_columns = {
            name: column for name, column in typed_columns.items() if column.null_count < len(nodes)
        }
        self.node_types = {name: column.type for name, column in self._node_columns.items()}

        self.edge_types, self._exponent = _survey(self._edges)
        of_another_file = ("node_default", "edge_default", GRAPH_RECORD)
        self.graph_attributes = {
            name: value for name, value in graph.graph.items() if name not in of_another_file
        }
        if self._exponent:
            earlier = self.graph_attributes.get(WEIGHT_EXPONENT, 0)
            self.graph_attributes[WEIGHT_EXPONENT] = earlier + self._exponent

    def node_blocks(self) -> Iterator[NodeBlock]:
        """The nodes, in ascending order of id."""
        for span in spans(len(self._ids), _BLOCK_SIZE):
            columns = {name: column[span] for name, column in self._node_columns.items()}
            yield NodeBlock(self._ids[span], columns)

    def edge_blocks(self) -> Iterator[EdgeBlock]:
        """The edges, with their weights scaled. A warning counts those that Gephi will drop."""
        dropped = 0
        for block in with_progress(self._edges.blocks, len(self._edges.blocks), "Writing"):
            sources, targets, records = self._edges.edges(block)
            columns = {
                name: typed(values, self.edge_types[name])
                for name, values in columns_of(records).items()
                if name in self.edge_types
            }
            if "weight" in columns and self.edge_types["weight"] == pa.float64():
                weights = np.ldexp(columns["weight"].to_numpy(zero_copy_only=False), self._exponent)
                dropped += int(np.count_nonzero(np.abs(weights) <= _ZERO_IN_SINGLE))
                columns["weight"] = pa.array(weights, from_pandas=True)
            if records:
                yield EdgeBlock(self._ids.take(sources), self._ids.take(targets), columns)
        if dropped:
            message = (
                f"Gephi will drop {dropped:,} of {self._edges.graph.number_of_edges():,} edges, "
                "whose weights are 0 in its 32-bit floats. The file holds them exactly; a lower "
                "power would keep them."
            )
            warnings.warn(message, SimnetWarning, stacklevel=4)
