// Draws one view from views.py. Users' text enters the page only through textContent.
const SVG = "http://www.w3.org/2000/svg";
const SCALE = 210;
const LONGEST_LABEL = 18;
const RULE_NAMES = { k: "nearest k", threshold: "threshold", power: "power" };

function add(parent, tag, attributes = {}, text = null) {
  const drawn = tag === "svg" || parent.namespaceURI === SVG;
  const node = drawn ? document.createElementNS(SVG, tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  // JupyterLab takes keys as its own shortcuts, unless the focused element itself says not to.
  if (node.matches("button, input, select, [tabindex]")) node.setAttribute("data-lm-suppress-shortcuts", "true");
  if (text !== null) node.textContent = text;
  return parent.appendChild(node);
}

const point = (angle, radius) => [Math.sin(angle) * radius * SCALE, -Math.cos(angle) * radius * SCALE];
const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function shortened(text, most) {
  const [letters, tail] = [[...text], Math.ceil(most / 3)];
  return letters.length > most ? `${letters.slice(0, most - tail - 1).join("")}…${letters.slice(-tail).join("")}` : text;
}

function onEnter(node, act) {
  node.addEventListener("keydown", (event) => event.key === "Enter" && act());
}

function labelled(parent, caption, tag, attributes) {
  return add(add(parent, "label", {}, `${caption} `), tag, attributes);
}

function buildPage(el) {
  const root = add(el, "div", { class: "simnet" });
  const bar = add(root, "div", { class: "bar" });
  const list = `simnet-users-${Math.random().toString(36).slice(2)}`;
  const page = {
    root,
    back: add(bar, "button", { class: "back", type: "button" }, "← Back"),
    search: labelled(bar, "User", "input", { class: "search", list, placeholder: "search", size: 9 }),
    matches: add(bar, "datalist", { id: list }),
    similarity: labelled(bar, "Similarity", "select", { class: "similarity" }),
    rule: labelled(bar, "Rule", "select", { class: "rule" }),
    slider: labelled(bar, "Prune", "input", { class: "slider", type: "range", min: 0 }),
    setting: add(bar, "output", { class: "setting" }),
    problem: add(root, "div", { class: "problem", role: "alert" }),
  };
  const body = add(root, "div", { class: "body" });
  const picture = add(body, "div", { class: "picture" });
  page.status = add(picture, "div", { class: "status" });
  page.svg = add(picture, "svg", { role: "group" });
  page.key = add(picture, "div", { class: "muted key" });
  page.tip = add(picture, "div", { class: "tip", hidden: "" });
  const side = add(body, "div", { class: "side" });
  add(side, "div", { class: "status" }, "Recommendations");
  page.list = add(side, "ol");
  page.hint = add(side, "div", { class: "muted" });
  for (const [value, name] of Object.entries(RULE_NAMES)) add(page.rule, "option", { value }, name);
  return page;
}

function showTip(page, view, neighbor, dot) {
  const { tip } = page;
  tip.replaceChildren();
  add(tip, "strong", {}, `User ${neighbor.id}`);
  const shared = view.hasData ? ` · ${plural(neighbor.shared, "shared item")}` : "";
  add(tip, "div", { class: "muted" }, `${view.measure} ${neighbor.value}${shared}`);
  for (const title of neighbor.titles ?? []) add(tip, "div", {}, title);
  tip.hidden = false;
  const [box, frame] = [dot.getBoundingClientRect(), tip.parentNode.getBoundingClientRect()];
  const left = Math.min(box.right - frame.left + 8, frame.width - tip.offsetWidth);
  const below = box.bottom - frame.top + 8;
  const top = below + tip.offsetHeight > frame.height ? box.top - frame.top - tip.offsetHeight - 8 : below;
  Object.assign(tip.style, { left: `${Math.max(left, 0)}px`, top: `${top}px` });
}

// Draws what no slider changes, and returns the parts that it does.
function drawWheel(page, view, visit) {
  const { svg } = page;
  svg.replaceChildren();
  const longest = Math.min(Math.max(10, ...view.neighbors.map(({ id }) => id.length)), LONGEST_LABEL);
  const reach = SCALE + 25 + 6.5 * longest;
  svg.setAttribute("viewBox", `${-reach} ${-reach} ${2 * reach} ${2 * reach}`);
  page.tip.hidden = true;
  for (const [radius, text] of view.rings) {
    add(svg, "circle", { class: "ring", r: radius * SCALE });
    add(svg, "text", { class: "tick", y: -radius * SCALE }, text);
  }
  const cut = add(svg, "circle", { class: "cut", r: 0 });
  const places = view.neighbors.map(({ angle, radius }) => point(angle, radius));
  const links = view.sideLinks.map(([first, second]) => {
    const [a, b] = [places[first], places[second]];
    return add(svg, "path", { class: "link", d: `M${a} Q${0.4 * (a[0] + b[0])},${0.4 * (a[1] + b[1])} ${b}` });
  });
  const mostShared = Math.max(1, ...view.neighbors.map((neighbor) => neighbor.shared ?? 0));
  const largest = view.neighbors.length > 40 ? 6.5 : 8; // so that no dot hides the next
  const spokeLayer = add(svg, "g");
  const nodes = view.neighbors.map((neighbor, at) => {
    const [x, y] = places[at];
    const { color } = neighbor;
    const spoke = add(spokeLayer, "line", { class: "spoke", color, x2: x, y2: y });
    const group = add(svg, "g", { class: "neighbor", color, tabindex: 0, role: "button", "data-id": neighbor.id });
    const size = largest * (0.45 + 0.55 * Math.sqrt((neighbor.shared ?? mostShared / 2) / mostShared));
    const dot = add(group, "circle", { cx: x, cy: y, r: size });
    const [outX, outY] = point(neighbor.angle, 1.07);
    add(spokeLayer, "line", { class: "guide", x1: x, y1: y, x2: outX * 0.99, y2: outY * 0.99 });
    const turn = (neighbor.angle * 180) / Math.PI + (outX < 0 ? 90 : -90);
    const place = { transform: `translate(${outX},${outY}) rotate(${turn})`, "text-anchor": outX < 0 ? "end" : "start" };
    add(group, "text", place, shortened(neighbor.id, LONGEST_LABEL));
    group.onpointerenter = group.onfocus = () => showTip(page, view, neighbor, dot);
    group.onpointerleave = group.onblur = () => (page.tip.hidden = true);
    group.onclick = () => visit(neighbor.id);
    onEnter(group, group.onclick);
    return { spoke, group };
  });
  add(svg, "circle", { class: "center", r: 24 });
  add(svg, "text", { class: "center-name" }, shortened(view.user, 6));
  const sizes = view.hasData ? " · size: shared items" : "";
  page.key.textContent = `closer: higher ${view.measure} · colour: community${sizes} · hollow: pruned`;
  return { cut, links, nodes };
}

function drawStop(page, view, wheel, stop, chosen) {
  const widths = stop.widths ?? view.sliders.power[0].widths;
  const fans = new Set(view.items[chosen]?.fans);
  wheel.nodes.forEach(({ spoke, group }, at) => {
    spoke.style.strokeWidth = 0.3 + 2.7 * widths[at];
    for (const node of [spoke, group]) {
      node.classList.toggle("pruned", at >= stop.count);
      node.classList.toggle("lit", fans.has(at) && at < stop.count);
    }
  });
  view.sideLinks.forEach((ends, at) => wheel.links[at].classList.toggle("pruned", Math.max(...ends) >= stop.count));
  wheel.cut.setAttribute("r", (stop.cut ?? 0) * SCALE);
  page.svg.classList.toggle("focused", chosen !== null);
  const drawn = view.total > view.neighbors.length ? ` (the strongest ${view.neighbors.length} drawn)` : "";
  page.status.textContent = `User ${view.user}: ${stop.count.toLocaleString("en")} of ${plural(view.total, "neighbour")}${drawn}`;
}

function drawList(page, view, stop, chosen, choose) {
  page.list.replaceChildren();
  for (const [item, score] of stop.list) {
    const button = add(add(page.list, "li"), "button", { type: "button", "aria-pressed": item === chosen });
    add(button, "span", { class: "title" }, view.items[item].title);
    add(button, "span", { class: "muted" }, score ? String(score) : "popular");
    button.onclick = () => choose(item === chosen ? null : item);
  }
  const behind = view.items[chosen]?.fans.filter((at) => at < stop.count).length;
  if (!view.hasData) page.hint.textContent = "Pass the data too, as explore(graph, data), for recommendations.";
  else if (chosen === null) page.hint.textContent = "Click one to light up the neighbours who like it.";
  else page.hint.textContent = `Liked by ${plural(behind, "neighbour")} in the picture.`;
}

function render({ model, el }) {
  const page = buildPage(el);
  const visited = [];
  let [view, wheel, chosen, goingBack] = [null, null, null, false];
  const stops = () => view.sliders[model.get("rule")];

  function send(changes) {
    for (const [name, value] of Object.entries(changes)) model.set(name, value);
    model.save_changes();
  }

  function refresh() {
    const [all, value] = [stops(), model.get("value")];
    const distances = all.map((stop) => (value === null ? 0 : Math.abs(stop.value - value)));
    const at = distances.indexOf(Math.min(...distances));
    const stop = all[at];
    if (!stop.list.some(([item]) => item === chosen)) chosen = null;
    page.rule.value = model.get("rule");
    Object.assign(page.slider, { max: all.length - 1, value: at });
    page.setting.textContent = String(stop.value);
    drawStop(page, view, wheel, stop, chosen);
    drawList(page, view, stop, chosen, (item) => {
      const place = stop.list.findIndex(([listed]) => listed === (item ?? chosen));
      chosen = item;
      refresh();
      page.list.children[place].firstChild.focus(); // the list was drawn anew
    });
  }

  function showView() {
    const next = model.get("view");
    if (view && next.user !== view.user && !goingBack) visited.push(view.user);
    [view, chosen, goingBack] = [next, null, false];
    page.back.disabled = !visited.length;
    page.similarity.value = model.get("similarity");
    wheel = drawWheel(page, view, (center) => send({ center }));
    refresh();
  }

  for (const name of model.get("similarities")) add(page.similarity, "option", { value: name }, name);
  page.similarity.parentNode.hidden = !page.similarity.length;
  page.similarity.onchange = () =>
    send({ value: page.rule.value === "threshold" ? null : model.get("value"), similarity: page.similarity.value });
  page.rule.onchange = () => send({ value: null, rule: page.rule.value });
  page.slider.oninput = () => send({ value: stops()[page.slider.value].value });
  page.search.oninput = () => send({ search: page.search.value });
  page.search.onchange = () => page.search.value.trim() && send({ center: page.search.value.trim() });
  onEnter(page.search, page.search.onchange);
  page.back.onclick = () => {
    goingBack = true;
    page.back.disabled = true;
    send({ center: visited.pop() });
  };
  model.on("change:view", showView);
  model.on("change:rule", refresh);
  model.on("change:value", refresh);
  model.on("change:problem", () => (page.problem.textContent = model.get("problem")));
  model.on("change:matches", () => {
    page.matches.replaceChildren();
    for (const value of model.get("matches")) add(page.matches, "option", { value });
  });
  showView();
}
