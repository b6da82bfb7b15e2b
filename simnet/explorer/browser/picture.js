// The view as a PNG file, with a caption and the legend under the map.
import { download, shortened } from "./dom.js";
import { listedClasses } from "./legend.js";

const LINE = 20;
const EDGE = 12;
const FONT = "12px system-ui, sans-serif";

/** Each legend entry with its place, in rows that fit the width. */
function flowed(context, classes, width) {
  let left = EDGE;
  let row = 0;
  return classes.map(({ label, color }) => {
    const text = shortened(label, 40);
    const length = context.measureText(text).width + 28;
    if (left > EDGE && left + length > width) {
      left = EDGE;
      row++;
    }
    left += length;
    return { text, color, left: left - length, row };
  });
}

export function savePicture(view, caption) {
  const { coloring, hiddenClasses, theme } = view.scene;
  const { width, height } = view.camera;
  const canvas = document.createElement("canvas");
  const context = canvas.getContext("2d");
  context.font = FONT;
  const shown = listedClasses(coloring).filter(({ number }) => !hiddenClasses.has(number));
  const entries = flowed(context, shown, width);
  canvas.width = view.canvas.width;
  canvas.height = (height + LINE * (entries.at(-1).row + 2) + EDGE) * view.density;
  context.fillStyle = theme.paper;
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.drawImage(view.canvas, 0, 0);
  context.scale(view.density, view.density);
  Object.assign(context, { font: FONT, textBaseline: "middle", fillStyle: theme.ink });
  context.fillText(
    `${caption}. Colour: ${coloring.name}`,
    EDGE,
    height + LINE / 2,
    width - 2 * EDGE,
  );
  for (const { text, color, left, row } of entries) {
    const top = height + LINE * (row + 1.5);
    context.fillStyle = theme.ink;
    context.fillText(text, left + 14, top);
    context.fillStyle = color;
    context.beginPath();
    context.arc(left + 5, top, 5, 0, 7);
    context.fill();
  }
  canvas.toBlob((blob) => download("map.png", blob));
}
