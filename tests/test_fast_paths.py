"""The default method's routes for large or lopsided data, each against a plain one."""

from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from test_time import WEIGHTS, planted_orders

import simnet as sn
from simnet._engine import blending, factors, regression, shortlist
from simnet._engine.products import times_dense
from simnet._engine.rows import Rows
from simnet._engine.search import shared_counts
from simnet.networks.builder import NetworkBuilder
from simnet.recommenders.balanced_layers import ITEM_RULE, user_rule
from simnet.recommenders.base import fitted_state


@pytest.fixture(scope="module", params=["plain", "shallow", "dated"])
def models(request):
    """One model that scores in full rows, and the same in sparse ones."""
    if request.param == "dated":
        data = sn.Interactions.from_frame(planted_orders())
        settings = {"time": True, "k": 5, **WEIGHTS}
    else:
        frame = sn.synthetic.ratings(500, 2000, 9000).drop(columns="timestamp")
        data = sn.Interactions.from_frame(frame)
        settings = {"k": 5, "depth": 0.0 if request.param == "shallow" else 0.5}
    both = []
    for is_sparse in (False, True):
        with patch.object(blending, "is_sparse", return_value=is_sparse):
            both.append(sn.method(**settings).fit(data))
            assert fitted_state(both[-1])._is_sparse == is_sparse
    assert (fitted_state(both[0]).repeats is not None) == (request.param == "dated")
    return both


def test_sparse_rows_give_the_same_scores(models, monkeypatch):
    monkeypatch.setattr(blending, "_BUFFER_ENTRIES", 1)
    full, sparse = models
    np.testing.assert_allclose(sparse.scores(), full.scores(), rtol=1e-5)


@pytest.mark.parametrize(
    "options", [{}, {"n": 250}, {"keep_seen": True}, {"candidates": range(1, 300, 7)}], ids=str
)
def test_sparse_rows_give_the_same_lists(models, options):
    full, sparse = (model.recommend(**options) for model in models)
    np.testing.assert_allclose(sparse["score"], full["score"], rtol=1e-5)
    # Rounding may swap two items whose scores are equal on paper.
    assert (sparse["item"] == full["item"]).mean() > 0.99
    pd.testing.assert_series_equal(sparse["user"], full["user"])


def test_explanations_add_up_on_both_routes(models):
    for model in models:
        for user, item, score in model.recommend([3, 8], n=4)[["user", "item", "score"]].values:
            parts = model.explain(int(user), int(item))
            assert parts["contribution"].sum() == pytest.approx(score, rel=1e-4)


def test_one_items_scores_are_a_column_of_all_scores(models):
    for model in models:
        fitted = fitted_state(model)
        scores = np.asarray(model.scores())
        for item in [*range(0, scores.shape[1], 23), np.argmax(fitted.data.item_degrees)]:
            np.testing.assert_allclose(fitted.item_scores(item), scores[:, item], rtol=1e-5)


def lopsided(seed=0):
    """Three items that nearly everyone likes, and a user who likes everything."""
    random = np.random.default_rng(seed)
    links = random.random((600, 400)) < 0.008
    links[:, :3] = random.random((600, 3)) < 0.95
    links[0] = True
    return sn.Interactions.from_matrix(links.astype(float))


@pytest.mark.parametrize("most", [2, 256])
def test_long_rows_are_looked_up_with_the_same_weights(most, monkeypatch):
    data = lopsided()
    nearest = NetworkBuilder(data, "item", ITEM_RULE).weights()
    arguments = (np.arange(400), nearest, data.links.columns, 30.0)
    expected = regression.regressed(*arguments)
    monkeypatch.setattr(regression, "_LONG_FROM", 8)
    monkeypatch.setattr(regression, "_MOST_LONG_ROWS", most)
    assert len(regression._long_rows(nearest, data.links.columns).bits) >= 2
    np.testing.assert_array_equal(regression.regressed(*arguments).to_dense(), expected.to_dense())


def test_shared_counts_with_a_user_who_likes_everything():
    rows = lopsided().links.rows
    pairs = Rows.from_csr(sp.csr_array(np.tile(np.arange(600) < 5, (600, 1)).astype(float)))
    expected = rows.to_dense() @ rows.to_dense()[:5].T
    np.testing.assert_array_equal(shared_counts(rows, pairs, rows), expected.ravel())


@pytest.fixture
def small_is_large(monkeypatch):
    monkeypatch.setattr(shortlist, "_ALWAYS_EXACT", 100)
    monkeypatch.setattr(shortlist, "_LIST_LENGTHS", (12,))


SHAPES = {
    "identical": lambda random: np.ones((500, 20)),
    "near": lambda random: random.random((500, 40)) < np.repeat([0.98, 0.01], 20),
    "hit": lambda random: random.random((500, 900)) < np.append(np.full(899, 0.001), 1),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_shortlist_has_true_similarities_and_nearly_the_best(shape, small_is_large):
    data = sn.Interactions.from_matrix(SHAPES[shape](np.random.default_rng(0)).astype(float))
    builder = NetworkBuilder(data, "user", user_rule(10), may_shortlist=True)
    assert builder.shortlist is not None
    got = builder.weights().to_dense()
    every = sn.user_adjacency(data, idf=0.35, power=2).toarray()
    best = sn.user_adjacency(data, idf=0.35, power=2, k=10)
    np.testing.assert_allclose(got[got > 0], every[got > 0])
    assert ((got > 0).sum(axis=1) == 10).all()
    assert np.sqrt(got).sum() > 0.96 * best.sqrt().sum()
    np.testing.assert_allclose(best.sum(axis=1), np.sort(every)[:, -10:].sum(axis=1))


def test_on_few_columns_a_shortlist_finds_those_who_share_a_pair(small_is_large):
    random = np.random.default_rng(0)
    links = np.array([random.permutation(np.arange(15) < 2) for _ in range(1800)], float)
    data = sn.Interactions.from_matrix(links)
    builder = NetworkBuilder(data, "user", user_rule(5), may_shortlist=True)
    assert builder.shortlist is not None
    best = sn.user_adjacency(data, idf=0.35, power=2, k=5)
    np.testing.assert_allclose(builder.weights().row_sums(), best.sum(axis=1))


def test_a_shortlist_that_fails_its_trial_is_not_used(small_is_large):
    links = np.random.default_rng(0).random((900, 60)) < 0.3
    data = sn.Interactions.from_matrix(links.astype(float))
    assert NetworkBuilder(data, "user", user_rule(10), may_shortlist=True).shortlist is None


def test_ordinary_data_gets_no_shortlist(medium, monkeypatch):
    monkeypatch.setattr(shortlist, "_ALWAYS_EXACT", 0)
    assert NetworkBuilder(medium, "user", user_rule(10), may_shortlist=True).shortlist is None


@pytest.mark.parametrize("columns", [1, 64, 70])
def test_a_product_with_dense_columns(small, columns):
    dense = np.random.default_rng(0).random((small.shape[1], columns))
    np.testing.assert_allclose(times_dense(small.links.rows, dense), small.matrix @ dense)


@pytest.mark.parametrize("shape", [(300, 150), (150, 300), (5, 9), (9, 1)])
@pytest.mark.parametrize("distinct", [2, 300])
def test_singular_vectors_equal_numpys(shape, distinct):
    links = (np.random.default_rng(0).random(shape) < 0.3)[np.arange(shape[0]) % distinct]
    links[0] = True
    links = links.astype(float)
    rank = min(4, *shape)
    got = factors.singular_vectors(sn.Interactions.from_matrix(links).links, rank, 0).first(rank)
    left, values, right = np.linalg.svd(links, full_matrices=False)
    expected = left[:, :rank] * values[:rank] @ right[:rank]
    np.testing.assert_allclose(got.left * got.values @ got.right.T, expected, atol=1e-2)


def test_nonnegative_factors_fit_as_well_as_scikit_learns(medium):
    from sklearn.decomposition import non_negative_factorization

    links = medium.matrix.toarray()
    start = factors.singular_vectors(medium.links, 6, 0).first(6)
    ours = factors.nonnegative_factors(medium.links, start, 100)
    *theirs, _ = non_negative_factorization(links, n_components=6, init="nndsvd", max_iter=2000)
    assert min(part.min() for part in ours) >= 0
    errors = [np.linalg.norm(links - left @ right) for left, right in (ours, theirs)]
    assert errors[0] < 1.001 * errors[1]
