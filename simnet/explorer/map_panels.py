"""The panels that speak of many nodes: an item's walk over the users, and a selected group."""

from __future__ import annotations

import numpy as np
import pandas as pd

from simnet._typing import Array
from simnet.analysis.group_names import describe_communities
from simnet.explorer.network_map import NetworkMap
from simnet.explorer.parts import Part, packed, packed_counts
from simnet.explorer.source import Source
from simnet.networks.walk import step_count, transition_matrix, walk

_TELLING_ITEMS = 8
# The default of `random_walk`.
_TOLERANCE = 1e-4


def walk_part(source: Source, layout: NetworkMap, item: int, restart: float) -> Part:
    """An item's fans, and the mass that a walk from them leaves on every user."""
    data = source.data
    assert data is not None
    fans = data.links.columns.row(item)
    item_id = data.items[[item]].tolist()[0]
    part: Part = {
        "item": item,
        "title": data.titles(np.array([item]))[0],
        "restart": restart,
        "count": len(fans),
        "fans": packed_counts(np.flatnonzero(np.isin(source.data_rows[layout.rows], fans))),
        "code": [
            "links = data.to_frame()",
            f"fans = links['user'][links['item'] == {item_id!r}]{source.as_nodes_code()}.tolist()",
        ],
    }
    steps = step_count(restart, _TOLERANCE)
    network = source.network
    if network is not None:
        is_fan = np.isin(source.data_rows[source.ids.get_indexer(network.ids)], fans)
        transitions, _ = transition_matrix(network.weights)
        mass = walk(transitions, is_fan.astype(float), restart, steps)
        part["mass"] = packed(mass[layout.drawn], "f4")
        start = "fans" if is_fan.sum() == len(fans) else "[fan for fan in fans if fan in G]"
        part["code"].append(f"mass = sn.random_walk(G, {start}, restart={restart!r})")
    return part


def group_part(source: Source, layout: NetworkMap, rows: Array) -> Part:
    """The selected nodes, and the items that tell them from the rest."""
    dots = layout.dots[rows]
    part: Part = {"count": len(rows), "dots": packed_counts(dots[dots >= 0]), "code": []}
    known = rows[source.data_rows[rows] >= 0]
    if source.data is None or not len(known):
        return part
    members = pd.Series(0, source.ids[known].rename(source.kind))
    table = describe_communities(members, source.data, _TELLING_ITEMS)
    items = source.data.items.get_indexer(table["item"])
    numbers = table.filter(["share_inside", "share_outside", "fans"])
    numbers = numbers.assign(item=items, title=source.data.titles(items))
    part["telling"] = numbers.to_dict("records")
    ids = "explorer.selection"
    if len(known) < len(rows):
        ids = f"data.{source.kind}s{source.as_nodes_code()}.intersection({ids})"
    part["code"] = [
        "import pandas as pd",
        f"group = pd.Series(0, pd.Index({ids}, name={source.kind!r}))",
        f"telling = sn.analysis.describe_communities(group, data, n={_TELLING_ITEMS})",
    ]
    return part
