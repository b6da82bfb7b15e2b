"""Networks built from attributes, against a plain reference."""

import math

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import simnet as sn

NAMES = ["town", "tags", "age", "joined", "taste"]


def people(count, seed):
    """Attributes of every kind, each missing for about a fifth of the users."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "town": random.choice(list("abcd"), count),
            "tags": [
                list(random.choice(list("stuvwxyz"), random.integers(1, 5))) for _ in range(count)
            ],
            "age": random.integers(18, 40, count),
            "joined": pd.Timestamp("2020") + pd.to_timedelta(random.integers(0, 99, count), "D"),
            "taste": list(random.normal(size=(count, 3))),
        },
        pd.RangeIndex(count, name="user"),
    )
    return table.mask(random.random(table.shape) < 0.2)


def with_people(count, seed=0):
    links = pd.DataFrame({"user": np.arange(count), "item": np.arange(count) % 7})
    return sn.Interactions.from_frame(links).with_attributes(users=people(count, seed))


def plain_similarities(column):
    known = column.dropna()
    if column.name == "joined":
        known = (known - known.min()).dt.days
    spread = (known - known.median()).abs().mean() if column.name in ("age", "joined") else None
    similarities = np.zeros((len(column), len(column)))
    for u, a in known.items():
        for v, b in known.items():
            if column.name == "town":
                similarities[u, v] = a == b
            elif column.name == "tags":
                similarities[u, v] = len(set(a) & set(b)) / math.sqrt(len(set(a)) * len(set(b)))
            elif column.name == "taste":
                similarities[u, v] = max(a @ b / math.sqrt((a @ a) * (b @ b)), 0)
            else:
                similarities[u, v] = math.exp(-abs(a - b) / spread)
    return similarities


def plain_weights(table, shares, k=None, threshold=0, power=1, self_loops=False):
    means = sum(share * plain_similarities(table[name]) for name, share in shares.items())
    means = (means / sum(shares.values())).round(12)
    weights = np.zeros_like(means)
    for u, row in enumerate(means):
        others = [v for v in np.argsort(-row, kind="stable") if v != u and row[v] >= threshold]
        kept = others[:k] + [u] * self_loops
        weights[u, kept] = row[kept] ** power
    return weights


@pytest.mark.parametrize(
    "rule",
    [{"k": 4}, {"threshold": 0.5}, {"power": 2}, {"k": 3, "threshold": 0.4, "self_loops": True}],
    ids=str,
)
@pytest.mark.parametrize(
    "shares",
    [*({name: 1} for name in NAMES), dict.fromkeys(NAMES, 1), {"town": 3, "age": 1}],
    ids="+".join,
)
def test_networks_match_the_plain_formula(shares, rule):
    data = with_people(40)
    expected = plain_weights(people(40, 0), shares, **rule)
    graph = sn.user_network(data, features=shares, **rule)
    np.testing.assert_allclose(nx.to_numpy_array(graph, range(40)), expected, atol=1e-11)
    assert graph.is_directed() == ("k" in rule)
    adjacency = sn.user_adjacency(data, features=shares, **rule)
    np.testing.assert_allclose(adjacency.toarray(), expected, atol=1e-11)


@pytest.mark.parametrize("names", [NAMES, ["town", "age"], ["town"]], ids="+".join)
def test_blocks_and_twins_give_what_pruning_the_whole_gives(names):
    data = with_people(2100, seed=1)
    whole = sn.user_adjacency(data, features=names, power=1).toarray()
    best = np.argsort(-whole, axis=1, kind="stable")[:, :5]
    expected = np.zeros_like(whole)
    np.put_along_axis(expected, best, np.take_along_axis(whole, best, axis=1), axis=1)
    np.testing.assert_allclose(sn.user_adjacency(data, features=names, k=5).toarray(), expected)


def test_items_take_any_named_similarity_and_keep_their_labels():
    genres = {1: "War|Drama", 2: "Drama|Crime|Noir", 3: "Comedy"}
    data = sn.datasets.sample().with_attributes(items={"genres": genres})
    graph = sn.item_network(data, "jaccard", features="genres", power=1)
    assert list(graph.edges(data="weight")) == [(1, 2, 0.25)]
    assert graph.nodes[1]["label"] == data.labels[1]
    assert graph.graph["features"] == "genres"


def test_a_network_of_attributes_is_no_leak():
    data = sn.datasets.sample()
    data = data.with_attributes(users=sn.synthetic.user_attributes(data))
    train, test = sn.splits.holdout(data)
    names = list(data.user_attributes)
    results = [
        sn.evaluate(sn.Vote().fit(train, network=build(part, features=names, k=20)), train, test)
        for build in (sn.user_network, sn.user_adjacency)
        for part in (data, train)
    ]
    assert len({round(result["ndcg"].item(), 9) for result in results}) == 1
    mixed = nx.compose(sn.user_network(data, k=5), sn.user_network(data, features=names, k=5))
    with pytest.raises(sn.ParameterError, match="may have seen the test links"):
        sn.evaluate(sn.Vote().fit(train, network=mixed), train, test)


def test_such_a_network_survives_graphml_and_a_model_file(tmp_path):
    data = with_people(30)
    graph = sn.user_network(data, features={"town": 1, "age": 3}, k=3)
    sn.write_network(graph, tmp_path / "alike.graphml")
    assert sn.read_graphml(tmp_path / "alike.graphml").graph["feature_weights"] == "0.25, 0.75"
    sn.RandomWalk().fit(data, network=graph).save(tmp_path / "model")
    loaded = sn.load(tmp_path / "model")
    assert list(loaded.graph().edges(data="similarity")) == list(graph.edges(data="similarity"))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"features": ["twon"]}, "'twon'. The users have: town, tags, age, joined, taste"),
        ({"features": []}, "must name attributes"),
        ({"features": people(3, 0)}, "got a DataFrame"),
        ({"features": {"age": 0}}, "weight of 'age'"),
        ({"features": ["age"], "similarity": min}, "must be a name"),
        ({"features": NAMES, "threshold": 1}, "no two users are that alike"),
    ],
)
def test_bad_requests_say_what_is_wrong(keywords, message):
    with pytest.raises(sn.SimnetError, match=message):
        sn.user_network(with_people(30), **keywords)


def test_the_other_sides_attribute_is_pointed_out():
    with pytest.raises(sn.ParameterError, match=r"Unknown item attribute 'age'. The users have"):
        sn.item_network(with_people(30), features=["age"])
    with pytest.raises(sn.ParameterError, match="with_attributes"):
        sn.item_network(sn.datasets.sample(), features=["age"])
