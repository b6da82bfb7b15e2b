// The search box. Nothing opens until Enter or a click, and the keyboard's focus stays in it.
import { add, capitalized } from "./dom.js";

export class SearchBox {
  matches = [];
  active = -1;

  constructor(parent, app) {
    this.app = app;
    const box = add(parent, "div", { class: "finder" });
    this.listId = `simnet-matches-${Math.random().toString(36).slice(2)}`;
    const roles = { role: "combobox", "aria-controls": this.listId, "aria-label": "Search" };
    this.input = add(box, "input", {
      class: "search",
      autocomplete: "off",
      spellcheck: false,
      ...roles,
    });
    this.list = add(box, "div", { class: "matches", id: this.listId, role: "listbox", hidden: "" });
    this.input.oninput = () => this.#suggest();
    this.input.onblur = () => this.#offer([]);
    this.input.onkeydown = (event) => this.#press(event);
  }

  get text() {
    return this.input.value.trim();
  }

  update() {
    const { about } = this.app.parts;
    const hasTitles = about.hasData && (about.kind === "item" || this.app.hasItems);
    const wanted =
      about.kind === "item" ? "a title" : `a ${about.kind}${hasTitles ? " or a title" : ""}`;
    this.input.placeholder = `Search for ${wanted}`;
  }

  async #suggest() {
    const { text } = this;
    this.app.setProblem("");
    this.isChoosing = false;
    const matches = text ? await this.app.ask("search", { text }) : [];
    const isWanted = this.input.matches(":focus") && text === this.text && !this.isChoosing;
    if (matches && isWanted) this.#offer(matches);
  }

  #offer(matches, active = -1) {
    this.matches = matches;
    this.active = active;
    this.list.replaceChildren();
    this.list.hidden = !matches.length;
    this.input.ariaExpanded = String(matches.length > 0);
    this.input.setAttribute("aria-activedescendant", active < 0 ? "" : `${this.listId}-${active}`);
    matches.forEach((match, at) => {
      const roles = { role: "option", id: `${this.listId}-${at}`, "aria-selected": at === active };
      const option = add(this.list, "div", { class: "row", ...roles });
      add(option, "span", { class: "name" }, match.label);
      add(
        option,
        "span",
        { class: "number" },
        match.target === "node" ? this.app.parts.about.kind : match.target,
      );
      option.onmousedown = (event) => event.preventDefault(); // which would take the focus
      option.onclick = () => this.#choose(match);
    });
  }

  #press(event) {
    const count = this.matches.length;
    if (event.isComposing) return;
    if (event.key === "ArrowDown" && count) this.#offer(this.matches, (this.active + 1) % count);
    else if (event.key === "ArrowUp" && count)
      this.#offer(this.matches, (Math.max(this.active, 0) + count - 1) % count);
    else if (event.key === "Escape") this.#offer([]);
    else if (event.key === "Enter") this.#chooseTyped();
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  async #chooseTyped() {
    const { app, text } = this;
    if (this.active >= 0) return this.#choose(this.matches[this.active]);
    if (!text) return;
    this.isChoosing = true;
    const matches = await app.ask("search", { text });
    if (!matches) return;
    const match = matches.find(({ exact }) => exact) ?? matches.find(({ sure }) => sure);
    if (match) return this.#choose(match);
    this.#offer(matches);
    const { kind } = app.parts.about;
    const hint =
      app.isLive || app.hasItems || kind === "item"
        ? ""
        : " This file holds no titles but the communities' names.";
    app.setProblem(`${capitalized(`unknown ${kind}`)} or title “${text}”.${hint}`);
  }

  #choose({ target, row, dots }) {
    this.#offer([]);
    this.input.select();
    if (target === "node") this.app.open({ row });
    else if (target === "item") this.app.walk(row);
    else this.app.ask("select", { dots });
  }
}
