"""The errors that a user can cause, and checks of parameter values."""

from __future__ import annotations

import math
from collections.abc import Iterable
from numbers import Integral, Real


class SimnetError(Exception):
    """Base of every error that a user can cause. Its message says what to do."""


class InputError(SimnetError, ValueError):
    """A file, table or graph cannot be read without guessing."""


class ParameterError(SimnetError, ValueError):
    """A setting is unknown or out of range."""


class NoEdgeError(ParameterError):
    """A rule leaves a network with no edge."""


class UnknownIdError(SimnetError, LookupError):
    """A user or an item is not in the data."""


class TooLargeError(SimnetError):
    """A result would not fit in the memory that this process may use."""


class OutputError(SimnetError):
    """A file cannot be written."""


class ClusterError(SimnetError):
    """A Dask cluster cannot be reached, or cannot do the work."""


class SimnetWarning(UserWarning):
    """The result is right, but differs from what was asked in a way worth knowing."""


def check_count(name: str, value: object, least: int = 1) -> int:
    """Return `value` as an integer of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ParameterError(f"{name} must be a whole number, {least} or more; got {value!r}.")
    return int(value)


def check_number(
    name: str,
    value: object,
    *,
    above: float = -math.inf,
    least: float = -math.inf,
    most: float = math.inf,
) -> float:
    """Return `value` as a finite float within the given bounds."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if math.isfinite(number) and number > above and least <= number <= most:
            return number
    bounds = {"above": above, "at least": least, "at most": most}
    wanted = " and".join(f" {word} {at:g}" for word, at in bounds.items() if math.isfinite(at))
    raise ParameterError(f"{name} must be a finite number{wanted}; got {value!r}.")


def check_choice(name: str, value: object, choices: Iterable[object]) -> None:
    """Refuse a `value` that is not among `choices`, and list them."""
    valid = list(choices)
    if value not in valid:
        listed = ", ".join(map(str, valid)) or "(there are none)"
        shown = f"of type {type(value).__name__}" if "\n" in repr(value) else repr(value)
        raise ParameterError(f"Unknown {name} {shown}. Choose from: {listed}.")
