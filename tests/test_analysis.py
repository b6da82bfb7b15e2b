import networkx as nx
import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import simnet as sn
from simnet import analysis


@pytest.mark.parametrize("rule", [{"k": 4, "self_loops": True}, {"threshold": 0.45}])
def test_the_summary_equals_networkx(small, rule):
    graph = sn.user_network(small, **rule)
    got = analysis.summary(graph)
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    plain = nx.Graph(graph)
    expected = {
        "edges": graph.number_of_edges(),
        "density": nx.density(graph),
        "components": nx.number_connected_components(plain),
        "isolated": nx.number_of_isolates(graph),
        "reciprocity": nx.reciprocity(graph.to_directed()),
        "clustering": nx.average_clustering(plain),
        "assortativity": nx.degree_assortativity_coefficient(plain),
        "thin_edges": np.mean([shared <= 2 for *_, shared in graph.edges(data="shared")]),
    }
    assert got[list(expected)].to_dict() == pytest.approx(expected)


def test_degrees_distributions_and_hubs(small):
    graph = sn.user_network(small, k=4)
    table = analysis.degrees(graph)
    assert table["in_degree"].to_dict() == dict(graph.in_degree)
    assert table["strength"].to_dict() == pytest.approx(dict(graph.out_degree(weight="weight")))
    assert analysis.hubs(graph, 1)["in_degree"].item() == table["in_degree"].max()
    spread = analysis.distribution(graph, "in_degree").set_index("in_degree")
    assert spread["at_least"][4] == pytest.approx((table["in_degree"] >= 4).mean())
    undirected = sn.user_network(small, threshold=0.4)
    assert (
        analysis.distribution(undirected, "weight")["count"].sum() == undirected.number_of_edges()
    )


@pytest.mark.parametrize("rule", ["k", "fraction", "threshold", "power"])
def test_the_profile_follows_real_pruning(small, rule):
    graph = sn.user_network(small, fraction=1)
    profile = analysis.pruning_profile(graph, rule)
    assert profile["effective_neighbors"].is_monotonic_decreasing
    middle = profile.iloc[[len(profile) // 2]].to_dict("records")[0]
    pruned = sn.prune(graph, **{rule: middle[rule]})
    assert (middle["edges"], middle["isolated"]) == (
        pruned.number_of_edges(),
        nx.number_of_isolates(pruned),
    )


def test_communities_find_the_planted_groups_and_their_genres(sample):
    graph = sn.user_network(sample, k=15)
    graph.remove_edges_from([*graph.in_edges(1), *graph.out_edges(1)])
    found = analysis.communities(graph)
    assert found[1] == -1 and adjusted_rand_score(sn.synthetic.group_of(found.index), found) > 0.8
    for number, items in analysis.describe_communities(found, sample, 3).groupby("community"):
        members = found.index[found == number]
        assert set(sn.synthetic.group_of(items["item"])) == {
            np.bincount(sn.synthetic.group_of(members)).argmax()
        }
        assert items["share_inside"].iloc[0] == sample.matrix[members - 1][
            :, [items["item"].iloc[0] - 1]
        ].sum() / len(members)


def test_no_two_users_share_a_place(sample):
    places = analysis.layout(sn.user_network(sample))[["x", "y"]].to_numpy()
    assert np.sort(np.linalg.norm(places[:, None] - places, axis=2), axis=1)[:, 1].min() > 1.2


@pytest.mark.parametrize("similarity", ["cosine", "diffusion", "degree"])
def test_shared_items_add_up_to_the_similarity(small, similarity):
    edge = sn.user_network(small, similarity, power=1)[1][4]
    table = analysis.why_linked(small, 1, 4, similarity)
    assert len(table) == edge["shared"] and table["fans"].is_monotonic_increasing
    assert table["contribution"].sum() == pytest.approx(edge["similarity"])


def test_bipartite_statistics(small):
    links = small.to_frame()
    k_u, k_i = (links.groupby(side)[side].transform("size") for side in ("user", "item"))
    assert analysis.degree_correlation(small).tolist() == pytest.approx(
        [k_u.corr(k_i), k_u.corr(k_i, "spearman")]
    )
    assert (
        analysis.degree_products(small).set_index("product")["count"].to_dict()
        == (k_u * k_i).value_counts().to_dict()
    )
    assert (
        analysis.link_degrees(small, "item").set_index("degree")["count"].to_dict()
        == small.item_degrees.value_counts().to_dict()
    )
    assert analysis.neighbor_degrees(small)["mean_item_degree"].tolist() == pytest.approx(
        k_i.groupby(k_u).mean().tolist()
    )


def test_a_graph_with_no_edge_has_a_summary():
    graph = nx.empty_graph(3)
    assert analysis.summary(graph)[["isolated", "components", "clustering"]].tolist() == [3, 3, 0]
    assert analysis.communities(graph).tolist() == [-1] * 3 and len(analysis.layout(graph)) == 3


def test_an_item_network_is_described_by_its_own_items(sample):
    graph = sn.item_network(sample, k=10)
    found = analysis.communities(graph)
    for members in (graph, found):
        table = analysis.describe_communities(members, sample, 3)
        assert table["community"].tolist() == found[table["item"]].tolist()
        for number, items in table.groupby("community"):
            fans = sample.item_degrees[found.index[found == number]]
            assert items["fans"].tolist() == fans.nlargest(3).tolist()
            assert set(items["items"]) == {len(fans)}
    assert analysis.community_names(graph).equals(analysis.community_names(found, sample))
