"""Runs blocks on a Dask cluster. Nothing imports this until a client is given."""

from __future__ import annotations

import contextvars
import pickle
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from simnet import __version__
from simnet.errors import ClusterError
from simnet.runtime.blocks import remote_runner, spans, thread_share
from simnet.runtime.memory import worker_share

try:
    import distributed
except ImportError:
    raise ClusterError("A cluster needs Dask. Install simnet with its dask extra.") from None

_CONNECT_SECONDS = 10
# Small blocks travel together, as each task costs the scheduler a few milliseconds.
_BATCHES_PER_SLOT, _MOST_IN_BATCH = 12, 16
# Evaluated as text, because a worker without simnet could not unpickle a function of ours.
_VERSION_PROBE = (
    "__import__('importlib.util').util.find_spec('simnet') "
    "and getattr(__import__('simnet'), '__version__', None)"
)


@contextmanager
def connect(address: str) -> Iterator[Any]:
    """A client of the scheduler at `address`."""
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ClusterError(
            f"Cannot reach a Dask scheduler at {address} ({error}). Check the address, and that "
            "'dask scheduler' is running."
        ) from None
    with client:
        yield client


def _run_batch(function: Callable[[Any, Any], Any], shared: Any, tasks: Sequence[Any]) -> list[Any]:
    def run() -> list[Any]:
        thread_share.set(1)  # the worker's own threads each take a task
        remote_runner.set(None)
        worker = distributed.get_worker()
        if limit := worker.memory_manager.memory_limit:
            worker_share.set((limit, worker.state.nthreads))
        return [function(shared, task) for task in tasks]

    return contextvars.copy_context().run(run)


class ClusterRunner:
    """Sends what the blocks share to each worker once, then the blocks."""

    def __init__(self, client: Any) -> None:
        if not isinstance(client, distributed.Client):
            raise ClusterError(f"client must be a dask.distributed.Client; got {client!r}.")
        self.client = client
        try:
            client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
            versions = client.run(eval, _VERSION_PROBE, {})
            self.slots: int = sum(client.nthreads().values())
        except (OSError, RuntimeError, AttributeError) as error:
            raise ClusterError(f"The cluster has no worker that answers ({error}).") from None
        for worker, version in versions.items():
            if version != __version__:
                found = f"simnet {version}" if version else "no simnet"
                raise ClusterError(
                    f"The worker {worker} has {found}. Install simnet {__version__} on it."
                )

    def __call__(
        self, function: Callable[[Any, Any], Any], shared: Any, tasks: Sequence[Any]
    ) -> Iterator[Any]:
        import cloudpickle

        # A task and not a scatter, so that the scheduler can remake it if its workers die.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            held = self.client.submit(pickle.loads, cloudpickle.dumps(shared), pure=False)
        size = min(max(len(tasks) // (_BATCHES_PER_SLOT * self.slots), 1), _MOST_IN_BATCH)
        pending: deque[Any] = deque()
        try:
            for span in spans(len(tasks), size):
                pending.append(
                    self.client.submit(_run_batch, function, held, tasks[span], pure=False)
                )
                if len(pending) > 3 * self.slots:
                    yield from pending.popleft().result()
            while pending:
                yield from pending.popleft().result()
        except distributed.KilledWorker as error:
            raise ClusterError(
                "One block killed every worker that ran it, most likely for lack of memory. "
                "Give each worker more memory or fewer threads."
            ) from error
        finally:
            self.client.cancel([held, *pending])
