"""What one fit can leave for the next on the same data, as in a sweep or a search."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

Result = TypeVar("Result")


class SharedWork:
    """Recent results, for fits on one set of training data. It changes speed, never a result.

    Whoever runs the fits makes one and passes it to each. With a `capacity` of 0 it keeps nothing.
    """

    def __init__(self, capacity: int = 10) -> None:
        self.capacity = capacity
        self._results: dict[Hashable, Any] = {}  # the latest last

    def __reduce__(self) -> tuple[type[SharedWork], tuple[int]]:
        # Sending the results to a cluster's workers would cost more than it saves.
        return SharedWork, (0,)

    def take(self, name: Hashable) -> Any:
        """Remove the result of this name and return it, or None."""
        return self._results.pop(name, None)

    def keep(self, name: Hashable, result: Any) -> None:
        """Keep a result. The oldest makes room."""
        if self.capacity:
            self._results[name] = result
        if len(self._results) > self.capacity:
            del self._results[next(iter(self._results))]

    def get(self, name: Hashable, compute: Callable[[], Result]) -> Result:
        """The result of this name, computed if it is not kept."""
        result: Result = self.take(name) or compute()
        self.keep(name, result)
        return result


NO_SHARING = SharedWork(capacity=0)
