"""Limits on memory, Ctrl-C, and other processes."""

import gzip
import os
import signal
import subprocess
import sys
import threading
import zipfile
from types import SimpleNamespace

import psutil
import pytest
from reference import run_python

import simnet as sn
from simnet._runtime import blocks, memory
from simnet._runtime.blocks import run_blocks

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limits and signals")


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
    (tmp_path / file).parent.mkdir()
    (tmp_path / file).write_text(f"{psutil.Process().memory_info().rss + 10**8}\n")
    (tmp_path / "own").write_text(f"3:cpu:/\n{line}\n")
    monkeypatch.setattr(memory, "_CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(memory, "_OWN_CGROUPS", tmp_path / "own")
    assert memory.fits(5e7) and not memory.fits(2e8)


def test_macos_counts_the_memory_that_it_can_compress(monkeypatch):
    mac = SimpleNamespace(total=16e9, wired=3e9, available=2e9)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: mac)
    monkeypatch.setattr(memory, "_container_limits", list)
    monkeypatch.setattr(psutil, "MACOS", False)
    assert not memory.fits(8e9)
    monkeypatch.setattr(psutil, "MACOS", True)
    assert memory.fits(8e9) and not memory.fits(14e9)


def test_a_refusal_names_the_override_which_works_both_ways(monkeypatch):
    with pytest.raises(sn.TooLargeError, match=r"Prune it\. .*SIMNET_MEMORY="):
        memory.require_memory(1e14, "This", "Prune it.")
    for enough in ("101TB", "101000 gb", "92TiB", "100.5T"):
        monkeypatch.setenv("SIMNET_MEMORY", enough)
        assert memory.fits(1e14) and not memory.fits(1.02e14)
    monkeypatch.setenv("SIMNET_MEMORY", "50MB")
    with pytest.raises(sn.TooLargeError, match="raise SIMNET_MEMORY"):
        memory.require_memory(1e8, "This", "Prune it.")
    monkeypatch.setenv("SIMNET_MEMORY", "16")
    with pytest.raises(sn.ParameterError, match="such as 16GB"):
        memory.fits(1e8)


def under_cap(megabytes, *arguments, stack_megabytes=8):
    """Run Python under ``ulimit -v``, asking for the threads of a large machine."""
    limits = f"ulimit -s {stack_megabytes * 1000}; ulimit -v {megabytes * 1000}"
    line = ["sh", "-c", f'{limits} && exec "$@"', "sh", sys.executable]
    return subprocess.run(
        [*line, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ | {"SIMNET_THREADS": "64", "OMP_NUM_THREADS": "64"},
        timeout=120,
    )


@linux_only
def test_every_cap_gives_the_result_or_a_refusal(tmp_path):
    ratings = tmp_path / "ratings.csv"
    sn.synthetic.ratings(3000, 2000, 300_000).to_csv(ratings, index=False)
    line = ["-m", "simnet", "recommend", ratings]
    expected = under_cap(10**6, *line).stdout
    assert expected.count("\n") == 30_001
    statuses = []
    for megabytes in (500, 700, 760, 1200, 2000):
        # Some batch systems make the limit on the stack as large as the cap.
        done = under_cap(megabytes, *line, stack_megabytes=megabytes)
        statuses.append(done.returncode)
        if done.returncode == 0:
            assert done.stdout == expected
        else:
            assert done.returncode == 2 and "Traceback" not in done.stderr
            assert "ulimit -v" in done.stderr.splitlines()[-1]
    assert statuses[0] == 2 and statuses[-2:] == [0, 0]
    assert "Usage:" in under_cap(500, *line, "--help").stdout


@linux_only
def test_a_script_that_imports_pandas_first_works_under_a_cap():
    code = """if True:
        import pandas, simnet as sn
        data = sn.Interactions.from_frame(sn.synthetic.ratings(3000, 2000, 100_000))
        print(len(sn.method().fit(data).recommend()))
    """
    # What pandas reserves by itself grows with the cores, and comes before simnet has a say.
    assert under_cap(1100 + 50 * os.cpu_count(), "-c", code).stdout == "30000\n"


def test_threads_that_cannot_start_are_explained(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    sn.configure(threads=4)
    with pytest.raises(sn.TooLargeError, match="SIMNET_THREADS=1"):
        list(run_blocks(max, 0, [1, 2], ""))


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


@pytest.mark.parametrize("threads", [1, 2])
def test_a_job_on_the_side_gives_its_result_or_its_error(threads):
    sn.configure(threads=threads)
    with blocks.meanwhile(threading.get_ident) as result:
        assert (result() == threading.get_ident()) == (threads == 1)
    with blocks.meanwhile(lambda: 1 / 0) as result, pytest.raises(ZeroDivisionError):
        result()
