"""The named methods. To add one, list it here."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from simnet.errors import check_choice
from simnet.recommenders.balanced import BalancedWalk
from simnet.recommenders.base import Recommender
from simnet.recommenders.item_based import EASE, ItemKNN, Popular, RP3Beta
from simnet.recommenders.low_rank import NMF, SVD
from simnet.recommenders.vote import Vote
from simnet.recommenders.walk import RandomWalk

DEFAULT_METHOD = "balanced"
METHODS: dict[str, Callable[[], Recommender]] = {
    "balanced": BalancedWalk,
    "rwpl": partial(RandomWalk, power=10, self_loops=True),
    "rwnn": partial(RandomWalk, fraction=0.04, self_loops=True),
    "rwtf": partial(RandomWalk, threshold=0.17, self_loops=True),
    "usim": partial(Vote, power=1),
    "uspl": partial(Vote, power=10),
    "usnn": partial(Vote, fraction=0.03),
    "ustf": partial(Vote, threshold=0.2),
    "mcf": partial(Vote, similarity="degree", power=1),
    "probs": partial(Vote, similarity="diffusion", power=1, self_loops=True, normalize=False),
    "nmf": NMF,
    "svd": SVD,
    "popular": Popular,
    "itemknn": ItemKNN,
    "rp3beta": RP3Beta,
    "ease": EASE,
}
Method = str | Recommender


def method(name: str = DEFAULT_METHOD, **settings: Any) -> Recommender:
    """An unfitted model of a named method, with its defaults changed by `settings`.

    The default is "balanced". Gan's walks are "rwpl", "rwnn" and "rwtf", and the votes "usim",
    "uspl", "usnn" and "ustf"; Liu's is "mcf". The baselines are "probs", "nmf", "svd",
    "popular", "itemknn", "rp3beta" and "ease". ``method(name).settings`` shows the settings.

    >>> method("rwnn", k=50).k
    50
    """
    name = name.lower() if isinstance(name, str) else name
    check_choice("method", name, METHODS)
    model = METHODS[name]()
    model.name = name
    return model.with_settings(**settings)


def as_model(given: Method) -> Recommender:
    """The model itself, or a new one of that name."""
    return given if isinstance(given, Recommender) else method(given)
