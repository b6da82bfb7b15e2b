"""Baselines that score an item from the user's own items: ``score = X @ B``."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from simnet._engine.kernels.lanes import LANES
from simnet._engine.products import Block, Operator, as_rows, multiply
from simnet._engine.rows import Rows
from simnet._engine.search import Formula, SimilaritySearch
from simnet._runtime.blocks import blas_threads, run_blocks, spans, thread_count, with_progress
from simnet._runtime.memory import require_memory
from simnet._typing import Array
from simnet.errors import check_count, check_number
from simnet.interactions.data import Interactions
from simnet.networks.builder import ARRAY_BYTES_PER_EDGE, NetworkBuilder
from simnet.networks.rule import NetworkRule
from simnet.recommenders.base import Recommender, State
from simnet.recommenders.query import Parts, Query


@dataclass(eq=False, repr=False)
class Popular(Recommender):
    """Scores each item by the number of users who like it."""

    _source: ClassVar[str] = "popular"

    def _score(self, query: Query) -> Block:
        degrees = self.data.links.columns.lengths.astype(np.float64)
        return Rows.from_dense(np.tile(degrees, (query.links.height, 1)))

    def _explain(self, query: Query, item: int) -> list[Parts]:
        fans = self.data.links.columns.row(item)
        return [Parts("user", fans, np.ones(len(fans)))]


@dataclass(eq=False, repr=False)
class _ItemBased(Recommender):
    """Its state is `B`, whose row j holds what liking item j adds to each item's score."""

    def _use(self, data: Interactions, state: State) -> None:
        self._weights = Operator(state["item_weights"])

    def _score(self, query: Query) -> Block:
        return multiply(query.links, self._weights)

    def _explain(self, query: Query, item: int) -> list[Parts]:
        own = query.links.indices
        return [Parts("item", own, self._weights.rows.take(own).column(item))]


@dataclass(eq=False, repr=False, kw_only=True)
class ItemKNN(_ItemBased):
    """An item scores the weights to those of its `k` nearest items that the user likes."""

    similarity: str = "cosine"
    k: int = 100
    power: float | None = None
    idf: float | None = None

    def _check(self) -> None:
        NetworkRule.of(self.settings)

    def _learn(self, data: Interactions) -> State:
        builder = NetworkBuilder(data.links.flipped, NetworkRule.of(self.settings))
        return {"item_weights": builder.build(weighted=True, allow_empty=True).transposed()}

    def edges(self, kind: str, at: Array) -> Rows | None:
        return self._weights.columns.take(at) if kind == "item" else None


@dataclass(eq=False, repr=False, kw_only=True)
class RP3Beta(_ItemBased):
    """Three steps on the bipartite graph, divided by popularity (Paudel et al. 2016).

    ``B[j, i] = k_j^-alpha * k_i^-beta * sum over shared users u of k_u^-alpha``, for the `k`
    largest of each row.
    """

    alpha: float = 1.0
    beta: float = 0.5
    k: int = 100

    def _check(self) -> None:
        self.alpha = check_number("alpha", self.alpha, least=0, most=5)
        self.beta = check_number("beta", self.beta, least=0, most=5)
        self.k = check_count("k", self.k)

    def _learn(self, data: Interactions) -> State:
        size = len(data.items)
        edges = size * min(self.k, size)
        require_memory(ARRAY_BYTES_PER_EDGE * edges, f"{edges:,} item weights", "Lower k.")
        formula = Formula(-self.alpha, own_power=2 * self.alpha, other_power=2 * self.beta)
        shared = (SimilaritySearch(data.links.flipped, formula), self.k)
        blocks = run_blocks(_nearest_items, shared, spans(size, 2 * LANES), "Similarities")
        return {"item_weights": Rows.stack(list(blocks))}


def _nearest_items(shared: tuple[SimilaritySearch, int], span: slice) -> Rows:
    (search, k), items = shared, np.arange(span.start, span.stop)
    return search.nearest(search.links.rows.take(items), items, k=k)


@dataclass(eq=False, repr=False, kw_only=True)
class EASE(_ItemBased):
    """Ridge regression of each item on all the others (Steck 2019). It holds items x items."""

    penalty: float = 500.0

    def _check(self) -> None:
        self.penalty = check_number("penalty", self.penalty, least=1e-3)

    def _learn(self, data: Interactions) -> State:
        size = len(data.items)
        way_out = "Keep fewer items with data.filter(min_item_degree=), or use balanced or itemknn."
        require_memory(8 * size * (size + 2048), f"EASE on {size:,} items", way_out)
        gram, blocks = np.empty((size, size)), spans(size, LANES)
        rows = run_blocks(_gram_rows, Operator.of_links(data.links, np.float32), blocks, "Counting")
        for span, block in zip(blocks, rows, strict=True):
            gram[span] = block
        gram.flat[:: size + 1] += self.penalty
        with blas_threads(thread_count()):
            _invert_in_place(gram)
        gram /= -np.diag(gram)
        np.fill_diagonal(gram, 0)
        return {"item_weights": Rows.from_dense(gram)}


def _gram_rows(links: Operator, span: slice) -> Array:
    return as_rows(multiply(links.columns.take(np.arange(span.start, span.stop)), links)).to_dense()


def _invert_in_place(matrix: Array) -> None:
    """Block Gauss-Jordan, for a positive definite matrix.

    One LAPACK call would hold off Ctrl-C for minutes and show no progress.
    """
    blocks = spans(len(matrix), 512)
    for pivot in with_progress(blocks, len(blocks), "Inverting"):
        inverse = np.linalg.inv(matrix[pivot, pivot])
        matrix[pivot] = inverse @ matrix[pivot]
        matrix[pivot, pivot] = inverse
        for rows in blocks:
            if rows != pivot:
                factors = matrix[rows, pivot].copy()
                matrix[rows, pivot] = 0
                matrix[rows] -= factors @ matrix[pivot]
