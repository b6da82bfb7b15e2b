"""Several models on several splits: cross-validation and sweeps."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import pandas as pd

from simnet._runtime.blocks import on_cluster, remote_runner, run_blocks, spans
from simnet.errors import NoEdgeError, ParameterError
from simnet.evaluation.assessment import (
    Assessment,
    Lengths,
    list_lengths,
    note_short_catalogue,
    refuse_given_networks,
)
from simnet.evaluation.metrics import METRICS
from simnet.interactions.data import Interactions, check_data
from simnet.networks.shared_work import NO_SHARING, SharedWork
from simnet.recommenders.base import Recommender, fitted_copy
from simnet.recommenders.fitted import Training
from simnet.recommenders.methods import METHODS, Method, as_model, method
from simnet.splits import Split, given, kfold

Result = TypeVar("Result")
Methods = Method | Iterable[Method] | Mapping[str, Method]
Data = Interactions | Split | Sequence[Split]
_MODELS_PER_TASK = 20


class Trial(NamedTuple):
    """An unfitted model, and the columns that name it in a table of results."""

    tags: dict[str, Any]
    model: Recommender


def _described(model: Recommender, rivals: Sequence[Recommender]) -> str:
    """The model's name, with the settings that tell it from the others of that name."""
    namesakes = [other for other in rivals if other.name == model.name and other is not model]
    if namesakes and model.name in METHODS:
        namesakes = [method(model.name)]
    changed = [
        f"{name}={getattr(value, '__name__', value)}"
        for name, value in model.settings.items()
        if (value is not None or name not in ("k", "fraction"))
        and any(other.settings.get(name) != value for other in namesakes)
    ]
    return f"{model.name}({', '.join(changed)})" if changed else model.name


def named_models(methods: Methods) -> dict[str, Recommender]:
    """The models, each under a name of its own."""
    if isinstance(methods, Mapping):
        named = {str(name): as_model(each) for name, each in methods.items()}
    else:
        listed = (
            [methods] if isinstance(methods, str) or not isinstance(methods, Iterable) else methods
        )
        models = [as_model(each) for each in listed]
        named = {_described(model, models): model for model in models}
        if len(named) < len(models):
            raise ParameterError("Two methods are the same. Drop one, or name them in a dict.")
    if not named:
        raise ParameterError(f"Give at least one method: {', '.join(METHODS)}.")
    for model in named.values():
        refuse_given_networks(model)
    return named


def as_splits(data: Data, folds: int, seed: int) -> list[Split]:
    """The splits as given, or `folds` random folds of the data."""
    if isinstance(data, Split):
        return [data]
    if isinstance(data, Sequence) and data and all(isinstance(split, Split) for split in data):
        return list(data)
    if isinstance(data, tuple) and len(data) == 2:
        return [given(*map(check_data, data))]
    return kfold(data, folds, seed)  # type: ignore[arg-type]  # kfold names the right type


@dataclass
class Experiment(Generic[Result]):
    """Fits trials on splits. `keep` takes what is wanted from each assessment."""

    splits: Sequence[Split]
    trials: Sequence[Trial]
    lengths: list[int]
    seed: int
    keep: Callable[[Assessment], Result]

    def run(
        self,
        wanted: Callable[[int, int], bool] = lambda fold, trial: True,
        most: int = _MODELS_PER_TASK,
    ) -> Iterator[tuple[int, int, Result]]:
        """Yield the fold, the trial's number and the result, for each pair that is `wanted`.

        A task is up to `most` trials of one fold, which share the split and the similarities.
        """
        if (runner := remote_runner.get()) is not None:
            share = len(self.trials) * len(self.splits) // (2 * runner.slots)
            most = max(min(most, share), 1)
        tasks = []
        for fold in range(len(self.splits)):
            numbers = [number for number in range(len(self.trials)) if wanted(fold, number)]
            tasks += [(fold, numbers[span]) for span in spans(len(numbers), most)]
        done: Iterator[list[Result]] = run_blocks(
            type(self)._run_task, self, tasks, "Evaluating", threaded=False
        )
        for (fold, numbers), results in zip(tasks, done, strict=True):
            yield from ((fold, *pair) for pair in zip(numbers, results, strict=True))

    def _run_task(self, task: tuple[int, list[int]]) -> list[Result]:
        train, test = self.splits[task[0]]
        training = Training(train, work=SharedWork() if len(task[1]) > 1 else NO_SHARING)
        return [self._attempt(self.trials[number], training, test) for number in task[1]]

    def _attempt(self, trial: Trial, training: Training, test: Interactions) -> Result:
        try:
            model = fitted_copy(trial.model, training)
        except NoEdgeError as error:
            raise NoEdgeError(f"{trial.model.name}: {error}") from None
        return self.keep(Assessment(model, test, self.lengths, self.seed))


def tagged(table: pd.DataFrame, trial: Trial, fold: int) -> pd.DataFrame:
    """`table` with the trial's tags and the fold in front."""
    tags = {name: [value] * len(table) for name, value in (trial.tags | {"fold": fold}).items()}
    return pd.concat([pd.DataFrame(tags), table.reset_index(drop=table.index.name is None)], axis=1)


def _metric_table(
    trials: list[Trial], data: Data, folds: int, n: Lengths, seed: int
) -> pd.DataFrame:
    lengths, splits = list_lengths(n), as_splits(data, folds, seed)
    note_short_catalogue(lengths, splits[0].train_source)
    # The loosest network comes first, so that the next can be cut from it.
    order = sorted(range(len(trials)), key=lambda at: _tightness(trials[at].model))
    experiment = Experiment(splits, [trials[at] for at in order], lengths, seed, Assessment.metrics)
    results = sorted((order[number], fold, table) for fold, number, table in experiment.run())
    return pd.concat(
        [tagged(table, trials[at], fold) for at, fold, table in results], ignore_index=True
    )


def _tightness(model: Recommender) -> tuple[str, list[float]]:
    signs = {"k": -1, "fraction": -1, "threshold": 1}
    values = [getattr(model, name, None) for name in signs]
    pairs = zip(signs.values(), values, strict=True)
    return str(getattr(model, "similarity", "")), [
        float("-inf") if v is None else sign * v for sign, v in pairs
    ]


def cross_validate(
    methods: Methods,
    data: Data,
    folds: int = 10,
    seed: int = 0,
    *,
    n: Lengths = 20,
    client: Any = None,
) -> pd.DataFrame:
    """Every metric, with one row for each ``method``, ``fold`` and list length ``n``.

    `methods` are names or models, in a list or in a dict that names them. `data` is cut into
    `folds` at random, or is one or more splits of your own. `summarize` averages the folds.
    """
    trials = [Trial({"method": name}, model) for name, model in named_models(methods).items()]
    with on_cluster(client):
        return _metric_table(trials, data, folds, n, seed)


def setting_values(name: str, values: Iterable[Any]) -> list[Any]:
    """The distinct values to try, as plain Python values."""
    listed = [] if isinstance(values, str) or not isinstance(values, Iterable) else list(values)
    if not listed:
        raise ParameterError(f"Give a list of values for {name}; got {values!r}.")
    return list(
        dict.fromkeys(value.item() if hasattr(value, "item") else value for value in listed)
    )


def sweep_trials(methods: Methods, parameter: str, values: Iterable[Any]) -> list[Trial]:
    """A trial for each method at each value of one setting."""
    points = setting_values(parameter, values)
    return [
        Trial(
            {"method": name, "parameter": parameter, "value": value},
            model.with_settings(**{parameter: value}),
        )
        for name, model in named_models(methods).items()
        for value in points
    ]


def sweep(
    methods: Methods,
    parameter: str,
    values: Iterable[Any],
    data: Data,
    folds: int = 10,
    seed: int = 0,
    *,
    n: Lengths = 20,
    client: Any = None,
) -> pd.DataFrame:
    """`cross_validate` at each value of one setting, with columns ``parameter`` and ``value``.

    The points share their splits, and their similarities wherever those stay the same.
    """
    with on_cluster(client):
        return _metric_table(sweep_trials(methods, parameter, values), data, folds, n, seed)


def summarize(results: pd.DataFrame) -> pd.DataFrame:
    """Each metric's mean over the folds, then its standard deviation as ``<metric>_std``."""
    if not isinstance(results, pd.DataFrame) or "fold" not in results:
        raise ParameterError("summarize takes the table of cross_validate or of sweep.")
    keys = [name for name in ("method", "parameter", "value", "n") if name in results]
    grouped = results.groupby(keys, sort=False, dropna=False)[
        [name for name in METRICS if name in results]
    ]
    return grouped.mean().join(grouped.std().add_suffix("_std")).reset_index()
