// Names on the map. The more important go first, and one that would overlap is left out.
import { shortened, withoutYear } from "../format.js";

const NAMED_ISLANDS = 24; // the most rated in view
const TWO_LINE_PIXELS = 64; // an island this wide has room for a title under its name
const ROOMY_SCALE = 10; // from this close, names fit between the islands
const TITLED_SCALE = 19; // from this close, items show their titles
const TITLES_TRIED = 250;
const LINE = 15;

const brief = (item) => shortened(withoutYear(item), 24);

/** A backing for text that lies over dots. */
function plate(pen, { left, right, top, bottom }, colour) {
  Object.assign(pen, { fillStyle: colour, globalAlpha: 0.8 }).beginPath();
  pen.roundRect(left - 1, top - 3, right - left + 2, bottom - top + 2, 6);
  pen.fill();
  pen.globalAlpha = 1;
}

export function drawLabels(painter, style, colourOf) {
  const { pen, camera, lit } = painter,
    taken = [];
  Object.assign(pen, {
    textAlign: "center",
    textBaseline: "top",
    lineJoin: "round",
    lineWidth: 3.5,
  });
  pen.strokeStyle = style.backgroundColor;
  const crowded = camera.scale < ROOMY_SCALE;

  /** Each line is [text, font, colour]. Says whether there was room. */
  function write(x, top, ...lines) {
    const withFont = (font) => Object.assign(pen, { font: `${font} ${style.fontFamily}` });
    const half =
      Math.max(...lines.map(([text, font]) => withFont(font).measureText(text).width)) / 2 + 3;
    if (x > 0 && x < camera.width) x = Math.min(Math.max(x, half), camera.width - half);
    const box = { left: x - half, right: x + half, top, bottom: top + LINE * lines.length };
    if (
      taken.some(
        (b) => b.left < box.right && box.left < b.right && b.top < box.bottom && box.top < b.bottom,
      )
    )
      return false;
    taken.push(box);
    if (crowded) plate(pen, box, style.backgroundColor);
    lines.forEach(([text, font, colour], n) => {
      withFont(font).fillStyle = colour;
      pen.strokeText(text, x, top + n * LINE);
      pen.fillText(text, x, top + n * LINE);
    });
    return true;
  }

  function title(point, font) {
    const x = camera.screenX(point.x),
      y = camera.screenY(point.y),
      gap = painter.radius(point, 5) + 3;
    const line = [brief(point), font, style.color];
    if (!write(x, y + gap, line)) write(x, y - gap - LINE + 3, line);
  }

  if (lit.length) return lit.forEach((point, n) => title(point, n ? "500 12px" : "700 13px"));

  const close = camera.scale >= TITLED_SCALE,
    islands = painter.inView();
  for (const island of islands.slice(0, NAMED_ISLANDS)) {
    const lines = [
      [shortened(island.name, 30), crowded ? "650 11px" : "650 12.5px", colourOf(island)],
    ];
    const hasRoom = !crowded || island.width * camera.scale > TWO_LINE_PIXELS;
    if (hasRoom && !close && island.items[0].title)
      lines.push([brief(island.items[0]), "400 11px", style.color]);
    const height = LINE * lines.length;
    const above = camera.screenY(island.y - island.height / 2 - 0.9) - height;
    write(
      camera.screenX(island.x),
      crowded ? camera.screenY(island.y) - height / 2 : above,
      ...lines,
    );
  }
  if (!close) return;
  const onScreen = ({ x, y }) =>
    Math.abs(x - camera.x) * camera.scale < camera.width / 2 &&
    Math.abs(y - camera.y) * camera.scale < camera.height / 2;
  const points = islands
    .flatMap((island) => island.points.filter(onScreen))
    .sort((a, b) => b.ratings - a.ratings);
  for (const point of points.slice(0, TITLES_TRIED)) title(point, "400 11px");
}
