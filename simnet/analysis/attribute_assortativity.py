"""Do edges join nodes that are alike? Assortativity, against chance."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from functools import partial
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse as sp

from simnet._engine.mixing import tag_weight_within, weight_within
from simnet._runtime.blocks import on_cluster
from simnet._typing import Array
from simnet.analysis.attribute_values import (
    Attribute,
    activity_of,
    read_attribute,
    read_attributes,
)
from simnet.analysis.shuffles import Shuffles, Statistic, ratio
from simnet.analysis.structure import network_of
from simnet.networks.network import Network

# Below this share of the attribute's scale, a spread is rounding: the ends all have one value.
_NO_SPREAD = 1e-12


def among_known(network: Network, attribute: Attribute) -> tuple[sp.csr_array, Attribute]:
    """The edges whose ends both have a value, and the attribute of those ends."""
    weights = network.weights
    if len(attribute.rows) < len(network.ids):
        weights = weights[attribute.rows][:, attribute.rows]
    has_edge = np.diff(weights.indptr) > 0
    has_edge[weights.indices] = True
    if not has_edge.all():
        weights = weights[has_edge][:, has_edge]
    return weights, attribute.only(has_edge)


def as_shares(weights: sp.csr_array) -> sp.csr_array:
    """The weights, scaled to add up to 1."""
    scaled = weights.data / weights.data.max()  # their sum might overflow
    return sp.csr_array((scaled / scaled.sum(), weights.indices, weights.indptr), weights.shape)


def _correlations(shares: sp.csr_array, numbers: Array, donors: Array) -> Array:
    """Pearson's correlation between the numbers at the two ends of an edge."""
    values = numbers[donors]
    means = []
    variances = []
    for ends in (shares.sum(axis=1), shares.sum(axis=0)):
        means.append(np.einsum("u,us->s", ends, values))
        variance = np.einsum("u,us,us->s", ends, values, values) - means[-1] ** 2
        variances.append(np.where(variance > _NO_SPREAD * means[-1] ** 2, variance, 0))
    covariance = np.einsum("us,us->s", values, shares @ values) - means[0] * means[1]
    return ratio(covariance, np.sqrt(variances[0] * variances[1]))


def _beyond_margins(alike: Array, by_margins: Array, most: Array | float) -> Array:
    """Newman's coefficient: how far `alike` has come from what the margins give to the `most`."""
    room = most - by_margins
    return ratio(alike - by_margins, np.where(room > _NO_SPREAD, room, 0))


def _category_coefficients(shares: sp.csr_array, codes: Array, donors: Array) -> Array:
    groups = codes[donors]
    leaving = shares.sum(axis=1)
    arriving = shares.sum(axis=0)
    by_margins = [
        (np.bincount(group, leaving) * np.bincount(group, arriving)).sum()
        for group in np.ascontiguousarray(groups.T)
    ]
    return _beyond_margins(weight_within(shares, groups), np.array(by_margins), 1.0)


def _tag_coefficients(
    shares: sp.csr_array, pairs: sp.csr_array, tags: sp.csr_array, donors: Array
) -> Array:
    """As for categories, with each node divided among its tags. `pairs` is from `_folded`."""
    leaving = shares.sum(axis=1)
    arriving = shares.sum(axis=0)
    # Nodes with the same three tags agree on only a third, and that is the most that they can.
    with_itself = tags.power(2).sum(axis=1)
    most = np.einsum("u,us->s", (leaving + arriving) / 2, with_itself[donors])
    alike = []
    by_margins = []
    for donor in donors.T:
        shuffled = tags[donor]
        alike.append(tag_weight_within(pairs, shuffled))
        by_margins.append(((leaving @ shuffled) * (arriving @ shuffled)).sum())
    return _beyond_margins(np.array(alike), np.array(by_margins), most)


def _folded(shares: sp.csr_array) -> sp.csr_array:
    """Each joined pair once, with the weight of both directions. Tags agree alike either way."""
    return sp.triu(shares + shares.T, format="csr")


def _coefficient(weights: sp.csr_array, attribute: Attribute) -> Statistic:
    if not weights.nnz:
        return lambda donors: np.full(donors.shape[1], np.nan)
    shares = as_shares(weights)
    if attribute.kind == "category":
        return partial(_category_coefficients, shares, attribute.values.astype(np.uint32))
    if attribute.kind == "tags":
        return partial(_tag_coefficients, shares, _folded(shares), attribute.tag_shares())
    # Centred and scaled, so that timestamps keep their digits and squares stay finite.
    centered = attribute.values - np.quantile(attribute.values, 0.5, method="lower")
    return partial(_correlations, shares, centered / (np.abs(centered).max() or 1))


def coefficient_of(network: Network, attribute: Attribute) -> float:
    """The assortativity alone, with no shuffles."""
    weights, known = among_known(network, attribute)
    unshuffled = np.arange(len(known.rows))[:, None]
    return float(_coefficient(weights, known)(unshuffled)[0])


def edge_counts(network: Network, attribute: Attribute, weights: sp.csr_array) -> dict[str, int]:
    """How much of the network `among_known` has left."""
    return {
        "nodes": weights.shape[0],
        "missing": len(network.ids) - len(attribute.rows),
        "edges": weights.nnz if network.directed else weights.nnz // 2,
    }


def _assortativity(network: Network, attribute: Attribute, shuffles: Shuffles) -> dict[str, Any]:
    weights, known = among_known(network, attribute)
    result = shuffles.test(_coefficient(weights, known), known)
    held = shuffles.held_for(attribute)
    return {
        "value": float(result.value),
        "chance": float(result.chance),
        "chance_sd": float(result.chance_sd),
        "excess": float(result.value - result.chance),
        "z": float(result.z),
        "p_value": float(result.p_value),
        "kind": attribute.kind,
        "held": None if held is None else held.name,
        **edge_counts(network, attribute, weights),
    }


def assortativity(
    graph: nx.Graph,
    attribute: str | pd.Series,
    *,
    categorical: bool = False,
    weight: str | None = None,
    hold: str | None = "links",
    shuffles: int = 999,
    seed: int = 0,
    client: Any = None,
) -> pd.Series:
    """Measure how far edges join nodes that are alike in an attribute, against chance.

    The coefficient [1]_ is 1 if neighbours always agree, and near 0 if the attribute has nothing
    to do with the edges. Chance is the same coefficient after nodes of about the same activity
    have swapped their values.

    Parameters
    ----------
    graph : networkx.Graph
        Any network of users or items. Self-loops are left out.
    attribute : str or pandas.Series
        The name of a node attribute, or values by node: numbers, dates, categories, or lists of
        tags. Nodes that have no value are left out, with their edges.
    categorical : bool, default False
        Takes numbers as categories, as for codes of occupations.
    weight : str, optional
        The edge attribute to weight edges by. By default each counts 1, as in NetworkX.
    hold : str or None, default "links"
        The node attribute that shuffles hold fixed. In a graph without ``links``, activity is
        the number of edges. None shuffles freely.
    shuffles : int, default 999
        How many shuffles to make. The smallest p-value is ``2 / (shuffles + 1)``.
    seed : int, default 0
        Seeds the shuffles.
    client : dask.distributed.Client, optional
        A cluster to shuffle on.

    Returns
    -------
    pandas.Series
        ``value``; the shuffles' mean, ``chance``, and their ``chance_sd``; the ``excess`` over
        chance, its ``z`` and its two-sided ``p_value``; and, to compare with, the network's
        assortativity by ``activity``. Then the attribute's ``kind``, what was ``held``, the
        ``nodes`` and ``edges`` that were used, and the nodes whose value is ``missing``.
        The value is NaN if the attribute does not vary over the edges.

    References
    ----------
    .. [1] M. E. J. Newman, "Mixing patterns in networks", Phys. Rev. E 67: 026126, 2003.

    Examples
    --------
    >>> import networkx as nx
    >>> import simnet as sn
    >>> result = sn.analysis.assortativity(nx.karate_club_graph(), "club")
    >>> round(result["value"], 2), result["p_value"]
    (0.72, 0.002)
    """
    network = network_of(graph, weight)
    values = read_attribute(network, attribute, categorical)
    with on_cluster(client):
        result = _assortativity(network, values, Shuffles.holding(network, hold, shuffles, seed))
    by_activity = coefficient_of(network, activity_of(network))
    items = list(result.items())
    items.insert(list(result).index("kind"), ("activity", by_activity))
    return pd.Series(dict(items), name=values.name, dtype=object)


def assortativity_table(
    graph: nx.Graph,
    attributes: Iterable[str] | None = None,
    *,
    categorical: Collection[str] = (),
    weight: str | None = None,
    hold: str | None = "links",
    shuffles: int = 999,
    seed: int = 0,
    client: Any = None,
) -> pd.DataFrame:
    """Rank attributes, and activity, by their `assortativity`.

    Parameters
    ----------
    graph : networkx.Graph
        Any network of users or items.
    attributes : list of str, optional
        Node attributes. By default all, but for vectors and for names that no two nodes share.
    categorical : list of str, optional
        The attributes whose numbers are categories.
    weight, hold, shuffles, seed, client
        As in `assortativity`.

    Returns
    -------
    pandas.DataFrame
        A row for each ``attribute`` and always one for activity, the highest ``value`` first.
        The columns are as in `assortativity`.

    Examples
    --------
    >>> import networkx as nx
    >>> import simnet as sn
    >>> sn.analysis.assortativity_table(nx.karate_club_graph())[["attribute", "value"]].round(2)
      attribute  value
    0      club   0.72
    1    degree  -0.48
    """
    network = network_of(graph, weight)
    chosen = read_attributes(network, attributes, categorical)
    with on_cluster(client):
        return find_assortativities(
            network, chosen, Shuffles.holding(network, hold, shuffles, seed)
        )


def find_assortativities(
    network: Network, attributes: list[Attribute], shuffles: Shuffles
) -> pd.DataFrame:
    """`assortativity_table` of a network without self-loops."""
    by_name = {each.name: each for each in (activity_of(network), *attributes)}
    rows = [
        {"attribute": name, **_assortativity(network, attribute, shuffles)}
        for name, attribute in by_name.items()
    ]
    table = pd.DataFrame(rows)
    return table.sort_values("value", ascending=False, kind="stable", ignore_index=True)
