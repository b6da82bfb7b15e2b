"""What is particular to published data sets: MovieLens, the Netflix Prize and RecBole's."""

from __future__ import annotations

import re
from collections.abc import Callable

import numpy as np

from simnet.interactions.reading.delimited import Delimited
from simnet.interactions.reading.table import Layout, Table

# The files to take from their folders and archives.
RATINGS_FILES = re.compile(r"ratings\.(csv|dat)|u\.data|.*\.inter|(mv|combined_data)_\d+\.txt")
TITLES_FILES = re.compile(r"movies\.(csv|dat)|u\.item|movie_titles\.(csv|txt)")


def is_netflix(text: bytes) -> bool:
    """Whether the text starts as a block of the Netflix Prize does."""
    return re.match(rb"\s*\d+:[ \t]*\n", text) is not None


def netflix_table(name: str, text: bytes) -> Table:
    """Blocks of ``user,rating,date`` lines, each under a line ``item:``."""
    # Padding the item lines makes one regular table of the file.
    padded = re.sub(rb":[ \t]*(?=\n|$)", b":,,", text)
    table = Delimited(name, padded, ",").table(Layout(0, 3, None, True, 1.0))
    starts = table.cells[0].str.endswith(":").to_numpy(bool)
    items = table.cells[0][starts].str.rstrip(":").array.take(np.cumsum(starts) - 1)
    cells = table.cells.assign(item=items)[~starts].set_axis(range(4), axis=1)
    return Table(name, cells, ["user", "rating", "date", "item"], table.place)


def netflix_titles(name: str, read_text: Callable[[], bytes]) -> dict[str, str]:
    """The titles of the Netflix Prize, which leaves their commas unquoted. Else nothing."""
    if not re.search(r"movie_titles\.(csv|txt)$", name):
        return {}
    return dict(re.findall(r"(?m)^(\d+),(?:\d{4}|NULL),(.+)$", read_text().decode()))
