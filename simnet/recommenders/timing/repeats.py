"""The chance that a user takes an item again in the coming window: a logistic regression."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simnet._engine.pruning import best_entries
from simnet._engine.rows import Rows, offsets
from simnet._typing import Array
from simnet.interactions.events import order_by_pair, pair_keys
from simnet.recommenders.timing.choices import fit_choices, linear_logits
from simnet.recommenders.timing.timeline import Timeline, decay

# In windows: the time that the latest tenth of the purchases took.
_HALF_LIVES = (0.5, 3.0)
_SHORT_HALF_LIFE = 0.125
# Lists are decided among a user's most frequent items, so most examples come from those.
_FAVORITES = 50
_OTHERS_SKIPPED = 16
_MOST_EXAMPLES = 40_000
_STIFFNESS = 3.0


def _user_features(purchases: Timeline, items_bought: Array, decays: list[Array]) -> list[Array]:
    """The logs of each user's items, repeats an item, visits, and visits at each half-life."""
    repeats = np.diff(purchases.starts) - items_bought
    features = [items_bought + 1.0, (repeats + 1) / (items_bought + 1)]
    firsts = np.flatnonzero(purchases.is_new_visit())
    visitors = purchases.users[firsts]
    for weights in (None, *(left[firsts] for left in decays)):
        features.append(np.bincount(visitors, weights, len(items_bought)) + 0.1)
    return [np.log(values).astype(np.float32) for values in features]


class Habits(NamedTuple):
    """Each pair's purchases so far, in order of user and item. Ages are in windows."""

    pairs: Rows
    users: Array
    counts: Array
    last_age: Array
    first_age: Array
    recent_counts: list[Array]  # one for each half-life
    user_features: list[Array]
    latest_sales: Array  # of each item

    @classmethod
    def of(cls, purchases: Timeline, now: float, window: float) -> Habits:
        height, width = purchases.shape
        ages = ((now - purchases.times) / window).astype(np.float32)
        decays = [decay(ages, half_life) for half_life in _HALF_LIVES]

        # Each pair's purchases stay in order of time.
        order = order_by_pair(purchases.users, purchases.items)
        keys = pair_keys(purchases.users, purchases.items, width)[order]
        starts = np.flatnonzero(np.diff(keys, prepend=-1))
        counts = np.diff(starts, append=len(keys))
        firsts = order[starts]
        lasts = order[starts + counts - 1]
        pair_at = np.empty(len(keys), np.intp)
        pair_at[order] = np.arange(len(starts)).repeat(counts)

        users = purchases.users[firsts]
        items = purchases.items[firsts].astype(np.uint32)
        indptr = offsets(np.bincount(users, minlength=height))
        pairs = Rows(indptr, items, counts.astype(np.float64), width)
        return cls(
            pairs,
            users,
            pairs.data,
            ages[lasts],
            ages[firsts],
            [np.bincount(pair_at, left) for left in decays],
            _user_features(purchases, pairs.lengths, decays),
            np.bincount(purchases.items, decay(ages, _SHORT_HALF_LIFE), width),
        )

    def item_features(self) -> Array:
        """Rows of: log buyers, log repeats a buyer, two log trends, and the usual gap."""
        items = self.pairs.indices.astype(np.intp)

        def totals(values: Array | None) -> Array:
            return np.bincount(items, values, self.pairs.width)

        buyers = totals(None)
        repeats = totals(self.counts - 1)
        usual_repeats = repeats.sum() / buyers.sum() + 1e-3

        def trend(sales: Array) -> Array:
            expected = (buyers + repeats) * sales.sum() / self.counts.sum()
            return np.asarray(np.log((sales + 0.5) / (expected + 0.5)))

        spans = totals(self.first_age - self.last_age)
        usual_gap = (spans.sum() + 1) / (repeats.sum() + 1)
        return np.array(
            [
                np.log(buyers + 1),
                np.log((repeats + 3 * usual_repeats) / (buyers + 3)),
                trend(totals(self.recent_counts[0])),
                trend(self.latest_sales),
                (spans + 3 * usual_gap) / (repeats + 3),
            ],
            np.float32,
        )

    def features(self, item_features: Array, chosen: Array | slice) -> Array:
        """A row for each coefficient, with a column for each of the chosen pairs."""
        users = self.users[chosen]
        counts = self.counts[chosen].astype(np.float32)
        last_age = self.last_age[chosen]
        first_age = self.first_age[chosen]
        items = self.pairs.indices[chosen].astype(np.intp)
        buyers, item_repeats, *trends, item_gap = (row[items] for row in item_features)
        # How long the item lasts this user: their own gaps, with the item's as one more.
        gap = (first_age - last_age + item_gap) / counts
        of_user = [values[users] for values in self.user_features]
        lately, habit = (
            np.log(each[chosen].astype(np.float32) + 0.1) for each in self.recent_counts
        )
        idle = np.log(last_age + 0.1)
        rows = [
            np.ones(len(users), np.float32),
            np.log(counts),
            counts == 1,
            lately,
            habit,
            idle,
            np.log(first_age + 0.1),
            np.exp(-np.minimum(3 * last_age / gap, 40)),  # whether the last one may still be in use
            np.log(gap + 0.1),
            buyers,
            item_repeats,
            *trends,
            *of_user,
            # A habit says more of some items and users than of others, and fades when idle.
            *(habit * other for other in (habit, idle, item_repeats, of_user[-1])),
        ]
        return np.array(rows, np.float32)


def fit_repeats(habits: Habits, later: Rows) -> Array:
    """The coefficients that best say which pairs come again `later`, for the users who return."""
    frequencies = habits.pairs.with_data(habits.recent_counts[-1])
    is_example = best_entries(frequencies, _FAVORITES, None, first=None)
    is_example[::_OTHERS_SKIPPED] = True
    examples = np.flatnonzero(is_example & (later.lengths > 0)[habits.users])
    examples = examples[:: len(examples) // _MOST_EXAMPLES + 1]
    users = habits.users[examples]
    came_again = later.to_csr()[users, habits.pairs.indices[examples].astype(np.int64)] > 0
    features = habits.features(habits.item_features(), examples)
    # Each pair is a choice between taking the item, and an option of logit 0 that is not to.
    options = np.stack([features, np.zeros_like(features)], axis=2)
    taken = np.column_stack([came_again, ~came_again]).astype(np.float32)
    start = np.zeros(len(features))
    start[0] = np.log((came_again.sum() + 1) / ((~came_again).sum() + 1))
    return fit_choices(linear_logits(options), taken, start, np.full(len(start), _STIFFNESS))


@dataclass(frozen=True, eq=False)
class Repeats:
    """Each link's chance of coming again, and what gives a newcomer's.

    Attributes
    ----------
    chances, counts, last_ages
        For each link: that chance, its purchases, and the time since the last, in windows.
    """

    coefficients: Array
    item_features: Array
    now: float
    window: float
    chances: Rows
    counts: Array
    last_ages: Array

    @classmethod
    def of(
        cls,
        purchases: Timeline,
        coefficients: Array,
        window: float,
        like: Repeats | None = None,
    ) -> Repeats:
        """The chances for these purchases. A newcomer's take what is known of items from `like`."""
        now = max(float(purchases.times.max()), like.now if like else -np.inf)
        habits = Habits.of(purchases, now, window)
        item_features = like.item_features if like else habits.item_features()
        chances = habits.pairs.with_data(chances_of(habits, item_features, coefficients))
        return cls(
            coefficients, item_features, now, window, chances, habits.counts, habits.last_age
        )


def chances_of(habits: Habits, item_features: Array, coefficients: Array) -> Array:
    """Each pair's chance of coming again."""
    logits = np.empty(len(habits.users))
    for start in range(0, len(logits), 2**16):  # all the features at once would take much memory
        part = slice(start, start + 2**16)
        logits[part] = coefficients.astype(np.float32) @ habits.features(item_features, part)
    return np.asarray(1 / (1 + np.exp(-np.clip(logits, -30, 30))))
