"""Write a file whole or not at all, and change nothing about it but its content."""

from __future__ import annotations

import errno
import os
import re
import secrets
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from simnet.errors import OutputError

PathLike = str | os.PathLike[str]
FIGURE_SUFFIXES = (".png", ".svg", ".pdf")

# Where the system lists a process's open files by number.
_DESCRIPTOR = re.compile(r"(?:/dev|/proc/(?P<process>\d+)(?:/task/\d+)?)/fd/(?P<number>\d+)")
_MOST_SYMLINKS = 40
_FOLDER_IS_CLOSED = (errno.EACCES, errno.EPERM, errno.EROFS)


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


def _expanded(path: PathLike) -> Path:
    # Path.expanduser fails on a name such as "~draft.csv".
    return Path(os.path.expanduser(path))  # noqa: PTH111


def _real(path: Path) -> Path:
    # Path.resolve raises no OSError on a loop of links before Python 3.13, but a RuntimeError.
    return Path(os.path.realpath(path))


def _draft_name(target: Path) -> str:
    return f".{target.name[:50]}.{secrets.token_hex(4)}.part"


def make_folder(path: PathLike) -> Path:
    """Create the folder `path`, if it is missing, and return it."""
    folder = _expanded(path)
    with _naming_failures(path):
        folder.mkdir(parents=True, exist_ok=True)
    return folder


def _descriptor_named_by(path: Path) -> re.Match[str] | None:
    """The open file that `path` stands for, if it is a name such as /dev/stdout or /dev/fd/3."""
    for _ in range(_MOST_SYMLINKS):
        path = _real(path.parent) / path.name
        descriptor = _DESCRIPTOR.fullmatch(str(path))
        if descriptor or not path.is_symlink():
            return descriptor
        path = path.parent / path.readlink()
    return None


def _status_of(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except FileNotFoundError:
        return None


def check_writable(path: PathLike) -> None:
    """Raise now the `OutputError` that writing to `path` would raise after the work."""
    given = _expanded(path)
    with _naming_failures(path):
        if _descriptor_named_by(given):
            return
        status = _status_of(given)
        if status is None:
            folder = _real(given).parent
            if not folder.is_dir():
                raise OutputError(f"Cannot write {path}: its folder does not exist.")
            draft = folder / _draft_name(given)
            draft.touch(exist_ok=False)
            draft.unlink()
        elif stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode):
            os.close(os.open(given, os.O_WRONLY))


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Give a binary stream whose content reaches `path` only once it is complete."""
    given = _expanded(path)
    with _naming_failures(path):
        descriptor = _descriptor_named_by(given)
        status = _status_of(given)
        if status is not None and not stat.S_ISREG(status.st_mode):
            # A pipe or a device must be written to, never replaced.
            with _open_descriptor(descriptor) if descriptor else given.open("wb") as stream:
                yield stream
        elif descriptor:
            # Some writers seek, which goes wrong in a file that is open for appending.
            with _open_descriptor(descriptor) as stream, tempfile.TemporaryFile() as draft:
                yield draft
                draft.seek(0)
                shutil.copyfileobj(draft, stream)
        else:
            write = _new_file if status is None else _existing_file
            with write(_real(given)) as stream:
                yield stream


def write_text(path: PathLike, text: str) -> None:
    """Write `text` to `path` as UTF-8, whole or not at all."""
    with atomic_write(path) as stream:
        stream.write(text.encode())


def _open_descriptor(descriptor: re.Match[str]) -> BinaryIO:
    """Go on where an open file stands. Opening it anew would erase what the shell appends to."""
    if descriptor["process"] not in (None, str(os.getpid())):
        return Path(descriptor[0]).open("ab")
    for printed in (sys.stdout, sys.stderr):
        if printed is not None:
            printed.flush()
    return os.fdopen(int(descriptor["number"]), "wb", closefd=False)


def _sync(stream: BinaryIO) -> None:
    stream.flush()
    os.fsync(stream.fileno())


@contextmanager
def _new_file(target: Path) -> Iterator[BinaryIO]:
    # The draft lies beside the target, as only a rename within one file system is atomic.
    draft = target.with_name(_draft_name(target))
    try:
        with draft.open("xb") as stream:
            yield stream
            _sync(stream)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _create_private(draft: Path) -> BinaryIO:
    """Nobody else may read a draft until it has the permissions of the file that it replaces."""
    return open(draft, "xb", opener=partial(os.open, mode=0o600))


@contextmanager
def _existing_file(target: Path) -> Iterator[BinaryIO]:
    # A rename would replace even a file that is protected against writing.
    os.close(os.open(target, os.O_WRONLY))
    draft = target.with_name(_draft_name(target))
    try:
        stream = _create_private(draft)
    except OSError as error:
        if error.errno not in _FOLDER_IS_CLOSED:
            raise
        draft = Path(tempfile.gettempdir(), draft.name)
        stream = _create_private(draft)
    try:
        with stream:
            yield stream
            _sync(stream)
        if not _renamed_over(draft, target):
            # Ctrl-C reaches only the main thread, so it cannot stop the copy halfway.
            with ThreadPoolExecutor(1) as thread:
                thread.submit(_copy_into, draft, target).result()
    finally:
        draft.unlink(missing_ok=True)


def _extended_attributes(path: Path) -> dict[str, bytes]:
    """Linux keeps access control lists among these."""
    if sys.platform == "linux":
        with suppress(OSError):  # the file system has none
            return {name: os.getxattr(path, name) for name in os.listxattr(path)}
    return {}


def _renamed_over(draft: Path, target: Path) -> bool:
    """Put `draft` in the place of `target`, if that changes nothing but the content."""
    old = target.stat()
    new = draft.stat()
    if old.st_nlink > 1 or draft.parent != target.parent:
        return False
    if _extended_attributes(draft) != _extended_attributes(target):
        return False
    try:
        if sys.platform != "win32" and (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
            os.chown(draft, old.st_uid, old.st_gid)
        if new.st_mode != old.st_mode:
            draft.chmod(stat.S_IMODE(old.st_mode))
        draft.replace(target)
    except OSError:  # it is someone else's file, or one that is mounted into a container
        return False
    return True


def _copy_into(draft: Path, target: Path) -> None:
    """Overwrite `target` where it is, so that it keeps its owner, access list and other names."""
    old_size = target.stat().st_size
    # The part past the old end goes first: if the disk is full, the old content is still whole.
    try:
        _copy_from(old_size, draft, target)
    except OSError:
        os.truncate(target, old_size)
        raise
    _copy_from(0, draft, target)
    os.truncate(target, draft.stat().st_size)


def _copy_from(offset: int, draft: Path, target: Path) -> None:
    with draft.open("rb") as source, target.open("r+b") as stream:
        source.seek(offset)
        stream.seek(offset)
        shutil.copyfileobj(source, stream)
        _sync(stream)


@contextmanager
def atomic_folder(path: PathLike) -> Iterator[Path]:
    """Give a draft folder whose files reach `path`, new or empty, once all are complete."""
    with _naming_failures(path):
        target = _real(_expanded(path))
        # An existing folder stays: it has its own permissions, and someone may stand in it.
        exists = target.exists()
        draft = (target if exists else target.parent) / _draft_name(target)
        draft.mkdir()
        try:
            _refuse_other_files(path, target, draft)
            yield draft
        except BaseException:
            shutil.rmtree(draft, ignore_errors=True)
            raise
    try:
        _refuse_other_files(path, target, draft)
        with _naming_failures(path):
            if target.exists():
                with ThreadPoolExecutor(1) as thread:  # which Ctrl-C cannot stop halfway
                    thread.submit(_move_files, draft, target).result()
            else:
                draft.rename(target)
    except OutputError as error:
        raise OutputError(f"{error} The finished files are in {draft}.") from error


def _refuse_other_files(path: PathLike, target: Path, draft: Path) -> None:
    others = sorted(set(target.iterdir()) - {draft}) if target.is_dir() else []
    if others:
        raise OutputError(
            f"{path} already holds files, such as {others[0].name}. Choose a new folder."
        )


def _move_files(draft: Path, target: Path) -> None:
    for file in sorted(draft.iterdir()):
        file.rename(target / file.name)
    draft.rmdir()
