"""Cells as ids, and choosing rows by their cells."""

from __future__ import annotations

import re
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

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
_SMALLEST_OF_LENGTH = np.array([0, *(10**zeros for zeros in range(1, 18))])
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


def _plain_integers(cells: pd.Series) -> Array | None:
    """The cells as integers, if each is one or is the plain text of one. This is the quick way."""
    if cells.dtype == np.int64 or cells.dtype == np.int32:
        return np.asarray(cells)
    if not isinstance(cells.dtype, pd.ArrowDtype) or cells.dtype.kind != "U" or cells.hasnans:
        return None
    texts = pa.array(cells)
    if not all(pc.all(pc.ascii_is_decimal(part)).as_py() for part in (texts[:_SAMPLE], texts)):
        return None
    lengths = np.asarray(pc.binary_length(texts))
    if lengths.max() > len(_SMALLEST_OF_LENGTH):
        return None
    numbers = np.asarray(texts.cast(pa.int64()))
    has_leading_zeros = (numbers < _SMALLEST_OF_LENGTH.take(lengths - 1)).any()
    return None if has_leading_zeros else numbers


def id_codes(table: Table, column: int, from_file: bool) -> tuple[Array, pd.Index]:
    """Codes into a list of ids, not all of which need occur; -1 where a cell is blank."""
    numbers = _plain_integers(table.cells[column])
    if numbers is not None and 0 <= numbers.min() <= numbers.max() < min(4 * len(numbers), 2**31):
        # Small integers are their own codes.
        return numbers.astype(np.int32), pd.RangeIndex(int(numbers.max()) + 1)
    try:
        codes, distinct = pd.factorize(table.cells[column] if numbers is None else numbers)
    except TypeError:
        raise table.unclear(f"Column {table.name(column)} holds lists, not ids.") from None
    codes = codes.astype(np.int32)
    if distinct.dtype.kind in "iu":
        return codes, pd.Index(distinct)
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


def list_mark(distinct: Sequence[str] | pd.Index) -> str | None:
    """The mark between the parts of these different cells, if they are lists.

    The parts of lists recur in any place, while those of names and titles keep their places.
    """
    cells = list(distinct[:: len(distinct) // _SAMPLE + 1])
    for mark in (";", "|", " / ", ",", " "):
        if 3 * sum(mark in cell for cell in cells) < len(cells):
            continue
        lists = [list(dict.fromkeys(split_cell(cell, mark))) for cell in cells]
        if len(cells) < 3 or sum(len(parts) > 1 for parts in lists) < 2:
            continue
        placed = [(part, place) for parts in lists for place, part in enumerate(parts)]
        if mark == " " and not all(re.search(r"\d", part) for part, _ in placed):
            continue  # spaces divide codes such as 12 or T7, but not words
        if mark in ", ":
            # Addresses and names have such marks too, but never start with their later parts.
            firsts = {part for part, place in placed if not place}
            moving = firsts & {part for part, place in placed if place}
            are_lists = len(moving) > 1 and 4 * len(moving) >= len(firsts)
        else:
            places = Counter(part for part, _ in set(placed))
            are_lists = 5 * sum(places[part] > 1 for part, _ in placed) >= len(placed)
        if are_lists:
            return mark
    return None


def _as_lists(cells: pd.Series, mark: str | None) -> pd.Series:
    split = [split_cell(cell, mark) if mark and isinstance(cell, str) else cell for cell in cells]
    return pd.Series(split, cells.index, object)


def one_item_a_row(table: Table, roles: dict[str, int], mark: str | None) -> Table:
    """Give each item of a list its own row. Text is a list if there is a `mark` to split it at.

    Lists of ratings, counts or times that are as long as those of the items go with them.
    """
    items = table.cells[roles["item"]]
    has_lists = items.dtype == object and isinstance(next(iter(items.dropna()), ""), _LISTS)
    if not mark and not has_lists:
        return table
    cells = table.cells.copy()
    lengths: dict[int, list[int]] = {}
    for role in ("item", *(roles.keys() & {"rating", "count", "timestamp"})):
        lists = _as_lists(cells[roles[role]], mark)
        own = [len(cell) if isinstance(cell, _LISTS) else 1 for cell in lists]
        if role == "item" or own == lengths[roles["item"]]:
            lengths[roles[role]] = own
            cells[roles[role]] = lists
    return replace(table, cells=cells.explode(list(lengths)))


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
