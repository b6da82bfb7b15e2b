"""Runs blocks on a Dask cluster. Nothing imports this until a client is given."""

from __future__ import annotations

import contextvars
import io
import pickle
import threading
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
from simnet._runtime.blocks import remote_runner, spans, thread_share
from simnet._runtime.memory import worker_share
from simnet._typing import Array
from simnet.errors import ClusterError

try:
    import cloudpickle
    import distributed
    from dask.base import tokenize
    from distributed.comm import CommClosedError
except ImportError:
    raise ClusterError("A cluster needs Dask. Install simnet with its dask extra.") from None

_CONNECT_SECONDS, _GRACE_SECONDS = 10, 2
_LARGE_BYTES = 2**16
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


class _Parcel:
    """What a step's blocks share. It travels without its arrays, and each worker opens it once."""

    def __init__(self, pickled: bytes) -> None:
        self.pickled, self.lock, self.contents = pickled, threading.Lock(), list[Any]()

    def __reduce__(self) -> tuple[type[_Parcel], tuple[bytes]]:
        return _Parcel, (self.pickled,)

    def open(self, arrays: dict[str, Array]) -> Any:
        class Unpacker(pickle.Unpickler):
            def persistent_load(self, name: str) -> Array:
                return arrays[name]

        with self.lock:
            self.contents = self.contents or [Unpacker(io.BytesIO(self.pickled)).load()]
        return self.contents[0]


def _run_batch(
    function: Callable[[Any, Any], Any],
    parcel: _Parcel,
    arrays: dict[str, Array],
    tasks: Sequence[Any],
) -> list[Any]:
    def run() -> list[Any]:
        thread_share.set(1)  # the worker's own threads each take a task
        remote_runner.set(None)
        worker, shared = distributed.get_worker(), parcel.open(arrays)
        if limit := worker.memory_manager.memory_limit:
            worker_share.set((limit, worker.state.nthreads))
        return [function(shared, task) for task in tasks]

    return contextvars.copy_context().run(run)


class ClusterRunner:
    """Sends what the blocks share to each worker once a run, then the blocks."""

    def __init__(self, client: Any) -> None:
        if not isinstance(client, distributed.Client):
            raise ClusterError(f"client must be a dask.distributed.Client; got {client!r}.")
        self.client, self._sent = client, dict[str, tuple[weakref.ref[Array], Any]]()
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

    def _share(self, shared: Any) -> tuple[Any, dict[str, Any]]:
        """Futures of the parcel and of its arrays, of which earlier steps may have sent some."""
        packer = _Packer(stream := io.BytesIO())
        packer.dump(shared)
        # Tasks and not scatters, so that the scheduler can remake them if their workers die.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            arrays = {name: self._send(name, array) for name, array in packer.arrays.items()}
            return self.client.submit(_Parcel, stream.getvalue(), pure=False), arrays

    def _send(self, name: str, array: Array) -> Any:
        # An array stays on the cluster for this run, unless it is dropped here first.
        self._sent = {key: pair for key, pair in self._sent.items() if pair[0]() is not None}
        if name not in self._sent:
            self._sent[name] = weakref.ref(array), self.client.submit(np.copy, array, pure=False)
        return self._sent[name][1]

    def __call__(
        self, function: Callable[[Any, Any], Any], shared: Any, tasks: Sequence[Any]
    ) -> Iterator[Any]:
        parcel, arrays = self._share(shared)
        submit = partial(self.client.submit, _run_batch, function, parcel, arrays, pure=False)
        size = min(max(len(tasks) // (_BATCHES_PER_SLOT * self.slots), 1), _MOST_IN_BATCH)
        empty, pending = dict[str, Any](), deque[Any]()
        try:
            # Dask sends a task where its inputs are, so an empty one first takes them everywhere.
            for worker in list(self.client.nthreads())[: len(tasks)]:
                empty[worker] = submit([], workers=[worker])
            with self.client.as_current(), suppress(TimeoutError):
                distributed.wait([parcel, *arrays.values()])
                distributed.wait(list(empty.values()), _GRACE_SECONDS)
            for span in spans(len(tasks), size):
                # A worker that has not answered is busy with other work, which may take long.
                ready = [worker for worker, future in empty.items() if future.done()]
                where = {"workers": ready, "allow_other_workers": True}
                pending.append(
                    submit(tasks[span], **(where if 0 < len(ready) < len(empty) else {}))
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
        except (CancelledError, CommClosedError) as error:
            raise ClusterError(
                f"The cluster stopped the work ({error}). Check that its scheduler is running."
            ) from error
        finally:
            for future in (parcel, *empty.values(), *pending):
                future.release()
