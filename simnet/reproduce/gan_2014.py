"""M. Gan, Walking on a User Similarity Network towards Personalized Recommendations, 2014."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from simnet import plot
from simnet._runtime.blocks import on_cluster
from simnet._runtime.files import PathLike, make_folder
from simnet.errors import check_choice
from simnet.evaluation.comparison import binomial_table, rank_sum_test
from simnet.evaluation.experiments import Trial, summarize, sweep_trials
from simnet.evaluation.metrics import METRICS
from simnet.interactions.data import Interactions, check_data
from simnet.recommenders.methods import method
from simnet.reproduce.report import Report, Reproduction
from simnet.reproduce.resumable import Outcomes, run_resumably
from simnet.splits import kfold

PAPER_DATA = "a sample of MovieLens 10M (5,000 users, 5,977 films, 581,731 links), with cosine"
_NETWORK_METHODS = ("rwpl", "rwnn", "rwtf", "uspl", "usnn", "ustf")
_BASELINES = ("nmf", "svd", "probs")
_COLUMNS = [
    "mean_relative_rank",
    "precision",
    "recall_enhancement",
    "hit_rate",
    "personalization",
    "novelty",
]
# The paper's Table 2 as fractions: the six means, then their standard deviations.
_TABLE_2 = {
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
_TABLE_1 = """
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
# From the loosest network to the tightest, so that each can be cut from the one before.
_SWEEPS: dict[str, tuple[str, list[float], list[float]]] = {
    "power": ("pl", list(range(1, 21)), [1, 5, 10, 20]),
    "fraction": (
        "nn",
        [0.2, 0.16, 0.12, 0.1, 0.08, 0.06, 0.05, 0.04, 0.03, 0.02, 0.01, 0.005],
        [0.2, 0.08, 0.04, 0.01],
    ),
    "threshold": ("tf", [at / 50 for at in range(16)], [0.0, 0.1, 0.2, 0.3]),
}
_FIGURES = (
    (
        "fig3",
        plot.gan_rule_ranks,
        (3, 2),
        "The walk's test items at each rank and up to it, by rule. The paper finds the best at "
        "about power 10, fraction 0.03 and threshold 0.20.",
    ),
    (
        "fig4",
        plot.gan_accuracy,
        (2, 3),
        "Accuracy. The paper's best mean relative rank for RWPL is 0.0725, at power 10.",
    ),
    (
        "fig5",
        plot.gan_retrieval,
        (2, 3),
        "Retrieval. The paper's best recall enhancement for RWPL is 100.03, at power 8.",
    ),
    (
        "fig6",
        plot.gan_diversity,
        (2, 3),
        "Diversity. At power 20 the paper's RWPL has personalization 0.9051 and novelty 2.97.",
    ),
    (
        "fig7",
        plot.gan_z_scores,
        (1, 3),
        "The test items' median z-score. The paper's RWPL peaks at power 7, about 42% above ProbS.",
    ),
    (
        "fig8",
        plot.gan_restart,
        (3, 2),
        "The restart probability, for RWPL at power 10. At power 4, the paper's mean relative "
        "rank is 0.1045 at restart 0.1 and 0.0977 at 0.2.",
    ),
)


def _trials(similarity: str, quick: bool, seed: int) -> list[Trial]:
    models = {name: method(name, similarity=similarity) for name in _NETWORK_METHODS}
    baselines = {
        name: method(name, **({} if name == "probs" else {"seed": seed})) for name in _BASELINES
    }
    trials = [Trial({"method": name}, model) for name, model in (models | baselines).items()]
    for parameter, (rule, full, coarse) in _SWEEPS.items():
        pair = [models[f"rw{rule}"], models[f"us{rule}"]]
        for value in coarse if quick else full:
            trials += sweep_trials(pair, parameter, [value])
    restarts = [0.3, 0.6, 0.9] if quick else [at / 10 for at in range(1, 10)]
    return trials + sweep_trials(models["rwpl"], "restart", restarts)


def _table_1(report: Report, outcomes: Outcomes) -> None:
    tests = binomial_table(outcomes.ranks)
    report.keep("table1_tests", tests)
    names = list(outcomes.ranks)
    ours = tests.pivot(index="method", columns="versus", values="mark").loc[names, names].fillna("")
    marks = np.array(_TABLE_1.split()).reshape(9, 9)
    theirs = pd.DataFrame(np.where(marks == ".", "", marks), list(_TABLE_2), list(_TABLE_2))
    report.text(
        "Whether the method of the row wins more users than that of the column, after Bonferroni "
        "correction: *** below 1e-8, * below 0.1, + neither. This run:",
        "Table 1",
    )
    report.table("table1", ours.rename_axis(index="method", columns=None).reset_index())
    report.text(f"Published, on {PAPER_DATA}:")
    report.table("table1_published", theirs.rename_axis("method").reset_index())


def _table_2(report: Report, results: pd.DataFrame) -> pd.DataFrame:
    columns = _COLUMNS + [f"{name}_std" for name in _COLUMNS]
    ours = summarize(results).set_index("method")[columns]
    theirs = pd.DataFrame.from_dict(_TABLE_2, "index", columns=columns).loc[ours.index]
    both = pd.concat(
        {"this run": ours, "published": theirs}, names=["source", "method"]
    ).swaplevel()
    report.text(
        f"Mean ± standard deviation over the folds, at L = 20. Published: {PAPER_DATA}.", "Table 2"
    )
    report.table("table2", both.loc[ours.index].reset_index())
    return ours


def _claims(report: Report, results: pd.DataFrame, means: pd.DataFrame) -> None:
    pairs = [(f"rw{rule}", f"us{rule}") for rule in ("pl", "nn", "tf")]
    pairs += [(name, baseline) for name in _NETWORK_METHODS[:3] for baseline in _BASELINES]
    tests = pd.concat(
        rank_sum_test(results, *pair, _COLUMNS) for pair in pairs if set(pair) <= set(means.index)
    )
    report.keep("rank_sum_tests", tests)
    lower = tests["metric"].map(lambda name: METRICS[name].better == "lower")
    ahead = (tests["mean"] > tests["versus_mean"]) != lower
    tests["verdict"] = np.where(
        tests["p_value"] < 0.05, "holds", np.where(ahead, "unclear", "fails")
    )
    verdicts = tests.pivot(index=["method", "versus"], columns="metric", values="verdict")
    report.text(
        "The paper claims that each walk beats its vote, NMF, SVD and ProbS. Here a claim holds if "
        "the one-sided rank-sum test over the folds gives p < 0.05, and fails if the mean "
        "is no better.",
        "The paper's claims on this data",
    )
    ordered = verdicts.loc[[pair for pair in pairs if pair in verdicts.index], _COLUMNS]
    report.table("claims", ordered.rename_axis(columns=None).reset_index())


def gan(
    data: Interactions,
    out: PathLike,
    *,
    similarity: str = "cosine",
    users: int | None = None,
    min_item_ratings: int = 0,
    folds: int | None = None,
    quick: bool = False,
    figures: bool = True,
    seed: int = 0,
    source: str = "your data",
    client: Any = None,
) -> Reproduction:
    """Write Tables 1 and 2 and Figures 2 to 8 to the folder `out`, resuming any earlier run.

    The paper samples 5,000 `users`, keeps items with `min_item_ratings` of 5, and uses 10
    `folds`. `quick` uses 3 folds and four values of each parameter. ``figures=False`` leaves
    out the sweeps behind Figures 3 to 8. `source` names the data in the report.
    """
    check_choice("similarity", similarity, ("cosine", "jaccard"))
    data = check_data(data) if users is None else check_data(data).sample_users(users, seed)
    data = data.filter(min_item_ratings=min_item_ratings)
    splits = kfold(data, (3 if quick else 10) if folds is None else folds, seed)
    trials = [t for t in _trials(similarity, quick, seed) if figures or "parameter" not in t.tags]
    with on_cluster(client):
        outcomes = run_resumably(splits, trials, [20], seed, folder := make_folder(out))
    intro = (
        "M. Gan, PLoS ONE 9(12): e114662, 2014.\n"
        f"This run: {source}, {data.summary()}\n{len(splits)} folds, seed {seed}, {similarity}.\n"
        f"Published values come from {PAPER_DATA}. On other data, compare patterns and not values."
    )
    report = Report(folder, "Walking on a user similarity network", intro, outcomes)
    fixed = outcomes.results[outcomes.results["parameter"].isna()]
    _table_1(report, outcomes)
    _claims(report, fixed, _table_2(report, fixed))
    caption = (
        "Test items at each rank and up to it. "
        "The paper puts 2.62% (RWPL), 2.80% (RWNN) and 2.26% (RWTF) first."
    )
    report.figure("fig2", plot.gan_rank_shares, outcomes.rank_shares, (1, 2), caption)
    for name, draw, grid, caption in _FIGURES if figures else ():
        table = outcomes.rank_shares if name == "fig3" else outcomes.results
        report.figure(name, draw, table, grid, caption)
    return report.finish()
