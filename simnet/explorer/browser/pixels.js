// Dots and faint lines, written straight into an image.
// Without a graphics card, the canvas takes several times as long over 100,000 small shapes.

/** The colour in this direction from a dot's middle. Slices go clockwise from the top. */
function sliceAt(colors, across, down) {
  const turn = 0.5 + Math.atan2(-across, down) / (2 * Math.PI);
  return colors[Math.floor(turn * colors.length) % colors.length];
}

export class Pixels {
  constructor(width, height) {
    this.width = width;
    this.height = height;
    this.image = new ImageData(width, height);
    this.bytes = this.image.data;
    // One number for a pixel: red in the lowest byte, and opacity in the highest.
    this.words = new Uint32Array(this.bytes.buffer);
    this.ink = new Float32Array(width * height);
  }

  /** Adds ink along a line whose ends are both in the image. `paintInk` then shows it. */
  line(x1, y1, x2, y2, amount) {
    const { ink, width } = this;
    const isFlat = Math.abs(x2 - x1) >= Math.abs(y2 - y1);
    const length = isFlat ? x2 - x1 : y2 - y1;
    const steps = Math.floor(Math.abs(length));
    const slope = (isFlat ? y2 - y1 : x2 - x1) / Math.abs(length);
    const forward = Math.sign(length) * (isFlat ? 1 : width);
    const sideways = isFlat ? width : 1;
    let along = isFlat ? Math.floor(x1) : Math.floor(y1) * width;
    let across = Math.max((isFlat ? y1 : x1) - 0.5, 0);
    for (let step = 0; step < steps; step++) {
      // The line passes between two pixels, and each gets a share by how near it is.
      const lower = across | 0;
      const share = across - lower;
      ink[along + lower * sideways] += amount * (1 - share);
      ink[along + (lower + 1) * sideways] += amount * share;
      along += forward;
      across += slope;
    }
  }

  /** Starts a picture with the lines' ink. However many lines cross, it stays below `most`. */
  paintInk([red, green, blue], most) {
    const { ink, words } = this;
    const color = red | (green << 8) | (blue << 16);
    for (let at = 0; at < ink.length; at++) {
      const amount = ink[at];
      words[at] = amount > 0 ? color | (((255 * most * amount) / (most + amount)) << 24) : 0;
    }
    ink.fill(0);
  }

  /** A disc with a soft rim, or a ring if it has a `hole`. `colors` share it as equal slices. */
  dot(x, y, radius, colors, opacity, hole = -1) {
    const { bytes, width } = this;
    const reach = radius + 0.5;
    const left = Math.max(Math.ceil(x - reach - 0.5), 0);
    const right = Math.min(Math.floor(x + reach - 0.5), width - 1);
    const bottom = Math.min(Math.floor(y + reach - 0.5), this.height - 1);
    for (let row = Math.max(Math.ceil(y - reach - 0.5), 0); row <= bottom; row++) {
      const down = row + 0.5 - y;
      for (let column = left; column <= right; column++) {
        const across = column + 0.5 - x;
        const distance = Math.sqrt(across * across + down * down);
        const cover = opacity * Math.min(reach - distance, distance - hole, 1);
        if (cover <= 0) continue;
        const color = colors.length > 1 ? sliceAt(colors, across, down) : colors[0];
        const at = 4 * (row * width + column);
        const total = cover + (bytes[at + 3] / 255) * (1 - cover);
        const share = cover / total;
        bytes[at] += (color[0] - bytes[at]) * share;
        bytes[at + 1] += (color[1] - bytes[at + 1]) * share;
        bytes[at + 2] += (color[2] - bytes[at + 2]) * share;
        bytes[at + 3] = 255 * total;
      }
    }
  }
}
