"""Backbones against a dense reference, published counts, and data that holds nothing."""

import distributed
import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

import simnet as sn
from simnet._runtime import memory
from simnet.cli import main
from simnet.networks import backbones, backbones_overlaps
from simnet.networks.backbones_corrections import CORRECTIONS, Correction
from simnet.networks.backbones_sdsm import Classes, link_chances

MODELS = [("sdsm", "poisson"), ("sdsm", "normal"), ("hypergeometric", "poisson")]
MODELS.append(("disparity", "poisson"))


def dense_chances(links):
    """The model by alternating updates, with an x for every user and a y for every item."""
    x = links.sum(axis=1) / np.sqrt(links.sum())
    y = links.sum(axis=0) / np.sqrt(links.sum())
    for _ in range(1000):
        x = links.sum(axis=1) / (y / (1 + np.outer(x, y))).sum(axis=1)
        y = links.sum(axis=0) / (x[:, None] / (1 + np.outer(x, y))).sum(axis=0)
    return np.outer(x, y) / (1 + np.outer(x, y))


def dense_disparity(weights):
    with np.errstate(invalid="ignore"):
        shares = weights / weights.sum(axis=1, keepdims=True)
    return (1 - shares) ** np.maximum((weights > 0).sum(axis=1, keepdims=True) - 1, 0)


def dense_p_values(links, null, tail):
    shared = links @ links.T
    np.fill_diagonal(shared, 0)
    degrees = links.sum(axis=1)
    if null == "hypergeometric":
        p_values = stats.hypergeom.sf(shared - 1, links.shape[1], degrees[:, None], degrees)
    elif null == "disparity":
        p_values = np.minimum(dense_disparity(shared), dense_disparity(shared).T)
    else:
        chances = dense_chances(links)
        q = chances[:, None] * chances
        p_values = stats.poisson.sf(shared - 1, q.sum(axis=2))
        if tail == "normal":
            deviation = np.sqrt((q * (1 - q)).sum(axis=2)) + 1e-50
            skew = (q * (1 - q) * (1 - 2 * q)).sum(axis=2) / deviation**3
            z = (shared - 0.5 - q.sum(axis=2)) / deviation
            p_values = np.clip(stats.norm.sf(z) - skew * (1 - z**2) * stats.norm.pdf(z) / 6, 0, 1)
    return np.where(shared > 0, p_values, 1)


def adjusted(p_values, correction):
    if correction == "fdr":
        return stats.false_discovery_control(p_values)
    if correction == "holm":
        order = np.argsort(p_values)
        stepped = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
        return stepped[np.argsort(order)]
    return p_values * (len(p_values) if correction == "bonferroni" else 1)


def p_values_of(graph, ids):
    return nx.to_numpy_array(graph, list(ids), weight="p_value", nonedge=1.0)


def chances_of(links):
    users, items = links.sum(axis=1).astype(int), links.sum(axis=0).astype(int)
    table = link_chances(Classes.of(users), Classes.of(items))
    return table[np.ix_(*(np.unique(side, return_inverse=True)[1] for side in (users, items)))]


@pytest.fixture(scope="module")
def clustered():
    """Strong groups, a user with no link and an item with none."""
    random = np.random.default_rng(0)
    is_own = np.arange(50)[:, None] % 5 == np.arange(120) % 5
    links = random.random((50, 120)) < np.where(is_own, 0.8, 0.04) * random.uniform(0.3, 1, (50, 1))
    links[7] = links[:, 9] = False
    return sn.Interactions.from_matrix(links.astype(float))


@pytest.mark.parametrize("of", ["user", "item"])
@pytest.mark.parametrize(("null", "tail"), MODELS)
def test_backbones_equal_a_dense_reference(clustered, null, tail, of, monkeypatch):
    monkeypatch.setattr(backbones_overlaps, "_PAIRS_PER_BLOCK", 100)
    links = clustered.matrix.toarray() if of == "user" else clustered.matrix.toarray().T
    upper = np.triu_indices(len(links), 1)
    expected = dense_p_values(links, null, tail)[upper]
    everything = sn.backbone(clustered, null, 1, "none", tail, of=of)
    assert p_values_of(everything, range(len(links)))[upper] == pytest.approx(expected, rel=1e-6)
    for correction in CORRECTIONS:
        graph = sn.backbone(clustered, null, 0.2, correction, tail, of=of)
        kept = nx.to_numpy_array(graph, range(len(links)))[upper] > 0
        assert (kept == (adjusted(expected, correction) <= 0.2)).all()
        assert (kept == (expected <= graph.graph["cutoff"])).all()


@given(st.lists(st.floats(0, 1).map(lambda p: p**6), min_size=1), st.integers(0, 20))
def test_corrections_count_untested_pairs_and_the_tally_bounds_them(p_values, untested):
    p_values = np.array(p_values + p_values[:2] + [1.0] * untested)
    for name in CORRECTIONS:
        correction = Correction(name, 0.0512, len(p_values))
        bound, count = correction.bound(correction.tally(p_values))
        kept = p_values <= correction.cutoff(p_values[p_values <= bound])
        assert (kept == (adjusted(p_values, name) <= 0.0512)).all()
        assert count >= kept.sum()


@given(st.integers(0, 10**6), st.integers(1, 6), st.integers(1, 6))
def test_any_small_data_is_fitted_and_only_forced_links_are_certain(seed, users, items):
    random = np.random.default_rng(seed)
    links = random.random((users, items)) < random.random((users, 1)) + random.normal(0, 0.4, items)
    links[0, 0] = True
    chances = chances_of(links)
    assert chances.sum(axis=1) == pytest.approx(links.sum(axis=1))
    assert chances.sum(axis=0) == pytest.approx(links.sum(axis=0))
    # A link is forced if no table with these margins has another value there.
    margins = np.vstack([np.eye(users).repeat(items, axis=1), np.tile(np.eye(items), users)])
    cell = random.integers(links.size)
    change = np.eye(links.size)[cell] * (1 if links.flat[cell] else -1)
    best = optimize.linprog(change, A_eq=margins, b_eq=margins @ links.ravel(), bounds=(0, 1))
    assert (chances.flat[cell] in (0, 1)) == (best.x[cell] == links.flat[cell])
    for null, tail in MODELS:
        graph = sn.backbone(sn.Interactions.from_matrix(links * 1.0), null, 1, None, tail)
        assert graph.number_of_edges() == np.count_nonzero(np.triu(links @ links.T, 1))
        assert all(0 < p <= 1 for *_, p in graph.edges(data="p_value"))


@pytest.mark.parametrize("noise", [0, 0.002, 0.3])
def test_nested_data_with_a_class_for_nearly_every_user_is_fitted(noise):
    ranks = np.linspace(0, 1, 300)
    links = np.random.default_rng(0).normal(ranks[:, None] - ranks, noise) >= 0
    chances = chances_of(links)
    assert chances.sum(axis=1) == pytest.approx(links.sum(axis=1))
    assert chances.sum(axis=0) == pytest.approx(links.sum(axis=0))
    assert not sn.backbone(sn.Interactions.from_matrix(links * 1.0)).number_of_edges()


@pytest.mark.parametrize("tail", ["poisson", "normal"])
def test_a_user_who_likes_everything_is_like_nobody(clustered, tail):
    links = np.pad(clustered.matrix.toarray(), (0, 1), constant_values=1)
    graph = sn.backbone(sn.Interactions.from_matrix(links), tail=tail, correction="none")
    assert graph.number_of_edges() > 100
    assert not graph[50] and not graph[7]
    if tail == "normal":  # an item that everyone likes adds exactly 1 to what is expected
        plain = sn.backbone(clustered, tail=tail, correction="none")
        assert p_values_of(graph, range(50)) == pytest.approx(p_values_of(plain, range(50)))


def shuffled(data, seed=0):
    """The same degrees and no tastes, by Strona's curveball trades between pairs of users."""
    random = np.random.default_rng(seed)
    matrix = data.matrix
    rows = [set(row.tolist()) for row in np.split(matrix.indices, matrix.indptr[1:-1])]
    for first, second in random.integers(len(rows), size=(12 * len(rows), 2)):
        common = rows[first] & rows[second]
        traded = random.permutation(sorted(rows[first] ^ rows[second])).tolist()
        count = len(rows[first]) - len(common)
        rows[first], rows[second] = common | {*traded[:count]}, common | {*traded[count:]}
    columns = [item for row in rows for item in row]
    return sn.Interactions.from_matrix(
        sp.csr_array((matrix.data, columns, matrix.indptr), matrix.shape)
    )


def test_planted_groups_are_found_and_shuffled_data_keeps_nothing(sample):
    graph = sn.backbone(sample)
    first, second = (sn.synthetic.group_of(ends) for ends in np.array(graph.edges).T)
    assert len(first) > 500 and np.mean(first == second) > 0.95
    nothing = shuffled(sample)
    for of in ("user", "item"):
        assert sn.backbone(nothing, of=of).number_of_edges() <= 1
    assert nx.density(sn.backbone(nothing, correction="none")) < 0.05


def test_edges_nodes_and_the_graph_say_what_they_are(sample):
    graph = sn.backbone(sample, of="item", correction="holm")
    plain = sn.item_network(sample, power=1)
    assert type(graph) is nx.Graph
    assert dict(graph.nodes(data=True)) == dict(plain.nodes(data=True))
    for first, second, edge in graph.edges(data=True):
        assert edge.keys() == {"weight", "shared", "p_value"}
        assert edge["weight"] == plain[first][second]["weight"]
        assert edge["shared"] == plain[first][second]["shared"]
    assert graph.graph == {
        "null": "sdsm",
        "alpha": 0.05,
        "correction": "holm",
        "tail": "poisson",
        "tests": 44_850,
        "cutoff": 0.05 / (44_850 - graph.number_of_edges()),
        "kind": "item",
        "min_rating": 3,
    }


def test_threads_and_the_order_of_rows_change_nothing(sample):
    sn.configure(threads=1)
    expected = list(sn.backbone(sample).edges(data=True))
    sn.configure(threads=3)
    frame = sample.to_frame(low_ratings=True)[["user", "item", "rating"]].sample(frac=1)
    assert list(sn.backbone(sn.Interactions.from_frame(frame)).edges(data=True)) == expected


def test_a_cluster_gives_the_same_backbone(small):
    settings = dict(n_workers=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")
    with distributed.LocalCluster(**settings) as cluster, cluster.get_client() as client:
        for null in ("sdsm", "disparity"):
            with distributed.get_task_stream(client) as stream:
                remote = sn.backbone(small, null, 0.3, "none", client=client)
            assert stream.data and remote.number_of_edges()
            assert nx.utils.graphs_equal(remote, sn.backbone(small, null, 0.3, "none"))


@pytest.mark.parametrize("rule", [{"k": 15, "power": 6}, {"threshold": 0.1, "power": 6}])
def test_disparity_of_a_graph(small, rule):
    graph = sn.user_network(small, self_loops=True, **rule)
    weights = nx.to_numpy_array(graph)
    np.fill_diagonal(weights, 0)
    expected = np.where(
        weights > 0, np.minimum(dense_disparity(weights), dense_disparity(weights.T).T), 1
    )
    tested = ~np.eye(60, dtype=bool) if "k" in rule else np.triu(np.ones((60, 60), bool), 1)
    for correction in CORRECTIONS:
        result = sn.backbone(graph, "disparity", 0.3, correction)
        kept = adjusted(expected[tested], correction) <= 0.3
        assert kept.any() and type(result) is type(graph)
        got = p_values_of(result, graph)[tested]
        assert got == pytest.approx(np.where(kept, expected[tested], 1))
    first, second, edge = next(iter(result.edges(data=True)))
    assert edge == graph[first][second] | {"p_value": edge["p_value"]}
    assert result.graph["power"] == 6 and result.graph["null"] == "disparity"


def test_disparity_of_data_is_that_of_its_shared_counts(small):
    graph = sn.backbone(sn.user_network(small, power=1), "disparity", 0.2, None, weight="shared")
    direct = sn.backbone(small, "disparity", 0.2, None)
    assert direct.number_of_edges() > 20
    assert p_values_of(graph, direct) == pytest.approx(p_values_of(direct, direct))


def test_data_and_graphs_with_nothing_to_test():
    for links in (np.eye(3), np.ones((1, 4))):
        for null, tail in MODELS:
            graph = sn.backbone(sn.Interactions.from_matrix(links), null, tail=tail)
            assert (len(graph), graph.number_of_edges()) == (len(links), 0)
    for size in (0, 3):
        assert len(sn.backbone(nx.empty_graph(size), "disparity")) == size


def test_mistakes_are_named(small):
    for subject, settings, message in [
        (small, {"null": "bicm"}, "Choose from: sdsm"),
        (small, {"alpha": 5}, "alpha must be"),
        (small, {"alpha": 0}, "alpha must be"),
        (small, {"correction": "bh"}, "Choose from: none"),
        (small, {"null": "disparity", "tail": "normal"}, "needs null='sdsm'"),
        (small, {"weight": "shared"}, "this is data"),
        (nx.path_graph(3), {}, "null='disparity'"),
        (nx.path_graph(3), {"null": "disparity"}, "has no 'weight'"),
        (small.to_frame(), {}, "Expected Interactions"),
    ]:
        with pytest.raises(sn.SimnetError, match=message):
            sn.backbone(subject, **settings)


def test_a_backbone_that_cannot_fit_is_refused_from_a_sample(medium, monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 50e6)
    assert sn.backbone(medium).number_of_edges()  # it fits, though all the pairs would not
    visited = []
    pairs = backbones_overlaps.Overlaps.pairs
    monkeypatch.setattr(
        backbones_overlaps.Overlaps,
        "pairs",
        lambda self, block: visited.extend(block) or pairs(self, block),
    )
    with pytest.raises(sn.TooLargeError, match=r"backbone, of about .* edges.*lower alpha"):
        sn.backbone(medium, alpha=0.9, correction="none")
    assert len(visited) <= 500


@pytest.fixture(scope="module")
def twins():
    """Pairs who share so much that their p-values are far below any float."""
    links = np.kron(np.eye(12), np.ones((3, 400)))
    links *= np.random.default_rng(0).random(links.shape) < np.linspace(0.2, 1, 36)[:, None]
    return sn.Interactions.from_matrix(links)


def test_tiny_p_values_survive_files(twins, tmp_path):
    graph = sn.backbone(twins, "hypergeometric")
    p_values = sorted(p for *_, p in graph.edges(data="p_value"))
    assert p_values[0] == backbones.SMALLEST_P_VALUE and 0 < p_values[-1] < 1e-3
    for suffix in ("graphml", "gexf", "csv"):
        sn.write_network(graph, tmp_path / f"backbone.{suffix}", layout=suffix == "gexf")
    assert nx.utils.graphs_equal(sn.read_graphml(tmp_path / "backbone.graphml"), graph)
    for read in (
        igraph.Graph.Read_GraphML(str(tmp_path / "backbone.graphml")).es["p_value"],
        [p for *_, p in nx.read_gexf(tmp_path / "backbone.gexf").edges(data="p_value")],
        pd.read_csv(tmp_path / "backbone.csv")["p_value"],
    ):
        assert sorted(read) == pytest.approx(p_values, rel=1e-12, abs=0)


def test_a_backbone_is_walked_on_pruned_and_drawn(sample, tmp_path):
    graph = sn.backbone(sample)
    user = max(graph, key=graph.degree)
    assert sn.random_walk(graph, [user]).idxmax() == user
    for model in (sn.RandomWalk(), sn.Vote(), sn.BalancedWalk()):
        model.fit(sample, network=graph).save(tmp_path / "model.simnet")
        loaded = sn.load(tmp_path / "model.simnet")
        assert dict(loaded.graph()[user]) == dict(graph[user])
        assert len(loaded.recommend(n=5)) == 5 * len(graph)
    nearest = sn.prune(graph, k=3)
    strongest = sorted(graph[user], key=lambda other: -graph[user][other]["weight"])[:3]
    assert dict(nearest[user]) == {other: graph[user][other] for other in strongest}
    assert nearest.graph["null"] == "sdsm"
    axes = sn.plot.neighborhood(graph, user)
    assert str(strongest[0]) in [text.get_text() for text in axes.texts]
    sn.plot.save(sn.plot.overview(graph, sample), tmp_path / "map.png")
    sn.write_page(graph, user=user, path=tmp_path / "page.html")


@pytest.mark.parametrize("model", [sn.RandomWalk, sn.Vote, sn.BalancedWalk])
def test_a_backbone_of_each_fold_recommends_better_than_popularity(sample, model):
    walker = model(network=lambda train: sn.backbone(train, correction="none"))
    results = sn.cross_validate({"backbone": walker, "popular": "popular"}, sample, 3)
    ndcg = results.groupby("method")["ndcg"].mean()
    assert ndcg["backbone"] > 1.5 * ndcg["popular"]


def test_the_command_line_gives_what_python_gives(sample, tmp_path):
    output = tmp_path / "backbone.graphml"

    def run(*options):
        line = ["network", str(sn.datasets.sample_paths()[0]), "-o", str(output), *options]
        return CliRunner().invoke(main, line)

    def edges(*options):
        assert run("--backbone", *options).exit_code == 0
        return dict(sn.read_graphml(output).edges)

    graph = sn.backbone(sample)
    assert edges() == dict(graph.edges)
    assert edges("-k", "2") == dict(sn.prune(graph, k=2).edges)
    user = max(graph, key=graph.degree)
    assert len(edges("--user", str(user))) == nx.ego_graph(graph, user).number_of_edges()
    expected = sn.backbone(sample, "sdsm", 0.01, "holm", "normal", of="item")
    options = ["--items", "--alpha", "0.01", "--correction", "holm", "--tail", "normal"]
    assert edges(*options) == dict(expected.edges)
    assert "0 of 79,800 pairs" in run("--backbone", "--null", "disparity", "--layout").stderr
    assert "--alpha needs --backbone" in run("--alpha", "0.1").stderr
    assert "--similarity does not go" in run("--backbone", "--similarity", "jaccard").stderr


def test_the_senate_as_in_the_vignette_of_rs_backbone(real):
    frame = pd.read_csv(real / "backbones" / "senate108.csv")
    senate = sn.Interactions.from_frame(frame, "senator", "bill")
    assert sn.backbone(senate, correction="none", tail="normal").number_of_edges() == 845
    assert sn.backbone(senate, "disparity", 0.2, "none").number_of_edges() == 827
    counts = sn.user_network(senate, lambda rows, everyone: rows @ everyone.T, power=1)
    assert sn.backbone(counts, "disparity", 0.2, "none").number_of_edges() == 827


def test_petanidous_plants_as_in_bicms_notebook(real):
    frame = pd.read_csv(real / "backbones" / "petanidou.csv", index_col=0)
    plants = sn.Interactions.from_matrix(frame.to_numpy())
    assert [sn.backbone(plants, alpha=at).number_of_edges() for at in (0.05, 0.01)] == [14, 10]


def test_movielens_as_by_other_implementations_and_shuffled(real):
    data = sn.read_interactions(real / "ml-100k" / "u.data")
    assert sn.backbone(data).number_of_edges() == 21_789
    assert sn.backbone(shuffled(data)).number_of_edges() <= 1
    data = sn.read_interactions(real / "ml-1m" / "ratings.dat")
    assert sn.backbone(data).number_of_edges() == 881_590
