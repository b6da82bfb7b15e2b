import networkx as nx
import numpy as np
import pandas as pd
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from reference import link_matrices
from scipy.optimize import nnls

import simnet as sn
from simnet.networks.rule import rule_record
from simnet.recommenders import balanced_layers, balanced_scores


def plain_scores(links, users, items, item_weight, depth, novelty_boost, **_):
    discount = np.maximum(links.sum(0), 1) ** -novelty_boost

    def unit(scores):
        lengths = np.linalg.norm(scores * (links == 0), axis=1, keepdims=True)
        return scores / np.where(lengths > 0, lengths, np.inf)

    first = links @ items.T * discount
    new = first * (links == 0)
    last = np.sort(new, axis=1)[:, -min(balanced_scores.SECOND_STEP_SOURCES, first.shape[1]), None]
    second = np.where(new >= last * (1 - 1e-6), new, 0) @ items.T * discount
    degrees = links.sum(1, keepdims=True)
    activity = np.maximum(degrees, 1) / np.median(degrees[degrees > 0])
    by_item = activity**0.3 * unit(first) + depth * activity**-0.75 * unit(second)
    return (1 - item_weight) * unit(users @ links * discount) + item_weight * by_item


def layer_matrices(model):
    return nx.to_numpy_array(model.graph()), nx.to_numpy_array(model.item_graph())


@given(
    links=link_matrices(60),
    depth=st.sampled_from([0, 0.7]),
    novelty=st.sampled_from([-0.3, 0, 0.4]),
)
def test_scores_equal_the_formula_on_the_layers_graphs(links, depth, novelty):
    model = sn.BalancedWalk(k=5, depth=depth, novelty_boost=novelty).fit(
        sn.Interactions.from_matrix(links)
    )
    expected = plain_scores(links, *layer_matrices(model), **model.in_effect)
    np.testing.assert_allclose(model.scores(), expected, rtol=1e-4, atol=1e-7)


def test_the_second_step_leaves_from_the_strongest_items(medium):
    model = sn.BalancedWalk(k=10, depth=1).fit(medium)
    expected = plain_scores(medium.matrix.toarray(), *layer_matrices(model), **model.in_effect)
    # A near tie for the last source may fall either way in single precision.
    assert np.isclose(model.scores(), expected, rtol=1e-4, atol=1e-7).all(axis=1).mean() > 0.99
    best = model.recommend(77).iloc[0]
    assert model.explain(77, best["item"])["contribution"].sum() == pytest.approx(
        best["score"], rel=1e-5
    )


def test_the_user_layer_is_the_balanced_symmetric_network(small):
    rule = balanced_layers.user_rule(6)
    weights = reference.network(
        reference.similarity(small.matrix.toarray(), "cosine", rule.idf), 6, power=rule.power
    )
    weights = np.maximum(weights, weights.T)
    for _ in range(10):
        strengths = np.where(weights.any(1), weights.sum(1), 1)
        weights = weights / np.sqrt(np.outer(strengths, strengths))
    graph = sn.BalancedWalk(k=6).fit(small).graph()
    assert type(graph) is nx.Graph
    np.testing.assert_allclose(nx.to_numpy_array(graph), weights, rtol=1e-9)
    np.testing.assert_allclose(weights.sum(1)[weights.any(1)], 1, atol=0.02)


def test_item_weights_solve_the_non_negative_ridge_regression(sample):
    links, graph = sample.matrix.toarray(), sn.BalancedWalk(penalty=20).fit(sample).item_graph()
    nearest, fitted = (
        sn.item_network(sample, **rule_record(balanced_layers.ITEM_RULE)),
        nx.to_numpy_array(graph),
    )
    for item in (1, 50, 299):
        columns = np.array(list(nearest[item])) - 1
        system = np.vstack([links[:, columns], 20**0.5 * np.eye(len(columns))])
        expected, _ = nnls(system, np.r_[links[:, item - 1], np.zeros(len(columns))])
        np.testing.assert_allclose(fitted[item - 1, columns], expected, atol=0.02 * expected.max())
        assert set(graph[item]) <= set(nearest[item])


def test_edited_layers_are_used_as_they_are_and_saved(small, tmp_path):
    model = sn.BalancedWalk(k=6).fit(small)
    users, items = model.graph(), model.item_graph()
    again = sn.BalancedWalk(k=6).fit(small, users, items)
    pd.testing.assert_frame_equal(again.recommend(), model.recommend())
    pd.testing.assert_frame_equal(again.recommend_for([1, 4]), model.recommend_for([1, 4]))
    users.add_edge(1, 2, weight=5.0)
    items.add_edge(3, 9, weight=2.0)
    edited = sn.BalancedWalk().fit(small, network=users, item_network=items)
    expected = plain_scores(
        small.matrix.toarray(),
        nx.to_numpy_array(users),
        nx.to_numpy_array(items),
        **edited.in_effect,
    )
    np.testing.assert_allclose(edited.scores(), expected, rtol=1e-4, atol=1e-7)
    edited.save(tmp_path / "edited.simnet")
    loaded = sn.load(tmp_path / "edited.simnet")
    assert loaded.graph()[2][1]["weight"] == 5 and loaded.item_graph()[3][9]["weight"] == 2


def test_a_removed_user_advises_no_newcomer(small):
    model = sn.BalancedWalk().fit(small)
    item = model.recommend_for([1, 4])["item"][0]
    advisor, graph = (
        model.explain_for([1, 4], item).query("kind == 'user'")["via"].iloc[0],
        model.graph(),
    )
    graph.remove_node(advisor)
    parts = sn.BalancedWalk().fit(small, graph).explain_for([1, 4], item)
    assert advisor not in parts.query("kind == 'user'")["via"].tolist()


def test_novelty_gives_less_popular_lists(sample):
    results = sn.sweep("balanced", "novelty_boost", [0, 0.3, 0.8], sample, folds=2)
    assert sn.summarize(results)["popularity"].diff().max() < 0


@pytest.mark.parametrize("links", [np.eye(10), np.ones((1, 3)), np.ones((10, 1)), np.tri(10)])
def test_defaults_behave_on_tiny_data(links):
    lists = sn.method().fit(sn.Interactions.from_matrix(links)).recommend()
    assert len(lists) == (links == 0).sum() and np.isfinite(lists["score"]).all()


def test_tuning_is_seeded_and_returns_the_best_fitted_on_everything(sample):
    model, trials = sn.tune(sample, trials=10, seed=3)
    again = sn.tune("balanced", sample, trials=10, seed=3).trials
    pd.testing.assert_frame_equal(trials.drop(columns="seconds"), again.drop(columns="seconds"))
    assert len(trials) == 10 and trials["ndcg"].is_monotonic_decreasing and model.data is sample
    searched = ["k", "item_weight", "depth", "novelty_boost", "penalty"]
    in_effect = [model.in_effect[name] for name in searched]
    assert in_effect == pytest.approx(trials.iloc[0][searched].tolist(), abs=0.03)
    train, test = sn.splits.holdout(sample, 0.2, 3)
    assert sn.evaluate(model, train, test, seed=3)["ndcg"] == pytest.approx(trials["ndcg"][0])


@pytest.mark.parametrize("name", sn.METHODS)
def test_every_method_can_be_tuned(name, small):
    model, trials = sn.tune(name, small, trials=3, metric="ranking_score")
    scores = trials["ranking_score"]
    assert model.name == name and scores.is_monotonic_increasing
    # The sample has no repeats, so buying again is no better than chance.
    assert scores.between(0, 0.5).all() or name == "buy_again"
    assert len(trials) == (1 if name in ("popular", "probs") else 3)
    if name not in ("trending", "buy_again"):
        best = sn.evaluate(model.with_settings(), *sn.splits.holdout(small, 0.2))
        assert best["ranking_score"] == pytest.approx(scores[0])


def test_tuning_budgets_and_spaces(small):
    trials = sn.tune("ease", small, space={"penalty": np.array([1, 10])}, trials=50).trials
    assert sorted(trials["penalty"]) == [1, 10, 500]
    assert len(sn.tune(small, seconds=1e-9).trials) == 1
    assert len(sn.tune("usnn", small, space={"similarity": ["cosine", "jaccard"]}).trials) == 3
    with pytest.raises(sn.ParameterError, match="Give space="):
        sn.tune(sn.Scorer(print), small)
    with pytest.raises(sn.ParameterError, match="'gamma'"):
        sn.tune("rwnn", small, space={"gamma": [1]})


def test_on_thin_data_open_settings_are_chosen_on_held_out_links():
    # One taste for all and a steep popularity curve: favouring rare items can only hurt.
    data = sn.Interactions.from_frame(sn.synthetic.ratings(4000, 2000, 12_000, groups=1, skew=1.2))
    chosen = sn.method().fit(data).in_effect
    assert chosen["novelty_boost"] < 0 and chosen["depth"] > 0.5
    assert sn.method(depth=0.1).fit(data).in_effect["depth"] == 0.1
