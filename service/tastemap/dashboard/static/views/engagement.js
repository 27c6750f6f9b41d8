// What tracked lists earn, day by day, and how the experiments stand.
import { curl, get, withQuery } from "../api.js";
import { chart, colour } from "../charts.js";
import { badge, card, emptyState, h, pageHead, switcher, table, tile } from "../dom.js";
import { experimentCard, RATE_COLUMNS } from "../experiments.js";
import { count, percent } from "../format.js";

const PERIODS = {
  "#engagement?days=7": "7 days",
  "#engagement": "30 days",
  "#engagement?days=365": "A year",
};
const REPORTS = 5;
const DAY_MS = 86_400_000;

export async function render({ mount, query }) {
  const days = Math.min(Number(query.get("days")) || 30, 3650);
  const since = new Date(Date.now() - (days - 1) * DAY_MS).toISOString().slice(0, 10);
  const address = (by) => withQuery("/v1/engagement", { by, since });
  const rowsBy = async (by) => (await get(address(by))).rows;
  const [daily, placements, models, reranker, reports] = await Promise.all([
    ...["day", "placement", "model"].map(rowsBy),
    get("/v1/reranker"),
    latestReports(),
  ]);
  mount(
    pageHead(
      "Engagement",
      "What the lists that you track have earned.",
      switcher(PERIODS, location.hash),
    ),
    ...(daily.length
      ? [
          tiles(daily),
          h(
            "div.columns",
            card(
              "Click-through rate",
              "Clicked over shown items, by day, with its 95% interval.",
              rateChart(daily, "ctr", "impressions", "accent"),
            ),
            card(
              "Conversion rate",
              "Converted over clicked items, by day, with its 95% interval.",
              rateChart(daily, "cvr", "clicks", "second"),
            ),
          ),
          h(
            "div.columns",
            card(
              "By placement",
              null,
              ratesTable("Placement", placements),
              curl(address("placement")),
            ),
            card("By model", null, ratesTable("Model", models), curl(address("model"))),
          ),
        ]
      : [howToTrack()]),
    ...(reports.length
      ? reports.map(experimentCard)
      : [
          card("Experiments", [
            "None yet. ",
            h("code", "POST /v1/experiments"),
            " splits users between variants, and the lift shows here.",
          ]),
        ]),
    card(
      ["Learning from clicks", reranker.active ? badge("on", "good") : badge("off")],
      reranker.message,
    ),
  );
}

async function latestReports() {
  const { experiments } = await get("/v1/experiments");
  const shown = experiments.filter(({ state }, n) => n < REPORTS || state === "running");
  return Promise.all(shown.map(({ experiment_id }) => get(`/v1/experiments/${experiment_id}`)));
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

function rateChart(daily, rate, trials, tone) {
  const rows = daily.filter((row) => row[trials]),
    x = rows.map((row) => row.key);
  if (!rows.length) return h("p.muted.empty", "No clicks yet.");
  const ends = (side) => rows.map((row) => row[`${rate}_interval`][side]);
  const edge = { x, mode: "lines", line: { width: 0 }, hoverinfo: "skip" };
  const [first, last] = [x[0], x.at(-1)].map(Date.parse);
  return chart(`${rate.toUpperCase()} by day`, () => ({
    data: [
      { ...edge, y: ends(0) },
      { ...edge, y: ends(1), fill: "tonexty", fillcolor: `${colour(tone)}2b` },
      {
        x,
        y: rows.map((row) => row[rate]),
        mode: rows.length > 45 ? "lines" : "lines+markers",
        line: { color: colour(tone) },
        marker: { size: 5 },
        hovertemplate: "%{x}: %{y:.2%}<extra></extra>",
      },
    ],
    layout: {
      showlegend: false,
      xaxis: {
        type: "date",
        tickformat: "%b %-d",
        range: [first - DAY_MS / 2, last + DAY_MS / 2].map((ms) => new Date(ms).toISOString()),
        dtick: Math.ceil((last - first + 1) / DAY_MS / 5) * DAY_MS,
        tick0: x[0],
      },
      yaxis: { tickformat: ".2~%", rangemode: "tozero" },
    },
  }));
}

const ratesTable = (name, rows) =>
  table(
    `By ${name}`,
    { [name]: (row) => h("span.name", row.key ?? "none"), ...RATE_COLUMNS },
    rows,
  );
