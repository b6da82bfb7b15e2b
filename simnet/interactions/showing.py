"""Data as tables and as text, for people."""

from __future__ import annotations

from html import escape
from typing import Any

import numpy as np
import pandas as pd

from simnet._typing import Array
from simnet.interactions.attributes import attributes_line
from simnet.interactions.dates import as_dates, last_usual_time
from simnet.interactions.events import Events, Pairs
from simnet.interactions.links import LinkedData
from simnet.interactions.rule import scale_of

_SHOWN_ROWS = 5


def rows_frame(data: LinkedData, rows: Pairs | Events) -> pd.DataFrame:
    """A table of pairs or events, with their ids, labels, values and times."""
    reading = data.reading
    columns = {}
    if rows.values is not None:
        columns[str(reading.value_name)] = rows.values
    if rows.times is not None:
        columns["timestamp"] = as_dates(rows.times) if reading.has_dates else rows.times
    frame = data.item_frame(rows.item_at, **columns)
    frame.insert(0, "user", data.users.take(rows.user_at))
    if reading.min_rating is not None and rows.values is not None and len(frame):
        frame.attrs = {"min_rating": reading.min_rating, "scale": scale_of(rows.values)}
    return frame


def rule_of_frame(frame: Any, values: Array | None) -> float | None:
    """The `min_rating` that a table from `rows_frame` came with, unless its values changed."""
    noted = frame.attrs if isinstance(frame, pd.DataFrame) else {}
    if values is None or not {"min_rating", "scale"} <= noted.keys():
        return None
    lowest, highest = scale_of(values)
    cut = float(noted["min_rating"])
    is_same = [lowest, highest] == list(noted["scale"])
    return cut if is_same or cut <= lowest <= highest <= noted["scale"][1] else None


def summary_lines(data: LinkedData) -> list[str]:
    """The size of the data, the rule that made the links, and what became of every row."""
    reading = data.reading
    counts = {
        "links": data.n_links,
        f"low {reading.value_name or 'rating'}s": len(data.pairs.is_link) - data.n_links,
        "repeats": reading.repeats,
        "with no id": reading.rows_without_id,
        **reading.left_out,
    }
    fates = ", ".join(f"{count:,} {fate}" for fate, count in counts.items())
    sides = [
        (data._user_attributes, data.users, "user"),
        (data._item_attributes, data.items, "item"),
    ]
    return [
        f"{len(data.users):,} users, {len(data.items):,} items, {data.n_links:,} links",
        reading.rule,
        f"{sum(counts.values()):,} rows: {fates}",
        *reading.notes,
        *(attributes_line(table, ids, kind) for table, ids, kind in sides if table is not None),
    ]


def times_line(data: LinkedData) -> str:
    """When the events of dated data happened, and how many have a blank or a stray time."""
    assert data.events is not None
    times = data.events.times
    blanks = np.count_nonzero(np.isnan(times))
    if blanks == len(times):
        return "times: all are blank"
    usual_end = last_usual_time(times)
    marks = np.array([np.nanmin(times), usual_end, np.nanmax(times)])
    if data.reading.has_dates:
        first, last, latest = np.datetime_as_string(as_dates(marks), "D")
        line = f"dates: {first} to {last}"
    else:
        first, last, latest = (f"{mark:.15g}" for mark in marks)
        line = f"times, in an unknown unit: {first} to {last}"
    if blanks:
        line += f"; {blanks:,} blank"
    strays = np.count_nonzero(times > usual_end)
    if strays:
        line += f"; {strays:,} far later, up to {latest}, which methods take as {last}"
    return line


def as_html(data: LinkedData) -> str:
    """The summary and the first links, for a notebook."""
    size, *details = map(escape, summary_lines(data))
    first_links = data.pairs.take(np.flatnonzero(data.pairs.is_link)[:_SHOWN_ROWS])
    table = rows_frame(data, first_links).to_html(index=False, escape=True)
    listed = "".join(f"<li>{line}</li>" for line in details)
    # These classes keep a notebook from reading the text between two $ signs as mathematics.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><b>Interactions</b>: {size}</p>'
        f"<ul>{listed}</ul>{table}</div>"
    )
