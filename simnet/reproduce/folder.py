"""The folder of a reproduction: it belongs to one run, and nobody else's file is replaced."""

from __future__ import annotations

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from simnet._runtime.files import PathLike, atomic_write, make_folder, write_text
from simnet.errors import OutputError

REPORT = "report.html"
_WORK = "finished"
_RECORD = "run.json"
_RESULTS_HEADER = b"method,parameter,value,fold,n,mean_relative_rank,"
_WAY_OUT = "Choose another folder, or delete this one."


@dataclass(frozen=True)
class Run:
    """What a reproduction is of, and what it will write.

    Attributes
    ----------
    about
        Its ``paper``, a digest of its ``data``, and its settings.
    phrases
        What its report says of them. A folder of version 0.1 has no other record.
    """

    about: dict[str, Any]
    phrases: list[str]
    files: list[str]


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@contextmanager
def _locked(work: Path) -> Iterator[None]:
    """SQLite's lock works on every system, between threads too, and ends with the process."""
    try:
        with closing(sqlite3.connect(work / "lock", timeout=0.1, isolation_level=None)) as lock:
            lock.execute("BEGIN IMMEDIATE")
            yield
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise OutputError(
                f"Another run is writing to {work.parent}. Wait for it, or choose another folder."
            ) from None
        raise OutputError(
            f"Cannot lock {work}: {error}. Choose a folder on a local disk."
        ) from error


class Folder:
    """A folder that `claimed` has checked and locked. Finished work goes in ``work``."""

    def __init__(self, path: Path, run: Run) -> None:
        self.path = path
        self.work = path / _WORK
        self._run = run
        # For each file of ours, the digests that it has had.
        self._written: dict[str, list[str]] = {}

    def _read_record(self) -> None:
        """Learn which files are ours, and refuse the folder of another run."""
        record = self.work / _RECORD
        if not record.exists():
            self._adopt_unrecorded_report()
            return
        try:
            earlier = json.loads(record.read_bytes())
            about = dict(earlier["about"])
            self._written = dict(earlier["files"])
        except (ValueError, KeyError, TypeError):
            raise OutputError(f"{record} is damaged. {_WAY_OUT}") from None
        present = {name for name in self._written if (self.path / name).exists()}
        changed = [name for name, value in self._run.about.items() if about.get(name) != value]
        if present and changed:
            differences = "paper" if "paper" in changed else " and ".join(changed)
            raise OutputError(
                f"{self.path} holds the report of a run that differs in its {differences}. "
                + _WAY_OUT
            )
        if present - set(self._run.files):
            raise OutputError(f"{self.path} holds a fuller report of this run. {_WAY_OUT}")

    def _adopt_unrecorded_report(self) -> None:
        """Version 0.1 kept no record. Its files are ours if its report is of this very run."""
        results = self.path / "results.csv"
        if not (any(self.work.glob("*.npz")) and results.is_file()):
            return
        if not results.read_bytes().startswith(_RESULTS_HEADER):
            return
        report = self.path / REPORT
        if report.is_file():
            text = report.read_text("utf-8", "replace")
            if not all(phrase in text for phrase in self._run.phrases):
                raise OutputError(f"{self.path} holds the report of another run. {_WAY_OUT}")
        files = [self.path / name for name in self._run.files]
        self._written = {
            file.name: [_digest(file.read_bytes())] for file in files if file.is_file()
        }

    def _refuse_others_files(self, names: Iterable[str]) -> None:
        for name in names:
            file = self.path / name
            if not file.exists():
                continue
            if not file.is_file() or _digest(file.read_bytes()) not in self._written.get(name, ()):
                origin = (
                    "was edited" if name in self._written else "was not written by this command"
                )
                raise OutputError(
                    f"{file} {origin}, and would be overwritten. Move it, or choose another folder."
                )

    def publish(self, files: Mapping[str, bytes]) -> None:
        """Write the finished report's files."""
        self._refuse_others_files(files)  # again, as the work may have taken hours
        # The record comes first, so that after a crash each file is known, old or new.
        for name, content in files.items():
            self._written[name] = sorted({*self._written.get(name, ()), _digest(content)})
        record = {"about": self._run.about, "files": self._written}
        write_text(self.work / _RECORD, json.dumps(record, indent=1))
        for name, content in files.items():
            with atomic_write(self.path / name) as stream:
                stream.write(content)


@contextmanager
def claimed(out: PathLike, run: Run) -> Iterator[Folder]:
    """Hold the folder `out` for a run, or refuse it before any work is done."""
    folder = Folder(make_folder(out), run)
    if not folder.work.exists():
        folder._refuse_others_files(run.files)  # so that a refusal leaves nothing behind
    with _locked(make_folder(folder.work)):
        folder._read_record()
        folder._refuse_others_files(run.files)
        yield folder
