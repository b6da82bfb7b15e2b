"""Tables as files."""

import json
import shutil
import subprocess

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import html

import simnet as sn

AWKWARD = [
    "[REC] (2007)",
    "*batteries not included",
    " [after a space]",
    "\n*",
    r"\input{x} 5% & $ # _ ~ ^",
    "a|b \"c\" <d> -- ``e'' !` ,,",
    "one\n\ntwo\x00",
    "Amélie ± 1",
]


def test_formulas_are_neutralised_in_csv_and_exact_elsewhere(tmp_path):
    texts = ["=1+1", "+cmd", "-2+3", "@x", "\t=x", " =x", "-7", "a=b", "one\rtwo"]
    table = pd.DataFrame({"label": texts, "score": -1 / 3})
    with pytest.warns(sn.SimnetWarning, match="6 cells"):
        sn.write_table(table, tmp_path / "safe.csv")
    safe = pd.read_csv(tmp_path / "safe.csv")
    assert (
        safe["label"].tolist() == [f"'{text}" for text in texts[:6]] + texts[6:]
        and (safe["score"] < 0).all()
    )
    sn.write_table(table, tmp_path / "raw.csv", raw=True)
    for suffix in ("json", "jsonl", "parquet"):
        sn.write_table(table, tmp_path / f"t.{suffix}")
    records = table.to_dict("records")
    assert pd.read_csv(tmp_path / "raw.csv")["label"].tolist() == texts
    assert pd.read_parquet(tmp_path / "t.parquet").to_dict("records") == records
    assert json.loads((tmp_path / "t.json").read_text()) == records
    assert list(map(json.loads, (tmp_path / "t.jsonl").read_text().splitlines())) == records


def test_latex_keeps_text_as_text():
    assert r"\textbackslash{}input\{x\} 5\% \& \$ & 0.1235" in sn.to_latex(
        pd.DataFrame({"a": [r"\input{x} 5% & $"], "b": [0.123456]})
    )


def test_parts_hold_the_same_lists(sample, tmp_path, monkeypatch):
    monkeypatch.setattr("simnet.export.parts._ROWS_PER_PART", 500)
    model = sn.method("rwnn").fit(sample)
    sn.write_recommendations(model, tmp_path / "lists", n=5)
    assert len(list((tmp_path / "lists").iterdir())) == 4
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "lists"), model.recommend(n=5))
    with pytest.raises(sn.OutputError, match="already holds files"):
        sn.write_recommendations(model, tmp_path / "lists")


def test_no_latex_row_starts_like_an_argument():
    lines = sn.to_latex(pd.DataFrame({"[title]": AWKWARD, "n": 1})).splitlines()
    assert len(lines) == len(AWKWARD) + 6
    assert not any(line.lstrip().startswith(("[", "*")) for line in lines)
    assert r"{}[REC] (2007) & 1 \\" in lines and r"{}*batteries not included & 1 \\" in lines


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles(tmp_path):
    numbers = [-1.5, 1e-30, -2e20, np.inf, -np.inf, np.nan, 0.0, 0.25]
    table = pd.DataFrame({"[title]": AWKWARD, "ndcg": numbers, "ndcg_std": 0.01, "mark": "***"})
    sn.write_table(table, tmp_path / "table.tex")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{table}\end{document}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout


def test_a_table_for_a_paper_has_chosen_columns_and_the_best_in_bold():
    table = pd.DataFrame(
        {
            "method": ["rwnn", "svd", "rwnn", "svd"],
            "n": [5, 5, 9, 9],
            "ranking_score": [0.2, 0.1, 0.2, np.nan],
            "ndcg": [0.351, 0.349, 0.4, 0.5],
            "ndcg_low": 0.3,
            "ndcg_high": 0.6,
            "seconds": [1, 2, 4, 3],
        }
    )
    names = {"rwnn": "Walk & vote", "seconds": "Time"}
    chosen = ["ndcg", "ranking_score", "seconds"]
    latex = sn.to_latex(table, columns=chosen, names=names, decimals=2, better={"seconds": "lower"})
    assert latex.splitlines()[2:8] == [
        r"Method & n & nDCG & Ranking score & Time \\",
        r"\midrule",
        r"Walk \& vote & 5 & \textbf{0.35} [0.30, 0.60] & 0.20 & \textbf{1} \\",
        r"svd & 5 & \textbf{0.35} [0.30, 0.60] & \textbf{0.10} & 2 \\",
        r"Walk \& vote & 9 & 0.40 [0.30, 0.60] & 0.20 & 4 \\",
        r"svd & 9 & \textbf{0.50} [0.30, 0.60] &  & \textbf{3} \\",
    ]
    assert r"Method & Ranking score & nDCG@5 & Seconds \\" in sn.to_latex(table[:2])
    assert "textbf" not in sn.to_latex(table, bold=False)
    with pytest.raises(sn.ParameterError, match="Unknown column 'map'"):
        sn.to_latex(table, columns=["map"])


def test_a_column_has_even_decimals():
    table = pd.DataFrame(
        {"a": [0.0844, 0.1], "a_std": [4e-4, 0], "b": [49.61, 102.5], "c": [1.0, 0.5]}
    )
    table["p"] = [-0.51234, 1e-30]
    assert sn.to_latex(table).splitlines()[4:6] == [
        r"0.0844 $\pm$ 0.0004 & 49.61 & 1.0 & $-$0.5123 \\",
        r"0.1000 $\pm$ 0.0000 & 102.50 & 0.5 & 1.0$\times 10^{-30}$ \\",
    ]


@given(
    st.lists(
        st.tuples(
            st.integers(-(2**63), 2**63 - 1), st.floats(), st.none() | st.text(), st.booleans()
        ),
        max_size=7,
    )
)
def test_json_equals_pythons_own(tmp_path, monkeypatch, rows):
    monkeypatch.setattr("simnet.export.records._ROWS_PER_BLOCK", 3)
    names = ["id", "score", 'the "label"', "hit"]
    expected = [
        dict(zip(names, (id_, score if np.isfinite(score) else None, *rest), strict=True))
        for id_, score, *rest in rows
    ]
    table = pd.DataFrame(rows, columns=names)
    for each in (table, table.astype({names[2]: object}), table.astype({names[2]: "category"})):
        sn.write_table(each, tmp_path / "t.json")
        sn.write_table(each, tmp_path / "t.jsonl")
        lines = (tmp_path / "t.jsonl").read_bytes().splitlines()
        # As text, 1.0 differs from 1, and -0.0 from 0.0.
        assert repr(json.loads((tmp_path / "t.json").read_bytes())) == repr(expected)
        assert repr(list(map(json.loads, lines))) == repr(expected)


def test_json_holds_dates_lists_and_gaps(tmp_path):
    table = pd.DataFrame(
        {
            "day": pd.to_datetime(["2020-01-02", None]),
            "moment": pd.to_datetime(["2020-01-02 03:04:05.5", None], utc=True),
            "count": pd.array([2**62 + 1, None], "Int64"),
            "mixed": [[np.int64(1), np.nan], {"a": np.float32(0.5)}],
            "half": pd.Series(["\ud800", None], dtype=object),
        }
    )
    sn.write_table(table, tmp_path / "t.json")
    assert json.loads((tmp_path / "t.json").read_text()) == [
        {
            "day": "2020-01-02 00:00:00",
            "moment": "2020-01-02 03:04:05.500000+00:00",
            "count": 2**62 + 1,
            "mixed": [1, None],
            "half": "\ud800",
        },
        {"day": None, "moment": None, "count": None, "mixed": {"a": 0.5}, "half": None},
    ]


def test_a_workbook_keeps_text_and_ids_as_they_are(tmp_path):
    texts = [
        "007",
        "=1+1",
        "{=A1}",
        "mailto:a",
        "<r><t>x</t></r>",
        "_x0041_",
        " 1/2 ",
        "a\nb",
        "名",
    ]
    table = pd.DataFrame({"=label": texts, "item": 9780306406157, "user": 7, "score": 0.125})
    table.loc[1, ["user"]] = 2**62 + 1
    table.loc[1, ["score"]] = np.nan
    table["day"] = pd.Timestamp("2020-01-02 03:04")
    table["zoned"] = pd.Timestamp("2020-01-02", tz="UTC")
    table["tags"] = [["a"]] * len(texts)
    sn.write_table(table, tmp_path / "t.xlsx")
    exact = {"header": None, "dtype": object, "keep_default_na": False, "engine": "calamine"}
    rows = pd.read_excel(tmp_path / "t.xlsx", **exact).to_numpy().tolist()
    assert [row[0] for row in rows] == ["=label", *texts]
    assert rows[1][1:] == [
        9780306406157,
        "7",
        0.125,
        table["day"][0],
        "2020-01-02 00:00:00+00:00",
        '["a"]',
    ]
    assert rows[2][2:4] == [str(2**62 + 1), ""]
    sheet = openpyxl.load_workbook(tmp_path / "t.xlsx").active
    assert {cell.data_type for cell in sheet["A"]} == {"s"} and sheet["B2"].number_format == "0"
    assert not any(cell.hyperlink for cell in sheet["A"])


def test_excels_limits_lose_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("simnet.export.workbooks._MOST_ROWS", 4)
    table = pd.DataFrame({"user": range(9)})
    sn.write_table(table, tmp_path / "t.xlsx")
    sheets = pd.read_excel(tmp_path / "t.xlsx", sheet_name=None, engine="openpyxl")
    assert len(sheets) == 3 and pd.concat(sheets.values(), ignore_index=True).equals(table)
    for unfit in (pd.DataFrame({"label": ["a" * 32_768]}), pd.DataFrame(np.zeros((1, 16_385)))):
        with pytest.raises(sn.OutputError, match="Excel holds"):
            sn.write_table(unfit, tmp_path / "unfit.xlsx")
    assert [path.name for path in tmp_path.iterdir()] == ["t.xlsx"]


def test_a_page_stands_alone_and_keeps_text_as_text(tmp_path):
    labels = ["<script>alert(1)</script>", "007 & 名 " + "long " * 50]
    table = pd.DataFrame({"<b>": labels, "item": [2**62 + 1, 7], "score": [0.123456, np.nan]})
    sn.write_table(table, tmp_path / "a&b.html")
    page = html.parse(tmp_path / "a&b.html")
    assert [[cell.text_content() for cell in row] for row in page.iter("tr")] == [
        ["<b>", "item", "score"],
        [labels[0], str(2**62 + 1), "0.1235"],
        [labels[1], "7", ""],
    ]
    assert page.findtext(".//title") == "a&b" and not page.xpath("//script|//b|//*[@src or @href]")


@pytest.mark.parametrize("suffix", ["csv", "json", "jsonl", "parquet", "xlsx", "html", "tex"])
def test_every_format_takes_a_table_of_any_shape(tmp_path, suffix):
    table = pd.DataFrame({"user": [1, 1], "score": [0.5, 0.25]})
    shapes = [
        table[:0],
        pd.DataFrame(),
        table["score"],
        table[["score", "score"]],
        table.groupby("user").agg(["min", "max"]),
    ]
    for shape in shapes:
        sn.write_table(shape, tmp_path / f"t.{suffix}")
    if suffix == "json":
        records = json.loads((tmp_path / "t.json").read_text())
        assert records == [{"user": 1, "score min": 0.25, "score max": 0.5}]
    with pytest.raises(sn.InputError, match="Expected a DataFrame"):
        sn.write_table([1], tmp_path / f"t.{suffix}")
