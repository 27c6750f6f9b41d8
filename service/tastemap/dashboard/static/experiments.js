// An experiment's report, and the columns of rates that it shares with the engagement tables.
import { confirmed, once } from "./actions.js";
import { curl, post } from "./api.js";
import { badge, card, h, table } from "./dom.js";
import { count, moment, percent } from "./format.js";
import { beat } from "./pulse.js";

export const METRICS = { ctr: "CTR", cvr: "CVR", conversions: "conversions per shown item" };

const signed = (share) => `${share < 0 ? "−" : "+"}${percent(Math.abs(share))}`;

const withInterval = (rate, trials) => (row) =>
  row[trials]
    ? [
        percent(row[rate], 2),
        h("small.muted", row[`${rate}_interval`].map((end) => percent(end)).join(" – ")),
      ]
    : "–";

export const RATE_COLUMNS = {
  "#Shown": (row) => count(row.impressions),
  "#CTR": withInterval("ctr", "impressions"),
  "#CVR": withInterval("cvr", "clicks"),
};

export function experimentCard(experiment) {
  const { name, state, placement, metric, variants, winner, promoted, experiment_id } = experiment;
  const address = `/v1/experiments/${experiment_id}`;
  const ending = (question, about, verb, body) =>
    once(async () => {
      if (!(await confirmed(question, about, verb))) return;
      await post(`${address}/${verb.toLowerCase()}`, body);
      await beat();
    });
  const promote = ({ name: variant }) => {
    const about = `Everyone gets its settings${state === "running" ? ", and the experiment ends" : ""}.`;
    const onclick = ending(`Promote ${variant}?`, about, "Promote", { variant });
    const selector = variant === winner && !promoted ? "button.primary" : "button";
    return (
      variant !== promoted &&
      h(selector, { "aria-label": `Promote ${variant}`, onclick }, "Promote")
    );
  };
  const stop = ending(`Stop ${name}?`, "Everyone gets the defaults. It cannot be resumed.", "Stop");
  const from = moment(experiment.started_at);
  const span = experiment.ended_at
    ? `from ${from} to ${moment(experiment.ended_at)}`
    : `since ${from}`;
  const ends = variants
    .flatMap((variant) => variant.lift_interval ?? [])
    .filter((end) => end !== null);
  const reach = 1.15 * Math.max(...ends.map(Math.abs), 0.01);
  const lift = ({ lift, lift_interval: range }) =>
    range && [
      lift === null ? "–" : signed(lift),
      h(
        "small.muted",
        `${signed(range[0])} ${range[1] === null ? "or more" : `to ${signed(range[1])}`}`,
      ),
    ];
  return card(
    [`Experiment: ${name}`, badge(state, state === "running" ? "accent" : "plain")],
    `Judged on ${METRICS[metric]}, in ${placement ?? "every placement"}, ${span}.`,
    h(
      `div.note.${winner ? "good" : "plain"}`,
      h("span.grows", experiment.verdict),
      state === "running" && h("button", { onclick: stop }, "Stop the experiment"),
    ),
    table(
      name,
      {
        Variant: (variant) => [
          h("strong.wraps", variant.name),
          variant.name === winner && badge("winner", "good"),
          variant.name === promoted && badge("promoted", "accent"),
          h("small.muted", settingsOf(variant)),
        ],
        "#Users": (variant) => count(variant.users),
        ...RATE_COLUMNS,
        "#Lift": (variant) =>
          variant === variants[0] ? h("span.muted", "control") : (lift(variant) ?? "–"),
        "95% interval": (variant) => interval(variant, reach),
        "#": promote,
      },
      variants,
    ),
    curl(address),
  );
}

const settingsOf = ({ diversity, method, rerank, model_id }) =>
  Object.entries({ diversity, method, rerank, model: model_id })
    .filter(([, value]) => value !== null)
    .map((setting) => setting.join(" "))
    .join(", ") || "the defaults";

/** A bar on a scale from −`reach` to `reach`. */
function interval({ lift, lift_interval }, reach) {
  if (!lift_interval) return h("span.interval");
  const [low, high] = [lift_interval[0], lift_interval[1] ?? reach];
  const place = (value) => 50 + (50 * Math.min(value, reach)) / reach;
  return h(
    `span.interval.${low > 0 ? "good" : high < 0 ? "bad" : "plain"}`,
    h("span.range", { style: `left: ${place(low)}%; right: ${100 - place(high)}%` }),
    lift !== null && h("span.estimate", { style: `left: ${place(lift)}%` }),
  );
}
