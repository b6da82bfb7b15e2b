"""Attributes of any kind as vectors of *terms*: tags, categories, ranges and dimensions."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from simnet._engine.products import Operator, as_rows, multiply
from simnet._engine.rows import Rows
from simnet._typing import Array
from simnet.errors import SimnetWarning
from simnet.networks.features import Feature, newcomer_values, unit_rows

# A term counts its inverse document frequency to this power.
_RARITY_POWER = 1.5
# A number is split between the two nearest of up to this many quantiles.
_MOST_KNOTS = 12
_MOST_NAMED = 3


def single(matrix: sp.csr_array) -> Rows:
    """A matrix as rows in single precision, like the walk's scores."""
    return Rows.from_csr(sp.csr_array(matrix)).astype(np.float32)


def product(rows: Rows, by: Operator) -> Array:
    """``rows @ by`` as a dense array."""
    return as_rows(multiply(rows, by)).to_dense()


def lengths_of(rows: Rows) -> Array:
    """The Euclidean length of each sparse row, or 1 for an empty one."""
    lengths = np.sqrt(rows.with_data(rows.values**2).row_sums())
    return np.where(lengths > 0, lengths, 1)


def _between_knots(numbers: Array, knots: Array) -> sp.csr_array:
    rows = np.flatnonzero(~np.isnan(numbers))
    places = np.interp(numbers[rows], knots, np.arange(len(knots)))
    below = places.astype(np.int64)
    above = np.minimum(below + 1, len(knots) - 1)
    shares = np.concatenate([below + 1 - places, places - below])
    entries = (np.sqrt(shares), (np.tile(rows, 2), np.concatenate([below, above])))
    return sp.csr_array(entries, (len(numbers), len(knots)))


@dataclass(frozen=True, eq=False)
class _Encoding:
    """Turns the values of one feature into terms.

    Attributes
    ----------
    anchors
        For numbers and dates, the knots. For vectors, their mean direction, which says nothing
        about any one of them and so is taken off.
    rarity
        How much each term counts.
    """

    feature: Feature
    anchors: Array
    rarity: Array

    @classmethod
    def of(cls, feature: Feature, *, by_rarity: bool) -> _Encoding:
        values = feature.values
        if feature.kind == "vector":
            mean = unit_rows(values).sum(axis=0) / max(values.any(axis=1).sum(), 1)
            return cls(feature, mean, np.ones(len(mean)))
        knots = np.empty(0)
        if feature.labels is None:
            known = values[~np.isnan(values)]
            knots = np.unique(known)
            if len(knots) > _MOST_KNOTS:
                quantiles = np.linspace(0, 1, _MOST_KNOTS)
                knots = np.unique(np.quantile(known, quantiles, method="nearest"))
            values = _between_knots(values, knots)
        holders = values.power(2).sum(axis=0)
        if not by_rarity:
            return cls(feature, knots, np.ones(len(holders)))
        rarity = np.log((values.shape[0] + 1) / np.maximum(holders, 1)) ** _RARITY_POWER
        if feature.labels is not None:
            rarity[holders < 2] = 0  # a label that only one has ties it to nothing
        return cls(feature, knots, rarity / (np.sqrt(holders @ rarity**2 / holders.sum()) or 1))

    def encode(self, values: Any) -> sp.csr_array:
        """A row of terms for each value. Rows have a length of 1, or of 1 on average."""
        if self.feature.kind == "vector":
            centred = (unit_rows(values) - self.anchors) * values.any(axis=1, keepdims=True)
            return sp.csr_array(unit_rows(centred))
        if self.feature.labels is None:
            values = _between_knots(values, self.anchors)
        rows = Rows.from_csr(values).scale_columns(self.rarity)
        rows = rows.keep(rows.data != 0)
        if self.feature.kind == "tags":
            rows = rows.scale_rows(1 / lengths_of(rows))
        return rows.to_csr()

    def words(self, term: int) -> str:
        """What to call a term, such as "genres: Drama" or "age: 25 to 34"."""
        name, kind, values, labels = self.feature
        if labels is not None:
            return f"{name}: {labels[term]}"
        if kind == "vector":
            return name
        knots = np.concatenate([[-np.inf], self.anchors, [np.inf]])
        members = values[(values > knots[term]) & (values < knots[term + 2])]
        ends = dict.fromkeys(_shown(end, kind) for end in (members.min(), members.max()))
        return f"{name}: {' to '.join(ends)}"


def _shown(number: float, kind: str) -> str:
    return str(np.datetime64(int(number), "s"))[:10] if kind == "date" else f"{number:.7g}"


@dataclass(frozen=True, eq=False)
class Terms:
    """The terms of every user, or of every item.

    Attributes
    ----------
    rows
        A row for each, with the features' terms side by side.
    owners
        For each term, the position of its feature.
    """

    encodings: list[_Encoding]
    rows: Rows
    owners: Array

    @classmethod
    def of(cls, features: list[Feature], *, by_rarity: bool) -> Terms:
        """Encode the features. With `by_rarity`, rare terms count more."""
        encodings = [_Encoding.of(feature, by_rarity=by_rarity) for feature in features]
        blocks = [encoding.encode(encoding.feature.values) for encoding in encodings]
        owners = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
        return cls(encodings, single(sp.hstack(blocks, format="csr")), owners)

    @property
    def names(self) -> list[str]:
        """The names of the features."""
        return [encoding.feature.name for encoding in self.encodings]

    def spread(self, shares: Mapping[str, float]) -> Array:
        """For each term, the share of its feature."""
        return np.array([shares.get(name, 0) for name in self.names], np.float32)[self.owners]

    def tag_counts(self, shares: Mapping[str, float]) -> Array:
        """How many tags each row has, in the features that have a share."""
        counts = np.zeros(self.rows.height)
        for encoding in self.encodings:
            name, kind, values, _ = encoding.feature
            if kind == "tags" and shares.get(name):
                counts += np.diff(values.indptr)
        return counts

    def newcomer(self, attributes: Mapping[str, Any]) -> Rows:
        """The row of someone who has these attributes."""
        blocks = []
        for encoding in self.encodings:
            feature = encoding.feature
            value = attributes.get(feature.name)
            blocks.append(encoding.encode(newcomer_values(feature, value)))
            if feature.kind == "category" and not blocks[-1].nnz and pd.isna(value) is False:
                assert feature.labels is not None
                warnings.warn(
                    f"Ignored in attributes: no user's {feature.name} is {value!r}. Its values "
                    f"are such as {feature.labels[:5].tolist()}.",
                    SimnetWarning,
                    stacklevel=6,
                )
        return single(sp.hstack(blocks, format="csr"))

    def is_dimension(self, terms: Array) -> Array:
        """Which terms belong to a vector, and so mean nothing one by one."""
        kinds = np.array([encoding.feature.kind for encoding in self.encodings])
        return np.asarray(kinds[self.owners[terms]] == "vector")

    def words(self, term: int) -> str:
        """What to call a term. All the dimensions of a vector go by its name."""
        owner = int(self.owners[term])
        return self.encodings[owner].words(term - int(np.searchsorted(self.owners, owner)))

    def merged(self, terms: Array, values: Array) -> tuple[Array, Array]:
        """The terms and their values, with each vector's added up under its first dimension."""
        firsts = np.searchsorted(self.owners, self.owners[terms])
        kept, places = np.unique(
            np.where(self.is_dimension(terms), firsts, terms), return_inverse=True
        )
        return kept, np.bincount(places, values, len(kept))

    def in_common(self, row: Rows, others: Array, weights: Array) -> list[str]:
        """For each of the `others`, the terms that do most to make it like the one `row`."""
        products = self.rows.take(others).scale_columns(row.to_dense()[0] * weights)
        products = products.keep(products.values != 0)
        has_tags = [encoding.feature.kind == "tags" for encoding in self.encodings]
        words = cache(self.words)
        texts = []
        for start, stop in pairwise(products.indptr):
            terms, sizes = self.merged(products.indices[start:stop], products.values[start:stop])
            named: dict[object, int] = {}
            for term in terms[np.argsort(-sizes, kind="stable")[: (sizes > 0).sum()]].tolist():
                # Of a number's two ranges, one is enough.
                owner = self.owners[term]
                named.setdefault((owner, term) if has_tags[owner] else owner, term)
            texts.append("; ".join(map(words, list(named.values())[:_MOST_NAMED])))
        return texts
