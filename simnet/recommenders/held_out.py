"""A quick validation inside `fit`, for settings that no fixed rule suits."""

from __future__ import annotations

import numpy as np

from simnet._engine.top_n import ListRule
from simnet.interactions.data import Interactions
from simnet.recommenders.fitted import Fitted
from simnet.splits import holdout

_SHARE = 0.1
_LIST_LENGTH = 20
_MOST_JUDGED = 8000


class HeldOut:
    """Holds out a tenth of the training links, and judges models fitted on the rest."""

    def __init__(self, data: Interactions, seed: int = 0) -> None:
        self.train, held = holdout(data, _SHARE, seed)
        users = np.flatnonzero(held.links.rows.lengths)
        self._users = users[:: len(users) // _MOST_JUDGED + 1]
        self._wanted = held.links.rows.take(self._users)
        self._rule = ListRule.shuffled(_LIST_LENGTH, self.train.links.rows, seed)

    def gain(self, fitted: Fitted) -> float:
        """The held-out links that the model lists. Early places and light users count more."""
        blocks = fitted.map_scores(self._rule.best, self._users, "Validating")
        hits = self._wanted.holds(np.concatenate([items for items, _ in blocks]))
        places = np.arange(hits.shape[1]) + 1
        return float((hits / np.sqrt(np.outer(self._wanted.lengths, places))).sum())
