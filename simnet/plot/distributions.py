"""Distributions of degrees and similarities, and the pruning profile."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from simnet import analysis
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


def degree_distribution(
    networks: Networks, *, kind: str = "ccdf", direction: str = "both", ax: Axes | None = None
) -> Axes:
    """Degrees on log axes, as the share with at least each degree or, with ``kind="log"``, in
    logarithmic bins.

    `networks` is a graph, some `Interactions`, or a mapping of names to either. `direction`
    is "in", "out" or "both". Degree 0 has no place on the axis, so the legend counts it.
    """
    check_choice("kind", kind, ("ccdf", "log"))
    check_choice("direction", direction, ("in", "out", "both"))
    named = networks if isinstance(networks, Mapping) else {"": networks}
    ax, drawn = one_axes(ax), 0
    for number, (name, network) in enumerate(named.items()):
        for order, (part, table) in enumerate(_degree_tables(network, direction).items()):
            degrees = table.iloc[:, 0].to_numpy()
            zeros, table = int(table["count"][degrees == 0].sum()), table[degrees > 0]
            x, y = degrees[degrees > 0], table["at_least"].to_numpy()
            if kind == "log" and len(x):
                edges = np.unique(np.geomspace(x.min(), x.max() + 1, 18).round())
                y = np.histogram(x, edges, weights=table["share"])[0] / np.diff(edges)
                x, y = np.sqrt(edges[:-1] * (edges[1:] - 1))[y > 0], y[y > 0]
            label = ", ".join(filter(None, (str(name), part))) or "degree"
            style = series_style(number if len(named) > 1 else order)
            if kind == "ccdf":
                style |= {
                    "drawstyle": "steps-pre",
                    "marker": style["marker"] if len(x) < 12 else "",
                }
            style |= {"linestyle": "--" if order else "-", "gid": "series"}
            ax.plot(x, y, label=label + (f" ({zeros:,} with none)" if zeros else ""), **style)
            drawn += len(x)
    if drawn:
        ax.set(xscale="log", yscale="log")
    label_chart(
        ax, "degree", "share with at least this degree" if kind == "ccdf" else "share per degree"
    )
    add_legend(ax)
    return ax


def similarity_distribution(
    source: nx.Graph | Interactions,
    threshold: float | None = None,
    *,
    similarity: str = "cosine",
    ax: Axes | None = None,
) -> Axes:
    """A histogram of similarities, with the cut at `threshold` marked.

    For a graph they are its edges', and the cut defaults to its own. For `Interactions` they are
    the positive `similarity` values of up to 300 evenly spaced users with everyone.
    """
    if isinstance(source, Interactions):
        builder = NetworkBuilder(source, "user", NetworkRule(similarity=similarity, power=1))
        values, name = builder.sample(_SAMPLE_USERS).data, f"{similarity} similarity"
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
        label = (
            f"cut at {threshold:.3g}: keeps {len(kept) / max(len(values), 1):.1%} of these pairs"
        )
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
    """Columns of `analysis.pruning_profile` against the rule, one on each axes.

    `profile` is that table, or a graph to make it from.
    """
    table = (
        profile if isinstance(profile, pd.DataFrame) else analysis.pruning_profile(profile, rule)
    )
    for name in measures:
        check_choice("measure", name, table.columns[1:])
    axes, rule = grid_of_axes(ax, 1, len(measures), (3.5, 3.0))[0], table.columns[0]
    for panel, name in zip(axes, measures, strict=True):
        panel.plot(table[rule], table[name], **series_style(0))
        panel.set_ylim(0, 1.08 * table[name].max() or 1)
        label_chart(panel, rule, name.replace("_", " ").replace("neighbor", "neighbour"))
    return axes
