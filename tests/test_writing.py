"""A write changes a file's content, whole or not at all, and nothing else."""

import errno
import gc
import os
import subprocess
import sys
import tempfile
import zipfile
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pytest
from reference import run_python

import simnet as sn
from simnet._runtime import files
from simnet._runtime.files import atomic_folder, atomic_write, check_writable, write_text

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limits and files")
posix_only = pytest.mark.skipif(os.name != "posix", reason="uses POSIX permissions")
IS_ROOT = os.name == "posix" and os.geteuid() == 0
NOBODY = 65534


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "old.csv"
    path.write_text("old text")
    return path


@contextmanager
def as_ordinary_user():
    """Root may write anywhere, so permissions are tested as someone else."""
    if IS_ROOT:
        os.seteuid(NOBODY)
    try:
        yield
    finally:
        if IS_ROOT:
            os.seteuid(0)


@pytest.fixture
def open_folder():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        yield Path(folder)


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


@posix_only
def test_replacing_a_file_keeps_its_permissions(tmp_path, small):
    path = tmp_path / "private.csv"
    path.touch(0o600)
    sn.write_table(small.to_frame(), path)
    assert path.stat().st_mode & 0o777 == 0o600 and len(pd.read_csv(path)) == small.n_links


@posix_only
def test_the_draft_of_a_private_file_is_private_from_the_start(old, monkeypatch):
    old.chmod(0o640)
    monkeypatch.setattr(os, "chmod", lambda *_, **__: pytest.fail("too late: it could be open"))
    with atomic_write(old):
        [draft] = old.parent.glob(".*.part")
        assert draft.stat().st_mode & 0o077 == 0
        monkeypatch.undo()
    assert old.stat().st_mode & 0o777 == 0o640


@pytest.mark.skipif(not IS_ROOT, reason="only root can give a file away")
def test_a_file_keeps_its_owner_and_group_whoever_writes(open_folder):
    path = open_folder / "theirs.csv"
    path.touch()
    path.chmod(0o666)
    os.chown(path, 1234, 4321)
    write_text(path, "by root")
    with as_ordinary_user():
        write_text(path, "by a colleague")
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 4321)
    assert path.read_text() == "by a colleague" and list(open_folder.iterdir()) == [path]


def test_a_read_only_file_is_not_replaced(open_folder):
    path = open_folder / "final.csv"
    path.write_text("keep")
    path.chmod(0o444)
    for attempt in (check_writable, lambda path: write_text(path, "new")):
        with as_ordinary_user(), pytest.raises(sn.OutputError, match="Permission denied"):
            attempt(path)
    assert path.read_text() == "keep"


@posix_only
def test_a_writable_file_in_a_closed_folder_is_written(open_folder):
    path = open_folder / "result.csv"
    path.touch()
    path.chmod(0o666)
    open_folder.chmod(0o555)
    with as_ordinary_user():
        write_text(path, "new")
        with pytest.raises(sn.OutputError, match="Permission denied"):
            check_writable(open_folder / "other.csv")
    assert path.read_text() == "new"


@posix_only
@pytest.mark.parametrize("text", ["", "new", "a text that is longer than the old one"])
@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_every_name_of_a_file_gets_the_new_content(old, link, text):
    other = old.with_name("other.csv")
    link(old, other)
    write_text(other, text)
    assert old.read_text() == text and other.samefile(old)
    assert not list(old.parent.glob(".*"))


def test_a_disk_that_fills_while_a_linked_file_grows_leaves_it_whole(old, monkeypatch):
    def fill_the_disk(source, target):
        target.write(source.read(3))
        raise OSError(errno.ENOSPC, "No space left on device")

    os.link(old, old.with_name("other.csv"))
    monkeypatch.setattr(files.shutil, "copyfileobj", fill_the_disk)
    with pytest.raises(sn.OutputError, match="No space left"):
        write_text(old, "a text that is longer than the old one")
    assert old.read_text() == "old text"


@linux_only
def test_a_file_keeps_its_extended_attributes(old):
    try:
        os.setxattr(old, "user.origin", b"survey")
    except OSError:
        pytest.skip("this file system has no extended attributes")
    write_text(old, "new")
    assert old.read_text() == "new" and os.getxattr(old, "user.origin") == b"survey"


def test_a_file_that_is_mounted_into_a_container_is_written(old, monkeypatch):
    def busy(*_):
        raise OSError(errno.EBUSY, "Device or resource busy")

    monkeypatch.setattr(os, "replace", busy)
    write_text(old, "new")
    assert old.read_text() == "new"


@posix_only
def test_odd_names_are_written_or_explained(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_text("~draft.csv", "new")
    assert Path("~draft.csv").read_text() == "new"
    Path("loop").symlink_to("loop")
    for path in ("loop", "."):
        for attempt in (check_writable, lambda path: write_text(path, "new")):
            with pytest.raises(sn.OutputError, match="Cannot write"):
                attempt(path)


@linux_only
@pytest.mark.parametrize("mode", ["ab", "wb"])
@pytest.mark.parametrize(
    "name", ["/dev/fd/{}", "/proc/self/fd/{}", "/proc/thread-self/fd/{}", "a link"]
)
def test_an_open_file_is_continued_and_never_erased(old, name, mode):
    with old.open(mode, buffering=0) as log:
        path = Path(name.format(log.fileno()))
        if name == "a link":
            path = old.with_name("link")
            path.symlink_to(f"/dev/fd/{log.fileno()}")
        log.write(b", before")
        write_text(path, ", table")
        log.write(b", after")
    assert old.read_text() == "old text" * (mode == "ab") + ", before, table, after"


@linux_only
def test_a_writer_that_seeks_can_append(tmp_path):
    with (
        (tmp_path / "log").open("ab") as log,
        atomic_write(f"/dev/fd/{log.fileno()}") as stream,
        zipfile.ZipFile(stream, "w") as archive,
    ):
        archive.writestr("member", "text")
    with zipfile.ZipFile(tmp_path / "log") as archive:
        assert archive.read("member") == b"text"


@linux_only
def test_a_file_that_is_open_for_reading_is_not_written(old):
    with old.open() as source, pytest.raises(sn.OutputError):
        write_text(f"/dev/fd/{source.fileno()}", "new")
    assert old.read_text() == "old text"


@linux_only
def test_a_command_appends_to_the_log_that_the_shell_opened(old):
    line = [sys.executable, "-m", "simnet", "recommend", sn.datasets.sample_paths()[0]]
    line += ["--method", "popular", "--user", "1", "-o", "/dev/stdout"]
    with old.open("ab") as log:
        subprocess.run(line, stdout=log, check=True)
    assert old.read_text().startswith("old textuser,") and old.read_text().count("\n") == 11


def test_parts_go_into_an_existing_folder_which_stays_as_it_is(tmp_path, small, monkeypatch):
    folder = tmp_path / "private"
    folder.mkdir(0o700)
    before = folder.stat()
    monkeypatch.chdir(folder)
    model = sn.method("popular").fit(small)
    sn.write_recommendations(model, ".")
    assert pd.read_parquet(".")["item"].equals(model.recommend()["item"])
    assert [path.name for path in Path().iterdir()] == ["part-00000.parquet"]
    assert os.path.samestat(before, folder.stat()) and folder.stat().st_mode == before.st_mode


@pytest.mark.parametrize("exists", [False, True])
def test_a_folder_that_is_interrupted_leaves_nothing(tmp_path, exists):
    folder = tmp_path / "lists"
    if exists:
        folder.mkdir()
    with pytest.raises(KeyboardInterrupt), atomic_folder(folder) as draft:
        (draft / "part").touch()
        raise KeyboardInterrupt
    assert list(tmp_path.rglob("*")) == [folder] * exists


def test_two_runs_never_mix_their_parts_and_finished_work_is_kept(tmp_path):
    with atomic_folder(tmp_path), pytest.raises(sn.OutputError, match="already holds files"):
        atomic_folder(tmp_path).__enter__()
    folder = tmp_path / "new"
    with (
        pytest.raises(sn.OutputError, match="finished files are in"),
        atomic_folder(folder) as slow,
    ):
        (slow / "part").write_text("slow")
        with atomic_folder(folder) as quick:
            (quick / "part").write_text("quick")
    assert (folder / "part").read_text() == "quick" and (slow / "part").read_text() == "slow"
