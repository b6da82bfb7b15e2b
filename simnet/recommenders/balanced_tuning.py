"""The values that `tune` tries for the balanced walk."""

from __future__ import annotations

from simnet.interactions.data import Interactions
from simnet.recommenders.settings import NEIGHBOR_COUNTS, SearchSpace, evenly_spaced

# `low_pass` is tried from so many users and as many items, up to so many of both together.
_LOW_PASS_SIZES = (10_000, 200_000)
_PART_WEIGHTS = [0.0, 0.1, 0.2, 0.35, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0, 5.0, 10.0]


def search_space(*, uses_time: bool, is_forced: bool) -> SearchSpace:
    """The settings that are quick to try."""
    space: SearchSpace = {
        "k": NEIGHBOR_COUNTS[2:-1],
        "item_weight": evenly_spaced(0.2, 0.9, 15),
        "depth": [0.0, 0.2, 0.4, 0.6, 0.8, 1.0, 1.3, 1.6, 2.0, 3.0],
        "novelty_boost": evenly_spaced(-0.4, 0.4, 21),
        "penalty": [10, 20, 35, 60, 100, 200, 400],
    }
    if not uses_time:
        return space
    if not is_forced:
        # Each fit sets the other weights beside those of time, or as a random split needs.
        space = {"k": space["k"], "penalty": space["penalty"]}
    parts = dict.fromkeys(("recency", "follows", "popular"), _PART_WEIGHTS)
    return space | parts | {"trend": evenly_spaced(0, 2, 11)}


def slow_search_space(data: Interactions, *, uses_time: bool) -> SearchSpace:
    """`low_pass`, where it is worth its time."""
    fewest, most = _LOW_PASS_SIZES
    if uses_time or min(data.shape) < fewest or sum(data.shape) > most:
        return {}
    return {"low_pass": [0.1, 0.2, 0.35, 0.5, 0.7]}
