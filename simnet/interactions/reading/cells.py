"""Cells as ids, and choosing rows by their cells."""

from __future__ import annotations

import re
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from simnet._typing import Array
from simnet.errors import SimnetWarning
from simnet.interactions.ids import as_list, encode_ids, id_key
from simnet.interactions.reading.columns import chosen_column
from simnet.interactions.reading.options import Where
from simnet.interactions.reading.table import Table
from simnet.interactions.reading.values import MISSING, distinct_text

_WHOLE_FLOAT = re.compile(r"(0|[1-9]\d*)\.0")
_WHOLE_NUMBER = re.compile(r"(0|[1-9]\d*)(\.0)?")
# Among this many numbers or more, a word such as NA is a gap and not a name.
_FEWEST_NUMBERS = 5
_SAMPLE = 2000
_LISTS = (list, set, np.ndarray)


def as_typed(texts: list[str]) -> list[str]:
    """The ids in a file's cells, without what editors and programs add around them."""
    texts = [text.strip() for text in texts]
    # Exports write ="007" so that a spreadsheet keeps the zeros.
    texts = [text[2:-1] if text[:2] == '="' and text[-1] == '"' else text for text in texts]
    # Pasted text brings no-break spaces, which nobody can see or means.
    spaced = {text: text.replace("\xa0", " ") for text in texts if "\xa0" in text}
    if spaced:
        known = set(texts)
        texts = [spaced[text] if spaced.get(text) in known else text for text in texts]
    gaps = set()
    for text in texts:
        if not _WHOLE_NUMBER.fullmatch(text):
            if not re.fullmatch(MISSING, text):
                return texts
            gaps.add(text)
    if gaps and len(texts) - len(gaps) >= _FEWEST_NUMBERS:
        texts = ["" if text in gaps else text for text in texts]
    # One blank id is enough for pandas to save a whole column as 17850.0 and so on.
    if all(_WHOLE_FLOAT.fullmatch(text) for text in texts if text):
        return [text.removesuffix(".0") for text in texts]
    return texts


def id_codes(table: Table, column: int, from_file: bool) -> tuple[Array, pd.Index]:
    """Codes into the column's distinct ids; -1 where a cell is blank."""
    try:
        codes, distinct = pd.factorize(table.cells[column])
    except TypeError:
        raise table.unclear(f"Column {table.name(column)} holds lists, not ids.") from None
    codes = codes.astype(np.int32)
    if distinct.dtype.kind in "iu":
        return codes, distinct
    texts = [id_key(cell) for cell in distinct.tolist()]
    if from_file:
        for code, text in enumerate(texts):
            if "\n" in text.strip():
                record = table.cells.index[np.argmax(codes == code)]
                raise table.error_at(record, "an id runs over several lines; is a quote unclosed?")
        texts = as_typed(texts)
    blank = np.array([not text.strip() for text in texts] + [True])
    if blank[:-1].any():
        codes[blank[codes]] = -1
    return codes, pd.Index(texts, dtype=object)


def used_ids(codes: Array, distinct: pd.Index) -> tuple[pd.Index, Array]:
    """The ids that `codes` point to in ascending order, and each code's position among them."""
    used = np.zeros(len(distinct), bool)
    used[codes] = True
    positions = np.zeros(len(distinct), np.int32)
    ids, positions[used] = encode_ids(distinct[used])
    return ids, positions.take(codes)


def split_cell(text: str, mark: str) -> list[str]:
    """The parts of a list in a cell, which may be as Python or JSON prints one."""
    text = text.strip()
    printed = text[:1] + text[-1:] in ("[]", "{}")
    parts = (text[1:-1] if printed else text).split(mark)
    parts = [part.strip().strip("'\"" if printed else "") for part in parts]
    return [part for part in parts if part]


def list_mark(distinct: list[str]) -> str | None:
    """The mark between the parts of these different cells, if they are lists.

    The parts of lists recur in any place, while those of names and titles keep their places.
    """
    cells = distinct[:: len(distinct) // _SAMPLE + 1]
    for mark in (";", "|", ",", " "):
        lists = [parts for cell in cells if (parts := split_cell(cell, mark))]
        longer = [parts for parts in lists if len(parts) > 1]
        if len(longer) < 2 or 3 * len(longer) < len(cells):
            continue
        # Spaces divide codes such as 12 or T7, but not words.
        if mark == " " and not all(re.search(r"\d", part) for parts in lists for part in parts):
            continue
        firsts = {parts[0] for parts in lists}
        moving = firsts & {part for parts in longer for part in parts[1:]}
        if len(moving) > 1 and 4 * len(moving) >= len(firsts):
            return mark
    return None


def one_item_a_row(table: Table, column: int, mark: str | None) -> Table:
    """Give each item of a list its own row. Text is a list if there is a `mark` to split it at."""
    cells = table.cells[column]
    if mark:
        split = [split_cell(cell, mark) if isinstance(cell, str) else cell for cell in cells]
        cells = pd.Series(split, cells.index, object)
    elif cells.dtype != object or not isinstance(next(iter(cells.dropna()), ""), _LISTS):
        return table
    lists = table.cells.copy()
    lists[column] = cells
    return replace(table, cells=lists.explode(column))


def _plainly(value: object) -> str:
    """A value without its case, or the ``.0`` of a whole number."""
    text = id_key(value).strip().casefold()
    return text.removesuffix(".0") if _WHOLE_FLOAT.fullmatch(text) else text


def rows_where(table: Table, where: Where) -> Array:
    """Which rows have one of the wanted values in each of these columns."""
    kept = np.ones(len(table.cells), bool)
    for name, values in where.items():
        column = chosen_column(table, "where", name)
        codes, texts = distinct_text(table.cells[column])
        present = texts.map(_plainly)
        wanted = {_plainly(value): value for value in as_list(values)}
        kept &= present.isin(list(wanted)).to_numpy()[codes]
        absent = [wanted[text] for text in sorted(wanted.keys() - set(present))]
        examples = ", ".join(map(repr, sorted(set(texts) - {""})[:20]))
        if not kept.any():
            raise table.unclear(
                f"No row is left by where=. Column {table.name(column)} holds {examples}."
            )
        if absent:
            message = f"Column {table.name(column)} has no {absent[0]!r}. It holds {examples}."
            warnings.warn(message, SimnetWarning, stacklevel=6)
    return kept
