"""A method's name and settings, before anything is learnt."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np

from simnet.errors import check_choice
from simnet.interactions.data import Interactions
from simnet.recommenders.fitted import Training

Model = TypeVar("Model")
SearchSpace = dict[str, list[Any]]
NEIGHBOR_COUNTS = [10, 20, 30, 50, 75, 100, 150, 200, 300, 500]


def evenly_spaced(low: float, high: float, count: int) -> list[float]:
    """Values for a search space, rounded to three digits."""
    return [float(f"{value:.3g}") for value in np.linspace(low, high, count).round(12)]


class TuningPlan(NamedTuple, Generic[Model]):
    """What `tune` tries."""

    model: Model  # as a fit on all the data would match it
    start: dict[str, Any]  # the settings that a fit would use
    space: SearchSpace
    slow_space: SearchSpace  # settings that make a trial slow: they are tried last, on the best


@dataclass(eq=False, repr=False)
class Configurable:
    """A dataclass whose fields are a method's settings."""

    # Whether it scores only a user's own items, so that only a split with repeats can judge it.
    _scores_only_repeats: ClassVar[bool] = False

    def __post_init__(self) -> None:
        self.name = type(self).__name__
        # The settings that came with the method's name, and that the user did not choose.
        self._presets: frozenset[str] = frozenset()
        self._check()

    def _check(self) -> None:
        """Refuse settings that are out of range."""

    def _search_space(self, data: Interactions) -> SearchSpace:
        """The values that `tune` tries for each setting."""
        return {}

    def _settings_for(self, data: Interactions) -> dict[str, Any]:
        """The settings that a fit on `data` would use, from which `tune` starts."""
        return self.settings

    def _predicts_the_future(self, data: Interactions) -> bool:
        """Whether a fit on `data` would use its dates, so that `tune` must validate by time."""
        return False

    def _tuning_plan(self, training: Training) -> TuningPlan[Self]:
        """How to tune on this training part. Its trials share the `training`'s work."""
        data = training.data
        return TuningPlan(self, self._settings_for(data), self._search_space(data), {})

    def _copy(self, changes: dict[str, Any]) -> Self:
        return type(self)(**(self.settings | changes))

    @property
    def settings(self) -> dict[str, Any]:
        """The settings as they were given, by name.

        Examples
        --------
        >>> import simnet as sn
        >>> sn.method("ease").settings
        {'penalty': 500.0}
        """
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def with_settings(self, /, **changes: Any) -> Self:
        """Make an unfitted copy with some settings changed.

        Parameters
        ----------
        **changes
            New values for any of `settings`.

        Returns
        -------
        Recommender
            A new model. A graph that was given to `fit` must be given to it again.

        Examples
        --------
        >>> import simnet as sn
        >>> sn.method("ease").with_settings(penalty=100)
        <ease(penalty=100.0)>
        """
        for name in changes:
            check_choice(f"setting of {self.name}", name, self.settings)
        copy = self._copy(changes)
        copy.name = self.name
        copy._presets = self._presets - changes.keys()
        return copy

    def __repr__(self) -> str:
        return f"<{self._call()}>"

    def _call(self) -> str:
        shown = [
            f"{name}={getattr(value, '__name__', None) or repr(value)}"
            for name, value in self.settings.items()
            if value is not None
        ]
        return f"{self.name}({', '.join(shown)})"
