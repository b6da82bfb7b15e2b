"""Made-up ratings and orders with planted patterns, for the demo, tests and benchmarks."""

from __future__ import annotations

from itertools import product

import numpy as np
import pandas as pd

from simnet._runtime.memory import require_memory
from simnet._typing import Array
from simnet.errors import ParameterError, check_count, check_number
from simnet.interactions.data import Interactions, check_data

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
_OWN_SHARE = 0.6
_NEXT_SHARE = 0.15
_STARS_IN_TASTE = (0.02, 0.04, 0.2, 0.39, 0.35)
_STARS_ELSEWHERE = (0.2, 0.25, 0.3, 0.17, 0.08)
_FIRST_SECOND = 1_577_836_800
_SECONDS = 3 * 365 * 86_400

_DEPARTMENTS = {
    "Kitchen": "Teapot Mug Apron Whisk Jar Tray",
    "Garden": "Trowel Planter Lantern Twine Gloves Feeder",
    "Stationery": "Notebook Pencil Envelope Stamp Folder Ink",
    "Bath": "Soap Towel Sponge Candle Comb Lotion",
    "Toys": "Kite Puzzle Marbles Robot Crayons Yoyo",
    "Pets": "Collar Biscuits Basket Brush Bowl Lead",
}
_COLOURS = "Red Blue Green Amber Ivory Slate Coral Olive Plum Teal"
_OPENING_DAY = np.datetime64("2024-01-01", "s")
# Why a customer puts something in the basket: these shares, and otherwise what is in fashion.
_AGAIN_SHARE = 0.3
_NEXT_ITEM_SHARE = 0.25
_RETURNED_SHARE = 0.02
_ITEMS_AN_ORDER = 3


def group_of(ids: Array, groups: int = len(_GENRES)) -> Array:
    """Find the planted group of users or items of `ratings` or `shop`.

    Parameters
    ----------
    ids : array_like of int
        User ids or item ids.
    groups : int
        The number of groups that the data was made with.

    Returns
    -------
    numpy.ndarray
        Each id's group, from 0.

    Examples
    --------
    >>> import simnet as sn
    >>> sn.synthetic.group_of([1, 2, 7]).tolist()
    [0, 1, 0]
    """
    return np.asarray((np.asarray(ids) - 1) % groups)


def _numbered(name: str, repeat: int) -> str:
    """A name that has been used `repeat` times before: Alien, Alien 2, ..."""
    return f"{name} {repeat + 1}" if repeat else name


def titles(items: int, groups: int = len(_GENRES)) -> pd.DataFrame:
    """Invent a film title for each item of `ratings`, which names its group's genre.

    Parameters
    ----------
    items, groups : int
        The numbers of items and of groups that the ratings were made with.

    Returns
    -------
    pandas.DataFrame
        The columns ``item`` and ``title``.

    Examples
    --------
    >>> import simnet as sn
    >>> sn.synthetic.titles(2)["title"].tolist()
    ['The Last Comet (Space)', 'The Last Alibi (Crime)']
    """
    names = []
    for genre, nouns in _GENRES.items():
        pairs = list(product(_ADJECTIVES.split(), nouns.split()))
        mixed = (pairs[at * 7 % len(pairs)] for at in range(len(pairs)))
        names.append([(f"The {adjective} {noun}", genre) for adjective, noun in mixed])
    labels = []
    for at in range(items):
        series, genre_at = divmod(at % groups, len(names))
        sequel, place = divmod(at // groups, len(names[genre_at]))
        title, genre = names[genre_at][place]
        labels.append(f"{_numbered(title, sequel)} ({_numbered(genre, series)})")
    return pd.DataFrame({"item": np.arange(items) + 1, "title": labels})


def _degrees(random: np.random.Generator, users: int, most: int, total: int) -> Array:
    """Log-normal numbers of ratings, from 1 to `most`, that add up to about `total`."""
    shape = random.lognormal(0, 0.9, users)
    scale = total / users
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
    keys = np.empty(0, np.int64)
    missing = degrees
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
    """Make up ratings with planted taste groups.

    Users rate mostly within their own group and the next, and rate those items higher. Their
    activity is log-normal, and an item's popularity falls as its rank to the power `-skew`.

    Parameters
    ----------
    users, items : int
        How many there are of each. Their ids start at 1.
    size : int
        About how many ratings to make.
    groups : int
        The number of taste groups.
    skew : float
        How unequal the items' popularity is. At 0 all are equally popular.
    seed : int
        The same seed gives the same ratings.

    Returns
    -------
    pandas.DataFrame
        The columns ``user``, ``item``, ``rating`` (1 to 5) and ``timestamp``. The times are
        random, and say nothing about taste.

    Examples
    --------
    >>> import simnet as sn
    >>> frame = sn.synthetic.ratings(users=100, items=80, size=1500)
    >>> sn.Interactions.from_frame(frame).shape
    (100, 80)
    """
    users = check_count("users", users)
    items = check_count("items", items)
    if (
        check_count("groups", groups) > items
        or not users <= check_count("size", size) <= users * items / 2
    ):
        raise ParameterError("Need groups <= items, and users <= size <= users * items / 2.")
    require_memory(40 * size, f"{size:,} ratings", "Ask for fewer.")
    random = np.random.default_rng(check_count("seed", seed, 0))
    degrees = _degrees(random, users, max(items // 2, 1), size)
    weights = (np.arange(-(-items // groups)) + 3.0) ** -check_number("skew", skew, least=0)
    cumulative = np.cumsum(weights) / weights.sum()
    parts = []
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


def products(items: int = 240) -> pd.DataFrame:
    """Invent a catalogue for the items of `shop`.

    Parameters
    ----------
    items : int
        The number of items that the orders were made with.

    Returns
    -------
    pandas.DataFrame
        The columns ``item``, ``title``, ``department`` and ``tags``, for use as labels and as
        attributes. An item's department is its planted group.

    Examples
    --------
    >>> import simnet as sn
    >>> sn.synthetic.products().iloc[0, 1:].tolist()
    ['Red Teapot', 'Kitchen', 'red|teapot']
    """
    departments = list(_DEPARTMENTS)
    colours = _COLOURS.split()
    rows = []
    for at in range(check_count("items", items)):
        place, group = divmod(at, len(departments))
        nouns = _DEPARTMENTS[departments[group]].split()
        place, noun_at = divmod(place, len(nouns))
        edition, colour_at = divmod(place, len(colours))
        words = (colours[colour_at], nouns[noun_at])
        title = _numbered(" ".join(words), edition)
        rows.append((at + 1, title, departments[group], "|".join(words).lower()))
    return pd.DataFrame(rows, columns=["item", "title", "department", "tags"])


def _in_fashion(random: np.random.Generator, users: Array, day: Array, items: int) -> Array:
    """An item for each order line, by its user's taste and by what sells on its `day`."""
    groups = len(_DEPARTMENTS)
    days = int(day.max()) + 1
    # Each item sells a little all year, and much more for some weeks around its peak.
    base = random.lognormal(0, 0.7, items)
    peak = random.uniform(0, days, items)
    weeks = random.uniform(2, 6, items)
    anywhere = random.integers(groups, size=len(users))
    group = np.where(random.random(len(users)) < _OWN_SHARE, users % groups, anywhere)
    chosen = np.empty(len(users), np.int64)
    for (today, own), lines in pd.Series(users).groupby([day, group]).indices.items():
        shelf = np.arange(own, items, groups)
        season = np.exp(-0.5 * ((today - peak[shelf]) / (7 * weeks[shelf])) ** 2)
        appeal = base[shelf] * (0.05 + season)
        chosen[lines] = random.choice(shelf, len(lines), p=appeal / appeal.sum())
    return chosen


def _follow_habits(random: np.random.Generator, users: Array, chosen: Array, items: int) -> None:
    """Change some lines to an earlier purchase, and some to what comes after the last one.

    The lines are ordered by user and then by time.
    """
    groups = len(_DEPARTMENTS)
    first_line = np.searchsorted(users, users)
    place = np.arange(len(users)) - first_line
    reason = random.random(len(users))
    earlier = first_line + (random.random(len(users)) * place).astype(np.int64)
    # Every user's second line is settled at once, then every third line, and so on.
    for _, lines in sorted(pd.Series(place).groupby(place).indices.items())[1:]:
        again = lines[reason[lines] < _AGAIN_SHARE]
        chosen[again] = chosen[earlier[again]]
        following = lines[reason[lines] > 1 - _NEXT_ITEM_SHARE]
        after = chosen[following - 1] + groups
        chosen[following] = np.where(after < items, after, after % groups)


def shop(
    users: int = 600, items: int = 240, size: int = 20_000, *, days: int = 365, seed: int = 0
) -> pd.DataFrame:
    """Make up a shop's dated orders, with trends, a usual order of items and repeat purchases.

    Customers buy mostly in their own department, and each item is in fashion for some weeks.
    About 30% of the lines repeat an earlier purchase. A quarter are the item that comes next
    after the customer's last one: item ``i + 6`` follows item ``i``. Some are later returned.

    Parameters
    ----------
    users, items : int
        The most that there can be of each. Their ids start at 1.
    size : int
        The number of order lines, to which the returns are added.
    days : int
        The length of the period, which starts on 1 January 2024.
    seed : int
        The same seed gives the same orders.

    Returns
    -------
    pandas.DataFrame
        The columns ``user``, ``item``, ``quantity`` and ``date``, the earliest first. A return
        has a negative quantity. `products` has the items' titles and attributes.

    Examples
    --------
    >>> import simnet as sn
    >>> data = sn.Interactions.from_frame(sn.synthetic.shop(), labels=sn.synthetic.products())
    >>> data.has_dates and data.reading.repeats > 0
    True
    """
    check_count("items", items, len(_DEPARTMENTS))
    require_memory(150 * check_count("size", size), f"{size:,} order lines", "Ask for fewer.")
    random = np.random.default_rng(check_count("seed", seed, 0))
    period = check_count("days", days) * 86_400
    orders = max(size // _ITEMS_AN_ORDER, 1)
    activity = random.lognormal(0, 0.8, check_count("users", users))
    buyer = random.choice(users, orders, p=activity / activity.sum())
    moment = random.integers(period, size=orders)
    order_at = random.integers(orders, size=size)
    order_at = order_at[np.lexsort((moment[order_at], buyer[order_at]))]
    user = buyer[order_at]
    seconds = moment[order_at]
    item = _in_fashion(random, user, seconds // 86_400, items)
    _follow_habits(random, user, item, items)
    quantity = random.geometric(0.6, size)
    bought = pd.DataFrame(
        {"user": user + 1, "item": item + 1, "quantity": quantity, "date": seconds}
    )

    returned = bought[random.random(size) < _RETURNED_SHARE]
    delay = random.integers(86_400, 14 * 86_400, len(returned))
    returned = returned.assign(quantity=-returned["quantity"], date=returned["date"] + delay)
    lines = pd.concat([bought, returned[returned["date"] < period]])
    lines = lines.sort_values("date", kind="stable", ignore_index=True)
    return lines.assign(date=_OPENING_DAY + lines["date"].to_numpy())


def user_attributes(data: Interactions, groups: int = len(_GENRES), seed: int = 0) -> pd.DataFrame:
    """Make up attributes for the users of synthetic data, with known ties to their tastes.

    Parameters
    ----------
    data : Interactions
        The bundled sample, or data made from `ratings`.
    groups : int, default 6
        The number of planted groups in the data.
    seed : int, default 0
        The same seed gives the same table.

    Returns
    -------
    pandas.DataFrame
        A row for each user. ``age`` and ``region`` go with the planted group, and about one age
        in twenty is missing. ``plan`` goes only with activity, and ``device`` with nothing.

    Examples
    --------
    >>> import simnet as sn
    >>> list(sn.synthetic.user_attributes(sn.datasets.sample()))
    ['age', 'region', 'plan', 'device']
    """
    users = check_data(data).users
    if users.dtype.kind != "i":
        raise ParameterError("Attributes can be made up only for users whose ids are numbers.")
    # A stream of its own, or it would repeat the numbers that `ratings` drew from this seed.
    random = np.random.default_rng([check_count("seed", seed, 0), 1])
    size = len(users)
    group = group_of(users.to_numpy(), check_count("groups", groups))
    ages = np.maximum(random.normal(25 + 36 * group / groups, 8).round(), 16)
    ages[random.random(size) < 0.05] = np.nan
    regions = np.array(["north", "south", "west"])
    region = np.where(random.random(size) < 0.6, group % 3, random.integers(3, size=size))
    keenness = np.log1p(data.user_degrees.to_numpy()) + random.normal(0, 0.3, size)
    columns = {
        "age": ages,
        "region": regions[region],
        "plan": np.where(keenness > np.quantile(keenness, 0.7), "paid", "free"),
        "device": random.choice(["phone", "laptop", "television"], size),
    }
    return pd.DataFrame(columns, users.rename("user"))
