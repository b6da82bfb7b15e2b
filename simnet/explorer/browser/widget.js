// The backend in a notebook: it sends each request to channel.py, and watches the kernel.
import { App } from "./app.js";
import { add } from "./dom.js";
import { unpack } from "./parts.js";

const PARTS = [
  "about",
  "map",
  "network",
  "controls",
  "profile",
  "pruning",
  "reasons",
  "walk",
  "group",
];
// After this many milliseconds a wait is worth a note; after the second, a doubt.
const NOTE_AFTER = 300;
const DOUBT_AFTER = 5000;
const GONE_STATES = ["restarting", "autorestarting", "terminating", "dead"];

class KernelBackend {
  isLive = true;
  hasItems = true;
  parts = {};
  app = null;
  // One request is out at a time. The others wait here, the first one included.
  #queue = [];
  #tickets = 0;
  #isGone = false;

  constructor(model) {
    this.model = model;
    this.screen = Math.random().toString(36).slice(2);
    this.#readParts();
    for (const name of PARTS) model.on(`change:_${name}`, () => this.#passOnChanges());
    model.on("change:_look", () => this.app.update(new Set(["look"])));
    model.on("msg:custom", (answer) => this.#receive(answer));
    // JupyterLab tells a widget about its kernel. Elsewhere only silence does.
    this.kernel = model.widget_manager?.kernel;
    this.kernel?.statusChanged?.connect(this.#watchKernel);
    this.kernel?.disposed?.connect(this.#giveUp);
    model.send({ screen: this.screen, shown: true });
  }

  get look() {
    return this.model.get("_look");
  }

  get isWaiting() {
    return this.#queue.length > 0;
  }

  setLook(look) {
    this.model.set("_look", look);
    if (!this.#isGone) this.model.save_changes();
  }

  #readParts() {
    const changed = new Set();
    for (const name of PARTS) {
      const sent = this.model.get(`_${name}`);
      if (sent?.serial === this.parts[name]?.serial) continue;
      this.parts[name] = unpack(sent);
      changed.add(name);
    }
    return changed;
  }

  #passOnChanges() {
    const changed = this.#readParts();
    if (changed.size) this.app.update(changed);
  }

  ask(action, values) {
    if (this.#isGone) return Promise.resolve({});
    return new Promise((resolve) => {
      // Of the stops that a slider passes while it waits, only the last matters.
      const isOutdated = this.#queue.length > 1 && this.#queue.at(-1).action === action;
      if (isOutdated) this.#queue.pop().resolve({});
      this.#queue.push({ action, values, resolve, ticket: `${this.screen} ${this.#tickets++}` });
      if (this.#queue.length === 1) this.#sendFirst();
    });
  }

  #sendFirst() {
    const [{ action, values, ticket }] = this.#queue;
    this.model.send({ ticket, action, arguments: values });
    this.#noteSoon();
  }

  #receive(answer) {
    if (answer.ticket !== this.#queue[0]?.ticket) return;
    // A notebook may hand over an answer before the parts that were sent ahead of it.
    setTimeout(() => {
      this.#queue.shift()?.resolve(answer);
      if (this.#queue.length) this.#sendFirst();
      else this.#noteSoon();
    });
  }

  #watchKernel = (_, status) => (GONE_STATES.includes(status) ? this.#giveUp() : this.#noteSoon());

  #giveUp = () => {
    this.#isGone = true;
    clearTimeout(this.timer);
    for (const request of this.#queue.splice(0)) request.resolve({});
    this.app.setKernel("gone");
  };

  /** Says what the kernel is doing, once it has been at it for long enough to notice. */
  #noteSoon() {
    if (this.#isGone) return;
    const isBusy = this.kernel?.status === "busy";
    const state = this.isWaiting ? "working" : isBusy ? "busy" : "idle";
    if (state === this.state) return;
    this.state = state;
    clearTimeout(this.timer);
    if (state === "idle") return this.app.setKernel(state);
    const wasBusy = this.app.root.dataset.kernel === "busy";
    this.timer = setTimeout(() => {
      this.app.setKernel(wasBusy && isBusy ? "busy" : state);
      if (state !== "working") return;
      const doubt = () => this.app.setKernel(this.kernel?.status === "busy" ? "busy" : "silent");
      this.timer = setTimeout(doubt, DOUBT_AFTER);
    }, NOTE_AFTER);
  }

  close() {
    clearTimeout(this.timer);
    this.kernel?.statusChanged?.disconnect(this.#watchKernel);
    this.kernel?.disposed?.disconnect(this.#giveUp);
    if (!this.#isGone && !this.kernel?.isDisposed)
      this.model.send({ screen: this.screen, shown: false });
  }
}

function render({ model, el }) {
  const backend = new KernelBackend(model);
  backend.app = new App(el, backend);
  // The still picture below is for when this script no longer runs.
  add(el, "style", {}, `.simnet-still-${model.get("_key")} { display: none }`);
  return () => {
    backend.close();
    backend.app.close();
  };
}

export default { render };
