"""A user's own similarity, network or graph, and what becomes of their edits."""

from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import reference
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from reference import link_matrices

import simnet as sn
from simnet.networks import similarities
from simnet.networks.network import Network

MODELS = [sn.Vote, sn.RandomWalk, sn.BalancedWalk]


def cosine(rows, everyone):
    """As a user would write it: dense, and NaN for a user with no link."""
    return (rows @ everyone.T).toarray() / np.sqrt(np.outer(rows.sum(1), everyone.sum(1)))


def shared(rows, everyone):
    return rows @ everyone.T


def nearest_five(train):
    return sn.user_network(train, k=5)


@given(
    links=link_matrices(),
    k=st.none() | st.integers(1, 9),
    threshold=st.sampled_from([None, 1]),
    self_loops=st.booleans(),
)
def test_a_function_is_pruned_as_a_named_similarity_is(links, k, threshold, self_loops):
    data = sn.Interactions.from_matrix(links)
    rule = dict(k=k, power=2, self_loops=self_loops)
    np.testing.assert_allclose(
        sn.user_adjacency(data, cosine, **rule).toarray(), sn.user_adjacency(data, **rule).toarray()
    )
    np.testing.assert_allclose(
        sn.user_adjacency(data, shared, threshold=threshold, **rule).toarray(),
        reference.network(links @ links.T, threshold=threshold, **rule),
    )


def test_a_function_works_wherever_a_similarity_does(small):
    for rule in ({"k": 6, "power": 2}, {"threshold": 0.3}, {"power": 3}):
        own, named = (sn.user_network(small, each, **rule) for each in (cosine, "cosine"))
        assert type(own) is type(named) and list(own.edges) == list(named.edges)
        own, named = (sn.Vote(similarity=each, **rule).fit(small) for each in (cosine, "cosine"))
        pd.testing.assert_frame_equal(own.recommend_for([1, 4]), named.recommend_for([1, 4]))
        assert own.neighborhood(3).edges[3, own.similar_users(3)["user"][0]] == pytest.approx(
            named.neighborhood(3).edges[3, named.similar_users(3)["user"][0]]
        )
    pd.testing.assert_frame_equal(
        sn.similar_items(small, 3, 5, cosine), sn.similar_items(small, 3, 5)
    )
    swept = sn.sweep(sn.Vote(k=5), "similarity", [cosine, "cosine"], small, 2)["ndcg"]
    assert swept[:2].tolist() == pytest.approx(swept[2:].tolist(), rel=1e-3)  # ties among scores


def test_a_function_is_called_on_blocks_and_cannot_harm_the_data(medium):
    heights = []

    def spoiling(rows, everyone):
        heights.append(rows.shape[0])
        answer = shared(rows, everyone)
        rows.indices[:], everyone.indices[:] = 0, 0
        return answer

    assert (
        sn.user_adjacency(medium, spoiling, k=3) != sn.user_adjacency(medium, shared, k=3)
    ).nnz == 0
    assert max(heights) <= 256 and sum(heights) == len(medium.users)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda rows, everyone: rows, "shape"),
        (lambda rows, everyone: cosine(rows, everyone) / 0, "NaN or infinity"),
        (lambda rows, everyone: -shared(rows, everyone), "above 0 for no pair"),
    ],
)
def test_a_bad_similarity_is_named(small, function, message):
    with pytest.raises(sn.SimnetError, match=message):
        sn.user_network(small, function)


def test_a_function_can_be_listed_under_a_name(small, monkeypatch):
    monkeypatch.setitem(similarities.SIMILARITIES, "shared", shared)
    graph = sn.user_network(small, "shared", k=3)
    assert graph.graph["similarity"] == "shared"
    assert all(edge["weight"] == edge["shared"] for *_, edge in graph.edges(data=True))


@pytest.mark.parametrize("kind", MODELS)
def test_a_network_function_sees_each_folds_training_part_alone(small, kind):
    seen = []

    def network(train):
        seen.append(train.n_links)
        return nearest_five(train)

    splits = sn.splits.kfold(small, 3)
    results = sn.cross_validate(kind(network=network).fit(small), splits)
    assert seen == [small.n_links, *(split.train.n_links for split in splits)]
    for fold, (train, test) in enumerate(splits):
        for given_network in (nearest_five(train), sn.user_adjacency(train, k=5)):
            alone = sn.evaluate(kind().fit(train, network=given_network), train, test)
            assert results["ndcg"][fold] == pytest.approx(alone["ndcg"])


def test_a_network_function_can_be_swept_compared_and_tuned(small):
    own = sn.Vote(network=lambda train: sn.user_adjacency(train, k=50))
    swept = sn.sweep([own, "usnn"], "k", [3, 9], small, 2).set_index("method")["ndcg"]
    assert swept["Vote"].tolist() == pytest.approx(swept["usnn"].tolist())
    assert len(sn.compare([own, "popular"], small, 2)) == 2
    model, trials = sn.tune(sn.method("rwnn", network=nearest_five), small, trials=4)
    assert model.network is nearest_five and trials["ndcg"].nunique() > 1


@pytest.mark.parametrize("kind", MODELS)
def test_a_network_from_all_the_data_is_refused_however_it_gets_in(small, kind, tmp_path):
    train, test = sn.splits.holdout(small, 0.2)
    whole = nearest_five(small)
    leaky = kind().fit(train, network=whole)
    leaky.save(tmp_path / "model.simnet")
    for model in (
        kind(network=lambda _: whole),
        kind().fit(train, network=sn.user_adjacency(small, k=5)),
        kind().fit(train, network=leaky.graph()),
        kind().fit(train, network=leaky.neighborhood(3)),
        kind().fit(train, network=sn.prune(whole, k=2)),
        kind().fit(train, network=sn.load(tmp_path / "model.simnet").graph()),
    ):
        with pytest.raises(sn.ParameterError, match="built from more links"):
            sn.evaluate(model, train, test)


def test_what_cannot_be_saved_says_so(small, tmp_path):
    for model in (sn.Vote(network=nearest_five), sn.Vote(similarity=cosine)):
        with pytest.raises(sn.SimnetError, match="function of yours"):
            model.fit(small).save(tmp_path / "model.simnet")
    assert not list(tmp_path.iterdir())


def test_a_bad_network_is_explained(small):
    negative = sp.csr_array(([-1.0], ([2], [3])), (60, 60))
    for network, message in ((sp.eye_array(3), "shape"), (negative, "3 -> 4"), ([], "sparse")):
        with pytest.raises(sn.InputError, match=message):
            sn.Vote().fit(small, network)
    with pytest.raises(sn.ParameterError, match="give it to fit"):
        sn.Vote(network=nx.Graph())


@pytest.mark.parametrize("kind", MODELS)
def test_a_given_graph_comes_back_with_every_attribute(small, kind, tmp_path):
    graph = nearest_five(small)
    graph.graph["notes"] = ["mine"]
    graph.nodes[1].update(team="blue", tags=["a"])
    graph[1][next(iter(graph[1]))].update(similarity=0.123, met="2020")
    graph.add_edge(2, 59, weight=2.0)
    graph.remove_node(13)
    model = kind().fit(small, network=graph)
    model.save(tmp_path / "model.simnet")
    model.graph().nodes[1]["tags"].append("b")
    for back in (model.graph(), sn.load(tmp_path / "model.simnet").graph()):
        assert nx.utils.graphs_equal(back, graph)
    assert model.neighborhood(1).nodes[1]["team"] == "blue" and list(model.neighborhood(13)) == [13]


def test_settings_of_ones_own_prune_a_given_graph(small):
    graph = sn.user_network(small, k=20)
    model = sn.RandomWalk(k=5, power=7).fit(small, network=graph)
    pd.testing.assert_frame_equal(model.scores(), sn.RandomWalk(k=5, power=7).fit(small).scores())
    assert (model.in_effect["k"], model.in_effect["power"]) == (5, 7)
    assert sn.Vote(k=50).fit(small, graph).in_effect["k"] == 20
    named = sn.method("rwpl").fit(small, graph)
    assert named.scores().equals(sn.RandomWalk().fit(small, graph).scores())
    assert (named.in_effect["power"], named.in_effect["self_loops"]) == (None, False)
    assert sn.method("rwpl", power=10).fit(small, graph).in_effect["power"] == 10
    assert sn.BalancedWalk().fit(small, nx.Graph()).in_effect["k"] is None
    with pytest.raises(sn.ParameterError, match="cannot change a network that is given"):
        sn.Vote(similarity="jaccard").fit(small, graph)


def test_a_models_own_rule_leaves_edits_to_its_graph_alone(small):
    model = sn.Vote(k=5, power=3).fit(small)
    graph = model.graph()
    graph[1][next(iter(graph[1]))]["weight"] = 9.0
    graph.add_edge(1, 59, weight=1e-9)
    assert nx.utils.graphs_equal(model.fit(small, network=graph).graph(), graph)


@pytest.mark.parametrize("rule", [{"threshold": 0.4}, {"k": 3}, {"threshold": 0.4, "power": 2}])
def test_one_edit_changes_how_no_other_edge_is_judged(sample, rule):
    graph = sn.user_network(sample, k=30, power=3)
    before = sn.prune(graph, **rule)
    profile = sn.analysis.pruning_profile(graph, "threshold", [0.4])["edges"].item()
    graph.add_edge(42, 7, weight=2.0)
    after = sn.prune(graph, **rule)
    assert after.has_edge(42, 7) and all(after[u] == before[u] for u in graph if u != 42)
    assert sn.analysis.pruning_profile(graph, "threshold", [0.4])["edges"].item() == profile + 1


VALUES = st.none() | st.booleans() | st.integers() | st.floats(0, 9) | st.lists(st.integers())
ATTRIBUTES = st.dictionaries(st.sampled_from("abc"), VALUES)


@given(
    edges=st.lists(st.tuples(st.integers(0, 6), st.sampled_from([0, 3, "x", (1, 2)]), ATTRIBUTES)),
    node=ATTRIBUTES,
    kind=st.sampled_from([nx.Graph, nx.DiGraph]),
)
def test_any_graph_survives_the_internal_form(edges, node, kind):
    graph = kind((u, v, edge | {"weight": u + 0.5}) for u, v, edge in edges)
    graph.add_node(0, **node)
    network = Network.from_graph(graph)
    assert nx.utils.graphs_equal(network.to_graph(), graph)
    around = network.neighborhood(network.position(0)).to_graph()
    assert nx.to_dict_of_dicts(around) == nx.to_dict_of_dicts(graph.subgraph([0, *graph[0]]).copy())


def test_a_scorer_that_edits_its_data_spoils_no_other_method(small):
    def spoiling(train):
        train.matrix.data *= -1
        train.matrix.indices[:] = 0
        return lambda rows: np.ones((len(rows), train.shape[1]))

    both = sn.cross_validate([sn.Scorer(spoiling), sn.method("svd", rank=3)], small, 2)
    alone = sn.cross_validate(sn.method("svd", rank=3), small, 2)
    assert both["ndcg"][2:].tolist() == alone["ndcg"].tolist()


def test_attributes_reach_the_nodes_of_every_graph(small, tmp_path):
    users = pd.DataFrame(
        {"age": {1: 31, 2: 45}, "links": {1: "none"}, "joined": {1: pd.Timestamp("2020-01-02")}}
    )
    users["job"] = pd.Categorical([4, 0])
    data = small.with_attributes(users=users, items={"genres": {1: "Space|Crime"}})
    model = sn.method().fit(data)
    for graph in (sn.user_network(data, k=3), model.graph(), model.neighborhood(1)):
        node = graph.nodes[1]
        assert (node["age"], node["links_attribute"], node["job"]) == (31, "none", "4")
        assert node["links"] == data.user_degrees[1] and node["joined"].year == 2020
    assert "age" not in model.graph().nodes[3]
    assert model.item_graph().nodes[1]["genres"] == ["Space", "Crime"]
    assert sn.bipartite_graph(data).nodes["user", 2] == {"bipartite": 0, "age": 45, "job": "0"}
    sn.write_graphml(model.graph(), tmp_path / "users.graphml")
    assert sn.read_graphml(tmp_path / "users.graphml").nodes[2]["age"] == 45


def test_pruning_hands_on_copies_of_an_edges_own_attributes(small):
    graph = sn.user_network(small, k=5)
    nearest = max(graph[1], key=lambda other: graph[1][other]["weight"])
    graph.edges[1, nearest].update(met=["school"], note="old friends")
    pruned = sn.prune(graph, k=2)
    assert all(record == graph.edges[u, v] for u, v, record in pruned.edges(data=True))
    pruned.edges[1, nearest]["met"].append("work")
    pruned.edges[1, nearest]["note"] = ""
    assert (graph[1][nearest]["met"], graph[1][nearest]["note"]) == (["school"], "old friends")


@pytest.mark.parametrize("name", similarities.SIMILARITIES)
def test_a_listed_similarity_is_undirected_only_if_it_is_symmetric(name, small):
    everyone = len(small.users)
    values = sn.user_adjacency(small, name, k=everyone).toarray()
    graph = sn.user_network(small, name, power=1)
    assert graph.is_directed() or np.allclose(values, values.T, atol=0)


def damped(rows, everyone, power):
    return (rows @ everyone.T).toarray() / everyone.sum(1) ** power


def test_functions_go_by_their_names_in_tables(small):
    half, whole = (partial(damped, power=power) for power in (0.5, 1))
    values = ["cosine", cosine, half, lambda *both: half(*both), lambda *both: whole(*both)]
    swept = sn.sweep(sn.Vote(k=5), "similarity", values, small, folds=2, n=5, metrics="ndcg")
    means = sn.summarize(swept).set_index("value")["ndcg"]
    assert list(means.index) == [
        "cosine",
        "cosine #2",
        "damped(power=0.5)",
        "<lambda> #4",
        "<lambda> #5",
    ]
    assert means["damped(power=0.5)"] == means["<lambda> #4"] != means["<lambda> #5"]
    assert len(sn.plot.sweep(swept, "ndcg").lines[0].get_xdata()) == 5

    models = [sn.Vote(similarity=function) for function in (half, whole)]
    results = sn.cross_validate(models, small, folds=2, n=5, metrics="ndcg")
    assert results["method"][0] == "Vote(similarity=damped(power=0.5))"
    assert sn.user_network(small, half).graph["similarity"] == "damped(power=0.5)"


def by_fans(train, sign=-1, name="unused"):
    fans = sign * train.matrix.sum(axis=0)
    return lambda rows: np.tile(1000 + fans, (len(rows), 1))


def test_a_scorers_defaults_can_be_swept_and_tuned(sample):
    model = sn.Scorer(by_fans)
    swept = sn.summarize(sn.sweep(model, "sign", [-1, 1], sample, folds=2, metrics="ndcg"))
    assert swept["ndcg"][0] < swept["ndcg"][1]
    best, trials = sn.tune(model, sample, space={"sign": [1]})
    assert (best.settings, trials["sign"].tolist()) == ({"sign": 1}, [1, -1])
    assert model.settings == {}
    with pytest.raises(sn.ParameterError, match="Choose from: sign"):
        model.with_settings(sine=1)


@pytest.mark.parametrize(
    ("method", "advice"), [(by_fans, r"sn\.Scorer\(by_fans\)"), (sn.Vote, r"give Vote\(\)")]
)
def test_a_bare_function_or_class_is_told_how_to_be_a_method(method, advice, small):
    with pytest.raises(sn.ParameterError, match=advice):
        sn.cross_validate(method, small)
