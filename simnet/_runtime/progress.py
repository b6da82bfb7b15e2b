"""Progress bars, and where they and other notes go."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TextIO, TypeVar

from simnet._runtime.options import options
from simnet._runtime.threads import inside_block

Step = TypeVar("Step")

_QUIET_SECONDS = 1.5
_TICK_SECONDS = 0.25
_this_thread = threading.local()


def _in_notebook() -> bool:
    return type(sys.stdout).__module__.startswith("ipykernel")


def note_stream() -> TextIO:
    """Where progress and notes go: standard error, except in a notebook, which paints it red."""
    return sys.stdout if _in_notebook() else sys.stderr


def _wants_bars() -> bool:
    if options.progress is not None:
        return options.progress
    return _in_notebook() or (sys.stderr is not None and sys.stderr.isatty())


def with_progress(steps: Iterable[Step], total: int, label: str) -> Iterator[Step]:
    """Yield `steps`, with a bar if they take long. Only the outermost shows."""
    is_nested = inside_block.get() or getattr(_this_thread, "has_bar", False)
    if total < 2 or is_nested or not _wants_bars():
        yield from steps
        return
    from tqdm import tqdm

    _this_thread.has_bar = True
    try:
        yield from tqdm(
            steps, label, total, leave=False, file=note_stream(), delay=_QUIET_SECONDS, unit="step"
        )
    finally:
        _this_thread.has_bar = False


@contextmanager
def ticking(label: str, quiet_seconds: float = _QUIET_SECONDS) -> Iterator[None]:
    """Show `label` and a running clock during work that has no steps, if it takes long.

    It takes the line of any bar, which comes back with its next step.
    """
    if not _wants_bars():
        yield
        return
    from tqdm import tqdm

    clock = tqdm(
        desc=label,
        bar_format="{desc}: {elapsed}",
        position=0,
        leave=False,
        file=note_stream(),
        delay=quiet_seconds,
        miniters=0,
    )
    done = threading.Event()

    def tick() -> None:
        while not done.wait(_TICK_SECONDS):
            clock.update(0)

    ticker = threading.Thread(target=tick, name="simnet-clock", daemon=True)
    with suppress(RuntimeError):  # without a thread to spare, the work goes on unseen
        ticker.start()
    try:
        yield
    finally:
        done.set()
        if ticker.is_alive():
            ticker.join()
        clock.close()
