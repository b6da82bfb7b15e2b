"""What every figure shares: axes, legends and saving."""

from __future__ import annotations

import io
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend

from simnet._runtime.files import FIGURE_SUFFIXES, PathLike, atomic_write, suffix_of
from simnet.analysis.colors import PALETTE
from simnet.errors import ParameterError, check_choice
from simnet.plot.lettering import shortened, verbatim

INK = "#222222"
MUTED = "#555555"
FAINT = "#a6a6a6"
GRID = "#e3e3e3"
CUT = "#b2182b"
_MARKERS = "os^Dv<>PXph*"
# In SVG and PDF this is only for the dots and lines of a large map, which are held as an image.
_DOTS_PER_INCH = {"png": 150, "svg": 300, "pdf": 300}
# Without these, each file would carry the time at which it was made.
_METADATA: dict[str, dict[str, Any]] = {
    "svg": {"Date": None},
    "pdf": {"CreationDate": None},
    "png": {},
}


def series_style(number: int) -> dict[str, Any]:
    """A colour and a marker, so that lines differ in grey print too."""
    marker = _MARKERS[number % len(_MARKERS)]
    return {
        "color": PALETTE[number % len(PALETTE)],
        "marker": marker,
        "markersize": 3.5,
        "linewidth": 1.3,
    }


def grid_of_axes(ax: Any, rows: int, columns: int, each: tuple[float, float]) -> Any:
    """The caller's axes as a rows x columns array, or those of a new figure."""
    if ax is None:
        import matplotlib.pyplot as plt

        size = (each[0] * columns, each[1] * rows)
        return plt.subplots(rows, columns, figsize=size, layout="constrained", squeeze=False)[1]
    if np.size(ax) != rows * columns:
        raise ParameterError(f"This figure needs {rows * columns} axes in ax; got {np.size(ax)}.")
    return np.array(ax, object).reshape(rows, columns)


def one_axes(ax: Axes | None, size: tuple[float, float] = (5.4, 3.8)) -> Axes:
    axes: Axes = grid_of_axes(ax, 1, 1, size)[0, 0]
    return axes


def size_in_points(ax: Axes) -> tuple[float, float]:
    """The width and height of the axes, as the figure would be laid out now."""
    figure = figure_of(ax)
    engine = figure.get_layout_engine()
    if engine is not None:
        engine.execute(figure)
    ax.apply_aspect()
    return ax.bbox.width * 72 / figure.dpi, ax.bbox.height * 72 / figure.dpi


def label_chart(ax: Axes, x: str, y: str) -> None:
    for set_label, name in ((ax.set_xlabel, x), (ax.set_ylabel, y)):
        text = shortened(name, 80)
        set_label(text, **verbatim(text))
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color=GRID, linewidth=0.6)
    ax.set_axisbelow(True)


def add_legend(ax: Axes, **options: Any) -> Legend | None:
    """A legend of the labelled lines, if there are any."""
    handles = [artist for artist in (*ax.lines, *ax.patches) if artist.get_gid() == "series"]
    handles = options.pop("handles", handles)
    if not handles:
        return None
    # Blank at first: matplotlib would hide a label that starts with "_".
    legend = ax.legend(
        handles,
        [" "] * len(handles),
        **{"edgecolor": "none", "framealpha": 0.85, "fontsize": 8, **options},
    )
    for text, handle in zip(legend.get_texts(), handles, strict=True):
        label = shortened(handle.get_label(), 60)
        text.set(text=label, **verbatim(label))
    legend.get_title().set(**verbatim(legend.get_title().get_text()))
    return legend


def figure_of(drawn: Any) -> Figure:
    figure = drawn if isinstance(drawn, Figure) else np.ravel(drawn)[0].figure.figure
    assert isinstance(figure, Figure)
    return figure


def figure_bytes(drawn: Any, kind: str) -> bytes:
    """The figure as a file's content, the same on every run."""
    buffer = io.BytesIO()
    with mpl.rc_context({"svg.hashsalt": "simnet"}):
        figure_of(drawn).savefig(
            buffer,
            format=kind,
            dpi=_DOTS_PER_INCH[kind],
            bbox_inches="tight",
            metadata=_METADATA[kind],
        )
    return buffer.getvalue()


def save(drawn: Any, path: PathLike) -> None:
    """Write a figure as PNG, SVG or PDF: whole or not at all, and the same on every run.

    Parameters
    ----------
    drawn : matplotlib.figure.Figure or axes
        A figure, or what a function of `simnet.plot` returned.
    path : str or path
        The file. Its suffix gives the format.

    Examples
    --------
    >>> import simnet as sn
    >>> sn.plot.save(sn.plot.degree_distribution(sn.datasets.sample()), "degrees.pdf")
    """
    suffix = suffix_of(path)
    check_choice("figure format", suffix, FIGURE_SUFFIXES)
    with atomic_write(path) as stream:
        stream.write(figure_bytes(drawn, suffix[1:]))
