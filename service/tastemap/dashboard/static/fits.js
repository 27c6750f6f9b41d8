// Fits as the Models view shows them: due, running, failed and past.
import { badge, h, table } from "./dom.js";
import { decimal, fromNow, moment } from "./format.js";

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

export const progressNote = ({ stage, message, progress }) =>
  h(
    "div.note",
    h("strong", message ?? stage ?? "Waiting to start"),
    h("progress", { value: progress, "aria-label": "Training" }),
  );

export const failureNote = (training) =>
  training?.state === "failed" &&
  h("div.note.bad", h("strong", "The last fit failed."), training.error);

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
      Outcome: ({ state, error, model_id }) => [
        badge(state, TONES[state]),
        h("small.muted.wraps", error ?? (model_id && `Model ${model_id}`)),
      ],
      "#Took": seconds,
    },
    trainings,
  );
}
