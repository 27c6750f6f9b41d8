// Items as the views show them: a row or a tile, with a picture and the reasons where there are any.
import { badge, h, pageHead, switcher } from "./dom.js";
import { itemName, withoutYear } from "./format.js";

const SLIGHT = 0.25; // of the main reason's weight: a lesser one is not worth naming
const MOVED = { pin: "pinned", boost: "boosted", bury: "buried" };
const PICTURE_NAME = /image|img|picture|photo|thumb|poster|cover/i;
const PICTURE_FILE = /\.(jpe?g|png|webp|avif|gif|svg)([?#]|$)/i;

export const tryHead = (current, about) =>
  pageHead(
    "Try it",
    about,
    switcher({ "#try": "As a visitor", "#user": "As a stored user" }, `#${current}`),
  );

/** The first web address that its attribute's name or its own ending shows to be a picture. */
export function pictureOf({ attributes }) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    const address = String([value].flat()[0]).split(/[,|;\s]+(?=https?:)/)[0];
    const isPicture = PICTURE_NAME.test(name) || PICTURE_FILE.test(address);
    if (isPicture && /^https?:\/\//i.test(address)) return address;
  }
}

function picture(item) {
  const src = pictureOf(item),
    onerror = ({ target }) => target.remove();
  const image =
    src && h("img", { referrerpolicy: "no-referrer", loading: "lazy", alt: "", onerror, src });
  return h("span.picture", image);
}

function detail(item, because) {
  const reasons = (item.because ?? [])
    .slice(0, 2)
    .filter(({ weight }) => weight >= SLIGHT * item.because[0].weight);
  const names = reasons.map((reason, n) => [n > 0 && " and ", h("em", withoutYear(reason))]);
  return h("small.muted", names.length ? [`${because} `, names] : item.genres?.join(" · "));
}

const name = (item) => h("span.name", { title: itemName(item) }, itemName(item));

export const movedBadge = (item) => item.rule && badge(MOVED[item.rule], "third");

export const itemRow = (item, ...aside) =>
  h("li", pictureOf(item) && picture(item), h("span.grows", name(item), detail(item)), aside);

/** `because` opens its reasons. Beside items with pictures, one without keeps the space. */
export const itemTile = (item, { pictured, because }, ...controls) =>
  h(
    "li",
    pictured && picture(item),
    name(item),
    detail(item, because),
    movedBadge(item),
    h("span.controls", controls),
  );
