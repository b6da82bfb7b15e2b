"""What a model is asked to score, and the parts that explain a score."""

from __future__ import annotations

from typing import Literal, NamedTuple

from simnet._engine.rows import Rows
from simnet._typing import Array
from simnet.interactions.data import Interactions


class Query(NamedTuple):
    """Some users to score.

    Attributes
    ----------
    links
        A row of liked items for each.
    users
        Their rows in the model's data. Newcomers have none.
    edges
        If given, these replace the weights from the users to their neighbours.
    """

    links: Rows
    users: Array | None = None
    edges: Rows | None = None

    @classmethod
    def of_users(cls, data: Interactions, users: Array) -> Query:
        """The query for the users at these rows."""
        return cls(data.links.rows.take(users), users)


class Parts(NamedTuple):
    """Contributions to one score. `via` holds the position of what each comes through."""

    kind: Literal["user", "item", "factor"]
    via: Array
    contributions: Array
