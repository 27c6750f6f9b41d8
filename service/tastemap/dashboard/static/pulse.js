// The one way that views stay true: the service's status is polled, and what depends on it redraws.
import { get, latestOnly } from "./api.js";
import { fill, h, keepingFocus } from "./dom.js";

const IDLE_MS = 2_000;
const FITTING_MS = 500;
const PATIENCE_MS = 20_000; // a worker may be loading a large model
const REST = 5; // after a redraw, for so many times as long as it took

/** The latest answer of `/dashboard/status`, with `offline` if the one after it failed. */
export let status = null;

const watchers = new Set();
let timer, latest; // the request that was sent last, with its outcome; none once stopped

export const openFit = () => status.schedule.trainings.findLast((fit) => !fit.finished_at);

/** Call it after a change, too. Then the views follow at once, without their rest. */
export function beat({ routine = false } = {}) {
  clearTimeout(timer);
  const own = (latest = {});
  own.outcome = get("/dashboard/status", AbortSignal.timeout(PATIENCE_MS))
    .catch((error) => ({ error }))
    .then((answer) => {
      if (!latest) throw new DOMException("stopped", "AbortError");
      return latest === own ? adopt(answer, routine) : latest.outcome;
    });
  return own.outcome;
}

async function adopt({ error, ...answer }, routine) {
  if (error && (!status || [401, 403].includes(error.status))) throw error;
  status = error ? { ...status, offline: true } : answer;
  document.querySelector("#offline").hidden = !error;
  timer = setTimeout(next, openFit() && !error ? FITTING_MS : IDLE_MS);
  await Promise.all([...watchers].map((watcher) => watcher(routine)));
}

function next() {
  if (document.hidden) timer = setTimeout(next, FITTING_MS);
  else beat({ routine: true });
}

export function stopPulse() {
  clearTimeout(timer);
  status = latest = null;
  document.querySelector("#offline").hidden = true;
}

/** Runs `onChange` whenever what `pick` takes from the status changes, and again if it fails. */
export function watch(signal, pick, onChange) {
  let seen = JSON.stringify(pick(status)),
    restUntil = 0;
  async function watcher(routine) {
    const now = JSON.stringify(pick(status)),
      started = performance.now();
    if (now === seen || (routine && started < restUntil)) return;
    [seen, restUntil] = [now, Infinity];
    try {
      await onChange();
    } catch (error) {
      if (error.name !== "AbortError") seen = null;
      if (error.status === undefined) throw error;
    } finally {
      restUntil = performance.now() + REST * (performance.now() - started);
    }
  }
  if (!signal.aborted) watchers.add(watcher);
  signal.addEventListener("abort", () => watchers.delete(watcher));
}

/** A part of a view that `draw` fills now, and again whenever `pick` changes. */
export async function live(signal, pick, draw) {
  const part = h("div.stack"),
    newest = latestOnly(draw);
  const redraw = async () => {
    const content = await newest();
    keepingFocus(part, () => fill(part, content));
  };
  watch(signal, pick, redraw);
  const content = await draw();
  return part.hasChildNodes() ? part : fill(part, content); // a redraw may have overtaken it
}
