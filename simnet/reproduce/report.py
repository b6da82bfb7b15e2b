"""One self-contained HTML report, with its tables and figures beside it."""

from __future__ import annotations

import base64
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from simnet.evaluation.choosing import title_of
from simnet.evaluation.metrics import METRICS
from simnet.export.pages import html_page, html_table, html_text
from simnet.export.tables import write_csv
from simnet.plot.canvas import save
from simnet.recommenders.base import Recommender
from simnet.reproduce.folder import REPORT, Folder
from simnet.reproduce.resumable import Outcomes

_FIGURE_FORMATS = ("png", "pdf")
_ARROWS = {"higher": "↑", "lower": "↓"}
_DEFINITIONS = {
    "mean_relative_rank": "A test item's rank among the items that its user has no link to, as a "
    "share of them. Chance gives 0.5.",
    "ranking_score": "A test item's rank among the items that its user has no training link to, "
    "as a share of them. Chance gives 0.5.",
    "precision": "The share of a list's items that are test items.",
    "recall_enhancement": "The share of a user's test items that the list has, as a multiple of "
    "what a random list would have.",
    "hit_rate": "The share of users whose list has a test item.",
    "personalization": "The share of items in which two users' lists differ: the Hamming distance.",
    "novelty": "-log2 of the share of users who like a listed item.",
    "popularity": "The mean degree of the listed items: how many users like them.",
    "median_z": "How many standard deviations a test item's score lies above the scores of the "
    "items that its user has no link to.",
}


class Reproduction(NamedTuple):
    """What a reproduction wrote.

    Attributes
    ----------
    report : pathlib.Path
        The HTML report.
    tables : dict of str to DataFrame
        Each table, by the name of its CSV file.

    Examples
    --------
    >>> import simnet as sn
    >>> done = sn.reproduce.liu(sn.datasets.sample().sample_users(50), "liu", quick=True)
    >>> done.report.name, "headline" in done.tables
    ('report.html', True)
    """

    report: Path
    tables: dict[str, pd.DataFrame]


@dataclass(frozen=True)
class PaperFigure:
    """A figure of a paper, which ``draw(table, ax=...)`` draws on a `grid` of axes."""

    name: str
    draw: Callable[..., Any]
    grid: tuple[int, int]
    caption: str
    of_rank_shares: bool = False


def report_files(tables: Iterable[str], figures: Iterable[PaperFigure]) -> list[str]:
    """The names of the files that a report with these tables and figures writes."""
    names = [f"{name}.csv" for name in ("results", "rank_shares", "methods", *tables)]
    names += [f"{figure.name}.{suffix}" for figure in figures for suffix in _FIGURE_FORMATS]
    return [*names, REPORT]


def heading_of(column: str) -> str:
    """The heading of a column. A metric's has an arrow that points the better way."""
    better = METRICS[column].better if column in METRICS else None
    return f"{title_of(column)} {_ARROWS[better]}" if better else title_of(column)


def _settings_text(model: Recommender, swept: str | None) -> str:
    settings = {name: value for name, value in model.settings.items() if value is not None}
    if swept is not None:
        settings[swept] = "swept"
    return ", ".join(f"{name}={value}" for name, value in settings.items())


class Report:
    """Collects sections. Nothing is written until all of them are there."""

    def __init__(self, title: str, intro: str, outcomes: Outcomes) -> None:
        self._title = title
        self._outcomes = outcomes
        self._tables: dict[str, pd.DataFrame] = {}
        self._files: dict[str, bytes] = {}
        self._body = [f"<h1>{html_text(title)}</h1>"]
        self.text(intro)
        if outcomes.without_edges:
            self.text(f"Left out, as they leave no edge here: {'; '.join(outcomes.without_edges)}.")
        self.keep("results", outcomes.results)
        self.keep("rank_shares", outcomes.rank_shares)

    def heading(self, text: str) -> None:
        self._body.append(f"<h2>{html_text(text)}</h2>")

    def text(self, text: str) -> None:
        self._body.append(f"<p>{html_text(text)}</p>")

    def keep(self, name: str, table: pd.DataFrame) -> None:
        """Put a table beside the report."""
        self._tables[name] = table
        stream = BytesIO()
        # Every cell is ours, and the mark "+" must stay as it is.
        write_csv(table, stream, raw=True)
        self._files[f"{name}.csv"] = stream.getvalue()

    def show(self, table: pd.DataFrame, *, plain_headings: bool = False) -> None:
        """Put a table in the report."""
        headings = {} if plain_headings else {name: heading_of(name) for name in table.columns}
        self._body += ["<div>", *html_table(table, headings), "</div>"]

    def table(self, name: str, table: pd.DataFrame, *, plain_headings: bool = False) -> None:
        """Put a table in the report and beside it."""
        self.keep(name, table)
        self.show(table, plain_headings=plain_headings)

    def methods(
        self,
        models: Mapping[str, Recommender],
        descriptions: Mapping[str, str],
        swept: Mapping[str, str] | None = None,
    ) -> None:
        """Spell out each method with its settings. `swept` names a setting that some vary."""
        rows = [
            (name, descriptions[name], _settings_text(model, (swept or {}).get(name)))
            for name, model in models.items()
        ]
        self.heading("Methods")
        self.table("methods", pd.DataFrame(rows, columns=["method", "what it is", "settings"]))

    def metrics(self, names: Iterable[str]) -> None:
        """Say what each metric measures, and which way is better."""
        rows = [(heading_of(name), METRICS[name].better, _DEFINITIONS[name]) for name in names]
        self.heading("Metrics")
        self.text("L is the length of a list. In the tables, an arrow points the better way.")
        self.show(pd.DataFrame(rows, columns=["metric", "better", "what it measures"]))

    def figure(self, wanted: PaperFigure) -> None:
        """Put a figure in the report, and beside it as PNG and PDF."""
        rows, columns = wanted.grid
        size = (7, 4.6) if wanted.grid == (1, 1) else (11, 0.6 + 3 * rows)
        figure = Figure(size, layout="constrained")
        table = self._outcomes.rank_shares if wanted.of_rank_shares else self._outcomes.results
        wanted.draw(table, ax=figure.subplots(rows, columns))
        with TemporaryDirectory() as scratch:
            for suffix in _FIGURE_FORMATS:
                file = Path(scratch, f"{wanted.name}.{suffix}")
                save(figure, file)
                self._files[file.name] = file.read_bytes()
        image = base64.b64encode(self._files[f"{wanted.name}.png"]).decode()
        self.heading(wanted.name.replace("fig", "Figure "))
        self.text(wanted.caption)
        self._body.append(
            f'<img alt="{html_text(wanted.caption)}" width="{size[0] * 100}" '
            f'src="data:image/png;base64,{image}">'
        )

    def publish(self, folder: Folder) -> Reproduction:
        """Write every file, the report itself last."""
        page = "".join(f"{line}\n" for line in html_page(self._title, self._body))
        folder.publish(self._files | {REPORT: page.encode()})
        return Reproduction(folder.path / REPORT, self._tables)
