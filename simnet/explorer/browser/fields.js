// From a field's values to the dots' colours and sizes.
// A colouring puts each dot in a class, or in one for each of its tags. The legend lists and
// filters the classes.
import { short, whole } from "./dom.js";

const MOST_CLASSES = 7;
const MOST_CATEGORIES = 12;
const GREY = "#8c8c8c";
// From low to high. High values stand out from the page: dark on light, and light on dark.
const RAMP_ON_LIGHT = ["#f3d9a4", "#f2a65e", "#e0625a", "#a12d78", "#3d1668"];
const RAMP_ON_DARK = ["#33396b", "#7a3f8f", "#cf517c", "#f7925c", "#fdeea3"];

// As multiples of the mass that everyone would hold if it were spread evenly. They are the same
// for every restart, so that the colours show how far the walk spreads.
const WALK_STEPS = [0, 0.04, 0.1, 0.25, 0.5, 1];

export const rgbOf = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));

function mixed(first, second, share) {
  const far = rgbOf(second);
  const channels = rgbOf(first).map((near, at) => Math.round(near + (far[at] - near) * share));
  return `#${channels.map((channel) => channel.toString(16).padStart(2, "0")).join("")}`;
}

export function brightness([red, green, blue]) {
  return (0.3 * red + 0.59 * green + 0.11 * blue) / 255;
}

/** The colour, lightened if it would vanish on a dark page. */
export function visible(color, isDark) {
  return isDark && brightness(rgbOf(color)) < 0.38 ? mixed(color, "#ffffff", 0.3) : color;
}

function ramp(share, isDark) {
  const colors = isDark ? RAMP_ON_DARK : RAMP_ON_LIGHT;
  const place = share * (colors.length - 1);
  const below = Math.min(Math.floor(place), colors.length - 2);
  return mixed(colors[below], colors[below + 1], place - below);
}

export function communityField(map) {
  const [{ community, names }] = map.levels;
  const colors = map.colors;
  return { name: "community", values: community, categories: names, colors, missing: "isolated" };
}

export function allFields({ map, network }) {
  return [communityField(map), ...map.attributes, ...map.measures, ...network.measures];
}

/** One dot's value in words. */
export function valueText(field, dot) {
  const value = field.values[dot];
  if (field.categories) return field.categories[value] ?? field.missing ?? "missing";
  return Number.isNaN(value) ? "missing" : String(Number(value.toPrecision(10)));
}

/** `classOf` has one class for each dot, and `classesOf(dot)` all of them. */
function counted(name, classes, classOf, classesOf = (dot) => [classOf[dot]]) {
  for (const each of classes) each.count = 0;
  for (const dot of classOf.keys()) for (const number of classesOf(dot)) classes[number].count++;
  return { name, classes, classOf, classesOf };
}

function byCategory(field, palette, isDark) {
  const labels = field.tags ?? field.categories;
  const named = field.colors || field.isOrdered ? labels : labels.slice(0, MOST_CATEGORIES);
  const colorAt = (at) =>
    field.isOrdered
      ? ramp(at / Math.max(named.length - 1, 1), isDark)
      : visible((field.colors ?? palette)[at], isDark);
  const classes = named.map((label, at) => ({ label, color: colorAt(at) }));
  const rest = `${whole(labels.length - named.length)} more`;
  const other = classes.push({ label: rest, color: GREY, isMinor: true }) - 1;
  const missing = classes.length;
  classes.push({ label: field.missing ?? "missing", color: GREY, isFaint: true });
  const byCode = field.categories.map((_, code) => {
    const own = field.tagsOf?.[code] ?? [code];
    return [...new Set(own.map((label) => Math.min(label, other)))];
  });
  const classesOf = (dot) => byCode[field.values[dot]] ?? [missing];
  const classOf = Int32Array.from(field.values, (_, dot) => classesOf(dot)[0]);
  return { ...counted(field.name, classes, classOf, classesOf), hasTags: Boolean(field.tags) };
}

/** Up to `MOST_CLASSES` ranges [low, high] that hold about equally many of the values. */
function ranges(values) {
  const sorted = Float64Array.from(values).filter(Number.isFinite).sort();
  const distinct = sorted.filter((value, at) => value !== sorted[at - 1]);
  if (distinct.length <= MOST_CLASSES) return [...distinct].map((value) => [value, value]);
  const found = [];
  for (let start = 0; start < sorted.length;) {
    let end = start + Math.ceil((sorted.length - start) / (MOST_CLASSES - found.length));
    while (end < sorted.length && sorted[end] === sorted[end - 1]) end++;
    found.push([sorted[start], sorted[end - 1]]);
    start = end;
  }
  return found;
}

function byNumber(name, values, isDark) {
  const found = ranges(values);
  const classes = found.map(([low, high], at) => ({
    label: low === high ? short(low) : `${short(low)} – ${short(high)}`,
    color: ramp(found.length > 1 ? at / (found.length - 1) : 0.7, isDark),
  }));
  classes.push({ label: "missing", color: GREY, isFaint: true });
  const classOf = Int32Array.from(values, (value) => {
    const at = found.findIndex(([, high]) => value <= high);
    return at < 0 || Number.isNaN(value) ? found.length : at;
  });
  return counted(name, classes, classOf);
}

export function coloringOf(field, palette, isDark) {
  if (field.categories) return byCategory(field, palette, isDark);
  return byNumber(field.name, field.values, isDark);
}

/** The fans in a class of their own, and the others by the mass that the walk leaves them. */
export function walkColoring(walk, count, isDark) {
  const even = Math.max(walk.fans.length, 1) / count;
  const steps = WALK_STEPS.map((step) => Number((step * even).toPrecision(2)));
  const classes = steps.map((low, at) => ({
    label: at ? `≥ ${low}` : `< ${steps[1]}`,
    color: ramp((0.76 * at) / (WALK_STEPS.length - 1), isDark),
  }));
  classes.unshift({ label: walk.mass ? "not reached" : "others", color: GREY, isFaint: true });
  classes.push({ label: "fans", color: ramp(1, isDark) });
  const masses = walk.mass ?? new Float32Array(count);
  const classOf = Int32Array.from(
    masses,
    (mass) => 1 + steps.findLastIndex((low) => mass && mass >= low),
  );
  for (const dot of walk.fans) classOf[dot] = classes.length - 1;
  return counted(walk.mass ? "mass of the walk" : "fans", classes, classOf);
}

/** Each dot's radius, in the map's units. Its area grows with the value. */
export function radiiOf(field, count) {
  if (!field) return new Float32Array(count).fill(0.65);
  let values = field.values;
  if (field.categories) {
    const sizes = new Map();
    for (const code of values) sizes.set(code, (sizes.get(code) ?? 0) + 1);
    values = Float32Array.from(values, (code) => (code < 0 ? 0 : sizes.get(code)));
  }
  const sorted = Float64Array.from(values).filter(Number.isFinite).sort();
  const low = Math.min(sorted[0], 0);
  // A few huge values must not leave all the others tiny.
  const high = sorted[Math.floor(0.995 * (sorted.length - 1))];
  return Float32Array.from(values, (value) => {
    const share = Math.min((value - low) / (high - low || 1), 1) || 0;
    return 0.38 + 0.62 * Math.sqrt(share);
  });
}
