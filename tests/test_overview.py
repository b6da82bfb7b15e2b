"""The map of a whole network, and users' words in figures."""

import warnings
from itertools import combinations

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from matplotlib.collections import PathCollection
from matplotlib.colors import to_hex
from matplotlib.text import Annotation

import simnet as sn
from simnet import analysis, plot
from simnet.analysis.group_names import short_title
from simnet.plot import fonts
from simnet.plot.canvas import figure_bytes
from simnet.plot.encodings import MISSING

LONG = "The Assassination of Jesse James by the Coward Robert Ford and Other Tales of the West"


@pytest.fixture(scope="module")
def graph(sample):
    return sn.user_network(sample, k=15)


@pytest.fixture(scope="module")
def places(graph):
    return analysis.layout(graph)


def dots_of(ax, places):
    """Each node's colour and area in the picture, found by its place."""
    dots = next(each for each in ax.collections if isinstance(each, PathCollection))
    drawn = pd.DataFrame(np.asarray(dots.get_offsets()), columns=["x", "y"])
    drawn["color"] = list(map(to_hex, dots.get_facecolors()))
    drawn["area"] = dots.get_sizes()
    return places[["x", "y"]].merge(drawn, "left").set_axis(places.index)


def labels_of(ax):
    return [text for text in ax.texts if not isinstance(text, Annotation)]


def words_of(ax):
    return [text.get_text().replace("\n", " ") for text in labels_of(ax)]


def legend_of(ax):
    legend = ax.get_legend()
    entries = zip(legend.get_texts(), legend.legend_handles, strict=True)
    return {text.get_text(): to_hex(handle.get_color()) for text, handle in entries}


def test_the_picture_equals_the_tables(graph, sample, places):
    ax = plot.overview(graph, sample)
    assert dots_of(ax, places)["color"].tolist() == places["color"].tolist()
    assert words_of(ax) == analysis.community_names(graph, sample).tolist()
    finer = analysis.community_levels(graph)["level_2"]
    ax = plot.overview(graph, sample, color=finer, layout=places)
    assert f"in {finer.nunique()} communities" in ax.get_title()
    assert set(words_of(ax)) <= set(analysis.community_names(finer, sample))


@pytest.mark.parametrize("inches", [(7, 7), (4, 3.5), (12, 5)])
@pytest.mark.parametrize("side", ["user", "item"])
def test_names_are_whole_apart_and_inside_at_any_size(sample, side, inches):
    data = sample.with_labels({item: f"{item} {LONG[: 8 + item % 60]}x" for item in sample.items})
    graph = (sn.user_network if side == "user" else sn.item_network)(data, k=10)
    _, ax = plt.subplots(figsize=inches)
    plot.overview(graph, data, resolution=3, ax=ax)
    ax.figure.set_size_inches(np.multiply(inches, 0.9))
    ax.figure.canvas.draw()
    labels = labels_of(ax)
    boxes = [text.get_bbox_patch().get_window_extent() for text in labels]
    assert len(labels) >= 2 and all(text.get_visible() for text in labels)
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    assert all(ax.bbox.contains(*corner) for box in boxes for corner in box.corners())
    for name in words_of(ax):
        assert (data.labels[int(name.split()[0])] + " ").startswith(name.rstrip("…") + " ")


def test_categories_and_missing_values_have_their_own_colours(graph, places):
    graph = graph.copy()
    bands = {user: ["9-17", "18-24", None, np.nan][user % 4] for user in graph if user > 10}
    nx.set_node_attributes(graph, bands, "age")
    ax = plot.overview(graph, color="age", layout=places)
    ages = pd.Series(bands).reindex(places.index).fillna("missing")
    colors = dots_of(ax, places)["color"]
    expected = {
        f"{age} ({(ages == age).sum()})": colors[ages == age].unique().item()
        for age in ("9-17", "18-24", "missing")
    }
    assert list(legend_of(ax).items()) == list(expected.items())
    assert len(set(expected.values())) == 3
    many = plot.overview(graph, color={user: f"c{user % 15}" for user in graph}, layout=places)
    assert len(legend_of(many)) == 13 and list(legend_of(many))[-1].startswith("3 more")


@pytest.mark.parametrize("dtype", ["float64", "Int64", object, "datetime64[D]"])
def test_numbers_and_dates_go_on_a_ramp(graph, places, dtype):
    numbers = places.index.to_numpy()[5:]
    values = numbers.astype(dtype) if str(dtype).startswith("date") else pd.array(numbers, dtype)
    ax = plot.overview(graph, color=pd.Series(values, numbers, name="age"), layout=places)
    colors = dots_of(ax, places)["color"]
    assert set(colors.iloc[:5]) == {MISSING} and legend_of(ax) == {"missing (5)": MISSING}
    greens = colors.iloc[5:].map(lambda color: int(color[3:5], 16))
    assert greens.is_monotonic_decreasing and greens.nunique() > 100
    assert ax.child_axes[0].get_ylabel() == "age"
    figure_bytes(ax, "png")


def test_an_items_walk_is_that_of_random_walk(graph, sample, places):
    fans = sample.to_frame().query("item == 31")["user"]
    ax = plot.overview(graph, sample, item=sample.labels[31], layout=places)
    assert f"{len(fans)} fans of {sample.labels[31]}" in ax.get_title()
    by_series = plot.overview(graph, color=sn.random_walk(graph, fans), layout=places)
    assert dots_of(ax, places).equals(dots_of(by_series, places))


def test_sizes_follow_a_measure(graph, places):
    areas = dots_of(plot.overview(graph, size="in_degree", layout=places), places)["area"]
    assert areas.corr(analysis.degrees(graph)["in_degree"]) > 0.99


def test_any_item_can_be_named_by_its_title(sample):
    items = sn.item_network(sample, k=10)
    title = sample.labels[31]
    assert words_of(plot.overview(items, names=[title])) == [short_title(title)]
    assert words_of(plot.overview(items, item=title))[0] == short_title(title)
    assert not labels_of(plot.overview(items, names=False))
    assert set(words_of(plot.overview(items))) <= {*sample.labels, *map(short_title, sample.labels)}
    for draw in (plot.neighborhood, plot.pruning):
        assert figure_bytes(draw(items, title), "svg") == figure_bytes(draw(items, 31), "svg")
    with pytest.raises(sn.UnknownIdError, match="Did you mean 'The Golden Signal"):
        plot.neighborhood(items, title.lower())
    items.nodes[32]["label"] = title
    with pytest.raises(sn.UnknownIdError, match=r"several nodes.*\[31, 32\]"):
        plot.neighborhood(items, title)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"color": "agee"}, "Choose from: community, links"),
        ({"color": [1, 2]}, "a Series or a mapping"),
        ({"color": {"nobody": 1}}, "matches no node"),
        ({"size": {1: "big"}}, "size must be numbers"),
        ({"item": 31}, "needs the data"),
        ({"item": 31, "color": "links"}, "leave out color"),
        ({"layout": pd.DataFrame({"x": [0], "y": [0]}, [1])}, "no place for 2"),
    ],
)
def test_bad_options_are_explained(graph, options, message):
    with pytest.raises(sn.SimnetError, match=message):
        plot.overview(graph, **options)


@pytest.mark.parametrize("value", [None, 0, 5, -1.5, np.inf, "", ["a", "b"], True])
@pytest.mark.parametrize("size", [1, 3])
def test_a_tiny_graph_with_one_value_is_drawn(value, size):
    graph = nx.path_graph(size)
    nx.set_node_attributes(graph, dict.fromkeys(graph, value), "value")
    is_number = isinstance(value, int | float)
    ax = plot.overview(graph, color="value", size="value" if is_number else None)
    assert words_of(ax) == list(map(str, graph))
    assert len(legend_of(ax)) == (2 if isinstance(value, list) else 1)
    ax.figure.canvas.draw()


def test_long_titles_and_any_kind_of_part_stay_in_their_boxes(small, monkeypatch):
    data = small.with_labels({item: f"{item} {LONG.upper()}" for item in small.items})
    model = sn.method().fit(data)
    parts = model.explain(5, 7)
    kinds = ["follows", "trend", "unheard of"]
    more = {"kind": kinds, "contribution": 1, "share": 0.2, "reason": [LONG * 3, "Rising", None]}
    parts = pd.concat([parts, pd.DataFrame(more)], ignore_index=True)
    monkeypatch.setattr(type(model), "explain", lambda *_: parts)
    ax = plot.explanation(model, 5, data.labels[7])
    ax.figure.canvas.draw()
    assert {"Rising", "Unheard of"} <= set(words_of(ax))
    *inner, user, item = [text.get_window_extent() for text in ax.texts]
    bands = [
        ax.transData.transform_bbox(each.get_paths()[0].get_extents()) for each in ax.collections
    ]
    for box in inner:
        assert any(all(band.contains(*corner) for corner in box.corners()) for band in bands)
    assert not any(first.overlaps(second) for first, second in combinations(inner, 2))
    for box in (user, item, ax.title.get_window_extent()):
        assert ax.bbox.x0 <= box.x0 and box.x1 <= ax.bbox.x1
    assert not item.overlaps(bands[len(bands) // 2])


@pytest.fixture
def unknown_script(monkeypatch):
    """Twenty characters that no font has, with nothing remembered about fonts."""
    monkeypatch.setattr(font_manager.fontManager, "ttflist", list(font_manager.fontManager.ttflist))
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    fonts._installed_fonts.cache_clear()
    fonts._warn_once.cache_clear()
    yield [chr(0x10AB00 + number) for number in range(20)]
    fonts._installed_fonts.cache_clear()


def test_a_font_installed_since_matplotlib_looked_is_used(unknown_script, tmp_path, monkeypatch):
    builder = FontBuilder(1000)
    builder.setupGlyphOrder([".notdef", "letter"])
    builder.setupCharacterMap(dict.fromkeys(map(ord, unknown_script), "letter"))
    builder.setupGlyf({name: TTGlyphPen(None).glyph() for name in (".notdef", "letter")})
    builder.setupHorizontalMetrics({".notdef": (500, 0), "letter": (500, 0)})
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Invented", "styleName": "Regular"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(tmp_path / "invented.ttf")
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [str(tmp_path / "invented.ttf")])
    with warnings.catch_warnings(action="error"):
        ax = plot.overview(nx.path_graph(unknown_script))
        figure_bytes(ax, "png")
    assert words_of(ax) == unknown_script


def test_a_script_with_no_font_warns_once(unknown_script):
    with warnings.catch_warnings(record=True, action="always") as caught:
        figure_bytes(plot.overview(nx.path_graph(unknown_script)), "png")
        figure_bytes(plot.neighborhood(nx.star_graph(unknown_script), unknown_script[0]), "png")
    assert [each.category for each in caught] == [sn.SimnetWarning]


def test_a_graph_of_ones_own_takes_names_and_attributes_from_the_data(sample):
    data = sample.with_attributes(users={"team": {1: "red", 2: "blue", 3: "red"}})
    friends = nx.Graph(list(sn.user_network(sample, k=15).edges))
    friends.add_edge(1, 9999)  # has rated nothing
    ax = plot.overview(friends, data, color="team")
    assert list(legend_of(ax)) == ["blue (1)", "red (2)", f"missing ({len(friends) - 3})"]
    assert set(words_of(ax)) <= set(map(short_title, sample.labels))
    with pytest.raises(sn.UnknownIdError, match="Unknown user"):
        plot.overview(nx.path_graph(range(9000, 9050)), data)


def test_an_edge_added_by_hand_leaves_the_others_as_they_were(sample):
    graph = sn.user_network(sample, k=30, power=3)
    stranger = next(user for user in graph if user != 42 and user not in graph[42])

    def kept():
        dots = plot.neighborhood(graph, 42, threshold=0.4).collections[-1]
        return (dots.get_facecolors() < 1).any(axis=1).sum()

    before = kept()
    weights = analysis.distribution(graph, "weight")["count"].sum()
    graph.add_edge(42, stranger)  # no weight, so it counts 1
    assert 0 < before < 30 and kept() == before + 1
    after = analysis.distribution(graph, "weight")
    assert after["count"][after["weight"] < 1].sum() == weights
