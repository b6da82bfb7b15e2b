"""Your own scorer, or another library's model, as a recommender."""

from __future__ import annotations

import inspect
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp

from simnet._engine.products import Block
from simnet._engine.rows import Rows
from simnet._typing import Array
from simnet.errors import InputError, SimnetError, check_choice
from simnet.interactions.data import Interactions
from simnet.networks.function_search import function_name
from simnet.recommenders.base import Recommender
from simnet.recommenders.fitted import Fitted, Stored, Training
from simnet.recommenders.query import Parts, Query


class Scorer(Recommender):
    """Make a recommender of one function, to compare it with the others.

    Parameters
    ----------
    learn : callable
        ``learn(train, **settings)`` gets its own copy of the training `Interactions`, and returns
        a function. That one gets an array of row numbers of ``train.matrix``, and returns those
        users' scores for every item, dense or sparse. One thread calls it at a time.
    name : str, optional
        Its name in tables. By default the function's.
    **settings
        Passed to `learn`. They can be swept and tuned, and so can its keywords with a default.

    Examples
    --------
    >>> import numpy as np
    >>> import simnet as sn
    >>> def by_popularity(train, power=1.0):
    ...     counts = train.matrix.sum(axis=0) ** power
    ...     return lambda rows: np.tile(counts, (len(rows), 1))
    >>> sn.Scorer(by_popularity, power=0.5).fit(sn.datasets.sample())
    <by_popularity(power=0.5), fitted on 400 users>
    """

    def __init__(
        self, learn: Callable[..., Callable[[Array], Any]], name: str | None = None, **settings: Any
    ) -> None:
        self._function = learn
        self._settings = settings
        self.__post_init__()
        self.name = name or function_name(learn)

    @property
    def settings(self) -> dict[str, Any]:
        """The settings that the function gets, by name.

        Examples
        --------
        >>> import simnet as sn
        >>> sn.Scorer(print, rank=6).settings
        {'rank': 6}
        """
        return dict(self._settings)

    def with_settings(self, /, **changes: Any) -> Self:
        """Make an unfitted copy with some settings changed.

        Parameters
        ----------
        **changes
            New values for any of `settings`, or for the function's keywords that have a default.

        Returns
        -------
        Scorer
            A new model.

        Examples
        --------
        >>> import simnet as sn
        >>> def learn(train, rank=6): ...
        >>> sn.Scorer(learn).with_settings(rank=8)
        <learn(rank=8)>
        """
        known = _defaults(self._function) | self._settings
        for name in changes:
            check_choice(f"setting of {self.name}", name, known)
        return self._copy(changes)

    def _settings_for(self, data: Interactions) -> dict[str, Any]:
        return _defaults(self._function) | self._settings

    def _copy(self, changes: dict[str, Any]) -> Self:
        return type(self)(self._function, self.name, **(self._settings | changes))

    def _learn(self, training: Training) -> Fitted:
        score = self._function(training.data.copy(), **self._settings)
        if not callable(score):
            raise InputError(f"{self.name} must return a function from rows to scores.")
        return FittedScorer(training.data, self.name, _OneAtATime(score))


def _defaults(learn: Callable[..., Any]) -> dict[str, Any]:
    """The keywords after the training data that have a default, but for `Scorer`'s own two."""
    try:
        # A decorator may not pass on the keywords of the function that it wraps.
        signature = inspect.signature(learn, follow_wrapped=False)
    except ValueError:  # compiled code may have no signature
        return {}
    later = list(signature.parameters.values())[1:]
    return {
        each.name: each.default
        for each in later
        if each.default is not each.empty
        and each.kind is not each.POSITIONAL_ONLY
        and each.name not in ("learn", "name")
    }


class _OneAtATime:
    """A function that threads take turns to call, on a cluster's workers too."""

    def __init__(self, function: Callable[[Array], Any]) -> None:
        self._function = function
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type[_OneAtATime], tuple[Any]]:
        return _OneAtATime, (self._function,)

    def __call__(self, rows: Array) -> Any:
        with self._lock:
            return self._function(rows)


@dataclass(frozen=True, eq=False)
class FittedScorer(Fitted):
    """The function that the user's `learn` returned."""

    name: str
    function: _OneAtATime

    allows_threads: ClassVar[bool] = False

    def block_height(self) -> int:
        return 256

    def score(self, query: Query) -> Block:
        if query.users is None:
            raise SimnetError(f"{self.name} scores only the users that it was fitted on.")
        answer = self.function(query.users.copy())
        scores = np.asarray(answer.toarray() if sp.issparse(answer) else answer)
        wanted = (len(query.users), query.links.width)
        if scores.shape != wanted:
            raise InputError(f"{self.name} gave scores of shape {scores.shape}; expected {wanted}.")
        if not np.isfinite(scores).all():
            raise InputError(f"{self.name} gave NaN or infinite scores. Use a low finite score.")
        return Rows.from_dense(scores if scores.dtype == np.float32 else scores.astype(np.float64))

    def explain(self, query: Query, item: int) -> list[Parts]:
        raise SimnetError(f"{self.name} cannot explain its scores.")

    def stored(self) -> Stored:
        raise SimnetError(f"{self.name} runs your own code, which a model file cannot hold.")
