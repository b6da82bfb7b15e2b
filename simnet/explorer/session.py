"""The state of one explorer, and what each action does to it. It knows nothing of Jupyter.

Each action works out the parts that change, and only then keeps them. So after an error the
state is still what the screen shows.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import networkx as nx
import numpy as np

from simnet._typing import Array
from simnet.errors import ParameterError, TooLargeError, check_number
from simnet.explorer.fields import attribute_columns
from simnet.explorer.map_panels import group_part, walk_part
from simnet.explorer.network_map import NetworkMap
from simnet.explorer.node_panel import drawn_neighbors, profile_part, pruning_part, reasons_part
from simnet.explorer.parts import Part
from simnet.explorer.search import Search
from simnet.explorer.sliders import controls_part, slider_name, with_setting, with_similarity
from simnet.explorer.source import MOST_EDGES, Source
from simnet.explorer.subjects import Sides
from simnet.interactions.ids import Id

FIRST_RESTART = 0.5


@dataclass(frozen=True, eq=False)
class View:
    """What is shown of the users, or of the items.

    Attributes
    ----------
    slider
        The setting of the rule that the slider moves.
    row, selected
        The node that is open and the nodes that are selected, as rows of the source.
    explained, walked
        The items, as columns of the data, whose reasons and whose walk are shown.
    """

    source: Source
    layout: NetworkMap
    slider: str
    row: int
    selected: Array = field(default_factory=lambda: np.empty(0, np.int64))
    explained: int | None = None
    walked: int | None = None
    restart: float = FIRST_RESTART


def _first_row(source: Source, layout: NetworkMap) -> int:
    """Someone worth looking at: the first on the map with plenty of links or of neighbours."""
    if source.data is not None:
        counts = source.link_counts()[layout.rows]
    else:
        counts = np.diff(source.candidates(layout.rows[:1000]).indptr)
    return int(layout.rows[np.argmax(counts >= max(np.quantile(counts, 0.75), 1))])


def _first_view(source: Source, node: Id | None = None, slider: str | None = None) -> View:
    # An unknown id is refused before the long work.
    row = None if node is None else int(source.locate([node])[0])
    layout = NetworkMap.of(source)
    row = _first_row(source, layout) if row is None else row
    return View(source, layout, slider_name(source, slider), row)


def _changed_parts(old: View | None, new: View) -> dict[str, Part | None]:
    """The parts of the new view that differ from those of the old one."""
    source = new.source
    layout = new.layout
    has_new_map = old is None or old.layout is not layout

    def differs(*names: str) -> bool:
        return has_new_map or any(getattr(old, name) != getattr(new, name) for name in names)

    parts: dict[str, Part | None] = {}
    if has_new_map:
        parts["map"] = layout.map_part(source)
    if differs("source"):
        parts["network"] = layout.network_part(source)
    if differs("source", "slider"):
        parts["controls"] = controls_part(source, new.slider)
    if differs("source", "row", "explained"):
        model = source.recommender(new.row)
        drawn = drawn_neighbors(source, new.row)
        if differs("source", "row"):
            parts["profile"] = profile_part(source, new.row, drawn, layout.dots)
            parts["pruning"] = pruning_part(source, new.row, drawn, model, layout.dots)
        parts["reasons"] = None
        if model is not None and new.explained is not None:
            parts["reasons"] = reasons_part(source, new.row, drawn, model, new.explained)
    if differs("source", "walked", "restart"):
        parts["walk"] = None
        if new.walked is not None:
            parts["walk"] = walk_part(source, layout, new.walked, new.restart)
    if has_new_map or old is None or old.selected is not new.selected:
        parts["group"] = group_part(source, layout, new.selected) if len(new.selected) else None
    return parts


class Session:
    """One explorer. `parts` is all that the browser needs to draw it."""

    def __init__(self, sides: Sides, source: Source, node: Id | None, slider: str) -> None:
        self.sides = sides
        self.view = _first_view(source, node, slider)
        self.parts = self._about(source) | _changed_parts(None, self.view)
        self._hidden_views: dict[str, View] = {}
        self._searches: dict[str, Search] = {}

    def _about(self, source: Source) -> dict[str, Part | None]:
        about = {
            "kind": source.kind,
            "sides": sorted(self.sides, reverse=True),
            "hasData": source.data is not None,
            "code": list(source.preamble),
        }
        return {"about": about}

    def _show(self, view: View) -> None:
        self.parts = self.parts | _changed_parts(self.view, view)
        self.view = view

    def open(self, row: int | None = None, dot: int | None = None) -> None:
        """Open the neighbourhood of the node at a row of the source, or at a dot of the map."""
        row = int(self.view.layout.rows[dot]) if row is None else row
        self._show(replace(self.view, row=row, explained=None))

    def explain(self, item: int | None) -> None:
        """Show the reasons for an item's score, or for none."""
        self._show(replace(self.view, explained=item))

    def walk(self, item: int | None, restart: float | None = None) -> None:
        """Show an item's fans and their walk, or no item's."""
        source = self.view.source
        if item is not None and (source.kind != "user" or source.data is None):
            raise ParameterError("An item's walk needs the map of users, and their data.")
        restart = self.view.restart if restart is None else restart
        restart = check_number("restart", restart, least=0.01, most=1)
        self._show(replace(self.view, walked=item, restart=restart))

    def select(self, rows: Array) -> None:
        """Select the nodes at these rows of the source."""
        self._show(replace(self.view, selected=np.unique(rows).astype(np.int64)))

    def set_rule(self, name: str, value: float | None) -> None:
        """Move to another stop, or to another slider. None is that slider's first value."""
        source = with_setting(self.view.source, name, value)
        if source.rule == self.view.source.rule:
            source = self.view.source
        self._show(replace(self.view, source=source, slider=name))

    def set_similarity(self, name: str) -> None:
        """Build the network by another similarity."""
        self._show(replace(self.view, source=with_similarity(self.view.source, name)))

    def lay_out(self) -> None:
        """Find the communities and the positions anew, on the network as it now is."""
        self._show(replace(self.view, layout=NetworkMap.of(self.view.source)))

    def switch(self, kind: str) -> None:
        """Show the users' or the items' network, as it was left."""
        current = self.view
        if kind == current.source.kind:
            return
        self._show(self._hidden_views.get(kind) or _first_view(self.sides[kind]()))
        self.parts |= self._about(self.view.source)
        self._hidden_views[current.source.kind] = current

    def search(self, text: str) -> list[Part]:
        """The nodes and items whose id or title holds the text."""
        source = self.view.source
        if source.kind not in self._searches:
            self._searches[source.kind] = Search(source)
        return self._searches[source.kind].matches(text)

    def field_names(self) -> list[str]:
        """What can colour or size the dots."""
        drawn = self.parts["map"] or {}
        network = self.parts["network"] or {}
        fields = [*drawn["attributes"], *drawn["measures"], *network["measures"]]
        return ["community", *(field["name"] for field in fields)]

    def code(self) -> list[str]:
        """The lines of Python behind all that is shown."""
        names = ("about", "network", "pruning", "reasons", "walk", "group")
        return [line for name in names for line in (self.parts[name] or {}).get("code", [])]

    def selection_graph(self) -> nx.Graph:
        """The selected nodes that are on the map, with their edges, places and communities."""
        source = self.view.source
        layout = self.view.layout
        if source.network is None:
            raise TooLargeError(
                f"This rule gives more than {MOST_EDGES:,} edges, so the explorer has not built "
                "them. Prune more."
            )
        dots = layout.dots[self.view.selected]
        dots = dots[dots >= 0]
        rows = layout.drawn[dots]
        part = source.part(rows)
        x, y = layout.positions[rows].T
        # What the nodes have of their own under these names stays.
        columns = {"x": x, "y": y, "community": layout.levels[0][rows]}
        columns |= attribute_columns(source, layout.rows[dots]) | dict(part.node_attributes)
        return replace(part, node_attributes=columns).to_graph()
