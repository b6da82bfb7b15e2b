// Which part of the map is in view. The map's y points up, and the screen's down.
const MARGIN = 26;
// At the closest zoom, one unit of the map is this many pixels. Nodes lie two units apart.
const LARGEST_SCALE = 60;
const LARGEST_FITTED_SCALE = 30;

export class Camera {
  width = 1;
  height = 1;
  // The point at the centre, and the zoom as a multiple of the scale at which all fits.
  x = 0;
  y = 0;
  zoom = 1;
  bounds = { left: 0, right: 0, bottom: 0, top: 0 };

  frame(positions) {
    const bounds = { left: Infinity, right: -Infinity, bottom: Infinity, top: -Infinity };
    for (let at = 0; at < positions.length; at += 2) {
      bounds.left = Math.min(bounds.left, positions[at]);
      bounds.right = Math.max(bounds.right, positions[at]);
      bounds.bottom = Math.min(bounds.bottom, positions[at + 1]);
      bounds.top = Math.max(bounds.top, positions[at + 1]);
    }
    this.bounds = bounds;
    this.fit();
  }

  fit() {
    this.zoom = 1;
    this.x = (this.bounds.left + this.bounds.right) / 2;
    this.y = (this.bounds.bottom + this.bounds.top) / 2;
  }

  get fittedScale() {
    const { left, right, bottom, top } = this.bounds;
    const across = Math.max(this.width - 2 * MARGIN, 1) / (right - left + 2);
    const down = Math.max(this.height - 2 * MARGIN, 1) / (top - bottom + 2);
    return Math.min(across, down, LARGEST_FITTED_SCALE);
  }

  /** Pixels for one unit of the map. */
  get scale() {
    return this.fittedScale * this.zoom;
  }

  toScreen(x, y) {
    const { scale } = this;
    return [this.width / 2 + (x - this.x) * scale, this.height / 2 - (y - this.y) * scale];
  }

  moveTo(x, y) {
    this.x = Math.min(Math.max(x, this.bounds.left), this.bounds.right);
    this.y = Math.min(Math.max(y, this.bounds.bottom), this.bounds.top);
  }

  /** Drags the map by this many pixels. */
  pan(right, down) {
    this.moveTo(this.x - right / this.scale, this.y + down / this.scale);
  }

  /** Zooms so that the point under this pixel stays where it is. */
  zoomAt(factor, left = this.width / 2, top = this.height / 2) {
    const before = this.scale;
    this.zoom = Math.min(this.zoom * factor, LARGEST_SCALE / this.fittedScale);
    if (this.zoom <= 1) return this.fit();
    const shift = 1 / before - 1 / this.scale;
    this.moveTo(this.x + (left - this.width / 2) * shift, this.y - (top - this.height / 2) * shift);
  }
}
