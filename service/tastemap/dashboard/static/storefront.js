// A page of shelves and a basket, for a visitor or a stored user.
import { once } from "./actions.js";
import { curl, post } from "./api.js";
import { badge, card, fill, h, keepingFocus } from "./dom.js";
import { itemName, withoutYear } from "./format.js";
import { itemRow, itemTile, pictureOf } from "./lists.js";
import { itemSearch } from "./search.js";
import { session } from "./session.js";

const ADDRESS = "/v1/shelves";
const SOURCES = {
  model: "from the model",
  content: "from items’ text",
  popular: "popular items",
  orders: "from orders",
  sittings: "from single sittings",
  similar: "similar items",
};
const sourceBadge = ({ source }) =>
  badge(SOURCES[source], source === "popular" ? "plain" : "accent");

/** Each shelf's request, and its heading. */
function shelvesFor(basket, { you, buysAgain }) {
  const leftOut = basket.size > 0 && { exclude: [...basket.keys()] };
  const shelf = (kind, heading, more) => ({
    heading,
    asked: { kind, limit: 5, fields: ["genres", "attributes"], ...leftOut, ...more },
  });
  return [
    basket.size > 0 &&
      shelf("together", (list) => ["Goes with the basket", sourceBadge(list)], {
        item_id: [...basket.keys()],
        seen: "include",
      }),
    shelf("recommendations", (list) => [`Recommended for ${you}`, sourceBadge(list)], {
      limit: 10,
      explain: true,
    }),
    buysAgain && shelf("recommendations", () => "Buy again", { seen: "only" }),
    shelf("because", (list) => `More like ${withoutYear(list.because)}`),
    shelf("trending", () => "Trending"),
    shelf("newest", () => "New in"),
  ].filter(Boolean);
}

/**
 * `viewer.who(ratings)` gives the request's fields that say whom it is for, and
 * `viewer.controls(item)` what goes on a tile. `viewer.prepare(list)` sees the personal list first.
 */
export function storefront(viewer) {
  const shelves = h("div.stack"),
    inBasket = h("ul.items"),
    glance = h("p.glance", { "aria-hidden": "true" });
  const { offered } = session;
  let turn = Promise.resolve(),
    listed = new Set();

  /** Edits copies of the session's ratings and basket, and keeps them once the service agrees. */
  function change(edit = () => {}) {
    const attempt = turn.then(async () => {
      const next = { ratings: new Map(session.ratings), basket: new Map(session.basket) };
      edit(next);
      const plan = shelvesFor(next.basket, viewer);
      const body = { ...viewer.who(next.ratings), shelves: plan.map(({ asked }) => asked) };
      const lists = (await post(ADDRESS, body)).shelves;
      await viewer.prepare?.(lists[Number(next.basket.size > 0)]);
      if (session.offered !== offered) return; // locked meanwhile
      Object.assign(session, next);
      draw(plan, lists, body);
    });
    turn = attempt.catch(() => {});
    return attempt;
  }

  const basketButton = (item, verb, sign, edit) =>
    h(
      "button.quiet.round",
      {
        "aria-label": `${verb}: ${itemName(item)}`,
        title: verb,
        onclick: once(() => change(({ basket }) => edit(basket))),
      },
      sign,
    );
  const adding = (item) => (basket) => basket.set(item.item_id, item);

  function shelf({ heading, asked }, list) {
    const look = { pictured: list.items.some(pictureOf), because: viewer.because };
    const tiles = list.items.map((item) => {
      const add = basketButton(item, "Add to the basket", "+", adding(item));
      const tile = itemTile(item, look, viewer.controls(item), add);
      tile.classList.toggle("fresh", listed.size > 0 && !listed.has(item.item_id));
      return tile;
    });
    return h(
      `section.shelf${asked.explain ? ".results" : ""}`,
      h("h2", heading(list)),
      h("ol", tiles),
    );
  }

  function draw(plan, lists, body) {
    const filled = plan.map((each, n) => lists[n].items.length > 0 && shelf(each, lists[n]));
    keepingFocus(shelves, () => fill(shelves, filled, curl(ADDRESS, body)));
    listed = new Set(lists.flatMap((list) => list.items.map((item) => item.item_id)));
    const rows = [...session.basket.values()].map((item) =>
      itemRow(
        { ...item, because: null },
        basketButton(item, "Take out", "×", (basket) => basket.delete(item.item_id)),
      ),
    );
    keepingFocus(inBasket, () => fill(inBasket, rows));
    const line = (label, n) => [
      h("span", h("strong", label), lists[n].items.slice(0, 3).map(withoutYear).join(" · ")),
    ];
    const hasBasket = session.basket.size > 0;
    fill(
      glance,
      hasBasket && line("Goes with it", 0),
      viewer.rates && line("Recommended", Number(hasBasket)),
    );
    viewer.onDrawn?.();
  }

  const search = itemSearch("Add an item", (item) => change(({ basket }) => adding(item)(basket)));
  return {
    change,
    // An item in the basket may have been deleted since.
    start: () =>
      change().catch((error) => {
        if (error.status !== 404) throw error;
        return change(({ basket }) => basket.clear());
      }),
    layout: (above, below) =>
      h(
        "div.storefront",
        h(
          "div.stack.side",
          above,
          card("Basket", "See what goes with it.", search, inBasket),
          below,
        ),
        shelves,
        glance,
      ),
  };
}
