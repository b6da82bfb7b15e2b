"""Search for a method's best settings on validation data."""

from __future__ import annotations

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from simnet._runtime.blocks import on_cluster, run_blocks, with_progress
from simnet.errors import NoEdgeError, ParameterError, check_count, check_number
from simnet.evaluation.assessment import Assessment
from simnet.evaluation.choosing import (
    MetricLike,
    Metrics,
    direction_of,
    goal_and_metrics,
    with_directions,
)
from simnet.evaluation.leaks import refuse_given_networks
from simnet.evaluation.metrics import Metric
from simnet.evaluation.search import Search, Space
from simnet.evaluation.trials import as_splits, setting_label, setting_values
from simnet.interactions.data import Interactions, check_data
from simnet.networks.shared_work import SharedWork
from simnet.recommenders.base import Recommender, fitted_copy
from simnet.recommenders.custom import Scorer
from simnet.recommenders.fitted import Training
from simnet.recommenders.methods import DEFAULT_METHOD, Method, as_model
from simnet.splits import Split, by_time, holdout, leave_last

# With fewer trials than this, none is spent on a setting that makes it slow.
_FEWEST_FOR_SLOW = 20
# Trials are proposed this many at a time, on any hardware, so that a cluster changes nothing.
_BATCH = 4
_RANDOM_SHARE = 0.2
# For this share of the budget, every other point is TPE's. The rest refines the best.
_EXPLORING = 0.5


class Tuning(NamedTuple):
    """The best model, fitted on all the data, and every trial with the best first."""

    model: Recommender
    trials: pd.DataFrame


@dataclass
class _Validation:
    """Measures settings of a model, as the mean over one split or several."""

    model: Recommender
    parts: list[tuple[Training, Interactions]]
    n: int
    seed: int
    metrics: list[Metric]

    def score(self, settings: dict[str, Any]) -> dict[str, float]:
        started = time.perf_counter()
        model = self.model.with_settings(**settings)
        try:
            tables = [self._measured(model, *part) for part in self.parts]
            values = pd.concat(tables).mean().to_dict()
        except NoEdgeError:
            values = {metric.name: math.nan for metric in self.metrics}
        return {**values, "seconds": time.perf_counter() - started}

    def _measured(self, model: Recommender, training: Training, test: Interactions) -> pd.DataFrame:
        fitted = fitted_copy(model, training)
        return Assessment(fitted, test, [self.n], self.seed, self.metrics).metrics()


def _checked_space(model: Recommender, space: Space) -> dict[str, list[Any]]:
    if not isinstance(space, Mapping):
        raise ParameterError(
            f"space maps settings to values, such as {{'k': [20, 50]}}; got {space!r}."
        )
    listed = {name: setting_values(name, values) for name, values in space.items()}
    if not listed and isinstance(model, Scorer):
        raise ParameterError(
            f"Give space={{setting: [values]}} to say what to try for {model.name}; "
            "for the command, --space."
        )
    for name, values in listed.items():
        for value in values:
            model.with_settings(**{name: value})
    return listed


def _validation_splits(
    model: Recommender,
    data: Interactions,
    validation: float | Split | Sequence[Split] | None,
    seed: int,
) -> list[Split]:
    if isinstance(validation, Split | list | tuple):
        return as_splits(validation, 0, seed)
    if validation is not None:
        return [holdout(data, check_number("validation", validation, above=0, most=1), seed)]
    if not model._predicts_the_future(data):
        return [holdout(data, _RANDOM_SHARE, seed)]
    if data.held_out == "last":
        return [leave_last(data, seed=seed)]
    return [by_time(data, repeats=model._scores_only_repeats)]


def _run_trials(
    judge: _Validation,
    search: Search,
    start: dict[str, Any],
    goal: str,
    trials: int,
    deadline: float,
) -> tuple[list[dict[str, Any]], list[dict[str, float]]]:
    """The settings that each trial changed, and its scores. The first trial changes none."""
    changes: list[dict[str, Any]] = [{}]
    scores = [judge.score(start)]
    search.tell(search.nearest(start), scores[0][goal])
    total = min(trials, search.size + 1) if search.space else 1
    batches = range(1, total, _BATCH)
    for first in with_progress(batches, len(batches), "Tuning"):
        if time.perf_counter() > deadline:
            break
        is_refining = first > _EXPLORING * total
        count = min(_BATCH, total - first)
        points = [search.propose(near_best=is_refining or at % 2 == 1) for at in range(count)]
        changes += map(search.settings, points)
        scores += run_blocks(_Validation.score, judge, changes[first:], "Tuning", threaded=False)
        for point, score in zip(points, scores[first:], strict=True):
            search.tell(point, score[goal])
    return changes, scores


def tune(
    method: Method | Interactions = DEFAULT_METHOD,
    data: Interactions | None = None,
    *,
    trials: int = 40,
    seconds: float | None = None,
    metric: MetricLike = "ndcg",
    metrics: Metrics | None = None,
    n: int = 20,
    space: Space | None = None,
    validation: float | Split | Sequence[Split] | None = None,
    seed: int = 0,
    client: Any = None,
) -> Tuning:
    """Find good settings on a validation part of the data, then fit them on all of it.

    Parameters
    ----------
    method : str or Recommender, optional
        A method's name, or a model. ``tune(data)`` tunes the default method.
    data : Interactions
        The training data. Keep your test links out of it.
    trials : int, default 40
        How many settings to try. The first is the method as given, so tuning never ends below
        that on validation.
    seconds : float, optional
        Start no new trials after this long. Only a budget of `trials` is repeatable.
    metric : name or function, default "ndcg"
        What to make best: a built-in metric, or one of your own (see `metric`).
    metrics : name, function, list or dict, optional
        What else the table of trials reports. By default every built-in metric. Trials are
        quicker without the metrics of rank.
    n : int, default 20
        The list length.
    space : dict, optional
        The values to try for each setting, in order. Every built-in method has a default.
    validation : float, Split or list of Split, optional
        The share of links to hold out at random; or a split of `data`, such as one by time; or
        several, whose results are averaged. By default it is the latest tenth for a method that
        uses the data's dates, and otherwise a random fifth.
    seed : int, default 0
        The seed of the validation part and of the search.
    client : dask.distributed.Client, optional
        A cluster over which to spread the trials.

    Returns
    -------
    model : Recommender
        The best settings, fitted on all of `data`.
    trials : DataFrame
        Each ``trial`` with its settings, its metrics and its ``seconds``, the best first.

    Examples
    --------
    >>> import simnet as sn
    >>> model, trials = sn.tune("usnn", sn.datasets.sample(), space={"k": [2, 30]}, metrics="ndcg")
    >>> list(trials)
    ['trial', 'k', 'ndcg', 'seconds']
    >>> model.k
    30
    """
    if isinstance(method, Interactions):
        # The data came first, and perhaps the method after it.
        method, data = DEFAULT_METHOD if data is None else data, method  # type: ignore[assignment]
    model = as_model(method)  # type: ignore[arg-type]
    data = check_data(data)
    refuse_given_networks(model)
    goal, reported = goal_and_metrics(metric, metrics)
    lower_is_better = direction_of(goal) == "lower"
    trials = check_count("trials", trials)
    seed = check_count("seed", seed, 0)
    allowed = math.inf if seconds is None else check_number("seconds", seconds, above=0)
    deadline = time.perf_counter() + allowed

    splits = _validation_splits(model, data, validation, seed)
    parts = [(Training(train, work=SharedWork()), test) for train, test in splits]
    model, start, usual_space, slow_space = model._tuning_plan(parts[-1][0])
    judge = _Validation(model, parts, check_count("n", n), seed, reported)
    if space is not None or trials < _FEWEST_FOR_SLOW:
        slow_space = {}
    slow_trials = [{name: value} for name, values in slow_space.items() for value in values]
    space = _checked_space(model, usual_space if space is None else space)
    with on_cluster(client):
        search = Search(space, seed, lower_is_better)
        quick_trials = trials - len(slow_trials)
        changes, scores = _run_trials(judge, search, start, goal.name, quick_trials, deadline)
        by_goal = pd.Series([score[goal.name] for score in scores])
        leader = changes[by_goal.sort_values(ascending=lower_is_better, kind="stable").index[0]]
        for change in with_progress(slow_trials, len(slow_trials), "Tuning"):
            if time.perf_counter() <= deadline:
                changes.append(leader | change)
                scores.append(judge.score(changes[-1]))
        unchanged = {name: start[name] for name in (*space, *slow_space)}
        rows = [unchanged | change | score for change, score in zip(changes, scores, strict=True)]
        rows = [{name: setting_label(value) for name, value in row.items()} for row in rows]
        table = pd.DataFrame(rows).rename_axis("trial")
        table = table.sort_values(goal.name, ascending=lower_is_better, kind="stable")
        best = model.with_settings(**changes[table.index[0]]).fit(data)
    return Tuning(best, with_directions(table.reset_index(), reported))
