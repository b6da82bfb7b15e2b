"""Events, dates, splits and extending, against reading the same rows afresh."""

import contextlib
import json
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from reference import from_rows, pairs

import simnet as sn
from simnet.interactions.stored import restored_data, stored_data

from_frame = sn.Interactions.from_frame
START = 1_600_000_000
MOMENTS = pd.to_datetime(["2021-03-04 05:06:07", "2021-03-25 18:00:00", "2022-12-31 00:00:00"])
SECONDS = MOMENTS.as_unit("s").astype(np.int64).to_numpy()
SPELLINGS = {
    "seconds": SECONDS,
    "milliseconds": SECONDS * 10**3,
    "microseconds": SECONDS * 10**6,
    "nanoseconds": SECONDS * 10**9,
    "mixed units": SECONDS * [1, 1000, 1],
    "serial numbers": SECONDS / 86_400 + 25_569,
    "datetimes": MOMENTS,
    "zones": MOMENTS.tz_localize("UTC").tz_convert("Asia/Tokyo"),
    **{
        spelling: MOMENTS.strftime(spelling)
        for spelling in (
            "%Y-%m-%dT%H:%M:%SZ",
            "%Y-%m-%d %H:%M:%S UTC",
            "%Y/%m/%d %H:%M:%S",
            "%d/%m/%Y %H:%M:%S",
            "%d.%m.%y %H:%M:%S",
            "%m/%d/%Y %I:%M:%S %p",
            "%d %b %Y %H:%M:%S",
            "%a %b %d %H:%M:%S +0000 %Y",
            "%Y%m%d%H%M%S",
        )
    },
    "an offset": (MOMENTS + pd.Timedelta("2h")).strftime("%d/%m/%Y %H:%M:%S +02:00"),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_dates_come_back_as_dates(read, name):
    frame = pd.DataFrame({"user": 1, "item": [1, 2, 3], "time": SPELLINGS[name]})
    for data in (from_frame(frame), read(frame.to_csv(index=False))):
        assert data.has_dates and data.events.times.tolist() == SECONDS.tolist()
        assert data.to_frame()["timestamp"].tolist() == MOMENTS.tolist()
        assert data.history(1)["timestamp"].tolist() == MOMENTS.tolist()


def test_times_in_an_unknown_unit_stay_as_they_are():
    data = from_rows([(1, item, 5, time) for item, time in enumerate([3, 40_000, 7])])
    assert not data.has_dates and data.to_frame()["timestamp"].tolist() == [3, 40_000, 7]
    assert pairs(sn.splits.by_time(data, at=5, window=10).test) == {(1, 2)}
    more = pd.DataFrame([(2, 1, 5, 40_001)], columns=["user", "item", "rating", "timestamp"])
    assert data.extend(more).events.times.max() == 40_001
    for options in ({"at": "2020-01-01"}, {"window": "3D"}):
        with pytest.raises(sn.ParameterError, match="unknown unit"):
            sn.splits.by_time(data, **options)


@pytest.mark.parametrize(
    "at", ["2017-08-01", "1 Aug 2017", pd.Timestamp("2017-08-01"), 1501545600, 1501545600000]
)
def test_milliseconds_are_split_at_a_date(at):
    data = sn.read_interactions(Path(__file__).parent / "inputs" / "millis.csv")
    assert [part.n_links for part in sn.splits.by_time(data, at=at)] == [18, 6]


def frames(values):
    row = st.tuples(st.integers(8, 11), st.integers(8, 11), values, st.integers(0, 9))
    return st.lists(row, min_size=4, max_size=30)


def frame_of(rows, role):
    frame = pd.DataFrame(rows, columns=["user", "item", role, "timestamp"])
    frame["timestamp"] = START + 86_400 * frame["timestamp"]
    return frame.drop(columns="none", errors="ignore")


LOGS = st.one_of(
    frames(st.sampled_from([1, 2, 3, 5, 8])).map(lambda rows: frame_of(rows, "rating")),
    frames(st.sampled_from([-2, -1, 1, 2, 99])).map(lambda rows: frame_of(rows, "count")),
    frames(st.sampled_from([-0.3, 0.1, 0.2])).map(lambda rows: frame_of(rows, "count")),
    frames(st.just(1)).map(lambda rows: frame_of(rows, "none")),
)
MANY = settings(max_examples=4 * settings().max_examples)


@contextlib.contextmanager
def if_possible():
    """Discard an example that has no link, or that cannot be split."""
    try:
        yield
    except sn.SimnetError:
        assume(False)


def assert_same_rows(one, other):
    for options in ({"low_ratings": True}, {"events": True})[: 1 + (one.events is not None)]:
        pd.testing.assert_frame_equal(one.to_frame(**options), other.to_frame(**options))
    assert one.reading.rule == other.reading.rule


@MANY
@given(frame=LOGS)
def test_links_follow_from_events_as_in_a_plain_loop(frame):
    with if_possible():
        data = from_frame(frame)
    role = data.reading.value_name
    values = frame[role] if role else 1
    rows = frame.assign(value=values, tie=-values if role == "count" else values)
    state = {}
    for row in rows.sort_values(["timestamp", "tie"]).itertuples():
        total, was_link, since = state.get((row.user, row.item), (0, None, None))
        total = round(total + row.value, 9) if role == "count" else row.value
        is_link = total >= data.reading.cut
        state[row.user, row.item] = total, is_link, since if is_link == was_link else row.timestamp
    expected = [state[pair] for pair in sorted(state)]
    got = data.pairs
    assert list(zip(got.is_link, got.times, strict=True)) == [entry[1:] for entry in expected]
    assert role is None or got.values.tolist() == [entry[0] for entry in expected]
    in_order = frame.sort_values("timestamp", kind="stable")
    assert data.to_frame(events=True)["item"].tolist() == in_order["item"].tolist()


@MANY
@given(frame=LOGS, day=st.integers(2, 8), repeats=st.booleans(), days=st.sampled_from([None, 3]))
def test_a_split_by_time_knows_nothing_after_its_cut(frame, day, repeats, days):
    cut = START + 86_400 * day
    end = cut + 86_400 * (days or 99)
    times = frame["timestamp"]
    with if_possible():
        data = from_frame(frame)
        train, test = sn.splits.by_time(data, at=cut, repeats=repeats, window=days and f"{days}D")
        earlier = from_frame(frame[times < cut])
    assert_same_rows(train, earlier)
    assert train.shape == test.shape == data.shape
    assert (test.repeats, train.repeats, train.held_out) == (repeats, False, None)
    later = frame[(times < end) & ((times >= cut) | (not repeats))]
    liked = pairs(from_frame(later, min_rating=data.reading.min_rating))
    assert pairs(test) == (liked if repeats else liked - pairs(train))
    assert pairs(sn.splits.given(train, test).test) == pairs(test)


def test_with_repeats_the_cut_is_a_quantile_of_events():
    data = from_frame(frame_of([(1, 1, 1, day) for day in range(10)], "count"))
    train, test = sn.splits.by_time(data, 0.2, repeats=True)
    assert (train.pairs.values.tolist(), test.pairs.values.tolist()) == ([8], [2])


@pytest.mark.parametrize("options", [{}, {"window": "60D"}, {"repeats": True}])
def test_rolling_periods_follow_each_other_to_the_end(small, options):
    splits = sn.splits.rolling(small, 3, **options)
    known = [pairs(split.train) for split in splits] + [pairs(small)]
    assert [pairs(split.test) for split in splits] == [known[n + 1] - known[n] for n in range(3)]
    chosen = sn.splits.rolling(small, ["2022-06-01", "2022-01-01"], window="30D")
    assert pairs(chosen[0].test) == pairs(sn.splits.by_time(small, at="2022", window="30D").test)


@given(frame=LOGS, seed=st.integers(0, 3))
def test_a_random_split_trains_on_no_event_of_a_tested_pair(frame, seed):
    with if_possible():
        train, test = sn.splits.holdout(from_frame(frame), 0.3, seed)
    held_out = pairs(test)
    kept = [pair not in held_out for pair in zip(frame["user"], frame["item"], strict=True)]
    rest = from_frame(frame[kept], min_rating=train.reading.min_rating)
    pd.testing.assert_frame_equal(train.to_frame(events=True), rest.to_frame(events=True))
    assert pairs(train) == pairs(rest) and train.held_out == "random"


def test_leave_last_knows_nothing_of_the_user_after_their_cut():
    rows = [(1, 9, 1, 0), (1, 8, 1, 1), (1, 7, 1, 1), (1, 9, 50, 1), (1, 9, 99, 2), (2, 9, 1, 5)]
    data = from_frame(frame_of(rows, "count"))
    train, test = sn.splits.leave_last(data, ties="rows")
    assert pairs(test) == {(1, 7)} and train.held_out == "last"
    assert train.to_frame()["count"].tolist() == [1, 1, 1]
    drawn = {pairs(sn.splits.leave_last(data, seed=seed).test).pop() for seed in range(9)}
    assert drawn == {(1, 7), (1, 8)}


def test_cold_items_have_no_training_pair(small):
    train, test = sn.splits.cold_items(small, 0.2)
    assert not np.isin(train.pairs.item_at, test.candidates).any() and train.candidates is None
    assert pairs(train) | pairs(test) == pairs(small)
    cold = set(small.items[test.candidates])
    assert {item for _, item in pairs(test)} == cold
    _, wider = sn.splits.given(train.extend(from_rows([(1, "new", 5, START)])), test)
    assert set(wider.items[wider.candidates]) == set(map(str, cold))


def test_given_parts_show_what_was_held_out(small):
    for make, expected in [
        (sn.splits.by_time, None),
        (sn.splits.leave_last, "last"),
        (sn.splits.holdout, "random"),
    ]:
        train, test = (from_frame(part.to_frame()) for part in make(small))
        assert sn.splits.given(train, test).train.held_out == expected


@MANY
@given(frame=LOGS, at=st.integers(1, 20), dated=st.booleans(), to_text=st.booleans())
def test_extending_equals_reading_everything_at_once(frame, at, dated, to_text):
    frame = frame if dated else frame.drop(columns="timestamp")
    first, more = frame[:at], frame[at:]
    if to_text:
        more = more.assign(user=more["user"].astype(str).replace({"11": "guest"}))
    with if_possible():
        whole = from_frame(pd.concat([first, more]))
        data = from_frame(first)
        parts = [more, from_frame(more)]
    before = data.to_frame()
    for part in parts:
        extended = data.extend(part)
        assert_same_rows(extended, whole)
        assert extended.summary() == whole.summary()
    assert data.to_frame().equals(before)


def test_more_rows_are_read_as_the_first_were(read, tmp_path):
    header = "who,seller,what,how,n,day\n"
    options = dict(user="who", item="what", count="n", timestamp="day", where={"how": "buy"})
    data = read(header + "a,s,x,buy,2,13/01/2024\na,s,y,buy,1,14/01/2024\n", **options)
    path = tmp_path / "more.csv"
    path.write_text(header + "a,s,x,buy,-2,01/02/2024\nb,s,y,view,1,\nc,s,z,buy,1,02/02/2024\n")
    for more in (path, [path], pd.read_csv(path)):
        assert pairs(data.extend(more)) == {("a", "y"), ("c", "z")}
        assert data.extend(more).to_frame(events=True)["timestamp"].dt.month.tolist() == [
            1,
            1,
            2,
            2,
        ]
    baskets = read("x,y\ny\n", "baskets.csv", format="baskets")
    assert baskets.extend(tmp_path / "baskets.csv").shape == (4, 2)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"timestamp": START}, "has ratings, but the new rows have no"),
        ({"rating": 5}, "the new rows have none"),
        ({"rating": 5, "timestamp": 7}, "unknown unit"),
        ({"rating": 55, "timestamp": START}, "as high as 55"),
    ],
)
def test_rows_that_do_not_fit_are_refused(small, more, message):
    with pytest.raises(sn.InputError, match=message):
        small.extend(pd.DataFrame({"user": [1], "item": [1], **more}))


@given(frame=LOGS, min_rating=st.sampled_from([None, 1]))
def test_frames_graphs_and_files_give_the_data_back(frame, min_rating):
    with if_possible():
        data = from_frame(frame, min_rating=min_rating if frame.shape[1] == 4 else None)
    for back in (
        from_frame(data.to_frame()),
        from_frame(data.to_frame(low_ratings=True)),
        from_frame(data.to_frame(events=True)),
        sn.Interactions.from_graph(sn.bipartite_graph(data)),
    ):
        pd.testing.assert_frame_equal(back.to_frame(), data.to_frame())
    assert_same_rows(restored_data(stored_data(data)), data)


def test_a_model_file_keeps_the_events(tmp_path):
    data = from_frame(frame_of([(1, 1, 2, 0), (1, 1, 3, 5), (2, 1, 1, 3), (2, 2, 1, 1)], "count"))
    train = sn.splits.holdout(data).train
    sn.method("popular").fit(train).save(tmp_path / "model.simnet")
    loaded = sn.load(tmp_path / "model.simnet").data
    assert_same_rows(loaded, train)
    assert loaded.held_out == "random" and loaded.reading == train.reading


def test_with_no_repeat_nothing_is_stored_twice(small):
    for data in (
        small,
        *sn.splits.holdout(small),
        *sn.splits.by_time(small),
        small.sample_users(9),
    ):
        assert data.events.times is data.pairs.times and data.events.item_at is data.pairs.item_at
    assert list(stored_data(small)["events"]) == ["rows"]


def test_version_1_data_opens_whole():
    """It could hold ids that differ only in their Unicode form, and times in any unit."""
    users = sorted(unicodedata.normalize(form, "Zoë") for form in ("NFC", "NFD"))
    rule = "every row is a link (no rating or count column)"
    stored = json.loads(json.dumps({"users": users, "items": [1, 2], "reading": {"rule": rule}}))
    stored["labels"] = None
    stored["pairs"] = {
        "user_at": np.array([0, 1], np.int32),
        "item_at": np.array([0, 1], np.int32),
        "is_link": np.ones(2, bool),
        "times": SECONDS[:2] * 1e3,
    }
    data = restored_data(stored)
    assert [data.history(user)["item"].tolist() for user in users] == [[1], [2]]
    assert data.to_frame()["timestamp"].tolist() == MOMENTS[:2].tolist()
    more = pd.DataFrame({"user": ["Ann"], "item": [1], "timestamp": MOMENTS[2:]})
    assert data.extend(more).shape == (3, 2)


@given(
    seconds=st.lists(st.integers(10**8, 4 * 10**9), min_size=1, max_size=20),
    day=st.sampled_from(["{0:02}/{1:02}/{2}", "{0}/{1}/{2}", "{1:02}-{0:02}-{2}", "{2}/{1}/{0}"]),
    clock=st.sampled_from([" %H:%M:%S", " %I:%M:%S %p"]),
)
def test_the_quick_ways_to_parse_dates_agree_with_the_calendar(read, seconds, day, clock):
    seconds = [*seconds, 1_703_980_800]  # a 31st, which shows the order
    moments = pd.to_datetime(seconds, unit="s")
    texts = [day.format(at.day, at.month, at.year) + at.strftime(clock) for at in moments]
    rows = "".join(f"a,{item},{text}\n" for item, text in enumerate(texts))
    assert read("user,item,date\n" + rows).events.times.tolist() == seconds
    impossible = day.format(31, 11, 2023) + moments[0].strftime(clock)
    with pytest.raises(sn.InputError, match="expected a time"):
        read(f"user,item,date\n{rows}a,0,{impossible}\n")
