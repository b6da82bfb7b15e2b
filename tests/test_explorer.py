"""The explorer's Python side. What it would show is compared with the code that it shows."""

import gc
import weakref

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import test_help
from hypothesis import given, settings
from hypothesis import strategies as st

import simnet as sn
from simnet.explorer import data_source, graph_source, network_map, session
from simnet.explorer.widget import Explorer
from simnet.networks.similarities import SIMILARITIES


def array(packed):
    return np.frombuffer(packed["bytes"], packed["dtype"])


def parts(explorer):
    return explorer._session.parts


def click(explorer, action, **arguments):
    """Send what the browser would, and give the answer."""
    answers = []
    explorer.send = answers.append
    explorer._answer({"ticket": 1, "action": action, "arguments": arguments}, None)
    return answers[0]


def weights(graph):
    return {
        (u, v): pytest.approx(weight) for u, v, weight in graph.to_directed().edges.data("weight")
    }


def check_map(shown, ran):
    ids = shown["map"]["ids"]
    places = ran["places"].rename(index=str).loc[ids]
    assert np.allclose(array(shown["map"]["positions"]), places[["x", "y"]].to_numpy().ravel())
    assert array(shown["map"]["levels"][0]["community"]).tolist() == places["community"].tolist()
    if "outline" not in shown["network"]:
        return
    outline = shown["network"]["outline"]
    assert outline == ran["counts"][list(outline)].to_dict()
    degrees = sn.analysis.degrees(ran["G"]).rename(index=str).loc[ids]
    for field in shown["network"]["measures"][:4]:
        assert np.allclose(array(field["values"]), degrees[field["name"]])


def check_node(explorer, shown, ran):
    node = explorer.user
    around = ran["around"]
    neighbors = {str(other) for other in around.adj.get(node, []) if other != node}
    assert shown["pruning"]["count"] == len(neighbors)
    kept = shown["profile"]["neighbors"][: len(shown["pruning"]["widths"])]
    assert len(kept) == min(len(neighbors), 60) and {each["id"] for each in kept} <= neighbors
    assert weights(explorer.graph) == weights(around)
    if "listed" not in ran:
        assert "list" not in shown["pruning"]
        return
    listed = shown["pruning"]["list"]
    assert [each["title"] for each in listed] == ran["listed"]["label"].tolist()
    assert [each["score"] for each in listed] == pytest.approx(ran["listed"]["score"], rel=0.01)
    liked = ran["history"].query("link")["label"]
    assert sorted(shown["profile"]["history"]["titles"]) == sorted(liked)
    shares = ran["reasons"].groupby("kind")["share"].sum().to_dict()
    kinds = shown["reasons"]["kinds"]
    assert {kind["kind"]: kind["share"] for kind in kinds} == pytest.approx(shares, abs=1e-5)


def check(explorer, **subjects):
    """Run the code on screen, and compare all that it gives with the rest of the screen."""
    for entry in parts(explorer)["pruning"].get("list", [])[:1]:
        assert "problem" not in click(explorer, "explain", item=entry["item"])
    shown = parts(explorer)
    ran = {"sn": sn, "explorer": explorer, **subjects}
    exec(explorer.code, ran)
    check_map(shown, ran)
    check_node(explorer, shown, ran)
    if shown["walk"]:
        assert shown["walk"]["count"] == len(ran["fans"])
    if shown["walk"] and "mass" in ran:
        mass = ran["mass"].rename(index=str).loc[shown["map"]["ids"]]
        assert np.allclose(array(shown["walk"]["mass"]), mass)
    if "telling" in ran:
        assert [row["title"] for row in shown["group"]["telling"]] == list(ran["telling"]["label"])
    return ran


RULES = [("k", 7), ("threshold", 0.35), ("power", 6)]


@pytest.mark.parametrize(("rule", "value"), RULES)
def test_data_equals_its_code(sample, rule, value):
    explorer = sn.explore(sample, user="42")
    positions = parts(explorer)["map"]["positions"]
    explorer.rule = rule
    explorer.value = value
    explorer.item = 31
    explorer.selection = range(1, 40)
    check(explorer, data=sample)
    assert parts(explorer)["map"]["positions"] == positions
    # No other rule acts behind the one on screen.
    assert set(explorer.graph[42]) == set(sn.user_network(sample, **{rule: value})[42])
    assert rule == "k" or parts(explorer)["pruning"]["count"] > 30


@settings(max_examples=15)
@given(st.sampled_from(list(SIMILARITIES)), st.sampled_from(RULES), st.data())
def test_any_stop_of_any_slider_equals_its_code(small, similarity, rule, drawn):
    explorer = sn.explore(small, user=drawn.draw(st.sampled_from(small.users.tolist())))
    explorer.rule = rule[0]
    explorer.similarity = similarity
    explorer.value = drawn.draw(st.sampled_from(parts(explorer)["controls"]["stops"]))
    check(explorer, data=small)


@pytest.mark.parametrize("name", ["balanced", "rwnn", "rwpl", "uspl", "usnn", "ease"])
def test_a_model_equals_its_code(sample, name):
    model = sn.method(name).fit(sample)
    explorer = sn.explore(model, user=42)
    explorer.item = 31
    assert check(explorer, model=model)["listed"]["item"].equals(model.recommend(42)["item"])
    for rule, value in RULES:
        explorer.rule = rule
        explorer.value = value
        check(explorer, model=model)


def test_a_model_with_a_similarity_of_ones_own_can_be_pruned(small):
    model = sn.RandomWalk(similarity=lambda rows, everyone: rows @ everyone.T, k=9).fit(small)
    check(sn.explore(model, value=3), model=model)


def test_reasons_of_time_are_shown_too():
    data = sn.Interactions.from_frame(
        sn.synthetic.shop(), labels=sn.synthetic.products().iloc[:, :2]
    )
    model = sn.method(time=True).fit(data)
    explorer = sn.explore(model)
    table = check(explorer, model=model)["reasons"]
    kinds = parts(explorer)["reasons"]["kinds"]
    assert {kind["kind"] for kind in kinds} - {"user", "item"}
    for kind in kinds:
        if kind["kind"] != "user":
            own = table[table["kind"] == kind["kind"]]
            leader = own.loc[own["share"].abs().idxmax()]
            words, share = kind["leading"][0]
            assert words in leader["reason"] and share == pytest.approx(leader["share"], abs=1e-5)


def test_a_slider_put_back_leaves_the_model_as_it_was(sample):
    model = sn.method().fit(sample)
    explorer = sn.explore(model, user=1)
    loosest, tighter = parts(explorer)["controls"]["stops"][:2]
    for value in (tighter, loosest):
        click(explorer, "set_rule", name="k", value=value)
    hub = sn.analysis.hubs(model.graph(), 1).index[0]
    explorer.user = hub
    assert parts(explorer)["pruning"]["count"] == len(model.graph()[hub])


def friendships():
    graph = nx.connected_watts_strogatz_graph(70, 4, 0.2, seed=0)  # 0 and 61 to 69 rate nothing
    graph.remove_node(9)
    return graph


def test_any_graph_equals_its_code(small):
    edited = sn.user_network(small, k=5, power=3, self_loops=True)
    edited.remove_edges_from(list(edited.out_edges(9)))
    edited.add_edge(1, 2, weight=0.001)
    backbone = sn.backbone(small, alpha=0.3, correction="none")
    from_a_file = nx.relabel_nodes(friendships(), str)
    for graph in (edited, friendships(), from_a_file, backbone):
        for data in (small, None):
            explorer = sn.explore(graph, data, user=1)
            explorer.selection = list(graph)[:20]
            explorer.item = data and 3
            check(explorer, graph=graph, data=data)
            explorer.value = 2
            check(explorer, graph=graph, data=data)
    explorer = sn.explore(friendships(), small)
    for user in (9, 65):
        explorer.user = user
        check(explorer, graph=friendships(), data=small)
    assert sn.explore(small, edited, user=9).user == 9


def test_nodes_of_any_type():
    graph = nx.Graph([(1, "1"), ("1", (2, 3)), ((2, 3), 2.5), (2**70, 1)])
    explorer = sn.explore(graph)
    for node in graph:
        explorer.user = node
        assert explorer.user == node and set(explorer.graph) == {node, *graph[node]}
    assert sn.explore(nx.empty_graph(1)).graph.number_of_nodes() == 1
    with pytest.raises(sn.ParameterError, match="multigraph"):
        sn.explore(nx.MultiGraph(graph)).value = 1
    with pytest.raises(sn.InputError, match="no nodes"):
        sn.explore(nx.Graph())


def test_the_item_network(sample):
    model = sn.method().fit(sample)
    for name, subject in {"data": sample, "model": model}.items():
        explorer = sn.explore(subject, user=42)
        explorer.selection = [1]
        heard = []
        explorer.on_selection(heard.append)
        explorer.of = "item"
        explorer.user = sample.labels[31]
        explorer.selection = [1, 2, 3]
        explorer.value = 4
        check(explorer, **{name: subject})
        explorer.of = "user"
        assert (explorer.user, heard) == (42, [[], [1, 2, 3], [1]])
    graph = sn.item_network(sample, k=5)
    explorer = sn.explore(graph, sample)
    assert explorer.of == "item"
    check(explorer, graph=graph, data=sample)


def test_names_at_each_level_are_those_of_analysis(medium):
    levels = parts(sn.explore(medium))["map"]["levels"]
    table = sn.analysis.community_levels(sn.user_network(medium, k=30), len(levels))
    assert len(levels) > 1
    for level, column in zip(levels, table, strict=True):
        assert level["names"] == sn.analysis.community_names(table[column], medium).tolist()


def test_laying_out_anew_follows_the_rule(sample):
    explorer = sn.explore(sample)
    explorer.value = 3
    click(explorer, "lay_out")
    assert "layout(G)" in explorer.code
    check(explorer, data=sample)


def test_past_the_limits_a_stated_sample_is_drawn_and_lists_stay_true(sample, monkeypatch):
    for module in (data_source, network_map):
        monkeypatch.setattr(module, "MOST_MAPPED", 100)
    graph = sn.user_network(sample, k=9)
    for subjects in ({"data": sample}, {"graph": graph, "data": sample}):
        explorer = sn.explore(*subjects.values())
        drawn = parts(explorer)["map"]
        assert (len(drawn["ids"]), drawn["total"]) == (100, 400)
        explorer.user = next(user for user in sample.users if str(user) not in drawn["ids"])
        explorer.item = 31
        explorer.selection = range(1, 50)
        check(explorer, **subjects)
        assert set(map(str, explorer.selection_graph)) == set(map(str, range(50))) & {*drawn["ids"]}


def test_a_rule_with_too_many_edges_still_gives_true_lists(sample, monkeypatch):
    for module in (data_source, graph_source, session):
        monkeypatch.setattr(module, "MOST_EDGES", 20_000)
    explorer = sn.explore(sample, user=42, rule="power", value=4)
    explorer.item = 31
    assert "outline" not in parts(explorer)["network"]
    check(explorer, data=sample)
    model = sn.method("rwpl").fit(sample)
    check(sn.explore(model), model=model)


def test_the_selection(sample):
    data = sample.with_attributes(users=sn.synthetic.user_attributes(sample))
    explorer = sn.explore(data)
    heard = []
    explorer.on_selection(heard.append)
    explorer.selection = np.array([150, 42, 42])
    explorer.selection = [42, "150"]
    click(explorer, "select", dots=[0, 1])
    explorer.on_selection(heard.append, remove=True)
    changes = []
    explorer.observe(changes.append, "selection")
    explorer.selection = data.users[:90]
    assert [(change.old, len(change.new)) for change in changes] == [([1, 2], 90)]
    assert heard == [[42, 150], [1, 2]]
    whole = sn.user_network(data, k=30).subgraph(explorer.selection)
    graph = explorer.selection_graph
    assert weights(graph) == weights(whole) and graph.nodes[1].keys() >= {
        "x",
        "region",
        "community",
    }
    with pytest.raises(sn.UnknownIdError, match="9999"):
        explorer.selection = [1, 9999]
    assert len(explorer.selection) == 90


def test_attributes_become_fields(small):
    users = pd.DataFrame(
        {"age": [31, None, 45], "tags": [["b", "a"], [], ["a"]], "degree": ["MSc", "BA", "BA"]},
        index=[1, 2, 3],
    )
    explorer = sn.explore(small.with_attributes(users=users))
    fields = {field["name"]: field for field in parts(explorer)["map"]["attributes"]}
    assert np.array_equal(array(fields["age"]["values"])[:4], [31, np.nan, 45, np.nan], True)
    assert fields["tags"]["categories"] == ["a", "a, b"]
    assert (fields["tags"]["tags"], fields["tags"]["tagsOf"]) == (["a", "b"], [[0], [0, 1]])
    assert fields["degree_attribute"]["categories"] == ["BA", "MSc"]
    assert array(fields["degree_attribute"]["values"])[:4].tolist() == [1, 0, 0, -1]
    explorer.color = "age"
    explorer.size = None
    assert (explorer.color, explorer.size) == ("age", None)


def test_search_tells_users_from_items(sample):
    explorer = sn.explore(sample)
    found = click(explorer, "search", text="39")["result"]
    assert [(each["target"], each["id"]) for each in found if each["sure"]] == [
        ("node", "39"),
        ("item", "39"),
    ]
    (comet, *_) = click(explorer, "search", text="COMET last")["result"]
    assert comet["label"] == sample.labels[1] and comet["sure"]
    assert click(explorer, "search", text="(.*")["result"] == []


def test_what_is_refused_changes_nothing(sample):
    explorer = sn.explore(sample, user=7, rule="threshold", value=0.3)
    before = parts(explorer)
    assert "leaves no edge" in click(explorer, "set_rule", name="threshold", value=5)["problem"]
    assert "action" in click(explorer, "__init__")["problem"]
    bad = {"user": 9999, "similarity": "pearson", "value": -1, "rule": "all", "color": "age"}
    for name, value in (bad | {"item": "nothing", "restart": 0, "of": "tag"}).items():
        with pytest.raises(sn.SimnetError):
            setattr(explorer, name, value)
    assert parts(explorer) == before and (explorer.user, explorer.value) == (7, 0.3)


def test_a_second_argument_is_never_ignored(sample):
    model = sn.method("popular").fit(sample)
    for arguments in ((sample, 42), (model, 42), (model, sample), (nx.path_graph(3), 1)):
        with pytest.raises(sn.ParameterError, match="user="):
            sn.explore(*arguments)
    with pytest.raises(sn.InputError, match="No node"):
        sn.explore(nx.path_graph("abc"), sample)


def test_a_deleted_or_closed_explorer_lets_go(small):
    for is_deleted in (True, False):
        model = sn.method().fit(small)
        learnt = weakref.ref(model._fitted)
        explorers = [sn.explore(model)]
        del model
        explorers[0].value = 3
        assert learnt() is not None
        explorers.clear() if is_deleted else explorers[0].close()
        gc.collect()
        assert learnt() is None


def test_movielens_1m(real):
    data = sn.read_interactions(real / "ml-1m")
    explorer = sn.explore(data, user=4169, rule="threshold", value=0.468)
    shown = parts(explorer)["pruning"]
    listed = sn.Vote(threshold=0.468).fit(data).recommend(4169)
    assert shown["count"] == 82 and [each["title"] for each in shown["list"]] == list(
        listed["label"]
    )
    model = sn.method().fit(data)
    explorer = sn.explore(model, user=42)
    assert parts(explorer)["pruning"]["count"] == len(model.neighborhood(42)[42]) > 500
    click(explorer, "explain", item=data.items.get_loc(2947))
    own_items = parts(explorer)["reasons"]["kinds"][0]
    table = model.explain(42, "Goldfinger (1964)").query("kind == 'item'")
    assert own_items["share"] == pytest.approx(table["share"].sum())
    assert own_items["leading"][0][0] == "Dr. No (1962)"


def test_a_later_fit_does_not_change_the_screen(small, sample):
    model = sn.RandomWalk(k=5).fit(small)
    explorer = sn.explore(model, user=1)
    model.fit(sample)
    explorer.user = 2
    check(explorer, model=sn.RandomWalk(k=5).fit(small))


@pytest.mark.parametrize("name", [name for name in vars(Explorer) if not name.startswith("_")])
def test_every_member_has_a_whole_docstring(name, monkeypatch):
    monkeypatch.setitem(test_help.PUBLIC, name, vars(Explorer)[name])
    test_help.test_every_public_name_has_a_whole_docstring(name)
