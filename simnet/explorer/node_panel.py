"""The panel of one node: its neighbours and, for a user, their list, its reasons and their past."""

from __future__ import annotations

import numpy as np
import pandas as pd
import scipy.sparse as sp

from simnet._typing import Array
from simnet.explorer.parts import Part, rounded
from simnet.explorer.source import MOST_DRAWN, Source
from simnet.networks.sides import links_of
from simnet.recommenders.base import Recommender, fitted_state
from simnet.recommenders.query import Parts, Query

_LIST_LENGTH = 10
_SHARED_TITLES = 6
_HISTORY_SHOWN = 2000
_REASONS_OF_A_KIND = 5
_SIDE_LINKS_EACH = 2


def _ranked(edges: sp.csr_array, row: int) -> pd.Series:
    """The values from one node to the others, the highest first. Ties go to the lower row."""
    order = np.lexsort((edges.indices, -edges.data))
    order = order[edges.indices[order] != row]
    return pd.Series(edges.data[order], edges.indices[order].astype(np.int64))


def drawn_neighbors(source: Source, row: int) -> pd.Series:
    """The similarities of the strongest neighbours before pruning, by row: `drawn` below."""
    return _ranked(source.candidates(np.array([row])), row).head(MOST_DRAWN)


def _side_links(source: Source, rows: Array) -> list[list[int]]:
    """The strongest links among these nodes, as pairs of places in `rows`."""
    if not len(rows):
        return []
    among = source.edges(rows)[0][:, rows].toarray()
    np.fill_diagonal(among, 0)
    strongest = np.argsort(-among, axis=1, kind="stable")[:, :_SIDE_LINKS_EACH]
    pairs = {
        (min(first, second), max(first, second))
        for first, seconds in enumerate(strongest.tolist())
        for second in seconds
        if among[first, second] > 0
    }
    return [list(pair) for pair in sorted(pairs)]


def _in_common(source: Source, row: int, other: int) -> Part:
    """What two users both like, the rarest first; or how many fans two items share."""
    own, theirs = source.data_rows[[row, other]]
    if source.data is None or min(own, theirs) < 0:
        return {}
    links = links_of(source.data, source.kind).rows
    if source.kind == "item":
        return {"shared": len(np.intersect1d(links.row(own), links.row(theirs), True))}
    shared = source.data.shared_items(links.row(own), theirs)
    return {"shared": len(shared), "titles": source.data.titles(shared[:_SHARED_TITLES])}


def _history(source: Source, row: int) -> Part:
    assert source.data is not None
    table = source.data.history(source.id_at(row))
    liked = table[table["link"]]
    order = [name for name in ("rating", "timestamp") if name in liked]
    best = liked.sort_values(order, ascending=False, kind="stable").head(_HISTORY_SHOWN)
    items = source.data.items.get_indexer(best["item"])
    return {
        "count": len(liked),
        "items": items.tolist(),
        "titles": source.data.titles(items),
        "ratings": [f"{rating:g}" for rating in best["rating"]] if "rating" in best else None,
    }


def profile_part(source: Source, row: int, drawn: pd.Series, dots: Array | None) -> Part:
    """What no pruning changes: who the node is, and who its strongest neighbours are.

    `dots` gives each row's dot on the map, if there is a map.
    """
    rows = np.array([row, *drawn.index], np.int64)
    places = np.full(len(rows), -1) if dots is None else dots[rows]
    columns = (rows.tolist(), places.tolist(), source.texts(rows), source.labels(rows))
    center, *neighbors = (
        dict(zip(("row", "dot", "id", "label"), values, strict=True))
        for values in zip(*columns, strict=True)
    )
    for neighbor, (other, value) in zip(neighbors, drawn.items(), strict=True):
        neighbor |= {"value": value, **_in_common(source, row, other)}
    part = center | {"measure": source.measure, "neighbors": neighbors}
    if source.kind == "user" and source.data_rows[row] >= 0:
        part["history"] = _history(source, row)
    return part


def pruning_part(
    source: Source, row: int, drawn: pd.Series, model: Recommender | None, dots: Array | None
) -> Part:
    """What the rule decides: which neighbours stay, their weights, and the list."""
    _, weights = source.edges(np.array([row]))
    kept = _ranked(weights, row)
    # The nodes that stay are the strongest, so they are the first of those drawn.
    kept_drawn = kept.reindex(drawn.index).dropna()
    node = source.id_at(row)
    part: Part = {
        "count": len(kept),
        "widths": (kept_drawn / kept.max()).round(3).tolist(),
        "sideLinks": _side_links(source, kept_drawn.index.to_numpy()),
        "keptDots": [] if dots is None else dots[kept.index].tolist(),
        "code": [f"around = {source.neighborhood_code(row)}"],
    }
    if model is not None:
        table = model.recommend(node, _LIST_LENGTH)
        items = model.data.items.get_indexer(table["item"])
        scores = [rounded(score) for score in table["score"]]
        part["list"] = [
            {"item": item, "title": title, "score": score}
            for item, title, score in zip(
                items.tolist(), model.data.titles(items), scores, strict=True
            )
        ]
        part["code"] += [
            f"history = data.history({node!r})",
            f"recommender = {source.recommender_code()}",
            f"listed = recommender.recommend({node!r})",
        ]
    return part


def _reason_words(model: Recommender, parts: Parts, places: Array) -> list[str]:
    if parts.reasons is not None:
        return [parts.reasons[place] for place in places]
    if parts.kind == "user":
        return [f"User {user}" for user in model.data.users[parts.via[places]]]
    if parts.kind == "factor":
        return [f"Factor {factor}" for factor in parts.via[places]]
    return model.data.titles(parts.via[places])


def reasons_part(source: Source, row: int, drawn: pd.Series, model: Recommender, item: int) -> Part:
    """`Recommender.explain`, summed by kind. It names only the neighbours who are drawn."""
    data = model.data
    query = Query.of_users(data, source.data_rows[[row]].astype(np.int64))
    all_parts = fitted_state(model).explain(query, item)
    total = sum(np.abs(parts.contributions, dtype=float).sum() for parts in all_parts)
    drawn_users = source.data_rows[drawn.index]
    kinds = []
    behind: list[int] = []
    for parts in all_parts:
        counted = np.flatnonzero(parts.contributions)
        if not len(counted):
            continue
        shares = parts.contributions.astype(float) / total
        named = counted
        if parts.kind == "user":
            named = counted[np.isin(parts.via[counted], drawn_users)]
            behind = np.flatnonzero(np.isin(drawn_users, parts.via[named])).tolist()
        named = named[np.argsort(-np.abs(shares[named]), kind="stable")[:_REASONS_OF_A_KIND]]
        words = _reason_words(model, parts, named)
        kinds.append(
            {
                "kind": parts.kind,
                "share": shares.sum(),
                "count": len(counted),
                "leading": [list(pair) for pair in zip(words, shares[named].tolist(), strict=True)],
            }
        )
    item_id = data.items[[item]].tolist()[0]
    return {
        "item": item,
        "kinds": sorted(kinds, key=lambda kind: -kind["share"]),
        "behind": behind,
        "code": [f"reasons = recommender.explain({source.id_at(row)!r}, item={item_id!r})"],
    }
