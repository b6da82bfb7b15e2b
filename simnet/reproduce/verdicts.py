"""Whether a paper's claim holds on the data at hand."""

from __future__ import annotations

import math

import numpy as np
import pandas as pd

_LEVEL = 0.05


def with_verdicts(tests: pd.DataFrame) -> pd.DataFrame:
    """The table of `rank_sum_test`, with a ``verdict`` on each row."""
    gain = tests["mean"] - tests["versus_mean"]
    is_ahead = gain.where(tests["better"] == "higher", -gain) > 0
    verdicts = np.select([~is_ahead, tests["p_value"] < _LEVEL], ["fails", "holds"], "unclear")
    return tests.assign(verdict=verdicts)


def verdict_rule(samples: int, unit: str) -> str:
    """How verdicts are reached, for so many folds or splits."""
    rule = (
        f"Each claim is tested by the exact one-sided rank-sum test over the {unit}, with no "
        "correction for many tests. It fails if the mean is no better, holds if the mean is better "
        f"with p < {_LEVEL}, and is otherwise unclear."
    )
    lowest = 1 / math.comb(2 * samples, samples)
    if lowest < _LEVEL:
        return rule
    return (
        f"{rule}\nThis run is too small to confirm any claim: with {samples} {unit}, p cannot be "
        f"under {lowest:.2g}. It takes 4 or more."
    )
