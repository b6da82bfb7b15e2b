from unittest.mock import patch

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import reference
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from reference import link_matrices

import simnet as sn
from simnet._engine import item_walks
from simnet._engine.kernels import heaps as heap_kernels
from simnet._engine.products import Operator, as_rows, multiply
from simnet._engine.rows import Rows
from simnet.networks.rule import rule_record
from simnet.recommenders.base import fitted_state
from simnet.recommenders.lists import ListOptions, users_list_rule
from simnet.recommenders.walk import FittedWalk


def random_graph(size, seed, density=0.15):
    """Asymmetric, with self-loops and with users whom nobody points to."""
    random = np.random.default_rng(seed)
    weights = random.random((size, size)) * (random.random((size, size)) < density)
    return weights, nx.from_numpy_array(weights, create_using=nx.DiGraph)


@given(
    links=link_matrices(80), seed=st.integers(0, 99), restart=st.sampled_from([0.1, 0.5, 0.9, 1])
)
def test_the_walk_converges_to_the_dense_solution(links, seed, restart):
    weights, graph = random_graph(len(links), seed)
    model = sn.RandomWalk(restart, tol=1e-12).fit(sn.Interactions.from_matrix(links), graph)
    system = np.eye(len(links)) - (1 - restart) * reference.transitions(weights)
    np.testing.assert_allclose(model.scores(), np.linalg.solve(system, restart * links), atol=1e-9)


@pytest.mark.parametrize("restart", [0.1, 0.9])
def test_the_walk_equals_pagerank_on_the_reversed_graph(small, restart):
    graph = sn.user_network(small, k=5, self_loops=True)
    graph.add_weighted_edges_from((user, user, 1.0) for user in graph)
    scores = sn.RandomWalk(restart, tol=1e-12).fit(small, graph).scores()
    for item in (1, 20):
        fans = dict.fromkeys(small.to_frame().query("item == @item")["user"], 1)
        ranks = nx.pagerank(graph.reverse(), 1 - restart, fans, max_iter=1000, tol=1e-14)
        np.testing.assert_allclose(scores[item], len(fans) * pd.Series(ranks), atol=1e-9)


@pytest.mark.parametrize(
    ("restart", "tol", "steps"), [(0.9, 1e-4, 4), (0.1, 1e-4, 88), (0.5, 0.25, 2), (1, 1e-4, 1)]
)
def test_every_item_takes_the_fewest_steps_that_reach_the_tolerance(restart, tol, steps):
    assert sn.RandomWalk(restart, tol=tol).steps == steps


@pytest.fixture
def routes(monkeypatch):
    """The routes that the walk has taken, by name."""
    taken = set()

    def record(owner, method, name):
        original = getattr(owner, method)
        monkeypatch.setattr(owner, method, lambda *given: taken.add(name) or original(*given))

    record(FittedWalk, "_all_scores", "dense")
    record(FittedWalk, "score", "backwards")
    record(item_walks.ItemWalks, "lists", "bounded")
    return taken


@pytest.mark.parametrize(
    ("settings", "route", "precision"),
    [
        ({"k": 150}, "bounded", np.float32),
        ({"k": 20, "restart": 0.3}, "bounded", np.float64),
        ({"k": 150, "start": "user_share"}, "bounded", np.float32),
        ({"k": 150, "tol": 0.01}, "backwards", np.float32),
        ({"power": 10, "self_loops": True}, "dense", np.float32),
        ({"power": 20, "self_loops": True}, "dense", np.float64),
        ({"power": 4, "start": "user_share", "restart": 0.5}, "dense", np.float32),
        ({"k": 150, "power": 20, "similarity": "diffusion"}, "bounded", np.float64),
    ],
    ids=str,
)
def test_every_route_gives_the_reference_scores(medium, settings, route, precision, routes):
    model, links = sn.RandomWalk(**settings).fit(medium), medium.matrix.toarray()
    rule = {
        name: value for name, value in settings.items() if name not in ("restart", "start", "tol")
    }
    start = links / np.maximum(links.sum(1, keepdims=True), 1) if "start" in settings else links
    expected = reference.walk(
        sn.user_adjacency(medium, **rule).toarray(), start, model.restart, model.steps
    )
    for users in (slice(None), slice(100), slice(7, 8)):
        # No absolute slack beyond float32's range, so that an underflow would show.
        np.testing.assert_allclose(
            model.scores(medium.users[users]), expected[users], rtol=5e-5, atol=1e-36
        )
    assert routes == {"backwards", *({route} & {"dense"})}
    routes.clear()
    lists = model.recommend(n=10)
    assert routes == {route} and fitted_state(model).moves.rows.data.dtype == precision
    rows, columns = medium.users.get_indexer(lists["user"]), medium.items.get_indexer(lists["item"])
    np.testing.assert_allclose(lists["score"], expected[rows, columns], rtol=5e-5)
    expected[medium.rated.to_dense() > 0] = -1
    best = np.sort(expected, axis=1)[:, :-11:-1]
    np.testing.assert_allclose(lists["score"].to_numpy().reshape(best.shape), best, rtol=5e-5)


@given(
    seed=st.integers(0, 99),
    density=st.sampled_from([0.01, 0.05, 0.5]),
    settings=st.sampled_from(
        [{}, {"tol": 1e-3}, {"restart": 0.2, "tol": 0.5}, {"restart": 0.4}, {"start": "user_share"}]
    ),
    n=st.sampled_from([1, 3, 10, 800]),
    keep_seen=st.booleans(),
    renumbered=st.booleans(),
)
def test_walking_by_item_skips_nothing_that_belongs_in_a_list(
    seed, density, settings, n, keep_seen, renumbered
):
    links = (np.random.default_rng(seed).random((80, 700)) < 0.05).astype(float)
    weights, graph = random_graph(len(links), seed, density)
    data = sn.Interactions.from_matrix(links)
    model = sn.RandomWalk(**settings).fit(data, graph)
    start = links / np.maximum(links.sum(1, keepdims=True), 1) if "start" in settings else links
    expected = reference.walk(weights, start, model.restart, model.steps)
    expected[(links > 0) & (not keep_seen)] = -np.inf
    users = np.random.default_rng(seed).choice(len(links), len(links))
    fitted = fitted_state(model)
    rule = users_list_rule(fitted, ListOptions(n, keep_seen=keep_seen))
    sn.configure(threads=1)  # so that each panel meets the lists that the earlier ones filled
    with patch.object(item_walks, "_RENUMBERED_FROM", 0 if renumbered else 10**9):
        items, scores = item_walks.ItemWalks(
            fitted.moves, fitted.starts.columns, model.restart, model.steps, rule, users
        ).lists()
    best = -np.sort(-expected[users])[:, :n]
    np.testing.assert_allclose(scores, best, rtol=1e-9)
    listed = items >= 0
    np.testing.assert_allclose(np.take_along_axis(expected[users], items, 1)[listed], best[listed])


@pytest.mark.parametrize(
    "settings", [{"restart": 0.2, "tol": 0.52}, {"restart": 0.05, "tol": 0.82}]
)
def test_the_bound_holds_on_chains_where_the_last_step_decides(settings):
    sn.configure(threads=1)
    for seed in range(40):
        random = np.random.default_rng(seed)
        data = sn.Interactions.from_matrix(random.random((30, 700)) < 0.03)
        graph = nx.DiGraph()
        graph.add_weighted_edges_from(
            (user, int(other), random.random())
            for user in range(30)
            for other in random.choice(30, 1 + seed % 2)
        )
        model, users = sn.RandomWalk(**settings).fit(data, graph), np.arange(30)
        fitted = fitted_state(model)
        rule = users_list_rule(fitted, ListOptions(3))
        walks = item_walks.ItemWalks(
            fitted.moves, fitted.starts.columns, model.restart, model.steps, rule, users
        )
        expected = np.where(data.matrix.toarray(), -1, model.scores())
        np.testing.assert_allclose(walks.lists()[1], -np.sort(-expected)[:, :3])


def test_the_bound_spares_most_users_the_last_steps(medium):
    sn.configure(threads=1)
    with patch.object(heap_kernels, "offer_lanes", wraps=heap_kernels.offer_lanes) as offer:
        sn.RandomWalk(k=20).fit(medium).recommend()
    first, *_, last = (len(call.args[0]) for call in offer.call_args_list)
    assert first == len(medium.users) > 10 * last


def test_a_shuffled_batch_with_repeats_agrees_with_single_queries(medium):
    model = sn.RandomWalk(k=20).fit(medium)
    users = np.random.default_rng(0).choice(medium.users, 1400)
    batch = model.recommend(users, n=3)
    assert batch["user"].tolist() == users.repeat(3).tolist()
    singles = pd.concat([model.recommend(user, n=3) for user in users[:20]], ignore_index=True)
    pd.testing.assert_frame_equal(batch[:60], singles)


def test_one_user_does_not_compute_everyone(medium, monkeypatch):
    model, heights = sn.RandomWalk(k=20).fit(medium), []
    score = FittedWalk.score
    monkeypatch.setattr(
        FittedWalk, "score", lambda *given: heights.append(given[1].links.height) or score(*given)
    )
    monkeypatch.setattr("simnet.recommenders.walk.ItemWalks", None)
    assert len(model.recommend(5)) == 10 and heights == [1]


@given(links=link_matrices(), seed=st.integers(0, 99))
def test_the_vote_equals_the_reference(links, seed):
    weights, graph = random_graph(len(links), seed)
    model = sn.Vote().fit(sn.Interactions.from_matrix(links), graph)
    np.testing.assert_allclose(model.scores(), reference.vote(weights, links), atol=1e-12)


@given(
    height=st.integers(1, 70),
    densities=st.tuples(*[st.sampled_from([0, 0.005, 0.1, 1.0])] * 3),
    dtype=st.sampled_from([np.float32, np.float64]),
    full=st.booleans(),
)
def test_products_equal_scipy_in_every_form(height, densities, dtype, full):
    shapes = (height, 130), (130, 200), (height, 200)
    block, matrix, plus = (
        sp.random_array(s, density=d, format="csr", rng=1)
        for s, d in zip(shapes, densities, strict=True)
    )
    for part in (block, matrix):
        part.data = np.sign(part.data - 0.5)  # sums then pass through 0
    rows = Rows.from_dense(block.toarray()) if full else Rows.from_csr(block)
    got = multiply(rows, Operator(Rows.from_csr(matrix).astype(dtype)), Rows.from_csr(plus))
    np.testing.assert_allclose(
        as_rows(got).to_dense(), (block @ matrix + plus).toarray(), atol=1e-4
    )


@pytest.mark.parametrize(
    "name", ["rwpl", "rwnn", "rwtf", "usim", "uspl", "usnn", "ustf", "mcf", "probs"]
)
def test_a_named_method_equals_the_same_model_on_its_explicit_graph(small, name):
    named = sn.method(name).fit(small)
    graph = sn.user_network(small, **rule_record(named.rule))
    plain = sn.RandomWalk() if name.startswith("rw") else sn.Vote(normalize=name != "probs")
    pd.testing.assert_frame_equal(plain.fit(small, network=graph).scores(), named.scores())
    assert nx.to_dict_of_dicts(named.graph()) == nx.to_dict_of_dicts(graph)


@pytest.mark.parametrize("kind", [sn.RandomWalk, sn.Vote])
def test_edits_count_when_fitting_and_not_after(small, kind):
    graph = sn.user_network(small, k=5)
    first = kind().fit(small, graph)
    before = first.scores()
    graph[1][next(iter(graph[1]))]["weight"] = 50
    graph.remove_node(13)
    weights = np.zeros((60, 60))
    for u, v, weight in graph.edges(data="weight"):
        weights[u - 1, v - 1] = weight
    links = small.matrix.toarray()
    expected = (
        reference.vote(weights, links)
        if kind is sn.Vote
        else reference.walk(weights, links, 0.9, 4)
    )
    second = kind().fit(small, graph)
    np.testing.assert_allclose(second.scores(), expected, atol=1e-12)
    assert not np.allclose(expected, before) and first.scores().equals(before)
    assert set(second.recommend(13)["source"]) == {"popular"}
    assert dict(second.graph()[1]).keys() == dict(graph[1]).keys()


@pytest.mark.parametrize(
    "edge",
    [
        {},
        {"weight": -1},
        {"weight": np.nan},
        {"weight": np.inf},
        {"weight": None},
        {"weight": "heavy"},
    ],
)
@pytest.mark.parametrize("kind", [nx.DiGraph, nx.MultiGraph])
def test_a_bad_weight_names_its_edge(small, edge, kind):
    graph = kind([(1, 2, {"weight": 1.0}), (3, 4, edge)])
    with pytest.raises(sn.InputError, match="3 -> 4"):
        sn.RandomWalk().fit(small, graph)
    assert (
        sn.Vote().fit(small, graph, weight=None).scores(3).to_numpy().tolist()
        == small.matrix[[3]].toarray().tolist()
    )


def test_any_graph_over_the_users_will_do(small):
    expected = (
        sn.RandomWalk()
        .fit(small, nx.Graph([(1, 2, {"weight": 3}), (2, 3, {"weight": 1})]))
        .scores()
    )
    for graph, name in (
        (
            nx.Graph(
                [("3", "2", {"trust": 1}), ("2", "1", {"trust": 3}), ("5", "6", {"trust": 0})]
            ),
            "trust",
        ),
        (
            nx.MultiGraph([(1, 2, {"weight": 1}), (1, 2, {"weight": 2}), (2, 3, {"weight": 1})]),
            "weight",
        ),
        (nx.Graph([(1, 2, {"weight": 1.5e308}), (2, 3, {"weight": 0.5e308})]), "weight"),
    ):
        pd.testing.assert_frame_equal(
            sn.RandomWalk().fit(small, graph, weight=name).scores(), expected
        )
    with pytest.raises(sn.UnknownIdError, match="stranger"):
        sn.Vote().fit(small, nx.Graph([(1, "stranger")]), weight=None)
    with pytest.raises(sn.InputError, match="Two nodes"):
        sn.Vote().fit(small, nx.Graph([(1, "1")]), weight=None)


def test_an_explanation_names_neighbours_and_what_they_share(small):
    graph = sn.user_network(small, k=8)
    model = sn.RandomWalk().fit(small, graph)
    item = model.recommend(4)["item"][0]
    liked = small.to_frame().groupby("user")["item"].agg(set)
    parts = model.explain(4, item)
    assert len(parts) > 1
    for part in parts.itertuples():
        assert part.shared == graph[4][part.via]["shared"]
        assert set(part.shared_items) == liked[4] & liked[part.via]
        assert part.has_item == (item in liked[part.via])
        assert part.titles.startswith(small.labels[part.shared_items[0]])


@pytest.mark.parametrize(
    "settings",
    [
        {"restart": 0},
        {"restart": 1.1},
        {"restart": np.nan},
        {"restart": 1e-9},
        {"tol": 0},
        {"start": "item"},
        {"k": -3},
    ],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(sn.SimnetError, match=next(iter(settings))):
        sn.RandomWalk(**settings)


@pytest.mark.parametrize("kind", [sn.RandomWalk, sn.Vote])
def test_a_removed_user_advises_no_newcomer(small, kind):
    graph, history = sn.user_network(small, k=5), small.history(13).query("link")["item"].tolist()
    assert 13 in kind().fit(small, graph).explain_for(history[1:], history[0])["via"].tolist()
    graph.remove_node(13)
    model = kind().fit(small, graph)
    assert 13 not in model.explain_for(history[1:], history[0])["via"].tolist()
    assert nx.utils.edges_equal(model.graph().edges(data="shared"), graph.edges(data="shared"))
    assert 13 not in model.graph()


def test_changing_a_setting_calls_for_a_new_fit(small):
    model = sn.RandomWalk().fit(small)
    model.restart = 0.5
    with pytest.raises(sn.SimnetError, match="not fitted"):
        model.scores()
    assert model.fit(small).scores().equals(sn.RandomWalk(0.5).fit(small).scores())


@given(seed=st.integers(0, 99), restart=st.sampled_from([0.1, 0.9, 1]))
def test_random_walk_is_the_recurrence_and_a_models_score(small, seed, restart):
    weights, graph = random_graph(60, seed)
    graph = nx.relabel_nodes(graph, lambda node: node + 1)
    model = sn.RandomWalk(restart).fit(small, graph)
    masses = np.random.default_rng(seed).random(60)
    expected = reference.walk(weights, masses, restart, model.steps)
    for start in (dict(enumerate(masses, 1)), pd.Series(masses, small.users)):
        np.testing.assert_allclose(sn.random_walk(graph, start, restart), expected)
    fans = small.to_frame().query("item == 7")["user"]
    for start in (fans, fans.tolist(), map(str, fans)):
        np.testing.assert_allclose(sn.random_walk(graph, start, restart), model.scores()[7])


def test_random_walk_takes_one_node_and_refuses_bad_starts():
    graph = nx.grid_2d_graph(2, 2)
    assert sn.random_walk(graph, (0, 1), weight=None).idxmax() == (0, 1)
    with pytest.raises(sn.UnknownIdError, match="'x'"):
        sn.random_walk(graph, "x", weight=None)
    with pytest.raises(sn.ParameterError, match="mass"):
        sn.random_walk(graph, {(0, 0): -1}, weight=None)
