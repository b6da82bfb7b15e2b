"""Write a file whole or not at all."""

from __future__ import annotations

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from simnet.errors import OutputError

PathLike = str | os.PathLike[str]
FIGURE_SUFFIXES = (".png", ".svg", ".pdf")


@contextmanager
def _naming_failures(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(f"Cannot write {path}: {error.strerror or error}.") from error


def suffix_of(path: PathLike) -> str:
    """The suffix of an output's name, in lower case."""
    if not isinstance(path, str | os.PathLike):
        raise OutputError(f"Expected a path as the second argument, got {type(path).__name__}.")
    return Path(path).suffix.lower()


def _draft_of(target: Path) -> Path:
    """Beside the target, as only a rename within one file system is atomic."""
    return target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.part")


def make_folder(path: PathLike) -> Path:
    """Create the folder `path`, if it is missing, and return it."""
    with _naming_failures(path):
        (folder := Path(path).expanduser()).mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Give a binary stream whose content replaces `path` only once it is complete."""
    given = Path(path).expanduser()
    with _naming_failures(path):
        if given.exists() and not given.is_file():
            # A pipe or a device must be written to, never replaced.
            with given.open("wb") as stream:
                yield stream
            return
        target = given.resolve()
        draft = _draft_of(target)
        try:
            with draft.open("xb") as stream:
                if target.exists():
                    shutil.copymode(target, draft)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    """Write `text` to `path` as UTF-8, whole or not at all."""
    with atomic_write(path) as stream:
        stream.write(text.encode())


@contextmanager
def atomic_folder(path: PathLike) -> Iterator[Path]:
    """Give a draft folder that becomes `path`, which must be new or empty, once it is complete."""
    target = Path(path).expanduser().resolve()
    draft = _draft_of(target)
    with _naming_failures(path):
        if target.exists() and any(target.iterdir()):
            raise OutputError(f"{path} already holds files. Choose a new folder.")
        try:
            draft.mkdir()
            yield draft
            draft.replace(target)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
