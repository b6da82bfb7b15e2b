"""Analyse a network, and write the report."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import pandas as pd

from simnet import __version__
from simnet._runtime.blocks import on_cluster
from simnet._runtime.files import PathLike
from simnet.analysis.attribute_values import ACTIVITY, read_attributes
from simnet.analysis.group_names import kind_in
from simnet.analysis.group_quality import find_summary
from simnet.analysis.positions import find_layout
from simnet.analysis.shuffles import Shuffles, shuffles_for_table
from simnet.analysis.structure import network_of
from simnet.errors import NoEdgeError, check_number
from simnet.interactions.data import Interactions, check_data
from simnet.interactions.ids import locate
from simnet.networks.backbones import WHEN_EMPTY
from simnet.networks.graphs import whole_network
from simnet.networks.network import Network
from simnet.networks.rule import NetworkRule
from simnet.networks.sides import completed, ids_of, links_of
from simnet.report import likeness, structure
from simnet.report.page import FILES, TABLES, Page
from simnet.report.study import SEEDS, Study
from simnet.reproduce.folder import REPORT, Run, claimed

_SHUFFLES = 999
_MADE_BY = "Made by simnet analyze"


class Analysis(NamedTuple):
    """The path of the ``report``, and its ``tables`` by the names of their CSV files."""

    report: Path
    tables: dict[str, pd.DataFrame]


def analyze(
    data: Interactions,
    out: PathLike,
    graph: nx.Graph | None = None,
    *,
    attributes: Iterable[str] | None = None,
    categorical: Collection[str] = (),
    resolution: float = 1.0,
    alpha: float = 0.05,
    shuffles: int | None = None,
    seed: int = 0,
    source: str | None = None,
    raw: bool = False,
    client: Any = None,
) -> Analysis:
    """Write a report on a network: its shape, map, communities, attributes and backbone.

    The report is one HTML file, in sentences that can be quoted. Its tables lie beside it as CSV.

    Parameters
    ----------
    data : Interactions
        Who liked what, with any attributes.
    out : str or path
        The folder to write to. An earlier report on the same links is replaced. Any other file
        of the same name, or one that was edited, is an error.
    graph : networkx.Graph, optional
        A network of the data's users or items. By default it is ``user_network(data)``.
    attributes : list of str, optional
        The node attributes to study beside activity. By default all that describe nodes.
    categorical : list of str, optional
        The attributes whose numbers are categories.
    resolution : float, default 1.0
        A higher one gives more and smaller communities.
    alpha : float, default 0.05
        The level of significance, for the attributes and for the backbone.
    shuffles : int, optional
        How many shuffles each test makes. By default as many as in `analysis`.
    seed : int, default 0
        Seeds the communities, the map and the shuffles.
    source : str, optional
        What to call the data in the title.
    raw : bool, default False
        In the CSV files, leave text that looks like a formula as it is, as in `write_table`.
    client : dask.distributed.Client, optional
        A cluster for the similarities, the shuffles and the backbone.

    Returns
    -------
    named tuple
        ``report``, the path of the HTML file, and ``tables``, a dict of each table by the name
        of its CSV file.

    Examples
    --------
    >>> import simnet as sn
    >>> data = sn.datasets.sample().sample_users(100)
    >>> done = sn.analyze(data, "tastes", sn.user_network(data, k=10), shuffles=99)
    >>> done.report.name, list(done.tables["communities"])
    ('report.html', ['community', 'name', 'size', 'inside', 'modularity', 'stability'])
    """
    check_data(data)
    alpha = check_number("alpha", alpha, above=0, most=1)
    resolution = check_number("resolution", resolution, above=0)
    if graph is None:
        with on_cluster(client):
            graph = whole_network(data, "user", NetworkRule())
    weighted = network_of(graph, edge_attributes=["shared"])
    kind = kind_in(weighted, data)
    weighted = _with_activity(completed(weighted, data, kind), data, kind)
    if not weighted.weights.nnz:
        advice = f" {WHEN_EMPTY}" if "null" in weighted.attributes else ""
        raise NoEdgeError(f"The network has no edge, so there is nothing to report.{advice}")
    network = weighted.with_weights(np.ones(weighted.weights.nnz))
    chosen = [
        *read_attributes(network, [ACTIVITY]),
        *read_attributes(network, attributes, categorical),
    ]
    counts = (_SHUFFLES if shuffles is None else shuffles, shuffles_for_table(network, shuffles))
    plan, table_plan = (Shuffles.holding(network, ACTIVITY, count, seed) for count in counts)

    about = {"command": "analyze", "data": _digest(data), "kind of node": kind}
    with claimed(out, Run(about, [_MADE_BY], FILES)) as folder:
        community, communities = find_summary(weighted, data, SEEDS, resolution, seed)
        study = Study(
            data=data,
            weighted=weighted,
            network=network,
            kind=kind,
            communities=communities,
            layout=find_layout(weighted, community, seed),
            attributes=list({attribute.name: attribute for attribute in chosen}.values()),
            level=alpha,
            resolution=resolution,
            shuffles=plan,
            table_shuffles=table_plan,
        )
        page = Page(f"The network of {kind}s" + (f" in {source}" if source else ""))
        structure.describe_shape(page, study)
        structure.draw_map(page, study)
        structure.list_nodes(page, study)
        with on_cluster(client):
            structure.describe_communities(page, study)
            likeness.describe_attributes(page, study)
            likeness.describe_backbone(page, study)
        _describe_methods(page, study)
        folder.publish(page.files(raw))
    return Analysis(folder.path / REPORT, page.tables)


def _with_activity(network: Network, data: Interactions, kind: str) -> Network:
    """The network with the data's ``links``, whatever its nodes had under that name."""
    rows = locate(ids_of(data, kind), network.ids.tolist(), kind)
    links = links_of(data, kind).rows.lengths[rows]
    return replace(network, node_attributes={**network.node_attributes, ACTIVITY: links})


def _digest(data: Interactions) -> str:
    links = data.matrix
    return hashlib.sha256(links.indptr.tobytes() + links.indices.tobytes()).hexdigest()


def _describe_methods(page: Page, study: Study) -> None:
    page.heading("Data and methods")
    page.text(study.data.summary())
    page.text(
        "Communities were found by the Leiden algorithm (Traag, Waltman and van Eck 2019) at "
        f"resolution {study.resolution:g}, on the weighted network with direction ignored.",
        "Assortativity (Newman 2003) counts every edge once, whatever its weight. It was tested "
        f"against {study.shuffles.count:,} shuffles, and the profiles and grids against "
        f"{study.table_shuffles.count:,}. Values were shuffled among {study.nodes} with about the "
        f"same number of {study.shared}, and {study.activity} itself among all. Tests are "
        f"two-sided at the level {study.level:g}, and {study.shuffles.count:,} shuffles can give "
        f"no p-value below {2 / (study.shuffles.count + 1):.3g}. Profiles and grids are corrected "
        "for each attribute's tests (Benjamini and Hochberg 1995).",
        "The backbone uses the bipartite configuration model (Saracco et al. 2017) with the "
        "Poisson tail, and the same correction over all pairs.",
        "None of these tests shows what causes what.",
    )
    page.text(f"{_MADE_BY} {__version__} with seed {study.seed}. Beside this file lie:")
    page.bullets([*(f"{name}.csv: {about}" for name, about in TABLES.items()), "map.png: the map"])
