"""What is particular to published data sets: MovieLens, the Netflix Prize and RecBole's."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import PurePath

import numpy as np

from simnet.interactions.reading.delimited import Delimited
from simnet.interactions.reading.table import Layout, Table

# The files to take from their folders and archives.
RATINGS_FILES = re.compile(r"ratings\.(csv|dat)|u\.data|.*\.inter|(mv|combined_data)_\d+\.txt")
TITLES_FILES = re.compile(r"movies\.(csv|dat)|u\.item|movie_titles\.(csv|txt)")
USERS_FILES = re.compile(r"users\.(csv|dat)|.*\.user")
# MovieLens' tables of attributes have no header. These names are from its README files.
_HEADERS = {
    "u.user": ["user", "age", "gender", "occupation", "zip"],
    "users.dat": ["user", "gender", "age", "occupation_code", "zip"],
    "movies.dat": ["item", "title", "genres"],
}
_FILM_COLUMNS = ["item", "title", "release_date", "video_release_date", "url"]
_GENRES = (
    "unknown Action Adventure Animation Children's Comedy Crime Documentary Drama Fantasy "
    "Film-Noir Horror Musical Mystery Romance Sci-Fi Thriller War Western"
)


def with_known_header(table: Table) -> Table:
    """Name the columns of a table of attributes that is published without a header."""
    if table.header:
        return table
    name = PurePath(table.source).name.removesuffix(".gz")
    width = table.cells.shape[1]
    if len(_HEADERS.get(name, ())) == width:
        return replace(table, header=_HEADERS[name])
    genres = np.array(_GENRES.split())
    first_flag = len(_FILM_COLUMNS)
    if name == "u.item" and width == first_flag + len(genres):
        flags = (table.cells.iloc[:, first_flag:] == "1").to_numpy(bool)
        cells = table.cells.iloc[:, :first_flag].copy()
        cells[first_flag] = ["|".join(genres[row]) for row in flags]
        return replace(table, cells=cells, header=[*_FILM_COLUMNS, "genres"])
    return table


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
