"""Run a function over blocks of work, on threads or on whatever runner is in force.

Kernels are serial and release the GIL, and Python threads share out the blocks. So Ctrl-C
is seen between blocks, models are safe to call from several threads, and forks are safe.
"""

from __future__ import annotations

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TextIO, TypeVar

from simnet.errors import check_count

if TYPE_CHECKING:
    from simnet._runtime.cluster import ClusterRunner

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")

_THREAD_VARIABLES = ("SIMNET_THREADS", "NUMBA_NUM_THREADS", "OMP_NUM_THREADS")
_QUIET_SECONDS = 1.5


@dataclass
class _Options:
    threads: int | None = None
    progress: bool | None = None


_options = _Options()
_local = threading.local()
thread_share: ContextVar[int | None] = ContextVar("thread_share", default=None)
remote_runner: ContextVar[ClusterRunner | None] = ContextVar("remote_runner", default=None)


def configure(*, threads: int | None = None, progress: bool | None = None) -> None:
    """Set how many `threads` simnet uses, BLAS included, and whether it shows `progress`.

    Each call sets both. Left out, `threads` follows ``SIMNET_THREADS``, ``NUMBA_NUM_THREADS``
    or ``OMP_NUM_THREADS``, else the cores available; bars show on a terminal and in Jupyter.
    """
    _options.threads = None if threads is None else check_count("threads", threads)
    _options.progress = progress


def thread_count() -> int:
    """The number of threads that the current piece of work may use."""
    if asked := thread_share.get() or _options.threads:
        return asked
    for variable in _THREAD_VARIABLES:
        if (text := os.environ.get(variable, "")).isdecimal() and int(text):
            return int(text)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def spans(total: int, size: int) -> list[slice]:
    """Cut ``range(total)`` into consecutive slices of at most `size`."""
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]


def _in_notebook() -> bool:
    return type(sys.stdout).__module__.startswith("ipykernel")


def note_stream() -> TextIO:
    """Where progress and notes go: standard error, except in a notebook, which paints it red."""
    return sys.stdout if _in_notebook() else sys.stderr


def with_progress(steps: Iterable[Result], total: int, label: str) -> Iterator[Result]:
    """Yield `steps`, with a bar if they take long. Only the outermost shows."""
    wanted = _options.progress
    if wanted is None:
        wanted = _in_notebook() or (sys.stderr is not None and sys.stderr.isatty())
    if not wanted or total < 2 or thread_share.get() or getattr(_local, "has_bar", False):
        yield from steps
        return
    from tqdm import tqdm

    _local.has_bar = True
    try:
        yield from tqdm(
            steps, label, total, leave=False, file=note_stream(), delay=_QUIET_SECONDS, unit="step"
        )
    finally:
        _local.has_bar = False


@contextmanager
def on_cluster(client: Any) -> Iterator[None]:
    """Within this, blocks run on the workers of a Dask `client`. None changes nothing."""
    if client is None:
        yield
        return
    from simnet._runtime.cluster import ClusterRunner

    with _running_on(ClusterRunner(client)):
        yield


def on_this_machine() -> AbstractContextManager[None]:
    """Within this, blocks run here, even inside `on_cluster`."""
    return _running_on(None)


@contextmanager
def _running_on(runner: ClusterRunner | None) -> Iterator[None]:
    token = remote_runner.set(runner)
    try:
        yield
    finally:
        remote_runner.reset(token)


def run_blocks(
    function: Callable[[Shared, Task], Result],
    shared: Shared,
    tasks: Sequence[Task],
    label: str,
    *,
    threaded: bool = True,
) -> Iterator[Result]:
    """Yield ``function(shared, task)`` for each task, in order.

    Long tasks that run blocks of their own pass ``threaded=False``: on one machine they then
    take turns, and each uses every thread.
    """
    runner = remote_runner.get()
    if runner is not None and len(tasks) > 1:
        results = runner(function, shared, tasks)
    elif threaded and len(tasks) > 1 and thread_count() > 1:
        results = _on_threads(function, shared, tasks)
    else:
        results = (function(shared, task) for task in tasks)
    return with_progress(results, len(tasks), label)


def _on_threads(
    function: Callable[[Shared, Task], Result], shared: Shared, tasks: Sequence[Task]
) -> Iterator[Result]:
    threads = thread_count()
    pool = ThreadPoolExecutor(threads, "simnet", initializer=thread_share.set, initargs=(1,))
    # Few tasks are in flight, so results never pile up ahead of a slow consumer.
    pending: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            pending.append(pool.submit(function, shared, task))
            if len(pending) > 3 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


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
