"""The offline pages, and the widget in JupyterLab, in a real Chromium."""

import os
import re
from contextlib import contextmanager

import matplotlib.image
import nbformat
import networkx as nx
import pandas as pd
import pytest
from browsing import WATCH_MAPS, Notebook, chromium_path, dot_place, lab_server, lasso, wait_until
from playwright.sync_api import expect, sync_playwright

import simnet as sn

MARKUP = "</script><img src=x onerror=window.ran=1>"
SETUP = f"""
import gc, threading, weakref
import simnet as sn
data = sn.datasets.sample()
data = data.with_labels({MARKUP!r} + data.labels)
users = sn.synthetic.user_attributes(data)
data = data.with_attributes(users=users.assign(region={MARKUP!r} + users["region"].astype(str)))
"""
LEFT_HALF = [(0.01, 0.01), (0.5, 0.01), (0.5, 0.99), (0.01, 0.99)]
# What JupyterLab itself logs about a widget that was closed, or whose kernel is gone.
EXPECTED = re.compile(
    "(model|Comm) not found|Failed to initialize model|Canceled future|status of 404"
)
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def data():
    names = {}
    exec(SETUP, names)
    return names["data"]


@pytest.fixture(scope="module")
def browser():
    if not chromium_path() and not os.environ.get("CI"):
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path())


@contextmanager
def watched_page(browser):
    """A page that records errors, and refuses any request that leaves this machine."""
    permissions = ["clipboard-read", "clipboard-write"]
    page = browser.new_page(viewport={"width": 1300, "height": 1200}, permissions=permissions)
    page.set_default_timeout(60_000)
    problems = []
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(str(error)))
    elsewhere = re.compile(r"^(?!file:|data:|blob:|http://127\.0\.0\.1:)")
    page.route(elsewhere, lambda route: (problems.append(route.request.url), route.abort()))
    yield page
    assert page.evaluate("window.ran") is None
    assert [problem for problem in problems if not EXPECTED.search(problem)] == []
    page.close()


@pytest.fixture
def open_page(browser, tmp_path):
    """Write a page and open it."""
    with watched_page(browser) as page:
        page.add_init_script(WATCH_MAPS)

        def open_page(*subjects, **options):
            sn.write_page(*subjects, path=tmp_path / "page.html", **options)
            page.goto((tmp_path / "page.html").as_uri())
            if "user" not in options:
                wait_until(page, "document.querySelector('.map').view")
            return page.locator(".simnet")

        yield open_page


@pytest.fixture(scope="module")
def lab(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    with lab_server(folder) as address, watched_page(browser) as page:
        notebook = Notebook(page, address)
        notebook.folder = folder
        yield notebook


@pytest.fixture
def notebook(lab):
    lab.python(SETUP)
    yield lab
    lab.clear()


def on_map(explorer, expression):
    """The value of an expression in `view`, the map's drawing, after the next frame."""
    return explorer.locator(".map").evaluate(
        f"async ({{ view }}) => {{ await new Promise(requestAnimationFrame); return {expression} }}"
    )


def ids_on_map(explorer, dots):
    return {
        int(node) for node in on_map(explorer, f"[...{dots}].map((at) => view.scene.map.ids[at])")
    }


def ids_on_wheel(explorer, state):
    nodes = explorer.locator(f".neighbor.{state}")
    return set(nodes.evaluate_all("nodes => nodes.map(node => +node.dataset.id)"))


def search(explorer, text):
    explorer.locator(".search").fill(str(text))
    explorer.page.keyboard.press("Enter")


def type_value(explorer, value):
    explorer.locator(".value").fill(str(value))
    explorer.page.keyboard.press("Enter")


def counts_of(graph):
    counts = sn.analysis.summary(graph)
    return re.compile(
        f"{counts['nodes']:,} \\w+ · {counts['edges']:,} edges · "
        f"{counts['components']} components? · {counts['isolated']} isolated"
    )


def downloaded(explorer, button):
    with explorer.page.expect_download() as download:
        explorer.locator(button).click()
    return download.value


def check_telling_items(explorer, data, members):
    table = sn.analysis.describe_communities(pd.Series(0, sorted(members)), data, n=8)
    expect(explorer.locator(".group-size")).to_have_text(f"{len(members)} users")
    expect(explorer.locator(".telling button .name")).to_have_text(table["label"].tolist())
    attributes = data.user_attributes.loc[sorted(members)]
    age = explorer.locator(".means .row", has_text="age").locator(".number").first
    assert float(age.text_content()) == pytest.approx(attributes["age"].mean(), abs=0.051)
    region = explorer.locator("[data-field=region] div.row").first
    share = (attributes["region"] == region.locator(".name").text_content()).mean()
    assert share == attributes["region"].value_counts(normalize=True).max()
    shown = region.locator(".number").first.text_content()
    assert float(shown.rstrip("%")) == pytest.approx(100 * share, abs=0.51)


def test_a_map_zooms_pans_and_names_finer_communities(open_page, medium):
    explorer = open_page(medium)
    page = explorer.page
    graph = sn.user_network(medium, k=30)
    expect(explorer.locator(".counts")).to_have_text(counts_of(graph))
    written = "view.lettering.placed.map(({ text, community }) => [text, community?.level])"
    names = on_map(explorer, written)
    assert len(names) > 3 and {level for _, level in names} == {0}
    assert {name for name, _ in names} <= set(sn.analysis.community_names(graph, medium))

    place = dot_place(explorer, 42)
    page.mouse.move(*place)
    expect(explorer.locator(".tip strong")).to_have_text("User 42")
    page.mouse.wheel(0, -400)
    wait_until(page, "document.querySelector('.map').view.camera.zoom > 2")
    assert 1 in {level for _, level in on_map(explorer, written)}
    assert dot_place(explorer, 42) == pytest.approx(place, abs=2)
    page.mouse.down()
    page.mouse.move(place[0] + 30, place[1] + 20)
    page.mouse.up()
    on_map(explorer, "0")
    assert dot_place(explorer, 42) == pytest.approx([place[0] + 30, place[1] + 20], abs=3)

    # Each neighbour opens in turn: a map has no dead ends.
    page.mouse.click(*dot_place(explorer, 42))
    assert ids_on_wheel(explorer, "kept") == set(graph[42])
    assert ids_on_map(explorer, "view.scene.focus.neighbors") == set(graph[42])
    nearest = sn.similar_users(medium, 42, 1)["user"][0]
    explorer.locator(".neighbor circle").first.click()
    assert ids_on_wheel(explorer, "kept") == set(graph[nearest])

    for key in ("0", "+", "ArrowLeft", "Enter"):
        explorer.locator(".overlay").press(key)
    middle = "view.dotAt(view.camera.width / 2, view.camera.height / 2, Infinity)"
    (opened,) = ids_on_map(explorer, f"[{middle}]")
    expect(explorer.locator(".who")).to_have_text(f"User {opened}")
    search(explorer, names[0][0])
    expect(explorer.locator("[data-field=community] div.row .name").first).to_have_text(names[0][0])


def test_a_map_is_coloured_filtered_lassoed_and_saved(open_page, data):
    explorer = open_page(data, likes=True, attributes=True)
    regions = data.user_attributes["region"]
    explorer.locator(".color").select_option("region")
    expect(explorer.locator(".chip .number")).to_have_text(list(map(str, regions.value_counts())))
    chip = explorer.locator(".chip").first
    chip.press("Enter")
    expect(chip).to_be_focused()
    members = set(regions.index[regions == chip.locator(".name").text_content()])
    assert ids_on_map(explorer, "view.inView") == members
    explorer.locator(".select-shown").click()
    check_telling_items(explorer, data, members)
    explorer.locator(".show-all").click()

    explorer.locator(".size").select_option("links")
    radii = pd.Series(on_map(explorer, "[...view.scene.radii]"), data.users)
    assert radii.corr(data.user_degrees, "spearman") > 0.999
    places = sn.analysis.layout(sn.user_network(data, k=30))
    lasso(explorer, LEFT_HALF)
    middle = (places["x"].min() + places["x"].max()) / 2
    check_telling_items(explorer, data, set(places.index[places["x"] < middle]))

    search(explorer, "last comet space")
    fans = data.to_frame().query("item == 1")["user"]
    expect(explorer.locator(".item-panel .status")).to_have_text(f"{len(fans)} fans")
    explorer.locator(".chip", has_text="fans").click()
    assert ids_on_map(explorer, "view.inView") == set(fans)

    for scheme, paper in (("light", 1), ("dark", 18 / 255)):
        explorer.page.emulate_media(color_scheme=scheme)
        is_dark = str(scheme == "dark").lower()
        wait_until(
            explorer.page, f"document.querySelector('.map').drawnScene.theme.isDark === {is_dark}"
        )
        with downloaded(explorer, ".save-picture").path().open("rb") as file:
            picture = matplotlib.image.imread(file)
        assert picture[0, 0, 0] == pytest.approx(paper, abs=0.02) and picture[..., 0].std() > 0.01


def test_a_name_selects_its_community_and_the_lasso_button_adds_to_it(open_page, data):
    explorer = open_page(data)
    page = explorer.page
    selected = "view.inView.filter((at) => view.scene.selected[at])"
    names = "view.lettering.placed.map(({ x, y, community }) => [x, y, community.number])"
    x, y, number = on_map(explorer, names)[0]
    explorer.locator(".overlay").click(position={"x": x, "y": y}, modifiers=["Shift"])
    community = sn.analysis.communities(sn.user_network(data, k=30))
    members = set(community.index[community == number])
    assert ids_on_map(explorer, selected) == members

    stranger = community.index[community != number][0]
    explorer.locator(".lasso").click()
    x, y = dot_place(explorer, stranger)
    page.keyboard.down("Control")
    page.mouse.move(x - 9, y - 9)
    page.mouse.down()
    for right, down in ((9, -9), (9, 9), (-9, 9)):
        page.mouse.move(x + right, y + down)
    page.mouse.up()
    page.keyboard.up("Control")
    assert members | {stranger} <= ids_on_map(explorer, selected) < set(data.users)
    page.keyboard.press("Escape")
    expect(explorer.locator(".group-size")).to_have_count(0)


def test_a_users_page_slides_explains_and_has_no_dead_end(open_page, data):
    explorer = open_page(data, user=42)
    dots = explorer.locator(".neighbor circle")
    expect(explorer.locator(".node-panel .status")).to_have_text("30 neighbours")
    places = "dots => dots.map(dot => dot.getAttribute('cx'))"
    before = dots.evaluate_all(places)
    explorer.locator(".slider").press("End")
    for _ in range(4):
        explorer.locator(".slider").press("ArrowLeft")
    model = sn.Vote(k=5).fit(data)
    best = model.recommend(42)
    expect(explorer.locator(".entry .name")).to_have_text(best["label"].tolist())
    assert dots.evaluate_all(places) == before
    assert ids_on_wheel(explorer, "kept") == set(model.graph()[42])
    explorer.locator(".entry").first.press("Enter")
    expect(explorer.locator(".entry").first).to_be_focused()
    assert ids_on_wheel(explorer, "lit") == set(model.explain(42, best["item"][0])["via"])

    nearest = sn.similar_users(data, 42, 1)["user"][0]
    rarest = sn.analysis.why_linked(data, 42, nearest)["label"][0]
    dots.first.hover()
    expect(explorer.locator(".tip")).to_contain_text(rarest)
    dots.first.click()
    expect(explorer.locator(".shared")).to_contain_text(rarest)
    expect(explorer.locator(".holds")).to_contain_text("user 42 and the 60 neighbours drawn")
    expect(open_page(data, user=42, rule="power", value=10).locator(".value")).to_have_value("10")


@pytest.mark.parametrize("prefix", ["", "A-LONG-CUSTOMER-ID-000000000"])
def test_a_narrow_window_neither_shrinks_nor_cuts_ids(open_page, small, prefix):
    graph = nx.relabel_nodes(sn.user_network(small, k=12), lambda user: f"{prefix}{user}")
    explorer = open_page(graph)
    explorer.page.set_viewport_size({"width": 360, "height": 700})
    search(explorer, f"{prefix}42")
    expect(explorer.locator(".who")).to_have_text(f"User {prefix}42")
    assert set(explorer.locator(".neighbors .name").all_text_contents()) == {*graph[f"{prefix}42"]}
    on_map(explorer, "0")
    assert explorer.locator(".wheel").evaluate("svg => svg.getScreenCTM().a") == 1
    assert explorer.locator(".neighbor text").count() == (0 if prefix else 12)
    fits = """(nodes) => nodes.every((node) => {
      const box = node.getBoundingClientRect();
      return box.left >= 0 && box.right <= 360 && node.scrollWidth <= node.clientWidth + 1;
    })"""
    assert explorer.locator(".who, .neighbors .name, .wheel, .map, .top").evaluate_all(fits)


def test_the_rule_acts_on_the_whole_network_and_equals_the_code(notebook, data):
    explorer = notebook.show("explorer = sn.explore(data, user=42)\nexplorer")
    expect(notebook.page.locator(".simnet-still")).to_be_hidden()
    place = dot_place(explorer, 42)
    explorer.locator(".rule").select_option("threshold")
    expect(explorer.locator(".code")).to_contain_text("threshold=")
    for threshold in (0.5, 0.25):
        type_value(explorer, threshold)
        graph = sn.user_network(data, threshold=threshold)
        expect(explorer.locator(".counts")).to_have_text(counts_of(graph))
        isolated = "view.inView.filter((dot) => view.scene.isolated[dot])"
        assert ids_on_map(explorer, isolated) == set(nx.isolates(graph))
    assert len(graph[42]) > 60 and dot_place(explorer, 42) == place
    expect(explorer.locator(".node-panel .status")).to_contain_text(f"{len(graph[42])} neighbours")
    assert ids_on_map(explorer, "view.scene.focus.neighbors") == set(graph[42])

    explorer.locator(".copy").click()
    expect(explorer.locator(".copy")).to_have_text("Copied")
    ran = {"sn": sn, "data": data}
    exec(notebook.page.evaluate("navigator.clipboard.readText()"), ran)
    expect(explorer.locator(".entry .name")).to_have_text(ran["listed"]["label"].tolist())

    type_value(explorer, 7)
    expect(explorer.locator(".problem")).to_contain_text("leaves no edge")
    expect(explorer.locator(".value")).to_have_value("0.25")
    explorer.locator(".similarity").select_option("jaccard")
    expect(explorer.locator(".key")).to_contain_text("jaccard")
    explorer.locator(".rule").select_option("k")
    expect(explorer.locator(".value")).to_have_value("30")
    # In a notebook, "x" would cut the cell if the key got past the slider.
    for key in ("x", "ArrowRight", "ArrowRight"):
        explorer.locator(".slider").press(key)
    expect(explorer.locator(".node-panel .status")).to_have_text("20 neighbours")
    assert notebook.value("[explorer.similarity, explorer.rule, explorer.value]") == [
        "jaccard",
        "k",
        20,
    ]


def test_a_model_gives_its_true_reasons_and_all_its_neighbours(notebook, data):
    model = sn.method().fit(data)
    explorer = notebook.show("explorer = sn.explore(sn.method().fit(data), user=1)\nexplorer")
    status = explorer.locator(".node-panel .status")
    explorer.locator(".slider").press("End")
    expect(status).to_have_text("1 neighbour")
    explorer.locator(".slider").press("Home")
    search(explorer, 42)
    expect(explorer.locator(".who")).to_have_text("User 42")
    expect(status).to_contain_text(f"{len(model.graph()[42])} neighbours")
    best = model.recommend(42)
    expect(explorer.locator(".entry .name")).to_have_text(best["label"].tolist())

    explorer.locator(".entry").first.click()
    table = model.explain(42, best["item"][0])
    for kind, share in table.groupby("kind")["share"].sum().items():
        expect(explorer.locator(f"[data-kind={kind}] .strong .number")).to_have_text(f"{share:.0%}")
    leader = table.query("kind == 'item'")["titles"].iloc[0]
    expect(explorer.locator("[data-kind=item] .name").nth(1)).to_have_text(leader)
    explorer.locator(".show-history").click()
    liked = data.history(42).query("link")["label"]
    assert set(explorer.locator(".history .name").all_text_contents()) == set(liked)


def test_search_back_and_focus(notebook):
    explorer = notebook.show("explorer = sn.explore(data, user=42)\nexplorer")
    box = explorer.locator(".search")
    who = explorer.locator(".who")
    search(explorer, "nobody")
    expect(explorer.locator(".problem")).to_contain_text("nobody")
    search(explorer, 42)
    expect(explorer.locator(".problem")).to_be_hidden()
    box.fill("33")
    expect(explorer.locator(".matches .name").first).to_have_text("33")
    who.click()
    notebook.page.mouse.click(*dot_place(explorer, 7))
    expect(who).to_have_text("User 7")
    search(explorer, 333)
    expect(who).to_have_text("User 333")
    expect(box).to_be_focused()
    notebook.page.keyboard.type("39")
    expect(explorer.locator(".matches .name").nth(1)).to_have_text("390")
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        box.press(key)
    expect(who).to_have_text("User 390")
    for user in (333, 7, 42):
        explorer.locator(".back").press("Enter")
        expect(who).to_have_text(f"User {user}")
    expect(explorer.locator(".back")).to_be_disabled()
    explorer.locator(".show-neighbors").press("Enter")
    notebook.page.keyboard.press("Tab")
    expect(explorer.locator(".tip")).to_contain_text(MARKUP)
    notebook.page.keyboard.press("Enter")
    expect(who).to_have_text("User 150")
    assert notebook.value("explorer.user") == 150


def test_items_walks_and_selections_in_two_explorers(notebook, data):
    other = notebook.show("other = sn.explore(sn.user_network(data, k=5), user=7)\nother")
    explorer = notebook.show(
        "heard = []\nexplorer = sn.explore(data)\nexplorer.on_selection(heard.append)\nexplorer"
    )
    graph = sn.user_network(data, k=30)
    fans = data.to_frame().query("item == 1")["user"].tolist()
    search(explorer, "last comet space")
    explorer.locator(".restart").fill("0.2")
    expect(explorer.locator(".code")).to_contain_text("restart=0.2")
    reached = sn.random_walk(graph, fans, 0.2).drop(fans).nlargest(8).index
    expect(explorer.locator(".reached .name")).to_have_text([f"User {user}" for user in reached])

    lasso(explorer, LEFT_HALF)
    expect(explorer.locator(".group-size")).to_be_visible()
    (members,) = notebook.value("heard")
    assert 50 < len(members) < 350 and members == notebook.value("explorer.selection")
    check_telling_items(explorer, data, members)
    download = downloaded(explorer, ".save-graphml")
    saved = sn.read_graphml(download.path())
    assert set(saved.edges) == set(graph.subgraph(members).edges) and set(saved) == set(members)
    assert saved.nodes[members[0]]["region"].startswith(MARKUP)

    notebook.python("explorer.selection = [1, 2, 3]; explorer.color = 'age'")
    expect(explorer.locator(".group-size")).to_have_text("3 users")
    expect(explorer.locator(".color")).to_have_value("age")
    assert ids_on_map(explorer, "view.inView.filter((at) => view.scene.selected[at])") == {1, 2, 3}

    explorer.locator(".show-items").click()
    expect(explorer.locator(".counts")).to_have_text(counts_of(sn.item_network(data, k=30)))
    search(explorer, "last comet space")
    expect(explorer.locator(".who")).to_have_text(data.labels[1])
    assert ids_on_wheel(explorer, "kept") == set(sn.similar_items(data, 1, 30)["item"])
    assert notebook.value("[other.user, other.selection, other.of]") == [7, [], "user"]
    assert other.locator(".who").text_content() == "User 7"


def test_an_explorer_lives_while_it_is_on_screen_and_no_longer(notebook):
    notebook.python("model = sn.Vote().fit(data); learnt = weakref.ref(model._fitted)")
    explorer = notebook.show("display(sn.explore(model)); del model")
    notebook.python("gc.collect()")
    search(explorer, 7)
    expect(explorer.locator(".who")).to_have_text("User 7")
    notebook.clear()
    assert any(notebook.value("gc.collect() >= 0 and learnt() is None") for _ in range(100))


def test_the_dark_theme_a_busy_kernel_a_restart_and_a_reopened_notebook(notebook):
    page = notebook.page
    explorer = notebook.show("sn.explore(data, user=42)")
    notebook.command("apputils:change-theme", theme="JupyterLab Dark")
    wait_until(page, "document.querySelector('.map').drawnScene.theme.isDark")
    expect(explorer).to_have_css("background-color", "rgb(17, 17, 17)")

    notebook.run_cell("try: threading.Event().wait()\nexcept KeyboardInterrupt: pass")
    expect(explorer.locator(".kernel")).to_contain_text("busy")
    notebook.command("notebook:interrupt-kernel")
    expect(explorer.locator(".kernel")).to_be_hidden()

    # While the kernel lives, a reloaded page gets its explorer back.
    page.evaluate("jupyterapp.shell.currentWidget.context.save()")
    page.reload()
    search(explorer, 7)
    expect(explorer.locator(".who")).to_have_text("User 7")

    notebook.restart()
    expect(explorer.locator(".kernel")).to_contain_text("Run the cell again")
    page.evaluate("jupyterapp.shell.currentWidget.context.save()")
    page.reload()
    notebook.wait_for_kernel()
    still = page.locator(".simnet-still img")
    expect(still).to_be_visible()
    assert still.evaluate("image => image.decode().then(() => image.naturalWidth)") == 800
    error = page.get_by_text("model not found")
    expect(error).to_be_attached()
    expect(error).to_be_hidden()

    # A colleague has not trusted the notebook, so JupyterLab cleans its HTML.
    saved = nbformat.read(notebook.folder / "view.ipynb", 4)
    saved.metadata["title"] = "from a colleague"
    nbformat.write(saved, notebook.folder / "theirs.ipynb")
    notebook.command("docmanager:open", path="theirs.ipynb")
    expect(still).to_have_count(2)
    expect(page.get_by_text("<Explorer of 400 users")).to_be_visible()
    assert still.last.evaluate("image => image.decode().then(() => image.naturalWidth)") == 800


def test_tags_count_one_by_one_and_ordered_categories_keep_their_order(open_page, data):
    users = pd.DataFrame(index=data.users)
    users["news"] = [["tv"], ["radio", "tv"], ["other", "radio", "tv"], None] * 100
    levels = ["low", "medium", "high"]
    users["trust"] = pd.Categorical(["high", "high", "low", "medium"] * 100, levels, ordered=True)
    explorer = open_page(data.with_attributes(users=users), attributes=True)
    chips = explorer.locator(".chip")
    explorer.locator("select.color").select_option("trust")
    expect(chips).to_have_text(["low100", "medium100", "high200"])
    explorer.locator("select.color").select_option("news")
    expect(chips).to_have_text(["tv300", "radio200", "other100", "missing100"])
    chips.nth(1).click()
    assert ids_on_map(explorer, "view.inView") == set(data.users[1::4].union(data.users[2::4]))
    explorer.locator(".select-shown").click()
    names = explorer.locator("[data-field=news] :not(h4) > .name")
    expect(names).to_have_text(["tv", "radio", "other"])
    expect(explorer.locator("[data-field=trust] :not(h4) > .name")).to_have_text(["low", "high"])
