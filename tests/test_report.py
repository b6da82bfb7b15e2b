"""`analyze`: its numbers are Python's, its text stays text, and it spares other files."""

import html
import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import simnet as sn
from simnet.cli import main
from simnet.report import likeness
from simnet.report.page import FILES
from simnet.report.study import amounts, percent


def text_of(report):
    return html.unescape(re.sub(r"<[^>]*>", " ", report.read_text("utf-8")))


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}


@pytest.fixture(scope="module")
def people(sample):
    return sample.with_attributes(users=sn.synthetic.user_attributes(sample))


@pytest.fixture(scope="module")
def done(people, tmp_path_factory):
    return sn.analyze(
        people, tmp_path_factory.mktemp("report"), sn.user_network(people, k=20), seed=1
    )


def test_the_tables_are_what_python_gives(people, done):
    graph = sn.user_network(people, k=20)
    backbone = sn.backbone(people)
    members = sn.analysis.communities(graph, seed=1)
    expected = {
        "assortativity": sn.analysis.assortativity_table(graph, seed=1),
        "profiles": sn.analysis.profile_communities(graph, seed=1),
        "communities": sn.analysis.summarize_communities(graph, people, seed=1).reset_index(),
        "bridges": sn.analysis.bridges(graph, members).reset_index(),
    }
    in_backbone = sn.analysis.assortativity_table(backbone, shuffles=2).set_index("attribute")
    table = expected["assortativity"]
    table["in_backbone"] = table["attribute"].map(in_backbone["value"])
    for name, table in expected.items():
        pd.testing.assert_frame_equal(done.tables[name], table)
        saved = pd.read_csv(done.report.with_name(f"{name}.csv"))
        numbers = table.select_dtypes("number")
        pd.testing.assert_frame_equal(saved[list(numbers)], numbers, check_dtype=False)
    mixing = done.tables["mixing"].query("attribute == 'age'")
    assert mixing["ratio"].tolist() == sn.analysis.mixing(graph, "age", seed=1)["ratio"].tolist()
    pairs = done.tables["backbone"].set_index(["source", "target"])
    assert pairs.to_dict("index") == dict(backbone.edges)
    nodes = done.tables["nodes"].set_index("user")
    assert nodes["community"].equals(members) and nodes["age"].equals(people.user_attributes["age"])


def test_the_sentences_find_what_was_planted(people, done):
    text = text_of(done.report)
    age = done.tables["assortativity"].set_index("attribute").loc["age"]
    assert f"more alike in age than chance would make them (assortativity {age.value:.2f}" in text
    assert f"{people.user_attributes['age'].isna().sum()} users lack a value" in text
    assert "are more alike in region" in text and "are more alike in activity" in text
    assert "not detectably more alike in plan" in text
    assert "not detectably more alike in device" in text
    assert "fall into 6 communities" in text and "a mean age of" in text
    assert f"{len(done.tables['backbone'])} of the 79,800 pairs of users" in text


def test_the_page_needs_no_other_file(done):
    page = done.report.read_text("utf-8")
    sources = re.findall(r'(?:src|href)="(.{11})', page)
    assert len(sources) == 3 and set(sources) == {"data:image/"} and "<script" not in page
    assert contents(done.report.parent).keys() == set(FILES)


def test_users_text_stays_text(tmp_path):
    nasty = ['<script>alert("x")</script>', "=1+1", r"$\bad{$ & co"]
    frame = sn.synthetic.ratings(45, 30, 450, groups=3)
    frame["user"] = "<b>" + frame["user"].astype(str)
    labels = {item: f"{nasty[item % 3]} {item}" for item in range(1, 31)}
    table = pd.DataFrame({"user": [f"<b>{user}" for user in range(1, 46)], "<i>": nasty * 15})
    table["community"] = table["x"] = range(45)
    data = sn.Interactions.from_frame(frame, labels=labels).with_attributes(users=table)
    with pytest.warns(sn.SimnetWarning, match="got an apostrophe"):
        done = sn.analyze(data, tmp_path, source="<u>", shuffles=99)
    assert not re.search("<(script|b|i|u)>", done.report.read_text("utf-8"))
    assert nasty[0] in text_of(done.report)
    for name in ("mixing", "profiles", "nodes", "telling_items"):
        assert not re.search(r'(^|,)"?=1', (tmp_path / f"{name}.csv").read_text("utf-8"), re.M)
    assert done.tables["nodes"]["community"].max() < 10  # the attribute has not taken its place
    sn.analyze(data, tmp_path, shuffles=9, raw=True)
    assert set(pd.read_csv(tmp_path / "nodes.csv")["<i>"]) == set(nasty)


@pytest.mark.parametrize(
    "links", [[[1], [1]], [[1, 1, 0], [0, 1, 1], [0, 0, 0]], np.kron(np.eye(3), np.ones((5, 2)))]
)
def test_tiny_data_without_attributes(links, tmp_path):
    done = sn.analyze(sn.Interactions.from_matrix(np.array(links)), tmp_path, shuffles=9)
    text = text_of(done.report)
    assert "no other attribute" in text and "No pair of users shares" in text
    assert not re.search(r"\b(nan|None|inf)\b", text.replace("None of", ""))
    assert all(len(pd.read_csv(tmp_path / name).columns) for name in FILES if ".csv" in name)


def test_a_graph_of_ones_own_gets_the_datas_attributes_and_is_left_alone(people, tmp_path):
    friends = nx.Graph((str(user), str(user + 6)) for user in range(1, 100))
    done = sn.analyze(people, tmp_path, friends, attributes=["region"], shuffles=99)
    assert set(done.tables["assortativity"]["attribute"]) == {"links", "region"}
    assert done.tables["nodes"].set_index("user")["links"]["7"] == people.user_degrees[7]
    assert not any(record for _, record in friends.nodes(data=True))
    for graph, message in [
        (nx.Graph([(1, "stranger")]), "stranger"),
        (nx.empty_graph([1]), "no edge"),
    ]:
        with pytest.raises(sn.SimnetError, match=message):
            sn.analyze(people, tmp_path / "other", graph)
    assert not (tmp_path / "other").exists()


def test_only_its_own_unedited_files_are_replaced(small, sample, tmp_path):
    (tmp_path / "nodes.csv").write_text("mine")
    with pytest.raises(sn.OutputError, match="would be overwritten"):
        sn.analyze(small, tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == ["nodes.csv"]
    (tmp_path / "nodes.csv").rename(tmp_path / "notes.csv")
    sn.analyze(small, tmp_path, shuffles=9)
    sn.analyze(small, tmp_path, shuffles=19)
    assert "against 19 shuffles" in text_of(tmp_path / "report.html")
    (tmp_path / "bridges.csv").write_text("edited")
    before = contents(tmp_path)
    with pytest.raises(sn.OutputError, match="differs in its data"):
        sn.analyze(sample, tmp_path)
    with pytest.raises(sn.OutputError, match="was edited"):
        sn.analyze(small, tmp_path)
    with pytest.raises(sn.OutputError, match="holds the report of a run"):
        sn.reproduce.liu(small, tmp_path, quick=True)
    assert contents(tmp_path) == before and before["notes.csv"] == b"mine"


def test_a_backbone_that_is_too_large_is_left_out(small, tmp_path, monkeypatch):
    def refuse(*_):
        raise sn.TooLargeError("It would need 9 GB.")

    monkeypatch.setattr(likeness, "backbone_network", refuse)
    done = sn.analyze(small, tmp_path, shuffles=9)
    assert "The backbone is left out. It would need 9 GB." in text_of(done.report)


def test_the_command_line_writes_what_python_writes(tmp_path):
    ratings, titles = sn.datasets.sample_paths()
    films = pd.DataFrame({"item": range(1, 301), "studio": [1, 2, 3] * 100, "year": range(300)})
    films["tags"] = ["a|b", "b", "c|d"] * 100
    films.to_csv(tmp_path / "films.csv", index=False)
    line = ["analyze", ratings, "--labels", titles, "--item-attributes", tmp_path / "films.csv"]
    line += ["--items", "-k", 8, "--attribute", "studio", "--attribute", "tags", "--alpha", 0.1]
    line += ["--categorical", "studio", "--shuffles", 49, "--seed", 2, "--out", tmp_path / "a"]
    result = CliRunner().invoke(main, list(map(str, line)))
    assert result.exit_code == 0, result.stderr
    data = sn.read_interactions(ratings, labels=titles, item_attributes=tmp_path / "films.csv")
    settings = dict(attributes=["studio", "tags"], categorical=["studio"], alpha=0.1, shuffles=49)
    graph = sn.item_network(data, k=8)
    done = sn.analyze(data, tmp_path / "b", graph, seed=2, source=ratings.name, **settings)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    kinds = done.tables["assortativity"].set_index("attribute")["kind"].to_dict()
    assert kinds == {"links": "number", "studio": "category", "tags": "tags"}


def test_a_share_is_never_rounded_to_none_or_all():
    shares = [0, 1e-9, 0.0004, 0.314, 0.9996, 1]
    assert list(map(percent, shares)) == ["0%", "under 0.0001%", "0.04%", "31%", "99.96%", "100%"]


def test_means_get_the_digits_that_tell_them_apart():
    assert amounts(1995.2, 1986, 1987.4) == ["1995", "1986", "1987"]
    assert amounts(2019.64, 2019.9) == ["2019.6", "2019.9"]
    assert amounts(52_000.4, 48_000) == ["52,000", "48,000"]
    assert amounts(0.0312, 0.02) == ["0.0312", "0.0200"]
