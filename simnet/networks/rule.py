"""How a network is built: a similarity, and the rules that prune it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from simnet._engine.search import SIMILARITIES, Formula
from simnet._typing import Array
from simnet.errors import NoEdgeError, ParameterError, check_choice, check_count, check_number

_LIU_LAMBDA = -1.0


@dataclass(kw_only=True)
class NetworkRule:
    """The settings of a similarity network. The rules combine.

    Attributes
    ----------
    similarity
        ``"cosine"``, ``"jaccard"``, ``"sorensen"``, ``"diffusion"`` or ``"degree"``.
    k, fraction
        Each user keeps their `k`, or ``floor(fraction * users)``, nearest others (Gan's lambda).
    threshold
        Only similarities of at least this make edges (Gan's delta).
    power
        An edge's weight is its similarity to this power (Gan's beta).
    self_loops
        Adds an edge from each user to themselves, on top of their neighbours.
    idf
        For ``"cosine"``: an item that k users like counts ``k ** -idf``.
    lam
        For ``"degree"``: Liu's lambda, -1 by default.
    """

    similarity: str = "cosine"
    k: int | None = None
    fraction: float | None = None
    threshold: float | None = None
    power: float | None = None
    self_loops: bool = False
    idf: float | None = None
    lam: float | None = None

    def __post_init__(self) -> None:
        check_choice("similarity", self.similarity, SIMILARITIES)
        check_choice("self_loops", self.self_loops, (True, False))
        if self.k is not None:
            self.k = check_count("k", self.k)
            if self.fraction is not None:
                raise ParameterError("Give k or fraction, not both.")
        bounds: dict[str, dict[str, float]] = {
            "fraction": {"above": 0, "most": 1},
            "threshold": {"least": 0},
            "power": {"above": 0},
            "idf": {"least": 0, "most": 5},
            "lam": {"least": -5, "most": 5},
        }
        for name, bound in bounds.items():
            if (value := getattr(self, name)) is not None:
                setattr(self, name, check_number(name, value, **bound))
        for name, owner in (("idf", "cosine"), ("lam", "degree")):
            if getattr(self, name) is not None and self.similarity != owner:
                raise ParameterError(f"{name} needs similarity={owner!r}, not {self.similarity!r}.")

    @staticmethod
    def of(settings: Mapping[str, Any]) -> NetworkRule:
        """The rule among `settings`, such as a graph's attributes. Other keys are ignored."""
        return NetworkRule(**{name: settings[name] for name in RULE_NAMES if name in settings})

    @staticmethod
    def from_keywords(**settings: Any) -> NetworkRule:
        """The rule that a user typed. An unknown name is an error that lists the known ones."""
        for name in settings:
            check_choice("network setting", name, RULE_NAMES)
        return NetworkRule(**settings)

    @property
    def formula(self) -> Formula:
        lam = _LIU_LAMBDA if self.lam is None else self.lam
        return SIMILARITIES[self.similarity](self.idf or 0.0, lam)

    @property
    def keeps_nearest(self) -> bool:
        return self.k is not None or self.fraction not in (None, 1)

    @property
    def prunes(self) -> bool:
        return self.keeps_nearest or bool(self.threshold)

    @property
    def directed(self) -> bool:
        return self.keeps_nearest or not self.formula.symmetric

    def settled(self, size: int) -> NetworkRule:
        """This rule for `size` users. With no rule given, k is the root of that, from 10 to 100."""
        if (self.k, self.fraction, self.threshold, self.power) == (None,) * 4:
            return replace(self, k=min(max(round(math.sqrt(size)), 10), 100))
        return self

    def limit(self, size: int) -> int | None:
        """The most neighbours that one of `size` users keeps."""
        if self.fraction is None:
            return self.k
        limit = math.floor(self.fraction * size + 1e-9)  # 0.29 * 100 is just under 29
        if not limit:
            raise NoEdgeError(
                f"fraction={self.fraction:g} of {size:,} leaves no neighbour. "
                f"Give a fraction of at least {math.ceil(1e4 / size) / 1e4:g}, or k."
            )
        return limit

    def weights(self, similarities: Array) -> Array:
        """The weights of edges with these similarities."""
        if self.power in (None, 1):
            return similarities
        with np.errstate(over="ignore", under="ignore"):
            weights: Array = similarities**self.power
        if (
            len(weights)
            and not np.finfo(np.float64).tiny <= weights.min() <= weights.max() < np.inf
        ):
            raise ParameterError(
                f"power={self.power:g} takes similarities from {similarities.min():.3g} to "
                f"{similarities.max():.3g} out of the range of floats. Give a lower power."
            )
        return weights

    def record(self) -> dict[str, Any]:
        """The settings that are in use, as a graph's attributes hold them."""
        return {name: getattr(self, name) for name in RULE_NAMES if getattr(self, name) is not None}


RULE_NAMES = tuple(field.name for field in fields(NetworkRule))
