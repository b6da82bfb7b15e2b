"""Run a function over blocks of work, on threads or on whatever runner is in force.

Kernels are serial and release the GIL, and Python threads share out the blocks. So Ctrl-C
is seen between blocks, models are safe to call from several threads, and forks are safe.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from simnet._runtime.options import configure
from simnet._runtime.progress import note_stream, ticking, with_progress
from simnet._runtime.threads import blas_threads, inside_block, thread_count
from simnet.errors import TooLargeError

if TYPE_CHECKING:
    from simnet._runtime.cluster import ClusterRunner

# The rest of simnet takes all that long work needs from here.
__all__ = [
    "blas_threads",
    "configure",
    "meanwhile",
    "note_stream",
    "on_cluster",
    "on_this_machine",
    "remote_runner",
    "run_blocks",
    "spans",
    "thread_count",
    "ticking",
    "with_progress",
]

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")

remote_runner: ContextVar[ClusterRunner | None] = ContextVar("remote_runner", default=None)


def spans(total: int, size: int) -> list[slice]:
    """Cut ``range(total)`` into consecutive slices of at most `size`."""
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]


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
        results = runner(partial(_on_worker, function), shared, tasks)
    elif threaded and len(tasks) > 1 and thread_count() > 1:
        results = _on_threads(function, shared, tasks)
    else:
        results = (function(shared, task) for task in tasks)
    return with_progress(results, len(tasks), label)


@contextmanager
def meanwhile(job: Callable[[], Result]) -> Iterator[Callable[[], Result]]:
    """Run a `job` that cannot be cut into blocks on one more thread, beside the caller's work.

    Gives a function that waits for its result. With one thread, that function runs it.
    """
    if thread_count() == 1:
        yield job
        return
    pool = _pool(1)
    try:
        yield _submitted(pool, job).result
    finally:
        pool.shutdown(wait=False)  # Ctrl-C need not wait for a result that nobody will read


def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, "simnet", initializer=inside_block.set, initargs=(True,))


def _submitted(pool: ThreadPoolExecutor, job: Callable[[], Result]) -> Future[Result]:
    try:
        return pool.submit(job)
    except RuntimeError as error:
        raise TooLargeError(
            f"The system cannot start {thread_count()} threads ({error}). Ask for fewer, as in "
            "SIMNET_THREADS=1."
        ) from error


def _on_worker(function: Callable[[Shared, Task], Result], shared: Shared, task: Task) -> Result:
    """Run one block on a cluster's worker, whose other threads have blocks of their own."""
    inside_block.set(True)
    with on_this_machine():
        return function(shared, task)


def _on_threads(
    function: Callable[[Shared, Task], Result], shared: Shared, tasks: Sequence[Task]
) -> Iterator[Result]:
    threads = thread_count()
    pool = _pool(threads)
    # Few tasks are in flight, so results never pile up ahead of a slow consumer.
    pending: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            pending.append(_submitted(pool, partial(function, shared, task)))
            if len(pending) > 3 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
