"""The errors that a user can cause, and checks of parameter values."""

from __future__ import annotations

import math
from collections.abc import Iterable
from numbers import Integral, Real


class SimnetError(Exception):
    """Base of every error that a user can cause. Its message says what to do.

    Catch it to tell a mistake in the input or the settings from a fault in a program.

    Examples
    --------
    >>> import simnet as sn
    >>> try:
    ...     sn.read_interactions("missing.csv")
    ... except sn.SimnetError as error:
    ...     print(type(error).__name__)
    InputError
    """


class InputError(SimnetError, ValueError):
    """A file, table or graph cannot be read without guessing.

    It is also a `ValueError`.

    Examples
    --------
    >>> import simnet as sn
    >>> sn.read_interactions("missing.csv")
    Traceback (most recent call last):
        ...
    simnet.errors.InputError: ...missing.csv...
    """


class ParameterError(SimnetError, ValueError):
    """A setting is unknown or out of range.

    It is also a `ValueError`.

    Examples
    --------
    >>> import simnet as sn
    >>> sn.configure(threads=0)
    Traceback (most recent call last):
        ...
    simnet.errors.ParameterError: threads must be a whole number, 1 or more; got 0.
    """


class NoEdgeError(ParameterError):
    """A rule leaves a network with no edge.

    It is a `ParameterError`, whose message gives the range of the similarities.

    Examples
    --------
    >>> import simnet as sn
    >>> sn.user_network(sn.datasets.sample(), threshold=0.99)
    Traceback (most recent call last):
        ...
    simnet.errors.NoEdgeError: ...
    """


class UnknownIdError(SimnetError, LookupError):
    """A user or an item is not in the data.

    It is also a `LookupError`.

    Examples
    --------
    >>> import simnet as sn
    >>> model = sn.method("popular").fit(sn.datasets.sample())
    >>> model.recommend("nobody")
    Traceback (most recent call last):
        ...
    simnet.errors.UnknownIdError: Unknown user 'nobody'...
    """


class TooLargeError(SimnetError):
    """A result would not fit in the memory that this process may use.

    It is raised before the work starts, with an estimate and a way out. simnet counts the
    machine's available memory, a container's limit and ``ulimit -v``. The variable
    ``SIMNET_MEMORY``, such as ``16GB``, takes the place of the first two.

    Examples
    --------
    >>> import simnet as sn
    >>> import scipy.sparse
    >>> million_items = sn.Interactions.from_matrix(scipy.sparse.csr_array([[1] * 10**6] * 2))
    >>> sn.method("ease").fit(million_items)
    Traceback (most recent call last):
        ...
    simnet.errors.TooLargeError: EASE ... would need about ... GB of memory, ...
    """


class OutputError(SimnetError):
    """A file cannot be written. A file that was there before is left as it was.

    Examples
    --------
    >>> import simnet as sn
    >>> sn.write_table(sn.datasets.sample().to_frame(), "no/such/folder.csv")
    Traceback (most recent call last):
        ...
    simnet.errors.OutputError: Cannot write no/such/folder.csv: ...
    """


class ClusterError(SimnetError):
    """A Dask cluster cannot be reached, or cannot do the work.

    That includes a function of yours that cannot be pickled, or whose module the workers lack.

    Examples
    --------
    >>> import simnet as sn
    >>> sn.user_network(sn.datasets.sample(), client="tcp://127.0.0.1:8786")
    Traceback (most recent call last):
        ...
    simnet.errors.ClusterError: client must be a dask.distributed.Client; ...
    """


class SimnetWarning(UserWarning):
    """The result is right, but differs from what was asked in a way worth knowing.

    The command line shows it as a note. In Python, filter it as you would any warning.

    Examples
    --------
    >>> import simnet as sn
    >>> import warnings
    >>> import pandas as pd
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", sn.SimnetWarning)
    ...     sn.write_table(pd.DataFrame({"title": ["=1+1"]}), "titles.csv")
    Traceback (most recent call last):
        ...
    simnet.errors.SimnetWarning: ...
    """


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
    conditions = [f" {word} {bound:g}" for word, bound in bounds.items() if math.isfinite(bound)]
    wanted = " and".join(conditions)
    raise ParameterError(f"{name} must be a finite number{wanted}; got {value!r}.")


def check_choice(name: str, value: object, choices: Iterable[object]) -> None:
    """Refuse a `value` that is not among `choices`, and list them."""
    valid = list(choices)
    if value not in valid:
        listed = ", ".join(map(str, valid)) or "(there are none)"
        shown = f"of type {type(value).__name__}" if "\n" in repr(value) else repr(value)
        raise ParameterError(f"Unknown {name} {shown}. Choose from: {listed}.")
