"""Refuse work that cannot fit, before it starts."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from simnet._runtime import address_space
from simnet.errors import ParameterError, TooLargeError

# Asking the system takes longer than work of this size, so only ulimit -v can refuse it.
_SMALL = 32 * 2**20
# Under ulimit -v, this much stays free for the stacks and libraries that come later.
_SPARE_ADDRESSES = 48 * 2**20
_SIZE = re.compile(r"(?P<number>\d+(\.\d+)?) ?(?P<unit>[MGT])(?P<binary>i)?B?", re.IGNORECASE)
_CGROUP_ROOT = Path("/sys/fs/cgroup")
_OWN_CGROUPS = Path("/proc/self/cgroup")
# On a cluster: the worker's memory limit, and the number of threads that share it.
worker_share: ContextVar[tuple[int, int] | None] = ContextVar("worker_share", default=None)


class _Room(NamedTuple):
    """The bytes that one limit leaves, and how a user can raise that limit."""

    size: int
    remedy: str


def _container_limits() -> Iterator[int]:
    """The memory limits of this process's control group and of those above it."""
    if not _OWN_CGROUPS.exists():
        return
    for line in os.fsdecode(_OWN_CGROUPS.read_bytes()).splitlines():
        _, controller, group = line.split(":", 2)
        if controller not in ("", "memory"):
            continue
        name = "memory.limit_in_bytes" if controller else "memory.max"
        own = PurePosixPath(group.lstrip("/"))
        for folder in (own, *own.parents):
            try:
                yield int((_CGROUP_ROOT / controller / folder / name).read_bytes())
            except (OSError, ValueError):  # the group is hidden from us, or its limit is "max"
                continue


def _chosen_limit() -> int | None:
    """The bytes that ``SIMNET_MEMORY`` allows this process, if it is set."""
    text = os.environ.get("SIMNET_MEMORY", "").strip()
    if not text:
        return None
    size = _SIZE.fullmatch(text)
    if size is None:
        raise ParameterError(f"SIMNET_MEMORY must be a size such as 16GB or 500MB; got {text!r}.")
    base = 1024 if size["binary"] else 1000
    power = {"M": 2, "G": 3, "T": 4}[size["unit"].upper()]
    return int(float(size["number"]) * base**power)


def _machine_room(resident: int) -> int:
    """What the machine and its container can give a process that holds `resident` bytes."""
    import psutil

    system = psutil.virtual_memory()
    # macOS keeps little free. It compresses or swaps out all but wired memory on demand.
    free = system.total - system.wired - resident if psutil.MACOS else system.available
    return int(min([free, *(limit - resident for limit in _container_limits())]))


def _tightest_room() -> _Room:
    import psutil

    resident = psutil.Process().memory_info().rss
    chosen = _chosen_limit()
    if chosen is None:
        remedy = "If there is more, say how much simnet may use, as in SIMNET_MEMORY=64GB."
        rooms = [_Room(_machine_room(resident), remedy)]
    else:
        rooms = [_Room(chosen - resident, "Or raise SIMNET_MEMORY, which sets this limit.")]
    worker = worker_share.get()
    if worker is not None:
        limit, threads = worker
        remedy = "Or give each worker more memory or fewer threads."
        rooms.append(_Room((limit - resident) // threads, remedy))
    addresses = address_space.room()
    if addresses is not None:
        remedy = "Or raise ulimit -v, which sets this limit."
        rooms.append(_Room(addresses - _SPARE_ADDRESSES, remedy))
    return min(rooms)


def available_memory() -> int:
    """The bytes that this process can still take, under every limit that holds for it."""
    return max(_tightest_room().size, 0)


def _in_words(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.0f} MB"


def fits(size: float) -> bool:
    """Whether `size` more bytes fit in memory."""
    if size > _SMALL:
        return size <= available_memory()
    addresses = address_space.room()
    return addresses is None or size <= addresses - _SPARE_ADDRESSES


def require_memory(size: float, what: str, way_out: str) -> None:
    """Raise `TooLargeError`, with the estimate and the way out, unless `size` bytes fit."""
    if not fits(size):
        room = _tightest_room()
        raise TooLargeError(
            f"{what} would need about {_in_words(max(size, 1e6))} of memory, and "
            f"{_in_words(max(room.size, 0))} is available. {way_out} {room.remedy}"
        )
