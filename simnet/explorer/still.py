"""A still picture of the map, for a saved notebook that has no kernel to answer the explorer."""

from __future__ import annotations

import base64
from html import escape

import numpy as np

from simnet.analysis.colors import community_colors
from simnet.explorer.network_map import NetworkMap

_WIDTH = 800
_HEIGHT = 520
_MARGIN = 30
_MOST_DOTS = 8_000
_MOST_NAMES = 20
_LETTER_WIDTH = 7.5
_LINE_HEIGHT = 16


def _names(points: np.ndarray, community: np.ndarray, names: list[str]) -> list[str]:
    """The largest communities' names, each left out if it would cover an earlier one."""
    texts = []
    placed: list[tuple[float, float, float]] = []
    for number, name in enumerate(names[:_MOST_NAMES]):
        members = points[community == number]
        if not len(members):
            continue
        reach = len(name) * _LETTER_WIDTH / 2
        x, y = np.median(members, axis=0)
        x = np.clip(x, reach, _WIDTH - reach)
        if all(abs(x - u) > reach + other or abs(y - v) > _LINE_HEIGHT for u, v, other in placed):
            placed.append((x, y, reach))
            printable = "".join(filter(str.isprintable, name))
            texts.append(f'<text x="{x:.0f}" y="{y:.0f}">{escape(printable)}</text>')
    return texts


def _svg(layout: NetworkMap) -> str:
    rows = layout.drawn[:: -(-len(layout.drawn) // _MOST_DOTS)]
    positions = layout.positions[rows] * [1, -1]
    community = layout.levels[0][rows]
    room = np.array([_WIDTH, _HEIGHT])
    scale = ((room - 2 * _MARGIN) / np.maximum(np.ptp(positions, axis=0), 1)).min()
    center = (positions.min(axis=0) + positions.max(axis=0)) / 2
    points = (positions - center) * scale + room / 2
    colors = community_colors(layout.levels[0], layout.positions)[community]
    # A line of no length with round ends is the shortest way to write a dot.
    paths = [
        f'<path stroke="{color}" d="'
        + "".join(f"M{x:.0f} {y:.0f}h0" for x, y in points[colors == color].tolist())
        + '"/>'
        for color in np.unique(colors)
    ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{_HEIGHT}">'
        '<rect width="100%" height="100%" fill="white"/>'
        f'<g stroke-linecap="round" stroke-width="{np.clip(1.4 * scale, 2.5, 12):.1f}">'
        f"{''.join(paths)}</g>"
        '<g font-family="sans-serif" font-size="13" font-weight="600" text-anchor="middle" '
        'stroke="white" stroke-width="3" stroke-linejoin="round" paint-order="stroke">'
        f"{''.join(_names(points, community, layout.names[0]))}</g></svg>"
    )


def still_html(layout: NetworkMap, caption: str, key: str) -> str:
    """The picture with its caption. The live explorer that has this `key` hides it."""
    image = base64.b64encode(_svg(layout).encode()).decode()
    # Without a kernel, JupyterLab puts an error where the widget was: just above this.
    hide_the_error = (
        ".jp-OutputArea-child:has(+ .jp-OutputArea-child .simnet-still)"
        " .jp-OutputArea-output.jupyter-widgets:not(:has(*)) { display: none }"
    )
    return (
        f'<div class="simnet-still simnet-still-{key}"><style>{hide_the_error}</style>'
        f'<img alt="{escape(caption)}" style="max-width: 100%" '
        f'src="data:image/svg+xml;base64,{image}">'
        f"<p>{escape(caption)}. This is a still picture: run the cell to explore.</p></div>"
    )
