"""Tables that describe a network. Self-loops and edges of weight 0 are left out of them all."""

from simnet.analysis.bipartite import (
    degree_correlation,
    degree_products,
    link_degrees,
    neighbor_degrees,
    why_linked,
)
from simnet.analysis.group_names import community_names, describe_communities
from simnet.analysis.groups import communities, community_levels
from simnet.analysis.positions import layout
from simnet.analysis.structure import degrees, distribution, hubs, pruning_profile, summary

__all__ = [
    "communities",
    "community_levels",
    "community_names",
    "degree_correlation",
    "degree_products",
    "degrees",
    "describe_communities",
    "distribution",
    "hubs",
    "layout",
    "link_degrees",
    "neighbor_degrees",
    "pruning_profile",
    "summary",
    "why_linked",
]
