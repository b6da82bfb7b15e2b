"""Published and independently computed results. These need SIMNET_TEST_DATA."""

import io

import igraph
import pandas as pd
import pytest
from click.testing import CliRunner

import simnet as sn
from simnet.cli import main


@pytest.fixture(scope="module")
def ml100k(real):
    return [sn.read_interactions(real / "ml-100k" / name) for name in ("train.tsv", "test.tsv")]


def test_every_expected_cell_on_movielens_100k(real, ml100k):
    table = pd.read_csv(real.parent / "expected" / "ml-100k.csv")
    assert len(table) > 10
    for _, row in table.iterrows():
        settings, expected = row[["similarity", "restart"]].dropna(), row.iloc[3:].to_dict()
        got = sn.evaluate(sn.method(row["method"], **settings), *ml100k)
        assert got[list(expected)].to_dict() == pytest.approx(expected, rel=0.005), row["method"]


def test_lius_curve_on_movielens_100k(real, tmp_path):
    done = sn.reproduce.liu(sn.read_interactions(real / "ml-100k" / "u.data"), tmp_path, n=10)
    best, _, score, gain, _, hamming_at_0, hamming, _ = done.tables["headline"]["this run"]
    assert -1.1 <= best <= -0.85 and score == pytest.approx(0.1, abs=0.002) and gain >= 0.16
    assert (hamming_at_0, hamming) == pytest.approx((0.67, 0.81), abs=0.02)


@pytest.mark.parametrize(
    ("name", "recall", "ndcg"),
    [("ml-1m", 0.31, 0.304), ("gowalla", 0.19, 0.157), ("yelp2018", 0.0695, 0.0575)],
)
def test_the_defaults_keep_their_accuracy(real, name, recall, ndcg):
    train, test = (
        sn.read_interactions(real / name / f"{part}.tsv.gz") for part in ("train", "test")
    )
    result = sn.evaluate(sn.method(), train, test)
    assert result["recall"] >= recall and result["ndcg"] >= ndcg


@pytest.mark.parametrize(
    "name", ["balanced", "rwnn", "rwpl", "rwtf", "usnn", "uspl", "mcf", "probs"]
)
def test_newcomers_do_nearly_as_well_as_after_a_refit(ml100k, name):
    train, test = sn.splits.given(*ml100k)
    scores = pd.DataFrame(0.0, train.users, train.items)
    for part in range(20):
        newcomers = train.users[part::20]
        model = sn.method(name).fit(train.select_users(train.users.difference(newcomers)))
        for user in newcomers:
            best = model.recommend_for(train.history(user).query("link")["item"], n=20)
            scores.loc[user, best["item"]] = best["score"].to_numpy()
    listed = sn.Scorer(lambda _: lambda rows: scores.to_numpy()[rows])
    assert sn.evaluate(listed, train, test)["ndcg"] > 0.97 * sn.evaluate(name, train, test)["ndcg"]


@pytest.mark.parametrize(
    ("name", "options", "links"),
    [
        ("ml-100k/u.data", {}, 82_520),
        ("formats/adjacency-list.txt", {"format": "adjacency"}, 9762),
        ("formats/book-crossing.csv", {"min_rating": 0}, 39_268),
        ("formats/ml-10m_sample.dat", {}, 8691),
        ("formats/ml-25m_sample.csv", {}, 8383),
        ("formats/netflix", {}, 202),
        ("formats/online-retail.csv", {}, 11_924),
        ("formats/recbole.inter", {}, 1644),
    ],
)
def test_publishers_formats(real, name, options, links):
    assert sn.read_interactions(real / name, **options).n_links == links
    if options:
        with pytest.raises(sn.InputError, match=next(iter(options))):
            sn.read_interactions(real / name)


def test_titles_keep_their_accents_and_ids_their_zeros(real):
    for name in ("ml-100k", "ml-1m"):
        assert "Misérables, Les (1995)" in sn.read_interactions(real / name).labels.tolist()
    assert sn.read_interactions(real / "movietweetings").labels["0002844"].startswith("Fantômas")


def test_the_commands_on_movielens_1m(real, tmp_path):
    def run(command, *options):
        files = [real / "ml-1m" / "ratings.dat", "--labels", real / "ml-1m" / "movies.dat"]
        result = CliRunner().invoke(main, list(map(str, [command, *files, *options])))
        assert result.exit_code == 0, result.stderr
        return io.StringIO(result.stdout)

    lists = pd.read_csv(run("recommend", "--method", "rwnn"))
    assert lists["user"].nunique() == 6040 and len(lists) == 60_400
    parts = pd.read_csv(run("explain", "--method", "rwnn", "--user", 1, "--item", lists["item"][0]))
    assert parts["contribution"].sum() == pytest.approx(lists["score"][0], rel=1e-5)
    run("draw", "--user", 1, "-o", tmp_path / "user.png")
    run("network", "-k", 10, "-o", tmp_path / "users.graphml")
    weights = igraph.Graph.Read_GraphML(str(tmp_path / "users.graphml")).get_adjacency_sparse(
        "weight"
    )
    assert (weights != sn.user_adjacency(sn.read_interactions(real / "ml-1m"), k=10)).nnz == 0


def test_time_helps_a_real_shop_with_new_items_and_with_repeats(real):
    lines = pd.read_csv(real / "online-retail" / "online-retail.csv.gz")
    lines = lines.query("Quantity > 0").dropna(subset="CustomerID")
    shop = sn.Interactions.from_frame(lines[["CustomerID", "StockCode", "InvoiceDate"]])

    def ndcg(method, repeats):
        split = sn.splits.by_time(shop, 0.1, repeats=repeats)
        return sn.evaluate(method, *split, metrics="ndcg")["ndcg"]

    assert ndcg("balanced", False) > 1.25 * ndcg(sn.method(time=False), False)
    assert ndcg("balanced", False) > 1.25 * ndcg("trending", False)
    assert ndcg("balanced", True) > 1.1 * ndcg("buy_again", True)


def test_dates_change_nothing_on_a_random_split(real):
    split = sn.splits.holdout(sn.read_interactions(real / "ml-100k" / "u.data"))
    assert sn.evaluate("balanced", *split).equals(sn.evaluate(sn.method(time=False), *split))
