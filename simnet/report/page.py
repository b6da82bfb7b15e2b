"""The page of a report, and the tables and figures that go beside it."""

from __future__ import annotations

import base64
from collections.abc import Callable, Iterable, Iterator
from io import BytesIO

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simnet.export.frames import flat
from simnet.export.pages import html_page, html_table, html_text
from simnet.export.tables import write_csv
from simnet.plot.canvas import figure_bytes
from simnet.reproduce.folder import REPORT

# Every run writes them all, so that none is left over from an earlier run.
TABLES = {
    "shape": "the network's size and shape",
    "nodes": "each node's community, subcommunity, position, degrees and attributes",
    "communities": "each community's name, size, modularity and stability",
    "telling_items": "the items that tell the most about each community",
    "bridges": "the nodes that join communities",
    "profiles": "each community's attributes, against chance",
    "assortativity": "each attribute's assortativity, against chance and in the backbone",
    "mixing": "the share of edges between each two groups, against chance",
    "backbone": "the significant pairs, with their p-values",
}
FILES = [*(f"{name}.csv" for name in TABLES), "map.png", REPORT]

_PROSE = "max-width: 50rem"
_MORE_THAN_CHANCE = "214, 96, 77"
_LESS_THAN_CHANCE = "67, 147, 195"
_MOST_LEVEL_HEADINGS = 8


class Page:
    """Collects a report. Nothing is written until all of it is there."""

    def __init__(self, title: str) -> None:
        self.tables: dict[str, pd.DataFrame] = {}
        self._title = title
        self._findings: list[str] = []
        self._body: list[str] = []
        self._figures: dict[str, bytes] = {}

    def heading(self, text: str, level: int = 2) -> None:
        size = ' style="font-size: 1rem"' if level > 2 else ""
        self._body.append(f"<h{level}{size}>{html_text(text)}</h{level}>")

    def text(self, *sentences: str) -> None:
        self._body.append(f'<p style="{_PROSE}">{html_text(" ".join(filter(None, sentences)))}</p>')

    def bullets(self, lines: Iterable[str]) -> None:
        self._body += _bullets(lines)

    def finding(self, sentence: str) -> str:
        """Put a sentence in the list that opens the report, and return it."""
        self._findings.append(sentence)
        return sentence

    def keep(self, name: str, table: pd.DataFrame | pd.Series) -> None:
        """Put one of `TABLES` beside the report."""
        self.tables[name] = flat(table)

    def show(self, table: pd.DataFrame) -> None:
        """Put a table in the report."""
        headings = {name: name.replace("_", " ") for name in table.columns}
        self._body += ["<div>", *html_table(table, headings), "</div>"]

    def show_mixing(self, table: pd.DataFrame, level: float) -> None:
        """Put a result of `mixing` in the report as a grid of ratios."""
        self._body += ["<div><table>", *_mixing_grid(table, level), "</table></div>"]

    def figure(
        self, draw: Callable[[Axes], object], width: float, about: str, name: str | None = None
    ) -> None:
        """Put a figure in the report and, if it has a `name`, beside it."""
        figure = Figure((width, 7.2), layout="constrained")
        draw(figure.subplots())
        image = figure_bytes(figure, "png")
        if name is not None:
            self._figures[f"{name}.png"] = image
        encoded = base64.b64encode(image).decode()
        self._body.append(
            f'<img style="display: block; margin: 1.5rem 0" alt="{html_text(about)}" '
            f'width="{width * 100:.0f}" src="data:image/png;base64,{encoded}">'
        )

    def files(self, raw: bool) -> dict[str, bytes]:
        """The content of each of `FILES`, the report itself last."""
        files = dict(self._figures)
        for name in TABLES:
            stream = BytesIO()
            write_csv(self.tables[name], stream, raw=raw)
            files[f"{name}.csv"] = stream.getvalue()
        body = [f"<h1>{html_text(self._title)}</h1>", *_bullets(self._findings), *self._body]
        return files | {REPORT: "\n".join([*html_page(self._title, body), ""]).encode()}


def _bullets(lines: Iterable[str]) -> list[str]:
    return [f'<ul style="{_PROSE}">', *(f"<li>{html_text(line)}</li>" for line in lines), "</ul>"]


def _mixing_grid(table: pd.DataFrame, level: float) -> Iterator[str]:
    labels = [html_text(label) for label in table["source"].cat.categories]
    shape = (len(labels), len(labels))
    ratios = table["ratio"].to_numpy().reshape(shape)
    is_significant = (table["q_value"] <= level).to_numpy().reshape(shape)
    is_wide = len(labels) > _MOST_LEVEL_HEADINGS
    narrow = "padding: .2rem .4rem; " if is_wide else ""
    turned = ' style="writing-mode: vertical-rl; rotate: 180deg"' if is_wide else ""
    headings = (f'<th style="{narrow}"><span{turned}>{label}</span></th>' for label in labels)
    yield f"<tr><th>from \\ to</th>{''.join(headings)}</tr>"
    for label, row, marks in zip(labels, ratios, is_significant, strict=True):
        cells = (
            f'<td class="number" style="{narrow}{_shade(ratio) if mark else "color: #767676"}">'
            f"{'' if np.isnan(ratio) else f'{ratio:.2f}'}</td>"
            for ratio, mark in zip(row, marks, strict=True)
        )
        yield f'<tr><th style="position: static">{label}</th>{"".join(cells)}</tr>'


def _shade(ratio: float) -> str:
    """Deepest at four times chance, and at a quarter of it."""
    doublings = np.log2(np.clip(np.nan_to_num(ratio, nan=4), 1 / 4, 4))
    color = _MORE_THAN_CHANCE if doublings > 0 else _LESS_THAN_CHANCE
    return f"background: rgba({color}, {0.12 + 0.34 * abs(doublings):.2f})"
