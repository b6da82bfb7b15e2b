// The backend of an offline page. It answers from what the file holds, as page.py wrote it.
import { App } from "./app.js";
import { fansPart, historyOf, tellingItems } from "./page_likes.js";
import { endsOf, unpack } from "./parts.js";

const MOST_MATCHES = 6;

/** The best of these texts for a search, by the order of search.py. */
function bestMatches(text, ids, labels, target) {
  const wanted = text.toLowerCase();
  const words = wanted.split(/\s+/);
  const found = [];
  labels.forEach((label, row) => {
    const folded = label.toLowerCase();
    const exact = ids[row] === text;
    if (!exact && !words.every((word) => folded.includes(word))) return;
    const rank = [exact, folded === wanted, folded.startsWith(wanted), true].indexOf(true);
    const sure = exact || (label !== ids[row] && !/^\d+$/.test(text));
    found.push({ target, row, label, exact, sure, rank });
  });
  return found.sort((first, second) => first.rank - second.rank).slice(0, MOST_MATCHES);
}

class PageBackend {
  isLive = false;
  isWaiting = false;
  look = {};
  app = null;

  constructor({ parts, stops, likes }) {
    this.parts = parts;
    this.stops = stops;
    this.likes = likes;
    this.hasItems = Boolean(likes);
    if (stops) Object.assign(parts, this.set_rule(parts.controls));
  }

  async ask(action, values) {
    if (action === "search") return { result: this.search(values.text) };
    const changes = this[action](values);
    Object.assign(this.parts, changes);
    this.app.update(new Set(Object.keys(changes)));
    return {};
  }

  setLook(look) {
    this.look = look;
    this.app.update(new Set(["look"]));
  }

  search(text) {
    const { ids, labels } = this.parts.map;
    const communities = this.app.mapPane.view.communities.flat();
    const named = bestMatches(
      text,
      [],
      communities.map(({ name }) => name),
      "community",
    );
    return [
      ...bestMatches(text, ids, labels ?? ids, "node"),
      ...bestMatches(text, [], this.likes?.titles ?? [], "item"),
      ...named.map((match) => ({ ...match, dots: communities[match.row].dots })),
    ];
  }

  // The actions have the names of those in session.py. Each gives the parts that change.

  set_rule({ value }) {
    const { controls } = this.parts;
    this.stop = this.stops[controls.stops.indexOf(value)];
    const { title, network, pruning } = this.stop;
    const reasons = this.explain({ item: this.parts.reasons?.item });
    return { controls: { ...controls, value, title }, network, pruning, ...reasons };
  }

  explain({ item }) {
    return { reasons: this.stop.reasons.find((reasons) => reasons.item === item) ?? null };
  }

  /** On a page, a node's row is its dot. */
  open({ row, dot = row }) {
    const { map, network, controls } = this.parts;
    const { edges } = network;
    const nodeAt = (at) => ({
      row: at,
      dot: at,
      id: map.ids[at],
      label: (map.labels ?? map.ids)[at],
    });
    const ends = [...endsOf(edges, dot)];
    const neighbors = ends.map((end, at) => ({
      ...nodeAt(end),
      value: edges.values[edges.starts[dot] + at],
    }));
    const history = this.likes && historyOf(this.likes, dot);
    const pruning = {
      count: network.measures.find(({ name }) => name === "degree").values[dot],
      widths: neighbors.map(({ value }) => value / neighbors[0].value),
      sideLinks: [],
      keptDots: ends,
    };
    return {
      profile: { ...nodeAt(dot), measure: controls.similarity, neighbors, history },
      pruning,
    };
  }

  walk({ item }) {
    return { walk: item === null ? null : fansPart(this.likes, item) };
  }

  select({ dots }) {
    const chosen = [...new Set(dots)].sort((first, second) => first - second);
    const telling = this.likes && tellingItems(this.likes, chosen);
    return { group: chosen.length ? { count: chosen.length, dots: chosen, telling } : null };
  }
}

const content = unpack(JSON.parse(document.getElementById("content").textContent));
const pageBackend = new PageBackend(content);
pageBackend.app = new App(document.getElementById("explorer"), pageBackend);
