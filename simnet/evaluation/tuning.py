"""Search for a method's best settings on validation data."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simnet._runtime.blocks import on_cluster, run_blocks, with_progress
from simnet.errors import NoEdgeError, ParameterError, check_choice, check_count, check_number
from simnet.evaluation.assessment import Assessment, refuse_given_networks
from simnet.evaluation.experiments import as_splits, setting_values
from simnet.evaluation.metrics import METRICS
from simnet.interactions.data import Interactions, check_data
from simnet.networks.shared_work import SharedWork
from simnet.recommenders.base import Recommender, fitted_copy
from simnet.recommenders.custom import Scorer
from simnet.recommenders.fitted import Training
from simnet.recommenders.methods import DEFAULT_METHOD, Method, as_model
from simnet.splits import Split, holdout

Space = Mapping[str, Sequence[Any]]
# Trials are proposed this many at a time, on any hardware, so that a cluster changes nothing.
_BATCH = 4
# For this share of the budget, every other point is TPE's. The rest refines the best.
_EXPLORING = 0.5


class Tuning(NamedTuple):
    """The best model, fitted on all the data, and every trial with the best first."""

    model: Recommender
    trials: pd.DataFrame


@dataclass
class _Validation:
    model: Recommender
    training: Training
    test: Interactions
    n: int
    seed: int

    def score(self, settings: dict[str, Any]) -> dict[str, float]:
        started = time.perf_counter()
        try:
            model = fitted_copy(self.model.with_settings(**settings), self.training)
            metrics = Assessment(model, self.test, [self.n], self.seed).metrics().iloc[0].to_dict()
        except NoEdgeError:
            metrics = dict.fromkeys(METRICS, np.nan)
        return {**metrics, "seconds": time.perf_counter() - started}


class _Search:
    """Proposes untried points of a grid: Optuna's TPE over the position of each value."""

    def __init__(self, space: Space, seed: int, lower_is_better: bool) -> None:
        import optuna

        self.space, self.tried = space, set[tuple[int, ...]]()
        self.size = int(np.prod([float(len(values)) for values in space.values()]))
        self.axes: dict[str, Any] = {
            name: optuna.distributions.IntDistribution(0, len(v) - 1) for name, v in space.items()
        }
        self.random = np.random.default_rng(seed)
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sampler = optuna.samplers.TPESampler(seed=seed % 2**32, n_startup_trials=5)
        self.study = optuna.create_study(
            sampler=sampler, direction="minimize" if lower_is_better else "maximize"
        )
        optuna.logging.set_verbosity(verbosity)
        self.told = False
        self.record = optuna.trial.create_trial

    def propose(self, near_best: bool) -> tuple[int, ...]:
        """TPE's next point, or one a short step from the best so far."""
        near_best = near_best and self.told
        point = tuple(
            (self.study.best_trial if near_best else self.study.ask(self.axes)).params.values()
        )
        sizes = np.array([len(values) for values in self.space.values()])
        while point in self.tried or near_best:
            steps = self.random.integers(-2, 3, len(sizes)) * (self.random.random(len(sizes)) < 0.4)
            point, near_best = tuple(np.clip(point + steps, 0, sizes - 1).tolist()), False
        self.tried.add(point)
        return point

    def settings(self, point: tuple[int, ...]) -> dict[str, Any]:
        return {
            name: values[at] for (name, values), at in zip(self.space.items(), point, strict=True)
        }

    def nearest(self, settings: Mapping[str, Any]) -> tuple[int, ...] | None:
        """The point closest to these settings, if they are all numbers."""
        try:
            return tuple(
                int(np.abs(np.subtract(v, settings[name])).argmin())
                for name, v in self.space.items()
            )
        except TypeError:
            return None

    def tell(self, point: tuple[int, ...] | None, value: float) -> None:
        if point and not np.isnan(value):
            params, self.told = dict(zip(self.space, point, strict=True)), True
            self.study.add_trial(self.record(params=params, distributions=self.axes, value=value))


def _checked_space(model: Recommender, space: Space) -> dict[str, list[Any]]:
    if not isinstance(space, Mapping):
        raise ParameterError(
            f"space maps settings to values, such as {{'k': [20, 50]}}; got {space!r}."
        )
    listed = {name: setting_values(name, values) for name, values in space.items()}
    if not listed and isinstance(model, Scorer):
        raise ParameterError(
            f"Give space={{setting: [values]}} to say what to try for {model.name}."
        )
    for name, values in listed.items():
        for value in values:
            model.with_settings(**{name: value})
    return listed


def tune(
    method: Method | Interactions = DEFAULT_METHOD,
    data: Interactions | None = None,
    *,
    trials: int = 40,
    seconds: float | None = None,
    metric: str = "ndcg",
    n: int = 20,
    space: Space | None = None,
    validation: float | Split = 0.2,
    seed: int = 0,
    client: Any = None,
) -> Tuning:
    """Find good settings on a validation part of `data`, then fit them on all of it.

    ``tune(data)`` tunes the default method. Keep your test links out of `data`.

    Parameters
    ----------
    trials, seconds
        The budget. The first trial is the method as given, so tuning never ends below that on
        validation. No new trials start after `seconds`; only `trials` is repeatable.
    space
        The values to try for each setting, in order. Every built-in method has a default.
    validation
        The share of links to hold out at random, or a split of `data` such as one by time.
    """
    if isinstance(method, Interactions):
        method, data = DEFAULT_METHOD if data is None else data, method  # type: ignore[assignment]
    model, data = as_model(method), check_data(data)  # type: ignore[arg-type]
    refuse_given_networks(model)
    check_choice("metric", metric, METRICS)
    trials, seed = check_count("trials", trials), check_count("seed", seed, 0)
    deadline = time.perf_counter() + (
        np.inf if seconds is None else check_number("seconds", seconds, above=0)
    )
    if isinstance(validation, Split | tuple):
        train, test = as_splits(validation, 0, seed)[0]
    else:
        train, test = holdout(data, check_number("validation", validation, above=0, most=1), seed)
    judge = _Validation(model, Training(train, work=SharedWork()), test, check_count("n", n), seed)
    lower = METRICS[metric].better == "lower"
    space = _checked_space(model, model._search_space(train) if space is None else space)
    search = _Search(space, seed, lower)
    start = model._settings_for(train)

    with on_cluster(client):
        tried, scores = [dict[str, Any]()], [judge.score(start)]
        search.tell(search.nearest(start), scores[0][metric])
        batches = range(1, min(trials, search.size + 1) if search.space else 1, _BATCH)
        for first in with_progress(batches, len(batches), "Tuning"):
            if time.perf_counter() > deadline:
                break
            points = [
                search.propose(near_best=first > _EXPLORING * batches.stop or at % 2 == 1)
                for at in range(min(_BATCH, batches.stop - first))
            ]
            tried += map(search.settings, points)
            scores += run_blocks(_Validation.score, judge, tried[first:], "Tuning", threaded=False)
            for point, score in zip(points, scores[first:], strict=True):
                search.tell(point, score[metric])
        rows = [
            {name: start[name] for name in search.space} | a | b
            for a, b in zip(tried, scores, strict=True)
        ]
        table = (
            pd.DataFrame(rows)
            .rename_axis("trial")
            .sort_values(metric, ascending=lower, kind="stable")
        )
        return Tuning(model.with_settings(**tried[table.index[0]]).fit(data), table.reset_index())
