"""Tables and pages as HTML that needs no other file."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from html import escape

import pandas as pd

from simnet.export.attributes import xml_text
from simnet.export.frames import shown

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 75rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .7rem; text-align: left; vertical-align: top; white-space: pre-wrap }
th { background: #f3f3f3; vertical-align: bottom; position: sticky; top: 0 }
td { border-bottom: 1px solid #ddd }
.number { text-align: right } td.number { white-space: nowrap }
div { overflow-x: auto } img { max-width: 100% } h2 { margin-top: 2.2rem; font-size: 1.15rem }
p { white-space: pre-line }
"""


def html_text(text: object) -> str:
    """HTML that shows `text` as it is."""
    return escape(xml_text(str(text)))


def html_table(table: pd.DataFrame, headings: dict[str, str] | None = None) -> Iterator[str]:
    """The lines of a table element. `headings` take the place of some column names."""
    texts = shown(table)
    classes = [' class="number"' if table[name].dtype.kind in "iuf" else "" for name in texts]

    def row(tag: str, cells: Iterable[object]) -> str:
        pairs = zip(classes, cells, strict=True)
        content = "".join(f"<{tag}{kind}>{html_text(cell)}</{tag}>" for kind, cell in pairs)
        return f"<tr>{content}</tr>"

    yield f"<table><thead>{row('th', texts.rename(columns=headings or {}))}</thead><tbody>"
    for cells in texts.to_numpy():
        yield row("td", cells)
    yield "</tbody></table>"


def html_page(title: str, body: Iterable[str]) -> Iterator[str]:
    """The lines of a page around `body`, which is HTML."""
    yield '<!doctype html><html lang="en"><head><meta charset="utf-8">'
    yield '<meta name="viewport" content="width=device-width, initial-scale=1">'
    yield f"<title>{html_text(title)}</title><style>{_STYLE}</style></head><body>"
    yield from body
    yield "</body></html>"
