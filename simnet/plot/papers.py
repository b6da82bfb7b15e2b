"""The figures of Gan 2014 and Liu 2010, from the tables of `simnet.reproduce`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from simnet.plot.canvas import grid_of_axes, one_axes
from simnet.plot.results import rank_shares, sweep

_GAN_RULES = ("power", "fraction", "threshold")
_PANEL = (3.7, 3.0)


def _lettered(axes: Any) -> Any:
    for letter, panel in zip("ABCDEF", axes.flat, strict=False):
        panel.set_title(letter, loc="left", weight="bold", size=10)
    return axes


def gan_rank_shares(shares: pd.DataFrame, *, ax: Any = None) -> Any:
    """Draw Gan's Fig. 2: each method's share of test items at, and up to, each rank.

    Parameters
    ----------
    shares : pandas.DataFrame
        The table "rank_shares" of `reproduce.gan`.
    ax : array of matplotlib.axes.Axes, optional
        Two axes to draw on. By default a new figure is made.

    Returns
    -------
    numpy.ndarray
        The axes drawn on.

    References
    ----------
    .. [1] M. Gan, "Walking on a User Similarity Network towards Personalized Recommendations",
       PLoS ONE 9(12): e114662, 2014.

    Examples
    --------
    >>> import simnet as sn
    >>> result = sn.assess("rwnn", *sn.splits.holdout(sn.datasets.sample()))
    >>> shares = result.rank_shares().assign(method="rwnn", parameter=None)
    >>> sn.plot.gan_rank_shares(shares).shape
    (1, 2)
    """
    axes = grid_of_axes(ax, 1, 2, (5.0, 3.8))
    for panel, cumulative in zip(axes.flat, (False, True), strict=True):
        rank_shares(shares[shares["parameter"].isna()], cumulative=cumulative, ax=panel)
    return _lettered(axes)


def gan_rule_ranks(shares: pd.DataFrame, *, ax: Any = None) -> Any:
    """Draw Gan's Fig. 3: the walk's rank shares at up to six values of each rule.

    Parameters
    ----------
    shares : pandas.DataFrame
        The table "rank_shares" of `reproduce.gan`.
    ax : array of matplotlib.axes.Axes, optional
        3 x 2 axes to draw on. By default a new figure is made.

    Returns
    -------
    numpy.ndarray
        The axes drawn on.

    References
    ----------
    .. [1] M. Gan, "Walking on a User Similarity Network towards Personalized Recommendations",
       PLoS ONE 9(12): e114662, 2014.

    Examples
    --------
    >>> import simnet as sn
    >>> result = sn.assess("rwpl", *sn.splits.holdout(sn.datasets.sample()))
    >>> shares = result.rank_shares().assign(method="rwpl", parameter="power", value=10)
    >>> sn.plot.gan_rule_ranks(shares).shape
    (3, 2)
    """
    axes = grid_of_axes(ax, 3, 2, (5.0, 3.2))
    for row, rule in zip(axes, _GAN_RULES, strict=True):
        walks = shares[(shares["parameter"] == rule) & shares["method"].str.startswith("rw")]
        values = np.unique(walks["value"])
        chosen = values[np.linspace(0, len(values) - 1, min(6, len(values))).round().astype(int)]
        for panel, cumulative in zip(row, (False, True), strict=True):
            rank_shares(
                walks[walks["value"].isin(chosen)], cumulative=cumulative, by="value", ax=panel
            )
    return _lettered(axes)


def _gan_rules(results: pd.DataFrame, metrics: Sequence[str], ax: Any) -> Any:
    axes = grid_of_axes(ax, len(metrics), 3, _PANEL)
    baselines = results[results["method"].isin(("nmf", "svd", "probs"))]
    for row, metric in zip(axes, metrics, strict=True):
        for panel, rule in zip(row, _GAN_RULES, strict=True):
            swept = results[results["parameter"] == rule]
            if len(swept):
                sweep(swept, metric, baselines=baselines, ax=panel)
    return _lettered(axes)


def gan_accuracy(results: pd.DataFrame, *, ax: Any = None) -> Any:
    """Draw Gan's Fig. 4: mean relative rank and precision under each rule.

    Parameters
    ----------
    results : pandas.DataFrame
        The table "results" of `reproduce.gan`, or sweeps over power, fraction and threshold.
    ax : array of matplotlib.axes.Axes, optional
        2 x 3 axes to draw on. By default a new figure is made.

    Returns
    -------
    numpy.ndarray
        The axes drawn on.

    References
    ----------
    .. [1] M. Gan, "Walking on a User Similarity Network towards Personalized Recommendations",
       PLoS ONE 9(12): e114662, 2014.

    Examples
    --------
    >>> import simnet as sn
    >>> data = sn.datasets.sample()
    >>> results = sn.sweep("rwpl", "power", [1, 5], data, 2)
    >>> sn.plot.gan_accuracy(results).shape
    (2, 3)
    """
    return _gan_rules(results, ("mean_relative_rank", "precision"), ax)


def gan_retrieval(results: pd.DataFrame, *, ax: Any = None) -> Any:
    """Draw Gan's Fig. 5: recall enhancement and hit rate under each rule.

    Parameters
    ----------
    results : pandas.DataFrame
        The table "results" of `reproduce.gan`, or sweeps over power, fraction and threshold.
    ax : array of matplotlib.axes.Axes, optional
        2 x 3 axes to draw on. By default a new figure is made.

    Returns
    -------
    numpy.ndarray
        The axes drawn on.

    References
    ----------
    .. [1] M. Gan, "Walking on a User Similarity Network towards Personalized Recommendations",
       PLoS ONE 9(12): e114662, 2014.

    Examples
    --------
    >>> import simnet as sn
    >>> data = sn.datasets.sample()
    >>> results = sn.sweep("rwpl", "power", [1, 5], data, 2)
    >>> sn.plot.gan_retrieval(results).shape
    (2, 3)
    """
    return _gan_rules(results, ("recall_enhancement", "hit_rate"), ax)


def gan_diversity(results: pd.DataFrame, *, ax: Any = None) -> Any:
    """Draw Gan's Fig. 6: personalization and novelty under each rule.

    Parameters
    ----------
    results : pandas.DataFrame
        The table "results" of `reproduce.gan`, or sweeps over power, fraction and threshold.
    ax : array of matplotlib.axes.Axes, optional
        2 x 3 axes to draw on. By default a new figure is made.

    Returns
    -------
    numpy.ndarray
        The axes drawn on.

    References
    ----------
    .. [1] M. Gan, "Walking on a User Similarity Network towards Personalized Recommendations",
       PLoS ONE 9(12): e114662, 2014.

    Examples
    --------
    >>> import simnet as sn
    >>> data = sn.datasets.sample()
    >>> results = sn.sweep("rwpl", "power", [1, 5], data, 2)
    >>> sn.plot.gan_diversity(results).shape
    (2, 3)
    """
    return _gan_rules(results, ("personalization", "novelty"), ax)


def gan_z_scores(results: pd.DataFrame, *, ax: Any = None) -> Any:
    """Draw Gan's Fig. 7: the median z-score under each rule.

    Parameters
    ----------
    results : pandas.DataFrame
        The table "results" of `reproduce.gan`, or sweeps over power, fraction and threshold.
    ax : array of matplotlib.axes.Axes, optional
        Three axes to draw on. By default a new figure is made.

    Returns
    -------
    numpy.ndarray
        The axes drawn on.

    References
    ----------
    .. [1] M. Gan, "Walking on a User Similarity Network towards Personalized Recommendations",
       PLoS ONE 9(12): e114662, 2014.

    Examples
    --------
    >>> import simnet as sn
    >>> data = sn.datasets.sample()
    >>> results = sn.sweep("rwpl", "power", [1, 5], data, 2)
    >>> sn.plot.gan_z_scores(results).shape
    (1, 3)
    """
    return _gan_rules(results, ("median_z",), ax)


def gan_restart(results: pd.DataFrame, *, ax: Any = None) -> Any:
    """Draw Gan's Fig. 8: six metrics against the restart probability.

    Parameters
    ----------
    results : pandas.DataFrame
        The table "results" of `reproduce.gan`, or a sweep over restart.
    ax : array of matplotlib.axes.Axes, optional
        3 x 2 axes to draw on. By default a new figure is made.

    Returns
    -------
    numpy.ndarray
        The axes drawn on.

    References
    ----------
    .. [1] M. Gan, "Walking on a User Similarity Network towards Personalized Recommendations",
       PLoS ONE 9(12): e114662, 2014.

    Examples
    --------
    >>> import simnet as sn
    >>> data = sn.datasets.sample()
    >>> results = sn.sweep("rwnn", "restart", [0.5, 0.9], data, 2)
    >>> sn.plot.gan_restart(results).shape
    (3, 2)
    """
    axes = grid_of_axes(ax, 3, 2, (4.6, 2.8))
    metrics = "mean_relative_rank precision recall_enhancement hit_rate personalization novelty"
    for panel, metric in zip(axes.flat, metrics.split(), strict=True):
        sweep(results[results["parameter"] == "restart"], metric, ax=panel)
    return _lettered(axes)


def _liu(results: pd.DataFrame, metric: str, ax: Axes | None) -> Axes:
    baselines = results[results["parameter"].isna()]
    return sweep(
        results[results["parameter"] == "lam"],
        metric,
        baselines=baselines,
        ax=one_axes(ax, (6.4, 4.4)),
    )


def liu_ranking_score(results: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw Liu's Fig. 1: the ranking score against lambda.

    Parameters
    ----------
    results : pandas.DataFrame
        The table "results" of `reproduce.liu`, or a sweep over lam.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    References
    ----------
    .. [1] J.-G. Liu, T. Zhou, B.-H. Wang, Y.-C. Zhang and Q. Guo, "Degree correlation of bipartite
       network on personalized recommendation", Int. J. Mod. Phys. C 21(1): 137-147, 2010.

    Examples
    --------
    >>> import simnet as sn
    >>> data = sn.datasets.sample()
    >>> results = sn.sweep("mcf", "lam", [-1, 0], data, 2)
    >>> sn.plot.liu_ranking_score(results).get_ylabel()
    'Ranking score'
    """
    return _liu(results, "ranking_score", ax)


def liu_popularity(results: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw Liu's Fig. 2: the mean degree of the listed items against lambda.

    Parameters
    ----------
    results : pandas.DataFrame
        The table "results" of `reproduce.liu`, or a sweep over lam.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    References
    ----------
    .. [1] J.-G. Liu, T. Zhou, B.-H. Wang, Y.-C. Zhang and Q. Guo, "Degree correlation of bipartite
       network on personalized recommendation", Int. J. Mod. Phys. C 21(1): 137-147, 2010.

    Examples
    --------
    >>> import simnet as sn
    >>> data = sn.datasets.sample()
    >>> results = sn.sweep("mcf", "lam", [-1, 0], data, 2)
    >>> sn.plot.liu_popularity(results).get_ylabel()
    'Popularity@20'
    """
    return _liu(results, "popularity", ax)


def liu_diversity(results: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw Liu's Fig. 3: the Hamming distance between users' lists against lambda.

    Parameters
    ----------
    results : pandas.DataFrame
        The table "results" of `reproduce.liu`, or a sweep over lam.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    References
    ----------
    .. [1] J.-G. Liu, T. Zhou, B.-H. Wang, Y.-C. Zhang and Q. Guo, "Degree correlation of bipartite
       network on personalized recommendation", Int. J. Mod. Phys. C 21(1): 137-147, 2010.

    Examples
    --------
    >>> import simnet as sn
    >>> data = sn.datasets.sample()
    >>> results = sn.sweep("mcf", "lam", [-1, 0], data, 2)
    >>> sn.plot.liu_diversity(results).get_ylabel()
    'Hamming distance'
    """
    ax = _liu(results, "personalization", ax)
    ax.set_ylabel("Hamming distance")
    return ax
