"""Run an experiment so that what is finished survives an interruption."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from simnet import __version__
from simnet._runtime.blocks import note_stream
from simnet._runtime.files import atomic_write, make_folder
from simnet._typing import Array
from simnet.errors import NoEdgeError
from simnet.evaluation.assessment import Assessment
from simnet.evaluation.comparison import link_ranks
from simnet.evaluation.experiments import Experiment, Trial, tagged
from simnet.evaluation.metrics import METRICS
from simnet.interactions.data import Interactions
from simnet.recommenders.fitted import Training
from simnet.splits import Split

_TRIALS_PER_TASK, _TOP_RANKS = 6, 100


class Outcomes(NamedTuple):
    """Tables by trial and fold, the ranks of unswept trials, and trials that left no edge."""

    results: pd.DataFrame
    rank_shares: pd.DataFrame
    ranks: dict[str, Array]
    without_edges: list[str]


@dataclass
class _Forgiving(Experiment[dict[str, Array]]):
    """The paper's thresholds may leave no edge on other data, which must not end the run."""

    def _attempt(self, trial: Trial, train: Training, test: Interactions) -> dict[str, Array]:
        try:
            kept = super()._attempt(trial, train, test)
        except NoEdgeError:
            return {}
        return kept | {"ranks": kept["ranks"][:, :0]} if "parameter" in trial.tags else kept


def _arrays(assessment: Assessment) -> dict[str, Array]:
    return {
        "metrics": assessment.metrics().to_numpy(),
        "shares": assessment.rank_shares(_TOP_RANKS)["share"].to_numpy(),
        "ranks": link_ranks(assessment).astype(np.float64),
    }


def _fingerprint(split: Split) -> str:
    digest = hashlib.sha256(repr(split.train_source.shape).encode())
    for array in (*split.train_source.pairs[:3], split.in_test):
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def run_resumably(
    splits: Sequence[Split], trials: Sequence[Trial], lengths: list[int], seed: int, out: Path
) -> Outcomes:
    """Each finished trial of each fold is a file under `out`, named by all that it depends on."""
    folder, folds = make_folder(out / "finished"), list(map(_fingerprint, splits))

    def path(fold: int, number: int) -> Path:
        trial = trials[number]
        key = repr((__version__, folds[fold], trial.tags, trial.model, lengths, seed))
        return folder / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.npz"

    pairs = [(fold, number) for number in range(len(trials)) for fold in range(len(splits))]
    missing = {pair for pair in pairs if not path(*pair).exists()}
    if len(missing) < len(pairs):
        print(
            f"Resuming: {len(pairs) - len(missing):,} of {len(pairs):,} runs are done.",
            file=note_stream(),
        )
    experiment = _Forgiving(splits, trials, lengths, seed, _arrays)
    for fold, number, arrays in experiment.run(lambda *pair: pair in missing, _TRIALS_PER_TASK):
        with atomic_write(path(fold, number)) as stream:
            np.savez_compressed(stream, **cast(dict[str, Any], arrays))

    results, shares, ranks, skipped = [], [], dict[str, Array](), []
    for number, trial in enumerate(trials):
        saved = []
        for fold in range(len(splits)):
            with np.load(path(fold, number)) as file:
                saved.append(dict(file))
        if not all(saved):
            skipped.append(" ".join(map(str, trial.tags.values())))
            continue
        named = trial._replace(
            tags={"method": None, "parameter": None, "value": np.nan} | trial.tags
        )
        for fold, arrays in enumerate(saved):
            metrics = pd.DataFrame(arrays["metrics"], pd.Index(lengths, name="n"), list(METRICS))
            results.append(tagged(metrics, named, fold))
        share = np.mean([arrays["shares"] for arrays in saved], axis=0)
        curve = {"rank": np.arange(_TOP_RANKS) + 1, "share": share, "cumulative": share.cumsum()}
        shares.append(pd.DataFrame(named.tags | curve))
        if "parameter" not in trial.tags:
            ranks[trial.tags["method"]] = np.hstack([arrays["ranks"] for arrays in saved])
    return Outcomes(
        pd.concat(results, ignore_index=True), pd.concat(shares, ignore_index=True), ranks, skipped
    )
