"""Which groups do the edges join? Mixing tables, against chance."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse as sp

from simnet._engine.mixing import weight_between
from simnet._runtime.blocks import on_cluster
from simnet._runtime.memory import require_memory
from simnet._typing import Array
from simnet.analysis.attribute_assortativity import among_known, as_shares, edge_counts
from simnet.analysis.attribute_values import (
    MOST_GROUPS,
    Attribute,
    read_attribute,
)
from simnet.analysis.shuffles import Shuffles, q_values, ratio, shuffles_for_table
from simnet.analysis.structure import network_of
from simnet.errors import ParameterError, check_count
from simnet.networks.network import Network


def _category_mixing(shares: sp.csr_array, attribute: Attribute, donors: Array) -> Array:
    groups = attribute.values.astype(np.uint32)[donors]
    return weight_between(shares, groups, len(attribute.labels))


def _tag_mixing(shares: sp.csr_array, attribute: Attribute, donors: Array) -> Array:
    tags = attribute.tag_shares()
    shuffled = (tags[donor] for donor in donors.T)
    return np.array([each.T @ (shares @ each.toarray()) for each in shuffled])


def mixing(
    graph: nx.Graph,
    attribute: str | pd.Series,
    *,
    categorical: bool = False,
    bins: int | Sequence[float] = 5,
    most: int = MOST_GROUPS,
    weight: str | None = None,
    hold: str | None = "links",
    shuffles: int | None = None,
    seed: int = 0,
    client: Any = None,
) -> pd.DataFrame:
    """Tabulate which groups the edges join, against chance.

    Parameters
    ----------
    graph, attribute, categorical
        As in `assortativity`. A node with several tags is divided equally among them.
    bins : int or list of float, default 5
        For numbers: how many groups of about one size to make, or the values at which a new
        group starts. Each is named by the range that it holds.
    most : int, default 25
        The most categories or tags to tell apart. The rarer ones form one more group.
    shuffles : int, optional
        How many shuffles to make: by default 4,999, or 999 above 5,000 nodes. A table of many
        tests needs many, since the smallest p-value is ``2 / (shuffles + 1)``.
    weight, hold, seed, client
        As in `assortativity`.

    Returns
    -------
    pandas.DataFrame
        A row for each ``source`` and ``target`` group: the ``share`` of all edges, its mean
        over the shuffles, ``chance``, their ``ratio``, ``z``, the two-sided ``p_value``, and the
        ``q_value``, which is corrected for the table's tests (FDR). An undirected edge counts
        half each way. Ordered categories keep their order. ``table.attrs`` counts ``nodes``,
        ``edges`` and ``missing`` values.

    Examples
    --------
    >>> import networkx as nx
    >>> import simnet as sn
    >>> table = sn.analysis.mixing(nx.karate_club_graph(), "club")
    >>> table.pivot(index="source", columns="target", values="share").round(2)
    target   Mr. Hi  Officer
    source
    Mr. Hi     0.45     0.07
    Officer    0.07     0.41
    """
    network = network_of(graph, weight)
    values = read_attribute(network, attribute, categorical)
    with on_cluster(client):
        plan = Shuffles.holding(network, hold, shuffles_for_table(network, shuffles), seed)
        return find_mixing(network, values, plan, bins, check_count("most", most))


def find_mixing(
    network: Network,
    attribute: Attribute,
    shuffles: Shuffles,
    bins: int | Sequence[float] = 5,
    most: int = MOST_GROUPS,
) -> pd.DataFrame:
    """`mixing` of a network without self-loops."""
    weights, known = among_known(network, attribute)
    if not weights.nnz:
        raise ParameterError(f"No edge joins two nodes that have a value of {attribute.name!r}.")
    groups = known.binned(bins) if known.kind == "number" else known.commonest(most)
    count = len(groups.labels)
    # A block of shuffles holds a few arrays of this size, for each of at least 8 shuffles.
    require_memory(400 * count**2, f"A table of {count:,} groups", "Ask for fewer groups.")
    statistic = _tag_mixing if groups.kind == "tags" else _category_mixing
    result = shuffles.test(partial(statistic, as_shares(weights), groups), groups)
    sources, targets = np.divmod(np.arange(count**2), count)
    # An undirected table is symmetric, and holds each test twice.
    is_test = network.directed | (sources <= targets)
    adjusted = q_values(np.where(is_test, result.p_value.ravel(), np.nan)).reshape(count, count)
    labels = pd.Index(groups.labels)
    table = pd.DataFrame(
        {
            "source": pd.Categorical.from_codes(sources, labels, groups.is_ordered),
            "target": pd.Categorical.from_codes(targets, labels, groups.is_ordered),
            "share": result.value.ravel(),
            "chance": result.chance.ravel(),
            "ratio": ratio(result.value, result.chance).ravel(),
            "z": result.z.ravel(),
            "p_value": result.p_value.ravel(),
            "q_value": np.where(np.isnan(adjusted), adjusted.T, adjusted).ravel(),
        }
    )
    table.attrs = edge_counts(network, attribute, weights)
    return table
