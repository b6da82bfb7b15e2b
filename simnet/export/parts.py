"""Lists for very many users, streamed to Parquet parts."""

from __future__ import annotations

from typing import Any

from simnet._runtime.files import PathLike, atomic_folder, suffix_of
from simnet.errors import OutputError
from simnet.export.tables import TABLE_SUFFIXES
from simnet.interactions.ids import Ids
from simnet.recommenders.base import Recommender
from simnet.recommenders.lists import Exclusions

_ROWS_PER_PART = 1_000_000


def write_recommendations(
    model: Recommender,
    folder: PathLike,
    users: Ids | None = None,
    n: int = 10,
    *,
    exclude: Exclusions | None = None,
    candidates: Ids | None = None,
    keep_seen: bool = False,
    client: Any = None,
) -> None:
    """Write the table of ``model.recommend`` to a folder of Parquet parts.

    Only one part is in memory at a time, and the parts appear only once all are complete.
    ``pandas.read_parquet(folder)`` reads them as one table.

    Parameters
    ----------
    model : Recommender
        A fitted model.
    folder : str or path
        A folder that is new or empty.
    users : id or ids, optional
        Whose lists to write. By default everyone's.
    n : int, default 10
        The length of each list.
    exclude : ids, dict or DataFrame, optional
        Items to leave out, for everyone or by user, as in ``model.recommend``.
    candidates : ids, optional
        The only items that may be listed.
    keep_seen : bool, default False
        Let a list hold items that its user already likes.
    client : dask.distributed.Client, optional
        A cluster on which to compute the lists.

    Examples
    --------
    >>> import pandas as pd
    >>> import simnet as sn
    >>> model = sn.method("rwnn").fit(sn.datasets.sample())
    >>> sn.write_recommendations(model, "lists", users=[1, 2], n=5)
    >>> len(pd.read_parquet("lists"))
    10
    """
    if suffix_of(folder) in set(TABLE_SUFFIXES) - {".parquet"}:
        raise OutputError(
            f"{folder} would be a folder of Parquet parts. For one file, use write_table."
        )
    parts = model.recommend_in_parts(
        users,
        n,
        _ROWS_PER_PART,
        exclude=exclude,
        candidates=candidates,
        keep_seen=keep_seen,
        client=client,
    )
    with atomic_folder(folder) as draft:
        for number, table in enumerate(parts):
            table.to_parquet(draft / f"part-{number:05d}.parquet", index=False)
