"""Runs blocks on a Dask cluster. Nothing imports this until a client is given."""

from __future__ import annotations

import contextvars
import io
import math
import pickle
import threading
import time
import warnings
import weakref
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, BinaryIO

import numpy as np

from simnet import __version__
from simnet._runtime.memory import worker_share
from simnet._runtime.progress import note_stream
from simnet._typing import Array
from simnet.errors import ClusterError

try:
    import cloudpickle
    import distributed
    from dask.base import tokenize
    from distributed.comm import CommClosedError
except ImportError:
    raise ClusterError("A cluster needs Dask. Install simnet with its dask extra.") from None

_CONNECT_SECONDS = 10
# How long to wait for a first worker when nothing shows whether one will come.
_FIRST_WORKER_SECONDS = 120
# A worker that does not answer within this time is busy with other work.
_GRACE_SECONDS = 2
_RECOUNT_SECONDS = 2
_LARGE_BYTES = 2**16
# Small blocks travel together, as each task costs the scheduler a few milliseconds.
_BATCHES_PER_SLOT = 12
_MOST_IN_BATCH = 16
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


def _patience(cluster: Any) -> float:
    """The seconds to wait for a first worker. `cluster` is None for a client made by address."""
    if cluster is None:
        return _FIRST_WORKER_SECONDS
    adaptive = getattr(cluster, "_adaptive", None)
    is_adapting = adaptive is not None and adaptive.periodic_callback is not None
    # A batch system may keep the jobs of planned workers in its queue for hours.
    return math.inf if is_adapting or getattr(cluster, "plan", None) else _CONNECT_SECONDS


def _wait_for_a_worker(client: Any) -> None:
    if client.nthreads():
        return
    # An adaptive cluster starts a worker only when there is a task for it.
    task = client.submit(int, pure=False)
    started = time.monotonic()
    has_said_so = False
    try:
        while not client.nthreads() and not task.done():
            waited = time.monotonic() - started
            if waited > _patience(client.cluster):
                raise ClusterError(
                    f"The cluster has no worker after {waited:.0f} s. Start one with 'dask "
                    "worker', or have the cluster keep one, as with cluster.adapt(minimum=1)."
                )
            if waited > _CONNECT_SECONDS and not has_said_so:
                print("simnet: waiting for the cluster's first worker.", file=note_stream())
                has_said_so = True
            time.sleep(0.1)
    finally:
        task.release()


def _check_version(worker: str, found: str | None, wanted: str) -> None:
    if found != wanted:
        has = f"simnet {found}" if found else "no simnet"
        raise ClusterError(f"The worker {worker} has {has}. Install simnet {wanted} on it.")


@contextmanager
def _naming_what_cannot_be_sent() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # an object's own __reduce__ may raise anything
        raise ClusterError(
            f"This work cannot be sent to a cluster ({error}). A function or an object of yours "
            "holds something that cannot be pickled, such as an open file, a connection or a "
            "lock. Create that inside the function, or run without a cluster."
        ) from error


def _worker_lacks(error: Exception) -> ClusterError:
    return ClusterError(
        f"A worker of the cluster cannot load your code ({error}). Install the same version of "
        "that module on every worker, send it with client.upload_file, or define the function in "
        "your script or notebook."
    )


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles all but the large arrays, which it only names."""

    def __init__(self, stream: BinaryIO) -> None:
        super().__init__(stream)
        self.arrays: dict[str, Array] = {}

    def persistent_id(self, value: Any) -> str | None:
        if type(value) is not np.ndarray or value.nbytes < _LARGE_BYTES or value.dtype.hasobject:
            return None
        name = f"{id(value)}-{tokenize(value)}"  # an array that has changed gets a new name
        self.arrays[name] = value
        return name


class _Unpacker(pickle.Unpickler):
    """Undoes `_Packer`, given the arrays that it named."""

    def __init__(self, pickled: bytes, arrays: dict[str, Array]) -> None:
        super().__init__(io.BytesIO(pickled))
        self.arrays = arrays

    def persistent_load(self, name: str) -> Array:
        return self.arrays[name]


class _Parcel:
    """A step's function and what its blocks share, without the large arrays.

    It stays pickled until a task opens it, once on each worker. So the scheduler needs none of
    the user's modules, and a worker that lacks one fails in a task, which can say so.
    """

    def __init__(self, pickled: bytes) -> None:
        self.pickled = pickled
        self.lock = threading.Lock()
        self.contents: Any = None

    def __reduce__(self) -> tuple[type[_Parcel], tuple[bytes]]:
        return _Parcel, (self.pickled,)

    def open(self, arrays: dict[str, Array]) -> Any:
        with self.lock:
            if self.contents is None:
                self.contents = _Unpacker(self.pickled, arrays).load()
        return self.contents


def _run_batch(
    version: str, parcel: _Parcel, arrays: dict[str, Array], pickled_tasks: bytes
) -> list[Any]:
    """What a worker does with one batch of blocks."""
    worker = distributed.get_worker()
    _check_version(worker.address, __version__, version)  # it may have joined late
    try:
        function, shared = parcel.open(arrays)
        tasks = pickle.loads(pickled_tasks)
    except (ImportError, AttributeError) as error:
        raise _worker_lacks(error) from error
    # What the blocks set must not outlast them on this thread, which runs other work too.
    context = contextvars.copy_context()
    limit = worker.memory_manager.memory_limit
    if limit:
        context.run(worker_share.set, (limit, worker.state.nthreads))
    try:
        return [context.run(function, shared, task) for task in tasks]
    except ImportError as error:  # from an import inside the user's function
        raise _worker_lacks(error) from error


class ClusterRunner:
    """Sends what the blocks share to each worker once a run, then the blocks."""

    def __init__(self, client: Any) -> None:
        if not isinstance(client, distributed.Client):
            raise ClusterError(f"client must be a dask.distributed.Client; got {client!r}.")
        self.client = client
        self._sent: dict[str, tuple[weakref.ref[Array], Any]] = {}
        self._slots = 1
        self._counted_at = -math.inf
        try:
            _wait_for_a_worker(client)
            versions = client.run(eval, _VERSION_PROBE, {})
        except (OSError, RuntimeError, AttributeError) as error:
            raise ClusterError(f"The cluster has no worker that answers ({error}).") from None
        for worker, version in versions.items():
            _check_version(worker, version, __version__)

    @property
    def slots(self) -> int:
        """How many tasks the cluster runs at once. Workers may come and go during a run."""
        if time.monotonic() - self._counted_at > _RECOUNT_SECONDS:
            # If the scheduler is gone, waiting for the next result says so.
            with suppress(OSError, RuntimeError, AttributeError):
                self._slots = max(sum(self.client.nthreads().values()), 1)
            self._counted_at = time.monotonic()
        return self._slots

    def _share(self, contents: Any) -> tuple[Any, dict[str, Any]]:
        """Futures of the parcel and of its arrays, of which earlier steps may have sent some."""
        stream = io.BytesIO()
        packer = _Packer(stream)
        with _naming_what_cannot_be_sent():
            packer.dump(contents)
        # Tasks and not scatters, so that the scheduler can remake them if their workers die.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            arrays = {name: self._send(name, array) for name, array in packer.arrays.items()}
            return self.client.submit(_Parcel, stream.getvalue(), pure=False), arrays

    def _send(self, name: str, array: Array) -> Any:
        # An array stays on the cluster for this run, unless it is dropped here first.
        self._sent = {
            key: (original, future)
            for key, (original, future) in self._sent.items()
            if original() is not None
        }
        if name not in self._sent:
            self._sent[name] = (weakref.ref(array), self.client.submit(np.copy, array, pure=False))
        _, future = self._sent[name]
        return future

    def _submit(
        self, parcel: Any, arrays: dict[str, Any], tasks: Sequence[Any], **where: Any
    ) -> Any:
        with _naming_what_cannot_be_sent():
            pickled_tasks = cloudpickle.dumps(tasks)
        return self.client.submit(
            _run_batch, __version__, parcel, arrays, pickled_tasks, pure=False, **where
        )

    def __call__(
        self, function: Callable[[Any, Any], Any], shared: Any, tasks: Sequence[Any]
    ) -> Iterator[Any]:
        parcel, arrays = self._share((function, shared))
        submit = partial(self._submit, parcel, arrays)
        even_share = len(tasks) // (_BATCHES_PER_SLOT * self.slots)
        batch_size = min(max(even_share, 1), _MOST_IN_BATCH)
        deliveries: dict[str, Any] = {}
        pending: deque[Any] = deque()
        try:
            # Dask sends a task where its inputs are, so an empty one first takes them everywhere.
            for worker in list(self.client.nthreads())[: len(tasks)]:
                deliveries[worker] = submit([], workers=[worker])
            with self.client.as_current(), suppress(TimeoutError):
                distributed.wait([parcel, *arrays.values()])
                distributed.wait(list(deliveries.values()), _GRACE_SECONDS)
            for start in range(0, len(tasks), batch_size):
                batch = tasks[start : start + batch_size]
                # A worker that has not answered is busy with other work, which may take long.
                ready = [worker for worker, delivery in deliveries.items() if delivery.done()]
                if 0 < len(ready) < len(deliveries):
                    pending.append(submit(batch, workers=ready, allow_other_workers=True))
                else:
                    pending.append(submit(batch))
                if len(pending) > 3 * self.slots:
                    yield from pending.popleft().result()
            while pending:
                yield from pending.popleft().result()
        except distributed.KilledWorker as error:
            raise ClusterError(
                "One block killed every worker that ran it, most likely for lack of memory. "
                "Give each worker more memory or fewer threads."
            ) from error
        except (CancelledError, CommClosedError) as error:
            raise ClusterError(
                f"The cluster stopped the work ({error}). Check that its scheduler is running."
            ) from error
        finally:
            for future in (parcel, *deliveries.values(), *pending):
                future.release()
