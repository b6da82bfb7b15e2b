"""What a model is asked to score, and the parts that explain a score."""

from __future__ import annotations

from typing import NamedTuple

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
    events
        For a newcomer with dates: the item and the time of each purchase.
    terms
        For a newcomer with attributes: those, from `Fitted.newcomer_terms`.
    """

    links: Rows
    users: Array | None = None
    events: tuple[Array, Array] | None = None
    terms: Rows | None = None

    @classmethod
    def of_users(cls, data: Interactions, users: Array) -> Query:
        """The query for the users at these rows."""
        return cls(data.links.rows.take(users), users)


class Parts(NamedTuple):
    """Contributions to one score, of one kind.

    `via` holds the position of what each comes through: a user, a factor, or else an item. For a
    feature it holds the name.
    `reasons` say each in words, where its kind and its title do not.
    """

    kind: str
    via: Array
    contributions: Array
    reasons: list[str] | None = None
