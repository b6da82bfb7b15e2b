"""Two baselines for dated data: what sells now, and what each user bought before."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp

from simnet._engine.products import Block
from simnet._engine.rows import Rows
from simnet._typing import Array
from simnet.errors import SimnetWarning, check_number
from simnet.interactions.data import Interactions
from simnet.interactions.dates import SECONDS_A_DAY
from simnet.recommenders.base import Recommender
from simnet.recommenders.fitted import Fitted, Stored, Training
from simnet.recommenders.query import Parts, Query
from simnet.recommenders.settings import SearchSpace
from simnet.recommenders.timing import wording
from simnet.recommenders.timing.timeline import (
    Timeline,
    has_times,
    history_timeline,
    purchase_timeline,
)

# So that an old purchase never counts for exactly nothing.
_MOST_HALVINGS = 1000


@dataclass(frozen=True, eq=False)
class _FittedDecayed(Fitted):
    """Users x items: the purchases, each halved for every half-life of its age."""

    half_life: float
    now: float
    purchases: sp.csr_array
    totals: Array  # of each item

    def chosen(self) -> dict[str, Any]:
        return {"half_life": self.half_life}

    def stored(self) -> Stored:
        return self.chosen()

    def popularity(self) -> Array:
        return self.totals


def _unit(data: Interactions) -> float:
    return SECONDS_A_DAY if data.has_dates else 1.0


def _decayed(purchases: Timeline, now: float, half_life: float) -> sp.csr_array:
    halvings = np.minimum((now - purchases.times) / half_life, _MOST_HALVINGS)
    return sp.csr_array((0.5**halvings, (purchases.users, purchases.items)), purchases.shape)


@dataclass(eq=False, repr=False, kw_only=True)
class _Decayed(Recommender):
    half_life: float | None = None

    _state_type: ClassVar[type[_FittedDecayed]]
    # The default half-life, in windows: the time that the latest tenth of the purchases took.
    _usual_windows: ClassVar[float]

    def _check(self) -> None:
        if self.half_life is not None:
            self.half_life = check_number("half_life", self.half_life, above=0)

    def _predicts_the_future(self, data: Interactions) -> bool:
        return has_times(data)

    def _usual_half_life(self, data: Interactions, purchases: Timeline) -> float:
        return float(f"{self._usual_windows * purchases.window() / _unit(data):.3g}")

    def _search_space(self, data: Interactions) -> SearchSpace:
        if not has_times(data):
            return {}
        usual = self._usual_half_life(data, purchase_timeline(data))
        return {"half_life": [float(f"{usual * 2 ** (step / 2):.3g}") for step in range(-8, 9)]}

    def _learn(self, training: Training) -> Fitted:
        if not has_times(training.data):
            warnings.warn(
                f"The data has no timestamps that differ, so {self.name} counts every link once. "
                "Choose their column with timestamp=.",
                SimnetWarning,
                stacklevel=4,
            )
        return self._restore(training.data, {"half_life": self.half_life})

    def _restore(self, data: Interactions, stored: Stored) -> Fitted:
        if not has_times(data):
            links = data.links.rows.to_csr().astype(np.float64)
            return self._state_type(data, 1.0, 0.0, links, links.sum(axis=0))
        purchases = purchase_timeline(data)
        half_life = stored["half_life"] or self._usual_half_life(data, purchases)
        now = float(purchases.times.max())
        decayed = _decayed(purchases, now, half_life * _unit(data))
        return self._state_type(data, half_life, now, decayed, decayed.sum(axis=0))


class FittedTrending(_FittedDecayed):
    """Everyone gets the items' totals."""

    source: ClassVar[str] = "popular"

    def score(self, query: Query) -> Block:
        return Rows.from_dense(np.tile(self.totals, (query.links.height, 1)))

    def explain(self, query: Query, item: int) -> list[Parts]:
        buyers = self.purchases[:, [item]].tocoo()
        return [Parts("user", buyers.row, buyers.data)]


class FittedBuyAgain(_FittedDecayed):
    """Each user gets their own row."""

    def scores_repeats(self) -> bool:
        return True

    def score(self, query: Query) -> Rows:
        if query.users is not None:
            return Rows.from_csr(self.purchases).take(query.users)
        purchases = history_timeline(self.data, query, self.now)
        now = float(purchases.times.max(initial=self.now))
        return Rows.from_csr(_decayed(purchases, now, self.half_life * _unit(self.data)))

    def explain(self, query: Query, item: int) -> list[Parts]:
        half_life = wording.duration(self.data, self.half_life * _unit(self.data))
        reason = f"Their own purchases, each halved for every {half_life} since"
        return [Parts("repeat", np.array([item]), self.score(query).column(item), [reason])]


@dataclass(eq=False, repr=False, kw_only=True)
class Trending(_Decayed):
    """Score each item by its recent purchases, the same for everyone.

    Parameters
    ----------
    half_life : float, optional
        A purchase counts half after this many days; or time units, if they are not dates. By
        default it is a quarter of the time that the latest tenth of the purchases took.

    Examples
    --------
    >>> import simnet as sn
    >>> model = sn.method("trending", half_life=30).fit(sn.datasets.sample())
    >>> set(model.recommend(42)["source"])
    {'popular'}
    """

    _state_type = FittedTrending
    _usual_windows = 0.25


@dataclass(eq=False, repr=False, kw_only=True)
class BuyAgain(_Decayed):
    """Score a user's own items by their days of purchase. Recommend with ``keep_seen=True``.

    Parameters
    ----------
    half_life : float, optional
        A purchase counts half after this many days; or time units, if they are not dates. By
        default it is four times the time that the latest tenth of the purchases took.

    Examples
    --------
    >>> import simnet as sn
    >>> model = sn.method("buy_again", half_life=120).fit(sn.datasets.sample())
    >>> set(model.recommend(42, keep_seen=True)["source"])
    {'repeat'}
    """

    _state_type = FittedBuyAgain
    _usual_windows = 4.0
    _scores_only_repeats = True
