// The panel of an item: where its fans are, and whom their walk reaches.
import {
  add,
  addBar,
  addButton,
  addLabelled,
  nodeName,
  percent,
  plural,
  refill,
  short,
} from "./dom.js";
import { visible } from "./fields.js";

const MOST_ROWS = 8;
// The share of fans among a handful of users says little.
const LEAST_SHARE_OF_THE_MAP = 0.005;

export class ItemPanel {
  constructor(parent, app) {
    this.app = app;
    this.head = add(parent, "div", { class: "head" });
    // The slider is never drawn anew, so that a drag goes on while answers come in.
    this.control = add(parent, "div", { class: "bar" });
    const range = { class: "restart", type: "range", min: 0.05, max: 0.95, step: 0.05 };
    this.slider = addLabelled(this.control, "Restart", "input", range);
    this.value = add(this.control, "output");
    this.slider.oninput = () => {
      this.value.textContent = this.slider.value;
      app.ask("walk", { item: app.parts.walk.item, restart: Number(this.slider.value) });
    };
    this.body = add(parent, "div");
  }

  update() {
    const { app, head } = this;
    const { walk } = app.parts;
    this.control.hidden = !walk?.mass;
    refill(head, () => {
      if (!walk)
        return add(head, "p", { class: "muted" }, "Search for a title to see its fans on the map.");
      const line = add(head, "div", { class: "bar" });
      add(line, "h3", {}, walk.title);
      addButton(line, "clear", "Clear", () => app.walk(null));
      add(head, "div", { class: "status" }, plural(walk.count, "fan"));
    });
    refill(this.body, () => walk && this.#drawBody(walk));
    if (walk?.mass && !app.isWaiting) {
      this.slider.value = walk.restart;
      this.value.textContent = walk.restart;
    }
  }

  #drawBody(walk) {
    const { app, body } = this;
    const { about, map } = app.parts;
    if (walk.mass)
      add(
        body,
        "p",
        { class: "muted" },
        "A walk starts from each fan. With a lower restart it spreads further.",
      );

    add(body, "h4", {}, "Share of fans, by community");
    const isFan = new Set(walk.fans);
    const large = app.mapPane.view.communities[0].filter(
      ({ dots }) => dots.length >= LEAST_SHARE_OF_THE_MAP * map.ids.length,
    );
    const shares = large.map((each) => ({
      ...each,
      share: each.dots.filter((dot) => isFan.has(dot)).length / each.dots.length,
    }));
    shares.sort((first, second) => second.share - first.share);
    const byCommunity = add(body, "div", { class: "fan-shares" });
    for (const { name, number, share } of shares.slice(0, MOST_ROWS).filter(({ share }) => share)) {
      addBar(byCommunity, name, percent(share), share, {
        color: visible(map.colors[number], app.theme.isDark),
      });
    }
    if (!walk.mass) return;

    add(body, "h4", {}, "Reached most, besides the fans");
    const others = [...walk.mass.keys()].filter((dot) => walk.mass[dot] > 0 && !isFan.has(dot));
    others.sort((first, second) => walk.mass[second] - walk.mass[first]);
    const reached = add(body, "div", { class: "reached" });
    for (const dot of others.slice(0, MOST_ROWS)) {
      const name = nodeName(about.kind, map.ids[dot], map.labels?.[dot]);
      const act = () => app.open({ dot });
      const row = addBar(
        reached,
        name,
        short(walk.mass[dot]),
        walk.mass[dot] / walk.mass[others[0]],
        { act },
      );
      row.onpointerenter = () => app.mapPane.mark(dot);
      row.onpointerleave = () => app.mapPane.mark(-1);
    }
  }
}
