from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from reference import from_rows, link_matrices, pairs
from scipy import stats
from sklearn.metrics import roc_auc_score

import simnet as sn


def fixed(scores):
    return sn.Scorer(lambda train: lambda rows: scores[rows], "fixed")


def plain_rank_metrics(scores, train, test):
    relative, ranking, z = [], [], []
    for user, item in zip(*np.nonzero(test), strict=True):
        controls, own = scores[user][train[user] + test[user] == 0], scores[user, item]
        relative.append(stats.rankdata(-np.append(controls, own))[-1] / (len(controls) + 1))
        candidates = np.flatnonzero(train[user] == 0)
        ranking.append(
            stats.rankdata(-scores[user, candidates])[candidates == item][0] / len(candidates)
        )
        if len(controls) and np.ptp(controls) > 0:
            z.append((own - controls.mean()) / controls.std())
    median = np.median(z) if z else np.nan
    areas = [
        roc_auc_score(wanted[seen == 0], row[seen == 0])
        for row, seen, wanted in zip(scores, train, test, strict=True)
        if 0 < wanted.sum() < (seen == 0).sum()
    ]
    return {
        "auc": np.mean(areas) if areas else np.nan,
        "mean_relative_rank": np.mean(relative),
        "ranking_score": np.mean(ranking),
        "median_z": median,
    }


def plain_list_metrics(scores, train, test, n, hidden=None):
    lists = [
        [i for i in np.argsort(-row) if not seen[i]][:n]
        for row, seen in zip(scores, train if hidden is None else hidden, strict=True)
    ]
    tested = [
        (wanted[items], int(wanted.sum()))
        for items, wanted in zip(lists, test, strict=True)
        if wanted.any()
    ]
    degrees, entries = train.sum(0), [item for items in lists for item in items]
    gain = 1 / np.log2(np.arange(n) + 2)
    recall = np.mean([hits.sum() / count for hits, count in tested])
    return {
        "precision": np.mean([hits.sum() / n for hits, _ in tested]),
        "recall": recall,
        "recall_enhancement": recall * train.shape[1] / n,
        "hit_rate": np.mean([hits.any() for hits, _ in tested]),
        "ndcg": np.mean([hits @ gain[: len(hits)] / gain[:count].sum() for hits, count in tested]),
        "personalization": np.mean([1 - len({*a} & {*b}) / n for a, b in combinations(lists, 2)]),
        "novelty": np.mean(-np.log2(np.maximum(degrees[entries], 1) / len(train))),
        "popularity": degrees[entries].mean(),
        "coverage": len(set(entries)) / train.shape[1],
        "map": np.mean(
            [
                sum(hits[: at + 1].mean() for at in np.flatnonzero(hits)) / min(count, n)
                for hits, count in tested
            ]
        ),
        "reciprocal_rank": np.mean(
            [1 / (hits.tolist().index(1) + 1) if hits.any() else 0 for hits, _ in tested]
        ),
        "users_without_links": np.sum(test.any(axis=1) & ~train.any(axis=1)),
    }


@given(links=link_matrices(70), seed=st.integers(0, 99))
def test_every_metric_equals_its_definition(links, seed):
    train, test = sn.splits.holdout(sn.Interactions.from_matrix(links), 0.3, seed)
    scores, dense = (
        np.random.default_rng(seed).normal(size=links.shape),
        (train.matrix.toarray(), test.matrix.toarray()),
    )
    with pytest.warns(sn.SimnetWarning, match="hold all the"):
        table = sn.evaluate(fixed(scores), train, test, n=[1, 7, 100])
    for n, row in table.iterrows():
        expected = plain_rank_metrics(scores, *dense) | plain_list_metrics(scores, *dense, n)
        assert row.to_dict() == pytest.approx(expected, nan_ok=True)


@given(seed=st.integers(0, 99), n=st.integers(1, 9))
def test_with_repeats_every_item_is_a_candidate(seed, n):
    random = np.random.default_rng(seed)
    events = pd.DataFrame(
        random.integers([9, 12, 50], size=(90, 3)), columns=["user", "item", "time"]
    )
    train, test = sn.splits.by_time(sn.Interactions.from_frame(events), 0.4, repeats=True)
    seen, wanted = train.matrix.toarray(), test.matrix.toarray()
    assert (seen * wanted).any()
    scores = random.normal(size=train.shape)
    expected = plain_rank_metrics(scores, 0 * seen, wanted)
    expected |= plain_list_metrics(scores, seen, wanted, n, hidden=0 * seen)
    result = sn.assess(fixed(scores), train, test, n)
    assert result.metrics().iloc[0].to_dict() == pytest.approx(expected, nan_ok=True)
    assert len(result.user_scores(train.users[0])) == len(train.items)


@pytest.mark.parametrize("name", ["balanced", "rwnn", "itemknn"])
def test_with_repeats_the_lists_are_those_that_keep_what_was_seen(small, name):
    frame = small.to_frame()[["user", "item", "timestamp"]]
    again = frame[::3].assign(timestamp=frame["timestamp"].max() + pd.Timedelta(days=1))
    data = sn.Interactions.from_frame(pd.concat([frame, again]))
    train, test = sn.splits.by_time(data, 0.2, repeats=True)
    model = sn.method(name).fit(train)
    hits = model.recommend(n=5, keep_seen=True).merge(test.to_frame()[["user", "item"]])
    precision = len(hits) / 5 / (test.user_degrees > 0).sum()
    assert sn.evaluate(model, train, test, 5)["precision"] == pytest.approx(precision, abs=0.005)
    assert precision > 0.1


def test_a_model_that_has_seen_the_repeats_to_find_is_fitted_again(small):
    frame = small.to_frame()[["user", "item", "timestamp"]]
    cut = frame["timestamp"].max() + pd.Timedelta(days=1)
    data = sn.Interactions.from_frame(pd.concat([frame, frame[::5].assign(timestamp=cut)]))
    split = sn.splits.by_time(data, at=cut, repeats=True)
    assert pairs(split.train) == pairs(data)
    honest = sn.evaluate("buy_again", *split, 3)
    assert sn.evaluate(sn.method("buy_again").fit(data), *split, 3).equals(honest)


@given(seed=st.integers(0, 99), n=st.integers(1, 9))
def test_a_test_of_cold_items_ranks_only_those(small, seed, n):
    train, test = sn.splits.cold_items(small, 0.2, seed)
    scores = np.random.default_rng(seed).normal(size=small.shape)
    cold = [
        part[:, test.candidates] for part in (scores, train.matrix.toarray(), test.matrix.toarray())
    ]
    expected = plain_rank_metrics(*cold) | plain_list_metrics(*cold, n)
    expected["users_without_links"] = ((train.user_degrees == 0) & (test.user_degrees > 0)).sum()
    result = sn.assess(fixed(scores), train, test, n)
    assert result.metrics().iloc[0].to_dict() == pytest.approx(expected)
    assert result.user_scores(1)["item"].tolist() == small.items[test.candidates].tolist()


@pytest.mark.parametrize("name", ["popular", "itemknn", "rwnn"])
def test_a_method_that_knows_only_links_finds_cold_items_by_chance(medium, name):
    result = sn.evaluate(name, *sn.splits.cold_items(medium, 0.2))
    assert result["auc"] == 0.5 and result["recall_enhancement"] == pytest.approx(1, abs=0.15)


@given(links=link_matrices(70), k=st.integers(1, 4))
def test_sparse_scores_with_ties_rank_as_dense_ones_do(links, k):
    data = sn.Interactions.from_matrix(
        np.c_[links, np.ones(len(links)), np.zeros((len(links), 400))]
    )
    train, test = sn.splits.holdout(data, 0.2)
    model = sn.method("itemknn", k=k).fit(train)
    scores, got = model.scores().to_numpy(), sn.evaluate(model, train, test)
    # A user with no link is served the popular items.
    is_served_popular = (train.user_degrees.to_numpy()[:, None] == 0) & scores.any()
    served = np.where(is_served_popular, train.item_degrees, scores)
    expected = plain_rank_metrics(served, train.matrix.toarray(), test.matrix.toarray())
    of_raw_scores = plain_rank_metrics(scores, train.matrix.toarray(), test.matrix.toarray())
    expected["median_z"] = of_raw_scores["median_z"]
    assert got[list(expected)].to_dict() == pytest.approx(expected, nan_ok=True)
    np.testing.assert_allclose(got, sn.evaluate(fixed(sp.csr_array(scores)), train, test))


def test_z_scores_do_not_depend_on_scale(small):
    scores, split = np.random.default_rng(0).random(small.shape), sn.splits.holdout(small)
    np.testing.assert_allclose(
        sn.evaluate(fixed(scores * 1e-200), *split), sn.evaluate(fixed(scores), *split)
    )


def test_breakdowns_agree_with_the_overall_figures(sample):
    result = sn.assess("rwnn", *sn.splits.holdout(sample), n=[5, 20])
    overall, users, links = result.metrics().loc[5], result.per_user(5), result.per_link(5)
    for name in ("precision", "ndcg", "personalization", "novelty"):
        assert users[name].mean() == pytest.approx(overall[name])
    assert links["hit"].sum() == pytest.approx(users["precision"].sum() * 5)
    assert (links["hit"] == (links["candidate_rank"] <= 5)).all()
    by_user, by_item = result.by_user_degree(5), result.by_item_degree(5)
    assert by_user["users"].sum() == 400 and by_item["items"].sum() == 300
    assert by_user.loc["8-15", "recall"] == pytest.approx(
        users.query("8 <= degree <= 15")["recall"].mean()
    )
    by_item = by_item[by_item["test_links"] > 0]
    assert np.average(by_item["ranking_score"], weights=by_item["test_links"]) == pytest.approx(
        overall["ranking_score"]
    )
    assert by_item["found"] @ by_item["test_links"] == pytest.approx(links["hit"].sum())
    shares = result.rank_shares(300)
    assert shares["share"][0] == (links["rank"] == 1).mean() and shares["cumulative"].iloc[
        -1
    ] == pytest.approx(1)


@given(folds=st.integers(2, 12), seed=st.integers(0, 99))
def test_folds_partition_the_links(small, folds, seed):
    splits = sn.splits.kfold(small, folds, seed)
    tests = [pairs(split.test) for split in splits]
    assert set().union(*tests) == pairs(small) and sum(map(len, tests)) == small.n_links
    assert max(map(len, tests)) - min(map(len, tests)) <= 1
    assert (
        pairs(splits[0].train) == pairs(small) - tests[0] and splits[0].train.shape == small.shape
    )
    assert (
        pairs(sn.splits.kfold(small, folds, seed)[0].test)
        == tests[0]
        != pairs(sn.splits.kfold(small, folds, seed + 1)[0].test)
    )


def test_time_splits_keep_the_future_out_of_training(small):
    train, test = sn.splits.by_time(small, 0.2)
    assert train.to_frame(low_ratings=True)["timestamp"].max() < test.to_frame()["timestamp"].min()
    assert test.n_links == round(0.2 * small.n_links)
    assert (
        sn.splits.by_time(small, at="2022-01-01").test.to_frame()["timestamp"].min().timestamp()
        >= 1_640_995_200
    )
    train, test = sn.splits.leave_last(small, 2)
    assert (test.user_degrees == 2 * (small.user_degrees > 2)).all()
    first_tested = test.to_frame().groupby("user")["timestamp"].min()
    assert (
        train.to_frame().groupby("user")["timestamp"].max()[first_tested.index] <= first_tested
    ).all()


def test_given_tables_share_one_catalogue_and_no_link():
    train = from_rows([(1, 9), (1, 10), (2, 9)])
    with pytest.warns(sn.SimnetWarning, match="1 test links are also training"):
        split = sn.splits.given(train, from_rows([(1, 9), (2, "x"), ("new", 10)]))
    assert list(split.train.users) == ["1", "2", "new"] and list(split.test.items) == [
        "10",
        "9",
        "x",
    ]
    assert pairs(split.train) == {("1", "9"), ("1", "10"), ("2", "9")}
    assert pairs(split.test) == {("2", "x"), ("new", "10")}
    with pytest.raises(sn.InputError, match="nothing to test"):
        sn.evaluate("popular", train, train)


def test_an_edited_network_is_evaluated_only_where_it_cannot_leak(small):
    train, test = sn.splits.holdout(small)
    model = sn.Vote().fit(train, sn.user_network(train, k=3))
    assert sn.evaluate(model, train, test).equals(sn.evaluate(sn.Vote(k=3), train, test))
    leaky = sn.Vote().fit(small, sn.user_network(small, k=3))
    for attempt in (
        lambda: sn.evaluate(leaky, train, test),
        lambda: sn.cross_validate(leaky, small),
    ):
        with pytest.raises(sn.ParameterError, match="may have seen the test links"):
            attempt()
    on_everything = sn.Vote(k=3).fit(small)
    assert sn.evaluate(on_everything, train, test).equals(sn.evaluate(model, train, test))
    assert on_everything.data is small


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda data: sn.splits.kfold(data, 10**6), "1,000,000 folds of"),
        (lambda data: sn.splits.kfold(data, 1), "2 or more"),
        (lambda data: sn.splits.holdout(data, 1), "no training link"),
        (lambda data: sn.splits.by_time(from_rows([(1, 1), (1, 2)])), "the data has none"),
        (
            lambda data: sn.splits.leave_last(from_rows([(1, 1, 5, 0), (1, 2, 5, 0)])),
            "every one is 0",
        ),
        (lambda data: sn.splits.by_time(data, at="someday"), "a number or a date"),
        (lambda data: sn.cross_validate(["nope"], data), "Choose from: .*rwnn"),
        (lambda data: sn.cross_validate(["svd", "svd"], data), "are the same"),
        (lambda data: sn.cross_validate("svd", data, n=0), "n must be"),
        (lambda data: sn.sweep("usnn", "restart", [0.5], data), "Choose from: .*threshold"),
        (lambda data: sn.cross_validate(fixed(np.zeros((60, 3))), data), "shape"),
        (lambda data: sn.cross_validate(fixed(np.full(data.shape, np.nan)), data), "NaN"),
    ],
)
def test_a_senseless_request_names_its_cause(small, attempt, message):
    with pytest.raises(sn.SimnetError, match=message):
        attempt(small)


def test_cross_validation_is_tidy_and_summarizes(small):
    results = sn.cross_validate(
        ["usim", sn.method("rwnn"), sn.method("rwnn", k=9)], small, 3, n=[5, 10]
    )
    assert (
        results["method"].unique().tolist() == ["usim", "rwnn", "rwnn(k=9)"] and len(results) == 18
    )
    alone = sn.evaluate("usim", *sn.splits.kfold(small, 3)[1], n=5)
    np.testing.assert_allclose(
        results.query("method == 'usim' and fold == 1 and n == 5")[alone.index].iloc[0], alone
    )
    summary, folds = sn.summarize(results), results.query("method == 'usim' and n == 5")["ndcg"]
    assert summary.loc[0, ["ndcg", "ndcg_std"]].tolist() == pytest.approx(
        [folds.mean(), folds.std()]
    )
    latex = sn.to_latex(summary)
    assert "Mean relative rank" in latex and r"$\pm$" in latex and "std" not in latex


@pytest.mark.parametrize(
    ("name", "parameter", "values"),
    [
        ("rwnn", "fraction", [0.05, 0.3, 0.1]),
        ("usnn", "k", [2, 20, 7]),
        ("rwtf", "threshold", [0.3, 0, 0.2]),
        ("rwpl", "power", [1, 5]),
        ("uspl", "power", [1, 5, 9]),
        ("rwnn", "restart", [0.2, 0.9]),
        ("mcf", "lam", [-1, 0]),
        ("rwnn", "similarity", ["jaccard", "cosine"]),
        ("balanced", "penalty", [10, 100]),
    ],
)
def test_a_sweep_equals_separate_runs(small, name, parameter, values, monkeypatch):
    monkeypatch.setattr("simnet.networks.builder._CUT_ROWS", 25)
    swept = sn.sweep(name, parameter, values, small, folds=2)
    separate = pd.concat(
        sn.cross_validate(sn.method(name, **{parameter: value}), small, 2) for value in values
    )
    assert swept["value"].tolist() == np.repeat(values, 2).tolist()
    np.testing.assert_allclose(swept[separate.columns[1:]], separate.iloc[:, 1:], rtol=1e-9)


def test_a_sweep_computes_the_similarities_once_a_fold(small, monkeypatch):
    from simnet.networks.builder import NetworkBuilder

    calls, compute = [], NetworkBuilder._computed
    monkeypatch.setattr(
        NetworkBuilder, "_computed", lambda *a, **k: calls.append(1) or compute(*a, **k)
    )
    sn.sweep("rwnn", "k", [3, 9, 6], small, folds=2)
    assert len(calls) == 2


def test_a_scorer_takes_part_in_sweeps(small):
    def by_popularity(train, sign=1):
        return lambda rows: np.tile(sign * train.matrix.sum(axis=0), (len(rows), 1))

    swept = sn.summarize(sn.sweep(sn.Scorer(by_popularity, sign=1), "sign", [1, -1], small, 2))
    assert (
        swept["ndcg"][0] == sn.cross_validate("popular", small, 2)["ndcg"].mean() > swept["ndcg"][1]
    )


def test_a_settings_value_may_be_a_list(small):
    def only(train, items=(0,)):
        return lambda rows: np.tile(np.isin(np.arange(50), items) * 1.0, (len(rows), 1))

    values = [[1], [1, 2]]
    scorer = sn.Scorer(only, items=(0, 1))
    swept = sn.summarize(sn.sweep(scorer, "items", values, small, 2))
    assert swept["value"].tolist() == [(1,), (1, 2)]
    trials = sn.tune(scorer, small, space={"items": values}).trials
    assert set(trials["items"]) == {(0, 1), (1,), (1, 2)}


def test_a_graph_that_has_seen_the_test_links_is_refused(small, tmp_path):
    train, test = sn.splits.holdout(small, 0.2)
    for model in (
        sn.RandomWalk().fit(train, sn.user_network(small)),
        sn.method().fit(train, item_network=sn.item_network(small)),
    ):
        model.save(tmp_path / "model.simnet")
        with pytest.raises(sn.ParameterError, match="built from more links"):
            sn.evaluate(sn.load(tmp_path / "model.simnet"), train, test)
    clean = sn.RandomWalk().fit(train, sn.user_network(train))
    assert sn.evaluate(clean, train, test)["ndcg"] == sn.evaluate(sn.RandomWalk(), train, test).ndcg
    with pytest.raises(sn.ParameterError, match="needs a graph of yours"):
        sn.evaluate(clean.with_settings(restart=0.5), train, test)
    assert sn.evaluate(clean.with_settings(restart=0.5).fit(train), train, test)["ndcg"] > 0


@given(
    events=st.lists(
        st.tuples(st.integers(0, 1), st.integers(0, 2), st.integers(1, 3), st.integers(0, 9)),
        max_size=25,
    ),
    kind=st.sampled_from(
        [{"count": False, "rating": False}, {"count": 2}, {"count": 2, "min_rating": 4}]
    ),
)
def test_later_events_never_change_the_training_part(events, kind):
    def read(rows):
        frame = pd.DataFrame(rows, columns=["user", "item", "amount", "timestamp"])
        return sn.Interactions.from_frame(frame, **kind)

    rows = [(9, 9, 5, 0), (8, 8, 5, 9), *events]
    train, _ = sn.splits.by_time(read(rows), at=5)
    assert pairs(train) == pairs(read([row for row in rows if row[3] < 5]))


def test_a_pair_dates_from_when_it_last_became_a_link():
    ratings = [(4, 1), (2, 2), (3, 3), (5, 4)]
    data = from_rows([("a", "x", *rated) for rated in ratings])
    assert data.to_frame()[["rating", "timestamp"]].to_numpy().tolist() == [[5, 3]]
