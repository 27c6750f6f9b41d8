// Fits as the Models view shows them: due, running, failed and past.
import { badge, h, table } from "./dom.js";
import { decimal, fromNow, moment } from "./format.js";
import { openFit, status } from "./pulse.js";

const LISTED = 5;
const TONES = { succeeded: "good", failed: "bad", running: "accent", queued: "plain" };

export function scheduleNote({ scheduler_alive, next_run_at }) {
  if (!scheduler_alive)
    return [
      "No scheduler is running, so fits wait. Start one with ",
      h("code", "tastemap scheduler"),
      ".",
    ];
  if (!next_run_at) return "No fit is scheduled.";
  return `The next scheduled fit is ${fromNow(next_run_at)}, at ${moment(next_run_at)}.`;
}

/** The fit that is under way, or else the last one's failure. */
export function fitNote() {
  const open = openFit(),
    [last] = status.schedule.trainings;
  if (open && status.offline)
    return h("div.note.bad", "A fit was under way when the service stopped answering.");
  if (open)
    return h(
      "div.note",
      h("strong", open.message ?? open.stage ?? "Waiting to start"),
      h("progress", { value: open.progress, "aria-label": "Training" }),
    );
  return (
    last?.state === "failed" && h("div.note.bad", h("strong", "The last fit failed."), last.error)
  );
}

export function fitsTable(trainings) {
  if (!trainings.length) return h("p.muted", "None yet.");
  const seconds = ({ started_at, finished_at }) =>
    started_at && finished_at
      ? `${decimal((new Date(finished_at) - new Date(started_at)) / 1000, 1)} s`
      : "–";
  return table(
    "Latest fits",
    {
      Asked: (training) => [
        fromNow(training.queued_at),
        h("small.muted", `by ${training.trigger}`),
      ],
      Outcome: ({ state, error, model_id, finished_at }) => [
        status.offline && !finished_at ? badge("unknown") : badge(state, TONES[state]),
        h("small.muted.wraps", error ?? (model_id && `Model ${model_id}`)),
      ],
      "#Took": seconds,
    },
    trainings.slice(0, LISTED),
  );
}
