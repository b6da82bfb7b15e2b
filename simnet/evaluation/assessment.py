"""One model on one split, and every view of its results."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from simnet._typing import Array
from simnet.errors import InputError, ParameterError, check_count
from simnet.evaluation.choosing import with_directions
from simnet.evaluation.estimates import Tally, check_confidence
from simnet.evaluation.judging import judged
from simnet.evaluation.leaks import refuse_a_leak
from simnet.evaluation.metrics import Metric
from simnet.evaluation.outcome import Outcome
from simnet.interactions.data import Interactions
from simnet.interactions.ids import Id, find, locate_one
from simnet.recommenders.base import Recommender, fitted_state

Lengths = int | Iterable[int]
# A numeric attribute with more distinct values than this is cut into bands.
_MOST_NUMBERS = 25
_DEFAULT_BINS = 5


def list_lengths(n: Lengths) -> list[int]:
    """One list length or several, checked."""
    lengths = [check_count("n", each) for each in (n if isinstance(n, Iterable) else [n])]
    if not lengths:
        raise ParameterError("Give at least one list length n.")
    return list(dict.fromkeys(lengths))


def _degree_bands(degrees: Array) -> pd.Categorical:
    """Bands 0, 1, 2-3, 4-7, 8-15 and so on."""
    bands = np.frexp(degrees)[1]
    wide = [f"{2 ** (band - 1)}-{2**band - 1}" for band in range(2, int(bands.max()) + 1)]
    return pd.Categorical.from_codes(bands, ["0", "1", *wide], ordered=True)


def _listed_links(outcome: Outcome) -> Array:
    """Whether each test link's item is in its user's list."""
    listed = np.zeros(outcome.test.size, bool)
    listed[outcome.test.places(outcome.lists)[outcome.hits]] = True
    return listed


def _by_position(attribute: pd.Series, users: pd.Index) -> pd.Series:
    """The values of an attribute, indexed by the positions of their users."""
    positions = find(users, attribute.index)
    if (positions < 0).all():
        raise InputError("No id of the attribute is a user's. Index it by the users' ids.")
    values = attribute.set_axis(positions)[positions >= 0].dropna()
    if not values.index.is_unique:
        raise InputError("The attribute has two values for one user. Give a list as one value.")
    return values


def _groups(values: pd.Series, bins: int | list[float] | None) -> pd.Series:
    """Each user's group, or groups if the value is a list. Numbers may be cut into bands."""
    is_numeric = values.dtype.kind in "iuf"
    if bins is None and is_numeric and values.nunique() > _MOST_NUMBERS:
        bins = _DEFAULT_BINS
    if bins is None:
        return values.explode().dropna() if values.dtype == object else values
    if not is_numeric:
        raise ParameterError("Only an attribute of numbers can be cut into bins.")
    if isinstance(bins, Iterable):
        starts = np.array(list(bins), float)
    else:
        shares = np.linspace(0, 1, check_count("bins", bins) + 1)[1:-1]
        starts = values.quantile(shares, interpolation="higher").to_numpy(float)
    band = np.searchsorted(np.unique(starts), values.to_numpy(float), side="right")
    spans = values.groupby(band).agg(["min", "max"])
    names = [
        f"{low:g}" if low == high else f"{low:g} to {high:g}" for low, high in spans.to_numpy()
    ]
    codes = spans.index.get_indexer(band)
    return pd.Series(pd.Categorical.from_codes(codes, names, ordered=True), values.index)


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
        return with_directions(pd.DataFrame(rows, pd.Index(self.lengths, name="n")), self._metrics)

    def _grouped(self, outcome: Outcome, groups: Mapping[str, Any]) -> pd.DataFrame:
        """Each metric within groups, given for the things that it is measured over."""
        columns = {}
        for metric in self._metrics:
            if metric.over in groups:
                values = pd.Series(metric.values(outcome).ravel())
                by_group = values.groupby(groups[metric.over], observed=True)
                columns[metric.name] = by_group.agg(metric.average)
        return pd.DataFrame(columns)

    def _by_user_group(self, outcome: Outcome, groups: pd.Series) -> pd.DataFrame:
        """Each metric within groups of users. `groups` is indexed by the users' positions."""
        sizes = groups.groupby(groups, observed=True).size()
        table = sizes.to_frame("users")
        for metric in self._metrics:
            if metric.over != "items":
                values = pd.Series(metric.values(outcome).ravel(), outcome.users_of(metric.over))
                # A join, as a user may be in no group or in several.
                rows = values.to_frame("value").join(groups.rename("group"), how="inner")
                by_group = rows.groupby("group", observed=True)["value"]
                table[metric.name] = by_group.agg(metric.average)
        return table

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
        table = pd.DataFrame({"degree": outcome.user_degrees, "test_links": outcome.test.lengths})
        owners = {over: outcome.users_of(over) for over in ("users", "links", "entries")}
        return table.join(self._grouped(outcome, owners)).set_axis(users.rename("user"))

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
        bands = pd.Series(_degree_bands(outcome.user_degrees))
        return self._by_user_group(outcome, bands).rename_axis("user_degree")

    def by_attribute(
        self,
        attribute: pd.Series | Mapping[Any, Any],
        n: int | None = None,
        *,
        bins: int | list[float] | None = None,
    ) -> pd.DataFrame:
        """The metrics within the groups of users that an attribute makes.

        Parameters
        ----------
        attribute : Series or dict
            Values by user id. A user whose value is a list counts in each of its groups.
        n : int, optional
            The list length. By default the longest.
        bins : int or list of float, optional
            Cut numbers into so many bands of about equal size, or into bands that start at these
            values. Numbers with over 25 distinct values are cut into 5 by default.

        Returns
        -------
        DataFrame
            By group: the number of ``users``, how many of them have a test link
            (``tested_users``), and the metrics. Users with no value come last, as "(missing)".

        Examples
        --------
        >>> import simnet as sn
        >>> data = sn.datasets.sample()
        >>> result = sn.assess("rwnn", *sn.splits.holdout(data), metrics="ndcg")
        >>> plan = {user: "free" if user % 4 else "paid" for user in data.users}
        >>> result.by_attribute(plan)["users"].to_dict()
        {'free': 300, 'paid': 100}
        """
        outcome = self._outcome(n)
        users = self.model.data.users
        if not isinstance(attribute, pd.Series | Mapping):
            raise ParameterError("Give the attribute as a Series or a dict, by user id.")
        values = pd.Series(attribute)
        groups = _groups(_by_position(values, users), bins).astype("category")
        groups = groups[~groups.reset_index(name="group").duplicated().to_numpy()]
        missing = np.setdiff1d(np.arange(len(users)), groups.index)
        if len(missing):
            kinds = pd.CategoricalDtype([*groups.cat.categories, "(missing)"])
            groups = pd.concat([groups.astype(kinds), pd.Series("(missing)", missing, kinds)])
        table = self._by_user_group(outcome, groups)
        is_tested = outcome.test.lengths[groups.index] > 0
        table.insert(1, "tested_users", groups[is_tested].value_counts())
        return table.rename_axis(values.name or "group")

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
        bands = _degree_bands(outcome.item_degrees)
        of_link = bands[outcome.test.indices]
        table = pd.DataFrame({"items": bands.value_counts(), "test_links": of_link.value_counts()})
        table = table[table["items"] > 0]
        for name, column in self._grouped(outcome, {"items": bands, "links": of_link}).items():
            table[name] = column
        table["found"] = pd.Series(_listed_links(outcome)).groupby(of_link, observed=True).mean()
        return table.rename_axis("item_degree")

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
        items = np.setdiff1d(np.arange(len(data.items)), data.links.rows.row(at))
        scores = self.model.scores([user]).to_numpy()[0, items]
        return data.item_frame(items, score=scores, test=np.isin(items, self._whole.test.row(at)))


def link_ranks(assessment: Assessment) -> Array:
    """Two rows: the position of each test link's user, and its rank among that user's controls."""
    outcome = assessment._outcome(with_ranks=True)
    return np.stack([outcome.users_of("links"), outcome.ranks.among_controls])


def tallies(assessment: Assessment) -> dict[tuple[int, str], Tally]:
    """The tally of each list length and metric."""
    return {
        (n, metric.name): Tally.of(metric, assessment._outcome(n))
        for n in assessment.lengths
        for metric in assessment._metrics
    }
