// The map with its tools, its counts and its legend.
import { add, addButton, addLabelled, nodeName, plural, setOptions, whole } from "./dom.js";
import { allFields, coloringOf, radiiOf, valueText, walkColoring } from "./fields.js";
import { watchGestures } from "./gestures.js";
import { drawLegend } from "./legend.js";
import { MapView } from "./map.js";
import { savePicture } from "./picture.js";

const HELP =
  "Drag to pan and scroll to zoom. Shift-drag to lasso, or Shift-click a name. " +
  "Keys: arrows, + and -, 0 to fit, Enter to open the middle dot, A to select all in view.";
const MOST_ATTRIBUTES_IN_A_TIP = 8;
const MOST_FANS_RINGED = 100;

function marked(dots, count) {
  const marks = new Uint8Array(count);
  for (const dot of dots) marks[dot] = 1;
  return marks;
}

function countsText({ about, map, network }) {
  const { outline } = network;
  const shown = map.ids.length;
  const sample =
    shown < map.total ? `A random ${whole(shown)} of ${plural(map.total, about.kind)}. ` : "";
  if (!outline) {
    const nodes = sample || `${plural(shown, about.kind)}. `;
    return `${nodes}This rule gives too many edges to map; neighbourhoods and lists follow it.`;
  }
  const counts = [
    plural(outline.nodes, about.kind),
    plural(outline.edges, "edge"),
    plural(outline.components, "component"),
    `${whole(outline.isolated)} isolated`,
  ];
  return sample + counts.join(" · ");
}

export class MapPane {
  hiddenClasses = new Set();
  // An item's walk colours the map until another colour is chosen.
  hidesWalk = false;

  constructor(parent, app) {
    this.app = app;
    const head = add(parent, "div", { class: "bar" });
    this.counts = add(head, "div", { class: "counts", role: "status" });
    this.layOut = addButton(head, "lay-out", "Lay out anew", () => app.ask("lay_out"));
    const frame = add(parent, "div", { class: "map" });
    this.view = new MapView(frame);
    this.view.overlay.setAttribute("aria-label", `The map. ${HELP}`);
    this.#addTools(add(frame, "div", { class: "tools" }));
    const look = add(parent, "div", { class: "bar" });
    this.color = addLabelled(look, "Colour", "select", { class: "color" });
    this.size = addLabelled(look, "Size", "select", { class: "size" });
    add(look, "span", { class: "muted hint", title: HELP }, "Scroll to zoom · Shift-drag to lasso");
    this.color.onchange = () => {
      this.hidesWalk = Boolean(this.color.value);
      if (this.hidesWalk) app.setLook({ color: this.color.value });
      app.update(new Set(["look"]));
    };
    this.size.onchange = () => app.setLook({ size: this.size.value || null });
    this.legend = add(parent, "div", { class: "legend", tabindex: -1 });
    const on = {
      hover: (dot) => this.#hover(dot),
      open: (dot) => app.open({ dot }),
      select: (dots, adds) => this.#select(dots, adds),
      wantsLasso: () => this.lasso.ariaPressed === "true",
    };
    watchGestures(this.view, on, app.signal);
  }

  #addTools(tools) {
    const { view } = this;
    const addTool = (className, text, title, act) => {
      const actAndDraw = () => {
        act();
        view.drawSoon();
      };
      return addButton(tools, className, text, actAndDraw, { title, "aria-label": title });
    };
    addTool("zoom-in", "+", "Zoom in", () => view.camera.zoomAt(1.6));
    addTool("zoom-out", "−", "Zoom out", () => view.camera.zoomAt(1 / 1.6));
    addTool("fit", "Fit", "Fit the whole map", () => view.camera.fit());
    this.lasso = addTool("lasso", "Lasso", "Lasso a group; with Ctrl, add to it", () =>
      this.#armLasso(this.lasso.ariaPressed !== "true"),
    );
    this.#armLasso(false);
    addTool("save-picture", "PNG", "Save the view as a picture", () => {
      const { controls, walk } = this.app.parts;
      const item = this.walk ? `. From the fans of ${walk.title}` : "";
      savePicture(view, `${controls.title}: ${this.counts.textContent}${item}`);
    });
  }

  #armLasso(isArmed) {
    this.lasso.ariaPressed = String(isArmed);
    this.view.overlay.classList.toggle("armed", isArmed);
  }

  #select(dots, adds) {
    const before = adds ? (this.app.parts.group?.dots ?? []) : [];
    this.#armLasso(false);
    this.app.ask("select", { dots: [...before, ...dots] });
  }

  /** Marks a dot, as when the pointer is on its twin in the wheel. */
  mark(dot) {
    this.view.hovered = dot;
    this.view.drawOverlay();
  }

  #hover(dot) {
    const { view, app } = this;
    if (dot === view.hovered) return;
    this.mark(dot);
    view.overlay.classList.toggle("pointing", dot >= 0);
    if (dot < 0) return app.tip.hide();
    const { about, map, walk } = app.parts;
    const lines = this.factsOf(dot).map(([name, value]) => `${name}: ${value}`);
    if (this.walk?.mass) lines.push(`mass of the walk: ${Number(walk.mass[dot].toPrecision(3))}`);
    const box = view.overlay.getBoundingClientRect();
    const place = [box.left + view.screen.x[dot], box.top + view.screen.y[dot]];
    app.tip.show(place, nodeName(about.kind, map.ids[dot], map.labels?.[dot]), lines);
  }

  /** A dot's community, attributes and counts, as pairs of a name and a text. */
  factsOf(dot) {
    const { map } = this.app.parts;
    const attributes = map.attributes.slice(0, MOST_ATTRIBUTES_IN_A_TIP);
    const always = ["community", "links", "degree", this.color.value, this.size.value];
    const fields = this.fields.filter(
      (each) => attributes.includes(each) || always.includes(each.name),
    );
    return fields.map((field) => [field.name, valueText(field, dot)]);
  }

  colorOf(dot) {
    const { classes, classOf } = this.coloring;
    return classes[classOf[dot]].color;
  }

  #filter(hiddenClasses) {
    this.hiddenClasses = hiddenClasses;
    this.update(new Set(["filter"]));
  }

  #restyle() {
    const { parts, look, theme } = this.app;
    const count = parts.map.ids.length;
    this.fields = allFields(parts);
    const named = (name) => this.fields.find((field) => field.name === name);
    const colorField = named(look.color) ?? this.fields[0];
    const sizeField = named("size" in look ? look.size : "in_degree");
    const before = this.coloring;
    this.coloring = this.walk
      ? walkColoring(this.walk, count, theme.isDark)
      : coloringOf(colorField, parts.map.palette, theme.isDark);
    const labelsOf = (coloring) => JSON.stringify(coloring?.classes.map(({ label }) => label));
    if (labelsOf(before) !== labelsOf(this.coloring)) this.hiddenClasses = new Set();
    this.radii = radiiOf(sizeField, count);
    this.isolated = Uint8Array.from(named("component")?.values ?? [], (code) => code < 0);

    const options = this.fields.map(({ name }) => [name, name.replace(/^in_/, "in-")]);
    const colors = parts.walk ? [["", "the item"], ...options] : options;
    setOptions(this.color, colors, this.walk ? "" : colorField.name);
    setOptions(this.size, [["", "the same"], ...options], sizeField?.name ?? "");
  }

  /** The open node, whose edges show while its panel does. */
  #focus() {
    const { profile, pruning, reasons } = this.app.parts;
    // A few fans would be lost among the others.
    const fans =
      this.walk?.fans.length <= MOST_FANS_RINGED ? { dot: -1, neighbors: this.walk.fans } : null;
    if (!profile || this.app.tab !== "node") return fans;
    const lit = reasons?.behind.map((place) => profile.neighbors[place].dot);
    return { dot: profile.dot, neighbors: pruning.keptDots, lit };
  }

  update(changed) {
    const { app } = this;
    const { about, map, network, group } = app.parts;
    if (app.look.color !== this.lastColor) this.hidesWalk = true;
    this.lastColor = app.look.color;
    if (app.tab === "item" && (changed.has("walk") || changed.has("tab"))) this.hidesWalk = false;
    const walk = this.hidesWalk ? null : app.parts.walk;
    const restyles =
      walk !== this.walk || ["map", "network", "look", "theme"].some((name) => changed.has(name));
    this.walk = walk;
    if (restyles) this.#restyle();
    if (restyles || changed.has("filter")) {
      drawLegend(this.legend, this.coloring, this.hiddenClasses, {
        filter: (hidden) => this.#filter(hidden),
        selectShown: () => this.#select([...map.ids.keys()].filter(this.view.isShown), false),
      });
    }
    this.counts.textContent = countsText(app.parts);
    this.layOut.hidden = !app.isLive || network.isLaidOut || !network.outline;
    this.view.show({
      map,
      kind: about.kind,
      edges: network.edges,
      coloring: this.coloring,
      radii: this.radii,
      isolated: this.isolated,
      hiddenClasses: this.hiddenClasses,
      selected: group && app.tab !== "item" ? marked(group.dots, map.ids.length) : null,
      focus: this.#focus(),
      theme: app.theme,
    });
    if (changed.has("profile") && app.parts.profile) this.view.reveal(app.parts.profile.dot);
  }
}
