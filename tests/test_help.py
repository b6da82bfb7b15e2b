"""`help()` is of use on every public name. Pytest runs the docstrings' examples as doctests."""

import inspect
import re

import pytest

import simnet as sn

NAMESPACES = [sn.analysis, sn.datasets, sn.plot, sn.reproduce, sn.splits, sn.synthetic]
# Their keywords are a method's own settings, which differ from one method to the next.
OPEN_KEYWORDS = {"method", "Scorer", "with_settings"}
# Users get these from a function, and never call the class.
MADE_BY_FUNCTIONS = {"Assessment", "Interactions", "reproduce.Reproduction", "splits.Split"}
# What the package's own files call, with positions in place of ids.
INTERNAL = {
    *(f"Catalogue.{name}" for name in ("find_items", "locate_items", "titles", "item_frame")),
    *(f"LinkedData.{name}" for name in ("shared_items", "with_pairs", "links", "rated")),
}


def module_of(value):
    value = getattr(value, "fget", None) or getattr(value, "func", None) or value
    return getattr(value, "__module__", None) or ""


def is_ours(value):
    return module_of(value).startswith("simnet")


def public_objects():
    found = {name: getattr(sn, name) for name in sn.__all__}
    for module in NAMESPACES:
        own = [name for name, value in vars(module).items() if module_of(value) == module.__name__]
        names = getattr(module, "__all__", [name for name in own if not name.startswith("_")])
        found |= {f"{module.__name__[7:]}.{name}": getattr(module, name) for name in names}
    found |= {type(make()).__name__: type(make()) for make in sn.METHODS.values()}
    found = {name: value for name, value in found.items() if callable(value) and is_ours(value)}
    for owner in [value for value in found.values() if inspect.isclass(value)]:
        for base in filter(is_ours, owner.__mro__):
            for name, member in vars(base).items():
                member = getattr(member, "__func__", member)
                if not name.startswith("_") and is_ours(member) and not inspect.isclass(member):
                    found[f"{base.__name__}.{name}"] = member
    return {name: value for name, value in found.items() if name not in INTERNAL}


PUBLIC = public_objects()


def section(doc, heading):
    found = re.search(rf"(?ms)^{heading}\n-+\n(.*?)(?=^\w[\w ]*\n-+\n|\Z)", doc)
    return found[1] if found else ""


@pytest.mark.parametrize("name", PUBLIC)
def test_every_public_name_has_a_whole_docstring(name):
    value = PUBLIC[name]
    doc = inspect.cleandoc(value.__doc__ or "")
    assert ">>> " in section(doc, "Examples")
    is_error = inspect.isclass(value) and issubclass(value, Exception)
    if not callable(value) or is_error or name in MADE_BY_FUNCTIONS:
        return
    signature = inspect.signature(value)
    kinds = {each.kind for each in signature.parameters.values()}
    assert inspect.Parameter.VAR_KEYWORD not in kinds or name.split(".")[-1] in OPEN_KEYWORDS
    headings = re.findall(r"(?m)^([*\w][*\w, ]*?)(?: :.*)?$", section(doc, "Parameters"))
    described = {each.strip(" *") for heading in headings for each in heading.split(",")}
    assert described == signature.parameters.keys() - {"self", "cls"}
    if not inspect.isclass(value) and signature.return_annotation not in ("None", None):
        assert section(doc, "Returns") or section(doc, "Yields")
