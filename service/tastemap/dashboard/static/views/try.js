// A visitor's ratings, which live in this page alone, and the list that they bring.
import { curl, latestOnly, post } from "../api.js";
import { card, fill, h } from "../dom.js";
import { itemName } from "../format.js";
import { itemRow, sourceBadge, tryHead } from "../lists.js";
import { itemSearch } from "../search.js";

const ADDRESS = "/v1/recommendations?explain=true&fields=genres";

export async function render({ mount, status }) {
  const ratings = new Map(),
    steps = ratingSteps(status.scale);
  const own = h("ul.items"),
    ownRows = new Map(),
    results = h("section.card.results");
  const recommend = latestOnly(post);
  let listed = new Set();

  function stars(item, onRated) {
    const buttons = steps.map((value, n) => {
      const label =
        steps.length > 1 ? `Rate ${itemName(item)} ${n + 1} of 5` : `Like ${itemName(item)}`;
      const onclick = async () => {
        if (ratings.get(item.item_id) === value) ratings.delete(item.item_id);
        else ratings.set(item.item_id, value);
        await onRated();
      };
      const pressed = String(ratings.get(item.item_id) === value);
      return h(
        "button",
        { "aria-label": label, "aria-pressed": pressed, onclick },
        steps.length > 1 ? "★" : "♥",
      );
    });
    return h("span.stars", buttons);
  }

  /** Puts an item among the visitor's own, or redraws it there. */
  function offer(item) {
    const old = ownRows.get(item.item_id);
    const row = itemRow(
      { ...item, because: null },
      stars(item, () => rated(item)),
    );
    ownRows.set(item.item_id, row);
    if (old) keepingFocus(own, () => old.replaceWith(row));
    else own.prepend(row);
    return row;
  }

  async function rated(item) {
    offer(item);
    await update();
  }

  async function update() {
    const body = {
      ratings: [...ratings].map(([item_id, rating]) =>
        rating === null ? { item_id } : { item_id, rating },
      ),
    };
    const list = await recommend(ADDRESS, body);
    const rows = list.items.map((item) => {
      const row = itemRow(
        item,
        stars(item, () => rated(item)),
      );
      row.classList.toggle("fresh", listed.size > 0 && !listed.has(item.item_id));
      return row;
    });
    listed = new Set(list.items.map((item) => item.item_id));
    const about = ratings.size
      ? "The list follows every rating."
      : "Until you rate something, you get what everyone likes.";
    keepingFocus(results, () =>
      fill(
        results,
        h("h2", "Recommended for you", sourceBadge(list)),
        h("p.muted.about", about),
        h("ol.items", rows),
        curl(ADDRESS, body),
      ),
    );
  }

  const [starters] = await Promise.all([post(ADDRESS, { diversity: 0.8 }), update()]);
  starters.items.toReversed().forEach(offer);
  const search = itemSearch("Find a title to rate", (item) =>
    offer(item).querySelector("button:last-child").focus(),
  );
  mount(
    tryHead("try", "Rate a few titles and watch the list change. Nothing is stored."),
    h(
      "div.columns",
      card("Your ratings", "Press a rating again to take it back.", search, own),
      results,
    ),
  );
}

/** The rating behind each star. Where no rating has a value, there is one step: "liked". */
function ratingSteps(scale) {
  const [low, high] = scale ?? [null, null];
  if (low === high) return [high];
  const first = low >= 0 && low <= high / 5 ? high / 5 : low; // so that 0.5 to 5 gives whole stars
  return [0, 1, 2, 3, 4].map((n) => first + ((high - first) * n) / 4);
}

/** After `redraw`, the keyboard is on the button in the same place. */
function keepingFocus(container, redraw) {
  const buttons = () => [...container.querySelectorAll("button")];
  const place = buttons().indexOf(document.activeElement);
  redraw();
  buttons()[place]?.focus({ preventScroll: true });
}
