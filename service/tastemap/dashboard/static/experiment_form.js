// Starts an experiment: today's settings against one variant or more.
import { form, toast } from "./actions.js";
import { get, post } from "./api.js";
import { field, h, select, valuesIn } from "./dom.js";
import { METRICS } from "./experiments.js";
import { beat } from "./pulse.js";

const SAME = { "": "As now" };

export async function experimentForm() {
  const { models } = await get("/v1/models");
  const others = models.map(({ model_id }) => [model_id, `Model ${model_id}`]);
  const variant = (name) =>
    h(
      "div.fields",
      field("Variant", h("input", { name: "name", value: name, required: true })),
      field(
        "Diversity, 0 to 1",
        h("input", {
          name: "diversity",
          type: "number",
          min: 0,
          max: 1,
          step: "any",
          placeholder: SAME[""],
        }),
      ),
      field("Model", select({ ...SAME, ...Object.fromEntries(others) }, { name: "model_id" })),
      field(
        "Method",
        select(
          { ...SAME, auto: "The model", neighbours: "Textbook neighbours" },
          { name: "method" },
        ),
      ),
      field(
        "Learning from clicks",
        select({ ...SAME, true: "On", false: "Off" }, { name: "rerank" }),
      ),
    );
  const variants = h("div.stack", variant("B"));
  const plan = h(
    "div.fields",
    field("Name", h("input", { name: "name", required: true })),
    field("Placement", h("input", { name: "placement", placeholder: "Everywhere" })),
    field("Judged on", select(METRICS, { name: "metric" })),
  );
  const add = () => variants.append(variant(String.fromCharCode(66 + variants.children.length)));

  async function start() {
    const settings = [...variants.children].map(valuesIn).map(({ rerank, ...rest }) => ({
      ...rest,
      ...(rerank && { rerank: rerank === "true" }),
    }));
    if (settings.some((each) => Object.keys(each).length < 2))
      throw new Error("Each variant must change at least one setting.");
    await post("/v1/experiments", {
      ...valuesIn(plan),
      variants: [{ name: "control" }, ...settings],
    });
    details.open = false;
    fields.reset();
    toast("The experiment has started.");
    await beat();
  }

  const fields = form(
    start,
    [
      h(
        "p.muted",
        "People who get tracked lists are split evenly. The control keeps today’s settings.",
      ),
      plan,
      variants,
    ],
    h("button.primary", "Start"),
    h("button", { type: "button", onclick: add }, "Add a variant"),
  );
  const details = h("details.card", h("summary", "Start an experiment"), fields);
  return details;
}
