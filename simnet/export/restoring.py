"""From what a GraphML file says back to the network, also after another tool has saved it."""

from __future__ import annotations

import json
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import networkx as nx
import numpy as np

from simnet._typing import Array
from simnet.errors import InputError
from simnet.export.attributes import GRAPH_RECORD, WEIGHT_EXPONENT, own_name, plain, xml_text
from simnet.export.parsing import Contents
from simnet.interactions.ids import Id, as_plain_integer
from simnet.networks.convert import EXACT_ID

# The columns that Cytoscape adds to every network, and the values that it fills two more with.
_CYTOSCAPE_COLUMNS = ("SUID", "name", "shared name", "shared interaction")
_CYTOSCAPE_FILLERS = {"selected": False, "interaction": "-"}


def _hashable(value: Any) -> Any:
    return tuple(map(_hashable, value)) if isinstance(value, list) else value


def _from_cytoscape(contents: Contents) -> bool:
    return {"SUID", "name"} <= contents.names["node"]


def _true_ids(contents: Contents) -> list[Id]:
    """Ids as recorded. A node that another tool added follows the rule for plain integers."""
    recorded = {
        node: _hashable(json.loads(str(record[EXACT_ID])))
        for node, record in contents.nodes.items()
        if record.get(EXACT_ID, "") != ""
    }
    copies = Counter(recorded.values())
    # An editor that duplicates a node duplicates its attributes too.
    ids = {node: exact for node, exact in recorded.items() if copies[exact] == 1}
    texts = {node: node for node in contents.numbers if node not in ids}
    if _from_cytoscape(contents):
        # Its ids are serial numbers of its own, and the name is what the user knows.
        texts = {node: str(contents.nodes.get(node, {}).get("name", node)) for node in texts}
    numbers = {node: as_plain_integer(text) for node, text in texts.items()}
    whole = None not in numbers.values() and all(type(exact) is int for exact in ids.values())
    ids |= numbers if whole else texts
    if len(set(ids.values())) < len(ids):
        twice = Counter(ids.values()).most_common(1)[0][0]
        raise InputError(
            f"Two nodes stand for the id {twice!r}. Check their names and their {EXACT_ID}."
        )
    return [ids[node] for node in contents.numbers]


def _carried_record(contents: Contents) -> dict[str, Any] | None:
    """The direction and the graph attributes that the nodes carry, which are taken off them."""
    texts = dict.fromkeys(record.pop(GRAPH_RECORD, "") for record in contents.nodes.values())
    records = [json.loads(text) for text in texts if text]
    if not records:
        return None
    if len({(each["directed"], each["graph"].get(WEIGHT_EXPONENT)) for each in records}) > 1:
        raise InputError(
            "The nodes come from networks that differ in direction or in the scale of their "
            f"weights. To read the file as it stands, delete the nodes' attribute {GRAPH_RECORD}."
        )
    attributes = {name: value for each in records for name, value in each["graph"].items()}
    return {"directed": records[0]["directed"], "graph": attributes}


def _graph_attributes(in_file: dict[str, Any], carried: dict[str, Any]) -> dict[str, Any]:
    """The graph's attributes: those that the nodes `carried`, if a tool dropped the graph's own."""
    if GRAPH_RECORD not in in_file:
        return in_file | carried
    # The record has the exact types, such as lists, of the values that nobody has edited since.
    recorded = json.loads(in_file[GRAPH_RECORD])["graph"]
    attributes = {name: value for name, value in recorded.items() if plain(value) is None}
    for name, value in in_file.items():
        unchanged = name in recorded and plain(recorded[name]) == value
        attributes[name] = recorded[name] if unchanged else value
    del attributes[GRAPH_RECORD]
    return attributes


def _rename(records: Iterable[dict[str, Any]], names: Iterable[str]) -> None:
    """Give back the attribute names that were kept from other tools, over those tools' own."""
    renamed = sorted((name for name in names if own_name(name) != name), key=len)
    for record in records if renamed else ():
        for name in renamed:
            record.pop(own_name(name), None)
            if name in record:
                record[own_name(name)] = record.pop(name)


def _drop_cytoscapes_columns(records: Iterable[dict[str, Any]]) -> None:
    for record in records:
        for name in _CYTOSCAPE_COLUMNS:
            record.pop(name, None)
        for name, filler in _CYTOSCAPE_FILLERS.items():
            if record.get(name) == filler:
                del record[name]


def _restore_edges(contents: Contents, exponent: int) -> None:
    names = contents.names["edge"]
    if names & {"id", "Weight"} or exponent:
        for edge in contents.edges:
            edge.pop("id", None)
            if "weight" not in edge and "Weight" in edge:
                edge["weight"] = edge.pop("Weight")
            if exponent and "weight" in edge:
                edge["weight"] = math.ldexp(edge["weight"], -exponent)
    _rename(contents.edges, names)


def _pair_codes(sources: Array, targets: Array) -> Array:
    return np.asarray(sources.astype(np.int64) << 32 | targets)


def _mostly_mutual(sources: Array, targets: Array) -> bool:
    """Whether most edges between two nodes have one that goes the other way."""
    between = sources != targets
    mutual = np.isin(_pair_codes(sources, targets)[between], _pair_codes(targets, sources))
    return bool(2 * mutual.sum() > len(mutual))


def _one_way_edges(contents: Contents, record: dict[str, Any] | None) -> tuple[bool, Array]:
    """Whether the network is directed, and which of the file's edges go only one way."""
    one_way = np.full(len(contents.edges), contents.directed)
    one_way[np.asarray(contents.contrary)] = not contents.directed
    # A tool that dropped the graph's attributes may have lost its direction too. But edges that
    # go both ways were made so on purpose.
    was_undirected = record is not None and not record["directed"]
    in_doubt = contents.directed and was_undirected and GRAPH_RECORD not in contents.graph
    if in_doubt and not _mostly_mutual(np.asarray(contents.sources), np.asarray(contents.targets)):
        return False, np.zeros_like(one_way)
    return bool(one_way.any()) if len(one_way) else contents.directed, one_way


def _has_parallel_edges(sources: Array, targets: Array, directed: bool) -> bool:
    if directed:
        codes = _pair_codes(sources, targets)
    else:
        codes = _pair_codes(np.minimum(sources, targets), np.maximum(sources, targets))
    codes.sort()
    return bool((codes[1:] == codes[:-1]).any())


def _handed_over(records: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Empty the list from the front, so that each dict is freed once NetworkX has copied it."""
    records.reverse()
    while records:
        yield records.pop()


def restored(contents: Contents) -> nx.Graph:
    """The network that `contents` stand for. They are used up."""
    ids = _true_ids(contents)
    record = _carried_record(contents)
    attributes = _graph_attributes(contents.graph, record["graph"] if record else {})
    exponent = int(attributes.pop(WEIGHT_EXPONENT, 0))
    if _from_cytoscape(contents) and EXACT_ID in contents.names["node"]:
        _drop_cytoscapes_columns(contents.nodes.values())
        _drop_cytoscapes_columns(contents.edges)
    _rename([attributes], list(attributes))
    _rename(contents.nodes.values(), contents.names["node"])
    _restore_edges(contents, exponent)

    directed, one_way = _one_way_edges(contents, record)
    sources = np.asarray(contents.sources)
    targets = np.asarray(contents.targets)
    if directed and not one_way.all():
        # In a directed network, an undirected edge is one edge each way.
        both = np.flatnonzero(~one_way & (sources != targets))
        contents.edges += [contents.edges[at] for at in both.tolist()]
        sources = np.append(sources, targets[both])
        targets = np.append(targets, sources[both])
    if _has_parallel_edges(sources, targets, directed):
        graph = nx.MultiDiGraph() if directed else nx.MultiGraph()
    else:
        graph = nx.DiGraph() if directed else nx.Graph()

    graph.graph.update(attributes)
    graph.add_nodes_from(ids)
    for node, values in contents.nodes.items():
        exact = ids[contents.numbers[node]]
        values.pop(EXACT_ID, None)
        if values.get("label") == xml_text(str(exact)):
            del values["label"]
        graph.nodes[exact].update(values)
    source_ids = map(ids.__getitem__, sources.data)
    target_ids = map(ids.__getitem__, targets.data)
    graph.add_edges_from(zip(source_ids, target_ids, _handed_over(contents.edges), strict=True))
    return graph
