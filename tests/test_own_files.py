"""An experiment on the command line, with the user's own code in a file."""

import io
import runpy
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import simnet as sn
from simnet.cli import main

CODE = """
import numpy as np
import simnet as sn

def shared(rows, everyone):
    return rows @ everyone.T

def together(train, damping=0.0):
    links = train.matrix
    weights = (links.T @ links).toarray() / np.maximum(links.sum(axis=0), 1) ** damping
    return lambda rows: links[rows] @ weights

vote = sn.Vote(similarity=shared, k=7)
scorer = sn.Scorer(together)
"""
QUICK = "--folds 2 --metrics ndcg"


@pytest.fixture
def mine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(CODE)
    return runpy.run_path("mine.py")


def run(line):
    command, *words = line.split()
    return CliRunner().invoke(main, [command, str(sn.datasets.sample_paths()[0]), *words])


def table_of(line):
    result = run(line)
    assert result.exit_code == 0, result.stderr
    return pd.read_csv(io.StringIO(result.stdout))


def ndcg_of(models, data):
    means = sn.summarize(sn.cross_validate(models, data, 2, metrics="ndcg"))["ndcg"]
    return pytest.approx(means.tolist())


def test_methods_and_settings_come_from_a_file(mine, sample):
    scorer = sn.Scorer(mine["together"], damping=0.5)
    table = table_of(f"evaluate {QUICK} --method mine.py:vote,mine.py:together --set damping=0.5")
    assert table["ndcg"].tolist() == ndcg_of([mine["vote"], scorer], sample)
    table = table_of(f"evaluate {QUICK} --method mine.py:scorer --set damping=0.5")
    assert table["ndcg"].tolist() == ndcg_of(scorer, sample)
    table = table_of(f"evaluate {QUICK} --method usnn --set similarity=mine.py:shared")
    assert table["ndcg"].tolist() == ndcg_of(sn.method("usnn", similarity=mine["shared"]), sample)


def test_own_code_is_swept_tuned_and_exported(mine, sample):
    line = f"sweep {QUICK} --method usnn --parameter similarity --values cosine,mine.py:shared"
    assert table_of(line)["similarity"].tolist() == ["cosine", "shared"]
    trials = table_of("tune --method mine.py:together --space damping=0:1:0.5 --metrics ndcg")
    assert set(trials["damping"]) == {0, 0.5, 1}
    assert run("network --similarity mine.py:shared -k 3 -o users.graphml").exit_code == 0
    expected = sn.user_network(sample, mine["shared"], k=3)
    assert set(sn.read_graphml("users.graphml").edges) == set(expected.edges)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("evaluate --method mine.py:nothing", "defines no 'nothing'"),
        ("evaluate --method mine.py:np", "must be a model, or a function"),
        ("evaluate --method mine.py:together --set rank=3", "Choose from: damping"),
        ("evaluate --metrics NDCG@10", "-n 10"),
        ("evaluate --metrics mrr", "'reciprocal_rank' for the usual"),
        ("tune --space k", "KEY=LIST"),
    ],
)
def test_slips_are_explained(mine, line, message):
    result = run(line)
    assert result.exit_code != 0 and message in result.stderr


def test_a_comparison_for_a_paper_leaves_out_its_sentences(sample):
    tests = sn.compare(["usnn", "popular"], sample, folds=2, metrics="ndcg")
    assert "Mark" in sn.to_latex(tests) and "t-test" not in sn.to_latex(tests)
    assert "t-test" in sn.to_latex(tests, columns=["method", "tested"])


def test_the_trials_name_a_function_and_the_best_model_holds_it(sample):
    def shared(rows, everyone):
        return rows @ everyone.T

    model, trials = sn.tune(sn.Vote(similarity=shared), sample, space={"similarity": [shared]})
    assert set(trials["similarity"]) == {"shared"} and model.similarity is shared


def test_a_training_and_a_test_part_given_apart_get_advice(sample):
    with pytest.raises(sn.ParameterError, match=r"one pair: \(train, test\)"):
        sn.compare(["popular", "usnn"], *sn.splits.holdout(sample))
