"""What the browser gets is a few named parts: dicts of JSON values and of arrays as bytes."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np

Part: TypeAlias = dict[str, Any]


def packed(values: Any, dtype: str) -> Part:
    """An array as ``unpack`` in parts.js reads it. `dtype` is "f4", "f8", "i4" or "u2"."""
    return {"dtype": dtype, "bytes": np.ascontiguousarray(values, f"<{dtype}").tobytes()}


def packed_counts(values: Any) -> Part:
    """Whole numbers, in two bytes each if that is enough."""
    values = np.asarray(values)
    is_small = not values.size or (values.min() >= 0 and values.max() < 2**16)
    return packed(values, "u2" if is_small else "i4")


def rounded(value: float) -> float:
    """A number with the three digits that are shown of it."""
    return float(f"{value:.3g}")
