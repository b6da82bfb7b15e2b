// The controls of the rule: the similarity, the setting, and its value on a slider or typed.
import { add, addLabelled, setOptions } from "./dom.js";

const RULE_NAMES = { k: "nearest k" };

export class RuleControls {
  constructor(parent, app) {
    this.app = app;
    this.root = add(parent, "div", { class: "bar rule-controls" });
    this.title = add(this.root, "span", { class: "muted title" });
    this.similarity = addLabelled(this.root, "Similarity", "select", { class: "similarity" });
    this.setting = add(this.root, "div", { class: "bar" });
    this.rule = addLabelled(this.setting, "Rule", "select", { class: "rule" });
    this.slider = add(this.setting, "input", {
      class: "slider",
      type: "range",
      min: 0,
      "aria-label": "Prune",
    });
    const typed = {
      class: "value",
      inputmode: "decimal",
      placeholder: "as it is",
      "aria-label": "Value",
    };
    this.value = add(this.setting, "input", typed);
    this.value.readOnly = !app.isLive;

    this.similarity.onchange = () => app.ask("set_similarity", { name: this.similarity.value });
    this.rule.onchange = () => this.#set(null);
    this.slider.oninput = () => {
      // Until Python has answered a change of rule, the stops are those of the last one.
      if (this.rule.value !== app.parts.controls.rule) return;
      const value = app.parts.controls.stops[this.slider.value];
      this.value.value = value ?? "";
      this.#set(value);
    };
    this.value.oninput = () => (this.isTyping = true);
    this.value.onchange = () => this.#setTyped();
    this.value.onblur = () => (this.isTyping = false);
    this.value.onkeydown = (event) => {
      if (event.key !== "Enter") return;
      // JupyterLab would move the focus to the cell.
      event.preventDefault();
      event.stopPropagation();
      this.#setTyped();
    };
  }

  #set(value) {
    this.app.ask("set_rule", { name: this.rule.value, value });
  }

  #setTyped() {
    if (!this.isTyping) return;
    this.isTyping = false;
    const text = this.value.value.trim().replace(",", ".");
    if (Number.isFinite(Number(text))) return this.#set(text ? Number(text) : null);
    this.app.setProblem(`“${text}” is not a number.`);
    this.update();
  }

  update() {
    const {
      title,
      similarity,
      similarities = [],
      rule,
      rules,
      value,
      stops,
    } = this.app.parts.controls;
    // The controls say all of a plain rule. Anything more is written out.
    this.title.textContent = title;
    this.title.hidden =
      similarities.length > 0 && title === `${similarity}, ${rule}=${title.split("=")[1]}`;
    this.similarity.parentNode.hidden = !similarities.length;
    this.setting.hidden = stops.length < (this.app.isLive ? 1 : 2);
    // While answers are on their way, the controls are ahead of them.
    if (this.setting.hidden || this.app.isWaiting) return;
    setOptions(
      this.similarity,
      similarities.map((name) => [name, name]),
      similarity,
    );
    setOptions(
      this.rule,
      rules.map((name) => [name, RULE_NAMES[name] ?? name]),
      rule,
    );
    this.slider.max = stops.length - 1;
    this.slider.value = stops.indexOf(value);
    this.slider.ariaValueText = String(value ?? "as it is");
    if (!this.isTyping) this.value.value = value ?? "";
  }
}
