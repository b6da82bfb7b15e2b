"""The offline page, and the widget in JupyterLab, in a real Chromium."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time

import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright

import simnet as sn

MARKUP = "</script><script>window.ran=1</script><img src=x onerror=window.ran=1>"
SETUP = f"""
import simnet as sn
data = sn.datasets.sample()
data = data.with_labels({MARKUP!r} + data.labels)
"""
expect.set_options(timeout=30_000)


@pytest.fixture
def page():
    """A page that records errors, and refuses any request that leaves this machine."""
    chromium = shutil.which(os.environ.get("SIMNET_CHROMIUM", "chromium"))
    if not chromium and not os.environ.get("CI"):
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page, problems = browser.new_page(viewport={"width": 1300, "height": 1100}), []
        page.on(
            "console", lambda message: message.type == "error" and problems.append(message.text)
        )
        page.on("pageerror", lambda error: problems.append(str(error)))
        local = ("file:", "data:", "blob:", "http://127.0.0.1:")
        page.route(
            lambda url: not url.startswith(local),
            lambda route: (problems.append(route.request.url), route.abort()),
        )
        yield page
        assert page.evaluate("window.ran") is None and problems == []
        browser.close()


def exercise(page, data):
    """Slide, hover, light up, recentre and go back, starting at user 42 with k = 30."""
    status, dots = page.locator(".picture .status"), page.locator(".neighbor circle")
    expect(status).to_have_text("User 42: 30 of 60 neighbours")
    places = "dots => dots.map(dot => dot.getAttribute('cx'))"
    before = dots.evaluate_all(places)
    page.locator(".simnet .slider").fill("55")
    expect(page.locator(".neighbor:not(.pruned)")).to_have_count(5)
    assert dots.evaluate_all(places) == before
    # In a notebook, "x" would cut the cell if the key got past the slider.
    for keys, kept in ((["ArrowLeft"], 6), (["x", "ArrowRight"], 5)):
        for key in keys:
            page.locator(".simnet .slider").press(key)
        expect(page.locator(".neighbor:not(.pruned)")).to_have_count(kept)
    page.locator(".neighbor").first.press("Tab")
    expect(page.locator(".neighbor").nth(1)).to_be_focused()
    model = sn.Vote(k=5).fit(data)
    best = model.recommend(42)
    expect(page.locator(".simnet .title")).to_have_text(best["label"].tolist())

    page.locator(".simnet li button").first.click()
    expect(page.locator(".simnet li button").first).to_be_focused()
    lit = page.locator(".neighbor.lit").evaluate_all("nodes => nodes.map(node => +node.dataset.id)")
    assert set(lit) == set(model.explain(42, best["item"][0])["via"])

    nearest = sn.similar_users(data, 42, 1)["user"][0]
    dots.first.hover()
    expect(page.locator(".simnet .tip")).to_contain_text(
        sn.analysis.why_linked(data, 42, nearest)["label"][0]
    )
    assert MARKUP in page.locator(".simnet .tip").text_content()
    dots.first.click()
    expect(status).to_have_text(f"User {nearest}: 5 of 60 neighbours")
    page.locator(".simnet .back").click()
    expect(status).to_contain_text("User 42:")

    page.locator(".simnet .rule").select_option("threshold")
    expect(status).to_have_text("User 42: 60 of 60 neighbours")
    page.locator(".simnet .slider").fill("20")
    expect(page.locator(".simnet .cut")).not_to_have_attribute("r", "0")
    page.locator(".simnet .search").press_sequentially("nobody")
    page.keyboard.press("Enter")
    expect(page.locator(".simnet .problem")).to_contain_text("nobody")


@pytest.fixture
def data(sample):
    return sample.with_labels(MARKUP + sample.labels)


def paper(page):
    return page.locator(".simnet").evaluate("node => getComputedStyle(node).backgroundColor")


def test_the_offline_page(page, data, tmp_path):
    sn.write_page(data, user=42, path=tmp_path / "page.html", value=30)
    page.goto((tmp_path / "page.html").as_uri())
    exercise(page, data)
    light = paper(page)
    page.emulate_media(color_scheme="dark")
    assert light == "rgb(255, 255, 255)" != paper(page)


@pytest.fixture
def lab(tmp_path):
    cells = [
        SETUP + "explorer = sn.explore(data, user=42)\nexplorer",
        "print('state', explorer.user, len(explorer.graph), explorer.similarity)",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    notebook.metadata["kernelspec"] = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, tmp_path / "view.ipynb")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port, token = probe.getsockname()[1], secrets.token_hex(16)
    settings = {
        "ServerApp": {
            "ip": "127.0.0.1",
            "port": port,
            "allow_root": True,
            "root_dir": str(tmp_path),
        },
        "IdentityProvider": {"token": token},
        "LabApp": {
            "open_browser": False,
            "expose_app_in_browser": True,
            "news_url": None,
            "extension_manager": "readonly",
            "check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
        },
    }
    (tmp_path / "lab.json").write_text(json.dumps(settings))
    folders = {
        f"JUPYTER_{name}_DIR": str(tmp_path / name) for name in ("CONFIG", "DATA", "RUNTIME")
    }
    command = [sys.executable, "-m", "jupyterlab", "--config", str(tmp_path / "lab.json")]
    with subprocess.Popen(command, env=os.environ | folders) as server:
        try:
            for _ in range(600):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/lab/tree/view.ipynb?token={token}"
        finally:
            server.terminate()


def test_the_widget_in_jupyterlab(lab, page, data):
    def command(name, **arguments):
        page.evaluate(
            "([name, args]) => { jupyterapp.commands.execute(name, args) }", [name, arguments]
        )

    page.goto(lab)
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext"
        "?.session?.kernel?.status === 'idle'",
        timeout=90_000,
    )
    command("notebook:run-cell-and-select-next")
    page.wait_for_selector(".simnet", timeout=180_000)
    exercise(page, data)
    page.locator(".simnet .similarity").select_option("jaccard")
    expect(page.locator(".simnet .key")).to_contain_text("jaccard")
    page.locator(".simnet .rule").select_option("k")
    page.locator(".simnet .slider").fill("50")
    page.locator(".simnet .search").fill("333")
    page.keyboard.press("Enter")
    expect(page.locator(".picture .status")).to_have_text("User 333: 10 of 60 neighbours")
    page.locator(".jp-Cell .cm-content").nth(1).click()
    command("notebook:run-cell")
    expect(page.locator(".jp-OutputArea-output").last).to_contain_text("state 333 11 jaccard")
    command("apputils:change-theme", theme="JupyterLab Dark")
    expect(page.locator(".simnet")).to_have_css("background-color", "rgb(17, 17, 17)")
