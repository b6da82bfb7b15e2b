// The panel of the selection: its size, its telling items, and how its attributes differ.
import {
  add,
  addBar,
  addButton,
  copyText,
  download,
  percent,
  plural,
  refill,
  short,
  whole,
} from "./dom.js";
import { communityField, visible } from "./fields.js";

const MOST_CATEGORIES_SHOWN = 5;
const MOST_LEVELS_SHOWN = 12;
const MOST_COMMUNITIES_OFFERED = 22;

function meanOf(values) {
  const numbers = values.filter(Number.isFinite);
  return numbers.length
    ? short(numbers.reduce((sum, value) => sum + value, 0) / numbers.length)
    : "missing";
}

/** How many of these values have each category or, given `tagsOf`, each tag. */
function tally(codes, tagsOf) {
  const counts = new Map();
  for (const code of codes)
    for (const each of tagsOf?.[code] ?? [code]) counts.set(each, (counts.get(each) ?? 0) + 1);
  return counts;
}

/** A row with the group's value, and everyone's beside it. */
function addCompared(parent, name, inside, beside, share, options) {
  const row = addBar(parent, name, inside, share, options);
  add(row, "span", { class: "number beside" }, beside);
  return row;
}

function addHeading(parent, text, beside) {
  const heading = add(parent, "h4", { class: "row" });
  add(heading, "span", { class: "name" }, text);
  add(heading, "span", { class: "number" }, "here");
  add(heading, "span", { class: "number beside" }, beside);
}

export class GroupPanel {
  constructor(parent, app) {
    this.root = parent;
    this.app = app;
  }

  update() {
    const { group } = this.app.parts;
    refill(this.root, () => {
      if (!group) return this.#drawInvitation();
      this.#drawHead(group);
      if (group.telling) this.#drawTelling(group.telling);
      if (group.dots.length) this.#drawFields([...group.dots]);
    });
  }

  #drawInvitation() {
    const { app, root } = this;
    const { about, map } = app.parts;
    add(
      root,
      "p",
      { class: "muted" },
      "Shift-drag on the map to lasso a group, or choose a community.",
    );
    const largest = app.mapPane.view.communities[0].slice(0, MOST_COMMUNITIES_OFFERED);
    for (const { name, number, dots } of largest) {
      const color = visible(map.colors[number], app.theme.isDark);
      const act = () => app.ask("select", { dots });
      addBar(root, name, plural(dots.length, about.kind), dots.length / largest[0].dots.length, {
        color,
        act,
      });
    }
  }

  #drawHead({ count, dots }) {
    const { app, root } = this;
    const { about, map } = app.parts;
    const line = add(root, "div", { class: "bar" });
    add(line, "h3", { class: "group-size" }, plural(count, about.kind));
    if (app.isLive) {
      const save = async () => {
        const text = await app.ask("graphml");
        if (text) download("selection.graphml", new Blob([text], { type: "application/xml" }));
      };
      addButton(line, "save-graphml", "Save GraphML", save);
    } else {
      const ids = add(
        root,
        "pre",
        { class: "ids" },
        [...dots].map((dot) => map.ids[dot]).join(", "),
      );
      const copy = addButton(line, "copy-ids", "Copy ids", () => copyText(ids, copy));
    }
    addButton(line, "clear", "Clear", () => app.ask("select", { dots: [] }));
    const offMap = dots.length < count ? `; ${whole(count - dots.length)} more are not on it` : "";
    add(
      root,
      "div",
      { class: "muted" },
      `${percent(dots.length / map.ids.length)} of the map${offMap}`,
    );
  }

  #drawTelling(telling) {
    const { app } = this;
    const box = add(this.root, "div", { class: "telling" });
    if (app.parts.about.kind === "item") {
      add(box, "h4", {}, "With the most fans");
      for (const { title, fans } of telling)
        addBar(box, title, whole(fans), fans / telling[0].fans);
      return;
    }
    addHeading(box, "Telling items, liked by", "others");
    for (const { item, title, share_inside: inside, share_outside: outside } of telling) {
      addCompared(box, title, percent(inside), percent(outside), inside, {
        act: () => app.walk(item),
      });
    }
  }

  #drawFields(dots) {
    const { map, network } = this.app.parts;
    const categorical = map.attributes.filter(({ categories }) => categories);
    for (const field of [...categorical, communityField(map)]) this.#drawCategories(field, dots);
    const degrees = network.measures.filter(({ name }) => name.endsWith("degree"));
    const box = add(this.root, "div", { class: "means" });
    addHeading(box, "Means", "map");
    for (const { name, values, categories } of [...map.attributes, ...map.measures, ...degrees]) {
      if (!categories)
        addCompared(box, name, meanOf(dots.map((dot) => values[dot])), meanOf(values), 0);
    }
  }

  #drawCategories({ name, values, categories, tags, tagsOf, isOrdered, colors, missing }, dots) {
    const box = add(this.root, "div", { "data-field": name });
    addHeading(box, name, "map");
    const overall = tally(values, tagsOf);
    const codes = dots.map((dot) => values[dot]);
    const inside = [...tally(codes, tagsOf)];
    inside.sort((first, second) => second[1] - first[1] || first[0] - second[0]);
    const shown = inside.slice(0, isOrdered ? MOST_LEVELS_SHOWN : MOST_CATEGORIES_SHOWN);
    const place = ([code]) => (code < 0 ? categories.length : code);
    if (isOrdered) shown.sort((first, second) => place(first) - place(second));
    for (const [code, count] of shown) {
      const share = count / dots.length;
      const color = colors && visible(colors.at(code), this.app.theme.isDark);
      const label = (tags ?? categories)[code] ?? missing ?? "missing";
      addCompared(box, label, percent(share), percent(overall.get(code) / values.length), share, {
        color,
      });
    }
  }
}
