"""Decide on the latest training data whether time helps, and how much each part should count."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy.sparse as sp

from simnet._engine.kernels import blend
from simnet._engine.rows import Rows
from simnet._engine.top_n import ListRule
from simnet._runtime.blocks import run_blocks, spans
from simnet._typing import Array
from simnet.interactions.data import Interactions
from simnet.interactions.events import order_by_pair
from simnet.recommenders.balanced_scores import BalancedSettings, FittedBalancedWalk
from simnet.recommenders.layer import Layer
from simnet.recommenders.query import Query
from simnet.recommenders.timing.choices import fit_choices, log_chances
from simnet.recommenders.timing.parts import Timing
from simnet.recommenders.timing.repeats import Habits, chances_of, fit_repeats
from simnet.recommenders.timing.timeline import Timeline

Layers: TypeAlias = tuple[Layer, Layer]
TIME_WEIGHTS = ("trend", "recency", "follows", "popular")
# They pick the candidates, and hold where there is too little data to learn from.
USUAL_WEIGHTS = {"trend": 0.7, "recency": 0.15, "follows": 0.4, "popular": 0.5}
_LIST_LENGTH = 20
_DISCOUNTS = 1 / np.log2(np.arange(_LIST_LENGTH) + 2)
_CANDIDATES = 160
_ROOM_FOR_TIES = 16
_MOST_JUDGED = 4000
_MOST_LEARNT_FROM = 1000
_FEWEST_HITS = 30
# Time is used if the held-out links become likelier by this many standard errors, and their
# nDCG rises by this factor. Trends differ from one season to the next, so a small gain in one
# window is no promise. Each user's last link has no such season.
_LEAST_EVIDENCE = 2.5
_LEAST_GAIN = 1.1
_LEAST_GAIN_ON_LAST_LINKS = 1.03
# Where tastes turn over this fast, earlier windows have made much of the case already.
_FAST_TURNOVER = 0.25
_LEAST_EVIDENCE_IF_FAST = 1.0
# A part with less than this share is not worth its time.
_LEAST_SHARE = 0.02
_REPEAT_WEIGHTS = 2.0 ** np.arange(-3, 6.1, 0.5)
# The parameters that are fitted. Weights are on a log scale, and `sharpness` is the power to which
# scores are raised to give chances.
_PARAMETERS = ("item_weight", "depth", "recency", "follows", "popular", "trend", "novelty_boost")
_STIFFNESS = np.array([0.3, 0.3, 0.3, 0.3, 0.3, 5.0, 5.0, 0.1])
_FIXED = 1e9


def pair_rows(timeline: Timeline) -> Rows:
    """The distinct pairs of a timeline, as rows of ones."""
    entries = (np.ones(len(timeline.users)), (timeline.users, timeline.items))
    return Rows.from_csr(sp.csr_array(entries, timeline.shape), ones=True)


def split_links(
    data: Interactions, links: Timeline, cut: float
) -> tuple[Interactions, Timeline, Rows]:
    """The links before `cut`, as data and as a timeline, and the later ones that are to be found.

    If the data lacks each user's last links, so does the earlier part.
    """
    if data.held_out == "last":
        is_later = np.zeros(len(links.users), bool)
        is_later[links.starts[1:][np.diff(links.starts) > 1] - 1] = True
    else:
        is_later = links.times >= cut
    # Sorted by user and item, the timeline is in the order of the data's own links.
    in_data_order = order_by_pair(links.users, links.items)
    is_earlier = data.pairs.is_link.copy()
    is_earlier[data.pairs.is_link] = ~is_later[in_data_order]
    earlier = data.with_pairs(is_earlier, "the earlier links")
    return earlier, links.keep(~is_later), pair_rows(links.keep(is_later))


def _judged_users(train: Interactions, wanted: Rows, most: int) -> Array:
    users = np.flatnonzero((wanted.lengths > 0) & (train.links.rows.lengths > 0))
    return np.sort(np.random.default_rng(0).permutation(users)[:most])


def _ndcg(scores: Array, hits: Array, ideal: Array) -> Array:
    """Each row's nDCG, when its columns are listed by score."""
    best = np.argsort(-scores, axis=1)[:, :_LIST_LENGTH]
    listed = np.take_along_axis(hits, best, axis=1)
    return np.asarray(listed @ _DISCOUNTS[: listed.shape[1]] / ideal)


def _ideal_gains(wanted: Rows, users: Array) -> Array:
    return np.asarray(_DISCOUNTS.cumsum()[np.minimum(wanted.lengths[users], _LIST_LENGTH) - 1])


def _candidate_block(fitted: FittedBalancedWalk, rows: Array) -> tuple[Array, Array]:
    """Some users' best new items, padded with -1, and their parts as if each had a share of 1."""
    users = fitted.kernel_users(Query.of_users(fitted.data, rows))
    scratch = blend.make_scratch(fitted.model, users)
    items = np.full((len(rows), _CANDIDATES + _ROOM_FOR_TIES), -1, np.int64)
    parts = np.zeros((blend.POPULARITY + 1, *items.shape), np.float32)
    factors = np.zeros(blend.POPULARITY, np.float32)
    scores = np.zeros(scratch.parts.shape[1], np.float32)
    blend.best_parts(fitted.model, users, _CANDIDATES, scratch, factors, scores, items, parts)
    parts[-1] = users.shares[:, -1:] * fitted.model.popularity[items]
    parts /= fitted.settings.shares()[:, None, None].astype(np.float32)
    return items, parts


@dataclass(frozen=True)
class Candidates:
    """The likeliest items of the users who went on to take one of them, users x candidates.

    Reordering these is quick, and tells nearly all that scoring every item would.
    """

    parts: Array  # a users x candidates array for each part
    log_momentum: Array
    log_fans: Array
    padding: Array  # minus infinity where a user has too few candidates
    hits: Array
    ideal: Array  # each user's best possible discounted gain

    @classmethod
    def of(cls, fitted: FittedBalancedWalk, wanted: Rows) -> Candidates:
        assert fitted.timing is not None
        users = _judged_users(fitted.data, wanted, _MOST_JUDGED)
        blocks = [users[span] for span in spans(len(users), 128)]
        kept_items = [np.empty((0, _CANDIDATES + _ROOM_FOR_TIES), np.int64)]
        kept_parts = [np.empty((blend.POPULARITY + 1, *kept_items[0].shape), np.float32)]
        kept_users = [users[:0]]
        results = run_blocks(_candidate_block, fitted, blocks, "Validating")
        for rows, (items, parts) in zip(blocks, results, strict=False):
            has_hit = wanted.take(rows).holds(items).any(axis=1)
            kept_items.append(items[has_hit])
            kept_parts.append(parts[:, has_hit])
            kept_users.append(rows[has_hit])
            if sum(map(len, kept_users)) >= _MOST_LEARNT_FROM:
                break
        items = np.concatenate(kept_items)
        users = np.concatenate(kept_users)
        return cls(
            parts=np.concatenate(kept_parts, axis=1),
            log_momentum=np.log(fitted.timing.momentum).astype(np.float32)[items],
            log_fans=np.log(np.maximum(fitted.timing.fans, 1)).astype(np.float32)[items],
            padding=np.where(items < 0, -np.inf, 0).astype(np.float32),
            hits=wanted.take(users).holds(items),
            ideal=_ideal_gains(wanted, users),
        )

    def _log_scores(self, settings: BalancedSettings) -> tuple[Array, Array]:
        """The logarithm of each score, and the sum of its parts."""
        sums = np.tensordot(settings.shares().astype(np.float32), self.parts, 1) + 1e-6
        multipliers = settings.trend * self.log_momentum - settings.novelty_boost * self.log_fans
        return np.log(sums) + multipliers, sums

    def ndcg(self, settings: BalancedSettings) -> float:
        """The users' total nDCG under these settings."""
        scores = self._log_scores(settings)[0] + self.padding
        return float(_ndcg(scores, self.hits, self.ideal).sum())

    def likeliest(self, start: BalancedSettings, fixed: Collection[str]) -> _Fit:
        """The settings under which the hits are likeliest, with those named in `fixed` kept."""

        def settings_at(parameters: Array) -> BalancedSettings:
            values = dict(zip(_PARAMETERS, parameters.tolist(), strict=False))
            for name in _PARAMETERS[:5]:
                values[name] = float(np.exp(values[name]))
            values["item_weight"] /= 1 + values["item_weight"]
            return start._replace(**{name: values[name] for name in values.keys() - set(fixed)})

        def model(parameters: Array) -> tuple[Array, Callable[[], Array]]:
            settings = settings_at(parameters)
            log_scores, sums = self._log_scores(settings)
            sharpness = float(np.exp(parameters[-1]))
            return (
                sharpness * log_scores + self.padding,
                lambda: sharpness * self._slopes(settings, log_scores, sums),
            )

        odds = (start.item_weight + 0.01) / (1.01 - start.item_weight)
        weights = np.maximum([odds, start.depth, start.recency, start.follows, start.popular], 0.1)
        first = np.array([*np.log(weights), start.trend, start.novelty_boost, 0])
        stiffness = np.where([name in fixed for name in (*_PARAMETERS, "")], _FIXED, _STIFFNESS)
        taken = (self.hits / self.ideal[:, None]).astype(np.float32)
        best = fit_choices(model, taken, first, stiffness)
        chances = np.where(self.hits, log_chances(model(best)[0]), 0)
        return _Fit(settings_at(best), (taken * chances).sum(axis=1))

    def _slopes(self, settings: BalancedSettings, log_scores: Array, sums: Array) -> Array:
        """How the log scores change with each parameter."""
        slopes = np.empty((len(_STIFFNESS), *sums.shape), np.float32)
        shares = settings.shares().astype(np.float32)
        # On a log scale, a weight's slope is its part's share of the sum.
        np.multiply(self.parts[1:], shares[1:, None, None], out=slopes[:5])
        by_neighbors = shares[0] * self.parts[0]
        slopes[0] = shares[0] * (slopes[0] + slopes[1]) - shares[1] * by_neighbors
        slopes[:5] /= sums
        slopes[5] = self.log_momentum
        slopes[6] = -self.log_fans
        slopes[7] = log_scores
        return slopes


class _Fit(NamedTuple):
    settings: BalancedSettings
    log_likelihoods: Array  # of each user's hits


def validated_weights(
    layers: Layers,
    timing: Timing,
    wanted: Rows,
    timeless: BalancedSettings,
    given: dict[str, float],
    *,
    is_forced: bool,
) -> BalancedSettings | None:
    """The settings with time that find the `wanted` links best, or None if time shows no gain.

    `timeless` are those that would hold without time, and `given` those that the user chose.
    """
    usual = timeless._replace(time=True, novelty_boost=0.0, **USUAL_WEIGHTS)  # type: ignore[arg-type]
    picking = usual._replace(item_weight=0.6, depth=1.0)
    candidates = Candidates.of(FittedBalancedWalk.of(picking, *layers, timing), wanted)
    if candidates.hits.sum() < _FEWEST_HITS:
        return usual._replace(**given) if is_forced else None  # type: ignore[arg-type]

    # The other weights must not make up for a novelty that the user asked for.
    held = {name: value for name, value in given.items() if name != "novelty_boost"}
    timed = candidates.likeliest(picking._replace(**held), held.keys())  # type: ignore[arg-type]
    if not is_forced:
        without_time = timed.settings._replace(trend=0.0, recency=0.0, follows=0.0)
        untimed = candidates.likeliest(without_time, {"trend", "recency", "follows", *held})
        gains = timed.log_likelihoods - untimed.log_likelihoods
        errors = _LEAST_EVIDENCE_IF_FAST if timing.turnover > _FAST_TURNOVER else _LEAST_EVIDENCE
        is_likelier = gains.sum() > errors * gains.std() * np.sqrt(len(gains))
        to_beat = max(candidates.ndcg(untimed.settings), candidates.ndcg(timeless))
        least = _LEAST_GAIN_ON_LAST_LINKS if layers[0].data.held_out == "last" else _LEAST_GAIN
        if not is_likelier or candidates.ndcg(timed.settings) < least * to_beat:
            return None
    return _rounded(timed.settings)._replace(**given)  # type: ignore[arg-type]


def _rounded(settings: BalancedSettings) -> BalancedSettings:
    """As `in_effect` shows them, and within the bounds that a user could give."""
    least = _LEAST_SHARE * settings.shares().sum()
    shares = {name: getattr(settings, name) for name in ("recency", "follows", "popular")}
    values = {
        "item_weight": settings.item_weight,
        "depth": min(settings.depth, 100),
        "novelty_boost": np.clip(settings.novelty_boost, -2, 2),
        "trend": np.clip(settings.trend, 0, 5),
        **{name: min(share, 100) if share >= least else 0 for name, share in shares.items()},
    }
    rounded: dict[str, Any] = {name: round(float(value), 2) for name, value in values.items()}
    return settings._replace(**rounded)


class RehearsedRepeats(NamedTuple):
    """The model of repeats, as fitted on the purchases before a cut and the `later` ones."""

    coefficients: Array
    window: float
    chances: Rows
    later: Rows


def rehearsed_repeats(purchases: Timeline, cut: float) -> RehearsedRepeats | None:
    """Fit the model of repeats. None says that too few purchases are repeats."""
    earlier = purchases.keep(purchases.times < cut)
    later = pair_rows(purchases.keep(purchases.times >= cut))
    if not len(earlier.times):
        return None
    now = float(earlier.times.max())
    window = float(purchases.times.max()) - now
    habits = Habits.of(earlier, now, window)
    if (habits.pairs.to_csr() * later.to_csr()).nnz < _FEWEST_HITS:
        return None
    coefficients = fit_repeats(habits, later)
    chances = habits.pairs.with_data(chances_of(habits, habits.item_features(), coefficients))
    return RehearsedRepeats(coefficients, window, chances, later)


def repeat_weight(fitted: FittedBalancedWalk, repeats: RehearsedRepeats) -> float:
    """The best weight of repeats beside the new items of `fitted`, which knows the same past."""
    _, _, chances, later = repeats
    users = _judged_users(fitted.data, later, _MOST_LEARNT_FROM)
    height, width = fitted.data.shape
    own_rule = ListRule.shuffled(_LIST_LENGTH, Rows.empty(height, width), seed=0)
    own_items, own_chances = own_rule.best(chances.take(users), users)
    new_rule = ListRule.shuffled(_LIST_LENGTH, fitted.data.links.rows, seed=0)
    new_items, new_scores = map(np.concatenate, zip(*fitted.lists(users, new_rule), strict=True))
    own_items[own_chances <= 0] = -1
    hits = later.take(users).holds(np.hstack([own_items, new_items]))
    ideal = _ideal_gains(later, users)
    gains = [
        _ndcg(np.hstack([weight * own_chances, new_scores]), hits, ideal).sum()
        for weight in _REPEAT_WEIGHTS
    ]
    return round(float(_REPEAT_WEIGHTS[np.argmax(gains)]), 2)
