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
from simnet.networks.sides import links_of


def _degrees_at_ends(data: Interactions) -> tuple[Array, Array]:
    rows, columns = check_data(data).links
    return rows.lengths.repeat(rows.lengths), columns.lengths[rows.indices]


def link_degrees(data: Interactions, of: str = "user") -> pd.DataFrame:
    """The distribution of the number of links of each ``"user"`` or each ``"item"``."""
    check_choice("side", of, ("user", "item"))
    return value_shares(links_of(data, of).rows.lengths, "degree")


def degree_products(data: Interactions) -> pd.DataFrame:
    """The distribution of ``k_u * k_i`` over the links, which Liu's similarity discounts."""
    return value_shares(np.multiply(*_degrees_at_ends(data)), "product")


def degree_correlation(data: Interactions) -> pd.Series:
    """How a user's degree goes with their items' degrees, over the links."""
    users, items = _degrees_at_ends(data)
    ranks = (pd.Series(degrees).rank().to_numpy() for degrees in (users, items))
    values = {"pearson": correlation(users, items), "spearman": correlation(*ranks)}
    return pd.Series(values, name="degree_correlation")


def neighbor_degrees(data: Interactions) -> pd.DataFrame:
    """For each user degree, the mean degree of those users' items."""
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
    """The items that two users share, the rarest first.

    ``fans`` is an item's degree, and ``contribution`` its part of the similarity, to which
    the column adds up.
    """
    links = check_data(data).links
    first, second = locate(data.users, [user, other], "user")
    shared = data.shared_items(links.rows.row(first), second)
    builder = NetworkBuilder(data, "user", NetworkRule(similarity=similarity, idf=idf, lam=lam))
    fans = links.columns.lengths[shared]
    return data.item_frame(
        shared, fans=fans, contribution=builder.split_by_item(first, second, shared)
    )
