"""Ids of users and items: their type, their order, and finding them.

If every id is a plain integer the ids are integers; otherwise all are text. Two ids are the
same when their text is the same, so ``42`` and ``"42"`` are one id and ``"007"`` is another.
An accent is the same whether it is part of its letter or follows it.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Hashable, Iterable, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from simnet._typing import Array
from simnet.errors import UnknownIdError

Id = Hashable
Ids = Id | Iterable[Id]

_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
_MOST_SEARCHED = 100_000


def id_text(value: object) -> str:
    """An id as text. Whole floats count as integers: a gap turns an integer column to floats."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def composed(text: str) -> str:
    """`text` in Unicode's normal form C, in which text that looks the same is the same."""
    return unicodedata.normalize("NFC", text)


def id_key(value: object) -> str:
    """The text under which an id is the same as another."""
    return composed(id_text(value))


def as_plain_integer(text: str) -> int | None:
    """The 64-bit integer whose own text is exactly `text`, if there is one."""
    if _PLAIN_INTEGER.fullmatch(text) and -(2**63) <= int(text) < 2**63:
        return int(text)
    return None


def encode_ids(values: Any) -> tuple[pd.Index, Array]:
    """The distinct ids among `values` in ascending order, and the position of each value."""
    codes, distinct = pd.factorize(values)
    if distinct.dtype.kind == "i":
        typed = np.asarray(distinct, np.int64)
    else:
        texts = [id_text(value) for value in distinct.tolist()]
        numbers = list(map(as_plain_integer, texts))
        typed = np.array(texts, object) if None in numbers else np.array(numbers, np.int64)
    ordered, positions = np.unique(typed, return_inverse=True)
    return pd.Index(ordered), positions.astype(np.int32)[codes]


def as_list(wanted: Ids) -> list[Id]:
    """One id, or many, as a list."""
    if isinstance(wanted, str | bytes) or not isinstance(wanted, Iterable):
        return [wanted]
    return list(wanted.tolist() if isinstance(wanted, np.ndarray | pd.Index) else wanted)


def _find_texts(ids: pd.Index, texts: list[str]) -> Array:
    positions = np.array(ids.get_indexer(texts), np.int64)
    missed = [at for at in np.flatnonzero(positions < 0) if not texts[at].isascii()]
    if missed:
        # A saved model can hold ids in either form, or in both: the exact one comes first.
        by_key = {composed(text): at for at, text in enumerate(ids.tolist())}
        positions[missed] = [by_key.get(composed(texts[at]), -1) for at in missed]
    return positions


def find(ids: pd.Index, wanted: Ids) -> Array:
    """The position of each wanted id, or -1."""
    if isinstance(wanted, pd.Index) and ids.dtype == wanted.dtype == np.int64:
        return np.asarray(ids.get_indexer(wanted), np.int64)
    texts = [id_text(value) for value in as_list(wanted)]
    if ids.dtype.kind != "i":
        return _find_texts(ids, texts)
    numbers = list(map(as_plain_integer, texts))
    positions = np.asarray(ids.get_indexer(np.array([n or 0 for n in numbers], np.int64)), np.int64)
    positions[[at for at, number in enumerate(numbers) if number is None]] = -1
    return positions


def united(first: pd.Index, second: pd.Index) -> tuple[pd.Index, Array, Array]:
    """The ids of both in ascending order, and where those of each lie among them."""
    in_first = find(first, second)
    is_new = in_first < 0
    if not is_new.any():
        return first, np.arange(len(first), dtype=np.int32), in_first.astype(np.int32)
    ids, positions = encode_ids(first.append(second[is_new]))
    in_first[is_new] = len(first) + np.arange(is_new.sum())
    return ids, positions[: len(first)], positions[in_first]


def _loosely(text: str) -> str:
    """`text` without its case, its accents and its leading zeros."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter)).lstrip("0")


def _suggestion(wanted: Id, names: pd.Index | pd.Series) -> str:
    """The text id or label that was probably meant. One number is no likelier than another."""
    if names.dtype.kind == "i" or len(names) > _MOST_SEARCHED:
        return ""
    by_form = {_loosely(name): name for name in names.tolist()}
    form = _loosely(id_text(wanted))
    close = get_close_matches(form, by_form, 1, 0.85)
    close = close or [other for other in by_form if len(form) > 3 and other.startswith(form)]
    return f" Did you mean {by_form[close[0]]!r}?" if close else ""


def unknown_error(
    ids: pd.Index, unknown: Sequence[Id], kind: str, labels: pd.Series | None = None
) -> UnknownIdError:
    """The error for ids that are not among `ids`, with a near id or label."""
    more = f" (and {len(unknown) - 1:,} more)" if len(unknown) > 1 else ""
    first = unknown[0]
    hint = _suggestion(first, ids) or ("" if labels is None else _suggestion(first, labels))
    examples = ", ".join(map(repr, ids[:3].tolist()))
    return UnknownIdError(
        f"Unknown {kind} {first!r}{more}.{hint} There are {len(ids):,} {kind}s, such as {examples}."
    )


def locate(ids: pd.Index, wanted: Ids, kind: str) -> Array:
    """The position of each wanted id. An unknown one is an error that names it."""
    listed = as_list(wanted)
    positions = find(ids, listed)
    unknown = [listed[at] for at in np.flatnonzero(positions < 0)]
    if unknown:
        raise unknown_error(ids, unknown, kind)
    return positions


def locate_one(ids: pd.Index, wanted: Id, kind: str) -> int:
    """The position of one id."""
    return int(locate(ids, [wanted], kind)[0])
