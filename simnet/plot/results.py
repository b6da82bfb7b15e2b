"""Results of evaluations, and the figures of the two papers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from simnet.analysis.colors import PALETTE
from simnet.errors import ParameterError, check_choice
from simnet.evaluation.assessment import Assessment
from simnet.evaluation.metrics import METRICS
from simnet.interactions.ids import Id
from simnet.plot.canvas import (
    FAINT,
    add_legend,
    grid_of_axes,
    label_chart,
    one_axes,
    series_style,
    shortened,
    verbatim,
)

_SYMBOLS = {"power": "power β", "fraction": "fraction λ", "threshold": "threshold δ"}
_SYMBOLS |= {"restart": "restart γ", "lam": "λ"}
_GAN_RULES = ("power", "fraction", "threshold")
_PANEL = (3.7, 3.0)


def _metric_label(metric: str, results: pd.DataFrame) -> str:
    lengths = results["n"].unique()
    listed = METRICS[metric].over != "links" and len(lengths) == 1
    return metric.replace("_", " ") + (f" at {lengths[0]}" if listed else "")


def sweep(
    results: pd.DataFrame,
    metric: str = "ndcg",
    *,
    baselines: pd.DataFrame | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a metric against the parameter of a sweep.

    There is a line for each method and list length. Bands are one standard deviation over the
    folds.

    Parameters
    ----------
    results : pandas.DataFrame
        From `simnet.sweep`, over one parameter.
    metric : str, default "ndcg"
        The column to draw.
    baselines : pandas.DataFrame, optional
        From `cross_validate`. Each method is drawn as a level line.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> import simnet as sn
    >>> data = sn.datasets.sample()
    >>> results = sn.sweep("uspl", "power", [1, 5], data, 2)
    >>> sn.plot.sweep(results, "precision").get_xlabel()
    'power β'
    """
    check_choice("metric", metric, METRICS)
    if "parameter" not in results or results["parameter"].nunique() != 1:
        raise ParameterError("Give the results of a sweep over one parameter.")
    if METRICS[metric].over == "links":
        results = results[results["n"] == results["n"].max()]
    ax, several = one_axes(ax), results["n"].nunique() > 1
    groups = results.groupby(["method", "n"], sort=False)
    for number, ((name, n), rows) in enumerate(groups):
        curve = rows.groupby("value")[metric].agg(["mean", "std"]).fillna({"std": 0})
        style, label = series_style(number), f"{name}, L = {n}" if several else str(name)
        ax.plot(curve.index, curve["mean"], label=label, gid="series", **style)
        low, high = curve["mean"] - curve["std"], curve["mean"] + curve["std"]
        ax.fill_between(curve.index, low, high, color=style["color"], alpha=0.15, linewidth=0)
    if baselines is not None:
        levels = baselines[baselines["n"] == results["n"].min()].groupby("method", sort=False)[
            metric
        ]
        for number, (name, level) in enumerate(levels.mean().items()):
            style = {"color": series_style(number + groups.ngroups)["color"], "linewidth": 1}
            label = f"{name}, L = {results['n'].min()}" if several else str(name)
            ax.axhline(
                level, linestyle=("--", ":", "-.")[number % 3], label=label, gid="series", **style
            )
    parameter = results["parameter"].iloc[0]
    label_chart(ax, _SYMBOLS.get(parameter, parameter), _metric_label(metric, results))
    add_legend(ax)
    return ax


def median_z(
    results: pd.DataFrame, *, baselines: pd.DataFrame | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the test items' median z-score against the parameter of a sweep.

    Parameters
    ----------
    results : pandas.DataFrame
        From `simnet.sweep`, over one parameter.
    baselines : pandas.DataFrame, optional
        From `cross_validate`. Each method is drawn as a level line.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> import simnet as sn
    >>> data = sn.datasets.sample()
    >>> results = sn.sweep("uspl", "power", [1, 5], data, 2)
    >>> sn.plot.median_z(results).get_ylabel()
    'median z'
    """
    return sweep(results, "median_z", baselines=baselines, ax=ax)


def user_scores(assessment: Assessment, user: Id, *, ax: Axes | None = None) -> Axes:
    """Mark the scores of one user's test items on the histogram of their controls.

    Parameters
    ----------
    assessment : Assessment
        From `assess`.
    user : id
        Whose scores to draw.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> import simnet as sn
    >>> result = sn.assess("rwnn", *sn.splits.holdout(sn.datasets.sample()))
    >>> sn.plot.user_scores(result, 42).get_xlabel()
    'score'
    """
    table = assessment.user_scores(user)
    controls, tests = table["score"][~table["test"]], table["score"][table["test"]]
    ax = one_axes(ax)
    counts, edges = np.histogram(controls, np.histogram_bin_edges(table["score"], 50))
    ax.stairs(
        counts, edges, fill=True, color=FAINT, label=f"{len(controls):,} controls", gid="series"
    )
    marks: dict[str, Any] = {
        "marker": "v",
        "linestyle": "",
        "color": PALETTE[5],
        "alpha": 0.8,
        "gid": "series",
    }
    label = f"{len(tests):,} test item{'s' * (len(tests) != 1)}"
    ax.plot(
        tests, np.full(len(tests), 0.04), transform=ax.get_xaxis_transform(), label=label, **marks
    )
    if len(controls):
        ax.axvline(
            controls.mean(), color="#555555", linestyle=":", label="controls' mean", gid="series"
        )
        ax.set(yscale="log", ylim=(0.5, None))
    ax.set_title(f"User {shortened(user, 30)}, {assessment.model.name}", size=11, **verbatim())
    label_chart(ax, "score", "items")
    add_legend(ax)
    return ax


def rank_shares(
    shares: pd.DataFrame | Mapping[str, Assessment],
    *,
    cumulative: bool = False,
    by: str = "method",
    top: int = 20,
    ax: Axes | None = None,
) -> Axes:
    """Draw the share of test items at each of the first ranks.

    Parameters
    ----------
    shares : mapping or pandas.DataFrame
        Assessments by name, or their `Assessment.rank_shares` tables with a column `by`.
    cumulative : bool, default False
        Draw the share up to each rank.
    by : str, default "method"
        The column that tells the lines apart.
    top : int, default 20
        The last rank to draw.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> import simnet as sn
    >>> result = sn.assess("rwnn", *sn.splits.holdout(sn.datasets.sample()))
    >>> sn.plot.rank_shares({"rwnn": result}).get_xlabel()
    'rank'
    """
    if isinstance(shares, Mapping):
        shares = pd.concat(
            each.rank_shares(top).assign(**{by: name}) for name, each in shares.items()
        )
    ax, column = one_axes(ax), "cumulative" if cumulative else "share"
    groups = shares[shares["rank"] <= top].groupby(by, sort=by == "value")
    for number, (name, rows) in enumerate(groups):
        style, curve = series_style(number), rows.groupby("rank")[column].mean()
        if by == "value":
            style["color"] = colormaps["viridis"](0.9 * number / max(groups.ngroups - 1, 1))
            name = f"{_SYMBOLS.get(rows['parameter'].iloc[0], '')[-1:]} = {name:g}"
        ax.plot(curve.index, curve, label=str(name), gid="series", **style)
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    label_chart(ax, "rank", f"share of test items {'up to' if cumulative else 'at'} this rank")
    add_legend(ax, ncols=1 + (groups.ngroups > 6))
    return ax


def _lettered(axes: Any) -> Any:
    for letter, panel in zip("ABCDEF", axes.flat, strict=False):
        panel.set_title(letter, loc="left", weight="bold", size=10)
    return axes


def gan_rank_shares(shares: pd.DataFrame, *, ax: Any = None) -> Any:
    """Gan's Fig. 2, on two axes, from the ``rank_shares`` table of a reproduction."""
    axes = grid_of_axes(ax, 1, 2, (5.0, 3.8))
    for panel, cumulative in zip(axes.flat, (False, True), strict=True):
        rank_shares(shares[shares["parameter"].isna()], cumulative=cumulative, ax=panel)
    return _lettered(axes)


def gan_rule_ranks(shares: pd.DataFrame, *, ax: Any = None) -> Any:
    """Gan's Fig. 3, on 3 x 2 axes: the walk's rank shares at up to six values of each rule."""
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
            if len(swept := results[results["parameter"] == rule]):
                sweep(swept, metric, baselines=baselines, ax=panel)
    return _lettered(axes)


def gan_accuracy(results: pd.DataFrame, *, ax: Any = None) -> Any:
    """Gan's Fig. 4, on 2 x 3 axes, from the ``results`` table of a reproduction."""
    return _gan_rules(results, ("mean_relative_rank", "precision"), ax)


def gan_retrieval(results: pd.DataFrame, *, ax: Any = None) -> Any:
    """Gan's Fig. 5, on 2 x 3 axes: recall enhancement and hit rate."""
    return _gan_rules(results, ("recall_enhancement", "hit_rate"), ax)


def gan_diversity(results: pd.DataFrame, *, ax: Any = None) -> Any:
    """Gan's Fig. 6, on 2 x 3 axes: personalization and novelty."""
    return _gan_rules(results, ("personalization", "novelty"), ax)


def gan_z_scores(results: pd.DataFrame, *, ax: Any = None) -> Any:
    """Gan's Fig. 7, on three axes: the median z-score."""
    return _gan_rules(results, ("median_z",), ax)


def gan_restart(results: pd.DataFrame, *, ax: Any = None) -> Any:
    """Gan's Fig. 8, on 3 x 2 axes: six metrics against the restart probability."""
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
    """Liu's Fig. 1, from the ``results`` table of a reproduction: ranking score against lambda."""
    return _liu(results, "ranking_score", ax)


def liu_popularity(results: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Liu's Fig. 2: the mean degree of the listed items against lambda."""
    return _liu(results, "popularity", ax)


def liu_diversity(results: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Liu's Fig. 3: the Hamming distance between users' lists against lambda."""
    ax = _liu(results, "personalization", ax)
    ax.set_ylabel("Hamming distance")
    return ax
