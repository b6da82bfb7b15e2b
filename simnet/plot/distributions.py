"""Distributions of degrees and similarities, and the pruning profile."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from simnet import analysis
from simnet._typing import Array
from simnet.analysis.colors import PALETTE
from simnet.analysis.structure import measure
from simnet.errors import check_choice, check_number
from simnet.interactions.data import Interactions
from simnet.networks.builder import NetworkBuilder
from simnet.networks.rule import NetworkRule
from simnet.plot.canvas import (
    CUT,
    FAINT,
    add_legend,
    grid_of_axes,
    label_chart,
    one_axes,
    series_style,
)

Networks: TypeAlias = nx.Graph | Interactions | Mapping[str, nx.Graph | Interactions]
_SAMPLE_USERS = 300


def _degree_tables(network: nx.Graph | Interactions, direction: str) -> dict[str, pd.DataFrame]:
    if isinstance(network, Interactions):
        return {f"{side}s": analysis.link_degrees(network, side) for side in ("user", "item")}
    if not network.is_directed():
        return {"": analysis.distribution(network, "degree")}
    measures = {"out": "degree", "in": "in_degree"}
    chosen = [name for name in measures if direction in (name, "both")]
    return {name: analysis.distribution(network, measures[name]) for name in chosen}


def _degree_curve(table: pd.DataFrame, kind: str) -> tuple[Array, Array]:
    """The points to draw for a table of degrees, less degree 0."""
    table = table[table.iloc[:, 0] > 0]
    degrees = table.iloc[:, 0].to_numpy()
    if kind == "ccdf" or not len(degrees):
        return degrees, table["at_least"].to_numpy()
    edges = np.unique(np.geomspace(degrees.min(), degrees.max() + 1, 18).round())
    densities = np.histogram(degrees, edges, weights=table["share"])[0] / np.diff(edges)
    middles = np.sqrt(edges[:-1] * (edges[1:] - 1))
    return middles[densities > 0], densities[densities > 0]


def degree_distribution(
    networks: Networks, *, kind: str = "ccdf", direction: str = "both", ax: Axes | None = None
) -> Axes:
    """Draw the distribution of degrees on logarithmic axes.

    Degree 0 has no place on such an axis, so the legend counts it.

    Parameters
    ----------
    networks : networkx.Graph, Interactions or mapping
        A graph, some data, or a mapping of names to either.
    kind : {"ccdf", "log"}
        The share with at least each degree, or the share in logarithmic bins.
    direction : {"both", "in", "out"}
        Which degrees of a directed graph to draw.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> import simnet as sn
    >>> G = sn.user_network(sn.datasets.sample(), k=20)
    >>> len(sn.plot.degree_distribution(G, direction="in").lines)
    1
    """
    check_choice("kind", kind, ("ccdf", "log"))
    check_choice("direction", direction, ("in", "out", "both"))
    named = networks if isinstance(networks, Mapping) else {"": networks}
    ax = one_axes(ax)
    drawn = 0
    for number, (name, network) in enumerate(named.items()):
        for order, (part, table) in enumerate(_degree_tables(network, direction).items()):
            x, y = _degree_curve(table, kind)
            label = ", ".join(filter(None, (str(name), part))) or "degree"
            zeros = table["count"][table.iloc[:, 0] == 0].sum()
            if zeros:
                label += f" ({zeros:,} with none)"
            style = series_style(number if len(named) > 1 else order)
            if kind == "ccdf":
                style["drawstyle"] = "steps-pre"
                style["marker"] = style["marker"] if len(x) < 12 else ""
            ax.plot(x, y, label=label, linestyle="--" if order else "-", gid="series", **style)
            drawn += len(x)
    if drawn:
        ax.set(xscale="log", yscale="log")
    shown = "share with at least this degree" if kind == "ccdf" else "share per degree"
    label_chart(ax, "degree", shown)
    add_legend(ax)
    return ax


def similarity_distribution(
    source: nx.Graph | Interactions,
    threshold: float | None = None,
    *,
    similarity: str = "cosine",
    ax: Axes | None = None,
) -> Axes:
    """Draw a histogram of similarities, and what a threshold keeps of them.

    Parameters
    ----------
    source : networkx.Graph or Interactions
        A graph, for its edges; or data, for the positive similarities of up to 300 evenly spaced
        users with everyone.
    threshold : float, optional
        The cut to mark; by default the graph's own.
    similarity : str, default "cosine"
        The similarity to compute from data.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> import simnet as sn
    >>> sn.plot.similarity_distribution(sn.datasets.sample(), 0.3).get_title()
    'cut at 0.3: keeps ...% of these pairs'
    """
    if isinstance(source, Interactions):
        builder = NetworkBuilder(source, "user", NetworkRule(similarity=similarity, power=1))
        values = builder.sample(_SAMPLE_USERS).data
        name = f"{similarity} similarity"
    else:
        name = "similarity" if "similarity" in source.graph else "weight"
        values = measure(source, "similarity")
        threshold = source.graph.get("threshold") if threshold is None else threshold
    ax = one_axes(ax)
    counts, edges = np.histogram(values, 60, (0, values.max(initial=0) or 1))
    ax.stairs(counts, edges, fill=True, color=PALETTE[0] if threshold is None else FAINT)
    if threshold is not None:
        kept = values[values >= check_number("threshold", threshold, least=0)]
        ax.stairs(np.histogram(kept, edges)[0], edges, fill=True, color=PALETTE[0])
        share = len(kept) / max(len(values), 1)
        label = f"cut at {threshold:.3g}: keeps {share:.1%} of these pairs"
        ax.axvline(threshold, color=CUT, linestyle="--", linewidth=1)
        ax.set_title(label, size=9, color=CUT)
    if len(values):
        ax.set_yscale("log")
    label_chart(ax, name, "pairs")
    return ax


def pruning_profile(
    profile: nx.Graph | pd.DataFrame,
    rule: str = "threshold",
    *,
    measures: Sequence[str] = ("effective_neighbors", "largest_component", "without_neighbors"),
    ax: Any = None,
) -> Any:
    """Draw how a network's shape changes as a rule tightens.

    Parameters
    ----------
    profile : networkx.Graph or pandas.DataFrame
        A table from `analysis.pruning_profile`, or a graph to make it from.
    rule : {"threshold", "k", "fraction", "power"}
        The rule to vary, for a graph.
    measures : sequence of str
        The columns to draw, one on each axes.
    ax : array of matplotlib.axes.Axes, optional
        As many axes as measures, to draw on. By default a new figure is made.

    Returns
    -------
    numpy.ndarray
        The axes drawn on.

    Examples
    --------
    >>> import simnet as sn
    >>> G = sn.user_network(sn.datasets.sample(), k=20)
    >>> len(sn.plot.pruning_profile(G, "k"))
    3
    """
    table = (
        profile if isinstance(profile, pd.DataFrame) else analysis.pruning_profile(profile, rule)
    )
    for name in measures:
        check_choice("measure", name, table.columns[1:])
    (axes,) = grid_of_axes(ax, 1, len(measures), (3.5, 3.0))
    rule = table.columns[0]
    for panel, name in zip(axes, measures, strict=True):
        panel.plot(table[rule], table[name], **series_style(0))
        panel.set_ylim(0, 1.08 * table[name].max() or 1)
        label_chart(panel, rule, name.replace("_", " ").replace("neighbor", "neighbour"))
    return axes
