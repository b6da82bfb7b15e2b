"""What chance would give: a statistic again and again, after nodes have swapped their values.

Active users resemble each other in almost any similarity network, so whatever goes with activity
would seem to matter. Values are therefore swapped only between nodes of about the same activity.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from simnet._runtime.blocks import run_blocks, spans
from simnet._typing import Array
from simnet.analysis.attribute_values import ACTIVITY, Attribute, activity_of, read_attribute
from simnet.errors import check_count
from simnet.networks.network import Network

# Gets ``donors``: in shuffle s, node u has the value of node ``donors[u, s]``. Its result has a
# row for each shuffle.
Statistic = Callable[[Array], Array]

# A larger stratum holds activity less closely. In a smaller one, many nodes keep their own value.
_STRATUM = 10
_VALUES_PER_BLOCK = 2**21
# A shuffle this close to the real value differs from it only by rounding.
_TIE = 1e-10
_TIE_AT_ZERO = 1e-14


class Chance(NamedTuple):
    """A statistic beside its shuffles. Each field has the statistic's shape."""

    value: Array
    chance: Array
    chance_sd: Array
    z: Array
    p_value: Array


def ratio(numerator: Array, denominator: Array) -> Array:
    """The quotient, or NaN where the denominator is not above 0."""
    return np.asarray(numerator / np.where(denominator > 0, denominator, np.nan))


def number_strata(numbers: Array) -> Array:
    """A stratum for each node: a run of about ten in ascending order. Ties stay together."""
    least = min(_STRATUM, max(math.isqrt(len(numbers)), 2))
    _, rank, counts = np.unique(numbers, return_inverse=True, return_counts=True)
    stratum_of_rank = np.empty(len(counts), np.int64)
    stratum = 0
    filled = 0
    # From the top, where values lie furthest apart. A remainder at the bottom joins the last.
    for at in reversed(range(len(counts))):
        if filled >= least:
            stratum += 1
            filled = 0
        stratum_of_rank[at] = stratum
        filled += counts[at]
    last = stratum if filled >= least else stratum - 1
    return np.minimum(stratum_of_rank, last)[rank]


def shuffles_for_table(network: Network, asked: int | None) -> int:
    """More by default where they are cheap: only a very small p-value survives a correction."""
    if asked is not None:
        return asked
    return 4_999 if len(network.ids) <= 5_000 else 999


@dataclass(frozen=True)
class Shuffles:
    """How many shuffles to make, from which seed, and what they hold fixed."""

    count: int
    seed: int
    held: Attribute | None = None

    def __post_init__(self) -> None:
        check_count("shuffles", self.count, 2)
        check_count("seed", self.seed, 0)

    @classmethod
    def holding(cls, network: Network, hold: str | None, count: int, seed: int) -> Shuffles:
        """Shuffles that hold the node attribute `hold` fixed."""
        if hold is None:
            return cls(count, seed)
        held = activity_of(network) if hold == ACTIVITY else read_attribute(network, hold)
        return cls(count, seed, held)

    def held_for(self, attribute: Attribute) -> Attribute | None:
        """What is held while `attribute` is shuffled, which cannot be that attribute itself."""
        return None if self.held is None or self.held.name == attribute.name else self.held

    def _strata(self, attribute: Attribute) -> Array:
        # The nodes that lack the held value are a stratum of their own.
        strata = np.full(len(attribute.rows), -2)
        held = self.held_for(attribute)
        if held is None:
            return strata
        values = held.only(np.isin(held.rows, attribute.rows)).values
        if held.kind == "number":
            values = number_strata(values)
        elif held.kind == "tags":
            sets = [values.indices[start:stop].tobytes() for start, stop in pairwise(values.indptr)]
            values = np.unique(np.array(sets, object), return_inverse=True)[1]
        strata[np.isin(attribute.rows, held.rows)] = values
        return strata

    def test(self, statistic: Statistic, attribute: Attribute) -> Chance:
        """Compare a statistic of the nodes that have `attribute` with its shuffles."""
        strata = self._strata(attribute)
        order = np.argsort(strata, kind="stable").astype(np.int32)
        starts = np.flatnonzero(np.diff(strata[order])) + 1
        value = statistic(np.arange(len(order))[:, None])[0]
        block_size = int(np.clip(_VALUES_PER_BLOCK // max(len(order), value.size, 1), 8, 128))
        job = _Job(statistic, value, order, starts, self.seed)
        blocks = run_blocks(_shuffle_block, job, spans(self.count, block_size), "Shuffles")
        valid, total, squares, at_least, at_most = sum(blocks, np.zeros((5, *value.shape)))
        offset = ratio(total, valid)
        deviation = np.sqrt(ratio(np.maximum(squares - total * offset, 0), valid - 1))
        # The real value counts as one of the shuffles, so that no p-value is 0.
        tail = (np.minimum(at_least, at_most) + 1) / (valid + 1)
        return Chance(
            value=value,
            chance=value + offset,
            chance_sd=deviation,
            z=ratio(-offset, deviation),
            p_value=np.where(np.isnan(value), np.nan, np.minimum(2 * tail, 1)),
        )


class _Job(NamedTuple):
    statistic: Statistic
    value: Array
    order: Array  # the nodes, stratum by stratum
    starts: Array  # where each stratum but the first starts in `order`
    seed: int


def _shuffle_block(job: _Job, span: slice) -> Array:
    """Sums over some shuffles, which is all that is kept of them."""
    random = np.random.default_rng([job.seed, span.start])
    shuffled = np.tile(job.order, (span.stop - span.start, 1))
    for stratum in np.split(shuffled, job.starts, axis=1):
        random.permuted(stratum, axis=1, out=stratum)
    donors = np.empty(shuffled.shape[::-1], np.int32)
    donors[job.order] = shuffled.T
    offsets = job.statistic(donors) - job.value
    offsets[np.abs(offsets) <= _TIE * np.abs(job.value) + _TIE_AT_ZERO] = 0
    is_valid = ~np.isnan(offsets)
    counted = np.where(is_valid, offsets, 0)
    terms = (is_valid, counted, counted**2, offsets >= 0, offsets <= 0)
    return np.stack([term.sum(axis=0) for term in terms])


def q_values(p_values: Array) -> Array:
    """Benjamini and Hochberg's adjustment of a table's p-values. NaN is no test."""
    from scipy.stats import false_discovery_control

    adjusted = np.full(len(p_values), np.nan)
    is_test = ~np.isnan(p_values)
    adjusted[is_test] = false_discovery_control(p_values[is_test])
    return adjusted
