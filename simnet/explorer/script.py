"""The files of ``browser/`` as one script and one style sheet, which need no network."""

from __future__ import annotations

import re
from importlib.resources import files

_IMPORT = re.compile(r'^import \{[^}]*\} from "\./(.+)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export (?!default)", re.MULTILINE)


def _read(name: str) -> str:
    return files("simnet.explorer").joinpath("browser", name).read_text("utf-8")


def _in_order(name: str, found: dict[str, str]) -> dict[str, str]:
    """A module's text after that of every module that it imports."""
    if name not in found:
        text = _read(name)
        for imported in _IMPORT.findall(text):
            _in_order(imported, found)
        found[name] = text
    return found


def script(entry: str) -> str:
    """A module joined with all that it imports. No two of them may define the same name."""
    joined = "\n".join(_in_order(entry, {}).values())
    return _EXPORT.sub("", _IMPORT.sub("", joined))


def style() -> str:
    """The style sheet."""
    return _read("explorer.css")
