// Builds elements. A string only ever becomes a text node, so users' text cannot become markup.

const SVG = "http://www.w3.org/2000/svg";
const DRAWN = ["svg", "rect", "polyline", "polygon"];

/** `h("a.big", {href}, "text", child)`. Attributes are optional; null and false are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = DRAWN.includes(tag)
    ? document.createElementNS(SVG, tag)
    : document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (name === "style")
      element.style.cssText = value; // the policy bars the attribute
    else if (isShown(value)) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isShown));
  return element;
}

const isShown = (value) => value !== null && value !== undefined && value !== false;

export const pageHead = (title, about, ...actions) =>
  h("div.page-head", h("div", h("h1", title), h("p.muted", about)), h("div.actions", actions));

/** `links` maps each address to its text. */
export const switcher = (links, current) =>
  h(
    "div.switch",
    Object.entries(links).map(([href, text]) =>
      h("a", { href, "aria-current": href === current && "page" }, text),
    ),
  );

export const card = (title, about, ...children) =>
  h("section.card", h("h2", title), about && h("p.muted.about", about), children);

export const emptyState = (title, about, ...children) =>
  h("section.empty", h("h2", title), h("p.muted", about), children);

export const tile = (name, value, note) =>
  h("div.tile", h("span.muted", name), h("strong", value), h("small.muted", note));

export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, text);

export const field = (name, control) => h("label.field", h("span", name), control);

/** `choices` maps each value to its text. */
export const select = (choices, attributes = {}) =>
  h(
    "select",
    attributes,
    Object.entries(choices)
      .sort(([a], [b]) => (b === "") - (a === "")) // an object lists its numeric keys first
      .map(([value, text]) => h("option", { value }, text)),
  );

/** By name, the values of the controls in `group` that are filled in and not switched off. */
export const valuesIn = (group) =>
  Object.fromEntries(
    [...group.querySelectorAll("[name]:not([disabled])")]
      .filter(({ value }) => value.trim())
      .map(({ name, value }) => [name, value]),
  );

/** A bar filled to `share`, from 0 to 1. */
export const meter = (share, tone = "accent") =>
  h(`span.meter.${tone}`, h("span", { style: `width: ${Math.min(Math.max(share, 0), 1) * 100}%` }));

/**
 * `columns` maps each heading to a function from a row to its cell. "#Name" is right-aligned.
 * On a phone each row becomes a block, with the headings beside its cells.
 */
export function table(label, columns, rows) {
  const line = (tag, content) =>
    h(
      "tr",
      Object.keys(columns).map((name) => {
        const heading = name.replace(/^#/, "");
        const selector = name === heading ? tag : `${tag}.number`;
        return h(selector, { "data-heading": heading }, content(name, heading));
      }),
    );
  const head = line("th", (_, heading) => heading),
    body = rows.map((row) => line("td", (name) => columns[name](row)));
  return h(
    "div.scrolls",
    { tabindex: 0, role: "region", "aria-label": label },
    h("table", h("thead", head), h("tbody", body)),
  );
}

/** Rows of a label, a bar and a figure. Each is `{label, value, tone}`. */
export function bars(rows, format) {
  const most = Math.max(...rows.map((row) => row.value)) || 1;
  return h(
    "dl.histogram",
    rows.map(({ label, value, tone }) => [
      h("dt", label),
      h("dd", meter(value / most, tone), h("span.muted.number", format(value))),
    ]),
  );
}

/** After `redraw`, the keyboard is on the control in the same place. */
export function keepingFocus(container, redraw) {
  const controls = () => [...container.querySelectorAll("a, button, [tabindex]")];
  const place = controls().indexOf(document.activeElement);
  redraw();
  controls()[place]?.focus({ preventScroll: true });
}
