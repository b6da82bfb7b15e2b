"""Faults that users of similar libraries report."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from reference import from_rows, pairs, run_python

import simnet as sn


def test_007_and_7_stay_two_users_all_the_way_to_graphml(read, tmp_path):
    data = read("user,item\n" + "".join(f"{row % 10},{row}\n" for row in range(60_000)) + "007,7\n")
    sn.write_graphml(sn.user_network(data), tmp_path / "users.graphml")
    assert sn.read_graphml(tmp_path / "users.graphml")["007"]["7"]["shared"] == 1
    assert len(data.users) == 11


def test_na_null_and_nan_are_three_users(read):
    assert list(read("user,item\nNA,x\nnull,x\nnan,x\n").users) == ["NA", "nan", "null"]


def test_user_1_and_item_1_differ():
    data = from_rows([(1, 1, 5), (1, 2, 3), (2, 1, 4), (3, 3, 1)], labels={1: "One"})
    graph = sn.bipartite_graph(data)
    assert len(graph) == 6 and graph[("user", 1)][("item", 1)] == {"rating": 5}
    for back in (sn.Interactions.from_graph(graph), sn.Interactions.from_graph(graph, data.users)):
        assert back.to_frame().equals(data.to_frame()) and back.shape == data.shape


def test_repeated_pairs(read):
    assert pairs(read("user,item,rating\na,x,1\na,x,5\n")) == {("a", "x")}
    timed = read("user,item,rating,timestamp\na,x,1,20\na,x,5,10\na,y,5,20\na,y,1,10\n")
    assert pairs(timed) == {("a", "y")} and timed.reading.repeats == 2
    counted = read("user,item,plays\na,x,1\na,x,5\na,y,2\na,y,-2\n")
    assert counted.to_frame()[["item", "count"]].to_numpy().tolist() == [["x", 6]]


def test_lists_hold_only_what_is_left():
    rows = [("a", "x", 5), ("a", "y", 5), ("b", "x", 5), ("b", "z", 1)]
    model = sn.method().fit(from_rows(rows + [("c", item, 5) for item in "xyz"]))
    assert model.recommend(n=10)[["user", "item"]].to_numpy().tolist() == [["a", "z"], ["b", "y"]]
    assert "b" not in model.audience("z")["user"].tolist()


def test_equal_scores_give_chance_level_metrics(medium):
    constant = sn.Scorer(lambda train: lambda rows: np.ones((len(rows), train.shape[1])))
    result = sn.evaluate(constant, *sn.splits.holdout(medium, 0.3))
    assert result["mean_relative_rank"] == pytest.approx(0.5, abs=0.01)
    assert result["recall_enhancement"] == pytest.approx(1, abs=0.2)
    assert result["personalization"] > 0.97 and np.isnan(result["median_z"])


def test_row_order_threads_and_hash_seed_change_nothing():
    code = """
        import hashlib, os, simnet as sn
        from simnet.plot.canvas import figure_bytes
        frame = sn.synthetic.ratings(700, 400, 9000).astype({"user": str})
        frame["user"] = "u" + frame["user"]
        frame = frame.sample(frac=1, random_state=int(os.environ["SIMNET_THREADS"]))
        data = sn.Interactions.from_frame(frame)
        graph = sn.user_network(data, k=10)
        results = [list(graph.edges(data=True))]
        for name in ("balanced", "rwnn"):
            results.append(sn.method(name).fit(data).recommend().to_csv())
        results += [figure_bytes(sn.plot.neighborhood(graph, "u5"), "svg")]
        results += [figure_bytes(sn.plot.overview(graph, data), "png")]
        print([hashlib.sha256(repr(result).encode()).hexdigest() for result in results])
    """
    assert len({run_python(code, SIMNET_THREADS=n, PYTHONHASHSEED=n).stdout for n in "13"}) == 1


def test_an_untidy_matrix_reads_as_a_clean_one_and_is_untouched():
    parts = [np.array([1.0, 0, 1, 1, 1]), np.array([2, 1, 0, 2, 1]), np.array([0, 3, 5])]
    matrix = sp.csr_array((2, 3))
    matrix.data, matrix.indices, matrix.indptr = (part.copy() for part in parts)
    data = sn.Interactions.from_matrix(matrix)
    assert data.matrix.toarray().tolist() == [[1, 0, 1], [0, 1, 1]] and data.matrix.nnz == 4
    assert sn.method().fit(data).recommend(0)["item"].tolist() == [1]
    assert all(map(np.array_equal, parts, (matrix.data, matrix.indices, matrix.indptr)))


def test_one_relevant_item_found():
    train = from_rows(
        [("a", 0)]
        + [(user, item) for user in "bc" for item in range(2)]
        + [("c", item) for item in range(2, 30)]
    )
    result = sn.evaluate("popular", train, from_rows([("a", 1)]), n=10)
    assert (result["precision"], result["recall"]) == (0.1, 1)


def test_test_links_never_reach_the_network(small):
    train, test = sn.splits.holdout(small, 0.3)
    graphs = [sn.assess("rwnn", train, part).model.graph() for part in sn.splits.holdout(test, 0.5)]
    assert list(graphs[0].edges(data=True)) == list(graphs[1].edges(data=True))


def test_memory_follows_users_times_k():
    code = """
        import tracemalloc, simnet as sn
        data = sn.Interactions.from_frame(sn.synthetic.ratings(150_000, 50_000, 600_000, skew=0.3))
        train, test = sn.splits.holdout(data)
        sn.evaluate(sn.Vote(k=2), *sn.splits.holdout(sn.datasets.sample()))
        tracemalloc.start()
        sn.evaluate(sn.Vote(k=20), train, test, n=5)
        print(tracemalloc.get_traced_memory()[1])
    """
    assert int(run_python(code).stdout) < 150_000 * 20 * 60


def test_one_thread_means_one_thread(medium, monkeypatch):
    import threading

    from scipy.linalg import lapack
    from threadpoolctl import threadpool_info

    blas, started, invert = [], [], lapack.dpotrf
    monkeypatch.setattr(threading.Thread, "start", lambda thread: started.append(thread))
    monkeypatch.setattr(lapack, "dpotrf", lambda a: blas.extend(threadpool_info()) or invert(a))
    sn.configure(threads=1, progress=False)
    for name in ("ease", "balanced"):
        sn.method(name).fit(medium).recommend()
    assert not started and {pool["num_threads"] for pool in blas} == {1}


def test_a_saved_model_gives_identical_lists_in_a_new_process(tmp_path):
    frame = pd.DataFrame({"user": ["007", "7", "7", "NA"], "item": [2**62, 2**62, 5, 5]})
    model = sn.method().fit(sn.Interactions.from_frame(frame, labels={5: "Fünf\n五"}))
    model.save(tmp_path / "model.simnet")
    code = "import sys, simnet; print(ascii(simnet.load(sys.argv[1]).recommend().to_dict()))"
    assert run_python(code, tmp_path / "model.simnet").stdout.strip() == ascii(
        model.recommend().to_dict()
    )
