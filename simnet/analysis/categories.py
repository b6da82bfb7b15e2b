"""The order of categories, and the categories or tags that a map's legend lists."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from simnet._typing import Array
from simnet.interactions.ids import id_text
from simnet.networks.columns import ABSENT

LISTS = (list, tuple, set, frozenset, np.ndarray)
_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,15}(\.[0-9]+)?")


def is_number(value: Any) -> bool:
    """Whether it is a number, which a truth value is not."""
    return isinstance(value, Real) and not isinstance(value, bool)


def is_missing(value: Any) -> bool:
    """Whether a node's value is absent, blank, an empty list or no finite number."""
    if isinstance(value, LISTS):
        return not len(value)
    if isinstance(value, str):
        return not value.strip()
    if isinstance(value, float | np.floating):
        return not np.isfinite(value)
    return value is ABSENT or bool(pd.isna(value))


def _natural_key(label: Any) -> tuple[Any, ...]:
    """Sorts numbers first, and then text such as "<9", "9-17", "18-24" and ">24" as people do."""
    if is_number(label):
        return (0, label)
    text = str(label)
    if _PLAIN_NUMBER.fullmatch(text):
        return (1, ["", float(text)], 0, [""], text)
    pieces = re.split(r"([0-9]{1,18})", text.casefold().lstrip("<≤>≥= "))
    parts = [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)]
    side = text.startswith((">", "≥")) - text.startswith(("<", "≤"))
    return (1, parts[:2], side, parts[2:], text)


def in_order(labels: Collection[Any], order: Sequence[Any]) -> tuple[list[Any], bool]:
    """The labels by `order` if it has them all, or else in natural order; and whether it has."""
    place = {_text_of(label): at for at, label in enumerate(order)}
    if place and all(_text_of(label) in place for label in labels):
        return sorted(labels, key=lambda label: place[_text_of(label)]), True
    return sorted(labels, key=_natural_key), False


def _text_of(value: Any) -> str:
    """A category or a tag as text, which is empty if it is missing."""
    return "" if is_missing(value) else id_text(value).strip()


def _texts_of(value: Any) -> set[str]:
    texts = map(_text_of, value if isinstance(value, LISTS) else [value])
    return set(filter(None, texts))


class Categories(NamedTuple):
    """Each node's category or tags, as text.

    Attributes
    ----------
    labels
        In their declared order if `is_ordered`, and otherwise in natural order.
    members
        Nodes x `labels`, with a 1 where a node has a label. A missing value is an empty row.
    """

    labels: list[str]
    members: sp.csr_array
    is_ordered: bool

    @classmethod
    def of(cls, values: Iterable[Any], order: Sequence[Any] = ()) -> Categories:
        """Read a value, or a list of tags, for each node."""
        texts = [_texts_of(value) for value in values]
        labels, is_ordered = in_order(set(chain.from_iterable(texts)), order)
        code_of = {label: code for code, label in enumerate(labels)}
        codes = np.array([code_of[text] for own in texts for text in own], np.int64)
        nodes = np.repeat(np.arange(len(texts)), [len(own) for own in texts])
        shape = (len(texts), len(labels))
        return cls(labels, sp.csr_array((np.ones(len(codes)), (nodes, codes)), shape), is_ordered)

    @property
    def per_node(self) -> Array:
        """How many labels each node has."""
        return np.asarray(np.diff(self.members.indptr))

    def commonest_first(self) -> Array:
        """The labels' positions, in the order in which they get the palette's colours."""
        counts = np.bincount(self.members.indices, minlength=len(self.labels))
        return np.argsort(-counts, kind="stable")
