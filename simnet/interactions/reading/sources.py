"""Find the bytes of a table: in a file, a compressed file, an archive or a folder."""

from __future__ import annotations

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from simnet._runtime.files import PathLike
from simnet._runtime.memory import require_memory
from simnet.errors import InputError, ParameterError, SimnetError, TooLargeError
from simnet.interactions.reading.published import RATINGS_FILES, TITLES_FILES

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
_NOT_DATA = re.compile(r"(\.|readme|licen[cs]e).*|_(success|started|committed|.*metadata).*", re.I)
_WORKBOOK_PARTS = {"[Content_Types].xml", "content.xml"}
_MATRIX_PARTS = {"format.npy", "shape.npy"}
# What tells one part of a table from the next: a number, a date or a random code.
_PART_NUMBER = re.compile(r"[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}|[\da-f]{32}|\d+")
# Given every encoding to choose from, detectors misread Western film titles. Each of these is read
# as the Windows encoding that includes it.
_USUAL_ENCODINGS = {
    **{name: name for name in ("utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1250", "cp1251")},
    **dict.fromkeys(("cp1252", "iso8859-1"), "cp1252"),
    **dict.fromkeys(("cp932", "shift_jis", "shift_jis_2004"), "cp932"),
    **dict.fromkeys(("gb18030", "gb2312"), "gb18030"),
    **dict.fromkeys(("cp949", "euc_kr"), "cp949"),
}
_TELLING_BYTES = 2**16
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
        """Whether this is an Excel or OpenDocument file."""
        return self.content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))

    @property
    def is_parquet(self) -> bool:
        """Whether this is a Parquet file."""
        return self.content.startswith(b"PAR1")

    @property
    def is_matrix(self) -> bool:
        """Whether this is a sparse matrix as `scipy.sparse.save_npz` writes it."""
        if not self.content.startswith(b"PK\x03\x04"):
            return False
        with naming_failures(self.name):
            return set(zipfile.ZipFile(io.BytesIO(self.content)).namelist()) >= _MATRIX_PARTS

    def likely_encoding(self) -> str:
        """UTF-8 if the text is that, and else the usual encoding that chardet ranks highest."""
        sample = self.content[:_TELLING_BYTES]
        if b"\0" not in sample:
            if self.content.isascii() or self._is_in("utf-8"):
                return "utf-8"
            # Lines of plain ASCII say nothing, and would drown the few that do.
            lines = (line for line in self.content.splitlines() if not line.isascii())
            sample = b"\n".join(lines)[:_TELLING_BYTES]
        import chardet

        guesses = chardet.detect_all(sample, ignore_threshold=True)
        names = (_USUAL_ENCODINGS.get(_codec_name(guess["encoding"])) for guess in guesses)
        return next((name for name in names if name and self._is_in(name)), "utf-8")

    def _is_in(self, encoding: str) -> bool:
        try:
            self.content.decode(encoding)
        except UnicodeError:
            return False
        return True

    def as_utf8(self, encoding: str) -> bytes:
        """The text in UTF-8, with plain line ends and no byte order mark."""
        is_plain = self.content.isascii() and not any(odd in self.content for odd in b"\r\0")
        if is_plain and encoding == "utf-8":
            return self.content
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


def _codec_name(name: str | None) -> str:
    """Python's own name for an encoding, if it has one."""
    try:
        return codecs.lookup(name or "").name
    except LookupError:
        return ""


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


def expanded_path(path: PathLike) -> Path:
    """The path with ``~`` written out. A name such as ``~old.csv`` stays as it is."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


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
            plain = io.BytesIO()
            packed = io.BytesIO(content)
            with opener(packed) as stream:
                while plain.write(stream.read(_CHUNK)):
                    _check_size(name, plain.tell(), packed.tell())
            return Source(name, plain.getvalue())
    return Source(name, content)


def _are_parts(names: Collection[str]) -> bool:
    """Whether these files are the numbered parts of one table."""
    return len({_PART_NUMBER.sub("0", PurePosixPath(name).name) for name in names}) == 1


def _choose(name: str, members: Collection[str], usual: re.Pattern[str]) -> list[str]:
    """The one table among the files of a folder or an archive, in one part or several."""
    found = [path for path in members if usual.fullmatch(PurePosixPath(path).name)]
    for names in (found, members):
        folders = {PurePosixPath(path).parent for path in names}
        if len(folders) == 1 and _are_parts(names):
            return sorted(names, key=lambda path: (len(path), path))
    raise InputError(
        f"Cannot tell which file of {name} to read. It holds: "
        f"{', '.join(sorted(members)[:12]) or 'nothing'}. Give the path of one file, or a list."
    )


def parquet_parts(path: Path) -> list[Path]:
    """The files of a folder that holds one Parquet table, as Spark and Arrow write it."""
    files = sorted(path.rglob("*.parquet")) if path.is_dir() else []
    files = [file for file in files if file.is_file() and not _NOT_DATA.fullmatch(file.name)]
    folders = {folder for file in files for folder in file.relative_to(path).parts[:-1]}
    by_value = all("=" in folder for folder in folders)
    is_one = len(files) > 1 or bool(folders)
    return files if by_value and is_one and _are_parts([file.name for file in files]) else []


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
        if _WORKBOOK_PARTS.intersection(archive.namelist()) or source.is_matrix:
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
    with naming_failures(path):
        members = _members(expanded_path(path))
        if isinstance(members, Source):
            return [members], None
        if "simnet-model.json" in members:
            raise InputError(f"{path} is a saved model. Its data is sn.load(path).data.")
        chosen = _choose(str(path), members, RATINGS_FILES)
        titles = [name for name in members if TITLES_FILES.fullmatch(PurePosixPath(name).name)]
        titles = [name for name in titles if name not in chosen][:1]
        sources = [_expanded(f"{path}/{name}", members[name]()) for name in chosen + titles]
        size = sum(len(source.content) for source in sources)
        _check_size(str(path), size, size)
        return sources[: len(chosen)], sources[-1] if titles else None


def open_table(path: PathLike, usual: re.Pattern[str] = TITLES_FILES) -> Source:
    """The table about users or items at `path`. In a folder or an archive it has a `usual` name."""
    with naming_failures(path):
        members = _members(expanded_path(path))
        if isinstance(members, Source):
            return members
        name, *others = _choose(str(path), members, usual)
        if others:
            raise InputError(f"{path} holds several tables. Give the path of one file.")
        return _expanded(f"{path}/{name}", members[name]())
