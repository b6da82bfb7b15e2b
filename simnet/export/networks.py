"""Networks as GraphML, GEXF and edge lists."""

from __future__ import annotations

import re
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO
from xml.etree.ElementTree import ParseError
from xml.sax.saxutils import escape

import networkx as nx
import pandas as pd
from lxml import etree
from networkx.readwrite.graphml import GraphMLWriterLxml

from simnet._runtime.blocks import with_progress
from simnet._runtime.files import PathLike, atomic_write, suffix_of
from simnet._runtime.memory import require_memory
from simnet.errors import InputError, ParameterError, check_choice
from simnet.export.attributes import NodeAttributes, portable, restored
from simnet.export.tables import write_table
from simnet.interactions.reading.sources import naming_failures
from simnet.networks.convert import check_graph, collector_paused

NETWORK_SUFFIXES = (".graphml", ".gexf", ".csv")
_GEXF_NAMES = {"type", "start", "end", "pid", "parents", "slices", "spells", "viz"}
_GEPHI_NODE_KEYS = {"label", "x", "y", "size", "r", "g", "b"}
_escaped = partial(escape, entities={"\r": "&#13;"})  # a parser would read it as a line feed


class _Sink:
    """Holds a write error back: lxml can crash when it later collects a writer that failed."""

    def __init__(self, stream: BinaryIO) -> None:
        self.stream = stream
        self.error: OSError | None = None

    def write(self, content: bytes) -> None:
        if self.error is None:
            try:
                self.stream.write(content)
            except OSError as error:
                self.error = error


class _Writer(GraphMLWriterLxml):  # type: ignore[misc]
    """NetworkX's writer, with key ids that are descriptive, unique and valid."""

    def __init__(self, sink: _Sink, graph: nx.Graph) -> None:
        super().__init__(sink, prettyprint=False, named_key_ids=True)
        self._sink, self._graph, self._ids = sink, graph, dict[tuple[str, str], str]()

    def write(self) -> None:
        # NetworkX looks up every value's type. Each attribute has one, so one edge shows them all.
        outline = nx.create_empty_copy(self._graph)
        sample = {}
        for *_, attributes in self._graph.edges(data=True):
            sample.update(attributes)
        outline.add_edges_from((node, node, sample) for node in list(outline)[:1])
        try:
            self.add_graph_element(outline)
        finally:
            self.dump()  # closes it, after Ctrl-C too

    def get_key(self, name: str, attr_type: str, scope: str, default: Any) -> str:
        if (scope, name) not in self._ids:
            # Gephi matches a key's id before its name, so the ones that it knows stay bare.
            bare = (
                name in _GEPHI_NODE_KEYS if scope == "node" else (scope, name) == ("edge", "weight")
            )
            key = name if bare else f"{scope}_{re.sub(r'[^A-Za-z0-9_]', '_', name)}"
            while key in self._ids.values():
                key += "_"
            self._ids[scope, name] = key
            declared = (
                "int" if bare and attr_type == "long" and name in ("r", "g", "b") else attr_type
            )
            attributes = {"id": key, "for": scope, "attr.name": name, "attr.type": declared}
            self.xml.append(etree.Element("key", attributes))
        return self._ids[scope, name]

    def add_edges(self, outline: nx.Graph, parent: Any) -> None:
        """Edges are nearly all of the file, and an element for each takes four times as long."""
        parent.xml.flush()
        keys = {name: key for (scope, name), key in self._ids.items() if scope == "edge"}
        edges = self._graph.edges(data=True)
        for source, target, attributes in with_progress(edges, len(edges), "Writing"):
            cells = [
                f'<data key="{keys[name]}">{_escaped(cell) if type(cell) is str else cell}</data>'
                for name, cell in attributes.items()
            ]
            # `portable` left only ids that need no escaping.
            line = f'<edge source="{source}" target="{target}">{"".join(cells)}</edge>\n'
            self._sink.write(line.encode())


def write_graphml(
    graph: nx.Graph,
    path: PathLike,
    *,
    attributes: NodeAttributes | None = None,
    communities: bool = False,
    layout: bool = False,
    seed: int = 0,
) -> None:
    """Write a network as GraphML for Gephi, Cytoscape, igraph or `read_graphml`.

    Parameters
    ----------
    attributes
        More about the users: a DataFrame indexed by id, a file whose first column is the id,
        or ``{name: {id: value}}``.
    communities
        Adds each user's ``community``.
    layout
        Adds communities, positions, sizes and colours, so that Gephi opens on a finished picture.
    """
    copy = portable(graph, attributes, communities, layout, seed)
    with atomic_write(path) as stream:
        _Writer(sink := _Sink(stream), copy).write()
        if sink.error is not None:
            raise sink.error


def _renamed(record: dict[str, Any], reserved: Collection[str]) -> dict[str, Any]:
    """The attributes, with "own_" before each name that the format has its own use for."""
    return {f"own_{name}" if name in reserved else name: value for name, value in record.items()}


def _write_gexf(graph: nx.Graph, path: PathLike, **options: Any) -> None:
    copy = portable(graph, **options)
    for *_, record in (*copy.nodes(data=True), *copy.edges(data=True)):
        if record.keys() & _GEXF_NAMES:
            renamed = _renamed(record, _GEXF_NAMES)
            record.clear()
            record.update(renamed)
    if options.get("layout"):
        for _, node in copy.nodes(data=True):
            position = {"x": node.pop("x"), "y": node.pop("y"), "z": 0.0}
            color = {channel: node.pop(channel) for channel in "rgb"} | {"a": 1.0}
            node["viz"] = {"position": position, "size": node.pop("size"), "color": color}
    # GEXF has no graph attributes, and its writer gives some of their names a meaning.
    copy.graph = {"name": ", ".join(f"{name}={value}" for name, value in copy.graph.items())}
    with atomic_write(path) as stream:
        nx.write_gexf(copy, stream, prettyprint=False)


def edge_table(graph: nx.Graph) -> pd.DataFrame:
    """One row for each edge: ``source``, ``target`` and its attributes."""
    edges = [
        {"source": u, "target": v} | _renamed(edge, ("source", "target"))
        for u, v, edge in check_graph(graph).edges(data=True)
    ]
    return pd.DataFrame(edges, columns=None if edges else ["source", "target", "weight"])


def write_network(graph: nx.Graph, path: PathLike, *, raw: bool = False, **options: Any) -> None:
    """Write GraphML, GEXF or an edge-list CSV, by the suffix of `path`.

    `options` are those of `write_graphml`, except for an edge list. `raw` is as
    in `write_table`.
    """
    suffix = suffix_of(path)
    check_choice("network format", suffix, NETWORK_SUFFIXES)
    for name in options:
        check_choice("option", name, ("attributes", "communities", "layout", "seed"))
    if suffix == ".csv":
        if (
            options.get("attributes") is not None
            or options.get("layout")
            or options.get("communities")
        ):
            raise ParameterError(
                "An edge list cannot hold node attributes. Write .graphml or .gexf."
            )
        write_table(edge_table(graph), path, raw=raw)
    else:
        (write_graphml if suffix == ".graphml" else _write_gexf)(graph, path, **options)


def read_graphml(path: PathLike) -> nx.Graph:
    """Read GraphML. A file of simnet's gives back its ids, direction and weights exactly."""
    with naming_failures(path):
        file = Path(path).expanduser()
        require_memory(15 * file.stat().st_size, f"Reading {path}", "Export a smaller network.")
        try:
            with collector_paused():
                return restored(nx.read_graphml(file))
        except InputError:
            raise
        except (ParseError, nx.NetworkXError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is not valid GraphML: {error}") from error
