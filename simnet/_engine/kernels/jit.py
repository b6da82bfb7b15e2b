"""How kernels are compiled: on first use, cached on disk, and without the GIL."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn, TypeVar, cast

import numba
import numpy as np

from simnet._engine.kernels.cache import KernelCache
from simnet._engine.kernels.compilers import HelperCompiler, KernelCompiler
from simnet._typing import Array
from simnet.errors import SimnetError

Function = TypeVar("Function", bound=Callable[..., Any])
# Numba compiles a helper again for each constant that it is given, unless as ``np.int64(2)``.
Whole = int | np.int64

# Callers allocate every array. Without reference counts, loops run and compile faster.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
# Rewrites speed up whole-array expressions, which kernels never use.
_OPTIONS["no_rewrites"] = True
_HELPER_OPTIONS = {"no_cpython_wrapper": True, "pipeline_class": HelperCompiler, **_OPTIONS}


def _refuse_to_interpret(*arguments: Any) -> NoReturn:
    raise SimnetError(
        "NUMBA_DISABLE_JIT is set, but simnet's loops use vector instructions and run only "
        "compiled. Unset it, or set it to 0."
    )


def kernel(function: Function) -> Function:
    """Compile a function that Python calls."""
    if numba.config.DISABLE_JIT:
        return cast(Function, _refuse_to_interpret)
    compiled = numba.njit(pipeline_class=KernelCompiler, **_OPTIONS)(function)
    compiled._cache = KernelCache(function)  # where cache=True would put Numba's own
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, numba.njit(forceinline=True, **_HELPER_OPTIONS)(function))


def summing_helper(function: Function) -> Function:
    """Compile a helper that may add in any order, which lets its sums use vector registers."""
    return cast(Function, numba.njit(fastmath={"reassoc"}, **_HELPER_OPTIONS)(function))


@helper
def entries(indptr: Array, row: int) -> range:
    """The positions of a row's entries; unsigned, so that indexing needs no sign test."""
    return range(np.uint64(indptr[row]), np.uint64(indptr[row + 1]))
