"""How many threads a piece of work may use, simnet's own and those of BLAS."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from simnet._runtime.address_space import affordable_threads
from simnet._runtime.options import options

_THREAD_VARIABLES = ("SIMNET_THREADS", "NUMBA_NUM_THREADS", "OMP_NUM_THREADS")

# True within a block that runs beside others, on a pool's thread or on a cluster's worker.
inside_block: ContextVar[bool] = ContextVar("inside_block", default=False)


def _wanted_threads() -> int:
    if options.threads is not None:
        return options.threads
    for variable in _THREAD_VARIABLES:
        text = os.environ.get(variable, "")
        if text.isdecimal() and int(text) > 0:
            return int(text)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def thread_count() -> int:
    """The number of threads that the current piece of work may use."""
    return 1 if inside_block.get() else affordable_threads(_wanted_threads())


class _BlasLimit:
    """BLAS has one thread count a process: the first caller sets it and the last restores it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self.limiter: Any = None

    @contextmanager
    def __call__(self, threads: int) -> Iterator[None]:
        from threadpoolctl import threadpool_limits

        with self.lock:
            if not self.holders:
                self.limiter = threadpool_limits(threads)
            self.holders += 1
        try:
            yield
        finally:
            with self.lock:
                self.holders -= 1
                if not self.holders:
                    self.limiter.restore_original_limits()


blas_threads = _BlasLimit()
