"""The shape of the code. pyproject.toml holds the order of its packages."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

PROJECT = Path(__file__).parent.parent


def module_name(path):
    return ".".join(path.relative_to(PROJECT).with_suffix("").parts).removesuffix(".__init__")


def imported(path, modules):
    """Every module that a file imports: lazily and for type checking too."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                yield submodule if submodule in modules else node.module


def test_no_files_import_each_other_in_a_circle():
    files = {module_name(path): path for path in (PROJECT / "simnet").rglob("*.py")}
    del files["simnet"]  # it only names things, and loads each on first use
    imports = {name: files.keys() & imported(path, files) for name, path in files.items()}
    assert len(list(TopologicalSorter(imports).static_order())) == len(files) > 100


def test_the_map_of_the_code_names_only_what_exists():
    text = (PROJECT / "CONTRIBUTING.md").read_text("utf-8").partition("## Map of the code")[2]
    named = re.findall(r"`([\w/]+(?:\.py|/))`", text)
    places = (PROJECT, PROJECT / "simnet")
    assert len(named) > 20
    assert [name for name in named if not any((place / name).exists() for place in places)] == []
