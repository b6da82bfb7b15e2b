// The legend under the map. A click shows one class alone, and further clicks add others.
import { add, addButton, refill, whole } from "./dom.js";

const MOST_LISTED = 40;

/** The classes that have members, each with its number. */
export function listedClasses(coloring) {
  const all = coloring.classes.map((each, number) => ({ ...each, number }));
  const present = all.filter(({ count }) => count);
  const isListed = (each, at) => at < MOST_LISTED || each.isMinor || each.isFaint;
  return present.filter(isListed);
}

function toggled(coloring, hidden, number) {
  const present = coloring.classes.flatMap(({ count }, at) => (count ? [at] : []));
  const next = new Set(hidden.size ? hidden : present);
  if (!next.delete(number)) next.add(number);
  return next.size === present.length ? new Set() : next;
}

/** `on` has filter(hiddenClasses) and selectShown(). */
export function drawLegend(parent, coloring, hidden, on) {
  refill(parent, () => {
    add(parent, "span", { class: "muted" }, coloring.name.replace(/^in_/, "in-"));
    if (hidden.size) {
      addButton(parent, "select-shown", "Select these", on.selectShown, { "data-key": "select" });
      addButton(parent, "show-all", "Show all", () => on.filter(new Set()), { "data-key": "all" });
    }
    const listed = listedClasses(coloring);
    for (const { label, color, count, number, isFaint } of listed) {
      const filter = () => on.filter(toggled(coloring, hidden, number));
      const state = { "aria-pressed": !hidden.has(number), "data-key": number };
      const chip = addButton(parent, "chip", null, filter, state);
      const swatch = add(chip, "span", { class: "swatch" });
      Object.assign(swatch.style, { background: color, opacity: isFaint ? 0.45 : 1 });
      add(chip, "span", { class: "name" }, label);
      add(chip, "span", { class: "number" }, whole(count));
    }
    const unlisted = coloring.classes.filter(({ count }) => count).length - listed.length;
    if (unlisted) add(parent, "span", { class: "muted" }, `and ${whole(unlisted)} smaller`);
  });
}
