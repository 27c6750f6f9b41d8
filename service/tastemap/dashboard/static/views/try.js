// A visitor's ratings, which live in this page alone, and the shelves that they bring.
import { once } from "../actions.js";
import { post } from "../api.js";
import { card, fill, h, keepingFocus } from "../dom.js";
import { itemName } from "../format.js";
import { itemRow, tryHead } from "../lists.js";
import { status } from "../pulse.js";
import { itemSearch } from "../search.js";
import { session } from "../session.js";
import { storefront } from "../storefront.js";

const STARTERS = "/v1/recommendations?diversity=0.8&limit=6&fields=genres,attributes";

export async function render({ mount }) {
  const steps = ratingSteps(status.scale),
    own = h("ul.items.own");
  const page = storefront({
    you: "you",
    because: "Because you liked",
    who: (ratings) => ({ ratings: [...ratings].map(([item_id, rating]) => ({ item_id, rating })) }),
    rates: true,
    controls: stars,
    onDrawn: drawOwn,
  });

  function stars(item) {
    const { item_id } = item;
    const buttons = steps.map((value, n) => {
      const label =
        steps.length > 1 ? `Rate ${itemName(item)} ${n + 1} of 5` : `Like ${itemName(item)}`;
      const onclick = once(async () => {
        await page.change(({ ratings }) =>
          ratings.get(item_id) === value ? ratings.delete(item_id) : ratings.set(item_id, value),
        );
        if (session.ratings.has(item_id) && !session.offered.has(item_id)) offer(item);
      });
      const pressed = String(session.ratings.get(item_id) === value);
      return h(
        "button",
        { "aria-label": label, "aria-pressed": pressed, onclick },
        steps.length > 1 ? "★" : "♥",
      );
    });
    return h("span.stars", buttons);
  }

  function drawOwn() {
    const rows = [...session.offered.values()].reverse().map((item) => itemRow(item, stars(item)));
    keepingFocus(own, () => fill(own, rows));
  }

  /** Puts an item first among the visitor's own. */
  function offer(item) {
    session.offered.delete(item.item_id);
    session.offered.set(item.item_id, { ...item, because: null });
    drawOwn();
    own.scrollTop = 0;
  }

  const [starters] = await Promise.all([!session.offered.size && post(STARTERS), page.start()]);
  starters.items?.toReversed().forEach(offer);
  const search = itemSearch("Find a title to rate", (item) => {
    offer(item);
    own.querySelector("button:last-child").focus();
  });
  mount(
    tryHead("try", "Rate a few titles and watch the shelves change. Nothing is stored."),
    page.layout(card("Your ratings", "Press a rating again to take it back.", search, own)),
  );
}

/** The rating behind each star. Where no rating has a value, there is one step: "liked". */
function ratingSteps(scale) {
  const [low, high] = scale ?? [null, null];
  if (low === high) return [high];
  const first = low >= 0 && low <= high / 5 ? high / 5 : low; // so that 0.5 to 5 gives whole stars
  return [0, 1, 2, 3, 4].map((n) => first + ((high - first) * n) / 4);
}
