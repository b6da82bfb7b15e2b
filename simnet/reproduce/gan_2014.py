"""M. Gan, Walking on a User Similarity Network towards Personalized Recommendations, 2014."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simnet._runtime.blocks import on_cluster
from simnet._runtime.files import PathLike
from simnet._typing import Array
from simnet.errors import check_choice, check_count
from simnet.evaluation.comparison import binomial_table, rank_sum_test
from simnet.evaluation.experiments import summarize
from simnet.evaluation.trials import Trial, method_trials, sweep_trials
from simnet.interactions.data import Interactions, check_data
from simnet.recommenders.base import Recommender
from simnet.recommenders.methods import method
from simnet.reproduce.folder import Run, claimed
from simnet.reproduce.gan_published import FIGURES, PAPER_DATA, PAPER_METRICS, TABLE_1, TABLE_2
from simnet.reproduce.report import Report, Reproduction, report_files
from simnet.reproduce.resumable import fingerprint, run_resumably
from simnet.reproduce.verdicts import verdict_rule, with_verdicts
from simnet.splits import kfold

_TITLE = "Walking on a user similarity network"
_LIST_LENGTH = 20
_WALKS = ("rwpl", "rwnn", "rwtf")
_VOTES = ("uspl", "usnn", "ustf")
_BASELINES = ("nmf", "svd", "probs")
_TABLES = ("table1", "table1_tests", "table1_published", "table2", "rank_sum_tests", "claims")
_DESCRIPTIONS = {
    "rwpl": "Random walk with restart on the user network, with similarities raised to a power",
    "rwnn": "Random walk with restart on the network of each user's nearest neighbours",
    "rwtf": "Random walk with restart on the network of similarities from a threshold up",
    "uspl": "The users' vote, weighted by similarity raised to a power",
    "usnn": "The vote of each user's nearest neighbours, weighted by similarity",
    "ustf": "The vote of the users whose similarity reaches a threshold, weighted by it",
    "nmf": "Non-negative matrix factorization; each fold chooses its rank on validation links",
    "svd": "Singular value decomposition; each fold chooses its rank on validation links",
    "probs": "Probabilistic spreading: diffusion from items to users and back",
}


class _Sweep(NamedTuple):
    """The methods that a setting is varied for, and its values in a full and in a quick run."""

    methods: tuple[str, ...]
    full: list[float]
    quick: list[float]


# Each goes from the loosest network to the tightest, so that one can be cut from the one before.
_SWEEPS = {
    "power": _Sweep(("rwpl", "uspl"), list(range(1, 21)), [1, 5, 10, 20]),
    "fraction": _Sweep(
        ("rwnn", "usnn"),
        [0.2, 0.16, 0.12, 0.1, 0.08, 0.06, 0.05, 0.04, 0.03, 0.02, 0.01, 0.005],
        [0.2, 0.08, 0.04, 0.01],
    ),
    "threshold": _Sweep(("rwtf", "ustf"), [at / 50 for at in range(16)], [0.0, 0.1, 0.2, 0.3]),
    "restart": _Sweep(("rwpl",), [at / 10 for at in range(1, 10)], [0.3, 0.6, 0.9]),
}


def _models(similarity: str, seed: int) -> dict[str, Recommender]:
    models = {name: method(name, similarity=similarity) for name in (*_WALKS, *_VOTES)}
    models |= {name: method(name, seed=seed) for name in ("nmf", "svd")}
    return models | {"probs": method("probs")}


def _swept_trials(models: dict[str, Recommender], quick: bool) -> list[Trial]:
    trials = []
    for parameter, sweep in _SWEEPS.items():
        for value in sweep.quick if quick else sweep.full:
            trials += sweep_trials([models[name] for name in sweep.methods], parameter, [value])
    return trials


def _table_1(report: Report, ranks: dict[str, Array], unswept: pd.DataFrame) -> None:
    ndcg = unswept.groupby("method")["ndcg"].mean().to_dict()
    tests = binomial_table(ranks, ndcg, _LIST_LENGTH)
    report.keep("table1_tests", tests)
    names = list(ranks)
    ours = tests.pivot(index="method", columns="versus", values="mark").loc[names, names].fillna("")
    ours = ours.rename_axis(index="method", columns=None)
    marks = np.array(TABLE_1.split()).reshape(len(TABLE_2), -1)
    theirs = pd.DataFrame(np.where(marks == ".", "", marks), list(TABLE_2), list(TABLE_2))
    report.heading("Table 1")
    report.text(
        "Does the method of the row win more users than it loses to that of the column? A method "
        "wins a user when it ranks more than half of their test items ahead of the other, in the "
        "whole catalogue. That need not give it the better lists: Table 2 measures those.\n"
        "The test is the one-sided sign test, with Bonferroni's correction. *** says that the row "
        "wins with p < 1e-8, * that it wins with p < 0.1, and + that it does not win.\nThis run:"
    )
    report.table("table1", ours.reset_index(), plain_headings=True)
    report.text(f"Published, on {PAPER_DATA}:")
    theirs = theirs.rename_axis("method")
    report.table("table1_published", theirs.reset_index(), plain_headings=True)


def _table_2(report: Report, results: pd.DataFrame) -> None:
    columns = PAPER_METRICS + [f"{name}_std" for name in PAPER_METRICS]
    ours = summarize(results).set_index("method")[columns]
    theirs = pd.DataFrame.from_dict(TABLE_2, "index", columns=columns).loc[ours.index]
    both = pd.concat({"this run": ours, "published": theirs}, names=["source", "method"])
    report.heading("Table 2")
    report.text(
        f"Mean ± standard deviation over the folds, at L = {_LIST_LENGTH}. Published: {PAPER_DATA}."
    )
    report.table("table2", both.swaplevel().loc[ours.index].reset_index())


def _claims(report: Report, results: pd.DataFrame) -> None:
    pairs = list(zip(_WALKS, _VOTES, strict=True))
    pairs += [(walk, baseline) for walk in _WALKS for baseline in _BASELINES]
    pairs = [pair for pair in pairs if set(pair) <= set(results["method"])]
    tests = pd.concat([rank_sum_test(results, *pair, PAPER_METRICS) for pair in pairs])
    report.keep("rank_sum_tests", tests)
    verdicts = with_verdicts(tests).pivot(
        index=["method", "versus"], columns="metric", values="verdict"
    )
    report.heading("The paper's claims on this data")
    rule = verdict_rule(results["fold"].nunique(), "folds")
    report.text(f"The paper claims that each walk beats its vote, NMF, SVD and ProbS. {rule}")
    report.table(
        "claims", verdicts.loc[pairs, PAPER_METRICS].rename_axis(columns=None).reset_index()
    )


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
    """Repeat Gan's Tables 1 and 2 and Figures 2 to 8, with a verdict on each claim.

    Parameters
    ----------
    data : Interactions
        Any data. The paper's is a sample of MovieLens 10M.
    out : str or path
        The folder. Give it again to resume. It is refused if it holds the report of another run,
        or a file of yours that would be overwritten.
    similarity : {"cosine", "jaccard"}, default "cosine"
        The similarity of the networks.
    users : int, optional
        Use a random sample of so many users. The paper has 5,000.
    min_item_ratings : int, default 0
        Then keep the items with so many ratings. The paper has 5.
    folds : int, optional
        By default 10, as in the paper, or 3 if `quick`. It takes 4 for a claim to hold.
    quick : bool, default False
        Use fewer folds, and at most four values of each setting.
    figures : bool, default True
        Whether to run the sweeps behind Figures 3 to 8, which are most of the work.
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
    M. Gan, Walking on a User Similarity Network towards Personalized Recommendations,
    PLoS ONE 9(12): e114662, 2014.

    Examples
    --------
    >>> import simnet as sn
    >>> done = sn.reproduce.gan(sn.datasets.sample(), "gan", users=50, folds=2, figures=False)
    >>> done.tables["table2"]["source"].unique().tolist()
    ['this run', 'published']
    """
    check_choice("similarity", similarity, ("cosine", "jaccard"))
    seed = check_count("seed", seed, 0)
    data = check_data(data) if users is None else check_data(data).sample_users(users, seed)
    data = data.filter(min_item_ratings=min_item_ratings)
    splits = kfold(data, (3 if quick else 10) if folds is None else folds, seed)
    models = _models(similarity, seed)
    trials = method_trials(models) + (_swept_trials(models, quick) if figures else [])
    drawn = FIGURES if figures else FIGURES[:1]

    settings = f"{len(splits)} folds, seed {seed}, {similarity}."
    about = {"paper": "gan", "data": fingerprint(data), "similarity": similarity}
    run = Run(
        about=about | {"folds": len(splits), "seed": seed, "quick setting": bool(quick)},
        phrases=[_TITLE, settings, f"{len(data.users):,} users", f"{data.n_links:,} links"],
        files=report_files(_TABLES, drawn),
    )
    intro = (
        "M. Gan, PLoS ONE 9(12): e114662, 2014.\n"
        f"This run: {source}, {data.summary()}\n{settings}\n"
        f"Published values come from {PAPER_DATA}. On other data, compare patterns and not values."
    )
    with claimed(out, run) as folder:
        with on_cluster(client):
            outcomes = run_resumably(splits, trials, [_LIST_LENGTH], seed, folder.work)
        report = Report(_TITLE, intro, outcomes)
        report.methods(models, _DESCRIPTIONS)
        report.metrics([*PAPER_METRICS, "median_z"] if figures else PAPER_METRICS)
        unswept = outcomes.results[outcomes.results["parameter"].isna()]
        _table_1(report, outcomes.ranks, unswept)
        _table_2(report, unswept)
        _claims(report, unswept)
        for figure in drawn:
            report.figure(figure)
        return report.publish(folder)
