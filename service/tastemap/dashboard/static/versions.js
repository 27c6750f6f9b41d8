// The models that are kept, with their scores, and the buttons that change which one serves.
import { once } from "./actions.js";
import { post } from "./api.js";
import { badge, h, meter, table } from "./dom.js";
import { counted, decimal, moment } from "./format.js";
import { beat } from "./pulse.js";

export const BASELINES = {
  popular: "Most popular",
  recent: "Recent bestsellers",
  most_bought: "Their own most bought",
  same_order: "Same-order counts",
};

/** The stronger of the two simple methods that new items are scored beside. */
export const baseline = (scores) =>
  scores.recent_ndcg > scores.popular_ndcg ? "recent" : "popular";
export const ofBaseline = (scores, name) => scores[`${baseline(scores)}_${name}`];
export const sizes = (model) =>
  `${counted(model.dimensions, "dimension")}, ${counted(model.clusters, "cluster")}`;

const posting = (address) => once(() => post(address).then(() => beat()));

export const pinNote = ({ model_id, pinned }) =>
  pinned &&
  h(
    "div.note",
    h("span.grows", h("strong", `Model ${model_id} is pinned. `), "New fits do not replace it."),
    h("button", { onclick: posting("/v1/models/release") }, "Release the pin"),
  );

/** The active one first. */
export function versionsTable(models, active) {
  const score = (name) => {
    const best = Math.max(
      ...models.flatMap(({ scores }) => [scores[name] ?? 0, ofBaseline(scores, name) ?? 0]),
    );
    const bar = (value, tone) => h(`div.score.${tone}`, meter(value / best, tone), decimal(value));
    return ({ scores }) =>
      name in scores ? [bar(scores[name], "accent"), bar(ofBaseline(scores, name), "plain")] : "–";
  };
  const action = ({ model_id }) => {
    const text = model_id < active.model_id ? "Roll back" : "Activate",
      onclick = posting(`/v1/models/${model_id}/activate`);
    return (
      model_id !== active.model_id &&
      h("button", { "aria-label": `${text}: model ${model_id}`, onclick }, text)
    );
  };
  const hasErrors = models.some((model) => "rmse" in model.scores);
  return table(
    "Versions",
    {
      Model: (model) => [
        h("strong", `Model ${model.model_id}`),
        model.active && badge("active", "good"),
        model.pinned && badge("pinned", "accent"),
        !model.active && model.held_back && h("small.muted.wraps", `Held back. ${model.held_back}`),
      ],
      "NDCG@20": score("ndcg"),
      "Recall@20": score("recall"),
      ...(hasErrors && { RMSE: (model) => decimal(model.scores.rmse) }),
      Fitted: (model) => [
        moment(model.created_at),
        h("small.muted", `on ${counted(model.ratings, "row")}`),
      ],
      Recipe: (model) => [model.recipe, h("small.muted", sizes(model))],
      "#": action,
    },
    [active, ...models.filter((model) => model !== active)],
  );
}
