"""Why an item is recommended: from the user, through the parts of the score, to the item."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from simnet.analysis.colors import GREY, PALETTE
from simnet.errors import check_count
from simnet.interactions.ids import Id, id_text
from simnet.plot.canvas import INK, MUTED, one_axes, size_in_points
from simnet.plot.lettering import fitted, set_title, shortened, width_in_points, wrapped, write
from simnet.recommenders.base import Recommender

# Places across the figure, from 0 to 1.
_USER_AT = 0.07
_BOX_LEFT = 0.2
_BOX_RIGHT = 0.745
_ITEM_AT = 0.91
_PADDING = 0.008


class _Kind(NamedTuple):
    """How a kind of part is shown: its colour, and what to call one and several."""

    color: str
    one: str = "other part"
    several: str = "other parts"


_KINDS = {
    "user": _Kind(PALETTE[0], "neighbour", "neighbours"),
    "item": _Kind(PALETTE[1], "own item", "own items"),
    "factor": _Kind(PALETTE[2], "factor", "factors"),
    "recent": _Kind(PALETTE[4], "recent item", "recent items"),
    "follows": _Kind(PALETTE[3], "earlier item", "earlier items"),
    "feature": _Kind(PALETTE[2], "feature", "features"),
    "similar": _Kind(PALETTE[8], "similar item", "similar items"),
    "lookalike": _Kind(PALETTE[8], "similar user", "similar users"),
    "taste": _Kind(PALETTE[8], "item of their broad taste", "items of their broad taste"),
    "trend": _Kind(PALETTE[5]),
    "popular": _Kind(PALETTE[7]),
    "repeat": _Kind(PALETTE[6]),
}
_OTHER_KIND = _Kind(PALETTE[9])


class _Box(NamedTuple):
    heading: str
    detail: str
    share: float
    color: str


def _text_in(part: pd.Series, column: str) -> str:
    value = part.get(column)
    return value.strip() if isinstance(value, str) else ""


def _words_for(part: pd.Series, user: Id) -> tuple[str, str]:
    """The heading of one row of the explanation, and a detail to go beneath it."""
    kind = part["kind"]
    titles = _text_in(part, "titles")
    reason = _text_in(part, "reason")
    if kind == "user" and id_text(part["via"]) == id_text(user):
        return "The user's own self-loop", ""
    if kind == "user":
        # A long id must not crowd out the rest of the line.
        heading = reason.replace(str(part["via"]), shortened(part["via"], 18), 1)
        return f"{heading} · {part['shared']:,} in common", titles
    if reason:
        return reason, ""
    via = titles or ("" if pd.isna(part["via"]) else id_text(part["via"]))
    return f"{str(kind).capitalize()} {via}".strip(), ""


def _boxes(parts: pd.DataFrame, user: Id, n: int) -> list[_Box]:
    """The largest parts, then the rest of each kind."""
    # Kinds take turns: each of many neighbours is small, yet together they may be most of it.
    sizes = parts["contribution"].abs().sort_values(ascending=False, kind="stable")
    turns = sizes.groupby(parts["kind"]).cumcount()
    top = parts.loc[turns.sort_values(kind="stable").index[:n]].sort_index()
    boxes = []
    for _, part in top.iterrows():
        color = _KINDS.get(part["kind"], _OTHER_KIND).color
        boxes.append(_Box(*_words_for(part, user), part["share"], color))
    for name, rest in parts.drop(top.index).groupby("kind", sort=False):
        kind = _KINDS.get(name, _OTHER_KIND)
        noun = kind.one if len(rest) == 1 else kind.several
        is_named = noun.startswith("other")
        heading = f"{len(rest):,} {noun}: {name}" if is_named else f"{len(rest):,} more {noun}"
        boxes.append(_Box(heading, "", rest["share"].sum(), GREY))
    return boxes


def _ribbon(ax: Axes, start: tuple[float, float], end: tuple[float, float], **style: Any) -> None:
    middle = (start[0] + end[0]) / 2
    corners = [start, (middle, start[1]), (middle, end[1]), end]
    path = Path(corners, [Path.MOVETO, *[Path.CURVE4] * 3])
    ax.add_patch(PathPatch(path, fill=False, alpha=0.6, capstyle="butt", **style))


def _draw_box(ax: Axes, box: _Box, y: float, thickness: float, width: float, scale: float) -> None:
    """One part. The axes are `width` points wide, and fonts are `scale` times their usual size."""
    _ribbon(ax, (_USER_AT, 0), (_BOX_LEFT, y), color=box.color, linewidth=0.9)
    style = {"color": box.color, "linewidth": thickness, "linestyle": "-" if box.share > 0 else ":"}
    _ribbon(ax, (_BOX_RIGHT, y), (_ITEM_AT, 0), **style)
    sides = (_BOX_LEFT, _BOX_RIGHT)
    ax.fill_between(sides, y - 0.43, y + 0.43, color=box.color, alpha=0.13, linewidth=0)

    size = 9 * scale
    share = f"{box.share:.1%}"
    room = (_BOX_RIGHT - _BOX_LEFT - 2 * _PADDING) * width
    heading_room = room - 0.75 * size * len(share) - size
    heading = wrapped(box.heading, heading_room, size, 1 if box.detail else 2)
    top = y + 0.17 * bool(box.detail)
    write(ax, _BOX_LEFT + _PADDING, top, heading, va="center", size=size)
    write(ax, _BOX_RIGHT - _PADDING, top, share, ha="right", va="center", size=size)
    if box.detail:
        size = 7.5 * scale
        detail = fitted(box.detail, room, size)
        write(ax, _BOX_LEFT + _PADDING, y - 0.21, detail, va="center", size=size, color=MUTED)


def _draw_end(ax: Axes, x: float, name: str, width: float, size: float) -> None:
    room = 2 * min(x, 1 - x) * width - 1.5 * size
    box = {"boxstyle": "round,pad=0.5", "facecolor": INK, "edgecolor": "none"}
    text = wrapped(name, room, size, 5)
    write(ax, x, 0, text, ha="center", va="center", size=size, color="white", bbox=box)


def explanation(
    model: Recommender, user: Id, item: Id, *, n: int = 8, ax: Axes | None = None
) -> Axes:
    """Draw the largest parts of ``model.explain(user, item)``.

    A band's width shows a part's share of the score. A dotted one counts against the item.

    Parameters
    ----------
    model : Recommender
        A fitted model.
    user : id
        Whose score it is.
    item : id or label
        Any item, recommended or not.
    n : int, default 8
        How many parts get a box of their own. The rest are added up by kind.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.

    Examples
    --------
    >>> import simnet as sn
    >>> model = sn.method("rwnn").fit(sn.datasets.sample())
    >>> sn.plot.explanation(model, 42, item=31).get_title()
    'Why ... scores ... for user 42'
    """
    parts = model.explain(user, item)
    boxes = _boxes(parts, user, check_count("n", n))
    rows = max(len(boxes), 2)
    ax = one_axes(ax, (9.5, 0.6 + 0.52 * rows))
    ax.set(xlim=(0, 1), ylim=(-rows / 2, rows / 2))
    ax.set_axis_off()
    set_title(ax, "Why")  # takes its room before the axes are measured
    width, height = size_in_points(ax)
    scale = float(np.clip(min(height / rows / 33, width / 520), 0.5, 1))

    largest = max((abs(box.share) for box in boxes), default=1) or 1
    for number, box in enumerate(boxes):
        y = (len(boxes) - 1) / 2 - number
        _draw_box(ax, box, y, 0.6 + 9 * scale * abs(box.share) / largest, width, scale)
    if not boxes:
        nothing = "Nothing leads from this user to this item."
        write(ax, 0.49, 0, nothing, ha="center", va="center", size=9 * scale)

    data = model.data
    (title,) = data.titles(data.locate_items([item]))
    if data.labels is None:
        title = f"item {title}"
    _draw_end(ax, _USER_AT, f"User {shortened(user, 24)}", width, 9 * scale)
    _draw_end(ax, _ITEM_AT, title, width, 9 * scale)
    ending = f"scores {parts['contribution'].sum():.3g} for user {shortened(user, 24)}"
    room = width - width_in_points(f"Why  {ending}", 11)
    set_title(ax, f"Why {fitted(title, room, 11)} {ending}")
    return ax
