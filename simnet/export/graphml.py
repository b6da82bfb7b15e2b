"""Write GraphML."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator, Mapping
from typing import Any
from xml.sax.saxutils import escape

import pyarrow as pa

from simnet.export.attributes import (
    GRAPH_RECORD,
    WEIGHT_EXPONENT,
    file_names,
    json_text,
    type_name,
    typed,
    xml_cells,
)
from simnet.export.columns import TEXT, row_bytes, wrapped
from simnet.export.portable import PortableNetwork

_START = """<?xml version="1.0" encoding="utf-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns" \
xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" \
xsi:schemaLocation="http://graphml.graphdrawing.org/xmlns \
http://graphml.graphdrawing.org/xmlns/1.0/graphml.xsd">
"""
# Gephi matches a key's id before its name, so the ones that it knows stay bare.
_GEPHI_KEYS = {"node": ("label", "x", "y", "size", "r", "g", "b"), "edge": ("weight",), "graph": ()}
_ROOM_ON_A_NODE = 1000


class _Keys:
    """The keys of the graph's, the nodes' or the edges' attributes."""

    def __init__(self, scope: str, types: Mapping[Any, pa.DataType]) -> None:
        self.ids: dict[Any, str] = {}
        self.declarations = ""
        for attribute, name in file_names(types).items():
            known = name in _GEPHI_KEYS[scope]
            key = name if known else f"{scope}_{re.sub(r'[^A-Za-z0-9_]', '_', name)}"
            while key in self.ids.values():
                key += "_"
            self.ids[attribute] = key
            kind = type_name(types[attribute])
            if known and name in ("r", "g", "b") and kind == "long":
                kind = "int"
            self.declarations += (
                f'<key id="{key}" for="{scope}" attr.name="{name}" attr.type="{kind}"/>\n'
            )

    def data(self, columns: Mapping[Any, pa.Array]) -> Iterator[str | pa.Array]:
        """The pieces of each row's data elements."""
        for attribute, column in columns.items():
            yield from wrapped(f'<data key="{self.ids[attribute]}">', xml_cells(column), "</data>")


def _graph_record(network: PortableNetwork, room: float = math.inf) -> str:
    """The direction and the attributes of the graph as JSON, the shortest that fit in `room`.

    Cytoscape calls every network directed when it writes one, and it keeps only the attributes of
    nodes and edges. So each node carries this record: any of them may be deleted there.
    """
    names = file_names(network.graph_attributes)
    texts = {names[name]: json_text(value) for name, value in network.graph_attributes.items()}
    kept = {WEIGHT_EXPONENT}
    for name in sorted(texts, key=lambda name: len(name) + len(texts[name])):
        room -= len(name) + len(texts[name])
        if room >= 0:
            kept.add(name)
    attributes = {name: json.loads(text) for name, text in texts.items() if name in kept}
    return json.dumps({"directed": network.directed, "graph": attributes}, separators=(",", ":"))


def graphml_parts(network: PortableNetwork) -> Iterator[bytes | memoryview]:
    """The file, a part at a time."""
    graph_values = network.graph_attributes | {GRAPH_RECORD: _graph_record(network)}
    graph_columns = {name: typed([value]) for name, value in graph_values.items()}
    graph_columns = {name: cell for name, cell in graph_columns.items() if not cell.null_count}
    graph_keys = _Keys("graph", {name: cell.type for name, cell in graph_columns.items()})
    node_keys = _Keys("node", network.node_types | {GRAPH_RECORD: TEXT})
    edge_keys = _Keys("edge", network.edge_types)
    direction = "directed" if network.directed else "undirected"

    yield _START.encode()
    for keys in (graph_keys, node_keys, edge_keys):
        yield keys.declarations.encode()
    yield row_bytes([f'<graph edgedefault="{direction}">\n', *graph_keys.data(graph_columns), "\n"])
    record = _graph_record(network, _ROOM_ON_A_NODE)
    node_end = f'<data key="{node_keys.ids[GRAPH_RECORD]}">{escape(record)}</data></node>\n'
    for ids, columns in network.node_blocks():
        yield row_bytes(['<node id="', ids, '">', *node_keys.data(columns), node_end])
    for sources, targets, columns in network.edge_blocks():
        start = ['<edge source="', sources, '" target="', targets, '">']
        yield row_bytes([*start, *edge_keys.data(columns), "</edge>\n"])
    yield b"</graph>\n</graphml>\n"
