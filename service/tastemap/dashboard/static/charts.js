// Plotly in the page's colours. It is large, so it loads only once a chart's view is on screen.
import { h } from "./dom.js";

const figures = new Map();
let library;

const loadLibrary = () =>
  new Promise((resolve, reject) => {
    const onerror = () => reject(new Error("The plotting library did not load. Reload the page."));
    document.head.append(
      h("script", { src: "static/plotly.min.js", onload: () => resolve(window.Plotly), onerror }),
    );
  });

/** Plotly reads tags and entities in any text, so users' text goes through this first. */
export const plain = (text) =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

export const colour = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** A chart to put in the page at once. `figure` gives `{data, layout}` in the current theme. */
export function chart(label, figure) {
  const element = h("div.chart", { role: "img", "aria-label": label, "aria-busy": "true" });
  figures.set(element, figure);
  requestAnimationFrame(() => setTimeout(draw, 0, element));
  return element;
}

async function draw(element) {
  const Plotly = await (library ??= loadLibrary());
  for (const gone of [...figures.keys()].filter((each) => !each.isConnected)) {
    Plotly.purge(gone); // or its listener on the window would keep it alive
    figures.delete(gone);
  }
  if (!figures.has(element)) return;
  const { data, layout } = figures.get(element)();
  await Plotly.react(element, data, themed(layout), { displayModeBar: false, responsive: true });
  element.ariaBusy = "false";
}

function themed({ xaxis = {}, yaxis = {}, ...layout }) {
  const axis = {
    fixedrange: true,
    zeroline: false,
    gridcolor: colour("line"),
    linecolor: colour("line"),
  };
  const title = (given) => ({ font: { size: 12 }, ...given.title });
  return {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: colour("muted") },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    colorway: ["accent", "second"].map(colour),
    margin: { t: 8, r: 12, b: xaxis.title ? 44 : 28, l: yaxis.title ? 64 : 44 },
    hoverlabel: {
      bgcolor: colour("ink"),
      bordercolor: colour("ink"),
      font: { color: colour("surface") },
    },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    dragmode: false,
    ...layout,
    xaxis: { ...axis, showgrid: false, showline: true, ...xaxis, title: title(xaxis) },
    yaxis: {
      ...axis,
      nticks: 6,
      showline: false,
      ticklabelstandoff: 6,
      ...yaxis,
      title: title(yaxis),
    },
  };
}

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () =>
  [...figures.keys()].forEach(draw),
);
