// Choose a file, see how it was understood, settle what is unclear, then import it.
import { latestOnly, postFile, withQuery } from "./api.js";
import { card, field, fill, h, select, table } from "./dom.js";
import { count, counted } from "./format.js";

const FIELDS = {
  ratings: ["user_id", "item_id", "rating", "rated_at"],
  interactions: [
    ...["user_id", "visitor_id", "item_id", "type", "quantity"],
    ...["order_id", "value", "price", "occurred_at", "event_id"],
  ],
  items: ["item_id", "title", "genres", "year", "description"],
};
const AUTO = { "": "From the file" };

export function uploadCard(limitBytes, status, onImported) {
  const limit = `${limitBytes / 2 ** 20} MiB`;
  const kind = select({ ratings: "Ratings", interactions: "Orders or events", items: "Items" });
  const picker = h("input", { type: "file" });
  const columns = h("div.fields"),
    others = optionFields();
  const options = h(
    "details",
    h("summary", "Reading options"),
    h(
      "p.muted",
      "These are the options of ",
      h("code", "tastemap import"),
      ". A column is a name, a position from 1, or “none”.",
    ),
    columns,
    others,
  );
  const outcome = h("div.stack", { role: "status" });
  const controls = h(
    "fieldset",
    { onchange: look },
    h("div.pick", field("The file holds", kind), field("File", picker)),
    options,
  );
  const note = (tone, ...content) => fill(outcome, h(`div.note.${tone}`, content));
  const send = latestOnly(async (dry_run) => {
    const [file] = picker.files;
    if (!file) return {};
    if (file.size > limitBytes)
      return {
        error: new Error(
          `${file.name} is over the limit of ${limit}. Use “tastemap import” for it.`,
        ),
      };
    note("plain", dry_run ? "Reading…" : "Importing…", h("progress"));
    const chosen = JSON.stringify({ columns: valuesIn(columns), ...valuesIn(others) });
    const address = withQuery(`/dashboard/uploads/${kind.value}`, {
      name: file.name,
      dry_run,
      options: chosen,
    });
    return postFile(address, file).catch((error) => ({ error }));
  });

  function refuse(error) {
    if (error.status === 401) throw error;
    const unsent = " If the file has changed since you chose it, choose it again.";
    note("bad", h("span.lines", error.message, error.status === 0 && unsent));
    options.open ||= error.message.includes("--");
  }

  async function look() {
    const { readings, error } = await send(true);
    if (error) return refuse(error);
    if (!readings) return fill(outcome);
    const rows = readings.reduce((sum, reading) => sum + reading.rows, 0);
    fill(
      outcome,
      readings.map(account),
      h(
        "div.actions",
        h("button.primary", { onclick: importFile }, `Import ${counted(rows, "row")}`),
        h("span.muted", "Nothing is stored until you do."),
      ),
    );
  }

  async function importFile() {
    controls.disabled = true;
    const { counts, error } = await send(false);
    controls.disabled = false;
    picker.focus();
    if (error) return refuse(error);
    picker.value = "";
    const next = status.model_id === null ? "Train the first model" : "Go to Models";
    note("good", h("span", summary(kind.value, counts)), h("a", { href: "#models" }, next));
    await onImported();
  }

  // A file that was fixed and is chosen again would otherwise count as no change.
  picker.onclick = () => {
    picker.value = "";
    look();
  };
  kind.onchange = () =>
    fill(
      columns,
      FIELDS[kind.value].map((name) =>
        field(`--column ${name}`, h("input", { name, placeholder: AUTO[""] })),
      ),
    );
  kind.onchange();
  const about = `CSV, TSV, JSON, Parquet or xlsx, plain or packed, up to ${limit}. An import lands whole or not at all.`;
  return card("Import a file", about, controls, outcome);
}

// Named as on the command line, since a refusal says which of them would settle the matter.
const optionFields = () =>
  h(
    "div.fields",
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

const valuesIn = (group) =>
  Object.fromEntries(
    [...group.querySelectorAll("[name]")]
      .filter(({ value }) => value)
      .map(({ name, value }) => [name, value]),
  );

function account({ name, rows, skipped, facts, problems, preview, notes }) {
  const cell = (value) =>
    typeof value === "object" && value !== null ? JSON.stringify(value) : String(value ?? "");
  const names = [...new Set(preview.flatMap(Object.keys))];
  return h(
    "div.stack",
    h("h3", `${name}: ${counted(rows, "row")}`),
    h(
      "dl.facts",
      Object.entries(facts).map(([fact, value]) => h("div", h("dt", fact), h("dd", value))),
    ),
    table(
      "First rows",
      Object.fromEntries(names.map((column) => [column, (row) => cell(row[column])])),
      preview,
    ),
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

function summary(kind, counts) {
  if (kind === "items") {
    return [
      `Imported ${counted(counts.received, "item")}: ${count(counts.created)} new, ${count(counts.changed)} changed.`,
      counts.kept_out > 0 &&
        ` ${count(counts.kept_out)} stay out of lists, as they were hidden or deleted over HTTP.`,
    ];
  }
  return [
    kind === "ratings"
      ? `Imported ${counted(counts.received, "rating")}: ${count(counts.changed)} new or changed, `
      : `Imported ${counted(counts.received, "interaction")}: ${count(counts.added)} new, `,
    `with ${counted(counts.new_users, "new user")} and ${counted(counts.new_items, "new item")}.`,
    counts.erased > 0 && ` Left out ${count(counts.erased)} that were erased or deleted since.`,
  ];
}
