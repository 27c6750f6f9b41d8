// What is stored, and a way to add to it.
import { get } from "../api.js";
import { card, fill, h, meter, pageHead, tile } from "../dom.js";
import { count, counted, percent } from "../format.js";
import { uploadCard } from "../upload.js";

export async function render({ mount, status }) {
  const data = await get("/dashboard/data"),
    overview = h("div.stack");
  const show = (now) =>
    fill(
      overview,
      (now.ratings > 0 || now.items > 0 || now.interactions > 0) && tiles(now),
      now.ratings > 0 && spreads(now),
    );
  const about = data.ratings + data.interactions
    ? "What the next fit will learn from."
    : "Start here: import a file of ratings or orders, then train a model.";
  show(data);
  mount(
    pageHead("Data", about),
    overview,
    uploadCard(data.upload_bytes, status, () => get("/dashboard/data").then(show)),
  );
}

function tiles(data) {
  const { ratings, interactions, users, items, hidden_items, estimated } = data;
  const density = ratings && items ? ratings / (users * (items + hidden_items)) : null;
  return h(
    "div.tiles",
    tile(
      "Ratings",
      estimated ? `≈ ${count(Number(ratings.toPrecision(2)))}` : count(ratings),
      estimated ? "Estimated from a sample of users" : "Counted exactly",
    ),
    interactions > 0 &&
      tile(
        "Interactions",
        `${data.more_interactions ? "Over " : ""}${count(interactions)}`,
        "Views, carts, orders and returns",
      ),
    tile(
      "Users",
      count(users),
      ratings > 0 && `${counted(Math.round(ratings / users), "rating")} each, on average`,
    ),
    tile("Items", count(items), hidden_items ? `And ${count(hidden_items)} hidden` : "None hidden"),
    ratings > 0 &&
      tile("Density", percent(density, density < 0.01 ? 3 : 1), "Of all pairs of user and item"),
  );
}

function spreads({ values, per_user, per_item, sampled_users }) {
  const basis = sampled_users
    ? `In a random sample of ${counted(sampled_users, "user")}.`
    : "Of everything stored.";
  return h(
    "div.columns.even",
    histogram("Ratings, by value", basis, values, "accent"),
    histogram("Users, by their number of ratings", basis, per_user, "second"),
    per_item.length > 0 &&
      histogram(
        "Items, by their number of ratings",
        "At the time of the active model’s fit.",
        per_item,
        "third",
      ),
  );
}

function histogram(title, about, bars, tone) {
  const tallest = Math.max(...bars.map((bar) => bar.share));
  const row = ({ label, share }) => [
    h("dt.number", label),
    h("dd", meter(share / tallest, tone), h("span.muted.number", percent(share))),
  ];
  return card(title, about, h("dl.histogram", bars.map(row)));
}
