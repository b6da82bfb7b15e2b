"""Communities by the Leiden algorithm, from graspologic-native."""

from __future__ import annotations

import threading
from concurrent.futures import Future

import graspologic_native  # type: ignore[import-untyped]
import numpy as np
import scipy.sparse as sp

from simnet._typing import Array

_QUICK_ENTRIES = 200_000


def _run_library(weights: sp.csr_array, resolution: float, seed: int) -> Array:
    size = weights.shape[0]
    _, found = graspologic_native.leiden_csr(
        weights.indptr.astype(np.int64, copy=False),
        weights.indices.astype(np.int32, copy=False),
        weights.data / weights.data.max(),
        size,
        resolution=resolution,
        iterations=2,
        seed=seed % 2**64,
    )
    labels = np.empty(size, np.int64)
    labels[np.fromiter(found, np.int64, size)] = np.fromiter(found.values(), np.int64, size)
    return labels


def leiden(weights: sp.csr_array, resolution: float, seed: int) -> Array:
    """A label for each node of a symmetric matrix that has some entries, none on the diagonal."""
    if weights.nnz < _QUICK_ENTRIES:
        return _run_library(weights, resolution, seed)
    # The library never looks for Ctrl-C. So it gets a thread, which we can walk away from.
    result: Future[Array] = Future()

    def work() -> None:
        try:
            result.set_result(_run_library(weights, resolution, seed))
        except BaseException as error:
            result.set_exception(error)

    thread = threading.Thread(target=work, name="simnet-leiden", daemon=True)
    thread.start()
    while thread.is_alive():
        thread.join(0.1)  # on Windows, an endless wait would not see Ctrl-C either
    return result.result()
