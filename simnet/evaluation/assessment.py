"""One model on one split: every metric from one pass over its scores."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from simnet import splits
from simnet._engine.kernels.held_out_ranks import rank_tests
from simnet._engine.rows import Rows
from simnet._engine.top_n import ListRule
from simnet._runtime.blocks import on_cluster
from simnet._runtime.memory import require_memory
from simnet._typing import Array
from simnet.errors import ParameterError, SimnetWarning, check_count
from simnet.evaluation.metrics import METRICS, Outcome
from simnet.interactions.data import Interactions
from simnet.interactions.ids import Id, locate_one
from simnet.networks.given import knows_other_links
from simnet.recommenders.base import Recommender, fitted_state, needs_a_graph
from simnet.recommenders.fitted import Fitted
from simnet.recommenders.methods import Method, as_model

Lengths = int | Iterable[int]
_OWN_GRAPH_ADVICE = (
    "Build the graph from the training part, fit on that part, and call "
    "evaluate(model, train, test)."
)


def list_lengths(n: Lengths) -> list[int]:
    """One list length or several, checked."""
    lengths = [check_count("n", each) for each in (n if isinstance(n, Iterable) else [n])]
    if not lengths:
        raise ParameterError("Give at least one list length n.")
    return list(dict.fromkeys(lengths))


@dataclass(frozen=True)
class _Judge:
    """Turns a block of scores into its users' lists and their test links' ranks.

    Ties fall at random, as in the papers, unless the model has nothing to say of the items.
    Those lists are topped up with popular items, as `recommend` serves them.
    """

    shuffled: ListRule
    served: ListRule
    test: Rows
    has_no_link: Array
    popularity: Array
    tops_up: bool = True

    @classmethod
    def of(cls, fitted: Fitted, test: Rows, length: int, seed: int) -> _Judge:
        links = fitted.data.links.rows
        popularity = fitted.popularity()
        return cls(
            shuffled=ListRule.shuffled(length, links, seed),
            served=ListRule.popular_first(length, links, popularity, np.ones(links.width, bool)),
            test=test,
            has_no_link=links.lengths == 0,
            popularity=popularity,
        )

    def __call__(self, scores: Rows, users: Array) -> tuple[Array, Array, bool]:
        lists, listed_scores = self.shuffled.best(scores, users)
        ranks = self._ranks(scores, users)
        has_scores = bool(listed_scores[lists >= 0].any() or scores.data.any())
        if not self.tops_up:
            return lists, ranks, has_scores
        rows = np.flatnonzero(self.has_no_link[users] | (listed_scores == 0).any(axis=1))
        if len(rows):
            lists[rows] = self.served.best(scores.take(rows), users[rows])[0]
        self._rank_by_popularity(scores, users, ranks)
        return lists, ranks, has_scores

    def _ranks(self, scores: Rows, users: Array) -> Array:
        train = self.shuffled.hidden.take(users)
        test = self.test.take(users)
        ranks = np.empty((4, test.size))
        role = np.zeros(test.width, np.int32)
        rank_tests(scores, train, test, role, np.empty(test.width + 1), ranks)
        return ranks

    def _rank_by_popularity(self, scores: Rows, users: Array, ranks: Array) -> None:
        """For a user with no link and no score, the order served is that of popularity."""
        tested = self.test.indptr[users + 1] - self.test.indptr[users]
        rows = np.flatnonzero(self.has_no_link[users] & (tested > 0))
        rows = rows[~scores.take(rows).to_dense().any(axis=1)] if len(rows) else rows
        if len(rows):
            popular = Rows.from_dense(np.tile(self.popularity.astype(np.float64), (len(rows), 1)))
            is_theirs = np.isin(np.arange(len(users)), rows).repeat(tested)
            ranks[1:3, is_theirs] = self._ranks(popular, users[rows])[1:3]


def _degree_bands(degrees: Array) -> pd.Categorical:
    """Bands 0, 1, 2-3, 4-7, 8-15 and so on."""
    bands = np.frexp(degrees)[1]
    names = ["0", "1"] + [f"{2 ** (b - 1)}-{2**b - 1}" for b in range(2, int(bands.max()) + 1)]
    return pd.Categorical.from_codes(bands, names, ordered=True)


class Assessment:
    """The results of `assess`. Methods that take `n` use the longest list by default."""

    def __init__(
        self,
        model: Recommender,
        test: Interactions,
        lengths: list[int],
        seed: int,
        *,
        is_local: bool = True,
    ) -> None:
        self.model = model
        self.lengths = lengths
        _refuse_a_leak(model)
        fitted = fitted_state(model)
        train = model.data
        tested = test.links.rows
        judge = _Judge.of(fitted, tested, max(lengths), check_count("seed", seed, 0))
        users = np.arange(len(train.users), dtype=np.int64)
        entries = len(users) * judge.served.length
        require_memory(48 * entries, "Lists this long", "Give a smaller n.")
        blocks = list(fitted.map_scores(judge, users, "Evaluating", is_local=is_local))
        if not any(has_scores for *_, has_scores in blocks):
            # A method that scores nothing at all must not pass for the popular list.
            judge = replace(judge, tops_up=False)
            blocks = list(fitted.map_scores(judge, users, "Evaluating", is_local=is_local))
        lists = np.concatenate([lists for lists, *_ in blocks])
        self._scores, *ranks = np.concatenate([ranks for _, ranks, _ in blocks], axis=1)
        degrees = train.links.rows.lengths, train.links.columns.lengths
        self._whole = Outcome(max(lengths), tested, *degrees, lists, tested.holds(lists), *ranks)

    def __repr__(self) -> str:
        return f"Assessment of {self.model.name}\n{self.metrics().T.to_string()}"

    def outcome(self, n: int | None = None) -> Outcome:
        """The lists and ranks as arrays, from which metrics are computed."""
        whole = self._whole
        if n is not None and check_count("n", n) > whole.n:
            raise ParameterError(f"Lists were made up to n={whole.n}. Assess again with n={n}.")
        return replace(whole, n=n or whole.n, lists=whole.lists[:, :n], hits=whole.hits[:, :n])

    def metrics(self) -> pd.DataFrame:
        """Every metric, with one row for each list length."""
        outcomes = [self.outcome(n) for n in self.lengths]
        table = {name: list(map(metric.overall, outcomes)) for name, metric in METRICS.items()}
        return pd.DataFrame(table, pd.Index(self.lengths, name="n"))

    def _grouped(self, outcome: Outcome, groups: dict[str, Any]) -> pd.DataFrame:
        """Each metric averaged within groups, given for the things that it is measured over."""
        columns = {}
        for name, metric in METRICS.items():
            if metric.over in groups:
                values = pd.Series(metric.values(outcome).ravel())
                columns[name] = values.groupby(groups[metric.over], observed=True).agg(
                    metric.average
                )
        return pd.DataFrame(columns)

    def _by_user_group(self, outcome: Outcome, of_user: Any) -> pd.DataFrame:
        links, entries = (
            of_user.repeat(outcome.test.lengths),
            of_user.repeat(outcome.lists.shape[1]),
        )
        return self._grouped(outcome, {"users": of_user, "links": links, "entries": entries})

    def per_user(self, n: int | None = None) -> pd.DataFrame:
        """Each user's metrics; NaN where one needs a test link and the user has none."""
        outcome, users = self.outcome(n), self.model.data.users
        table = self._by_user_group(outcome, np.arange(len(users))).sort_index()
        table.insert(0, "test_links", outcome.test.lengths)
        table.insert(0, "degree", outcome.user_degrees)
        return table.set_axis(users.rename("user"))

    def per_link(self, n: int | None = None) -> pd.DataFrame:
        """Each test link's score, its ranks, its z-score and whether the list has it."""
        outcome, data = self.outcome(n), self.model.data
        users, items = outcome.test.row_numbers(), outcome.test.indices
        table = data.item_frame(
            items,
            score=self._scores,
            rank=outcome.control_rank,
            candidate_rank=outcome.candidate_rank,
            z=outcome.z,
            hit=self._listed_links(outcome),
        )
        table.insert(0, "user", data.users.take(users))
        return table

    @staticmethod
    def _listed_links(outcome: Outcome) -> Array:
        listed = np.zeros(outcome.test.size, bool)
        listed[outcome.test.places(outcome.lists)[outcome.hits]] = True
        return listed

    def by_user_degree(self, n: int | None = None) -> pd.DataFrame:
        """The metrics within bands of the users' training degree."""
        outcome = self.outcome(n)
        bands = _degree_bands(outcome.user_degrees)
        table = self._by_user_group(outcome, bands).sort_index()
        table.insert(0, "users", bands.value_counts())
        return table.rename_axis("user_degree")

    def by_item_degree(self, n: int | None = None) -> pd.DataFrame:
        """Ranks, coverage and the share of test links found, within bands of item degree."""
        outcome = self.outcome(n)
        bands = _degree_bands(outcome.item_degrees)
        of_link = bands[outcome.test.indices]
        table = self._grouped(outcome, {"items": bands, "links": of_link}).sort_index()
        table["found"] = (
            pd.Series(self._listed_links(outcome)).groupby(of_link, observed=True).mean()
        )
        table.insert(0, "test_links", of_link.value_counts())
        table.insert(0, "items", bands.value_counts())
        return table.rename_axis("item_degree")

    def rank_shares(self, top: int = 100) -> pd.DataFrame:
        """The share of test items at each rank, and up to it (Gan's Fig. 2)."""
        ranks = np.ceil(self._whole.control_rank).astype(np.int64)
        counts = np.bincount(ranks, minlength=check_count("top", top) + 1)[1 : top + 1]
        shares = counts / len(ranks)
        return pd.DataFrame(
            {"rank": np.arange(top) + 1, "share": shares, "cumulative": shares.cumsum()}
        )

    def user_scores(self, user: Id) -> pd.DataFrame:
        """One user's candidates, with their ``score`` and whether each is a ``test`` item."""
        data = self.model.data
        at = locate_one(data.users, user, "user")
        items = np.setdiff1d(np.arange(len(data.items)), data.links.rows.row(at))
        scores = self.model.scores([user]).to_numpy()[0, items]
        return data.item_frame(items, score=scores, test=np.isin(items, self._whole.test.row(at)))


def _same_links(first: Interactions, second: Interactions) -> bool:
    return first is second or (
        first.users.equals(second.users)
        and first.items.equals(second.items)
        and all(map(np.array_equal, first.links.rows[:2], second.links.rows[:2]))
    )


def refuse_given_networks(model: Recommender) -> None:
    """A graph that was built from other links may have seen the test links."""
    if needs_a_graph(model):
        raise ParameterError(
            f"This {model.name} needs a graph of yours, and is not fitted on this training part. "
            f"A graph from other data may have seen the test links. {_OWN_GRAPH_ADVICE}"
        )


def _refuse_a_leak(model: Recommender) -> None:
    layers = fitted_state(model).layers()
    if any(
        layer.network is not None and knows_other_links(layer.network, model.data, kind)
        for kind, layer in layers.items()
    ):
        raise ParameterError(
            f"This {model.name}'s graph was built from more links than the training part has, so "
            f"it may have seen the test links. {_OWN_GRAPH_ADVICE} If it comes from unrelated "
            "data, delete its nodes' attribute 'links'."
        )


def note_short_catalogue(lengths: list[int], data: Interactions) -> None:
    """Warn if a list would hold every item."""
    if max(lengths) >= len(data.items):
        message = (
            f"Lists of {max(lengths):,} hold all the {len(data.items):,} items, so only the "
            "metrics of rank tell methods apart. Give a smaller n."
        )
        warnings.warn(message, SimnetWarning, stacklevel=4)


def assess(
    method: Method,
    train: Interactions,
    test: Interactions,
    n: Lengths = 20,
    *,
    seed: int = 0,
    client: Any = None,
) -> Assessment:
    """Fit `method` on `train` and rank the links of `test`, for every view of the results.

    A model that is already fitted on `train` keeps its networks, edited or not. Any other is
    copied, so the model that you pass never changes. `seed` orders ties.
    """
    model, lengths = as_model(method), list_lengths(n)
    whole_train, whole_test = splits.given(train, test)
    note_short_catalogue(lengths, whole_train)
    with on_cluster(client):
        if not (model.is_fitted and _same_links(model.data, whole_train)):
            if not (model.is_fitted and _same_links(model.data, train)):
                refuse_given_networks(model)
            model = model.with_settings().fit(whole_train, **model.given_networks)
        return Assessment(model, whole_test, lengths, seed, is_local=client is None)


def evaluate(
    method: Method,
    train: Interactions,
    test: Interactions,
    n: Lengths = 20,
    *,
    seed: int = 0,
    client: Any = None,
) -> pd.Series | pd.DataFrame:
    """Every metric of `method`, fitted on `train`, against `test`. See `assess`.

    One list length `n` gives a Series; several give a DataFrame with a row for each.
    """
    result = assess(method, train, test, n, seed=seed, client=client)
    table = result.metrics()
    return table if isinstance(n, Iterable) else table.iloc[0].rename(result.model.name)
