"""Networks as GraphML, GEXF and edge lists."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO
from xml.etree.ElementTree import ParseError

import networkx as nx
import pandas as pd

from simnet._runtime.files import PathLike, atomic_write, suffix_of
from simnet.errors import InputError, ParameterError, SimnetError, check_choice
from simnet.export.attributes import OWN, columns_of
from simnet.export.gexf import gexf_parts
from simnet.export.graphml import graphml_parts
from simnet.export.parsing import Contents, parse_graphml
from simnet.export.portable import NodeAttributes, PortableNetwork
from simnet.export.restoring import restored
from simnet.export.tables import write_table
from simnet.interactions.reading.sources import naming_failures
from simnet.networks.convert import check_graph, collector_paused

NETWORK_SUFFIXES = (".graphml", ".gexf", ".csv")


def _write_parts(parts: Iterable[bytes | memoryview], path: PathLike) -> None:
    with atomic_write(path) as stream:
        stream.writelines(parts)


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

    The file appears whole or not at all. Dates are written as text and lists as JSON.

    Parameters
    ----------
    graph : networkx.Graph
        Any graph: directed or not, with or without parallel edges.
    path : str or path
        The file to write.
    attributes : DataFrame, path or dict, optional
        More about the nodes: a DataFrame indexed by id, a file whose first column is the id,
        or ``{name: {id: value}}``.
    communities : bool, default False
        Add each node's ``community``.
    layout : bool, default False
        Add communities, positions, sizes and colours, so that Gephi opens on a finished picture.
    seed : int, default 0
        The seed of the communities and the layout.

    Examples
    --------
    >>> import simnet as sn
    >>> G = sn.user_network(sn.datasets.sample(), k=5)
    >>> sn.write_graphml(G, "users.graphml", attributes={"team": {42: "blue"}})
    >>> sn.read_graphml("users.graphml").nodes[42]["team"]
    'blue'
    """
    suffix_of(path)  # refuses what is not a path
    with collector_paused():
        network = PortableNetwork(graph, attributes, communities, layout, seed)
        _write_parts(graphml_parts(network), path)


def edge_table(graph: nx.Graph) -> pd.DataFrame:
    """One row for each edge: ``source``, ``target`` and its attributes."""
    with collector_paused():
        # Given the view itself, `list` would first walk the whole graph to count its edges.
        edges = list(iter(check_graph(graph).edges(data=True)))
    if not edges:
        return pd.DataFrame(columns=["source", "target", "weight"])
    table = {"source": [edge[0] for edge in edges], "target": [edge[1] for edge in edges]}
    for name, values in columns_of([edge[2] for edge in edges]).items():
        while name in table:
            name = OWN + name
        table[name] = values
    return pd.DataFrame(table)


def write_network(
    graph: nx.Graph,
    path: PathLike,
    *,
    attributes: NodeAttributes | None = None,
    communities: bool = False,
    layout: bool = False,
    seed: int = 0,
    raw: bool = False,
) -> None:
    """Write a network as GraphML, GEXF or an edge list, as the suffix of `path` says.

    Parameters
    ----------
    graph : networkx.Graph
        Any graph.
    path : str or path
        A name that ends in ``.graphml``, ``.gexf`` or ``.csv``.
    attributes : DataFrame, path or dict, optional
        More about the nodes, as in `write_graphml`. Not for an edge list.
    communities : bool, default False
        Add each node's ``community``. Not for an edge list.
    layout : bool, default False
        Add communities, positions, sizes and colours. Not for an edge list.
    seed : int, default 0
        The seed of the communities and the layout.
    raw : bool, default False
        In an edge list, leave text as it is even if a spreadsheet would run it as a formula.

    Examples
    --------
    >>> import pandas as pd
    >>> import simnet as sn
    >>> G = sn.user_network(sn.datasets.sample(), k=5)
    >>> sn.write_network(G, "users.gexf")
    >>> sn.write_network(G, "edges.csv")
    >>> list(pd.read_csv("edges.csv"))
    ['source', 'target', 'weight', 'similarity', 'shared']
    """
    suffix = suffix_of(path)
    check_choice("network format", suffix, NETWORK_SUFFIXES)
    if suffix == ".csv":
        if attributes is not None or layout or communities:
            raise ParameterError(
                "An edge list cannot hold node attributes. Write .graphml or .gexf."
            )
        write_table(edge_table(graph), path, raw=raw)
        return
    parts = graphml_parts if suffix == ".graphml" else gexf_parts
    with collector_paused():
        _write_parts(parts(PortableNetwork(graph, attributes, communities, layout, seed)), path)


@nx.utils.open_file(0, "rb")  # type: ignore[untyped-decorator]  # it unpacks .gz and .bz2
def _parsed(stream: BinaryIO, size: int) -> Contents:
    return parse_graphml(stream, size)


def read_graphml(path: PathLike) -> nx.Graph:
    """Read a network from GraphML.

    A file of simnet's gives back its ids, direction, weights and graph attributes exactly, also
    after Cytoscape has saved it. Where a file mixes directed and undirected edges, each
    undirected one becomes an edge each way.

    Parameters
    ----------
    path : str or path
        The file, which may be compressed as ``.gz`` or ``.bz2``.

    Returns
    -------
    networkx.Graph
        A ``Graph`` or a ``DiGraph``; a multigraph if the file has parallel edges.

    Examples
    --------
    >>> import simnet as sn
    >>> G = sn.user_network(sn.datasets.sample(), k=5)
    >>> sn.write_graphml(G, "users.graphml")
    >>> back = sn.read_graphml("users.graphml")
    >>> back.graph["k"], back[42] == G[42]
    (5, True)
    """
    with naming_failures(path), collector_paused():
        file = Path(path).expanduser()
        try:
            return restored(_parsed(file, file.stat().st_size))
        except SimnetError:
            raise
        except (ParseError, ValueError, LookupError, TypeError) as error:
            raise InputError(f"{path} is not valid GraphML: {error}") from error
