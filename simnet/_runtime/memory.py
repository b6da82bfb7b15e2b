"""Refuse work that cannot fit, before it starts."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path, PurePosixPath

from simnet.errors import TooLargeError

_ALWAYS_FITS = 32 * 2**20
_CGROUP_ROOT = Path("/sys/fs/cgroup")
_OWN_CGROUPS = Path("/proc/self/cgroup")
# On a cluster: the worker's memory limit, and the number of threads that share it.
worker_share: ContextVar[tuple[int, int] | None] = ContextVar("worker_share", default=None)


def _container_limits() -> Iterator[int]:
    """The memory limits of this process's control group and of those above it."""
    if not _OWN_CGROUPS.exists():
        return
    for line in _OWN_CGROUPS.read_text().splitlines():
        _, controller, group = line.split(":", 2)
        if controller not in ("", "memory"):
            continue
        name = "memory.limit_in_bytes" if controller else "memory.max"
        own = PurePosixPath(group.lstrip("/"))
        for folder in (own, *own.parents):
            file = _CGROUP_ROOT / controller / folder / name
            if file.exists() and (limit := file.read_text().strip()).isdecimal():
                yield int(limit)


def available_memory() -> int:
    """The bytes that this process can still take, under a container's limit or ``ulimit -v``."""
    import psutil

    used = psutil.Process().memory_info()
    room = [psutil.virtual_memory().available]
    room += [limit - used.rss for limit in _container_limits()]
    if (worker := worker_share.get()) is not None:
        limit, threads = worker
        room.append((limit - used.rss) // threads)
    if sys.platform != "win32":
        import resource

        address_space, _ = resource.getrlimit(resource.RLIMIT_AS)
        if address_space != resource.RLIM_INFINITY:
            room.append(address_space - used.vms)
    return max(int(min(room)), 0)


def _in_words(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.0f} MB"


def fits(size: float) -> bool:
    """Whether `size` more bytes fit in memory."""
    return size <= _ALWAYS_FITS or size <= available_memory()


def require_memory(size: float, what: str, way_out: str) -> None:
    """Raise `TooLargeError`, with the estimate and the way out, unless `size` bytes fit."""
    if not fits(size):
        raise TooLargeError(
            f"{what} would need about {_in_words(size)} of memory, and "
            f"{_in_words(available_memory())} is available. {way_out}"
        )
