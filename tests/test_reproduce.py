import dataclasses
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest
from lxml import html
from reference import from_rows

import simnet as sn
from simnet.evaluation.metrics import METRICS
from simnet.evaluation.trials import Experiment


def test_gans_report_is_whole_and_self_contained(sample, tmp_path):
    done = sn.reproduce.gan(
        sample,
        tmp_path,
        quick=True,
        similarity="jaccard",
        users=150,
        min_item_ratings=5,
        source="<b>mine",
    )
    page = html.parse(done.report)
    assert [image.get("src")[:10] for image in page.iter("img")] == ["data:image"] * 7
    assert (
        "<b>mine, 150 users" in page.getroot().text_content()
        and "MovieLens 10M" in page.getroot().text_content()
    )
    assert all((tmp_path / f"fig{number}.pdf").exists() for number in range(2, 9))
    table = pd.read_csv(tmp_path / "table2.csv").set_index(["method", "source"])
    data = sample.sample_users(150).filter(min_item_ratings=5)
    ours = sn.cross_validate(sn.method("rwnn", similarity="jaccard"), data, 3)
    assert table.loc[("rwnn", "this run"), "precision"] == pytest.approx(ours["precision"].mean())
    assert table.loc[("rwnn", "published"), "precision"] == 0.1521
    tests = sn.compare(
        [sn.method(name, similarity="jaccard") for name in ("rwpl", "rwnn")], data, 3
    )
    assert done.tables["table1_tests"]["wins"][0] == tests["wins"][0]
    # Three folds can show no claim to hold.
    assert done.tables["rank_sum_tests"]["p_value"].min() == 0.05
    assert set(done.tables["claims"].iloc[:, 2:].stack()) == {"unclear", "fails"}
    text = page.getroot().text_content()
    assert "Mean relative rank ↓" in text and "Precision ↑" in text and "too small" in text
    settings = done.tables["methods"].set_index("method")["settings"]
    assert len(settings) == 9 and "similarity=jaccard" in settings["rwnn"]
    assert "fraction=0.04" in settings["rwnn"] and settings["rwnn"] in text


def test_a_threshold_that_leaves_no_edge_is_reported_and_the_rest_goes_on(tmp_path):
    data = from_rows(
        [(user, item) for user in range(40) for item in (0, *range(1 + 20 * user, 21 + 20 * user))]
    )
    done = sn.reproduce.gan(data, tmp_path, folds=2, figures=False)
    assert (
        "leave no edge here: rwtf; ustf" in done.report.read_text()
        and len(done.tables["table1"]) == 7
    )


def test_an_interrupted_run_resumes_without_redoing_what_is_finished(small, tmp_path, monkeypatch):
    attempt, calls = Experiment._attempt, []

    def counted(*arguments):
        calls.append(1)
        if len(calls) == 11:
            raise KeyboardInterrupt
        return attempt(*arguments)

    expected = sn.reproduce.liu(small, tmp_path / "whole", quick=True).tables["results"]
    monkeypatch.setattr(Experiment, "_attempt", counted)
    with pytest.raises(KeyboardInterrupt):
        sn.reproduce.liu(small, tmp_path / "run", quick=True)
    pd.testing.assert_frame_equal(
        sn.reproduce.liu(small, tmp_path / "run", quick=True).tables["results"], expected
    )
    assert len(calls) == 11 + 9  # the first fold's nine trials were kept
    (tmp_path / "run" / "finished").rename(tmp_path / "finished")
    sn.reproduce.liu(small.sample_users(50), tmp_path, quick=True)
    assert len(calls) == 11 + 9 + 18  # other data reuses nothing


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing takes longer than everything else here."""
    monkeypatch.setattr("simnet.reproduce.report.Report.figure", lambda *_: None)


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}


def test_lius_claims_get_verdicts(sample, small, tmp_path, no_figures):
    done = sn.reproduce.liu(sample, tmp_path / "a", quick=True, folds=4, n=10)
    claims = done.tables["claims"].set_index(["versus", "metric"])
    means = sn.summarize(done.tables["results"]).set_index("value")
    row = claims.loc["mcf at lambda 0", "popularity"]
    assert (row["mean"], row["versus_mean"]) == pytest.approx(means["popularity"][[-1, 0]].tolist())
    assert (row["p_value"], row["verdict"]) == (pytest.approx(1 / 70), "holds")
    assert "Popularity ↓" in done.report.read_text("utf-8")
    assert "lam=swept" in done.tables["methods"]["settings"].iloc[-1]
    one_split = sn.reproduce.liu(small, tmp_path / "b", quick=True, folds=1)
    assert "holds" not in set(one_split.tables["claims"]["verdict"])


@pytest.mark.parametrize("name", ["results.csv", "report.html", "fig2.png", "claims.csv"])
def test_a_file_of_the_users_is_never_overwritten(small, tmp_path, name):
    (tmp_path / name).write_text("mine")
    for paper in (sn.reproduce.liu, sn.reproduce.gan):
        with pytest.raises(sn.OutputError, match=f"{name} was not written by this command"):
            paper(small, tmp_path, quick=True)
    assert list(tmp_path.iterdir()) == [tmp_path / name] and (tmp_path / name).read_text() == "mine"


def test_a_folder_belongs_to_one_run(small, tmp_path, no_figures):
    (tmp_path / "notes.txt").write_text("mine")
    sn.reproduce.liu(small, tmp_path, quick=True)
    before = contents(tmp_path)
    for difference, attempt in {
        "data": lambda: sn.reproduce.liu(small.sample_users(50), tmp_path, quick=True),
        "seed": lambda: sn.reproduce.liu(small, tmp_path, quick=True, seed=1),
        "list lengths": lambda: sn.reproduce.liu(small, tmp_path, quick=True, n=5),
        "paper": lambda: sn.reproduce.gan(small, tmp_path, quick=True),
    }.items():
        with pytest.raises(sn.OutputError, match=f"differs in its {difference}\\."):
            attempt()
    sn.reproduce.liu(small, tmp_path, quick=True)
    assert contents(tmp_path) == before
    (tmp_path / "headline.csv").write_text("my remarks")
    with pytest.raises(sn.OutputError, match=r"headline\.csv was edited"):
        sn.reproduce.liu(small, tmp_path, quick=True)


def test_tables_can_be_followed_by_figures_but_not_the_reverse(small, tmp_path, monkeypatch):
    monkeypatch.setattr("simnet.reproduce.report.save", lambda _, file: file.write_bytes(b""))
    sn.reproduce.gan(small, tmp_path, quick=True, folds=2, figures=False)
    sn.reproduce.gan(small, tmp_path, quick=True, folds=2)
    with pytest.raises(sn.OutputError, match="fuller report"):
        sn.reproduce.gan(small, tmp_path, quick=True, folds=2, figures=False)


def test_of_two_runs_at_once_the_second_is_refused(small, tmp_path, monkeypatch, no_figures):
    attempt = Experiment._attempt
    started = threading.Event()
    go_on = threading.Event()

    def waiting(*arguments):
        started.set()
        go_on.wait(60)
        return attempt(*arguments)

    monkeypatch.setattr(Experiment, "_attempt", waiting)
    first = threading.Thread(target=lambda: sn.reproduce.liu(small, tmp_path, quick=True))
    first.start()
    try:
        assert started.wait(60)
        with pytest.raises(sn.OutputError, match="Another run is writing"):
            sn.reproduce.liu(small, tmp_path, quick=True, seed=1)
        code = "import simnet as sn, sys; sn.reproduce.liu(sn.datasets.sample(), sys.argv[1])"
        other = subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True)
        assert b"Another run is writing" in other.stderr
    finally:
        go_on.set()
        first.join()
    assert "seed 0" in (tmp_path / "report.html").read_text("utf-8")


def test_work_that_is_damaged_or_lacks_a_metric_is_done_again(
    small, tmp_path, monkeypatch, no_figures
):
    expected = sn.reproduce.liu(small, tmp_path, quick=True).tables["results"]
    first, second, *_ = (tmp_path / "finished").glob("*.npz")
    first.write_bytes(first.read_bytes()[:100])
    second.write_bytes(b"")
    assert sn.reproduce.liu(small, tmp_path, quick=True).tables["results"].equals(expected)
    monkeypatch.setitem(METRICS, "new", dataclasses.replace(METRICS["recall"], name="new"))
    results = sn.reproduce.liu(small, tmp_path, quick=True).tables["results"]
    assert results["new"].equals(expected["recall"])


def test_a_folder_of_version_0_1_is_taken_up_by_the_same_run_only(small, tmp_path, no_figures):
    (tmp_path / "finished").mkdir()
    np.savez(tmp_path / "finished" / f"{'0' * 32}.npz", metrics=np.zeros((3, 12)))
    (tmp_path / "results.csv").write_text("method,parameter,value,fold,n,mean_relative_rank,...")
    (tmp_path / "report.html").write_text(
        "<h1>Degree correlation and personalized recommendation</h1><p>This run: your data, "
        f"60 users, 50 items, {small.n_links} links\n2 random 90/10 splits, seed 0.</p>"
    )
    with pytest.raises(sn.OutputError, match="report of another run"):
        sn.reproduce.liu(small, tmp_path, quick=True, seed=1)
    assert "auc" in sn.reproduce.liu(small, tmp_path, quick=True).tables["results"]
