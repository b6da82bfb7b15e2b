// The names on the map. Finer communities get theirs as one zooms in, and at last single nodes.
import { shortened } from "./dom.js";

// A community gets its name once its members cover this many square pixels, by level.
const LEAST_AREA = [120, 2500, 2500];
// Room kept around a name, in pixels, so that the map stays visible between names.
const PADDING = [4, 18, 18];
const FONTS = ["700 13px", "600 11.5px", "600 11px"];
// The largest communities are named whatever their area.
const ALWAYS_NAMED = 12;
// Within this many pixels from its middle, a name would hide its community. It goes beside it.
const SMALL_RADIUS = 16;
const MOST_NAMES = 70;
// Nodes lie at least two units apart, so each has about this area to itself.
const AREA_OF_A_NODE = 5;
const MOST_DOTS_WITH_NAMES = 450;

/** For each level, its communities from the largest. */
export function communitiesOf(map) {
  return map.levels.map(({ community, names, anchors }, level) => {
    const all = names.map((name, number) => {
      return { level, number, name, x: anchors[2 * number], y: anchors[2 * number + 1], dots: [] };
    });
    community.forEach((number, dot) => all[number]?.dots.push(dot));
    const isNamed = ({ name, number }) => name !== `community ${number}`;
    const least = Math.max(Math.min(community.length / 400, 10), 2);
    const listed = all.filter((each) => each.dots.length >= least && (isNamed(each) || !level));
    return listed.sort((first, second) => second.dots.length - first.dots.length);
  });
}

/** Writes texts so that none covers another, and remembers where each went. */
export class Lettering {
  placed = [];

  constructor(context, camera, theme) {
    this.context = context;
    this.camera = camera;
    this.theme = theme;
    Object.assign(context, { textAlign: "center", textBaseline: "middle", lineJoin: "round" });
  }

  write(text, x, y, { font, padding = 1, color = this.theme.ink, community = null }) {
    const { context, camera } = this;
    if (x < 0 || x > camera.width || y < 8 || y > camera.height - 8) return false;
    context.font = `${font} system-ui, sans-serif`;
    const reach = context.measureText(text).width / 2 + 2;
    x = Math.min(Math.max(x, reach), camera.width - reach);
    const isClear = (other) =>
      Math.abs(other.x - x) > other.reach + reach + padding || Math.abs(other.y - y) > 14 + padding;
    if (!this.placed.every(isClear)) return false;
    this.placed.push({ text, x, y, reach, community });
    Object.assign(context, { strokeStyle: this.theme.paper, lineWidth: 4, fillStyle: color });
    context.globalAlpha = 0.88;
    context.strokeText(text, x, y);
    context.globalAlpha = 1;
    context.fillText(text, x, y);
    return true;
  }

  /** Keeps names off a point. */
  avoid(x, y) {
    this.placed.push({ text: "", x, y, reach: 8, community: null });
  }

  /** `isShown` says whether a dot passes the legend's filter. */
  writeCommunities(levels, isShown) {
    const { camera } = this;
    const written = new Set();
    const most = Math.min((camera.width * camera.height) / 13_000, MOST_NAMES);
    for (const community of levels.flat()) {
      const { level, name, dots } = community;
      if (written.size >= most) return;
      const area = dots.length * AREA_OF_A_NODE * camera.scale ** 2;
      if (area < LEAST_AREA[level] && (level || community.number >= ALWAYS_NAMED)) continue;
      if (written.has(name) || (level && camera.zoom < 1.4) || !dots.some(isShown)) continue;
      const style = { font: FONTS[level], padding: PADDING[level], community };
      const [x, y] = camera.toScreen(community.x, community.y);
      const radius = Math.sqrt(area / Math.PI);
      const shifts = radius < SMALL_RADIUS ? [-radius - 10, radius + 10] : [0, 19, -19];
      if (shifts.some((shift) => this.write(name, x, y + shift, style))) written.add(name);
    }
  }

  hasRoomForNodes(count) {
    return count <= MOST_DOTS_WITH_NAMES && this.camera.scale >= 7;
  }

  /** Names under the dots. The largest go first. */
  writeNodes(dots, texts, screen, radii) {
    const style = { font: "11px", color: this.theme.muted, padding: 2 };
    for (const dot of [...dots].sort((first, second) => radii[second] - radii[first])) {
      const below = screen.y[dot] + screen.radius(dot) + 8;
      this.write(shortened(texts[dot], 28), screen.x[dot], below, style);
    }
  }

  communityAt(x, y) {
    const isHit = (each) => Math.abs(each.x - x) < each.reach && Math.abs(each.y - y) < 8;
    return this.placed.find((each) => each.community && isHit(each))?.community;
  }
}
