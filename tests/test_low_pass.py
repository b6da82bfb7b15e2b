"""The balanced walk's optional low-pass part."""

import numpy as np
import pytest

import simnet as sn
from simnet.recommenders import balanced_tuning


@pytest.fixture(scope="module")
def model(sample):
    return sn.method(time=False, low_pass=0.3).fit(sample)


def test_the_part_is_the_filter_written_densely(model, sample):
    links = sample.matrix.toarray()
    fans = links.sum(axis=0)
    normalised = links / np.sqrt(links.sum(axis=1, keepdims=True) * fans)
    patterns = np.linalg.svd(normalised)[2][: len(fans) // 32].T
    gains = [(n + 16) / (n + 64) * (1 - n / 9) ** 0.5 for n in range(9)]
    smoothed = (links / fans**0.5) @ (patterns * gains) @ patterns.T * fans**0.5
    smoothed *= (links == 0) / fans ** model.in_effect["novelty_boost"]
    expected = 0.3 * smoothed / np.linalg.norm(smoothed, axis=1, keepdims=True)
    added = model.scores() - sn.method(time=False).fit(sample).scores()
    np.testing.assert_allclose(added, expected, atol=2e-3)


@pytest.mark.parametrize("time", [False, True])
def test_explanations_stay_exact_and_the_model_saves(sample, time, tmp_path):
    model = sn.method(time=time, low_pass=0.3).fit(sample)
    for item in (model.recommend(42)["item"][0], sample.history(42)["item"][0]):
        total = model.explain(42, item)["contribution"].sum()
        assert total == pytest.approx(model.scores(42).loc[42, item], rel=1e-4)
    best = model.recommend_for([1, 7]).iloc[0]
    reasons = model.explain_for([1, 7], best["item"])
    assert reasons["contribution"].sum() == pytest.approx(best["score"], rel=1e-4)
    assert "taste" in set(reasons["kind"])
    assert set(model.recommend_for([])["source"]) == {"popular"}
    model.save(tmp_path / "model.simnet")
    assert sn.load(tmp_path / "model.simnet").recommend().equals(model.recommend())


def test_the_audience_counts_the_part(model):
    audience = model.audience(31)
    np.testing.assert_allclose(audience["score"], model.scores()[31][audience["user"]], rtol=1e-4)


def test_tuning_tries_it_last_on_the_best_trial(sample, monkeypatch):
    monkeypatch.setattr(balanced_tuning, "_LOW_PASS_SIZES", (100, 1000))
    trials = sn.tune(sn.method(time=False), sample, trials=20).trials
    with_part = trials.query("low_pass > 0")
    leader = trials.query("low_pass == 0").iloc[0]
    assert len(trials) == 20 and sorted(with_part["trial"]) == [15, 16, 17, 18, 19]
    assert (with_part[["k", "depth"]] == leader[["k", "depth"]]).all(axis=None)
