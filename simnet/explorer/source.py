"""What the explorer asks of the thing that it shows, whether that is data, a graph or a model.

A source also writes the Python that gives each answer, so that the two cannot drift apart.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from simnet._typing import Array
from simnet.analysis.structure import labels_of
from simnet.interactions.data import Interactions
from simnet.interactions.ids import Id, find, id_text, unknown_error
from simnet.networks.network import Network
from simnet.networks.sides import ids_of, links_of, row_of
from simnet.recommenders.base import Recommender

# The map draws a random sample of this many nodes, if there are more.
MOST_MAPPED = 100_000
# A rule may give this many edges. Past that, only neighbourhoods and lists follow it.
MOST_EDGES = 5_000_000
MOST_DRAWN = 60
FIRST_K = 30

Rule = Mapping[str, Any]


def keywords(rule: Rule) -> str:
    """A rule as the keywords of a call."""
    return ", ".join(f"{name}={value!r}" for name, value in rule.items())


@dataclass(frozen=True, eq=False)
class Source:
    """A network under one rule. It never changes: another rule gives another source.

    Attributes
    ----------
    kind
        Whether the nodes are each a "user" or an "item"; or a "node", if nothing says.
    ids
        Every node that can be opened. A node's place in here is its row.
    data
        Who liked what, if that is known.
    rule
        The keywords that build or prune the network.
    preamble
        Lines of Python that lead from the explorer's subject to `data`.
    """

    kind: str
    ids: pd.Index
    data: Interactions | None
    rule: Rule
    preamble: tuple[str, ...]

    def under(self, rule: Rule) -> Source:
        """The same subject under another rule."""
        raise NotImplementedError

    @property
    def network(self) -> Network | None:
        """The whole network, or None if the rule gives too many edges to build it."""
        raise NotImplementedError

    def for_layout(self) -> Source:
        """The source to lay the map out on: this one, unless it has too many edges."""
        raise NotImplementedError

    def part(self, network_rows: Array) -> Network:
        """Some nodes of `network` and the edges among them, with all attributes."""
        raise NotImplementedError

    def neighborhood(self, row: int) -> Network:
        """A node, its neighbours and the edges among them, with all attributes."""
        raise NotImplementedError

    def edges(self, rows: Array) -> tuple[sp.csr_array, sp.csr_array]:
        """The similarities and the weights from these nodes to all of `ids`."""
        raise NotImplementedError

    def candidates(self, rows: Array) -> sp.csr_array:
        """The similarities from these nodes before pruning: at least the `MOST_DRAWN` highest."""
        raise NotImplementedError

    def recommender(self, row: int) -> Recommender | None:
        """The model that recommends to this user under the rule, if there is one."""
        raise NotImplementedError

    def title(self) -> str:
        """What the network is, in a few words."""
        raise NotImplementedError

    def network_code(self) -> str:
        """The expression for `network` as a graph."""
        raise NotImplementedError

    def neighborhood_code(self, row: int) -> str:
        """The expression for `neighborhood`. It may use the graph ``G``."""
        raise NotImplementedError

    def recommender_code(self) -> str:
        """The expression for `recommender`. It may use the graph ``G``."""
        raise NotImplementedError

    @property
    def measure(self) -> str:
        """The name of what edges are ranked by."""
        raise NotImplementedError

    @property
    def node_labels(self) -> Network | None:
        """A network whose nodes are the first of `ids`, and carry a ``label``."""
        return None

    @cached_property
    def data_rows(self) -> Array:
        """Each node's row among the data's users or items, or -1."""
        if self.data is None:
            return np.full(len(self.ids), -1)
        known = ids_of(self.data, self.kind)
        return np.arange(len(known)) if self.ids is known else find(known, self.ids)

    def as_nodes_code(self) -> str:
        """What makes the data's ids into nodes: a graph from a file may have "42" for 42."""
        assert self.data is not None
        has_text = isinstance(self.id_at(0), str) and ids_of(self.data, self.kind).dtype.kind == "i"
        return ".astype(str)" if has_text else ""

    def link_counts(self) -> Array:
        """How many items each user likes, or how many fans each item has."""
        assert self.data is not None
        counts = links_of(self.data, self.kind).rows.lengths
        return np.where(self.data_rows >= 0, counts[self.data_rows], 0)

    def id_at(self, row: int) -> Id:
        """The id of one node, as a plain Python value."""
        node: Id = self.ids[[row]].tolist()[0]
        return node

    def texts(self, rows: Array) -> list[str]:
        """The ids as text. They travel so, as JavaScript would round a large integer."""
        return [id_text(node) for node in self.ids[rows].tolist()]

    def labels(self, rows: Array) -> list[str]:
        """What to call these nodes: their titles or labels, or else their ids."""
        labels = np.array(self.texts(rows), object)
        if self.kind == "item" and self.data is not None:
            known = self.data_rows[rows] >= 0
            labels[known] = self.data.titles(self.data_rows[rows][known])
        if self.node_labels is not None:
            labelled = rows < len(self.node_labels.ids)
            labels[labelled] = labels_of(self.node_labels, rows[labelled])
        return list(labels)

    def locate(self, wanted: list[Id]) -> Array:
        """The rows of these nodes. 42 may be given as "42", and an item by its title."""
        if self.ids.dtype != object:
            rows = find(self.ids, wanted)
        else:
            # A graph's nodes may be of any type, and 1 may be there beside "1".
            nodes = self.ids.tolist()
            places: dict[Id, int] = {id_text(node): row for row, node in enumerate(nodes)}
            places |= {node: row for row, node in enumerate(nodes)}
            rows = np.array([places.get(n, places.get(id_text(n), -1)) for n in wanted], np.int64)
        for place in np.flatnonzero(rows < 0):
            if self.kind != "item" or self.data is None:
                raise unknown_error(self.ids, [wanted[place]], self.kind)
            rows[place] = np.argmax(self.data_rows == row_of(self.data, "item", wanted[place]))
        return rows
