"""A forecast of each item's share of the next links.

An item is described by its links at several depths of the past, and by its age. How much each
says of the future differs between a cinema and a grocer, so that is learnt from the data's own
history. Age is counted in links, not days: then the unit of time does not matter, and quiet
spells count for little.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from simnet._typing import Array
from simnet.recommenders.timing.choices import fit_choices, linear_logits
from simnet.recommenders.timing.timeline import WINDOW_SHARE, Timeline

# In windows, each a tenth of the links so far. Each is a quarter of the one before.
_HALF_LIVES = (4, 1, 1 / 4, 1 / 16)
# Before any evidence, popularity counts in full, more recent changes less, and age not at all.
_USUAL_COEFFICIENTS = np.array([1, 0.75, 0.5, 0.25, 0, 0])
_PAST_WINDOWS = 4
_STIFFNESS = 4e-3


class _Clock(NamedTuple):
    """Links in order of time. A link's tick counts the links up to and including its moment."""

    users: Array
    items: Array
    ticks: Array
    first_ticks: Array  # of each item

    @classmethod
    def of(cls, timeline: Timeline) -> _Clock:
        order = np.argsort(timeline.times)
        times = timeline.times[order]
        ends = np.append(np.flatnonzero(times[1:] > times[:-1]) + 1, len(times))
        ticks = ends.repeat(np.diff(ends, prepend=0))
        items = timeline.items[order].astype(np.intp)
        first_ticks = np.full(timeline.shape[1], len(ticks))
        np.minimum.at(first_ticks, items, ticks)
        return cls(timeline.users[order].astype(np.intp), items, ticks, first_ticks)

    def features(self, now: int) -> Array:
        """What is known of each item after `now` links: a row for each coefficient."""
        users = self.users[:now]
        items = self.items[:now]
        width = len(self.first_ticks)
        window = WINDOW_SHARE * now
        ages = ((now - self.ticks[:now]) / window).astype(np.float32)
        # One very busy user should not set a trend alone.
        activity = np.bincount(users, np.exp2(-ages))
        weights = (np.maximum(activity, 1) ** -0.5)[users]
        one_link = weights.mean()

        level = np.bincount(items, weights, width) + 0.3 * one_link
        rows = [np.log(level)]
        for half_life in _HALF_LIVES:
            decay = np.exp2(-np.minimum(ages / half_life, 60))
            recent = np.bincount(items, weights * decay, width)
            # Each depth is compared with the one before, and one link's doubt shrinks the change.
            expected = level * recent.sum() / level.sum()
            change = (recent + one_link) / (expected + one_link)
            rows.append(np.log(change))
            level = expected * change
        rows.append(np.log(np.maximum(now - self.first_ticks, 0) / window + 0.1))
        return np.array(rows, np.float32)

    def next_shares(self, now: int) -> Array:
        """Each known item's share of the window after `now`. Metrics weigh users, and so do we."""
        stop = int(now / (1 - WINDOW_SHARE)) + 1
        users = self.users[now:stop]
        is_known = np.zeros(self.users.max() + 1, bool)
        is_known[self.users[:now]] = True
        weights = np.bincount(users)[users] ** -0.7 * (is_known[users] + 0.1)
        links = np.bincount(self.items[now:stop], weights, len(self.first_ticks))
        links[self.first_ticks > now] = 0
        return np.asarray(links / (links.sum() or 1), np.float32)


def fit_trends(timeline: Timeline) -> Array:
    """The coefficients that would have forecast the last few windows best."""
    clock = _Clock.of(timeline)
    total = len(clock.ticks)
    places = (total * (1 - WINDOW_SHARE) ** np.arange(1, _PAST_WINDOWS + 1)).astype(int)
    # Each cut falls between two moments.
    cuts = np.unique(np.searchsorted(clock.ticks, clock.ticks[places]))
    cuts = cuts[cuts > 0]
    if not len(cuts):
        return _USUAL_COEFFICIENTS
    features = np.stack([clock.features(now) for now in cuts], axis=1)
    taken = np.array([clock.next_shares(now) for now in cuts])
    unknown = np.where(clock.first_ticks > cuts[:, None], -np.inf, 0).astype(np.float32)
    # With few links a window, shares are mostly noise.
    stiffness = np.full(len(_USUAL_COEFFICIENTS), _STIFFNESS + 1 / (WINDOW_SHARE * total))
    return fit_choices(linear_logits(features, unknown), taken, _USUAL_COEFFICIENTS, stiffness)


def forecast(timeline: Timeline, coefficients: Array) -> Array:
    """Each item's expected share of the next links, scaled to add up to the links so far."""
    clock = _Clock.of(timeline)
    logits = coefficients @ clock.features(len(clock.ticks))
    has_links = np.bincount(clock.items, minlength=len(logits)) > 0
    shares = np.exp(logits - logits.max()) * has_links
    return np.asarray(shares * len(clock.ticks) / shares.sum())
