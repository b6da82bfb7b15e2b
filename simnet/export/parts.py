"""Lists for very many users, streamed to Parquet parts."""

from __future__ import annotations

from typing import Any

from simnet._runtime.files import PathLike, atomic_folder, suffix_of
from simnet.errors import OutputError
from simnet.export.tables import TABLE_SUFFIXES
from simnet.interactions.ids import Ids
from simnet.recommenders.base import Recommender

_ROWS_PER_PART = 1_000_000


def write_recommendations(
    model: Recommender, folder: PathLike, users: Ids | None = None, n: int = 10, **options: Any
) -> None:
    """Write ``model.recommend(users, n, **options)`` to a new folder of Parquet parts.

    Only one part is in memory at a time, and the folder appears only once it is complete.
    ``pandas.read_parquet(folder)`` reads it as one table.
    """
    if suffix_of(folder) in set(TABLE_SUFFIXES) - {".parquet"}:
        raise OutputError(
            f"{folder} would be a folder of Parquet parts. For one file, use write_table."
        )
    with atomic_folder(folder) as draft:
        for number, table in enumerate(
            model.recommend_in_parts(users, n, _ROWS_PER_PART, **options)
        ):
            table.to_parquet(draft / f"part-{number:05d}.parquet", index=False)
