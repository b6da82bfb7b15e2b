"""Live within ``ulimit -v``, which batch systems set.

That cap counts the addresses that a process reserves, used or not. Left alone, the libraries
under simnet reserve about 2 GB, and more for each core. When a reservation fails, OpenBLAS tries
again for ever, and Arrow and LLVM abort. So under a cap they are told to reserve little, and work
is refused while there is still room to say so.
"""

from __future__ import annotations

import importlib
import os
import sys
from functools import cache
from pathlib import Path

from simnet.errors import TooLargeError

_MB = 10**6
# What `load_libraries` takes on one thread: about 600 MB on x86-64, and some to spare.
_LIBRARIES = 680 * _MB
_LIBRARY_SIZES = {
    "numpy": 70 * _MB,
    "pandas": 160 * _MB,
    "numba": 190 * _MB,
    "scipy.linalg": 60 * _MB,
}
_BLAS_BUFFER = 42 * _MB  # with its thread's stack
# A thread costs two BLAS buffers of 32 MB, four stacks and a share of a heap. Counting this much
# leaves most of the room for data.
_PER_THREAD = 330 * _MB
_STACK = 8 * 2**20
_M_ARENA_MAX = -8  # glibc's name for the number of heaps


def cap() -> int | None:
    """The cap in bytes, if there is one. Only Linux enforces it."""
    if sys.platform == "linux":
        import resource

        limit, _ = resource.getrlimit(resource.RLIMIT_AS)
        if limit != resource.RLIM_INFINITY:
            return limit
    return None


def room() -> int | None:
    """The bytes that are left under the cap, if there is one."""
    limit = cap()
    if limit is None:
        return None
    pages = int(Path("/proc/self/statm").read_bytes().split()[0])
    return limit - pages * os.sysconf("SC_PAGE_SIZE")


def affordable_threads(wanted: int) -> int:
    """As many of the `wanted` threads as the cap has room for."""
    limit = cap()
    if limit is None:
        return wanted
    return max(min(wanted, (limit - _LIBRARIES) // _PER_THREAD), 1)


def too_tight(what: str) -> TooLargeError:
    """The error for `what` not fitting under the cap."""
    limit = cap() or 0
    return TooLargeError(
        f"{what} does not fit in the {limit / _MB:,.0f} MB of memory that ulimit -v allows. "
        "Raise that limit, or ask the batch system for more memory."
    )


def require_room(size: int, what: str) -> None:
    """Raise `TooLargeError` if there is a cap, and less than `size` bytes are left under it."""
    left = room()
    if left is not None and left < size:
        raise too_tight(what)


def reserve_less() -> None:
    """Under a cap, tell the libraries to reserve only what they use."""
    if cap() is None:
        return
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # its own takes 1 GB at once
    os.environ.setdefault("JE_ARROW_MALLOC_CONF", "background_thread:false")
    threads = affordable_threads(sys.maxsize)
    # OpenBLAS reads the first, Arrow and OpenMP the second. Neither goes above the cores.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_THREAD_LIMIT"):
        asked = os.environ.get(variable) or os.environ.get("OMP_NUM_THREADS", "")
        fewer = int(asked) if asked.isdecimal() and int(asked) else threads
        os.environ[variable] = str(min(fewer, threads))
    arrow = sys.modules.get("pyarrow")
    if arrow is not None:  # it has read its variables already
        arrow.set_memory_pool(arrow.system_memory_pool())
        arrow.set_cpu_count(min(arrow.cpu_count(), threads))
    _limit_heaps_and_stacks(heaps=max(threads // 4, 1))  # kernels allocate nothing, so few will do


def _limit_heaps_and_stacks(heaps: int) -> None:
    """glibc gives each thread a heap, and a stack as large as ``ulimit -s``, which may be huge."""
    import ctypes

    glibc = ctypes.CDLL(None)
    if not hasattr(glibc, "gnu_get_libc_version"):
        return
    glibc.mallopt(_M_ARENA_MAX, heaps)
    if hasattr(glibc, "pthread_setattr_default_np"):
        attributes = (ctypes.c_long * 32)()  # more than a pthread_attr_t takes on any processor
        glibc.pthread_attr_init(attributes)
        glibc.pthread_attr_setstacksize(attributes, ctypes.c_size_t(_STACK))
        glibc.pthread_setattr_default_np(attributes)
        glibc.pthread_attr_destroy(attributes)


@cache
def load_libraries() -> None:
    """Under a cap, load what cannot fail cleanly. The sooner the better, as data takes the room."""
    limit = cap()
    if limit is None:
        return
    if limit < _LIBRARIES:
        raise too_tight(f"simnet needs {_LIBRARIES // _MB} MB for its libraries alone, which")
    blas_buffers = _BLAS_BUFFER * min(affordable_threads(sys.maxsize), os.cpu_count() or 1)
    for library, size in _LIBRARY_SIZES.items():
        if library not in sys.modules:
            require_room(size + blas_buffers, f"Loading {library}")
            importlib.import_module(library)
    import numpy as np
    from scipy.linalg import blas

    # Each of the two BLAS takes one more buffer at its first large product, and keeps it.
    require_room(2 * _BLAS_BUFFER, "Starting BLAS")
    square = np.ones((256, 256))
    np.matmul(square, square)
    blas.dgemm(1.0, square, square)
