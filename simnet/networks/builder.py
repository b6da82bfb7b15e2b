"""Build a network's sparse array, block by block."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from simnet._engine.rows import Links, Rows
from simnet._engine.search import SimilaritySearch, best_entries
from simnet._runtime.blocks import run_blocks, spans
from simnet._runtime.memory import fits, require_memory
from simnet._typing import Array
from simnet.errors import NoEdgeError
from simnet.networks import reuse
from simnet.networks.rule import NetworkRule

# Twelve bytes an entry, held twice while the blocks are joined.
ARRAY_BYTES_PER_EDGE = 24
_SAMPLE_ROWS = 64
_PAIRS_PER_BLOCK = 2**26
# Up to this many rows, sharing the work out costs more than it saves.
_ONE_BLOCK = 384
_CUT_ROWS = 2048


class NetworkBuilder:
    """The network that a rule gives on the rows of `links`, whole or a few rows at a time."""

    def __init__(self, links: Links, rule: NetworkRule) -> None:
        self.links, self.size = links, links.rows.height
        self.rule = rule.settled(self.size)
        self.limit = self.rule.limit(self.size)

    @cached_property
    def search(self) -> SimilaritySearch:
        return SimilaritySearch(self.links, self.rule.formula)

    def neighbors(self, queries: Rows, selves: Array | None = None) -> Rows:
        """The similarities that these rows of links keep. Newcomers have no `selves`."""
        threshold, self_loops = self.rule.threshold, bool(self.rule.self_loops)
        return self.search.nearest(
            queries, selves, k=self.limit, threshold=threshold, self_loops=self_loops
        )

    def rows(self, positions: Array) -> Rows:
        """The similarities that these members keep."""
        return self.neighbors(self.links.rows.take(positions), positions)

    def weighted(self, similarities: Rows) -> Rows:
        return similarities.with_data(self.rule.weights(similarities.data))

    def sample(self, most: int) -> Rows:
        """The similarities that up to `most` evenly spaced members keep."""
        return self.rows(np.unique(np.linspace(0, self.size - 1, most).astype(np.int64)))

    def require_room(self, bytes_per_edge: float, what: str = "This network") -> None:
        """Refuse a network that will not fit, judging by a sample of its rows."""
        if fits(bytes_per_edge * self.size * min(self.limit or self.size, self.size)):
            return
        edges = self.size * float(self.sample(_SAMPLE_ROWS).lengths.mean())
        way_out = (
            "Prune it with a smaller k or fraction or a higher threshold, or sample the users."
        )
        if bytes_per_edge > 4 * ARRAY_BYTES_PER_EDGE:
            way_out += " user_adjacency, neighborhood and the named methods build no whole graph."
        require_memory(bytes_per_edge * edges, f"{what}, of about {edges:,.0f} edges,", way_out)

    def _blocks(self) -> list[slice]:
        if self.size <= _ONE_BLOCK:
            return [slice(0, self.size)]
        return spans(self.size, int(np.clip(_PAIRS_PER_BLOCK // self.size, 64, 256)))

    def build(self, *, weighted: bool = False, allow_empty: bool = False) -> Rows:
        """Every row's similarities, or with `weighted` its weights."""
        if not reuse.is_reusing():
            network = self._compute(weighted)
        else:
            network = self._reuse()
            network = self.weighted(network) if weighted else network
        loops = np.count_nonzero(self.links.rows.lengths) if self.rule.self_loops else 0
        if network.size == loops and not allow_empty:
            raise self.no_edge_error()
        return network

    def _compute(self, weighted: bool) -> Rows:
        self.require_room(ARRAY_BYTES_PER_EDGE)
        shared = (self, self.search, weighted)  # the search is made once, before threads start
        return Rows.stack(list(run_blocks(_build_block, shared, self._blocks(), "Similarities")))

    def _covers(self, other: NetworkBuilder) -> bool:
        """Whether this network has every edge of the `other`, with the same similarity."""
        own, theirs = self.rule, other.rule
        return (
            (own.formula, own.self_loops) == (theirs.formula, theirs.self_loops)
            and (self.limit or self.size) >= (other.limit or other.size)
            and (own.threshold or 0) <= (theirs.threshold or 0)
        )

    def _reuse(self) -> Rows:
        """The similarities, cut from the last ones that were kept if those cover them."""
        last: tuple[NetworkBuilder, Rows] | None = reuse.recall(self.links, "similarities")
        if last is None or not last[0]._covers(self):
            del last  # before the next takes its room
            similarities = self._compute(weighted=False)
        elif self._covers(last[0]):
            similarities = last[1]
        else:
            blocks = spans(self.size, _CUT_ROWS)
            similarities = Rows.stack(
                list(run_blocks(_cut_block, (self, last[1]), blocks, "Pruning"))
            )
        reuse.keep(self.links, "similarities", (self, similarities))
        return similarities

    def highest(self) -> Array:
        """The similarity of each member to their nearest, for those who have any."""
        best = replace(self.rule, k=1, fraction=None, threshold=None, self_loops=False)
        return NetworkBuilder(self.links, best).build(allow_empty=True).data

    def no_edge_error(self) -> NoEdgeError:
        """The error for a rule that leaves no edge, with the range of the similarity."""
        highest = self.highest()
        if not len(highest):
            return NoEdgeError("The network has no edge: no two users share an item.")
        return NoEdgeError(
            f"threshold={self.rule.threshold:g} leaves no edge: {self.rule.similarity} "
            f"similarity here ranges from 0 to {highest.max():.3g}, and half of the nearest "
            f"neighbours are above {np.median(highest):.3g}. Give a lower threshold, or k."
        )


def _build_block(shared: tuple[NetworkBuilder, SimilaritySearch, bool], span: slice) -> Rows:
    builder, _, weighted = shared
    similarities = builder.rows(np.arange(span.start, span.stop))
    return builder.weighted(similarities) if weighted else similarities


def _cut_block(shared: tuple[NetworkBuilder, Rows], span: slice) -> Rows:
    builder, similarities = shared
    rows = similarities.take(np.arange(span.start, span.stop))
    return rows.keep(best_entries(rows, builder.limit, builder.rule.threshold, span.start))
