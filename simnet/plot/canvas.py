"""What every figure shares: axes, text that stays text, and saving."""

from __future__ import annotations

import io
from functools import cache
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simnet._runtime.files import FIGURE_SUFFIXES, PathLike, atomic_write, suffix_of
from simnet.analysis.colors import PALETTE
from simnet.errors import ParameterError, check_choice
from simnet.export.attributes import xml_text

INK, FAINT, GRID, CUT = "#222222", "#a6a6a6", "#e3e3e3", "#b2182b"
_MARKERS = "os^Dv<>PXph*"
_WIDE_FONTS = (
    *("Noto Sans CJK JP", "Noto Sans CJK SC", "Noto Sans", "Noto Sans Arabic", "Noto Sans Hebrew"),
    *("Noto Sans Devanagari", "Noto Sans Thai", "Arial Unicode MS", "Hiragino Sans", "PingFang SC"),
    *("Microsoft YaHei", "Yu Gothic", "Malgun Gothic", "Nirmala UI", "WenQuanYi Zen Hei"),
)
# Without these, each file would carry the time at which it was made.
_METADATA: dict[str, dict[str, Any]] = {
    "svg": {"Date": None},
    "pdf": {"CreationDate": None},
    "png": {},
}


@cache
def _fallback_fonts() -> list[str]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return [name for name in _WIDE_FONTS if name in installed]


def verbatim() -> dict[str, Any]:
    """Text options for users' words: no ``$`` maths, and fonts for other scripts."""
    family = [*mpl.rcParams["font.family"], *_fallback_fonts()]
    return {"parse_math": False, "usetex": False, "family": family}


def shortened(value: object, most: int) -> str:
    """`value` on one line of about `most` Latin letters' width, cut in the middle."""
    text = " ".join(xml_text(str(value)).split())
    wide = sum(character >= "\u2e80" for character in text) / max(len(text), 1)
    most = int(most / (1 + 0.7 * wide))
    tail = most // 3
    return text if len(text) <= most else f"{text[: most - tail - 1]}…{text[len(text) - tail :]}"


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


def label_chart(ax: Axes, x: str, y: str) -> None:
    ax.set_xlabel(x, **verbatim())
    ax.set_ylabel(y, **verbatim())
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color=GRID, linewidth=0.6)
    ax.set_axisbelow(True)


def add_legend(ax: Axes, **options: Any) -> None:
    """A legend of the labelled lines, if there are any."""
    handles = [artist for artist in (*ax.lines, *ax.patches) if artist.get_gid() == "series"]
    handles = options.pop("handles", handles)
    if not handles:
        return
    # Blank at first: matplotlib would hide a label that starts with "_".
    legend = ax.legend(
        handles,
        [" "] * len(handles),
        **{"edgecolor": "none", "framealpha": 0.85, "fontsize": 8, **options},
    )
    for text, handle in zip(legend.get_texts(), handles, strict=True):
        text.set(text=shortened(handle.get_label(), 60), **verbatim())


def figure_of(drawn: Any) -> Figure:
    figure = drawn if isinstance(drawn, Figure) else np.ravel(drawn)[0].figure.figure
    assert isinstance(figure, Figure)
    return figure


def figure_bytes(drawn: Any, kind: str) -> bytes:
    """The figure as a file's content, the same on every run."""
    buffer = io.BytesIO()
    with mpl.rc_context({"svg.hashsalt": "simnet"}):
        figure_of(drawn).savefig(
            buffer, format=kind, dpi=150, bbox_inches="tight", metadata=_METADATA[kind]
        )
    return buffer.getvalue()


def save(drawn: Any, path: PathLike) -> None:
    """Write a figure, or the figure of some axes, as PNG, SVG or PDF: whole or not at all."""
    suffix = suffix_of(path)
    check_choice("figure format", suffix, FIGURE_SUFFIXES)
    with atomic_write(path) as stream:
        stream.write(figure_bytes(drawn, suffix[1:]))
