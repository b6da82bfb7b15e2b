// Draws the map. The lower canvas has the network; the upper one has what follows the pointer.
import { Camera } from "./camera.js";
import { add, nodeName, shortened } from "./dom.js";
import { rgbOf } from "./fields.js";
import { Lettering, communitiesOf } from "./names.js";
import { endsOf } from "./parts.js";
import { Pixels } from "./pixels.js";

// The faint edges stop at this total length in pixels, which keeps a redraw quick.
const EDGE_BUDGET = 1_600_000;
const MOST_SPOKES = 1500;
// With more, a very fine screen gets fewer pixels than it has, to keep a redraw quick.
const MOST_DOTS_AT_FULL_DENSITY = 40_000;
const HIT_DISTANCE = 9;

/**
 * `scene` says what to draw:
 * map, edges, coloring, radii, theme: as their own files describe them;
 * isolated: 1 for each dot with no edge; hiddenClasses: those that the legend filters out;
 * selected: 1 for each selected dot, or null; focus: the open node and its neighbours, or null.
 */
export class MapView {
  camera = new Camera();
  scene = null;
  hovered = -1;
  lasso = null;
  #isWaiting = false;

  constructor(parent) {
    this.frame = parent;
    this.canvas = add(parent, "canvas", { class: "network" });
    this.overlay = add(parent, "canvas", { class: "overlay", tabindex: 0, role: "application" });
    this.resizing = new ResizeObserver(() => this.draw());
    this.resizing.observe(parent);
  }

  show(scene) {
    if (scene.map !== this.scene?.map) {
      const count = scene.map.ids.length;
      this.camera.frame(scene.map.positions);
      this.communities = communitiesOf(scene.map);
      this.screen = { x: new Float32Array(count), y: new Float32Array(count) };
      this.screen.radius = (dot) => this.scene.radii[dot] * this.dotScale;
      this.isInView = new Uint8Array(count);
      this.inView = [];
      this.hovered = -1;
    }
    this.scene = scene;
    this.drawSoon();
  }

  isShown = (dot) => !this.scene.hiddenClasses.size || this.#shownClasses(dot).length > 0;

  /** A dot's classes, less those that the legend filters out. */
  #shownClasses(dot) {
    const { coloring, hiddenClasses } = this.scene;
    const all = coloring.classesOf(dot);
    return hiddenClasses.size ? all.filter((number) => !hiddenClasses.has(number)) : all;
  }

  drawSoon() {
    if (this.#isWaiting) return;
    this.#isWaiting = true;
    requestAnimationFrame(() => {
      this.#isWaiting = false;
      this.draw();
    });
  }

  /** Brings a dot into view, if it is not. */
  reveal(dot) {
    if (dot < 0 || this.camera.zoom === 1 || this.isInView[dot]) return;
    const { positions } = this.scene.map;
    this.camera.moveTo(positions[2 * dot], positions[2 * dot + 1]);
  }

  draw() {
    if (!this.scene || !this.frame.clientWidth || !this.frame.clientHeight) return;
    this.#resize();
    this.#project();
    this.#paintEdges();
    this.#paintDots();
    const context = this.canvas.getContext("2d");
    context.putImageData(this.pixels.image, 0, 0);
    context.setTransform(this.density, 0, 0, this.density, 0, 0);
    const { focus } = this.scene;
    if (focus) this.#drawStar(context, focus.dot, focus.neighbors, focus.lit);
    this.#writeNames(context, focus?.dot ?? -1);
    this.drawOverlay();
    this.frame.dispatchEvent(new CustomEvent("simnet-drawn", { bubbles: true, detail: this }));
  }

  #resize() {
    this.camera.width = this.frame.clientWidth;
    this.camera.height = this.frame.clientHeight;
    const isCrowded = this.isInView.length > MOST_DOTS_AT_FULL_DENSITY;
    this.density = Math.min(devicePixelRatio, isCrowded ? 1.5 : 2);
    const width = Math.round(this.camera.width * this.density);
    const height = Math.round(this.camera.height * this.density);
    if (width === this.pixels?.width && height === this.pixels.height) return;
    this.pixels = new Pixels(width, height);
    for (const canvas of [this.canvas, this.overlay]) Object.assign(canvas, { width, height });
  }

  #project() {
    const { camera, screen, isInView } = this;
    const { positions } = this.scene.map;
    const { scale, width, height } = camera;
    const [originX, originY] = camera.toScreen(0, 0);
    this.inView = [];
    for (let dot = 0; dot < isInView.length; dot++) {
      const x = originX + positions[2 * dot] * scale;
      const y = originY - positions[2 * dot + 1] * scale;
      screen.x[dot] = x;
      screen.y[dot] = y;
      isInView[dot] = x > 1 && x < width - 2 && y > 1 && y < height - 2 && this.isShown(dot);
      if (isInView[dot]) this.inView.push(dot);
    }
    // Dots grow more slowly than the map, so that zooming in makes room for edges and names.
    this.dotScale = Math.min(2 * scale, 2.45 * scale ** 0.5);
  }

  /** Everyone's strongest edge, then their second, and so on while the budget lasts. */
  #paintEdges() {
    const { pixels, density, isInView } = this;
    const { x, y } = this.screen;
    const { edges, selected, theme } = this.scene;
    const dots = selected ? this.inView.filter((dot) => selected[dot]) : this.inView;
    const amount = Math.min(Math.max(8 / dots.length, 0.016), 0.25) * Math.sqrt(density);
    // Among very many dots, even one edge for each is too much.
    const stride = Math.ceil(dots.length / 25_000);
    let spent = 0;
    for (let rank = 0; edges && rank < edges.each && spent < EDGE_BUDGET / stride; rank++) {
      for (let at = 0; at < dots.length; at += stride) {
        const dot = dots[at];
        const entry = edges.starts[dot] + rank;
        if (entry >= edges.starts[dot + 1]) continue;
        const end = edges.ends[entry];
        if (!isInView[end] || (selected && !selected[end])) continue;
        pixels.line(x[dot] * density, y[dot] * density, x[end] * density, y[end] * density, amount);
        spent += 20 + density * Math.max(Math.abs(x[dot] - x[end]), Math.abs(y[dot] - y[end]));
      }
    }
    pixels.paintInk(theme.inkRgb, dots.length < 300 ? 0.3 : 0.14);
  }

  #paintDots() {
    const { pixels, density } = this;
    const { x, y } = this.screen;
    const { coloring, radii, selected, isolated } = this.scene;
    const colors = coloring.classes.map(({ color }) => rgbOf(color));
    // Made once, so that a frame of many plain dots allocates nothing for each.
    const unsliced = colors.map((color) => [color]);
    const opacities = coloring.classes.map(({ isFaint }) => (isFaint ? 0.45 : 0.95));
    const size = this.dotScale * density;
    for (const dot of this.inView) {
      const number = coloring.classOf[dot];
      const slices = coloring.hasTags
        ? this.#shownClasses(dot).map((each) => colors[each])
        : unsliced[number];
      const radius = Math.max(radii[dot] * size, 0.6 * density);
      const opacity = selected && !selected[dot] ? 0.22 : opacities[number];
      if (isolated[dot]) {
        const rim = Math.max(radius, 0.75 * size);
        const hole = rim - 0.5 - 0.7 * density;
        pixels.dot(x[dot] * density, y[dot] * density, rim, slices, 0.6 * opacity, hole);
      } else {
        pixels.dot(x[dot] * density, y[dot] * density, radius, slices, opacity);
      }
    }
  }

  #ring(context, dot, more, outline, width) {
    const { coloring } = this.scene;
    const x = this.screen.x[dot];
    const y = this.screen.y[dot];
    const radius = this.screen.radius(dot) + more;
    const slices = coloring.classesOf(dot);
    // Each slice covers the rest of the turn, and the next is drawn over it.
    for (const [place, number] of slices.entries()) {
      context.beginPath();
      context.moveTo(x, y);
      context.arc(x, y, radius, ((2 * place) / slices.length - 0.5) * Math.PI, 1.5 * Math.PI);
      context.fillStyle = coloring.classes[number].color;
      context.fill();
    }
    context.beginPath();
    context.arc(x, y, radius, 0, 7);
    Object.assign(context, { strokeStyle: outline, lineWidth: width });
    context.stroke();
  }

  /** A node with lines to its neighbours. If some are `lit`, only those. */
  #drawStar(context, center, neighbors, lit = null) {
    const { x, y } = this.screen;
    const { ink, paper } = this.scene.theme;
    const ends = [...(lit ?? neighbors)].filter((dot) => dot >= 0).slice(0, MOST_SPOKES);
    context.globalAlpha = Math.min(Math.max(3 / Math.sqrt(ends.length), 0.07), 0.55);
    Object.assign(context, { strokeStyle: ink, lineWidth: ends.length > 100 ? 0.6 : 0.9 });
    for (const dot of center < 0 ? [] : ends) {
      context.beginPath();
      context.moveTo(x[center], y[center]);
      context.lineTo(x[dot], y[dot]);
      context.stroke();
    }
    context.globalAlpha = 1;
    const isCrowd = ends.length > 100;
    for (const dot of ends) this.#ring(context, dot, isCrowd ? 0.4 : 1.4, ink, isCrowd ? 0.5 : 0.9);
    if (center < 0) return;
    this.#ring(context, center, 5, paper, 5);
    this.#ring(context, center, 4.5, ink, 2.2);
  }

  #writeNames(context, opened) {
    const { screen } = this;
    const { map, kind, radii, theme } = this.scene;
    const lettering = new Lettering(context, this.camera, theme);
    if (opened >= 0) {
      const name = shortened(nodeName(kind, map.ids[opened], map.labels?.[opened]), 36);
      const above = screen.y[opened] - screen.radius(opened) - 16;
      lettering.write(name, screen.x[opened], above, { font: "italic 600 12px" });
      lettering.avoid(screen.x[opened], screen.y[opened]);
    }
    const namesNodes = lettering.hasRoomForNodes(this.inView.length);
    // Among titles, a finer community's name would pass for one more.
    const levels = namesNodes && map.labels ? this.communities.slice(0, 1) : this.communities;
    lettering.writeCommunities(levels, this.isShown);
    const others = namesNodes ? this.inView.filter((dot) => dot !== opened) : [];
    lettering.writeNodes(others, map.labels ?? map.ids, screen, radii);
    this.lettering = lettering;
  }

  drawOverlay() {
    if (!this.pixels) return;
    const context = this.overlay.getContext("2d");
    context.setTransform(this.density, 0, 0, this.density, 0, 0);
    context.clearRect(0, 0, this.camera.width, this.camera.height);
    if (this.hovered >= 0)
      this.#drawStar(context, this.hovered, endsOf(this.scene.edges, this.hovered));
    if (!this.lasso) return;
    const { ink } = this.scene.theme;
    context.beginPath();
    for (const [x, y] of this.lasso) context.lineTo(x, y);
    context.closePath();
    Object.assign(context, { fillStyle: ink, strokeStyle: ink, lineWidth: 1.2, globalAlpha: 0.08 });
    context.fill("evenodd");
    context.globalAlpha = 1;
    context.setLineDash([5, 4]);
    context.stroke();
    context.setLineDash([]);
  }

  /** The dot in view that is nearest to a pixel, or -1 if none is `within` reach. */
  dotAt(left, top, within = HIT_DISTANCE + this.dotScale) {
    const { x, y } = this.screen;
    let nearest = -1;
    let least = within ** 2;
    for (const dot of this.inView) {
      const distance = (x[dot] - left) ** 2 + (y[dot] - top) ** 2;
      if (distance < least) {
        least = distance;
        nearest = dot;
      }
    }
    return nearest;
  }

  /** The dots in view inside a closed line: a ray from each crosses it an odd number of times. */
  dotsInside(line) {
    const { x, y } = this.screen;
    return this.inView.filter((dot) => {
      let isInside = false;
      let before = line.at(-1);
      for (const point of line) {
        if (point[1] > y[dot] !== before[1] > y[dot]) {
          const along = (y[dot] - point[1]) / (before[1] - point[1]);
          if (x[dot] < point[0] + along * (before[0] - point[0])) isInside = !isInside;
        }
        before = point;
      }
      return isInside;
    });
  }
}
