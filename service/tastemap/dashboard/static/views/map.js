// The catalogue in two dimensions. The pick lives in the address, so it can be shared.
import { go } from "../actions.js";
import { get, latestOnly } from "../api.js";
import { fill, h } from "../dom.js";
import { count, counted, itemName, people } from "../format.js";
import { Atlas } from "../map/atlas.js";
import { Camera, steer } from "../map/camera.js";
import { Painter } from "../map/painter.js";
import { clusterAddress, itemAddress, pickOf } from "../map/panel.js";
import { itemSearch } from "../search.js";

const REACH_PIXELS = 14; // how near the pointer must come to a dot
const HELP = "Map of the catalogue. Arrow keys move, plus and minus zoom, and 0 shows everything.";

export async function render({ mount, signal, query }) {
  const map = await get("/dashboard/map");
  const canvas = h("canvas", { tabindex: 0, role: "application", "aria-label": HELP });
  const tip = h("div.tip", { hidden: true });
  const panel = h("div.panel", { tabindex: -1 });
  const tool = (text, label, onclick) =>
    h("button", { "aria-label": label, title: label, onclick }, text);
  mount(
    h(
      "div.stage",
      canvas,
      tip,
      h("p.caption.muted", caption(map)),
      h(
        "div.tools",
        tool("+", "Zoom in", () => camera.zoom(1.5)),
        tool("−", "Zoom out", () => camera.zoom(1 / 1.5)),
        tool("⤢", "Show everything", () => go("#map")),
      ),
    ),
    h(
      "aside",
      itemSearch("Search by title", (item) => go(itemAddress(item))),
      panel,
    ),
  );

  const atlas = new Atlas(map, canvas.clientHeight > canvas.clientWidth);
  const camera = new Camera(canvas, atlas.bounds, () => {
    hover();
    painter.request();
  });
  const painter = new Painter(atlas, camera, signal);
  const pointAt = (place) => atlas.nearest(camera.under(...place), REACH_PIXELS / camera.scale);
  const pick = latestOnly(pickOf);

  function hover(place) {
    const island = place && painter.islandNamedAt(place);
    const point = place && !island ? pointAt(place) : null;
    canvas.style.cursor = point || island ? "pointer" : "";
    if (point === painter.hovered) return;
    painter.hovered = point;
    painter.request();
    tip.hidden = !point;
    if (!point) return;
    fill(
      tip,
      h("strong", itemName(point)),
      h("small", `${people(point.people)}, in ${point.island.name}`),
    );
    tip.style.left = `${Math.max(Math.min(camera.screenX(point.x) + 12, camera.width - tip.offsetWidth - 8), 0)}px`;
    tip.style.top = `${Math.max(camera.screenY(point.y) - tip.offsetHeight - 12, 0)}px`;
  }

  function onClick(place) {
    const island = painter.islandNamedAt(place),
      point = pointAt(place);
    if (island || point) go(island ? clusterAddress(island, atlas) : itemAddress(point));
    else if (painter.lit.length) go("#map");
  }

  async function follow(address) {
    const { content, lit = [], box, room } = await pick(address, atlas);
    const hadFocus = panel.contains(document.activeElement);
    fill(panel, content).scrollTop = 0;
    if (hadFocus) panel.focus({ preventScroll: true });
    painter.lit = lit;
    painter.request();
    if (box) camera.flyTo(box, room);
  }

  steer(camera, { onHover: hover, onClick });
  await follow(query);
  return follow;
}

function caption({ total, points, model_id }) {
  const shown = points.x.length < total ? `The ${count(points.x.length)} most popular of ` : "";
  return `${shown}${counted(total, "item")} · model ${model_id} · larger dots have more people`;
}
