"""RP3beta: three steps on the bipartite graph, divided by popularity."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from simnet._engine.formula import SharedOverRoot
from simnet._engine.products import Operator
from simnet._engine.rows import Rows
from simnet._engine.search import SimilaritySearch
from simnet._runtime.blocks import run_blocks, spans
from simnet._runtime.memory import require_memory
from simnet._typing import Array
from simnet.errors import check_count, check_number
from simnet.interactions.data import Interactions
from simnet.networks.builder import ARRAY_BYTES_PER_EDGE
from simnet.recommenders.base import Recommender
from simnet.recommenders.fitted import Fitted, Stored, Training
from simnet.recommenders.item_weights import FittedItemWeights
from simnet.recommenders.settings import NEIGHBOR_COUNTS, SearchSpace, evenly_spaced

_ITEMS_PER_BLOCK = 128


@dataclass(eq=False, repr=False, kw_only=True)
class RP3Beta(Recommender):
    """Score an item by three steps from the user, through their items and those items' fans.

    Liking item j adds ``k_j^-alpha * k_i^-beta * sum over shared fans u of k_u^-alpha`` to i.

    Parameters
    ----------
    alpha : float, default 1
        The power of each step's probability.
    beta : float, default 0.5
        How strongly popular items are held back.
    k : int, default 100
        Each item adds to this many others.

    References
    ----------
    .. [1] B. Paudel, F. Christoffel, C. Newell and A. Bernstein, "Updatable, Accurate, Diverse,
       and Scalable Recommendations for Interactive Applications", ACM TiiS 7(1), 2016.

    Examples
    --------
    >>> import simnet as sn
    >>> len(sn.method("rp3beta", beta=0.3).fit(sn.datasets.sample()).recommend(42))
    10
    """

    alpha: float = 1.0
    beta: float = 0.5
    k: int = 100

    def _check(self) -> None:
        self.alpha = check_number("alpha", self.alpha, least=0, most=5)
        self.beta = check_number("beta", self.beta, least=0, most=5)
        self.k = check_count("k", self.k)

    def _search_space(self, data: Interactions) -> SearchSpace:
        alphas = evenly_spaced(0, 1.5, 16)
        return {"alpha": alphas, "beta": evenly_spaced(0, 1, 21), "k": NEIGHBOR_COUNTS}

    def _learn(self, training: Training) -> Fitted:
        data = training.data
        items = len(data.items)
        edges = items * min(self.k, items)
        require_memory(ARRAY_BYTES_PER_EDGE * edges, f"{edges:,} item weights", "Lower k.")
        search = SimilaritySearch(data.links.flipped, _TwoSteps(self.alpha, self.beta))
        blocks = spans(items, _ITEMS_PER_BLOCK)
        rows = run_blocks(_nearest_items, (search, self.k), blocks, "Similarities")
        return FittedItemWeights(data, Operator(Rows.stack(list(rows))))

    def _restore(self, data: Interactions, stored: Stored) -> Fitted:
        return FittedItemWeights(data, Operator(stored["item_weights"]))


@dataclass(frozen=True)
class _TwoSteps(SharedOverRoot):
    """The weight from item to item. Here the things that are shared are users."""

    alpha: float
    beta: float
    symmetric = False

    def item_weight(self, k_i: Array) -> Array:
        return k_i**-self.alpha

    def own_term(self, k_u: Array) -> Array:
        return k_u ** (2 * self.alpha)

    def other_term(self, k_v: Array) -> Array:
        return k_v ** (2 * self.beta)


def _nearest_items(shared: tuple[SimilaritySearch, int], span: slice) -> Rows:
    search, k = shared
    items = np.arange(span.start, span.stop)
    return search.nearest(search.links.rows.take(items), items, k=k)
