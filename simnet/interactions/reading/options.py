"""What a user says about how to read a table."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal

import numpy as np

from simnet.errors import ParameterError, check_choice
from simnet.interactions.ids import Ids, as_list, id_text
from simnet.interactions.rule import Reading

# A name, a position from 0, False for "there is none", or None for "find it".
Column = str | int | None
Where = Mapping[str | int, Any]
ROLES = ("user", "item", "rating", "count", "timestamp")
FORMATS = ("table", "adjacency", "baskets", "wide")


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of `read_interactions`, which describes them."""

    user: Column = None
    item: Column = None
    rating: Column = None
    count: Column = None
    timestamp: Column = None
    min_rating: float | None = None
    where: Where | None = None
    split_items: str | Literal[False] | None = None
    format: str = "table"
    transpose: bool = False
    encoding: str | None = None
    sheet: str | None = None
    dayfirst: bool | None = None
    guests: Ids | None = None
    # How the rows before these were read, when data is extended.
    earlier: Reading | None = None
    # Their last date, to check the order of days and months against.
    earlier_end: float | None = None
    first_nameless_user: int = 0

    def __post_init__(self) -> None:
        check_choice("format", self.format, FORMATS)
        if self.transpose and self.format != "wide":
            raise ParameterError("transpose=True is for tables with format='wide'.")
        if not isinstance(self.where, Mapping | None):
            raise ParameterError(
                f"where must map columns to the values to keep, such as "
                f"where={{'event_type': ['purchase']}}; got {self.where!r}."
            )
        if self.split_items not in (None, False) and not (
            isinstance(self.split_items, str) and self.split_items
        ):
            raise ParameterError(
                f"split_items must be text such as ';', or False; got {self.split_items!r}."
            )

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Options:
        """The options among a reading function's arguments."""
        names = arguments.keys() & {option.name for option in fields(cls)}
        return cls(**{name: arguments[name] for name in names})

    @property
    def column_names(self) -> list[str]:
        """The names that the header must have."""
        chosen = [*(getattr(self, role) for role in ROLES), *(self.where or ())]
        if self.earlier:
            chosen += [self.earlier.found.get(role) for role in ROLES]
        return [name for name in chosen if isinstance(name, str) and name and not name.isdecimal()]

    def chosen(self) -> dict[str, Any]:
        """The options that another file would need too, as plain values."""
        chosen = {}
        for option in fields(self):
            value = getattr(self, option.name)
            if option.name == "guests" and value is not None and value is not False:
                value = [id_text(guest) for guest in as_list(value)]
            if value is not option.default and value != option.default:
                chosen[option.name] = value.item() if isinstance(value, np.generic) else value
        if self.where:
            chosen["where"] = {
                str(column): [id_text(value) for value in as_list(values)]
                for column, values in self.where.items()
            }
        for name in ("min_rating", "earlier", "earlier_end", "first_nameless_user"):
            chosen.pop(name, None)
        return chosen
