"""Lists of recommendations: their options going in, and the table coming out."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import scipy.sparse as sp

from simnet._engine.products import as_rows
from simnet._engine.rows import Rows
from simnet._engine.top_n import ListRule
from simnet._runtime.blocks import on_cluster, on_this_machine
from simnet._runtime.memory import require_memory
from simnet._typing import Array
from simnet.errors import ParameterError, check_count
from simnet.interactions.data import Interactions, read_interactions
from simnet.interactions.ids import Id, Ids, as_list, find, locate, unknown_error
from simnet.interactions.reading.stock import items_in_stock
from simnet.recommenders.fitted import Fitted
from simnet.recommenders.history import (
    History,
    HistoryLike,
    column_named,
    item_positions,
    known_items,
    one_row,
    read_history,
)

# Items to bar from every list; or from some users' lists, as a mapping, a table or a file.
Exclusions: TypeAlias = Ids | Mapping[Id, Ids] | pd.DataFrame
# One user's attributes by name.
OwnAttributes: TypeAlias = Mapping[str, Any] | pd.Series
_BYTES_PER_LIST_ENTRY = 120


class ListOptions(NamedTuple):
    """The options of `Recommender.recommend`."""

    n: int
    exclude: Exclusions | None = None
    candidates: Ids | None = None
    keep_seen: bool = False


def user_rows(data: Interactions, users: Ids | None) -> Array:
    """The rows of these users, or of all."""
    if users is None:
        return np.arange(len(data.users), dtype=np.int64)
    return locate(data.users, users, "user")


def allowed_items(data: Interactions, exclude: Ids | None, candidates: Ids | None) -> Array:
    """Which items may be listed. A stock list may name items that the data has never seen."""
    allowed = np.full(len(data.items), candidates is None)
    if isinstance(candidates, os.PathLike | pd.DataFrame):
        candidates = items_in_stock(candidates, data)
    if candidates is not None:
        allowed[known_items(data, candidates, "candidates", needs_one=True)] = True
    if exclude is not None:
        allowed[known_items(data, exclude, "exclude")] = False
    return allowed


def _excluded_pairs(data: Interactions, exclude: Mapping[Id, Ids] | pd.DataFrame) -> sp.csr_array:
    if isinstance(exclude, pd.DataFrame):
        names = [column_named(exclude, "user"), column_named(exclude, "item")]
        if None in names:
            raise ParameterError("As a table, exclude needs the columns 'user' and 'item'.")
        users, items = (exclude[name].tolist() for name in names)
    else:
        by_user = {user: as_list(items) for user, items in exclude.items()}
        users = [user for user, items in by_user.items() for _ in items]
        items = [item for items in by_user.values() for item in items]
    rows = find(data.users, users)
    if len(rows) and (rows < 0).all():
        raise unknown_error(data.users, users, "user")
    columns = item_positions(data, items, "exclude")
    # A user whom the data lacks gets no list, and so has nothing to bar.
    known = (rows >= 0) & (columns >= 0)
    return sp.csr_array((np.ones(known.sum()), (rows[known], columns[known])), data.shape)


def _list_rule(fitted: Fitted, hidden: Rows, options: ListOptions) -> ListRule:
    allowed = allowed_items(fitted.data, options.exclude, options.candidates)
    return ListRule.popular_first(check_count("n", options.n), hidden, fitted.popularity(), allowed)


def users_list_rule(fitted: Fitted, options: ListOptions) -> ListRule:
    """The rule for the lists of users whom the model knows."""
    data = fitted.data
    hidden = data.rated.keep(~data.pairs.is_link) if options.keep_seen else data.rated
    if isinstance(options.exclude, os.PathLike):
        pairs = read_interactions(
            options.exclude, rating=False, count=False, timestamp=False, guests=False
        )
        options = options._replace(exclude=pairs.to_frame())
    if isinstance(options.exclude, Mapping | pd.DataFrame):
        excluded = _excluded_pairs(data, options.exclude)
        hidden = Rows.from_csr(hidden.to_csr() + excluded, ones=True)
        options = options._replace(exclude=None)
    return _list_rule(fitted, hidden, options)


def list_tables(
    fitted: Fitted, users: Ids | None, options: ListOptions, part_rows: float, client: Any
) -> Iterator[pd.DataFrame]:
    """The table of `Recommender.recommend`, in parts of about `part_rows` rows."""
    rows = user_rows(fitted.data, users)
    rule = users_list_rule(fitted, options)
    entries = len(rows) * rule.length
    require_memory(
        _BYTES_PER_LIST_ENTRY * min(entries, part_rows),
        f"Lists of {rule.length:,} for {len(rows):,} users",
        "Ask for fewer, or stream them to Parquet parts.",
    )

    def table(blocks: list[tuple[Array, Array]], rows: Array) -> pd.DataFrame:
        own = fitted.data.links.rows.take(rows) if options.keep_seen else None
        return _list_table(fitted, *_joined(blocks), rows, own)

    with on_cluster(client):
        if entries <= part_rows:
            blocks = fitted.lists(rows, rule, is_local=client is None)
        else:  # a method's own way may hold every list at once
            blocks = fitted.map_scores(rule.best, rows, "Recommending", is_local=client is None)
        no_lists = rule.finish(rule.start(0))
        part = [no_lists]
        first = done = 0
        for items, scores in blocks:
            part.append((items, scores))
            done += len(items)
            if (done - first) * rule.length >= part_rows and done < len(rows):
                with on_this_machine():  # the caller's own work, between parts
                    yield table(part, rows[first:done])
                part = [no_lists]
                first = done
    yield table(part, rows[first:])


def read_newcomer(
    fitted: Fitted, history: HistoryLike, attributes: OwnAttributes | None
) -> History:
    """A newcomer's history, with their attributes in its query."""
    read = read_history(fitted.data, history)
    if attributes is None:
        return read
    if not isinstance(attributes, Mapping | pd.Series):
        raise ParameterError("attributes must map names to values, such as {'age': 30}.")
    return read._replace(query=read.query._replace(terms=fitted.newcomer_terms(dict(attributes))))


def newcomer_table(fitted: Fitted, newcomer: History, options: ListOptions) -> pd.DataFrame:
    """The table of `Recommender.recommend_for`."""
    width = len(fitted.data.items)
    query, disliked = newcomer
    liked = query.links.indices
    hidden = one_row(disliked if options.keep_seen else np.append(liked, disliked), width)
    has_clues = len(liked) or query.terms is not None
    scores = as_rows(fitted.score(query)) if has_clues else Rows.empty(1, width)
    rule = _list_rule(fitted, hidden, options)
    return _list_table(fitted, *rule.best(scores, np.zeros(1, np.int64)), None, query.links)


def _joined(blocks: list[tuple[Array, Array]]) -> tuple[Array, Array]:
    items, scores = zip(*blocks, strict=True)
    return np.concatenate(items), np.concatenate(scores)


def _list_table(
    fitted: Fitted, items: Array, scores: Array, users: Array | None, own: Rows | None
) -> pd.DataFrame:
    """A row for each entry. A newcomer has no `users`, and lists without repeats need no `own`."""
    data = fitted.data
    row, place = np.nonzero(items >= 0)
    listed = items[row, place]
    score = scores[row, place]
    columns: dict[str, Any] = {} if users is None else {"user": data.users.take(users[row])}
    columns |= {"rank": place + 1, "item": data.items.take(listed), "score": score}
    sources = np.zeros(len(score), np.intp)
    if own is not None and fitted.scores_repeats():
        sources[own.holds(items)[row, place]] = 1
    sources[score == 0] = 2
    columns["source"] = pd.Index([fitted.source, "repeat", "popular"]).take(sources)
    if data.labels is not None:
        columns["label"] = data.labels.array.take(listed)
    return pd.DataFrame(columns, copy=False)
