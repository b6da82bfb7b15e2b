"""Read what a GraphML file says, without ever holding its XML whole."""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import count
from typing import Any, BinaryIO, NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder, XMLParser

from simnet._runtime.blocks import with_progress
from simnet.networks.convert import require_graph_room

# The elements of so few bytes stay in the processor's cache until they are read.
_CHUNK = 2**15
_CHUNKS_BETWEEN_CHECKS = 256
_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}
_SCOPES = ("graph", "node", "edge")


def _boolean(text: str) -> bool:
    return _BOOLEANS[text.strip().lower()]


# "integer" is not in the standard, but Gephi has written it.
_TYPES: dict[str, Callable[[str], Any]] = {
    "boolean": _boolean,
    "int": int,
    "integer": int,
    "long": int,
    "float": float,
    "double": float,
    "string": str,
}


class _Key(NamedTuple):
    name: str
    convert: Callable[[str], Any]


@dataclass
class Contents:
    """The first graph of a file, with ids and attribute names as they stand there."""

    directed: bool = False
    graph: dict[str, Any] = field(default_factory=dict)
    # A number for each node id, from its first mention.
    numbers: dict[str, int] = field(default_factory=lambda: defaultdict(count().__next__))
    nodes: dict[str, dict[str, Any]] = field(default_factory=dict)
    # For each edge: its ends by number, and its attributes.
    sources: array[int] = field(default_factory=lambda: array("i"))
    targets: array[int] = field(default_factory=lambda: array("i"))
    edges: list[dict[str, Any]] = field(default_factory=list)
    # The edges, by position, whose own direction differs from that of their graph.
    contrary: array[int] = field(default_factory=lambda: array("q"))
    # The names of the attributes that are declared for "graph", "node" and "edge".
    names: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))


def _tag(element: Element) -> str:
    """The tag without its namespace, which some writers leave out."""
    return element.tag.rpartition("}")[2]


def _drawn(data: Element) -> dict[str, Any]:
    """The label and the position in the drawing instructions of yEd."""
    found: dict[str, Any] = {}
    for part in data.iter():
        if _tag(part) in ("NodeLabel", "EdgeLabel") and part.text:
            found.setdefault("label", part.text)
        elif _tag(part) == "Geometry":
            found |= {axis: float(part.attrib[axis]) for axis in "xy" if axis in part.attrib}
    return found


class _Reader:
    """Moves the finished elements of a growing tree into `contents`."""

    def __init__(self) -> None:
        self.contents = Contents()
        # Cytoscape gives keys for nodes, for edges and for the graph the same ids.
        self.keys: dict[str, dict[str | None, _Key]] = {scope: {} for scope in _SCOPES}
        self.defaults: dict[str, dict[str, Any]] = {scope: {} for scope in _SCOPES}
        self.graph: Element | None = None

    def take(self, root: Element, finished: bool) -> None:
        """Read the complete elements. Until the file is `finished`, the last may not be one."""
        if self.graph is None:
            self.graph = next((child for child in root if _tag(child) == "graph"), None)
            if self.graph is None:
                return
            for child in root:
                if _tag(child) == "key":
                    self._declare(child)
            self.contents.directed = self.graph.get("edgedefault") == "directed"
            self.contents.graph.update(self.defaults["graph"])
        complete = slice(None if finished else -1)
        self._read(self.graph[complete], self.contents.directed, self.contents.graph)
        del self.graph[complete]

    def _declare(self, key: Element) -> None:
        name = key.get("attr.name") or key.get("yfiles.type") or key.attrib["id"]
        # Gephi has types of its own, such as lists.
        convert = _TYPES.get(key.get("attr.type", "string"), str)
        default = key.findtext("{*}default")
        for scope in _SCOPES:
            if key.get("for", "all") in (scope, "all"):
                self.keys[scope][key.attrib["id"]] = _Key(name, convert)
                self.contents.names[scope].add(name)
                if default:
                    self.defaults[scope][name] = convert(default)
            else:
                # A key that is used outside its scope still has one meaning.
                self.keys[scope].setdefault(key.attrib["id"], _Key(name, convert))

    def _read(self, elements: Iterable[Element], directed: bool, graph: dict[str, Any]) -> None:
        """Read the children of a graph whose edges are `directed` unless they say otherwise."""
        contents = self.contents
        numbers = contents.numbers
        keys = self.keys["edge"]
        defaults = self.defaults["edge"]
        assert self.graph is not None
        edge_tag = self.graph.tag.removesuffix("graph") + "edge"
        for element in elements:
            if element.tag != edge_tag:
                self._read_other(element, graph)
                continue
            # Edges are nearly all of a file, so their usual form is read here without a call.
            record = defaults.copy()
            try:
                for data in element:
                    name, convert = keys[data.get("key")]
                    if data.text is None or len(data):
                        raise ValueError("not a plain value")
                    record[name] = convert(data.text)
            except (KeyError, ValueError):
                record = self._record(element, "edge")
            fields = element.attrib
            one_way = _boolean(fields["directed"]) if "directed" in fields else directed
            if one_way != contents.directed:
                contents.contrary.append(len(contents.edges))
            contents.sources.append(numbers[fields["source"]])
            contents.targets.append(numbers[fields["target"]])
            contents.edges.append(record)

    def _read_other(self, element: Element, graph: dict[str, Any]) -> None:
        tag = _tag(element)
        if tag == "node":
            node = element.attrib["id"]
            self.contents.numbers[node]  # numbers it
            self.contents.nodes.setdefault(node, {}).update(self._record(element, "node"))
        elif tag == "data":
            graph.update(self._value(element, "graph"))
        elif tag == "hyperedge":
            raise ValueError("it has hyperedges, which a network cannot hold")

    def _record(self, element: Element, scope: str) -> dict[str, Any]:
        """The attributes of a node or an edge. A graph inside it joins the outer one."""
        record = self.defaults[scope].copy()
        for child in element:
            if _tag(child) == "data":
                record.update(self._value(child, scope))
            elif _tag(child) == "graph":
                self._read(child, child.get("edgedefault") == "directed", {})
        return record

    def _value(self, data: Element, scope: str) -> dict[str, Any]:
        if data.get("key") not in self.keys[scope]:
            raise ValueError(f"the key {data.get('key')!r} is not declared before the graph")
        if len(data):
            return _drawn(data)
        name, convert = self.keys[scope][data.get("key")]
        text = data.text or ""
        if convert is not str and not text.strip():
            return {}
        try:
            return {name: convert(text)}
        except (KeyError, ValueError):
            raise ValueError(f"{text!r} is not of the type declared for {name!r}") from None


def parse_graphml(stream: BinaryIO, size: int) -> Contents:
    """Read a stream of about `size` bytes. Bad XML raises `ParseError`; bad GraphML, ValueError."""
    builder = TreeBuilder()
    # An element of our own around the document lets us reach the tree while it grows.
    document = builder.start("document", {})
    parser = XMLParser(target=builder)
    reader = _Reader()
    edges = reader.contents.edges
    chunks = iter(lambda: stream.read(_CHUNK), b"")
    expected = size // _CHUNK + 1
    try:
        for number, chunk in enumerate(with_progress(chunks, expected, "Reading")):
            parser.feed(chunk)
            before = len(edges)
            if len(document):
                reader.take(document[0], finished=False)
            if number % _CHUNKS_BETWEEN_CHECKS == _CHUNKS_BETWEEN_CHECKS - 1:
                # A compressed file holds more than its size says.
                chunks_left = expected - number if number < expected else _CHUNKS_BETWEEN_CHECKS
                require_graph_room((len(edges) - before) * chunks_left)
        parser.close()
        reader.take(document[0], finished=True)
    except KeyError as error:
        raise ValueError(f"an element lacks a field or has a wrong one: {error}") from error
    if reader.graph is None:
        raise ValueError("it holds no graph")
    return reader.contents
