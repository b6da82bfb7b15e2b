"""The explorer: a network's map beside one neighbourhood, in Jupyter or as an offline page.

| To find | Open |
|---|---|
| Where networks and lists come from | `source`, then `data_source` and `graph_source` |
| What a click does | `session` |
| What is sent for the screen | `network_map`, `node_panel`, `map_panels` |
| Jupyter | `channel`, and `widget` for what users call |
| The offline pages | `page` |
| The drawing | ``browser/app.js`` |
"""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

import networkx as nx

from simnet._runtime.files import PathLike, check_writable
from simnet.errors import ParameterError, SimnetError
from simnet.explorer.page import write_map_page, write_node_page
from simnet.explorer.session import Session
from simnet.explorer.sliders import slider_name
from simnet.explorer.subjects import Subject, first_source, sides_of
from simnet.interactions.data import Interactions
from simnet.interactions.ids import Id
from simnet.networks.rule import NetworkRule

if TYPE_CHECKING:
    from simnet.explorer.widget import Explorer


def explore(
    subject: Subject,
    data: Interactions | nx.Graph | None = None,
    *,
    user: Id | None = None,
    of: str | None = None,
    similarity: str | None = None,
    rule: str | NetworkRule = "k",
    value: float | None = None,
) -> Explorer:
    """Explore a network in Jupyter: its map, beside one user's neighbourhood and list.

    Parameters
    ----------
    subject : Interactions, Recommender or networkx.Graph
        Data, from which a network is built; a fitted model; or any graph.
    data : Interactions, optional
        A graph's data, which gives it titles and recommendations.
    user : id, optional
        Whose neighbourhood to open first. On the item network, an item.
    of : {"user", "item"}, optional
        Which network to show first. By default the subject's own.
    similarity : str, optional
        For data: as in `user_network`.
    rule : {"k", "threshold", "power"} or NetworkRule, default "k"
        The setting that the slider moves. For data, a `NetworkRule` gives several at once.
    value : float, optional
        Where the slider starts. By default data has k=30, and a graph or a model is as it is.

    Returns
    -------
    Explorer
        A widget. Its ``user``, ``selection`` and other properties follow the screen and steer it.

    Examples
    --------
    >>> import simnet as sn
    >>> sn.explore(sn.datasets.sample(), user=42, rule="threshold", value=0.4)
    <Explorer of 400 users: cosine, threshold=0.4>
    """
    try:
        from simnet.explorer.widget import Explorer
    except ImportError:
        raise SimnetError(
            "The explorer needs anywidget. Install simnet with its jupyter extra."
        ) from None
    sides = sides_of(subject, data)
    source = first_source(sides, of, similarity, rule, value)
    return Explorer(Session(sides, source, user, slider_name(source, rule)))


def write_page(
    subject: Subject,
    data: Interactions | None = None,
    *,
    path: PathLike,
    user: Id | None = None,
    of: str | None = None,
    similarity: str | None = None,
    rule: str | NetworkRule = "k",
    value: float | None = None,
    likes: bool = False,
    attributes: bool | Collection[str] = False,
) -> None:
    """Write the whole map, or one user's neighbourhood, as an HTML file that works offline.

    The page says what it holds. A user's page holds that user and the neighbours drawn.

    Parameters
    ----------
    subject, data
        As in `explore`.
    path : str or path
        The file. It appears whole or not at all.
    user : id, optional
        Whose neighbourhood to write. By default the page is the map.
    of, similarity, rule, value
        As in `explore`.
    likes : bool, default False
        Puts every user's likes into a map, so that it can show an item's fans, a user's items
        and a group's telling items.
    attributes : bool or list of str, default False
        Puts all the nodes' attributes into a map, or these. The ``label`` of people is one.

    Examples
    --------
    >>> import simnet as sn
    >>> data = sn.datasets.sample()
    >>> sn.write_page(data, path="map.html")
    >>> sn.write_page(data, user=42, path="user.html")
    """
    if user is not None and (likes or attributes):
        raise ParameterError("likes and attributes are for the page of a map. Leave out the user.")
    check_writable(path)
    source = first_source(sides_of(subject, data), of, similarity, rule, value)
    if user is None:
        write_map_page(source, path, likes=likes, attributes=attributes)
    else:
        write_node_page(source, int(source.locate([user])[0]), slider_name(source, rule), path)
