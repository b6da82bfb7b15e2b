"""Finding nodes and items by a piece of their id or title."""

from __future__ import annotations

import numpy as np
import pandas as pd

from simnet._typing import Array
from simnet.explorer.parts import Part
from simnet.explorer.source import Source

_MOST_OF_A_KIND = 6


class Names:
    """Ids with their labels. Of equally good matches, those with more links come first."""

    def __init__(self, ids: list[str], labels: list[str], links: Array) -> None:
        self.ids = np.array(ids, object)
        self.labels = labels
        self.links = links
        self.folded = pd.Series([label.casefold() for label in labels], dtype="string[pyarrow]")

    def matches(self, text: str) -> list[Part]:
        """The best matches. One is ``sure`` if Enter may choose it: a piece of an id is not."""
        wanted = text.casefold()
        is_id = self.ids == text
        holds = np.ones(len(self.ids), bool)
        for word in wanted.split():
            holds &= self.folded.str.contains(word, regex=False).to_numpy(bool)
        found = np.flatnonzero(is_id | holds)
        is_whole = (self.folded.iloc[found] == wanted).to_numpy(bool)
        starts = self.folded.iloc[found].str.startswith(wanted).to_numpy(bool)
        order = np.lexsort((-self.links[found], ~starts, ~is_whole, ~is_id[found]))
        return [
            {
                "row": row,
                "id": self.ids[row],
                "label": self.labels[row],
                "exact": bool(is_id[row]),
                "sure": bool(is_id[row])
                or (self.labels[row] != self.ids[row] and not text.isdigit()),
            }
            for row in found[order[:_MOST_OF_A_KIND]].tolist()
        ]


class Search:
    """The nodes of a source and, if those are users, the items that they like."""

    def __init__(self, source: Source) -> None:
        rows = np.arange(len(source.ids))
        links = np.zeros(len(rows))
        if source.kind == "item" and source.data is not None:
            links = source.link_counts().astype(float)
        self.names = {"node": Names(source.texts(rows), source.labels(rows), links)}
        if source.kind == "user" and source.data is not None:
            data = source.data
            ids = [str(item) for item in data.items.tolist()]
            titles = data.titles(np.arange(len(ids)))
            self.names["item"] = Names(ids, titles, data.item_degrees.to_numpy(float))

    def matches(self, text: str) -> list[Part]:
        """The nodes and then the items that match."""
        return [
            match | {"target": target}
            for target, names in self.names.items()
            for match in names.matches(text)
        ]
