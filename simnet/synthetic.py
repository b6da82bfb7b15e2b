"""Made-up ratings with planted taste groups, for the demo, the tests and the benchmarks."""

from __future__ import annotations

from itertools import product

import numpy as np
import pandas as pd

from simnet._runtime.memory import require_memory
from simnet._typing import Array
from simnet.errors import ParameterError, check_count, check_number

_GENRES = {
    "Space": "Comet Orbit Nebula Starship Moon Signal",
    "Crime": "Alibi Witness Heist Verdict Detective Ransom",
    "Romance": "Waltz Letter Promise Summer Serenade Wedding",
    "Horror": "Cellar Phantom Crypt Howl Curse Attic",
    "Western": "Canyon Sheriff Saddle Frontier Outlaw Prairie",
    "Nature": "Reef Glacier Forest Migration Tide Savanna",
}
_ADJECTIVES = "Last Silent Crimson Distant Hidden Golden Broken Endless Midnight Frozen Wild Lost"
_USERS_AT_ONCE = 20_000
# Shares of a user's ratings that go to their own group and to the next; the rest go anywhere.
_OWN_SHARE, _NEXT_SHARE = 0.6, 0.15
_STARS_IN_TASTE, _STARS_ELSEWHERE = (0.02, 0.04, 0.2, 0.39, 0.35), (0.2, 0.25, 0.3, 0.17, 0.08)
_FIRST_SECOND, _SECONDS = 1_577_836_800, 3 * 365 * 86_400


def group_of(ids: Array, groups: int = len(_GENRES)) -> Array:
    """The planted group, from 0, of these user or item ids."""
    return np.asarray((np.asarray(ids) - 1) % groups)


def titles(items: int, groups: int = len(_GENRES)) -> pd.DataFrame:
    """An invented ``title`` for each ``item``, which names its group's genre."""
    names = []
    for genre, nouns in _GENRES.items():
        pairs = list(product(_ADJECTIVES.split(), nouns.split()))
        mixed = (pairs[at * 7 % len(pairs)] for at in range(len(pairs)))
        names.append([(f"The {adjective} {noun}", genre) for adjective, noun in mixed])
    labels = []
    for at in range(items):
        genre_at, series = at % groups % len(names), at % groups // len(names)
        sequel, place = divmod(at // groups, len(names[genre_at]))
        title, genre = names[genre_at][place]
        labels.append(
            f"{title}{f' {sequel + 1}' * bool(sequel)} ({genre}{f' {series + 1}' * bool(series)})"
        )
    return pd.DataFrame({"item": np.arange(items) + 1, "title": labels})


def _degrees(random: np.random.Generator, users: int, most: int, total: int) -> Array:
    """Log-normal numbers of ratings, from 1 to `most`, that add up to about `total`."""
    shape, scale = random.lognormal(0, 0.9, users), total / users
    for _ in range(30):
        scale *= total / np.clip(shape * scale, 1, most).sum()
    return np.asarray(np.clip(np.round(shape * scale), 1, most), np.int64)


def _choose_items(
    random: np.random.Generator,
    users: Array,
    degrees: Array,
    cumulative: Array,
    items: int,
    groups: int,
) -> Array:
    """Distinct keys ``user * items + item``, drawn until each user has nearly enough."""
    keys, missing = np.empty(0, np.int64), degrees
    for _ in range(12):
        user = np.repeat(users, missing)
        where = random.random(len(user))
        anywhere = random.integers(groups, size=len(user))
        group = np.where(where < _OWN_SHARE + _NEXT_SHARE, user + (where > _OWN_SHARE), anywhere)
        item = np.searchsorted(cumulative, random.random(len(user))) * groups + group % groups
        keys = np.sort(np.concatenate([keys, (user * items + item)[item < items]]))
        keys = keys[np.diff(keys, prepend=-1) > 0]
        missing = degrees - np.bincount(keys // items - users[0], minlength=len(users))
        if missing.sum() < 0.002 * degrees.sum():
            break
    return keys


def ratings(
    users: int = 400,
    items: int = 300,
    size: int = 12_000,
    *,
    groups: int = len(_GENRES),
    skew: float = 0.9,
    seed: int = 0,
) -> pd.DataFrame:
    """About `size` rows of ``user``, ``item``, ``rating`` (1 to 5) and ``timestamp``.

    Users rate mostly within their own group and the next, and rate those items higher. Their
    activity is log-normal, and an item's popularity falls as its rank to the power `-skew`.
    """
    users, items = check_count("users", users), check_count("items", items)
    if (
        check_count("groups", groups) > items
        or not users <= check_count("size", size) <= users * items / 2
    ):
        raise ParameterError("Need groups <= items, and users <= size <= users * items / 2.")
    require_memory(40 * size, f"{size:,} ratings", "Ask for fewer.")
    random = np.random.default_rng(check_count("seed", seed, 0))
    degrees = _degrees(random, users, max(items // 2, 1), size)
    weights = (np.arange(-(-items // groups)) + 3.0) ** -check_number("skew", skew, least=0)
    cumulative, parts = np.cumsum(weights) / weights.sum(), []
    for first in range(0, users, _USERS_AT_ONCE):
        chosen = np.arange(first, min(first + _USERS_AT_ONCE, users))
        keys = _choose_items(random, chosen, degrees[chosen], cumulative, items, groups)
        user, item = (part.astype(np.int32) for part in np.divmod(keys, items))
        liked, other = (
            random.choice(5, len(keys), p=p) for p in (_STARS_IN_TASTE, _STARS_ELSEWHERE)
        )
        stars = np.where((item - user) % groups <= 1, liked, other).astype(np.int8) + 1
        seconds = _FIRST_SECOND + random.integers(_SECONDS, size=len(keys))
        columns = {"user": user + 1, "item": item + 1, "rating": stars, "timestamp": seconds}
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True)
