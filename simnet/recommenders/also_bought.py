"""For many items at once, the other items that their buyers take."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simnet._engine.pruning import best_entries
from simnet._engine.rows import Links, Rows
from simnet._engine.search import SimilaritySearch, shared_counts
from simnet._runtime.blocks import run_blocks, spans
from simnet._runtime.memory import require_memory
from simnet._typing import Array
from simnet.errors import check_count
from simnet.interactions.ids import Ids
from simnet.networks.similarities import Cosine
from simnet.recommenders.fitted import Fitted
from simnet.recommenders.history import known_items
from simnet.recommenders.layer import Layer
from simnet.recommenders.lists import allowed_items

_ITEMS_PER_BLOCK = 256
_BYTES_PER_ROW = 200


class _Sources(NamedTuple):
    fans: Rows
    layer: Layer | None
    allowed: Array
    search: SimilaritySearch  # among the allowed items alone
    n: int


def _entries(sources: _Sources, items: Array, others: Rows, is_top_up: bool) -> pd.DataFrame:
    shared = shared_counts(sources.fans.take(items), others, sources.fans)
    columns = {"row": others.row_numbers(), "other": others.indices, "weight": others.data}
    return pd.DataFrame({**columns, "shared": shared, "is_top_up": is_top_up})


def _block(sources: _Sources, items: Array) -> pd.DataFrame:
    parts = []
    if sources.layer is not None:
        own = sources.layer.rows(items)
        own = own.keep(sources.allowed[own.indices] & (own.indices != items.repeat(own.lengths)))
        own = own.keep(best_entries(own, sources.n, None, first=None))
        parts.append(_entries(sources, items, own, is_top_up=False))
    nearest = sources.search.nearest(sources.fans.take(items), items, k=sources.n)
    parts.append(_entries(sources, items, nearest, is_top_up=True))
    table = pd.concat(parts).drop_duplicates(["row", "other"])
    table = table.iloc[np.lexsort((-table["weight"], table["is_top_up"], table["row"]))]
    table = table.assign(item=items[table["row"]], rank=table.groupby("row").cumcount() + 1)
    return table[table["rank"] <= sources.n]


def also_bought_table(
    fitted: Fitted, items: Ids | None, n: int, exclude: Ids | None, candidates: Ids | None
) -> pd.DataFrame:
    """See `Recommender.also_bought`."""
    data = fitted.data
    n = check_count("n", n)
    asked = np.arange(len(data.items))
    if items is not None:
        asked = known_items(data, items, "items", needs_one=True)
    rows = len(asked) * min(n, len(data.items))
    require_memory(_BYTES_PER_ROW * rows, f"A table of {rows:,} rows", "Ask for fewer.")
    allowed = allowed_items(data, exclude, candidates)
    fans = data.links.columns
    allowed_fans = fans.keep(allowed.repeat(fans.lengths))
    search = SimilaritySearch(Links(allowed_fans, allowed_fans.transposed()), Cosine())
    sources = _Sources(fans, fitted.layers().get("item"), allowed, search, n)
    blocks = [asked[span] for span in spans(len(asked), _ITEMS_PER_BLOCK)] or [asked]
    found = pd.concat(list(run_blocks(_block, sources, blocks, "Neighbours")), ignore_index=True)

    table = data.item_frame(found["item"].to_numpy(), rank=found["rank"])
    others = data.item_frame(found["other"].to_numpy())
    columns: dict[str, Any] = {"also": others["item"]}
    if "label" in others:
        columns["also_label"] = others["label"]
    source = pd.Index(["network", "cosine"]).take(found["is_top_up"].to_numpy(np.intp))
    return table.assign(**columns, weight=found["weight"], shared=found["shared"], source=source)
