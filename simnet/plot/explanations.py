"""Why an item is recommended: from the user, through neighbours and own items, to the item."""

from __future__ import annotations

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from simnet.analysis.colors import GREY, PALETTE
from simnet.errors import check_count
from simnet.interactions.ids import Id, id_text
from simnet.plot.canvas import INK, one_axes, shortened, verbatim
from simnet.recommenders.base import Recommender

_LEFT, _RIGHT, _BOX = 0.07, 0.91, (0.235, 0.745)
_COLORS = {"user": PALETTE[0], "item": PALETTE[1], "factor": PALETTE[2], "rest": GREY}


def _rows(parts: pd.DataFrame, user: Id, n: int) -> list[tuple[str, str, str, float]]:
    """The kind, heading, detail and share of the largest parts, then of the rest by kind."""
    # Kinds take turns: each of many neighbours is small, yet together they may be most of it.
    sizes = parts["contribution"].abs()
    turns = sizes.groupby(parts["kind"]).rank(method="first", ascending=False)
    top = parts.loc[turns.sort_values(kind="stable").index[:n]].sort_index()
    rows = []
    for part in top.itertuples():
        if part.kind == "user" and id_text(part.via) == id_text(user):
            rows.append((part.kind, "The user's own self-loop", "", part.share))
        elif part.kind == "user":
            verb = "likes it" if part.has_item else "is close to its fans"
            heading = f"User {shortened(part.via, 18)} {verb} · {part.shared:,} in common"
            rows.append((part.kind, heading, shortened(part.titles, 200).rstrip("; "), part.share))
        elif part.kind == "item":
            rows.append((part.kind, shortened(part.titles, 50), "the user's own item", part.share))
        else:
            rows.append((part.kind, f"Factor {part.via}", "", part.share))
    for kind, rest in parts.drop(top.index).groupby("kind", sort=False):
        noun = {"user": "neighbour", "item": "own item"}.get(kind, kind) + "s" * (len(rest) > 1)
        rows.append(("rest", f"{len(rest):,} more {noun}", "", rest["share"].sum()))
    return rows


def _ribbon(
    ax: Axes, start: tuple[float, float], end: tuple[float, float], **style: object
) -> None:
    middle = (start[0] + end[0]) / 2
    corners = [start, (middle, start[1]), (middle, end[1]), end]
    path = Path(corners, [Path.MOVETO, *[Path.CURVE4] * 3])
    ax.add_patch(PathPatch(path, fill=False, alpha=0.6, capstyle="butt", **style))


def explanation(
    model: Recommender, user: Id, item: Id, *, n: int = 8, ax: Axes | None = None
) -> Axes:
    """The `n` largest parts of ``model.explain(user, item)``. Width shows a part's share."""
    parts, data = model.explain(user, item), model.data
    rows = _rows(parts, user, check_count("n", n))
    ax = one_axes(ax, (9.5, 1.2 + 0.5 * max(len(rows), 2)))
    largest = max((abs(share) for *_, share in rows), default=1)
    for y, (kind, heading, detail, share) in zip(
        (len(rows) - 1) / 2 - np.arange(len(rows)), rows, strict=True
    ):
        color, dashes = _COLORS[kind], "-" if share > 0 else ":"
        _ribbon(ax, (_LEFT, 0), (_BOX[0], y), color=color, linewidth=0.9)
        width = 0.6 + 9 * abs(share) / largest
        _ribbon(ax, (_BOX[1], y), (_RIGHT, 0), color=color, linewidth=width, linestyle=dashes)
        ax.fill_between(_BOX, y - 0.42, y + 0.42, color=color, alpha=0.13, linewidth=0)
        ax.text(
            _BOX[0] + 0.008, y + 0.17 * bool(detail), heading, va="center", size=9, **verbatim()
        )
        detail = shortened(
            textwrap.shorten(detail, 76, placeholder=" …") if " " in detail else detail, 76
        )
        ax.text(
            _BOX[0] + 0.008, y - 0.2, detail, va="center", size=7.5, color="#555555", **verbatim()
        )
        ax.text(
            _BOX[1] - 0.008,
            y + 0.17 * bool(detail),
            f"{share:.1%}",
            ha="right",
            va="center",
            size=9,
        )
    if not rows:
        ax.text(
            0.49, 0, "Nothing leads from this user to this item.", ha="center", va="center", size=9
        )
    (title,) = data.titles(data.locate_items([item]))
    box = {"boxstyle": "round,pad=0.5", "facecolor": INK, "edgecolor": "none"}
    ends = {_LEFT: f"User {shortened(user, 24)}", _RIGHT: shortened(title, 56)}
    for x, text in ends.items():
        wrapped = textwrap.fill(text, 14 if text.isascii() else 10)
        ax.text(
            x, 0, wrapped, ha="center", va="center", size=9, color="white", bbox=box, **verbatim()
        )
    score = parts["contribution"].sum()
    heading = f"Why {shortened(title, 48)} scores {score:.3g} for user {shortened(user, 24)}"
    ax.set_title(heading, size=11, **verbatim())
    ax.set(xlim=(0, 1), ylim=(-max(len(rows), 2) / 2, max(len(rows), 2) / 2))
    ax.set_axis_off()
    return ax
