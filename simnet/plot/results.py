"""Results of evaluations."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from simnet.analysis.colors import PALETTE
from simnet.errors import ParameterError
from simnet.evaluation.assessment import Assessment
from simnet.evaluation.choosing import MetricLike, metrics_in
from simnet.interactions.ids import Id
from simnet.plot.canvas import (
    FAINT,
    add_legend,
    label_chart,
    one_axes,
    series_style,
)
from simnet.plot.lettering import set_title, shortened

_SYMBOLS = {"power": "power β", "fraction": "fraction λ", "threshold": "threshold δ"}
_SYMBOLS |= {"restart": "restart γ", "lam": "λ"}


def sweep(
    results: pd.DataFrame,
    metric: MetricLike = "ndcg",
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
    metric : str or function, default "ndcg"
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
    if "parameter" not in results or results["parameter"].nunique() != 1:
        raise ParameterError("Give the results of a sweep over one parameter.")
    (found,) = metrics_in(results, metric)
    metric = found.name
    if not found.is_of_lists:
        results = results[results["n"] == results["n"].max()]
    ax = one_axes(ax)
    several = results["n"].nunique() > 1
    groups = results.groupby(["method", "n"], sort=False)
    for number, ((name, n), rows) in enumerate(groups):
        curve = rows.groupby("value")[metric].agg(["mean", "std"]).fillna({"std": 0})
        style = series_style(number)
        label = f"{name}, L = {n}" if several else str(name)
        ax.plot(curve.index, curve["mean"], label=label, gid="series", **style)
        low, high = curve["mean"] - curve["std"], curve["mean"] + curve["std"]
        ax.fill_between(curve.index, low, high, color=style["color"], alpha=0.15, linewidth=0)
    if baselines is not None:
        shortest = baselines[baselines["n"] == results["n"].min()]
        levels = shortest.groupby("method", sort=False)[metric].mean()
        for number, (name, level) in enumerate(levels.items()):
            style = {"color": series_style(number + groups.ngroups)["color"], "linewidth": 1}
            label = f"{name}, L = {results['n'].min()}" if several else str(name)
            ax.axhline(
                level, linestyle=("--", ":", "-.")[number % 3], label=label, gid="series", **style
            )
    parameter = results["parameter"].iloc[0]
    title = found.title_at(None if several else results["n"].iloc[0])
    label_chart(ax, _SYMBOLS.get(parameter, parameter), title)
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
    'Median z'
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
    controls = table["score"][~table["test"]]
    tests = table["score"][table["test"]]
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
    set_title(ax, f"User {shortened(user, 30)}, {shortened(assessment.model.name, 40)}")
    label_chart(ax, "score", "items")
    add_legend(ax)
    return ax


def rank_shares(
    shares: Assessment | Mapping[str, Assessment] | pd.DataFrame,
    *,
    cumulative: bool = False,
    by: str = "method",
    top: int = 20,
    ax: Axes | None = None,
) -> Axes:
    """Draw the share of test items at each of the first ranks.

    Parameters
    ----------
    shares : Assessment, mapping or pandas.DataFrame
        An assessment, several by name, or their `Assessment.rank_shares` with a column `by`.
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
    if isinstance(shares, Assessment):
        shares = {shares.model.name: shares}
    if isinstance(shares, Mapping):
        shares = pd.concat(
            each.rank_shares(top).assign(**{by: name}) for name, each in shares.items()
        )
    ax = one_axes(ax)
    column = "cumulative" if cumulative else "share"
    groups = shares[shares["rank"] <= top].groupby(by, sort=by == "value")
    for number, (name, rows) in enumerate(groups):
        style = series_style(number)
        curve = rows.groupby("rank")[column].mean()
        if by == "value":
            style["color"] = colormaps["viridis"](0.9 * number / max(groups.ngroups - 1, 1))
            name = f"{_SYMBOLS.get(rows['parameter'].iloc[0], '')[-1:]} = {name:g}"
        ax.plot(curve.index, curve, label=str(name), gid="series", **style)
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    label_chart(ax, "rank", f"share of test items {'up to' if cumulative else 'at'} this rank")
    add_legend(ax, ncols=1 + (groups.ngroups > 6))
    return ax
