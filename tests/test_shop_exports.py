"""What shops export: orders over several lines, guests, stock, and the next day's rows."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import simnet as sn
from simnet.cli import main
from simnet.errors import InputError, ParameterError, SimnetWarning

pytestmark = pytest.mark.filterwarnings("error::simnet.errors.SimnetWarning")

SHOPIFY = """\
Name,Email,Financial Status,Created at,Lineitem quantity,Lineitem name,Lineitem sku,Cancelled at
#1,a@x.org,paid,2024-03-01 10:00:00 +0100,1,Tea,001,
#1,a@x.org,,2024-03-01 10:00:00 +0100,2,Jam,002,
#2,b@x.org,refunded,2024-03-02 10:00:00 +0100,1,Tea,001,2024-03-03
#2,b@x.org,,2024-03-02 10:00:00 +0100,1,Rice,003,
#3,,paid,2024-03-04 10:00:00 +0200,1,Rice,003,
#3,,,2024-03-04 10:00:00 +0200,1,Tea,001,
"""


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(text, name="rows.csv"):
    Path(name).write_text(text, "utf-8")
    return Path(name)


def links(data):
    return sorted(data.to_frame()[["user", "item"]].itertuples(index=False, name=None))


def run(line):
    return CliRunner().invoke(main, line)


@pytest.mark.parametrize("where", [{"Financial Status": "paid"}, {"Cancelled at": ""}])
def test_a_status_on_the_first_line_holds_for_the_whole_order(where):
    options = {"where": where, "rating": False}
    from_file = sn.read_interactions(written(SHOPIFY), **options)
    frame = pd.read_csv("rows.csv", dtype={"Lineitem sku": str})
    untouched = frame.copy()
    for data in (from_file, sn.Interactions.from_frame(frame, **options)):
        assert links(data) == [("a@x.org", "001"), ("a@x.org", "002")]
        assert data.labels.tolist() == ["Tea", "Jam"]
        assert "taken from the first line of each order" in data.summary()
    pd.testing.assert_frame_equal(frame, untouched)


def test_so_do_the_customer_and_the_date_but_a_guest_stays_nobody():
    rows = "Order ID,Email,Date,SKU\n1,a,2024-03-01,x\n1,,,y\n2,,2024-03-02,x\n2,,,z\n"
    data = sn.read_interactions(written(rows))
    assert links(data) == [("a", "x"), ("a", "y")]
    assert data.to_frame()["timestamp"].notna().all()


def test_a_remark_on_one_line_stays_on_that_line():
    rows = "order,user,item,remark\n1,a,x,broken\n1,a,y,\n2,b,x,\n2,b,y,\n"
    data = sn.read_interactions(written(rows), where={"remark": ""})
    assert links(data) == [("a", "y"), ("b", "x"), ("b", "y")]


@pytest.mark.parametrize("guest", ["0", "Guest", "999999"])
def test_one_id_for_all_guests_is_noticed_and_can_be_left_out(guest):
    rows = [f"{guest},{item}" for item in range(30)] + ["1,1", "1,2", "2,1"]
    path = written("\n".join(["customer,item", *rows]))
    with pytest.warns(SimnetWarning, match=f"guests='{guest}'"):
        sn.read_interactions(path)
    assert len(sn.read_interactions(path, guests=False).users) == 3
    assert f"--guests '{guest}'" in run("info rows.csv").stderr
    assert "Note" not in run("info rows.csv --guests none").stderr

    assert run(f"fit rows.csv --guests {guest} --method popular -o m.simnet").exit_code == 0
    data = sn.load("m.simnet").data
    assert "30 with no id" in data.summary()
    more = written(f"customer,item\n{guest},1\n3,1\n", "more.csv")
    assert data.extend(more).users.tolist() == [1, 2, 3]


def test_guests_may_be_numbers_in_a_frame_and_a_wrong_id_is_reported():
    frame = pd.DataFrame({"user": [0, 0, 1, 2], "item": [1, 2, 1, 1]})
    for guests in (0, np.array([0, -1])):
        assert sn.Interactions.from_frame(frame, guests=guests).users.tolist() == [1, 2]
    with pytest.warns(SimnetWarning, match="No user has"):
        sn.Interactions.from_frame(frame, guests="guest")


def till(header):
    rows = [f"{100 + n // 2};13.03.2024;10:0{n % 4};0{n % 3};00{n % 5};1,5" for n in range(12)]
    return written("\n".join([header, *rows]))


@pytest.mark.parametrize(
    "header",
    [
        "Bon-Nr.;Datum;Uhrzeit;Kundennummer;Artikelnummer;Menge",
        "Beleg;Belegdatum;Zeit;Kunden-Nr.;Artikel-Nr.;Anzahl",
        "Ticket;Date;Heure;N° client;Code article;Quantité",
        "Pedido;Fecha;Hora;Código cliente;Artículo;Cantidad",
        "Bon;Datum;Tijd;Klantnummer;Artikelcode;Aantal",
    ],
)
def test_a_till_names_its_columns_in_its_own_language(header):
    data = sn.read_interactions(till(header))
    assert data.shape == (3, 5)
    assert data.has_dates
    assert set(data.to_frame()["count"]) == {1.5}


def test_clock_times_and_receipts_are_not_guessed_to_be_ids():
    with pytest.raises(InputError, match="'Kello' holds times"):
        sn.read_interactions(till("Kuitti;Date;Kello;Asiakas;Tuote;Qty"))
    rows = "Receipt,Lane,Card,PLU,Qty\n1,A,7,x,1\n1,A,7,y,1\n2,A,8,x,1\n"
    with pytest.raises(InputError, match="'Receipt' holds orders"):
        sn.read_interactions(written(rows))
    assert sn.read_interactions(written("order_id,product_id\n1,x\n1,y\n2,x\n")).shape == (2, 2)


def dated(spelling, start, days, name):
    dates = pd.date_range(start, periods=days).strftime(spelling)
    rows = [f"{n % 5},{n % 7},{date}" for n, date in enumerate(dates)]
    return written("\n".join(["user,item,date", *rows]), name)


def last_day(data):
    return str(data.to_frame(events=True)["timestamp"].max().date())


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m/%d/%Y %I:%M %p"])
@pytest.mark.parametrize("day", ["2024-11-02", "2024-12-01", "2025-04-03"])
def test_new_dates_are_read_as_the_first_were(spelling, day):
    data = sn.read_interactions(dated(spelling, "2024-09-03", 60, "old.csv"))
    assert last_day(data.extend(dated(spelling, day, 1, "new.csv"))) == day


@pytest.mark.parametrize("old", ["%m/%d/%Y", "%m/%d/%Y --monthfirst", "%Y-%m-%d"])
def test_update_asks_about_dates_in_another_order_and_takes_the_answer(old):
    spelling, _, option = old.partition(" ")
    dated(spelling, "2024-09-03", 60, "old.csv")
    dated("%d/%m/%Y", "2024-11-02", 2, "new.csv")
    assert run(f"fit old.csv {option} --method popular -o m.simnet").exit_code == 0
    before = Path("m.simnet").read_bytes()
    asked = run("update m.simnet new.csv")
    assert asked.exit_code == 2
    assert "/11/2024'" in asked.stderr
    assert Path("m.simnet").read_bytes() == before
    assert "2024-09-03 to 2024-11-03" in run("update m.simnet new.csv --dayfirst").stderr
    assert last_day(sn.load("m.simnet").data) == "2024-11-03"


def test_one_day_of_short_years_in_front_is_not_misread():
    data = sn.read_interactions(dated("%y-%m-%d", "2024-09-03", 60, "old.csv"))
    with pytest.raises(InputError, match="may mean 2024-11-02"):
        data.extend(dated("%y-%m-%d", "2024-11-02", 1, "new.csv"))


def test_rolling_windows_end_at_the_last_usual_date():
    orders = sn.synthetic.shop()
    stray = orders.tail(1).assign(date=pd.Timestamp("2204-01-01"))
    plain, mistyped = (
        sn.splits.rolling(sn.Interactions.from_frame(rows), window="30D")
        for rows in (orders, pd.concat([orders, stray]))
    )
    for one, other in zip(plain, mistyped, strict=True):
        assert (one.train.n_links, one.test.n_links) == (other.train.n_links, other.test.n_links)


@pytest.fixture(scope="module")
def model():
    frame = pd.DataFrame({"user": list("abbbb"), "item": ["009", "001", "002", "003", "009"]})
    data = sn.Interactions.from_frame(frame, labels={"001": "Tea", "002": "Jam", "003": "Rice"})
    return sn.method("popular").fit(data)


@pytest.mark.parametrize(
    "stock",
    [
        "Variant SKU\n001\n003\n",
        "sku,quantity\n001,4\n002,0\n003,1\n",
        "001,4\n002,-1\n003,1\n",
        "Lagerliste\n\nArtikelnummer;Preis;Bestand\n001;2,5;0,5\n002;3;0\n003;1;1.200\n",
        "Handle,Title,SKU,On hand,Available\nt,T,001,1,1\nj,J,002,5,0\nr,R,003,2,2\n",
        "ID,SKU,Name,In stock?,Stock\n1,001,T,1,\n2,002,J,0,\n3,003,R,1,5\n",
        "sku,place,stock\n001,A,0\n001,B,2\n002,A,0\n002,B,0\n003,A,1\n",
        "sku,stock status\n001,instock\n002,Out of stock\n003,In stock\n",
        "title,in_stock\nTea,yes\nJam,no\nRice,yes\n",
        "sku,title,price\n001,Tea,2\n003,Rice,3\n",
    ],
)
def test_only_what_is_in_stock_is_listed(model, stock):
    path = written(stock)
    assert sorted(model.recommend("a", candidates=path)["item"]) == ["001", "003"]
    assert sorted(model.also_bought("009", candidates=path)["also"]) == ["001", "003"]
    model.save("m.simnet")
    assert run("recommend m.simnet --user a --stock rows.csv -o out.csv").exit_code == 0
    assert sorted(pd.read_csv("out.csv")["item"]) == [1, 3]


def test_stock_may_be_a_frame_a_workbook_or_parquet(model):
    stock = pd.DataFrame({"SKU": ["001", "002", "003"], "Stock": [2, 0, None]})
    stock.to_excel("stock.xlsx", index=False)
    stock.to_parquet("stock.parquet")
    for given in (stock, stock.set_index("SKU"), Path("stock.xlsx"), Path("stock.parquet")):
        with pytest.warns(SimnetWarning, match="blank in 1 of its rows"):
            assert model.recommend_for(["009"], candidates=given)["item"].tolist() == ["001"]


@pytest.mark.parametrize(
    ("stock", "problem"),
    [
        ("sku,stock\n001,0\n002,0\n", "no item in stock"),
        ("sku,saldo\n001,0\n002,3\n", "Name that one 'stock'"),
        ("sku,stock\n001,2\n002,few\n", "line 3"),
        ("price,stock\n1,2\n2,3\n", "Name that one 'item'"),
        ("sku,stock,on hand\n001,2,2\n002,0,1\n", "could each be the stock"),
    ],
)
def test_unclear_stock_is_refused(model, stock, problem):
    with pytest.raises(InputError, match=problem):
        model.recommend("a", candidates=written(stock))


def test_exclusions_may_be_a_file_whose_name_is_never_taken_for_an_item(model):
    path = written("Email,SKU\na,001\na,002\n")
    assert model.recommend("a", exclude=path)["item"].tolist() == ["003"]
    for option in ("exclude", "candidates"):
        with pytest.raises(ParameterError, match="looks like a file"):
            model.recommend("a", **{option: "rows.csv"})


@pytest.mark.parametrize(
    ("title", "lines"),
    [
        ("Baskets exported 2024-11-01\n", "green tea,jam\njam\nrice,jam\n"),
        ("Sales report,,\nFrom 01/10/2024,,\n", "tea,jam,\njam,,\nrice,jam,tea\n"),
        ("Corner Shop\n\n", "tea,jam\njam\nrice,jam\n"),
        ("Corner Shop, week 12\n", "1 2 12\n2 3\n1 3\n"),
        ("Corner Shop\n", "A1;B2\nB2\nC3;A1\n"),
        ("Orders\nItem 1,Item 2\n", "tea,jam\njam\nrice,jam\n"),
    ],
)
def test_a_title_is_no_basket(title, lines):
    plain = sn.read_interactions(written(lines, "plain.txt"), format="baskets")
    titled = sn.read_interactions(written(title + lines), format="baskets")
    assert links(titled) == links(plain)
    assert "title skipped" in titled.summary()
    both = sn.read_interactions(["plain.txt", "rows.csv"], format="baskets")
    assert len(both.users) == 6 or "Item 1" in title


def test_a_title_is_no_user_and_a_rare_item_is_no_title():
    data = sn.read_interactions(written("Our users\n7 1 2\n8 2\n9 1\n"), format="adjacency")
    assert data.users.tolist() == [7, 8, 9]
    rare = sn.read_interactions(written("gift basket\ntea,jam\njam\ntea\n"), format="baskets")
    assert "gift basket" in rare.items


def test_matrix_market_is_read_without_warnings():
    path = written("%%MatrixMarket matrix coordinate integer general\n2 2 2\n1 1 1\n2 2 1\n")
    with warnings.catch_warnings(action="error"):
        assert sn.read_interactions(path).n_links == 2


@pytest.mark.parametrize("clock", ["", " 09:15", " 9:15"])
def test_a_date_that_contradicts_the_given_order_is_refused(clock):
    days = ["02/03/2024", "13/02/2024"]
    frame = pd.DataFrame({"user": [1, 2], "item": [1, 2], "date": [day + clock for day in days]})
    with pytest.raises(sn.InputError, match=r"'13/02/2024.* cannot start with the month"):
        sn.Interactions.from_frame(frame, dayfirst=False)


@pytest.mark.parametrize(
    ("format", "text", "first"),
    [
        ("adjacency", "admin,1,999\nu1,1,2\nu2,2,3\nu3,3\n", ("admin", 999)),
        ("adjacency", "admin 1 999\nguest 998\n1 1 2\n2 2 3\n3 3\n", ("admin", 999)),
        ("adjacency", "ann,1,2\nbob,2,3\n7\n8\n9\n", ("ann", 1)),
        ("baskets", "POST,85123A\n22222,71053\n71053\n84406B\n", (0, "POST")),
        ("baskets", "POST\n22222,71053\n71053\n84406B\n", (0, "POST")),
        ("baskets", "sales tax guide,pen\ntea,jam\njam\ntea\n", (0, "pen")),
        ("baskets", "牛奶,面包\n茶,米\n米\n茶\n", (0, "牛奶")),
    ],
)
def test_an_unusual_first_line_is_data(format, text, first):
    assert first in links(sn.read_interactions(written(text), format=format))


@pytest.mark.parametrize(
    ("header", "user"),
    [("session,customer_email", "session"), ("email,billing_email", "email")],
)
def test_a_shops_own_column_names_yield_to_the_usual_ones(header, user):
    rows = f"{header},item,quantity,aantal\na,,x,1,0\nb,b@x.org,x,2,0\nb,b@x.org,y,1,0\n"
    data = sn.read_interactions(written(rows))
    assert data.n_links == 3 and data.reading.found["user"] == user


@pytest.mark.parametrize(
    "rows",
    [
        "receipt,customer,item,store\n1,ann,a,N\n1,,x,S\n2,bob,a,N\n",
        "order,customer,item,date\n7,ann,a,2024-01-01\n0,bob,a,2024-01-03\n0,,x,\n0,,y,\n",
    ],
)
def test_a_guests_line_is_not_given_to_the_customer_above(rows):
    assert links(sn.read_interactions(written(rows))) == [("ann", "a"), ("bob", "a")]


def test_many_orders_show_that_the_customer_is_said_once_even_beside_guests():
    rows = [f"{order},c{order},x\n{order},,y\n" for order in range(1, 6)]
    data = sn.read_interactions(written("".join(["order,customer,item\n", *rows, "6,,z\n"])))
    assert data.shape == (5, 2) and data.n_links == 10


def test_a_count_of_tickets_is_not_passed_over_as_a_tickets_number():
    with pytest.raises(InputError, match="tickets"):
        sn.read_interactions(written("user,item,tickets\n1,a,3\n1,b,1\n2,a,0\n2,b,2\n3,a,12\n"))


def test_orders_may_be_the_users():
    rows = "transaction,thing,price,shop\n1,a,2.5,N\n1,b,3.5,N\n2,a,2.5,S\n2,c,1.5,S\n"
    assert sn.read_interactions(written(rows), rating=False).n_links == 4
