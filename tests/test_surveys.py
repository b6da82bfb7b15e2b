"""A survey's answers: ordered categories, lists of tags, and words among numbers."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import simnet as sn
from simnet.cli import main

LEVELS = ["low", "medium", "high, or total"]
BANDS = ["<9", "9-17", "18-24", "24", ">24"]


@pytest.fixture(scope="module")
def answers(sample):
    table = pd.DataFrame(index=sample.users)
    table["trust"] = pd.Categorical([*LEVELS, None] * 100, LEVELS, ordered=True)
    table["band"] = BANDS * 80
    table["news"] = [["tv"], ["radio", "tv"], ["paper", "radio", "tv"], None] * 100
    table["district"] = pd.Categorical([1, 2, 3, 10] * 100)
    return table


@pytest.fixture(scope="module")
def survey(sample, answers):
    return sample.with_attributes(users=answers)


@pytest.fixture(scope="module")
def graph(survey):
    return sn.user_network(survey, k=8)


@pytest.fixture
def run(tmp_path, monkeypatch, answers):
    monkeypatch.chdir(tmp_path)
    # The last row is of someone who liked nothing.
    answers[["trust", "band"]].reindex([*answers.index, 999]).to_csv("people.csv")

    def run(command, *words):
        line = [command, sn.datasets.sample_paths()[0], "--user-attributes", "people.csv", *words]
        return CliRunner().invoke(main, list(map(str, line)))

    return run


def groups_of(graph, attribute):
    return sn.analysis.mixing(graph, attribute, shuffles=2)["source"].cat.categories.tolist()


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_tables_keep_the_order_of_categories(graph, survey, answers):
    assert groups_of(graph, "trust") == groups_of(graph, answers["trust"]) == LEVELS
    assert groups_of(graph, "band") == BANDS
    assert groups_of(graph, "district") == ["1", "2", "3", "10"]
    profiles = sn.analysis.profile_communities(graph, answers["trust"], ["trust"], shuffles=2)
    assert profiles["community"].unique().tolist() == LEVELS
    assert profiles.query("attribute == 'trust'")["value"].unique().tolist() == LEVELS
    assert sn.analysis.community_names(answers["trust"], survey).index.tolist() == LEVELS


def test_the_order_follows_a_graph(graph, survey, tmp_path):
    sn.write_graphml(graph, tmp_path / "users.graphml")
    sn.write_network(graph, tmp_path / "users.gexf")
    sn.Vote().fit(survey, network=graph).save(tmp_path / "model.simnet")
    for each in (
        sn.read_graphml(tmp_path / "users.graphml"),
        sn.load(tmp_path / "model.simnet").graph(),
        sn.Vote(k=5).fit(survey).graph(),
        sn.prune(graph, k=3),
        sn.backbone(survey, correction="none"),
    ):
        assert groups_of(each, "trust") == LEVELS


def test_a_value_outside_the_order_is_kept(graph):
    graph = graph.copy()
    graph.nodes[1]["trust"] = "refused"
    assert groups_of(graph, "trust") == sorted([*LEVELS, "refused"])
    assert "refused (1)" in legend_of(sn.plot.overview(graph, color="trust"))


def test_a_map_shows_the_datas_attributes_as_the_nodes_own(graph, survey):
    bare = nx.DiGraph(list(graph.edges))
    places = sn.analysis.layout(graph)
    expected = {
        "trust": [f"{level} (100)" for level in [*LEVELS, "missing"]],
        "district": [f"{code} (100)" for code in (1, 2, 3, 10)],
        "news": ["paper (100)", "radio (200)", "tv (300)", "missing (100)"],
    }
    for name, legend in expected.items():
        assert legend_of(sn.plot.overview(graph, color=name, layout=places)) == legend
        assert legend_of(sn.plot.overview(bare, survey, color=name, layout=places)) == legend


def test_a_dot_has_a_slice_for_each_tag():
    graph = nx.path_graph(3)
    tags = {0: [f"t{at}" for at in range(15)], 1: ["t0", "t1"], 2: ["t0"]}
    places = pd.DataFrame({"x": [0, 1, 2], "y": 0})
    ax = sn.plot.overview(graph, color=tags, layout=places, names=False)
    dots = ax.collections[1]
    owners = np.asarray(dots.get_offsets())[:, 0].astype(int)
    assert np.bincount(owners).tolist() == [13, 2, 1] and len(dots.get_paths()) == 16
    assert len(np.unique(dots.get_facecolors()[owners == 0], axis=0)) == 13
    assert legend_of(ax)[-1] == "3 more (1)"


def test_tags_are_refused_as_groups(graph, answers):
    for function in (sn.analysis.modularity, sn.analysis.bridges, sn.analysis.profile_communities):
        with pytest.raises(sn.InputError, match="only one group"):
            function(graph, answers["news"])


def test_a_word_among_a_files_numbers_does_not_make_them_categories(sample, tmp_path):
    table = pd.DataFrame(index=sample.users)
    table["age"] = ["refused", *(18 + np.arange(399) % 50)]
    table["postcode"] = ["T8H1N", *(f"{at % 50 * 999:05}" for at in range(399))]
    table["children"] = ["0", "1", "2", "3+"] * 100
    table.to_csv(tmp_path / "people.csv")
    graph = sn.user_network(sample.with_attributes(users=tmp_path / "people.csv"), k=5)
    with pytest.raises(sn.InputError, match="numbers, and also 'refused'"):
        sn.analysis.assortativity(graph, "age")
    with pytest.warns(sn.SimnetWarning, match="Left out: 'age'"):
        found = sn.analysis.assortativity_table(graph, shuffles=2)
    assert set(found["attribute"]) == {"links", "postcode", "children"}
    assert sn.analysis.assortativity(graph, "age", categorical=True, shuffles=2)["nodes"] == 400


def test_the_report_completes_a_bare_graph_without_changing_it(graph, survey, tmp_path):
    bare = nx.DiGraph(list(graph.edges))
    tables = sn.analyze(survey, tmp_path, bare, shuffles=9).tables
    assert tables["mixing"].query("attribute == 'trust'")["source"].unique().tolist() == LEVELS
    nodes = tables["nodes"].set_index("user")
    assert nodes["links"].tolist() == survey.user_degrees.tolist()
    assert nodes["subcommunity"].tolist() == sn.analysis.community_levels(bare)["level_2"].tolist()
    assert not bare.graph and not bare.nodes[1]


def test_the_command_reports_on_a_backbone_with_ordered_categories(run, sample):
    order = 'trust=low, medium,"high, or total"'
    test = ["--backbone", "--correction", "none", "--alpha", 0.1]
    result = run("analyze", *test, "--order", order, "--shuffles", 9, "--out", "report")
    assert result.exit_code == 0, result.stderr
    shape = pd.read_csv("report/shape.csv", index_col="measure")["value"]
    assert int(shape["edges"]) == len(sn.backbone(sample, alpha=0.1, correction="none").edges)
    mixing = pd.read_csv("report/mixing.csv").query("attribute == 'trust'")
    assert mixing["source"].unique().tolist() == LEVELS


@pytest.mark.parametrize("output", ["map.png", "map.html"])
@pytest.mark.parametrize("view", [[], ["--items"], ["--user", 42]])
def test_a_backbone_is_drawn(run, output, view):
    result = run("draw", "--backbone", "--correction", "none", *view, "-o", output)
    assert result.exit_code == 0 and "pairs are significant" in result.stderr, result.stderr


def test_a_page_takes_the_order(run, tmp_path):
    order = "band=" + ",".join(reversed(BANDS))
    assert run("draw", "--order", order, "--with-attributes", "-o", "map.html").exit_code == 0
    assert '"isOrdered":true' in (tmp_path / "map.html").read_text("utf-8").replace(" ", "")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--order", "trust=low,medium"], "must list every category"),
        (["--order", "trst=low"], "Choose from: links, trust, band"),
        (["--null", "sdsm"], "needs --backbone"),
        (["--backbone", "--alpha", 1e-200], "Try the correction 'none'"),
    ],
)
def test_the_command_says_what_to_change(run, words, message):
    result = run("analyze", *words, "--out", "report")
    assert result.exit_code != 0 and message in result.stderr


def test_new_ordered_answers_for_some_keep_their_order(sample, answers):
    plain = sample.with_attributes(users=answers[["trust"]].astype(object))
    trust = plain.with_attributes(users=answers[["trust"]][:50]).user_attributes["trust"]
    assert trust.cat.ordered and list(trust.cat.categories) == LEVELS
    assert trust.isna().tolist() == answers["trust"].isna().tolist()


def test_the_report_is_the_same_with_and_without_a_graph(survey, tmp_path):
    without = sn.analyze(survey, tmp_path / "without", shuffles=19)
    given = sn.analyze(survey, tmp_path / "given", sn.user_network(survey), shuffles=19)
    assert without.report.read_bytes() == given.report.read_bytes()
    for name, table in given.tables.items():
        pd.testing.assert_frame_equal(without.tables[name], table)


@pytest.mark.parametrize("flag", [[], ["--items"]])
def test_the_command_draws_the_map_that_python_draws(survey, flag, tmp_path):
    survey.to_frame()[["user", "item"]].to_csv(tmp_path / "links.csv", index=False)
    line = ["draw", str(tmp_path / "links.csv"), "-k", "8", *flag, "-o", str(tmp_path / "a.png")]
    assert CliRunner().invoke(main, line).exit_code == 0
    data = sn.read_interactions(tmp_path / "links.csv")
    graph = (sn.item_network if flag else sn.user_network)(data, k=8)
    sn.plot.save(sn.plot.overview(graph, data), tmp_path / "b.png")
    assert (tmp_path / "a.png").read_bytes() == (tmp_path / "b.png").read_bytes()


@pytest.mark.parametrize(
    "labels",
    [["-2", "-1", "0.25", "0.5", "1.25", "none"], ["12B", *map(str, range(100, 120))]],
)
def test_numbers_among_codes_are_categories_in_the_order_of_their_values(graph, labels):
    values = pd.Series(np.resize(labels[::-1], len(graph)), list(graph), name="code")
    table = sn.analysis.mixing(graph, values, most=30, shuffles=9)
    assert table["source"].unique().tolist() == labels
