"""Networks of users, or of items, whose attributes are alike. No link is looked at."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import scipy.sparse as sp

from simnet._engine.formula import Formula
from simnet._engine.pruning import least_similarity
from simnet._engine.rows import Links, Rows
from simnet._engine.search import SimilaritySearch
from simnet._engine.top_n import ListRule
from simnet._runtime.blocks import spans
from simnet._typing import Array
from simnet.errors import NoEdgeError, ParameterError
from simnet.interactions.data import Interactions
from simnet.networks.builder import NetworkBuilder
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


@dataclass(frozen=True)
class _MeanSearch:
    """The search by a weighted mean of several similarities."""

    comparisons: list[Callable[[Array], Array]]
    shares: list[float]
    size: int

    def nearest(self, rows: Array, k: int | None, threshold: float | None, loops: bool) -> Rows:
        """The similarities that these rows keep."""
        height = max(_PAIRS_PER_STEP // self.size, _FEWEST_ROWS_PER_STEP)
        least = least_similarity(threshold and round(threshold, _DECIMALS))
        rule = None
        if k is not None and k < self.size:
            hidden = Rows.empty(height, self.size)
            rule = ListRule.popular_first(k, hidden, np.zeros(self.size), np.ones(self.size, bool))
        steps = spans(len(rows), height)
        return Rows.stack([self._pruned(rows[span], rule, least, loops) for span in steps])

    def _pruned(self, rows: Array, rule: ListRule | None, least: float, loops: bool) -> Rows:
        means = np.zeros((len(rows), self.size))
        for compare, share in zip(self.comparisons, self.shares, strict=True):
            similarities = compare(rows)
            similarities *= share
            means += similarities
        means.round(_DECIMALS, out=means)

        places = np.arange(len(rows))
        own = sp.csr_array((means[places, rows], (places, rows)), means.shape)
        means[places, rows] = 0
        if rule is None:
            kept = sp.csr_array(np.where(means >= least, means, 0))
        else:
            columns, values = rule.best(Rows.from_dense(means), places)
            kept = listed_rows(columns, np.where(values >= least, values, 0), self.size).to_csr()
        return Rows.from_csr(kept + own if loops else kept)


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
        self.means = None
        if len(read) == 1 and read[0].labels is not None:
            # This search is sparse: it meets only the pairs that share a label.
            self.search = _label_search(read[0], self.formula)
            self.links = self.search.links
        else:
            comparisons = [_comparison(feature, self.formula) for feature in read]
            self.means = _MeanSearch(comparisons, list(self.shares.values()), self.size)
            themselves = Rows.one_each(np.arange(self.size), self.size)
            self.links = Links(themselves, themselves)

    def rows(self, positions: Array) -> Rows:
        if self.means is None:
            return super().rows(positions)
        loops = bool(self.rule.self_loops)
        return self.means.nearest(positions, self.k, self.rule.threshold, loops)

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
