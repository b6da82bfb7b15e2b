"""Communities and layouts."""

import _thread
import signal
import threading
import time

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree
from sklearn.metrics import adjusted_rand_score

import simnet as sn
from simnet import analysis
from simnet._engine import embedding, leiden
from simnet._engine.kernels import forces
from simnet._engine.rows import Rows
from simnet.analysis.group_names import short_title
from simnet.analysis.groups import symmetric_weights
from simnet.analysis.structure import network_of


@st.composite
def graphs(draw):
    """Any kind of graph, with self-loops, zeros, missing weights and extreme ones."""
    graph = draw(st.sampled_from([nx.Graph, nx.DiGraph, nx.MultiGraph]))()
    name = draw(st.sampled_from([int, str, lambda number: ("node", number)]))
    size = draw(st.integers(1, 30))
    graph.add_nodes_from(map(name, range(size)))
    nodes = st.integers(0, size - 1).map(name)
    weights = st.sampled_from([None, 0, 1, 0.3, 7.5, 1e-300, 1e300])
    for first, second, weight in draw(st.lists(st.tuples(nodes, nodes, weights), max_size=70)):
        graph.add_edge(first, second, **({} if weight is None else {"weight": weight}))
    return graph


def undirected(graph):
    """The plain reference: no direction, loops or zeros, and the larger of two weights."""
    plain = nx.Graph()
    plain.add_nodes_from(graph)
    for first, second, weight in graph.edges(data="weight", default=1):
        if first != second and weight > 0:
            before = plain.get_edge_data(first, second, {"weight": 0})["weight"]
            plain.add_edge(first, second, weight=max(weight, before))
    return plain


def points_of(table):
    return table[["x", "y"]].to_numpy()


def share_kept(graph, table, nearest):
    _, near = KDTree(points_of(table)).query(points_of(table), nearest + 1)
    near = dict(zip(table.index, table.index.to_numpy()[near], strict=True))
    return np.mean([second in near[first] for first, second in graph.edges])


@pytest.fixture(scope="module")
def network(medium):
    return sn.user_network(medium, k=10)


@given(graphs())
def test_any_graph_has_connected_communities_and_room_for_each_node(graph):
    table = analysis.layout(graph)
    plain = undirected(graph)
    assert set(table.index[table["community"] < 0]) == set(nx.isolates(plain))
    communities = table[table["community"] >= 0].groupby("community")
    assert all(nx.is_connected(plain.subgraph(rows.index)) for _, rows in communities)
    assert communities.size().is_monotonic_decreasing
    again = analysis.layout(graph, start=table.iloc[::2])
    for points in map(points_of, (table, again)):
        assert not KDTree(points).query_pairs(1.999) and np.abs(points).max() < 1000


@given(graphs())
def test_any_graph_has_tables_of_its_communities(graph):
    summary = analysis.summarize_communities(graph, runs=2)
    found = analysis.communities(graph)
    assert summary["size"].to_dict() == found[found >= 0].value_counts().to_dict()
    assert analysis.community_levels(graph)["level_1"].tolist() == found.tolist()
    assert analysis.bridges(graph)["outside"].between(0, 1 + 1e-9).all()
    if len(summary):
        assert summary["modularity"].sum() == pytest.approx(analysis.modularity(graph), abs=1e-9)


@pytest.mark.parametrize("resolution", [1, 2.5])
def test_modularity_equals_networkx_and_matches_igraph(network, resolution):
    plain = undirected(network)
    found = analysis.communities(network, resolution=resolution)
    ours = analysis.modularity(network, found, resolution=resolution)
    groups = found.groupby(found).groups.values()
    assert ours == pytest.approx(nx.community.modularity(plain, groups, resolution=resolution))
    peer = igraph.Graph.from_networkx(plain)
    theirs = peer.community_leiden("modularity", "weight", resolution).membership
    assert ours > 0.98 * peer.modularity(theirs, "weight", resolution)


def test_no_node_would_gain_by_moving(small):
    graph = undirected(sn.user_network(small, k=4))
    found = analysis.communities(graph)
    best = analysis.modularity(graph, found)
    for node in graph:
        for other in set(found[list(graph[node])]) - {found[node]}:
            assert analysis.modularity(graph, found.mask(found.index == node, other)) < best + 1e-4


def test_modularity_of_the_users_own_groups():
    graph = nx.karate_club_graph()
    clubs = pd.Series(dict(graph.nodes(data="club")))
    clubs[0] = None
    groups = [*clubs.groupby(clubs).groups.values(), [0]]
    expected = nx.community.modularity(graph, groups)
    assert analysis.modularity(graph, clubs) == pytest.approx(expected)
    assert analysis.modularity(graph, clubs.dropna().rename(str)) == pytest.approx(expected)
    with pytest.raises(sn.InputError, match="matches no node"):
        analysis.modularity(graph, clubs.rename(lambda node: node + 100))


def test_a_huge_network_is_sampled_without_bias_and_loses_little(network, monkeypatch):
    whole = analysis.modularity(network)
    weights = symmetric_weights(network_of(network))
    monkeypatch.setattr(leiden, "MOST_ENTRIES", 1000)
    sample = leiden._sampled(Rows.from_csr(weights)).to_csr()
    assert sample.nnz < 0.75 * weights.nnz and (sample != sample.T).nnz == 0
    assert sample.sum() == pytest.approx(weights.sum(), rel=0.02)
    monkeypatch.setattr("simnet.analysis.groups.MOST_ENTRIES", 1000)
    assert analysis.modularity(network) > 0.98 * whole


def test_ctrl_c_does_not_wait_for_the_library(network, monkeypatch):
    released = threading.Event()

    def stuck(*_):
        time.sleep(0.05)
        _thread.interrupt_main()
        released.wait(60)
        released.set()

    monkeypatch.setattr(leiden, "_ENTRIES_PER_WAIT", 10)
    monkeypatch.setattr(leiden, "_run_library", stuck)
    # A shell starts a background job with Ctrl-C ignored.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        analysis.communities(network)
    signal.signal(signal.SIGINT, handler)
    assert not released.is_set()
    released.set()


def test_finer_levels_find_the_groups_within_groups():
    chances = np.kron(np.eye(4), np.full((3, 3), 0.2)) + 0.7 * np.eye(12) + 0.001
    graph = nx.stochastic_block_model([15] * 12, chances.tolist(), seed=0)
    graph.add_node(180)
    levels = analysis.community_levels(graph, 3)
    assert levels.loc[180].tolist() == [-1] * 3
    nodes = np.arange(180)
    for level, size in zip(levels, (45, 15, 15), strict=True):
        assert adjusted_rand_score(nodes // size, levels[level][nodes]) == 1


def test_stability_tells_planted_groups_from_chance():
    planted = nx.planted_partition_graph(4, 40, 0.3, 0.01, seed=0)
    chance = nx.gnm_random_graph(160, 1000, seed=0)
    assert analysis.summarize_communities(planted, runs=4)["stability"].min() == 1
    first, second = (analysis.communities(chance, seed=seed) for seed in (5, 6))
    runs = analysis.community_stability(chance, 2, seed=5)
    assert runs["agreement"][1] == pytest.approx(adjusted_rand_score(first, second))
    assert runs["agreement"][1] < 0.5
    assert runs["modularity"][1] == pytest.approx(analysis.modularity(chance, second))
    ours, theirs = ([*map(set, each.groupby(each).groups.values())] for each in (first, second))
    expected = [max(len(a & b) / len(a | b) for b in theirs) for a in ours]
    table = analysis.summarize_communities(chance, runs=2, seed=5)
    assert table["stability"].tolist() == pytest.approx(expected)


def test_bridges_follow_their_definition(small):
    graph = sn.user_network(small, k=8)
    found = analysis.communities(graph)
    plain = undirected(graph)
    table = analysis.bridges(graph, n=100)
    assert table["participation"].round(9).is_monotonic_decreasing
    for node in graph:
        weights = pd.Series({other: edge["weight"] for other, edge in plain[node].items()})
        shares = weights.groupby(found).sum() / weights.sum()
        others = shares.drop(found[node])
        assert (node in table.index) == bool(len(others))
        if len(others):
            expected = [found[node], 1 - (shares**2).sum(), others.sum(), others.idxmax()]
            assert table.loc[node].tolist() == pytest.approx(expected)


def test_names_are_short_distinct_and_telling(sample):
    graph = sn.user_network(sample, k=15)
    titles = analysis.describe_communities(graph, sample, 1)["label"]
    assert analysis.community_names(graph, sample).tolist() == list(map(short_title, titles))
    finer = analysis.community_levels(graph)["level_2"]
    names = analysis.community_names(finer, sample)
    assert names.is_unique and not names.str.startswith("community").any()


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Rock, The (1996)", "The Rock"),
        ("Seven (Se7en) (1995)", "Seven"),
        ("(500) Days of Summer", "(500) Days of Summer"),
        ("[REC] (2007)", "[REC]"),
        ("Dr. Strangelove or: How I Learned to Stop Worrying", "Dr. Strangelove or…"),
        ("風の谷のナウシカと天空の城ラピュタ", "風の谷のナウシカと…"),
    ],
)
def test_short_titles(title, expected):
    assert short_title(title, 20) == expected


def test_items_and_users_are_not_taken_for_each_other(sample):
    items, users = sn.item_network(sample, k=10), sn.user_network(sample, k=10)
    with pytest.raises(sn.InputError, match="about items, but this is a network of users"):
        analysis.bridges(users, analysis.communities(items))
    with pytest.raises(sn.InputError, match="about users, but this is a network of items"):
        analysis.layout(items, start=analysis.layout(users))
    # A graph that does not say what it is of, but whose nodes can only be items.
    links = sample.to_frame()[["user", "item"]]
    data = sn.Interactions.from_frame(links.assign(item=links["item"] + 5000))
    plain = nx.Graph(list(sn.item_network(data, k=10).edges))
    for members in (plain, analysis.communities(plain)):
        assert "fans" in analysis.describe_communities(members, data)


def test_neighbours_lie_close_and_communities_stay_whole():
    graph = nx.random_geometric_graph(1200, 0.05, seed=0)
    table = analysis.layout(graph)
    assert share_kept(graph, table, 30) > 0.9
    _, near = KDTree(points_of(table)).query(points_of(table), [2])
    assert (table["community"].to_numpy()[near[:, 0]] == table["community"]).mean() > 0.95


def test_nodes_with_only_incoming_edges_lie_by_their_source():
    graph = nx.DiGraph(nx.grid_2d_graph(20, 20))
    leaves = [(-1, number) for number in range(60)]
    graph.add_edges_from(((0, 0), leaf) for leaf in leaves)
    table = analysis.layout(graph)
    reach = np.linalg.norm(points_of(table.loc[leaves]) - points_of(table.loc[[(0, 0)]]), axis=1)
    assert reach.max() < 0.25 * np.ptp(points_of(table), axis=0).max()


def test_small_components_lie_apart_below_the_largest():
    parts = [nx.grid_2d_graph(15, 15), nx.complete_graph(12), nx.star_graph(20)]
    graph = nx.disjoint_union_all([*parts, *[nx.path_graph(3)] * 8, nx.empty_graph(40)])
    table = analysis.layout(graph)
    boxes = [table.loc[list(nodes), ["x", "y"]] for nodes in nx.connected_components(graph)]
    for number, box in enumerate(boxes):
        for other in boxes[:number]:
            assert ((box.min() > other.max()) | (box.max() < other.min())).any()
    assert table["y"][table["community"] < 0].max() < boxes[0]["y"].min()


def test_a_map_follows_the_seed_and_nothing_else(network, monkeypatch):
    monkeypatch.setattr(embedding, "_NODES_PER_BLOCK", 100)
    sn.configure(threads=1)
    first = analysis.layout(network)
    sn.configure(threads=3)
    shuffled = nx.DiGraph(reversed(list(network.edges(data=True))))
    shuffled.add_nodes_from(network)
    assert analysis.layout(shuffled).equals(first)
    assert not analysis.layout(network, seed=1).equals(first)


def test_a_map_stays_recognisable_from_earlier_positions(network):
    before = analysis.layout(network)
    pruned = sn.prune(network, k=3)
    pruned.remove_edges_from([*pruned.in_edges(7), *pruned.out_edges(7)])
    pruned.add_weighted_edges_from([(9001, 1, 1), (9002, 9003, 1)])
    after = analysis.layout(pruned, start=before)
    spread = np.sqrt(before["x"].var() + before["y"].var())
    moves = np.linalg.norm(points_of(after.loc[before.index]) - points_of(before), axis=1)
    assert moves.mean() < 0.2 * spread
    assert points_of(after.loc[[7]]) == pytest.approx(points_of(before.loc[[7]]))
    assert np.hypot(*np.ptp(points_of(after.loc[[1, 9001]]), axis=0)) < 0.1 * spread
    assert after["y"][9002] < after["y"][before.index].min()
    kept = pruned.subgraph(before.index)
    assert share_kept(kept, after, 20) > share_kept(kept, before, 20)
    # Positions from another tool, on another scale.
    tiny = analysis.layout(network, start=before[["x", "y"]] / 1e4)
    assert tiny["x"].corr(before["x"]) > 0.95


def test_one_huge_weight_does_not_spoil_the_map(network):
    edited = network.copy()
    edited.add_edge(1, 2, weight=50.0)
    usual = share_kept(network, analysis.layout(network), 50)
    assert share_kept(network, analysis.layout(edited), 50) > 0.95 * usual


@given(st.integers(0, 100), st.integers(1, 6))
def test_the_strongest_edges_equal_a_sort(seed, k):
    dense = np.random.default_rng(seed).integers(-3, 5, (9, 9)).clip(0).astype(float)
    ends, values = embedding.strongest_edges(sp.csr_array(dense), k)
    assert np.array_equal(values, -np.sort(-dense)[:, :k])
    for row in range(9):
        chosen = ends[row][values[row] > 0]
        assert np.array_equal(dense[row, chosen], values[row][values[row] > 0])
        assert len(set(chosen)) == len(chosen)


def test_the_forces_on_a_grid_equal_those_between_all_pairs():
    random = np.random.default_rng(0)
    points = random.normal(0, 2, (400, 2)).astype(np.float32)
    pulls = sp.random_array((400, 400), density=0.02, rng=random, dtype=np.float32).tocsr()
    offsets = points[None] - points[:, None]
    closeness = 1 / (1 + (offsets**2).sum(axis=2))
    attraction = pulls.toarray() * closeness
    force = ((attraction - 0.5 * closeness**2)[..., None] * offsets).sum(axis=1)
    expected = force / (attraction.sum(axis=1) + 0.05)[:, None]

    grid, total = embedding.Crowding(random)(points)
    rows = Rows.from_csr(pulls)
    got = np.zeros_like(points)
    settings = forces.Forces(push=0.5, anchor=0.0, rate=1.0, momentum=0.0, longest_move=1e9)
    forces.accelerate(rows.indptr, rows.indices, rows.data, points, points, grid, settings, 0, got)
    assert total == pytest.approx(closeness.sum(), rel=0.03)
    assert np.linalg.norm(got - expected) < 0.1 * np.linalg.norm(expected)


def test_a_crowd_at_one_point_is_spread_over_a_small_disc():
    points = np.vstack([np.zeros((3000, 2)), [[500.0, -500.0]]])
    spread = embedding.separated(points, 2)
    assert not KDTree(spread).query_pairs(2 - 1e-9)
    assert np.hypot(*spread[:-1].T).max() < 2 * np.sqrt(3000) and spread[-1].tolist() == [500, -500]


def test_graphml_holds_the_map(small, tmp_path):
    graph = sn.user_network(small, k=5)
    sn.write_graphml(graph, tmp_path / "map.graphml", layout=True)
    written = pd.DataFrame(dict(sn.read_graphml(tmp_path / "map.graphml").nodes)).T
    table = analysis.layout(graph)
    assert points_of(written.loc[table.index]).astype(float) == pytest.approx(10 * points_of(table))
