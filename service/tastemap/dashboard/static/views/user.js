// One stored user: their list with predictions, their ratings, and people like them.
import { curl, get, path, withQuery } from "../api.js";
import { card, emptyState, h, meter } from "../dom.js";
import { count, decimal } from "../format.js";
import { itemRow, sourceBadge, tryHead } from "../lists.js";

const link = (id) => withQuery("#user", { id });

export async function render({ mount, status, query }) {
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
    location.hash = link(input.value);
  };
  const hadFocus = document.activeElement.matches(".lookup *");
  mount(
    tryHead("user", "What the service knows of one user, and what it would show them."),
    h("form.lookup", { onsubmit }, input, h("button.primary", "Look up")),
    await userCards(id, status.scale !== null),
  );
  if (hadFocus) input.focus();
}

async function userCards(id, hasValues) {
  const nobody = emptyState(
    "Nothing is stored under this id",
    "Such a user gets popular items until their first rating or interaction.",
  );
  if (["", ".", ".."].includes(id)) return nobody; // not ids, and a browser would read them as folders
  const user = path`/v1/users/${id}`;
  const addresses = [
    `${user}/ratings?limit=10`,
    `${user}/recommendations?explain=true`,
    `${user}/similar`,
    `${user}/interactions?limit=10`,
  ];
  const [ratings, interactions] = await Promise.all([get(addresses[0]), get(addresses[3])]);
  if (!ratings.total && !interactions.total) return nobody;
  const [list, similar] = await Promise.all(addresses.slice(1, 3).map(get));
  const predicting =
    hasValues &&
    list.items.length > 0 &&
    withQuery(`${user}/predictions`, { item_id: list.items.map((item) => item.item_id) });
  const predictions = predicting ? (await get(predicting)).items : [];

  const figure = (text) => h("strong.number", text);
  const person = ({ user_id, score }) =>
    h(
      "li",
      h("a.grows.name", { href: link(user_id) }, user_id),
      meter(score),
      h("span.muted.number", decimal(score, 2)),
    );
  const latest = (title, page, address, aside) =>
    page.total > 0 &&
    card(
      title,
      `The latest ${page.items.length} of ${count(page.total)}.`,
      h(
        "ul.items",
        page.items.map((item) => itemRow(item, aside(item))),
      ),
      curl(address),
    );
  return h(
    "div.columns.three",
    card(
      ["Their list", sourceBadge(list)],
      predicting
        ? "With the rating they would give each item."
        : "No rating has a value, so none is predicted.",
      h(
        "ol.items",
        list.items.map((item, n) =>
          itemRow(item, predicting && figure(decimal(predictions[n].predicted_rating, 1)), "they"),
        ),
      ),
      curl(addresses[1]),
      predicting && curl(predicting),
    ),
    latest("Their ratings", ratings, addresses[0], ({ rating }) =>
      rating === null ? h("span.muted", "seen") : figure(count(rating)),
    ),
    latest("What they did", interactions, addresses[3], ({ type, quantity }) =>
      h("span.muted", quantity === 1 ? type : `${type} × ${count(quantity)}`),
    ),
    card(
      "Similar users",
      "By the direction of their taste.",
      h("ol.items", similar.users.map(person)),
      curl(addresses[2]),
    ),
  );
}
