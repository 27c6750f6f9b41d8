// Stands in for the views that need a model, until there is one.
import { h } from "../dom.js";
import { fitNote } from "../fits.js";
import { live, openFit, status } from "../pulse.js";

export async function render({ mount, signal }) {
  const shown = (now) => [now.has_activity, now.has_titles, now.schedule, now.offline];
  mount(await live(signal, shown, welcome));
}

function welcome() {
  const { has_activity, has_titles, schedule } = status;
  const step = (state, title, about, action, command) =>
    h(`li.card.${state}`, h("h2", title), h("p.muted", about), action, h("code", command));
  const link = (href, text, isNext) => h(isNext ? "a.button.primary" : "a.button", { href }, text);
  const [heading, about] =
    openFit() && !status.offline
      ? ["Fitting your first model", "This page turns into your own as soon as it is done."]
      : [
          has_activity ? "One step to your taste map" : "Start with your ratings or orders",
          "Tastemap learns which items the same people like. Until it has, lists hold popular items.",
        ];
  return h(
    "section.welcome",
    h("h1", heading),
    h("p.muted", about),
    h(
      "ol.steps",
      step(
        has_activity ? "done" : "next",
        "Import ratings or orders",
        "A file with a person and an item on each row, or a MovieLens zip as it comes.",
        link("#data", "Upload a file", !has_activity),
        "tastemap import ratings FILE",
      ),
      step(
        has_titles ? "done" : "later",
        "Import the items file",
        "Optional. Titles, genres, prices and pictures make lists readable, and give filters.",
        link("#data", "Upload items"),
        "tastemap import items FILE",
      ),
      step(
        has_activity ? "next" : "later",
        "Fit a model",
        schedule.scheduler_alive
          ? "The first fit starts by itself once there is something to learn from."
          : "No scheduler is running, so start the fit yourself.",
        link("#models", "Go to Models", has_activity && !openFit()),
        "tastemap train",
      ),
    ),
    fitNote() ||
      h("p.muted", "Just looking? ", h("code", "tastemap demo"), " serves a sample of its own."),
  );
}
