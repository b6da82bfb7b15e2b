"""Items as callers name them: in a list, or in a newcomer's history with ratings."""

from __future__ import annotations

import datetime
import os
import re
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import scipy.sparse as sp

from simnet._engine.rows import ALL_ONES, Rows
from simnet._typing import Array
from simnet.errors import ParameterError, SimnetWarning
from simnet.interactions.data import Interactions
from simnet.interactions.ids import Id, Ids, as_list
from simnet.interactions.reading.names import rank
from simnet.interactions.reading.times import looks_like_dates, times_like
from simnet.recommenders.query import Query

HistoryLike: TypeAlias = Ids | Mapping[Any, Any] | pd.Series | pd.DataFrame | sp.sparray
_HIGHEST_USUAL_RATING = 10
_FILE_NAME = re.compile(r"\.(csv|tsv|txt|xlsx?|ods|parquet)$", re.IGNORECASE)
_DATES = (datetime.date, np.datetime64)


class History(NamedTuple):
    """A newcomer's likes as a query, and the positions of the items rated too low for a like."""

    query: Query
    disliked: Array


def one_row(items: Array, width: int) -> Rows:
    """A row of ones at the positions `items`."""
    columns = np.unique(items).astype(np.uint32)
    return Rows(np.array([0, len(columns)], np.int64), columns, ALL_ONES, width)


def known_items(data: Interactions, wanted: Ids, where: str, *, needs_one: bool = False) -> Array:
    """The positions of those `wanted` items that the data has. The rest get a warning."""
    if isinstance(wanted, pd.DataFrame | Mapping) or _holds_values(data, wanted, where):
        raise ParameterError(
            f"{where} must be a list of items, and this holds values by item. Give the items "
            "alone, such as stock.index[stock > 0]."
        )
    positions, error = data.find_items(wanted)
    if error and isinstance(wanted, str | os.PathLike) and _FILE_NAME.search(str(wanted)):
        raise ParameterError(
            f"{where} takes items, and {str(wanted)!r} looks like a file. Give a file of stock as "
            "candidates=Path(...), or one of users and items as recommend(exclude=Path(...))."
        )
    if error and needs_one and not len(positions):
        raise error
    if error:
        warnings.warn(f"Ignored in {where}: {error}", SimnetWarning, stacklevel=5)
    return positions


def item_positions(data: Interactions, wanted: list[Id], where: str) -> Array:
    """The position of each wanted item, with -1 and a warning for those that the data lacks."""
    distinct = list(dict.fromkeys(wanted))
    positions = known_items(data, distinct, where)
    if len(positions) < len(distinct):
        found = [data.find_items([item])[0] for item in distinct]
        positions = np.array([at[0] if len(at) else -1 for at in found], np.int64)
    position_of = dict(zip(distinct, positions.tolist(), strict=True))
    return np.array([position_of[item] for item in wanted], np.int64)


def column_named(frame: pd.DataFrame, *roles: str) -> Any:
    """The name of the frame's column that best suits the first of `roles` that any suits."""
    for role in roles:
        ranks = {name: rank(name, role) for name in frame.columns}
        suited = {name: at for name, at in ranks.items() if at is not None}
        if suited:
            return min(suited, key=suited.__getitem__)
    return None


def _holds_values(data: Interactions, given: object, where: str) -> bool:
    """Whether `given` is a Series of values by item, and not a column of item ids."""
    if not isinstance(given, pd.Series) or given.dtype.kind not in "iufbM" or given.empty:
        return False
    if rank(given.name, "item") is not None:
        return False
    named_as_values = any(rank(given.name, role) is not None for role in ("rating", "count"))
    if rank(given.index.name, "item") is not None or given.dtype.kind in "bM":
        return True
    if given.index.equals(pd.RangeIndex(len(given))) and not named_as_values:
        return False
    _, unknown_label = data.find_items(given.index)
    _, unknown_value = data.find_items(given)
    if unknown_label is None and (unknown_value is not None or named_as_values):
        return True
    are_counts = data.reading.value_name == "count"
    could_be_values = are_counts or given.max() <= _HIGHEST_USUAL_RATING or not given.is_unique
    if named_as_values or (could_be_values and len(data.find_items(given.index)[0])):
        raise ParameterError(
            f"Cannot tell whether the items of {where} are this Series' values or its index. "
            "Give series.tolist() for the values, or series.to_dict() for ratings by item."
        )
    return False


def _as_matrix_row(data: Interactions, given: object) -> Array | None:
    """`given` as a value for every item, if it is a row of a users x items matrix."""
    if isinstance(given, pd.DataFrame | Mapping | str):
        return None
    is_sparse = sp.issparse(given)
    values = given.toarray() if is_sparse else np.asarray(as_list(given))  # type: ignore[attr-defined]
    if values.dtype.kind not in "iufb" or not values.size:
        return None
    # A list of ids does not hold 0 again and again, nor is it all ones.
    gaps = np.count_nonzero((values == 0) | np.isnan(values))
    fits_a_row = values.size == len(data.items) > 2 and (gaps > 1 or values.max() <= 1)
    is_marks = values.size > 2 and gaps > 1 and values.max() <= 1
    if not (is_sparse or values.ndim > 1 or values.dtype.kind == "b" or fits_a_row or is_marks):
        return None
    if values.size != len(data.items):
        raise ParameterError(
            f"This history is a row of {values.size:,} values, and the data has "
            f"{len(data.items):,} items. Give one value for each of data.items, or a list of items."
        )
    row: Array = values.ravel().astype(np.float64)
    return row


def _are_liked(data: Interactions, values: Array, *, has_zeros: bool) -> Array:
    """Which ratings or counts make a link, by the rule that made the data's own."""
    cut = data.reading.min_rating
    if np.isin(values, (0, 1)).all():
        if has_zeros or cut is None or cut <= 1:
            return values.astype(bool)
        raise ParameterError(
            f"Every value in this history is 1, which may mark a like or be a rating below "
            f"{cut:g}. Give liked items as a list, and disliked ones as exclude=."
        )
    if cut is None and data.reading.value_name != "count":
        raise ParameterError(
            "The model's data had no ratings, so it cannot tell which of these are likes. Give "
            "only the liked items, as a list."
        )
    return values > 0 if cut is None else values >= cut


def _are_dates(values: pd.Series) -> bool:
    """Whether these are dates, as objects or as text."""
    are_objects = len(values) > 0 and all(isinstance(value, _DATES) for value in values)
    return are_objects or looks_like_dates(values)


def _are_dates_by_item(data: Interactions, given: pd.Series) -> bool:
    # Items may be named by dates, as a newspaper's issues are.
    return given.dtype.kind == "M" or (_are_dates(given) and not len(data.find_items(given)[0]))


def _as_frame(data: Interactions, given: HistoryLike) -> pd.DataFrame:
    """Any history as a table with a column ``item``, and maybe ``value``, ``time`` or ``link``."""
    if isinstance(given, pd.DataFrame):
        return _standard_frame(given)
    if isinstance(given, Mapping):
        are_dates = _are_dates(pd.Series(list(given.values()), dtype=object))
        items = pd.Series(list(given), dtype=object)
        return pd.DataFrame({"item": items, "time" if are_dates else "value": given.values()})
    if isinstance(given, pd.Series) and _are_dates_by_item(data, given):
        return pd.DataFrame({"item": given.index, "time": given.array})
    if not isinstance(given, pd.Series) and not sp.issparse(given):
        given = as_list(given)  # it may be a generator, which can be read only once
    if isinstance(given, pd.Series) and _holds_values(data, given, "the history"):
        items, values = given.index, given.to_numpy(np.float64, na_value=np.nan)
    elif (row := _as_matrix_row(data, given)) is not None:
        items, values = data.items, row
    else:
        return pd.DataFrame({"item": pd.Series(as_list(given), dtype=object)})
    # In a row of a matrix or of a pivot table, 0 means "not rated".
    rated = (values != 0) & ~np.isnan(values)
    frame = pd.DataFrame({"item": items[rated], "value": values[rated]})
    only_marks = (frame["value"] == 1).all() and (not rated.all() or len(values) == len(data.items))
    return frame[["item"]] if only_marks else frame


def _standard_frame(frame: pd.DataFrame) -> pd.DataFrame:
    frame = frame.reset_index() if rank(frame.index.name, "item") is not None else frame
    user, item = column_named(frame, "user"), column_named(frame, "item")
    if item is None:
        raise ParameterError(f"The history needs a column 'item'; it has {list(frame.columns)}.")
    if user is not None and frame[user].nunique() > 1:
        raise ParameterError(f"A history is one user's, and the column {user!r} names several.")
    names = {
        "item": item,
        "value": column_named(frame, "rating", "count"),
        "time": column_named(frame, "timestamp"),
        "link": "link" if "link" in frame else None,
    }
    return pd.DataFrame({new: frame[old] for new, old in names.items() if old is not None})


def read_history(data: Interactions, given: HistoryLike) -> History:
    """A newcomer's history. Items that the data has never seen say nothing, and are left out."""
    frame = _as_frame(data, given)
    items = frame["item"].tolist()
    found, unknown = data.find_items(items)
    if unknown and not len(found):
        raise unknown
    frame = frame.assign(item=item_positions(data, items, "the history"))
    frame = frame[frame["item"] >= 0]
    if "time" in frame:
        times = times_like(data.reading, frame["time"]) if data.events is not None else np.nan
        frame = frame.assign(time=times)
    if "link" in frame:
        is_liked = frame["link"].to_numpy(bool)
    elif "value" in frame and len(frame):
        values = pd.to_numeric(frame["value"], errors="coerce")
        if values.isna().any():
            raise ParameterError("Each item of the history needs a number as its rating or count.")
        are_marks = values.dtype.kind == "b" or bool((values == 0).any())
        frame = frame.assign(value=values.astype(np.float64))
        is_liked = _are_liked(data, _final_values(data, frame), has_zeros=are_marks)
    else:
        is_liked = np.ones(len(frame), bool)

    positions = frame["item"].to_numpy(np.int64)
    query = Query(one_row(positions[is_liked], len(data.items)))
    if "time" in frame:
        # A return is no purchase, even of an item that they kept some of.
        counted = is_liked & (frame["value"].to_numpy() > 0 if "value" in frame else True)
        query = query._replace(events=(positions[counted], frame["time"].to_numpy()[counted]))
    return History(query, np.unique(positions[~is_liked]))


def _final_values(data: Interactions, frame: pd.DataFrame) -> Array:
    """For each row, its item's total count; or its latest rating, and among those the highest."""
    if data.reading.value_name == "count":
        return np.asarray(frame.groupby("item")["value"].transform("sum"))
    in_order = frame.sort_values(
        [name for name in ("time", "value") if name in frame], na_position="first"
    )
    return np.asarray(in_order.groupby("item")["value"].last()[frame["item"]])
