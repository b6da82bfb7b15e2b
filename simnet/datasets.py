"""Data by name: the bundled synthetic sample, and MovieLens."""

from __future__ import annotations

import hashlib
import os
import sys
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from simnet._runtime.files import PathLike
from simnet.errors import InputError, check_choice
from simnet.interactions.data import Interactions, read_interactions
from simnet.interactions.reading.sources import naming_failures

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
    """The files of the sample's ratings and of its titles."""
    folder = Path(str(files("simnet.data")))
    return folder / "synthetic-ratings.csv", folder / "synthetic-titles.csv"


def sample(min_rating: float | None = None) -> Interactions:
    """Made-up ratings of 300 invented films by 400 users in six taste groups."""
    ratings, titles = sample_paths()
    return read_interactions(ratings, labels=titles, min_rating=min_rating)


def _is_intact(path: Path, checksum: str) -> bool:
    algorithm, expected = checksum.split(":")
    with naming_failures(path), path.open("rb") as stream:
        return hashlib.file_digest(stream, algorithm).hexdigest() == expected


def _download(archive: Archive, cache: PathLike | None, url: str) -> Path:
    import pooch

    folder = Path(cache or os.environ.get("SIMNET_CACHE") or pooch.os_cache("simnet")).expanduser()
    address = f"{url.rstrip('/')}/{archive.file}"
    try:
        downloader = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=30)
        return Path(
            pooch.retrieve(address, archive.checksum, archive.file, folder, None, downloader)
        )
    except ValueError as error:
        raise InputError(f"{address} does not match its checksum, and was not kept.") from error
    except OSError as error:
        raise InputError(
            f"Cannot fetch {archive.file} ({type(error).__name__}). Download {address} yourself "
            f"and put it at {folder / archive.file}, or give its place as path=."
        ) from error


def movielens(
    size: str = "100k",
    *,
    path: PathLike | None = None,
    min_rating: float | None = None,
    cache: PathLike | None = None,
    url: str = MOVIELENS_URL,
) -> Interactions:
    """MovieLens ``"100k"``, ``"1m"`` or ``"10m"``, with titles. It prints the terms of use.

    The archive is downloaded from `url` once, checked, and kept in `cache` (by default
    ``SIMNET_CACHE``, else the user's cache folder). `path` is a zip file to read instead.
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
