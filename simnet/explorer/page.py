"""The explorer as one HTML file that works offline."""

from __future__ import annotations

import json
from html import escape
from importlib.resources import files

from simnet._runtime.blocks import with_progress
from simnet._runtime.files import PathLike, write_text
from simnet.explorer.views import Source
from simnet.interactions.ids import Id

SCRIPT, STYLE, _OFFLINE = (
    files("simnet.explorer").joinpath(name).read_text("utf-8")
    for name in ("explorer.js", "explorer.css", "offline.js")
)
_POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:"


def write_views(
    source: Source, user: Id, path: PathLike, *, rule: str = "k", value: float | None = None
) -> None:
    """Write the views of `user` and of the neighbours that are drawn."""
    first = source.view(user, rule, value)
    others = [neighbor["id"] for neighbor in first["neighbors"]]
    views = [
        first,
        *(source.view(id_, rule, value) for id_ in with_progress(others, len(others), "Drawing")),
    ]
    content = json.dumps({"views": views, "rule": rule, "value": value}, separators=(",", ":"))
    content = content.replace("<", "\\u003c")  # so that no title can end the script element
    write_text(
        path,
        f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<link rel="icon" href="data:,">
<title>User {escape(first["user"])}</title>
<style>:root {{ color-scheme: light dark }} body {{ max-width: 1000px; margin: 1rem auto }}
{STYLE}</style>
<div id="explorer"></div>
<script type="application/json" id="content">{content}</script>
<script type="module">
{SCRIPT}
{_OFFLINE}</script>
</html>
""",
    )
