"""Groups of users or items, and the metrics within them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simnet._typing import Array
from simnet.errors import InputError, ParameterError, check_choice, check_count
from simnet.evaluation.metrics import Metric
from simnet.evaluation.outcome import Outcome
from simnet.interactions.attributes import attribute_kind
from simnet.interactions.data import Interactions
from simnet.interactions.ids import find

# An attribute of numbers or dates with more distinct values than this is cut into bands.
_MOST_VALUES = 25
_DEFAULT_BINS = 5
_MISSING = "(missing)"


class Groups(NamedTuple):
    """Memberships, as a user may be in several groups: the user's position, and the group's."""

    users: Array
    codes: Array
    names: pd.Index

    def sums(self, user_values: Array) -> Array:
        """Each group's sum of its users' values."""
        return np.bincount(self.codes, user_values[self.users], len(self.names))

    def metric(self, metric: Metric, outcome: Outcome) -> Array:
        """A metric of users, their test links or their lists, within each group."""
        if metric.average == "median":
            values = pd.Series(metric.values(outcome).ravel(), outcome.users_of(metric.over))
            rows = values.to_frame("value").join(pd.Series(self.codes, self.users, name="group"))
            medians = rows.groupby("group")["value"].median()
            return np.asarray(medians.reindex(range(len(self.names))))
        totals, counts = map(self.sums, metric.user_totals(outcome))
        if metric.average == "sum":
            return totals
        return np.asarray(totals / np.where(counts > 0, counts, np.nan))


def degree_bands(degrees: Array) -> pd.Categorical:
    """Bands 0, 1, 2-3, 4-7, 8-15 and so on, less those that are empty."""
    bands, codes = np.unique(np.frexp(degrees)[1], return_inverse=True)
    names = [
        f"{2 ** (band - 1)}-{2**band - 1}" if band > 1 else str(band) for band in bands.tolist()
    ]
    return pd.Categorical.from_codes(codes, names, ordered=True)


def _has_order(values: pd.Series) -> bool:
    return values.dtype.kind in "iufM"


def _bound_text(value: Any) -> str:
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def _bands(values: pd.Series, bins: int | Iterable[Any]) -> tuple[Array, list[str]]:
    """Each value's band, and the bands' names, which give their lowest and highest value."""
    if not _has_order(values):
        raise ParameterError("Only an attribute of numbers or dates can be cut into bins.")
    if isinstance(bins, Iterable):
        starts = list(bins)
    else:
        shares = np.linspace(0, 1, check_count("bins", bins) + 1)[1:-1]
        starts = values.quantile(shares, interpolation="higher").tolist()
    band = np.zeros(len(values), np.int64)
    try:
        for start in starts:
            band += (values >= start).to_numpy(bool)
    except TypeError:
        raise ParameterError(f"The bins must be values like the attribute's; got {bins}.") from None
    spans = values.groupby(band).agg(["min", "max"])
    bounds = zip(spans["min"].tolist(), spans["max"].tolist(), strict=True)
    names = [" to ".join(map(_bound_text, dict.fromkeys(pair))) for pair in bounds]
    return spans.index.get_indexer(band), names


def attribute_values(attribute: object, data: Interactions) -> pd.Series:
    """The values by user id that an attribute's name, a Series or a dict stands for."""
    if isinstance(attribute, pd.Series | Mapping):
        return pd.Series(attribute)
    table = data.user_attributes
    if table is None or not isinstance(attribute, str):
        raise ParameterError(
            "Give the values by user id, as a Series or a dict, or the name of an attribute that "
            "was added by data.with_attributes(users=...) before the split."
        )
    check_choice("user attribute", attribute, table.columns)
    if attribute_kind(table[attribute]) == "vector":
        raise ParameterError(f"The attribute {attribute!r} holds vectors, which make no groups.")
    return table[attribute]


def attribute_groups(
    attribute: pd.Series, users: pd.Index, bins: int | Iterable[Any] | None
) -> Groups:
    """The groups that values by user id make. Users with no value are a last group."""
    positions = find(users, attribute.index)
    if (positions < 0).all():
        raise InputError("No id of the attribute is a user's. Index it by the users' ids.")
    values = attribute.set_axis(positions)[positions >= 0].dropna()
    if not values.index.is_unique:
        raise InputError("The attribute has two values for one user. Give a list as one value.")
    if values.dtype == object:
        values = values.explode().dropna().infer_objects()
    if bins is None and _has_order(values) and values.nunique() > _MOST_VALUES:
        bins = _DEFAULT_BINS
    codes, found = values.factorize(sort=True) if bins is None else _bands(values, bins)
    names = list(found)
    missing = np.setdiff1d(np.arange(len(users)), values.index)
    members = pd.DataFrame(
        {
            "user": np.append(values.index, missing),
            "code": np.append(codes, np.full(len(missing), len(names))),
        }
    ).drop_duplicates()
    if len(missing):
        names.append(_MISSING)
    return Groups(members["user"].to_numpy(), members["code"].to_numpy(), pd.Index(names))
