"""The attributes that a caller names as features, in a form to compute on."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import scipy.sparse as sp

from simnet._typing import Array
from simnet.errors import InputError, ParameterError, check_number
from simnet.interactions.attributes import attribute_kind
from simnet.interactions.data import Interactions, check_data
from simnet.interactions.ids import id_key

FeatureNames: TypeAlias = str | Iterable[str]
WeightedFeatures: TypeAlias = FeatureNames | Mapping[str, float]


class Feature(NamedTuple):
    """One attribute of every user, or of every item.

    Attributes
    ----------
    kind
        "category", "tags", "number", "date" or "vector".
    values
        For categories and tags, a sparse array with a 1 for each of the `labels` that a row has.
        For numbers, and dates in seconds, a float each, NaN if missing. For vectors, a row each,
        of zeros if missing.
    """

    name: str
    kind: str
    values: Any
    labels: pd.Index | None = None


def feature_names(features: FeatureNames) -> list[str]:
    """The distinct names in a list, or in one text with commas between them."""
    if isinstance(features, str):
        features = [name.strip() for name in features.split(",") if name.strip()]
    is_table = isinstance(features, pd.DataFrame | Mapping)
    names = list(features) if isinstance(features, Iterable) and not is_table else []
    if not names or not all(isinstance(name, str) for name in names):
        shown = f"a {type(features).__name__}" if is_table else repr(features)
        raise ParameterError(
            f"features must name attributes, such as ['genres', 'tags']; got {shown}. Add the "
            "values themselves to the data, by with_attributes."
        )
    return list(dict.fromkeys(map(str, names)))


def feature_shares(features: WeightedFeatures) -> dict[str, float]:
    """Each feature's share of a similarity. They are equal unless a mapping gives weights."""
    if not isinstance(features, Mapping):
        features = dict.fromkeys(feature_names(features), 1)
    weights = {
        name: check_number(f"The weight of {name!r}", features[name], above=0)
        for name in feature_names(list(features))
    }
    return {name: weight / sum(weights.values()) for name, weight in weights.items()}


def attribute_tables(data: Interactions) -> dict[str, pd.DataFrame]:
    """The data's attributes under "user" and "item", for each side that has some."""
    tables = {"user": check_data(data).user_attributes, "item": data.item_attributes}
    return {side: table for side, table in tables.items() if table is not None and table.shape[1]}


def read_features(
    data: Interactions, names: Iterable[str], sides: Iterable[str] = ("user", "item")
) -> dict[str, list[Feature]]:
    """The named attributes of each of the `sides`. A name that none of them has is an error."""
    tables = attribute_tables(data)
    found: dict[str, list[Feature]] = {side: [] for side in sides}
    for name in names:
        owners = [side for side in found if side in tables and name in tables[side]]
        if not owners:
            raise _unknown_name(name, " or ".join(found), tables)
        owners = [side for side in owners if _has_a_value(tables[side][name])]
        if not owners:
            raise InputError(f"The attribute {name!r} has no value in this data.")
        for side in owners:
            found[side].append(_as_feature(name, tables[side][name]))
    return found


def _has_a_value(column: pd.Series) -> bool:
    if column.dtype.kind == "f":
        return bool(np.isfinite(column).any())
    return any(np.size(value) for value in column.dropna())


def _unknown_name(name: str, wanted: str, tables: dict[str, pd.DataFrame]) -> ParameterError:
    known = [f"The {side}s have: {', '.join(table.columns)}." for side, table in tables.items()]
    advice = " ".join(known) or "The data has none: add them by with_attributes."
    return ParameterError(f"Unknown {wanted} attribute {name!r}. {advice}")


def _as_feature(name: str, column: pd.Series) -> Feature:
    kind = attribute_kind(column)
    if kind in ("number", "date"):
        return Feature(name, kind, _numbers(column, kind))
    if kind == "vector":
        return Feature(name, kind, _vectors(column, len(column.dropna().iloc[0])))
    rows, codes, texts = _label_entries(column)
    labels = pd.Index(sorted(set(texts)), dtype=object)
    marks = _marks(rows, labels.get_indexer(texts)[codes], (len(column), len(labels)))
    return Feature(name, kind, marks, labels)


def newcomer_values(feature: Feature, value: Any) -> Any:
    """One more value of a feature, in the form of its `values`. Unknown labels are left out."""
    if feature.kind == "tags" and isinstance(value, str):
        value = [tag.strip() for tag in value.split("|")]
    column = pd.Series([value], dtype=object)
    if feature.labels is not None:
        rows, codes, texts = _label_entries(column)
        columns = feature.labels.get_indexer(texts)[codes]
        return _marks(rows[columns >= 0], columns[columns >= 0], (1, len(feature.labels)))
    wanted = f"a {feature.kind}"
    try:
        if feature.kind != "vector":
            return _numbers(column, feature.kind)
        wanted += f" of {feature.values.shape[1]} numbers"
        return _vectors(column, feature.values.shape[1])
    except (TypeError, ValueError):
        raise ParameterError(f"{feature.name!r} must be {wanted}; got {value!r}.") from None


def _numbers(column: pd.Series, kind: str) -> Array:
    if kind == "date":
        since = pd.to_datetime(column, utc=True) - pd.Timestamp(0, unit="s", tz="UTC")
        column = since.dt.total_seconds()
    numbers = column.to_numpy(np.float64, na_value=np.nan)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _vectors(column: pd.Series, width: int) -> Array:
    vectors = np.zeros((len(column), width))
    present = column.notna().to_numpy()
    vectors[present] = np.array(column[present].tolist()).reshape(present.sum(), width)
    vectors[~np.isfinite(vectors).all(axis=1)] = 0
    return vectors


def _label_entries(column: pd.Series) -> tuple[Array, Array, list[str]]:
    """The row of each category or tag, its position among the distinct ones, and their text."""
    entries = column.astype(object).reset_index(drop=True).explode().dropna()
    codes, distinct = pd.factorize(entries)
    return entries.index.to_numpy(), codes, [id_key(label) for label in distinct]


def _marks(rows: Array, columns: Array, shape: tuple[int, int]) -> sp.csr_array:
    marks = sp.csr_array((np.ones(len(rows)), (rows, columns)), shape)
    marks.data[:] = 1  # repeats were added up
    return marks


def unit_rows(vectors: Array) -> Array:
    """Each row scaled to length 1. A row of zeros stays."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1))
