"""Cross-validation and sweeps, and the tables that sum them up."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import pandas as pd

from simnet._runtime.blocks import on_cluster
from simnet.errors import ParameterError
from simnet.evaluation.assessment import Assessment, Lengths, list_lengths
from simnet.evaluation.choosing import (
    ROW_NAMES,
    Metrics,
    chosen_metrics,
    metrics_in,
    with_directions,
)
from simnet.evaluation.estimates import check_confidence
from simnet.evaluation.single import note_short_catalogue
from simnet.evaluation.trials import (
    Data,
    Experiment,
    Methods,
    Trial,
    as_splits,
    method_trials,
    pooled_tallies,
    sweep_trials,
    tagged,
)
from simnet.recommenders.base import Recommender

# Whether a higher value of the setting makes a network tighter or looser.
_TIGHTENING = {"k": -1, "fraction": -1, "threshold": 1}


def _tightness(model: Recommender) -> tuple[str, list[float]]:
    """A key that sorts models by their similarity, and then from the loosest network up."""
    levels = []
    for name, sign in _TIGHTENING.items():
        value = getattr(model, name, None)
        levels.append(-math.inf if value is None else sign * value)
    return str(getattr(model, "similarity", "")), levels


def _metric_table(
    trials: list[Trial], data: Data, folds: int, n: Lengths, seed: int, metrics: Metrics | None
) -> pd.DataFrame:
    lengths = list_lengths(n)
    chosen = chosen_metrics(metrics)
    splits = as_splits(data, folds, seed)
    note_short_catalogue(lengths, splits[0].test_source, chosen)
    # The loosest network comes first, so that the next can be cut from it.
    order = sorted(range(len(trials)), key=lambda at: _tightness(trials[at].model))
    ordered = [trials[at] for at in order]
    experiment = Experiment(splits, ordered, lengths, seed, chosen, Assessment.metrics)
    found = {(order[number], fold): table for fold, number, table in experiment.run()}
    tables = [tagged(found[at, fold], trials[at], fold) for at, fold in sorted(found)]
    return with_directions(pd.concat(tables, ignore_index=True), chosen)


def cross_validate(
    methods: Methods,
    data: Data,
    folds: int = 10,
    seed: int = 0,
    *,
    n: Lengths = 20,
    metrics: Metrics | None = None,
    client: Any = None,
) -> pd.DataFrame:
    """Measure methods on the same folds. `summarize` averages them.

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
        What to compute: names of built-in metrics and functions of your own (see `metric`), in
        a list or in a dict that names them. By default every built-in one.
    client : dask.distributed.Client, optional
        A cluster over which to spread the fits.

    Returns
    -------
    DataFrame
        A row for each ``method``, ``fold`` and list length ``n``, and a column for each metric.

    Examples
    --------
    >>> import simnet as sn
    >>> results = sn.cross_validate(["rwnn", "popular"], sn.datasets.sample(), 3, metrics="ndcg")
    >>> len(results), list(results)
    (6, ['method', 'fold', 'n', 'ndcg'])
    """
    trials = method_trials(methods)
    with on_cluster(client):
        return _metric_table(trials, data, folds, n, seed, metrics)


def sweep(
    methods: Methods,
    parameter: str,
    values: Iterable[Any],
    data: Data,
    folds: int = 10,
    seed: int = 0,
    *,
    n: Lengths = 20,
    metrics: Metrics | None = None,
    client: Any = None,
) -> pd.DataFrame:
    """Cross-validate methods at each value of one setting.

    The points share their splits, and their similarities wherever those stay the same.

    Parameters
    ----------
    methods : name, model, list or dict
        Methods by name or as models, in a list or in a dict that names them.
    parameter : str
        The setting to vary, such as "k".
    values : list
        Its values. A function appears in the table by its name.
    data : Interactions, Split or list of Split
        Data to cut into folds at random, or splits of your own.
    folds : int, default 10
        The number of folds, if `data` is not split yet.
    seed : int, default 0
        The seed of the folds, and of the order of tied scores.
    n : int or list of int, default 20
        The list lengths.
    metrics : name, function, list or dict, optional
        What to compute: names of built-in metrics and functions of your own (see `metric`), in
        a list or in a dict that names them. By default every built-in one.
    client : dask.distributed.Client, optional
        A cluster over which to spread the fits.

    Returns
    -------
    DataFrame
        The table of `cross_validate`, with the columns ``parameter`` and ``value`` too.

    Examples
    --------
    >>> import simnet as sn
    >>> swept = sn.sweep("usnn", "k", [5, 20], sn.datasets.sample(), folds=2, metrics="ndcg")
    >>> swept["value"].tolist()
    [5, 5, 20, 20]
    """
    trials = sweep_trials(methods, parameter, values)
    with on_cluster(client):
        return _metric_table(trials, data, folds, n, seed, metrics)


def check_results(results: pd.DataFrame, function: str) -> None:
    """Refuse what is not a table by method and fold."""
    if not isinstance(results, pd.DataFrame) or not {"method", "fold"} <= set(results.columns):
        raise ParameterError(f"{function} takes the table of cross_validate or of sweep.")


def summarize(results: pd.DataFrame, metrics: Metrics | None = None) -> pd.DataFrame:
    """Average the results of `cross_validate` or `sweep` over their folds.

    Parameters
    ----------
    results : DataFrame
        The table of `cross_validate` or `sweep`.
    metrics : name, function or list, optional
        The metrics to keep. By default all of them.

    Returns
    -------
    DataFrame
        Each metric's mean, then its standard deviation over the folds as ``<metric>_std``. Folds
        share their users, so for a margin of error use `confidence_intervals`.

    Examples
    --------
    >>> import simnet as sn
    >>> results = sn.cross_validate(["rwnn", "popular"], sn.datasets.sample(), folds=3)
    >>> list(sn.summarize(results, ["ndcg", "auc"]))
    ['method', 'n', 'ndcg', 'auc', 'ndcg_std', 'auc_std']
    """
    check_results(results, "summarize")
    chosen = metrics_in(results, metrics)
    keys = [name for name in ROW_NAMES if name in results and name != "fold"]
    grouped = results.groupby(keys, sort=False, dropna=False)[[each.name for each in chosen]]
    summary = grouped.mean().join(grouped.std().add_suffix("_std")).reset_index()
    return with_directions(summary, chosen)


def confidence_intervals(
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
    """Measure methods on one split or many, and give each mean a confidence interval.

    The interval says what other users like these would give. A user who is tested in several
    folds counts once. Two methods' intervals may overlap though one is surely better, as they
    share their users: `compare` tests the difference itself.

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
        What to compute: names of built-in metrics and functions of your own (see `metric`), in
        a list or in a dict that names them. By default every built-in one.
    confidence : float, default 0.95
        The level of the intervals.
    client : dask.distributed.Client, optional
        A cluster over which to spread the fits.

    Returns
    -------
    DataFrame
        A row for each ``method`` and ``n``, with the means of `summarize`. Each metric that is a
        mean over users, their test links or their lists is followed by ``<metric>_low`` and
        ``<metric>_high``.

    Examples
    --------
    >>> import simnet as sn
    >>> data = sn.datasets.sample()
    >>> list(sn.confidence_intervals(["rwnn", "popular"], data, folds=3, metrics="ndcg"))
    ['method', 'n', 'ndcg', 'ndcg_low', 'ndcg_high']
    """
    trials = method_trials(methods)
    lengths = list_lengths(n)
    chosen = chosen_metrics(metrics)
    confidence = check_confidence(confidence)
    splits = as_splits(data, folds, seed)
    note_short_catalogue(lengths, splits[0].test_source, chosen)
    with on_cluster(client):
        pooled = pooled_tallies(splits, trials, lengths, seed, chosen)
    rows = []
    for name, tallies in pooled.items():
        for length in lengths:
            row: dict[str, Any] = {"method": name, "n": length}
            for metric in chosen:
                row |= tallies[length, metric.name].with_interval(metric, confidence)
            rows.append(row)
    return with_directions(pd.DataFrame(rows), chosen)
