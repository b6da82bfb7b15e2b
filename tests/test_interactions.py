"""What `Interactions` makes of its rows: ids, links, labels and filters."""

import contextlib

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from reference import from_rows, pairs

import simnet as sn


def test_ids_keep_their_identity():
    assert list(from_rows([(1, 1), ("1", 2), (2.0, 1)]).users) == [1, 2]
    assert list(from_rows([(2**70, 1), (1, 1)]).users) == ["1", str(2**70)]
    data = sn.Interactions.from_frame(pl.DataFrame({"user": [2**60 + 1, None], "item": ["a", "b"]}))
    assert list(data.users) == [2**60 + 1] and data.reading.rows_without_id == 1


@pytest.mark.parametrize(
    ("ratings", "kept"),
    [
        ([1, 2.5, 3, 5], [3, 5]),
        ([0, 5, 6, 10, 10], [6, 10, 10]),
        ([0, 0, 1], [1]),
        ([1, 1], [1, 1]),
        ([-1, 1], [1]),
    ],
)
def test_the_default_keeps_the_top_of_the_scale(ratings, kept):
    assert (
        from_rows([("a", at, rating) for at, rating in enumerate(ratings)])
        .to_frame()["rating"]
        .tolist()
        == kept
    )


def test_the_summary_accounts_for_every_row(read):
    data = read("user,item,rating\na,x,5\na,x,4\na,y,1\n,z,5\nb,x,3\n\n")
    assert "a rating of 3 or more (60% of the highest rating, 5)" in data.summary()
    assert "5 rows: 2 links, 1 low ratings, 1 repeats, 1 with no id" in data.summary()


def test_matrices_and_graphs():
    data = sn.Interactions.from_matrix([[5, 1], [0, 4]], ["b", "a"], [9, 3], min_rating=3)
    assert pairs(data) == {("b", 9), ("a", 3)} and len(data.history("b")) == 2
    graph = nx.Graph([("x", "a"), ("a", "y"), ("b", "y")])
    assert pairs(sn.Interactions.from_graph(graph, "ab")) == {("a", "x"), ("a", "y"), ("b", "y")}
    for attempt in (
        lambda: sn.Interactions.from_matrix([[1, np.nan]]),
        lambda: sn.Interactions.from_matrix(np.eye(2), [1, "1"]),
        lambda: sn.Interactions.from_graph(graph, "ax"),
    ):
        with pytest.raises(sn.InputError):
            attempt()


def test_filters_and_samples(sample):
    core = sample.filter(min_user_degree=15, min_item_degree=15)
    frame = sample.to_frame()
    while len(
        kept := frame[
            (frame.groupby("user")["item"].transform("size") >= 15)
            & (frame.groupby("item")["user"].transform("size") >= 15)
        ]
    ) < len(frame):
        frame = kept
    pd.testing.assert_frame_equal(core.to_frame(), frame.reset_index(drop=True))
    assert core.user_degrees.min() >= 15
    drawn = sample.sample_users(50, seed=4)
    assert len(drawn.users) == 50 and pairs(drawn) == {
        pair for pair in pairs(sample) if pair[0] in drawn.users
    }
    assert drawn.users.equals(sample.sample_users(50, seed=4).users) and not drawn.users.equals(
        sample.sample_users(50).users
    )
    with pytest.raises(sn.ParameterError, match="No link is left"):
        sample.filter(min_item_degree=10**6)


def test_a_pivot_table_keeps_its_ids():
    frame = pd.DataFrame({"y": [1, None], "x": [1, 1]}, ["b", "a"])
    assert pairs(sn.Interactions.from_matrix(frame)) == {("a", "x"), ("b", "x"), ("b", "y")}


def test_the_column_of_labels_is_never_a_silent_guess():
    data, books = from_rows([(1, 7)]), {"ISBN": [7], "Author": ["Herbert"], "Book": ["Dune"]}
    assert data.with_labels(pd.DataFrame(books)).labels[7] == "Dune"
    with pytest.warns(sn.SimnetWarning, match="from column 'Autor'"):
        data.with_labels(pd.DataFrame({"ISBN": [7], "Autor": ["Herbert"], "Buch": ["Dune"]}))


def test_a_history_shows_dates(read):
    history = read("user,item,date\na,x,2022-02-02\n").history("a")
    assert history["timestamp"].tolist() == [pd.Timestamp("2022-02-02")]


def vandalize(thing):
    """Edit `thing` in place in every way that it allows."""
    attempts = [
        lambda: thing.data.fill(7),
        lambda: thing.indices.fill(0),
        lambda: thing.indptr.fill(0),
        lambda: thing.fill(0),
        lambda: thing.notes.append("edited"),
        lambda: thing.options.update(edited=True),
        lambda: setattr(thing, "name", "edited"),
        lambda: setattr(thing.index, "name", "edited"),
        lambda: thing.iloc.__setitem__(0, thing.iloc[-1]),
        lambda: thing.values.__setitem__(0, thing.values[-1]),
        lambda: thing.array.__setitem__(0, thing.array[-1]),
        lambda: thing.index.array.__setitem__(0, thing.index.array[-1]),
        lambda: thing.to_numpy().__setitem__(0, thing.to_numpy()[-1]),
    ]
    for attempt in attempts:
        with contextlib.suppress(AttributeError, TypeError, ValueError):
            attempt()


def everything(data):
    shown = [data.users, data.items, data.labels, data.user_degrees, data.item_degrees]
    return [*shown, data.to_frame(), data.history(data.users[0]), data.reading, *data.pairs]


@pytest.mark.parametrize("users", [[1, 1, 2, 3], list("aabc")])
def test_edits_to_what_goes_in_or_comes_out_change_nothing(users):
    numbers = {"rating": [5.0, 1, 4, 3], "timestamp": [1.0, 2, 3, 4]}
    frame = pd.DataFrame({"user": users, "item": [1, 2, 2, 3], **numbers})
    labels = pd.Series({1: "One", 2: "Two"})
    data = sn.Interactions.from_frame(frame, labels=labels)
    before = repr([*everything(data), data.matrix.toarray()])
    for thing in (frame, labels, data.matrix, data.copy().matrix, *everything(data)):
        vandalize(thing)
    for thing in everything(data.copy()):
        vandalize(thing)
    assert repr([*everything(data), data.matrix.toarray()]) == before
    assert frame.iloc[0].equals(frame.iloc[-1])  # the frame is still its owner's to edit


def test_a_copy_keeps_its_matrix(small):
    own = small.copy()
    own.matrix.data *= 3
    assert own.matrix is own.matrix and own.matrix.sum() == 3 * small.matrix.sum()
    assert own.copy().matrix.sum() == small.n_links


def test_a_notebook_shows_text_as_text():
    frame = pd.DataFrame({"user": ["<i>"], "item": [1], "<b>": ["x"], "title": ["<script>"]})
    shown = sn.Interactions.from_frame(frame)._repr_html_()
    assert all(f"&lt;{tag}&gt;" in shown for tag in ("i", "b", "script")) and "<script" not in shown
