"""What every table format needs: plain columns, and cells as people read them."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from simnet.errors import InputError
from simnet.export.attributes import json_text

_COLLECTIONS = (list, dict, set, frozenset, np.ndarray)


def _distinct_names(table: pd.DataFrame) -> pd.DataFrame:
    """The table with one level of column names, and ``_`` after a name that is used again."""
    if table.columns.nlevels == 1 and table.columns.is_unique:
        return table
    names: list[Any] = []
    for name in table.columns:
        if table.columns.nlevels > 1:
            name = " ".join(str(level) for level in name if level != "")
        while name in names:
            name = f"{name}_"
        names.append(name)
    return table.set_axis(names, axis="columns")


def flat(table: pd.DataFrame | pd.Series) -> pd.DataFrame:
    """The table with its index as columns, unless that is unnamed row numbers."""
    if not isinstance(table, pd.DataFrame | pd.Series):
        raise InputError(f"Expected a DataFrame or a Series, got {type(table).__name__}.")
    numbered = table.index.names == [None] and table.index.dtype.kind == "i"
    if isinstance(table, pd.Series):
        table = table.to_frame(table.name or "value")
        numbered = False
    table = _distinct_names(table)
    if numbered:
        return table
    names = []
    for name in table.index.names:
        while name is not None and name in table.columns:
            name = f"{name}_"
        names.append(name)
    return table.rename_axis(index=names).reset_index()


def lists_as_text(table: pd.DataFrame) -> pd.DataFrame:
    """The table with JSON in place of each list, set or dict."""
    table = table.copy(deep=False)
    for name in table.columns[table.dtypes == np.dtype(object)]:
        cells = table[name].tolist()
        if any(issubclass(kind, _COLLECTIONS) for kind in set(map(type, cells))):
            cells = [json_text(cell) if isinstance(cell, _COLLECTIONS) else cell for cell in cells]
            table[name] = pd.Series(cells, table.index, object)
    return table


def is_missing(cell: Any) -> bool:
    """Whether a cell is None, NaN or one of pandas' own blanks."""
    return pd.isna(cell) is True or pd.isna(cell) is np.True_


def even_decimals(values: pd.Series, digits: int, *, trim: bool = True) -> int:
    """The number of decimals for a column: `digits` under 1, and one fewer for each whole digit.

    A column of small numbers gets more. With `trim`, one of round numbers, such as settings, gets
    no more than it needs.
    """
    sizes = np.abs(values.to_numpy(np.float64, na_value=np.nan))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    if not len(sizes):
        return 0 if trim else digits
    whole_digits = max(int(np.floor(np.log10(sizes.min()))) + 1, 0)
    leading_zeros = -int(np.floor(np.log10(sizes.max()))) - 1
    decimals = max(digits - whole_digits + max(leading_zeros - 1, 0), 0)
    if decimals > 2 * digits:  # so small that powers of ten read better
        return digits
    exact = (at for at in range(decimals) if (np.round(sizes, at) == sizes).all())
    return next(exact, decimals) if trim else decimals


def number_text(value: float, decimals: int) -> str:
    """A number to so many decimals, or with a power of ten if it would pass for 0 or is huge."""
    text = f"{value:.{decimals}f}"
    hidden = value != 0 and float(text) == 0
    return f"{value:.1e}" if hidden or 1e16 <= abs(value) < np.inf else text


def cell_text(cell: Any, decimals: int | None = None, digits: int = 4) -> str:
    """A cell as text. A float gets its column's `decimals`, or else `digits` significant ones."""
    if isinstance(cell, str):
        return cell
    if is_missing(cell):
        return ""
    if not isinstance(cell, float | np.floating):
        return str(cell)
    if decimals is not None:
        return number_text(float(cell), decimals)
    return f"{cell:.0f}" if 10**digits <= abs(float(cell)) < 1e16 else f"{cell:.{digits}g}"


def shown(
    table: pd.DataFrame, digits: int = 4, decimals: int | None = None, *, even: bool = True
) -> pd.DataFrame:
    """The table as text: with `decimals`, else `even` ones down each column, else `digits` digits.

    A column ``x_std`` joins ``x`` as "mean ± deviation", and ``x_low`` and ``x_high`` join it as
    "mean [low, high]".
    """
    table = lists_as_text(table)
    texts = {}
    joined: set[str] = set()
    for name, column in table.items():
        forms = {(f"{name}_std",): " ± {}", (f"{name}_low", f"{name}_high"): " [{}, {}]"}
        forms = {names: form for names, form in forms.items() if _are_floats(table, (name, *names))}
        places = decimals if column.dtype.kind == "f" else None
        if even and decimals is None and column.dtype.kind == "f":
            places = even_decimals(column, digits, trim=not forms)
        cells = [cell_text(cell, places, digits) for cell in column.tolist()]
        for names, form in forms.items():
            joined.update(names)
            rough = f".{digits if len(names) > 1 else 2}g"
            style = rough if places is None else f".{places}f"
            for row, values in enumerate(table[list(names)].to_numpy(float, na_value=np.nan)):
                if cells[row] and not np.isnan(values).any():
                    cells[row] += form.format(*(format(value, style) for value in values))
        texts[name] = cells
    kept = {name: cells for name, cells in texts.items() if name not in joined}
    return pd.DataFrame(kept, table.index, dtype=object)


def _are_floats(table: pd.DataFrame, names: tuple[Any, ...]) -> bool:
    return all(name in table and table[name].dtype.kind == "f" for name in names)
