"""The explorer in JupyterLab in Chromium, with the trip to the browser, and ipysigma beside it."""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import Locator, sync_playwright

from benchmarks import harness

# The tests' way to drive JupyterLab. Their folder is no package.
sys.path.append(str(Path(__file__).parent.parent / "tests"))
from browsing import Notebook, chromium_path, dot_place, lab_server

_REPEATS = 3
_CLICKS = 15
_LARGE = "sn.Interactions.from_frame(sn.synthetic.ratings(100_000, 20_000, 1_500_000, groups=24))"
# From the release of the button to the drawing of the map with the answer.
_TIME_THE_NEXT_CLICK = """(frame) => {
  const before = frame.view.scene.focus.neighbors;
  addEventListener("pointerup", ({ timeStamp }) => (window.startedAt = timeStamp), { once: true });
  window.answered = new Promise((resolve) => frame.addEventListener("simnet-drawn", () => {
    if (frame.view.scene.focus.neighbors !== before) resolve(performance.now() - startedAt);
  }));
}"""
# Reading a pixel back makes the canvas finish its work.
_TIME_REDRAWS = """({ view }) => Array.from({ length: 30 }, (_, step) => {
  view.camera.zoomAt(step % 10 ? 1.25 : 0.01);
  const started = performance.now();
  view.draw();
  createImageBitmap(view.canvas, 0, 0, 1, 1);
  return performance.now() - started;
})"""
# ipysigma has drawn once its canvases are there and a frame has passed.
_TIME_IPYSIGMA = """async () => {
  while (!document.querySelector("canvas.sigma-nodes")) await new Promise(requestAnimationFrame);
  await new Promise(requestAnimationFrame);
  return performance.now() - startedAt;
}"""
# It is given the graph and the positions, so that it too shows a finished map.
_FOR_IPYSIGMA = """
from ipysigma import Sigma
G = sn.user_network(data, k=30)
places = sn.analysis.layout(G)
layout, community = places[["x", "y"]].to_dict("index"), places["community"].to_dict()
"""


def _first_picture(notebook: Notebook, code: str) -> tuple[Locator, float]:
    notebook.clear()
    explorer = notebook.show(code)
    elapsed = explorer.locator(".map").evaluate("(frame) => frame.firstDrawnAt - startedAt")
    return explorer, elapsed / 1000


def _clicks(explorer: Locator) -> list[float]:
    frame = explorer.locator(".map")
    frame.scroll_into_view_if_needed()
    ids = frame.evaluate("({ view }) => view.scene.map.ids")
    seconds = []
    for node in np.random.default_rng(0).choice(ids, _CLICKS, replace=False):
        frame.evaluate(_TIME_THE_NEXT_CLICK)
        explorer.page.mouse.click(*dot_place(explorer, node))
        seconds.append(explorer.page.evaluate("answered") / 1000)
    return seconds


def _report(name: str, action: str, seconds: list[float]) -> None:
    harness.print_row([name, action, float(np.median(seconds)), max(seconds)])


def _time_explorer(notebook: Notebook, name: str, subject: str) -> None:
    runs = [_first_picture(notebook, f"sn.explore({subject})") for _ in range(1 + _REPEATS)]
    explorer = runs[-1][0]
    _report(name, f"explore({subject}): map, first call", [runs[0][1]])
    _report(name, f"explore({subject}): map", [seconds for _, seconds in runs[1:]])
    _report(name, f"explore({subject}): click", _clicks(explorer))
    if subject == "data":
        redraws = explorer.locator(".map").evaluate(_TIME_REDRAWS)
        _report(name, "redraw while zooming", [elapsed / 1000 for elapsed in redraws])


def _time_ipysigma(notebook: Notebook, name: str) -> None:
    notebook.python(_FOR_IPYSIGMA)
    seconds = []
    for _ in range(_REPEATS):
        notebook.clear()
        notebook.page.wait_for_function("!document.querySelector('canvas.sigma-nodes')")
        notebook.run_cell("Sigma(G, layout=layout, node_color=community)")
        seconds.append(notebook.page.evaluate(_TIME_IPYSIGMA) / 1000)
    _report(name, "ipysigma: map, given the graph and the layout", seconds)


def _loading_code(name: str) -> str:
    if name == "100k-users":
        return _LARGE
    if name in harness.GENERATED:
        return f"sn.Interactions.from_frame(sn.synthetic.ratings(**{harness.GENERATED[name]}))"
    folder = harness.real_folder() / name
    files = sorted(folder.glob("t*.tsv.gz")) if name in harness.REAL[1:] else [folder]
    return f"sn.read_interactions({[str(file) for file in files]})"


def run(options: argparse.Namespace) -> None:
    harness.print_header("Data", "Action", "Median s", "Slowest s")
    with (
        tempfile.TemporaryDirectory() as folder,
        lab_server(Path(folder)) as address,
        sync_playwright() as playwright,
    ):
        # Without a graphics card, ipysigma's WebGL has to be drawn in software.
        browser = playwright.chromium.launch(
            executable_path=chromium_path(), args=["--enable-unsafe-swiftshader"]
        )
        notebook = Notebook(browser.new_page(viewport={"width": 1400, "height": 1200}), address)
        for name in options.data or ("ml-1m", "gowalla", "100k-users"):
            notebook.clear()
            notebook.restart()
            notebook.python(f"import simnet as sn; data = {_loading_code(name)}")
            _time_explorer(notebook, name, "data")
            if name != "100k-users":
                notebook.python("model = sn.method().fit(data)")
                _time_explorer(notebook, name, "model")
            if name == "ml-1m":
                _time_ipysigma(notebook, name)
