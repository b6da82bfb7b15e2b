"""Turning a value of each node into colours or sizes, and the keys that explain them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import scipy.sparse as sp
from matplotlib import colormaps, dates, ticker
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, LogNorm, Normalize, to_rgba, to_rgba_array
from matplotlib.lines import Line2D

from simnet._typing import Array
from simnet.analysis.categories import Categories, in_order
from simnet.analysis.colors import GREY, PALETTE
from simnet.analysis.structure import NODE_MEASURES, degree_columns, rows_in
from simnet.errors import ParameterError, check_choice
from simnet.interactions.attributes import declared_order
from simnet.interactions.ids import Id
from simnet.networks.columns import is_present
from simnet.networks.network import Network
from simnet.networks.sides import orders_in
from simnet.plot.lettering import shortened, verbatim

NodeValues: TypeAlias = str | pd.Series | Mapping[Id, Any]
MISSING = "#d4d4d4"
_NUMBER_TYPES = ("integer", "floating", "mixed-integer-float", "decimal")
_DATE_TYPES = ("datetime64", "datetime", "date")
_SMALLEST_AREA = 0.25
_LARGEST_AREA = 10


class Coloring(NamedTuple):
    """A colour for each node, and what its key shows: swatches, a scale, or both.

    If some nodes have several tags, `slices` is nodes x `swatches`, with the parts of each dot.
    """

    title: str
    colors: Array
    layer: Array  # dots of a higher layer are drawn over the others
    swatches: list[tuple[Any, str]]
    scale: ScalarMappable | None = None
    is_of_dates: bool = False
    slices: sp.csr_array | None = None


def node_values(network: Network, wanted: NodeValues, role: str) -> pd.Series:
    """A value for each node, by position: an attribute, a measure, or from the user's table."""
    if isinstance(wanted, Mapping):
        wanted = pd.Series(list(wanted.values()), pd.Index(list(wanted), tupleize_cols=False))
    if isinstance(wanted, pd.Series):
        return wanted.reset_index(drop=True).reindex(rows_in(wanted.index, network, role))
    if not isinstance(wanted, str):
        raise ParameterError(f"{role} must be a name, or a Series or a mapping by node.")
    also = ["community"] if role == "color" else []
    check_choice(role, wanted, dict.fromkeys([*also, *network.node_attributes, *NODE_MEASURES]))
    if wanted not in network.node_attributes:
        return pd.Series(degree_columns(network)[wanted], name=wanted.replace("in_", "in-"))
    column = network.node_attributes[wanted]
    values = pd.Series(column, name=wanted).where(is_present(column))
    order = orders_in(network).get(wanted)
    if order is None:
        return values
    levels, is_ordered = in_order(values.dropna().unique(), order)
    return values.astype(pd.CategoricalDtype(levels, is_ordered))


def _type_of(values: pd.Series) -> str:
    return str(pd.api.types.infer_dtype(values.dropna()))


def _name_of(values: pd.Series) -> str:
    return "" if values.name is None else shortened(values.name, 30)


def _as_floats(values: pd.Series) -> Array:
    numbers = (
        pd.to_numeric(values.astype(object)).astype("Float64").to_numpy(float, na_value=np.nan)
    )
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _counted(label: str, count: int) -> str:
    return f"{shortened(label, 30)} ({count:,})"


def by_category(values: pd.Series) -> Coloring:
    """The commonest categories or tags get the palette, and ordered ones a ramp.

    The rest share one grey. A node with several tags has a slice for each.
    """
    found = Categories.of(values.astype(object), declared_order(values))
    commonest = found.commonest_first()[: len(PALETTE)]
    shown = np.sort(commonest)
    shades: list[Any] = [PALETTE[rank] for rank in np.argsort(commonest)]
    if found.is_ordered:
        # As for numbers, higher is darker.
        shades = list(map(tuple, colormaps["viridis_r"](np.linspace(0.06, 1, len(shown)))))

    named = found.members[:, shown]
    has_other = named.sum(axis=1) < found.per_node
    is_missing = found.per_node == 0
    slices = sp.hstack([named, sp.csr_array(np.column_stack([has_other, is_missing]))], "csr")
    labels = [found.labels[code] for code in shown]
    labels += [f"{len(found.labels) - len(shown):,} more", "missing"]
    shades += [GREY, MISSING]
    sizes = slices.sum(axis=0).astype(int)
    used = np.flatnonzero(sizes)
    swatches = [(shades[at], _counted(labels[at], sizes[at])) for at in used]
    slices = slices[:, used].sorted_indices()
    colors = to_rgba_array(shades)[used][slices.indices[slices.indptr[:-1]]]
    layer = (named.sum(axis=1) > 0).astype(int) + ~is_missing
    is_sliced = slices.nnz > len(values)
    return Coloring(_name_of(values), colors, layer, swatches, slices=slices if is_sliced else None)


def by_number(
    numbers: Array, title: str, *, is_walk: bool = False, is_of_dates: bool = False
) -> Coloring:
    """Colours on a ramp that spans all but the outermost 1% at each end.

    It is logarithmic for a walk, and for amounts of which a few dwarf the rest.
    """
    is_known = ~np.isnan(numbers)
    known = numbers[is_known]
    are_amounts = len(known) > 0 and known.min() >= 0 and not is_of_dates
    is_log = is_walk or (are_amounts and np.quantile(known, 0.99) > 6 * np.median(known) > 0)
    on_ramp = numbers > 0 if is_log else is_known
    colors = np.tile(to_rgba(MISSING), (len(numbers), 1))
    swatches: list[tuple[Any, str]] = []
    is_zero = is_known & ~on_ramp
    if is_zero.any():
        zero = MISSING if is_known.all() else GREY
        colors[is_zero] = to_rgba(zero)
        swatches.append((zero, _counted("not reached" if is_walk else "0", is_zero.sum())))
    if not is_known.all():
        swatches.append((MISSING, _counted("missing", (~is_known).sum())))
    if not on_ramp.any():
        return Coloring(title, colors, on_ramp, swatches)

    low = np.quantile(numbers[on_ramp], 0.01, method="lower")
    high = np.quantile(numbers[on_ramp], 0.99, method="higher")
    if is_walk:
        # A lone start dwarfs the rest, and far from it a walk is vanishingly faint.
        high = np.sort(numbers[on_ramp])[-2:][0]
        low = np.clip(low, high / 1e3, high)
    if low == high:
        low, high = (low / 2, high * 2) if is_log else (low - 0.5, high + 0.5)
    # The palest end of each ramp would vanish on white.
    stretch = np.linspace(0.06, 1, 256)
    ramp = ListedColormap(colormaps["magma_r" if is_walk else "viridis_r"](stretch))
    scale = ScalarMappable((LogNorm if is_log else Normalize)(low, high), ramp)
    scale.set_array(numbers[on_ramp])
    colors[on_ramp] = scale.to_rgba(numbers[on_ramp])
    layer = np.where(on_ramp, numbers, -1) if is_walk else on_ramp
    return Coloring(title, colors, layer, swatches, scale, is_of_dates)


def by_value(values: pd.Series) -> Coloring:
    """Numbers and dates go on a ramp, unless there are only two. All else is a category."""
    kind = _type_of(values)
    if kind in _DATE_TYPES:
        moments = pd.to_datetime(values, utc=True).dt.tz_localize(None).to_numpy()
        days = dates.date2num(moments)  # type: ignore[no-untyped-call]
        return by_number(days, _name_of(values), is_of_dates=True)
    if kind in _NUMBER_TYPES and values.nunique() > 2:
        numbers = _as_floats(values)
        is_walk = values.name == "mass" and not (numbers < 0).any()  # from `random_walk`
        return by_number(numbers, _name_of(values), is_walk=is_walk)
    return by_category(values)


class Sizing(NamedTuple):
    """Each dot's area, where about 1 is usual, and some values with their areas for the key."""

    title: str
    areas: Array
    examples: list[tuple[float, str]]


def by_size(values: pd.Series) -> Sizing:
    """Areas that grow evenly with the values. The top 0.5% share the largest size."""
    if _type_of(values) not in (*_NUMBER_TYPES, "boolean"):
        example = values.dropna().tolist()[:1]
        raise ParameterError(f"size must be numbers, but {values.name or 'it'} has {example}.")
    numbers = _as_floats(values)
    known = numbers[~np.isnan(numbers)]
    low = known.min(initial=0)
    high = np.quantile(known, 0.995, method="higher") if len(known) else low
    if high == low:
        high = known.max(initial=low) if (known > low).any() else low + 1
    shares = np.clip((np.nan_to_num(numbers, nan=low) - low) / (high - low), 0, 1)
    slope = min((1 - _SMALLEST_AREA) / max(shares.mean(), 1e-9), _LARGEST_AREA)
    ticks = ticker.MaxNLocator(
        5, steps=[1, 2, 5, 10], integer=bool((known % 1 == 0).all())
    ).tick_values(low, high)
    examples = [
        (_SMALLEST_AREA + slope * (tick - low) / (high - low), f"{tick:,g}")
        for tick in ticks
        if low <= tick <= high and tick
    ]
    if len(known) < len(numbers):
        examples.insert(0, (_SMALLEST_AREA, _counted("missing", len(numbers) - len(known))))
    return Sizing(_name_of(values), _SMALLEST_AREA + slope * shares, examples)


def dot_handle(color: Any, label: str, area: float = 40) -> Line2D:
    """An entry of a legend."""
    style = {"marker": "o", "linestyle": "", "markeredgewidth": 0, "markersize": np.sqrt(area)}
    return Line2D([], [], color=color, label=label, **style)


def add_color_scale(ax: Axes, coloring: Coloring) -> None:
    """A colour bar at the right. A pointed end stands for values beyond it."""
    scale = coloring.scale
    assert scale is not None
    numbers = np.asarray(scale.get_array())
    low, high = scale.get_clim()
    ends = int(numbers.min() < low) + 2 * int(numbers.max() > high)
    bar = ax.figure.colorbar(
        scale,
        ax.inset_axes((1.02, 0.56, 0.025, 0.4)),
        extend=("neither", "min", "max", "both")[ends],
    )
    if coloring.is_of_dates:
        bar.locator = dates.AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
        bar.formatter = dates.AutoDateFormatter(bar.locator)  # type: ignore[no-untyped-call]
    elif isinstance(scale.norm, LogNorm):
        bar.locator = ticker.LogLocator(subs=(1,) if high > 300 * low else (1, 2, 5))
        bar.formatter = ticker.StrMethodFormatter("{x:,g}")
        bar.minorticks_off()
    bar.outline.set_visible(False)
    bar.ax.tick_params(labelsize=8)
    bar.set_label(coloring.title, size=9, **verbatim(coloring.title))
