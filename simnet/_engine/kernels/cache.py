"""Keeps compiled kernels on disk. A cache that is missing, damaged or full costs only time.

Numba's own cache does not serve. It writes into the package, where pip leaves it behind; it
misses a change to a helper in another file; and it runs machine code without checking it.
"""

from __future__ import annotations

import hashlib
import pickle
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core import caching, compiler, serialize

from simnet._runtime.address_space import load_libraries, require_room
from simnet._runtime.files import atomic_write, make_folder
from simnet._runtime.progress import note_stream
from simnet.errors import OutputError

# LLVM aborts the process when it runs out of memory, so it starts only with this much room.
_ROOM_TO_LOAD = 32 * 2**20
_ROOM_TO_COMPILE = 96 * 2**20
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def _fingerprint(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _build() -> str:
    """A name for all that decides a kernel's code, but for its arguments and the processor."""
    kernels = Path(__file__).parent
    # Kernels also know the order of the fields of Rows.
    files = [*sorted(kernels.glob("*.py")), kernels.parent / "rows.py"]
    sources = [file.read_bytes() for file in files]
    versions = [sys.version, numba.__version__, llvmlite.__version__, np.__version__]
    return _fingerprint(sources, versions, numba.config.BOUNDSCHECK, int(numba.config.OPT))


_BUILD = _build()


def _folder() -> Path:
    root = numba.config.CACHE_DIR or platformdirs.user_cache_dir("simnet")
    return Path(root, f"simnet-kernels-{_BUILD}")


@cache
def _say_once(message: str) -> None:
    print(f"simnet: {message}", file=note_stream())


def _checksum(file: Path, pickled: bytes) -> bytes:
    """It covers the name too, so that one kernel's code never passes for another's."""
    return hashlib.sha256(file.name.encode() + pickled).digest()


def _read_intact(file: Path) -> bytes | None:
    try:
        content = file.read_bytes()
    except OSError:
        return None
    pickled = content[_CHECKSUM_BYTES:]
    return pickled if content[:_CHECKSUM_BYTES] == _checksum(file, pickled) else None


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """One kernel's code: a file for each processor and each combination of argument types.

    Numba calls `load_overload` before it compiles, and `save_overload` after.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def _file(self, signature: Any, codegen: Any) -> Path:
        variant = _fingerprint(self._function.__module__, str(signature), codegen.magic_tuple())
        return _folder() / f"{self._function.__name__}-{variant}.bin"

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The compiled kernel, or None if Numba has to compile it."""
        load_libraries()
        require_room(_ROOM_TO_LOAD, "Loading simnet's compiled loops")
        context.refresh()
        pickled = _read_intact(self._file(signature, context.codegen()))
        if pickled is not None:
            return compiler.CompileResult._rebuild(context, *pickle.loads(pickled))
        require_room(_ROOM_TO_COMPILE, "Compiling simnet's loops")
        _say_once("compiling fast loops, once for this install.")
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Keep a kernel that Numba has compiled."""
        if compiled.library.has_dynamic_globals:  # it holds addresses of this process
            return
        file = self._file(signature, compiled.codegen)
        pickled = serialize.dumps(compiled._reduce())
        try:
            make_folder(file.parent)
            with atomic_write(file) as stream:
                stream.write(_checksum(file, pickled) + pickled)
        except OutputError:
            _say_once(
                f"cannot write to {file.parent.parent}, so the next run will compile again. "
                "NUMBA_CACHE_DIR chooses another folder."
            )
