"""Decide what each column means: as chosen, else by name, else by position."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from simnet.errors import ParameterError
from simnet.interactions.reading.delimited import OTHER_FORMATS
from simnet.interactions.reading.names import rank, roles_of
from simnet.interactions.reading.table import Table
from simnet.interactions.reading.values import (
    HIGHEST_USUAL_RATING,
    is_blank,
    looks_like_times,
    parse_numbers,
)

# A name, a position from 0, False for "there is none", or None for "find it".
Column = str | int | None
ROLES = ("user", "item", "rating", "count", "timestamp")
_SAMPLE = 2000
_MOST_LONE_USERS = 5
_ANY_VALUE = ("value", "weight", "label", "")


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


def _kind(table: Table, column: int) -> str:
    """What a column holds: "empty", "time", "scale" (as ratings do), "number" or "text"."""
    cells = table.cells[column]
    top = cells.iloc[:_SAMPLE]
    top = top[~is_blank(top)]
    if top.empty:
        return "empty" if is_blank(cells).all() else "text"
    if looks_like_times(top):
        return "time"
    if np.isnan(parse_numbers(top)).mean() > 0.5:
        return "text"
    return "scale" if np.nanmax(np.abs(parse_numbers(cells))) <= HIGHEST_USUAL_RATING else "number"


def _is_row_number(table: Table, column: int) -> bool:
    """Whether this is the nameless index that pandas and R write in front of a table."""
    return column == 0 and table.header is not None and table.header[0] in ("", "Unnamed: 0")


def _check_one_pair_a_row(table: Table, user: int, rest: list[int]) -> None:
    """Refuse to take ids by position from what may be an adjacency list or a wide table."""
    kinds = [_kind(table, column) for column in rest]
    if len(rest) > 3:
        raise table.unclear(f"Give user= and item= to choose among the columns. {OTHER_FORMATS}")
    if len(rest) < 2 or len(table.cells) < 2 or not table.cells[user].is_unique:
        return
    if table.header is not None:
        suspect = set(kinds) <= {"scale", "empty"} and not roles_of(table.header[rest[1]])
    else:
        untimed = len(rest) == 3 and kinds[2] != "time" and table.cells[rest[2]].nunique() > 1
        second, third = (table.cells[column].astype(str) for column in rest[:2])
        both_items = (
            len(rest) == 2
            and len(second) > 2
            and (second != third).all()
            and second.isin(third).any()
        )
        suspect = (untimed or both_items) and len(set(kinds)) == 1
    if suspect:
        raise table.unclear(
            f"Each user has one row. {OTHER_FORMATS} If a row is one pair, give user= and item=."
        )


def _refuse_a_row_number(table: Table, user: int) -> None:
    if len(table.cells) > _MOST_LONE_USERS and table.cells[user].is_unique:
        raise table.unclear(
            f"Column {table.name(user)} never repeats, so it may number the rows. "
            "Give user= to say which column holds the users."
        )


def _ids_by_position(table: Table, roles: dict[str, int], free: list[int]) -> None:
    usable = [at for at in free if _kind(table, at) != "empty"]
    missing = [role for role in ("user", "item") if role not in roles]
    if len(usable) > len(missing):
        usable = [at for at in usable if not _is_row_number(table, at)]
    options = " and ".join(f"{role}=" for role in missing)
    advice = f"Give {options} to choose among the columns."
    if len(usable) < len(missing):
        raise table.unclear(f"There is no {' and no '.join(missing)} column. {advice}")
    # With one id column named, position says nothing about the other unless it comes next.
    named = max(roles.get("user", -1), roles.get("item", -1))
    spare = len(usable) - len(missing)
    if (
        table.header
        and spare
        and named >= 0
        and (named > usable[0] or (spare > 1 and len(roles) > 1))
    ):
        raise table.unclear(advice)
    roles.update(zip(missing, usable, strict=False))
    if "item" in missing and not {"rating", "count"} & roles.keys():
        _check_one_pair_a_row(table, roles["user"], [at for at in usable if at != roles["user"]])
    if "user" in missing and table.header and table.cells.shape[1] > 2:
        _refuse_a_row_number(table, roles["user"])


def _value_by_position(table: Table, free: list[int], has_cut: bool) -> int | None:
    """The unnamed column of ratings, if one is there and leaves no doubt."""
    if table.header:
        free = [
            at
            for at in free
            if not roles_of(table.header[at]) - {"label"} and not _is_row_number(table, at)
        ]
    kinds = {at: _kind(table, at) for at in free}
    kinds = {at: kind for at, kind in kinds.items() if kind not in ("empty", "time")}
    if not kinds:
        return None
    first, scales = next(iter(kinds)), [at for at, kind in kinds.items() if kind == "scale"]
    simple = table.header is None or table.cells.shape[1] <= 4
    # Among usual names, an unusual one is no ground for a guess: it could be a weekday or a rank.
    odd = table.header and any(rank(name, "user") is not None for name in table.header)
    odd = odd and table.header and table.header[first].lower() not in _ANY_VALUE and not has_cut
    if simple and (kinds[first] == "scale" or (kinds[first] == "number" and has_cut)):
        if table.header is None or (scales in ([], [first]) and not odd):
            return first
    elif not scales and not (simple and (kinds[first] == "number" or table.header is None)):
        return None
    raise table.unclear(
        f"Cannot tell what column {table.name((scales or [first])[0])} holds. Give rating= for "
        "ratings, count= for plays or quantities, or rating=False to keep every row."
        + (f" {OTHER_FORMATS}" if table.header is None else "")
    )


def find_columns(table: Table, choices: Mapping[str, Column], has_cut: bool) -> dict[str, int]:
    """The position of each role that the table has. `has_cut`: the user gave `min_rating`."""
    roles = {
        role: chosen_column(table, role, choice)
        for role, choice in choices.items()
        if choice is not None and choice is not False
    }
    if len(set(roles.values())) < len(roles) or {"rating", "count"} <= roles.keys():
        raise ParameterError("Give each column one role, and either rating= or count=.")

    def free() -> list[int]:
        return [at for at in range(table.cells.shape[1]) if at not in roles.values()]

    def wanted(role: str) -> bool:
        rivals = ("rating", "count") if role in ("rating", "count") else (role,)
        return choices.get(role) is not False and not any(rival in roles for rival in rivals)

    for role in filter(wanted, (*ROLES, "label")):
        found = best_named(table, role, free())
        if len(found) > 1 and role not in ("timestamp", "label"):
            names = " and ".join(map(table.name, found))
            raise table.unclear(f"{names} could each be the {role}. Choose one with {role}=.")
        if role == "label":
            found = [at for at in found if _kind(table, at) == "text"]
        if role == "timestamp" and len(found) > 1:
            found = [at for at in found if _kind(table, at) == "time"] or found
        if found:
            roles[role] = found[0]
    if not {"user", "item"} <= roles.keys():
        _ids_by_position(table, roles, free())
    if wanted("rating") and (value := _value_by_position(table, free(), has_cut)) is not None:
        roles["rating"] = value
    if wanted("timestamp") and table.header is None:
        timed = [at for at in free() if _kind(table, at) == "time"]
        fourth = [at for at in free() if at == 3 and _kind(table, at) in ("scale", "number")]
        if timed or fourth:
            roles["timestamp"] = (timed or fourth)[0]
    return roles
