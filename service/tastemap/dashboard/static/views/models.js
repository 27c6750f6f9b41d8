// Model versions, the fits that make them, and a closer look at the active one.
import { curl, get, post } from "../api.js";
import { chart, colour, plain } from "../charts.js";
import { badge, card, emptyState, fill, h, meter, pageHead, table, tile } from "../dom.js";
import { failureNote, fitsTable, progressNote, scheduleNote } from "../fits.js";
import { clusterName, count, counted, decimal, fromNow, moment, percent } from "../format.js";

const POLL_MS = 500;
const IDLE_POLL_MS = 10_000;

/** The stronger of the two simple methods that a fit is scored beside. */
const baseline = (scores) => (scores.recent_ndcg > scores.popular_ndcg ? "recent" : "popular");
const BASELINES = { popular: "Popular items", recent: "Recent bestsellers" };
const ofBaseline = (scores, name) => scores[`${baseline(scores)}_${name}`];

const isOpen = (training) => !training.finished_at;

export async function render({ mount, signal, reload }) {
  const addresses = ["/v1/models", "/v1/trainings", "/v1/clusters", "/dashboard/model"];
  const [{ models }, schedule, { clusters }, details] = await Promise.all(addresses.map(get));
  const active = models.find((model) => model.active);
  const progress = h("div", { role: "status" }),
    fits = h("div");
  const train = h("button.primary", "Train now");
  const lastFinished = ({ trainings }) =>
    trainings.find((training) => !isOpen(training))?.training_id;
  const acting = (address) => () => post(address).then(reload);
  let timer;

  function follow(now) {
    clearTimeout(timer);
    if (signal.aborted) return;
    if (lastFinished(now) !== lastFinished(schedule)) return reload();
    const open = now.trainings.findLast(isOpen);
    train.ariaDisabled = String(Boolean(open));
    fill(progress, open ? progressNote(open) : failureNote(now.trainings[0]));
    if (!fits.contains(document.activeElement)) fill(fits, fitsTable(now.trainings));
    timer = setTimeout(
      () => get("/v1/trainings").then(follow, () => follow(now)),
      open ? POLL_MS : IDLE_POLL_MS,
    );
  }

  train.onclick = async () => {
    if (train.ariaDisabled === "true") return;
    await post("/v1/trainings");
    follow(await get("/v1/trainings"));
  };
  mount(
    pageHead("Models", scheduleNote(schedule), train),
    progress,
    active
      ? tiles(active)
      : emptyState("No model yet", "Once there are ratings, “Train now” fits the first one."),
    active &&
      card(
        "Versions",
        "Scores are on rows that the fit held back. The grey bar is the baseline: " +
          "the better of popular items and recent bestsellers. " +
          (active.scale ?? ""),
        versionsTable(models, acting),
        curl("/v1/models"),
      ),
    active &&
      h(
        "div.columns",
        card(
          "Explained variance",
          "Each dimension’s share of the variance in the ratings.",
          varianceChart(details.explained_variance),
        ),
        card("Cluster sizes", "Items in each cluster, the largest first.", sizesChart(clusters)),
      ),
    h("div.columns", tuningCard(details.tuning), card("Latest fits", null, fits)),
  );
  follow(schedule);
}

function tiles({ scores, ...model }) {
  const beside = (name) =>
    name in scores
      ? `${BASELINES[baseline(scores)]} get ${decimal(ofBaseline(scores, name))}`
      : "Too few users to test";
  return h(
    "div.tiles",
    tile("Serving", `Model ${model.model_id}`, `Fitted ${fromNow(model.created_at)}`),
    tile("NDCG@20", decimal(scores.ndcg), beside("ndcg")),
    tile("Recall@20", decimal(scores.recall), beside("recall")),
    tile(
      "Explained variance",
      percent(model.explained_variance),
      `${counted(model.dimensions, "dimension")}, ${counted(model.clusters, "cluster")}`,
    ),
  );
}

function versionsTable(models, acting) {
  const score = (name) => {
    const best = Math.max(
      ...models.flatMap(({ scores }) => [scores[name] ?? 0, ofBaseline(scores, name) ?? 0]),
    );
    const bar = (value, tone) => h(`div.score.${tone}`, meter(value / best, tone), decimal(value));
    return ({ scores }) =>
      name in scores ? [bar(scores[name], "accent"), bar(ofBaseline(scores, name), "plain")] : "–";
  };
  const activeId = models.find((model) => model.active).model_id;
  const action = ({ model_id, active, pinned }) => {
    if (active)
      return pinned && h("button", { onclick: acting("/v1/models/release") }, "Release the pin");
    const text = model_id < activeId ? "Roll back" : "Activate";
    return h(
      "button",
      {
        "aria-label": `${text}: model ${model_id}`,
        onclick: acting(`/v1/models/${model_id}/activate`),
      },
      text,
    );
  };
  return table(
    "Versions",
    {
      Model: (model) => [
        h("strong", model.model_id),
        model.active && badge("active", "good"),
        model.pinned && badge("pinned", "accent"),
        model.pinned && h("small.muted", "New fits do not replace it."),
        !model.active && model.held_back && h("small.muted.wraps", `Held back. ${model.held_back}`),
      ],
      "NDCG@20": score("ndcg"),
      "Recall@20": score("recall"),
      RMSE: (model) => decimal(model.scores.rmse),
      Fitted: (model) => [
        moment(model.created_at),
        h("small.muted", `on ${counted(model.ratings, "rating")}`),
      ],
      Recipe: (model) => [
        model.recipe,
        h(
          "small.muted",
          `${counted(model.dimensions, "dimension")}, ${counted(model.clusters, "cluster")}`,
        ),
      ],
      "#Action": action,
    },
    models,
  );
}

const varianceChart = (shares) =>
  chart("Explained variance by dimension", () => ({
    data: [
      { type: "bar", x0: 1, y: shares, hovertemplate: "Dimension %{x}: %{y:.2%}<extra></extra>" },
    ],
    layout: { xaxis: { title: { text: "Dimension" } }, yaxis: { tickformat: ".1~%" } },
  }));

function sizesChart(clusters) {
  const sorted = clusters.toSorted((a, b) => b.size - a.size);
  return chart("Cluster sizes", () => ({
    data: [
      {
        type: "bar",
        x0: 1,
        y: sorted.map((cluster) => cluster.size),
        marker: { color: colour("second") },
        hoverinfo: "text",
        hovertext: sorted.map((cluster) =>
          plain(`${clusterName(cluster)}: ${count(cluster.size)}`),
        ),
      },
    ],
    layout: { xaxis: { title: { text: "Cluster, by size" } } },
  }));
}

function tuningCard(figure) {
  if (figure)
    return card(
      "Tuning",
      "Accuracy against speed, from the latest sweep.",
      chart("Tuning", () => figure),
    );
  return card(
    "Tuning",
    null,
    emptyState("No sweep yet", [
      h("code", "tastemap tune"),
      " tries dimensions, clusters and probes on your data. Its plot appears here.",
    ]),
  );
}
