"""Tables that describe a network. Self-loops and edges of weight 0 are left out of them all."""

from simnet.analysis.attribute_assortativity import assortativity, assortativity_table
from simnet.analysis.attribute_mixing import mixing
from simnet.analysis.attribute_profiles import profile_communities
from simnet.analysis.bipartite import (
    degree_correlation,
    degree_products,
    link_degrees,
    neighbor_degrees,
    why_linked,
)
from simnet.analysis.given_pairs import pair_similarity
from simnet.analysis.group_names import community_names, describe_communities
from simnet.analysis.group_quality import (
    bridges,
    community_stability,
    modularity,
    summarize_communities,
)
from simnet.analysis.groups import communities, community_levels
from simnet.analysis.positions import layout
from simnet.analysis.structure import degrees, distribution, hubs, pruning_profile, summary

__all__ = [
    "assortativity",
    "assortativity_table",
    "bridges",
    "communities",
    "community_levels",
    "community_names",
    "community_stability",
    "degree_correlation",
    "degree_products",
    "degrees",
    "describe_communities",
    "distribution",
    "hubs",
    "layout",
    "link_degrees",
    "mixing",
    "modularity",
    "neighbor_degrees",
    "pair_similarity",
    "profile_communities",
    "pruning_profile",
    "summarize_communities",
    "summary",
    "why_linked",
]
