"""The null models of backbones: how likely two users are to share this many items by chance."""

from __future__ import annotations

import numpy as np
from scipy.special import gammainc, ndtr, xlog1py

from simnet._engine.kernels import statistics
from simnet._engine.rows import offsets
from simnet._runtime.blocks import run_blocks
from simnet._typing import Array
from simnet.networks.backbones_overlaps import Overlaps, Pairs
from simnet.networks.backbones_sdsm import link_chances

NULLS = ("sdsm", "hypergeometric", "disparity")
TAILS = ("poisson", "normal")


class NullModel:
    """Gives each pair of a block its p-value."""

    def __init__(self, overlaps: Overlaps) -> None:
        self.overlaps = overlaps

    def p_values(self, pairs: Pairs) -> Array:
        raise NotImplementedError


class _ByDegree(NullModel):
    """A model that knows only the two degrees, so that many pairs share one p-value."""

    def __init__(self, overlaps: Overlaps) -> None:
        super().__init__(overlaps)
        # A case is the other user's class and a number of shared items, from 0 to their degree.
        self._class_starts = offsets(overlaps.users.degrees + 1)
        self._user_starts = self._class_starts[overlaps.class_of]

    def p_values(self, pairs: Pairs) -> Array:
        case_of_pair = self._user_starts.take(pairs.others) + pairs.shared
        occurs = np.zeros(self._class_starts[pairs.degree_class + 1], bool)
        occurs[case_of_pair] = True
        cases = np.flatnonzero(occurs)
        other_classes = np.searchsorted(self._class_starts, cases, "right") - 1
        shared = (cases - self._class_starts[other_classes]).astype(np.float64)
        p_values = np.empty(len(occurs))
        p_values[cases] = self.at_least(shared, pairs.degree_class, other_classes)
        return p_values.take(case_of_pair)

    def at_least(self, shared: Array, own_class: int, other_classes: Array) -> Array:
        """The chance of sharing so many items or more. No other class is above `own_class`."""
        raise NotImplementedError


class Hypergeometric(_ByDegree):
    """Each user picks their number of items, and every item is as likely as any other."""

    def at_least(self, shared: Array, own_class: int, other_classes: Array) -> Array:
        degrees = self.overlaps.users.degrees.astype(np.float64)
        items = float(self.overlaps.links.width)
        tails = np.empty(len(shared))
        statistics.hypergeometric_tails(
            items, degrees[own_class], degrees[other_classes], shared, tails
        )
        return tails


class DegreeSequence(_ByDegree):
    """Links are independent, with chances that give users and items their degrees on average."""

    def __init__(self, overlaps: Overlaps, tail: str) -> None:
        super().__init__(overlaps)
        self.tail = tail
        self.chances = link_chances(overlaps.users, overlaps.items)

    def at_least(self, shared: Array, own_class: int, other_classes: Array) -> Array:
        own = self.chances[own_class]
        others = self.chances[: own_class + 1]
        items = self.overlaps.items.sizes.astype(np.float64)
        # einsum, unlike BLAS, starts no threads inside a block.
        mean = np.einsum("ci,i->c", others, own * items)[other_classes]
        if self.tail == "poisson":
            return np.asarray(gammainc(shared, mean))  # P(Poisson(mean) >= shared)
        both = others * own
        spread = both * (1 - both)
        variance = np.einsum("ci,i->c", spread, items)
        third_moment = np.einsum("ci,ci,i->c", spread, 1 - 2 * both, items)
        return _normal_tail(shared, mean, variance[other_classes], third_moment[other_classes])


def _normal_tail(shared: Array, mean: Array, variance: Array, third_moment: Array) -> Array:
    """The normal tail, corrected for whole numbers and for skew."""
    # With no variance the degrees force what the two share: z is far below 0, and the tail is 1.
    deviation = np.sqrt(np.maximum(variance, 1e-30))
    z = (shared - 0.5 - mean) / deviation
    skew = third_moment / deviation**3
    density = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    return np.asarray(np.clip(ndtr(-z) - skew * (1 - z**2) * density / 6, 0, 1))


def disparity(weights: Array, strengths: Array, degrees: Array) -> Array:
    """``(1 - weight / strength) ** (degree - 1)``: the chance of so large a share of a node's
    strength, if that were cut among its edges at random."""
    return np.asarray(np.exp(xlog1py(degrees - 1, -np.minimum(weights / strengths, 1))))


class Disparity(NullModel):
    """The disparity filter, on the network whose weights are the numbers of shared items."""

    def __init__(self, overlaps: Overlaps) -> None:
        super().__init__(overlaps)
        self.neighbors = np.zeros(overlaps.size)
        for counts in run_blocks(_count_neighbors, overlaps, overlaps.blocks(), "Neighbours"):
            self.neighbors[: len(counts)] += counts

    def p_values(self, pairs: Pairs) -> Array:
        first, second = (
            disparity(pairs.shared, self.overlaps.strengths.take(end), self.neighbors.take(end))
            for end in (pairs.users, pairs.others)
        )
        return np.asarray(np.minimum(first, second))


def _count_neighbors(overlaps: Overlaps, block: Array) -> Array:
    pairs = overlaps.pairs(block)
    return np.bincount(np.concatenate([pairs.users, pairs.others]))


def null_model(overlaps: Overlaps, null: str, tail: str) -> NullModel:
    """The model that one of `NULLS` names, fitted."""
    if null == "sdsm":
        return DegreeSequence(overlaps, tail)
    return Hypergeometric(overlaps) if null == "hypergeometric" else Disparity(overlaps)
