"""A node attribute in the form that statistics need: numbers, categories or tags."""

from __future__ import annotations

import datetime
import json
import re
import warnings
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd
import scipy.sparse as sp

from simnet._typing import Array
from simnet.analysis.categories import LISTS, in_order, is_missing, is_number
from simnet.analysis.structure import rows_in
from simnet.errors import InputError, ParameterError, SimnetWarning, check_choice, check_count
from simnet.interactions.attributes import declared_order
from simnet.interactions.ids import id_text
from simnet.networks.convert import EXACT_ID
from simnet.networks.network import Network
from simnet.networks.sides import orders_in

ACTIVITY = "links"
# How many categories a table tells apart, by default.
MOST_GROUPS = 25
_DATES = (datetime.date, np.datetime64)
_YEAR = pd.Timedelta(days=365.2425)
# What `write_graphml(layout=True)` adds to each node. These follow from the edges.
_LAYOUT = {"community", "x", "y", "size", "r", "g", "b"}
_WRITTEN_DATE = re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d:[\d.:+-]+)?")
# A leading zero or a letter marks a code, such as a postcode or a room.
_CODE = re.compile(r"[A-Za-z]?\d+[A-Za-z]?")
_WRITTEN_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?")
# Text with at least so many distinct numbers, and at most so many other values, is a quantity
# with answers such as "refused" among it.
_FEWEST_NUMBERS = 15
_MOST_STRAY_WORDS = 3


class _NotAboutGroups(InputError):
    """An attribute has no values, or has vectors. A table of all attributes passes over it."""


@dataclass(frozen=True)
class Attribute:
    """One attribute, for the nodes that have it.

    Attributes
    ----------
    rows
        The nodes that have a value, ascending.
    values
        For each of them a number, or the position of a category in `labels`. For tags it is a
        sparse array of nodes x `labels`, with a 1 for each tag.
    is_ordered
        Whether the `labels` are in an order that the user declared.
    """

    name: str
    kind: Literal["number", "category", "tags"]
    rows: Array
    values: Any
    labels: list[Any] = field(default_factory=list)
    is_ordered: bool = False

    def only(self, chosen: Array) -> Attribute:
        """The attribute of the `chosen` among `rows`."""
        return replace(self, rows=self.rows[chosen], values=self.values[np.flatnonzero(chosen)])

    def tag_shares(self) -> sp.csr_array:
        """The tags, with each node divided equally among its own."""
        return sp.diags_array(1 / self.values.sum(axis=1)) @ self.values

    def binned(self, bins: int | Sequence[float]) -> Attribute:
        """Numbers as categories: this many of about one size, or cut at these values."""
        distinct = np.unique(self.values)
        if isinstance(bins, Iterable):
            cuts = _checked_cuts(bins)
        elif len(distinct) <= check_count("bins", bins, 2):
            cuts = distinct
        else:
            # Each cut lies just above a quantile, so that a value which most nodes have still
            # leaves a group for the rest.
            quantiles = np.quantile(self.values, np.arange(1, bins) / bins, method="lower")
            above = np.searchsorted(distinct, quantiles, "right")
            cuts = distinct[np.minimum(above, len(distinct) - 1)]
        _, codes = np.unique(np.searchsorted(cuts, self.values, "right"), return_inverse=True)
        ranges = pd.Series(self.values).groupby(codes).agg(["min", "max"]).to_numpy()
        return replace(self, kind="category", values=codes, labels=_range_labels(ranges))

    def commonest(self, most: int) -> Attribute:
        """The `most` common categories or tags, and all the others as one."""
        if len(self.labels) <= most:
            return self
        counts = np.bincount(
            self.values.indices if self.kind == "tags" else self.values, minlength=len(self.labels)
        )
        kept = np.sort(np.argsort(-counts, kind="stable")[:most])
        new_code = np.full(len(self.labels), most)
        new_code[kept] = np.arange(most)
        labels = [self.labels[at] for at in kept]
        labels.append(f"({len(self.labels) - most:,} more)")
        if self.kind == "category":
            return replace(self, values=new_code[self.values], labels=labels, is_ordered=False)
        tags = self.values.tocoo()
        values = _ones_at(tags.row, new_code[tags.col], (len(self.rows), most + 1))
        return replace(self, values=values, labels=labels)


def _checked_cuts(bins: Iterable[float]) -> Array:
    cuts = list(bins)
    if not all(isinstance(cut, Real) for cut in cuts) or not all(a < b for a, b in pairwise(cuts)):
        raise ParameterError(f"bins must be a count, or numbers in ascending order; got {bins!r}.")
    return np.array(cuts, np.float64)


def _range_labels(ranges: Array) -> list[str]:
    """Names such as "18 to 24", with digits enough to tell one range from the next."""
    for digits in range(4, 18):
        texts = [
            [id_text(end) if end.is_integer() else f"{end:.{digits}g}" for end in ends]
            for ends in ranges.tolist()
        ]
        if all(lower[1] != upper[0] for lower, upper in pairwise(texts)):
            break
    return [low if low == high else f"{low} to {high}" for low, high in texts]


def _ones_at(rows: Array, columns: Array, shape: tuple[int, int]) -> sp.csr_array:
    matrix = sp.csr_array((np.ones(len(rows)), (rows, columns)), shape)
    matrix.data[:] = 1  # repeats were added up
    return matrix


def _coded(values: list[Any], order: Sequence[Any] = ()) -> tuple[Array, list[Any], bool]:
    """Each value's position among the distinct ones; those; and whether they follow `order`."""
    labels, is_ordered = in_order(dict.fromkeys(values), order)
    position = {label: at for at, label in enumerate(labels)}
    return np.array([position[value] for value in values], np.int64), labels, is_ordered


def _as_tags(name: str, rows: Array, values: list[Any]) -> Attribute:
    lists = [list(value) if isinstance(value, LISTS) else [value] for value in values]
    tags = [tag for each in lists for tag in each]
    if not all(isinstance(tag, str | int | np.integer) for tag in tags):
        raise _NotAboutGroups(f"{name!r} holds vectors. Use numbers, categories or lists of tags.")
    codes, labels, _ = _coded(tags)
    owners = np.repeat(np.arange(len(lists)), [len(each) for each in lists])
    return Attribute(name, "tags", rows, _ones_at(owners, codes, (len(rows), len(labels))), labels)


def _from_text(values: list[Any]) -> list[Any]:
    """Lists or dates again, if all the values are such in the text that GraphML holds."""
    first = next((value for value in values if not is_missing(value)), None)
    if not isinstance(first, str):
        return values
    with suppress(TypeError, ValueError):
        if first.startswith("["):
            return [None if is_missing(text) else json.loads(text) for text in values]
        if _WRITTEN_DATE.fullmatch(first):
            as_date = datetime.datetime.fromisoformat
            return [None if is_missing(text) else as_date(text) for text in values]
    return values


def _among_numbers(values: list[Any]) -> list[Any]:
    """The values that are no numbers, if the rest are: as such, or as the text of a file."""
    others = [value for value in values if not is_number(value)]
    if len(others) < len(values):
        return others
    distinct = dict.fromkeys(others)
    words = [value for value in distinct if not _WRITTEN_NUMBER.fullmatch(str(value))]
    is_quantity = len(distinct) - len(words) >= _FEWEST_NUMBERS and len(words) <= _MOST_STRAY_WORDS
    has_codes = any(_CODE.fullmatch(str(word)) for word in words)
    return words if is_quantity and not has_codes else []


def _from_values(
    name: str, everyones: list[Any], categorical: bool, order: Sequence[Any]
) -> Attribute:
    if not categorical:
        everyones = _from_text(everyones)
    rows = np.flatnonzero([not is_missing(value) for value in everyones])
    values = [everyones[row] for row in rows.tolist()]
    if not values:
        raise _NotAboutGroups(f"No node has a value of {name!r}.")
    if any(isinstance(value, LISTS) for value in values):
        return _as_tags(name, rows, values)
    if any(isinstance(value, dict) for value in values):
        raise _NotAboutGroups(f"{name!r} holds dicts. Use numbers, categories or lists of tags.")
    if not categorical and all(isinstance(value, _DATES) for value in values):
        since = pd.to_datetime(values, utc=True) - pd.Timestamp(0, unit="s", tz="UTC")
        return Attribute(name, "number", rows, np.asarray(1970 + since / _YEAR))
    strays = [] if categorical else _among_numbers(values)
    if strays:
        raise InputError(
            f"{name!r} holds numbers, and also {strays[0]!r}. Leave such values blank or set them "
            "to None, or use the option categorical to take every value as a category."
        )
    if categorical or not is_number(values[0]):
        return Attribute(name, "category", rows, *_coded(values, order))
    return Attribute(name, "number", rows, np.array(values, np.float64))


def read_attribute(
    network: Network, attribute: str | pd.Series, categorical: bool = False
) -> Attribute:
    """A node attribute by its name, or a Series of values by node."""
    if isinstance(attribute, pd.Series):
        name = "attribute" if attribute.name is None else str(attribute.name)
        listed = attribute.tolist()
        values = [
            listed[row] if row >= 0 else None for row in rows_in(attribute.index, network, name)
        ]
        categorical |= isinstance(attribute.dtype, pd.CategoricalDtype)
        order = declared_order(attribute)
    else:
        name = attribute
        check_choice("node attribute", name, network.node_attributes)
        values = network.node_attributes[name].tolist()
        order = orders_in(network).get(name, [])
        categorical |= bool(order)
    # simnet numbers its communities, and those numbers measure nothing.
    return _from_values(name, values, categorical or name == "community", order)


def read_attributes(
    network: Network, names: str | Iterable[str] | None, categorical: str | Collection[str] = ()
) -> list[Attribute]:
    """The named attributes. By default all that describe nodes, and do not merely name them."""
    categorical = [categorical] if isinstance(categorical, str) else categorical
    for name in categorical:
        check_choice("node attribute", name, network.node_attributes)
    if names is not None:
        names = [names] if isinstance(names, str) else names
        return [read_attribute(network, name, name in categorical) for name in names]
    passed_over = {"label", EXACT_ID}
    if _LAYOUT.issubset(network.node_attributes):
        passed_over |= _LAYOUT
    found = []
    for name in network.node_attributes:
        if name in passed_over:
            continue
        try:
            attribute = read_attribute(network, name, name in categorical)
        except _NotAboutGroups:
            continue
        except InputError as error:
            warnings.warn(f"Left out: {error}", SimnetWarning, stacklevel=3)
            continue
        if attribute.kind != "category" or len(attribute.labels) < len(attribute.rows):
            found.append(attribute)
    return found


def activity_of(network: Network) -> Attribute:
    """The nodes' ``links``. In a graph that lacks those, their numbers of edges."""
    if ACTIVITY in network.node_attributes:
        return read_attribute(network, ACTIVITY)
    degrees = np.diff(network.weights.indptr).astype(np.float64)
    if network.directed:
        degrees += np.bincount(network.weights.indices, minlength=len(degrees))
    return Attribute("degree", "number", np.arange(len(degrees)), degrees)
