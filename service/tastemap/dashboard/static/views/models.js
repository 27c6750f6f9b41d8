// Model versions, the fits that make them, and a closer look at the active one.
import { once } from "../actions.js";
import { curl, get, post } from "../api.js";
import { barChart, scatterChart } from "../charts.js";
import { bars, card, emptyState, h, pageHead, tile } from "../dom.js";
import { fitNote, fitsTable, scheduleNote } from "../fits.js";
import { axisPercent, count, counted, decimal, fromNow, percent } from "../format.js";
import { beat, live, openFit, status } from "../pulse.js";
import { baseline, BASELINES, ofBaseline, pinNote, sizes, versionsTable } from "../versions.js";

const SPLITS = ["a random fifth of their rows", "their latest rows", "what they did after one day"];
// Each task's name, the start of the model's score, and the baselines that it is held against.
const TASKS = [
  ["New items", "", ["recent", "popular"]],
  ["Next basket", "next_basket_", ["most_bought"]],
  ["Bought together", "together_", ["same_order"]],
];
const LISTS = { new: "New items", again: "Next basket" };

export async function render({ mount, signal }) {
  const fits = (now) => [now.schedule, now.offline];
  mount(
    await Promise.all([
      live(signal, fits, head),
      live(signal, (now) => [now.versions.models, now.model_id], activeModel),
      live(signal, fits, () => card("Latest fits", null, fitsTable(status.schedule.trainings))),
    ]),
  );
}

function head() {
  const onclick = once(() => post("/v1/trainings").then(() => beat()));
  const train = h("button.primary", { onclick, "aria-disabled": openFit() && "true" }, "Train now");
  return [pageHead("Models", scheduleNote(status.schedule), train), fitNote()];
}

async function activeModel() {
  const addresses = ["/v1/models", "/dashboard/model", "/dashboard/signals"];
  const [{ models }, details, signals] = await Promise.all(addresses.map((each) => get(each)));
  const active = models.find((model) => model.active);
  if (!active)
    return emptyState("No model yet", "The first is fitted once there are ratings or orders.");
  return [
    pinNote(active),
    tiles(active),
    h("div.columns.even", baselinesCard(active.scores), signalsCard(signals)),
    card(
      "Versions",
      "The grey bar is the better of the most popular items and recent bestsellers.",
      versionsTable(models, active),
      curl("/v1/models"),
    ),
    h("div.columns.even", varianceCard(details.explained_variance), sizesCard(details.clusters)),
    tuningCard(details.trials),
  ];
}

function tiles({ scores, ...model }) {
  const beside = (name) =>
    name in scores
      ? `${BASELINES[baseline(scores)]}: ${decimal(ofBaseline(scores, name))}`
      : "Too few users to test";
  return h(
    "div.tiles",
    tile("Serving", `Model ${model.model_id}`, `Fitted ${fromNow(model.created_at)}`),
    tile("NDCG@20", decimal(scores.ndcg), beside("ndcg")),
    tile("Recall@20", decimal(scores.recall), beside("recall")),
    tile("Explained variance", percent(model.explained_variance), sizes(model)),
  );
}

function baselinesCard(scores) {
  const tasks = TASKS.filter(([, start]) => `${start}ndcg` in scores).map(
    ([name, start, others]) => {
      const rows = [
        { label: "Tastemap", value: scores[`${start}ndcg`], tone: "accent" },
        ...others.map((each) => ({
          label: BASELINES[each],
          value: scores[`${each}_ndcg`],
          tone: "plain",
        })),
      ];
      return [
        h("h3", name),
        bars(
          rows.filter((row) => row.value !== undefined),
          decimal,
        ),
      ];
    },
  );
  const held = SPLITS[scores.split ?? 0];
  const about = `NDCG@20 for ${counted(scores.users, "user")}, on ${held}, which the fit held out.`;
  return tasks.length > 0 && card("Beside the baselines", about, tasks);
}

function signalsCard(signals) {
  const lists = Object.entries(signals).map(([list, families]) => {
    const rows = Object.entries(families)
      .map(([label, value]) => ({ label, value, tone: "second" }))
      .filter(({ value }) => value >= 0.005)
      .sort((a, b) => b.value - a.value);
    return rows.length > 0 && [h("h3", LISTS[list]), bars(rows, (share) => percent(share, 0))];
  });
  const about = "How much of a top ten changes without each signal, for a sample of users.";
  return lists.some(Boolean) && card("What the model leans on", about, lists);
}

const numbered = (values) => values.map((_, n) => n + 1);

const varianceCard = (shares) =>
  shares.length > 0 &&
  card(
    "Explained variance",
    "Each dimension’s share of the variance in the data.",
    barChart("Explained variance by dimension", {
      names: numbered(shares),
      series: [{ tone: "accent", values: shares }],
      format: axisPercent,
      describe: (n) => `Dimension ${n + 1}: ${percent(shares[n], 2)}`,
    }),
  );

function sizesCard(clusters) {
  const sorted = clusters.toSorted((a, b) => b[1] - a[1]);
  return card(
    "Cluster sizes",
    "Items in each cluster, the largest first.",
    barChart("Cluster sizes", {
      names: numbered(sorted),
      series: [{ tone: "second", values: sorted.map(([, size]) => size) }],
      format: count,
      leastStep: 1,
      describe: (n) => `${sorted[n][0]}: ${count(sorted[n][1])}`,
    }),
  );
}

function tuningCard(trials) {
  const points = trials.map((trial) => ({
    x: trial.similar_ms + trial.recommend_ms,
    y: trial.accuracy,
    tone: trial.recommended ? "third" : trial.best_trade_off ? "accent" : "plain",
    text: `${sizes(trial)}, ${counted(trial.probes, "probe")}: NDCG ${decimal(trial.ndcg)}`,
  }));
  const legend = Object.entries({
    Recommended: "third",
    "Best trade-offs": "accent",
    Others: "plain",
  });
  const formatX = (ms) => `${count(ms)} ms`;
  return (
    trials.length > 0 &&
    card(
      "Tuning",
      "From the latest sweep: accuracy as a share of the best, against the time of two lists.",
      scatterChart("Tuning", { points, legend, formatX, formatY: axisPercent }),
    )
  );
}
