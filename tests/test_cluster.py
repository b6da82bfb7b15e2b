"""A real scheduler and separate worker processes, on loopback."""

import importlib
import os
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import distributed
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import simnet as sn
from simnet._runtime import cluster
from simnet._runtime.blocks import on_cluster, run_blocks
from simnet.cli import main


class Cluster:
    def __init__(self):
        self.local = distributed.LocalCluster(
            n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0", processes=True
        )
        self.client, self.workers = distributed.Client(self.local, set_as_default=False), []

    def add_worker(self, prelude="", memory="auto"):
        code = f"import sys; {prelude}\nfrom distributed.cli.dask_worker import main; main()"
        options = ["--nthreads", "1", "--no-nanny", "--no-dashboard", "--host", "127.0.0.1"]
        options += ["--memory-limit", memory]
        count = len(self.client.nthreads())
        self.workers.append(
            subprocess.Popen([sys.executable, "-c", code, self.local.scheduler_address, *options])
        )
        self.client.wait_for_workers(count + 1, timeout=60)

    def close(self):
        for worker in self.workers:
            worker.kill()
            worker.wait()
        self.client.close()
        self.local.close()


@pytest.fixture
def empty():
    made = Cluster()
    yield made
    made.close()


@pytest.fixture(scope="module")
def two():
    made = Cluster()
    made.add_worker()
    made.add_worker()
    yield made
    made.close()


def on_both(two, job):
    with distributed.get_task_stream(two.client) as stream:
        remote = job(client=two.client)
    assert any("run_batch" in str(task["key"]) for task in stream.data)
    return remote, job()


def test_networks_equal_one_machines(two, medium):
    remote, local = on_both(two, lambda **client: sn.user_adjacency(medium, k=20, **client))
    assert (remote != local).nnz == 0
    remote, local = on_both(two, lambda **client: sn.user_network(medium, threshold=0.4, **client))
    assert list(remote.edges(data=True)) == list(local.edges(data=True))


@pytest.mark.parametrize("name", ["balanced", "rwnn", "rwpl", "uspl", "ease"])
def test_lists_equal_one_machines(two, medium, name):
    remote, local = on_both(
        two, lambda **client: sn.method(name).fit(medium, **client).recommend(**client)
    )
    pd.testing.assert_series_equal(remote["score"], local["score"], rtol=1e-5, atol=0)
    assert (
        remote["item"] == local["item"]
    ).mean() > 0.9995  # a walk may round a near tie either way


def test_experiments_equal_one_machines(two, small, tmp_path):
    folders = iter("ab")
    own = sn.Scorer(
        lambda train: lambda rows: train.matrix[rows] @ train.matrix.T @ train.matrix, "own"
    )
    for job in (
        lambda **client: sn.cross_validate(["balanced", own], small, 3, **client),
        lambda **client: sn.sweep("rwnn", "k", [3, 5, 9], small, 2, **client),
        lambda **client: sn.compare(["rwnn", "svd"], small, 2, **client),
        lambda **client: sn.tune(small, trials=9, **client).trials.drop(columns="seconds"),
        lambda **client: sn.reproduce.liu(
            small, tmp_path / next(folders), quick=True, **client
        ).tables["results"],
    ):
        pd.testing.assert_frame_equal(*on_both(two, job))


def test_the_command_line_streams_parts_from_a_cluster(two, sample, tmp_path):
    line = ["recommend", str(sn.datasets.sample_paths()[0]), "--parts", str(tmp_path / "lists")]
    assert (
        CliRunner().invoke(main, [*line, "--scheduler", two.local.scheduler_address]).exit_code == 0
    )
    assert pd.read_parquet(tmp_path / "lists")["item"].equals(
        sn.method().fit(sample).recommend()["item"]
    )


@pytest.mark.parametrize("run", [sn.method().fit, partial(sn.tune, "usnn", trials=9)])
def test_the_links_travel_once_in_a_run_of_several_steps(two, medium, run, monkeypatch):
    submit, steps, sent = two.client.submit, [], []

    def recording(function, *arguments, **options):
        if function is np.copy:
            sent.append(arguments[0])
        elif function is cluster._Parcel:
            steps.append(len(arguments[0]))
        return submit(function, *arguments, **options)

    def received(dask_worker):
        return [key for entry in dask_worker.transfer_incoming_log for key in entry["keys"]]

    monkeypatch.setattr(two.client, "submit", recording)
    monkeypatch.setattr(cluster, "_LARGE_BYTES", 2**12)
    two.client.amm.stop()  # Dask itself may drop copies that lie idle between steps
    two.client.run(lambda dask_worker: dask_worker.transfer_incoming_log.clear())
    try:
        run(medium, client=two.client)
    finally:
        two.client.amm.start()
    assert len(steps) > 1 and max(steps) < medium.n_links  # under a byte a link
    assert sent and len(set(map(id, sent))) == len(sent)
    transfers = two.client.run(received).values()
    assert any(transfers) and all(len(set(keys)) == len(keys) for keys in transfers)


def test_tasks_use_one_thread(two, small):
    def report(train):
        from simnet._runtime.blocks import thread_count

        distributed.get_worker().log_event("threads", thread_count())
        return lambda rows: train.matrix[rows]

    sn.cross_validate(sn.Scorer(report), small, 12, client=two.client)
    assert {threads for _, threads in two.client.get_events("threads")} == {1}


def test_a_worker_killed_mid_run_loses_nothing(empty, small, tmp_path):
    empty.add_worker()
    empty.add_worker()
    victim, main_process = empty.workers[0].pid, os.getpid()

    def dying(train):
        if os.getpid() == victim:
            os.kill(victim, 9)
        if os.getpid() != main_process:
            time.sleep(0.2)  # so that both workers get tasks
        return lambda rows: train.matrix[rows] @ train.matrix.T @ train.matrix

    remote = sn.cross_validate(sn.Scorer(dying), small, 20, client=empty.client)
    assert empty.workers[0].wait(10) == -9
    pd.testing.assert_frame_equal(remote, sn.cross_validate(sn.Scorer(dying), small, 20))


def test_a_worker_busy_with_other_work_holds_nothing_up(empty, medium):
    empty.add_worker()
    empty.add_worker()
    other = empty.client.submit(time.sleep, 60, workers=next(iter(empty.client.nthreads())))
    got = sn.user_adjacency(medium, k=5, client=empty.client)
    assert not other.done() and (got != sn.user_adjacency(medium, k=5)).nnz == 0


def test_a_scheduler_that_stops_mid_run_is_explained(empty):
    empty.add_worker()
    with (
        distributed.Client(empty.local.scheduler_address, timeout=2, set_as_default=False) as own,
        on_cluster(own),
    ):
        results = run_blocks(lambda _, at: time.sleep(at), 0, [0] * 9, "")
        next(results)
        empty.local.close()
        with pytest.raises(sn.ClusterError, match="scheduler is running"):
            list(results)


def test_a_scorer_is_called_by_one_thread_at_a_time(small):
    active, most = [], []

    def learn(train):
        def score(rows):
            active.append(rows)
            time.sleep(0.01)
            most.append(len(active))
            return train.matrix[active.pop()]

        return score

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(sn.Scorer(learn).fit(small).recommend, small.users[:8]))
    assert most == [1] * 8


def test_a_cluster_without_workers_or_without_simnet_is_explained(empty, small, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 1)
    with pytest.raises(sn.ClusterError, match="no worker"):
        sn.user_network(small, client=empty.client)
    empty.add_worker("sys.modules['simnet'] = None")
    with pytest.raises(sn.ClusterError, match="has no simnet"):
        sn.user_network(small, client=empty.client)


def test_an_unreachable_scheduler_is_explained(monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 1)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        result = CliRunner().invoke(
            main, ["recommend", str(sn.datasets.sample_paths()[0]), "--scheduler", address]
        )
    assert result.exit_code == 2 and f"Cannot reach a Dask scheduler at {address}" in result.stderr


def test_a_task_too_large_for_its_worker_is_refused(empty):
    empty.add_worker(memory="1GB")
    wide = sn.Interactions.from_frame(sn.synthetic.ratings(2000, 30_000, 60_000, skew=0))
    with pytest.raises(sn.TooLargeError, match=r"EASE on .* MB is available"):
        sn.cross_validate("ease", wide, 2, client=empty.client)


def test_an_adaptive_cluster_is_asked_for_a_worker_and_waited_for(medium, monkeypatch, capsys):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.1)
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=0, threads_per_worker=1, **loopback) as local:
        local.adapt(minimum=0, maximum=1, interval="300ms")
        with distributed.Client(local, set_as_default=False) as client:
            got = sn.user_adjacency(medium, k=5, client=client)
    assert (got != sn.user_adjacency(medium, k=5)).nnz == 0
    assert capsys.readouterr().err.count("waiting for the cluster's first worker") == 1


def test_a_client_made_by_address_waits_longer_but_not_for_ever(empty, small, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0)
    monkeypatch.setattr(cluster, "_FIRST_WORKER_SECONDS", 1)
    with (
        distributed.Client(empty.local.scheduler_address, set_as_default=False) as client,
        pytest.raises(sn.ClusterError, match=r"no worker after [1-9]"),
    ):
        sn.user_network(small, client=client)


def run_on(cluster, function, shared, tasks):
    with on_cluster(cluster.client):
        return list(run_blocks(function, shared, tasks, ""))


def test_what_cannot_be_pickled_says_so(two, small, medium):
    lock = threading.Lock()

    def locked(train):
        with lock:
            return lambda rows: train.matrix[rows]

    for attempt in (
        lambda: sn.cross_validate(sn.Scorer(locked), small, 2, client=two.client),
        lambda: (
            sn.Scorer(lambda train: lambda rows: lock)
            .fit(sn.datasets.sample())
            .recommend(client=two.client)
        ),
        lambda: run_on(two, lambda *_: lock.locked(), 0, [1, 2]),
        lambda: sn.cross_validate(sn.Vote(network=lambda _: lock), small, 2, client=two.client),
        lambda: sn.user_network(medium, similarity=lambda *_: lock, k=5, client=two.client),
        lambda: run_on(two, max, lock, [1, 2]),
        lambda: run_on(two, max, 0, [1, lock]),
    ):
        with pytest.raises(sn.ClusterError, match=r"cannot be sent to a cluster .*lock"):
            attempt()
    assert run_on(two, max, 1, [0, 2]) == [1, 2]


def test_a_module_that_the_workers_lack_is_named(two, small, tmp_path, monkeypatch):
    (tmp_path / "my_ideas.py").write_text("def learn(train, *_):\n    return None\n")
    monkeypatch.syspath_prepend(tmp_path)
    learn = importlib.import_module("my_ideas").learn
    for attempt in (
        lambda: sn.cross_validate(sn.Scorer(learn), small, 2, client=two.client),
        lambda: run_on(two, learn, 0, [1, 2]),
        lambda: run_on(two, max, 0, [learn, learn]),
        lambda: run_on(two, lambda *_: __import__("my_ideas"), 0, [1, 2]),
    ):
        with pytest.raises(sn.ClusterError, match="No module named 'my_ideas'"):
            attempt()
    assert run_on(two, max, 1, [0, 2]) == [1, 2]


def test_a_worker_that_joins_late_is_checked_too(two, monkeypatch):
    with on_cluster(two.client), pytest.raises(sn.ClusterError, match="Install simnet 99"):
        monkeypatch.setattr(cluster, "__version__", "99")
        list(run_blocks(max, 0, [1, 2], ""))
