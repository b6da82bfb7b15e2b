"""Keep recent networks and layers, for the next model on the same links."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from simnet._engine.rows import Links, Rows

Result = TypeVar("Result")
_MOST_KEPT = 6
# The links that each result came from, what it is, and the result; the latest last.
_kept: ContextVar[list[tuple[Rows, object, Any]] | None] = ContextVar("kept", default=None)


@contextmanager
def reusing_work(wanted: bool = True) -> Iterator[None]:
    """Within this, recent layers are kept, and a tighter network is cut from the last one."""
    token = _kept.set([] if wanted else None)
    try:
        yield
    finally:
        _kept.reset(token)


def is_reusing() -> bool:
    return _kept.get() is not None


def recall(links: Links, what: object) -> Any:
    """Take a result out of those that are kept, or return None."""
    kept = _kept.get() or []
    for at, (source, name, _) in enumerate(kept):
        if source is links.rows and name == what:
            return kept.pop(at)[2]
    return None


def keep(links: Links, what: object, result: Any) -> None:
    """Keep a result, if work is being reused. The oldest makes room."""
    if (kept := _kept.get()) is not None:
        kept[:] = [*kept, (links.rows, what, result)][-_MOST_KEPT:]


def reused(links: Links, what: object, compute: Callable[[], Result]) -> Result:
    """``compute()``, unless `reusing_work` has kept its result for these links."""
    result: Result = recall(links, what) or compute()
    keep(links, what, result)
    return result
