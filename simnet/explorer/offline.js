// Stands in for the Python side of the widget, with the views that the page holds.
const content = JSON.parse(document.getElementById("content").textContent);
const views = new Map(content.views.map((view) => [view.user, view]));
const listeners = new Map();
const state = {
  view: content.views[0],
  rule: content.rule,
  value: content.value,
  similarities: [],
  matches: [],
  problem: "",
};
const model = {
  get: (name) => state[name],
  on: (event, listener) => listeners.set(event, listener),
  save_changes() {},
  set(name, value) {
    state[name] = value;
    listeners.get(`change:${name}`)?.();
    if (name === "search") {
      model.set("matches", [...views.keys()].filter((id) => id.includes(value)).slice(0, 12));
    } else if (name === "center") {
      const missing = `User ${value} is not in this file, which holds ${views.size} users.`;
      model.set("problem", views.has(value) ? "" : missing);
      if (views.has(value)) model.set("view", views.get(value));
    }
  },
};
render({ model, el: document.getElementById("explorer") });
