"""Chromium, and a JupyterLab to drive in it. The browser tests and the benchmark share them."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import nbformat

# Each map notes on its frame when it has been drawn, and by what.
WATCH_MAPS = """
addEventListener("simnet-drawn", ({ target, detail }) => {
  target.view = detail;
  target.firstDrawnAt ??= performance.now();
  target.drawnScene = detail.scene;
});
"""
_KERNEL = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
_EVALUATE = f"""async (code) => {{
  const request = {_KERNEL}.requestExecute({{ code, store_history: false }});
  let printed = "";
  request.onIOPub = ({{ content }}) => (printed += content.text ?? "");
  const {{ content }} = await request.done;
  if (content.status !== "ok") throw Error(`${{content.ename}}: ${{content.evalue}}`);
  return printed.trim();
}}"""
_RUN_CELL = """(code) => {
  const { content } = jupyterapp.shell.currentWidget;
  const cell = { cell_type: "code", source: code, metadata: { trusted: true } };
  content.model.sharedModel.addCell(cell);
  content.activeCellIndex = content.widgets.length - 1;
  window.startedAt = performance.now();
  jupyterapp.commands.execute("notebook:run-cell");
}"""


def chromium_path():
    return shutil.which(os.environ.get("SIMNET_CHROMIUM", "chromium"))


def _answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def lab_server(folder):
    """Serve `folder`, with an empty notebook in it. Gives that notebook's address."""
    notebook = nbformat.v4.new_notebook()
    notebook.metadata["kernelspec"] = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, folder / "view.ipynb")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    token = secrets.token_hex(16)
    settings = {
        "ServerApp": {"ip": "127.0.0.1", "port": port, "allow_root": True, "root_dir": str(folder)},
        "IdentityProvider": {"token": token},
        "LabApp": {
            "open_browser": False,
            "expose_app_in_browser": True,
            "news_url": None,
            "extension_manager": "readonly",
            "check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
        },
    }
    (folder / "lab.json").write_text(json.dumps(settings))
    # The offer of news would cover a corner of the page.
    quiet = folder / "CONFIG/lab/user-settings/@jupyterlab/apputils-extension"
    quiet.mkdir(parents=True)
    (quiet / "notification.jupyterlab-settings").write_text('{"fetchNews": "false"}')
    folders = {f"JUPYTER_{name}_DIR": str(folder / name) for name in ("CONFIG", "DATA", "RUNTIME")}
    command = [sys.executable, "-m", "jupyterlab", "--config", str(folder / "lab.json")]
    with (
        (folder / "lab.log").open("w") as log,
        subprocess.Popen(command, env=os.environ | folders, stdout=log, stderr=log) as server,
    ):
        try:
            while not _answers(port):
                assert server.poll() is None, (folder / "lab.log").read_text()
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/lab/tree/view.ipynb?token={token}"
        finally:
            server.terminate()


class Notebook:
    """The notebook at an address, open in a page."""

    def __init__(self, page, address):
        self.page = page
        page.add_init_script(WATCH_MAPS)
        page.goto(address)
        self.wait_for_kernel()
        page.evaluate("jupyterapp.shell.collapseLeft()")

    def wait_for_kernel(self):
        self.page.wait_for_function(f"{_KERNEL}?.status === 'idle'", timeout=120_000)

    def command(self, name, **arguments):
        call = "([name, values]) => { jupyterapp.commands.execute(name, values) }"
        self.page.evaluate(call, [name, arguments])

    def python(self, code):
        """Run code in the kernel, outside any cell. Gives what it prints."""
        return self.page.evaluate(_EVALUATE, code)

    def value(self, expression):
        """The value of a Python expression that JSON can hold."""
        return json.loads(self.python(f"import json; print(json.dumps({expression}))"))

    def run_cell(self, code):
        """Start code in a new last cell."""
        self.page.evaluate(_RUN_CELL, code)

    def show(self, code):
        """Run a cell that shows an explorer. Gives it once its map is drawn."""
        before = self.page.locator(".simnet").count()
        self.run_cell(code)
        drawn = f"document.querySelectorAll('.simnet .map')[{before}]?.view"
        failed = "document.querySelector('[data-mime-type=\"application/vnd.jupyter.stderr\"]')"
        self.page.wait_for_function(f"{drawn} || {failed}", timeout=180_000)
        assert self.page.evaluate(f"{failed}?.textContent") is None
        return self.page.locator(".simnet").nth(before)

    def clear(self):
        """Delete every cell."""
        self.page.evaluate(
            """() => {
              const cells = jupyterapp.shell.currentWidget.content.model.sharedModel;
              cells.deleteCellRange(0, cells.cells.length);
            }"""
        )
        self.page.wait_for_function("!document.querySelector('.simnet')")

    def restart(self):
        self.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
        self.wait_for_kernel()


def wait_until(page, condition):
    """Playwright's own wait uses `eval`, which an offline page's security policy forbids."""
    deadline = time.monotonic() + 60
    while not page.evaluate(f"() => Boolean({condition})"):
        assert time.monotonic() < deadline, condition
        page.wait_for_timeout(20)


def dot_place(explorer, node):
    """Where in the window the map has drawn the node with this id."""
    return explorer.locator(".map").evaluate(
        """(frame, id) => {
          const { scene, screen, overlay } = frame.view;
          const dot = scene.map.ids.indexOf(id);
          const box = overlay.getBoundingClientRect();
          return [box.left + screen.x[dot], box.top + screen.y[dot]];
        }""",
        str(node),
    )


def lasso(explorer, corners):
    """Shift-drag through these corners, given as shares of the map's width and height."""
    page = explorer.page
    explorer.locator(".map").scroll_into_view_if_needed()
    box = explorer.locator(".overlay").bounding_box()
    first, *others = [
        (box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in corners
    ]
    page.keyboard.down("Shift")
    page.mouse.move(*first)
    page.mouse.down()
    for corner in others:
        page.mouse.move(*corner)
    page.mouse.up()
    page.keyboard.up("Shift")
