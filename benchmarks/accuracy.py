"""The default method's accuracy. Settings come from validation links alone."""

import argparse
import time

import numpy as np

import simnet as sn
from benchmarks import harness

SET_ASIDE = ("ml-100k", "movietweetings")
_MOST_EASE_ITEMS = 12_000
_WITHOUT = {
    "no item layer": {"item_weight": 0},
    "no user layer": {"item_weight": 1},
    "no second step": {"depth": 0},
    "no novelty boost": {"novelty_boost": 0},
}


def _newcomers(train: sn.Interactions, test: sn.Interactions) -> tuple[float, float]:
    """nDCG of a twentieth of the users, as newcomers and after a fit that includes them."""
    held = np.random.default_rng(0).permutation(len(train.users))[: len(train.users) // 20]
    model = sn.method().fit(train.select_users(train.users.delete(held)))
    new = np.isin(np.arange(len(train.users)), held)

    def as_newcomers(_: sn.Interactions) -> object:
        def score(rows: np.ndarray) -> np.ndarray:
            scores = np.zeros((len(rows), len(train.items)))
            for at in np.flatnonzero(new[rows]):
                best = model.recommend_for(train.items[train.matrix[[rows[at]]].indices], 20)
                scores[at, train.items.get_indexer(best["item"])] = best["score"]
            return scores

        return score

    results = (sn.assess(each, train, test) for each in (sn.Scorer(as_newcomers), "balanced"))
    first, second = (result.per_user()["ndcg"].iloc[held].mean() for result in results)
    return first, second


def run(options: argparse.Namespace) -> None:
    harness.print_header("Data", "Model", "Recall@20", "nDCG@20", "Fit and top 20, s", "Notes")
    for name in options.data or (*harness.REAL, *SET_ASIDE):
        train, test = harness.split(name)

        def report(
            label: str, model: sn.Recommender, notes: object = "", data: tuple = (name, train, test)
        ) -> None:
            started = time.perf_counter()
            fitted = model.with_settings().fit(data[1])
            fitted.recommend(n=20)
            seconds, metrics = time.perf_counter() - started, sn.evaluate(fitted, *data[1:])
            harness.print_row(
                [
                    data[0],
                    label,
                    f"{metrics['recall']:.4f}",
                    f"{metrics['ndcg']:.4f}",
                    seconds,
                    notes,
                ]
            )

        sn.method().fit(train).recommend(train.users[0])  # loads the kernels
        if options.only in "defaults":
            report("defaults", sn.method(), sn.method().fit(train).in_effect)
        for label, settings in _WITHOUT.items() if options.only in "ingredients" else ():
            report(label, sn.method(**settings))
        if options.only in "newcomers":
            new, refit = _newcomers(train, test)
            harness.print_row(
                [name, "newcomers", "", f"{new:.4f}", "", f"after a refit {refit:.4f}"]
            )
        if options.only in "tuned":
            started = time.perf_counter()
            model, _ = sn.tune(train)
            report(
                "tuned",
                model,
                f"{model.settings}; the search took {time.perf_counter() - started:.0f} s",
            )
        if options.only in "ease" and len(train.items) < _MOST_EASE_ITEMS:
            model, _ = sn.tune("ease", train, space={"penalty": [30, 100, 300, 700, 2000, 10_000]})
            report("tuned EASE", model, model.settings)
