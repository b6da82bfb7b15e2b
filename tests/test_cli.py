import io
import shutil
import sys

import pandas as pd
import pytest
from click.testing import CliRunner
from reference import run_python

import simnet as sn
from simnet.cli import main
from simnet.cli.session import in_options
from simnet.evaluation.metrics import METRICS
from simnet.export.tables import aligned


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for source, name in zip(sn.datasets.sample_paths(), ("r.csv", "t.csv"), strict=True):
        shutil.copy(source, name)

    def run(line, status=0):
        result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
        assert result.exit_code == status, result.stderr
        return result

    return run


def table(result):
    return pd.read_csv(io.StringIO(result.stdout))


def test_demo(run, tmp_path):
    assert "Synthetic" in run("demo --out shown").stdout
    assert sn.read_graphml("shown/network.graphml").graph["k"] == 30
    assert len(pd.read_csv("shown/recommendations.csv")) == 4000
    assert {path.suffix for path in (tmp_path / "shown").iterdir()} == {
        ".csv",
        ".png",
        ".graphml",
        ".html",
    }


def test_info_says_which_rule_applied(run):
    assert "a rating of 4 or more" in run("info r.csv --min-rating 4").stdout
    assert "every row is a link" in run("info r.csv --rating-column none").stdout
    assert "300 users, 400 items" in run("info r.csv --user-column item --item-column 0").stdout
    assert "50 users" in run("info r.csv --sample-users 50").stdout


def test_recommend_and_explain_equal_python(run, sample):
    result = run("recommend r.csv --labels t.csv --user 42 --user 7 -n 3 --method rwnn --set k=20")
    model = sn.method("rwnn", k=20).fit(sample)
    pd.testing.assert_frame_equal(table(result), model.recommend([42, 7], n=3))
    assert "11,910 rows: 10,063 links" in result.stderr
    parts = table(run("explain r.csv --user 42 --item 31 --method rwnn --set k=20"))
    assert parts["contribution"].sum() == pytest.approx(model.scores(42)[31].item())
    default = sn.method().fit(sample)
    assert table(run("recommend r.csv --history 1 --history 7"))["item"].equals(
        default.recommend_for([1, 7])["item"]
    )
    run("recommend r.csv --parts lists")
    assert pd.read_parquet("lists")["item"].equals(default.recommend()["item"])


def test_commands_take_a_saved_model_and_an_edited_network(run, sample):
    graph = sn.user_network(sample, k=3)
    sn.write_graphml(graph, "edited.graphml")
    run("fit r.csv --labels t.csv --method usnn --network edited.graphml -o m.simnet")
    pd.testing.assert_frame_equal(
        table(run("recommend m.simnet")), sn.Vote().fit(sample, graph).recommend()
    )
    assert "model: <usnn" in run("info m.simnet").stdout
    assert set(table(run("explain m.simnet --user 1 --item 1"))["via"]) <= set(graph[1])
    run("network m.simnet -o again.graphml")
    assert set(sn.read_graphml("again.graphml").edges) == set(graph.edges)
    run("draw m.simnet --user 1 -o u.html")
    assert "may have seen the test links" in run("evaluate m.simnet", 2).stderr
    assert table(run("evaluate m.simnet --method popular --folds 2"))["method"].tolist() == [
        "popular"
    ]


def test_network_and_draw(run, sample, tmp_path):
    run("network r.csv --similarity jaccard -k 5 --power 2 --layout -o n.graphml")
    assert dict(sn.read_graphml("n.graphml")[1]) == dict(
        sn.user_network(sample, "jaccard", k=5, power=2)[1]
    )
    run("network r.csv --user 1 -k 4 -o part.csv")
    assert pd.read_csv("part.csv")["source"].nunique() <= 5
    run("network r.csv --items -o items.gexf")
    for suffix, start in {
        "png": b"\x89PNG",
        "svg": b"<?xml",
        "pdf": b"%PDF",
        "html": b"<!doctype",
    }.items():
        run(f"draw r.csv --user 42 -k 8 -o u.{suffix}")
        assert (tmp_path / f"u.{suffix}").read_bytes().startswith(start)


def test_evaluate_gives_one_row_a_method(run, sample):
    got = table(run("evaluate r.csv --folds 3 --method usnn --method popular --set k=9 --seed 1"))
    expected = sn.summarize(sn.cross_validate([sn.method("usnn", k=9), "popular"], sample, 3, 1))
    assert list(got.columns[: len(METRICS) + 1]) == ["method", *METRICS]
    pd.testing.assert_frame_equal(got, expected.drop(columns="n"))
    for way in ("--holdout 0.2", "--by-time 0.2", "--leave-last 1"):
        assert list(table(run(f"evaluate r.csv {way} --method balanced -n 5 -n 10"))["n"]) == [
            5,
            10,
        ]


def test_a_test_file_uses_the_training_files_rule(run, tmp_path):
    (tmp_path / "test.csv").write_text("user,item,rating\n1,299,3\n2,299,2\n")
    result = run("evaluate r.csv --test test.csv --method popular")
    assert "2 rows: 1 links" in result.stderr and list(table(result).columns) == [
        "method",
        *METRICS,
    ]


def test_sweep_and_tune(run, tmp_path):
    swept = table(
        run("sweep r.csv --method mcf --parameter lam --values -1:0:0.5 --folds 2 --plot s.svg")
    )
    assert swept["lam"].tolist() == [-1, -0.5, 0] and (tmp_path / "s.svg").exists()
    trials = table(run("tune r.csv --method ease --trials 3 --save best.simnet"))
    assert sn.load("best.simnet").penalty == trials["penalty"][0]


def test_formulas_are_neutralised_with_a_note(run, tmp_path):
    (tmp_path / "f.csv").write_text("user,item\na,x\nb,x\nb,=1+1\n")
    safe = run("recommend f.csv --user a")
    assert table(safe)["item"][0] == "'=1+1" and "give --raw" in safe.stderr
    assert table(run("recommend f.csv --user a --raw"))["item"][0] == "=1+1"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("info missing.csv", "No such file"),
        ("info r.csv --user-column who", "--user-column 'who' does not name"),
        ("info r.csv --min-rating 9", "--min-rating 9: the highest is 5"),
        ("info r.csv --threads 0", "threads must be"),
        ("recommend r.csv --user 0", "Unknown user '0'"),
        ("recommend r.csv --method best", "Choose from: balanced"),
        ("recommend r.csv --set k", "KEY=VALUE"),
        ("recommend r.csv --set k=nan", "k must be"),
        ("recommend r.csv -n -1", "n must be"),
        ("recommend r.csv -o r.csv", "is an input"),
        ("recommend r.csv --labels t.csv -o ./t.csv", "is an input"),
        ("recommend r.csv -o no/where.csv", "folder does not exist"),
        ("fit r.csv -o r.csv", "is an input"),
        ("evaluate r.csv --test t.csv -o t.csv", "is an input"),
        ("evaluate r.csv --folds 3 --leave-last 1", "one way to split"),
        ("evaluate r.csv --folds 99999", "99,999 folds"),
        ("evaluate r.csv --method svd --set k=3", "Choose from: rank"),
        ("network r.csv -o n.txt", ".graphml, .gexf, .csv"),
        ("network r.csv --threshold 2 -o n.graphml", "ranges from 0 to"),
        ("sweep r.csv --parameter k --values 1:2", "FIRST:LAST:STEP"),
        ("explain r.csv --item 1", "Give --user"),
        ("reproduce liu r.csv --out r.csv/x", "Cannot write"),
    ],
)
def test_a_mistake_gives_a_message_and_status_2(run, tmp_path, line, message):
    before = (tmp_path / "r.csv").read_bytes()
    result = run(line, 2)
    assert (
        message in result.stderr
        and not result.stdout
        and (tmp_path / "r.csv").read_bytes() == before
    )


def test_a_link_to_the_input_is_not_overwritten(run, tmp_path):
    (tmp_path / "link.csv").symlink_to("r.csv")
    assert "is an input" in run("recommend r.csv -o link.csv", 2).stderr


def test_a_terminal_gets_aligned_text_without_control_characters():
    shown = aligned(pd.DataFrame({"label": ["a\x1b[2Jb", "c"], "score": [0.123456, 10.0]}))
    assert shown.splitlines() == ["label    score", "a [2Jb  0.1235", "c           10"]


def test_help_and_import_load_nothing_heavy():
    code = """
        import sys, simnet.cli
        for line in ([], *([name] for name in simnet.cli.main.commands)):
            simnet.cli.main([*line, "--help"], standalone_mode=False)
        print(sorted({"numpy", "pandas", "networkx", "numba", "matplotlib"} & set(sys.modules)))
    """
    assert run_python(code).stdout.endswith("[]\n")


def test_a_saved_model_reads_a_test_file_as_its_own_was_read(run):
    frame = pd.read_csv("r.csv")[["item", "user"]].set_axis(["b", "a"], axis=1)
    frame[::2].to_csv("train.csv", index=False)
    frame[1::2].to_csv("test.csv", index=False)
    frame[1::2].set_axis(["d", "c"], axis=1).to_csv("renamed.csv", index=False)
    columns = "--user-column a --item-column b"
    expected = run(f"evaluate train.csv --test test.csv {columns}").stdout
    run(f"fit train.csv {columns} -o m.simnet")
    assert run("evaluate m.simnet --test test.csv").stdout == expected
    other = "--user-column c --item-column d"
    assert run(f"evaluate m.simnet --test renamed.csv {other}").stdout == expected


@pytest.mark.parametrize("encoding", ["cp1252", "ascii", "shift_jis"])
def test_redirected_output_is_utf8_whatever_the_system_uses(tmp_path, encoding):
    path = tmp_path / "оценки.csv"
    path.write_text("зритель,фильм\nа,Ёж\nб,Ёж\nб,😀\n", encoding="utf-8")
    columns = ["--user-column", "зритель", "--item-column", "фильм"]
    for line, on_stdout, on_stderr in (
        (["info", path], "зритель", ""),
        (["recommend", path, "--user", "а", "--method", "popular"], "😀", "оценки.csv"),
    ):
        result = CliRunner(charset=encoding).invoke(main, [*map(str, line), *columns])
        assert result.exit_code == 0
        assert on_stdout in result.stdout_bytes.decode()
        assert on_stderr in result.stderr_bytes.decode()


def test_a_terminal_shows_an_escape_for_what_it_cannot_encode(tmp_path, monkeypatch):
    class Terminal(io.BytesIO):
        def isatty(self):
            return True

    path = tmp_path / "ratings.csv"
    path.write_text("user,item\na,x\nb,x\nb,éЖ\n", encoding="utf-8")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(Terminal(), "cp1252"))
    main(["recommend", str(path), "--user", "a", "--method", "popular"], standalone_mode=False)
    assert "é\\u0416" in sys.stdout.buffer.getvalue().decode("cp1252")


@pytest.mark.skipif(sys.platform != "linux", reason="uses /dev/full")
def test_printing_to_a_full_disk_gives_a_message():
    code = """
        import os; os.dup2(os.open("/dev/full", os.O_WRONLY), 1)
        from simnet.cli import main; main()
    """
    done = run_python(code, "info", sn.datasets.sample_paths()[0], check=False)
    assert done.returncode == 2
    assert done.stderr == "Error: Cannot write the output: No space left on device.\n"


def test_an_input_is_not_overwritten_under_another_name(run, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    assert "is an input" in run("recommend r.csv --output=~/r.csv", 2).stderr
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder" / "ratings.csv").hardlink_to("r.csv")
    assert "is an input" in run("recommend folder -o r.csv", 2).stderr
    pd.read_csv("r.csv").to_parquet("set", partition_cols="rating", basename_template="{i}.parquet")
    assert "is an input" in run("recommend set -o set/rating=5/0.parquet", 2).stderr


def test_keywords_in_messages_become_options():
    message = "Give where={'event type': ['buy', 'rate']}, transpose=True or format='wide'."
    assert in_options(message) == (
        "Give --where 'event type=buy' --where 'event type=rate', --transpose or --format 'wide'."
    )
