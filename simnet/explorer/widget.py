"""The explorer as a Jupyter widget."""

from __future__ import annotations

from typing import Any

import anywidget
import networkx as nx
import traitlets

from simnet._runtime.files import PathLike
from simnet.errors import SimnetError, check_choice
from simnet.explorer.page import SCRIPT, STYLE, write_views
from simnet.explorer.views import RULES, Source
from simnet.interactions.ids import Id, id_text, locate_one
from simnet.networks.rule import rule_among

_FIRST_K = 30


class Explorer(anywidget.AnyWidget):
    """Read or set `user`, `similarity`, `rule` and `value` to follow or steer the view."""

    _esm = SCRIPT + "\nexport default { render };\n"
    _css = STYLE

    # Ids travel as text, as JavaScript would round a large integer.
    center = traitlets.Unicode().tag(sync=True)
    similarity = traitlets.Unicode("cosine").tag(sync=True)
    rule = traitlets.Unicode("k").tag(sync=True)
    value = traitlets.Float(None, allow_none=True).tag(sync=True)
    similarities = traitlets.List(traitlets.Unicode()).tag(sync=True)
    view = traitlets.Dict().tag(sync=True)
    search = traitlets.Unicode().tag(sync=True)
    matches = traitlets.List(traitlets.Unicode()).tag(sync=True)
    problem = traitlets.Unicode().tag(sync=True)

    def __init__(self, source: Source, user: Id | None = None) -> None:
        self._source = source
        center = id_text(source.users[source.first_user()] if user is None else user)
        value = float(_FIRST_K) if source.similarities else None
        view = source.view(center, "k", value)
        super().__init__(center=center, value=value, view=view, similarities=source.similarities)
        self.observe(self._redraw, ["center", "similarity", "rule", "value"])
        self.observe(self._suggest, "search")

    @property
    def user(self) -> Id:
        """The id of the user at the centre."""
        user: Id = self._source.users[[self._row(self.view["user"])]].tolist()[0]
        return user

    @user.setter
    def user(self, user: Id) -> None:
        self.center = id_text(self._source.users[self._row(user)])

    @property
    def graph(self) -> nx.Graph:
        """The user and the neighbours that the slider keeps, as a new graph."""
        loosest = self.view["sliders"][self.rule][0]["value"]
        return self._source.graph(
            self.user, self.rule, loosest if self.value is None else self.value
        )

    def save(self, path: PathLike) -> None:
        """Write the current view as one HTML file that works offline."""
        write_views(self._source, self.user, path, rule=self.rule, value=self.value)

    def _row(self, user: Id) -> int:
        return locate_one(self._source.users, user, "user")

    @traitlets.validate("similarity", "rule")
    def _valid_choice(self, proposal: Any) -> str:
        name = proposal["trait"].name
        check_choice(
            name, proposal["value"], RULES if name == "rule" else self._source.similarities
        )
        return str(proposal["value"])

    def _redraw(self, change: Any) -> None:
        if change["name"] == "similarity":
            self._source.choose(self.similarity)
        # A threshold means nothing under another similarity, nor a value under another rule.
        stale = change["name"] == "rule" or (
            change["name"] == "similarity" and self.rule == "threshold"
        )
        # The browser resets the value itself, and may already have sent a new one.
        if stale and change["name"] not in self._property_lock:
            self.value = None
        known = [None, *(stop["value"] for stop in self.view["sliders"][self.rule])]
        if change["name"] in ("rule", "value") and self.value in known:
            return
        try:
            if self.value is not None:
                rule_among({self.rule: int(self.value) if self.rule == "k" else self.value})
            self.view, self.problem = self._source.view(self.center, self.rule, self.value), ""
        except SimnetError as error:
            self.center = self.view["user"]  # so that the next change starts from what is shown
            self.problem = str(error)

    def _suggest(self, _: Any) -> None:
        self.matches = self._source.matches(self.search)
