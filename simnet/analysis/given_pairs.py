"""Are friends alike? The similarity of given pairs, against chance."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeAlias

import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse as sp

from simnet._runtime.blocks import on_cluster
from simnet.analysis.attribute_values import ACTIVITY, Attribute
from simnet.analysis.shuffles import Shuffles, ratio
from simnet.errors import InputError, check_choice
from simnet.interactions.data import Interactions, check_data
from simnet.interactions.ids import Id, find
from simnet.networks.pair_similarities import PairSimilarities
from simnet.networks.rule import NetworkRule
from simnet.networks.similarities import Similarity

GivenPairs: TypeAlias = nx.Graph | pd.DataFrame | Iterable[tuple[Id, Id]]


def _ends(pairs: GivenPairs) -> tuple[list[Id], list[Id]]:
    """The first and the second id of each pair."""
    if isinstance(pairs, pd.DataFrame) and pairs.shape[1] >= 2:
        return pairs.iloc[:, 0].tolist(), pairs.iloc[:, 1].tolist()
    listed = pairs.edges() if isinstance(pairs, nx.Graph) else pairs
    listed = list(listed) if isinstance(listed, Iterable) else [listed]
    if not all(isinstance(pair, tuple | list | np.ndarray) and len(pair) == 2 for pair in listed):
        raise InputError(
            "pairs must be a graph, a frame whose first two columns are ids, or a list of pairs."
        )
    return [pair[0] for pair in listed], [pair[1] for pair in listed]


def pair_similarity(
    data: Interactions,
    pairs: GivenPairs,
    similarity: Similarity = "cosine",
    *,
    of: str = "user",
    idf: float | None = None,
    lam: float | None = None,
    hold: str | None = "links",
    shuffles: int = 999,
    seed: int = 0,
    client: Any = None,
) -> pd.Series:
    """Test whether given pairs, such as friends, are more alike than chance would make them.

    In each shuffle, users of about the same activity swap places. The pairs keep their pattern,
    so a user with many friends weighs as much in the shuffles as in the real pairs.

    Parameters
    ----------
    data : Interactions
        Who liked what.
    pairs : networkx.Graph, pandas.DataFrame or list of tuple
        A graph's edges, a frame's first two columns, or pairs of ids. Direction and weights are
        ignored, and a pair counts once.
    similarity, idf, lam
        As in `user_network`. One that is not symmetric is averaged over both directions. A
        function is called on all users in every shuffle, which is slow.
    of : {"user", "item"}, default "user"
        Whether the pairs are of users or of items.
    hold : {"links", None}, default "links"
        None compares with any users, however active.
    shuffles, seed, client
        As in `assortativity`.

    Returns
    -------
    pandas.Series
        The pairs' mean similarity, ``value``; the shuffles' mean, ``chance``, and their
        ``chance_sd``; the ``ratio`` of value to chance, ``z`` and the two-sided ``p_value``.
        Then the number of ``pairs`` used, and of those left out: ``unmatched`` ones, with an id
        that is not in the data, ``repeats``, and ``loops`` from an id to itself.

    Examples
    --------
    Users of the sample who are six ids apart are in one planted group:

    >>> import simnet as sn
    >>> friends = [(user, user + 6) for user in range(1, 101)]
    >>> result = sn.analysis.pair_similarity(sn.datasets.sample(), friends)
    >>> result["ratio"] > 2, result["p_value"], result["pairs"]
    (True, 0.002, 100)
    """
    check_choice("side", of, ("user", "item"))
    check_choice("hold", hold, (ACTIVITY, None))
    rule = NetworkRule(similarity=similarity, idf=idf, lam=lam)
    degrees = check_data(data).user_degrees if of == "user" else check_data(data).item_degrees
    everyone = np.arange(len(degrees))
    activity = Attribute(ACTIVITY, "number", everyone, degrees.to_numpy())
    plan = Shuffles(shuffles, seed, activity if hold else None)

    given = _ends(pairs)
    lower, upper = np.sort([find(degrees.index, ends) for ends in given], axis=0)
    is_matched = lower >= 0
    is_pair = is_matched & (lower != upper)
    if not is_pair.any():
        raise InputError(
            f"No pair joins two {of}s of the data. The pairs are such as "
            f"{list(zip(*given, strict=True))[:2]}, and the {of}s such as "
            f"{degrees.index[:3].tolist()}."
        )
    entries = (np.ones(is_pair.sum()), (lower[is_pair], upper[is_pair]))
    distinct = sp.csr_array(entries, (len(degrees), len(degrees)))

    # What the users swap is their whole histories.
    histories = Attribute("history", "category", everyone, everyone)
    with on_cluster(client):
        result = plan.test(PairSimilarities(data, of, rule, distinct).means, histories)
    values = {
        "value": float(result.value),
        "chance": float(result.chance),
        "chance_sd": float(result.chance_sd),
        "ratio": float(ratio(result.value, result.chance)),
        "z": float(result.z),
        "p_value": float(result.p_value),
        "pairs": distinct.nnz,
        "unmatched": int((~is_matched).sum()),
        "repeats": int(is_pair.sum()) - distinct.nnz,
        "loops": int((is_matched & ~is_pair).sum()),
    }
    return pd.Series(values, name="similarity", dtype=object)
