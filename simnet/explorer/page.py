"""The explorer as one HTML file that works offline. A page holds only what it can show."""

from __future__ import annotations

import base64
import json
from collections.abc import Collection
from dataclasses import replace
from html import escape

import numpy as np
import pandas as pd

from simnet._runtime.blocks import with_progress
from simnet._runtime.files import PathLike, write_text
from simnet.errors import ParameterError, SimnetError, check_choice
from simnet.explorer.fields import attribute_columns
from simnet.explorer.graph_source import ModelSource
from simnet.explorer.network_map import NetworkMap
from simnet.explorer.node_panel import drawn_neighbors, profile_part, pruning_part, reasons_part
from simnet.explorer.parts import Part, packed, packed_counts
from simnet.explorer.script import script, style
from simnet.explorer.sliders import controls_part, with_setting
from simnet.explorer.source import FIRST_K, MOST_DRAWN, MOST_EDGES, Source
from simnet.networks.network import Network

# A community's name is an item that its members like. Among fewer, that would single them out.
SMALLEST_NAMED = 10
_POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:"


def _write(path: PathLike, title: str, content: Part) -> None:
    text = json.dumps(
        content,
        separators=(",", ":"),
        allow_nan=False,
        default=lambda raw: base64.b64encode(raw).decode(),
    )
    text = text.replace("<", "\\u003c")  # so that no title can end the script element
    write_text(
        path,
        f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<link rel="icon" href="data:,">
<title>{escape(title)}</title>
<style>:root {{ color-scheme: light dark }} body {{ margin: 0 }}
{style()}</style>
<div id="explorer"></div>
<script type="application/json" id="content">{text}</script>
<script type="module">
{script("page.js")}</script>
</html>
""",
    )


def _about(source: Source, holds: list[str], lacks: list[str], *remarks: str) -> Part:
    words = f"This file holds {'; '.join(holds)}."
    if lacks:
        words += f" It holds no {' and no '.join(lacks)}."
    return {
        "kind": source.kind,
        "sides": [],
        "hasData": source.data is not None,
        "code": list(source.preamble),
        "holds": " ".join([words, *remarks]),
    }


def _stop(source: Source, row: int, drawn: pd.Series) -> Part:
    """All that one stop of the slider shows."""
    model = source.recommender(row)
    pruning = pruning_part(source, row, drawn, model, None)
    reasons = []
    for entry in pruning.get("list", []):
        assert model is not None
        try:
            reasons.append(reasons_part(source, row, drawn, model, entry["item"]))
        except SimnetError:  # a scorer of the user's own has no reasons to give
            break
    network = {"code": [f"G = {source.network_code()}"], "measures": []}
    return {"title": source.title(), "network": network, "pruning": pruning, "reasons": reasons}


def _group_colors(source: Source, drawn: pd.Series) -> list[str]:
    """With no map to take colours from, they show the communities among the neighbours."""
    from simnet.analysis.wheel import make_wheel  # it loads Matplotlib, which a map does not need

    if not len(drawn):
        return []
    rows = drawn.index.to_numpy()
    among = source.edges(rows)[0][:, rows].sorted_indices()
    return make_wheel(drawn.to_numpy(), Network(source.ids[rows], among, directed=True)).colors


def write_node_page(source: Source, row: int, slider: str, path: PathLike) -> None:
    """Write one node with the neighbours that are drawn, at each stop of one slider."""
    controls: Part = controls_part(source, slider) | {"rules": [slider], "similarities": []}
    values: list[float | None] = list(controls["stops"])
    if isinstance(source, ModelSource):
        values = []  # each stop would take a new fit
    elif slider == "k":
        values = [value for value in values if (value or 0) <= MOST_DRAWN]
    drawn = drawn_neighbors(source, row)
    stops = {controls["value"]: _stop(source, row, drawn)}
    for value in with_progress(values, len(values), "Drawing"):
        try:
            stops[value] = stops.get(value) or _stop(
                with_setting(source, slider, value), row, drawn
            )
        except ParameterError:  # this stop leaves no edge, or no finite weight
            continue
    controls["stops"] = [value for value in controls["stops"] if value in stops]

    profile = profile_part(source, row, drawn, None)
    for neighbor, color in zip(profile["neighbors"], _group_colors(source, drawn), strict=True):
        neighbor["color"] = color
    name = f"{source.kind} {profile['id']}"
    holds = [f"{name} and the {len(profile['neighbors'])} neighbours drawn"]
    lacks = [f"other {source.kind}", "attributes"]
    if source.node_labels is not None:
        holds.append("their labels")
        lacks[-1] = "other attribute"
    if "history" in profile:
        holds += [
            f"{len(profile['history']['titles']):,} likes of {name} with any ratings, and the list",
            "of each neighbour, only the shared titles shown and the listed items that they back",
        ]
    parts = {"about": _about(source, holds, lacks), "controls": controls, "profile": profile}
    content = {"parts": parts, "stops": [stops[value] for value in controls["stops"]]}
    _write(path, name[0].upper() + name[1:], content)


def _without_small_names(layout: NetworkMap) -> NetworkMap:
    names = []
    for level, own_names in zip(layout.levels, layout.names, strict=True):
        sizes = np.bincount(level[level >= 0])
        names.append(
            [
                name if sizes[number] >= SMALLEST_NAMED else f"community {number}"
                for number, name in enumerate(own_names)
            ]
        )
    return replace(layout, names=names)


def _likes(source: Source, layout: NetworkMap) -> Part:
    """The links of the users on the map."""
    assert source.data is not None
    rows = source.data_rows[layout.rows]
    links = source.data.matrix[rows].multiply((rows >= 0)[:, None]).tocsr()
    links.eliminate_zeros()
    return {
        "titles": source.data.titles(np.arange(links.shape[1])),
        "fans": packed_counts(source.data.item_degrees),
        "users": len(source.data.users),
        "known": packed_counts(rows >= 0),
        "starts": packed(links.indptr, "i4"),
        "items": packed_counts(links.indices),
    }


def _chosen_attributes(offered: list[str], asked: bool | Collection[str]) -> list[str]:
    if isinstance(asked, bool):
        return offered if asked else []
    names = [asked] if isinstance(asked, str) else list(asked)
    for name in names:
        check_choice("attribute", name, offered)
    return names


def write_map_page(
    source: Source,
    path: PathLike,
    *,
    layout: NetworkMap | None = None,
    likes: bool = False,
    attributes: bool | Collection[str] = False,
) -> None:
    """Write the map. People's likes, labels and attributes stay out unless they are asked for."""
    if likes and (source.data is None or source.kind != "user"):
        raise ParameterError("likes needs a map of users, and their data.")
    remarks = []
    if source.network is None:
        rule = {name: value for name, value in source.rule.items() if name != "fraction"}
        source = source.under(rule | {"k": FIRST_K})
        remarks.append(f"The rule gave over {MOST_EDGES:,} edges, so k={FIRST_K} was added.")
    are_people = source.kind != "item"
    layout = layout or NetworkMap.of(source)
    offered = list(attribute_columns(source, layout.rows))
    if are_people and source.node_labels is not None:
        offered.append("label")
    chosen = _chosen_attributes(offered, attributes)
    hides_labels = are_people and "label" not in chosen
    if hides_labels and source.data is None:
        names = [[f"community {number}" for number in range(len(own))] for own in layout.names]
        layout = replace(layout, names=names)
    elif are_people and source.data is not None and not likes:
        layout = _without_small_names(layout)
        remarks.append(
            f"A community of {SMALLEST_NAMED} or more is named after an item that many in it like."
        )

    drawn = layout.map_part(source)
    drawn["attributes"] = [field for field in drawn["attributes"] if field["name"] in chosen]
    if hides_labels:
        drawn["labels"] = None
    network = layout.network_part(source, with_similarities=True)

    holds = [f"the ids, places, communities and counts of {len(layout.rows):,} {source.kind}s"]
    if "edges" in network:
        holds.append(f"the strongest edges of each, {network['edges']['each']} at most")
    if chosen:
        holds.append(f"their {', '.join(chosen)}")
    if likes:
        holds.append("every item that each of them likes")
    lacks = ["user's likes"] * (not likes) + ["attributes"] * (not chosen)
    parts = {
        "about": _about(source, holds, lacks, *remarks),
        "map": drawn,
        "network": network,
        "controls": {"title": source.title(), "similarity": source.measure, "stops": []},
    }
    content = {"parts": parts, "likes": _likes(source, layout) if likes else None}
    _write(path, f"A map of {len(layout.rows):,} {source.kind}s", content)
