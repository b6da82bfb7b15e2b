"""Who is in each community: its attributes beside everyone's, and against chance."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from functools import partial
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse as sp

from simnet._runtime.blocks import on_cluster
from simnet._typing import Array
from simnet.analysis.attribute_values import MOST_GROUPS, Attribute, activity_of, read_attributes
from simnet.analysis.groups import find_communities, numbered
from simnet.analysis.shuffles import Shuffles, q_values, shuffles_for_table
from simnet.analysis.structure import network_of
from simnet.errors import check_count
from simnet.networks.network import Network


def _group_means(group: Array, count: int, attribute: Attribute, donors: Array) -> Array:
    """Shuffles x groups x values: a mean, or the share of members with each category or tag.

    Nodes of the group `count` are in no profile.
    """
    sizes = np.bincount(group, minlength=count + 1)
    belongs = sp.csr_array(
        (1 / sizes[group], (group, np.arange(len(group)))), (count + 1, len(group))
    )
    if attribute.kind == "number":
        means = (belongs @ attribute.values[donors]).T[:, :, None]
    elif attribute.kind == "tags":
        means = np.array([(belongs @ attribute.values[donor]).toarray() for donor in donors.T])
    else:
        width = len(attribute.labels)
        cells = (group * width + attribute.values[donor] for donor in donors.T)
        counts = np.array([np.bincount(each, minlength=(count + 1) * width) for each in cells])
        means = counts.reshape(-1, count + 1, width) / np.maximum(sizes, 1)[:, None]
    return np.where(sizes[:, None] > 0, means, np.nan)[:, :count]


def _profile(group: Array, count: int, attribute: Attribute, shuffles: Shuffles) -> pd.DataFrame:
    known = group[attribute.rows]
    result = shuffles.test(partial(_group_means, known, count, attribute), attribute)
    unshuffled = np.arange(len(known))[:, None]
    overall = _group_means(np.zeros_like(known), 1, attribute, unshuffled).ravel()
    labels = ["mean"] if attribute.kind == "number" else attribute.labels
    numbers, values = np.divmod(np.arange(count * len(labels)), len(labels))
    with_value = np.bincount(known, minlength=count)[numbers]
    return pd.DataFrame(
        {
            "community": numbers,
            "attribute": attribute.name,
            # As text, since one column holds the values of every attribute.
            "value": np.array([str(label) for label in labels], object)[values],
            "inside": result.value.ravel(),
            "overall": overall[values],
            "chance": result.chance.ravel(),
            "z": result.z.ravel(),
            "p_value": result.p_value.ravel(),
            "q_value": q_values(result.p_value.ravel()),
            "nodes": with_value,
            "missing": np.bincount(group, minlength=count)[numbers] - with_value,
        }
    )


def find_profiles(
    network: Network,
    community: Array,
    attributes: list[Attribute],
    shuffles: Shuffles,
    min_size: int = 5,
    most: int = MOST_GROUPS,
) -> pd.DataFrame:
    """`profile_communities`, for communities that are numbered from 0."""
    sizes = np.bincount(community[community >= 0])
    profiled = np.flatnonzero(sizes >= min_size)
    count = len(profiled)
    group = np.where(np.isin(community, profiled), np.searchsorted(profiled, community), count)
    by_name = {each.name: each for each in (activity_of(network), *attributes)}
    parts = [
        _profile(
            group, count, attribute.only(community[attribute.rows] >= 0).commonest(most), shuffles
        )
        for attribute in by_name.values()
    ]
    table = pd.concat(parts).sort_values("community", kind="stable", ignore_index=True)
    table["community"] = profiled[table["community"].to_numpy()]
    return table


def profile_communities(
    graph: nx.Graph,
    members: pd.Series | None = None,
    attributes: Iterable[str] | None = None,
    *,
    categorical: Collection[str] = (),
    min_size: int = 5,
    most: int = MOST_GROUPS,
    hold: str | None = "links",
    shuffles: int | None = None,
    seed: int = 0,
    client: Any = None,
) -> pd.DataFrame:
    """Describe each community by its members' attributes, against chance.

    Parameters
    ----------
    graph : networkx.Graph
        Any network of users or items.
    members : pandas.Series, optional
        Each node's group. By default it is ``communities(graph, seed=seed)``. Nodes in no group
        are left out.
    attributes : list of str, optional
        Node attributes. By default all, as in `assortativity_table`. Activity is always added.
    categorical : list of str, optional
        The attributes whose numbers are categories.
    min_size : int, default 5
        Smaller communities get no profile.
    most : int, default 25
        The most categories or tags of one attribute to tell apart. The rarer ones count as one.
    shuffles : int, optional
        How many shuffles to make: by default 4,999, or 999 above 5,000 nodes. A table of many
        tests needs many, since the smallest p-value is ``2 / (shuffles + 1)``.
    hold, seed, client
        As in `assortativity`.

    Returns
    -------
    pandas.DataFrame
        A row for each ``community``, ``attribute`` and ``value``, which is a category, a tag or
        "mean". ``inside`` is the members' share or mean, ``overall`` that of all communities,
        and ``chance`` that of the shuffles. Then come ``z``, the two-sided ``p_value``, the
        ``q_value``, which is corrected for that attribute's tests (FDR), and the numbers of members
        with a value, ``nodes``, and with none, ``missing``.

    Examples
    --------
    >>> import networkx as nx
    >>> import simnet as sn
    >>> table = sn.analysis.profile_communities(nx.karate_club_graph())
    >>> table.query("community == 0 and attribute == 'club'")["overall"].tolist()
    [0.5, 0.5]
    """
    min_size = check_count("min_size", min_size)
    most = check_count("most", most)
    network = network_of(graph)
    chosen = read_attributes(network, attributes, categorical)
    plan = Shuffles.holding(network, hold, shuffles_for_table(network, shuffles), seed)
    if members is None:
        community = find_communities(network, seed=seed)
        labels = pd.RangeIndex(community.max(initial=-1) + 1)
    else:
        community, labels = numbered(network, members)
    with on_cluster(client):
        table = find_profiles(network, community, chosen, plan, min_size, most)
    table["community"] = labels[table["community"].to_numpy()]
    return table
