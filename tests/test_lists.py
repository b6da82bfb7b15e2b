"""Histories, stock lists and exclusions as callers give them, and the lists that are judged."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from reference import from_rows

import simnet as sn

RATINGS = {21: 5, 34: 4, 17: 1}


@pytest.fixture(scope="module")
def model(small):
    return sn.method().fit(small)


def row(small, values):
    return pd.Series(values, dtype=float).reindex(small.items, fill_value=0)


@pytest.mark.parametrize(
    "make",
    [
        lambda _: RATINGS,
        lambda _: pd.Series(RATINGS, name="rating"),
        lambda _: pd.Series(RATINGS).rename_axis("item"),
        lambda _: pd.Series(RATINGS).rename(str).astype(float).rename_axis("movieId"),
        lambda _: pd.DataFrame({"item": RATINGS.keys(), "stars": RATINGS.values()}),
        lambda small: row(small, RATINGS),
        lambda small: row(small, RATINGS).replace(0, np.nan),
        lambda small: row(small, RATINGS).to_numpy(),
        lambda small: sp.csr_array(row(small, RATINGS).to_numpy()[None]),
        lambda small: {small.labels[item]: rating for item, rating in RATINGS.items()},
    ],
)
def test_a_history_with_ratings_follows_the_datas_rule(model, small, make):
    expected = model.recommend_for([21, 34], n=50, exclude=[17])
    pd.testing.assert_frame_equal(model.recommend_for(make(small), n=50), expected)
    assert model.explain_for(make(small), 3).equals(model.explain_for([21, 34], 3))


def test_a_row_of_zeros_and_ones_marks_the_likes(model, small):
    history = small.history(5)
    liked = history.query("link")["item"]
    expected = model.recommend_for(liked.tolist())
    marks = small.matrix[[4]]
    dense = marks.toarray()[0]
    for given in (liked, iter(liked), marks, dense, dense > 0, dense.tolist(), pd.Series(dense)):
        pd.testing.assert_frame_equal(model.recommend_for(given), expected)
    assert model.recommend_for(pd.Series(dense, small.items)).equals(expected)
    assert not set(model.recommend_for(history, n=50)["item"]) & set(history["item"])


@pytest.mark.parametrize(
    ("history", "message"),
    [
        (pd.Series(RATINGS), "values or its index"),
        ({21: 1, 34: 1}, "may mark a like"),
        ({21: "good"}, "needs a number"),
        ([0, 1, 0, 0, 1], "a row of 5 values"),
        (pd.DataFrame({"user": [1, 2], "item": [1, 2]}), "one user's"),
        (pd.DataFrame({"x": [1]}), "column 'item'"),
    ],
)
def test_an_unclear_history_is_refused(model, history, message):
    with pytest.raises(sn.ParameterError, match=message):
        model.recommend_for(history)


def test_ratings_mean_nothing_to_a_model_of_plain_likes():
    model = sn.method().fit(from_rows([(1, "a"), (1, "b"), (2, "a")]))
    with pytest.raises(sn.ParameterError, match="had no ratings"):
        model.recommend_for({"a": 2})


def test_a_stock_list_may_name_unsold_products(model):
    with pytest.warns(sn.SimnetWarning, match="Ignored in candidates: Unknown item 999"):
        lists = model.recommend(candidates=[3, 999, 8])
    assert lists.equals(model.recommend(candidates=[3, 8]))
    with pytest.raises(sn.UnknownIdError):
        model.recommend(candidates=[999])
    for option in ("candidates", "exclude"):
        with pytest.raises(sn.ParameterError, match="values by item"):
            model.recommend(**{option: pd.Series({3: 20, 8: 14}).rename_axis("sku")})


@pytest.mark.parametrize("name", ["balanced", "rwnn"])
def test_exclusions_may_differ_by_user(sample, name):
    model = sn.method(name).fit(sample)
    barred = model.recommend(n=2).query("user < 9")
    by_user = barred.groupby("user")["label"].agg(list).to_dict()
    expected = [model.recommend(user, exclude=by_user.get(user)) for user in range(1, 12)]
    for exclude in (barred, by_user):
        lists = model.recommend(exclude=exclude)
        pd.testing.assert_frame_equal(lists[:110], pd.concat(expected, ignore_index=True))


@pytest.mark.parametrize("name", ["balanced", "usnn", "rwnn"])
def test_evaluation_judges_the_lists_that_are_served(name):
    frame = sn.synthetic.ratings(900, 500, 2000)[["user", "item"]]
    train, test = sn.splits.holdout(sn.Interactions.from_frame(frame), 0.3)
    model = sn.method(name).fit(train)
    served = model.recommend(n=20)
    silent = served.groupby("user")["score"].max().loc[lambda best: best == 0].index
    assert len(silent) >= (train.user_degrees == 0).sum() > 50
    hits = served.merge(test.to_frame()).groupby("user").size().reindex(silent, fill_value=0)
    judged = sn.assess(model, train, test).per_user().loc[silent].query("test_links > 0")
    assert (judged["precision"] * 20).round().tolist() == hits[judged.index].tolist()
    assert hits.sum() > 0 and judged.query("degree == 0")["ranking_score"].mean() < 0.4


def test_a_method_that_scores_nothing_gets_chance(medium):
    nothing = sn.Scorer(lambda train: lambda rows: np.zeros((len(rows), train.shape[1])))
    result = sn.evaluate(nothing, *sn.splits.holdout(medium, 0.3))
    assert result["recall_enhancement"] == pytest.approx(1, abs=0.2)


def test_a_model_shows_its_settings_in_a_notebook(model):
    assert "not fitted" in sn.Scorer(print, "<b>", a="<i>")._repr_html_()
    assert "<b>" not in sn.Scorer(print, "<b>", a="<i>")._repr_html_()
    assert "in effect" in model._repr_html_() and "60 users" in model._repr_html_()
