"""Is one method better than another? Tests over users, and over folds."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from simnet._runtime.blocks import on_cluster
from simnet._typing import Array
from simnet.errors import ParameterError, check_choice
from simnet.evaluation.assessment import Assessment, Lengths, link_ranks, list_lengths, overall
from simnet.evaluation.choosing import Metrics, chosen_metrics, direction_of, metrics_in
from simnet.evaluation.estimates import Tally, check_confidence, is_mean_of_users
from simnet.evaluation.experiments import check_results
from simnet.evaluation.metrics import METRICS, Metric
from simnet.evaluation.p_values import holm, paired_p_value, rank_sum_p_value, sign_p_value
from simnet.evaluation.trials import (
    Data,
    Experiment,
    Methods,
    Trial,
    as_splits,
    method_trials,
    pooled_tallies,
)
from simnet.splits import Split

# The mark for a corrected p-value below each level: in Gan's table, and as most papers have it.
_GANS_MARKS = {"1e-8": "***", "0.1": "*"}
_USUAL_MARKS = {"0.001": "***", "0.01": "**", "0.05": "*"}


def _marked(claim: str, p_value: float, marks: dict[str, str], no_mark: str) -> tuple[str, str]:
    """The mark of a claim's corrected p-value, and its meaning in words."""
    for level, mark in marks.items():
        if p_value < float(level):
            return mark, f"{claim} (corrected p < {level})"
    return no_mark, f"not shown that {claim}"


def binomial_table(ranks: Mapping[str, Array], ndcg: Mapping[str, float], n: int) -> pd.DataFrame:
    """Gan's Table 1, from each method's `link_ranks` of the same test links.

    Each method's `ndcg` at `n` stands beside it: the best ranks need not make the best lists.
    """
    pairs = list(permutations(ranks, 2))
    users = next(iter(ranks.values()))[0].astype(np.int64)
    test_links = np.bincount(users)
    wins = {}
    for method, versus in pairs:
        links_ahead = np.bincount(users, ranks[method][1] < ranks[versus][1])
        wins[method, versus] = int(np.count_nonzero(2 * links_ahead > test_links))
    rows = []
    for method, versus in pairs:
        p_value = sign_p_value(wins[method, versus], wins[versus, method])
        corrected = min(p_value * len(pairs), 1.0)
        claim = f"{method} ranks test items ahead of {versus} for more users than the reverse"
        mark, meaning = _marked(claim, corrected, _GANS_MARKS, "+")
        if mark != "+" and ndcg[method] < ndcg[versus]:
            meaning += f", but its nDCG@{n} is lower"
        row = {
            "method": method,
            "versus": versus,
            "wins": wins[method, versus],
            "losses": wins[versus, method],
            "p_value": p_value,
            "p_corrected": corrected,
            "mark": mark,
            "ndcg": ndcg[method],
            "versus_ndcg": ndcg[versus],
            "tested": "rank of test items in the whole catalogue; sign test over users",
            "meaning": meaning,
        }
        rows.append(row)
    return pd.DataFrame(rows)


def _ranks_and_ndcg(assessment: Assessment) -> tuple[Array, pd.Index, float]:
    ndcg = overall(assessment, METRICS["ndcg"])
    return link_ranks(assessment), assessment.model.data.users, ndcg


def _compare_ranks(splits: list[Split], trials: list[Trial], n: int, seed: int) -> pd.DataFrame:
    """Gan's test, on the test links of all the splits together."""
    names = [trial.tags["method"] for trial in trials]
    ranks: dict[str, list[Array]] = {name: [] for name in names}
    ndcg = dict.fromkeys(names, 0.0)
    user_ids = []
    metrics = [METRICS["mean_relative_rank"]]  # so that ranks and lists come from one pass
    for _, number, found in Experiment(splits, trials, [n], seed, metrics, _ranks_and_ndcg).run():
        (positions, link_rank), users, mean = found
        ranks[names[number]].append(link_rank)
        ndcg[names[number]] += mean / len(splits)
        if number == 0:
            user_ids.append(users.take(positions.astype(np.int64)))
    # Splits of your own may not have the same users, so positions would not do.
    owners = user_ids[0].append(user_ids[1:]).factorize()[0]
    pooled = {name: np.stack([owners, np.hstack(ranks[name])]) for name in names}
    return binomial_table(pooled, ndcg, n)


def _paired_test(metric: Metric, first: Tally, second: Tally, confidence: float) -> dict[str, Any]:
    """Test whether the `first` method is better on a metric than the `second`."""
    sign = 1 if direction_of(metric) == "higher" else -1
    difference = first.estimate() - second.estimate()
    low, high = difference.interval(confidence)
    first_means, second_means = first.user_means().align(second.user_means(), join="inner")
    # The same values, added in another order, are a tie.
    differs = ~np.isclose(first_means, second_means, rtol=1e-12, atol=0)
    gains = sign * (first_means - second_means)[differs]
    return {
        "mean": first.estimate().value,
        "versus_mean": second.estimate().value,
        "difference": difference.value,
        "difference_low": low,
        "difference_high": high,
        "users": difference.users,
        "wins": int((gains > 0).sum()),
        "losses": int((gains < 0).sum()),
        "p_value": paired_p_value(
            sign * difference.value, difference.standard_error, difference.users, len(gains)
        ),
    }


def _compare_metrics(
    pooled: Mapping[str, Mapping[tuple[int, str], Tally]],
    metrics: list[Metric],
    lengths: list[int],
    confidence: float,
) -> pd.DataFrame:
    rows = []
    claims = []
    tested = []
    for metric in metrics:
        # A metric of ranks is the same at every length, and is tested once.
        for n in lengths if metric.is_of_lists else [max(lengths)]:
            for method, versus in permutations(pooled, 2):
                first = pooled[method][n, metric.name]
                second = pooled[versus][n, metric.name]
                row = {"method": method, "versus": versus, "metric": metric.name, "n": n}
                rows.append(row | _paired_test(metric, first, second, confidence))
                title = metric.title_at(n)
                claims.append(f"{method} has a {metric.better} {title} than {versus}")
                tested.append(f"{title}; one-sided paired t-test over users")
    table = pd.DataFrame(rows)
    table["p_corrected"] = holm(table["p_value"].to_numpy())
    marks = [
        _marked(claim, p_value, _USUAL_MARKS, "n.s.")
        for claim, p_value in zip(claims, table["p_corrected"], strict=True)
    ]
    table["mark"] = [mark for mark, _ in marks]
    table["tested"] = tested
    table["meaning"] = [meaning for _, meaning in marks]
    return table


def compare(
    methods: Methods,
    data: Data,
    folds: int = 10,
    seed: int = 0,
    *,
    n: Lengths = 20,
    metrics: Metrics | None = None,
    confidence: float = 0.95,
    client: Any = None,
) -> pd.DataFrame:
    """For each ordered pair of methods, test whether the first is better, user by user.

    With `metrics`, this is a one-sided paired t-test of each metric's mean, in which a user who
    is tested in several folds counts once. ``p_corrected`` is Holm's, over all the rows. ``mark``
    is "***" below 0.001, "**" below 0.01, "*" below 0.05, and otherwise "n.s.".

    Without, it is Gan's test, which looks at ranks in the whole catalogue and not at lists. A
    method wins a user when it ranks more than half of their test items, over all the folds,
    strictly ahead of the other. Wins are tested against losses by the one-sided sign test, and
    ``p_corrected`` is Bonferroni's. ``mark`` is "***" below 1e-8, "*" below 0.1, and otherwise "+".

    Parameters
    ----------
    methods : name, model, list or dict
        Methods by name or as models, in a list or in a dict that names them.
    data : Interactions, Split or list of Split
        Data to cut into folds at random, or splits of your own.
    folds : int, default 10
        The number of folds, if `data` is not split yet.
    seed : int, default 0
        The seed of the folds, and of the order of tied scores.
    n : int or list of int, default 20
        The list lengths.
    metrics : name, function, list or dict, optional
        The metrics to test: any that is a mean over users, their test links or their lists,
        including functions of your own (see `metric`).
    confidence : float, default 0.95
        The level of the interval around each difference. It is not corrected for many tests.
    client : dask.distributed.Client, optional
        A cluster over which to spread the fits.

    Returns
    -------
    DataFrame
        ``method``, ``versus``, the users that the method ``wins`` and its ``losses``, ``p_value``,
        ``p_corrected`` and ``mark``; and in words, what was ``tested`` and the mark's ``meaning``.
        With `metrics` there is a row for each ``metric`` and ``n``, with ``mean``, ``versus_mean``,
        their ``difference``, ``difference_low``, ``difference_high`` and the number of ``users``.
        Gan's test has ``ndcg`` and ``versus_ndcg``, at the longest `n`.

    References
    ----------
    M. Gan, Walking on a User Similarity Network towards Personalized Recommendations,
    PLoS ONE 9(12): e114662, 2014.

    Examples
    --------
    >>> import simnet as sn
    >>> tests = sn.compare(["rwnn", "popular"], sn.datasets.sample(), folds=3, metrics="ndcg")
    >>> tests["mark"].tolist()
    ['***', 'n.s.']
    >>> tests["meaning"][0]
    'rwnn has a higher nDCG@20 than popular (corrected p < 0.001)'
    """
    trials = method_trials(methods)
    if len(trials) < 2:
        raise ParameterError("A comparison needs at least two methods.")
    lengths = list_lengths(n)
    confidence = check_confidence(confidence)
    chosen = [] if metrics is None else chosen_metrics(metrics)
    for metric in chosen:
        if not is_mean_of_users(metric):
            raise ParameterError(
                f"{metric.name} is not a mean over users, so users cannot be paired on it. "
                "rank_sum_test compares folds."
            )
    splits = as_splits(data, folds, seed)
    with on_cluster(client):
        if not chosen:
            return _compare_ranks(splits, trials, max(lengths), seed)
        pooled = pooled_tallies(splits, trials, lengths, seed, chosen)
    return _compare_metrics(pooled, chosen, lengths, confidence)


def rank_sum_test(
    results: pd.DataFrame, method: str, versus: str, metrics: Metrics | None = None
) -> pd.DataFrame:
    """Test whether one method is better than another over the folds, as Gan does.

    This is the one-sided Wilcoxon rank-sum test. The p-value is exact, with ties too, so three
    folds never give less than 0.05; past 60 folds it is the normal approximation. It is not
    corrected for many tests. Folds share their users and most of their training links, so
    `compare` is the better evidence about other users.

    Parameters
    ----------
    results : DataFrame
        The table of `cross_validate`.
    method, versus : str
        Two of its methods. The test is of whether the first is better.
    metrics : name, function or list, optional
        The metrics to test. By default every one in `results`.

    Returns
    -------
    DataFrame
        For each ``n`` and ``metric``: ``mean``, ``versus_mean``, ``p_value``, and which way is
        ``better``.

    Examples
    --------
    >>> import simnet as sn
    >>> results = sn.cross_validate(["rwnn", "popular"], sn.datasets.sample(), folds=3)
    >>> sn.rank_sum_test(results, "rwnn", "popular", "ndcg")["p_value"].tolist()
    [0.05]
    """
    check_results(results, "rank_sum_test")
    for name in (method, versus):
        check_choice("method", name, results["method"].unique())
    if results["fold"].nunique() < 2:
        raise ParameterError("The test needs two folds or more. For one split, use compare.")
    chosen = metrics_in(results, metrics)
    if metrics is None:
        chosen = [metric for metric in chosen if metric.better is not None]
    return rank_sum_table(results, method, versus, chosen)


def rank_sum_table(
    results: pd.DataFrame, method: str, versus: str, metrics: list[Metric]
) -> pd.DataFrame:
    """The table of `rank_sum_test`, for any number of folds."""
    rows = []
    for n, table in results.groupby("n"):
        first = table[table["method"] == method]
        second = table[table["method"] == versus]
        if not (first["fold"].is_unique and second["fold"].is_unique):
            raise ParameterError("The test needs one row for each method and fold.")
        for metric in metrics:
            sign = 1 if direction_of(metric) == "higher" else -1
            own = first[metric.name].dropna()
            other = second[metric.name].dropna()
            row = {"method": method, "versus": versus, "n": n, "metric": metric.name}
            row |= {"mean": own.mean(), "versus_mean": other.mean()}
            row["p_value"] = rank_sum_p_value(sign * own.to_numpy(), sign * other.to_numpy())
            rows.append(row | {"better": metric.better})
    return pd.DataFrame(rows)
