// What is stored, a way to add to it, and a way to take that back.
import { confirmed, once, toast } from "../actions.js";
import { get, post } from "../api.js";
import { barChart, TONES } from "../charts.js";
import { bars, card, h, pageHead, tile } from "../dom.js";
import { count, counted, dateFormat, day, fromNow, moment, percent } from "../format.js";
import { beat, live } from "../pulse.js";
import { session } from "../session.js";
import { uploadCard } from "../upload.js";

const month = dateFormat({ month: "short", year: "numeric" });
const PERIODS = { day, week: day, month, year: dateFormat({ year: "numeric" }) };
const inFull = dateFormat({ dateStyle: "medium" });

export async function render({ mount, signal }) {
  const overview = await live(
    signal,
    (now) => now.versions,
    async () => {
      const [data, activity] = await Promise.all([
        get("/dashboard/data"),
        get("/dashboard/activity"),
      ]);
      signal.throwIfAborted();
      session.uploadCard ??= uploadCard(data.upload_bytes);
      return [
        (data.items > 0 || data.users > 0) && tiles(data, activity),
        data.scale && card("How the values were read", "By the active model.", h("p", data.scale)),
        activity.periods.length > 0 && activityCard(activity),
        h("div.columns.even", spreads(data)),
        data.imports.length > 0 && importsCard(data.imports),
      ];
    },
  );
  mount(pageHead("Data", "What the next fit will learn from."), session.uploadCard, overview);
}

const roughly = (number, estimated) =>
  estimated ? `≈ ${count(Number(number.toPrecision(2)))}` : count(number);
const basis = (estimated) => (estimated ? "Estimated from a sample of people" : "Counted exactly");

function tiles({ ratings, users, items, hidden_items, estimated }, activity) {
  const interactions = activity.types.reduce((sum, { total }) => sum + total, 0);
  const density = ratings / (users * (items + hidden_items));
  return h(
    "div.tiles",
    (ratings > 0 || !interactions) &&
      tile("Ratings", roughly(ratings, estimated), basis(estimated)),
    interactions > 0 &&
      tile("Interactions", roughly(interactions, activity.estimated), basis(activity.estimated)),
    tile(
      "Users",
      count(users),
      interactions
        ? "Besides guests and visitors"
        : ratings > 0 && `${counted(Math.round(ratings / users), "rating")} each, on average`,
    ),
    tile("Items", count(items), hidden_items ? `And ${count(hidden_items)} hidden` : "None hidden"),
    ratings > 0 &&
      !interactions &&
      tile("Density", percent(density, density < 0.01 ? 3 : 1), "Of all pairs of user and item"),
  );
}

function activityCard({ unit, periods, types, undated, estimated }) {
  const series = types.map(({ type, total, counts }, n) => ({
    name: `${type}: ${roughly(total, estimated)}`,
    tone: TONES[n],
    values: counts,
  }));
  const describe = (n) => [
    h("strong", unit === "week" ? `Week of ${inFull(periods[n])}` : PERIODS[unit](periods[n])),
    types.map(({ type, counts }) => h("small", `${type}: ${roughly(counts[n], estimated)}`)),
  ];
  const span = `By ${unit}, in UTC, from ${inFull(periods[0])}.`;
  const names = periods.map(PERIODS[unit]);
  return card(
    "Interactions over time",
    undated ? `${span} Not drawn: ${counted(undated, "row")} with no time.` : span,
    barChart("Interactions by type", { names, series, describe, format: count, leastStep: 1 }),
  );
}

function spreads({ values, per_user, per_item, sampled_users }) {
  const about = sampled_users
    ? `In a random sample of ${counted(sampled_users, "user")}.`
    : "Of everything stored.";
  const histogram = (title, about, rows, tone) =>
    rows.length > 0 &&
    card(
      title,
      about,
      bars(
        rows.map(({ label, share }) => ({ label, value: share, tone })),
        percent,
      ),
    );
  return [
    histogram("Ratings, by value", about, values, "accent"),
    histogram("Users, by their number of ratings", about, per_user, "second"),
    histogram("Items, by their number of people", "At the active model’s fit.", per_item, "third"),
  ];
}

function importsCard(imports) {
  const undo = ({ import_id, description }) =>
    once(async () => {
      const about = "What it replaced comes back, and what was written since stays.";
      if (!(await confirmed(`Undo the import of ${description}?`, about, "Undo the import")))
        return;
      toast((await post(`/dashboard/imports/${import_id}/undo`)).message);
      await beat();
    });
  const row = (each, n) =>
    h(
      "li",
      h(
        "span.grows",
        h(
          "span.name",
          each.description.replace(/^./, (first) => first.toUpperCase()),
        ),
        h("small.muted", `${moment(each.imported_at)}, ${fromNow(each.imported_at)}`),
      ),
      n === 0 && h("button", { onclick: undo(each) }, "Undo"),
    );
  return card(
    "Recent imports",
    "They are undone from the latest back.",
    h("ol.items", imports.map(row)),
  );
}
