// The fields of a new rule: what it does, to which items, where and when.
import { field, fill, h, select, valuesIn } from "./dom.js";
import { itemName } from "./format.js";
import { itemSearch } from "./search.js";

export const ACTIONS = { block: "Block", pin: "Pin", boost: "Boost", bury: "Bury" };
export const TESTS = { attr: "is", not: "is not", min: "is at least", max: "is at most" };

const GENRE = { attr: "genre", not: "exclude_genre" };

/** `read` gives the rule as `POST /v1/rules` takes it. */
export function ruleFields(attributes) {
  const input = (name, more) => h("input", { name, ...more });
  const action = select(ACTIONS, { name: "action", onchange: showWhatApplies }),
    by = select(
      { item_ids: "Chosen items", filters: "Items that match" },
      { onchange: showWhatApplies },
    );
  const position = field("Position", input("position", { type: "number", min: 1, placeholder: 1 }));
  const strength = field("Strength", input("strength", { type: "number", min: 0, step: "any" }));
  const what = h(
    "div.fields",
    field("Name", input("name")),
    field("Action", action),
    position,
    strength,
    field("Applies to", by),
  );
  const when = h(
    "div.fields",
    field("Placement", input("placement", { placeholder: "Everywhere" })),
    field("From", input("starts_at", { type: "datetime-local" })),
    field("Until", input("ends_at", { type: "datetime-local" })),
  );
  const choosers = { item_ids: itemChooser(), filters: filterChooser(attributes) };

  function showWhatApplies() {
    const show = (part, applies) => (part.hidden = part.lastChild.disabled = !applies);
    show(position, action.value === "pin");
    show(strength, ["boost", "bury"].includes(action.value));
    strength.lastChild.placeholder = action.value === "boost" ? "1 halves its place" : "To the end";
    for (const [name, { element }] of Object.entries(choosers)) element.hidden = name !== by.value;
  }

  function read() {
    const rule = { ...valuesIn(what), ...valuesIn(when), [by.value]: choosers[by.value].read() };
    for (const name of ["starts_at", "ends_at"]) rule[name] &&= new Date(rule[name]).toISOString();
    return {
      name: `${ACTIONS[rule.action]} ${choosers[by.value].summary()}`.slice(0, 80),
      ...rule,
    };
  }

  showWhatApplies();
  return {
    read,
    element: h("div.stack", what, choosers.item_ids.element, choosers.filters.element, when),
  };
}

function itemChooser() {
  const chosen = new Map(),
    chips = h("ul.chips");
  const draw = () =>
    fill(
      chips,
      [...chosen].map(([id, name]) => {
        const onclick = () => chosen.delete(id) && draw();
        const label = `Remove ${name}`;
        return h(
          "li",
          name,
          h("button.quiet", { type: "button", "aria-label": label, onclick }, "×"),
        );
      }),
    );
  const search = itemSearch("Find an item by title or id", (item) => {
    chosen.set(item.item_id, itemName(item));
    draw();
  });
  return {
    element: h("div", search, chips),
    summary: () => [...chosen.values()].join(", "),
    read() {
      if (!chosen.size) throw new Error("Choose at least one item.");
      return [...chosen.keys()];
    },
  };
}

function filterChooser(attributes) {
  const names = Object.fromEntries([...attributes, "genre", "year"].map((name) => [name, name]));
  const row = () =>
    h(
      "div.fields",
      field("Field", select(names, { name: "field" })),
      field("Test", select(TESTS, { name: "test" })),
      field("Value", h("input", { name: "value" })),
    );
  const rows = h("div.stack", row());
  const conditions = () => [...rows.children].map(valuesIn).filter(({ value }) => value);
  const add = h("button.quiet", { type: "button", onclick: () => rows.append(row()) }, "+ And");
  return {
    element: h("div", rows, add),
    summary: () =>
      conditions()
        .map(({ field, test, value }) => `${field} ${TESTS[test]} ${value}`)
        .join(", "),
    read() {
      if (!conditions().length) throw new Error("Give the value that items must match.");
      const filters = {};
      for (const { field, test, value } of conditions()) {
        const isOwn = !attributes.includes(field); // of every item, rather than an attribute
        if (isOwn && field === "genre" && !GENRE[test]) throw new Error("Genres have no order.");
        if (isOwn && field === "year" && GENRE[test])
          throw new Error("Give a year’s least or most.");
        const name = isOwn && field === "genre" ? GENRE[test] : `${test}.${field}`;
        filters[name] = GENRE[test] ? [...(filters[name] ?? []), value.trim()] : value.trim();
      }
      return filters;
    },
  };
}
