"""Users' words in figures: they stay text, and they fit their room."""

from __future__ import annotations

import unicodedata
from typing import Any

from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from simnet.analysis.words import cut_at_word, text_width
from simnet.export.attributes import xml_text
from simnet.plot.fonts import drawable, families_for

# Marks that steer the direction or the form of other characters. Few fonts list them.
_UNSEEN = dict.fromkeys([0x200B, 0x200E, 0x200F, 0xFE0E, 0xFE0F, 0xFEFF])
_MOST_MEASURED = 400


def verbatim(text: str = "") -> dict[str, Any]:
    """Matplotlib's text options for `text`: no ``$`` maths, and fonts for its scripts."""
    return {"parse_math": False, "usetex": False, "family": families_for(text)}


def shortened(value: object, most: int) -> str:
    """`value` on one line of about `most` Latin letters, in characters that can be drawn.

    Words are kept whole. One long word, as an id may be, loses its middle.
    """
    text = unicodedata.normalize("NFC", xml_text(str(value))).translate(_UNSEEN)
    text = " ".join(text.split())
    if text.isascii() and " " not in text and len(text) > most:
        tail = most // 3
        return f"{text[: most - tail - 1]}…{text[len(text) - tail :]}"
    return drawable(cut_at_word(text, most))


def on_two_lines(text: str, width: int) -> str:
    """`text` broken at the space nearest its middle, if it is over `width` Latin letters."""
    spaces = [at for at, character in enumerate(text) if character == " "]
    if text_width(text) <= width or not spaces:
        return text
    middle = min(spaces, key=lambda at: abs(2 * at - len(text)))
    return f"{text[:middle]}\n{text[middle + 1 :]}"


def write(ax: Axes, x: float, y: float, text: str, **style: Any) -> Text:
    """``ax.text`` for words that came through `shortened`."""
    return ax.text(x, y, text, **verbatim(text), **style)


def set_title(ax: Axes, text: str) -> None:
    ax.set_title(text, size=11, **verbatim(text))


def width_in_points(text: str, size: float) -> float:
    """How wide one line is in a font of this size."""
    font = FontProperties(family=families_for(text), size=size)
    # On screen, letters snap to whole pixels, which can widen a line.
    return 1.05 * float(text_to_path.get_text_width_height_descent(text, font, ismath=False)[0])


def _excess(text: str, points: float, size: float) -> float:
    """How many times too wide `text` is. Measuring is slow, so what surely fits gets 0."""
    if text_width(text) * size <= points:
        return 0
    return width_in_points(text, size) / max(points, 1)


def fitted(value: object, points: float, size: float) -> str:
    """As many words of `value` as fit on a line of this width."""
    most = min(int(3 * points / size), _MOST_MEASURED)
    text = shortened(value, max(most, 4))
    while most > 4 and (excess := _excess(text, points, size)) > 1:
        most = min(most - 1, int(text_width(text) / excess) + 1)
        text = shortened(value, max(most, 4))
    return text


def wrapped(value: object, points: float, size: float, most_lines: int) -> str:
    """`value` on up to `most_lines` lines of this width, broken between words where it has any."""
    rest = shortened(value, _MOST_MEASURED)
    lines: list[str] = []
    while len(lines) < most_lines - 1 and (excess := _excess(rest, points, size)) > 1:
        count = max(int(len(rest) / excess), 1)
        while count > 1 and _excess(rest[:count], points, size) > 1:
            count -= 1
        last_space = rest.rfind(" ", 0, count + 1)
        end = last_space if last_space > 0 else count
        lines.append(rest[:end])
        rest = rest[end:].lstrip()
    return "\n".join([*lines, fitted(rest, points, size)])
