"""Networks of users, or of items, whose attributes are alike. No link is looked at."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from simnet._engine.formula import Formula
from simnet._engine.pruning import best_entries, least_similarity
from simnet._engine.rows import Links, Rows
from simnet._engine.search import SimilaritySearch
from simnet._engine.top_n import ListRule
from simnet._runtime.blocks import run_blocks, spans
from simnet._typing import Array
from simnet.errors import NoEdgeError, ParameterError
from simnet.interactions.data import Interactions
from simnet.networks.builder import ARRAY_BYTES_PER_EDGE, NetworkBuilder
from simnet.networks.features import (
    Feature,
    WeightedFeatures,
    feature_shares,
    read_features,
    unit_rows,
)
from simnet.networks.network import Network
from simnet.networks.rule import NetworkRule
from simnet.networks.sides import described

# Similarities are held for about this many pairs at a time.
_PAIRS_PER_STEP = 2**19
_FEWEST_ROWS_PER_STEP = 8
_GROUPS_PER_BLOCK = 128
_FEW_CATEGORIES = 1000
# Sums are rounded to this many decimals, so that the order of their terms breaks no tie.
_DECIMALS = 12


def _label_search(feature: Feature, formula: Formula) -> SimilaritySearch:
    """Categories and tags are compared as links are."""
    rows = Rows.from_csr(feature.values, ones=True)
    return SimilaritySearch(Links(rows, rows.transposed()), formula)


def _by_labels(search: SimilaritySearch, rows: Array) -> Array:
    return search.nearest(search.links.rows.take(rows)).to_dense()


def _by_category(codes: Array, of_a_match: Array, rows: Array) -> Array:
    return np.asarray((codes[rows, None] == codes) * of_a_match[rows, None])


def _by_number(distinct: Array, codes: Array, rows: Array) -> Array:
    """``exp(-gap)``, worked out once for each distinct number."""
    similarities = np.exp(-np.abs(distinct[codes[rows], None] - distinct))
    similarities[:, np.isnan(distinct)] = 0
    similarities[np.isnan(distinct[codes[rows]])] = 0
    return np.asarray(similarities.take(codes, axis=1))


def _by_vector(units: Array, rows: Array) -> Array:
    return np.asarray(np.maximum(units[rows] @ units.T, 0))


def _comparison(feature: Feature, formula: Formula) -> Callable[[Array], Array]:
    """A function from some rows to their similarities with every row, by one feature."""
    if feature.kind == "vector":
        return partial(_by_vector, unit_rows(feature.values))
    if feature.labels is None:
        numbers = feature.values
        spread = np.nanmean(np.abs(numbers - np.nanmedian(numbers)))
        return partial(_by_number, *np.unique(numbers / (spread or 1), return_inverse=True))
    search = _label_search(feature, formula)
    if feature.kind == "tags":
        return partial(_by_labels, search)
    # Two of one category are as similar as each is to itself.
    marks = search.links.rows
    codes = marks.with_data(marks.indices + 1.0).row_sums().astype(np.int32)
    themselves = Rows.one_each(np.arange(marks.height), marks.height)
    of_a_match = np.where(codes > 0, search.between(marks, themselves), 0)
    return partial(_by_category, codes, of_a_match)


def listed_rows(columns: Array, values: Array, width: int) -> Rows:
    """The positive entries of lists from `ListRule.best`, as sparse rows in order of column."""
    is_kept = (columns >= 0) & (values > 0)
    entries = (values[is_kept], (np.nonzero(is_kept)[0], columns[is_kept]))
    return Rows.from_csr(sp.csr_array(entries, (len(columns), width)))


def fingerprints(matrix: sp.csr_array | Array) -> Array:
    """A number for each row, which only equal rows share."""
    return np.asarray(matrix @ np.random.default_rng(0).random(matrix.shape[1]))


def best_others(lists: Rows, selves: Array, k: int | None, threshold: float | None = None) -> Rows:
    """Each row's `k` best entries, other than that in the column which is its own."""
    others = lists.keep(lists.indices != selves.repeat(lists.lengths))
    return others.keep(best_entries(others, k, threshold, first=None))


@dataclass(frozen=True)
class _MeanSearch:
    """The search by a weighted mean of several similarities."""

    comparisons: list[Callable[[Array], Array]]
    shares: list[float]
    size: int
    k: int | None
    threshold: float | None

    def shortlists(self, rows: Array) -> tuple[Rows, Array]:
        """Each row's best similarities, with one to spare for itself; and that with itself."""
        height = max(_PAIRS_PER_STEP // self.size, _FEWEST_ROWS_PER_STEP)
        rule = None
        if self.k is not None:
            hidden = Rows.empty(height, self.size)
            allowed = np.ones(self.size, bool)
            rule = ListRule.popular_first(self.k + 1, hidden, np.zeros(self.size), allowed)
        return _joined(self._step(rows[span], rule) for span in spans(len(rows), height))

    def _step(self, rows: Array, rule: ListRule | None) -> tuple[Rows, Array]:
        means = np.zeros((len(rows), self.size))
        for compare, share in zip(self.comparisons, self.shares, strict=True):
            similarities = compare(rows)
            similarities *= share
            means += similarities
        means.round(_DECIMALS, out=means)
        places = np.arange(len(rows))
        if rule is None:
            is_enough = means >= least_similarity(self.threshold)
            lists = Rows.from_csr(sp.csr_array(np.where(is_enough, means, 0)))
        else:
            lists = listed_rows(*rule.best(Rows.from_dense(means), places), self.size)
        return lists, means[places, rows]


def _joined(parts: Iterable[tuple[Rows, Array]]) -> tuple[Rows, Array]:
    lists, own = zip(*parts, strict=True)
    return Rows.stack(lists), np.concatenate(own)


class _Twins(NamedTuple):
    """Members with the same attributes have the same shortlist, which is found only once."""

    group_of: Array
    lists: Rows
    own: Array

    @classmethod
    def of(cls, features: list[Feature], search: _MeanSearch) -> _Twins | None:
        """The groups and their shortlists, if that saves at least half of the work."""
        keys = [
            values if values.ndim == 1 else fingerprints(values) for _, _, values, _ in features
        ]
        table = np.nan_to_num(np.column_stack(keys), nan=np.inf)
        _, firsts, group_of = np.unique(table, axis=0, return_index=True, return_inverse=True)
        if 2 * len(firsts) > search.size:
            return None
        blocks = [firsts[span] for span in spans(len(firsts), _GROUPS_PER_BLOCK)]
        parts = run_blocks(_MeanSearch.shortlists, search, blocks, "Distinct attributes")
        return cls(group_of.ravel(), *_joined(parts))


class FeatureBuilder(NetworkBuilder):
    """The network of a rule on the named attributes of the users or the items of `data`."""

    def __init__(
        self, data: Interactions, kind: str, rule: NetworkRule, features: WeightedFeatures
    ) -> None:
        super().__init__(data, kind, rule)
        if not isinstance(self.formula, Formula):
            raise ParameterError("With features, similarity must be a name, such as 'jaccard'.")
        self.shares = feature_shares(features)
        read = read_features(data, self.shares, [kind])[kind]
        self.means: _MeanSearch | None = None
        self.twins: _Twins | None = None
        if len(read) == 1 and read[0].labels is not None and not self._has_few_labels(read[0]):
            # This search is sparse: it meets only the pairs that share a label.
            self.search = _label_search(read[0], self.formula)
            self.links = self.search.links
            return
        comparisons = [_comparison(feature, self.formula) for feature in read]
        threshold = rule.threshold and round(rule.threshold, _DECIMALS)
        shares = list(self.shares.values())
        self.means = _MeanSearch(comparisons, shares, self.size, self.k, threshold)
        # The builder's own search goes unused, so it is given next to nothing to index.
        themselves = Rows.one_each(np.arange(self.size), self.size)
        self.links = Links(themselves, themselves)
        if self.k is not None:
            self.require_room(ARRAY_BYTES_PER_EDGE)
            self.twins = _Twins.of(read, self.means)

    def _has_few_labels(self, feature: Feature) -> bool:
        """Whether so many share each label that finding twins is the quicker way."""
        return (
            self.k is not None
            and feature.kind == "category"
            and feature.values.shape[1] < _FEW_CATEGORIES
        )

    def rows(self, positions: Array) -> Rows:
        if self.means is None:
            return super().rows(positions)
        if self.twins is None:
            lists, own = self.means.shortlists(positions)
        else:
            groups = self.twins.group_of[positions]
            lists = self.twins.lists.take(groups)
            own = self.twins.own[groups]
        kept = best_others(lists, positions, self.k, self.means.threshold)
        if not self.rule.self_loops:
            return kept
        loops = Rows.one_each(positions, self.size).with_data(own)
        return Rows.from_csr(kept.to_csr() + loops.to_csr())

    def no_edge_error(self) -> NoEdgeError:
        names = ", ".join(self.shares)
        if not self.rule.threshold:
            return NoEdgeError(
                f"The network has no edge: no two {self.kind}s are alike in {names}."
            )
        return NoEdgeError(
            f"threshold={self.rule.threshold:g} leaves no edge: no two {self.kind}s are that "
            f"alike in {names}. Give a lower threshold, or k."
        )

    def described_network(self, data: Interactions) -> Network:
        """The whole network, with nothing on it that was counted from links."""
        network = self.network()
        edgeless = Network(self.ids, sp.csr_array(network.weights.shape), network.directed)
        nodes = dict(described(edgeless, data, self.kind).node_attributes)
        del nodes["links"]
        # Under its plain name, a model would take the similarity for one of links.
        record = {
            "similarity": f"{self.rule.similarity} of features",
            "features": ", ".join(self.shares),
        }
        if len(set(self.shares.values())) > 1:
            record["feature_weights"] = ", ".join(f"{share:g}" for share in self.shares.values())
        return replace(network, attributes={**network.attributes, **record}, node_attributes=nodes)
