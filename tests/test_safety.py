"""Interrupted writes, limits, and other processes."""

import gc
import gzip
import os
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from reference import run_python

import simnet as sn
from simnet._runtime import memory

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limits and signals")


WRITERS = """
    import os, resource, signal, sys, simnet as sn
    data = sn.datasets.sample()
    graph, model, path = sn.user_network(data), sn.method().fit(data), sys.argv[1]
    lists, picture = model.recommend(), sn.plot.neighborhood(graph, 1)
    sn.explore(data)
    write = {
        "graphml": lambda path: sn.write_graphml(graph, path),
        "gexf": lambda path: sn.write_network(graph, path),
        "simnet": model.save,
        "csv": lambda path: sn.write_table(lists, path),
        "parquet": lambda path: sn.write_table(lists, path),
        "png": lambda path: sn.plot.save(picture, path),
        "html": lambda path: sn.write_page(data, user=1, path=path),
    }
    for kind in write:
        write[kind](f"{path}/old.{kind}")
        open(f"{path}/old.{kind}", "w").write("old")
        sys.stdout.flush()
        if not os.fork():
            # Past this size a write fails as on a full disk or, by default, kills the process.
            signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[2]))
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
            try:
                write[kind](f"{path}/old.{kind}")
            except sn.OutputError:
                os._exit(2)
            os._exit(0)
        print(os.waitstatus_to_exitcode(os.wait()[1]))
"""


@linux_only
@pytest.mark.parametrize(("handler", "status"), [("SIG_IGN", 2), ("SIG_DFL", -25)])
def test_a_full_disk_or_a_kill_leaves_the_old_file_whole(tmp_path, handler, status):
    assert run_python(WRITERS, tmp_path, handler).stdout.split() == [str(status)] * 7
    assert [path.read_text() for path in tmp_path.glob("old.*")] == ["old"] * 7
    assert len(list(tmp_path.glob(".*.part"))) == (0 if status == 2 else 7)


@linux_only
def test_a_device_with_no_space_is_reported(small):
    with pytest.raises(sn.OutputError, match="No space left"):
        sn.write_graphml(sn.user_network(small), "/dev/full")
    gc.collect()  # a writer that was left open would crash here


def test_replacing_a_file_keeps_its_permissions(tmp_path, small):
    path = tmp_path / "private.csv"
    path.touch(0o600)
    sn.write_table(small.to_frame(), path)
    assert path.stat().st_mode & 0o777 == 0o600 and len(pd.read_csv(path)) == small.n_links


@linux_only
def test_what_cannot_fit_under_a_cap_is_refused_with_an_estimate():
    code = """
        import psutil, resource, simnet as sn
        frame = sn.synthetic.ratings(100_000, 200_000, 1_000_000, skew=1.1)
        data = sn.Interactions.from_frame(frame)
        small = sn.method("popular").fit(data)
        sn.user_network(sn.datasets.sample())
        cap = psutil.Process().memory_info().vms + 10**9
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
        for attempt in (
            lambda: sn.user_network(data, power=2),
            lambda: sn.user_network(data, k=50),
            lambda: sn.method("rwpl").fit(data),
            lambda: sn.method("ease").fit(data),
            lambda: sn.method("svd", rank=5000).fit(data),
            small.scores,
            lambda: small.recommend(n=5000),
        ):
            try:
                attempt()
            except sn.TooLargeError as error:
                print(error)
        print(len(small.recommend(1)), "still work")
    """
    *refusals, last = run_python(code).stdout.splitlines()
    assert len(refusals) == 7 and last == "10 still work"
    assert all(" GB of memory, and " in line and "is available. " in line for line in refusals)


@pytest.mark.parametrize(
    ("line", "file"), [("0::/a/b", "a/memory.max"), ("4:memory:/a", "memory/memory.limit_in_bytes")]
)
def test_a_containers_limit_counts(tmp_path, monkeypatch, line, file):
    import psutil

    (tmp_path / file).parent.mkdir()
    (tmp_path / file).write_text(f"{psutil.Process().memory_info().rss + 10**8}\n")
    (tmp_path / "own").write_text(f"3:cpu:/\n{line}\n")
    monkeypatch.setattr(memory, "_CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(memory, "_OWN_CGROUPS", tmp_path / "own")
    assert memory.fits(5e7) and not memory.fits(2e8)


def test_an_archive_that_expands_without_end_is_refused(read, tmp_path):
    with pytest.raises(sn.TooLargeError, match="unpack it first"):
        read(gzip.compress(b"1,2\n" * 2**22) * 1000)
    with zipfile.ZipFile(tmp_path / "big.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("ratings.csv", b"1,2\n" * 2**25)
    with pytest.raises(sn.TooLargeError, match="unpack it first"):
        sn.read_interactions(tmp_path / "big.zip")


@linux_only
def test_ctrl_c_stops_long_work_and_the_process_goes_on():
    code = """if True:
        import simnet as sn
        data = sn.Interactions.from_frame(sn.synthetic.ratings(60_000, 20_000, 600_000))
        model = sn.RandomWalk(0.3, k=30).fit(data)
        before = model.recommend(1)
        try:
            print("ready", flush=True)
            model.recommend()
        except KeyboardInterrupt:
            print("stopped", model.recommend(1).equals(before))
    """
    with subprocess.Popen(
        [sys.executable, "-c", code],
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        assert child.stdout.readline() == "ready\n"
        with pytest.raises(subprocess.TimeoutExpired):
            child.wait(0.5)
        child.send_signal(signal.SIGINT)
        assert child.stdout.read() == "stopped True\n"


@linux_only
def test_a_forked_worker_can_use_simnet():
    code = """
        import multiprocessing, simnet as sn
        def lists(name):
            return sn.method(name).fit(sn.datasets.sample()).recommend()
        names = ["balanced", "rwnn", "ease"]
        expected = list(map(lists, names))
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(all(a.equals(b) for a, b in zip(pool.map(lists, names), expected)))
    """
    assert run_python(code).stdout == "True\n"


def test_an_install_with_nowhere_to_cache_works(tmp_path):
    shutil.copytree(
        Path(sn.__file__).parent, tmp_path / "simnet", ignore=shutil.ignore_patterns("__pycache__")
    )
    # A file in the folder's place stops even root from writing there.
    (tmp_path / "simnet" / "_engine" / "kernels" / "__pycache__").touch()
    code = """
        import sys; sys.path.insert(0, sys.argv[1])
        import simnet as sn
        print(sn.__file__, sn.user_adjacency(sn.Interactions.from_matrix([[1], [1]])).nnz)
    """
    done = run_python(
        code, tmp_path, HOME=os.devnull, XDG_CACHE_HOME=os.devnull, NUMBA_CACHE_DIR=""
    )
    assert (
        done.stdout == f"{tmp_path}/simnet/__init__.py 2\n" and done.stderr.count("compiling") == 1
    )
    assert not list(tmp_path.rglob("*.nbi"))


def test_kernels_compile_once_and_never_for_another_index_type():
    code = """
        import sys, numpy as np, scipy.sparse as sp, simnet as sn
        matrix = sn.datasets.sample().matrix
        matrix.indices = matrix.indices.astype(sys.argv[1])
        matrix.indptr = matrix.indptr.astype(sys.argv[1])
        matrix.indices.flags.writeable = sys.argv[1] == "int32"
        data = sn.Interactions.from_matrix(matrix)
        sn.cross_validate(["balanced", "rwnn", "usnn"], data, 2)
        print("dask" in sys.modules, "distributed" in sys.modules)
    """
    run_python(code, "int32")
    done = run_python(code, "int64")
    assert done.stderr == "" and done.stdout == "False False\n"
