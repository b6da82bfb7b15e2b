// A neighbourhood as a wheel. Closer is more similar, and each community has a sector.
// It is drawn at its size on screen, so that its text never shrinks.
import { add, short } from "./dom.js";

// The gap at the top that leaves room for the scale, in radians.
const SCALE_GAP = 0.5;
const LETTER_WIDTH = 6.4;
const LABEL_HEIGHT = 10.5;
const LEAST_RADIUS = 95;

const pointAt = (angle, radius) => [Math.sin(angle) * radius, -Math.cos(angle) * radius];

/** An angle for each neighbour: sector after sector, and within each the strongest first. */
function anglesOf(sectors) {
  const order = [...sectors.keys()];
  order.sort((first, second) => sectors.indexOf(sectors[first]) - sectors.indexOf(sectors[second]));
  const gap = new Set(sectors).size > 8 ? 0 : 0.7;
  const steps = [];
  let step = 0.5;
  order.forEach((place, at) => {
    if (at && sectors[place] !== sectors[order[at - 1]]) step += gap;
    steps[place] = step++;
  });
  return steps.map((own) => SCALE_GAP / 2 + (own / (step - 0.5)) * (2 * Math.PI - SCALE_GAP));
}

/** A few round values from `low` to `high`. */
function ticksOf(low, high) {
  if (high - low <= 1e-9 * high) return [high];
  const unit = 10 ** Math.floor(Math.log10((high - low) / 4));
  const step = unit * [1, 2, 2.5, 5, 10].find((factor) => (high - low) / (unit * factor) <= 4.5);
  const ticks = [];
  for (let count = Math.ceil(low / step); count * step <= high; count++) ticks.push(count * step);
  return ticks;
}

function widthOf(text) {
  // The letters of East Asian scripts are about twice as wide.
  return [...text].reduce((sum, letter) => sum + LETTER_WIDTH * (letter > "\u2e7f" ? 1.8 : 1), 0);
}

/** The wheel's radius, and whether whole labels fit around it. If not, none is written. */
function roomFor(size, labels) {
  const radius = size / 2 - 12 - Math.max(...labels.map(widthOf), 12);
  const isRoomy = radius * (2 * Math.PI - SCALE_GAP) >= 0.93 * LABEL_HEIGHT * labels.length;
  const hasLabels = radius >= LEAST_RADIUS && isRoomy;
  return { hasLabels, radius: hasLabels ? radius : size / 2 - 14 };
}

function addLabel(group, text, angle, radius) {
  const [x, y] = pointAt(angle, radius + 9);
  const turn = (angle * 180) / Math.PI + (x < 0 ? 90 : -90);
  const transform = `translate(${x},${y}) rotate(${turn})`;
  add(group, "text", { transform, "text-anchor": x < 0 ? "end" : "start" }, text);
}

/**
 * Draws the wheel into `parent`.
 * `look` has size, sectorOf(neighbor), colorOf(neighbor), and lit: places among the neighbours.
 * `on` has open(neighbor), enter(neighbor, element) and leave().
 */
export function drawWheel(parent, { neighbors }, pruning, look, on) {
  const { size, lit } = look;
  const viewBox = `${-size / 2} ${-size / 2} ${size} ${size}`;
  const svg = add(parent, "svg", {
    class: "wheel",
    width: size,
    height: size,
    viewBox,
    role: "group",
  });
  svg.classList.toggle("focused", Boolean(lit));
  const { radius, hasLabels } = roomFor(
    size,
    neighbors.map(({ label }) => label),
  );
  const high = neighbors[0].value;
  const low = neighbors.at(-1).value;
  const inner = neighbors.length > 40 ? 0.42 : 0.34;
  const radiusOf = (value) =>
    radius * (high - low > 1e-9 * high ? 1 - ((1 - inner) * (value - low)) / (high - low) : 0.8);

  for (const tick of ticksOf(low, high)) {
    add(svg, "circle", { class: "ring", r: radiusOf(tick) });
    add(svg, "text", { class: "tick", y: -radiusOf(tick) }, short(tick));
  }
  const kept = pruning.widths.length;
  if (kept && kept < neighbors.length) {
    add(svg, "circle", {
      class: "cut",
      r: radiusOf((neighbors[kept - 1].value + neighbors[kept].value) / 2),
    });
  }
  const angles = anglesOf(neighbors.map(look.sectorOf));
  const places = neighbors.map(({ value }, at) => pointAt(angles[at], radiusOf(value)));
  for (const [first, second] of pruning.sideLinks) {
    const bend = places[first].map((near, axis) => 0.4 * (near + places[second][axis]));
    add(svg, "path", { class: "link", d: `M${places[first]} Q${bend} ${places[second]}` });
  }
  const spokes = add(svg, "g");
  const mostShared = Math.max(1, ...neighbors.map(({ shared }) => shared ?? 0));
  const largest = Math.min(Math.max((radius * 2.6) / neighbors.length, 5), 9);
  neighbors.forEach((neighbor, at) => {
    const [x, y] = places[at];
    const state = `${at < kept ? "kept" : "pruned"} ${lit?.includes(at) ? "lit" : ""}`;
    const color = look.colorOf(neighbor);
    if (at < kept) {
      const width = 0.3 + (largest / 3.2) * pruning.widths[at];
      add(spokes, "line", { class: `spoke ${state}`, color, x2: x, y2: y, "stroke-width": width });
    }
    const group = add(svg, "g", {
      class: `neighbor ${state}`,
      color,
      role: "button",
      "aria-label": neighbor.label,
    });
    group.dataset.id = neighbor.id;
    const share = (neighbor.shared ?? mostShared / 2) / mostShared;
    const dot = add(group, "circle", {
      cx: x,
      cy: y,
      r: largest * (0.45 + 0.55 * Math.sqrt(share)),
    });
    if (hasLabels) {
      const [outX, outY] = pointAt(angles[at], radius + 6);
      add(spokes, "line", { class: "guide", x1: x, y1: y, x2: outX, y2: outY });
      addLabel(group, neighbor.label, angles[at], radius);
    }
    group.onpointerenter = () => on.enter(neighbor, dot);
    group.onpointerleave = on.leave;
    group.onclick = () => on.open(neighbor);
  });
  add(svg, "circle", { class: "center", r: 9 });
}
