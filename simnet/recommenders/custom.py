"""Your own scorer, or another library's model, as a recommender."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp

from simnet._engine.products import Block
from simnet._engine.rows import Rows
from simnet._typing import Array
from simnet.errors import InputError, SimnetError, check_choice
from simnet.interactions.data import Interactions
from simnet.recommenders.base import Recommender, State
from simnet.recommenders.query import Query


class _OneAtATime:
    """A function that threads take turns to call, on a cluster's workers too."""

    def __init__(self, function: Callable[[Array], Any]) -> None:
        self._function, self._lock = function, threading.Lock()

    def __reduce__(self) -> tuple[type[_OneAtATime], tuple[Any]]:
        return _OneAtATime, (self._function,)

    def __call__(self, rows: Array) -> Any:
        with self._lock:
            return self._function(rows)


class Scorer(Recommender):
    """A recommender made from one function.

    ``learn(train, **settings)`` gets the training `Interactions` and returns a function. That
    one gets an array of rows of ``train.matrix``, and returns those users' scores for every
    item, as a dense or sparse array. It is called from one thread at a time.

    >>> def by_popularity(train, power=1.0):
    ...     counts = train.matrix.sum(axis=0) ** power
    ...     return lambda rows: np.tile(counts, (len(rows), 1))
    >>> Scorer(by_popularity, power=0.5)
    <by_popularity(power=0.5)>
    """

    _threaded: ClassVar[bool] = False
    _block_rows = 256

    def __init__(
        self, learn: Callable[..., Callable[[Array], Any]], name: str | None = None, **settings: Any
    ) -> None:
        self._function, self._settings = learn, settings
        self.__post_init__()
        self.name = name or getattr(learn, "__name__", "scorer")

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self._settings)

    def with_settings(self, /, **changes: Any) -> Self:
        for name in changes:
            check_choice(f"setting of {self.name}", name, self._settings)
        return type(self)(self._function, self.name, **(self._settings | changes))

    def _learn(self, data: Interactions) -> State:
        score = self._function(data, **self._settings)
        if not callable(score):
            raise InputError(f"{self.name} must return a function from rows to scores.")
        return {"score": _OneAtATime(score)}

    def _score(self, query: Query) -> Block:
        if query.users is None:
            raise SimnetError(f"{self.name} scores only the users that it was fitted on.")
        given = self._state["score"](query.users.copy())
        scores = np.asarray(given.toarray() if sp.issparse(given) else given)
        wanted = (len(query.users), query.links.width)
        if scores.shape != wanted:
            raise InputError(f"{self.name} gave scores of shape {scores.shape}; expected {wanted}.")
        if not np.isfinite(scores).all():
            raise InputError(f"{self.name} gave NaN or infinite scores. Use a low finite score.")
        return Rows.from_dense(scores if scores.dtype == np.float32 else scores.astype(np.float64))
