// Names on the map. The more important go first, and one that would overlap is left out.
import { distinctlyShortened, itemName, shortened, withoutYear } from "../format.js";

const NAMED_ISLANDS = 24; // the most popular in view
const TWO_LINE_PIXELS = 64; // an island this wide has room for a title under its name
const ROOMY_SCALE = 10; // from this close, names fit between the islands
const TITLED_SCALE = 19; // from this close, items show their titles
const TITLES_TRIED = 250;
const TITLE_CHARACTERS = 26;
const LINE = 15;
const RINGS = [0, 16, 34, 56, 84, 120]; // how far from its dot a lit item's title may move
const DIRECTIONS = [6, 18, 0, 12, 3, 9, 15, 21, 1, 11, 13, 23].map((hour) => (hour * Math.PI) / 12);

const overlap = (a, b) =>
  a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

const isInView = (box, { width, height }) =>
  box.left >= 0 && box.top >= 0 && box.right <= width && box.bottom <= height;

/** Without their years, unless only those tell two apart. */
function titles(points) {
  const uses = Map.groupBy(points, withoutYear);
  const whole = points.map((point) =>
    (uses.get(withoutYear(point))[1] ? itemName : withoutYear)(point),
  );
  return distinctlyShortened(whole, TITLE_CHARACTERS);
}

/** Writes text on the canvas wherever nothing is yet. Each line is [text, font, colour]. */
class Writer {
  taken = []; // boxes, with the `text` and the `island` that they name

  constructor({ pen, camera }, style) {
    Object.assign(this, { pen, camera, style });
    Object.assign(pen, { textAlign: "center", textBaseline: "top", lineJoin: "round" });
  }

  withFont = (font) => Object.assign(this.pen, { font: `${font} ${this.style.fontFamily}` });

  size(lines) {
    const widths = lines.map(([text, font]) => this.withFont(font).measureText(text).width);
    return { width: Math.max(...widths) + 6, height: LINE * lines.length };
  }

  /** The box around `x`, `y`, moved in from the sides, or null if that is taken. */
  room(x, y, { width, height }) {
    if (x > 0 && x < this.camera.width)
      x = Math.min(Math.max(x, width / 2), this.camera.width - width / 2);
    const box = {
      left: x - width / 2,
      right: x + width / 2,
      top: y - height / 2,
      bottom: y + height / 2,
    };
    return this.taken.some((other) => overlap(box, other)) ? null : box;
  }

  write(box, lines, { island, plated }) {
    const { pen, style } = this,
      x = (box.left + box.right) / 2;
    this.taken.push({ ...box, island, text: lines[0][0] });
    if (plated) {
      Object.assign(pen, { fillStyle: style.backgroundColor, globalAlpha: 0.8 }).beginPath();
      pen.roundRect(box.left, box.top - 1, box.right - box.left, box.bottom - box.top + 1, 6);
      pen.fill();
    }
    Object.assign(pen, { strokeStyle: style.backgroundColor, lineWidth: 3.5, globalAlpha: 1 });
    lines.forEach(([text, font, colour], n) => {
      this.withFont(font).fillStyle = colour;
      pen.strokeText(text, x, box.top + 1 + n * LINE);
      pen.fillText(text, x, box.top + 1 + n * LINE);
    });
  }
}

/** Gives the boxes that it has filled. */
export function drawLabels(painter, style, colourOf) {
  const writer = new Writer(painter, style);
  if (painter.lit.length) labelLit(painter, writer);
  else {
    labelIslands(painter, writer, colourOf);
    if (painter.camera.scale >= TITLED_SCALE) labelItems(painter, writer);
  }
  return writer.taken;
}

/** Each title goes to the nearest place that covers no lit dot, with a line to it if that is far. */
function labelLit(painter, writer) {
  const { pen, camera, lit } = painter;
  const dots = lit.map((point) => {
    const [x, y, radius] = [
      camera.screenX(point.x),
      camera.screenY(point.y),
      painter.radius(point, 5) + 2,
    ];
    return {
      x,
      y,
      radius,
      left: x - radius,
      right: x + radius,
      top: y - radius,
      bottom: y + radius,
    };
  });
  writer.taken.push(...dots);
  titles(lit).forEach((text, n) => {
    const lines = [[text, n ? "500 12px" : "700 13px", writer.style.color]],
      size = writer.size(lines),
      { x, y, radius } = dots[n];
    for (const ring of RINGS)
      for (const angle of DIRECTIONS) {
        const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
        const [endX, endY] = [x + cos * (radius + ring + 1), y + sin * (radius + ring + 1)];
        const side = (part) => Math.sign(Math.round(part * 2));
        const box = writer.room(
          endX + (side(cos) * size.width) / 2,
          endY + (side(sin) * size.height) / 2,
          size,
        );
        if (!box || !isInView(box, camera)) continue;
        if (ring) {
          Object.assign(pen, { strokeStyle: writer.style.color, lineWidth: 0.5 }).beginPath();
          pen.moveTo(x + cos * radius, y + sin * radius);
          pen.lineTo(endX, endY);
          pen.stroke();
        }
        return writer.write(box, lines, {});
      }
  });
}

function labelIslands(painter, writer, colourOf) {
  const { camera } = painter,
    crowded = camera.scale < ROOMY_SCALE;
  for (const island of painter.inView().slice(0, NAMED_ISLANDS)) {
    const lines = [[island.label, crowded ? "650 11px" : "650 12.5px", colourOf(island)]];
    const hasRoom = !crowded || island.width * camera.scale > TWO_LINE_PIXELS,
      lead = shortened(withoutYear(island.items[0]), TITLE_CHARACTERS);
    const isNews = island.items[0].title && !/(^|· )like /i.test(island.name);
    if (hasRoom && isNews && camera.scale < TITLED_SCALE)
      lines.push([lead, "400 11px", writer.style.color]);
    const size = writer.size(lines);
    const above = camera.screenY(island.y - island.height / 2 - 0.9) - size.height / 2;
    const free = !crowded && writer.room(camera.screenX(island.x), above, size);
    const box = free || writer.room(camera.screenX(island.x), camera.screenY(island.y), size);
    if (box) writer.write(box, lines, { island, plated: !free });
  }
}

function labelItems(painter, writer) {
  const { camera } = painter;
  const onScreen = ({ x, y }) =>
    Math.abs(x - camera.x) * camera.scale < camera.width / 2 &&
    Math.abs(y - camera.y) * camera.scale < camera.height / 2;
  const points = painter
    .inView()
    .flatMap((island) => island.points.filter(onScreen))
    .sort((a, b) => b.people - a.people)
    .slice(0, TITLES_TRIED);
  titles(points).forEach((text, n) => {
    const lines = [[text, "400 11px", writer.style.color]],
      size = writer.size(lines);
    const [x, y] = [camera.screenX(points[n].x), camera.screenY(points[n].y)];
    const gap = painter.radius(points[n], 5) + 1 + LINE / 2;
    const box = writer.room(x, y + gap, size) ?? writer.room(x, y - gap, size);
    if (box) writer.write(box, lines, {});
  });
}
