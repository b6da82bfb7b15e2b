"""Item labels, and plain tables of attributes for the nodes of a graph."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from simnet._runtime.files import PathLike
from simnet.errors import SimnetWarning
from simnet.interactions.ids import id_key
from simnet.interactions.reading.columns import best_named
from simnet.interactions.reading.formats import decoded, read_table
from simnet.interactions.reading.published import netflix_titles
from simnet.interactions.reading.sources import Source, open_table
from simnet.interactions.reading.table import Table, frame_table
from simnet.interactions.reading.values import is_blank, parse_numbers

Labels: TypeAlias = PathLike | Mapping[Any, Any] | pd.Series | pd.DataFrame


def _from_table(table: Table) -> dict[str, str]:
    columns = list(range(table.cells.shape[1]))
    titled = best_named(table, "label", columns)[:1]
    others = [column for column in columns if column not in titled]
    keyed = [at for at in others if table.header and table.header[at].lower() == "id"]
    key = (best_named(table, "item", others) or keyed or others)[:1]
    worded = [at for at in others if np.isnan(parse_numbers(table.cells[at][:200])).mean() > 0.5]
    worded = [at for at in worded if at not in key]
    titled = titled or best_named(table, "item", worded)
    title = titled or [at for at in [*worded, *others] if at not in key]
    if not key or not title:
        raise table.unclear("Labels need a column of item ids and a column of titles.")
    if table.header and not titled and len(worded) > 1:
        message = (
            f"Labels are taken from column {table.name(title[0])}. To choose, name one 'title'."
        )
        warnings.warn(message, SimnetWarning, stacklevel=5)
    ids = table.cells[key[0]]
    titles = table.cells[title[0]]
    filled = ~is_blank(ids) & ~is_blank(titles)
    pairs = zip(ids[filled].tolist(), titles[filled].tolist(), strict=True)
    return {id_key(item).strip(): str(label).strip() for item, label in pairs}


def read_labels(labels: Labels | Source) -> dict[str, str]:
    """Each label, under the text of its item's id."""
    if isinstance(labels, str | os.PathLike):
        labels = open_table(labels)
    if isinstance(labels, Source):
        source = labels
        titles = netflix_titles(source.name, lambda: decoded(source, None)[0])
        return titles or _from_table(read_table(source, given=("title", "label")))
    if isinstance(labels, Mapping | pd.Series):
        return {id_key(item): str(label) for item, label in labels.items() if not pd.isna(label)}
    return _from_table(frame_table(labels, "the labels"))


def read_attributes(path: PathLike) -> pd.DataFrame:
    """A table about users or items, indexed by its first column, with numbers as numbers."""
    table = read_table(open_table(path), given=("id",))
    names = table.header or [f"column_{at}" for at in range(table.cells.shape[1])]
    columns = {}
    for at, name in enumerate(names[1:], 1):
        blank = is_blank(table.cells[at])
        cells = table.cells[at].astype(object).mask(blank)
        numbers = parse_numbers(cells)
        # A leading zero marks a code, such as a postcode.
        if not np.isnan(numbers[~blank]).any() and not cells.astype(str).str.match(r"0\d").any():
            cells = pd.Series(numbers).convert_dtypes().astype(object)
        columns[name] = cells.to_numpy()
    return pd.DataFrame(columns, [id_key(cell).strip() for cell in table.cells[0].tolist()])
