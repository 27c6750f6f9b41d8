// Names on the map. The more important go first, and one that would overlap is left out.
import { shortened, withoutYear } from "../format.js";

const NAMED_PIXELS = 40; // an island narrower than this goes unnamed
const TITLED_SCALE = 19; // from this close, items show their titles
const TITLES_TRIED = 250;
const LINE = 15;

const brief = (item) => shortened(withoutYear(item), 26);

export function drawLabels(painter, style, colourOf) {
  const { pen, camera, lit } = painter, taken = [];
  Object.assign(pen, { textAlign: "center", textBaseline: "top", lineJoin: "round", lineWidth: 3.5 });
  pen.strokeStyle = style.backgroundColor;

  /** Each line is [text, font, colour]. Says whether there was room. */
  function write(x, top, ...lines) {
    const withFont = (font) => Object.assign(pen, { font: `${font} ${style.fontFamily}` });
    const half = Math.max(...lines.map(([text, font]) => withFont(font).measureText(text).width)) / 2 + 3;
    if (x > 0 && x < camera.width) x = Math.min(Math.max(x, half), camera.width - half);
    const box = { left: x - half, right: x + half, top, bottom: top + LINE * lines.length };
    if (taken.some((b) => b.left < box.right && box.left < b.right && b.top < box.bottom && box.top < b.bottom)) return false;
    taken.push(box);
    lines.forEach(([text, font, colour], n) => {
      withFont(font).fillStyle = colour;
      pen.strokeText(text, x, top + n * LINE);
      pen.fillText(text, x, top + n * LINE);
    });
    return true;
  }

  function title(point, font) {
    const x = camera.screenX(point.x), y = camera.screenY(point.y), gap = painter.radius(point, 5) + 3;
    const line = [brief(point), font, style.color];
    if (!write(x, y + gap, line)) write(x, y - gap - LINE + 3, line);
  }

  if (lit.length) return lit.forEach((point, n) => title(point, n ? "500 12px" : "700 13px"));

  const close = camera.scale >= TITLED_SCALE, islands = painter.inView();
  for (const island of islands.filter(({ width }) => (width + 2) * camera.scale >= NAMED_PIXELS)) {
    const lines = [[shortened(island.name, 30), "650 12.5px", colourOf(island)]];
    if (!close && island.items[0].title) lines.push([brief(island.items[0]), "400 11px", style.color]);
    const shore = camera.screenY(island.y - island.height / 2 - 0.8);
    write(camera.screenX(island.x), shore - LINE * lines.length, ...lines);
  }
  if (!close) return;
  const onScreen = ({ x, y }) =>
    Math.abs(x - camera.x) * camera.scale < camera.width / 2 && Math.abs(y - camera.y) * camera.scale < camera.height / 2;
  const points = islands.flatMap((island) => island.points.filter(onScreen)).sort((a, b) => b.ratings - a.ratings);
  for (const point of points.slice(0, TITLES_TRIED)) title(point, "400 11px");
}
