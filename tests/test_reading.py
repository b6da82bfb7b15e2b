"""Files and frames as users have them, read into the same data."""

import bz2
import contextlib
import csv
import gzip
import io
import json
import zipfile

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import from_rows, pairs

import simnet as sn

ROWS = [
    (1, 10, 5, 1_600_000_000),
    (1, 20, 1, 1_600_000_100),
    (2, 10, 3.5, 1_600_000_200),
    (3, 30, 4, 1_600_000_300),
]
NAMES = ["user", "item", "rating", "timestamp"]
FRAME = pd.DataFrame(ROWS, columns=NAMES)


def lines(delimiter=",", header=NAMES, end="\n"):
    return "".join(
        delimiter.join(map(str, row)) + end for row in ([header] if header else []) + ROWS
    )


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(sheets, **options):
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer) as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False, **options)
    return buffer.getvalue()


FILES = {
    **{f"by {mark!r}": lines(mark) for mark in (",", "\t", ";", "|", "::", " ", "   ", ", ")},
    **{f"bare, by {mark!r}": lines(mark, None) for mark in (",", "\t", ";", "|", "::", " ")},
    **{name: lines().encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-32")},
    "crlf": lines(end="\r\n"),
    "cr": lines(end="\r"),
    "blank rows": "\n\n" + lines(end="\n\n") + ",,,\n  \n",
    "title": "Ratings, exported today\nby user, for all\n\n" + lines(),
    "padded title": "My ratings,,,\n,,,\n" + lines(),
    "title and no header": "My ratings\n" + lines("\t", None),
    "comments": "# user item rating\n# made by a script\n" + lines("\t", None),
    "pasted": f"```csv\n{lines()}```\n",
    "excel's hint": "sep=;\n" + lines(";"),
    "decimal commas": lines(";").replace(".", ","),
    "bare decimal commas": lines(";", None).replace(".", ","),
    "quotes": FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "padded quotes": FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL).replace(",", ", "),
    "trailing delimiter": lines(end=",\n"),
    "trailing delimiter below": ",".join(NAMES) + "\n" + lines(header=None, end=",\n"),
    "index column": FRAME.to_csv(),
    "other names": lines(header=["Customer ID", "MOVIE_ID", "Stars", "Date"]),
    "unknown names": lines(header=["who", "what", "howmuch", "timestamp"]),
    "other order": FRAME.iloc[:, ::-1].to_csv(index=False),
    "recbole": lines("\t", ["user_id:token", "item_id:token", "rating:float", "timestamp:float"]),
    "iso dates": FRAME.assign(timestamp=pd.to_datetime(FRAME["timestamp"], unit="s")).to_csv(
        index=False
    ),
    "total row": lines() + "Total,70,13.5,\n",
    "ids as floats": FRAME.astype({"user": float}).to_csv(index=False),
    "grouped numbers": FRAME.assign(timestamp=FRAME["timestamp"].map("{:,}".format)).to_csv(
        sep="\t", header=False, index=False
    ),
    "gzip": gzip.compress(lines().encode()),
    "bzip2": bz2.compress(lines().encode()),
    "zip": zipped({"any.txt": lines(), "README": "Hello", "__MACOSX/._any.txt": "x"}),
    "parquet": FRAME.to_parquet(),
    "json lines": FRAME.to_json(orient="records", lines=True),
    "json": FRAME.to_json(orient="records", indent=2),
    "workbook": workbook(
        {"About": pd.DataFrame({"note": ["hi"]}), "Data": FRAME}, startrow=2, startcol=1
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_every_form_gives_the_same_data(read, name):
    expected = from_rows(ROWS).to_frame(low_ratings=True)
    pd.testing.assert_frame_equal(read(FILES[name]).to_frame(low_ratings=True), expected)


@pytest.mark.parametrize(
    ("encoding", "titles"),
    [
        ("cp1252", ["Amélie", "Crème brûlée"]),
        ("cp1251", ["Война и мир", "Преступление и наказание"]),
        ("shift_jis", ["となりのトトロ", "千と千尋の神隠し"]),
    ],
)
def test_usual_encodings(read, encoding, titles):
    content = ("user,item\n" + "".join(f"a,{title}\n" for title in titles)).encode(encoding)
    assert list(read(content).items) == titles == list(read(content, encoding=encoding).items)


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        pa.Table.from_pandas,
        lambda f: f.set_index("user"),
        lambda f: f.astype({"user": "category", "item": float}),
    ],
)
def test_other_frames_read_as_pandas_does(convert):
    assert sn.Interactions.from_frame(convert(FRAME)).to_frame().equals(from_rows(ROWS).to_frame())


def test_movielens_archives_bring_their_titles(read):
    content = zipped(
        {
            "ml/ratings.dat": lines("::", None),
            "ml/users.dat": "1::F",
            "ml/movies.dat": '10::"Ten", A: B (1995)::X|Y\n20::B::Z\n',
        }
    )
    assert read(content, "ml.zip").labels.tolist() == ['"Ten", A: B (1995)', "B", "30"]


def test_netflix_blocks_as_a_file_and_as_a_folder(read, tmp_path):
    blocks = ["1:\n7,5,2005-09-06\n8,1,2005-09-07\n", "24:\n7,3,2005-01-02\n"]
    (tmp_path / "set").mkdir()
    for number, block in enumerate(blocks):
        (tmp_path / "set" / f"mv_{number:07}.txt").write_text(block)
    (tmp_path / "set" / "movie_titles.csv").write_text("1,2003,One, Two\n24,NULL,Three\n")
    folder = sn.read_interactions(tmp_path / "set")
    assert pairs(folder) == pairs(read("".join(blocks))) == {(7, 1), (7, 24)}
    assert folder.labels.tolist() == ["One, Two", "Three"]
    with pytest.raises(sn.InputError, match="line 5"):
        read("".join(blocks).replace("7,3", "7,x"))


@pytest.mark.parametrize(
    ("content", "format", "expected"),
    [
        ("0 5 6 7\n1 5\n2 6 7\n", "adjacency", {(0, 5), (0, 6), (0, 7), (1, 5), (2, 6), (2, 7)}),
        ("0 1 2 3\n1 2 3 4\n", "adjacency", {(0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (1, 4)}),
        ("0 15 26\n1 15 37\n", "adjacency", {(0, 15), (0, 26), (1, 15), (1, 37)}),
        ("0 1 2\n1 2 3\n2 1 3\n", "adjacency", {(0, 1), (0, 2), (1, 2), (1, 3), (2, 1), (2, 3)}),
        ("user,Alien,Brazil\na,5,1\nb,,4\n", "wide", {("a", "Alien"), ("b", "Brazil")}),
        ("user,10,20\n1,5,1\n2,0,4\n", "wide", {(1, 10), (2, 20)}),
        (",10,20\n1,5,1\n2,0,4\n", "wide", {(1, 10), (2, 20)}),
        (",a,b,c,d\nu,1,0,0,0\nv,0,0,1,1\n", "wide", {("u", "a"), ("v", "c"), ("v", "d")}),
    ],
)
def test_other_shapes_are_read_when_named_and_never_misread(read, content, format, expected):
    assert pairs(read(content, format=format)) == expected
    with pytest.raises(sn.InputError, match=f"format='{format}'"):
        read(content)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("user,item\n", "no rows"),
        ("a\nb\n", "one column"),
        (bytes(range(256)) * 9, "not (text|a table)"),
        (gzip.compress(lines().encode())[:-9], "Cannot read"),
        (FRAME.to_parquet()[:-9], "Parquet"),
        (zipped({"a.csv": lines(), "b.csv": lines()}), "a.csv, b.csv"),
        (workbook({"A": FRAME, "B": FRAME}), "sheet="),
        ("Title\n\n" + lines() + "\n4,5\n", "line 9: expected 4 fields and found 2"),
        ("1,2\n" + lines(header=None), "line 1: expected 4"),
        ('user,item,rating\n\n1,"a\nb",5\n', "line 3: an id runs over"),
        ('user,item,note\n1,2,"ok\nfine"\n1,3,"open\n2,3,x\n', "line 4: a quotation mark"),
        (
            "user,item,rating\n1,2,5\n\n1,3,good\n",
            "line 4: expected a rating in column 'rating', found 'good'",
        ),
        ("user,item,rating\n1,2,5\n1,3,\n2,3,NA\n", "no rating in 67% of the rows"),
        ("user,item,rating\n1,2,5\n1,3,inf\n", "line 3"),
        ("user,item\n1,2\nuser,item\n", "line 3: the header is repeated"),
        ('{"user": 1, "item": 2}\n{"user": 1,\n', "line 2"),
        ("user,item,rating\na,x,0\na,y,0\nb,x,9\n", "may mean 'not rated'. Give min_rating"),
        ("user,item,rating\na,x,5\na,y,4\nb,x,55\n", "up to 5, but 1 are as high as 55"),
        ("user,item,rating\n" + "a,x,5\n" * 50 + "b,x,10\n", "up to 5, but 1 are as high as 10"),
        ("user_id,item_id,weekday\n1,2,3\n1,3,5\n", "what column 'weekday' holds"),
        (
            "user,Email,Created at,Lineitem quantity,Thing,Code\n1,a,2024-01-01,1,b,c\n",
            "Give item=",
        ),
        ("user,user_id,item\n1,2,3\n", r"user=.*'user' \(1\), 'user_id' \(2\), 'item'"),
        ("1\t2\t350\n1\t3\t7\n", "rating= for ratings, count="),
        ("user,item,date\n1,2,01/02/2024\n1,3,03/02/2024\n", "dayfirst"),
        ("user,item,date\n1,2,2024-01-01\n1,3,soon\n", "line 3: expected a time"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_bad_input_names_its_cause(read, content, message):
    with pytest.raises(sn.InputError, match=message):
        read(content)


def test_options_settle_what_is_ambiguous(read):
    assert read("1\t2\t350\n1\t3\t7\n", count=2).n_links == 2
    assert read("1\t2\t350\n1\t3\t7\n", min_rating=50).n_links == 1
    assert read(lines(), rating=False).n_links == 4
    assert pairs(read("a,b\nx,y\n", user="b", item="a")) == {("y", "x")}
    assert read('user,item,plays\na,x,"1,234"\n').to_frame()["count"][0] == 1234
    dated = "user,item,rating,date\n1,2,5,01/02/2024\n1,2,1,02/01/2024\n1,3,5,01/01/2024\n"
    assert (read(dated, dayfirst=True).n_links, read(dated, dayfirst=False).n_links) == (2, 1)
    assert read(dated + "1,4,5,31/01/2024\n").n_links == 3


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("user,item,liked\na,x,Yes\na,y,no\n", {("a", "x")}),
        ("user,item,label\na,x,1\na,y,0\n", {("a", "x")}),
        ("user,item,rating\na,x,5 stars\na,y,1 star\n", {("a", "x")}),
        ("user,item,qty\na,x,2\na,y,2\na,y,(1)\na,y,1-\n", {("a", "x")}),
        ("senator,bill\n" + "Lee,S1\nKim,S1\n" * 11, {("Lee", "S1"), ("Kim", "S1")}),
        ("bee,plant\n" + "Apis,Thyme\nApis,Sage\n" * 11, {("Apis", "Thyme"), ("Apis", "Sage")}),
        ("user,item,qty_ordered\na,x,5\na,y,1\n", {("a", "x"), ("a", "y")}),
        (
            "Name,Email,Lineitem quantity,Lineitem sku\n#1,a@b.example,1,T1\n",
            {("a@b.example", "T1")},
        ),
        ("employee,skill\nu1,T1\nu1,T2\nu2,T1\n", {("u1", "T1"), ("u1", "T2"), ("u2", "T1")}),
    ],
)
def test_exports_with_their_own_names(read, content, expected):
    assert pairs(read(content)) == expected


def test_a_wide_column_that_is_no_item_is_named(read):
    with pytest.raises(sn.InputError, match="'Age' goes up to 51"):
        read("who,Age,Up,Jaws\na,51,5,1\nb,30,2,5\n", format="wide")


def test_labels(read, tmp_path):
    (tmp_path / "movies.csv").write_text('movieId,title,genres\n10,"A, The",X\n20,1984,Y\n')
    for labels in (
        tmp_path / "movies.csv",
        pd.read_csv(tmp_path / "movies.csv"),
        {"10": "A, The", 20: 1984},
    ):
        assert read(lines(), labels=labels).labels.tolist() == ["A, The", "1984", "30"]
    with pytest.raises(sn.InputError, match="No label matches"):
        read(lines(), labels={"x": "y"})


IDS = st.text("0179 aNé名,;|\t\"'$<-.", min_size=1, max_size=6).map(str.strip).filter(bool)


@given(
    rows=st.lists(st.tuples(IDS, IDS, st.integers(1, 5)), min_size=1, max_size=25),
    delimiter=st.sampled_from(",;|\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    order=st.permutations(range(3)),
)
def test_whatever_a_csv_writer_writes_is_read_back(read, rows, delimiter, quoting, encoding, order):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows(
        [row[at] for at in order] for row in [NAMES, *rows]
    )
    cut = 0.6 * max(rating for *_, rating in rows) - 1e-9
    got = {(str(user), str(item)) for user, item in pairs(read(text.getvalue().encode(encoding)))}
    assert got == {(user, item) for user, item, rating in rows if rating >= cut}


PIECES = [
    *',;|\t \n\r"\\:#{}[]-.0157a',
    "::",
    "user",
    "item",
    "rating",
    "date",
    "1/2/2020",
    "1e999",
    "é",
    "\x1f",
    json.dumps({"user": [1], "item": 2}),
]


@settings(max_examples=5 * settings().max_examples)
@given(
    start=st.sampled_from(
        ["", "1:\n7,5,2005-09-06\n", *(text for text in FILES.values() if isinstance(text, str))]
    ),
    edits=st.lists(
        st.tuples(st.integers(0, 150), st.integers(0, 3), st.sampled_from(PIECES)), max_size=12
    ),
    format=st.sampled_from(["table", "table", "adjacency", "wide"]),
)
def test_damaged_text_is_read_or_gets_a_clear_error(read, start, edits, format):
    for at, removed, piece in edits:
        start = start[:at] + piece + start[at + removed :]
    with contextlib.suppress(sn.SimnetError):
        data = read(start, format=format)
        assert data.matrix.nnz == data.n_links > 0


@given(
    name=st.sampled_from(["gzip", "zip", "parquet", "workbook", "utf-16"]),
    at=st.floats(0, 0.999),
    byte=st.integers(0, 255),
)
def test_damaged_bytes_are_read_or_get_a_clear_error(read, name, at, byte):
    content = bytearray(FILES[name])
    content[int(at * len(content))] = byte
    with contextlib.suppress(sn.SimnetError):
        assert read(bytes(content)).n_links > 0


def test_a_row_number_is_not_taken_for_the_user(read):
    text = "Loan No,Name,Title\n" + "".join(f"{n},Reader {n % 3},Book {n}\n" for n in range(9))
    with pytest.raises(sn.InputError, match="'Loan No' never repeats"):
        read(text)
    assert len(read(text, user="Name").users) == 3


def test_a_wide_table_from_a_web_form(read):
    text = "Timestamp,Who,Pizza,Sushi\n2024-03-01 10:00,Ann,5,1\n2024-03-02 11:00,Bob,,4\n"
    for options in ({}, {"user": "Who"}):
        data = read(text, format="wide", **options)
        assert pairs(data) == {("Ann", "Pizza"), ("Bob", "Sushi")}
        assert "users in 'Who'; items 'Pizza', 'Sushi'; not used: 'Timestamp'" in data.summary()
    data = read("Pizza,Town,user\n5,Rome,Ann\nn/a,Oslo,Bob\n5,,Total\n", format="wide")
    assert pairs(data) == {("Ann", "Pizza")} and "holds totals" in data.summary()
    assert "Sum" in read("Who,Pizza\nAnn,5\nBob,4\nSum,3\n", format="wide").users


def test_a_no_break_space_splits_no_user(read):
    assert list(read("user,item\nAnn Lee,x\nAnn\xa0Lee,y\n").users) == ["Ann Lee"]


def test_the_summary_shows_what_a_reader_should_check(read):
    summary = read("user,item\nBob,Amélie\nbob,Léon\n".encode("cp1252")).summary()
    assert (
        "as in 'Amélie'" in summary
        and "differ only in case and stay apart: 'Bob', 'bob'" in summary
    )
