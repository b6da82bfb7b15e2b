"""Files with many items on each line: adjacency lists and baskets."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from simnet.errors import InputError
from simnet.interactions.reading.delimited import Delimited
from simnet.interactions.reading.names import rank
from simnet.interactions.reading.options import Options
from simnet.interactions.reading.table import Table

# A comment, Excel's hint at the delimiter, or the fence around pasted text.
_NOT_DATA = re.compile(r"[#%]( |$)|sep=.?$|```")
_TEXT = pd.ArrowDtype(pa.large_string())
_USER_AND_COLON = rb"(?m)^([^\s:,;|]+):(?: +|$)"
_ITEM_AND_VALUE = r"(\d+):(-?\d+(?:\.\d+)?)"
_WORD = re.compile(r"(?<![\w-])[^\W\d_]{2,}(?![\w-])")
_PHRASE = re.compile(rf"{_WORD.pattern},? {_WORD.pattern}")
_TITLE = re.compile(
    r"\b(baskets|transactions|orders|purchases|sales|report|export|exported|generated)\b"
    r"|\b\d{4}-\d\d-\d\d\b|\b\d\d?[/.]\d\d?[/.]\d{4}\b|:$",
    re.IGNORECASE,
)
_MOST_TITLES = 3
_FEWEST_BELOW = 3
_LINES_COMPARED = 2000


class Line(NamedTuple):
    """The cells of one line, and where it is."""

    source: str
    number: int
    cells: list[str]
    is_split_at_spaces: bool = False


def _sample(text: bytes) -> list[bytes]:
    """The first lines. Phrases above plain codes are left out: their commas divide nothing."""
    lines = text[: 2**18].splitlines()
    texts = [line.decode(errors="ignore") for line in lines]
    start = max((at + 1 for at, text in enumerate(texts) if _WORD.search(text)), default=0)
    if start > min(_MOST_TITLES, len(lines) - _FEWEST_BELOW):
        return lines
    return [line for at, line in enumerate(lines) if at >= start or not _PHRASE.search(texts[at])]


def split_lines(name: str, text: bytes) -> list[Line]:
    """The cells of each line."""
    sample = _sample(text)
    if all(re.match(_USER_AND_COLON, line) for line in sample if line.strip()):
        text = re.sub(_USER_AND_COLON, rb"\1\t", text)
        sample = _sample(text)
    lines_with = {mark: sum(mark.encode() in line for line in sample) for mark in ",;|"}
    delimiter = max(lines_with, key=lines_with.__getitem__) if any(lines_with.values()) else " "
    tabs = max((line.strip().count(b"\t") for line in sample), default=0)
    # One tab may only set the user apart. Spaces then divide ids, but not the words of titles.
    has_words = any(re.search(rb"\t(.* )?[^\s\d]+( |$)", line) for line in sample)
    if tabs > 1 or (tabs and delimiter == " " and has_words):
        delimiter = "\t"
    elif tabs:
        text = text.replace(b"\t", delimiter.encode())
    rows = Delimited.split_by(name, text, delimiter).rows()
    return [Line(name, number, cells, delimiter == " ") for number, cells in rows]


def _is_header(first: list[str], rest: Sequence[Line]) -> bool:
    """Whether a line is such as ``user, items`` or ``Item 1, Item 2``, and nothing below is."""
    named = rank(first[0], "user") == 0 and not re.search(r"\d", first[0])
    numbered = [re.sub(r"\s*\d+$", "", cell) for cell in first]
    is_series = len(first) > 1 and len(set(numbered)) == 1 and rank(numbered[0], "item") is not None
    if not named and not is_series:
        return False
    return not any(cell.startswith(numbered[0]) for line in rest for cell in line.cells[:1])


def _is_one_text(line: Line) -> bool:
    """Whether a line is one cell, or a phrase that was split. Any other is a list of items."""
    is_phrase = line.is_split_at_spaces and bool(_PHRASE.search(" ".join(line.cells)))
    return is_phrase or len(line.cells) == 1


def _are_titles(top: Sequence[Line], below: Sequence[Line]) -> bool:
    """Whether lines have words that are no items below, and read as titles or stand apart."""
    texts = [" ".join(line.cells).strip() for line in top]
    if len(below) < _FEWEST_BELOW or not all(map(_WORD.search, texts)):
        return False
    if not all(map(_is_one_text, top)) or _is_header(top[-1].cells, below):
        return False
    items = {cell.strip() for line in below[:_LINES_COMPARED] for cell in line.cells}
    for line in top:
        known = [cell for cell in line.cells if cell.strip() in items]
        if any(map(_WORD.search, known)) or 2 * len(known) > len(line.cells):
            return False
    # One blank line sets a title apart, unless the lines below have such gaps too.
    gaps = np.diff([line.number for line in (top[-1], *below[:_LINES_COMPARED])]) > 1
    stands_apart = gaps[0] and not gaps[1:].any() and all(len(line.cells) == 1 for line in top)
    is_above_codes = all(map(_PHRASE.search, texts)) and not any(map(_WORD.search, items))
    return stands_apart or is_above_codes or all(map(_TITLE.search, texts))


def _without_titles(lines: Sequence[Line]) -> tuple[list[Line], list[str]]:
    """The lines of data in each file, and a note on each title above them."""
    kept: list[Line] = []
    notes = []
    for _, group in groupby(lines, lambda line: line.source):
        own = list(group)
        top = range(min(_MOST_TITLES, len(own)), 0, -1)
        start = next((at for at in top if _are_titles(own[:at], own[at:])), 0)
        notes += [f"title skipped: {' '.join(line.cells)[:60]!r}" for line in own[:start]]
        kept += own[start:]
    return kept, notes[:_MOST_TITLES]


def _without_headers(lines: list[Line]) -> list[Line]:
    if lines and _is_header(lines[0].cells, lines[1:]):
        return [line for line in lines if line.cells != lines[0].cells]
    return lines


def _filled(lines: Sequence[Line], format: str) -> list[Line]:
    """The lines that hold data, without their blank cells. A user's place is kept."""
    kept = 1 if format == "adjacency" else 0
    filled = []
    for line in lines:
        if not all(map(str.strip, line.cells)):
            line = line._replace(cells=[*line.cells[:kept], *filter(str.strip, line.cells[kept:])])
        if any(map(str.strip, line.cells)) and not _NOT_DATA.match(line.cells[0]):
            filled.append(line)
    return filled


def _refuse_baskets(name: str, lines: Sequence[Line]) -> None:
    """Refuse to take the first item of each basket for a user."""
    firsts = {line.cells[0] for line in lines}
    if len(firsts) == len(lines) or len({len(line.cells) for line in lines}) == 1:
        return
    items = set(chain.from_iterable(line.cells[1:] for line in lines))
    if 2 * len(firsts & items) > len(firsts):
        raise InputError(
            f"{name}: the first cells of the lines repeat, and occur as items too. If each line "
            "is items alone, give format='baskets'. If it starts with a user, give user=0."
        )


def _counts_the_rest(lines: Sequence[Line], place: int) -> bool:
    """Whether the cell at `place` is always the number of cells after it, and not by chance."""
    return len(lines) > 2 and all(
        len(line.cells) > place and line.cells[place].strip() == str(len(line.cells) - place - 1)
        for line in lines
    )


def lines_table(name: str, lines: Sequence[Line], options: Options) -> Table:
    """A row for each item of each line. Lines that name no user are numbered from 0."""
    lines, notes = _without_titles(_filled(lines, options.format))
    lines = _without_headers(lines)
    firsts = [line.cells[0].strip() for line in lines]
    starts_with_count = options.user is None and _counts_the_rest(lines, 0)
    if starts_with_count or options.format == "baskets":
        first = options.first_nameless_user
        users = np.arange(first, first + len(lines))
        counted = ", after its number of items" if starts_with_count else ""
        notes.append(f"each line is one user's items{counted}; users are numbered from {first}")
    else:
        if options.user is None:
            _refuse_baskets(name, lines)
        users = pd.array(firsts, _TEXT)
    skipped = int(starts_with_count or options.format == "adjacency")
    if skipped and not starts_with_count and _counts_the_rest(lines, 1):
        notes.append("each user is followed by their number of items")
        skipped += 1
    sizes = [len(line.cells) - skipped for line in lines]
    alone = sizes.count(0)
    if alone:
        notes.append(f"{alone:,} lines name a user and no item")
    line_at = np.repeat(np.arange(len(lines)), sizes)
    every_item = list(chain.from_iterable(line.cells[skipped:] for line in lines))
    cells = pd.DataFrame({0: users.take(line_at), 1: pd.array(every_item, _TEXT)})
    header = ["user", "item"]
    if len(cells) and all(re.fullmatch(_ITEM_AND_VALUE, cell) for cell in every_item):
        cells[[1, 2]] = cells[1].str.split(":", expand=True)
        header.append("value")

    def place(record: int) -> str:
        line = lines[line_at[record]]
        return f"line {line.number}" + ("" if line.source == name else f" of {line.source}")

    return Table(name, cells, header, place, notes)
