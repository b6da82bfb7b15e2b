"""Finding the node that the user means."""

from __future__ import annotations

import networkx as nx
import pandas as pd

from simnet.errors import UnknownIdError
from simnet.interactions.data import Interactions
from simnet.interactions.ids import Id, id_text, unknown_error
from simnet.networks.convert import node_of


def named_node(graph: nx.Graph, wanted: Id, data: Interactions | None = None) -> Id:
    """The node with this id or else this title, which is its ``label`` or its label in `data`."""
    try:
        return node_of(graph, wanted)
    except UnknownIdError:
        titles = nx.get_node_attributes(graph, "label")
        if not titles and data is not None and graph.graph.get("kind") != "user":
            return node_of(graph, data.items[data.locate_items([wanted])].tolist()[0])
        if not titles:
            raise
    matches = [node for node, title in titles.items() if str(title) == id_text(wanted)]
    if len(matches) > 1:
        raise UnknownIdError(f"{wanted!r} labels several nodes. Give an id of {matches[:9]}.")
    if not matches:
        nodes = pd.Index([id_text(node) for node in graph], object)
        raise unknown_error(nodes, [wanted], "node", pd.Series(list(map(str, titles.values()))))
    found: Id = matches[0]
    return found
