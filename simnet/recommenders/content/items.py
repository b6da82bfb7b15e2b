"""What the items' attributes add to a score.

There are three parts. *profile* compares an item's terms with those of the user's items. The
other two follow the content network, from an item to the liked items that it resembles: *liked*
adds up those that the user has, and *similar* averages the user's scores for them all.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from simnet._engine.kernels.lanes import LANES
from simnet._engine.products import Operator, as_rows, multiply
from simnet._engine.pruning import best_entries
from simnet._engine.rows import Rows
from simnet._engine.top_n import ListRule
from simnet._runtime.blocks import run_blocks, spans
from simnet._typing import Array
from simnet.interactions.data import Interactions
from simnet.networks.feature_search import best_others, fingerprints, listed_rows
from simnet.recommenders.content.terms import Terms, lengths_of, product, single
from simnet.recommenders.layer import Layer
from simnet.recommenders.query import Parts

ITEM_PARTS = ("profile", "liked", "similar")
_NEAREST = 100
# Edges lead only to this many of the most liked items, so that time grows with the catalogue and
# not with its square.
_MOST_TARGETS = 30_000
# A liked item is also known by the company that it keeps: the terms of this many of its neighbours
# on the item layer join its own, with this weight. It then keeps this many, beside its vectors.
_COMPANY = 30
_COMPANY_WEIGHT = 2.0
_MOST_TERMS = 150
_ITEMS_PER_BLOCK = 8 * LANES


def _strongest(rows: Rows, count: int) -> Rows:
    sizes = rows.with_data(np.abs(rows.values, dtype=np.float64))
    return rows.keep(best_entries(sizes, count, None, first=None))


def _target_block(shared: tuple[Rows, Rows, int], items: Array) -> Rows:
    """These items' terms with those of their company, scaled to length 1."""
    vectors, layer, most_terms = shared
    company = _strongest(layer.take(items), _COMPANY).as_shares().to_csr().astype(np.float32)
    joined = vectors.take(items).to_csr() + _COMPANY_WEIGHT * (company @ vectors.to_csr())
    rows = _strongest(single(joined.sorted_indices()), most_terms)
    return rows.scale_rows(1 / lengths_of(rows))


def _nearest_block(shared: tuple[Rows, Operator, ListRule], items: Array) -> Rows:
    vectors, targets, rule = shared
    parts = []
    for span in spans(len(items), LANES):
        similarities = as_rows(multiply(vectors.take(items[span]), targets))
        parts.append(listed_rows(*rule.best(similarities, items[span]), similarities.width))
    return Rows.stack(parts)


def content_network(terms: Terms, shares: Mapping[str, float], layer: Layer, items: Array) -> Rows:
    """Edges from the `items` to the liked items that they most resemble. Each row sums to 1."""
    size = terms.rows.height
    fans = layer.data.links.columns.lengths
    targets = np.sort(np.argsort(-fans, kind="stable")[:_MOST_TARGETS])
    targets = targets[fans[targets] > 0]
    if not len(items) or not len(targets):
        return Rows.empty(size, size)
    vectors = terms.rows.scale_columns(np.sqrt(terms.spread(shares)))
    vectors = vectors.keep(vectors.data != 0)

    most_terms = _MOST_TERMS + int(terms.is_dimension(np.arange(vectors.width)).sum())
    blocks = [targets[span] for span in spans(len(targets), _ITEMS_PER_BLOCK)]
    shared = (vectors, layer.weights, most_terms)
    by_target = Rows.stack(list(run_blocks(_target_block, shared, blocks, "Attributes")))

    # Items with the same terms have the same nearest. One more is found, as it may be the item.
    keys = fingerprints(vectors.take(items).to_csr())
    _, firsts, twin_of = np.unique(keys, return_index=True, return_inverse=True)
    blocks = [items[firsts[span]] for span in spans(len(firsts), _ITEMS_PER_BLOCK)]
    hidden = Rows.empty(size, len(targets))
    rule = ListRule.popular_first(_NEAREST + 1, hidden, fans[targets], np.ones(len(targets), bool))
    search = (vectors, Operator(by_target.transposed(), by_target), rule)
    nearest = Rows.stack(list(run_blocks(_nearest_block, search, blocks, "Similar items")))
    nearest = Rows(nearest.indptr, targets[nearest.indices].astype(np.uint32), nearest.data, size)
    edges = best_others(nearest.take(twin_of), items, _NEAREST)
    edges = edges.with_data(edges.data**2).as_shares().spread(items, size)

    # Among liked items, being one of another's nearest counts as much as having it as one's own.
    back = edges.keep((fans > 0).repeat(edges.lengths)).to_csr().T.tocsr()
    both = Rows.from_csr(edges.to_csr() + back)
    return _strongest(both, 2 * _NEAREST).as_shares()


@dataclass(frozen=True, eq=False)
class ItemContent:
    """The items' terms and their content network, ready to multiply by.

    Attributes
    ----------
    term_weights
        For each term, the share of its feature.
    to_terms
        Items x terms, with the root of those shares, as it is applied twice.
    from_targets
        The transpose of the `network`.
    detail
        Each item's number of tags, over the usual number.
    """

    terms: Terms
    term_weights: Array
    network: Rows
    to_terms: Operator
    from_terms: Operator
    from_targets: Operator
    detail: Array

    @classmethod
    def of(cls, terms: Terms, shares: Mapping[str, float], network: Rows) -> ItemContent:
        """The content under these shares of the features."""
        term_weights = terms.spread(shares)
        vectors = terms.rows.scale_columns(np.sqrt(term_weights))
        vectors = vectors.keep(vectors.data != 0)
        to_terms = Operator(vectors, vectors.transposed())
        edges = network.astype(np.float32)
        counts = np.maximum(terms.tag_counts(shares), 1)
        detail = (counts / np.median(counts)).astype(np.float32)
        from_targets = Operator(edges.transposed(), edges)
        return cls(terms, term_weights, network, to_terms, to_terms.flipped, from_targets, detail)

    def profiles(self, links: Rows) -> Rows:
        """The sum of the terms of each user's items, scaled to length 1."""
        sums = single(links.astype(np.float32).to_csr() @ self.to_terms.rows.to_csr())
        return sums.scale_rows(1 / lengths_of(sums))

    def parts(self, links: Rows, scores: Array, wanted: Collection[str]) -> dict[str, Array]:
        """The `wanted` parts for users with these links and `scores`, each users x items."""
        parts = {}
        if "profile" in wanted:
            parts["profile"] = product(self.profiles(links), self.from_terms)
        if "liked" in wanted:
            parts["liked"] = product(links.scale_rows(1 / lengths_of(links)), self.from_targets)
        if "similar" in wanted:
            parts["similar"] = product(Rows.from_dense(scores), self.from_targets)
        return parts

    def explain(
        self, data: Interactions, links: Rows, scores: Array, item: int, weights: dict[str, float]
    ) -> list[Parts]:
        """One user's parts for one item, by term and by similar item."""
        at = np.array([item])
        edges = self.network.take(at)
        is_liked = np.isin(edges.indices, links.indices)
        by_item = weights["liked"] * is_liked / lengths_of(links)[0]
        by_item = edges.values * (by_item + weights["similar"] * scores[edges.indices])
        counted = by_item != 0
        others = edges.indices[counted].astype(np.int64)
        common = self.terms.in_common(self.terms.rows.take(at), others, self.term_weights)
        reasons = list(map(_similar_reason, data.titles(others), is_liked[counted], common))
        return [
            self._by_term(links, item, weights["profile"]),
            Parts("similar", others, by_item[counted], reasons),
        ]

    def _by_term(self, links: Rows, item: int, weight: float) -> Parts:
        own = self.to_terms.rows.take(np.array([item]))
        products = weight * own.values * self.profiles(links).to_dense()[0, own.indices]
        terms, contributions = self.terms.merged(own.indices, products)
        their_terms = self.terms.rows.take(links.indices.astype(np.int64)).indices
        counts = np.bincount(their_terms, minlength=own.width)[terms]
        names = [self.terms.words(int(term)) for term in terms]
        reasons = [
            f"Its {name} is {'close to' if size > 0 else 'far from'} those of their items"
            if is_vector
            else f"It shares {name} with {count:,} of their items"
            for name, size, count, is_vector in zip(
                names, contributions, counts, self.terms.is_dimension(terms), strict=True
            )
        ]
        return Parts("feature", np.array(names, object), contributions, reasons)


def _similar_reason(title: str, is_liked: bool, common: str) -> str:
    which = "which they like" if is_liked else "which suits them"
    if not common:
        return f"It resembles what is liked with {title}, {which}"
    return f"It resembles {title}, {which} ({common})"
