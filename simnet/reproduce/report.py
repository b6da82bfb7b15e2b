"""One self-contained HTML report, with its tables and figures beside it."""

from __future__ import annotations

import base64
from collections.abc import Callable
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from simnet._runtime.files import write_text
from simnet.export.frames import shown
from simnet.export.tables import write_table
from simnet.plot.canvas import save
from simnet.reproduce.resumable import Outcomes

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .7rem; text-align: left; border: 0; border-bottom: 1px solid #ddd }
div { overflow-x: auto } img { max-width: 100% } h2 { margin-top: 2.2rem; font-size: 1.15rem }
p { white-space: pre-line }
"""


class Reproduction(NamedTuple):
    """The path of the report, and each of its tables by the name of its CSV file."""

    report: Path
    tables: dict[str, pd.DataFrame]


class Report:
    """Collects sections, and writes each table and figure to the folder as it goes."""

    def __init__(self, folder: Path, title: str, intro: str, outcomes: Outcomes) -> None:
        self.folder, self.title, self.tables = folder, title, dict[str, pd.DataFrame]()
        self.parts = [f"<h1>{escape(title)}</h1>"]
        self.text(intro)
        if outcomes.without_edges:
            self.text(f"Left out, as they leave no edge here: {'; '.join(outcomes.without_edges)}.")
        self.keep("results", outcomes.results)
        self.keep("rank_shares", outcomes.rank_shares)

    def text(self, text: str, heading: str | None = None) -> None:
        self.parts += [f"<h2>{escape(heading)}</h2>"] if heading else []
        self.parts.append(f"<p>{escape(text)}</p>")

    def keep(self, name: str, table: pd.DataFrame) -> None:
        """Write a table beside the report."""
        self.tables[name] = table
        # Every cell is ours, and the mark "+" must stay as it is.
        write_table(table, self.folder / f"{name}.csv", raw=True)

    def table(self, name: str, table: pd.DataFrame) -> None:
        """Write a table beside the report, and show it."""
        self.keep(name, table)
        self.parts.append(f"<div>{shown(table).to_html(index=False, border=0)}</div>")

    def figure(
        self,
        name: str,
        draw: Callable[..., Any],
        table: pd.DataFrame,
        grid: tuple[int, int],
        caption: str,
    ) -> None:
        """Draw ``draw(table, ax=...)`` on a `grid` of axes, as PNG and PDF, and show it."""
        rows, columns = grid
        size = (7, 4.6) if grid == (1, 1) else (11, 0.6 + 3 * rows)
        figure = Figure(size, layout="constrained")
        draw(table, ax=figure.subplots(rows, columns))
        for suffix in ("png", "pdf"):
            save(figure, self.folder / f"{name}.{suffix}")
        image = base64.b64encode((self.folder / f"{name}.png").read_bytes()).decode()
        self.text(caption, name.replace("fig", "Figure "))
        self.parts.append(
            f'<img alt="{escape(caption)}" width="{size[0] * 100}" '
            f'src="data:image/png;base64,{image}">'
        )

    def finish(self) -> Reproduction:
        head = f'<meta charset="utf-8"><title>{escape(self.title)}</title><style>{_STYLE}</style>'
        path = self.folder / "report.html"
        write_text(
            path, "\n".join(['<!doctype html><html lang="en">', head, *self.parts, "</html>\n"])
        )
        return Reproduction(path, self.tables)
