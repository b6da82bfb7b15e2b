from unittest.mock import patch

import networkx as nx
import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from reference import from_rows, link_matrices

import simnet as sn

SIMILARITIES = [
    {"similarity": "cosine"},
    {"similarity": "cosine", "idf": 0.5},
    {"similarity": "jaccard"},
    {"similarity": "sorensen"},
    {"similarity": "diffusion"},
    {"similarity": "degree"},
    {"similarity": "degree", "lam": 0.4},
]


def dense_similarity(links, choice):
    settings = dict(choice)
    return reference.similarity(links, settings.pop("similarity"), **settings)


@pytest.mark.parametrize("choice", SIMILARITIES, ids=str)
@given(
    links=link_matrices(),
    k=st.none() | st.integers(1, 40),
    cut=st.none() | st.floats(0, 1),
    power=st.sampled_from([1, 0.5, 7]),
    self_loops=st.booleans(),
    shard_rows=st.sampled_from([64, 2**15]),
)
def test_adjacency_equals_the_dense_reference(choice, links, k, cut, power, self_loops, shard_rows):
    values = dense_similarity(links, choice)
    rule = dict(
        k=k, threshold=cut and round(cut, 2) * values[0, 1], power=power, self_loops=self_loops
    )
    with patch("simnet._engine.search._SHARD_ROWS", shard_rows):
        got = sn.user_adjacency(sn.Interactions.from_matrix(links), **choice, **rule)
    assert got.has_canonical_format and got.dtype == np.float64
    np.testing.assert_allclose(got.toarray(), reference.network(values, **rule), rtol=1e-10)


@pytest.mark.parametrize("choice", SIMILARITIES, ids=str)
@pytest.mark.parametrize("size", [4000, 45_000])
def test_large_networks_equal_the_reference_when_sparse_and_when_dense(choice, size):
    data = sn.Interactions.from_frame(sn.synthetic.ratings(700, 1500, size, skew=0.6))
    expected = reference.network(dense_similarity(data.matrix.toarray(), choice), k=15)
    for shard_rows in (64, 400, 2**15):
        with patch("simnet._engine.search._SHARD_ROWS", shard_rows):
            got = sn.user_adjacency(data, k=15, **choice)
        np.testing.assert_allclose(got.toarray(), expected, rtol=1e-10)


def test_users_may_share_more_items_than_a_byte_counts():
    links = (np.random.default_rng(0).random((70, 900)) < 0.9).astype(float)
    got = sn.user_adjacency(sn.Interactions.from_matrix(links), k=5)
    expected = reference.network(reference.similarity(links, "cosine"), k=5)
    np.testing.assert_allclose(got.toarray(), expected, rtol=1e-10)


@pytest.mark.parametrize("k", [1, 15, 100])
@pytest.mark.parametrize("shard_rows", [700, 2**15])
def test_screening_counts_misses_no_neighbor_and_no_tie(k, shard_rows):
    random = np.random.default_rng(k)
    # From a few links, which tie all the time, to more than a byte counts.
    shares = random.choice([0.004, 0.01, 0.1, 0.42, 0.9], (1400, 1), p=[0.4, 0.3, 0.1, 0.1, 0.1])
    links = (random.random((1400, 600)) < shares).astype(float)
    links[::9] = links[3]
    links[:2] = np.arange(600) < 255
    with patch("simnet._engine.search._SHARD_ROWS", shard_rows):
        got = sn.user_adjacency(sn.Interactions.from_matrix(links), k=k)
    expected = reference.network(reference.similarity(links, "cosine"), k=k)
    np.testing.assert_allclose(got.toarray(), expected, rtol=1e-10)


def test_an_unpruned_network_spans_several_buffers():
    links = np.ones((4500, 2))
    links[::3, 1] = 0
    got = sn.user_adjacency(sn.Interactions.from_matrix(links), power=1)
    assert got.nnz == 4500 * 4499
    np.testing.assert_allclose(got[[4498]].toarray()[0, :3], [0.5**0.5, 1, 1])


@pytest.mark.parametrize(
    ("rule", "kind"),
    [
        ({"k": 5, "power": 3, "self_loops": True}, nx.DiGraph),
        ({"threshold": 0.3, "self_loops": True}, nx.Graph),
        ({"power": 2}, nx.Graph),
        ({"fraction": 1}, nx.Graph),
        ({"similarity": "diffusion", "power": 1}, nx.DiGraph),
    ],
)
def test_the_graph_is_plain_and_holds_the_adjacency(small, rule, kind):
    graph, links = sn.user_network(small, **rule), small.matrix.toarray()
    assert type(graph) is kind and list(graph) == list(small.users)
    assert rule.items() <= graph.graph.items()
    assert (nx.to_scipy_sparse_array(graph) != sn.user_adjacency(small, **rule)).nnz == 0
    rebuilt = kind(list(graph.edges(data=True)))
    for u, v, edge in graph.edges(data=True):
        assert type(edge["weight"]) is float and type(edge["shared"]) is int
        assert edge["shared"] == links[u - 1] @ links[v - 1]
        assert edge["weight"] == pytest.approx(edge["similarity"] ** rule.get("power", 1))
        assert (graph.pred[v][u] if graph.is_directed() else graph[v][u]) is edge
    assert all(graph.degree[node] == rebuilt.degree[node] for node in rebuilt)


def test_with_no_rule_a_k_is_chosen_and_recorded(sample):
    graph = sn.user_network(sample)
    assert graph.graph["k"] == 20 == max(degree for _, degree in graph.out_degree)


def test_a_fraction_is_floored_as_a_decimal():
    data = sn.Interactions.from_matrix(np.ones((100, 1)))
    graph = sn.user_network(data, fraction=0.29)
    assert list(graph[5]) == [user for user in range(30) if user != 5]


def test_a_similarity_of_exactly_the_threshold_is_kept():
    data = from_rows([("a", item) for item in range(14)] + [("b", item) for item in range(11, 25)])
    assert sn.user_network(data, "jaccard", threshold=0.12)["a"]["b"]["shared"] == 3


def test_a_rule_that_leaves_no_edge_gives_the_range(small):
    with pytest.raises(sn.NoEdgeError, match=r"diffusion similarity here ranges from 0 to 0\.\d"):
        sn.user_network(small, "diffusion", threshold=0.9, self_loops=True)
    with pytest.raises(sn.NoEdgeError, match="no two users share"):
        sn.user_network(from_rows([(1, "a"), (2, "b")]))


@pytest.mark.parametrize(
    "rule",
    [
        {"k": -1}, {"k": 2.5}, {"k": True}, {"k": 2, "fraction": 0.1}, {"fraction": 0.001},
        {"fraction": 2}, {"threshold": float("nan")}, {"power": 0}, {"power": 5000},
        {"similarity": "pearson"}, {"similarity": "jaccard", "idf": 1}, {"lam": -1},
    ],
    ids=str,
)  # fmt: skip
def test_bad_rules_are_refused(small, rule):
    with pytest.raises(sn.ParameterError):
        sn.user_network(small, **rule)


@pytest.mark.parametrize(
    "rule", [{"k": 6}, {"threshold": 0.35, "power": 2}, {"fraction": 0.1, "self_loops": True}]
)
def test_a_neighborhood_is_part_of_the_whole_network(small, rule):
    whole, part = sn.user_network(small, **rule), sn.neighborhood(small, "7", **rule)
    expected = whole.subgraph([7, *whole[7]]).copy()
    assert set(part) == set(expected) and part.graph["center"] == 7
    assert nx.to_dict_of_dicts(part) == nx.to_dict_of_dicts(expected)


@pytest.mark.parametrize(
    "rule",
    [{"k": 4}, {"fraction": 0.1, "power": 3}, {"threshold": 0.4}, {"k": 3, "threshold": 0.4}],
)
def test_pruning_a_graph_equals_building_with_the_rule(small, rule):
    loose = sn.user_network(small, fraction=1, self_loops=True)
    before = nx.to_dict_of_dicts(loose.copy())
    pruned, built = sn.prune(loose, **rule), sn.user_network(small, self_loops=True, **rule)
    assert type(pruned) is type(built)
    assert nx.to_dict_of_dicts(pruned) == nx.to_dict_of_dicts(built)
    assert rule.items() <= pruned.graph.items() and nx.to_dict_of_dicts(loose) == before


def test_pruning_takes_any_weighted_graph():
    graph = nx.Graph([("a", "b", {"weight": 3, "note": "x"}), ("a", "c", {"weight": 1})])
    assert list(sn.prune(graph, threshold=2).edges(data=True)) == [
        ("a", "b", {"weight": 3, "note": "x"})
    ]
    with pytest.raises(sn.NoEdgeError, match="1 to 3"):
        sn.prune(graph, threshold=4)


def test_the_item_network_is_the_user_network_of_the_transpose(small):
    flipped = sn.Interactions.from_matrix(small.matrix.T, small.items, small.users)
    items = sn.item_network(small, k=4)
    assert nx.to_dict_of_dicts(items) == nx.to_dict_of_dicts(sn.user_network(flipped, k=4))
    assert items.nodes[1]["label"] == small.labels[1]


def test_similar_users_and_items(small):
    links = small.matrix.toarray()
    for table, values in (
        (sn.similar_users(small, 3, 5, "jaccard"), reference.similarity(links, "jaccard")),
        (sn.similar_items(small, 3, 5), reference.similarity(links.T, "cosine")),
    ):
        np.testing.assert_allclose(table["similarity"], np.sort(np.delete(values[2], 2))[:-6:-1])
        np.testing.assert_allclose(values[2, table.iloc[:, 0] - 1], table["similarity"])


def test_the_search_never_writes_past_its_buffer(monkeypatch):
    from simnet._engine.kernels import neighbors

    nearest = neighbors.nearest

    def guarded(*arguments):
        *rest, out = arguments
        padded = np.zeros(len(out.indices) + 1, np.uint32), np.zeros(len(out.data) + 1)
        done = nearest(*rest, out._replace(indices=padded[0][:-1], data=padded[1][:-1]))
        assert padded[1][-1] == 0
        out.indices[:], out.data[:] = padded[0][:-1], padded[1][:-1]
        return done

    monkeypatch.setattr("simnet._engine.search._BUFFER_ENTRIES", 16)
    monkeypatch.setattr(neighbors, "nearest", guarded)
    data = sn.Interactions.from_matrix(np.ones((20, 1)))
    assert sn.user_adjacency(data, k=3, self_loops=True).nnz == 80
