"""Write GEXF 1.2, the format of Gephi."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any
from xml.sax.saxutils import quoteattr

import numpy as np
import pyarrow as pa

from simnet.export.attributes import RESERVED, file_names, plain, type_name, xml_cells, xml_text
from simnet.export.columns import row_bytes, wrapped
from simnet.export.portable import PortableNetwork

_START = """<?xml version="1.0" encoding="utf-8"?>
<gexf xmlns="http://www.gexf.net/1.2draft" xmlns:viz="http://www.gexf.net/1.2draft/viz" \
version="1.2">
"""
# Readers give these names a meaning of the format's.
_RESERVED = (*RESERVED, "type", "start", "end", "pid", "parents", "slices", "spells", "viz")
_LOOKS = {
    "color": {"r": "r", "g": "g", "b": "b"},
    "position": {"x": "x", "y": "y"},
    "size": {"value": "size"},
}
_LOOK_ENDS = {"color": ' a="1.0"/>', "position": ' z="0.0"/>', "size": "/>"}


def _fields(fields: Mapping[str, str], columns: Mapping[Any, pa.Array]) -> Iterator[str | pa.Array]:
    """The pieces of ``field="value"``, with the values from each field's column."""
    for field, name in fields.items():
        if name in columns:
            yield from wrapped(f' {field}="', xml_cells(columns[name], quoted=True), '"')


class _Attributes:
    """The attributes of nodes or of edges, less those that have a `field` in the format."""

    def __init__(self, scope: str, types: Mapping[Any, pa.DataType], fields: list[str]) -> None:
        names = file_names([name for name in types if name not in fields], _RESERVED)
        self.ids = {attribute: f"{scope}_{at}" for at, attribute in enumerate(names)}
        lines = [
            f'<attribute id="{key}" title="{names[name]}" type="{type_name(types[name])}"/>\n'
            for name, key in self.ids.items()
        ]
        start = f'<attributes class="{scope}" mode="static">\n'
        self.declarations = f"{start}{''.join(lines)}</attributes>\n" if lines else ""

    def values(self, columns: Mapping[Any, pa.Array]) -> Iterator[str | pa.Array]:
        """The pieces of each row's attvalues element."""
        if present := [name for name in self.ids if name in columns]:
            yield "<attvalues>"
            for name in present:
                cells = xml_cells(columns[name], quoted=True)
                yield from wrapped(f'<attvalue for="{self.ids[name]}" value="', cells, '"/>')
            yield "</attvalues>"


def gexf_parts(network: PortableNetwork) -> Iterator[bytes | memoryview]:
    """The file, a part at a time."""
    looks = _LOOKS if network.has_layout else {}
    drawn = [name for fields in looks.values() for name in fields.values()]
    edge_fields = {"label": "label"}
    if network.edge_types.get("weight") == pa.float64():
        edge_fields["weight"] = "weight"
    of_nodes = _Attributes("node", network.node_types, ["label", *drawn])
    of_edges = _Attributes("edge", network.edge_types, list(edge_fields))
    # GEXF has no graph attributes.
    about = ", ".join(f"{name}={plain(value)}" for name, value in network.graph_attributes.items())
    direction = "directed" if network.directed else "undirected"

    yield _START.encode()
    name = quoteattr(xml_text(about))
    yield f'<graph defaultedgetype="{direction}" mode="static" name={name}>\n'.encode()
    yield f"{of_nodes.declarations}{of_edges.declarations}<nodes>\n".encode()
    for ids, columns in network.node_blocks():
        pieces = ['<node id="', ids, '"', *_fields({"label": "label"}, columns), ">"]
        pieces += of_nodes.values(columns)
        for element, fields in looks.items():
            pieces += [f"<viz:{element}", *_fields(fields, columns), _LOOK_ENDS[element]]
        yield row_bytes([*pieces, "</node>\n"])
    yield b"</nodes>\n<edges>\n"
    written = 0
    for sources, targets, columns in network.edge_blocks():
        numbers = xml_cells(pa.array(written + np.arange(len(sources))))
        written += len(sources)
        pieces = ['<edge id="', numbers, '" source="', sources, '" target="', targets, '"']
        pieces += [*_fields(edge_fields, columns), ">", *of_edges.values(columns)]
        yield row_bytes([*pieces, "</edge>\n"])
    yield b"</edges>\n</graph>\n</gexf>\n"
