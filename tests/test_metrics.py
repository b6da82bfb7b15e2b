"""Choosing metrics, metrics of one's own, and breakdowns by attribute."""

import io
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import simnet as sn
from simnet.cli import main
from simnet.evaluation.metrics import METRICS


def found(recommended, relevant):
    return len(relevant.intersection(recommended)) / len(relevant)


def missed(recommended, relevant):
    return 1 - found(recommended, relevant)


MISSED = sn.metric(missed, better="lower")


@pytest.fixture(scope="module")
def split(small):
    return sn.splits.holdout(small, 0.2)


def test_each_metric_alone_equals_its_value_among_all(split):
    everything = sn.evaluate("rwnn", *split)
    for name in METRICS:
        assert sn.evaluate("rwnn", *split, metrics=name).to_dict() == {name: everything[name]}


def test_ranks_are_found_only_when_something_needs_them(split, monkeypatch):
    expected = sn.assess("rwnn", *split).per_link()
    with monkeypatch.context() as patch:
        patch.delattr("simnet.evaluation.judging.rank_tests")
        result = sn.assess("rwnn", *split, metrics=["nDCG", "coverage", found])
        assert list(result.metrics()) == ["ndcg", "coverage", "found"]
        assert list(result.by_item_degree()) == ["items", "test_links", "coverage", "found"]
    pd.testing.assert_frame_equal(result.per_link(), expected)


def test_a_function_gets_ids_in_order_and_whatever_else_it_names(small):
    frame = small.to_frame()[["user", "item"]].astype(str).radd("id")
    train, test = sn.splits.holdout(sn.Interactions.from_frame(frame), 0.2)
    seen = {}

    def record(recommended, relevant, user, train, n, weight=2):
        seen[user] = (list(recommended), set(relevant), train.n_links, n)
        train.matrix.data[:] = 0
        recommended.clear()
        return None if user == "id1" else weight

    model = sn.method("svd", rank=5).fit(train)
    result = sn.evaluate(model, train, test, 3, metrics={"mine": record, "R": "recall"})
    assert result.to_dict() == {"mine": 2, "R": sn.evaluate(model, train, test, 3)["recall"]}
    lists = model.recommend(n=3).groupby("user")["item"].agg(list)
    wanted = test.to_frame().groupby("user")["item"].agg(set)
    assert seen == {user: (lists[user], items, train.n_links, 3) for user, items in wanted.items()}


def test_a_function_works_wherever_a_name_does(small, sample, split):
    methods = ["rwnn", "popular"]
    metrics = ["recall", found, MISSED]
    for results in (
        sn.sweep("usnn", "k", [2, 9], small, 2, n=[3, 9], metrics=metrics),
        sn.assess("rwnn", *split, metrics=metrics).by_user_degree(),
        sn.confidence_intervals(methods, small, 2, metrics=metrics),
    ):
        np.testing.assert_allclose(results["found"], results["recall"])
    results = sn.cross_validate(methods, sample, 4, n=5, metrics=metrics)
    summary = sn.summarize(results)
    assert list(sn.summarize(results, [missed])) == ["method", "n", "missed", "missed_std"]
    assert sn.to_latex(summary).splitlines()[4].count("textbf") == 3
    for tests in (
        sn.rank_sum_test(results, *methods),
        sn.rank_sum_test(results.query("fold < 9"), *methods, ["recall", found, missed]),
        sn.compare(methods, sample, 4, n=5, metrics=metrics).query("method == 'rwnn'"),
    ):
        assert tests["metric"].tolist() == ["recall", "found", "missed"]
        assert tests["p_value"].tolist() == pytest.approx([tests["p_value"].iloc[0]] * 3)
        assert tests["p_value"].iloc[0] < 0.05
    best = sn.tune("usnn", small, metric="recall", n=5, trials=6, metrics="ndcg").trials
    for options in ({"metric": MISSED}, {"metric": "missed", "metrics": metrics}):
        assert sn.tune("usnn", small, n=5, trials=6, **options).trials["k"].equals(best["k"])


def test_a_direction_that_was_lost_is_not_guessed(small):
    results = sn.cross_validate(["rwnn", "popular"], small, 2, metrics=["ndcg", MISSED])
    read_back = pd.read_csv(io.StringIO(results.to_csv(index=False)))
    assert sn.to_latex(sn.summarize(read_back)).count("textbf") == 1
    with pytest.raises(sn.ParameterError, match="higher or a lower missed"):
        sn.rank_sum_test(read_back, "rwnn", "popular", "missed")
    assert sn.rank_sum_test(read_back, "rwnn", "popular", MISSED)["better"][0] == "lower"


def test_tuning_averages_several_validation_splits(small):
    folds = sn.splits.kfold(small, 3)
    trials = sn.tune("usnn", small, space={"k": [4]}, validation=folds).trials
    expected = sn.cross_validate(sn.method("usnn", k=4), folds)["ndcg"].mean()
    assert trials.set_index("trial")["ndcg"][1] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("metrics", "message"),
    [
        ("mrr", "two meanings.*reciprocal_rank"),
        ("accuracy", "Choose from: .*reciprocal_rank"),
        ([], "at least one"),
        ([3], "a name or a function"),
        (lambda recommended: 1, r"function of \(recommended, relevant\)"),
        (lambda recommended, relevant, prices: 1, "takes .*prices"),
        (lambda recommended, relevant: recommended, "one number.*gave a list"),
        ([lambda a, b: 1, lambda a, b: 2], "Name the metrics in a dict"),
        ({"fold": found}, "taken by another column"),
    ],
)
def test_an_unfit_metric_is_named(split, metrics, message):
    with pytest.raises(sn.SimnetError, match=message):
        sn.evaluate("popular", *split, metrics=metrics)


def test_a_breakdown_by_attribute_equals_the_groups_of_users(small, split):
    result = sn.assess("rwnn", *split, n=5)
    users = result.per_user()
    team = pd.Series({str(user): "abc"[user % 3] for user in range(5, 99)}, name="team")
    table = result.by_attribute(team)
    groups = users.groupby(team.rename(int).reindex(users.index).fillna("(missing)"))
    assert table.index.tolist() == ["a", "b", "c", "(missing)"] and table.index.name == "team"
    assert table["ndcg"].to_dict() == pytest.approx(groups["ndcg"].mean().to_dict())
    assert table["tested_users"].to_dict() == groups["ndcg"].count().to_dict()
    of_a = groups.get_group("a").query("test_links > 0")
    assert table["ranking_score"]["a"] == pytest.approx(
        np.average(of_a["ranking_score"], weights=of_a["test_links"])
    )
    age = {user: user + 20 for user in small.users}
    assert result.by_attribute(age)["users"].tolist() == [12] * 5
    banded = result.by_attribute(age, bins=[30])
    assert banded["users"].to_dict() == {"21 to 29": 9, "30 to 80": 51}
    tags = result.by_attribute({1: ["x", "y", "x"], 2: ["y"], 3: []})
    assert tags["users"].to_dict() == {"x": 1, "y": 2, "(missing)": 58}
    with pytest.raises(sn.InputError, match="No id"):
        result.by_attribute({"nobody": 1})


def test_a_breakdown_takes_the_datas_attributes_by_name(small):
    people = pd.DataFrame({"user": small.users, "age": 20 + small.users % 3})
    people["joined"] = pd.date_range("2020-01-01", periods=60)
    people["team"] = np.where(small.users > 20, "b", "a")
    data = small.with_attributes(users=people[5:])
    result = sn.assess("rwnn", *sn.splits.holdout(data), n=5)
    for name in ("age", "team"):
        by_id = people[5:].set_index("user")[name]
        pd.testing.assert_frame_equal(result.by_attribute(name), result.by_attribute(by_id))
    assert result.by_attribute("joined")["users"].tolist() == [11] * 5 + [5]
    assert result.by_attribute("joined", bins=["2020-02-01"]).index.tolist() == [
        "2020-01-06 to 2020-01-31",
        "2020-02-01 to 2020-02-29",
        "(missing)",
    ]
    with pytest.raises(sn.ParameterError, match="Choose from: age, joined, team"):
        result.by_attribute("sex")
    with pytest.raises(sn.ParameterError, match="with_attributes"):
        sn.assess("rwnn", *sn.splits.holdout(small)).by_attribute("age")


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(sn.datasets.sample_paths()[0], "r.csv")

    def run(line):
        result = CliRunner().invoke(main, shlex.split(line))
        assert result.exit_code == 0, result.stderr
        return pd.read_csv(io.StringIO(result.stdout)) if result.stdout else None

    return run


def test_the_command_line_gives_what_python_does(run, sample, tmp_path):
    (tmp_path / "mine.py").write_text(
        "def found(recommended, relevant):\n"
        "    return len(relevant & set(recommended)) / len(relevant)\n"
    )
    asked = "r.csv --folds 2 --method rwnn,popular --metrics map,mine.py:found -n 5 -n 9"
    same = {"methods": ["rwnn", "popular"], "data": sample, "folds": 2, "n": [5, 9]}
    for line, expected in {
        f"evaluate {asked}": sn.summarize(sn.cross_validate(**same, metrics=["map", found])),
        f"evaluate {asked} --confidence 0.9": sn.confidence_intervals(
            **same, metrics=["map", found], confidence=0.9
        ),
        f"compare {asked}": sn.compare(**same, metrics=["map", found]),
        "compare r.csv --folds 2 --method rwnn,popular -n 9 --ranks": sn.compare(**same),
    }.items():
        pd.testing.assert_frame_equal(run(line), expected)
    trials = run("tune r.csv --method usnn --trials 2 --metric mine.py:found --metrics auc")
    assert list(trials)[-3:] == ["auc", "found", "seconds"]
    swept = run("sweep r.csv --holdout 0.2 --method usnn --parameter k --values 5,9 --metrics auc")
    assert list(swept) == ["method", "k", "auc"]
    run("evaluate r.csv --folds 2 --method rwnn,popular --metrics ndcg -o t.tex")
    assert r"Method & nDCG@20 \\" in (tmp_path / "t.tex").read_text()


def test_the_command_line_splits_as_python_does(run, sample):
    splits = sn.splits
    for ways, parts in {
        "--by-time 0.2 --window 20D --repeats": splits.by_time(
            sample, 0.2, window="20D", repeats=True
        ),
        "--rolling 2 --by-time 0.05": splits.rolling(sample, 2, 0.05),
        "--rolling 2 --window 20D": splits.rolling(sample, 2, window="20D"),
        "--rolling 2022-06-01,2022-07-01": splits.rolling(sample, ["2022-06-01", "2022-07-01"]),
        "--cold-items 0.2": splits.cold_items(sample, 0.2),
    }.items():
        expected = sn.cross_validate("usnn", parts, metrics="ndcg")["ndcg"].mean()
        assert run(f"evaluate r.csv --method usnn {ways}")["ndcg"][0] == pytest.approx(expected)
        if "cold" not in ways:
            trials = run(f"tune r.csv --method usnn --trials 1 {ways}")
            assert trials["ndcg"][0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("evaluate r.csv --repeats", "need --by-time or --rolling"),
        ("tune r.csv --window 7D", "need --by-time or --rolling"),
        ("tune r.csv --validation 0.1 --rolling 2", "one way to split"),
        ("evaluate r.csv --rolling 2 --by-time 0.1 --window 7D", "already have a size"),
        ("evaluate r.csv --metrics mine.py:found", "no file mine.py"),
        ("evaluate r.csv --per-fold --confidence 0.9", "not both"),
    ],
)
def test_options_that_do_not_go_together_are_named(run, line, message):
    result = CliRunner().invoke(main, line.split())
    assert result.exit_code == 2 and message in result.stderr


@pytest.mark.parametrize(
    ("options", "methods"),
    [
        ("--by-time 0.1", ["balanced", "trending"]),
        ("--rolling 2 --repeats --set time=False", ["balanced", "trending", "buy_again"]),
        ("--by-time 0.1 --method usnn", ["usnn"]),
        ("--holdout 0.1", ["balanced"]),
    ],
)
def test_a_test_by_time_shows_the_simple_lists_to_beat(run, options, methods):
    assert run(f"evaluate r.csv {options} --metrics ndcg")["method"].tolist() == methods


def test_attributes_need_not_match_the_test_file(run, tmp_path):
    (tmp_path / "people.csv").write_text("user,age\n1,30\n2,40\n")
    (tmp_path / "test.csv").write_text("user,item,rating\n7,299,5\n8,299,5\n")
    table = run("evaluate r.csv --test test.csv --user-attributes people.csv --method popular")
    assert table["users_without_links"].tolist() == [0]
