"""The explorer's Python side. test_browser.py drives its script."""

import json

import networkx as nx
import pytest

import simnet as sn


def shown(explorer, rule, value=None):
    view = explorer.view
    stop = next(stop for stop in view["sliders"][rule] if value in (None, stop["value"]))
    return [view["items"][item]["title"] for item, _ in stop["list"]]


def test_each_stop_shows_the_vote_under_that_rule(sample):
    explorer = sn.explore(sample, user="42")
    threshold = explorer.view["sliders"]["threshold"][9]["value"]
    for rule, value in (("k", 7), ("threshold", threshold), ("power", 6)):
        model = sn.Vote(**({"k": 60} | {rule: value})).fit(sample)
        assert shown(explorer, rule, value) == model.recommend(42)["label"].tolist()
        explorer.rule, explorer.value = rule, value
        assert set(explorer.graph[42]) == set(model.graph()[42])


@pytest.mark.parametrize("name", ["balanced", "rwnn", "uspl"])
def test_a_model_starts_at_its_own_list_and_neighbours(sample, name):
    model = sn.method(name).fit(sample)
    explorer = sn.explore(model, user=42)
    assert shown(explorer, "k") == model.recommend(42)["label"].tolist()
    edges = {other: edge["weight"] for other, edge in model.neighborhood(42)[42].items()}
    assert {other: edge["weight"] for other, edge in explorer.graph[42].items()} == edges
    assert len(explorer.view["neighbors"]) <= 60 and len(json.dumps(explorer.view)) < 80_000


def test_python_can_steer_the_view(sample):
    explorer = sn.explore(sample)
    explorer.user, explorer.similarity, explorer.value = 7, "jaccard", 3
    assert explorer.user == 7 and explorer.view["measure"] == "jaccard"
    assert set(explorer.graph) == set(sn.neighborhood(sample, 7, "jaccard", k=3))
    explorer.search = "39"
    assert explorer.matches[:2] == ["39", "390"]
    explorer.center = "nobody"
    assert "Unknown user 'nobody'" in explorer.problem and explorer.user == 7
    explorer.similarity = "cosine"
    assert explorer.view["measure"] == "cosine" and not explorer.problem
    with pytest.raises(sn.UnknownIdError):
        explorer.user = 9999
    with pytest.raises(sn.ParameterError):
        explorer.similarity = "pearson"


def test_a_graph_works_with_and_without_its_data(small):
    graph = sn.user_network(small, k=5, power=3)
    graph.remove_edges_from(list(graph.out_edges(9)))
    assert (
        shown(sn.explore(graph, small, user=1), "k")
        == sn.Vote().fit(small, graph).recommend(1)["label"].tolist()
    )
    bare = sn.explore(graph, user=1)
    assert shown(bare, "k") == [] and set(bare.graph) == {1, *graph[1]}
    assert sn.explore(graph, small, user=9).view["neighbors"] == []
    assert sn.explore(nx.path_graph("abc"), user="b").view["total"] == 2
    with pytest.raises(sn.InputError, match="no user network"):
        sn.explore(sn.method("ease").fit(small))
