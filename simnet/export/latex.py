"""Tables for a paper."""

from __future__ import annotations

import re

import pandas as pd

from simnet.errors import check_count
from simnet.export.frames import flat, shown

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


def to_latex(table: pd.DataFrame | pd.Series, digits: int = 4) -> str:
    """A ``booktabs`` table. A column ``x_std`` joins ``x`` as "mean ± deviation"."""
    table = flat(table)
    texts = shown(table, check_count("digits", digits))
    numeric = [table[name].dtype.kind in "iuf" for name in texts]
    body = [
        [
            _number(cell) if number else _escaped(cell)
            for cell, number in zip(row, numeric, strict=True)
        ]
        for row in texts.to_numpy()
    ]
    alignment = "".join("r" if number else "l" for number in numeric) or "l"
    lines = [
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        _row([_escaped(str(name)) for name in texts]),
        r"\midrule",
        *map(_row, body),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"
