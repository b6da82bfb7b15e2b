"""A forecast of each item's share of the next links.

An item is described by its links at several depths of the past, and by its age. How much each
says of the future differs between a cinema and a grocer, so that is learnt from the data's own
history. Age is counted in windows: one window ago, there were a tenth fewer links. Then the unit
of time does not matter, and quiet spells count for little.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from simnet._typing import Array
from simnet.recommenders.timing.choices import fit_choices, linear_logits
from simnet.recommenders.timing.timeline import WINDOW_SHARE, Timeline, decay

_HALF_LIVES = (8, 2, 0.4, 0.08)
# Before any evidence, popularity counts in full, more recent changes less, and the rest not at all.
_USUAL_COEFFICIENTS = np.array([1, 0.75, 0.5, 0.25, 0, 0, 0, 0, 0])
# The past is cut every half window, and the forecast is tried from each of these cuts.
_STEPS_A_WINDOW = 2
_OLDEST_CUT = 8
# One very busy user should not set a trend alone: n links in one step count n ** -0.35 each.
_BUSY_POWER = -0.35
_NEWCOMER_WEIGHT = 0.1
_MOST_ITEMS_LEARNT_FROM = 20_000
_STIFFNESS = 2e-3


class _History(NamedTuple):
    """The links, with an entry of each array for each. Cut c knows those of step c and older."""

    users: Array
    items: Array
    ages: Array
    steps: Array
    weights: Array
    width: int

    @classmethod
    def of(cls, timeline: Timeline) -> _History:
        links_by_then = np.bincount(timeline.moments).cumsum()
        share_by_then = (links_by_then / links_by_then[-1]).astype(np.float32)[timeline.moments]
        ages = np.log(share_by_then) / np.float32(np.log(1 - WINDOW_SHARE))
        steps = (_STEPS_A_WINDOW * ages).astype(np.int32)
        is_new_spell = np.diff(timeline.users, prepend=-1) > 0
        is_new_spell |= np.diff(steps, prepend=-1) != 0
        sizes = np.diff(np.flatnonzero(is_new_spell), append=len(steps))
        weights = (sizes**_BUSY_POWER).repeat(sizes)
        return cls(timeline.users, timeline.items, ages, steps, weights, timeline.shape[1])

    def with_every(self, stride: int) -> _History:
        """Only the links of every `stride`-th item."""
        if stride == 1:
            return self
        kept = np.flatnonzero(self.items % stride == 0)
        users, items, ages, steps, weights = (values[kept] for values in self[:5])
        return _History(users, items // stride, ages, steps, weights, self.width // stride + 1)

    def features(self, oldest_cut: int) -> Array:
        """What is known of each item: coefficients x cuts x items. Cut 0 is the present."""
        cuts = oldest_cut + 1
        steps = np.minimum(self.steps, oldest_cut).astype(np.intp)
        cells = steps * self.width + self.items
        # A cut is as old as the latest link that it knows.
        cut_ages = np.full(cuts, self.ages.max(), np.float32)
        np.minimum.at(cut_ages, steps, self.ages)
        cut_ages = np.minimum.accumulate(cut_ages[::-1])[::-1]
        ages_at_cut = self.ages - cut_ages[steps]

        def decayed_links(half_life: float) -> Array:
            decayed = self.weights * decay(ages_at_cut, half_life)
            totals = np.bincount(cells, decayed, cuts * self.width).reshape(cuts, self.width)
            carried = decay(np.diff(cut_ages), half_life)
            for cut in reversed(range(oldest_cut)):
                totals[cut] += carried[cut] * totals[cut + 1]
            return totals.astype(np.float32)

        one_link = float(self.weights.mean())
        popularity = decayed_links(np.inf) + 0.3 * one_link
        level = popularity
        changes = []
        for half_life in _HALF_LIVES:
            recent = decayed_links(half_life)
            # Each depth is compared with the one before, and one link's doubt shrinks the change.
            expected = level * (recent.sum(axis=1) / level.sum(axis=1))[:, None]
            change = (recent + one_link) / (expected + one_link)
            changes.append(np.log(change))
            level = expected * change
        # A sudden rise may mean a launch, and a sudden fall only a quiet day.
        rises = [np.maximum(change, 0) for change in changes[-2:]]

        first_ages = np.zeros(self.width, np.float32)
        np.maximum.at(first_ages, self.items, self.ages)
        windows_known = np.maximum(first_ages - cut_ages[:, None], 0)
        # In tenths of the links so far, so that all old items are of about one age.
        item_ages = (1 - (1 - WINDOW_SHARE) ** windows_known) / WINDOW_SHARE
        newness = np.exp(-4 * item_ages)
        return np.array([np.log(popularity), *changes, *rises, np.log(item_ages + 0.1), newness])

    def first_steps(self, nodes: Array, count: int) -> Array:
        """The step of each user's or item's first link, or -1."""
        steps = np.full(count, -1, np.int32)
        np.maximum.at(steps, nodes, self.steps)
        return steps

    def next_links(self, cuts: Array) -> Array:
        """Cuts x items: the links in the window after each. Metrics weigh users, and so do we."""
        first_steps = self.first_steps(self.users, self.users.max() + 1)
        latest = np.flatnonzero(self.steps < cuts.max())
        steps = self.steps[latest]
        rows = []
        for cut in cuts:
            window = latest[(steps < cut) & (steps >= cut - _STEPS_A_WINDOW)]
            users = self.users[window]
            is_known = first_steps[users] >= cut
            weights = (is_known + _NEWCOMER_WEIGHT) / np.bincount(users)[users]
            rows.append(np.bincount(self.items[window], weights, self.width))
        return np.array(rows, np.float32)


def fit_trends(timeline: Timeline) -> Array:
    """The coefficients that would have forecast the last few windows best."""
    stride = timeline.shape[1] // _MOST_ITEMS_LEARNT_FROM + 1
    history = _History.of(timeline).with_every(stride)
    if not len(history.items):
        return _USUAL_COEFFICIENTS
    cuts = np.arange(_STEPS_A_WINDOW, _OLDEST_CUT + 1)
    is_known = history.first_steps(history.items, history.width) >= cuts[:, None]
    taken = history.next_links(cuts) * is_known
    is_useful = taken.any(axis=1)
    if not is_useful.any():
        return _USUAL_COEFFICIENTS

    cuts = cuts[is_useful]
    features = history.features(cuts.max()).take(cuts, axis=1)
    unknown = np.where(is_known[is_useful], 0, -np.inf).astype(np.float32)
    # The cuts overlap, so each counts as part of a window.
    taken = taken[is_useful]
    taken /= _STEPS_A_WINDOW * taken.sum(axis=1, keepdims=True)
    # With few links a window, shares are mostly noise.
    links_a_window = WINDOW_SHARE * len(history.items)
    stiffness = np.full(len(_USUAL_COEFFICIENTS), _STIFFNESS + 1 / links_a_window)
    return fit_choices(linear_logits(features, unknown), taken, _USUAL_COEFFICIENTS, stiffness)


def forecast(timeline: Timeline, coefficients: Array) -> Array:
    """Each item's expected share of the next links, scaled to add up to the links so far."""
    logits = coefficients @ _History.of(timeline).features(oldest_cut=0)[:, 0]
    has_links = np.bincount(timeline.items, minlength=len(logits)) > 0
    shares = np.exp(logits - logits.max()) * has_links
    return np.asarray(shares * len(timeline.items) / shares.sum())
