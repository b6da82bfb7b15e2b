"""The explorer: a neighbourhood, as a Jupyter widget or as a page that works offline."""

from __future__ import annotations

from typing import TYPE_CHECKING

import networkx as nx

from simnet._runtime.files import PathLike
from simnet.errors import SimnetError, check_choice
from simnet.explorer.page import write_views
from simnet.explorer.views import RULES, Source, Subject
from simnet.interactions.data import Interactions
from simnet.interactions.ids import Id

if TYPE_CHECKING:
    from simnet.explorer.widget import Explorer


def explore(
    subject: Subject, data: Interactions | nx.Graph | None = None, *, user: Id | None = None
) -> Explorer:
    """A Jupyter widget for moving through neighbourhoods and their recommendations.

    `subject` is `Interactions`, a fitted model, or a graph. A graph shows titles and
    recommendations only if it comes with its `data`.
    """
    try:
        from simnet.explorer.widget import Explorer
    except ImportError:
        raise SimnetError(
            "The explorer needs anywidget. Install simnet with its jupyter extra."
        ) from None
    return Explorer(Source(subject, data), user)


def write_page(
    subject: Subject,
    data: Interactions | None = None,
    *,
    user: Id,
    path: PathLike,
    similarity: str | None = None,
    rule: str = "k",
    value: float | None = None,
) -> None:
    """Write the explorer for `user` and their neighbours as one HTML file that works offline.

    The slider starts at `value` of `rule`. `similarity` applies when `subject` is data.
    """
    source = Source(subject, data)
    check_choice("rule", rule, RULES)
    if similarity is not None:
        check_choice("similarity", similarity, source.similarities)
        source.choose(similarity)
    write_views(source, user, path, rule=rule, value=value)
