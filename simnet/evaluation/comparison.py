"""Is one method better than another? The two tests of Gan's paper."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from simnet._runtime.blocks import on_cluster
from simnet._typing import Array
from simnet.errors import ParameterError, check_choice
from simnet.evaluation.assessment import Assessment
from simnet.evaluation.experiments import Data, Experiment, Methods, Trial, as_splits, named_models
from simnet.evaluation.metrics import METRICS
from simnet.interactions.ids import as_list

_MARKS = ((1e-8, "***"), (0.1, "*"))


def link_ranks(assessment: Assessment) -> Array:
    """Two rows: each test link's user, and its rank among that user's controls."""
    return np.stack([assessment.outcome().test.row_numbers(), assessment.outcome().control_rank])


def binomial_table(ranks: Mapping[str, Array]) -> pd.DataFrame:
    """Gan's Table 1, from each method's `link_ranks` of the same test links."""
    from scipy.stats import binomtest

    if len(ranks) < 2:
        raise ParameterError("A comparison needs at least two methods.")
    users = next(iter(ranks.values()))[0].astype(np.int64)
    pairs, tested = list(permutations(ranks, 2)), np.bincount(users)
    wins = {
        (a, b): int(np.count_nonzero(2 * np.bincount(users, ranks[a][1] < ranks[b][1]) > tested))
        for a, b in pairs
    }
    rows = []
    for a, b in pairs:
        won, lost = wins[a, b], wins[b, a]
        p_value = binomtest(won, won + lost, alternative="greater").pvalue if won + lost else 1.0
        corrected = min(p_value * len(pairs), 1.0)
        mark = next((mark for level, mark in _MARKS if corrected < level), "+")
        rows.append((a, b, won, lost, p_value, corrected, mark))
    columns = ["method", "versus", "wins", "losses", "p_value", "p_corrected", "mark"]
    return pd.DataFrame(rows, columns=columns)


def compare(
    methods: Methods, data: Data, folds: int = 10, seed: int = 0, *, client: Any = None
) -> pd.DataFrame:
    """For each ordered pair of methods, test whether the first wins more users than it loses.

    A method wins a user when it ranks more than half of their test items, over all the folds,
    strictly ahead of the other. The binomial test is one-sided, and ``p_corrected`` is
    Bonferroni's over the ordered pairs. ``mark`` is "***" below 1e-8, "*" below 0.1, else "+".
    """
    models = named_models(methods)
    if len(models) < 2:
        raise ParameterError("A comparison needs at least two methods.")
    trials = [Trial({}, model) for model in models.values()]
    ranks: list[list[Array]] = [[] for _ in trials]
    with on_cluster(client):
        for _, number, result in Experiment(
            as_splits(data, folds, seed), trials, [1], seed, link_ranks
        ).run():
            ranks[number].append(result)
    return binomial_table(dict(zip(models, map(np.hstack, ranks), strict=True)))


def rank_sum_test(
    results: pd.DataFrame, method: str, versus: str, metrics: Iterable[str] | None = None
) -> pd.DataFrame:
    """For each metric, the one-sided Wilcoxon rank-sum test that `method` is better than `versus`.

    `results` come from `cross_validate`, and the samples are the folds.
    """
    from scipy.stats import ranksums

    for name in (method, versus):
        check_choice("method", name, results["method"].unique())
    rows = []
    for n, table in results.groupby("n"):
        first, second = (table[table["method"] == name] for name in (method, versus))
        if min(len(first), len(second)) < 2 or not first["fold"].is_unique:
            raise ParameterError("The test needs two folds or more, and one row a method and fold.")
        for metric in map(str, as_list(METRICS if metrics is None else metrics)):
            check_choice("metric", metric, METRICS)
            side = "greater" if METRICS[metric].better == "higher" else "less"
            p_value = ranksums(first[metric], second[metric], alternative=side).pvalue
            rows.append(
                (method, versus, n, metric, first[metric].mean(), second[metric].mean(), p_value)
            )
    columns = ["method", "versus", "n", "metric", "mean", "versus_mean", "p_value"]
    return pd.DataFrame(rows, columns=columns)
