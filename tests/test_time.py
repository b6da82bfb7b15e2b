"""What dates add to the default method, and the baselines for dated data."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import log_softmax

import simnet as sn
from simnet.recommenders.base import fitted_state
from simnet.recommenders.timing import order, timeline, trends
from simnet.recommenders.timing.choices import fit_choices, linear_logits
from simnet.recommenders.timing.timeline import link_timeline

START = pd.Timestamp("2024-01-01")
WEIGHTS = dict(item_weight=0.6, depth=0.7, novelty_boost=-0.2, trend=0.8)
WEIGHTS |= dict(recency=0.3, follows=0.9, popular=0.4)


def planted_orders(users=1200, items=300, seed=0):
    """Items have seasons, each leads to the one after it, and every tenth is bought again."""
    random = np.random.default_rng(seed)
    peaks, rows = random.uniform(0, 330, items), []
    for user in range(users):
        own = []
        for day in np.sort(random.choice(300, random.integers(4, 25), replace=False)):
            staples, draw = [item for item in own if item % 10 == 0], random.random()
            if staples and draw < 0.3:
                own.append(random.choice(staples))
            elif own and draw < 0.55:
                own.append((own[-1] + 1) % items)
            else:
                own.append(np.argmin(np.abs(peaks - day) + random.exponential(150, items)))
            rows.append((user, own[-1], START + pd.Timedelta(days=day, hours=user % 24)))
    return pd.DataFrame(rows, columns=["user", "item", "timestamp"])


@pytest.fixture(scope="module")
def orders():
    return planted_orders()


@pytest.fixture(scope="module")
def shop(orders):
    return sn.Interactions.from_frame(orders)


@pytest.fixture(scope="module")
def model(shop):
    return sn.method().fit(shop)


def plain_order(frame, shape):
    """The weights of recent items and of the next-item network, by their definitions."""
    recent, follows = np.zeros(shape), np.zeros((shape[1], shape[1]))
    for user, rows in frame.sort_values(["timestamp", "item"]).groupby("user"):
        items, times = rows["item"].to_numpy(), rows["timestamp"].to_numpy()
        places = rows["timestamp"].rank(ascending=False).to_numpy() - 1
        is_recent = rows["timestamp"].rank(method="min", ascending=False).to_numpy() <= 20
        recent[user, items] = (1 + places) ** -1.5 * is_recent
        for first in range(len(items)):
            for second in range(len(items)):
                if 0 < abs(first - second) <= 10:
                    weight = {1: 1, 0: 0.65, -1: 0.3}[np.sign(times[second] - times[first])]
                    follows[items[first], items[second]] += weight * abs(first - second) ** -0.5
    fans = np.maximum(np.bincount(frame["item"], minlength=shape[1]), 1)
    return recent, follows * fans[:, None] ** -0.5 * fans**-0.3


@given(seed=st.integers(0, 99), moments=st.sampled_from([2, 9, 1000]), size=st.integers(20, 600))
def test_scores_with_time_equal_the_formula(seed, moments, size):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.integers((12, 70, moments), size=(size, 3)))
    frame = frame.set_axis(["user", "item", "timestamp"], axis=1).drop_duplicates(["user", "item"])
    frame[["user", "item"]] = frame[["user", "item"]].rank(method="dense").astype(int) - 1
    data = sn.Interactions.from_frame(frame, "user", "item", timestamp="timestamp")
    model = sn.BalancedWalk(time=True, k=5, **WEIGHTS).fit(data)
    fitted, links = fitted_state(model), data.matrix.toarray()
    recent, follows = plain_order(frame, data.shape)
    np.testing.assert_allclose(order.next_items(link_timeline(data)).to_dense(), follows)

    def unit(scores):
        lengths = np.linalg.norm(scores * (links == 0), axis=1, keepdims=True)
        return scores / np.where(lengths > 0, lengths, np.inf)

    users, items = fitted.users.weights.to_dense(), fitted.items.weights.to_dense().T
    fans, degrees = links.sum(0), links.sum(1, keepdims=True)
    activity = degrees / np.median(degrees)
    parts = (
        0.4 * unit(users @ links)
        + 0.6 * activity**0.3 * unit(links @ items)
        + 0.6 * 0.7 * activity**-0.75 * unit((links @ items * (links == 0)) @ items)
        + 0.3 * activity**0.3 * unit(recent @ items)
        + 0.9 * unit(recent @ follows)
        + 0.4 * activity**-0.5 * fans / np.linalg.norm(fans)
    )
    expected = parts * fans**0.2 * (fitted.timing.forecast / fans) ** 0.8
    np.testing.assert_allclose(model.scores(), expected, rtol=1e-4)
    assert fitted.timing.forecast.sum() == pytest.approx(data.n_links)


@given(seed=st.integers(0, 99))
def test_choices_are_fitted_as_a_general_optimiser_fits_them(seed):
    random = np.random.default_rng(seed)
    features, start = random.normal(size=(3, 200, 6)), random.normal(size=3)
    taken = np.eye(6)[np.argmax(features[0] - features[1] + random.gumbel(size=(200, 6)), axis=1)]

    def loss(weights):
        chances = log_softmax(np.tensordot(weights, features, 1), axis=1)
        return ((weights - start) ** 2).sum() - (taken * chances).sum()

    found = fit_choices(linear_logits(features), taken, start, np.full(3, 2.0))
    np.testing.assert_allclose(found, minimize(loss, start).x, atol=0.01)


@given(st.lists(st.integers(-50, 50), max_size=40), st.sampled_from([1, 0.3, 1e7, 1e12]))
def test_times_are_ranked_as_numpy_ranks_them(steps, unit):
    times = np.array(steps, float) * unit
    assert timeline._ranks(times).tolist() == np.unique(times, return_inverse=True)[1].tolist()


def plain_trend_features(links, cut):
    """What is known of each item at a cut, link by link."""
    frame = pd.DataFrame({"user": links.users, "item": links.items, "time": links.times})
    frame["age"] = np.log(frame["time"].rank(method="max") / len(frame)) / np.log(0.9)
    frame["step"] = (2 * frame["age"]).astype(int)
    frame["weight"] = frame.groupby(["user", "step"])["item"].transform("size") ** -0.35
    one, known = frame["weight"].mean(), frame[frame["step"] >= cut]
    ages = known["age"] - known["age"].min()

    def by_item(values, how):
        return values.groupby(known["item"]).agg(how).reindex(range(links.shape[1]), fill_value=0)

    level = by_item(known["weight"], "sum") + 0.3 * one
    rows = [np.log(level)]
    for half_life in (8, 2, 0.4, 0.08):
        recent = by_item(known["weight"] * 0.5 ** (ages / half_life), "sum")
        expected = level * recent.sum() / level.sum()
        rows.append(np.log((recent + one) / (expected + one)))
        level = expected * np.exp(rows[-1])
    age = 10 * (1 - 0.9 ** by_item(ages, "max"))
    return [*rows, rows[3].clip(0), rows[4].clip(0), np.log(age + 0.1), np.exp(-4 * age)]


@given(st.integers(0, 1000), st.sampled_from([5, 40, 10_000]))
def test_trend_features_equal_their_formulas_at_every_cut(seed, moments):
    random = np.random.default_rng(seed)
    pairs = np.divmod(random.permutation(25 * 15)[:151], 15)
    times = random.integers(moments, size=151)
    frame = pd.DataFrame({"user": pairs[0], "item": pairs[1], "timestamp": times})
    links = link_timeline(sn.Interactions.from_frame(frame))
    features = trends._History.of(links).features(oldest_cut=6)
    for cut in range(7):
        np.testing.assert_allclose(features[:, cut], plain_trend_features(links, cut), atol=2e-3)


def test_a_sample_of_the_items_teaches_nearly_the_same_trends(shop, monkeypatch):
    links = link_timeline(shop)
    from_all = trends.forecast(links, trends.fit_trends(links))
    monkeypatch.setattr(trends, "_MOST_ITEMS_LEARNT_FROM", 120)
    from_sample = trends.forecast(links, trends.fit_trends(links))
    assert 0.95 < np.corrcoef(from_all, from_sample)[0, 1] < 1


def test_tastes_turn_over_fast_only_where_dates_say_something(model, orders):
    shuffled = orders.assign(timestamp=np.random.default_rng(0).permutation(orders["timestamp"]))
    timeless = sn.method(time=True).fit(sn.Interactions.from_frame(shuffled))
    assert fitted_state(timeless).timing.turnover < 0.05
    assert fitted_state(model).timing.turnover > 0.25


def test_time_is_used_where_it_helps_and_beats_both_baselines(shop):
    train, test = sn.splits.by_time(shop, 0.1)
    chosen = sn.method().fit(train).in_effect
    assert chosen["time"] and chosen["trend"] > 0.3 and chosen["follows"] > 0
    rivals = [sn.method(time=False), sn.tune("trending", train, trials=8).model]
    best_rival = max(sn.evaluate(rival, train, test)["ndcg"] for rival in rivals)
    assert sn.evaluate(sn.method(), train, test)["ndcg"] > 1.1 * best_rival


def test_repeats_beat_buying_again(shop):
    train, test = sn.splits.by_time(shop, 0.1, repeats=True)
    baseline = sn.evaluate("buy_again", train, test)["ndcg"]
    assert sn.evaluate(sn.method(), train, test)["ndcg"] > 1.1 * baseline


def test_each_users_last_link_is_found_by_the_order_of_items(shop):
    train, test = sn.splits.leave_last(shop)
    timeless = sn.evaluate(sn.method(time=False), train, test)["ndcg"]
    assert sn.evaluate(sn.method(), train, test)["ndcg"] > 1.1 * timeless
    tuned = sn.tune(train, trials=3).model
    assert tuned.time and sn.evaluate(tuned, train, test)["ndcg"] > 1.1 * timeless


@pytest.mark.parametrize("seed", range(3))
def test_dates_that_say_nothing_change_nothing(orders, seed):
    firsts = orders.drop_duplicates(["user", "item"])
    shuffled = firsts.assign(timestamp=firsts["timestamp"].sample(frac=1, random_state=seed).array)
    undated = sn.method().fit(sn.Interactions.from_frame(firsts[["user", "item"]])).recommend()
    assert sn.method().fit(sn.Interactions.from_frame(shuffled)).recommend().equals(undated)
    assert sn.method(time=False).fit(sn.Interactions.from_frame(orders)).recommend().equals(undated)


def test_a_random_split_is_judged_without_time(shop, orders):
    train, test = sn.splits.holdout(shop)
    timeless = sn.evaluate(sn.method(time=False), train, test)
    assert not sn.method().fit(train).in_effect["time"]
    # The user's own two files say nothing of how they were split.
    own_train, own_test = (sn.Interactions.from_frame(part.to_frame()) for part in (train, test))
    for each in (sn.method(), sn.method().fit(own_train)):
        assert sn.evaluate(each, own_train, own_test)["ndcg"] == timeless["ndcg"]
    assert sn.method(time=True).fit(train).in_effect["time"]


def test_the_unit_of_time_and_the_order_of_rows_do_not_matter(orders, model):
    shuffled = sn.Interactions.from_frame(orders.sample(frac=1, random_state=0))
    assert (
        sn.method().fit(shuffled).recommend(keep_seen=True).equals(model.recommend(keep_seen=True))
    )
    hours = orders.assign(timestamp=(orders["timestamp"] - START) / pd.Timedelta(hours=1))
    in_hours = sn.method().fit(sn.Interactions.from_frame(hours))
    pd.testing.assert_frame_equal(in_hours.recommend(), model.recommend())
    item = in_hours.data.history(3)["item"][0]
    assert "time units ago" in in_hours.explain(3, item)["reason"].item()


def test_some_rows_may_lack_a_date(orders):
    gaps = orders.assign(timestamp=orders["timestamp"].mask(orders.index % 50 == 0))
    model = sn.method().fit(sn.Interactions.from_frame(gaps))
    assert model.in_effect["time"] and np.isfinite(model.scores().to_numpy()).all()


def test_explanations_add_up_and_say_what_time_did(model):
    reasons = set()
    for user in (3, 500):
        scores = model.scores(user).loc[user]
        for item in [*model.recommend(user, keep_seen=True)["item"], *model.data.items[:30]]:
            parts = model.explain(user, item)
            assert parts["contribution"].sum() == pytest.approx(scores[item], rel=1e-4)
            reasons |= set(parts["reason"].str.split().str[0])
    assert reasons >= {"Rising:", "Fading:", "It", "Taken", "User"}


def test_repeats_are_ranked_together_with_new_items(model, orders):
    lists = model.recommend(n=5, keep_seen=True).merge(
        orders[["user", "item"]].drop_duplicates(), "left", indicator=True
    )
    assert ((lists["source"] == "repeat") == (lists["_merge"] == "both")).all()
    repeats = lists.query("source == 'repeat'")
    assert 0.05 < len(repeats) / len(lists) < 0.8
    # One item in ten is a staple.
    assert (repeats["item"] % 10 == 0).mean() > 0.5
    assert "repeat" not in set(model.recommend()["source"])


def test_a_newcomers_dates_count(model, orders):
    days = [START + pd.Timedelta(days=day) for day in (290, 299)]
    for items in ([21, 141], [141, 21]):
        history = dict(zip(items, days, strict=True))
        scores = model.recommend_for(history, n=300).set_index("item")["score"]
        parts = model.explain_for(history, items[1] + 1)
        assert parts["contribution"].sum() == pytest.approx(scores[items[1] + 1], rel=1e-4)
        as_text = pd.DataFrame({"item": items, "date": [str(day) for day in days]})
        for same in (pd.Series(history), as_text):
            assert model.recommend_for(same).equals(model.recommend_for(history))
    earlier = model.recommend_for({21: days[0], 141: days[1]}, n=300).set_index("item")["score"]
    assert scores[22] > 1.3 * earlier[22]

    own = model.recommend(7, n=300, keep_seen=True).query("source == 'repeat'")
    new = model.recommend_for(orders.query("user == 7"), n=300, keep_seen=True)
    np.testing.assert_allclose(new.query("source == 'repeat'")["score"], own["score"], rtol=1e-4)


def test_someone_with_no_history_gets_what_is_popular_now(model, orders):
    lists = model.recommend_for([])
    latest = orders[orders["timestamp"] > orders["timestamp"].quantile(0.95)]
    sales = latest.drop_duplicates(["user", "item"])["item"].value_counts()
    all_time = model.data.item_degrees.nlargest(10).index
    assert sales.reindex(lists["item"]).sum() > 2 * sales.reindex(all_time).sum()
    assert set(lists["source"]) == {"popular"}


def test_the_next_graph_points_to_what_follows(model):
    graph = model.next_graph()
    strongest = [max(graph[item], key=lambda other: graph[item][other]["weight"]) for item in graph]
    assert np.mean(np.array(strongest) == np.array(graph) + 1) > 0.9
    with pytest.raises(sn.SimnetError, match="time=True"):
        sn.method(time=False).fit(model.data).next_graph()


def test_given_weights_are_kept_and_the_rest_are_fitted(shop):
    chosen = sn.method(trend=0.25, follows=0, repeats=0).fit(shop).in_effect
    assert [chosen[name] for name in ("trend", "follows", "repeats")] == [0.25, 0, 0]


def test_a_model_with_time_is_saved_whole(model, tmp_path):
    model.save(tmp_path / "model.simnet")
    loaded = sn.load(tmp_path / "model.simnet")
    assert loaded.in_effect == model.in_effect
    assert loaded.recommend(keep_seen=True).equals(model.recommend(keep_seen=True))


def test_the_baselines_equal_their_formulas(shop, orders):
    ages = (orders["timestamp"].max() - orders["timestamp"]) / pd.Timedelta(days=1)
    columns = shop.items.get_indexer(orders["item"])
    decayed = sp.csr_array((0.5 ** (ages / 20), (orders["user"], columns))).toarray()
    np.testing.assert_allclose(sn.method("buy_again", half_life=20).fit(shop).scores(), decayed)
    trending = sn.method("trending", half_life=20).fit(shop)
    np.testing.assert_allclose(trending.scores(5).loc[5], decayed.sum(axis=0))
    # Several lines of one day are one purchase.
    twice = sn.Interactions.from_frame(pd.concat([orders, orders]))
    assert sn.method("trending", half_life=20).fit(twice).scores(5).equals(trending.scores(5))


def test_what_needs_dates_says_so():
    undated = sn.Interactions.from_matrix(np.tri(3))
    with pytest.raises(sn.InputError, match="needs timestamps"):
        sn.method(time=True).fit(undated)
    with pytest.warns(sn.SimnetWarning, match="no timestamps"):
        trending = sn.method("trending").fit(undated)
    assert trending.scores(0).to_numpy().tolist() == [[3, 2, 1]]
