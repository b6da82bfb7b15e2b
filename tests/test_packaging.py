"""What a plain install gets, and what make does with an old Python."""

import ast
import configparser
import os
import shutil
import subprocess
import sys
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parent.parent
SOURCES = sorted((ROOT / "simnet").rglob("*.py"))
SETUP = configparser.ConfigParser()
SETUP.read(ROOT / "setup.cfg", "utf-8")


def package_of(file):
    return ".".join(file.parent.relative_to(ROOT).parts)


def test_setup_cfg_lists_every_package():
    # An editable install finds a package that is not listed. A wheel would lack it.
    found = {package_of(file) for file in SOURCES}
    assert set(SETUP["options"]["packages"].split()) == found | {"simnet.data"}


def test_setup_cfg_lists_every_file_that_is_not_python():
    patterns = SETUP["options.package_data"]
    for folder in {file.parent for file in SOURCES}:
        files = {path for path in folder.glob("[!.]*") if path.is_file() and path.suffix != ".py"}
        for pattern in patterns.get(package_of(folder / "any"), "").replace(",", " ").split():
            files -= set(folder.glob(pattern))
        assert not files


def imported_libraries():
    for file in SOURCES:
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.split(".")[0]


def test_setup_cfg_declares_every_library_that_is_imported():
    lines = SETUP["options"]["install_requires"] + SETUP["options.extras_require"]["all"]
    declared = {canonicalize_name(Requirement(line).name) for line in lines.splitlines() if line}
    # These come with Dask and with anywidget.
    declared |= {"cloudpickle", "distributed", "ipython", "ipywidgets", "traitlets"}
    providers = packages_distributions()
    for library in set(imported_libraries()) - sys.stdlib_module_names - {"simnet"}:
        assert declared & set(map(canonicalize_name, providers.get(library, [library]))), library


@pytest.mark.skipif(os.name != "posix" or not shutil.which("make"), reason="needs make")
def test_make_refuses_an_old_python_and_leaves_nothing(tmp_path):
    for name in ("Makefile", "setup.cfg"):
        shutil.copy(ROOT / name, tmp_path)
    old = tmp_path / "old"
    old.write_text('#!/bin/sh\n[ "$1" = --version ] && echo Python 3.9.18\n')
    old.chmod(0o755)
    line = ["make", "demo", f"PYTHON={old}", "VENV=.venv"]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode and "needs Python 3.11 or later, and found Python 3.9.18" in done.stderr
    assert not (tmp_path / ".venv").exists()
