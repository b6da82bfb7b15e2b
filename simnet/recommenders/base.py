"""What every recommender does, built on one method that scores a block of users."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, fields
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar, cast

import numpy as np
import pandas as pd

from simnet._engine.kernels.lanes import LANES
from simnet._engine.products import Block, as_rows
from simnet._engine.rows import Rows
from simnet._engine.top_n import ListRule
from simnet._runtime.blocks import blas_threads, on_cluster, on_this_machine, run_blocks, spans
from simnet._runtime.files import PathLike
from simnet._runtime.memory import require_memory
from simnet._typing import Array
from simnet.errors import SimnetError, check_choice, check_count
from simnet.interactions.data import Interactions, check_data
from simnet.interactions.ids import Id, Ids, locate
from simnet.networks.graphs import (
    described_graph,
    edges_among,
    neighbor_table,
    row_of,
    similar_items,
    similar_users,
)
from simnet.recommenders.lists import joined, list_rule, list_table
from simnet.recommenders.query import Parts, Query, explanation_table

if TYPE_CHECKING:
    import networkx as nx

Result = TypeVar("Result")
State = dict[str, Any]
Score = Callable[[Query], Block]
_BYTES_PER_LIST_ENTRY = 120
# Up to this many scores, starting threads costs more than they save.
_THREADED_FROM = 200_000


@dataclass(eq=False, repr=False)
class Recommender:
    """A method with its settings, and once fitted, a model.

    A subclass is a dataclass of settings. It gives `_learn`, which returns what is worth
    saving, `_use`, which gets ready to score with that, `_score` and `_explain`.
    """

    # Whether scoring calls BLAS, which must then leave the threads to the blocks.
    _uses_blas: ClassVar[bool] = False
    _threaded: ClassVar[bool] = True
    _block_rows = LANES
    _source: ClassVar[str] = "network"

    def __post_init__(self) -> None:
        self.name = type(self).__name__
        self._data: Interactions | None = None
        self._state: State = {}
        self._had_network = False  # whether it is a copy of a model that was given a graph
        self._check()

    def __setattr__(self, name: str, value: Any) -> None:
        # What was learnt belongs to the old setting, so the model must be fitted again.
        if name in self.__dataclass_fields__ and getattr(self, name, None) != value:
            self.__dict__["_data"] = None
        super().__setattr__(name, value)

    def _check(self) -> None:
        """Refuse settings that are out of range."""

    def _learn(self, data: Interactions) -> State:
        return {}

    def _use(self, data: Interactions, state: State) -> None:
        """Derive whatever scoring needs from `state`."""

    def _score(self, query: Query) -> Block:
        raise NotImplementedError

    def _explain(self, query: Query, item: int) -> list[Parts]:
        raise SimnetError(f"{self.name} cannot explain its scores.")

    def edges(self, kind: str, at: Array) -> Rows | None:
        """The weights from the users or items at these rows to their neighbours, if it has any."""
        return None

    def _scorer(self, users: int) -> Score:
        """How to score this many users, for models with a quicker way when they are many."""
        return self._score

    @property
    def settings(self) -> dict[str, Any]:
        """The settings, by name."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def in_effect(self) -> dict[str, Any]:
        """The settings of the fitted model, with those that it chose itself filled in."""
        _ = self.data
        return self.settings | self._chosen()

    def _chosen(self) -> dict[str, Any]:
        return {}

    def with_settings(self, /, **changes: Any) -> Self:
        """An unfitted copy with some settings changed. A graph must be given to `fit` again."""
        for name in changes:
            check_choice(f"setting of {self.name}", name, self.settings)
        copy = type(self)(**self._changed(changes))
        copy.name, copy._had_network = self.name, self.has_given_network
        return copy

    def _changed(self, changes: dict[str, Any]) -> dict[str, Any]:
        return self.settings | changes

    @property
    def given_networks(self) -> dict[str, nx.Graph]:
        """The graphs that were handed to `fit`, as keywords that would hand them over again."""
        return {}

    @property
    def has_given_network(self) -> bool:
        """Whether it was fitted on a graph of the user's, or is an unfitted copy of such."""
        return self._had_network or any(name.startswith("given") for name in self._state)

    @property
    def knows_other_links(self) -> bool:
        """Whether a given graph was built from more links than the model was fitted on."""
        records = (self._state.get(name, {}) for name in ("given", "given_items"))
        return any(record.get("other_links") for record in records)

    @property
    def _is_directed(self) -> bool:
        return bool(self._state.get("given", {}).get("directed", False))

    @property
    def is_fitted(self) -> bool:
        return self._data is not None

    @property
    def data(self) -> Interactions:
        """The data that the model was fitted on."""
        if self._data is None:
            raise SimnetError(f"This {self.name} is not fitted yet. Call fit(data) first.")
        return self._data

    def __repr__(self) -> str:
        shown = [f"{name}={value!r}" for name, value in self.settings.items() if value is not None]
        fitted = f", fitted on {len(self.data.users):,} users" if self.is_fitted else ""
        return f"<{self.name}({', '.join(shown)}){fitted}>"

    def fit(self, data: Interactions, *, client: Any = None) -> Self:
        """Learn from `data`, and return the model itself."""
        return self._fit(data, client)

    def _fit(self, data: Interactions, client: Any, **given: Any) -> Self:
        self._check()
        with on_cluster(client):
            return self._adopt(data, self._learn(check_data(data), **given))

    def _adopt(self, data: Interactions, state: State) -> Self:
        self._data = None  # an interruption must not leave half of one fit with half of another
        self._use(data, state)
        self._data, self._state, self._had_network = data, state, False
        return self

    def map_scores(
        self, consume: Callable[[Rows, Array], Result], users: Array, label: str
    ) -> Iterator[Result]:
        """Yield ``consume(scores, rows)`` for block after block of the users at these rows."""
        tasks = [users[span] for span in spans(len(users), max(self._block_rows, 4 * LANES))]
        shared = (self.data, self._scorer(len(users)), consume, self._block_rows)
        threaded = self._threaded and len(users) * len(self.data.items) > _THREADED_FROM
        with blas_threads(1) if self._uses_blas else nullcontext():
            for results in run_blocks(_consume_blocks, shared, tasks, label, threaded=threaded):
                yield from results

    def _lists(self, users: Array, rule: ListRule) -> Iterator[tuple[Array, Array]]:
        return self.map_scores(rule.best, users, "Recommending")

    def _item_scores(self, item: int) -> Array:
        users = np.arange(len(self.data.users))
        return np.concatenate(list(self.map_scores(_Column(item), users, "Scoring")))

    def _rows_of(self, users: Ids | None) -> Array:
        if users is None:
            return np.arange(len(self.data.users), dtype=np.int64)
        return locate(self.data.users, users, "user")

    def recommend(
        self,
        users: Ids | None = None,
        n: int = 10,
        *,
        exclude: Ids | None = None,
        candidates: Ids | None = None,
        keep_seen: bool = False,
        client: Any = None,
    ) -> pd.DataFrame:
        """The best `n` items for one user, many, or all.

        Items that a user has rated are left out. `keep_seen` lets the liked ones back in, but
        never the disliked. `exclude` bars more items; `candidates` are the only ones allowed.

        The columns are ``user``, ``rank``, ``item``, ``score``, ``source`` and, if the data has
        labels, ``label``. Rows with a score of 0 top up the list: their source is "popular".
        """
        (table,) = self.recommend_in_parts(
            users,
            n,
            math.inf,
            exclude=exclude,
            candidates=candidates,
            keep_seen=keep_seen,
            client=client,
        )
        return table

    def recommend_in_parts(
        self,
        users: Ids | None,
        n: int,
        part_rows: float,
        *,
        exclude: Ids | None = None,
        candidates: Ids | None = None,
        keep_seen: bool = False,
        client: Any = None,
    ) -> Iterator[pd.DataFrame]:
        """The table of `recommend`, in parts of about `part_rows` rows."""
        data, rows = self.data, self._rows_of(users)
        hidden = data.rated.keep(~data.pairs.is_link) if keep_seen else data.rated
        rule = list_rule(self.data, n, hidden, exclude, candidates)
        what, way_out = (
            f"Lists of {rule.length:,} for {len(rows):,} users",
            "Ask for fewer, or stream them to Parquet parts.",
        )
        require_memory(
            _BYTES_PER_LIST_ENTRY * min(len(rows) * rule.length, part_rows), what, way_out
        )
        with on_cluster(client):
            whole = len(rows) * rule.length <= part_rows
            blocks = self._lists(rows, rule) if whole else Recommender._lists(self, rows, rule)
            lists, first, done = [rule.finish(rule.start(0))], 0, 0
            for block in blocks:
                lists.append(block)
                done += len(block[0])
                if (done - first) * rule.length >= part_rows and done < len(rows):
                    with on_this_machine():  # the caller's own work, between parts
                        yield list_table(self.data, self._source, *joined(lists), rows[first:done])
                    lists, first = lists[:1], done
        yield list_table(self.data, self._source, *joined(lists), rows[first:])

    def recommend_for(
        self,
        history: Ids,
        n: int = 10,
        *,
        exclude: Ids | None = None,
        candidates: Ids | None = None,
        keep_seen: bool = False,
    ) -> pd.DataFrame:
        """`recommend` for a newcomer who likes the items in `history`, with no refit."""
        query = Query.of_history(self.data, history)
        hidden = Rows.empty(1, query.links.width) if keep_seen else query.links
        rule = list_rule(self.data, n, hidden, exclude, candidates)
        scores = as_rows(self._score(query)) if query.links.size else hidden
        return list_table(self.data, self._source, *rule.best(scores, np.zeros(1, np.int64)), None)

    def lists_through(self, user: int, edges: Rows, n: int) -> tuple[Array, Array]:
        """The items and scores that the user at this row would get with each row of `edges`."""
        rule, lists = list_rule(self.data, n, self.data.rated, None, None), []
        for span in spans(edges.height, LANES):
            users = np.full(span.stop - span.start, user, np.int64)
            query = Query(
                self.data.links.rows.take(users),
                users,
                edges.take(np.arange(span.start, span.stop)),
            )
            lists.append(rule.best(as_rows(self._score(query)), users))
        return joined(lists)

    def scores(self, users: Ids | None = None) -> pd.DataFrame:
        """The raw scores of every item, seen or not, with one row for each user."""
        data, rows = self.data, self._rows_of(users)
        what = f"Scores of {len(rows):,} users for {len(data.items):,} items"
        require_memory(8 * len(rows) * len(data.items), what, "Ask for fewer users, or recommend.")
        table, done = np.empty((len(rows), len(data.items))), 0
        for block in self.map_scores(_dense, rows, "Scoring"):
            table[done : done + len(block)] = block
            done += len(block)
        return pd.DataFrame(
            table, data.users[rows].rename("user"), data.items.rename("item"), copy=False
        )

    def explain(self, user: Id, item: Id) -> pd.DataFrame:
        """Split a score into contributions, which add up to it.

        ``via`` is a neighbour or, where ``kind`` is "item", one of the user's own items. For a
        neighbour, ``has_item`` says whether they like the item themselves, ``shared`` counts
        the items that both like, ``shared_items`` lists them from the rarest, and ``titles``
        names the first three. For an item, ``titles`` is its title.
        """
        rows = self._rows_of([user])
        return self._explanation(Query.of_users(self.data, rows), item)

    def explain_for(self, history: Ids, item: Id) -> pd.DataFrame:
        """`explain` for a newcomer who likes the items in `history`."""
        return self._explanation(Query.of_history(self.data, history), item)

    def _explanation(self, query: Query, item: Id) -> pd.DataFrame:
        at = int(self.data.locate_items([item])[0])
        return explanation_table(self.data, query, at, self._explain(query, at))

    def audience(self, item: Id, n: int = 10) -> pd.DataFrame:
        """The `n` users with the highest scores for `item`, of those who have not rated it."""
        data, at = self.data, int(self.data.locate_items([item])[0])
        scores = self._item_scores(at).astype(np.float64)
        scores[data.pairs.user_at[data.pairs.item_at == at]] = 0
        best = np.argsort(-scores, kind="stable")[: check_count("n", n)]
        best = best[scores[best] > 0]
        ranks = np.arange(len(best)) + 1
        return pd.DataFrame({"rank": ranks, "user": data.users[best], "score": scores[best]})

    def similar_users(self, user: Id, n: int = 10) -> pd.DataFrame:
        """The user's strongest neighbours in the model's network; with none, by cosine."""
        return self._similar("user", user, n)

    def similar_items(self, item: Id, n: int = 10) -> pd.DataFrame:
        """The item's strongest neighbours in the model's item network; with none, by cosine."""
        return self._similar("item", item, n)

    def _similar(self, kind: str, wanted: Id, n: int) -> pd.DataFrame:
        at = row_of(self.data, kind, wanted)
        if (row := self.edges(kind, at)) is not None:
            return neighbor_table(self.data, kind, at, row, "weight").head(check_count("n", n))
        table = (similar_users if kind == "user" else similar_items)(self.data, wanted, n)
        return table.rename(columns={"similarity": "weight"})

    def graph(self) -> nx.Graph:
        """The user network that the model walks on, as a new graph."""
        raise SimnetError(f"{self.name} has no user network. Build one with user_network(data).")

    def neighborhood(self, user: Id) -> nx.Graph:
        """The part of `graph` among `user` and their neighbours, with weights and shared items."""
        data, center = self.data, self._rows_of([user])
        if (own := self.edges("user", center)) is None:
            return self.graph()  # raises
        members = np.union1d(center, own.indices)
        rows_of = cast(Callable[[Array], Rows], partial(self.edges, "user"))
        rows = edges_among(members, rows_of, directed=self._is_directed)
        record = {"center": data.users[center].tolist()[0]}
        return described_graph(
            data, "user", rows, None, record, directed=self._is_directed, members=members
        )

    def save(self, path: PathLike) -> None:
        """Write the model, with its data, to one file that `load` reads."""
        from simnet.recommenders.storage import save

        save(self, path)


def _consume_blocks(
    shared: tuple[Interactions, Score, Callable[[Rows, Array], Result], int], users: Array
) -> list[Result]:
    data, score, consume, height = shared
    blocks = (users[span] for span in spans(len(users), height))
    return [consume(as_rows(score(Query.of_users(data, rows))), rows) for rows in blocks]


def _dense(scores: Rows, _: Array) -> Array:
    return scores.to_dense()


@dataclass
class _Column:
    item: int

    def __call__(self, scores: Rows, _: Array) -> Array:
        return scores.column(self.item)
