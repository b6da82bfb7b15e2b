import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pytest
from lxml import etree
from reference import from_rows

import simnet as sn
from simnet import plot
from simnet.plot.canvas import figure_bytes

HOSTILE = ["$\\frac{$", "<script>&", "_hidden", "Война и мир", "x" * 300, "a\x00b\nc"]


@pytest.fixture(scope="module")
def figures(small):
    graph, model = sn.user_network(small, k=12), sn.method().fit(small)
    result, swept = (
        sn.assess("rwnn", *sn.splits.holdout(small)),
        sn.sweep("uspl", "power", [1, 3], small, 2),
    )
    return {
        "neighborhood": lambda **ax: plot.neighborhood(graph, "5", **ax),
        "a model's neighborhood": lambda **ax: plot.neighborhood(model, 5, **ax),
        "the data's neighborhood": lambda **ax: plot.neighborhood(small, 5, **ax),
        "degrees": lambda **ax: plot.degree_distribution({"_k": graph, "$links": small}, **ax),
        "log degrees": lambda **ax: plot.degree_distribution(
            graph, kind="log", direction="in", **ax
        ),
        "similarities": lambda **ax: plot.similarity_distribution(small, 0.3, **ax),
        "edge similarities": lambda **ax: plot.similarity_distribution(graph, **ax),
        "explanation": lambda **ax: plot.explanation(model, 5, 7, **ax),
        "overview": lambda **ax: plot.overview(graph, small, **ax),
        "median z": lambda **ax: plot.median_z(swept, **ax),
        "user scores": lambda **ax: plot.user_scores(result, 5, **ax),
        "rank shares": lambda **ax: plot.rank_shares({"rwnn": result}, cumulative=True, **ax),
        "profile": lambda **ax: plot.pruning_profile(graph, "k", measures=["edges"], **ax)[0],
    }


def test_each_figure_draws_on_the_given_axes_and_is_the_same_every_time(figures):
    for name, draw in figures.items():
        _, ax = plt.subplots()
        assert draw(ax=ax) is ax and ax.has_data(), name
        assert figure_bytes(draw(), "svg") == figure_bytes(draw(), "svg"), name
        plt.close("all")


def test_pruning_moves_nobody_and_hollows_the_pruned(small):
    graph = sn.user_network(small, k=12)
    dots = [ax.collections[-1] for ax in plot.pruning(graph, 5, k=4, threshold=0.4).flat]
    assert all(np.array_equal(each.get_offsets(), dots[0].get_offsets()) for each in dots)
    similarities = np.array([edge["similarity"] for edge in graph[5].values()])
    hollow = [(each.get_facecolors() == 1).all(axis=1).sum() for each in dots]
    assert hollow == [0, 8, (similarities < 0.4).sum(), 0]
    assert np.corrcoef(np.hypot(*dots[0].get_offsets().T), similarities)[0, 1] == pytest.approx(-1)


@pytest.mark.parametrize("count", [0, 1, 2000])
def test_labels_stay_apart_and_inside_for_any_number_of_neighbours(count):
    graph = nx.Graph()
    graph.add_node(0)
    graph.add_weighted_edges_from((0, other + 1, 1 / (other + 2)) for other in range(count))
    ax = plot.neighborhood(graph, 0)
    ax.figure.canvas.draw()
    assert (
        len(ax.collections[-1].get_offsets()) == count and f"{count:,} neighbour" in ax.get_title()
    )
    assert len(ax.texts) < 95
    assert all(
        ax.figure.bbox.contains(*corner)
        for text in ax.texts
        for corner in text.get_window_extent().corners()
    )


def test_users_text_stays_text(tmp_path):
    data = from_rows([(user, item) for user in HOSTILE for item in HOSTILE if user != item])
    graph, model = sn.user_network(data), sn.method().fit(data)
    with plt.rc_context({"svg.fonttype": "none"}):
        for ax in (
            plot.neighborhood(graph, HOSTILE[2]),
            plot.explanation(model, HOSTILE[2], HOSTILE[2], n=20),
        ):
            plot.save(ax, tmp_path / "figure.svg")
            text = "".join(etree.parse(tmp_path / "figure.svg").getroot().itertext())
            assert HOSTILE[0] in text and HOSTILE[1] in text and "x" * 100 not in text
        plot.save(plot.overview(graph, data), tmp_path / "figure.pdf")


def test_figures_of_other_graphs_and_of_empty_results(small):
    assert "Item" in plot.neighborhood(sn.item_network(small), 3).get_title()
    assert (
        "16 neighbours" in plot.neighborhood(nx.Graph(nx.karate_club_graph().edges), 0).get_title()
    )
    assert "3 users in 0 communities" in plot.overview(nx.empty_graph(3)).get_title()
    nothing = sn.Vote().fit(small, nx.Graph())
    assert any("Nothing leads" in text.get_text() for text in plot.explanation(nothing, 1, 1).texts)
    with pytest.raises(sn.UnknownIdError, match="999"):
        plot.neighborhood(nx.empty_graph(3), 999)
