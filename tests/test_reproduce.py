import pandas as pd
import pytest
from lxml import html
from reference import from_rows

import simnet as sn
from simnet.evaluation.experiments import Experiment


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
    sn.reproduce.liu(small.sample_users(50), tmp_path / "run", quick=True)
    assert len(calls) == 11 + 9 + 18  # other data reuses nothing
