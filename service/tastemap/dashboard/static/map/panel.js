// The panel beside the map, which offers the same by keyboard: all clusters, one, or an item.
import { once } from "../actions.js";
import { curl, get, path, withQuery } from "../api.js";
import { h } from "../dom.js";
import { count, counted, decimal, itemName, people } from "../format.js";
import { bestKnown, bounds } from "./atlas.js";

const LISTED_CLUSTERS = 300;
const PAGE = 30;
const NEAREST = {
  model: "Nearest neighbours",
  content: "Nearest by its text",
  popular: "Popular instead",
};

export const itemAddress = ({ item_id }) => withQuery("#map", { item: item_id });
// Each fit numbers its clusters afresh.
export const clusterAddress = ({ cluster_id }, atlas) =>
  withQuery("#map", { cluster: cluster_id, model: atlas.modelId });

/** What an address shows: the panel's `content`, the points to light up, and the box to fly to. */
export function pickOf(query, atlas) {
  if (query.has("item")) return itemPick(query.get("item"), atlas);
  if (!query.has("cluster")) return overview(atlas);
  const island = atlas.islands.find((each) => `${each.cluster_id}` === query.get("cluster"));
  if (island && query.get("model") === `${atlas.modelId}`) return clusterPick(island, atlas);
  return overview(atlas, "That cluster was another model’s. These are the active one’s.");
}

function overview(atlas, notice) {
  const rows = atlas.islands
    .slice(0, LISTED_CLUSTERS)
    .map((island) =>
      row(
        clusterAddress(island, atlas),
        island,
        island.name,
        count(island.size),
        bestKnown(island),
      ),
    );
  const all = atlas.islands.length;
  const content = [
    notice && h("p.note.plain", notice),
    h(
      "h1",
      rows.length < all ? `The ${rows.length} most popular clusters` : counted(all, "cluster"),
    ),
    h(
      "p.muted",
      "Items that the same people like sit together. Pick one to light up its neighbours.",
    ),
    headings("Cluster", "Items"),
    h("ul.rows", rows),
  ];
  return { content, box: atlas.bounds };
}

async function clusterPick(island, atlas) {
  const address = `/v1/clusters/${island.cluster_id}?limit=${PAGE}`,
    rows = h("ol.rows"),
    shown = h("p.muted");
  async function showMore() {
    const { items, size } = await get(`${address}&offset=${rows.children.length}`);
    await place(items, atlas);
    rows.append(
      ...items.map((item) => itemRow(item, atlas, (point) => decimal(point?.popularity, 1))),
    );
    more.hidden = !items.length || rows.children.length >= size;
    const part = more.hidden
      ? "the most popular first"
      : `of which these ${rows.children.length} are the most popular`;
    shown.textContent = `${counted(size, "item")}, ${part}`;
  }
  const more = h("button.more", { onclick: once(showMore) }, "Show more");
  await showMore();
  const content = [
    back(),
    h("h1", island.name),
    shown,
    headings("Item", "Popularity"),
    rows,
    more,
    curl(address),
  ];
  return { content, box: island, room: 0.8 };
}

async function itemPick(id, atlas) {
  const own = path`/v1/items/${id}`;
  let item, list;
  try {
    [item, list] = await Promise.all([get(own), get(`${own}/similar`)]);
  } catch (error) {
    if (![404, 422].includes(error.status)) throw error;
    return overview(atlas, error.message);
  }
  await place([item, ...list.items], atlas);
  const point = atlas.byId.get(id);
  const lit = point
    ? [item, ...list.items].flatMap((each) => atlas.byId.get(each.item_id) ?? [])
    : [];
  const home = point && h("a", { href: clusterAddress(point.island, atlas) }, point.island.name);
  const rows = list.items.map((each) => itemRow(each, atlas, () => decimal(each.score, 2)));
  const content = [
    back(),
    h("h1", itemName(item)),
    h(
      "p.muted",
      point ? [`${people(point.people)}, in `, home] : "Not on the map until the next fit.",
    ),
    headings(NEAREST[list.source], list.source === "popular" ? "Popularity" : "Likeness"),
    h("ol.rows", rows),
    curl(`${own}/similar`),
  ];
  return { content, lit, box: point && bounds(lit), room: 0.6 };
}

/** Fetches the points of those items that a large map left out. */
async function place(items, atlas) {
  const missing = items.map((item) => item.item_id).filter((id) => !atlas.byId.has(id));
  if (missing.length) atlas.add(await get(withQuery("/dashboard/points", { item_id: missing })));
}

const back = () => h("a.back", { href: "#map" }, "← All clusters");
const headings = (left, right) => h("h2.headings", h("span", left), h("span", right));

function itemRow(item, atlas, figure) {
  const point = atlas.byId.get(item.item_id);
  return row(itemAddress(item), point?.island, itemName(item), figure(point));
}

const row = (href, island, name, figure, detail) =>
  h(
    "li",
    h(
      "a",
      { href },
      h("span.swatch", island && { style: `--hue: ${island.hue}` }),
      h("span.grows", h("span.name", name), detail && h("small.muted", detail)),
      h("span.muted.number", figure),
    ),
  );
