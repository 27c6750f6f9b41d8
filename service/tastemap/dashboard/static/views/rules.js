// Pins, boosts, burials and blocks: make one, see it on a real list first, and end it.
import { confirmed, form, once, reveal, toast } from "../actions.js";
import { curl, get, post, remove } from "../api.js";
import { badge, card, field, fill, h, pageHead, select, table } from "../dom.js";
import { count, counted, itemName, moment } from "../format.js";
import { itemRow, movedBadge } from "../lists.js";
import { beat, live, status } from "../pulse.js";
import { ACTIONS, ruleFields, TESTS } from "../rule_form.js";
import { itemSearch } from "../search.js";

const LISTS = {
  popular: "Popular items",
  recommendations: "A user’s recommendations",
  similar: "Items like one",
  together: "What goes with one",
  trending: "Trending",
  newest: "Newest",
};
const STATES = { "in force": "good", waiting: "accent", ended: "plain" };

export async function render({ mount, signal }) {
  const states = (now) => [now.versions.models, now.now.slice(0, 16)]; // dates pass, too
  const [attributes, rules] = await Promise.all([
    get("/dashboard/attributes"),
    live(signal, states, rulesCard),
  ]);
  const editor = h("section.card");
  const startOver = () => fill(editor, h("h2", "New rule"), ruleEditor(attributes, startOver));
  startOver();
  mount(
    pageHead("Rules", "Pin, boost, bury or block items, on one placement or everywhere."),
    editor,
    rules,
  );
}

function ruleEditor(attributes, onCreated) {
  const fields = ruleFields(attributes),
    list = listChooser(),
    preview = h("div.preview", { role: "status" });

  async function submit(step) {
    const rule = fields.read();
    if (step === "create") {
      await post("/v1/rules", rule);
      toast(`Created “${rule.name}”.`);
      onCreated();
      return beat();
    }
    const page = list.page(rule.placement);
    reveal(fill(preview, comparison(await post("/dashboard/rule-preview", { rule, page }))));
  }

  // A preview must not outlive the rule or list that it shows.
  const controls = h("div.stack", { oninput: () => fill(preview) }, fields.element, list.element);
  return [
    form(
      submit,
      controls,
      h("button", { value: "preview" }, "Preview"),
      h("button.primary", { value: "create" }, "Create the rule"),
    ),
    preview,
  ];
}

function listChooser() {
  let item;
  const kind = select(LISTS, { onchange: showWhatApplies }),
    user = h("input", { value: status.example_user });
  const search = itemSearch("Find the item", (found) => {
    item = found;
    search.firstChild.placeholder = itemName(found);
  });
  const [forUser, forItem] = [field("For the user", user), field("For the item", search)];

  function showWhatApplies() {
    forUser.hidden = kind.value !== "recommendations";
    forItem.hidden = !["similar", "together"].includes(kind.value);
  }

  function page(placement) {
    if (!forItem.hidden && !item) throw new Error("Choose the item whose list to show.");
    const shelf = { kind: kind.value, placement, fields: ["genres", "attributes"] };
    if (!forItem.hidden) shelf.item_id = item.item_id;
    return { user_id: (!forUser.hidden && user.value) || null, shelves: [shelf] };
  }

  showWhatApplies();
  return { page, element: h("div.fields", field("Preview on", kind), forUser, forItem) };
}

function comparison({ before, after, matches }) {
  const ids = (list) => list.items.map((item) => item.item_id);
  const column = (title, list, mark) =>
    h(
      "div",
      h("h3", title),
      h(
        "ol.items.ranked",
        list.items.map((item) => itemRow(item, mark(item))),
      ),
    );
  const isSame = JSON.stringify(ids(before)) === JSON.stringify(ids(after));
  return [
    h(
      `p.note.${matches ? "plain" : "bad"}`,
      `It applies to ${counted(matches, "item")}${isSame ? ", and leaves this list as it is" : ""}.`,
    ),
    h(
      "div.columns",
      column(
        "With the rule",
        after,
        (item) => movedBadge(item) || (!ids(before).includes(item.item_id) && badge("new", "good")),
      ),
      column("Now", before, (item) => !ids(after).includes(item.item_id) && badge("leaves", "bad")),
    ),
  ];
}

function stateOf({ starts_at, ends_at }) {
  const now = Date.parse(status.now);
  if (ends_at && Date.parse(ends_at) <= now) return "ended";
  return starts_at && Date.parse(starts_at) > now ? "waiting" : "in force";
}

function itemsOf({ item_ids, filters }) {
  if (item_ids)
    return `${counted(item_ids.length, "item")}: ${item_ids.slice(0, 5).join(", ")}${item_ids[5] ? "…" : ""}`;
  const text = (value) =>
    value?.constructor === Object ? JSON.stringify(value) : [value].flat().join(" or ");
  return Object.entries(filters)
    .map(([filter, value]) => {
      const named = { genre: "attr.genre", exclude_genre: "not.genre" }[filter] ?? filter;
      const [, test, name] = named.match(/^(attr|not|min|max)\.(.*)/) ?? [];
      return `${test ? `${name} ${TESTS[test]}` : filter} ${text(value)}`;
    })
    .join(", ");
}

/** One that is in force keeps its record. Any other has no effect to end, and is deleted. */
function endButton(rule) {
  const address = `/v1/rules/${rule.rule_id}`,
    verb = stateOf(rule) === "in force" ? "End" : "Delete";
  const about = verb === "End" ? "It stops holding at once." : "It is not in force.";
  const onclick = once(async () => {
    if (!(await confirmed(`${verb} “${rule.name}”?`, about, verb))) return;
    await (verb === "End" ? post(address, { ends_at: status.now }, "PATCH") : remove(address));
    await beat();
  });
  return h("button", { "aria-label": `${verb}: ${rule.name}`, onclick }, verb);
}

async function rulesCard() {
  const { rules } = await get("/v1/rules");
  if (!rules.length) return card("Rules", "None yet.");
  const rank = (rule) => Object.keys(STATES).indexOf(stateOf(rule));
  const columns = {
    Rule: (rule) => [h("strong.wraps", rule.name), badge(stateOf(rule), STATES[stateOf(rule)])],
    Does: ({ action, position, strength }) => [
      ACTIONS[action],
      h(
        "small.muted",
        position ? `at place ${position}` : strength && `strength ${count(strength)}`,
      ),
    ],
    To: (rule) => h("span.wraps", itemsOf(rule)),
    Where: (rule) => h("span.wraps", rule.placement ?? "Everywhere"),
    When: ({ starts_at, ends_at }) => [
      starts_at && h("small", `From ${moment(starts_at)}`),
      ends_at && h("small", `Until ${moment(ends_at)}`),
      !starts_at && !ends_at && "Always",
    ],
    "#": endButton,
  };
  const sorted = rules.toReversed().sort((a, b) => rank(a) - rank(b));
  return card(
    counted(rules.length, "rule"),
    null,
    table("Rules", columns, sorted),
    curl("/v1/rules"),
  );
}
