"""Fitting users' words into little room."""

from __future__ import annotations

import unicodedata
from itertools import accumulate


def _width_of(character: str) -> int:
    if unicodedata.combining(character):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


def text_width(text: str) -> int:
    """About how many Latin letters wide `text` is."""
    return len(text) if text.isascii() else sum(map(_width_of, text))


def cut_at_word(text: str, width: int) -> str:
    """`text` within `width` Latin letters, ending in "…" after a whole word if it is longer.

    A first word that is too long by itself, as in scripts without spaces, is cut where it must.
    """
    if text_width(text) <= width:
        return text
    fitting = sum(reach < width for reach in accumulate(map(_width_of, text)))
    last_space = text.rfind(" ", 0, fitting + 1)
    kept = text[: last_space if last_space > 0 else fitting]
    return kept.rstrip(" ,;:-–&/(") + "…"
