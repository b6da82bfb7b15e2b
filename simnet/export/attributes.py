"""A copy of a graph that every GraphML and GEXF reader accepts, and the way back."""

from __future__ import annotations

import json
import math
import os
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import networkx as nx
import numpy as np
import pandas as pd

from simnet._runtime.files import PathLike
from simnet.analysis.positions import layout
from simnet.errors import InputError, SimnetWarning
from simnet.interactions.ids import Id, as_plain_integer, id_text
from simnet.interactions.reading.labels import read_attributes
from simnet.networks.convert import EXACT_ID, collector_paused, require_graph_room, sorted_nodes
from simnet.networks.graphs import weight_attribute

WEIGHT_EXPONENT = "weight_exponent"
# Cytoscape lets `name` overwrite the id, and Gephi and igraph have an `id` of their own.
# NetworkX merges parallel edges of one `key`.
_RENAMED = {"name": "own_name", "id": "own_id", "key": "own_key"}
_TOKEN = re.compile(r"[A-Za-z0-9._:-]+")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_UNITS_PER_PLACE = 10.0

NodeAttributes: TypeAlias = PathLike | pd.DataFrame | Mapping[str, Mapping[Any, Any]]


def xml_text(text: str) -> str:
    """`text` with the characters that XML cannot hold replaced."""
    return _NOT_XML.sub("\ufffd", text)


def _plain(value: Any) -> Any:
    """A bool, int, float or str; None for a missing value."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if (
        value is None
        or value is pd.NA
        or value is pd.NaT
        or (isinstance(value, float) and math.isnan(value))
    ):
        return None
    if type(value) in (bool, float) or (type(value) is int and -(2**63) <= value < 2**63):
        return value
    if isinstance(value, list | tuple | dict | set | frozenset):
        listed = sorted(value, key=str) if isinstance(value, set | frozenset) else value
        value = json.dumps(listed, default=str, ensure_ascii=False, skipkeys=True)
    return xml_text(str(value))


def _one_type_each(records: Sequence[dict[Any, Any]]) -> None:
    """Give each attribute one plain type, in place: two types would make two keys of one name."""
    for name in dict.fromkeys(name for record in records for name in record):
        holders = [record for record in records if name in record]
        # The schema allows no space or symbol in a name.
        new_name = _RENAMED.get(name) or re.sub(r"[^\w.:-]", "_", str(name)) or "_"
        while new_name != name and any(new_name in record for record in records):
            new_name += "_"
        values = [record[name] for record in holders]
        kinds = set(map(type, values))
        if new_name == name and kinds == {float} and not math.isnan(sum(values)):
            continue
        if new_name == name and kinds == {int} and max(map(abs, values)) < 2**63:
            continue
        values = list(map(_plain, values))
        kinds = set(map(type, values)) - {type(None)}
        convert = float if kinds == {int, float} else str if len(kinds) > 1 else None
        for record, value in zip(holders, values, strict=True):
            del record[name]
            if value is not None:
                record[new_name] = convert(value) if convert else value


def _file_ids(nodes: Sequence[Id]) -> dict[Id, str]:
    """An id is kept if it is a unique XML token; the rest are numbered."""
    texts = Counter(map(str, nodes))
    prefix = "n"
    while any(re.fullmatch(rf"{prefix}\d+", text) for text in texts):
        prefix += "_"
    return {
        node: str(node)
        if texts[str(node)] == 1 and _TOKEN.fullmatch(str(node))
        else f"{prefix}{at}"
        for at, node in enumerate(nodes)
    }


def _fit_weights(edges: Iterable[dict[str, Any]]) -> int:
    """Scale the weights by a power of two into Gephi's 32-bit floats, and return the exponent."""
    weighted = [edge for edge in edges if type(edge.get("weight")) in (int, float)]
    weights = np.array([edge["weight"] for edge in weighted], np.float64)
    _, exponents = np.frexp(weights[np.isfinite(weights) & (weights != 0)])
    lowest, highest = int(exponents.min(initial=0)), int(exponents.max(initial=-1100))
    exponent = 0
    if len(exponents) and (lowest < -125 or highest > 127):
        lowest = int(exponents.min())
        exponent = -highest if highest - lowest <= 125 else min(-125 - lowest, 127 - highest)
        exponent = max(exponent, min(-1021 - lowest, 0))  # so that it can be undone exactly
        weights = np.ldexp(weights, exponent)
    for edge, weight in zip(weighted, weights.tolist(), strict=True):
        edge["weight"] = weight
    if dropped := int(np.count_nonzero(np.abs(weights) <= 2.0**-150)):
        message = (
            f"Gephi will drop {dropped:,} of {len(weights):,} edges, whose weights are 0 in its "
            "32-bit floats. The file holds them exactly; a lower power would keep them."
        )
        warnings.warn(message, SimnetWarning, stacklevel=4)
    return exponent


def _add_attributes(nodes: dict[Id, dict[str, Any]], attributes: NodeAttributes) -> None:
    if isinstance(attributes, str | os.PathLike):
        attributes = read_attributes(attributes)
    if isinstance(attributes, pd.DataFrame):
        named = [name for name in ("user", "item") if name in attributes.columns]
        attributes = (attributes.set_index(named[0]) if named else attributes).to_dict()
    if not isinstance(attributes, Mapping):
        raise InputError("attributes must be a file, a DataFrame or {name: {id: value}}.")
    by_text = {id_text(node): record for node, record in nodes.items()}
    for name, values in attributes.items():
        if not isinstance(values, Mapping | pd.Series):
            raise InputError(f"The attribute {name!r} must map ids to values.")
        found = {key: value for key, value in values.items() if id_text(key) in by_text}
        if not found:
            raise InputError(f"No id of the attribute {name!r} is a node. Index it by the ids.")
        for key, value in found.items():
            nodes.get(key, by_text[id_text(key)])[name] = value


def _add_style(
    graph: nx.Graph, nodes: dict[Id, dict[str, Any]], positions: bool, seed: int
) -> None:
    placed = layout(graph, seed=seed, weight=weight_attribute(graph))
    for record, place in zip(nodes.values(), placed.to_dict("records"), strict=True):
        record["community"] = place["community"]
        if positions:
            record.update({name: place[name] * _UNITS_PER_PLACE for name in ("x", "y", "size")})
            record.update(zip("rgb", bytes.fromhex(place["color"][1:]), strict=True))


@collector_paused()
def portable(
    graph: nx.Graph,
    attributes: NodeAttributes | None = None,
    communities: bool = False,
    layout: bool = False,
    seed: int = 0,
) -> nx.Graph:
    """The copy to write. See `write_graphml` for the options."""
    nodes = {node: dict(graph.nodes[node]) for node in sorted_nodes(graph)}
    require_graph_room(graph.number_of_edges())
    if communities or layout:
        _add_style(graph, nodes, layout, seed)
    if attributes is not None:
        _add_attributes(nodes, attributes)
    for node, record in nodes.items():
        record["label"] = str(node) if _plain(record.get("label")) is None else str(record["label"])
        record[EXACT_ID] = json.dumps(node, default=_plain)
    _one_type_each(list(nodes.values()))
    ids = _file_ids(list(nodes))
    copy = graph.__class__()
    copy.add_nodes_from((ids[node], record) for node, record in nodes.items())
    copy.add_edges_from((ids[u], ids[v], edge) for u, v, edge in graph.edges(data=True))
    edges = [edge for *_, edge in copy.edges(data=True)]
    _one_type_each(edges)
    copy.graph.update(
        {k: v for k, v in graph.graph.items() if k not in ("node_default", "edge_default")}
    )
    if exponent := _fit_weights(edges):
        copy.graph[WEIGHT_EXPONENT] = exponent
    _one_type_each([copy.graph])
    return copy


def _hashable(value: Any) -> Any:
    return tuple(map(_hashable, value)) if isinstance(value, list) else value


def _true_ids(graph: nx.Graph) -> dict[str, Id]:
    """Ids as recorded. A node that another tool added follows the rule for plain integers."""
    recorded = {
        node: _hashable(json.loads(str(text))) for node, text in graph.nodes(data=EXACT_ID) if text
    }
    copies = Counter(recorded.values())
    # An editor that duplicates a node duplicates its attributes too.
    recorded = {node: id_ for node, id_ in recorded.items() if copies[id_] == 1}
    others = {node: as_plain_integer(node) for node in graph if node not in recorded}
    whole = None not in others.values() and all(type(id_) is int for id_ in recorded.values())
    return recorded | {node: number if whole else node for node, number in others.items()}


def restored(graph: nx.Graph) -> nx.Graph:
    """Undo `portable` on a graph that was read from a file."""
    ids, exponent = _true_ids(graph), graph.graph.pop(WEIGHT_EXPONENT, 0)
    if len(set(ids.values())) < len(ids):
        raise InputError(f"Two nodes stand for the same id. Check their {EXACT_ID} attribute.")
    node_default, edge_default = (
        graph.graph.pop("node_default", {}),
        graph.graph.pop("edge_default", {}),
    )
    original = {new: old for old, new in _RENAMED.items()}

    def named(record: Mapping[str, Any], *dropped: str) -> dict[str, Any]:
        return {
            original.get(name, name): value for name, value in record.items() if name not in dropped
        }

    copy = type(graph)()
    copy.graph.update(named(graph.graph))
    for node, record in graph.nodes(data=True):
        implied = ["label"] if record.get("label") == xml_text(str(ids[node])) else []
        copy.add_nodes_from([(ids[node], named(node_default | record, EXACT_ID, *implied))])
    for u, v, record in graph.edges(data=True):
        edge = named(edge_default | record, "id")
        if "weight" not in edge and "Weight" in edge:
            edge["weight"] = edge.pop("Weight")
        if exponent and "weight" in edge:
            edge["weight"] = math.ldexp(edge["weight"], -int(exponent))
        copy.add_edges_from([(ids[u], ids[v], edge)])
    return copy
