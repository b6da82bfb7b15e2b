// Making elements, and writing numbers. Users' text enters a page only as text, never as markup.
const SVG = "http://www.w3.org/2000/svg";

/** A new element at the end of `parent`. */
export function add(parent, tag, attributes = {}, text = null) {
  const isDrawn = tag === "svg" || parent.namespaceURI === SVG;
  const node = isDrawn ? document.createElementNS(SVG, tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  // JupyterLab takes keys as its own shortcuts, unless the focused element itself says not to.
  if (node.matches("button, input, select, summary, [tabindex]")) {
    node.setAttribute("data-lm-suppress-shortcuts", "true");
  }
  if (text !== null) node.textContent = text;
  return parent.appendChild(node);
}

export function addButton(parent, className, text, act, attributes = {}) {
  const button = add(parent, "button", { type: "button", class: className, ...attributes }, text);
  button.onclick = act;
  return button;
}

export function addLabelled(parent, caption, tag, attributes) {
  const label = add(parent, "label");
  add(label, "span", { class: "muted" }, caption);
  return add(label, tag, attributes);
}

/** Gives a select these [value, text] options, and leaves it alone if it has them already. */
export function setOptions(select, options, chosen) {
  const now = [...select.options].map((option) => [option.value, option.text]);
  if (JSON.stringify(now) !== JSON.stringify(options)) {
    select.replaceChildren();
    for (const [value, text] of options) add(select, "option", { value }, text);
  }
  select.value = chosen;
}

/** Fills `parent` anew. The keyboard's focus goes to the element with the same data-key. */
export function refill(parent, fill) {
  const focused = parent.getRootNode().activeElement;
  const hadFocus = parent.contains(focused);
  parent.replaceChildren();
  fill();
  if (!hadFocus) return;
  const keyed = [...parent.querySelectorAll("[data-key]")];
  const same = keyed.find((node) => node.dataset.key === focused.dataset.key);
  (same ?? parent.closest("[tabindex]"))?.focus({ preventScroll: true });
}

/** A row with a name, a number, and a bar behind them for a share from 0 to 1. */
export function addBar(parent, name, number, share, { color = null, act = null } = {}) {
  const row = act ? addButton(parent, "row", null, act) : add(parent, "div", { class: "row" });
  if (color) add(row, "span", { class: "swatch" }).style.background = color;
  add(row, "span", { class: "name" }, name);
  add(row, "span", { class: "number" }, number);
  row.style.setProperty("--share", `${100 * Math.min(Math.abs(share), 1)}%`);
  return row;
}

export function download(name, blob) {
  const link = document.createElement("a");
  link.download = name;
  link.href = URL.createObjectURL(blob);
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Copies the text of an element. Where that is not allowed, it is left selected for Ctrl-C. */
export async function copyText(node, button) {
  try {
    await navigator.clipboard.writeText(node.textContent);
    const caption = button.textContent;
    if (caption === "Copied") return;
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = caption), 1200);
  } catch {
    getSelection().selectAllChildren(node);
  }
}

export const whole = (count) => count.toLocaleString("en");
export const plural = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
export const capitalized = (text) => text[0].toUpperCase() + text.slice(1);

/** Three digits, or all of those before the point. */
export function short(value) {
  if (Math.abs(value) >= 1000) return String(Math.round(value));
  const rounded = Number(value.toPrecision(3));
  return rounded && Math.abs(rounded) < 1e-4 ? rounded.toExponential() : String(rounded);
}

export function percent(share) {
  const points = 100 * share;
  return `${Math.abs(points) < 0.95 && points ? points.toPrecision(1) : points.toFixed(0)}%`;
}

export function shortened(text, most) {
  const letters = [...text];
  return letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : text;
}

/** What to call a node: "User 42", or its title. */
export function nodeName(kind, id, label) {
  return label && label !== id ? label : `${capitalized(kind)} ${id}`;
}
