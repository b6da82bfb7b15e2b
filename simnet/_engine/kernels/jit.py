"""How kernels are compiled: on first use, cached on disk, and without the GIL."""

from __future__ import annotations

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

from simnet._runtime.blocks import note_stream
from simnet._typing import Array

Function = TypeVar("Function", bound=Callable[..., Any])

# Callers allocate every array. Without reference counts, loops run and compile faster.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
# Numba notices only changes to a kernel's own file, and would miss those to a shared helper.
_VERSION = zlib.crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))


def kernel(function: Function) -> Function:
    """Compile a function that Python calls."""
    function.__qualname__ += f"_{_VERSION:08x}"  # the name of its cache file
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        compiled.enable_caching()
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(
        Function, numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)
    )


def summing_helper(function: Function) -> Function:
    """Compile a helper that may add in any order, which lets its sums use vector registers."""
    options = {"no_cpython_wrapper": True, "fastmath": {"reassoc"}, **_OPTIONS}
    return cast(Function, numba.njit(**options)(function))


@helper
def entries(indptr: Array, row: int) -> range:
    """The positions of a row's entries; unsigned, so that indexing needs no sign test."""
    return range(np.uint64(indptr[row]), np.uint64(indptr[row + 1]))


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the pause, once. Numba raises this event only when its cache has no code."""

    shown = False

    def on_start(self, compiling: Any) -> None:
        module = compiling.data["dispatcher"].py_func.__module__ or ""
        if not self.shown and module.startswith("simnet._engine.kernels"):
            self.shown = True
            print("simnet: compiling fast loops, once for this install.", file=note_stream())

    def on_end(self, compiling: Any) -> None:
        """Nothing to say."""


event.register("numba:compile", _CompileNotice())
