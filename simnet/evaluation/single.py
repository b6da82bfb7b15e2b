"""Evaluate one method on one split."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from simnet import splits
from simnet._runtime.blocks import on_cluster
from simnet._typing import Array
from simnet.errors import SimnetWarning
from simnet.evaluation.assessment import Assessment, Lengths, list_lengths
from simnet.evaluation.choosing import Metrics, chosen_metrics
from simnet.evaluation.leaks import refuse_given_networks
from simnet.evaluation.metrics import Metric
from simnet.interactions.data import Interactions
from simnet.recommenders.base import Recommender
from simnet.recommenders.methods import Method, as_model


def _event_times(data: Interactions) -> Array:
    return np.empty(0) if data.events is None else data.events.times


def _is_fitted_on(model: Recommender, data: Interactions, test: Interactions) -> bool:
    if not model.is_fitted:
        return False
    own = model.data
    # A model that has seen the repeats of the test period may have no link more than `data`.
    if test.repeats and not np.array_equal(_event_times(own), _event_times(data), equal_nan=True):
        return False
    return own is data or (
        own.users.equals(data.users)
        and own.items.equals(data.items)
        and np.array_equal(own.links.rows.indptr, data.links.rows.indptr)
        and np.array_equal(own.links.rows.indices, data.links.rows.indices)
    )


def note_short_catalogue(lengths: list[int], test: Interactions, metrics: list[Metric]) -> None:
    """Warn if a list would hold every item that is ranked."""
    items = len(test.items if test.candidates is None else test.candidates)
    if max(lengths) >= items and any(metric.is_of_lists for metric in metrics):
        message = (
            f"Lists of {max(lengths):,} hold all the {items:,} items, so only the "
            "metrics of rank tell methods apart. Give a smaller n."
        )
        warnings.warn(message, SimnetWarning, stacklevel=4)


def assess(
    method: Method,
    train: Interactions,
    test: Interactions,
    n: Lengths = 20,
    *,
    metrics: Metrics | None = None,
    seed: int = 0,
    client: Any = None,
) -> Assessment:
    """Fit a method on `train` and judge it on `test`, keeping the detail by user and by link.

    Parameters
    ----------
    method : str or Recommender
        A method's name, or a model. One that is already fitted on `train` keeps its networks,
        edited or not. Any other is copied, so the model that you pass never changes.
    train, test : Interactions
        The two parts of a split.
    n : int or list of int, default 20
        The list lengths.
    metrics : name, function, list or dict, optional
        What to compute: names of built-in metrics and functions of your own (see `metric`), in
        a list or in a dict that names them. By default every built-in one.
    seed : int, default 0
        The seed of the order of tied scores.
    client : dask.distributed.Client, optional
        A cluster on which to fit and score.

    Returns
    -------
    Assessment

    Examples
    --------
    >>> import simnet as sn
    >>> train, test = sn.splits.holdout(sn.datasets.sample())
    >>> result = sn.assess("rwnn", train, test, metrics=["ndcg", "auc"])
    >>> list(result.by_user_degree())
    ['users', 'ndcg', 'auc']
    """
    model = as_model(method)
    lengths = list_lengths(n)
    chosen = chosen_metrics(metrics)
    whole_train, whole_test = splits.given(train, test)
    note_short_catalogue(lengths, whole_test, chosen)
    with on_cluster(client):
        if not (_is_fitted_on(model, whole_train, test) and model._suits(whole_train)):
            if not _is_fitted_on(model, train, test):
                refuse_given_networks(model)
            model = model.with_settings().fit(whole_train, **model.given_networks)
        return Assessment(model, whole_test, lengths, seed, chosen, is_local=client is None)


def evaluate(
    method: Method,
    train: Interactions,
    test: Interactions,
    n: Lengths = 20,
    *,
    metrics: Metrics | None = None,
    seed: int = 0,
    client: Any = None,
) -> pd.Series | pd.DataFrame:
    """Fit a method on `train`, and measure it on `test`.

    Parameters
    ----------
    method : str or Recommender
        A method's name, or a model, as in `assess`.
    train, test : Interactions
        The two parts of a split.
    n : int or list of int, default 20
        The list lengths.
    metrics : name, function, list or dict, optional
        What to compute: names of built-in metrics and functions of your own (see `metric`), in
        a list or in a dict that names them. By default every built-in one.
    seed : int, default 0
        The seed of the order of tied scores.
    client : dask.distributed.Client, optional
        A cluster on which to fit and score.

    Returns
    -------
    Series or DataFrame
        The metrics by name. Several list lengths give a DataFrame with a row for each.

    Examples
    --------
    >>> import simnet as sn
    >>> train, test = sn.splits.holdout(sn.datasets.sample())
    >>> walk = sn.evaluate("rwnn", train, test)
    >>> bool(walk["ndcg"] > sn.evaluate("popular", train, test)["ndcg"])
    True
    """
    result = assess(method, train, test, n, metrics=metrics, seed=seed, client=client)
    table = result.metrics()
    return table if isinstance(n, Iterable) else table.iloc[0].rename(result.model.name)
