"""Tables for a paper."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from simnet.errors import check_choice, check_count
from simnet.evaluation.choosing import ROW_NAMES, metrics_in, title_of
from simnet.evaluation.metrics import METRICS, Metric
from simnet.export.frames import flat, shown
from simnet.recommenders.methods import METHODS

_COMMANDS = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # Only the typewriter font has a straight quote in every font encoding.
    '"': r"{\ttfamily\char34}",
    "±": r"$\pm$",
}
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
# TeX would set each of these pairs as one other character, such as a dash.
_LIGATURES = re.compile(r"(?<=-)(?=-)|(?<=')(?=')|(?<=,)(?=,)|(?<=[`!?])(?=`)")
_POWER_OF_TEN = re.compile(r"(\d\.\d)e([-+]\d+)")
_COLUMNS_OF_METHODS = ("method", "versus")
# These columns of `compare` would run off the page.
_SENTENCES = ("tested", "meaning")
# The names in the Series of `evaluate` become the column "index".
_COLUMNS_OF_METRICS = ("metric", "index")


def _escaped(text: str) -> str:
    """LaTeX that prints `text` as it is."""
    text = "".join(_COMMANDS.get(character, character) for character in _CONTROLS.sub(" ", text))
    return _LIGATURES.sub("{}", text)


def _number(text: str) -> str:
    """LaTeX for a cell of numbers, with real signs."""
    text = _POWER_OF_TEN.sub(lambda found: rf"{found[1]}$\times 10^{{{int(found[2])}}}$", text)
    text = re.sub(r"(?<!\{)-", "$-$", text)
    return text.replace("inf", r"$\infty$").replace("±", _COMMANDS["±"]).replace("$$", "")


def _row(cells: list[str]) -> str:
    line = " & ".join(cells)
    # The command that ends the line before would take "[" or "*" for an argument of its own.
    guard = "{}" if line.lstrip().startswith(("[", "*")) else ""
    return rf"{guard}{line} \\"


def _known_metrics(table: pd.DataFrame) -> list[Metric]:
    return [metric for metric in metrics_in(table) if metric.better is not None]


def _chosen_columns(table: pd.DataFrame, columns: Iterable[str] | None) -> list[Any]:
    """The columns to show. Metrics alone get those that tell the rows apart in front."""
    if columns is None:
        # These would only repeat what the headings say.
        in_headings = {"n": any(metric.is_of_lists for metric in _known_metrics(table))}
        in_headings["parameter"] = "value" in table
        kept = [name for name in table if not in_headings.get(name) or table[name].nunique() != 1]
        return [name for name in kept if "versus" not in table or name not in _SENTENCES]
    chosen = list(dict.fromkeys([columns] if isinstance(columns, str) else columns))
    for name in chosen:
        check_choice("column", name, table.columns)
    if any(name in ROW_NAMES or table[name].dtype.kind not in "iuf" for name in chosen):
        return chosen
    present = [name for name in ROW_NAMES if name in table]
    return [name for name in present if name == "method" or table[name].nunique() > 1] + chosen


def _headings(table: pd.DataFrame, shown_columns: list[Any]) -> dict[Any, str]:
    """A readable name for each column. What all rows share moves up into the headings."""

    def shared(name: str) -> Any:
        is_shared = name in table and name not in shown_columns and table[name].nunique() == 1
        return table[name].dropna().iloc[0] if is_shared else None

    headings = {name: name if name in METHODS else title_of(str(name)) for name in shown_columns}
    headings["index"] = ""
    for metric in _known_metrics(table):
        headings[metric.name] = metric.title_at(shared("n"))
    if "value" in headings and shared("parameter") is not None:
        headings["value"] = title_of(str(shared("parameter")))
    return headings


def _best_rows(table: pd.DataFrame, better: str, means: pd.Series) -> pd.Series:
    """Which rows have the best of `means`, as printed, among those of their ``n`` and fold."""
    groups = [table[key] for key in ("n", "fold", "source") if key in table]
    printed = pd.to_numeric(means, errors="coerce")
    rivals = printed.groupby(groups or [pd.Series(0, table.index)], dropna=False)
    best = rivals.transform("max" if better == "higher" else "min")
    return (printed == best) & (rivals.transform("count") > 1)


def _cells(table: pd.DataFrame, name: Any, texts: pd.Series, better: str | None) -> list[str]:
    """The LaTeX of one column. The best means are bold if it is known which way is `better`."""
    if table[name].dtype.kind not in "iuf":
        return [_escaped(text) for text in texts]
    means = texts.map(lambda text: text.partition(" ")[0])
    is_best = _best_rows(table, better, means) if better else [False] * len(texts)
    return [
        rf"\textbf{{{_number(mean)}}}{_number(text.removeprefix(mean))}" if best else _number(text)
        for text, mean, best in zip(texts, means, is_best, strict=True)
    ]


def to_latex(
    table: pd.DataFrame | pd.Series,
    digits: int = 4,
    *,
    columns: Iterable[str] | None = None,
    names: Mapping[str, str] | None = None,
    decimals: int | None = None,
    bold: bool = True,
    better: Mapping[str, str] | None = None,
) -> str:
    r"""A table for a paper, as a ``tabular`` for the LaTeX package ``booktabs``.

    A column ``x_std`` joins ``x`` as "mean ± deviation", and ``x_low`` and ``x_high`` join it as
    "mean [low, high]". All text is escaped, so that it prints as it is.

    Parameters
    ----------
    table : DataFrame or Series
        Any table, such as that of `summarize`, `confidence_intervals` or `compare`.
    digits : int, default 4
        Each column has even decimals: so many for values under 1, and one fewer for each whole
        digit. A value that would pass for 0 gets a power of ten.
    columns : list of str, optional
        The columns to show, in order. If they are only metrics, ``method`` and whatever else
        tells the rows apart come first. By default all, but for the sentences of `compare`.
    names : dict, optional
        What to print for the names of columns, methods and metrics. Metrics have readable names
        by default.
    decimals : int, optional
        The same number of decimals in every column, in place of `digits`.
    bold : bool, default True
        Whether the best value of each metric is bold, among the rows of one list length. So are
        those that print the same. Bold is no test of significance.
    better : dict, optional
        "higher" or "lower", for any further columns whose best value should be bold.

    Returns
    -------
    str

    Examples
    --------
    >>> import pandas as pd
    >>> import simnet as sn
    >>> table = pd.DataFrame({"method": ["rwnn", "svd"], "n": 20, "ndcg": [0.3512, 0.34]})
    >>> print(sn.to_latex(table, columns=["ndcg"], names={"rwnn": "Walk"}, decimals=3))
    \begin{tabular}{lr}
    \toprule
    Method & nDCG@20 \\
    \midrule
    Walk & \textbf{0.351} \\
    svd & 0.340 \\
    \bottomrule
    \end{tabular}
    """
    digits = check_count("digits", digits)
    decimals = None if decimals is None else check_count("decimals", decimals, 0)
    table = flat(table).reset_index(drop=True)
    names = dict(names or {})
    # In a table of pairs, the rows are not each other's rivals.
    metrics = [] if "versus" in table else _known_metrics(table)
    directions: dict[Any, str | None] = {metric.name: metric.better for metric in metrics}
    for name, direction in (better or {}).items():
        check_choice("column", name, table.columns)
        check_choice("value of better", direction, ("higher", "lower"))
        directions[name] = direction

    texts = shown(table, digits, decimals)
    chosen = [name for name in _chosen_columns(table, columns) if name in texts]
    headings = _headings(table, chosen) | names
    titles = {name: metric.title for name, metric in METRICS.items()}
    body = []
    for name in chosen:
        renamed = titles | names if name in _COLUMNS_OF_METRICS else names
        if name in _COLUMNS_OF_METRICS or name in _COLUMNS_OF_METHODS:
            texts[name] = [str(renamed.get(text, text)) for text in texts[name]]
        body.append(_cells(table, name, texts[name], directions.get(name) if bold else None))
    alignment = "".join("r" if table[name].dtype.kind in "iuf" else "l" for name in chosen)
    lines = [
        rf"\begin{{tabular}}{{{alignment or 'l'}}}",
        r"\toprule",
        _row([_escaped(str(headings[name])) for name in chosen]),
        r"\midrule",
        *(_row(list(cells)) for cells in zip(*body, strict=True)),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"
