"""The weights of attributes and of the parts that they give, as `in_effect` shows them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeAlias

from simnet.errors import ParameterError, check_choice, check_number
from simnet.recommenders.content.items import ITEM_PARTS
from simnet.recommenders.content.users import USER_PARTS

Weights: TypeAlias = dict[str, float]
# Weights by name, under the name of their group.
FeatureWeights: TypeAlias = dict[str, Weights]

# The groups that each side's features need. The first holds the features' own shares.
GROUPS = {
    "item": ("item_attributes", "known_items", "new_items"),
    "user": ("user_attributes", "known_users", "new_users"),
}
_PARTS = {
    "known_items": (*ITEM_PARTS, "discount"),
    "new_items": (*ITEM_PARTS, "detail"),
    "known_users": USER_PARTS,
    "new_users": USER_PARTS,
    "repeats": ("factor",),
}
_MOST = 1e6
_POWERS = ("detail", "discount")
_MOST_POWER = 2


def checked_weights(given: object, features: list[str] | None) -> FeatureWeights:
    """A copy of the weights that a user gave."""
    if features is None:
        raise ParameterError("feature_weights needs features, which names the attributes to use.")
    if not isinstance(given, Mapping) or not all(isinstance(g, Mapping) for g in given.values()):
        raise ParameterError(
            "feature_weights must be groups of weights as in_effect shows them, such as "
            f"{{'known_items': {{'profile': 0.5}}}}; got {given!r}."
        )
    checked: FeatureWeights = {}
    for group, weights in given.items():
        check_choice(
            "group of feature_weights", group, [*GROUPS["item"], *GROUPS["user"], "repeats"]
        )
        checked[group] = {}
        for name, weight in weights.items():
            check_choice(f"weight of {group}", name, _PARTS.get(group, features))
            most = _MOST_POWER if name in _POWERS and group in _PARTS else _MOST
            checked[group][name] = check_number(f"{group}' {name}", weight, least=0, most=most)
    return checked


def rounded(weights: Weights) -> Weights:
    """The weights to three digits."""
    return {name: float(f"{weight:.3g}") for name, weight in weights.items()}
