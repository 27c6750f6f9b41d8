// Choose a file, see how it was understood, settle what is unclear, then import it.
import { once, reveal, toast } from "./actions.js";
import { latestOnly, postFile, withQuery } from "./api.js";
import { card, field, fill, h, select } from "./dom.js";
import { count, counted } from "./format.js";
import { beat, status } from "./pulse.js";
import { account, readingOptions } from "./reading.js";
import { session } from "./session.js";

const KINDS = {
  unknown: "Tell from its columns",
  ratings: "Ratings",
  interactions: "Orders or events",
  items: "Items",
  movielens: "A MovieLens zip",
};

export function uploadCard(limitBytes) {
  const limit = `${limitBytes / 2 ** 20} MiB`;
  const picker = h("input", { type: "file", onchange: startOver });
  const kind = select(KINDS, { onchange: () => options.setKind(kind.value) });
  const verdict = h("div", { role: "status" }),
    settings = h("fieldset", { onchange: look }),
    accounts = h("div.stack");
  const chooser = h(
    "fieldset.pick",
    field("File", picker),
    h("div", { onchange: look }, field("The file holds", kind)),
  );
  let options = readingOptions();

  const say = (tone, ...content) => reveal(fill(verdict, h(`div.note.${tone}`, content)));
  const send = latestOnly(async (dry_run) => {
    const [file] = picker.files;
    if (!file) return {};
    if (file.size > limitBytes)
      return {
        refusal: `${file.name} is over the limit of ${limit}. Use “tastemap import” for it.`,
      };
    say("plain", `${dry_run ? "Reading" : "Importing"} ${file.name}…`, h("progress"));
    const asked = { name: file.name, dry_run, options: JSON.stringify(options.read()) };
    return postFile(withQuery(`/dashboard/uploads/${kind.value}`, asked), file).catch((error) => {
      if (error.status === 401) throw error;
      const unsent = error.status === 0 ? " If the file has changed since, choose it again." : "";
      return { refusal: error.message + unsent };
    });
  });

  function refuse(refusal) {
    say("bad", h("span.lines", refusal));
    options.element.open ||= refusal.includes("--");
  }

  function startOver() {
    options = readingOptions();
    options.setKind((kind.value = "unknown"));
    fill(settings, options.element);
    return look();
  }

  async function look() {
    fill(accounts);
    const { readings, refusal, kind: found = kind.value } = await send(true);
    if (found !== kind.value) options.setKind((kind.value = found));
    if (refusal) return refuse(refusal);
    if (!readings) return fill(verdict);
    const rows = readings.reduce((sum, reading) => sum + reading.rows, 0);
    fill(accounts, readings.map(account));
    say(
      "accent",
      h(
        "span.grows",
        `Read as ${KINDS[found].replace(/^./, (first) => first.toLowerCase())}. Nothing is stored yet.`,
      ),
      h("button.primary", { onclick: once(importFile) }, `Import ${counted(rows, "row")}`),
    );
  }

  async function importFile() {
    chooser.disabled = settings.disabled = true;
    const { counts, refusal } = await send(false);
    chooser.disabled = settings.disabled = false;
    if (session.uploadCard !== element) return; // locked meanwhile
    if (!element.isConnected) toast(refusal ?? summary(counts));
    if (refusal) return refuse(refusal);
    picker.value = "";
    picker.focus();
    await startOver();
    const next =
      status.model_id === null
        ? h("a", { href: "#map" }, "Go to the map")
        : h("a", { href: "#models" }, "Go to Models");
    say("good", h("span.grows", summary(counts)), next);
    await beat();
  }

  // A file that was fixed and is chosen again would otherwise count as no change.
  picker.onclick = () => {
    picker.value = "";
    startOver();
  };
  const about = `CSV, TSV, JSON, Parquet or xlsx, plain or packed, up to ${limit}. An import lands whole or not at all.`;
  const element = card("Import a file", about, chooser, verdict, settings, accounts);
  return element;
}

function summary({ ratings, interactions, items }) {
  const rows = ratings ?? interactions;
  return [
    ratings &&
      `Imported ${counted(ratings.received, "rating")}: ${count(ratings.changed)} new or changed,`,
    interactions &&
      `Imported ${counted(interactions.received, "interaction")}: ${count(interactions.added)} new,`,
    rows &&
      `with ${counted(rows.new_users, "new user")} and ${counted(rows.new_items, "new item")}.`,
    rows?.erased && `Left out ${count(rows.erased)} that were erased or deleted since.`,
    items &&
      `Imported ${counted(items.received, "item")}: ${count(items.created)} new, ${count(items.changed)} changed.`,
    items?.kept_out &&
      `${count(items.kept_out)} stay out of lists, as they were hidden or deleted over HTTP.`,
  ]
    .filter(Boolean)
    .join(" ");
}
