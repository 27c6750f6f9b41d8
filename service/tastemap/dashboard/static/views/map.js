// The catalogue in two dimensions, beside a panel that offers the same by keyboard.
import { curl, get, latestOnly, path, withQuery } from "../api.js";
import { fill, h } from "../dom.js";
import { count, counted, decimal, itemName } from "../format.js";
import { Atlas, bestKnown, bounds } from "../map/atlas.js";
import { Camera, steer } from "../map/camera.js";
import { Painter } from "../map/painter.js";
import { itemSearch } from "../search.js";

const REACH_PIXELS = 14; // how near the pointer must come to a dot
const LISTED_CLUSTERS = 300;
const HELP = "Map of the catalogue. Arrow keys move, plus and minus zoom, and 0 shows everything.";

export async function render({ mount, signal }) {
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
        tool("⤢", "Show everything", showAll),
      ),
    ),
    h("aside", itemSearch("Search by title", showItem), panel),
  );

  const atlas = new Atlas(map, canvas.clientHeight > canvas.clientWidth);
  const camera = new Camera(canvas, atlas.bounds, () => {
    hover();
    painter.request();
  });
  const painter = new Painter(atlas, camera, signal);
  const pointAt = (place) =>
    place && atlas.nearest(camera.under(...place), REACH_PIXELS / camera.scale);
  const back = () => h("button.quiet.back", { onclick: showAll }, "← All clusters");
  const itemRow = (item, figure) =>
    row(atlas.byId.get(item.item_id)?.island, itemName(item), null, figure, () => showItem(item));

  function hover(place) {
    const point = pointAt(place) ?? null;
    if (point === painter.hovered) return;
    painter.hovered = point;
    painter.request();
    tip.hidden = !point;
    canvas.style.cursor = point ? "pointer" : "";
    if (!point) return;
    fill(
      tip,
      h("strong", itemName(point)),
      h("small", `${point.island.name} · ${counted(point.ratings, "rating")}`),
    );
    tip.style.left = `${Math.max(Math.min(camera.screenX(point.x) + 12, camera.width - tip.offsetWidth - 8), 0)}px`;
    tip.style.top = `${Math.max(camera.screenY(point.y) - tip.offsetHeight - 12, 0)}px`;
  }

  function show(lit, ...content) {
    const hadFocus = panel.contains(document.activeElement);
    fill(panel, content).scrollTop = 0;
    if (hadFocus) panel.focus({ preventScroll: true });
    painter.lit = lit;
    painter.request();
  }

  function showClusters() {
    const rows = atlas.islands
      .slice(0, LISTED_CLUSTERS)
      .map((island) =>
        row(island, island.name, bestKnown(island), count(island.size), () => showCluster(island)),
      );
    const about =
      "Items that the same people like sit together. Pick one to light up its neighbours.";
    const heading =
      rows.length < atlas.islands.length
        ? `The ${rows.length} most rated clusters`
        : counted(rows.length, "cluster");
    show([], h("h1", heading), h("p.muted", about), h("ul.rows", rows));
  }

  function showAll() {
    showClusters();
    camera.flyTo(atlas.bounds);
  }

  function showCluster(island) {
    show(
      [],
      back(),
      h("h1", island.name),
      h("p.muted", `${counted(island.size, "item")}, the most popular first`),
      h(
        "ul.rows",
        island.points.slice(0, 30).map((point) => itemRow(point, count(point.ratings))),
      ),
      curl(`/v1/clusters/${island.cluster_id}?limit=30`),
    );
    camera.flyTo(island, 0.8);
  }

  const neighbours = latestOnly(async (item, address) => {
    const list = await get(address);
    const missing = [item, ...list.items]
      .map((each) => each.item_id)
      .filter((id) => !atlas.byId.has(id));
    if (missing.length) atlas.add(await get(withQuery("/dashboard/points", { item_id: missing })));
    return list;
  });

  async function showItem(item) {
    const address = path`/v1/items/${item.item_id}/similar`;
    const list = await neighbours(item, address),
      point = atlas.byId.get(item.item_id);
    const lit = point
      ? [item, ...list.items].map((each) => atlas.byId.get(each.item_id)).filter(Boolean)
      : [];
    show(
      lit,
      back(),
      h("h1", itemName(item)),
      h(
        "p.muted",
        point
          ? `In ${point.island.name} · ${counted(point.ratings, "rating")}`
          : "Not on the map until the next fit.",
      ),
      h(
        "h2",
        { model: "Nearest neighbours", content: "Nearest by its text", popular: "Popular instead" }[
          list.source
        ],
      ),
      h(
        "ol.rows",
        list.items.map((each) => itemRow(each, decimal(each.score, 2))),
      ),
      curl(address),
    );
    if (point) camera.flyTo(bounds(lit), 0.7);
  }

  const onClick = (place) => (pointAt(place) ? showItem(pointAt(place)) : showClusters());
  steer(camera, { onHover: hover, onClick });
  showClusters();
}

function caption({ total, points, model_id }) {
  const shown = points.x.length < total ? `The ${count(points.x.length)} most popular of ` : "";
  return `${shown}${counted(total, "item")} · model ${model_id} · larger dots have more ratings`;
}

const row = (island, name, detail, figure, onclick) =>
  h(
    "li",
    h(
      "button",
      { onclick },
      h("span.swatch", island && { style: `--hue: ${island.hue}` }),
      h("span.grows", h("span.name", name), detail && h("small.muted", detail)),
      h("span.muted.number", figure),
    ),
  );
