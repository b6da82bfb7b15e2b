"""The messages between a session and the browser, and how long a widget lives."""

from __future__ import annotations

import itertools
import tempfile
import threading
import uuid
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import anywidget
import numpy as np
import traitlets
from IPython.display import publish_display_data
from ipywidgets.widgets import widget as widget_registry  # type: ignore[import-untyped]

from simnet.errors import SimnetError, check_choice
from simnet.explorer.script import script, style
from simnet.explorer.session import Session
from simnet.explorer.still import still_html
from simnet.export.networks import write_graphml
from simnet.interactions.ids import Id

_PARTS = ("about", "map", "network", "controls", "profile", "pruning", "reasons", "walk", "group")
# The methods of `Session` that the browser may call by name.
_ACTIONS = ("open", "explain", "walk", "set_rule", "set_similarity", "lay_out", "switch", "search")
# The explorers that a browser shows. They must answer even if no variable holds them.
_ON_SCREEN: set[Channel] = set()


class Channel(anywidget.AnyWidget):
    """Keeps a browser in step with a session. `Explorer` adds what users call."""

    _esm = script("widget.js")
    _css = style()
    _look = traitlets.Dict().tag(sync=True)
    # Ties the live explorer to its still picture.
    _key = traitlets.Unicode().tag(sync=True)

    def __init__(self, session: Session) -> None:
        self._open_session: Session | None = session
        # JupyterLab may deliver a click in one thread while a cell runs in another.
        self._lock = threading.RLock()
        self._serials = itertools.count()
        self._sent: dict[str, Any] = {}
        self._screens: set[str] = set()
        self._selection_callbacks: list[Callable[[list[Id]], object]] = []
        self.add_traits(**{f"_{name}": traitlets.Any().tag(sync=True) for name in _PARTS})
        super().__init__(_key=uuid.uuid4().hex, **self._unsent_parts())
        self.on_msg(Channel._answer)
        self._be_held_weakly()

    def _be_held_weakly(self) -> None:
        """Jupyter holds every widget for good, which would keep a deleted explorer's model."""
        proxy = weakref.proxy(self)
        widget_registry._instances[self.model_id] = proxy
        self.comm.on_msg(lambda message: proxy._handle_msg(message))

    @property
    def _session(self) -> Session:
        if self._open_session is None:
            raise SimnetError("This explorer is closed.")
        return self._open_session

    def _unsent_parts(self) -> dict[str, Any]:
        """The traits of the parts that changed. By its serial, the browser sees that one did."""
        parts = self._session.parts
        changed = [name for name in _PARTS if parts[name] is not self._sent.get(name)]
        self._sent = dict(parts)
        return {
            f"_{name}": part and part | {"serial": next(self._serials)}
            for name, part in parts.items()
            if name in changed
        }

    @contextmanager
    def _changing(self) -> Iterator[Session]:
        """Lend the session, and then tell the browser and the callbacks what changed."""
        with self._lock:
            before = self._selected()
            yield self._session
            with self.hold_sync():
                for name, part in self._unsent_parts().items():
                    setattr(self, name, part)
            after = self._selected()
        if after == before:
            return
        for callback in self._selection_callbacks:
            callback([node for _, node in after])
        # As for any widget, ``observe(callback, "selection")`` works too.
        old, new = ([node for _, node in selected] for selected in (before, after))
        change = traitlets.Bunch(name="selection", old=old, new=new, owner=self, type="change")
        self.notify_change(change)

    def _selected(self) -> list[tuple[str, Id]]:
        """Each selected node with its kind, since user 1 is not item 1."""
        view = self._session.view
        return [(view.source.kind, node) for node in view.source.ids[view.selected].tolist()]

    def _act(self, action: str, arguments: dict[str, Any]) -> Any:
        if action == "graphml":
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "selection.graphml")
                write_graphml(self._session.selection_graph(), path)
                return path.read_text("utf-8")
        with self._changing() as session:
            if action == "select":
                return session.select(session.view.layout.rows[np.array(arguments["dots"], int)])
            check_choice("action", action, _ACTIONS)
            return getattr(session, action)(**arguments)

    def _answer(self, request: dict[str, Any], _buffers: object) -> None:
        """Every request gets an answer, so that the browser can tell a busy kernel from none."""
        if "screen" in request:
            self._count_screen(request["screen"], is_shown=request["shown"])
            return
        answer = {"ticket": request["ticket"]}
        try:
            answer["result"] = self._act(request["action"], request["arguments"])
        except SimnetError as error:
            answer["problem"] = str(error)
        except BaseException as error:  # as from a callback, or the stop button
            answer["problem"] = f"{type(error).__name__}: {error}"
            raise
        finally:
            self.send(answer)

    def _count_screen(self, screen: str, *, is_shown: bool) -> None:
        if is_shown:
            self._screens.add(screen)
            _ON_SCREEN.add(self)
            return
        self._screens.discard(screen)
        if not self._screens:
            _ON_SCREEN.discard(self)

    def _let_go(self) -> None:
        _ON_SCREEN.discard(self)
        self._open_session = None
        self._selection_callbacks = []

    def _ipython_display_(self) -> None:
        """Show the widget, and under it a still picture that stays in the saved notebook."""
        _ON_SCREEN.add(self)
        view = self._session.view
        caption = f"A map of {len(view.layout.rows):,} {view.source.kind}s: {view.source.title()}"
        widget, metadata = self._repr_mimebundle_()  # type: ignore[misc]
        publish_display_data(widget | {"text/plain": repr(self)}, metadata)  # type: ignore[no-untyped-call]
        still = still_html(view.layout, caption, self._key)
        publish_display_data({"text/html": still, "text/plain": caption})  # type: ignore[no-untyped-call]

    def __repr__(self) -> str:
        if self._open_session is None:
            return "<Explorer, closed>"
        source = self._session.view.source
        return f"<Explorer of {len(source.ids):,} {source.kind}s: {source.title()}>"
