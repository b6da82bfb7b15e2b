"""How a network is built: a similarity, and the rules that prune it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from simnet._engine.formula import Formula
from simnet._typing import Array
from simnet.errors import NoEdgeError, ParameterError, check_choice, check_count, check_number
from simnet.networks.function_search import function_name
from simnet.networks.similarities import SIMILARITIES, Similarity, SimilarityFunction

PRUNING_NAMES = ("k", "fraction", "threshold", "power")
_BOUNDS: dict[str, dict[str, float]] = {
    "fraction": {"above": 0, "most": 1},
    "threshold": {"least": 0},
    "power": {"above": 0},
    "idf": {"least": 0, "most": 5},
    "lam": {"least": -5, "most": 5},
}
# The settings that belong to one similarity, and its name.
_SIMILARITY_SETTINGS = {"idf": "cosine", "lam": "degree"}


@dataclass(kw_only=True)
class NetworkRule:
    """The settings of a similarity network. The rules combine.

    Parameters
    ----------
    similarity : str or callable, default "cosine"
        "cosine", "jaccard", "sorensen", "diffusion" or "degree"; or a function, as in
        `user_network`.
    k : int, optional
        Each user keeps this many nearest others.
    fraction : float, optional
        Each user keeps their ``floor(fraction * users)`` nearest others (Gan's lambda).
    threshold : float, optional
        Only similarities of at least this make edges (Gan's delta).
    power : float, optional
        An edge's weight is its similarity to this power (Gan's beta).
    self_loops : bool, default False
        Adds an edge from each user to themselves, on top of their neighbours.
    idf : float, optional
        For "cosine": an item that k users like counts ``k ** -idf``.
    lam : float, optional
        For "degree": Liu's lambda, -1 by default.

    References
    ----------
    .. [1] M. Gan, "Walking on a User Similarity Network towards Personalized Recommendations",
       PLoS ONE 9(12): e114662, 2014.

    Examples
    --------
    >>> import simnet as sn
    >>> sn.Vote(k=30, power=2).rule == sn.NetworkRule(k=30, power=2)
    True
    """

    similarity: Similarity = "cosine"
    k: int | None = None
    fraction: float | None = None
    threshold: float | None = None
    power: float | None = None
    self_loops: bool = False
    idf: float | None = None
    lam: float | None = None

    def __post_init__(self) -> None:
        if not callable(self.similarity):
            check_choice("similarity", self.similarity, SIMILARITIES)
        check_choice("self_loops", self.self_loops, (True, False))
        if self.k is not None:
            self.k = check_count("k", self.k)
            if self.fraction is not None:
                raise ParameterError("Give k or fraction, not both.")
        for name, bounds in _BOUNDS.items():
            if getattr(self, name) is not None:
                setattr(self, name, check_number(name, getattr(self, name), **bounds))
        for name, owner in _SIMILARITY_SETTINGS.items():
            if getattr(self, name) is not None and self.similarity != owner:
                raise ParameterError(f"{name} needs similarity={owner!r}, not {self.similarity!r}.")


RULE_NAMES = tuple(field.name for field in fields(NetworkRule))


def rule_among(settings: Mapping[str, Any]) -> NetworkRule:
    """The rule that `settings` hold. Other keys are ignored."""
    return NetworkRule(**{name: settings[name] for name in RULE_NAMES if name in settings})


def rule_record(rule: NetworkRule) -> dict[str, Any]:
    """The settings that are in use, as a graph's attributes hold them."""
    record = {name: getattr(rule, name) for name in RULE_NAMES if getattr(rule, name) is not None}
    if callable(rule.similarity):
        # The brackets keep a function that is called "cosine" from passing for ours.
        name = function_name(rule.similarity)
        record["similarity"] = name if name.endswith(")") else f"{name}()"
    return record


def recorded_rule(attributes: Mapping[str, Any]) -> NetworkRule | None:
    """The rule that a graph's attributes record, if they record one that can be applied."""
    if "similarity" not in attributes:
        return None
    try:
        return rule_among(attributes)
    except ParameterError:  # a function's name, or another tool's attributes with our names
        return None


def formula_of(rule: NetworkRule) -> Formula | SimilarityFunction:
    """The rule's similarity, ready to compute."""
    similarity = rule.similarity if callable(rule.similarity) else SIMILARITIES[rule.similarity]
    if not (isinstance(similarity, type) and issubclass(similarity, Formula)):
        return similarity
    settings = {name: getattr(rule, name) for name in _SIMILARITY_SETTINGS}
    return similarity(**{name: value for name, value in settings.items() if value is not None})


def keeps_nearest(rule: NetworkRule) -> bool:
    """Whether each user keeps only their nearest, which makes the network directed."""
    return rule.k is not None or rule.fraction not in (None, 1)


def prunes(rule: NetworkRule) -> bool:
    """Whether some positive similarities may make no edge."""
    return keeps_nearest(rule) or bool(rule.threshold)


def with_default_k(rule: NetworkRule, users: int) -> NetworkRule:
    """If `rule` says nothing of pruning, k is the root of the number of users, from 10 to 100."""
    if any(getattr(rule, name) is not None for name in PRUNING_NAMES):
        return rule
    return replace(rule, k=min(max(round(math.sqrt(users)), 10), 100))


def most_neighbors(rule: NetworkRule, users: int) -> int | None:
    """How many neighbours one of this many users may keep."""
    if rule.fraction is None:
        return rule.k
    count = math.floor(rule.fraction * users + 1e-9)  # 0.29 * 100 is just under 29
    if not count:
        raise NoEdgeError(
            f"fraction={rule.fraction:g} of {users:,} leaves no neighbour. "
            f"Give a fraction of at least {math.ceil(1e4 / users) / 1e4:g}, or k."
        )
    return count


def edge_weights(rule: NetworkRule, similarities: Array) -> Array:
    """The weights of edges with these similarities."""
    if rule.power in (None, 1) or not len(similarities):
        return similarities
    with np.errstate(over="ignore", under="ignore"):
        weights: Array = similarities**rule.power
    if not np.finfo(np.float64).tiny <= weights.min() <= weights.max() < np.inf:
        raise ParameterError(
            f"power={rule.power:g} takes similarities from {similarities.min():.3g} to "
            f"{similarities.max():.3g} out of the range of floats. Give a lower power."
        )
    return weights
