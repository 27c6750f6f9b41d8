// Bars, lines and dots in the page's colours. Plotly would hold each view up by over a second.
import { fill, h } from "./dom.js";

export const TONES = ["accent", "third", "second", "rose", "sky", "plain"];

const TICKS = 4;

/** Round numbers that span `low` to `high`. */
function ticks(low, high, least = 0) {
  const rough = Math.max((high - low) / TICKS, least) || 0.01,
    unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((factor) => factor * unit >= rough);
  const first = Math.floor(low / step),
    last = Math.max(Math.ceil(high / step), first + 1);
  return Array.from({ length: last - first + 1 }, (_, n) => (first + n) * step);
}

/** From a value to its place along an axis, in per cent. */
const scale = (from, to) => (value) => (100 * (value - from)) / (to - from);

/** A slot for each of `names`, of which a few are written under the axis. */
function slots(names) {
  const x = scale(-0.5, names.length - 0.5),
    step = Math.ceil(names.length / (TICKS + 1));
  const labelled = names.map((name, n) => [x(n), name]);
  return { x, labels: labelled.filter((_, n) => n % step === Math.floor(step / 2)) };
}

function heights(low, high, format, leastStep) {
  const values = ticks(low, high, leastStep),
    y = scale(values.at(-1), values[0]);
  return { y, lines: values.map((value) => [y(value), format(value)]) };
}

/** `spots` are `{x, y, text, tone}` in per cent: the nearest is named, and a tone draws a dot. */
function plot(label, { labels, lines, shapes = [], spots, legend = [], distance }) {
  const at = ({ x, y }) => `left: ${x}%; top: ${y}%`;
  const tip = h("div.tip", { hidden: true });
  const point = (event) => {
    const { left, top, width, height } = area.getBoundingClientRect();
    const far = (spot) =>
      distance(left + (spot.x * width) / 100 - event.x, top + (spot.y * height) / 100 - event.y);
    const nearest = spots.reduce((a, b) => (far(b) < far(a) ? b : a));
    fill(tip, nearest.text).hidden = false;
    tip.style.cssText = `${at(nearest)}; translate: ${-nearest.x}% calc(-100% - 8px)`;
  };
  const area = h(
    "div.plot",
    { onpointermove: point, onpointerdown: point, onmouseleave: () => (tip.hidden = true) },
    lines.map(([y, text]) => h("span.gridline", { style: `top: ${y}%` }, h("span", text))),
    labels.map(([x, text]) => h("span.tick", { style: `left: ${x}%` }, text)),
    h("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, shapes),
    spots.map((spot) => spot.tone && h(`span.point.${spot.tone}`, { style: at(spot) })),
    tip,
  );
  const key = legend.map(([name, tone]) => h("li", h(`span.swatch.${tone}`), name));
  return h(
    "figure.chart",
    key.length > 0 && h("ul.legend", key),
    h("div", { role: "img", "aria-label": label }, area),
  );
}

/** Each of `series` is `{name, tone, values}`, and lies on top of those before it. */
export function barChart(label, { names, series, format, describe, leastStep }) {
  const stacked = (n, upTo) => series.slice(0, upTo).reduce((sum, s) => sum + s.values[n], 0);
  const totals = names.map((_, n) => stacked(n, series.length));
  const { x, labels } = slots(names),
    { y, lines } = heights(0, Math.max(...totals), format, leastStep);
  const width = Math.min((names.length > 150 ? 100 : 76) / names.length, 9);
  const shapes = series.flatMap(({ tone, values }, row) =>
    values.map((value, n) => {
      const box = { x: x(n) - width / 2, y: y(stacked(n, row + 1)), height: 100 - y(value) };
      return value > 0 && h(`rect.${tone}`, { ...box, width });
    }),
  );
  const spots = totals.map((total, n) => ({ x: x(n), y: y(total), text: describe(n) }));
  const legend = series.filter(({ name }) => name).map(({ name, tone }) => [name, tone]);
  return plot(label, { labels, lines, shapes, spots, legend, distance: Math.abs });
}

/** Each of `points` is `{value, low, high, text}`, or null: the line breaks there. */
export function lineChart(label, { names, points, format, tone }) {
  const { x, labels } = slots(names),
    { y, lines } = heights(0, Math.max(...points.map((point) => point?.high ?? 0)), format);
  const runs = [[]];
  points.forEach((point, n) => (point ? runs.at(-1).push({ ...point, n }) : runs.push([])));
  const path = (run, name) => run.map((point) => `${x(point.n)},${y(point[name])}`).join(" ");
  const spots = [],
    shapes = [];
  for (const run of runs.filter((each) => each.length)) {
    const band = run[1] ? run : [-0.2, 0.2].map((side) => ({ ...run[0], n: run[0].n + side }));
    shapes.push(
      h(`polygon.${tone}`, { points: `${path(band, "low")} ${path(band.toReversed(), "high")}` }),
      run.length > 1 && h(`polyline.${tone}`, { points: path(run, "value") }),
    );
    const dotted = (points.length <= 45 || !run[1]) && tone;
    spots.push(...run.map(({ n, value, text }) => ({ x: x(n), y: y(value), text, tone: dotted })));
  }
  return plot(label, { labels, lines, shapes, spots, distance: Math.abs });
}

/** Each of `points` is `{x, y, tone, text}`. */
export function scatterChart(label, { points, formatX, formatY, legend }) {
  const ends = (name) => [Math.min, Math.max].map((end) => end(...points.map((p) => p[name])));
  const across = ticks(...ends("x")),
    x = scale(across[0], across.at(-1)),
    { y, lines } = heights(...ends("y"), formatY);
  const labels = across.map((value) => [x(value), formatX(value)]);
  const spots = points.map((point) => ({ ...point, x: x(point.x), y: y(point.y) }));
  return plot(label, { labels, lines, spots, legend, distance: Math.hypot });
}
