"""The map: where each node lies, and the named communities at each level of zoom."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from simnet._typing import Array
from simnet.analysis.colors import GREY, PALETTE, community_colors
from simnet.analysis.group_names import find_names
from simnet.analysis.groups import find_communities, find_finer
from simnet.analysis.positions import find_positions
from simnet.explorer.fields import attribute_fields, measure_fields, number_field
from simnet.explorer.parts import Part, packed, packed_counts
from simnet.explorer.source import MOST_MAPPED, Source
from simnet.networks.network import Network
from simnet.networks.rule import NetworkRule

# The browser gets each node's strongest edges, as many as fit in this total.
_EDGES_SENT = 320_000
_MOST_EDGES_EACH = 30
_MOST_LEVELS = 3
# Communities are split further while the typical node's has more members than this.
_LARGE_COMMUNITY = 120
_CELLS_ACROSS = 24


def _loopless(network: Network) -> Network:
    return network.without_self_loops() if network.weights.diagonal().any() else network


def _levels(network: Network) -> list[Array]:
    levels = [find_communities(network)]
    while len(levels) < _MOST_LEVELS:
        members = levels[-1][levels[-1] >= 0]
        if not len(members) or np.median(np.bincount(members)[members]) <= _LARGE_COMMUNITY:
            break
        levels.append(find_finer(network, levels[-1]))
    return levels


def _anchors(positions: Array, community: Array) -> Array:
    """Where each community's name goes: at its densest, since its mean may lie among others."""
    cell = max(np.ptp(positions, axis=0).max(), 1) / _CELLS_ACROSS
    points = positions[community >= 0]
    community = community[community >= 0]
    column, row = ((points - positions.min(axis=0)) // cell).astype(np.int64).T
    cells = (community * (_CELLS_ACROSS + 1) + column) * (_CELLS_ACROSS + 1) + row
    _, own_cell, counts = np.unique(cells, return_inverse=True, return_counts=True)
    crowd = counts[own_cell]
    # The middle of the crowds may fall between two of them, so a member near it is taken.
    weights = crowd.astype(float) ** 2
    sums = np.column_stack([np.bincount(community, weights * axis) for axis in points.T])
    middles = sums / np.bincount(community, weights)[:, None]
    distance = np.linalg.norm(points - middles[community], axis=1)
    order = np.lexsort(((cell + distance) / crowd, community))
    _, firsts = np.unique(community[order], return_index=True)
    return np.asarray(points[order[firsts]])


@dataclass(frozen=True, eq=False)
class NetworkMap:
    """A layout of a source's network. It stays as it is when the rule changes.

    Attributes
    ----------
    drawn, rows
        For each dot, its node's row in the source's network, and in the source's ids.
    dots
        For each of the source's ids, its dot, or -1.
    positions, levels
        For each node of the network: its place, and its community at each level.
    names
        For each level, the name of each community.
    """

    drawn: Array
    rows: Array
    dots: Array
    positions: Array
    levels: list[Array]
    names: list[list[str]]
    network_code: str

    @classmethod
    def of(cls, source: Source) -> NetworkMap:
        """Lay out the network."""
        source = source.for_layout()
        assert source.network is not None
        network = _loopless(source.network)
        size = len(network.ids)
        network_rows = np.arange(size)
        if not source.ids[:size].equals(network.ids):
            network_rows = source.ids.get_indexer(network.ids)
        drawn = np.arange(size)
        if size > MOST_MAPPED:
            drawn = np.sort(np.random.default_rng(0).choice(size, MOST_MAPPED, replace=False))
        dots = np.full(len(source.ids), -1)
        dots[network_rows[drawn]] = np.arange(len(drawn))

        levels = _levels(network)
        is_known = source.data is None or source.data_rows[network_rows] >= 0
        names = []
        for level in levels:
            found = find_names(network, np.where(is_known, level, -1), source.data)
            unnamed = range(len(found), level.max(initial=-1) + 1)
            names.append([*found, *(f"community {number}" for number in unnamed)])
        positions = find_positions(network, levels[0])
        code = source.network_code()
        return cls(drawn, network_rows[drawn], dots, positions, levels, names, code)

    def map_part(self, source: Source) -> Part:
        """What no rule changes: the dots, their communities and their attributes."""
        ids = source.texts(self.rows)
        labels = source.labels(self.rows)
        links = [] if source.data is None else [source.link_counts()[self.rows]]
        return {
            "total": len(source.ids) if len(self.rows) == MOST_MAPPED else len(self.rows),
            "ids": ids,
            "labels": None if labels == ids else labels,
            "positions": packed(self.positions[self.drawn], "f4"),
            "levels": [
                {
                    "community": packed_counts(level[self.drawn]),
                    "names": names,
                    "anchors": packed(_anchors(self.positions, level), "f4"),
                }
                for level, names in zip(self.levels, self.names, strict=True)
            ],
            "colors": community_colors(self.levels[0], self.positions).tolist(),
            "palette": [*PALETTE, GREY],
            "attributes": attribute_fields(source, self.rows),
            "measures": [number_field("links", counts) for counts in links],
        }

    def network_part(self, source: Source, *, with_similarities: bool = False) -> Part:
        """What the rule changes: the counts, each node's measures and its strongest edges."""
        code = source.network_code()
        laid_out = "G" if code == self.network_code else self.network_code
        part: Part = {
            "isLaidOut": code == self.network_code,
            "code": [f"places = sn.analysis.layout({laid_out})"],
            "measures": [],
        }
        if source.network is None:
            return part
        network = _loopless(source.network)
        part["measures"], part["outline"] = measure_fields(network, self.drawn)
        part["code"] = [f"G = {code}", "counts = sn.analysis.summary(G)", *part["code"]]

        each = int(np.clip(_EDGES_SENT // len(self.drawn), 1, _MOST_EDGES_EACH))
        strongest = network.pruned(NetworkRule(k=each))
        if len(self.drawn) < len(network.ids):
            strongest = strongest.subnetwork(self.drawn)
        similarities = strongest.similarities()
        order = np.lexsort((-similarities, strongest.sources()))
        part["edges"] = {
            "each": each,
            "starts": packed(strongest.weights.indptr, "i4"),
            "ends": packed_counts(strongest.weights.indices[order]),
        }
        if with_similarities:
            part["edges"]["values"] = packed(similarities[order], "f4")
        return part
