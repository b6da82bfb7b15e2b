"""Fit several models on several splits, sharing what they have in common."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import pandas as pd

from simnet._runtime.blocks import remote_runner, run_blocks, spans
from simnet.errors import NoEdgeError, ParameterError
from simnet.evaluation.assessment import Assessment, tallies
from simnet.evaluation.estimates import Tally
from simnet.evaluation.leaks import refuse_given_networks
from simnet.evaluation.metrics import Metric
from simnet.interactions.data import Interactions, check_data
from simnet.networks.function_search import function_name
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


def setting_label(value: Any) -> Any:
    """A setting's value as a table shows it: a function goes by its name."""
    return function_name(value) if callable(value) else value


def _described(model: Recommender, rivals: Sequence[Recommender]) -> str:
    """The model's name, with the settings that tell it from the others of that name."""
    namesakes = [other for other in rivals if other.name == model.name and other is not model]
    if namesakes and model.name in METHODS:
        namesakes = [method(model.name)]
    changed = [
        f"{name}={setting_label(value)}"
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
        if isinstance(methods, str) or not isinstance(methods, Iterable):
            methods = [methods]
        models = [as_model(each) for each in methods]
        named = {_described(model, models): model for model in models}
        if len(named) < len(models):
            raise ParameterError(
                "Two methods are the same by name and settings. Drop one, or name them in a dict."
            )
    if not named:
        raise ParameterError(f"Give at least one method: {', '.join(METHODS)}.")
    for model in named.values():
        refuse_given_networks(model)
    return named


def as_splits(data: Data, folds: int, seed: int) -> list[Split]:
    """The splits as given, or `folds` random folds of the data."""
    if isinstance(folds, Interactions):
        raise ParameterError("Give the training and the test data as one pair: (train, test).")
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
    metrics: list[Metric]
    keep: Callable[[Assessment], Result]

    def run(
        self,
        wanted: Callable[[int, int], bool] = lambda fold, trial: True,
        most: int = _MODELS_PER_TASK,
    ) -> Iterator[tuple[int, int, Result]]:
        """Yield the fold, the trial's number and the result, for each pair that is `wanted`.

        A task is up to `most` trials of one fold, which share the split and the similarities.
        """
        runner = remote_runner.get()
        if runner is not None:
            # Small enough that every thread of the cluster gets two tasks.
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
            for number, result in zip(numbers, results, strict=True):
                yield fold, number, result

    def _run_task(self, task: tuple[int, list[int]]) -> list[Result]:
        fold, numbers = task
        train, test = self.splits[fold]
        training = Training(train, work=SharedWork() if len(numbers) > 1 else NO_SHARING)
        return [self._attempt(self.trials[number], training, test) for number in numbers]

    def _attempt(self, trial: Trial, training: Training, test: Interactions) -> Result:
        try:
            model = fitted_copy(trial.model, training)
        except NoEdgeError as error:
            raise NoEdgeError(f"{trial.model.name}: {error}") from None
        return self.keep(Assessment(model, test, self.lengths, self.seed, self.metrics))


def tagged(table: pd.DataFrame, trial: Trial, fold: int) -> pd.DataFrame:
    """A table by list length, with the trial's tags and the fold in front."""
    tags = {name: [value] * len(table) for name, value in (trial.tags | {"fold": fold}).items()}
    return pd.concat([pd.DataFrame(tags), table.reset_index()], axis=1)


def method_trials(methods: Methods) -> list[Trial]:
    """A trial for each method."""
    return [Trial({"method": name}, model) for name, model in named_models(methods).items()]


def _plain(value: Any) -> Any:
    """A setting's value as one that can name a row: a list becomes a tuple."""
    value = value.tolist() if hasattr(value, "tolist") else value
    return tuple(value) if isinstance(value, list) else value


def setting_values(name: str, values: Iterable[Any]) -> list[Any]:
    """The distinct values to try, as plain Python values."""
    listed = [] if isinstance(values, str) or not isinstance(values, Iterable) else list(values)
    if not listed:
        raise ParameterError(f"Give a list of values for {name}; got {values!r}.")
    return list(dict.fromkeys(map(_plain, listed)))


def _distinct_labels(values: list[Any]) -> list[Any]:
    """Each value's label. Functions that share one, as lambdas do, are numbered by their place."""
    labels = [setting_label(value) for value in values]
    return [
        f"{label} #{place}" if callable(value) and labels.count(label) > 1 else label
        for place, (value, label) in enumerate(zip(values, labels, strict=True), start=1)
    ]


def sweep_trials(methods: Methods, parameter: str, values: Iterable[Any]) -> list[Trial]:
    """A trial for each method at each value of one setting."""
    points = setting_values(parameter, values)
    return [
        Trial(
            {"method": name, "parameter": parameter, "value": label},
            model.with_settings(**{parameter: value}),
        )
        for name, model in named_models(methods).items()
        for value, label in zip(points, _distinct_labels(points), strict=True)
    ]


def pooled_tallies(
    splits: Sequence[Split],
    trials: list[Trial],
    lengths: list[int],
    seed: int,
    metrics: list[Metric],
) -> dict[str, dict[tuple[int, str], Tally]]:
    """For each method, the tally of each list length and metric over all the splits."""
    pooled: dict[str, dict[tuple[int, str], Tally]] = {each.tags["method"]: {} for each in trials}
    for _, number, found in Experiment(splits, trials, lengths, seed, metrics, tallies).run():
        so_far = pooled[trials[number].tags["method"]]
        for key, tally in found.items():
            so_far[key] = so_far[key] + tally if key in so_far else tally
    return pooled
