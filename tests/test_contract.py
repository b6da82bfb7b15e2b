"""What every method must do."""

import re
import threading

import numpy as np
import pandas as pd
import pytest
import reference
from reference import from_rows

import simnet as sn

BY_DATE = ("trending", "buy_again")


@pytest.fixture(scope="module", params=sn.METHODS)
def model(request, small):
    return sn.method(request.param).fit(small)


def test_lists_are_the_best_unrated_scores_in_order(model, small):
    lists, scores = model.recommend(n=5), model.scores()
    assert list(lists.columns) == ["user", "rank", "item", "score", "source", "label"]
    assert np.isfinite(scores.to_numpy()).all()
    for user, rows in lists.groupby("user"):
        open_scores = scores.loc[user].drop(small.history(user)["item"])
        assert rows["rank"].tolist() == [1, 2, 3, 4, 5]
        np.testing.assert_allclose(rows["score"], open_scores.nlargest(5), rtol=1e-5)
        np.testing.assert_allclose(rows["score"], open_scores[rows["item"]], rtol=1e-5)
        assert rows["label"].tolist() == small.labels[rows["item"]].tolist()


def test_one_user_agrees_with_the_batch(model):
    batch = model.recommend().query("user == 9").reset_index(drop=True)
    pd.testing.assert_frame_equal(model.recommend("9"), batch)
    assert model.recommend([]).empty


def test_exclusions_candidates_and_seen_items(model, small):
    history = small.history(2)
    unseen = small.items.difference(history["item"])[:6].tolist()
    with pytest.warns(sn.SimnetWarning, match="Ignored in exclude: Unknown item 'no such item'"):
        chosen = model.recommend(2, n=2, candidates=unseen, exclude=[*unseen[:2], "no such item"])
    assert len(chosen) == 2 and set(chosen["item"]) <= set(unseen[2:])
    assert model.recommend(2, candidates=[]).empty
    disliked = set(history["item"][~history["link"]])
    assert (
        disliked
        and set(model.recommend(2, n=10**9, keep_seen=True)["item"]) == set(small.items) - disliked
    )


def test_unknown_ids_are_named(model):
    with pytest.raises(sn.UnknownIdError, match="9999"):
        model.recommend([1, 9999])
    with pytest.raises(sn.UnknownIdError, match="item 'zz'"):
        model.explain(1, "zz")


def test_explanations_add_up_to_the_score(model, small):
    for user in (3, 40):
        scores = model.scores(user).loc[user]
        for item in (model.recommend(user)["item"][0], small.history(user)["item"][0], 50):
            total = model.explain(user, item)["contribution"].sum()
            assert total == pytest.approx(scores[item], rel=1e-5, abs=1e-14)


def test_a_newcomer_gets_lists_and_explanations(model):
    history = [1, 4, 7, "10"]
    lists = model.recommend_for(history, n=4)
    assert len(lists) == 4 and not set(lists["item"]) & {1, 4, 7, 10}
    total = model.explain_for(history, lists["item"][0])["contribution"].sum()
    assert total == pytest.approx(lists["score"][0], rel=1e-5)
    assert total > 0 or model.name == "buy_again"
    with pytest.warns(sn.SimnetWarning, match="Unknown item 'new'"):
        pd.testing.assert_frame_equal(model.recommend_for([*history, "new"], n=4), lists)
    with pytest.raises(sn.UnknownIdError):
        model.recommend_for(["new"])
    rated = model.recommend_for({1: 5, 4: 1, 7: 3})
    pd.testing.assert_frame_equal(rated, model.recommend_for([1, 7], exclude=[4]))


def test_an_empty_history_gives_popular_items(model, small):
    lists = model.recommend_for([], n=3)
    best_sellers = small.item_degrees.nlargest(3).index.tolist()
    assert (lists["item"].tolist() == best_sellers) == (model.name not in BY_DATE)
    assert set(lists["source"]) == {"popular"}


def test_the_audience_is_the_top_of_the_items_column(model, small):
    raters = small.to_frame(low_ratings=True).query("item == 8")["user"]
    column, audience = model.scores()[8].drop(raters), model.audience(8, n=4)
    np.testing.assert_allclose(audience["score"], column[column > 0].nlargest(4), rtol=1e-5)
    np.testing.assert_allclose(audience["score"], column[audience["user"]], rtol=1e-5)


def test_similar_users_and_items(model):
    for table in (model.similar_users(5, 3), model.similar_items(5, 3)):
        assert 0 < len(table) <= 3 and 5 not in table.iloc[:, 0].tolist()
        assert table["weight"].is_monotonic_decreasing and (table["shared"] > 0).all()


def test_saving_keeps_everything(model, tmp_path):
    model.save(tmp_path / "model.simnet")
    loaded = sn.load(tmp_path / "model.simnet")
    assert repr(loaded) == repr(model) and loaded.data.summary() == model.data.summary()
    pd.testing.assert_frame_equal(loaded.recommend(), model.recommend(), check_exact=True)
    pd.testing.assert_frame_equal(loaded.recommend_for([1, 2]), model.recommend_for([1, 2]))
    assert loaded.data.to_frame(low_ratings=True).equals(model.data.to_frame(low_ratings=True))


def test_threads_can_share_a_model(model):
    expected, results = model.recommend(), []
    threads = [threading.Thread(target=lambda: results.append(model.recommend())) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(results) == 4 and all(result.equals(expected) for result in results)


@pytest.mark.filterwarnings("ignore:The data has no timestamps")
@pytest.mark.parametrize("name", sn.METHODS)
def test_users_with_nothing_and_with_everything(name):
    rows = [("all", item, 5) for item in "xyz"] + [("none", "x", 1)]
    rows += [("two", "x", 5), ("two", "y", 4), ("one", "z", 3)]
    model = sn.method(name, **({"k": 2} if name.endswith("nn") else {})).fit(from_rows(rows))
    lists = model.recommend().groupby("user")["item"].agg(set).to_dict()
    assert lists == {"none": {"y", "z"}, "one": {"x", "y"}, "two": {"z"}}
    assert set(model.recommend("none")["source"]) == {"popular"}
    assert not model.scores().isna().any().any()


@pytest.mark.parametrize("name", sn.METHODS)
def test_each_method_finds_the_planted_tastes(name, sample):
    result = sn.evaluate(name, *sn.splits.holdout(sample))
    assert result["recall_enhancement"] > (2 if name in ("popular", *BY_DATE) else 4)


def test_an_unfitted_model_and_unknown_names_are_explained(small):
    with pytest.raises(sn.SimnetError, match="not fitted"):
        sn.method().recommend()
    with pytest.raises(sn.ParameterError, match=r"Choose from: balanced, rwpl"):
        sn.method("rwxx")
    with pytest.raises(sn.ParameterError, match=r"'gamma'.*restart"):
        sn.method("rwnn", gamma=0.5)
    with pytest.raises(sn.InputError, match="from_frame"):
        sn.method().fit(small.to_frame())


def test_the_baselines_equal_their_formulas(small):
    links = small.matrix.toarray()
    k_u, k_i = np.maximum(links.sum(1), 1), np.maximum(links.sum(0), 1)
    three_steps = (links / k_u[:, None] ** 0.8).T @ links / k_i[:, None] ** 0.8 / k_i**0.3
    *_, axes = np.linalg.svd(links)
    for model, expected in (
        (sn.method("popular"), np.tile(links.sum(0), (60, 1))),
        (sn.method("probs"), reference.similarity(links, "diffusion") @ links),
        (
            sn.method("itemknn", k=7),
            links @ reference.network(reference.similarity(links.T, "cosine"), 7).T,
        ),
        (sn.method("rp3beta", alpha=0.8, beta=0.3, k=7), links @ reference.network(three_steps, 7)),
        (sn.method("svd", rank=3), links @ axes[:3].T @ axes[:3]),
    ):
        np.testing.assert_allclose(
            model.fit(small).scores(), expected, atol=1e-3 if model.name == "svd" else 1e-12
        )


@pytest.mark.parametrize("items_per_call", [512, 4096])
def test_ease_equals_its_closed_form(medium, items_per_call, monkeypatch):
    monkeypatch.setattr("simnet.recommenders.ease._ITEMS_PER_CALL", items_per_call)
    links = medium.matrix.toarray()
    inverse = np.linalg.inv(links.T @ links + 30 * np.eye(links.shape[1]))
    expected = links @ (np.eye(len(inverse)) - inverse / inverse.diagonal())
    np.testing.assert_allclose(
        sn.method("ease", penalty=30).fit(medium).scores(), expected, atol=1e-9
    )


@pytest.mark.parametrize("name", ["svd", "nmf"])
def test_validation_chooses_a_rank_near_the_number_of_planted_groups(name, medium):
    assert 2 <= sn.method(name).fit(medium).in_effect["rank"] <= 12


def test_a_label_stands_for_its_item(small):
    model = sn.method().fit(small)
    item, label = model.recommend(2, n=1).loc[0, ["item", "label"]]
    for ask in (
        lambda it: model.explain(2, it),
        lambda it: model.recommend(2, exclude=[it]),
        lambda it: model.recommend(2, candidates=it),
        lambda it: model.recommend_for([it, 1]),
        lambda it: sn.similar_items(small, it),
        model.similar_items,
        model.audience,
    ):
        pd.testing.assert_frame_equal(ask(label), ask(item))
    with pytest.raises(sn.UnknownIdError, match=re.escape(f"Did you mean {label!r}")):
        model.explain(2, label.upper())
    with pytest.raises(sn.UnknownIdError, match=r"labels several items. Give an id of \[1, 2\]"):
        sn.similar_items(small.with_labels({1: "Twin", 2: "Twin"}), "Twin")


def test_an_id_comes_before_a_label_and_a_near_id_is_suggested():
    data = from_rows([("Zoë", 1), ("007", 1), ("007", 2)], labels={1: "2", 2: "1984"})
    assert data.locate_items(["2", "1984"]).tolist() == [1, 1]
    for typed, meant in (("zoe", "Zoë"), (7, "007")):
        with pytest.raises(sn.UnknownIdError, match=f"Did you mean '{meant}'"):
            data.history(typed)


def test_an_item_network_is_no_user_network(small):
    for name in ("balanced", "rwnn"):
        with pytest.raises(sn.InputError, match="this is the item one"):
            sn.method(name).fit(small, sn.item_network(small))
