"""Find the bytes of a table: in a file, a compressed file, an archive or a folder."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import chardet

from simnet._runtime.files import PathLike
from simnet._runtime.memory import require_memory
from simnet.errors import InputError, ParameterError, SimnetError, TooLargeError

_COMPRESSED: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh91AY": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_FAILURES = (
    OSError,
    EOFError,
    RuntimeError,
    ValueError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
)
_RATINGS = re.compile(r"ratings\.(csv|dat)|u\.data|.*\.inter")
_NETFLIX = re.compile(r"(mv_\d+|combined_data_\d+)\.txt")
_TITLES = re.compile(r"movies\.(csv|dat)|u\.item|movie_titles\.(csv|txt)")
_NOT_DATA = re.compile(r"(\.|readme|licen[cs]e).*", re.IGNORECASE)
_WORKBOOK_PARTS = {"[Content_Types].xml", "content.xml"}
# Given every encoding to choose from, detectors misread MovieLens' own titles.
_USUAL_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp932", "gb18030", "euc-kr"),
)
# Real tables shrink about fivefold.
_MOST_EXPANSION = 200
_CHUNK = 2**26
_MEMORY_PER_BYTE = 6


class Source(NamedTuple):
    """The content of one file, and what to call it in messages."""

    name: str
    content: bytes

    @property
    def is_workbook(self) -> bool:
        return self.content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))

    @property
    def is_parquet(self) -> bool:
        return self.content.startswith(b"PAR1")

    def likely_encoding(self) -> str:
        whole = len(self.content) + 1
        found = chardet.detect(self.content, max_bytes=whole, include_encodings=_USUAL_ENCODINGS)
        return found["encoding"] or "utf-8"

    def as_utf8(self, encoding: str) -> bytes:
        """The text in UTF-8, with plain line ends and no byte order mark."""
        try:
            text = self.content.decode(encoding)
        except LookupError:
            raise ParameterError(f"Unknown encoding {encoding!r}.") from None
        except UnicodeError as error:
            raise InputError(
                f"{self.name} is not text in a usual encoding ({error}). Give encoding=."
            ) from None
        if "\0" in text:
            raise InputError(f"{self.name} is not a table: it holds binary data.")
        return io.IncrementalNewlineDecoder(None, True).decode(text.lstrip("\ufeff"), True).encode()


@contextmanager
def naming_failures(name: PathLike) -> Iterator[None]:
    """Turn a failure to open or unpack `name` into an `InputError`."""
    try:
        yield
    except SimnetError:
        raise
    except _FAILURES as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {name}: {reason}.") from error


def _check_size(name: str, size: int, packed: int) -> None:
    if size >= _CHUNK and size > _MOST_EXPANSION * packed:
        raise TooLargeError(
            f"{name} expands from {packed:,} bytes to {size:,} or more, which is over "
            f"{_MOST_EXPANSION} times its size. If it really is a table, unpack it first."
        )
    require_memory(_MEMORY_PER_BYTE * size, f"Reading {name}", "Read a part of the file.")


def _expanded(name: str, content: bytes) -> Source:
    for magic, opener in _COMPRESSED.items():
        if content.startswith(magic):
            plain, packed = io.BytesIO(), io.BytesIO(content)
            with opener(packed) as stream:
                while plain.write(stream.read(_CHUNK)):
                    _check_size(name, plain.tell(), packed.tell())
            return Source(name, plain.getvalue())
    return Source(name, content)


def _choose(
    name: str, members: dict[str, Callable[[], bytes]], *usual: re.Pattern[str]
) -> list[str]:
    for pattern in usual:
        found = [path for path in members if pattern.fullmatch(PurePosixPath(path).name)]
        if len(found) == 1 or (found and pattern is _NETFLIX):
            return sorted(found)
    if len(members) == 1:
        return list(members)
    raise InputError(
        f"Cannot tell which file of {name} to read. It holds: "
        f"{', '.join(sorted(members)[:12]) or 'nothing'}. Give the path of one file."
    )


def _members(path: Path) -> Source | dict[str, Callable[[], bytes]]:
    """A file's content, or a reader for each file of a folder or an archive."""
    members: dict[str, Callable[[], bytes]]
    if path.is_dir():
        files = [file for file in path.iterdir() if file.is_file()]
        members = {file.name: partial(_read, file) for file in files}
    else:
        source = _expanded(str(path), _read(path))
        if not source.content.startswith(b"PK\x03\x04"):
            return source
        archive = zipfile.ZipFile(io.BytesIO(source.content))
        size = sum(member.file_size for member in archive.infolist())
        _check_size(source.name, size, len(source.content))
        if _WORKBOOK_PARTS.intersection(archive.namelist()):
            return source
        names = [name for name in archive.namelist() if not name.endswith("/")]
        members = {name: partial(archive.read, name) for name in names}
    return {
        name: read
        for name, read in members.items()
        if not _NOT_DATA.fullmatch(PurePosixPath(name).name)
    }


def _read(path: Path) -> bytes:
    size = path.stat().st_size
    _check_size(str(path), size, size)
    return path.read_bytes()


def open_ratings(path: PathLike) -> tuple[list[Source], Source | None]:
    """The file or files of ratings at `path`, and the titles packed with them, if any."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(
            f"Expected a path, got {type(path).__name__}. "
            "For a table in memory, use Interactions.from_frame."
        )
    with naming_failures(path):
        members = _members(Path(path).expanduser())
        if isinstance(members, Source):
            return [members], None
        if "simnet-model.json" in members:
            raise InputError(f"{path} is a saved model. Its data is sn.load(path).data.")
        chosen = _choose(str(path), members, _RATINGS, _NETFLIX)
        titles = [name for name in members if _TITLES.fullmatch(PurePosixPath(name).name)]
        titles = [name for name in titles if name not in chosen][:1]
        sources = [_expanded(f"{path}/{name}", members[name]()) for name in chosen + titles]
        size = sum(len(source.content) for source in sources)
        _check_size(str(path), size, size)
        return sources[: len(chosen)], sources[-1] if titles else None


def open_titles(path: PathLike) -> Source:
    """The file of item labels at `path`."""
    with naming_failures(path):
        members = _members(Path(path).expanduser())
        if isinstance(members, Source):
            return members
        (name,) = _choose(str(path), members, _TITLES)
        return _expanded(f"{path}/{name}", members[name]())
