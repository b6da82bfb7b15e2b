"""Liu et al., Degree correlation of bipartite network on personalized recommendation, 2010."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from simnet import plot
from simnet._runtime.blocks import on_cluster
from simnet._runtime.files import PathLike, make_folder
from simnet.errors import check_count
from simnet.evaluation.assessment import Lengths, list_lengths
from simnet.evaluation.experiments import Trial, summarize, sweep_trials
from simnet.interactions.data import Interactions
from simnet.recommenders.methods import method
from simnet.reproduce.report import Report, Reproduction
from simnet.reproduce.resumable import run_resumably
from simnet.splits import holdout

PAPER_DATA = "MovieLens 100K (943 users, 1,682 films; ratings of 3 or more)"
_VOTES = {"salton": "cosine", "sorensen": "sorensen", "diffusion": "diffusion"}
_COARSE = [-2, -1.5, -1, -0.5, 0, 0.5]
_FINE = sorted({at / 10 for at in range(-20, 11)} | {at / 50 for at in range(-58, -39)})


def _headline(curve: pd.DataFrame) -> pd.DataFrame:
    """The figures that the paper states, beside ours."""
    best = curve["ranking_score"].idxmin()
    gains = 1 - curve["ranking_score"] / curve["ranking_score"][0]
    hamming = curve["personalization"]
    rows = [
        ("best lambda", best, "close to -1"),
        ("ranking score at lambda 0", curve["ranking_score"][0], ""),
        ("ranking score at the best lambda", curve["ranking_score"][best], ""),
        ("gain at the best lambda", gains[best], "0.1819"),
        ("gain at lambda -1", gains[-1], "0.1807"),
        ("Hamming distance at L = 10, lambda 0", hamming[0], "0.661"),
        ("Hamming distance at L = 10, the best lambda", hamming[best], "0.806"),
        ("gain in Hamming distance at the best lambda", hamming[best] / hamming[0] - 1, "0.2190"),
    ]
    return pd.DataFrame(rows, columns=["figure", "this run", "published"])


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
    """Write ranking score, popularity and Hamming distance against lambda to the folder `out`.

    Each of the `folds`, 5 by default, tests on a random tenth of the links. `quick` uses 2, and
    six values of lambda. An earlier run is resumed. `source` names the data in the report.
    """
    count = check_count("folds", (2 if quick else 5) if folds is None else folds)
    seeds = np.random.default_rng(check_count("seed", seed, 0)).integers(2**32, size=count)
    splits, lengths = [holdout(data, 0.1, each) for each in seeds], sorted({10, *list_lengths(n)})
    trials = [Trial({"method": name}, method("usim", similarity=of)) for name, of in _VOTES.items()]
    trials += sweep_trials("mcf", "lam", map(float, _COARSE if quick else _FINE))
    with on_cluster(client):
        outcomes = run_resumably(splits, trials, lengths, seed, folder := make_folder(out))
    intro = (
        "J.-G. Liu, T. Zhou, B.-H. Wang, Y.-C. Zhang and Q. Guo, "
        "Int. J. Mod. Phys. C 21(1), 2010.\n"
        f"This run: {source}, {data.summary()}\n{count} random 90/10 splits, seed {seed}.\n"
        f"Published values come from {PAPER_DATA}."
    )
    report = Report(folder, "Degree correlation and personalized recommendation", intro, outcomes)
    means = summarize(outcomes.results)
    curve = means[(means["method"] == "mcf") & (means["n"] == 10)].set_index("value")
    report.text(f"Published: {PAPER_DATA}.", "The paper's figures")
    report.table("headline", _headline(curve))
    shown = means[means["value"].isna() | means["value"].isin([0, curve["ranking_score"].idxmin()])]
    metrics = [
        name + end
        for name in ("ranking_score", "popularity", "personalization")
        for end in ("", "_std")
    ]
    report.text(
        "The vote on each similarity. Personalization is the Hamming distance.", "Similarities"
    )
    report.table(
        "similarities",
        shown[["method", "value", "n", *metrics]].rename(columns={"value": "lambda"}),
    )
    for name, draw, caption in (
        ("fig1", plot.liu_ranking_score, "Ranking score against lambda; lower is better."),
        ("fig2", plot.liu_popularity, "The mean degree of the listed items."),
        ("fig3", plot.liu_diversity, "The mean Hamming distance between two users' lists."),
    ):
        report.figure(
            name,
            draw,
            outcomes.results,
            (1, 1),
            f"{caption} Level lines are the other similarities.",
        )
    return report.finish()
