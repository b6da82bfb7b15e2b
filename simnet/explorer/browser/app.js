// Puts the explorer together, and redraws what a change touches.
//
// It draws the parts that a backend holds, and asks the backend for every change. The backend is
// Python in a notebook (widget.js), or what an offline file holds (page.js). It has:
//   parts, look, isLive, hasItems, isWaiting, ask(action, arguments), setLook(look)
// and it calls the app's update(names of the parts that changed) and setKernel(state).
import { add, addButton, capitalized, copyText, refill } from "./dom.js";
import { brightness } from "./fields.js";
import { GroupPanel } from "./group_panel.js";
import { ItemPanel } from "./item_panel.js";
import { MapPane } from "./map_pane.js";
import { NodePanel } from "./node_panel.js";
import { RuleControls } from "./rule_controls.js";
import { SearchBox } from "./search.js";
import { Tip } from "./tip.js";

const KERNEL_NOTES = {
  idle: "",
  working: "Working…",
  busy: "The kernel is busy…",
  silent: "No answer yet: the kernel is busy, or was restarted.",
  gone: "The kernel was restarted or stopped, so only the map still moves. Run the cell again.",
};
const PARTS_WITH_CODE = ["about", "network", "pruning", "reasons", "walk", "group"];

/** The page's colours as a canvas needs them, whatever theme or notation they come from. */
function themeOf(root) {
  const context = document.createElement("canvas").getContext("2d");
  const rgbOfCss = (color) => {
    context.fillStyle = color;
    context.fillRect(0, 0, 1, 1);
    return [...context.getImageData(0, 0, 1, 1).data.slice(0, 3)];
  };
  const style = getComputedStyle(root);
  const paperRgb = rgbOfCss(style.backgroundColor || "white");
  const inkRgb = rgbOfCss(style.color || "black");
  const mutedRgb = inkRgb.map((ink, at) => Math.round(0.68 * ink + 0.32 * paperRgb[at]));
  const [paper, ink, muted] = [paperRgb, inkRgb, mutedRgb].map((rgb) => `rgb(${rgb})`);
  return { paper, ink, muted, inkRgb, isDark: brightness(paperRgb) < 0.5 };
}

export class App {
  tab = "node";
  // The rows of the nodes that were open before, for Back.
  visited = [];
  #ending = new AbortController();

  constructor(parent, backend) {
    this.backend = backend;
    this.isLive = backend.isLive;
    this.hasItems = backend.hasItems;
    this.signal = this.#ending.signal;
    const hasMap = Boolean(this.parts.map);
    if (!this.parts.profile) this.tab = "group";
    this.root = add(parent, "div", { class: `simnet ${hasMap ? "with-map" : "alone"}` });
    const bar = add(this.root, "div", { class: "bar top" });
    this.sides = add(bar, "div", { class: "pills sides" });
    this.search = hasMap ? new SearchBox(bar, this) : null;
    this.controls = new RuleControls(bar, this);
    this.problem = add(this.root, "div", { class: "problem", role: "alert" });
    const body = add(this.root, "div", { class: "body" });
    this.kernel = add(body, "div", { class: "kernel", role: "status" });
    this.mapPane = hasMap ? new MapPane(add(body, "div", { class: "map-pane" }), this) : null;
    this.#addPanels(add(body, "div", { class: "side" }));
    this.#addFoot();
    this.tip = new Tip(this.root);
    this.#followTheme();
    this.update(new Set(Object.keys(this.parts)));
  }

  get parts() {
    return this.backend.parts;
  }

  get look() {
    return this.backend.look;
  }

  get isWaiting() {
    return this.backend.isWaiting;
  }

  #addPanels(side) {
    this.tabs = add(side, "div", { class: "tabs" });
    this.scroller = add(side, "div", { class: "panels", tabindex: -1 });
    this.panels = {};
    this.panes = {};
    for (const [name, Panel] of Object.entries({
      node: NodePanel,
      item: ItemPanel,
      group: GroupPanel,
    })) {
      this.panes[name] = add(this.scroller, "div", { class: `panel ${name}-panel` });
      this.panels[name] = new Panel(this.panes[name], this);
    }
  }

  #addFoot() {
    const { holds } = this.parts.about;
    if (holds) add(this.root, "p", { class: "muted holds" }, holds);
    const details = add(this.root, "details", { class: "python" });
    details.open = this.isLive;
    add(details, "summary", { class: "muted" }, "The same in Python");
    this.code = add(details, "pre", { class: "code" });
    const copy = addButton(details, "copy", "Copy", () => copyText(this.code, copy));
  }

  #followTheme() {
    const check = () => {
      const theme = themeOf(this.root);
      if (theme.paper === this.theme.paper && theme.ink === this.theme.ink) return;
      this.theme = theme;
      this.update(new Set(["theme"]));
    };
    this.theme = themeOf(this.root);
    // The style sheet gives the background a brief transition, so that any new theme ends in one.
    this.root.addEventListener("transitionend", check);
    // A notebook draws a widget before it is in the page, and takes it out while it is far off.
    this.appearing = new IntersectionObserver(check);
    this.appearing.observe(this.root);
    // JupyterLab may hide the page while it changes its theme. It then marks the body.
    this.marking = new MutationObserver(check);
    this.marking.observe(document.body, { attributes: true });
  }

  /** Asks the backend to act. It gives the result, or nothing after a problem, which it shows. */
  async ask(action, values = {}) {
    if (action !== "search") this.setProblem("");
    const { result, problem } = await this.backend.ask(action, values);
    if (problem) this.setProblem(problem);
    // The controls go back to the truth after a refusal, and catch up after a drag.
    this.controls.update();
    if (action === "walk") this.panels.item.update();
    return result;
  }

  open(which) {
    this.#showTab("node");
    return this.ask("open", which);
  }

  walk(item) {
    if (item !== null && item === this.parts.walk?.item) this.#showTab("item");
    return this.ask("walk", { item });
  }

  goBack() {
    const row = this.visited.at(-1);
    this.goingBackTo = row;
    return this.open({ row });
  }

  setLook(changes) {
    this.backend.setLook({ ...this.look, ...changes });
  }

  setProblem(text) {
    this.problem.textContent = text;
  }

  setKernel(state) {
    this.kernel.textContent = KERNEL_NOTES[state];
    this.root.dataset.kernel = state;
  }

  #showTab(name) {
    if (name === this.tab) return;
    this.tab = name;
    this.update(new Set(["tab"]));
  }

  /** Whether another node is open than before. Back then remembers the last one. */
  #noteVisit() {
    const { about, profile } = this.parts;
    const last = this.opened;
    this.opened = profile && { kind: about.kind, row: profile.row };
    if (!profile || (last?.kind === about.kind && last.row === profile.row)) return false;
    if (last?.kind !== about.kind) this.visited = [];
    else if (profile.row === this.goingBackTo) this.visited.pop();
    else this.visited.push(last.row);
    this.goingBackTo = null;
    return true;
  }

  /** The panel of whatever is new comes to the front. */
  #chooseTab(changed) {
    const { walk, group } = this.parts;
    const before = this.tab;
    const isNewNode = this.#noteVisit();
    if (isNewNode) this.tab = "node";
    if (changed.has("walk") && walk?.item !== this.walked) this.tab = walk ? "item" : "node";
    if (changed.has("group") && group) this.tab = "group";
    this.walked = walk?.item;
    if (isNewNode || this.tab !== before || changed.has("tab")) this.scroller.scrollTop = 0;
  }

  #drawTabs() {
    const { about, group } = this.parts;
    const captions = { node: capitalized(about.kind) };
    if (about.kind === "user" && about.hasData && this.hasItems) captions.item = "Item";
    captions.group = group ? `Selection (${group.count.toLocaleString("en")})` : "Selection";
    refill(this.tabs, () => {
      for (const [name, caption] of Object.entries(captions)) {
        const state = { "aria-pressed": name === this.tab, "data-key": name };
        addButton(this.tabs, `tab-${name}`, caption, () => this.#showTab(name), state);
      }
    });
    refill(this.sides, () => {
      for (const kind of about.sides.length > 1 ? about.sides : []) {
        const state = { "aria-pressed": kind === about.kind, "data-key": kind };
        addButton(
          this.sides,
          `show-${kind}s`,
          `${capitalized(kind)}s`,
          () => this.ask("switch", { kind }),
          state,
        );
      }
    });
    for (const [name, pane] of Object.entries(this.panes)) pane.hidden = name !== this.tab;
  }

  update(changed) {
    if (changed.has("profile") || changed.has("map")) {
      this.tip.hide();
      this.setProblem("");
    }
    this.#chooseTab(changed);
    this.#drawTabs();
    this.search?.update();
    this.controls.update();
    this.mapPane?.update(changed);
    const { scrollTop } = this.scroller;
    this.panels[this.tab].update();
    this.scroller.scrollTop = scrollTop;
    if (changed.has("reasons")) this.#revealReasons();
    this.code.textContent = PARTS_WITH_CODE.flatMap((name) => this.parts[name]?.code ?? []).join(
      "\n",
    );
  }

  /** Scrolls the panel, and not the page, until the reasons are in view. */
  #revealReasons() {
    const reasons = this.scroller.querySelector(".recommended .reasons");
    if (!reasons) return;
    const below =
      reasons.getBoundingClientRect().bottom - this.scroller.getBoundingClientRect().bottom;
    if (below > 0) this.scroller.scrollTop += below + 8;
  }

  close() {
    this.#ending.abort();
    for (const observer of [
      this.appearing,
      this.marking,
      this.panels.node.resizing,
      this.mapPane?.view.resizing,
    ]) {
      observer?.disconnect();
    }
  }
}
