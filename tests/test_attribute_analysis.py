"""Assortativity, mixing, profiles and pairs: against NetworkX, plain sums, and the null."""

import datetime
import itertools
from functools import partial

import distributed
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import simnet as sn
from simnet.analysis import (
    assortativity,
    assortativity_table,
    mixing,
    pair_similarity,
    profile_communities,
)
from simnet.analysis.shuffles import number_strata


def random_graph(seed, directed, size=30):
    """Weighted, with a loop, an isolated node, and values that some nodes lack."""
    random = np.random.default_rng(seed)
    graph = nx.gnp_random_graph(size, 0.25, seed, directed)
    graph.add_edge(0, 0)
    graph.add_node(size)
    for *_, edge in graph.edges(data=True):
        edge["weight"] = int(random.integers(1, 4))
    for node, record in graph.nodes(data=True):
        record["age"] = int(random.integers(18, 60))
        record["town"] = "abc"[random.integers(3)]
        record["tags"] = [tag for tag in "wxyz" if random.random() < 0.4] or ["w"]
        if node % 7 == 3:
            record.update(dict.fromkeys(record, [None, np.nan, pd.NA, " "][node // 7 % 4]))
    graph.nodes[5].clear()
    return graph


def known_part(graph, weight):
    """What NetworkX can read: no gaps, no loop, and each weight as so many parallel arcs."""
    arcs = nx.MultiDiGraph()
    arcs.add_nodes_from(
        (node, record) for node, record in graph.nodes(data=True) if node % 7 != 3 and node != 5
    )
    for first, second, count in graph.to_directed().edges(data=weight or "none", default=1):
        if first != second and first in arcs and second in arcs:
            arcs.add_edges_from([(first, second)] * count)
    return arcs


@given(st.integers(0, 1000), st.booleans(), st.sampled_from([None, "weight"]))
def test_values_equal_networkxs(seed, directed, weight):
    graph = random_graph(seed, directed)
    arcs = known_part(graph, weight)
    table = assortativity_table(graph, weight=weight, shuffles=2).set_index("attribute")
    assert table.loc["age", "value"] == pytest.approx(
        nx.numeric_assortativity_coefficient(arcs, "age")
    )
    assert table.loc["town", "value"] == pytest.approx(
        nx.attribute_assortativity_coefficient(arcs, "town")
    )
    assert table["missing"].to_dict() == {"age": 5, "town": 5, "tags": 5, "degree": 0}
    edges = known_part(graph, None).number_of_edges() / (1 if directed else 2)
    assert table.loc["age", "edges"] == edges

    mixed = mixing(graph, "town", weight=weight, shuffles=2)
    expected = nx.attribute_mixing_matrix(arcs, "town", mapping={"a": 0, "b": 1, "c": 2})
    assert mixed["share"].to_numpy() == pytest.approx(expected.ravel())
    assert mixed.attrs == table.loc["town", ["nodes", "missing", "edges"]].to_dict()

    # For tags: one less the squared distance over the edges, against that of any two ends.
    shares = {
        node: np.array([tag in tags for tag in "wxyz"]) / len(tags)
        for node, tags in arcs.nodes(data="tags")
    }
    first, second = (
        np.array([shares[node] for node in ends]) for ends in zip(*arcs.edges(), strict=True)
    )
    anyhow = ((first[:, None] - second) ** 2).sum(axis=2).mean()
    value = 1 - ((first - second) ** 2).sum(axis=1).mean() / anyhow
    assert table.loc["tags", "value"] == pytest.approx(value)
    mixed = mixing(graph, "tags", weight=weight, shuffles=2)
    assert mixed["share"].to_numpy() == pytest.approx((first.T @ second).ravel() / len(first))


@pytest.mark.parametrize("attribute", ["number", "category", "tags"])
@pytest.mark.parametrize("hold", [None, "side"])
def test_chance_is_that_of_every_possible_shuffle(attribute, hold):
    graph = nx.DiGraph([(0, 1), (1, 2), (2, 0), (3, 4), (4, 5), (2, 3), (1, 0)])
    nx.set_node_attributes(graph, dict(enumerate("llrlrr")), "side")
    values = [1, 2, 2, 7, 9, 9] if attribute == "number" else list("aaabbc")
    sides = [graph.nodes[node]["side"] for node in range(6)]

    def coefficient(order):
        nx.set_node_attributes(graph, {node: values[at] for node, at in enumerate(order)}, "x")
        if attribute == "number":
            return np.corrcoef(
                [[values[order[end]] for end in edge] for edge in graph.edges], rowvar=False
            )[0, 1]
        return nx.attribute_assortativity_coefficient(graph, "x")

    orders = itertools.permutations(range(6))
    possible = np.array(
        [coefficient(order) for order in orders if not hold or [sides[at] for at in order] == sides]
    )
    given_values = pd.Series([[value] for value in values] if attribute == "tags" else values)
    result = assortativity(graph, given_values, hold=hold, shuffles=2000)
    assert result["kind"] == attribute and result["value"] == pytest.approx(possible[0])
    assert result["chance"] == pytest.approx(possible.mean(), abs=0.02)
    assert result["chance_sd"] == pytest.approx(possible.std(), rel=0.07)
    assert result["p_value"] == pytest.approx(2 * np.mean(possible >= possible[0] - 1e-9), abs=0.04)


@pytest.fixture(scope="module")
def by_activity():
    """Data with no tastes, whose network is assortative by activity alone."""
    frame = sn.synthetic.ratings(300, 200, 9000, groups=1)
    data = sn.Interactions.from_frame(frame[["user", "item"]])
    return data, sn.user_network(data, k=10)


def is_uniform(p_values):
    """Within about three standard errors, for 200 of them."""
    p_values = np.ravel(p_values)
    return 0.005 <= np.mean(p_values <= 0.05) <= 0.1 and 0.42 <= np.mean(p_values <= 0.5) <= 0.6


def test_p_values_are_calibrated_for_an_attribute_that_only_follows_activity(by_activity):
    data, graph = by_activity
    random = np.random.default_rng(0)
    members = sn.analysis.communities(graph)
    graph = graph.copy()
    names = {"number": [], "category": []}
    for trial in range(200):
        noisy = np.log(data.user_degrees) + random.normal(0, 0.8, 300)
        for kind, values in (("number", noisy), ("category", noisy > noisy.median())):
            names[kind].append(f"{kind} {trial}")
            nx.set_node_attributes(graph, values.to_dict(), names[kind][-1])
    for chosen in names.values():
        held = assortativity_table(graph, chosen, shuffles=199).query("attribute != 'links'")
        assert is_uniform(held["p_value"]) and abs(held["z"].mean()) < 0.25
    free = assortativity_table(graph, names["number"][:10], hold=None, shuffles=199)
    assert (free["p_value"] == 0.01).all()  # activity alone would pass for an effect
    profiles = profile_communities(graph, members, names["number"][:60], shuffles=199)
    assert is_uniform(profiles.query("attribute != 'links'")["p_value"])
    tables = [mixing(graph, name, shuffles=199) for name in names["number"][:30]]
    assert is_uniform([table["p_value"] for table in tables])


def test_p_values_are_calibrated_for_friends_who_only_share_their_activity(by_activity):
    data, _ = by_activity
    random = np.random.default_rng(0)
    p_values = []
    for trial in range(200):
        popular = (np.log(data.user_degrees) + random.normal(0, 0.8, 300)).nlargest(40).index
        friends = [(popular[at % 4], popular[at]) for at in range(4, 40)]  # four stars
        p_values.append(pair_similarity(data, friends, shuffles=39, seed=trial)["p_value"])
    assert is_uniform(p_values)
    assert pair_similarity(data, friends, hold=None, shuffles=199)["p_value"] == 0.01


@given(st.lists(st.integers(0, 60), max_size=200))
def test_strata_are_runs_that_keep_ties_together(numbers):
    numbers = np.sort(numbers)
    strata = number_strata(numbers)
    assert (np.diff(strata) <= 0).all() and not np.diff(strata)[np.diff(numbers) == 0].any()
    if len(numbers) >= 100:
        assert np.unique(strata, return_counts=True)[1].min() >= 10


def test_results_follow_the_seed_and_nothing_else():
    graph = nx.relabel_nodes(random_graph(0, True), str)
    backwards = nx.DiGraph()
    backwards.add_nodes_from(list(graph.nodes(data=True))[::-1])
    backwards.add_edges_from(list(graph.edges(data=True))[::-1])
    sn.configure(threads=1)
    expected = assortativity_table(graph, shuffles=200)
    sn.configure(threads=3)
    pd.testing.assert_frame_equal(assortativity_table(backwards, shuffles=200), expected)
    assert not assortativity_table(graph, shuffles=200, seed=1).equals(expected)
    one = assortativity(graph, "age", shuffles=200)
    table = expected.set_index("attribute")
    assert one.drop("activity").to_dict() == table.loc["age"].to_dict()
    assert one["activity"] == table.loc["degree", "value"]


def test_a_cluster_gives_the_same_results(small):
    graph = random_graph(0, True)
    jobs = [
        partial(assortativity_table, graph),
        partial(mixing, graph, "town"),
        partial(profile_communities, graph),
        partial(pair_similarity, small, [(1, 4), (2, 9)]),
    ]
    settings = dict(n_workers=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")
    with distributed.LocalCluster(**settings) as cluster, cluster.get_client() as client:
        for job in jobs:
            with distributed.get_task_stream(client) as stream:
                remote = job(shuffles=200, client=client)
            assert stream.data and remote.equals(job(shuffles=200))


def test_every_way_to_give_values():
    graph = random_graph(1, False)
    ages = pd.Series(dict(known_part(graph, None).nodes(data="age")))

    def value(values, **settings):
        return assortativity(graph, values, shuffles=2, **settings)["value"]

    dates = ages.map(lambda age: datetime.date(2000, 1, 1) + datetime.timedelta(age))
    for same in (ages.rename(str), ages * 1e300, ages + 1e12, dates, pd.to_datetime(dates)):
        assert value(same) == pytest.approx(value("age"))
    as_category = value(ages.astype(str))
    assert as_category != pytest.approx(value("age"))
    for same in (value("age", categorical=True), value(ages.astype("category"))):
        assert same == pytest.approx(as_category)
    assert value(ages.rename("community")) == pytest.approx(as_category)


def test_what_does_not_vary_or_has_no_edge_is_nan():
    graph = nx.path_graph(4)
    for values in ([0.1] * 4, ["a"] * 4, [["a", "b"]] * 4, {0: 1, 2: 5}):
        result = assortativity(graph, pd.Series(values), shuffles=9)
        assert result[["value", "chance", "z", "p_value"]].isna().all()
    assert assortativity_table(nx.empty_graph(3))["value"].isna().all()
    assert profile_communities(nx.empty_graph(3)).empty
    with pytest.raises(sn.ParameterError, match="No edge joins"):
        mixing(graph, pd.Series({0: 1, 2: 5}))


def test_mistakes_are_named_and_a_table_passes_over_what_is_no_group():
    graph = random_graph(0, False)
    for node, record in graph.nodes(data=True):
        record.update(name=f"user {node}", vector=np.full(2, 0.5), nothing=None)
    assert set(assortativity_table(graph, shuffles=2)["attribute"]) == {
        "age",
        "town",
        "tags",
        "degree",
    }
    graph.nodes[0]["age"] = "unknown"
    with pytest.warns(sn.SimnetWarning, match="Left out: 'age' holds numbers, and also 'unknown'"):
        assert "age" not in set(assortativity_table(graph, shuffles=2)["attribute"])
    for attribute, settings, message in [
        ("agee", {}, "Choose from: age, town"),
        ("age", {}, "also 'unknown'"),
        ("vector", {}, "holds vectors"),
        ("nothing", {}, "No node has"),
        (pd.Series({"x": 1}), {}, "matches no node"),
        ("town", {"hold": "sex"}, "Unknown node attribute"),
        ("town", {"shuffles": 0}, "shuffles must be"),
        ("town", {"weight": "w"}, "has no 'w'"),
    ]:
        for function in (assortativity, mixing):
            with pytest.raises(sn.SimnetError, match=message):
                function(graph, attribute, **settings)


def test_mixing_groups_numbers_and_rare_categories():
    graph = nx.cycle_graph(20)

    def groups(values, **settings):
        return mixing(graph, pd.Series(values), shuffles=2, **settings)["source"].unique().tolist()

    assert groups(range(20), bins=2) == ["0 to 9", "10 to 19"]
    assert groups(range(20), bins=[5, 18, 99]) == ["0 to 4", "5 to 17", "18 to 19"]
    assert groups([0] * 17 + [1, 2, 3], bins=3) == ["0", "1 to 3"]
    assert groups([1.00001, 1.00002] * 10) == ["1.00001", "1.00002"]
    assert groups(list("a" * 9 + "b" + "c" * 8 + "de"), most=2) == ["a", "c", "(3 more)"]
    with pytest.raises(sn.ParameterError, match="ascending"):
        groups(range(20), bins=[5, 2])


def test_mixing_finds_the_planted_groups(sample):
    graph = sn.user_network(sample, k=10)
    groups = pd.Series(sn.synthetic.group_of(sample.users), sample.users, "category")
    table = mixing(graph, groups)
    own = table[table["source"] == table["target"]]
    assert (own["ratio"] > 3).all() and (own["q_value"] < 0.001).all()
    assert table["chance"].sum() == pytest.approx(1)


def test_profiles_equal_plain_means():
    graph = random_graph(2, True, 60)
    members = pd.Series(["left", "right"] * 28 + ["few", "few", None, -1])
    table = profile_communities(graph, members, shuffles=300, hold=None)
    assert set(table["community"]) == {"left", "right"}
    known = pd.DataFrame.from_dict(dict(known_part(graph, None).nodes(data=True)), orient="index")
    known = known[known.index < 58]
    columns = {
        ("age", "mean"): known["age"],
        ("town", "b"): known["town"] == "b",
        ("tags", "x"): known["tags"].map(lambda tags: "x" in tags),
    }
    table = table.set_index(["community", "attribute", "value"]).sort_index()
    for key, values in columns.items():
        row = table.loc[("right", *key)]
        inside = values[members[known.index] == "right"]
        assert row[["inside", "overall"]].tolist() == pytest.approx([inside.mean(), values.mean()])
        assert row["chance"] == pytest.approx(values.mean(), rel=0.04)
        assert (row["nodes"], row["missing"]) == (len(inside), 28 - len(inside))


@pytest.mark.parametrize("of", ["user", "item"])
@pytest.mark.parametrize("similarity", ["cosine", "jaccard", "diffusion", lambda a, b: a @ b.T])
def test_pairs_have_the_networks_similarities(small, similarity, of):
    build = sn.user_network if of == "user" else sn.item_network
    weights = nx.to_pandas_adjacency(build(small, similarity, power=1))
    pairs = [(1, 4), (2, 9), (30, 2), (7, 8)]
    expected = np.mean([[weights.loc[a, b], weights.loc[b, a]] for a, b in pairs])
    messy = [*pairs, ("4", "1"), (5, 5), (3, "nobody"), (None, 2)]
    for form in (messy, pd.DataFrame(messy)):
        result = pair_similarity(small, form, similarity, of=of, shuffles=5)
        assert result["value"] == pytest.approx(expected)
        assert result[["pairs", "unmatched", "repeats", "loops"]].tolist() == [4, 2, 1, 1]
    result = pair_similarity(small, nx.Graph(pairs), similarity, of=of, hold=None, shuffles=400)
    anyone = weights.to_numpy().sum() / (len(weights) * (len(weights) - 1))
    assert result["chance"] == pytest.approx(anyone, rel=0.12)


def test_pairs_that_are_not_pairs_are_refused(small):
    for pairs, message in [
        ("friends.csv", "must be a graph"),
        ([(1, 2, 3)], "must be a graph"),
        ([], "No pair joins"),
        ([("ann", "bob")], r"such as \[\('ann', 'bob'\)\]"),
    ]:
        with pytest.raises(sn.InputError, match=message):
            pair_similarity(small, pairs)


def test_movielens_is_more_assortative_by_activity_than_by_any_demographic(real):
    graph = sn.user_network(sn.read_interactions(real / "ml-100k" / "u.data"), k=20)
    names = ["age", "gender", "occupation", "zip"]
    users = pd.read_csv(real / "ml-100k" / "u.user", sep="|", names=names)
    nx.set_node_attributes(graph, users.to_dict("index"))
    age = assortativity(graph, "age")
    assert age["value"] == pytest.approx(nx.numeric_assortativity_coefficient(graph, "age"))
    assert round(age["activity"], 2) == 0.71 and age["p_value"] == 0.002
    assert assortativity_table(graph)["attribute"].tolist() == ["links", *names]
    assert (profile_communities(graph).query("attribute == 'age'")["q_value"] < 0.01).any()


def test_ciaos_users_resemble_those_they_trust_partly_by_activity(real):
    data = sn.Interactions.from_frame(pd.read_csv(real / "ciao" / "ratings.csv.gz"), "user", "item")
    trust = pd.read_csv(real / "ciao" / "trust.csv.gz")
    held, free = (pair_similarity(data, trust, hold=hold, shuffles=99) for hold in ("links", None))
    assert 1.3 < held["ratio"] < free["ratio"] and held["p_value"] == 0.02
    assert held[["pairs", "unmatched", "repeats", "loops"]].sum() == len(trust)
