// The note that follows the pointer or the keyboard's focus.
import { add } from "./dom.js";

const OFFSET = 14;

export class Tip {
  constructor(root) {
    this.root = root;
    this.box = add(root, "div", { class: "tip", role: "tooltip", hidden: "" });
  }

  /** Shows it beside a point of the window, and inside the explorer. */
  show([x, y], heading, facts, titles = []) {
    const { box } = this;
    box.replaceChildren();
    add(box, "strong", {}, heading);
    for (const fact of facts) add(box, "div", { class: "muted" }, fact);
    for (const title of titles) add(box, "div", {}, title);
    box.hidden = false;
    box.style.left = 0; // so that it is measured at its full width
    const frame = this.root.getBoundingClientRect();
    const beside = (point, size, room) =>
      Math.max(point + OFFSET + size > room ? point - OFFSET - size : point + OFFSET, 0);
    box.style.top = `${beside(y - frame.top, box.offsetHeight, frame.height)}px`;
    box.style.left = `${beside(x - frame.left, box.offsetWidth, frame.width)}px`;
  }

  hide() {
    this.box.hidden = true;
  }
}
