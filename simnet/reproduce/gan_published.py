"""What Gan 2014 reports, to set beside a reproduction."""

from __future__ import annotations

from simnet import plot
from simnet.reproduce.report import PaperFigure

PAPER_DATA = "a sample of MovieLens 10M (5,000 users, 5,977 films, 581,731 links), with cosine"
PAPER_METRICS = [
    "mean_relative_rank",
    "precision",
    "recall_enhancement",
    "hit_rate",
    "personalization",
    "novelty",
]
# The paper's Table 2 as fractions: the six means, then their standard deviations.
TABLE_2 = {
    "rwpl": (0.0725, 0.1465, 99.03, 0.7078, 0.8785, 2.58, 7e-4, 5e-4, 0.58, 43e-4, 21e-4, 0.04),
    "rwnn": (0.0725, 0.1521, 102.56, 0.7250, 0.8301, 2.32, 6e-4, 7e-4, 0.47, 42e-4, 23e-4, 0.04),
    "rwtf": (0.0866, 0.1373, 94.39, 0.6982, 0.7938, 2.36, 8e-4, 8e-4, 0.67, 38e-4, 22e-4, 0.05),
    "uspl": (0.0727, 0.1463, 98.82, 0.7080, 0.8781, 2.57, 5e-4, 6e-4, 0.71, 47e-4, 21e-4, 0.06),
    "usnn": (0.0774, 0.1404, 94.30, 0.6942, 0.7482, 2.06, 7e-4, 5e-4, 0.75, 49e-4, 24e-4, 0.10),
    "ustf": (0.0961, 0.1303, 91.31, 0.6845, 0.7578, 2.27, 6e-4, 4e-4, 0.78, 43e-4, 21e-4, 0.09),
    "nmf": (0.0770, 0.1453, 93.78, 0.6839, 0.8057, 2.16, 8e-4, 6e-4, 0.67, 48e-4, 20e-4, 0.08),
    "svd": (0.0869, 0.1285, 83.06, 0.6377, 0.7416, 2.03, 9e-4, 5e-4, 0.53, 37e-4, 17e-4, 0.05),
    "probs": (0.0903, 0.1129, 78.51, 0.6109, 0.4605, 1.73, 7e-4, 7e-4, 0.67, 27e-4, 25e-4, 0.13),
}
# The paper's Table 1, with rows and columns in the order above.
TABLE_1 = """
    .   *** *** *   *** *** *** *** ***
    +   .   *** +   *** *** *** *** ***
    +   +   .   +   +   *** *** *** ***
    +   *** *** .   *** *** *** *** ***
    +   +   *** +   .   *** *** *** ***
    +   +   +   +   +   .   *   *** ***
    +   +   +   +   +   +   .   *** ***
    +   +   +   +   +   +   +   .   +
    +   +   +   +   +   +   +   *   .
"""
FIGURES = (
    PaperFigure(
        "fig2",
        plot.gan_rank_shares,
        (1, 2),
        "Test items at each rank and up to it; more at the first ranks is better. "
        "The paper puts 2.62% (RWPL), 2.80% (RWNN) and 2.26% (RWTF) first.",
        of_rank_shares=True,
    ),
    PaperFigure(
        "fig3",
        plot.gan_rule_ranks,
        (3, 2),
        "The walk's test items at each rank and up to it, by rule; more at the first ranks is "
        "better. The paper finds the best at about power 10, fraction 0.03 and threshold 0.20.",
        of_rank_shares=True,
    ),
    PaperFigure(
        "fig4",
        plot.gan_accuracy,
        (2, 3),
        "Accuracy: a lower mean relative rank and a higher precision are better. "
        "The paper's best mean relative rank for RWPL is 0.0725, at power 10.",
    ),
    PaperFigure(
        "fig5",
        plot.gan_retrieval,
        (2, 3),
        "Retrieval; higher is better. "
        "The paper's best recall enhancement for RWPL is 100.03, at power 8.",
    ),
    PaperFigure(
        "fig6",
        plot.gan_diversity,
        (2, 3),
        "Diversity; higher is better. "
        "At power 20 the paper's RWPL has personalization 0.9051 and novelty 2.97.",
    ),
    PaperFigure(
        "fig7",
        plot.gan_z_scores,
        (1, 3),
        "The test items' median z-score; higher is better. "
        "The paper's RWPL peaks at power 7, about 42% above ProbS.",
    ),
    PaperFigure(
        "fig8",
        plot.gan_restart,
        (3, 2),
        "The restart probability, for RWPL at power 10. Lower is better for mean relative rank, "
        "and higher for the rest. At power 4, the paper's mean relative rank is 0.1045 at restart "
        "0.1 and 0.0977 at 0.2.",
    ),
)
