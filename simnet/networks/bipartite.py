"""The links themselves as a graph of users and items."""

from __future__ import annotations

import networkx as nx
import numpy as np
import scipy.sparse as sp

from simnet._engine.rows import offsets
from simnet.interactions.data import Interactions, check_data
from simnet.networks.columns import to_records
from simnet.networks.convert import add_edges, require_graph_room
from simnet.networks.sides import node_columns


def bipartite_graph(data: Interactions) -> nx.Graph:
    """Turn the links into a graph of users and items.

    Parameters
    ----------
    data : Interactions
        Who liked what.

    Returns
    -------
    networkx.Graph
        Its nodes are ``("user", id)`` and ``("item", id)``. They carry ``bipartite`` (0 for
        users), their attributes, and items their ``label``. Edges carry whichever of
        ``rating``, ``count`` and ``timestamp`` the data has.

    Examples
    --------
    >>> import simnet as sn
    >>> data = sn.datasets.sample()
    >>> sn.bipartite_graph(data).number_of_edges() == data.n_links
    True
    """
    require_graph_room(check_data(data).n_links)
    graph = nx.Graph(kind="bipartite")
    if data.reading.min_rating is not None:
        graph.graph["min_rating"] = data.reading.min_rating
    for side, (kind, ids) in enumerate((("user", data.users), ("item", data.items))):
        records = to_records(node_columns(data, kind, ids), len(ids))
        nodes = ((kind, id_) for id_ in ids.tolist())
        graph.add_nodes_from(zip(nodes, records, strict=True), bipartite=side)

    # The users come first among the nodes, so the links lie above the adjacency's diagonal.
    links = data.links.rows
    indptr = offsets(np.append(links.lengths, np.zeros(len(data.items), np.int64)))
    item_nodes = links.indices.astype(np.int64) + len(data.users)
    adjacency = sp.csr_array((np.ones(links.size), item_nodes, indptr), (len(graph), len(graph)))
    columns = {}
    if data.pairs.values is not None:
        columns[str(data.reading.value_name)] = data.pairs.values[data.pairs.is_link]
    if data.pairs.times is not None:
        columns["timestamp"] = data.pairs.times[data.pairs.is_link]
    add_edges(graph, adjacency, columns)
    return graph
