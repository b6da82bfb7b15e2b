"""The manual's examples and the notebooks run, on the bundled sample."""

import re
import shlex
import shutil
from pathlib import Path

import nbclient
import nbformat
import pytest
from click.testing import CliRunner

import simnet as sn
from simnet.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# A block under this comment needs what the tests lack, such as a download or a cluster.
BLOCK = re.compile(r"(?<!<!-- not run -->\n)^```(python|sh)\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))],
    ids=lambda page: page.name,
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for source, name in zip(sn.datasets.sample_paths(), ("ratings.csv", "movies.csv"), strict=True):
        shutil.copy(source, name)
    names = {}
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(code, names)
        for line in code.splitlines() if language == "sh" else ():
            if line.startswith("simnet "):
                result = CliRunner().invoke(main, shlex.split(line, comments=True)[1:])
                assert result.exit_code == 0, (line, result.stderr)


def test_links_lead_somewhere():
    for page in [*PAGES, ROOT / "CONTRIBUTING.md"]:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), (page.name, target)


def test_the_reference_names_every_public_name():
    text = (ROOT / "docs" / "api.md").read_text("utf-8")
    names = [*sn.__all__, *sn.plot.__all__, *sn.analysis.__all__, *main.commands]
    assert [name for name in names if not re.search(rf"[`.]{name}\b", text)] == []


@pytest.mark.parametrize(
    "path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda path: path.stem
)
def test_notebooks_run(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    nbclient.NotebookClient(
        notebook, timeout=600, resources={"metadata": {"path": tmp_path}}
    ).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)
