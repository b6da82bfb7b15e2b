"""Metrics as users name them: built-in ones, their own functions, and the columns of results."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from simnet._typing import Array
from simnet.errors import InputError, ParameterError, check_choice
from simnet.evaluation.metrics import METRICS, Better, Metric
from simnet.evaluation.outcome import Outcome
from simnet.networks.function_search import function_name

MetricLike: TypeAlias = str | Callable[..., Any] | Metric
Metrics: TypeAlias = MetricLike | Iterable[MetricLike] | Mapping[str, MetricLike]

# The columns that say what a row of results is about.
ROW_NAMES = ("method", "parameter", "value", "fold", "n")
_OTHER_COLUMNS = ("trial", "seconds", "user", "users", "degree", "test_links")
_TITLES = {"p_value": "p", "p_corrected": "Corrected p", "versus_ndcg": "Versus nDCG"}
_EXTRAS = ("user", "n", "train")
# The entry of a table's `attrs` that says which way each of the user's own metrics is better.
_BETTER = "better"


@dataclass(frozen=True)
class _EachUser:
    """Calls the user's function on the list of everyone who has a test link."""

    function: Callable[..., Any]
    extras: tuple[str, ...]

    def __call__(self, outcome: Outcome) -> Array:
        items = np.array(outcome.train.items.tolist(), object)
        users = outcome.train.users.tolist()
        train = outcome.train.copy() if "train" in self.extras else None
        values = np.full(len(users), np.nan)
        for row in np.flatnonzero(outcome.test.lengths).tolist():
            listed = outcome.lists[row]
            recommended = items[listed[listed >= 0]].tolist()
            relevant = set(items[outcome.test.row(row)].tolist())
            known = {"user": users[row], "n": outcome.n, "train": train}
            value = self.function(
                recommended, relevant, **{name: known[name] for name in self.extras}
            )
            if value is not None and not isinstance(value, Real | np.bool_):
                raise InputError(
                    f"The metric {function_name(self.function)} must return one number, or None. "
                    f"For user {users[row]!r} it gave a {type(value).__name__}."
                )
            values[row] = np.nan if value is None else value
        return values


def _extras_of(function: Callable[..., Any]) -> tuple[str, ...]:
    """The arguments that a function needs after the first two."""
    signature = inspect.signature(function)
    later = list(signature.parameters.values())[2:]
    extras = tuple(
        each.name for each in later if each.name in _EXTRAS and each.default is each.empty
    )
    try:
        signature.bind([], set(), **dict.fromkeys(extras))
    except TypeError:
        raise ParameterError(
            "A metric is a function of (recommended, relevant), and may also take user, n and "
            f"train. {function_name(function)} takes {signature}."
        ) from None
    return extras


def metric(
    function: Callable[..., Any], *, name: str | None = None, better: Better = "higher"
) -> Metric:
    """Make a metric of a function, to name it or to say that lower is better.

    Otherwise the function itself will do, wherever ``metrics=`` or ``metric=`` is taken.

    Parameters
    ----------
    function : callable
        ``function(recommended, relevant)`` is called for each user who has a test link, with the
        list of recommended item ids, best first, and the set of the user's test items. It returns
        a number, or None to leave the user out. The metric is the mean of those numbers. If the
        function has further arguments named ``user``, ``n`` or ``train``, without a default, it
        gets the user's id, the list length or the training data.
    name : str, optional
        Its column in results. By default the function's name.
    better : {"higher", "lower"}, default "higher"
        Which way is better, for tuning, tests and the bold figures of tables.

    Returns
    -------
    Metric
        What ``metrics=`` and ``metric=`` take.

    Examples
    --------
    >>> import simnet as sn
    >>> def missed(recommended, relevant):
    ...     return len(relevant - set(recommended))
    >>> train, test = sn.splits.holdout(sn.datasets.sample())
    >>> chosen = ["ndcg", sn.metric(missed, better="lower")]
    >>> sn.evaluate("rwnn", train, test, metrics=chosen).index.tolist()
    ['ndcg', 'missed']
    """
    if not callable(function):
        raise ParameterError(f"A metric is a name or a function; got {function!r}.")
    check_choice("value of better", better, ("higher", "lower"))
    name = function_name(function) if name is None else str(name)
    return Metric(name, title_of(name), _EachUser(function, _extras_of(function)), "users", better)


def title_of(name: str) -> str:
    """The name of a column, as a heading."""
    if name in METRICS:
        return METRICS[name].title
    if name in _TITLES:
        return _TITLES[name]
    words = name.replace("_", " ")
    return words if len(words) == 1 or not words.islower() else words.capitalize()


def _refuse_usual_slips(name: str) -> None:
    """Say what to write for the names that papers use."""
    plain, _, length = name.partition("@")
    if plain == "mrr":
        raise ParameterError(
            "The metric 'mrr' has two meanings. Give 'reciprocal_rank' for the usual one, or "
            "'mean_relative_rank' for Gan's."
        )
    if plain in METRICS and length.isdigit():
        raise ParameterError(
            f"Give the metric {plain!r}, and the list length apart: n={length}, or -n {length}."
        )


def as_metric(given: MetricLike) -> Metric:
    """The metric that a name or a function stands for."""
    if isinstance(given, str):
        _refuse_usual_slips(given.lower())
        check_choice("metric", given.lower(), METRICS)
        return METRICS[given.lower()]
    return given if isinstance(given, Metric) else metric(given)


def _named(metrics: Metrics, resolve: Callable[[MetricLike], Metric]) -> list[Metric]:
    if isinstance(metrics, Mapping):
        chosen = [
            replace(resolve(each), name=str(name), title=title_of(str(name)))
            for name, each in metrics.items()
        ]
    elif isinstance(metrics, Iterable) and not isinstance(metrics, str):
        chosen = list(map(resolve, metrics))
    else:
        chosen = [resolve(metrics)]
    by_name: dict[str, Metric] = {}
    for each in chosen:
        taken = each.name in (*ROW_NAMES, *_OTHER_COLUMNS)
        if taken or by_name.setdefault(each.name, each) != each:
            raise ParameterError(
                f"The name {each.name!r} is taken by another column. Name the metrics in a dict."
            )
    if not by_name:
        raise ParameterError(f"Give at least one metric: a function, or {', '.join(METRICS)}.")
    return list(by_name.values())


def chosen_metrics(metrics: Metrics | None) -> list[Metric]:
    """The metrics to compute, each under a name of its own. By default all the built-in ones."""
    return list(METRICS.values()) if metrics is None else _named(metrics, as_metric)


def goal_and_metrics(goal: MetricLike, others: Metrics | None) -> tuple[Metric, list[Metric]]:
    """One metric to make best or to draw, and all to compute. `goal` may name one of `others`."""
    reported = {metric.name: metric for metric in chosen_metrics(others)}
    best = reported[goal] if isinstance(goal, str) and goal in reported else as_metric(goal)
    return best, chosen_metrics((reported | {best.name: best}).values())


def with_directions(table: pd.DataFrame, metrics: Iterable[Metric]) -> pd.DataFrame:
    """`table`, which now remembers which way is better for the metrics that are not built in."""
    own = {each.name: each.better for each in metrics if METRICS.get(each.name) != each}
    if own:
        table.attrs[_BETTER] = own
    return table


def _not_computed(_: Outcome) -> Array:
    raise ParameterError("This metric is known only as a column of results. Give its function.")


def metrics_in(results: pd.DataFrame, metrics: Metrics | None = None) -> list[Metric]:
    """The given metrics, or all, among the columns of `results`.

    A column of numbers that is no known metric has no direction: its ``better`` is None.
    """
    directions = results.attrs.get(_BETTER, {})
    found = {}
    for name in results.select_dtypes("number").columns.drop(list(ROW_NAMES), errors="ignore"):
        if name in METRICS and name not in directions:
            found[name] = METRICS[name]
        else:
            found[name] = Metric(
                name, title_of(str(name)), _not_computed, "users", directions.get(name)
            )
    if metrics is None:
        return list(found.values())

    def resolve(given: MetricLike) -> Metric:
        if isinstance(given, Metric):
            return given
        known = found.get(given) if isinstance(given, str) else None
        if callable(given) and function_name(given) in directions:
            known = found.get(function_name(given))
        return known or as_metric(given)

    chosen = _named(metrics, resolve)
    for each in chosen:
        check_choice("metric of these results", each.name, found)
    return chosen


def direction_of(metric: Metric) -> Better:
    """Which way is better, for work that must know."""
    if metric.better is None:
        raise ParameterError(
            f"It is not known whether a higher or a lower {metric.name} is better. For a metric of "
            "your own, give sn.metric(function, better=...)."
        )
    return metric.better
