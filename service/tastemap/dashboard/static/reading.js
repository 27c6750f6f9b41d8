// The options that a file is read with, and the account of how it was read.
import { field, fill, h, select, table, valuesIn } from "./dom.js";
import { counted } from "./format.js";

const FIELDS = {
  ratings: ["user_id", "item_id", "rating", "rated_at"],
  interactions: [
    ...["user_id", "visitor_id", "item_id", "type", "quantity"],
    ...["order_id", "value", "price", "occurred_at", "event_id"],
  ],
  items: ["item_id", "title", "genres", "year", "description"],
};
const AUTO = { "": "From the file" };

/** Each file gets its own, so that nothing carries over to the next. */
export function readingOptions() {
  const columns = h("div.fields.options"),
    others = optionFields();
  const about = "Those of “tastemap import”. A column is a name, a position from 1, or “none”.";
  const element = h(
    "details",
    h("summary", "Reading options"),
    h("p.muted", about),
    columns,
    others,
  );
  return {
    element,
    read: () => ({ columns: valuesIn(columns), ...valuesIn(others) }),
    setKind(kind) {
      const column = (name) =>
        field(`--column ${name}`, h("input", { name, placeholder: AUTO[""] }));
      fill(columns, FIELDS[kind]?.map(column));
      element.hidden = !FIELDS[kind];
    },
  };
}

// Named as on the command line, since a refusal says which of them would settle the matter.
const optionFields = () =>
  h(
    "div.fields.options",
    ["delimiter", "encoding", "sheet", "type"].map((name) =>
      field(`--${name}`, h("input", { name, placeholder: AUTO[""] })),
    ),
    field(
      "--shape",
      select(
        { ...AUTO, rows: "rows", grid: "grid: users by items", baskets: "baskets: one a line" },
        { name: "shape" },
      ),
    ),
    field(
      "--date-order",
      select({ ...AUTO, dmy: "dmy: day first", mdy: "mdy: month first" }, { name: "date_order" }),
    ),
    field(
      "--decimal",
      select({ ...AUTO, ".": "Point: 4.5", ",": "Comma: 4,5" }, { name: "decimal" }),
    ),
    field(
      "--header",
      select(
        { ...AUTO, true: "The first row has names", false: "--no-header" },
        { name: "header" },
      ),
    ),
    field(
      "--skip-bad-rows",
      select({ "": "No: refuse the file", true: "Yes: leave them out" }, { name: "skip_bad_rows" }),
    ),
  );

export function account({ name, rows, skipped, facts, problems, preview, notes }) {
  const cell = (value) =>
    typeof value === "object" && value !== null ? JSON.stringify(value) : String(value ?? "");
  const found = Object.entries(facts).filter(([, value]) => value !== "none");
  const absent = Object.keys(facts)
    .filter((fact) => facts[fact] === "none")
    .join(", ");
  const names = [...new Set(preview.flatMap(Object.keys))];
  const columns = names.map((column) => [column, (row) => cell(row[column])]);
  return h(
    "div.stack",
    h("h3", `${name}: ${counted(rows, "row")}`),
    h(
      "dl.facts",
      [...found, ...(absent ? [["no column for", absent]] : [])].map(([fact, value]) =>
        h("div", h("dt", fact), h("dd", value)),
      ),
    ),
    h("div.raw", table("First rows", Object.fromEntries(columns), preview)),
    notes.length > 0 && h("div.note.plain", h("span.lines", notes.join("\n"))),
    skipped > 0 &&
      h(
        "div.note.bad",
        h(
          "span.lines",
          [`${counted(skipped, "bad row")} will be left out:`, ...problems].join("\n"),
        ),
      ),
  );
}
