"""Kinds of file that invite a misreading. Each gives the right links, or a question."""

import io
import json
import shutil
import unicodedata
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp
from click.testing import CliRunner
from reference import from_rows, pairs

import simnet as sn
from simnet.cli import main

INPUTS = Path(__file__).parent / "inputs"
BASE = pd.read_csv(INPUTS / "base.csv")
EVERY = set(zip(BASE["user"], BASE["item"], strict=True))
LIKES = {(user, item) for user, item, rating in BASE.to_numpy() if rating >= 3}
LIKED = BASE["rating"] >= 3


def csv_of(frame, **options):
    return frame.to_csv(index=False, **options)


@pytest.mark.parametrize(
    ("name", "options", "users", "links"),
    [
        ("time_second.csv", {"user": 0, "item": 2, "count": 3}, 8, 24),
        ("seq.inter", {"split_items": " "}, 8, 24),
        ("form_checkboxes.csv", {"split_items": ";"}, 8, 24),
        ("form_anonymous.csv", {"format": "wide"}, 6, 13),
        ("wide_items_in_rows.csv", {"format": "wide", "transpose": True}, 4, 10),
        ("events.csv", {"where": {"event_type": "purchase"}}, 8, 19),
        ("unrated_minus1.csv", {"min_rating": -1}, 8, 24),
        ("signed_scale.csv", {}, 8, 19),
        ("count_first.dat", {"format": "adjacency"}, 8, 20),
        ("count_first.dat", {"format": "baskets"}, 8, 20),
        ("baskets.csv", {"format": "baskets"}, 8, 19),
        ("adjacency_titles.tsv", {"format": "adjacency"}, 8, 20),
        ("spark_out.parquet", {}, 8, 19),
        ("ratings.mtx", {}, 8, 19),
        ("konect_4col.txt", {}, 8, 19),
        ("nested.json", {}, 8, 19),
        ("nested_one_line.json", {}, 8, 19),
        ("r_write_table.txt", {}, 8, 19),
        ("constant_column.tsv", {}, 8, 24),
        ("weight_counts.tsv", {}, 8, 24),
        ("r_na.csv", {}, 8, 17),
        ("label01.inter", {}, 8, 19),
        ("hash_users.txt", {}, 8, 24),
        ("wide_user_header.csv", {"format": "wide"}, 4, 11),
    ],
)
def test_files_that_are_read(name, options, users, links):
    data = sn.read_interactions(INPUTS / name, **options)
    assert (len(data.users), data.n_links) == (users, links)


@pytest.mark.parametrize(
    ("name", "options", "question"),
    [
        ("time_second.csv", {}, "holds times|what column 2"),
        ("time_second.csv", {"user": 0, "item": 2}, "what column 3 holds"),
        ("seq.inter", {}, "split_items=' '"),
        ("form_checkboxes.csv", {}, "split_items=';'"),
        ("one_reader.csv", {"rating": "My Rating"}, "no user column"),
        ("wide_items_in_rows.csv", {"format": "wide"}, "'Sam' twice.*transpose=True"),
        ("events.csv", {}, r"where=\{'event_type': \['purchase'\]\}"),
        ("unrated_minus1.csv", {}, "-1 .* may mean 'not rated'"),
        ("baskets.csv", {}, "format='baskets'"),
        ("baskets.csv", {"format": "adjacency"}, "format='baskets'"),
        ("wide_user_header.csv", {}, "format='wide'"),
    ],
)
def test_files_that_get_a_question(name, options, question):
    with pytest.raises(sn.InputError, match=question):
        sn.read_interactions(INPUTS / name, **options)


def by_user(frame, mark):
    return frame.groupby("user")["item"].agg(lambda items: mark.join(map(str, items))).reset_index()


def matrix_market(matrix):
    buffer = io.BytesIO()
    scipy.io.mmwrite(buffer, matrix)
    return buffer.getvalue()


MATRIX = sp.coo_array((BASE["rating"], (BASE["user"] - 1, BASE["item"] - 1)))
LISTS = BASE[LIKED].groupby("user")["item"].agg(list)
RECORDS = BASE.to_dict("records")
RELATIVES = {
    "signed, -2 to 2": csv_of(BASE.assign(rating=BASE["rating"].map({1: -2, 2: -1}).fillna(1))),
    "signed, -100 to 100": csv_of(BASE.assign(rating=BASE["rating"] * 50 - 149)),
    "missing ratings": csv_of(BASE.assign(rating=BASE["rating"].where(LIKED)), na_rep="NULL"),
    "missing users": csv_of(BASE.astype({"user": "Int64"}).reindex(range(26)), na_rep="NA"),
    "dense matrix market": matrix_market(MATRIX.toarray()),
    "matrix market pattern": "%%MatrixMarket matrix coordinate pattern general\n% a\n8 9 19\n"
    + csv_of(BASE[LIKED].iloc[:, :2], sep=" ", header=False),
    "percent comments": "% bip\n% 24 8 9\n" + csv_of(BASE, sep="\t", header=False),
    "hash comments": "# user item rating\n# 24 8\n" + csv_of(BASE, sep=" ", header=False),
    "header as a comment": "# " + csv_of(BASE),
    "row names": "user\titem\trating\n" + BASE.to_csv(sep="\t", header=False),
    **{
        f"json, {orient}": BASE.to_json(orient=orient)
        for orient in ("columns", "index", "split", "values", "table")
    },
    "json of lists": json.dumps(BASE.to_dict("list"), indent=1),
    "json, wrapped": json.dumps({"page": 1, "results": RECORDS}),
    "json, each user's items": LISTS.to_json(),
    "json, each user's records": json.dumps(
        {
            user: own.drop(columns="user").to_dict("records")
            for user, own in BASE.groupby(BASE["user"].astype(str))
        }
    ),
    "json lines with lists": LISTS.reset_index().to_json(orient="records", lines=True),
    "json, each user's pairs": BASE.groupby("user")[["item", "rating"]]
    .apply(lambda own: own.to_numpy().tolist())
    .to_json(),
    "parallel lists": BASE.groupby("user").agg(list).to_parquet(),
    "tight comments": "#made today\n#by me\n"
    + csv_of(BASE[LIKED].iloc[:, :2], sep=" ", header=False),
    "a column of products": csv_of(
        BASE[LIKED].assign(rating=["Watches", "Playmobil", "Hats"] * 6 + ["Hats"]),
        header=["user", "item", "shelf"],
    ),
    "parquet with lists": LISTS.reset_index().to_parquet(),
    "a constant column": csv_of(BASE[LIKED].assign(rating=7).rename(columns={"rating": "shop"})),
    "one kind of event": csv_of(BASE[LIKED].assign(rating="buy").rename(columns={"rating": "act"})),
    "plays with no header": csv_of(
        BASE[LIKED].assign(rating=np.arange(1, 20) ** 3), sep="\t", header=False
    ),
    "protected text": csv_of(BASE.assign(item=BASE["item"].map('="{}"'.format))),
}


@pytest.mark.parametrize("name", RELATIVES)
def test_relatives_give_the_likes(read, name):
    assert pairs(read(RELATIVES[name])) == LIKES


def with_column(name, liked, other):
    return csv_of(BASE.drop(columns="rating").assign(**{name: np.where(LIKED, liked, other)}))


DAYS = pd.date_range("2024-01-13", periods=24)


@pytest.mark.parametrize(
    ("content", "question", "answer"),
    [
        (with_column("how", "thumbs up", "thumbs down"), "where=", {"where": {"how": "Thumbs up"}}),
        (with_column("status", "Delivered", "Cancelled"), "where=", {"where": {2: "delivered"}}),
        (with_column("action", "kauf", "retoure"), "where=", {"where": {"action": ["kauf"]}}),
        (with_column("kind", "sale", "return"), r"\['sale'\]", {"where": {"kind": "sale"}}),
        (with_column("ok", "Y", "N"), r"\['Y'\]", {"where": {"ok": "Y"}}),
        (with_column("say", "👍", "👎"), r"\['👍'\]", {"where": {"say": "👍"}}),
        (
            csv_of(BASE.assign(rating=2, returned=~LIKED).rename(columns={"rating": "quantity"})),
            r"\['False'\]",
            {"where": {"returned": False}},
        ),
        (csv_of(by_user(BASE[LIKED], " / ")), "split_items=' / '", {"split_items": " / "}),
        (
            csv_of(BASE[LIKED].assign(at=15 * 10**8)[["user", "at", "item"]], header=False),
            "holds times",
            {"item": 2},
        ),
        (with_column("kind", 4, 1), "what column 'kind'", {"where": {"kind": 4}}),
        (csv_of(by_user(BASE[LIKED], ", ")), "split_items=','", {"split_items": ","}),
        (csv_of(by_user(BASE[LIKED], "|")), r"split_items='\|'", {"split_items": "|"}),
        (csv_of(LISTS.reset_index()), "split_items=','", {"split_items": ","}),
        (csv_of(BASE.assign(rating=BASE["rating"].where(LIKED, -99))), "-99", {"min_rating": 3}),
        (
            csv_of(BASE[LIKED].assign(day=DAYS[:19])[["day", "user", "item"]], header=False),
            "holds times|what column",
            {"user": 1, "item": 2},
        ),
        (
            csv_of(
                BASE[LIKED].assign(basket=np.arange(19) + 500)[["user", "basket", "item"]],
                header=["user", "order", "thing"],
            ),
            "what column|no two users share",
            {"item": "thing"},
        ),
    ],
)
def test_relatives_get_a_question_that_has_an_answer(read, content, question, answer):
    with pytest.raises(sn.InputError, match=question):
        read(content)
    assert pairs(read(content, **answer)) == LIKES


def test_nothing_is_asked_when_the_readings_agree(read):
    both = pd.concat([BASE.assign(rating=kind) for kind in ("view", "purchase")])
    assert pairs(read(csv_of(both.rename(columns={"rating": "event"})))) == EVERY
    assert pairs(read(with_column("event", "buy", "view"), rating=False)) == EVERY
    names = ["Lee, Ann", "Lee, Bob", "Kim, Ann", "Kim, Bob", "Red Moon", "Moon River", "River Red"]
    assert len(read(csv_of(pd.DataFrame({"user": 1, "item": names}))).items) == 7
    addresses = "".join(f"10.0.0.{user},0-19-85266{item}-6\n" for user, item in EVERY)
    assert read(addresses).n_links == 24


def test_rows_that_are_left_out_are_counted():
    assert "24 rows: 17 links, 5 low ratings, 0 repeats, 0 with no id, 2 with no rating" in str(
        sn.read_interactions(INPUTS / "r_na.csv")
    )
    with pytest.warns(sn.SimnetWarning, match="has no 'crat'"):
        data = sn.read_interactions(
            INPUTS / "events.csv", where={"event_type": ["purchase", "crat"]}
        )
    assert "5 filtered out" in data.summary()
    with pytest.raises(sn.InputError, match=r"No row is left.*'purchase'"):
        sn.read_interactions(INPUTS / "events.csv", where={"event_type": "buy"})


@pytest.mark.parametrize(
    ("name", "options", "links"),
    [
        ("events.csv", "--where event_type=purchase", 19),
        ("events.csv", "--where event_type=purchase,remove_from_cart", 24),
        ("baskets.csv", "--format baskets", 19),
        ("wide_items_in_rows.csv", "--format wide --transpose", 10),
        ("form_checkboxes.csv", "--split-items ;", 24),
    ],
)
def test_the_command_line_has_the_options(name, options, links):
    result = CliRunner().invoke(main, ["info", str(INPUTS / name), *options.split()])
    assert f"items, {links} links" in result.output


def test_a_saved_matrix_is_what_from_matrix_gives():
    data = sn.read_interactions(INPUTS / "matrix.npz", min_rating=3)
    same = sn.Interactions.from_matrix(sp.load_npz(INPUTS / "matrix.npz"), min_rating=3)
    assert data.shape == same.shape and data.to_frame().equals(same.to_frame())


def test_several_files_are_read_as_one(tmp_path):
    paths = [tmp_path / name for name in ("a.csv", "b.tsv", "c.parquet")]
    BASE[:8].assign(note="x").to_csv(paths[0], index=False)
    BASE[8:16].iloc[:, ::-1].to_csv(paths[1], index=False, sep="\t")
    BASE[16:].to_parquet(paths[2], index=False)
    assert pairs(sn.read_interactions(paths)) == LIKES
    paths[1].write_text("user,item,rating\n1,2,3\n1,3,good\n")
    with pytest.raises(sn.InputError, match=r"line 3 of .*b\.tsv"):
        sn.read_interactions(paths)
    paths[1].write_text("user,item\n1,2\n")
    with pytest.raises(sn.InputError, match="the same columns"):
        sn.read_interactions(paths)
    with pytest.raises(sn.InputError, match="twice"):
        sn.read_interactions([paths[0], paths[0]])
    shutil.copy(INPUTS / "baskets.csv", paths[0])
    assert sn.read_interactions([paths[0], INPUTS / "baskets.csv"], format="baskets").shape[0] == 16


def test_a_folder_is_read_whole_only_if_its_files_are_parts(tmp_path):
    BASE.to_parquet(tmp_path / "by_rating", partition_cols=["rating"], index=False)
    assert pairs(sn.read_interactions(tmp_path / "by_rating")) == LIKES
    for folder, names in {"months": ("2024-01", "2024-02"), "split": ("train", "test")}.items():
        (tmp_path / folder).mkdir()
        for name, part in zip(names, (BASE[:9], BASE[9:]), strict=True):
            part.to_csv(tmp_path / folder / f"{name}.csv", index=False)
    assert pairs(sn.read_interactions(tmp_path / "months")) == LIKES
    with pytest.raises(sn.InputError, match="Cannot tell which file"):
        sn.read_interactions(tmp_path / "split")


@pytest.mark.parametrize(
    "content",
    [
        "a\tx y,z\tw\nb\tw\n",
        "a\tx y,z\na\tw\nb\tw\n".replace("x y,z", '"x y,z"'),
        'user,items\na,"x y,z",w\nb,w,\n',
        "# made today\na;x y,z;w\nb;w\n",
    ],
)
def test_adjacency_lists_of_titles(read, content):
    assert pairs(read(content, format="adjacency")) == {("a", "x y,z"), ("a", "w"), ("b", "w")}


@pytest.mark.parametrize(
    "content",
    [
        "1: 7, 8\n2: 7\n3: 7, 9\n",
        "1 2 7 8\n2 1 7\n3 2 7 9\n",
        "1 7:5 8:4\n2 7:3 8:1\n3 7:5 9:5\n",
    ],
)
def test_adjacency_lists_with_more_than_items(read, content):
    assert pairs(read(content, format="adjacency")) == {(1, 7), (1, 8), (2, 7), (3, 7), (3, 9)}


def test_wide_tables_as_people_make_them(read):
    assert read("name,A,B\nAnn,x,\nBob,X,x\n", format="wide").n_links == 3
    marks = pd.DataFrame({"user": ["a", "b"], "x": [True, False], "y": [0, 1]})
    assert sn.Interactions.from_frame(marks, format="wide").pairs.is_link.tolist() == [True, True]
    form = "Timestamp,A,B\n1/13/2024 10:00,5,3\n1/14/2024 10:00,2,5\n1/15/2024 10:00,4,5\n"
    assert read(form, format="wide").shape == (3, 2)
    with pytest.raises(sn.InputError, match="transpose=True"):
        read("Film,Ann,Bob\nUp,5,3\nJaws,2,5\n", format="wide")


def test_a_short_year_may_come_first(read):
    rows = "".join(f"a,{day},24-01-{day:02}\n" for day in range(1, 20))
    assert read("user,item,date\n" + rows).history("a")["timestamp"].max() == pd.Timestamp(
        2024, 1, 19
    )


def test_two_people_of_one_name_stay_apart_in_a_wide_table(read):
    text = "Name,Up,Jaws\nSam,5,\nKim,4,4\nSam,1,5\n"
    assert list(read(text, format="wide").users) == ["Kim", "Sam", "Sam (2)"]
    assert list(read(text, format="wide", user="Name").users) == ["Kim", "Sam"]
    assert read("Up,Jaws\n5,1\n5,\n4,5\n", format="wide").shape == (3, 2)


@pytest.mark.parametrize("mark", ["\t", ",", ";"])
def test_quotation_marks_inside_an_id_stay(read, mark):
    items = ['"Weird Al" Yankovic', '12" single', "Queen"]
    text = f"user{mark}item\n" + "".join(f"a{mark}{item}\n" for item in items)
    assert list(read(text).items) == items


def test_a_very_long_cell_is_read(read):
    text = f'user,item,review\na,x,"{"word " * 60_000}\nend"\nb,x,fine\n'
    assert pairs(read(text)) == {("a", "x"), ("b", "x")}


def test_a_few_accents_deep_in_a_long_file_are_read(read):
    text = "user,item\n" + "1,abc\n" * 30_000 + "2,Amélie\n2,Léon\n"
    assert list(read(text.encode("cp1252")).items) == ["Amélie", "Léon", "abc"]


def test_ids_that_look_the_same_are_the_same(read):
    one, other = (unicodedata.normalize(form, "Zoë") for form in ("NFC", "NFD"))
    rows = [(one, other), (other, "x")]
    for data in (from_rows(rows), read(csv_of(pd.DataFrame(rows, columns=["user", "item"])))):
        assert list(data.users) == [one] and len(data.history(other)) == 2
    labelled = data.with_labels({other: "A", "x": f"{other}!"})
    assert labelled.locate_items([other, "A", f"{one}!"]).tolist() == [0, 0, 1]


def test_a_frame_gets_the_note_on_case():
    assert "differ only in case" in from_rows([("Bob", 1), ("bob", 1)]).summary()


@pytest.mark.parametrize(
    ("weights", "options", "liked"),
    [
        ([5, 1, 3], {}, "xz"),
        ([1, -1, 1], {}, "xz"),
        ([250, 1, -3], {}, "xy"),
        ([5, 1, 3], {"min_rating": 4}, "x"),
        ([5, 1, 3], {"count": "weight"}, "xyz"),
        ([5, 1, 3], {"rating": False}, "xyz"),
    ],
)
def test_the_weights_of_a_graph_count(weights, options, liked):
    graph = nx.Graph()
    graph.add_weighted_edges_from(zip("aaa", "xyz", weights, strict=True))
    assert pairs(sn.Interactions.from_graph(graph, ["a"], **options)) == {("a", x) for x in liked}
