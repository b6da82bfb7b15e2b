"""Which settings to try next."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

Space = Mapping[str, Sequence[Any]]
# The position of a value in each setting's list.
Point = tuple[int, ...]
_RANDOM_TRIALS = 5
# A short step moves each setting with this chance, by up to so many values.
_CHANCE_TO_MOVE = 0.4
_LONGEST_MOVE = 2


class Search:
    """Proposes untried points of a grid: Optuna's TPE over the position of each value."""

    def __init__(self, space: Space, seed: int, lower_is_better: bool) -> None:
        import optuna

        self.space = space
        self.size = math.prod(len(values) for values in space.values())
        self._tried: set[Point] = set()
        self._has_result = False
        self._random = np.random.default_rng(seed)
        self._axes: dict[str, Any] = {
            name: optuna.distributions.IntDistribution(0, len(values) - 1)
            for name, values in space.items()
        }
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sampler = optuna.samplers.TPESampler(seed=seed % 2**32, n_startup_trials=_RANDOM_TRIALS)
        self._study = optuna.create_study(
            sampler=sampler, direction="minimize" if lower_is_better else "maximize"
        )
        optuna.logging.set_verbosity(verbosity)

    def propose(self, near_best: bool) -> Point:
        """TPE's next point, or one a short step from the best so far."""
        if near_best and self._has_result:
            point = self._stepped(tuple(self._study.best_trial.params.values()))
        else:
            point = tuple(self._study.ask(self._axes).params.values())
        while point in self._tried:
            point = self._stepped(point)
        self._tried.add(point)
        return point

    def _stepped(self, point: Point) -> Point:
        last = [len(values) - 1 for values in self.space.values()]
        steps = self._random.integers(-_LONGEST_MOVE, _LONGEST_MOVE + 1, len(point))
        moves = self._random.random(len(point)) < _CHANCE_TO_MOVE
        return tuple(np.clip(point + steps * moves, 0, last).tolist())

    def settings(self, point: Point) -> dict[str, Any]:
        """The values at a point."""
        return {name: self.space[name][at] for name, at in zip(self.space, point, strict=True)}

    def nearest(self, settings: Mapping[str, Any]) -> Point | None:
        """The point closest to these settings, if they are all numbers."""
        listed = [value for name in self.space for value in (*self.space[name], settings[name])]
        if not all(isinstance(value, Real) for value in listed):
            return None
        gaps = [np.array(self.space[name], float) - settings[name] for name in self.space]
        return tuple(int(np.abs(gap).argmin()) for gap in gaps)

    def tell(self, point: Point | None, value: float) -> None:
        """Record the metric at a point."""
        from optuna.trial import create_trial

        if point and not np.isnan(value):
            positions = dict(zip(self.space, point, strict=True))
            self._study.add_trial(
                create_trial(params=positions, distributions=self._axes, value=value)
            )
            self._has_result = True
