"""Build the network that a rule gives on some data, block by block."""

from __future__ import annotations

from copy import copy
from dataclasses import replace
from functools import cached_property

import numpy as np

from simnet._engine.formula import Formula
from simnet._engine.pruning import best_entries
from simnet._engine.rows import Rows
from simnet._engine.search import SimilaritySearch
from simnet._engine.shortlist import ShortlistSearch, shortlist_search
from simnet._runtime.blocks import run_blocks, spans, ticking
from simnet._runtime.memory import fits, require_memory
from simnet._typing import Array
from simnet.errors import NoEdgeError
from simnet.interactions.data import Interactions
from simnet.networks.convert import GRAPH_BYTES_PER_EDGE
from simnet.networks.function_search import FunctionSearch
from simnet.networks.network import Network
from simnet.networks.rule import (
    NetworkRule,
    edge_weights,
    formula_of,
    keeps_nearest,
    most_neighbors,
    rule_record,
    with_default_k,
)
from simnet.networks.shared_work import NO_SHARING, SharedWork
from simnet.networks.sides import ids_of, links_of

# Twelve bytes an entry, held twice while the blocks are joined.
ARRAY_BYTES_PER_EDGE = 24
_SAMPLE_ROWS = 64
_PAIRS_PER_BLOCK = 2**26
# Up to this many rows, sharing the work out costs more than it saves.
_ONE_BLOCK = 384
_FEWEST_TALL_BLOCKS = 48
_SHORTLISTED_ROWS = 2048
_MOST_SHORTLISTED_BLOCKS = 200
# What a shortlist must find of the nearest's similarity. One user advises about as well as another
# who is nearly as near, but an item's few best neighbours have no stand-ins.
_LEAST_SHARE_FOUND = {"user": 0.97, "item": 0.995}
_CUT_ROWS = 2048


class NetworkBuilder:
    """The network of a rule on the users or the items of `data`, whole or a few rows at a time.

    With `may_shortlist`, a rule that only keeps the k nearest may miss some of them on large data.
    """

    def __init__(
        self, data: Interactions, kind: str, rule: NetworkRule, *, may_shortlist: bool = False
    ) -> None:
        self._may_shortlist = may_shortlist
        self.kind = kind
        self.ids = ids_of(data, kind)
        self.links = links_of(data, kind)
        self.size = len(self.ids)
        self.rule = with_default_k(rule, self.size)
        self.formula = formula_of(rule)
        self.k = most_neighbors(self.rule, self.size)

    @cached_property
    def search(self) -> SimilaritySearch | FunctionSearch:
        """Made on first use: a model needs it only for newcomers."""
        if isinstance(self.formula, Formula):
            return SimilaritySearch(self.links, self.formula)
        return FunctionSearch(self.links, self.formula)

    @cached_property
    def shortlist(self) -> ShortlistSearch | None:
        """The search that stands in for the exact one, if any does."""
        if self._may_shortlist and self.k and isinstance(self.search, SimilaritySearch):
            with ticking("Preparing the search"):
                return shortlist_search(self.search, self.k, _LEAST_SHARE_FOUND[self.kind])
        return None

    def _prepare(self) -> None:
        """Make the searches once, before the blocks are shared out."""
        _ = self.search
        _ = self.shortlist

    def nearest(self, links: Rows, selves: Array | None = None) -> Rows:
        """The similarities that these rows of links keep. Newcomers have no `selves`."""
        rule = self.rule
        return self.search.nearest(
            links, selves, k=self.k, threshold=rule.threshold, self_loops=bool(rule.self_loops)
        )

    def rows(self, positions: Array) -> Rows:
        """The similarities that the members at these positions keep."""
        if self.shortlist is not None:
            return self.shortlist.rows(positions)
        return self.nearest(self.links.rows.take(positions), positions)

    def rows_in_blocks(self, positions: Array) -> Rows:
        """`rows`, for many members."""
        blocks = [positions[span] for span in spans(len(positions), self._block_height())]
        self._prepare()
        parts = list(run_blocks(NetworkBuilder.rows, self, blocks, "Similarities"))
        return Rows.stack(parts or [Rows.empty(0, self.size)])

    def _block_height(self) -> int:
        if self.size <= _ONE_BLOCK:
            return self.size
        if self.shortlist is not None:
            # Each block has working arrays for all rows, so more rows call for larger blocks.
            return max(_SHORTLISTED_ROWS, self.size // _MOST_SHORTLISTED_BLOCKS)
        # Large blocks hold the GIL less, but there must be enough of them for every thread.
        tallest = int(np.clip(self.size // _FEWEST_TALL_BLOCKS, 256, 1024))
        return int(np.clip(_PAIRS_PER_BLOCK // self.size, 64, tallest))

    def sample(self, most: int) -> Rows:
        """The similarities that up to `most` evenly spaced members keep."""
        return self.rows(np.unique(np.linspace(0, self.size - 1, most).astype(np.int64)))

    def split_by_item(self, first: int, second: int, shared: Array) -> Array:
        """The similarity of two members, split among the `shared` columns by their weights."""
        pair = Rows.one_each(np.array([second]), self.size)
        (similarity,) = self.search.between(self.links.rows.take(np.array([first])), pair)
        weights = np.ones(len(shared))
        if isinstance(self.formula, Formula):
            weights = self.formula.item_weight(self.links.columns.lengths[shared].astype(float))
        return np.asarray(similarity * weights / weights.sum())

    def weighted(self, similarities: Rows) -> Rows:
        """The weights of edges with these similarities."""
        return similarities.with_data(edge_weights(self.rule, similarities.data))

    def weights(self, work: SharedWork = NO_SHARING, *, allow_empty: bool = False) -> Rows:
        """Every row's weights."""
        if work.capacity:
            weights = self.weighted(self._cut_or_computed(work))
        else:
            weights = self._computed(weighted=True)
        if not allow_empty:
            self._require_an_edge(weights)
        return weights

    def network(self) -> Network:
        """The whole network with its similarities, unless its graph would not fit."""
        self.require_room(self._graph_bytes_per_entry(), "This graph")
        similarities = self._computed(weighted=False)
        self._require_an_edge(similarities)
        return self._with_similarities(similarities)

    def neighborhood(self, center: int) -> Network:
        """The neighbourhood of the member at `center`. Only its own rows are computed."""
        members = np.union1d([center], self.rows(np.array([center])).indices)
        self.require_room(self._graph_bytes_per_entry(), "This neighbourhood", members)
        similarities = self._computed(weighted=False, members=members)
        network = self._with_similarities(similarities.spread(members, self.size))
        return network.neighborhood(center)

    def as_network(self, weights: Rows) -> Network:
        """The network that has these weights, with the rule on record."""
        is_symmetric = isinstance(self.formula, Formula) and self.formula.symmetric
        directed = keeps_nearest(self.rule) or not is_symmetric
        record = rule_record(self.rule) | {"kind": self.kind}
        network = Network(self.ids, weights.to_csr(), directed, record)
        return self._undirected_if_symmetric(network)

    def _with_similarities(self, similarities: Rows) -> Network:
        network = self.as_network(self.weighted(similarities))
        return replace(network, edge_attributes={"similarity": similarities.data})

    def _undirected_if_symmetric(self, network: Network) -> Network:
        """Whether a function is symmetric shows only in its results."""
        if isinstance(self.formula, Formula) or keeps_nearest(self.rule):
            return network
        weights = network.weights
        excess = abs(weights - weights.T) - 1e-12 * weights
        return replace(network, directed=bool((excess.data > 0).any()))

    def _graph_bytes_per_entry(self) -> float:
        # An undirected edge is two entries of the adjacency.
        return GRAPH_BYTES_PER_EDGE * (1 if keeps_nearest(self.rule) else 0.6)

    def require_room(
        self, bytes_per_edge: float, what: str = "This network", members: Array | None = None
    ) -> None:
        """Refuse a network, or its part among `members`, if a sample says that it will not fit."""
        size = self.size if members is None else len(members)
        if fits(bytes_per_edge * size * min(self.k or self.size, self.size)):
            return
        if members is None:
            sample = self.sample(_SAMPLE_ROWS)
        else:
            sample = self.rows(members[:: size // _SAMPLE_ROWS + 1])
            sample = sample.keep(np.isin(sample.indices, members))
        edges = size * float(sample.lengths.mean())
        way_out = (
            "Prune it with a smaller k or fraction or a higher threshold, or sample the users."
        )
        if members is None and bytes_per_edge > 4 * ARRAY_BYTES_PER_EDGE:
            way_out += " user_adjacency, neighborhood and the named methods build no whole graph."
        require_memory(bytes_per_edge * edges, f"{what}, of about {edges:,.0f} edges,", way_out)

    def _computed(self, *, weighted: bool, members: Array | None = None) -> Rows:
        """Every row; or the rows of `members`, with only their edges to each other."""
        if members is None:
            self.require_room(ARRAY_BYTES_PER_EDGE)
        count = self.size if members is None else len(members)
        blocks = spans(count, self._block_height())
        self._prepare()
        shared = (self, weighted, members)
        return Rows.stack(list(run_blocks(_build_block, shared, blocks, "Similarities")))

    def _covers(self, other: NetworkBuilder) -> bool:
        """Whether this network has every edge of the `other`, with the same similarity."""
        if self.shortlist is not None or other.shortlist is not None:
            return self.rule == other.rule and self._may_shortlist == other._may_shortlist
        return (
            self.formula == other.formula
            and self.rule.self_loops == other.rule.self_loops
            and (self.k or self.size) >= (other.k or other.size)
            and (self.rule.threshold or 0) <= (other.rule.threshold or 0)
        )

    def _cut_or_computed(self, work: SharedWork) -> Rows:
        """The similarities, cut from those that the last fit left if those cover them."""
        name = ("similarities", self.kind)
        last: tuple[NetworkBuilder, Rows] | None = work.take(name)
        if last is None or not last[0]._covers(self):
            del last  # before the next takes its room
            similarities = self._computed(weighted=False)
        elif self._covers(last[0]):
            similarities = last[1]
        else:
            blocks = spans(self.size, _CUT_ROWS)
            parts = run_blocks(_cut_block, (self, last[1]), blocks, "Pruning")
            similarities = Rows.stack(list(parts))
        work.keep(name, (self, similarities))
        return similarities

    def highest(self) -> Array:
        """The similarity of each member to their nearest, for those who have any."""
        nearest_only = copy(self)
        nearest_only.rule = replace(self.rule, threshold=None, self_loops=False)
        nearest_only.k = 1
        return nearest_only.rows_in_blocks(np.arange(self.size)).data

    def _require_an_edge(self, edges: Rows) -> None:
        loops = np.count_nonzero(self.links.rows.lengths) if self.rule.self_loops else 0
        if edges.size <= loops and (edges.indices == edges.row_numbers()).all():
            raise self.no_edge_error()

    def no_edge_error(self) -> NoEdgeError:
        """The error for a rule that leaves no edge, with the range of the similarity."""
        highest = self.highest()
        name = rule_record(self.rule)["similarity"]
        if len(highest):
            return NoEdgeError(
                f"threshold={self.rule.threshold:g} leaves no edge: {name} "
                f"similarity here ranges from 0 to {highest.max():.3g}, and half of the nearest "
                f"neighbours are above {np.median(highest):.3g}. Give a lower threshold, or k."
            )
        if not isinstance(self.formula, Formula):
            return NoEdgeError(f"The network has no edge: {name} is above 0 for no pair.")
        cause = "no two users share an item" if self.kind == "user" else "no two items share a fan"
        return NoEdgeError(f"The network has no edge: {cause}.")


def _build_block(shared: tuple[NetworkBuilder, bool, Array | None], span: slice) -> Rows:
    builder, weighted, members = shared
    if members is None:
        similarities = builder.rows(np.arange(span.start, span.stop))
    else:
        similarities = builder.rows(members[span])
        similarities = similarities.keep(np.isin(similarities.indices, members, kind="table"))
    return builder.weighted(similarities) if weighted else similarities


def _cut_block(shared: tuple[NetworkBuilder, Rows], span: slice) -> Rows:
    builder, similarities = shared
    rows = similarities.take(np.arange(span.start, span.stop))
    return rows.keep(best_entries(rows, builder.k, builder.rule.threshold, span.start))
