"""Data by name: the bundled synthetic sample, and MovieLens."""

from __future__ import annotations

import hashlib
import os
import sys
import zipfile
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from simnet._runtime.files import PathLike
from simnet.errors import InputError, check_choice
from simnet.interactions.data import Interactions, read_interactions
from simnet.interactions.reading.sources import naming_failures

__all__ = ["movielens", "sample", "sample_paths"]

MOVIELENS_URL = "https://files.grouplens.org/datasets/movielens/"
MOVIELENS_TERMS = (
    "MovieLens data belongs to GroupLens Research, University of Minnesota. It is for research: "
    "do not redistribute it or use it commercially without their permission, and do not imply "
    "their endorsement. Cite Harper and Konstan 2015, 'The MovieLens Datasets: History and "
    "Context'. The README in the archive has the full terms."
)


class Archive(NamedTuple):
    """A published zip file."""

    file: str
    checksum: str


ARCHIVES = {
    "100k": Archive(
        "ml-100k.zip", "sha256:50d2a982c66986937beb9ffb3aa76efe955bf3d5c6b761f4e3a7cd717c6a3229"
    ),
    "1m": Archive(
        "ml-1m.zip", "sha256:a6898adb50b9ca05aa231689da44c217cb524e7ebd39d264c56e2832f2c54e20"
    ),
    "10m": Archive("ml-10m.zip", "md5:ce571fd55effeba0271552578f2648bd"),
}


def sample_paths() -> tuple[Path, Path]:
    """The files that hold the sample.

    Returns
    -------
    ratings, titles : pathlib.Path
        Two CSV files inside the installed package.

    Examples
    --------
    >>> import simnet as sn
    >>> ratings, titles = sn.datasets.sample_paths()
    >>> sn.read_interactions(ratings, labels=titles).shape
    (400, 300)
    """
    folder = Path(str(files("simnet.data")))
    return folder / "synthetic-ratings.csv", folder / "synthetic-titles.csv"


def sample(min_rating: float | None = None) -> Interactions:
    """Made-up ratings of 300 invented films by 400 users in six taste groups.

    Parameters
    ----------
    min_rating : float, optional
        The lowest rating, on a scale of 1 to 5, that counts as a like. By default 3.

    Returns
    -------
    Interactions
        The ratings, with timestamps, and with the films' titles as labels.

    Examples
    --------
    >>> import simnet as sn
    >>> data = sn.datasets.sample()
    >>> data.shape, data.n_links
    ((400, 300), 10063)
    >>> sn.datasets.sample(min_rating=5).n_links < data.n_links
    True
    """
    ratings, titles = sample_paths()
    return read_interactions(ratings, labels=titles, min_rating=min_rating)


def _is_intact(path: Path, checksum: str) -> bool:
    algorithm, expected = checksum.split(":")
    with naming_failures(path), path.open("rb") as stream:
        return hashlib.file_digest(stream, algorithm).hexdigest() == expected


def _describe_failure(error: Exception, address: str) -> str:
    """Why a download failed. The error's own text is left out: it may hold a proxy's password."""
    response = getattr(error, "response", None)
    cause = (
        type(error).__name__ if response is None else f"{response.status_code} {response.reason}"
    )
    return cause + _mention_proxy(address)


def _mention_proxy(address: str) -> str:
    from requests.utils import get_environ_proxies, select_proxy

    is_used = select_proxy(address, get_environ_proxies(address))
    return ", through the proxy that this system names" if is_used else ""


def _download(archive: Archive, cache: PathLike | None, url: str) -> Path:
    import pooch

    folder = Path(cache or os.environ.get("SIMNET_CACHE") or pooch.os_cache("simnet")).expanduser()
    address = f"{url.rstrip('/')}/{archive.file}"
    shows_progress = sys.stderr is not None and sys.stderr.isatty()

    def failure(cause: str) -> InputError:
        return InputError(
            f"Cannot fetch {archive.file} ({cause}). Download {address} yourself and put it at "
            f"{folder / archive.file}, or give its place as path=."
        )

    def fetch(source: str, draft: str, registry: object) -> None:
        # Some failures to connect are ValueErrors, as Pooch's wrong checksum is. Part them here.
        try:
            pooch.HTTPDownloader(progressbar=shows_progress, timeout=30)(source, draft, registry)
        except (OSError, ValueError) as error:
            raise failure(_describe_failure(error, address)) from None
        if not zipfile.is_zipfile(draft):  # such as the page on which a network asks for a login
            raise failure(f"the answer is not a whole zip file{_mention_proxy(address)}")

    try:
        return Path(pooch.retrieve(address, archive.checksum, archive.file, folder, None, fetch))
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{address} does not match its checksum, and was not kept.") from error
    except OSError as error:
        raise InputError(
            f"Cannot keep {archive.file} in {folder}: {error.strerror or error}. Choose another "
            "folder with cache= or SIMNET_CACHE."
        ) from error


def movielens(
    size: str = "100k",
    *,
    path: PathLike | None = None,
    min_rating: float | None = None,
    cache: PathLike | None = None,
    url: str = MOVIELENS_URL,
) -> Interactions:
    """MovieLens ratings with the films' titles. It prints their terms of use.

    The archive is downloaded once, checked against its published checksum, and kept.

    Parameters
    ----------
    size : {"100k", "1m", "10m"}, default "100k"
        Which data set, by its number of ratings.
    path : str or path, optional
        A copy of the published zip file, to read in place of a download.
    min_rating : float, optional
        The lowest rating that counts as a like. By default 3.
    cache : str or path, optional
        The folder for the archive. By default ``SIMNET_CACHE``, or else the user's cache folder.
    url : str, optional
        The address of the folder that holds the archives. By default that of GroupLens.

    Returns
    -------
    Interactions
        The ratings, with timestamps, and with the titles as labels.

    Raises
    ------
    InputError
        If the archive cannot be fetched, or is not the published one.

    References
    ----------
    F. M. Harper and J. A. Konstan, "The MovieLens Datasets: History and Context", ACM
    Transactions on Interactive Intelligent Systems 5(4), 2015.

    Examples
    --------
    >>> import simnet as sn
    >>> sn.datasets.movielens("100k").shape  # doctest: +SKIP
    (943, 1682)

    Without a network, give the archive as `path`. Any other file is refused:

    >>> ratings, titles = sn.datasets.sample_paths()
    >>> sn.datasets.movielens("100k", path=ratings)
    Traceback (most recent call last):
        ...
    simnet.errors.InputError: ... is not the published ml-100k.zip: its checksum differs. ...
    """
    size = str(size).lower().removeprefix("ml-")
    check_choice("MovieLens size", size, ARCHIVES)
    archive = ARCHIVES[size]
    print(MOVIELENS_TERMS, file=sys.stderr)
    if path is not None and not _is_intact(Path(path).expanduser(), archive.checksum):
        raise InputError(
            f"{path} is not the published {archive.file}: its checksum differs. "
            "To read it as it is, use read_interactions."
        )
    return read_interactions(path or _download(archive, cache, url), min_rating=min_rating)
