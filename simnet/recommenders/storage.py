"""A fitted model as one file: a zip of JSON and NumPy arrays, then a checksum. No pickle.

docs/saving.md describes the format. Once released, it changes only with a migration.
"""

from __future__ import annotations

import hashlib
import json
import zipfile
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from simnet import __version__
from simnet._engine.rows import Rows
from simnet._runtime.files import PathLike, atomic_write
from simnet._runtime.memory import require_memory
from simnet._typing import Array
from simnet.errors import InputError, SimnetError
from simnet.interactions.data import Interactions
from simnet.interactions.reading.sources import naming_failures
from simnet.interactions.stored import ARRAY_GROUPS, restored_data, stored_data
from simnet.recommenders.migrations import state_from_version_1
from simnet.recommenders.stored_values import packed, unpacked

FORMAT_VERSION = 2
_MANIFEST = "simnet-model.json"
# A zip's first member's name starts at this offset.
_NAME_OFFSET = 30
_DIGEST_SIZE = 64


class ModelFile(NamedTuple):
    """What a model file holds. `state` is what the method's `Fitted.stored` gave."""

    class_name: str
    name: str
    settings: dict[str, Any]
    presets: list[str]
    data: Interactions
    state: dict[str, Any]


class _Hashing:
    """Passes bytes on to a stream. It cannot seek, so the zip is written strictly in order."""

    def __init__(self, stream: BinaryIO) -> None:
        self.stream = stream
        self.digest = hashlib.sha256()

    def write(self, content: bytes) -> int:
        self.digest.update(content)
        return self.stream.write(content)

    def flush(self) -> None:
        self.stream.flush()


def _as_json(value: Any) -> Any:
    """A stand-in for what JSON lacks. An attribute of any other type is kept as text."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    return sorted(value, key=str) if isinstance(value, set | frozenset) else str(value)


def write_model_file(file: ModelFile, path: PathLike) -> None:
    """Write the file whole or not at all."""
    manifest: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "simnet_version": __version__,
        "class": file.class_name,
        "name": file.name,
        "settings": file.settings,
        "presets": file.presets,
        **stored_data(file.data),
        "state": file.state,
    }
    arrays: dict[str, Array] = {}
    for group in _groups(manifest):
        manifest[group] = {
            name: packed(f"{group}/{name}", value, file.data, arrays)
            for name, value in manifest[group].items()
        }
    text = json.dumps(manifest, default=_as_json, skipkeys=True)
    with atomic_write(path) as stream:
        hashing = _Hashing(stream)
        with zipfile.ZipFile(hashing, "w") as archive:  # type: ignore[call-overload]
            archive.writestr(zipfile.ZipInfo(_MANIFEST), text)
            for name, array in arrays.items():
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, array, allow_pickle=False)
        stream.write(hashing.digest.hexdigest().encode())


def _groups(manifest: dict[str, Any]) -> list[str]:
    """The manifest's keys that hold entries, with the state last: it needs the data."""
    return [group for group in (*ARRAY_GROUPS, "state") if manifest.get(group) is not None]


def is_model_file(path: PathLike) -> bool:
    """Whether `path` starts as a saved model does."""
    file = Path(path).expanduser()
    if not file.is_file():
        return False
    with naming_failures(path), file.open("rb") as stream:
        return stream.read(_NAME_OFFSET + len(_MANIFEST))[_NAME_OFFSET:] == _MANIFEST.encode()


def _is_intact(file: Path) -> bool:
    digest = hashlib.sha256()
    left = file.stat().st_size - _DIGEST_SIZE
    with file.open("rb") as stream:
        while left > 0 and (chunk := stream.read(min(left, 2**24))):
            digest.update(chunk)
            left -= len(chunk)
        return stream.read() == digest.hexdigest().encode()


def _contents(archive: zipfile.ZipFile, manifest: dict[str, Any]) -> ModelFile:
    def read(name: str) -> Array:
        with archive.open(f"{name}.npy") as member:
            return np.lib.format.read_array(member, allow_pickle=False)

    def entries(group: str, data: Interactions | None) -> dict[str, Any]:
        named = manifest[group].items()
        return {name: unpacked(f"{group}/{name}", entry, read, data) for name, entry in named}

    data = restored_data(
        manifest | {group: entries(group, None) for group in _groups(manifest)[:-1]}
    )
    state = entries("state", data)
    settings = manifest["settings"]
    if manifest["format_version"] == 1:
        state = state_from_version_1(manifest["class"], settings, state, data)
    items = len(data.items)
    if any(
        isinstance(rows, Rows) and (rows.height, rows.width) != (items, items)
        for rows in state.values()
    ):
        raise ValueError("a matrix has the wrong shape")
    # In version 1 no setting acted on a given graph, as if each had come with the method's name.
    presets = manifest.get("presets", list(settings))
    return ModelFile(manifest["class"], manifest["name"], settings, presets, data, state)


def read_model_file(path: PathLike) -> ModelFile:
    """Read a file of any format version. One that is damaged or newer is refused."""
    file = Path(path).expanduser()
    with naming_failures(path):
        size = file.stat().st_size
        if not is_model_file(path):
            raise InputError(f"{path} is not a simnet model, or its start is damaged.")
        if not _is_intact(file):
            raise InputError(
                f"{path} is damaged: it is cut short or was altered. Copy it or fit it again."
            )
        require_memory(2 * size, f"Loading {path}", "Use a larger machine.")
        try:
            with zipfile.ZipFile(file) as archive:
                if sum(member.file_size for member in archive.infolist()) > size:
                    raise ValueError("it is compressed")
                manifest = json.loads(archive.read(_MANIFEST))
                if manifest["format_version"] > FORMAT_VERSION:
                    raise InputError(
                        f"{path} has the newer format version {manifest['format_version']}, and "
                        f"this simnet reads up to {FORMAT_VERSION}. Upgrade simnet."
                    )
                return _contents(archive, manifest)
        except (SimnetError, MemoryError):
            raise
        except Exception as error:  # a wrong file shows as almost any kind of error
            raise InputError(f"{path} is not a valid simnet model: {error!r}.") from error
