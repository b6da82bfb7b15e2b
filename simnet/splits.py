"""Ways to divide links into a training part and a test part, on one catalogue."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from simnet._typing import Array
from simnet.errors import (
    InputError,
    ParameterError,
    SimnetWarning,
    check_choice,
    check_count,
    check_number,
)
from simnet.interactions.building import on_one_catalogue
from simnet.interactions.data import Interactions, check_data
from simnet.interactions.dates import as_dates, last_usual_time
from simnet.interactions.events import Events, blanks_first, pair_keys
from simnet.interactions.reading.times import times_like

__all__ = ["Split", "by_time", "cold_items", "given", "holdout", "kfold", "leave_last", "rolling"]

_TRAINING_PART = "the training part"
_TEST_PART = "the test part"
# The share of the test links that must fit a pattern in time, for `given` to recognise it.
_NEARLY_ALL = 0.95


@dataclass(frozen=True, eq=False, repr=False)
class Split:
    """A training and a test part. Unpack it as ``train, test = split``.

    The functions of this module make it. The parts are made on request, so that many folds take
    little memory.

    Parameters
    ----------
    train_source, test_source : Interactions
        The data that each part is taken from.
    in_train, in_test : numpy.ndarray
        Which of its source's pairs each part has. None is all of them.

    Examples
    --------
    >>> import simnet as sn
    >>> train, test = sn.splits.holdout(sn.datasets.sample())
    >>> train.shape == test.shape
    True
    """

    train_source: Interactions
    test_source: Interactions
    in_train: Array | None
    in_test: Array

    @property
    def train(self) -> Interactions:
        """The part to fit on.

        Returns
        -------
        Interactions

        Examples
        --------
        >>> import simnet as sn
        >>> sn.splits.holdout(sn.datasets.sample()).train.shape
        (400, 300)
        """
        if self.in_train is None:
            return self.train_source
        return self.train_source.with_pairs(self.in_train, _TRAINING_PART)

    @property
    def test(self) -> Interactions:
        """The links to find.

        Returns
        -------
        Interactions

        Examples
        --------
        >>> import simnet as sn
        >>> data = sn.datasets.sample()
        >>> round(sn.splits.holdout(data, 0.2).test.n_links / data.n_links, 2)
        0.2
        """
        return self.test_source.with_pairs(self.in_test, _TEST_PART)

    def __iter__(self) -> Iterator[Interactions]:
        return iter((self.train, self.test))

    def __repr__(self) -> str:
        return f"<Split: {self.train.n_links:,} training links, {self.in_test.sum():,} test links>"


def _marked(
    data: Interactions,
    held_out: str | None = None,
    *,
    repeats: bool = False,
    candidates: Array | None = None,
) -> Interactions:
    """The data with what this split says of it, in place of what an earlier one said."""
    return replace(data, _held_out=held_out, _repeats=repeats, _candidates=candidates)


def _check_both_parts(data: Interactions, training: int, tested: int, advice: str) -> None:
    if not training or not tested:
        part = "test" if training else "training"
        raise ParameterError(
            f"This split of {data.n_links:,} links leaves no {part} link. {advice}"
        )


def _at_random(
    data: Interactions, left_out: Array, advice: str, candidates: Array | None = None
) -> Split:
    """Test on the links among the pairs `left_out`, and train on the other pairs."""
    tested = left_out & data.pairs.is_link
    _check_both_parts(data, data.n_links - tested.sum(), tested.sum(), advice)
    return Split(_marked(data, "random"), _marked(data, candidates=candidates), ~left_out, tested)


def _shuffled_places(data: Interactions, seed: int) -> Array:
    """Each link's place in a random order, and -1 for the other pairs."""
    places = np.full(len(check_data(data).pairs.is_link), -1, np.int64)
    random = np.random.default_rng(check_count("seed", seed, 0))
    places[data.pairs.is_link] = random.permutation(data.n_links)
    return places


def _size(share: float, total: int) -> int:
    return max(round(check_number("share", share, above=0, most=1) * total), 1)


def kfold(data: Interactions, folds: int = 10, seed: int = 0) -> list[Split]:
    """Partition the links at random. Each split tests on one part and trains on the rest.

    Parameters
    ----------
    data : Interactions
        Who liked what.
    folds : int
        The number of parts.
    seed : int
        The same seed gives the same parts.

    Returns
    -------
    list of Split
        No training part has any event of a pair that its split tests.

    Examples
    --------
    >>> import simnet as sn
    >>> data = sn.datasets.sample()
    >>> sum(split.test.n_links for split in sn.splits.kfold(data, 5)) == data.n_links
    True
    """
    places = _shuffled_places(data, seed)
    if check_count("folds", folds, 2) > data.n_links:
        raise ParameterError(
            f"Cannot make {folds:,} folds of {data.n_links:,} links. Give 2 to {data.n_links:,}."
        )
    fold_of = np.where(places < 0, -1, places % folds)
    return [_at_random(data, fold_of == fold, "") for fold in range(folds)]


def holdout(data: Interactions, share: float = 0.1, seed: int = 0) -> Split:
    """Test on a random share of the links.

    Parameters
    ----------
    data : Interactions
        Who liked what.
    share : float
        The share of the links to test on.
    seed : int
        The same seed gives the same split.

    Returns
    -------
    Split
        The training part has no event of a tested pair.

    Examples
    --------
    >>> import simnet as sn
    >>> data = sn.datasets.sample()
    >>> train, test = sn.splits.holdout(data, 0.2)
    >>> train.n_links + test.n_links == data.n_links
    True
    """
    places = _shuffled_places(data, seed)
    left_out = (places >= 0) & (places < _size(share, data.n_links))
    return _at_random(data, left_out, "Give a lower share.")


def cold_items(data: Interactions, share: float = 0.1, seed: int = 0) -> Split:
    """Test on every link of some random items, as if they were new in the catalogue.

    Only a method that uses the items' attributes can find them.

    Parameters
    ----------
    data : Interactions
        Who liked what.
    share : float
        The share of the liked items to hold out.
    seed : int
        The same seed gives the same split.

    Returns
    -------
    Split
        The training part has no pair with a held-out item. The test part's ``candidates`` are
        those items, and evaluation ranks no others.

    Examples
    --------
    >>> import simnet as sn
    >>> train, test = sn.splits.cold_items(sn.datasets.sample(), 0.2)
    >>> int(train.item_degrees.iloc[test.candidates].sum())
    0
    """
    pairs = check_data(data).pairs
    liked = np.flatnonzero(np.bincount(pairs.item_at[pairs.is_link]))
    random = np.random.default_rng(check_count("seed", seed, 0))
    cold = np.sort(random.choice(liked, _size(share, len(liked)), replace=False))
    return _at_random(data, np.isin(pairs.item_at, cold), "Give a lower share.", cold)


def _timed(data: Interactions) -> tuple[Events, Array]:
    """The data's events, and the time of each pair."""
    times = check_data(data).pairs.times
    if times is None or data.events is None:
        problem = "the data has none"
    elif np.isnan(times[data.pairs.is_link]).any():
        problem = f"{np.isnan(times[data.pairs.is_link]).sum():,} links have none"
    elif np.nanmin(data.events.times) == np.nanmax(data.events.times):
        problem = f"every one is {_shown(data, np.nanmin(times))}"
    else:
        return data.events, times
    raise InputError(
        f"A split by time needs timestamps, and {problem}. "
        "Choose their column with timestamp=, or split at random."
    )


def _shown(data: Interactions, time: float) -> str:
    return str(pd.Timestamp(as_dates(np.array(time))[()])) if data.has_dates else f"{time:.12g}"


def _moment(data: Interactions, at: Any) -> float:
    """A time that a user gave, in the unit of the data's events."""
    try:
        moment = float(times_like(data.reading, [at])[0])
    except InputError as error:
        raise ParameterError(f"Cannot split at {at!r}. {error}") from None
    if np.isnan(moment):
        raise ParameterError(f"at must be a number or a date; got {at!r}.")
    return moment


def _duration(data: Interactions, window: Any) -> float:
    """A length of time that a user gave, in the unit of the data's events."""
    if isinstance(window, Real) and not isinstance(window, np.timedelta64):
        return check_number("window", window, above=0)
    if not data.has_dates:
        raise ParameterError("The data's times are in an unknown unit, so window must be a number.")
    try:
        seconds = pd.Timedelta(window).total_seconds()
    except (TypeError, ValueError):
        seconds = 0
    # pandas takes a bare "14" for nanoseconds.
    if not seconds >= 1e-3:
        raise ParameterError(f"window must be a length of time, such as '14D'; got {window!r}.")
    return float(seconds)


def _cut_for(data: Interactions, share: float, repeats: bool) -> float:
    """The time from which the latest `share` of the links, or of the events, date."""
    events, pair_times = _timed(data)
    times = events.times[~np.isnan(events.times)] if repeats else pair_times[data.pairs.is_link]
    place = len(times) - _size(share, len(times))
    cut = np.partition(times, place)[place]
    # The earliest moment always trains.
    later = times[times > times.min()]
    return float(max(cut, later.min()) if len(later) else cut)


def _between(data: Interactions, cut: float, end: float, repeats: bool) -> Split:
    """Train on the events before `cut`, and test on the links from then until `end`."""
    events, _ = _timed(data)
    times = blanks_first(events.times)
    train = data._with_events(times < cut, _TRAINING_PART, own_scale=True)
    if repeats:
        source = data._with_events((times >= cut) & (times < end), "")
        tested = source.pairs.is_link
    else:
        source = data if end > times.max() else data._with_events(times < end, "")
        assert source.pairs.times is not None
        tested = source.pairs.is_link & (source.pairs.times >= cut)
        tested[tested] = ~_are_links_of(train, source, tested)
    first, last = (_shown(data, limit(events.times)) for limit in (np.nanmin, np.nanmax))
    advice = f"Times run from {first} to {last}."
    if np.isfinite(end):
        advice += f" The test period is {_shown(data, cut)} to {_shown(data, end)}."
    _check_both_parts(data, train.n_links, tested.sum(), advice)
    return Split(_marked(train), _marked(source, repeats=bool(repeats)), None, tested)


def _are_links_of(train: Interactions, test: Interactions, chosen: Array) -> Array:
    """Which of the `chosen` pairs of `test` are links of `train`."""
    width = len(train.items)
    known = pair_keys(train.pairs.user_at, train.pairs.item_at, width)
    keys = pair_keys(test.pairs.user_at[chosen], test.pairs.item_at[chosen], width)
    if not len(known):
        return np.zeros(len(keys), bool)
    places = np.searchsorted(known, keys).clip(max=len(known) - 1)
    return np.asarray((known[places] == keys) & train.pairs.is_link[places])


def by_time(
    data: Interactions,
    share: float = 0.1,
    *,
    at: Any = None,
    repeats: bool = False,
    window: Any = None,
) -> Split:
    """Train on the past, and test on what came next.

    The training part is what reading only the earlier rows would give: it knows no later
    purchase, return or rating. Events of the same moment stay together.

    Parameters
    ----------
    data : Interactions
        Who liked what, with times.
    share : float
        The latest share of the links to test on; with `repeats`, of the events.
    at : date, str or float, optional
        The time at which the test starts, in place of `share`. A number is in the source's unit.
    repeats : bool
        Test on every pair that is liked after the cut, and not only on new ones.
    window : str, Timedelta or float, optional
        The length of the test period, such as ``"14D"``. A number is seconds if the data has
        dates, and else in the data's own unit. By default the test runs to the end.

    Returns
    -------
    Split

    Examples
    --------
    >>> import simnet as sn
    >>> train, test = sn.splits.by_time(sn.datasets.sample(), at="2022-07-01", window="14D")
    >>> test.to_frame()["timestamp"].dt.strftime("%Y-%m-%d").agg(["min", "max"]).tolist()
    ['2022-07-01', '2022-07-14']
    """
    _timed(data)
    cut = _cut_for(data, share, repeats) if at is None else _moment(data, at)
    end = np.inf if window is None else cut + _duration(data, window)
    return _between(data, cut, end, repeats)


def rolling(
    data: Interactions,
    cuts: int | Iterable[Any] = 3,
    share: float = 0.1,
    *,
    repeats: bool = False,
    window: Any = None,
) -> list[Split]:
    """Make several splits by time, for cross-validation. Each trains on all before its cut.

    Parameters
    ----------
    data : Interactions
        Who liked what, with times.
    cuts : int or iterable of times
        The times at which the tests start, or the number of test periods that end the data.
        A few stray times far after the rest, such as mistyped years, join the last period.
    share : float
        The size of each such period, as in `by_time`, unless there is a `window`.
    repeats : bool
        Test on every pair that is liked in a period, and not only on new ones.
    window : str, Timedelta or float, optional
        The length of each period, as in `by_time`. By default a period ends at the next cut.

    Returns
    -------
    list of Split
        The earliest first.

    Examples
    --------
    >>> import simnet as sn
    >>> splits = sn.splits.rolling(sn.datasets.sample(), cuts=3, window="30D")
    >>> splits[0].train.n_links < splits[1].train.n_links < splits[2].train.n_links
    True
    """
    events, _ = _timed(data)
    length = None if window is None else _duration(data, window)
    is_number = isinstance(cuts, Integral) or not isinstance(cuts, Iterable)
    if isinstance(cuts, str):
        raise ParameterError(f"cuts must be a number, or a list of times such as [{cuts!r}].")
    if isinstance(cuts, Iterable):
        starts = sorted(_moment(data, cut) for cut in cuts)
    elif length is not None:
        # The last period includes the last usual event, and any strays that lie far after it.
        last = np.nextafter(last_usual_time(events.times), np.inf)
        starts = [last - back * length for back in range(check_count("cuts", cuts), 0, -1)]
    elif check_count("cuts", cuts) * check_number("share", share, above=0) >= 1:
        raise ParameterError(f"{cuts} periods of {share:g} leave nothing to train on.")
    else:
        starts = [_cut_for(data, back * share, repeats) for back in range(cuts, 0, -1)]
    if not starts or len(set(starts)) < len(starts):
        raise ParameterError("The cuts must be different times. Give fewer, or longer periods.")
    if length is None or is_number:
        ends = [*starts[1:], np.inf]
    else:
        ends = [start + length for start in starts]
    return [_between(data, start, end, repeats) for start, end in zip(starts, ends, strict=True)]


def _first_rows(events: Events, pair_times: Array) -> Array:
    """For each pair, the first row of those at the pair's own time."""
    if len(events.times) == len(pair_times):
        return events.rows
    pair_at = events.pair_at()
    rows = np.where(events.times == pair_times[pair_at], events.rows, events.rows.max())
    return np.minimum.reduceat(rows, np.flatnonzero(np.diff(pair_at, prepend=-1)))


def leave_last(data: Interactions, n: int = 1, seed: int = 0, *, ties: str = "random") -> Split:
    """Test on each user's last links.

    The training part has none of a user's events after the first of those links.

    Parameters
    ----------
    data : Interactions
        Who liked what, with times.
    n : int
        The number of links to test, for each user who has more.
    seed : int
        Orders links of equal times, unless `ties` says otherwise.
    ties : {"random", "rows"}
        How links of equal times are ordered: at random, or as their rows were in the source.
        Papers on predicting the next item do the latter.

    Returns
    -------
    Split

    Examples
    --------
    >>> import simnet as sn
    >>> train, test = sn.splits.leave_last(sn.datasets.sample(), ties="rows")
    >>> int(test.user_degrees.max())
    1
    """
    check_choice("ties", ties, ("random", "rows"))
    events, times = _timed(data)
    places = _first_rows(events, times) if ties == "rows" else _shuffled_places(data, seed)
    links = np.flatnonzero(data.pairs.is_link)
    users = data.pairs.user_at[links]
    links = links[np.lexsort((places[links], times[links], users))]
    rows = data.links.rows
    from_end = rows.indptr[users + 1] - np.arange(len(links))
    has_more = rows.lengths[users] > check_count("n", n)
    tested = np.zeros(len(times), bool)
    tested[links] = has_more & (from_end <= n)
    _check_both_parts(data, 1, tested.sum(), f"No user has more than {n} links.")

    # Each user's cut is the first of their tested links.
    cuts = links[has_more & (from_end == n)]
    cut_time = np.full(len(data.users), np.inf)
    cut_time[data.pairs.user_at[cuts]] = times[cuts]
    later = events.times > cut_time[events.user_at]
    if ties == "rows":
        cut_row = np.zeros(len(data.users), np.int64)
        cut_row[data.pairs.user_at[cuts]] = places[cuts]
        at_the_cut = events.times == cut_time[events.user_at]
        later |= at_the_cut & (events.rows > cut_row[events.user_at])
    train = data._with_events(~later & ~tested[events.pair_at()], _TRAINING_PART)
    return Split(_marked(train, "last"), _marked(data), None, tested)


def _what_is_held_out(train: Interactions, test: Interactions) -> str | None:
    """What two dated parts ask about: the future, each user's next links, or gaps."""
    if train.events is None or train.pairs.times is None or train.held_out is not None:
        return train.held_out
    if test.pairs.times is None or test.has_dates != train.has_dates:
        return "random"
    links = test.pairs.take(test.pairs.is_link)
    assert links.times is not None
    if np.mean(links.times >= blanks_first(train.events.times).max()) >= _NEARLY_ALL:
        return None
    known = train.pairs.is_link
    own_last = np.full(len(train.users), -np.inf)
    np.maximum.at(own_last, train.pairs.user_at[known], blanks_first(train.pairs.times[known]))
    return "last" if np.mean(links.times >= own_last[links.user_at]) >= _NEARLY_ALL else "random"


def given(train: Interactions, test: Interactions) -> Split:
    """Make a split of your own two parts, over the union of their users and items.

    Parameters
    ----------
    train : Interactions
        The part to fit on. If both parts have times, they settle its ``held_out``.
    test : Interactions
        The links to find. One that is also a training link cannot be recommended, and is left
        out with a warning, unless ``test.repeats`` is true.

    Returns
    -------
    Split

    Examples
    --------
    >>> import simnet as sn
    >>> train = sn.Interactions.from_matrix([[1, 0]], users=["a"], items=["x", "y"])
    >>> test = sn.Interactions.from_matrix([[1]], users=["a"], items=["z"])
    >>> sn.splits.given(train, test).train.items.tolist()
    ['x', 'y', 'z']
    """
    train, test = on_one_catalogue(check_data(train), check_data(test))
    tested = test.pairs.is_link.copy()
    if not test.repeats:
        tested[test.pairs.is_link] = ~_are_links_of(train, test, test.pairs.is_link)
    repeated = test.n_links - tested.sum()
    if not tested.any():
        raise InputError("Every test link is also a training link, so there is nothing to test.")
    if repeated:
        message = f"{repeated:,} test links are also training links, and are not tested."
        warnings.warn(message, SimnetWarning, stacklevel=2)
    held_out = _what_is_held_out(train, test)
    if held_out != train.held_out:
        train = _marked(train, held_out)
    return Split(train, test, None, tested)
