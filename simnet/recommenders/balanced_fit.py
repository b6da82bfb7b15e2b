"""Fit the balanced walk: settle its open settings, build its layers, and add what dates say."""

from __future__ import annotations

import math
from functools import cache, cached_property
from typing import Any, NamedTuple

from simnet._runtime.blocks import blas_threads, meanwhile
from simnet._typing import Array
from simnet.interactions.data import Interactions
from simnet.interactions.events import has_repeats
from simnet.networks.network import Network
from simnet.networks.shared_work import NO_SHARING, SharedWork
from simnet.recommenders.balanced_layers import balanced_layers
from simnet.recommenders.balanced_scores import BalancedSettings, FittedBalancedWalk, median_degree
from simnet.recommenders.held_out import HeldOut
from simnet.recommenders.timing import validation
from simnet.recommenders.timing.parts import Timing
from simnet.recommenders.timing.repeats import Repeats
from simnet.recommenders.timing.timeline import (
    Timeline,
    has_times,
    link_timeline,
    purchase_timeline,
    require_times,
)
from simnet.recommenders.timing.trends import fit_trends

# Data is thin when its median user has fewer links than this.
_THIN = 10
_THIN_DATA_CHOICES = {"depth": (0.2, 0.5, 1.0, 2.0), "novelty_boost": (0.0, 0.1, -0.15, -0.3)}
_FEWEST_VALIDATED_LINKS = 5000
_MOST_VALIDATED_USERS = 50_000
_MOST_REHEARSED_LINKS = 1_500_000
# The settings that are fitted when time is used.
WEIGHTS = ("item_weight", "depth", "novelty_boost", *validation.TIME_WEIGHTS)


def by_rule(data: Interactions, given: dict[str, Any]) -> BalancedSettings:
    """The settings without time. Those that are not `given` follow from the median degree."""
    median = median_degree(data)
    settings = BalancedSettings(
        k=given["k"],
        item_weight=round(max(0.8 - 0.1 * math.log(median), 0.35), 2),
        depth=0.5 if median < 48 else 0.0,
        novelty_boost=round(min(0.14 * math.log(max(median / _THIN, 1)), 0.2), 2),
        penalty=round(min(max(2.5 * median, 30.0), 80.0), 2),
    )
    names = ("item_weight", "depth", "novelty_boost", "penalty")
    return settings._replace(**{name: given[name] for name in names if name in given})


def _sample(data: Interactions, most_users: int = _MOST_VALIDATED_USERS) -> Interactions:
    """As much of the data as validation needs."""
    is_large = len(data.users) > most_users
    return data.sample_users(most_users) if is_large else data


def timeless_settings(data: Interactions, given: dict[str, Any]) -> BalancedSettings:
    """`by_rule`, except on thin data: no rule suits all of that, so a few values are tried."""
    settings = by_rule(data, given)
    names = [name for name in _THIN_DATA_CHOICES if name not in given]
    if not names or median_degree(data) >= _THIN:
        return settings
    data = _sample(data)
    if data.n_links < _FEWEST_VALIDATED_LINKS:
        return settings
    held_out = HeldOut(data)
    work = SharedWork()

    @cache  # the winner of one round is also a trial of the next
    def gain(trial: BalancedSettings) -> float:
        layers = balanced_layers(held_out.train, trial.k, trial.penalty, work)
        return held_out.gain(FittedBalancedWalk.of(trial, *layers))

    for name in names:
        changes: list[dict[str, Any]] = [{name: value} for value in _THIN_DATA_CHOICES[name]]
        settings = max((settings._replace(**change) for change in changes), key=gain)
    return settings


def may_use_time(data: Interactions, time: bool | None) -> bool:
    """Whether a fit looks at the dates. A random split asks about gaps, not the future."""
    if time:
        require_times(data, "time=True")
    return bool(time) or (time is None and data.held_out != "random" and has_times(data))


class _Dated(NamedTuple):
    """Data with its links in order of time, and its purchases too if some are repeats."""

    data: Interactions
    links: Timeline
    purchases: Timeline | None

    @classmethod
    def of(cls, data: Interactions) -> _Dated:
        if not has_repeats(data.events, data.pairs):
            return cls(data, link_timeline(data), None)
        with meanwhile(lambda: purchase_timeline(data)) as purchases:
            return cls(data, link_timeline(data), purchases())


class _Rehearsal:
    """A fit on all but the latest events, to be judged on those. Its parts are made when needed."""

    def __init__(self, dated: _Dated, settings: BalancedSettings, trends: Array) -> None:
        self.settings = settings
        self.trends = trends
        self.purchases = dated.purchases
        self.cut = (dated.purchases or dated.links).cut()
        parts = validation.split_links(dated.data, dated.links, self.cut)
        self.earlier, self.earlier_links, self.wanted = parts

    @cached_property
    def layers(self) -> validation.Layers:
        return balanced_layers(self.earlier, self.settings.k, self.settings.penalty, NO_SHARING)

    @cached_property
    def timing(self) -> Timing:
        return Timing.with_trends(self.earlier_links, self.trends)

    @cached_property
    def repeats(self) -> validation.RehearsedRepeats | None:
        if self.purchases is None:
            return None
        return validation.rehearsed_repeats(self.purchases, self.cut)


class Weighing(NamedTuple):
    """All that a fit finds, but for its layers."""

    settings: BalancedSettings
    timing: Timing | None = None
    repeats: Repeats | None = None


def rehearsed_users(data: Interactions) -> int:
    """How many of the users a rehearsal can afford."""
    affordable = math.ceil(len(data.users) * _MOST_REHEARSED_LINKS / data.n_links)
    return min(affordable, _MOST_VALIDATED_USERS, len(data.users))


def weigh(data: Interactions, given: dict[str, Any], work: SharedWork = NO_SHARING) -> Weighing:
    """Settle the settings that are not `given`, and work out what the dates add."""
    if not may_use_time(data, given.get("time")):
        return Weighing(timeless_settings(data, given))

    # Its many small products run slower on BLAS's threads, which also crowd out our own.
    with blas_threads(1):
        return _weigh_with_dates(data, given, work)


def _weigh_with_dates(data: Interactions, given: dict[str, Any], work: SharedWork) -> Weighing:
    dated = work.get("dated", lambda: _Dated.of(data))
    (trends,) = work.get("trends", lambda: (fit_trends(dated.links),))
    rule = by_rule(data, given)
    sample = _sample(data, rehearsed_users(data))
    rehearsal = work.get(
        ("rehearsal", rule.k, rule.penalty),
        lambda: _Rehearsal(dated if sample is data else _Dated.of(sample), rule, trends),
    )

    purchases = None if given.get("repeats") == 0 else dated.purchases
    with meanwhile(lambda: _fit_repeats(purchases, rehearsal)) as fitted_repeats:
        timed = _timed_settings(rehearsal, rule, given)
        settings = timed or timeless_settings(data, given)
        timing = None
        if timed:
            timing = work.get("timing", lambda: Timing.with_trends(dated.links, trends))
        repeats = fitted_repeats()
    if repeats is None:
        return Weighing(settings, timing)

    weight = given.get("repeats")
    if weight is None:
        assert rehearsal.repeats is not None
        rehearsed = FittedBalancedWalk.of(settings, *rehearsal.layers, timing and rehearsal.timing)
        weight = validation.repeat_weight(rehearsed, rehearsal.repeats)
    return Weighing(settings._replace(repeats=weight), timing, repeats)


def _timed_settings(
    rehearsal: _Rehearsal, rule: BalancedSettings, given: dict[str, Any]
) -> BalancedSettings | None:
    """The settings with time, or None if time shows no gain."""
    weights = {name: given[name] for name in WEIGHTS if name in given}
    is_forced = bool(given.get("time"))
    if is_forced and len(weights) == len(WEIGHTS):
        return rule._replace(time=True, **weights)
    return validation.validated_weights(
        rehearsal.layers, rehearsal.timing, rehearsal.wanted, rule, weights, is_forced=is_forced
    )


def _fit_repeats(purchases: Timeline | None, rehearsal: _Rehearsal) -> Repeats | None:
    if purchases is None or rehearsal.repeats is None:
        return None
    return Repeats.of(purchases, rehearsal.repeats.coefficients, rehearsal.repeats.window)


def fit_balanced(
    data: Interactions,
    given: dict[str, Any],
    work: SharedWork,
    users: Network | None = None,
    items: Network | None = None,
) -> FittedBalancedWalk:
    """Fit with the `given` settings. Layers that are not given are built from the data."""
    settings, timing, repeats = weigh(data, given, work)
    layers = balanced_layers(data, settings.k, settings.penalty, work, users, items)
    return FittedBalancedWalk.of(settings, *layers, timing, repeats)
