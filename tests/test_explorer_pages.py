"""What an offline page holds. test_browser.py drives the pages."""

import json
import re

import networkx as nx
import pandas as pd
import pytest
from click.testing import CliRunner

import simnet as sn
from simnet.cli import main


def content_of(path):
    return json.loads(re.search(r'id="content">(.*?)</script>', path.read_text("utf-8"))[1])


@pytest.fixture(scope="module")
def people(small):
    """Ids, titles and attributes that can be told from anything else in a file."""
    frame = small.to_frame(low_ratings=True)[["user", "item", "rating"]]
    frame["user"] = [f"person{user:03}" for user in frame["user"]]
    labels = {item: f"title{item:03}" for item in small.items}
    towns = {user: f"town{user[-1]}" for user in frame["user"]}
    data = sn.Interactions.from_frame(frame, labels=labels)
    return data.with_attributes(users={"town": towns, "secret": dict.fromkeys(towns, "hush")})


@pytest.mark.parametrize("name", [None, "balanced", "rwpl"])
def test_a_users_page_holds_only_the_people_drawn(sample, tmp_path, name):
    frame = sample.to_frame()[["user", "item"]].assign(user=lambda rows: rows["user"] + 7_770_000)
    data = sn.Interactions.from_frame(frame)
    subject = data if name is None else sn.method(name).fit(data)
    sn.write_page(subject, user=7_770_042, path=tmp_path / "page.html")
    content = content_of(tmp_path / "page.html")
    drawn = {neighbor["id"] for neighbor in content["parts"]["profile"]["neighbors"]}
    held = set(re.findall(r"(?<![\d.])7770\d{3}\b", json.dumps(content)))
    assert len(drawn) == 60 and held == drawn | {"7770042"}
    assert "the 60 neighbours drawn" in content["parts"]["about"]["holds"]


def test_each_stop_of_a_page_is_the_vote_under_that_rule(small, tmp_path):
    for rule in ("k", "threshold", "power"):
        sn.write_page(small, user=1, path=tmp_path / "page.html", rule=rule)
        content = content_of(tmp_path / "page.html")
        values = content["parts"]["controls"]["stops"]
        assert len(values) > 5
        for value, stop in zip(values, content["stops"], strict=True):
            listed = sn.Vote(**{rule: value}).fit(small).recommend(1)
            assert [entry["title"] for entry in stop["pruning"]["list"]] == list(listed["label"])


def test_a_map_holds_likes_and_attributes_only_when_asked(people, tmp_path):
    def written(subject=people, data=None, **options):
        sn.write_page(subject, data, path=tmp_path / "map.html", **options)
        content = content_of(tmp_path / "map.html")
        return content, json.dumps(content)

    for subjects in ((people,), (sn.user_network(people), people), (sn.method().fit(people),)):
        content, text = written(*subjects)
        names = {name for level in content["parts"]["map"]["levels"] for name in level["names"]}
        assert set(re.findall(r"title\d{3}", text)) <= names
        assert "town" not in text and "hush" not in text
        assert "no user's likes and no attributes" in content["parts"]["about"]["holds"]
    content, text = written(attributes=["town"], likes=True)
    assert "town3" in text and "hush" not in text
    assert len(set(re.findall(r"title\d{3}", text))) == len(people.items)
    assert "their town; every item" in content["parts"]["about"]["holds"]
    with pytest.raises(sn.ParameterError, match="twon"):
        written(attributes=["twon"])
    with pytest.raises(sn.ParameterError, match="Leave out the user"):
        written(user="person001", likes=True)


def test_a_name_on_a_map_gives_nobody_away(tmp_path):
    crowd = [(f"u{user}", "bread") for user in range(20)]
    frame = pd.DataFrame([*crowd, ("ann", "rare"), ("bob", "rare")], columns=["user", "item"])
    sn.write_page(sn.Interactions.from_frame(frame), path=tmp_path / "map.html")
    assert content_of(tmp_path / "map.html")["parts"]["map"]["levels"][0]["names"] == [
        "bread",
        "community 1",
    ]
    graph = nx.path_graph(30)
    nx.set_node_attributes(graph, "Ann Smith", "label")
    for attributes in (False, ["label"]):
        sn.write_page(graph, path=tmp_path / "map.html", attributes=attributes)
        assert ("Ann Smith" in (tmp_path / "map.html").read_text("utf-8")) == bool(attributes)


def test_a_map_of_too_many_edges_says_what_was_added(sample, tmp_path, monkeypatch):
    monkeypatch.setattr("simnet.explorer.data_source.MOST_EDGES", 20_000)
    sn.write_page(sample, path=tmp_path / "map.html", rule="power", value=10)
    parts = content_of(tmp_path / "map.html")["parts"]
    assert "k=30 was added" in parts["about"]["holds"]
    assert parts["network"]["code"][0].endswith("k=30, power=10.0)")


def test_the_explorer_saves_what_it_shows(small, tmp_path):
    explorer = sn.explore(small, user=3, rule="threshold", value=0.312)
    explorer.save(tmp_path / "user.html")
    parts = content_of(tmp_path / "user.html")["parts"]
    assert (parts["profile"]["id"], parts["controls"]["value"]) == ("3", 0.312)
    explorer.save_map(tmp_path / "map.html")
    outline = content_of(tmp_path / "map.html")["parts"]["network"]["outline"]
    assert outline["edges"] == sn.user_network(small, threshold=0.312).number_of_edges()
    with pytest.raises(sn.ParameterError, match="html"):
        explorer.save(tmp_path / "user.png")


def test_draw(small, tmp_path, monkeypatch):
    def draw(line):
        return CliRunner().invoke(main, ["draw", "r.csv", *line.split()])

    monkeypatch.chdir(tmp_path)
    small.to_frame(low_ratings=True)[["user", "item", "rating"]].to_csv("r.csv", index=False)
    for rule, title in {"--power 10": "power=10.0", "-k 5 --power 10": "k=5, power=10.0"}.items():
        assert draw(f"--user 1 {rule} -o u.html").exit_code == 0
        controls = content_of(tmp_path / "u.html")["parts"]["controls"]
        assert (controls["rule"], controls["value"]) == ("power", 10)
        assert controls["title"] == f"cosine, {title}"
    assert draw("--user 1 --fraction 0.1 -o u.html").exit_code == 0
    assert content_of(tmp_path / "u.html")["stops"][0]["pruning"]["count"] == 6
    assert draw("--items -o m.html").exit_code == 0
    assert content_of(tmp_path / "m.html")["parts"]["about"]["kind"] == "item"
    assert draw("-k 6 -o m.svg").exit_code == 0
    data = sn.read_interactions("r.csv")
    sn.plot.save(sn.plot.overview(sn.user_network(data, k=6), data), "same.svg")
    assert (tmp_path / "m.svg").read_bytes() == (tmp_path / "same.svg").read_bytes()
    for line in ("--user 1 --items -o u.png", "--with-likes -o m.png", "--color age -o m.html"):
        assert draw(line).exit_code != 0


def test_the_map_of_gowalla_is_small(real, tmp_path):
    sn.write_page(sn.read_interactions(real / "gowalla/train.tsv.gz"), path=tmp_path / "map.html")
    assert (tmp_path / "map.html").stat().st_size < 5_000_000
