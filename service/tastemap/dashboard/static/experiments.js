// An experiment's report, and the columns of rates that it shares with the engagement tables.
import { curl } from "./api.js";
import { badge, card, h, table } from "./dom.js";
import { count, moment, percent } from "./format.js";

const METRICS = { ctr: "CTR", cvr: "CVR", conversions: "conversions per shown item" };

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

export function experimentCard({
  name,
  state,
  placement,
  metric,
  started_at,
  variants,
  winner,
  verdict,
  experiment_id,
}) {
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
    `Judged on ${METRICS[metric]}, in ${placement ?? "every placement"}, since ${moment(started_at)}.`,
    h(`p.note.${winner ? "good" : "plain"}`, verdict),
    table(
      name,
      {
        Variant: (variant) => [
          h("strong", variant.name),
          variant.name === winner && badge("winner", "good"),
        ],
        "#Users": (variant) => count(variant.users),
        ...RATE_COLUMNS,
        "#Lift": (variant) =>
          variant === variants[0] ? h("span.muted", "control") : (lift(variant) ?? "–"),
        "95% interval, around no change": (variant) => interval(variant, reach),
      },
      variants,
    ),
    curl(`/v1/experiments/${experiment_id}`),
  );
}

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
