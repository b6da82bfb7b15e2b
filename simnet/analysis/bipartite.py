"""The links themselves: degrees of users and items, and what two users share."""

from __future__ import annotations

import numpy as np
import pandas as pd

from simnet._typing import Array
from simnet.analysis.structure import correlation, value_shares
from simnet.errors import check_choice
from simnet.interactions.data import Interactions, check_data
from simnet.interactions.ids import Id, locate
from simnet.networks.builder import NetworkBuilder
from simnet.networks.rule import NetworkRule


def _degrees_at_ends(data: Interactions) -> tuple[Array, Array]:
    """For each link, the degree of its user and of its item."""
    links = check_data(data).matrix
    user_degrees = data.user_degrees.to_numpy()
    return user_degrees.repeat(user_degrees), data.item_degrees.to_numpy()[links.indices]


def link_degrees(data: Interactions, of: str = "user") -> pd.DataFrame:
    """Count the users, or the items, that have each number of links.

    Parameters
    ----------
    data : Interactions
        Who liked what.
    of : {"user", "item"}
        Whose links to count.

    Returns
    -------
    pandas.DataFrame
        Each ``degree``, with its ``count``, its ``share``, and the share ``at_least`` as large.

    Examples
    --------
    >>> import simnet as sn
    >>> data = sn.datasets.sample()
    >>> int(sn.analysis.link_degrees(data, "item")["count"].sum()) == len(data.items)
    True
    """
    check_choice("side", of, ("user", "item"))
    degrees = check_data(data).user_degrees if of == "user" else check_data(data).item_degrees
    return value_shares(degrees.to_numpy(), "degree")


def degree_products(data: Interactions) -> pd.DataFrame:
    """Count the links by ``k_u * k_i``, the product that Liu's similarity discounts.

    Parameters
    ----------
    data : Interactions
        Who liked what.

    Returns
    -------
    pandas.DataFrame
        Each ``product``, with its ``count``, its ``share``, and the share ``at_least`` as large.

    Examples
    --------
    >>> import simnet as sn
    >>> data = sn.datasets.sample()
    >>> int(sn.analysis.degree_products(data)["count"].sum()) == data.n_links
    True
    """
    return value_shares(np.multiply(*_degrees_at_ends(data)), "product")


def degree_correlation(data: Interactions) -> pd.Series:
    """Measure how a user's degree goes with their items' degrees, over the links.

    Parameters
    ----------
    data : Interactions
        Who liked what.

    Returns
    -------
    pandas.Series
        ``pearson`` and ``spearman``. Below 0, active users reach further into rare items.

    Examples
    --------
    >>> import simnet as sn
    >>> data = sn.datasets.sample()
    >>> bool(sn.analysis.degree_correlation(data)["pearson"] < 0)
    True
    """
    users, items = _degrees_at_ends(data)
    ranks = (pd.Series(degrees).rank().to_numpy() for degrees in (users, items))
    values = {"pearson": correlation(users, items), "spearman": correlation(*ranks)}
    return pd.Series(values, name="degree_correlation")


def neighbor_degrees(data: Interactions) -> pd.DataFrame:
    """Give the mean degree of the items that users of each degree like.

    Parameters
    ----------
    data : Interactions
        Who liked what.

    Returns
    -------
    pandas.DataFrame
        Each ``user_degree``, with its ``mean_item_degree`` and the number of ``links`` behind it.

    Examples
    --------
    >>> import simnet as sn
    >>> data = sn.datasets.sample()
    >>> list(sn.analysis.neighbor_degrees(data).columns)
    ['user_degree', 'mean_item_degree', 'links']
    """
    users, items = _degrees_at_ends(data)
    links = pd.DataFrame({"user_degree": users, "item_degree": items})
    grouped = links.groupby("user_degree", as_index=False)["item_degree"]
    return grouped.agg(mean_item_degree="mean", links="size")


def why_linked(
    data: Interactions,
    user: Id,
    other: Id,
    similarity: str = "cosine",
    *,
    idf: float | None = None,
    lam: float | None = None,
) -> pd.DataFrame:
    """List the items that two users share, the rarest first.

    Parameters
    ----------
    data : Interactions
        Who liked what.
    user, other : id
        The two users.
    similarity, idf, lam
        As in `user_network`.

    Returns
    -------
    pandas.DataFrame
        Each ``item``, its ``label`` if there are labels, its number of ``fans``, and its
        ``contribution`` to the similarity, to which the column adds up.

    Examples
    --------
    >>> import simnet as sn
    >>> data = sn.datasets.sample()
    >>> sn.analysis.why_linked(data, 42, 48)["fans"].is_monotonic_increasing
    True
    """
    links = check_data(data).links
    first, second = locate(data.users, [user, other], "user")
    shared = data.shared_items(links.rows.row(first), second)
    builder = NetworkBuilder(data, "user", NetworkRule(similarity=similarity, idf=idf, lam=lam))
    fans = links.columns.lengths[shared]
    contributions = builder.split_by_item(first, second, shared)
    return data.item_frame(shared, fans=fans, contribution=contributions)
