"""Figures. Each takes `ax`, or makes its own, and returns the axes that it drew on."""

from simnet.plot.canvas import save
from simnet.plot.distributions import (
    degree_distribution,
    pruning_profile,
    similarity_distribution,
)
from simnet.plot.explanations import explanation
from simnet.plot.neighborhoods import neighborhood, pruning
from simnet.plot.overviews import overview
from simnet.plot.papers import (
    gan_accuracy,
    gan_diversity,
    gan_rank_shares,
    gan_restart,
    gan_retrieval,
    gan_rule_ranks,
    gan_z_scores,
    liu_diversity,
    liu_popularity,
    liu_ranking_score,
)
from simnet.plot.results import median_z, rank_shares, sweep, user_scores

__all__ = [
    "degree_distribution",
    "explanation",
    "gan_accuracy",
    "gan_diversity",
    "gan_rank_shares",
    "gan_restart",
    "gan_retrieval",
    "gan_rule_ranks",
    "gan_z_scores",
    "liu_diversity",
    "liu_popularity",
    "liu_ranking_score",
    "median_z",
    "neighborhood",
    "overview",
    "pruning",
    "pruning_profile",
    "rank_shares",
    "save",
    "similarity_distribution",
    "sweep",
    "user_scores",
]


def __dir__() -> list[str]:
    """So that completion offers the figures, and not the modules with names like theirs."""
    return __all__
