"""A fitted model as one file: a zip of JSON and NumPy arrays, then a checksum. No pickle.

docs/saving.md describes the format. Once released, it changes only by a migration here.
"""

from __future__ import annotations

import hashlib
import json
import zipfile
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from simnet import __version__
from simnet._engine.rows import Rows
from simnet._runtime.files import PathLike, atomic_write
from simnet._runtime.memory import require_memory
from simnet._typing import Array
from simnet.errors import InputError, SimnetError
from simnet.interactions.reading.sources import naming_failures
from simnet.interactions.stored import ARRAY_GROUPS, restored_data, stored_data
from simnet.recommenders.base import Recommender, State
from simnet.recommenders.methods import METHODS

FORMAT_VERSION = 1
_MANIFEST = "simnet-model.json"
# A zip's first member's name starts at this offset.
_NAME_OFFSET, _DIGEST_SIZE = 30, 64
_CLASSES = {type(model).__name__: type(model) for model in (make() for make in METHODS.values())}


class _Hashing:
    """Passes bytes on to a stream. It cannot seek, so the zip is written strictly in order."""

    def __init__(self, stream: BinaryIO) -> None:
        self.stream, self.digest = stream, hashlib.sha256()

    def write(self, content: bytes) -> int:
        self.digest.update(content)
        return self.stream.write(content)

    def flush(self) -> None:
        self.stream.flush()


def _packed(name: str, value: Any, arrays: dict[str, Array]) -> dict[str, Any]:
    if isinstance(value, Rows):
        arrays.update(
            {f"{name}.{part}": getattr(value, part) for part in ("indptr", "indices", "data")}
        )
        return {"type": "rows", "width": value.width}
    if isinstance(value, np.ndarray):
        arrays[name] = value
        return {"type": "array"}
    return {"type": "json", "value": value}


def save(model: Recommender, path: PathLike) -> None:
    """See `Recommender.save`."""
    data, arrays = model.data, dict[str, Array]()
    if _CLASSES.get(type(model).__name__) is not type(model):
        raise SimnetError(f"{model.name} runs your own code, which a model file cannot hold.")
    manifest: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "simnet_version": __version__,
        "class": type(model).__name__,
        "name": model.name,
        "settings": model.settings,
        **stored_data(data),
        "state": model._state,
    }
    for group in (*ARRAY_GROUPS, "state"):
        manifest[group] = {
            name: _packed(f"{group}/{name}", value, arrays)
            for name, value in manifest[group].items()
        }
    with atomic_write(path) as stream:
        hashing = _Hashing(stream)
        with zipfile.ZipFile(hashing, "w") as archive:  # type: ignore[call-overload]
            archive.writestr(
                zipfile.ZipInfo(_MANIFEST), json.dumps(manifest, default=np.generic.item)
            )
            for name, array in arrays.items():
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, array, allow_pickle=False)
        stream.write(hashing.digest.hexdigest().encode())


def is_model_file(path: PathLike) -> bool:
    """Whether `path` starts as a saved model does."""
    file = Path(path).expanduser()
    if not file.is_file():
        return False
    with naming_failures(path), file.open("rb") as stream:
        return stream.read(_NAME_OFFSET + len(_MANIFEST))[_NAME_OFFSET:] == _MANIFEST.encode()


def _is_intact(file: Path) -> bool:
    digest, left = hashlib.sha256(), file.stat().st_size - _DIGEST_SIZE
    with file.open("rb") as stream:
        while left > 0 and (chunk := stream.read(min(left, 2**24))):
            digest.update(chunk)
            left -= len(chunk)
        return stream.read() == digest.hexdigest().encode()


def _checked_rows(rows: Rows) -> Rows:
    """Kernels trust their indices, so a file's are checked even though its checksum held."""
    types = [part.dtype.name for part in rows[:3]] == ["int64", "uint32", "float64"]
    if not types or rows.indptr[0] or (rows.lengths < 0).any() or rows.size != len(rows.data):
        raise ValueError("a matrix is malformed")
    if (rows.lengths != rows.width).any() if rows.is_full else rows.size != len(rows.indices):
        raise ValueError("a matrix is malformed")
    if (len(rows.indices) and rows.indices.max() >= rows.width) or not np.isfinite(rows.data).all():
        raise ValueError("a matrix holds values out of range")
    return rows


def _unpacked(archive: zipfile.ZipFile, folder: str, entries: dict[str, Any]) -> State:
    def array(name: str) -> Array:
        with archive.open(f"{folder}/{name}.npy") as member:
            return np.lib.format.read_array(member, allow_pickle=False)

    values: State = {}
    for name, entry in entries.items():
        if entry["type"] == "rows":
            indptr, indices, data = (
                array(f"{name}.{part}") for part in ("indptr", "indices", "data")
            )
            values[name] = _checked_rows(Rows(indptr, indices, data, int(entry["width"])))
        else:
            values[name] = array(name) if entry["type"] == "array" else entry["value"]
    return values


def _model(archive: zipfile.ZipFile, manifest: dict[str, Any]) -> Recommender:
    for group in manifest.keys() & {*ARRAY_GROUPS, "state"}:
        manifest[group] = _unpacked(archive, group, manifest[group])
    data, state = restored_data(manifest), manifest["state"]
    model = _CLASSES[manifest["class"]](**manifest["settings"])
    for name, rows in state.items():
        size = len(data.users if name == "weights" else data.items)
        if isinstance(rows, Rows) and (rows.height, rows.width) != (size, size):
            raise ValueError("a matrix has the wrong shape")
    model.name = manifest["name"]
    return model._adopt(data, state)


def load(path: PathLike) -> Recommender:
    """Read a model that `Recommender.save` wrote. It runs no code from the file."""
    file = Path(path).expanduser()
    with naming_failures(path):
        if file.stat() and not is_model_file(path):
            raise InputError(f"{path} is not a simnet model, or its start is damaged.")
        intact = _is_intact(file)
        try:
            with zipfile.ZipFile(file) as archive:
                size = sum(member.file_size for member in archive.infolist())
                if intact:
                    require_memory(2 * size, f"Loading {path}", "Use a larger machine.")
                manifest = (
                    json.loads(archive.read(_MANIFEST)) if size <= file.stat().st_size else {}
                )
                if manifest["format_version"] > FORMAT_VERSION:
                    raise InputError(
                        f"{path} has the newer format version {manifest['format_version']}, and "
                        f"this simnet reads up to {FORMAT_VERSION}. Upgrade simnet."
                    )
                if intact:
                    return _model(archive, manifest)
        except SimnetError:
            raise
        except Exception as error:  # damage shows as almost any kind of error
            if intact:
                raise InputError(f"{path} is not a valid simnet model: {error!r}.") from error
    raise InputError(f"{path} is damaged: it is cut short or was altered. Copy it or fit it again.")
