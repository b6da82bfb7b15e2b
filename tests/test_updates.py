"""Tomorrow's orders, and a shop's tables."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from test_time import planted_orders

import simnet as sn
from simnet._engine.rows import Rows
from simnet.cli import main
from simnet.recommenders import balanced_fit, balanced_update
from simnet.recommenders.base import fitted_state


@pytest.fixture(scope="module")
def orders():
    return planted_orders(1500).sort_values("timestamp", ignore_index=True)


@pytest.fixture(autouse=True)
def as_if_large(monkeypatch):
    """Small dated data is simply fitted again, which would leave nothing to test."""
    monkeypatch.setattr(balanced_update, "rehearsed_users", lambda data: 0)


@pytest.fixture(scope="module")
def model(orders):
    return sn.method().fit(sn.Interactions.from_frame(orders[:-300]))


@pytest.mark.parametrize("time", [None, False])
def test_ten_updates_do_nearly_as_well_as_a_fit(orders, time):
    cuts = np.linspace(0.8, 0.9, 11) * len(orders)
    first, *more = (orders[int(a) : int(b)] for a, b in zip([0, *cuts], cuts, strict=False))
    model = sn.method(time=time).fit(sn.Interactions.from_frame(first))
    for events in more:
        model = model.update(events)
    assert fitted_state(model).staleness is not None and model.in_effect["time"] == (time is None)
    later = orders[int(cuts[-1]) :]
    later = later[later["user"].isin(model.data.users) & later["item"].isin(model.data.items)]
    later = later.merge(model.data.to_frame()[["user", "item"]], "left", indicator=True)
    test = sn.Interactions.from_frame(later.query("_merge == 'left_only'").iloc[:, :3])
    refitted = sn.evaluate(sn.method(**model.in_effect), model.data, test)["ndcg"]
    assert sn.evaluate(model, model.data, test)["ndcg"] > 0.97 * refitted


@pytest.mark.parametrize("name", ["balanced", "rwnn", "ease", "trending"])
@pytest.mark.parametrize(("user", "item"), [(-5, -7), (9999, 9999), ("new", "sku")])
def test_new_users_and_items_join_and_the_old_model_stays(orders, name, user, item, tmp_path):
    model = sn.method(name).fit(sn.Interactions.from_frame(orders[:6000]))
    before, now = model.recommend(), orders["timestamp"][6000]
    fans = model.data.users[:30].tolist()
    rows = [(user, 21), (user, 22), *((fan, each) for fan in fans for each in (item, 21))]
    new = model.update(pd.DataFrame(rows, columns=["user", "item"]).assign(timestamp=now))
    assert model.recommend().equals(before) and user not in model.data.users
    lists = new.recommend(user, n=30)
    assert str(item) in lists["item"].astype(str).tolist() and (lists["score"] > 0).all()
    best = lists.iloc[0]
    assert new.explain(user, best["item"])["contribution"].sum() == pytest.approx(
        best["score"], 1e-4
    )
    new.save(tmp_path / "model.simnet")
    more = orders[6000:6100]
    assert (
        sn.load(tmp_path / "model.simnet")
        .update(more)
        .recommend()
        .equals(new.update(more).recommend())
    )


def test_renewed_rows_are_those_of_a_fit_and_the_others_stay(model, orders):
    events = pd.DataFrame({"user": range(60), "item": -1, "timestamp": orders["timestamp"].max()})
    new = model.update(events)
    refitted = sn.method(penalty=model.in_effect["penalty"]).fit(new.data).item_graph()
    assert dict(new.item_graph()[-1]) == dict(refitted[-1])
    assert dict(new.item_graph()[5]) == dict(model.item_graph()[5])
    assert list(new.graph()[900]) == list(model.graph()[900])


def test_small_dated_data_is_fitted_again(model, orders, monkeypatch):
    monkeypatch.setattr(balanced_update, "rehearsed_users", balanced_fit.rehearsed_users)
    updated = model.update(orders[-300:])
    assert updated.recommend().equals(sn.method().fit(updated.data).recommend())


def test_the_weights_of_time_are_chosen_again_after_some_growth(orders):
    start = int(0.8 * len(orders))
    model = sn.method(recency=0.4).fit(sn.Interactions.from_frame(orders[:start]))
    first = model.in_effect
    growths = []
    for stop in range(start + 400, start + 3700, 400):
        before, model = model, model.update(orders[stop - 400 : stop])
        if model.in_effect != before.in_effect:
            growths.append(model.data.n_links / fitted_state(model).staleness.fitted_links)
            refitted = sn.method(recency=0.4, penalty=first["penalty"]).fit(model.data)
            assert model.in_effect == refitted.in_effect
    assert len(growths) == 2 and 1.08 <= growths[0] < 1.11 and 1.08**2 <= growths[1] < 1.2


@given(st.integers(0, 1000), st.integers(0, 4))
def test_renewed_rows_are_spliced_in_as_in_a_dense_matrix(seed, added):
    random = np.random.default_rng(seed)
    size = 6 + added
    old = random.random((6, 6)) * (random.random((6, 6)) < 0.4)
    places = np.sort(random.permutation(size)[:6])
    renewed = np.flatnonzero(random.random(size) < 0.4)
    rows = random.random((len(renewed), size)) * (random.random((len(renewed), size)) < 0.4)
    expected = np.zeros((size, size))
    expected[np.ix_(places, places)] = old
    expected[renewed] = rows
    old, rows = (Rows.from_csr(sp.csr_array(each)) for each in (old, rows))
    spliced = balanced_update._with_rows(old, places, size, renewed, rows)
    assert (spliced.toarray() == expected).all()


def test_much_new_data_means_a_new_fit(orders):
    half = len(orders) // 2
    updated = sn.method().fit(sn.Interactions.from_frame(orders[:half])).update(orders[half:])
    assert updated.recommend().equals(sn.method().fit(updated.data).recommend())


def test_a_given_graph_survives_an_update(model, orders):
    graph = sn.user_network(model.data, k=3)
    updated = sn.Vote().fit(model.data, graph).update(orders[-300:])
    assert list(updated.graph().edges) == list(graph.edges)


def test_the_command_updates_a_file_or_leaves_it_as_it_was(model, orders, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.save("model.simnet")
    saved = (tmp_path / "model.simnet").read_bytes()
    orders[-300:].to_csv("new.csv", index=False)
    (tmp_path / "bad.csv").write_text("user,item,timestamp\n1,2,2024-01-01\n1,3,soon\n")
    for line in ("model.simnet new.csv bad.csv", "model.simnet new.csv -o new.csv"):
        assert CliRunner().invoke(main, ["update", *line.split()]).exit_code == 2
        assert (tmp_path / "model.simnet").read_bytes() == saved
    assert CliRunner().invoke(main, ["update", "model.simnet", "new.csv"]).exit_code == 0
    assert sn.load("model.simnet").recommend().equals(model.update(orders[-300:]).recommend())


@pytest.mark.parametrize("name", ["balanced", "itemknn", "rwnn"])
def test_also_bought_is_similar_items_for_many_and_keeps_to_the_stock(sample, name):
    model = sn.method(name).fit(sample)
    everything = model.also_bought(n=3)
    for item in (1, 31):
        own = everything.query("item == @item")
        assert own["also"].tolist() == model.similar_items(item, 3)["item"].tolist()
        assert own["shared"].tolist() == model.similar_items(item, 3)["shared"].tolist()
    stock = range(1, 300, 15)
    table = model.also_bought([31, sample.labels[7]], 12, candidates=stock, exclude=[16])
    assert table["item"].tolist() == [31] * 12 + [7] * 12 and table["rank"].max() == 12
    assert set(table["also"]) <= set(stock) - {16} and (table["also"] != table["item"]).all()
    assert not table.duplicated(["item", "also"]).any()
    assert table["also_label"].tolist() == sample.labels[table["also"]].tolist()
    cosines = sn.similar_items(sample, 7, 300).set_index("item")["similarity"]
    top_up = table.query("item == 7 and source == 'cosine'")
    assert len(top_up) and top_up["weight"].tolist() == pytest.approx(
        cosines[top_up["also"]].tolist()
    )


def test_the_commands_take_a_stock_list_and_pairs_to_leave_out(sample, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = sn.method().fit(sample)
    model.save("model.simnet")
    (tmp_path / "stock.txt").write_text("\n".join(map(str, range(1, 50))))
    barred = model.recommend([1, 2], n=2, candidates=range(1, 50))[["user", "item"]]
    barred.to_csv("barred.csv", index=False)
    for line, expected in {
        "recommend --exclude-pairs barred.csv": model.recommend(
            exclude=barred, candidates=range(1, 50)
        ),
        "also-bought": model.also_bought(candidates=range(1, 50)),
    }.items():
        arguments = [*line.split(), "model.simnet", "--stock", "stock.txt", "-o", "out.csv"]
        assert CliRunner().invoke(main, arguments).exit_code == 0
        pd.testing.assert_frame_equal(pd.read_csv("out.csv"), expected)
