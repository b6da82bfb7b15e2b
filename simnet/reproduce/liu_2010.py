"""Liu et al., Degree correlation of bipartite network on personalized recommendation, 2010."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from simnet import plot
from simnet._runtime.blocks import on_cluster
from simnet._runtime.files import PathLike
from simnet.errors import check_count
from simnet.evaluation.assessment import Lengths, list_lengths
from simnet.evaluation.comparison import rank_sum_table
from simnet.evaluation.experiments import summarize
from simnet.evaluation.metrics import METRICS
from simnet.evaluation.trials import method_trials, sweep_trials
from simnet.interactions.data import Interactions
from simnet.recommenders.methods import method
from simnet.reproduce.folder import Run, claimed
from simnet.reproduce.report import PaperFigure, Report, Reproduction, heading_of, report_files
from simnet.reproduce.resumable import fingerprint, run_resumably
from simnet.reproduce.verdicts import verdict_rule, with_verdicts
from simnet.splits import holdout

PAPER_DATA = "MovieLens 100K (943 users, 1,682 films; ratings of 3 or more)"
_TITLE = "Degree correlation and personalized recommendation"
_PAPER_METRICS = ["ranking_score", "popularity", "personalization"]
_PAPER_LENGTH = 10
_TEST_SHARE = 0.1
_VOTES = {"salton": "cosine", "sorensen": "sorensen", "diffusion": "diffusion"}
_DESCRIPTIONS = {
    "salton": "Standard collaborative filtering: the users' vote, weighted by Salton's cosine",
    "sorensen": "The same vote, weighted by Sorensen's index",
    "diffusion": "The same vote, weighted by what diffuses from one user to another through items",
    "mcf": "The paper's modified collaborative filtering: the same vote, in which a shared item "
    "counts by the degrees of the item and the users, raised to the power lambda (lam)",
}
_COARSE = [-2, -1.5, -1, -0.5, 0, 0.5]
_FINE = sorted({at / 10 for at in range(-20, 11)} | {at / 50 for at in range(-58, -39)})
# The paper recommends this lambda. The best one here would flatter a test: it is chosen on the
# test links.
_ADVISED = "mcf at lambda -1"
# Each claim, what the advised method must beat, and on which metric.
_CLAIMS = (
    ("A negative lambda is more accurate", "mcf at lambda 0", "ranking_score"),
    ("Going far below -1 is less accurate again", "mcf at lambda -2", "ranking_score"),
    *(("It is more accurate than other similarities", name, "ranking_score") for name in _VOTES),
    ("It lists less popular items", "mcf at lambda 0", "popularity"),
    ("It gives more personal lists", "mcf at lambda 0", "personalization"),
)
_LEVEL_LINES = "Level lines are the other similarities."
_FIGURES = (
    PaperFigure(
        "fig1",
        plot.liu_ranking_score,
        (1, 1),
        f"Ranking score against lambda; lower is better. {_LEVEL_LINES}",
    ),
    PaperFigure(
        "fig2",
        plot.liu_popularity,
        (1, 1),
        f"The mean degree of the listed items; lower is better. {_LEVEL_LINES}",
    ),
    PaperFigure(
        "fig3",
        plot.liu_diversity,
        (1, 1),
        f"The mean Hamming distance between two users' lists; higher is better. {_LEVEL_LINES}",
    ),
)


def _headline(curve: pd.DataFrame) -> pd.DataFrame:
    """The figures that the paper states, beside ours."""
    score = curve["ranking_score"]
    best = score.idxmin()
    gains = 1 - score / score[0]
    hamming = curve["personalization"]
    rows = [
        ("best lambda", best, "close to -1"),
        ("ranking score at lambda 0", score[0], ""),
        ("ranking score at the best lambda", score[best], ""),
        ("gain at the best lambda", gains[best], "0.1819"),
        ("gain at lambda -1", gains[-1], "0.1807"),
        ("Hamming distance at L = 10, lambda 0", hamming[0], "0.661"),
        ("Hamming distance at L = 10, the best lambda", hamming[best], "0.806"),
        ("gain in Hamming distance at the best lambda", hamming[best] / hamming[0] - 1, "0.2190"),
    ]
    return pd.DataFrame(rows, columns=["figure", "this run", "published"])


def _figures_and_similarities(report: Report, results: pd.DataFrame) -> None:
    means = summarize(results)
    curve = means[(means["method"] == "mcf") & (means["n"] == _PAPER_LENGTH)].set_index("value")
    report.heading("The paper's figures")
    report.text(
        "A gain is the share by which a metric is better than at lambda 0. As in the paper, the "
        "best lambda is the one with the lowest ranking score on the test links. "
        f"Published: {PAPER_DATA}."
    )
    report.table("headline", _headline(curve))

    best = curve["ranking_score"].idxmin()
    shown = means[means["value"].isna() | means["value"].isin([0, best])]
    columns = [name + ending for name in _PAPER_METRICS for ending in ("", "_std")]
    table = shown[["method", "value", "n", *columns]].rename(columns={"value": "lambda"})
    report.heading("Similarities")
    report.text("Mean ± standard deviation over the splits, at lambda 0 and at the best lambda.")
    report.keep("similarities", table)
    report.show(table.rename(columns={"n": "L"}))


def _claims(report: Report, results: pd.DataFrame) -> None:
    at_lambda = "mcf at lambda " + results["value"].map("{:g}".format)
    named = results.assign(method=results["method"].where(results["value"].isna(), at_lambda))
    named = named[named["n"] == _PAPER_LENGTH]
    splits = results["fold"].nunique()
    # One split has no test, and the same values twice give a p-value that confirms nothing.
    named = named if splits > 1 else pd.concat([named, named.assign(fold=1)])
    tests = pd.concat(
        [
            rank_sum_table(named, _ADVISED, versus, [METRICS[metric]]).assign(claim=claim)
            for claim, versus, metric in _CLAIMS
        ],
        ignore_index=True,
    )
    columns = ["claim", "method", "versus", "metric", "mean", "versus_mean", "p_value", "verdict"]
    table = with_verdicts(tests)[columns]
    report.heading("The paper's claims on this data")
    report.text(
        "The claims are tested at lambda -1, which the paper recommends, and at "
        f"L = {_PAPER_LENGTH}. {verdict_rule(splits, 'splits')}"
    )
    report.keep("claims", table)
    report.show(table.assign(metric=table["metric"].map(heading_of)))


def liu(
    data: Interactions,
    out: PathLike,
    *,
    n: Lengths = (10, 20, 50),
    folds: int | None = None,
    quick: bool = False,
    seed: int = 0,
    source: str = "your data",
    client: Any = None,
) -> Reproduction:
    """Repeat Liu's curves of accuracy, popularity and diversity, with a verdict on each claim.

    Parameters
    ----------
    data : Interactions
        Any data. The paper's is MovieLens 100K.
    out : str or path
        The folder. Give it again to resume. It is refused if it holds the report of another run,
        or a file of yours that would be overwritten.
    n : int or list of int, default (10, 20, 50)
        The list lengths. The paper's 10 is always among them.
    folds : int, optional
        How many times to test on a random tenth of the links: by default 5, or 2 if `quick`.
        It takes 4 for a claim to hold.
    quick : bool, default False
        Use fewer splits, and six values of lambda.
    seed : int, default 0
        The seed of the splits, and of everything else that is random.
    source : str, default "your data"
        What the report calls the data.
    client : dask.distributed.Client, optional
        A cluster over which to spread the fits.

    Returns
    -------
    Reproduction
        The path of the report, and its tables.

    References
    ----------
    J.-G. Liu, T. Zhou, B.-H. Wang, Y.-C. Zhang and Q. Guo, Degree correlation of bipartite network
    on personalized recommendation, Int. J. Mod. Phys. C 21(1), 2010.

    Examples
    --------
    >>> import simnet as sn
    >>> done = sn.reproduce.liu(sn.datasets.sample().sample_users(50), "liu", quick=True)
    >>> list(done.tables["headline"])
    ['figure', 'this run', 'published']
    """
    count = check_count("folds", (2 if quick else 5) if folds is None else folds)
    seed = check_count("seed", seed, 0)
    split_seeds = np.random.default_rng(seed).integers(2**32, size=count)
    splits = [holdout(data, _TEST_SHARE, each) for each in split_seeds]
    lengths = sorted({_PAPER_LENGTH, *list_lengths(n)})
    votes = {name: method("usim", similarity=similarity) for name, similarity in _VOTES.items()}
    lambdas = [float(value) for value in (_COARSE if quick else _FINE)]
    trials = method_trials(votes) + sweep_trials("mcf", "lam", lambdas)

    settings = f"{count} random 90/10 splits, seed {seed}."
    about = {"paper": "liu", "data": fingerprint(data), "list lengths": lengths}
    run = Run(
        about=about | {"folds": count, "seed": seed, "quick setting": bool(quick)},
        phrases=[_TITLE, settings, f"{len(data.users):,} users", f"{data.n_links:,} links"],
        files=report_files(["headline", "similarities", "claims"], _FIGURES),
    )
    intro = (
        "J.-G. Liu, T. Zhou, B.-H. Wang, Y.-C. Zhang and Q. Guo, "
        "Int. J. Mod. Phys. C 21(1), 2010.\n"
        f"This run: {source}, {data.summary()}\n{settings}\n"
        f"Published values come from {PAPER_DATA}."
    )
    with claimed(out, run) as folder:
        with on_cluster(client):
            outcomes = run_resumably(splits, trials, lengths, seed, folder.work)
        report = Report(_TITLE, intro, outcomes)
        report.methods(votes | {"mcf": method("mcf")}, _DESCRIPTIONS, swept={"mcf": "lam"})
        report.metrics(_PAPER_METRICS)
        _figures_and_similarities(report, outcomes.results)
        _claims(report, outcomes.results)
        for figure in _FIGURES:
            report.figure(figure)
        return report.publish(folder)
