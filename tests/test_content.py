"""The default method with named attributes."""

import math

import distributed
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import simnet as sn
from simnet.cli import main
from simnet.recommenders.base import fitted_state
from simnet.recommenders.content.candidates import Candidates
from simnet.recommenders.content.search import climb

TASTES = ["jazz", "rock", "folk", "soul"]
NEW_ITEMS = range(200, 240)
NEW_USERS = range(300, 308)
FEATURES = ["genre", "tags", "year", "sound", "club", "age"]
EVERY_PART = {
    "known_items": {"profile": 0.3, "liked": 0.2, "similar": 0.4, "discount": 0.35},
    "new_items": {"profile": 0.2, "liked": 0.5, "similar": 0.1, "detail": 0.2},
    "known_users": {"groups": 0.3, "lookalikes": 0.2, "popular": 0.1},
    "new_users": {"groups": 0.5, "lookalikes": 0.3, "popular": 0.2},
}


def tables():
    """Links and attributes in four tastes: an id's taste is its remainder by 4."""
    random = np.random.default_rng(0)
    user_at = np.arange(300).repeat(12)
    tastes = np.where(random.random(len(user_at)) < 0.85, user_at, random.integers(4, size=3600))
    links = pd.DataFrame({"user": user_at, "item": 4 * random.integers(50, size=3600) + tastes % 4})
    ids = np.arange(240)
    items = pd.DataFrame(
        {
            "item": ids,
            "genre": [TASTES[item % 4] for item in ids],
            "tags": [
                [f"t{4 * tag + at % 4}" for tag in random.choice(6, 1 + at % 3)] for at in ids
            ],
            "year": 1960 + 10 * (ids % 4) + random.integers(10, size=240),
            "sound": list(np.eye(4)[ids % 4] + random.normal(1, 0.2, (240, 4))),
            "colour": random.choice(list("rgb"), 240),
        }
    )
    items.loc[::11, ["tags", "sound"]] = None
    ids = np.arange(308)
    users = pd.DataFrame(
        {
            "user": ids,
            "club": [f"{TASTES[user % 4]} club" for user in ids],
            "age": 20 + 10 * (ids % 4) + random.integers(10, size=308),
            "sign": random.choice(list("abcdef"), 308),
        }
    )
    return links, users, items


@pytest.fixture(scope="module")
def data():
    links, users, items = tables()
    return sn.Interactions.from_frame(links).with_attributes(
        users=users, items=items, add_users=True, add_items=True
    )


@pytest.fixture(scope="module")
def model(data):
    return sn.method(features=FEATURES).fit(data)


@pytest.fixture(scope="module")
def full_model(data):
    shares = {
        "item_attributes": {"genre": 0.1, "tags": 0.4, "year": 0.2, "sound": 0.3},
        "user_attributes": {"club": 0.7, "age": 0.3},
    }
    return sn.method(features=FEATURES, feature_weights=EVERY_PART | shares).fit(data)


@pytest.fixture(scope="module")
def shop():
    events = sn.Interactions.from_frame(sn.synthetic.shop(300, 120, 9000))
    return events.with_attributes(
        users=sn.synthetic.user_attributes(events), items=sn.synthetic.products(130), add_items=True
    )


def assert_adds_up(table, score):
    assert table["contribution"].sum() == pytest.approx(score, rel=1e-4, abs=1e-7)


def test_attributes_do_nothing_unless_named(data):
    bare = sn.Interactions.from_matrix(data.matrix)
    np.testing.assert_array_equal(sn.method().fit(data).scores(), sn.method().fit(bare).scores())


@pytest.mark.parametrize("name", FEATURES[:4])
def test_each_kind_of_attribute_finds_new_items(data, name):
    model = sn.method(features=[name]).fit(data)
    lists = model.recommend(range(300), n=5, candidates=NEW_ITEMS)
    assert (lists["user"] % 4 == lists["item"] % 4).mean() > 0.9
    assert (model.audience(201, n=20)["user"] % 4 == 1).all()


@pytest.mark.parametrize("name", FEATURES[4:])
def test_each_kind_of_attribute_serves_new_users(data, name):
    lists = sn.method(features=[name]).fit(data).recommend(NEW_USERS)
    assert (lists["user"] % 4 == lists["item"] % 4).mean() > 0.8
    assert (lists["source"] == "network").all()


def test_a_new_user_gets_new_items(model):
    lists = model.recommend(NEW_USERS, n=5, candidates=NEW_ITEMS)
    assert (lists["user"] % 4 == lists["item"] % 4).all()


def test_scores_match_the_plain_formula():
    links, users, items = tables()
    data = sn.Interactions.from_frame(links).with_attributes(
        users=users, items=items, add_items=True
    )
    weights = EVERY_PART | {"known_users": {"groups": 0.3, "popular": 0.1}}
    model = sn.method(features=["tags", "club"], feature_weights=weights).fit(data)
    walk = sn.method().fit(data)
    likes = data.matrix.toarray()
    degrees = likes.sum(axis=1, keepdims=True)
    is_new = likes.sum(axis=0) == 0

    def unit(rows, order=2):
        return rows / np.maximum(np.linalg.norm(rows, order, axis=1, keepdims=True), 1e-30)

    clubs = pd.get_dummies(users["club"][:300]).to_numpy(float)
    overall = likes.mean(axis=0)
    groups = clubs @ (clubs.T @ likes / (clubs.sum(axis=0) + 301 / 20)[:, None])
    own = (0.3 * groups + 0.1 * overall) / np.linalg.norm(overall) / np.sqrt(degrees)
    first = walk.scores().to_numpy() + own

    tags = items["tags"].str.join("|").str.get_dummies().to_numpy(float)
    terms = unit(tags * np.log(241 / tags.sum(axis=0)) ** 1.5)
    layer = fitted_state(walk).items.weights.to_dense()
    layer[layer < np.sort(layer, axis=1)[:, [-30]]] = 0
    similar = terms @ unit(terms + 2 * unit(layer, 1) @ terms).T * ~is_new
    np.fill_diagonal(similar, 0)
    similar[similar < np.sort(similar, axis=1)[:, [-100]]] = 0
    nearest = unit(similar**2, 1)
    network = unit(nearest + nearest.T * ~is_new, 1)
    parts = {
        "profile": unit(likes @ terms) @ terms.T,
        "liked": unit(likes) @ network.T,
        "similar": first @ network.T,
    }
    counts = np.maximum(tags.sum(axis=1), 1)
    detail = (counts / np.median(counts)) ** 0.2
    discount = np.maximum(likes.sum(axis=0), 1) ** -0.35
    new, known = weights["new_items"], weights["known_items"]
    expected = first + sum(
        values * np.where(is_new, new[name] * detail, known[name] * discount)
        for name, values in parts.items()
    )
    np.testing.assert_allclose(model.scores(), expected, rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize("user", [5, 302])
@pytest.mark.parametrize("item", [0, 6, 13, 202, 209])
def test_explanations_add_up(model, full_model, user, item):
    for each in (model, full_model):
        assert_adds_up(each.explain(user, item), each.scores().loc[user, item])


def test_explanations_name_the_attribute_the_item_and_the_user(data, full_model):
    table = full_model.explain(5, 201).set_index("via")
    count = (data.history(5)["item"] % 4 == 1).sum()
    assert (
        table.loc["genre: rock", "reason"] == f"It shares genre: rock with {count} of their items"
    )
    assert table.loc["sound", "reason"] == "Its sound is close to those of their items"
    item, best = next(table[table["kind"] == "similar"].iterrows())
    assert item in set(data.history(5)["item"])
    assert best["reason"].startswith(f"It resembles {item}, which they like (")

    table = full_model.explain(301, 13)
    fans = data.to_frame().query("item == 13")["user"]
    said = f"{(fans % 4 == 1).sum()} of the 75 users with club: rock club like it"
    assert said in set(table["reason"])
    lookalikes = table[table["kind"] == "lookalike"]
    assert set(lookalikes["via"]) <= set(fans)
    assert lookalikes["reason"].iloc[0].startswith(f"User {lookalikes['via'].iloc[0]} is like them")


def test_a_newcomer_is_served_like_a_user_with_the_same_attributes(data, full_model):
    attributes = data.user_attributes.loc[303]
    theirs = full_model.recommend_for(attributes=attributes)
    pd.testing.assert_frame_equal(theirs, full_model.recommend(303).drop(columns="user"))
    for history in ([], [1, 5, 203]):
        best = full_model.recommend_for(history, attributes={"age": 31}).iloc[0]
        table = full_model.explain_for(history, best["item"], attributes={"age": 31})
        assert_adds_up(table, best["score"])
        assert table["reason"].str.contains(r"users with age: \d+ to \d+ like it").any()


def test_a_newcomer_of_whom_nothing_is_known_gets_popular_items(model):
    for attributes in (None, {}, {"club": None, "age": math.nan}):
        assert (model.recommend_for([], attributes=attributes)["source"] == "popular").all()
    with pytest.warns(sn.SimnetWarning, match="no user's club is 'chess'"):
        assert (model.recommend_for(attributes={"club": "chess"})["source"] == "popular").all()


def test_newcomers_take_tags_dates_and_vectors(data):
    ids = np.arange(300)
    users = {
        "user": ids,
        "likes": [[TASTES[user % 4], "music"] for user in ids],
        "born": pd.to_datetime([f"{1960 + 10 * (user % 4)}-05-0{1 + user % 9}" for user in ids]),
        "mood": list(np.eye(4)[ids % 4] + 0.5),
    }
    model = sn.method(features=["likes", "born", "mood"])
    model.fit(data.with_attributes(users=pd.DataFrame(users)))
    for attributes in (
        {"likes": "folk|unheard of"},
        {"likes": {"folk"}},
        {"born": "1980-05-05"},
        {"mood": [0, 0, 1, 0]},
    ):
        listed = model.recommend_for(attributes=attributes, n=5)
        assert (listed["item"] % 4 == 2).all(), attributes
        table = model.explain_for([], listed["item"][0], attributes=attributes)
        assert_adds_up(table, listed["score"][0])
    with pytest.raises(sn.ParameterError, match="a vector of 4 numbers"):
        model.recommend_for(attributes={"mood": [1, 2]})


def test_a_handful_of_links_is_enough():
    links = pd.DataFrame({"user": list("aabbccdd"), "item": list("wxwxyzyz")})
    data = sn.Interactions.from_frame(links).with_attributes(
        users={"town": dict(zip("abcde", "NNSSS", strict=True))},
        items={"genre": dict(zip("wxyzpq", "JJRRJR", strict=True))},
        add_users=True,
        add_items=True,
    )
    model = sn.method(features=["town", "genre"]).fit(data)
    assert model.recommend(["a", "c"], n=1)["item"].tolist() == ["p", "q"]
    assert set(model.recommend("e", n=2)["item"]) == {"y", "z"}


def test_useless_attributes_get_next_to_no_weight(data):
    train, test = sn.splits.holdout(data)
    plain = sn.evaluate(sn.method(), train, test)["ndcg"].item()
    useless = sn.evaluate(sn.method(features=["colour", "sign"]), train, test)["ndcg"].item()
    assert useless > 0.98 * plain
    model = sn.method(features=["colour", "genre", "sign", "club"]).fit(data)
    weights = model.in_effect["feature_weights"]
    assert weights["item_attributes"]["genre"] > 0.9
    assert weights["user_attributes"]["club"] > weights["user_attributes"]["sign"]


def test_the_weights_in_effect_give_the_same_model(data, model):
    again = sn.method(**model.in_effect).fit(data)
    pd.testing.assert_frame_equal(again.scores(), model.scores())
    model.in_effect["feature_weights"]["new_items"].clear()
    assert model.in_effect == again.in_effect


def test_a_saved_model_is_the_same(model, full_model, tmp_path):
    for each in (model, full_model):
        each.save(tmp_path / "model")
        loaded = sn.load(tmp_path / "model")
        assert loaded.in_effect == each.in_effect
        pd.testing.assert_frame_equal(loaded.scores(), each.scores())
        pd.testing.assert_frame_equal(loaded.explain(301, 201), each.explain(301, 201))


def test_an_update_brings_new_items_and_keeps_the_weights(model):
    more = sn.Interactions.from_frame(pd.DataFrame({"user": [1, 400], "item": [201, 2]}))
    genres = pd.DataFrame({"item": [2, -2], "genre": "folk"})
    updated = model.update(more.with_attributes(items=genres, add_items=True))
    assert updated.in_effect["feature_weights"] == model.in_effect["feature_weights"]
    audience = updated.audience(-2, n=10)
    assert len(audience) == 10
    assert ((audience["user"] % 4 == 2) | (audience["user"] == 400)).all()
    assert_adds_up(updated.explain(400, -2), updated.scores(400).loc[400, -2])


def test_time_and_repeats_work_beside_attributes(shop, tmp_path):
    names = ["department", "tags", *shop.user_attributes]
    weights = EVERY_PART | {"repeats": {"factor": 2}}
    model = sn.method(features=names, time=True, feature_weights=weights).fit(shop)
    user = shop.users[3]
    scores = model.scores(user).loc[user]
    kinds = set()
    for item in shop.items[::3]:
        table = model.explain(user, item)
        assert_adds_up(table, scores[item])
        kinds |= set(table["kind"])
    assert {"trend", "follows", "repeat", "feature", "similar"} <= kinds
    own = shop.items[shop.links.rows.row(3)]
    plain = sn.method(time=True).fit(shop).scores(user).loc[user]
    np.testing.assert_allclose(scores[own], 2 * plain[own], rtol=1e-6)
    model.save(tmp_path / "model")
    pd.testing.assert_frame_equal(sn.load(tmp_path / "model").scores(), model.scores())


def test_experiments_take_features(data):
    methods = {"plain": sn.method(), "content": sn.method(features=["genre"])}
    splits = [sn.splits.cold_items(data, 0.4, seed) for seed in range(2)]
    results = sn.cross_validate(methods, splits, n=10, metrics="recall")
    recall = results.groupby("method")["recall"].mean()
    assert recall["content"] > 2 * recall["plain"]

    space = {"features": [["colour"], ["genre"]], "k": [20, 50]}
    best, trials = sn.tune(methods["content"], data, space=space, validation=splits[0])
    assert best.features == ["genre"]
    # Work that trials share changes no result.
    last = trials[trials["features"].str[0] == "colour"].iloc[-1]
    alone = sn.evaluate(sn.method(features=["colour"], k=last["k"]), *splits[0])
    assert last["ndcg"] == pytest.approx(alone["ndcg"].item())


def test_the_command_line_takes_features(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    links, users, items = tables()
    links.to_csv("links.csv", index=False)
    users.to_csv("users.csv", index=False)
    items[["item", "genre"]].to_csv("items.csv", index=False)
    words = (
        "recommend links.csv --user-attributes users.csv --item-attributes items.csv --add-users "
        "--set features=genre,club --user 302 -o lists.csv"
    )
    result = CliRunner().invoke(main, words.split())
    assert result.exit_code == 0, result.output
    assert (pd.read_csv("lists.csv")["item"] % 4 == 2).all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            {"features": ["gnere"]},
            "'gnere'. The users have: club, age, sign. The items have: genre",
        ),
        ({"features": 3}, "must name attributes"),
        ({"feature_weights": EVERY_PART}, "needs features"),
        ({"features": "age", "feature_weights": {"age": 1}}, "groups of weights"),
        ({"features": "age", "feature_weights": {"users": {}}}, "Choose from: item_attributes"),
        ({"features": "age", "feature_weights": {"new_users": {"groups": -1}}}, "at least 0"),
    ],
)
def test_bad_settings_say_what_is_wrong(data, settings, message):
    with pytest.raises(sn.ParameterError, match=message):
        sn.method(**settings).fit(data)


def test_bad_attributes_of_a_newcomer_say_what_is_wrong(data, model):
    for attributes, message in (
        ({"aeg": 30}, "Choose from: club, age, sign"),
        ({"age": "old"}, "'age' must be a number"),
        (["age"], "must map names to values"),
    ):
        with pytest.raises(sn.ParameterError, match=message):
            model.recommend_for(attributes=attributes)
    with pytest.raises(sn.ParameterError, match="uses no attribute of users"):
        sn.method().fit(data).recommend_for(attributes={"age": 30})


def test_features_may_be_a_tables_columns(data):
    model = sn.method(features=data.user_attributes.columns)
    assert model.features == ["club", "age", "sign"]


def test_validation_measures_ndcg_as_evaluation_does(data):
    train, test = sn.splits.holdout(data, 0.3)
    scores = np.random.default_rng(0).random(train.shape, np.float32) ** 4
    users = np.flatnonzero(test.links.rows.lengths)
    allowed = np.ones(train.shape[1], bool)
    candidates = Candidates.of(
        lambda rows: {"only": scores[rows]}, users, train.links.rows, allowed, test.links.rows
    )
    lists = np.argsort(-np.where(train.matrix.toarray(), -1, scores), axis=1)[users, :20]
    wanted = test.matrix.toarray()[users]
    discounts = 1 / np.log2(np.arange(2, 22))
    ideal = discounts.cumsum()[wanted.sum(axis=1).astype(int) - 1]
    expected = np.take_along_axis(wanted, lists, axis=1) @ discounts / ideal
    assert candidates.ndcg(candidates.parts["only"]).mean() == pytest.approx(expected.mean(), 1e-2)


def test_a_weight_moves_only_on_evidence():
    noise = np.tile([1.0, -0.99], 50)
    gains = {0: np.zeros(100), 1: 100 * noise, 2: np.full(100, 0.01)}
    assert climb(lambda weights: gains[weights["w"]], {"w": 0}, [[{"w": 1}]], 1) == {"w": 0}
    assert climb(lambda weights: gains[weights["w"]], {"w": 0}, [[{"w": 1}, {"w": 2}]], 1) == {
        "w": 2
    }


def test_a_cluster_gives_the_same_lists_and_networks(data, model):
    on_loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=1, **on_loopback) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        remote = sn.method(features=FEATURES).fit(data, client=client)
        lists = remote.recommend(client=client)
        graph = sn.item_network(data, features=FEATURES[:4], k=5, client=client)
    pd.testing.assert_frame_equal(lists, model.recommend())
    assert graph.adj == sn.item_network(data, features=FEATURES[:4], k=5).adj


@pytest.fixture(scope="module")
def citeulike(real):
    def lines(name):
        text = (real / "citeulike-a" / name).read_text()
        return pd.Series([line.split()[1:] for line in text.splitlines()])

    links = lines("users.dat").explode().astype(int).rename_axis("user").reset_index(name="item")
    return links, lines("item-tag.dat").rename_axis("item").reset_index(name="tags")


def test_citeulikes_new_articles_are_found_by_their_tags(citeulike):
    links, tags = citeulike
    is_new = links["item"] % 5 == 0
    train = sn.Interactions.from_frame(links[~is_new]).with_attributes(items=tags, add_items=True)
    wanted = links[is_new].groupby("user").size()
    model = sn.method(features=["tags"]).fit(train)
    hits = model.recommend(n=20, candidates=tags["item"][::5].tolist()).merge(links[is_new])
    discounts = 1 / np.log2(np.arange(2, 22))
    counts = wanted[hits["user"]].to_numpy()
    ideal = discounts.cumsum()[np.minimum(counts, 20) - 1]
    assert (1 / counts).sum() / len(wanted) >= 0.41
    assert (discounts[hits["rank"] - 1] / ideal).sum() / len(wanted) >= 0.35


def test_tags_improve_citeulikes_ordinary_lists(citeulike):
    links, tags = citeulike
    split = sn.splits.holdout(sn.Interactions.from_frame(links).with_attributes(items=tags))
    plain, with_tags = (
        sn.evaluate(sn.method(features=features), *split, metrics=["recall", "ndcg"])
        for features in (None, ["tags"])
    )
    assert with_tags["recall"] > 1.05 * plain["recall"]
    assert with_tags["ndcg"] > 1.05 * plain["ndcg"]


@pytest.mark.parametrize("side", ["user", "item"])
@pytest.mark.parametrize(
    "values",
    [[7] * 12, list("abcdefghijkl"), [[1.0, 2.0]] * 12, [3.5] + [None] * 11, [np.inf, 1, 2] * 4],
    ids=["constant", "unique", "one vector", "one value", "infinite"],
)
def test_attributes_that_say_nothing_do_no_harm(side, values):
    links = pd.DataFrame({"user": np.arange(30) % 10, "item": np.arange(30) // 3})
    table = {f"{side}s": pd.DataFrame({side: range(12), "x": values}), f"add_{side}s": True}
    data = sn.Interactions.from_frame(links).with_attributes(**table)
    model = sn.method(features="x").fit(data)
    scores = model.scores()
    assert np.isfinite(scores).all(axis=None)
    assert_adds_up(model.explain(data.users[-1], data.items[-1]), scores.iloc[-1, -1])


def test_an_attribute_with_no_usable_value_is_refused(data):
    for values in ({5: np.inf}, {5: []}, {5: None}):
        with pytest.raises(sn.InputError, match="'x' has no value"):
            sn.method(features="x").fit(data.with_attributes(items={"x": values}))
