// What the two halves of "Try it" share.
import { badge, h, pageHead, switcher } from "./dom.js";
import { itemName, withoutYear } from "./format.js";

const SLIGHT = 0.25; // of the main reason's weight: a lesser one is not worth naming
const SOURCES = { model: "from the model", content: "from items’ text", popular: "popular items" };

export const tryHead = (current, about) =>
  pageHead(
    "Try it",
    about,
    switcher({ "#try": "As a visitor", "#user": "As a stored user" }, `#${current}`),
  );

export const sourceBadge = (list) =>
  badge(SOURCES[list.source], list.source === "popular" ? "plain" : "accent");

/** An item with its reasons, or else its genres, and something at its side. */
export function itemRow(item, aside, who = "you") {
  const reasons = (item.because ?? [])
    .slice(0, 2)
    .filter(({ weight }) => weight >= SLIGHT * item.because[0].weight);
  const names = reasons.map((reason, n) => [n > 0 && " and ", h("em", withoutYear(reason))]);
  const detail = names.length ? [`Because ${who} liked `, names] : item.genres?.join(" · ");
  return h("li", h("span.grows", h("span.name", itemName(item)), h("small.muted", detail)), aside);
}
