"""One model on one split, and every view of its results."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from simnet._typing import Array
from simnet.errors import ParameterError, check_count
from simnet.evaluation.choosing import with_directions
from simnet.evaluation.estimates import Tally, check_confidence
from simnet.evaluation.groups import Groups, attribute_groups, attribute_values, degree_bands
from simnet.evaluation.judging import hidden_links, judged
from simnet.evaluation.leaks import refuse_a_leak
from simnet.evaluation.metrics import Metric
from simnet.evaluation.outcome import Outcome
from simnet.interactions.data import Interactions
from simnet.interactions.ids import Id, locate_one
from simnet.recommenders.base import Recommender, fitted_state

Lengths = int | Iterable[int]


def list_lengths(n: Lengths) -> list[int]:
    """One list length or several, checked."""
    lengths = [check_count("n", each) for each in (n if isinstance(n, Iterable) else [n])]
    if not lengths:
        raise ParameterError("Give at least one list length n.")
    return list(dict.fromkeys(lengths))


def _listed_links(outcome: Outcome) -> Array:
    """Whether each test link's item is in its user's list."""
    listed = np.zeros(outcome.test.size, bool)
    listed[outcome.test.places(outcome.lists)[outcome.hits]] = True
    return listed


class Assessment:
    """The results of one model on one split, which `assess` makes.

    Attributes
    ----------
    model : Recommender
        The model, fitted on the training part.
    lengths : list of int
        The list lengths that were asked for.

    Examples
    --------
    >>> import simnet as sn
    >>> result = sn.assess("rwnn", *sn.splits.holdout(sn.datasets.sample()), n=[5, 20])
    >>> result.model.name, result.lengths
    ('rwnn', [5, 20])
    """

    def __init__(
        self,
        model: Recommender,
        test: Interactions,
        lengths: list[int],
        seed: int,
        metrics: list[Metric],
        *,
        is_local: bool = True,
    ) -> None:
        refuse_a_leak(model)
        self.model = model
        self.lengths = lengths
        self._test = test
        self._seed = check_count("seed", seed, 0)
        self._metrics = metrics
        self._whole = self._judged(any(metric.needs_ranks for metric in metrics), is_local)

    def _judged(self, with_ranks: bool, is_local: bool = True) -> Outcome:
        fitted = fitted_state(self.model)
        n = max(self.lengths)
        return judged(fitted, self._test, n, self._seed, with_ranks=with_ranks, is_local=is_local)

    def _outcome(self, n: int | None = None, *, with_ranks: bool = False) -> Outcome:
        """The outcome at one list length. Ranks that no metric needed are found now."""
        if n is not None and check_count("n", n) > self._whole.n:
            raise ParameterError(
                f"Lists were made up to n={self._whole.n}. Assess again with n={n}."
            )
        whole = self._whole
        if with_ranks and whole.found_ranks is None:
            whole = self._judged(with_ranks=True)
        return whole.cut(n or whole.n)

    def _table(self, rows: list[dict[str, float]]) -> pd.DataFrame:
        values = np.array([list(row.values()) for row in rows])
        table = pd.DataFrame(values, pd.Index(self.lengths, name="n"), list(rows[0]))
        return with_directions(table, self._metrics)

    def _within(self, outcome: Outcome, groups: Groups, counted: dict[str, Array]) -> pd.DataFrame:
        """For each group of users, the sums of some `counted` values, and then the metrics."""
        columns = {name: groups.sums(values).astype(np.int64) for name, values in counted.items()}
        for metric in self._metrics:
            if metric.over != "items":
                columns[metric.name] = groups.metric(metric, outcome)
        return with_directions(pd.DataFrame(columns, groups.names), self._metrics)

    def __repr__(self) -> str:
        return f"Assessment of {self.model.name}\n{self.metrics().T.to_string()}"

    def metrics(self) -> pd.DataFrame:
        """The metrics at each list length.

        Returns
        -------
        DataFrame
            A row for each ``n``, and a column for each metric.

        Examples
        --------
        >>> import simnet as sn
        >>> split = sn.splits.holdout(sn.datasets.sample())
        >>> sn.assess("rwnn", *split, n=[5, 20], metrics=["ndcg", "map"]).metrics().shape
        (2, 2)
        """
        outcomes = map(self._outcome, self.lengths)
        return self._table(
            [{each.name: each.overall(outcome) for each in self._metrics} for outcome in outcomes]
        )

    def confidence_intervals(self, confidence: float = 0.95) -> pd.DataFrame:
        """The metrics, each with the interval that other users like these would give.

        Parameters
        ----------
        confidence : float, default 0.95
            The level of the intervals.

        Returns
        -------
        DataFrame
            A row for each ``n``. Each metric that is a mean over users, their test links or their
            lists is followed by ``<metric>_low`` and ``<metric>_high``.

        Examples
        --------
        >>> import simnet as sn
        >>> result = sn.assess("rwnn", *sn.splits.holdout(sn.datasets.sample()), metrics="ndcg")
        >>> list(result.confidence_intervals())
        ['ndcg', 'ndcg_low', 'ndcg_high']
        """
        confidence = check_confidence(confidence)
        rows = []
        for outcome in map(self._outcome, self.lengths):
            row: dict[str, float] = {}
            for metric in self._metrics:
                row |= Tally.of(metric, outcome).with_interval(metric, confidence)
            rows.append(row)
        return self._table(rows)

    def per_user(self, n: int | None = None) -> pd.DataFrame:
        """Each user's metrics.

        Parameters
        ----------
        n : int, optional
            The list length. By default the longest.

        Returns
        -------
        DataFrame
            By ``user``: the training ``degree``, the number of ``test_links``, and the metrics.
            One that needs a test link is NaN for a user who has none.

        Examples
        --------
        >>> import simnet as sn
        >>> result = sn.assess("rwnn", *sn.splits.holdout(sn.datasets.sample()), metrics="ndcg")
        >>> list(result.per_user())
        ['degree', 'test_links', 'ndcg']
        """
        outcome = self._outcome(n)
        users = self.model.data.users
        each_alone = Groups(np.arange(len(users)), np.arange(len(users)), users.rename("user"))
        counted = {"degree": outcome.user_degrees, "test_links": outcome.test.lengths}
        return self._within(outcome, each_alone, counted)

    def per_link(self, n: int | None = None) -> pd.DataFrame:
        """How each test link fared.

        Parameters
        ----------
        n : int, optional
            The list length. By default the longest.

        Returns
        -------
        DataFrame
            ``user``, ``item``, the ``score``, the ``rank`` among the user's controls, the
            ``candidate_rank``, the ``z`` score, and whether the list has the item: ``hit``.

        Examples
        --------
        >>> import simnet as sn
        >>> train, test = sn.splits.holdout(sn.datasets.sample())
        >>> len(sn.assess("rwnn", train, test).per_link()) == test.n_links
        True
        """
        outcome = self._outcome(n, with_ranks=True)
        data = self.model.data
        table = data.item_frame(
            outcome.test.indices,
            score=outcome.ranks.score,
            rank=outcome.ranks.among_controls,
            candidate_rank=outcome.ranks.among_candidates,
            z=outcome.ranks.z,
            hit=_listed_links(outcome),
        )
        table.insert(0, "user", data.users.take(outcome.users_of("links")))
        return table

    def by_user_degree(self, n: int | None = None) -> pd.DataFrame:
        """The metrics within bands of the users' training degree: 0, 1, 2-3, 4-7 and so on.

        Parameters
        ----------
        n : int, optional
            The list length. By default the longest.

        Returns
        -------
        DataFrame
            By ``user_degree``: the number of ``users``, and the metrics.

        Examples
        --------
        >>> import simnet as sn
        >>> result = sn.assess("rwnn", *sn.splits.holdout(sn.datasets.sample()))
        >>> int(result.by_user_degree()["users"].sum())
        400
        """
        outcome = self._outcome(n)
        bands = degree_bands(outcome.user_degrees)
        names = pd.CategoricalIndex(bands.categories, dtype=bands.dtype, name="user_degree")
        groups = Groups(np.arange(len(bands)), bands.codes, names)
        return self._within(outcome, groups, {"users": np.ones(len(bands))})

    def by_attribute(
        self,
        attribute: str | pd.Series | Mapping[Any, Any],
        n: int | None = None,
        *,
        bins: int | list[Any] | None = None,
    ) -> pd.DataFrame:
        """The metrics within the groups of users that an attribute makes.

        Parameters
        ----------
        attribute : str, Series or dict
            The name of one of the data's ``user_attributes``, or values by user id. A user whose
            value is a list counts in each of its groups.
        n : int, optional
            The list length. By default the longest.
        bins : int or list, optional
            Cut numbers or dates into so many bands of about equal size, or into bands that start
            at these values. Over 25 distinct ones are cut into 5 by default.

        Returns
        -------
        DataFrame
            By group: the number of ``users``, how many of them have a test link
            (``tested_users``), and the metrics. Users with no value come last, as "(missing)".

        Examples
        --------
        >>> import simnet as sn
        >>> data = sn.datasets.sample()
        >>> plan = {user: "free" if user % 4 else "paid" for user in data.users}
        >>> data = data.with_attributes(users={"plan": plan})
        >>> result = sn.assess("rwnn", *sn.splits.holdout(data), metrics="ndcg")
        >>> result.by_attribute("plan")["users"].to_dict()
        {'free': 300, 'paid': 100}
        """
        outcome = self._outcome(n)
        users = self.model.data.users
        values = attribute_values(attribute, self.model.data)
        groups = attribute_groups(values, users, bins)
        counted = {"users": np.ones(len(users)), "tested_users": outcome.test.lengths > 0}
        return self._within(outcome, groups, counted).rename_axis(values.name or "group")

    def by_item_degree(self, n: int | None = None) -> pd.DataFrame:
        """Ranks, coverage and hits within bands of the items' training degree.

        Parameters
        ----------
        n : int, optional
            The list length. By default the longest.

        Returns
        -------
        DataFrame
            By ``item_degree``: the number of ``items`` and of ``test_links``, the metrics that are
            measured over those, and the share of the test links that lists ``found``.

        Examples
        --------
        >>> import simnet as sn
        >>> result = sn.assess("rwnn", *sn.splits.holdout(sn.datasets.sample()))
        >>> int(result.by_item_degree()["items"].sum())
        300
        """
        outcome = self._outcome(n)
        bands = degree_bands(outcome.item_degrees)
        of_link = bands[outcome.test.indices]
        columns = {"items": bands.value_counts(), "test_links": of_link.value_counts()}
        groups = {"items": bands, "links": of_link}
        for metric in self._metrics:
            if metric.over in groups:
                values = pd.Series(metric.values(outcome))
                by_band = values.groupby(groups[metric.over], observed=False)
                columns[metric.name] = by_band.agg(metric.average)
        columns["found"] = pd.Series(_listed_links(outcome)).groupby(of_link, observed=False).mean()
        return pd.DataFrame(columns).rename_axis("item_degree")

    def rank_shares(self, top: int = 100) -> pd.DataFrame:
        """The share of test items at each rank among their users' controls: Gan's Fig. 2.

        Parameters
        ----------
        top : int, default 100
            The last rank to give.

        Returns
        -------
        DataFrame
            Each ``rank``, its ``share``, and the ``cumulative`` share up to it.

        Examples
        --------
        >>> import simnet as sn
        >>> result = sn.assess("rwnn", *sn.splits.holdout(sn.datasets.sample()))
        >>> result.rank_shares(3)["rank"].tolist()
        [1, 2, 3]
        """
        top = check_count("top", top)
        ranks = np.ceil(self._outcome(with_ranks=True).ranks.among_controls).astype(np.int64)
        shares = np.bincount(ranks, minlength=top + 1)[1 : top + 1] / len(ranks)
        return pd.DataFrame(
            {"rank": np.arange(top) + 1, "share": shares, "cumulative": shares.cumsum()}
        )

    def user_scores(self, user: Id) -> pd.DataFrame:
        """The scores of one user's candidates.

        Parameters
        ----------
        user : id
            The user.

        Returns
        -------
        DataFrame
            Each candidate ``item``, its ``score``, and whether it is a ``test`` item.

        Examples
        --------
        >>> import simnet as sn
        >>> train, test = sn.splits.holdout(sn.datasets.sample())
        >>> scores = sn.assess("rwnn", train, test).user_scores(42)
        >>> bool(scores["test"].sum() == test.user_degrees[42])
        True
        """
        data = self.model.data
        at = locate_one(data.users, user, "user")
        hidden = hidden_links(data, self._test).row(at)
        items = np.setdiff1d(np.flatnonzero(self._whole.is_ranked), hidden)
        scores = self.model.scores([user]).to_numpy()[0, items]
        return data.item_frame(items, score=scores, test=np.isin(items, self._whole.test.row(at)))


def link_ranks(assessment: Assessment) -> Array:
    """Two rows: the position of each test link's user, and its rank among that user's controls."""
    outcome = assessment._outcome(with_ranks=True)
    return np.stack([outcome.users_of("links"), outcome.ranks.among_controls])


def overall(assessment: Assessment, metric: Metric) -> float:
    """One metric, at the longest list length."""
    return metric.overall(assessment._outcome())


def tallies(assessment: Assessment) -> dict[tuple[int, str], Tally]:
    """The tally of each list length and metric."""
    return {
        (n, metric.name): Tally.of(metric, assessment._outcome(n))
        for n in assessment.lengths
        for metric in assessment._metrics
    }
