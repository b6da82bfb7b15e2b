"""The methods by name. To add one, write its file and list it in `METHODS`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from simnet._runtime.files import PathLike
from simnet.errors import InputError, ParameterError, check_choice
from simnet.networks.function_search import function_name
from simnet.recommenders.balanced import BalancedWalk
from simnet.recommenders.base import Recommender
from simnet.recommenders.ease import EASE
from simnet.recommenders.itemknn import ItemKNN
from simnet.recommenders.low_rank import NMF, SVD
from simnet.recommenders.popular import Popular
from simnet.recommenders.recent import BuyAgain, Trending
from simnet.recommenders.rp3beta import RP3Beta
from simnet.recommenders.storage import read_model_file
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
    "trending": Trending,
    "buy_again": BuyAgain,
}
Method = str | Recommender


def method(name: str = DEFAULT_METHOD, **settings: Any) -> Recommender:
    """Make an unfitted model of a named method.

    Parameters
    ----------
    name : str, default "balanced"
        One of `METHODS`. Gan's walks are "rwpl", "rwnn" and "rwtf", and the votes "usim", "uspl",
        "usnn" and "ustf"; Liu's is "mcf". The baselines are "probs", "nmf", "svd", "popular",
        "itemknn", "rp3beta" and "ease"; and for dated data "trending" and "buy_again".
    **settings
        Changes to the method's settings, which differ from one to the next.
        ``help(sn.method(name))`` describes them.

    Returns
    -------
    Recommender
        The model. Call its `fit` next.

    Examples
    --------
    >>> import simnet as sn
    >>> sn.method("rwnn", k=50).k
    50
    """
    name = name.lower() if isinstance(name, str) else name
    check_choice("method", name, METHODS)
    model = METHODS[name]()
    model.name = name
    model._presets = frozenset(model.settings)
    return model.with_settings(**settings)


def as_model(given: Method) -> Recommender:
    """The model itself, or a new one of that name."""
    if isinstance(given, Recommender):
        return given
    if callable(given):
        name = function_name(given)
        mended = f"{name}()" if isinstance(given, type) else f"sn.Scorer({name})"
        raise ParameterError(f"A method is a name or a model. In place of {name}, give {mended}.")
    return method(given)


def load(path: PathLike) -> Recommender:
    """Read a model that `Recommender.save` wrote, in this or any earlier version.

    Parameters
    ----------
    path : str or path
        The model file. No code in it is run.

    Returns
    -------
    Recommender
        The fitted model, with its data.

    Examples
    --------
    >>> import simnet as sn
    >>> sn.method("ease").fit(sn.datasets.sample()).save("model.simnet")
    >>> sn.load("model.simnet")
    <ease(penalty=500.0), fitted on 400 users>
    """
    file = read_model_file(path)
    classes = {type(make()).__name__: type(make()) for make in METHODS.values()}
    try:
        model = classes[file.class_name](**file.settings)
        model._fitted = model._restore(file.data, file.state)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path} is not a valid simnet model: {error!r}.") from error
    model.name = file.name
    model._presets = frozenset(file.presets)
    return model
