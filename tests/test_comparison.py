"""Tests of significance and confidence intervals."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import simnet as sn
from simnet.evaluation.comparison import binomial_table
from simnet.evaluation.p_values import holm, paired_p_value, rank_sum_p_value


def fixed(scores):
    return sn.Scorer(lambda train: lambda rows: scores[rows])


def test_the_binomial_test_counts_users_won_on_more_than_half_their_items():
    users = [0, 0, 0, 1, 1, 2, 3, 4]
    first, second = [1, 1, 9, 1, 9, 5, 1, 7], [2, 2, 1, 2, 1, 5, 2, 6]
    ranks = {"a": np.array([users, first]), "b": np.array([users, second])}
    table = binomial_table(ranks, {"a": 0.2, "b": 0.1}, 20)
    assert table[["wins", "losses"]].to_numpy().tolist() == [[2, 1], [1, 2]]
    assert table["p_value"].tolist() == pytest.approx([0.5, 0.875]) and table[
        "p_corrected"
    ].tolist() == [1, 1]


def test_every_test_finds_that_a_walk_beats_popularity(sample):
    methods = ["rwnn", "popular"]
    results = sn.cross_validate(methods, sample, 4)
    ranks = sn.compare(methods, sample, 4)
    assert ranks["mark"].tolist() == ["***", "+"] and ranks["meaning"][1].startswith("not shown")
    assert ranks["ndcg"].tolist() == pytest.approx(sn.summarize(results)["ndcg"].tolist())
    tests = sn.rank_sum_test(results, *methods, ["ndcg", "ranking_score"])
    assert tests["p_value"].tolist() == pytest.approx([1 / 70] * 2)
    paired = sn.compare(methods, sample, 4, metrics=["ndcg", "ranking_score"], n=[5, 20])
    assert paired["mark"].tolist() == ["***", "n.s."] * 3
    assert paired["meaning"][4] == (
        "rwnn has a lower Ranking score than popular (corrected p < 0.001)"
    )
    assert paired["p_corrected"].tolist() == holm(paired["p_value"].to_numpy()).tolist()


def test_a_win_on_ranks_says_when_its_lists_are_worse(medium):
    train, test = sn.splits.holdout(medium, 0.2)
    noise = np.random.default_rng(0).random(medium.shape)
    is_test = test.matrix.toarray() > 0
    # One ranks every test item fairly high. The other lists a quarter, and misses the rest.
    steady = np.where(is_test, 0.9, noise)
    sharp = np.where(is_test, np.where(noise < 0.25, 2, 0), noise)
    methods = {"steady": fixed(steady), "sharp": fixed(sharp)}
    row = sn.compare(methods, (train, test)).iloc[0]
    assert row["mark"] == "***" and row["ndcg"] < row["versus_ndcg"]
    assert "rank" in row["tested"] and row["meaning"].endswith("but its nDCG@20 is lower")
    assert sn.compare(methods, (train, test), metrics="ndcg")["mark"].tolist() == ["n.s.", "***"]


def test_on_one_split_the_paired_test_and_the_intervals_are_students(sample):
    split = sn.splits.holdout(sample)
    results = [sn.assess(name, *split, metrics="ndcg") for name in ("rwnn", "usnn")]
    first, second = (result.per_user()["ndcg"].dropna() for result in results)
    row = sn.compare(["rwnn", "usnn"], split, metrics="ndcg", confidence=0.9).iloc[0]
    assert row["p_value"] == pytest.approx(stats.ttest_rel(first, second, alternative="greater")[1])
    assert [row["difference_low"], row["difference_high"]] == pytest.approx(
        list(stats.ttest_rel(first, second).confidence_interval(0.9))
    )
    counts = [len(first), (first > second).sum(), (first < second).sum()]
    assert row[["users", "wins", "losses"]].tolist() == counts
    expected = [first.mean(), *stats.ttest_1samp(first, 0).confidence_interval()]
    assert results[0].confidence_intervals().iloc[0].tolist() == pytest.approx(expected)
    table = sn.confidence_intervals("rwnn", split, metrics="ndcg")
    assert table.iloc[0, 2:].tolist() == pytest.approx(expected)


def test_meeting_the_same_users_again_adds_no_evidence(small):
    split = sn.splits.holdout(small, 0.3)
    for run, options in [
        (sn.compare, {"metrics": ["ndcg", "novelty"]}),
        (sn.confidence_intervals, {}),
    ]:
        once = run(["rwnn", "popular"], split, **options)
        pd.testing.assert_frame_equal(run(["rwnn", "popular"], [split] * 5, **options), once)


def test_the_means_beside_intervals_are_those_of_summarize(small):
    summary = sn.summarize(sn.cross_validate(["rwnn", "svd"], small, 5, n=[5, 10]))
    table = sn.confidence_intervals(["rwnn", "svd"], small, 5, n=[5, 10])
    shared = [name for name in summary if not name.endswith("_std")]
    pd.testing.assert_frame_equal(table[shared], summary[shared])
    assert "coverage_low" not in table and (table["auc_low"] < table["auc"]).all()


@pytest.mark.parametrize("metric", ["ndcg", "ranking_score", "personalization"])
def test_an_interval_is_as_wide_as_the_spread_over_samples_of_users(metric):
    random = np.random.default_rng(0)
    means = []
    errors = []
    for _ in range(60):
        # Users differ in how well their scores know them, in every fold alike.
        links = random.random((60, 80)) < 0.15
        skill = random.choice([0, 3], (60, 1))
        mainstream = random.choice([0, 3], (60, 1)) * (np.arange(80) < 8)
        scores = random.normal(size=links.shape) + skill * links + mainstream
        data = sn.Interactions.from_matrix(links)
        row = sn.confidence_intervals(fixed(scores), data, 3, n=5, metrics=metric).iloc[0]
        means.append(row[metric])
        errors.append((row[f"{metric}_high"] - row[metric]) / stats.t.ppf(0.975, 59))
    assert np.mean(errors) == pytest.approx(np.std(means, ddof=1), rel=0.25)


def test_users_are_paired_by_id_across_splits_of_other_users(sample):
    frame = sample.to_frame()[["user", "item"]]
    halves = [sn.Interactions.from_frame(part) for _, part in frame.groupby(frame["user"] > 200)]
    splits = [sn.splits.holdout(half, 0.3) for half in halves]
    for options in ({}, {"metrics": "ndcg"}):
        apart = sum(sn.compare(["rwnn", "popular"], split, **options)["wins"] for split in splits)
        assert sn.compare(["rwnn", "popular"], splits, **options)["wins"].equals(apart)


def test_equal_methods_and_a_few_users_prove_nothing(small):
    twins = {"a": "popular", "b": "popular"}
    assert sn.compare(twins, small, 2, metrics="ndcg")["p_value"].tolist() == [1, 1]
    assert sn.compare(twins, small, 2)["p_value"].tolist() == [1, 1]
    assert paired_p_value(1.0, 0.0, 3, 3) == 1 / 8


def test_holms_correction():
    assert holm(np.array([0.04, 0.01, 0.03, 0.9])) == pytest.approx([0.09, 0.04, 0.09, 0.9])


@given(*[st.lists(st.integers(0, 4), min_size=1, max_size=6)] * 2)
def test_the_rank_sum_p_value_counts_every_order_with_ties(first, second):
    ranks = stats.rankdata(first + second)
    sums = [sum(part) for part in combinations(ranks, len(first))]
    expected = np.mean(np.array(sums) >= ranks[: len(first)].sum())
    assert rank_sum_p_value(np.array(first), np.array(second)) == pytest.approx(expected)


def test_three_folds_give_no_p_under_a_twentieth_and_many_are_approximated():
    assert rank_sum_p_value(np.arange(3) + 9, np.arange(3)) == 0.05
    for size in (60, 61):
        first, second = np.random.default_rng(0).normal([[0.3], [0]], size=(2, size))
        exact = stats.mannwhitneyu(first, second, alternative="greater", method="exact").pvalue
        assert rank_sum_p_value(first, second) == pytest.approx(exact, rel=0.03)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda data: sn.compare("svd", data), "at least two"),
        (lambda data: sn.compare(["svd", "usnn"], data, metrics="coverage"), "not a mean over"),
        (lambda data: sn.confidence_intervals("svd", data, confidence=95), "as 0.95"),
        (lambda data: sn.rank_sum_test(data, "a", "b"), "takes the table"),
    ],
)
def test_a_senseless_request_names_its_cause(small, attempt, message):
    with pytest.raises(sn.ParameterError, match=message):
        attempt(small)
