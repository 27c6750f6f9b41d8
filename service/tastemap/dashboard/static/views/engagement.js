// What tracked lists earn, day by day, and how the experiments stand.
import { curl, get, withQuery } from "../api.js";
import { lineChart } from "../charts.js";
import { badge, card, emptyState, h, pageHead, switcher, table, tile } from "../dom.js";
import { experimentForm } from "../experiment_form.js";
import { experimentCard, RATE_COLUMNS } from "../experiments.js";
import { axisPercent, count, day, percent } from "../format.js";
import { live, status } from "../pulse.js";

const PERIODS = {
  "#engagement?days=7": "7 days",
  "#engagement": "30 days",
  "#engagement?days=365": "A year",
};
const REPORTS = 5;
const DAY_MS = 86_400_000;

export async function render({ mount, signal, query }) {
  const days = Math.min(Math.max(Math.floor(query.get("days")), 0) || 30, 3650);
  const minute = (now) => now.now.slice(0, 16); // clicks change no version
  const [rates, reports, starter] = await Promise.all([
    live(signal, minute, () => earnings(days)),
    live(signal, (now) => [minute(now), now.versions.models], experiments),
    experimentForm(),
  ]);
  const about = "What the lists that you track have earned.";
  mount(pageHead("Engagement", about, switcher(PERIODS, location.hash)), rates, starter, reports);
}

/** Over the last `days`, as the service's time zone counts them. */
async function earnings(days) {
  const dates = Array.from({ length: days }, (_, n) =>
    new Date(Date.parse(status.today) - (days - 1 - n) * DAY_MS).toISOString().slice(0, 10),
  );
  const address = (by) => withQuery("/v1/engagement", { by, since: dates[0] });
  const rowsBy = async (by) => (await get(address(by))).rows;
  const [daily, placements, models] = await Promise.all(["day", "placement", "model"].map(rowsBy));
  if (!daily.length) return howToTrack();
  const byDate = new Map(daily.map((row) => [row.key, row]));
  const chart = (...rate) => rateChart(dates, byDate, ...rate);
  return [
    tiles(daily),
    h(
      "div.columns",
      card(
        "Click-through rate",
        "Clicked over shown items, by day, with its 95% interval.",
        chart("ctr", "impressions", "accent"),
      ),
      card(
        "Conversion rate",
        "Converted over clicked items, by day, with its 95% interval.",
        chart("cvr", "clicks", "second"),
      ),
      card("By placement", null, ratesTable("Placement", placements), curl(address("placement"))),
      card("By model", null, ratesTable("Model", models), curl(address("model"))),
    ),
  ];
}

async function experiments() {
  const [all, reranker] = await Promise.all([get("/v1/experiments"), get("/v1/reranker")]);
  const shown = all.experiments.filter(({ state }, n) => n < REPORTS || state === "running");
  const reports = await Promise.all(
    shown.map((each) => get(`/v1/experiments/${each.experiment_id}`)),
  );
  const state = reranker.active ? badge("on", "good") : badge("off");
  return [reports.map(experimentCard), card(["Learning from clicks", state], reranker.message)];
}

const howToTrack = () =>
  h(
    "section.card",
    emptyState(
      "No list was tracked in this period",
      [
        "Ask for any list with a ",
        h("code", "placement"),
        ", then send its ",
        h("code", "list_id"),
        " to ",
        h("code", "POST /v1/events"),
        " with each click or conversion.",
      ],
      curl("/v1/popular?placement=home"),
    ),
  );

function tiles(daily) {
  const sum = (name) => daily.reduce((total, row) => total + row[name], 0);
  const rate = (part, whole) => percent(sum(whole) ? sum(part) / sum(whole) : null, 2);
  return h(
    "div.tiles",
    tile("Items shown", count(sum("impressions")), "In tracked lists"),
    tile("CTR", rate("clicks", "impressions"), `${count(sum("clicks"))} clicked`),
    tile("CVR", rate("conversions", "clicks"), `${count(sum("conversions"))} converted`),
    tile("Value", count(Math.round(sum("value") * 100) / 100), "Of all conversions"),
  );
}

function rateChart(dates, byDate, rate, trials, tone) {
  const points = dates.map((date) => {
    const row = byDate.get(date);
    if (!row?.[trials]) return null;
    const [low, high] = row[`${rate}_interval`];
    return { value: row[rate], low, high, text: `${day(date)}: ${percent(row[rate], 2)}` };
  });
  if (!points.some(Boolean)) return h("p.muted.empty", "No clicks yet.");
  const names = dates.map(day);
  return lineChart(`${rate.toUpperCase()} by day`, { names, points, tone, format: axisPercent });
}

const ratesTable = (name, rows) =>
  table(
    `By ${name}`,
    { [name]: (row) => h("span.name.wraps", row.key ?? "none"), ...RATE_COLUMNS },
    rows,
  );
