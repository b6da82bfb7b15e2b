// The panel of the open node: its wheel, and lists of its recommendations, likes and neighbours.
import { add, addBar, addButton, nodeName, percent, plural, refill, short, whole } from "./dom.js";
import { visible } from "./fields.js";
import { drawWheel } from "./wheel.js";

const KIND_NAMES = {
  user: "Their neighbours",
  item: "Their own items",
  factor: "Hidden factors",
  recent: "What they took lately",
  follows: "What often comes next",
  popular: "Popularity",
  trend: "The item's trend",
  repeat: "Taking it again",
  feature: "The item's attributes",
  similar: "Items with similar attributes",
  lookalike: "Users with similar attributes",
  taste: "Their broad taste",
};
const LARGEST_WHEEL = 620;

function drawReasons(parent, reasons) {
  const box = add(parent, "div", { class: "reasons" });
  for (const { kind, share, count, leading } of reasons.kinds) {
    const group = add(box, "div", { class: "kind", "data-kind": kind });
    addBar(group, KIND_NAMES[kind] ?? kind, percent(share), share).classList.add("strong");
    for (const [words, part] of leading) addBar(group, words, percent(part), part);
    if (count > leading.length) {
      const rest = share - leading.reduce((sum, [, part]) => sum + part, 0);
      addBar(group, `${whole(count - leading.length)} more`, percent(rest), 0).classList.add(
        "muted",
      );
    }
  }
  if (!reasons.kinds.length)
    add(box, "p", { class: "muted" }, "Its score is 0. It tops up the list as a popular item.");
  return box;
}

export class NodePanel {
  list = "recommended";
  // On a page with no other neighbourhood to go to, a click unfolds what the two share.
  unfolded = null;

  constructor(parent, app) {
    this.app = app;
    this.root = parent;
    this.head = add(parent, "div", { class: "head" });
    this.figure = add(parent, "div", { class: "figure" });
    this.lists = add(parent, "div", { class: "lists" });
    this.resizing = new ResizeObserver(() => {
      if (this.figure.clientWidth && this.figure.clientWidth !== this.width) this.#drawFigure();
    });
    this.resizing.observe(this.figure);
  }

  update() {
    const { profile } = this.app.parts;
    refill(this.head, () => (profile ? this.#drawHead() : this.#drawInvitation()));
    this.#drawFigure();
    this.#drawLists();
  }

  #drawInvitation() {
    const { kind } = this.app.parts.about;
    add(
      this.head,
      "p",
      { class: "muted" },
      `Click a dot, or search, to see that ${kind}'s neighbours.`,
    );
  }

  #drawHead() {
    const { app, head } = this;
    const { about, profile, pruning } = app.parts;
    const line = add(head, "div", { class: "bar" });
    add(line, "h3", { class: "who" }, nodeName(about.kind, profile.id, profile.label));
    if (app.mapPane) {
      const back = addButton(line, "back", "← Back", () => app.goBack(), { "data-key": "back" });
      back.disabled = !app.visited.length;
    }
    const drawn = pruning.widths.length;
    const some = drawn < pruning.count ? `, the strongest ${drawn} drawn` : "";
    add(
      head,
      "div",
      { class: "status", role: "status" },
      `${plural(pruning.count, "neighbour")}${some}`,
    );
    if (!app.mapPane) return;
    const facts = profile.dot < 0 ? [] : app.mapPane.factsOf(profile.dot);
    const own = facts.filter(([name]) => !["links", "degree", "in_degree"].includes(name));
    const text = own.map(([name, value]) => `${name}: ${value}`).join(" · ");
    add(head, "div", { class: "muted facts" }, text || "Not on the map");
  }

  #colorOf = ({ dot, color }) => {
    const { mapPane, theme } = this.app;
    if (!mapPane) return visible(color, theme.isDark);
    return dot < 0 ? theme.muted : mapPane.colorOf(dot);
  };

  #inCommon(neighbor) {
    const { about, profile } = this.app.parts;
    const noun = about.kind === "item" ? "shared fan" : "shared item";
    const shared = "shared" in neighbor ? ` · ${plural(neighbor.shared, noun)}` : "";
    return `${profile.measure} ${short(neighbor.value)}${shared}`;
  }

  #enter = (neighbor, element) => {
    const { app } = this;
    const box = element.getBoundingClientRect();
    const name = nodeName(app.parts.about.kind, neighbor.id, neighbor.label);
    const place = [box.left + Math.min(box.width, 90), box.bottom];
    app.tip.show(place, name, [this.#inCommon(neighbor)], neighbor.titles);
    app.mapPane?.mark(neighbor.dot);
  };

  #leave = () => {
    this.app.tip.hide();
    this.app.mapPane?.mark(-1);
  };

  #open = (neighbor) => {
    this.#leave();
    if (this.app.mapPane) return this.app.open({ row: neighbor.row });
    this.unfolded = neighbor.id;
    this.list = "neighbors";
    this.#drawLists();
    this.lists.querySelector(".shared").scrollIntoView({ block: "nearest" });
  };

  #drawFigure() {
    const { map, profile, pruning, reasons } = this.app.parts;
    this.figure.replaceChildren();
    this.width = this.figure.clientWidth;
    if (!profile?.neighbors.length || !this.width) return;
    const look = {
      size: Math.min(this.width, map ? 330 : LARGEST_WHEEL),
      sectorOf: ({ dot, color }) => color ?? map.levels[0].community[dot],
      colorOf: this.#colorOf,
      lit: reasons?.behind,
    };
    const on = { open: this.#open, enter: this.#enter, leave: this.#leave };
    drawWheel(this.figure, profile, pruning, look, on);
    const key = [`closer: higher ${profile.measure}`];
    if (!map) key.push("colour: community among these");
    if ("shared" in profile.neighbors[0]) key.push("larger: more shared");
    if (pruning.widths.length < profile.neighbors.length) key.push("hollow: pruned");
    add(this.figure, "div", { class: "muted key" }, key.join(" · "));
  }

  #drawLists() {
    const { profile, pruning } = this.app.parts;
    refill(this.lists, () => {
      if (!profile) return;
      const captions = {};
      if (pruning.list) captions.recommended = "Recommended";
      if (profile.history) captions.history = `Likes (${whole(profile.history.count)})`;
      captions.neighbors = "Neighbours";
      const shown = this.list in captions ? this.list : Object.keys(captions)[0];
      const tabs = add(this.lists, "div", { class: "pills" });
      tabs.hidden = Object.keys(captions).length === 1;
      for (const [name, caption] of Object.entries(captions)) {
        const choose = () => {
          this.list = name;
          this.#drawLists();
        };
        addButton(tabs, `show-${name}`, caption, choose, {
          "aria-pressed": name === shown,
          "data-key": name,
        });
      }
      const list = add(this.lists, "div", { class: shown });
      if (shown === "recommended") this.#drawRecommended(list);
      else if (shown === "history") this.#drawHistory(list);
      else this.#drawNeighbors(list);
    });
  }

  #drawRecommended(list) {
    const { app } = this;
    const { pruning, reasons } = app.parts;
    const best = pruning.list[0]?.score;
    for (const { item, title, score } of pruning.list) {
      const isOpen = reasons?.item === item;
      const act = () => app.ask("explain", { item: isOpen ? null : item });
      const row = addBar(
        list,
        title,
        score ? short(score) : "popular",
        best > 0 ? score / best : 0,
        { act },
      );
      row.classList.add("entry");
      row.dataset.key = `item ${item}`;
      row.ariaExpanded = String(isOpen);
      if (!isOpen) continue;
      const box = drawReasons(list, reasons);
      if (app.mapPane)
        addButton(box, "show-fans", "Show its fans on the map", () => app.walk(item));
    }
    add(
      list,
      "p",
      { class: "muted" },
      pruning.list.length ? "Click one for its reasons." : "Nothing is left to recommend.",
    );
  }

  #drawHistory(list) {
    const { app } = this;
    const { count, items, titles, ratings } = app.parts.profile.history;
    titles.forEach((title, at) => {
      const act = app.mapPane && (() => app.walk(items[at]));
      addBar(list, title, ratings?.[at] ?? "", 0, { act });
    });
    if (count > titles.length)
      add(list, "p", { class: "muted" }, `and ${whole(count - titles.length)} more`);
  }

  #drawNeighbors(list) {
    const { about, profile, pruning } = this.app.parts;
    profile.neighbors.forEach((neighbor, at) => {
      const options = { color: this.#colorOf(neighbor), act: () => this.#open(neighbor) };
      const row = addBar(list, neighbor.label, short(neighbor.value), 0, options);
      row.dataset.key = `neighbor ${at}`;
      row.classList.toggle("pruned", at >= pruning.widths.length);
      row.onpointerenter = row.onfocus = () => this.#enter(neighbor, row);
      row.onpointerleave = row.onblur = this.#leave;
      if (neighbor.id !== this.unfolded) return;
      const shared = add(list, "div", { class: "reasons shared" });
      add(shared, "div", { class: "muted" }, this.#inCommon(neighbor));
      for (const title of neighbor.titles ?? []) add(shared, "div", {}, title);
    });
    if (about.kind !== "item" && !about.hasData) {
      add(
        list,
        "p",
        { class: "muted" },
        "Pass the data too, as explore(graph, data), for titles and recommendations.",
      );
    }
  }
}
