"""What a user's own attributes add to their scores.

There are three parts, each a share of some users who like the item. For *groups* they are those
who have one of the user's terms, for *lookalikes* the most similar ones, and for *popular* all.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from simnet._engine.products import Operator, as_rows, multiply
from simnet._engine.rows import Rows
from simnet._engine.top_n import ListRule
from simnet._typing import Array
from simnet.interactions.data import Interactions
from simnet.networks.feature_search import listed_rows
from simnet.recommenders.content.terms import Terms, lengths_of, product, single
from simnet.recommenders.query import Parts

USER_PARTS = ("groups", "lookalikes", "popular")
_LOOKALIKES = 100
# Lookalikes are sought among this many users, so that time does not grow with their square.
_MOST_SEARCHED = 30_000
# A group counts as if it had this many more members, who like nothing: small groups say little.
_PRIOR_MEMBERS = 20


@dataclass(frozen=True, eq=False)
class UserContent:
    """Who has which terms, and what they like.

    Attributes
    ----------
    term_weights
        For each term, the share of its feature.
    rates
        Terms x items: the share of each term's users who like each item.
    searched, to_searched
        The users among whom lookalikes are sought, and their terms as terms x those users.
    overall
        The share of all users who like each item.
    item_factors
        They bring `overall` to length 1, like the walk's parts, and follow trends if it does.
    """

    terms: Terms
    term_weights: Array
    links: Operator
    rates: Operator
    searched: Array
    to_searched: Operator
    overall: Array
    item_factors: Array

    @classmethod
    def of(
        cls, terms: Terms, shares: Mapping[str, float], links: Rows, popularity: Array | None = None
    ) -> UserContent:
        """The content of the users who have `links`. `popularity` may be a forecast."""
        members = np.flatnonzero(links.lengths)
        their_terms = terms.rows.take(members)
        sizes = their_terms.with_data(np.abs(their_terms.values)).column_sums()
        prior = min(_PRIOR_MEMBERS, (len(members) + 1) / _PRIOR_MEMBERS)
        likes = single(their_terms.transposed().to_csr() @ links.take(members).to_csr())
        rates = likes.scale_rows(1 / (sizes + prior))

        overall = links.column_sums() / max(len(members), 1)
        expected = overall if popularity is None else popularity * (overall > 0)
        factors = expected / (np.linalg.norm(expected) or 1) / np.where(overall > 0, overall, 1)

        term_weights = terms.spread(shares)
        described = members[their_terms.lengths > 0]
        searched = described[:: len(described) // _MOST_SEARCHED + 1]
        vectors = terms.rows.take(searched)
        vectors = vectors.scale_rows(1 / lengths_of(vectors.scale_columns(np.sqrt(term_weights))))
        return cls(
            terms=terms,
            term_weights=term_weights,
            links=Operator(links.astype(np.float32)),
            rates=Operator(rates),
            searched=searched,
            to_searched=Operator(vectors.transposed(), vectors),
            overall=overall.astype(np.float32),
            item_factors=factors.astype(np.float32),
        )

    def with_shares(self, shares: Mapping[str, float]) -> UserContent:
        """The same groups, under other shares of the features."""
        return replace(self, term_weights=self.terms.spread(shares))

    def lookalikes(self, rows: Rows, selves: Array | None) -> Rows:
        """The users whose terms are most like these `rows`, with weights that sum to 1."""
        size = self.terms.rows.height
        count = len(self.searched)
        if not count:
            return Rows.empty(rows.height, size)
        hidden = Rows.empty(rows.height, count)
        if selves is not None:
            places = np.minimum(np.searchsorted(self.searched, selves), count - 1)
            hidden = Rows.one_each(places, count).keep(self.searched[places] == selves)
        rule = ListRule.popular_first(_LOOKALIKES, hidden, np.zeros(count), np.ones(count, bool))
        similarities = as_rows(multiply(rows.scale_columns(self.term_weights), self.to_searched))
        nearest = listed_rows(*rule.best(similarities, np.arange(rows.height)), count)
        columns = self.searched[nearest.indices].astype(np.uint32)
        return Rows(nearest.indptr, columns, nearest.data**2, size).as_shares()

    def parts(self, rows: Rows, selves: Array | None, wanted: Collection[str]) -> dict[str, Array]:
        """The `wanted` parts for users with these `rows` of terms, each users x items."""
        parts = {}
        if "groups" in wanted:
            parts["groups"] = product(rows.scale_columns(self.term_weights), self.rates)
        if "lookalikes" in wanted:
            parts["lookalikes"] = product(self.lookalikes(rows, selves), self.links)
        if "popular" in wanted:
            parts["popular"] = np.outer(rows.lengths > 0, self.overall)
        return {name: part * self.item_factors for name, part in parts.items()}

    def explain(
        self,
        data: Interactions,
        row: Rows,
        selves: Array | None,
        item: int,
        weights: dict[str, float],
    ) -> list[Parts]:
        """One user's parts for one item, by term and by lookalike."""
        if not row.size:
            return []
        fans = data.links.columns.row(item).astype(np.int64)
        factor = float(self.item_factors[item])
        popular = np.array([factor * weights["popular"] * self.overall[item]])
        parts = [
            self._by_term(row, item, fans, factor * weights["groups"]),
            Parts("popular", np.array([item]), popular, [f"{len(fans):,} of all users like it"]),
        ]
        if weights["lookalikes"]:
            edges = self.lookalikes(row, selves)
            edges = edges.keep(np.isin(edges.indices, fans))
            others = edges.indices.astype(np.int64)
            common = self.terms.in_common(row, others, self.term_weights)
            reasons = [
                f"User {user} is like them ({terms}), and likes it"
                for user, terms in zip(data.users[others], common, strict=True)
            ]
            contributions = factor * weights["lookalikes"] * edges.values
            parts.append(Parts("lookalike", others, contributions, reasons))
        return parts

    def _by_term(self, row: Rows, item: int, fans: Array, weight: float) -> Parts:
        rates = self.rates.rows.take(row.indices.astype(np.int64)).column(item)
        products = weight * row.values * self.term_weights[row.indices] * rates
        terms, contributions = self.terms.merged(row.indices, products)
        members, liking = (
            np.bincount(self.terms.rows.take(users).indices, minlength=row.width)[terms]
            for users in (np.flatnonzero(self.links.lengths), fans)
        )
        names = [self.terms.words(int(term)) for term in terms]
        reasons = [
            f"Its fans are {'close to' if contributions[at] > 0 else 'far from'} them in {name}"
            if is_vector
            else f"{liking[at]:,} of the {members[at]:,} users with {name} like it"
            for at, (name, is_vector) in enumerate(
                zip(names, self.terms.is_dimension(terms), strict=True)
            )
        ]
        return Parts("feature", np.array(names, object), contributions, reasons)
