// One stored user: their shelves with predictions, what they rated and did, and people like them.
import { go } from "../actions.js";
import { curl, get, path, withQuery } from "../api.js";
import { card, emptyState, h, meter } from "../dom.js";
import { count, decimal } from "../format.js";
import { itemRow, tryHead } from "../lists.js";
import { status } from "../pulse.js";
import { storefront } from "../storefront.js";

const link = (id) => withQuery("#user", { id });

export async function render({ mount, query }) {
  const id = query.get("id") ?? status.example_user ?? "";
  const input = h("input", {
    value: id,
    required: true,
    maxlength: 256,
    "aria-label": "User id",
    placeholder: "User id",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    go(link(input.value));
  };
  const hadFocus = document.activeElement.matches(".lookup input");
  mount(
    tryHead("user", "What the service knows of one user, and what it would show them."),
    h("form.lookup", { onsubmit }, input, h("button.primary", "Look up")),
    await userPage(id),
  );
  scrollTo(0, 0);
  if (hadFocus) input.focus();
}

async function userPage(id) {
  const nobody = emptyState(
    "Nothing is stored under this id",
    "Such a user gets popular items until their first rating or interaction.",
  );
  if (["", ".", ".."].includes(id)) return nobody; // not ids, and a browser would read them as folders
  const user = path`/v1/users/${id}`;
  const addresses = [
    `${user}/ratings?limit=10`,
    `${user}/interactions?limit=10`,
    `${user}/similar`,
  ];
  const [ratings, interactions] = await Promise.all(addresses.slice(0, 2).map((each) => get(each)));
  if (!ratings.total && !interactions.total) return nobody;

  let predicted = new Map();
  const page = storefront({
    you: "them",
    because: interactions.total ? "Because of" : "Because they liked",
    buysAgain: interactions.total > 0,
    who: () => ({ user_id: id }),
    async prepare({ items }) {
      if (!status.scale || !items.length) return;
      const asked = withQuery(`${user}/predictions`, {
        item_id: items.map((item) => item.item_id),
      });
      predicted = new Map(
        (await get(asked)).items.map((row) => [row.item_id, row.predicted_rating]),
      );
    },
    controls: ({ item_id }) =>
      predicted.has(item_id) &&
      h("small.muted", "Would rate ", h("strong.number", decimal(predicted.get(item_id), 1))),
  });
  const [similar] = await Promise.all([get(addresses[2]), page.start()]);
  return page.layout(null, [
    latest("Their ratings", ratings, addresses[0], ({ rating }) =>
      rating === null ? h("span.muted", "seen") : h("strong.number", count(rating)),
    ),
    latest("What they did", interactions, addresses[1], ({ type, quantity }) =>
      h("span.muted.number", quantity === 1 ? type : `${type} × ${count(quantity)}`),
    ),
    similar.users.length > 0 &&
      card(
        "Similar users",
        "By the direction of their taste.",
        h("ol.items", similar.users.map(person)),
        curl(addresses[2]),
      ),
  ]);
}

const person = ({ user_id, score }) =>
  h(
    "li",
    h("a.grows.name", { href: link(user_id) }, user_id),
    meter(score),
    h("span.muted.number", decimal(score, 2)),
  );

function latest(title, { items, total }, address, aside) {
  const rows = items.map((item) => itemRow(item, aside(item)));
  const about = `The latest ${rows.length} of ${count(total)}.`;
  return total > 0 && card(title, about, h("ul.items", rows), curl(address));
}
