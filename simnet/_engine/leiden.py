"""Communities by the Leiden algorithm, from graspologic-native."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from concurrent.futures import Future

import graspologic_native  # type: ignore[import-untyped]
import numpy as np
import scipy.sparse as sp

from simnet._engine.kernels import moves
from simnet._engine.rows import Rows
from simnet._runtime.blocks import with_progress
from simnet._typing import Array

# The library takes about 60 bytes an entry. Past this many, it gets a sample of about half that.
MOST_ENTRIES = 48_000_000
_FEWEST_SAMPLED = 8
_SWEEPS_PER_LEVEL = 25
_MOST_FINAL_SWEEPS = 30
_SECONDS_PER_WAIT = 0.1
# About what the library gets through in one wait. It reports no progress of its own.
_ENTRIES_PER_WAIT = 200_000


def _sampled(rows: Rows) -> Rows:
    """Fewer edges, on which any groups have about the modularity that they have on all."""
    per_node = max(0.4 * MOST_ENTRIES / rows.height, float(_FEWEST_SAMPLED))
    edges = (rows.indptr, rows.indices, rows.data)
    indptr = np.zeros_like(rows.indptr)
    moves.sample_edges(*edges, per_node, indptr, np.empty(0, np.uint32), np.empty(0))
    kept = Rows(indptr, np.empty(indptr[-1], np.uint32), np.empty(indptr[-1]), rows.width)
    moves.sample_edges(*edges, per_node, kept.indptr, kept.indices, kept.data)
    return kept


def _run_library(rows: Rows, resolution: float, seed: int) -> Array:
    size = rows.height
    _, found = graspologic_native.leiden_csr(
        rows.indptr,
        rows.indices.view(np.int32),
        rows.data.astype(np.float64, copy=False),
        size,
        resolution=resolution,
        seed=seed % 2**64,
        max_local_moving_iterations=_SWEEPS_PER_LEVEL,
    )
    labels = np.empty(size, np.uint32)
    labels[np.fromiter(found, np.int64, size)] = np.fromiter(found.values(), np.uint32, size)
    return labels


def _run_interruptibly(rows: Rows, resolution: float, seed: int) -> Array:
    """The library never looks for Ctrl-C. So it gets a thread, which we can walk away from."""
    result: Future[Array] = Future()

    def work() -> None:
        try:
            result.set_result(_run_library(rows, resolution, seed))
        except BaseException as error:
            result.set_exception(error)

    def waits() -> Iterator[None]:
        while thread.is_alive():
            thread.join(_SECONDS_PER_WAIT)
            yield

    thread = threading.Thread(target=work, name="simnet-leiden", daemon=True)
    thread.start()
    list(with_progress(waits(), rows.size // _ENTRIES_PER_WAIT, "Communities"))
    return result.result()


def _move_single_nodes(rows: Rows, strengths: Array, resolution: float, labels: Array) -> None:
    chance = resolution / strengths.sum()
    totals = np.bincount(labels, strengths)
    is_due = np.ones(rows.height, np.bool_)
    scratch = (np.zeros(len(totals)), np.empty(len(totals) + 1, np.uint32))
    edges = (rows.indptr, rows.indices, rows.data)
    for _ in range(_MOST_FINAL_SWEEPS):
        if not moves.move_nodes(*edges, strengths, chance, labels, totals, is_due, *scratch):
            return


def leiden(weights: sp.csr_array, resolution: float, seed: int) -> Array:
    """For each node, the lowest node of its community.

    `weights` is symmetric and has some entries, all above 0 and none on the diagonal.

    The library makes one pass of Leiden. Nearly all that a second pass would gain comes from
    moving single nodes, so only that is done, on all edges. A community that a move
    has cut in two is then split, which can only raise modularity.
    """
    rows = Rows.from_csr(weights)
    run = _run_library if rows.size < 5 * _ENTRIES_PER_WAIT else _run_interruptibly
    labels = run(rows if rows.size <= MOST_ENTRIES else _sampled(rows), resolution, seed)
    strengths = np.asarray(weights.sum(axis=1), np.float64)
    _move_single_nodes(rows, strengths, resolution, labels)
    lowest = np.arange(rows.height)
    moves.connected_parts(rows.indptr, rows.indices, labels, lowest)
    return lowest
