"""The controls of the rule: which stops each slider has, and the source at each stop."""

from __future__ import annotations

from typing import Any

import numpy as np

from simnet.errors import ParameterError, check_choice
from simnet.explorer.data_source import DataSource, without_pruning
from simnet.explorer.source import FIRST_K, Source
from simnet.networks.similarities import SIMILARITIES

RULES = ("k", "threshold", "power")
_KS = (200, 100, 80, 60, 50, 40, 30, 25, 20, 15, 12, 10, 8, 6, 5, 4, 3, 2, 1)
_POWERS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20)
_THRESHOLD_STOPS = 20
_SAMPLED_ROWS = 128


def _sampled_candidates(source: Source) -> Any:
    rows = np.unique(np.linspace(0, len(source.ids) - 1, _SAMPLED_ROWS).astype(np.int64))
    candidates = source.candidates(rows).tocoo()
    candidates.data = candidates.data * (rows[candidates.row] != candidates.col)
    candidates.eliminate_zeros()
    return candidates


def _thresholds(source: Source) -> list[float]:
    """Thresholds that each remove about as many edges. What is high depends on the data."""
    similarities = _sampled_candidates(source).data
    if not len(similarities):
        return []
    places = np.quantile(similarities, np.linspace(0.03, 0.98, _THRESHOLD_STOPS))
    rounded = {float(f"{place:.3g}") for place in places}
    return sorted(value for value in rounded if value <= similarities.max())


def _usual_stops(source: Source, name: str) -> list[float]:
    if name == "threshold":
        return _thresholds(source)
    if name == "power":
        return list(_POWERS)
    if isinstance(source, DataSource):
        return [k for k in _KS if k < len(source.ids)]
    most = np.bincount(_sampled_candidates(source).row, minlength=1).max()
    return [k for k in _KS if k < most]


def stops(source: Source, name: str) -> list[float | None]:
    """A slider's values, from loose to tight. None leaves a graph or a model as it is."""
    values = set(_usual_stops(source, name))
    if name in source.rule:
        values.add(source.rule[name])
    ordered = sorted(values, reverse=name == "k")
    return [*ordered] if isinstance(source, DataSource) else [None, *ordered]


def slider_name(source: Source, asked: object = None) -> str:
    """The setting that the slider shows at first. A power is the easiest to overlook."""
    if asked in ("threshold", "power"):
        return str(asked)
    names = [name for name in (*RULES[::-1], "fraction") if name in source.rule]
    return names[0] if names else "k"


def with_setting(source: Source, name: str, value: float | None) -> Source:
    """The source at one stop of a slider. Another slider's setting does not linger."""
    if value is None and isinstance(source, DataSource):
        usual = _usual_stops(source, name) or [0.0]
        value = {"k": FIRST_K, "power": 1}.get(name, usual[len(usual) // 2])
    if name == "k" and isinstance(value, float) and value.is_integer():
        value = int(value)
    kept = (
        source.rule if name in source.rule and value is not None else without_pruning(source.rule)
    )
    return source.under(kept if value is None else {**kept, name: value})


def with_similarity(source: Source, similarity: str) -> Source:
    """The source under another similarity, on whose scale the last threshold means nothing."""
    if not isinstance(source, DataSource):
        raise ParameterError("The similarity of a graph or a model is fixed. Explore its data.")
    check_choice("similarity", similarity, SIMILARITIES)
    if similarity == source.rule["similarity"]:
        return source
    rule = {name: value for name, value in source.rule.items() if name not in ("idf", "lam")}
    changed = source.under(rule | {"similarity": similarity})
    return with_setting(changed, "threshold", None) if "threshold" in rule else changed


def controls_part(source: Source, name: str) -> dict[str, Any]:
    """What the browser needs for the controls of the rule."""
    is_data = isinstance(source, DataSource)
    return {
        "title": source.title(),
        "rules": list(dict.fromkeys([*RULES, name])),
        "rule": name,
        "value": source.rule.get(name),
        "stops": stops(source, name) if name in RULES else [source.rule[name]],
        "similarity": source.measure,
        "similarities": list(dict.fromkeys([*SIMILARITIES, source.measure])) if is_data else [],
    }
