"""Tables about users and items: their kinds, and that they go wherever the data goes."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner
from reference import from_rows, pairs

import simnet as sn
from simnet.cli import main
from simnet.interactions.attributes import attribute_kind

DATA = from_rows([(1, 10, 5, 1), (1, 20, 4, 2), (2, 10, 5, 3), (2, 30, 4, 4), (3, 20, 5, 5)])
ITEMS = pd.DataFrame(
    {
        "item": [20, 10, 40],
        "year": [1999, 2004, 2010],
        "price": [1.5, np.nan, 3.25],
        "in stock": [True, False, True],
        "shelf": ["007", "12", None],
        "genres": ["A|B", "B", None],
        "tags": [["x"], ["x", "y"], []],
        "vector": [[0.5, 1.0], [0.25, -2.0], None],
    }
)
KINDS = ["number", "number", "category", "category", "tags", "tags", "vector"]
TYPED = ITEMS.assign(
    size=pd.Categorical(["S", "L", "S"], ["S", "L"], ordered=True),
    added=pd.to_datetime(["2024-01-02", None, "2024-03-04"]),
    small=np.float32([1, 2, 3]),
    nothing=None,
)


def rows_of(table):
    return {key: str(row.tolist()) for key, row in table.astype(object).fillna("").iterrows()}


@pytest.mark.parametrize("form", ["frame", "index", "nameless", "polars", "csv", "parquet", "json"])
def test_every_form_gives_the_same_kinds(form, tmp_path):
    path = tmp_path / "items"
    source = {
        "frame": lambda: ITEMS.iloc[:, ::-1],
        "index": lambda: ITEMS.set_index("item"),
        "nameless": lambda: ITEMS.set_index("item").rename_axis(None),
        "polars": lambda: pl.from_pandas(ITEMS),
        "csv": lambda: ITEMS.rename(columns={"item": "thing"}).to_csv(path) or path,
        "parquet": lambda: ITEMS.to_parquet(path) or path,
        "json": lambda: ITEMS.to_json(path, orient="records") or path,
    }[form]()
    data = DATA.with_attributes(items=source)
    table = data.item_attributes[ITEMS.columns[1:]]
    assert table.index.equals(data.items) and data.user_attributes is None
    assert [attribute_kind(column) for _, column in table.items()] == KINDS
    assert table.loc[20].tolist()[:-1] == [1999, 1.5, True, "007", ["A", "B"], ["x"]]
    assert table.loc[10, "vector"].tolist() == [0.25, -2] and table.loc[30].isna().all()
    assert "1 items have no row, 1 rows match no item" in data.summary()


def test_attributes_go_wherever_the_data_goes(tmp_path):
    data = DATA.with_attributes(users={"age": {1: 30, 2: 40, 3: 50}}, items=TYPED)
    sn.method("popular").fit(data).save(tmp_path / "model.simnet")
    for same in (
        sn.load(tmp_path / "model.simnet").data,
        data.copy(),
        *sn.splits.holdout(data),
        *sn.splits.by_time(data, 0.4),
        *sn.splits.cold_items(data),
        *sn.splits.given(sn.splits.holdout(data).train, sn.splits.holdout(DATA).test),
    ):
        pd.testing.assert_frame_equal(same.item_attributes, data.item_attributes)
        pd.testing.assert_frame_equal(same.user_attributes, data.user_attributes)
    assert (
        data.user_attributes["age"].dtype == np.int64 and data.item_attributes["size"].cat.ordered
    )
    fewer = data.filter(min_user_degree=2)
    assert fewer.user_attributes["age"].to_dict() == {1: 30, 2: 40}
    assert "0 users have no row, 0 rows match no user" in fewer.summary()
    extended = data.extend(from_rows([("guest", 40, 5, 9)]))
    assert extended.item_attributes.loc[40, "year"] == 2010
    assert extended.user_attributes["age"].dropna().to_dict() == {"1": 30, "2": 40, "3": 50}


def test_edits_to_a_table_change_nothing():
    given = TYPED.assign(tags=[["x"], ["y"], []], vector=list(np.ones((3, 2))))
    data = DATA.with_attributes(items=given)
    before = rows_of(data.item_attributes)
    for table in (given.set_index("item"), data.item_attributes):
        table.loc[20, "tags"].append("z")
        table.loc[20, "vector"][0] = 9
    for table in (given, data.item_attributes):
        table.iloc[0] = table.iloc[1]
    assert rows_of(data.item_attributes) == before


def test_ids_with_no_link_can_join():
    titled = DATA.with_labels({10: "Ten"})
    data = titled.with_attributes(items=ITEMS.assign(title=list("abc")), add_items=True)
    assert data.item_degrees[40] == 0 and pairs(data) == pairs(DATA)
    assert data.labels[[10, 40]].tolist() == ["Ten", "c"]
    newest = pd.DataFrame({"item": [5], "genres": ["C"], "year": [2025]})
    data = data.with_attributes(items=newest, add_items=True)
    assert data.item_attributes["genres"].tolist() == [["C"], ["B"], ["A", "B"], None, None]
    assert data.item_attributes["year"].dropna().tolist() == [2025, 2004, 1999, 2010]
    data = DATA.with_attributes({"age": {1: 30, "guest": 20}}, add_users=True)
    assert data.user_degrees.to_dict() == {"1": 2, "2": 2, "3": 1, "guest": 0}


def test_whole_numbers_under_a_code_name_are_categories():
    table = DATA.with_attributes(items={"brand_id": {10: 7, 20: 12}}).item_attributes
    assert table["brand_id"].dropna().tolist() == ["7", "12"]


def test_a_row_for_each_tag_gives_tag_lists():
    tags = pd.DataFrame({"item": [10, 10, 20, 10], "tag": ["a", "b", "a", "a"]})
    assert DATA.with_attributes(items=tags).item_attributes["tag"][:2].tolist() == [
        ["a", "b"],
        ["a"],
    ]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pd.DataFrame({"item": [7], "year": [1]}), "No row of the item attributes matches"),
        (pd.DataFrame({"item": [10, 10], "year": [1, 2]}), "item 10 has several rows"),
        (pd.DataFrame({"item": [10]}), "others with attributes"),
        ([1, 2], "Expected a pandas"),
    ],
)
def test_a_bad_table_names_its_cause(table, message):
    with pytest.raises(sn.InputError, match=message):
        DATA.with_attributes(items=table)


def test_the_command_line_takes_attributes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    DATA.to_frame().to_csv("ratings.csv", index=False)
    ITEMS.to_csv("items.csv", index=False)
    (tmp_path / "u.user").write_text("1|24|M|writer|05711\n2|53|F|other|94043\n")
    options = "--user-attributes u.user --item-attributes items.csv --add-items"
    output = CliRunner().invoke(main, ["info", "ratings.csv", *options.split()]).output
    assert (
        "4 items" in output and "user attributes: age, gender, occupation, zip; 1 users" in output
    )


def test_published_tables(real):
    small = sn.read_interactions(real / "ml-100k").with_attributes(
        real / "ml-100k" / "u.user", real / "ml-100k" / "u.item"
    )
    assert small.user_attributes.loc[1].tolist() == [24, "M", "technician", "85711"]
    assert small.item_attributes.loc[1, "genres"] == ["Animation", "Children's", "Comedy"]
    films = small.with_attributes(items=real / "ml-1m" / "movies.dat").item_attributes
    assert films.loc[2, "genres"] == ["Adventure", "Children's", "Fantasy"]


def test_the_made_up_shop_has_its_patterns():
    orders = sn.synthetic.shop()
    assert orders.equals(sn.synthetic.shop()) and orders["date"].is_monotonic_increasing
    bought = orders[orders["quantity"] > 0]
    assert len(bought) == 20_000 < len(orders)
    assert bought.duplicated(["user", "item"]).mean() > 0.3
    assert (bought.groupby("user")["item"].diff() == 6).mean() > 0.2
    sales = pd.crosstab(bought["item"], bought["date"].dt.month).corr()
    assert sales.loc[11, 12] > sales.loc[5, 12] + 0.3
    products = sn.synthetic.products()
    data = sn.Interactions.from_frame(orders, labels=products).with_attributes(items=products)
    assert data.labels.is_unique and data.item_attributes.loc[1, "tags"] == ["red", "teapot"]
