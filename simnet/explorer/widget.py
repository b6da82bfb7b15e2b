"""What Python can read from the explorer on screen, and set on it."""

from __future__ import annotations

from collections.abc import Callable, Collection
from pathlib import Path

import networkx as nx

from simnet._runtime.files import FIGURE_SUFFIXES, PathLike
from simnet.errors import ParameterError, check_choice
from simnet.explorer.channel import Channel
from simnet.explorer.page import write_map_page, write_node_page
from simnet.explorer.sliders import RULES
from simnet.interactions.ids import Id, Ids, as_list
from simnet.networks.sides import row_of


def _check_page_name(path: PathLike) -> None:
    if Path(path).suffix.lower() in FIGURE_SUFFIXES:
        raise ParameterError(
            "This writes a page: give a name that ends in .html. For a picture, use the "
            "explorer's button, or sn.plot."
        )


class Explorer(Channel):
    """The widget that `explore` gives. Its properties follow the screen, and steer it.

    Examples
    --------
    >>> import simnet as sn
    >>> explorer = sn.explore(sn.datasets.sample())
    >>> explorer.user = 42
    >>> explorer.value = 5
    >>> len(explorer.graph)
    6
    """

    @property
    def of(self) -> str:
        """Whose network is shown: "user" or "item", or "node" for a graph that does not say.

        Examples
        --------
        >>> import simnet as sn
        >>> explorer = sn.explore(sn.datasets.sample())
        >>> explorer.of = "item"
        >>> explorer
        <Explorer of 300 items: cosine, k=30>
        """
        return self._session.view.source.kind

    @of.setter
    def of(self, kind: str) -> None:
        check_choice("of", kind, self._session.sides)
        with self._changing() as session:
            session.switch(kind)

    @property
    def user(self) -> Id:
        """The id of the node whose neighbourhood is open. On the item map it is an item's.

        Examples
        --------
        >>> import simnet as sn
        >>> sn.explore(sn.datasets.sample(), user="42").user
        42
        """
        view = self._session.view
        return view.source.id_at(view.row)

    @user.setter
    def user(self, user: Id) -> None:
        with self._changing() as session:
            session.open(int(session.view.source.locate([user])[0]))

    @property
    def item(self) -> Id | None:
        """The item whose fans and walk colour the map, or None. Set it by id or by title.

        Examples
        --------
        >>> import simnet as sn
        >>> explorer = sn.explore(sn.datasets.sample())
        >>> explorer.item = "The Last Comet (Space)"
        >>> explorer.item
        1
        """
        view = self._session.view
        if view.walked is None or view.source.data is None:
            return None
        item: Id = view.source.data.items[[view.walked]].tolist()[0]
        return item

    @item.setter
    def item(self, item: Id | None) -> None:
        with self._changing() as session:
            data = session.view.source.data
            if item is not None and data is None:
                raise ParameterError("An item needs the data: explore(graph, data).")
            session.walk(None if item is None or data is None else row_of(data, "item", item))

    @property
    def restart(self) -> float:
        """The restart of that item's walk.

        Examples
        --------
        >>> import simnet as sn
        >>> sn.explore(sn.datasets.sample()).restart
        0.5
        """
        return self._session.view.restart

    @restart.setter
    def restart(self, restart: float) -> None:
        with self._changing() as session:
            session.walk(session.view.walked, restart)

    @property
    def similarity(self) -> str:
        """What edges are ranked by. For data it can be set, as in `user_network`.

        Examples
        --------
        >>> import simnet as sn
        >>> sn.explore(sn.datasets.sample()).similarity
        'cosine'
        """
        return self._session.view.source.measure

    @similarity.setter
    def similarity(self, name: str) -> None:
        with self._changing() as session:
            session.set_similarity(name)

    @property
    def rule(self) -> str:
        """The setting that the slider moves: "k", "threshold" or "power".

        Examples
        --------
        >>> import simnet as sn
        >>> explorer = sn.explore(sn.datasets.sample())
        >>> explorer.rule = "threshold"
        >>> explorer.value = 0.4
        >>> explorer
        <Explorer of 400 users: cosine, threshold=0.4>
        """
        return self._session.view.slider

    @rule.setter
    def rule(self, name: str) -> None:
        check_choice("rule", name, RULES)
        if name != self.rule:
            with self._changing() as session:
                session.set_rule(name, None)

    @property
    def value(self) -> float | None:
        """The value of that setting. None leaves a graph or a model as it is.

        Examples
        --------
        >>> import simnet as sn
        >>> sn.explore(sn.datasets.sample()).value
        30
        """
        view = self._session.view
        value: float | None = view.source.rule.get(view.slider)
        return value

    @value.setter
    def value(self, value: float | None) -> None:
        with self._changing() as session:
            session.set_rule(self.rule, value)

    @property
    def color(self) -> str:
        """What colours the dots: "community", "component", a measure or an attribute.

        The measures are "links" and the columns of `analysis.degrees`.

        Examples
        --------
        >>> import simnet as sn
        >>> explorer = sn.explore(sn.datasets.sample())
        >>> explorer.color = "in_degree"
        """
        name = self._look.get("color")
        return str(name) if name in self._session.field_names() else "community"

    @color.setter
    def color(self, name: str) -> None:
        check_choice("color", name, self._session.field_names())
        self._look = self._look | {"color": name}

    @property
    def size(self) -> str | None:
        """What sizes the dots: anything that can colour them, or None for one size.

        A category, such as a community, sizes them by its number of members.

        Examples
        --------
        >>> import simnet as sn
        >>> sn.explore(sn.datasets.sample()).size
        'in_degree'
        """
        name = self._look.get("size", "in_degree")
        return str(name) if name in self._session.field_names() else None

    @size.setter
    def size(self, name: str | None) -> None:
        check_choice("size", name, [*self._session.field_names(), None])
        self._look = self._look | {"size": name}

    @property
    def selection(self) -> list[Id]:
        """The ids of the selected nodes, as a new list. Set it to select others.

        Examples
        --------
        >>> import simnet as sn
        >>> explorer = sn.explore(sn.datasets.sample())
        >>> explorer.selection = [42, "7"]
        >>> explorer.selection
        [7, 42]
        """
        return [node for _, node in self._selected()]

    @selection.setter
    def selection(self, nodes: Ids | None) -> None:
        with self._changing() as session:
            session.select(session.view.source.locate([] if nodes is None else as_list(nodes)))

    def on_selection(self, callback: Callable[[list[Id]], object], *, remove: bool = False) -> None:
        """Call a function whenever the selection changes, on screen or from Python.

        Parameters
        ----------
        callback : callable
            It gets the list of ids. To see what it prints, use an ``ipywidgets.Output``.
        remove : bool, default False
            Stops calling it.

        Examples
        --------
        >>> import simnet as sn
        >>> explorer = sn.explore(sn.datasets.sample())
        >>> explorer.on_selection(print)
        >>> explorer.selection = [42]
        [42]
        """
        others = [other for other in self._selection_callbacks if other != callback]
        self._selection_callbacks = others if remove else [*others, callback]

    @property
    def graph(self) -> nx.Graph:
        """The open node, all the neighbours that the rule keeps, and the edges among them.

        Examples
        --------
        >>> import simnet as sn
        >>> len(sn.explore(sn.datasets.sample(), user=42).graph[42])
        30
        """
        view = self._session.view
        return view.source.neighborhood(view.row).to_graph()

    @property
    def selection_graph(self) -> nx.Graph:
        """The selected nodes and the edges among them, with ``x``, ``y`` and ``community``.

        Examples
        --------
        >>> import simnet as sn
        >>> explorer = sn.explore(sn.datasets.sample())
        >>> explorer.selection = [42, 150]
        >>> sn.write_graphml(explorer.selection_graph, "selection.graphml")
        """
        return self._session.selection_graph()

    @property
    def code(self) -> str:
        """The Python that gives what is on screen, from ``data``, ``graph`` or ``model``.

        Examples
        --------
        >>> import simnet as sn
        >>> print(sn.explore(sn.datasets.sample(), user=42).code)
        G = sn.user_network(data, similarity='cosine', k=30)
        ...
        listed = recommender.recommend(42)
        """
        return "\n".join(self._session.code())

    def save(self, path: PathLike) -> None:
        """Write the open neighbourhood as one HTML file that works offline.

        Parameters
        ----------
        path : str or path
            The file. It holds the user and the neighbours drawn, and nobody else.

        Examples
        --------
        >>> import simnet as sn
        >>> sn.explore(sn.datasets.sample(), user=42).save("user.html")
        """
        _check_page_name(path)
        view = self._session.view
        write_node_page(view.source, view.row, view.slider, path)

    def save_map(
        self, path: PathLike, *, likes: bool = False, attributes: bool | Collection[str] = False
    ) -> None:
        """Write the map as one HTML file that works offline.

        Parameters
        ----------
        path : str or path
            The file.
        likes, attributes
            What it may hold of individuals, as in `write_page`.

        Examples
        --------
        >>> import simnet as sn
        >>> sn.explore(sn.datasets.sample()).save_map("map.html")
        """
        _check_page_name(path)
        view = self._session.view
        write_map_page(view.source, path, layout=view.layout, likes=likes, attributes=attributes)

    def close(self) -> None:
        """Take the explorer off the screen, and let go of its data, graph or model.

        Examples
        --------
        >>> import simnet as sn
        >>> explorer = sn.explore(sn.datasets.sample())
        >>> explorer.close()
        >>> explorer
        <Explorer, closed>
        """
        self._let_go()
        super().close()
