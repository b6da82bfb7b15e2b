"""Run an experiment so that what is finished survives an interruption."""

from __future__ import annotations

import hashlib
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from simnet import __version__
from simnet._runtime.blocks import note_stream
from simnet._runtime.files import atomic_write
from simnet._typing import Array
from simnet.errors import NoEdgeError
from simnet.evaluation.assessment import Assessment, link_ranks
from simnet.evaluation.metrics import METRICS
from simnet.evaluation.trials import Experiment, Trial, tagged
from simnet.interactions.data import Interactions
from simnet.recommenders.fitted import Training
from simnet.splits import Split

_TRIALS_PER_TASK = 6
_TOP_RANKS = 100


class Outcomes(NamedTuple):
    """Tables by trial and fold, the ranks of unswept trials, and trials that left no edge."""

    results: pd.DataFrame
    rank_shares: pd.DataFrame
    ranks: dict[str, Array]
    without_edges: list[str]


@dataclass
class _Forgiving(Experiment[dict[str, Array]]):
    """The paper's thresholds may leave no edge on other data, which must not end the run."""

    def _attempt(self, trial: Trial, training: Training, test: Interactions) -> dict[str, Array]:
        try:
            arrays = super()._attempt(trial, training, test)
        except NoEdgeError:
            return {}
        if "parameter" in trial.tags:
            del arrays["ranks"]  # only Table 1 needs them, and they are nearly all of the size
        return arrays


def _arrays(assessment: Assessment) -> dict[str, Array]:
    return {
        "metrics": assessment.metrics().to_numpy(),
        "shares": assessment.rank_shares(_TOP_RANKS)["share"].to_numpy(),
        "ranks": link_ranks(assessment).astype(np.float64),
    }


def fingerprint(*parts: Interactions) -> str:
    """A digest of the links, which are all that the papers' methods see."""
    digest = hashlib.sha256()
    for part in parts:
        links = part.links.rows
        for array in (np.array(part.shape, np.int64), links.indptr, links.indices):
            digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _loaded(path: Path) -> dict[str, Array] | None:
    """The arrays of a finished trial. None if the file is missing or damaged."""
    try:
        with np.load(path) as file:
            return dict(file)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        return None


def _outcomes(
    trials: Sequence[Trial], finished: list[list[dict[str, Array]]], lengths: list[int]
) -> Outcomes:
    """The tables, from the arrays of each trial in each fold."""
    results = []
    shares = []
    ranks = {}
    without_edges = []
    for trial, folds in zip(trials, finished, strict=True):
        if not all(folds):
            without_edges.append(" ".join(map(str, trial.tags.values())))
            continue
        tags = {"method": None, "parameter": None, "value": np.nan} | trial.tags
        for fold, arrays in enumerate(folds):
            metrics = pd.DataFrame(arrays["metrics"], pd.Index(lengths, name="n"), list(METRICS))
            results.append(tagged(metrics, Trial(tags, trial.model), fold))
        share = np.mean([arrays["shares"] for arrays in folds], axis=0)
        curve = {"rank": np.arange(_TOP_RANKS) + 1, "share": share, "cumulative": share.cumsum()}
        shares.append(pd.DataFrame(tags | curve))
        if "parameter" not in trial.tags:
            ranks[trial.tags["method"]] = np.hstack([arrays["ranks"] for arrays in folds])
    return Outcomes(
        results=pd.concat(results, ignore_index=True),
        rank_shares=pd.concat(shares, ignore_index=True),
        ranks=ranks,
        without_edges=without_edges,
    )


def run_resumably(
    splits: Sequence[Split], trials: Sequence[Trial], lengths: list[int], seed: int, folder: Path
) -> Outcomes:
    """Each finished trial of each fold is a file in `folder`, named by all that it depends on."""
    fingerprints = [fingerprint(*split) for split in splits]

    def path(fold: int, number: int) -> Path:
        trial = trials[number]
        key = (__version__, fingerprints[fold], trial.tags, trial.model, lengths, seed, [*METRICS])
        return folder / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}.npz"

    runs = [(fold, number) for number in range(len(trials)) for fold in range(len(splits))]
    saved = {run: _loaded(path(*run)) for run in runs}
    done = {run: arrays for run, arrays in saved.items() if arrays is not None}
    if done:
        print(f"Resuming: {len(done):,} of {len(runs):,} runs are done.", file=note_stream())
    experiment = _Forgiving(splits, trials, lengths, seed, list(METRICS.values()), _arrays)
    for fold, number, arrays in experiment.run(lambda *run: run not in done, _TRIALS_PER_TASK):
        with atomic_write(path(fold, number)) as stream:
            np.savez_compressed(stream, **cast(dict[str, Any], arrays))
        done[fold, number] = arrays
    finished = [[done[fold, at] for fold in range(len(splits))] for at in range(len(trials))]
    return _outcomes(trials, finished, lengths)
