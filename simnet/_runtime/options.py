"""The settings that hold for a whole process."""

from __future__ import annotations

from dataclasses import dataclass

from simnet.errors import check_count


@dataclass
class _Options:
    threads: int | None = None
    progress: bool | None = None


options = _Options()


def configure(*, threads: int | None = None, progress: bool | None = None) -> None:
    """Set how many threads simnet uses, and whether it shows progress.

    Each call sets both, so a call with no arguments restores the defaults.

    Parameters
    ----------
    threads : int, optional
        How many threads to use, those of BLAS included. Above 1, a fit or an update with dates
        briefly has up to two more. By default, the first that is set of ``SIMNET_THREADS``,
        ``NUMBA_NUM_THREADS`` and ``OMP_NUM_THREADS``, or else every core that the process may
        use. Under ``ulimit -v``, simnet starts only as many as fit.
    progress : bool, optional
        Whether long work shows a bar. By default it does on a terminal and in Jupyter.

    Examples
    --------
    >>> import simnet as sn
    >>> sn.configure(threads=1, progress=False)
    >>> sn.user_network(sn.datasets.sample(), k=5).number_of_nodes()
    400
    >>> sn.configure()
    """
    options.threads = None if threads is None else check_count("threads", threads)
    options.progress = progress
