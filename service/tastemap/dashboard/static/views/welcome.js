// Stands in for the views that need a model, until there is one.
import { h } from "../dom.js";

export function render({ mount, status }) {
  const hasRatings = status.has_activity;
  const step = (state, title, about, href, action, command) =>
    h(
      `li.card.${state}`,
      h("h2", title),
      h("p.muted", about),
      h(state === "next" ? "a.button.primary" : "a.button", { href }, action),
      h("code", command),
    );
  mount(
    h(
      "section.welcome",
      h("h1", hasRatings ? "One step to your taste map" : "Start with your ratings"),
      h(
        "p.muted",
        "Tastemap learns which items the same people like. There is no model yet, so lists fall back to popular items.",
      ),
      h(
        "ol.steps",
        step(
          hasRatings ? "done" : "next",
          "Import ratings or orders",
          "A file with a user and an item on each row. Stars, orders and times are optional.",
          "#data",
          "Upload a file",
          "tastemap import ratings FILE",
        ),
        step(
          hasRatings ? "next" : "later",
          "Train a model",
          "The fit chooses its own settings, and draws the map.",
          "#models",
          "Go to Models",
          "tastemap train",
        ),
        step(
          "later",
          "Ask for lists",
          "Similar items, similar users and personal lists, over HTTP.",
          "docs",
          "Open the API docs",
          "tastemap recommend USER",
        ),
      ),
      h(
        "p.muted",
        "Just looking? ",
        h("code", "tastemap demo"),
        " serves a sample in a database of its own.",
      ),
    ),
  );
}
