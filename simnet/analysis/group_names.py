"""The items that set each community apart, and short names made of them."""

from __future__ import annotations

import re
from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse as sp

from simnet._typing import Array
from simnet.analysis.groups import find_communities, numbered
from simnet.analysis.structure import labels_of, network_of, node_numbers
from simnet.analysis.words import cut_at_word
from simnet.errors import InputError, check_count
from simnet.interactions.data import Interactions, check_data
from simnet.interactions.ids import find, unknown_error
from simnet.networks.network import Network
from simnet.networks.sides import ids_of

NAME_WIDTH = 40
_CANDIDATES = 60
_TRAILING_REMARKS = re.compile(r"(?<=\S)(\s*[(\[（][^()\[\]（）]*[)\]）])+$")
_TRAILING_ARTICLE = re.compile(r"^(.+), (The|An?)$")


def rows_among(ids: pd.Index, nodes: pd.Index) -> Array:
    """Each node's position among the data's `ids`, or -1."""
    are_integers = ids.dtype.kind == nodes.dtype.kind == "i"
    return np.asarray(ids.get_indexer(nodes)) if are_integers else find(ids, nodes)


def kind_in(network: Network, data: Interactions) -> str:
    """Whether the nodes are the data's users or its items.

    A graph that does not say is of users, unless its nodes can only be items.
    """
    check_data(data)
    if network.kind == "item" or (rows_among(data.users, network.ids) >= 0).all():
        return network.kind
    says_users = network.attributes.get("kind") == "user"
    return "item" if not says_users and (rows_among(data.items, network.ids) >= 0).all() else "user"


def _first_of_each(group: Array, scores: Array, items: Array, n: int) -> Array:
    """The places of each group's `n` highest scores, by group. Ties go to the lower item."""
    order = np.lexsort((items, -scores, group))
    rank = np.arange(len(order)) - np.searchsorted(group[order], group[order])
    return np.asarray(order[rank < n])


def _telling_items(data: Interactions, users: Array, group: Array, n: int) -> pd.DataFrame:
    shape = (group.max(initial=-1) + 1, len(data.users))
    fans = (sp.csr_array((np.ones(len(users)), (group, users)), shape) @ data.matrix).tocoo()
    sizes = np.bincount(group)[fans.row]
    inside = fans.data / sizes
    other_fans = data.item_degrees.to_numpy()[fans.col] - fans.data
    outside = other_fans / np.maximum(len(data.users) - sizes, 1)
    best = _first_of_each(fans.row, inside - outside, fans.col, n)
    table = data.item_frame(fans.col[best], share_inside=inside[best], share_outside=outside[best])
    table.insert(0, "users", sizes[best])
    table.insert(0, "community", fans.row[best].astype(np.int64))
    return table


def _best_known_members(data: Interactions, items: Array, group: Array, n: int) -> pd.DataFrame:
    fans = data.item_degrees.to_numpy()[items]
    best = _first_of_each(group, fans, items, n)
    table = data.item_frame(items[best], fans=fans[best])
    table.insert(0, "items", np.bincount(group)[group[best]])
    table.insert(0, "community", group[best])
    return table


def _described(network: Network, community: Array, data: Interactions, n: int) -> pd.DataFrame:
    """The table of `describe_communities`. A few nodes may be missing from the data."""
    kind = kind_in(network, data)
    ids = ids_of(data, kind)
    members = network.ids[community >= 0]
    rows = rows_among(ids, members)
    is_known = rows >= 0
    # Friendships may include some users with no ratings. If most have none, it is other data.
    if 2 * is_known.sum() < len(rows):
        raise unknown_error(ids, members[~is_known].tolist(), kind)
    describe = _best_known_members if kind == "item" else _telling_items
    return describe(data, rows[is_known], community[community >= 0][is_known], n)


def short_title(title: str, width: int = NAME_WIDTH) -> str:
    """A title as people say it: "Rock, The (1996)" is "The Rock". A long one ends after a word."""
    title = _TRAILING_REMARKS.sub("", " ".join(title.split())[:500])
    return cut_at_word(_TRAILING_ARTICLE.sub(r"\2 \1", title), width)


def distinct_titles(titles: list[str], width: int = NAME_WIDTH) -> list[str]:
    """The `short_title` of each, but the whole title of those that would then be alike."""
    short = [short_title(title, width) if " " in title else title for title in titles]
    counts = Counter(short)
    return [name if counts[name] == 1 else title for name, title in zip(short, titles, strict=True)]


def fame_of(network: Network) -> Array:
    """Each node's ``links``, which for an item are its fans, or else its in-degree."""
    if "links" in network.node_attributes:
        return np.fmax(node_numbers(network, "links"), 0)
    return np.bincount(network.weights.indices, minlength=len(network.ids)).astype(float)


def _candidates(network: Network, community: Array, data: Interactions | None) -> pd.DataFrame:
    """Each community's possible ``title``s, with a ``claim``: the higher, the better it fits."""
    if data is not None:
        table = _described(network, community, data, _CANDIDATES)
        is_of_items = "fans" in table
        claims = table["fans"] if is_of_items else table["share_inside"] - table["share_outside"]
        prefix = "item " if data.items.dtype.kind == "i" else ""
        titles = table["label"] if "label" in table else prefix + table["item"].astype(str)
        return pd.DataFrame({"community": table["community"], "title": titles, "claim": claims})
    # With no data, a community is named after its best known member.
    members = np.flatnonzero(community >= 0)
    claims = fame_of(network)[members]
    best = _first_of_each(community[members], claims, members, _CANDIDATES)
    titles = labels_of(network, members[best])
    return pd.DataFrame(
        {"community": community[members[best]], "title": titles, "claim": claims[best]}
    )


def find_names(network: Network, community: Array, data: Interactions | None = None) -> list[str]:
    """A short name for each community, no two alike. With nothing to go by, it is the number."""
    count = community.max(initial=-1) + 1
    names: dict[int, str] = {}
    if data is not None or "label" in network.node_attributes:
        table = _candidates(network, community, data)
        # A title goes to the community that it fits best, but a handful of users, among whom
        # any item may have a high share, must not take it from a large community.
        sizes = np.bincount(community[community >= 0], minlength=count)
        table["claim"] *= np.minimum(sizes / max(sizes.sum() / 100, 1), 1)[table["community"]]
        table = table.sort_values("claim", ascending=False, kind="stable")
        taken = {""}
        for number, title in zip(table["community"].tolist(), table["title"].tolist(), strict=True):
            if number not in names and (name := short_title(str(title))) not in taken:
                names[number] = name
                taken.add(name)
    return [names.get(number, f"community {number}") for number in range(count)]


def _groups_of(members: nx.Graph | pd.Series) -> tuple[Network, Array, pd.Index]:
    """The nodes, each one's community, and what the caller calls each community."""
    if isinstance(members, nx.Graph):
        network = network_of(members)
        community = find_communities(network)
        return network, community, pd.RangeIndex(community.max(initial=-1) + 1)
    if not isinstance(members, pd.Series):
        raise InputError(
            f"Expected a graph, or a Series as communities gives; got {type(members).__name__}."
        )
    # `communities` names its index "user" for a graph that does not say, so that proves nothing.
    attributes = {"kind": "item"} if members.index.name == "item" else {}
    no_edges = sp.csr_array((len(members), len(members)))
    network = Network(members.index, no_edges, directed=False, attributes=attributes)
    return network, *numbered(network, members)


def describe_communities(
    members: nx.Graph | pd.Series, data: Interactions, n: int = 5
) -> pd.DataFrame:
    """List the items that tell the most about each community.

    For users, these are the items whose share of fans is furthest above the share outside.
    For items, they are the members with the most fans.

    Parameters
    ----------
    members : networkx.Graph or pandas.Series
        A network, or each node's group: the result of `communities`, or any labels. The nodes
        are items if ``graph.graph["kind"]``, or the name of the index, is "item".
    data : Interactions
        Who liked what. Nodes that it lacks are left out; if it lacks most, that is an error.
    n : int, default 5
        How many items to list for each community.

    Returns
    -------
    pandas.DataFrame
        ``community``, its number of ``users``, ``item``, ``label`` if there are labels,
        ``share_inside`` and ``share_outside``. For items: ``community``, its number of
        ``items``, ``item``, ``label`` and ``fans``.

    Examples
    --------
    >>> import simnet as sn
    >>> data = sn.datasets.sample()
    >>> list(sn.analysis.describe_communities(sn.user_network(data), data, n=2).columns)
    ['community', 'users', 'item', 'label', 'share_inside', 'share_outside']
    >>> list(sn.analysis.describe_communities(sn.item_network(data), data, n=2).columns)
    ['community', 'items', 'item', 'label', 'fans']
    """
    n = check_count("n", n)
    network, community, labels = _groups_of(members)
    table = _described(network, community, data, n)
    table["community"] = labels[table["community"].to_numpy()]
    return table


def community_names(members: nx.Graph | pd.Series, data: Interactions | None = None) -> pd.Series:
    """Name each community after its most telling item, as `plot.overview` does.

    No two get the same name. Titles lose what they have in brackets, such as a year.

    Parameters
    ----------
    members : networkx.Graph or pandas.Series
        As in `describe_communities`.
    data : Interactions, optional
        Who liked what. A graph whose nodes have a ``label``, as an item network's do, needs none.

    Returns
    -------
    pandas.Series
        A name for each community.

    Examples
    --------
    >>> import simnet as sn
    >>> data = sn.datasets.sample()
    >>> names = sn.analysis.community_names(sn.user_network(data), data)
    >>> names.is_unique
    True
    """
    network, community, labels = _groups_of(members)
    return pd.Series(find_names(network, community, data), labels.rename("community"), name="name")
