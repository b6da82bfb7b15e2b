"""Decide what each column means: as chosen, else by name, else by position."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from simnet.errors import ParameterError
from simnet.interactions.reading.names import (
    BY_ONE_WORD,
    LOOSE_RANK,
    names_orders,
    rank,
    roles_of,
    words_of,
)
from simnet.interactions.reading.options import ROLES, Options
from simnet.interactions.reading.table import OTHER_FORMATS, Table
from simnet.interactions.reading.times import looks_like_times
from simnet.interactions.reading.values import is_missing, parse_numbers
from simnet.interactions.rule import HIGHEST_USUAL_RATING

_SAMPLE = 2000
_ANY_VALUE = ("value", "weight", "label", "")
_HIGHEST_RATING = 100


class Columns(NamedTuple):
    """What the columns of a table mean."""

    roles: dict[str, int]  # the position of each role that the table has
    guessed: set[str]  # the roles that only a position or a loose name points to
    unused: list[int]


def chosen_column(table: Table, role: str, choice: str | int) -> int:
    """The position of the column that the user gave for `role`."""
    header = table.header or []
    for fold in (str, str.casefold):
        found = [at for at, name in enumerate(header) if fold(name) == fold(str(choice))]
        if len(found) == 1:
            return found[0]
    if str(choice).isdecimal() and int(choice) < table.cells.shape[1]:
        return int(choice)
    raise table.unclear(f"{role}={choice!r} does not name exactly one column.")


def best_named(table: Table, role: str, free: list[int]) -> list[int]:
    """The free columns whose names suit `role` best."""
    ranks = {at: rank(table.header[at], role) for at in free} if table.header else {}
    best = min((value for value in ranks.values() if value is not None), default=None)
    return [at for at, value in ranks.items() if value == best and value is not None]


def kind_of(table: Table, column: int) -> str:
    """What a column holds: "empty", "time", "scale" (as ratings do), "number" or "text"."""
    cells = table.cells[column]
    top = cells.iloc[:_SAMPLE]
    top = top[~is_missing(top)]
    if top.empty:
        return "empty" if is_missing(cells).all() else "text"
    if looks_like_times(top):
        return "time"
    if np.isnan(parse_numbers(top)).mean() > 0.5:
        return "text"
    return "scale" if np.nanmax(np.abs(parse_numbers(cells))) <= HIGHEST_USUAL_RATING else "number"


def _is_row_number(table: Table, column: int) -> bool:
    """Whether this is the nameless index that pandas and R write in front of a table."""
    return column == 0 and table.header is not None and table.header[0] in ("", "Unnamed: 0")


def _ids_by_position(table: Table, roles: dict[str, int], free: list[int]) -> dict[str, int]:
    """The columns of users and of items, for those that `roles` lacks."""
    usable = [at for at in free if kind_of(table, at) != "empty"]
    missing = [role for role in ("user", "item") if role not in roles]
    if len(usable) > len(missing):
        usable = [at for at in usable if not _is_row_number(table, at)]
    options = " and ".join(f"{role}=" for role in missing)
    advice = f"Give {options} to choose among the columns. {OTHER_FORMATS}"
    if len(usable) < len(missing):
        raise table.unclear(f"There is no {' and no '.join(missing)} column. {advice}")
    spare = len(usable) - len(missing)
    # With one id column named, position says nothing about the other unless it comes next.
    named = max(roles.get("user", -1), roles.get("item", -1))
    out_of_place = named > usable[0] or (spare > 1 and len(roles) > 1)
    if table.header and spare and named >= 0 and out_of_place:
        raise table.unclear(advice)
    if spare > 2 and "item" in missing and not {"rating", "count"} & roles.keys():
        raise table.unclear(advice)
    return dict(zip(missing, usable, strict=False))


def _is_constant(table: Table, column: int) -> bool:
    numbers = parse_numbers(table.cells[column])
    return bool((numbers == numbers[0]).all())


def _is_beyond_ratings(table: Table, column: int) -> bool:
    """Whether a column is positive, and passes every scale by more than a typo or a code."""
    numbers = parse_numbers(table.cells[column], counts=True)
    high = np.unique(numbers[numbers > HIGHEST_USUAL_RATING])
    return bool(len(high) > 2 and high[-1] > _HIGHEST_RATING and (numbers > 0).all())


def _value_by_position(
    table: Table, roles: dict[str, int], free: list[int], has_cut: bool
) -> dict[str, int]:
    """The column of ratings or counts that has no usual name, if one leaves no doubt."""
    header = table.header
    if header:
        free = [at for at in free if not roles_of(header[at]) - {"label"}]
        free = [at for at in free if not names_orders(header[at])]
    kinds = {at: kind_of(table, at) for at in free if not _is_row_number(table, at)}
    kinds = {at: kind for at, kind in kinds.items() if kind not in ("empty", "time")}
    if not kinds:
        return {}
    first = next(iter(kinds))
    scales = [at for at, kind in kinds.items() if kind == "scale"]
    name = "".join(words_of(header[first])) if header else ""
    narrow = header is None or len(header) <= 4
    if header is None:
        # Ratings come third by custom, which says nothing of a table that breaks the custom.
        expected = abs(roles["user"] - roles["item"]) == 1
    else:
        # Among usual names, an unusual one is no ground for a guess: it could be a weekday.
        usual_names = any(rank(other, "user") is not None for other in header)
        expected = scales in ([], [first]) and (name in _ANY_VALUE or not usual_names)
    alone = header is None or scales in ([], [first])
    if narrow and kinds[first] == "scale" and (expected or (has_cut and alone)):
        return {"rating": first}
    if narrow and kinds[first] == "number" and alone:
        if has_cut:
            return {"rating": first}
        if name == "weight" or (_is_beyond_ratings(table, first) and name in _ANY_VALUE):
            return {"count": first}

    doubtful = scales
    if narrow and (kinds[first] == "number" or header is None):
        doubtful = [*scales, first]
    # Ask only if taking a column for ratings could change the links.
    for at in doubtful:
        if not _is_constant(table, at) and not _is_beyond_ratings(table, at):
            is_named = header and rank(header[roles["item"]], "item") is not None
            raise table.unclear(
                f"Cannot tell what column {table.name(at)} holds. Give rating= for ratings, "
                "count= for plays or quantities, where= to keep some of its values, or "
                f"rating=False to keep every row.{'' if is_named else ' ' + OTHER_FORMATS}"
            )
    return {}


def _by_name(table: Table, role: str, free: list[int]) -> int | None:
    found = best_named(table, role, free)
    if role in ("rating", "count") and table.header:
        # "Films you liked" ends in a word for ratings, and holds none.
        loose = [at for at in found if rank(table.header[at], role) == BY_ONE_WORD]
        found = [at for at in found if at not in loose or kind_of(table, at) != "text"]
    if len(found) > 1 and role not in ("timestamp", "label"):
        names = " and ".join(map(table.name, found))
        raise table.unclear(f"{names} could each be the {role}. Choose one with {role}=.")
    if role == "label":
        found = [at for at in found if kind_of(table, at) == "text"]
    if role == "timestamp" and len(found) > 1:
        found = [at for at in found if kind_of(table, at) == "time"] or found
    return found[0] if found else None


def find_columns(table: Table, options: Options) -> Columns:
    """Give each column its role."""
    choices = {role: getattr(options, role) for role in ROLES}
    roles = {
        role: chosen_column(table, role, choice)
        for role, choice in choices.items()
        if choice is not None and choice is not False
    }
    if len(set(roles.values())) < len(roles) or {"rating", "count"} <= roles.keys():
        raise ParameterError("Give each column one role, and either rating= or count=.")
    filters = [chosen_column(table, "where", column) for column in options.where or ()]

    def free() -> list[int]:
        return [at for at in table.cells if at not in roles.values()]

    def unexplained() -> list[int]:
        return [at for at in free() if at not in filters]

    def wanted(role: str) -> bool:
        rivals = ("rating", "count") if role in ("rating", "count") else (role,)
        return choices.get(role) is not False and not any(rival in roles for rival in rivals)

    guessed = set()
    for role in filter(wanted, (*ROLES, "label")):
        column = _by_name(table, role, free())
        if column is not None:
            roles[role] = column
            if role == "user" and table.header and rank(table.header[column], role) == LOOSE_RANK:
                guessed.add(role)
    if not {"user", "item"} <= roles.keys():
        ids = _ids_by_position(table, roles, unexplained())
        roles |= ids
        guessed |= ids.keys()
    if wanted("rating"):
        value = _value_by_position(table, roles, unexplained(), options.min_rating is not None)
        roles |= {role: at for role, at in value.items() if wanted(role)}
    if wanted("timestamp") and table.header is None:
        kinds = {at: kind_of(table, at) for at in unexplained()}
        timed = [at for at, kind in kinds.items() if kind == "time"]
        if not timed and kinds.get(3) in ("scale", "number"):
            timed = [3]
        if timed:
            roles["timestamp"] = timed[0]
    return Columns(roles, guessed, unexplained())
