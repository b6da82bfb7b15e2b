"""Finding installed fonts that have the glyphs of users' words."""

from __future__ import annotations

import warnings
from contextlib import suppress
from functools import cache

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.font_manager import FontEntry, FontProperties, fontManager

from simnet.errors import SimnetWarning

_NO_GLYPH = "□"
# Tried first: each is plain, and covers a whole script. Any other font may serve after them.
_PREFERRED = (
    *("DejaVu Sans", "Noto Sans CJK JP", "Noto Sans CJK SC", "Noto Sans", "Hiragino Sans"),
    *("PingFang SC", "Microsoft YaHei", "Yu Gothic", "Malgun Gothic", "Nirmala UI"),
)
# These answer for every character, but with a placeholder.
_PLACEHOLDERS = ("lastresort", "adobeblank")


@cache
def _installed_fonts() -> dict[str, str]:
    """The plainest file of each family, the likeliest family first."""
    # Matplotlib keeps its list on disk, and misses the fonts installed since it was made.
    listed = {font.fname for font in fontManager.ttflist}
    for path in sorted(set(font_manager.findSystemFonts()) - listed):
        with suppress(OSError, RuntimeError, ValueError):  # such as a bitmap font
            fontManager.addfont(path)
    files: dict[str, str] = {}
    for font in sorted(fontManager.ttflist, key=_order_of_trial):
        if not font.name.lower().replace(" ", "").startswith(_PLACEHOLDERS):
            files.setdefault(font.name, font.fname)
    return files


def _order_of_trial(font: FontEntry) -> tuple[object, ...]:
    rank = _PREFERRED.index(font.name) if font.name in _PREFERRED else len(_PREFERRED)
    is_odd = font.style != "normal" or font.weight not in (400, "normal")
    return rank, is_odd, "Sans" not in font.name, font.name, font.fname


@cache
def _characters_in(path: str) -> frozenset[int]:
    try:
        return frozenset(font_manager.get_font(path).get_charmap())
    except (OSError, RuntimeError):  # listed, but since removed
        return frozenset()


def _search(text: str) -> tuple[list[str], set[int]]:
    """The families to draw `text` with, and the characters that no installed font has."""
    families = list(mpl.rcParams["font.family"])
    missing = {ord(character) for character in text if not character.isascii()}
    if missing:
        for family in families:
            missing -= _characters_in(fontManager.findfont(FontProperties(family=[family])))
    if missing:
        for family, path in _installed_fonts().items():
            found = missing & _characters_in(path)
            if found:
                families.append(family)
                missing -= found
            if not missing:
                break
    return families, missing


def families_for(text: str) -> list[str]:
    """The user's own font, followed by installed ones for the characters that it lacks."""
    return _search(text)[0]


@cache
def _warn_once() -> None:
    warnings.warn(
        f"No installed font has some characters of the labels, so they are drawn as {_NO_GLYPH}. "
        "Install a font for their script, such as one of Noto, and restart Python.",
        SimnetWarning,
        stacklevel=2,
    )


def drawable(text: str) -> str:
    """`text` with a box for each character that no font has. Matplotlib would warn of each."""
    _, missing = _search(text)
    if missing:
        _warn_once()
    return text.translate(dict.fromkeys(missing, _NO_GLYPH))
