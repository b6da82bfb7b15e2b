"""Slips that real exports have: mistyped years, overlapping days, lost zeros, headers of words."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import simnet as sn
from simnet.cli import main
from simnet.errors import InputError, ParameterError, SimnetWarning
from simnet.interactions.dates import last_usual_time


@pytest.fixture(scope="module")
def orders():
    return sn.synthetic.shop()


@pytest.fixture(scope="module")
def shop(orders):
    return sn.Interactions.from_frame(orders)


@pytest.fixture(scope="module")
def model(shop):
    return sn.method().fit(shop)


def with_date(orders, date):
    return orders.assign(date=orders["date"].mask(orders.index == 5000, pd.Timestamp(date)))


@pytest.mark.parametrize("name", ["balanced", "trending", "buy_again"])
def test_a_mistyped_year_counts_as_the_last_day(orders, name):
    typo, mended = (
        sn.method(name).fit(sn.Interactions.from_frame(with_date(orders, date)))
        for date in ("2204-03-01", orders["date"].max())
    )
    pd.testing.assert_frame_equal(typo.recommend(keep_seen=True), mended.recommend(keep_seen=True))


@pytest.mark.parametrize(
    ("times", "last"),
    [
        ([*range(1000), 5000, 90_000, np.nan], 999),
        ([*range(1000), 1100], 1100),  # a holiday
        ([*range(1000), *range(5000, 5050)], 5049),  # a new season
        ([2022] * 500 + [2023] * 500 + [2024], 2024),
        ([1, 2, 900], 900),
        ([np.nan], np.nan),
    ],
)
def test_only_a_few_times_after_a_long_gap_are_strays(times, last):
    np.testing.assert_equal(last_usual_time(np.array(times, float)), last)


def test_info_shows_the_dates(orders, tmp_path):
    messy = with_date(orders, "2204-03-01")
    messy.loc[[7, 8], "date"] = pd.NaT
    messy.to_csv(tmp_path / "orders.csv", index=False)
    shown = CliRunner().invoke(main, ["info", str(tmp_path / "orders.csv")]).output
    assert "dates: 2024-01-01 to 2024-12-30; 2 blank; 1 far later, up to 2204-03-01" in shown


def test_an_overlapping_export_is_noticed(orders):
    earlier = sn.Interactions.from_frame(orders[:-500])
    earlier.extend(orders[-500:])  # a warning would be an error here
    with pytest.warns(SimnetWarning, match="repeat 100 that the data has"):
        earlier.extend(orders[-600:])


def test_lost_leading_zeros_are_noticed(orders):
    padded = orders.assign(item=orders["item"].map("{:05d}".format))
    with pytest.warns(SimnetWarning, match="item ids, such as '.*', differ .* leading zeros"):
        sn.Interactions.from_frame(padded[:-500]).extend(orders[-500:])


def test_unclear_dates_in_new_rows_get_advice_that_can_be_followed(shop, orders):
    with pytest.raises(InputError, match="Give dayfirst=True or dayfirst=False"):
        shop.extend(orders[:3].assign(date="01/02/2025"))
    longer = shop.extend(orders[:3].assign(date="01/02/2025"), dayfirst=False)
    assert longer.to_frame(events=True)["timestamp"].max() == pd.Timestamp("2025-01-02")


def test_an_empty_test_period_is_shown(shop):
    with pytest.raises(ParameterError, match=r"test period is .* to 2024-11-01 00:00:14"):
        sn.splits.by_time(shop, at="2024-11-01", window=14)


def test_a_users_events_give_a_newcomer_the_same_list(shop, model):
    newcomer = model.recommend_for(shop.history(42, events=True), keep_seen=True)
    own = model.recommend(42, keep_seen=True)
    assert newcomer["item"].tolist() == own["item"].tolist()
    repeats = own["source"] == "repeat"
    assert repeats.any()
    np.testing.assert_allclose(newcomer["score"][repeats], own["score"][repeats], rtol=1e-5)


@pytest.mark.parametrize("shape", [dict, pd.Series])
def test_a_historys_dates_may_be_text(model, shape):
    written = {3: "2024-12-01", 9: "2024-01-02"}
    dated = {item: pd.Timestamp(date) for item, date in written.items()}
    pd.testing.assert_frame_equal(model.recommend_for(shape(written)), model.recommend_for(dated))


@pytest.fixture
def senate():
    rows = {"senator": ["Ames", "Bell", "Cole", "Dunn"], "bill": ["a", "a", "b", "b"]}
    return sn.Interactions.from_frame(pd.DataFrame(rows), user="senator", item="bill")


@pytest.mark.parametrize(
    ("header", "name"),
    [("senator,party\n", "party"), ("who,party\n", "party"), ("", "column_1")],
)
def test_attributes_that_are_all_words_keep_their_header(senate, tmp_path, header, name):
    (tmp_path / "party.csv").write_text(header + "Ames,I\nBell,R\nCole,D\nDunn,R\n")
    table = senate.with_attributes(users=tmp_path / "party.csv").user_attributes
    assert table[name].tolist() == ["I", "R", "D", "R"]


def test_numbered_categories_have_no_size(senate):
    table = pd.DataFrame({"bill": ["a", "b"], "category": [4, 17]})
    assert senate.with_attributes(items=table).item_attributes["category"].tolist() == ["4", "17"]


def test_the_attribute_that_differs_is_named(senate):
    table = pd.DataFrame({"senator": "Ames", "party": "D", "term": [1, 2]})
    with pytest.raises(InputError, match="differ in 'term'\\."):
        senate.with_attributes(users=table)


def test_a_graph_from_graphml_gives_the_same_findings(shop, tmp_path):
    products = sn.synthetic.products()
    products["added"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(products["item"] % 6, "D")
    graph = sn.item_network(shop.with_attributes(items=products), k=5)
    sn.write_graphml(graph, tmp_path / "items.graphml", layout=True)
    before, after = (
        sn.analysis.assortativity_table(each, shuffles=19)
        for each in (graph, sn.read_graphml(tmp_path / "items.graphml"))
    )
    assert {"tags", "added"} <= set(before["attribute"])
    pd.testing.assert_frame_equal(before, after)


def test_a_stock_list_may_be_saved_by_a_spreadsheet(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.save("model.simnet")
    stock = pd.DataFrame({"Product ID": [3, 9]})
    stock.to_excel("stock.xlsx", index=False)
    stock.to_csv("stock.txt", index=False, encoding="utf-16")
    stock.assign(left=[4, 0]).to_csv("levels.csv", index=False, sep=";")

    def run(name):
        return CliRunner().invoke(main, f"recommend model.simnet --user 42 --stock {name}")

    for name in ("stock.xlsx", "stock.txt"):
        result = run(name)
        assert sorted(line.split(",")[2] for line in result.stdout.splitlines()[1:]) == ["3", "9"]
        assert "Ignored" not in result.stderr
    assert [line.split(",")[2] for line in run("levels.csv").stdout.splitlines()[1:]] == ["3"]


def test_the_keys_of_a_dict_are_ids_even_if_they_count_from_0():
    data = sn.Interactions.from_matrix([[1, 1], [1, 0]]).with_attributes(items={"x": {0: 1.5}})
    assert data.item_attributes["x"].dropna().to_dict() == {0: 1.5}
