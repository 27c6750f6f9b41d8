// Builds elements. A string only ever becomes a text node, so users' text cannot become markup.

/** `h("a.big", {href}, "text", child)`. Attributes are optional; null and false are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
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
    Object.entries(choices).map(([value, text]) => h("option", { value }, text)),
  );

/** A bar filled to `share`, from 0 to 1. */
export const meter = (share, tone = "accent") =>
  h(`span.meter.${tone}`, h("span", { style: `width: ${Math.min(Math.max(share, 0), 1) * 100}%` }));

/** `columns` maps each heading to a function from a row to its cell. "#Name" is right-aligned. */
export function table(label, columns, rows) {
  const cells = (tag, content) =>
    Object.keys(columns).map((name) =>
      h(name.startsWith("#") ? `${tag}.number` : tag, content(name)),
    );
  return h(
    "div.scrolls",
    { tabindex: 0, role: "region", "aria-label": label },
    h(
      "table",
      h(
        "thead",
        h(
          "tr",
          cells("th", (name) => name.replace(/^#/, "")),
        ),
      ),
      h(
        "tbody",
        rows.map((row) =>
          h(
            "tr",
            cells("td", (name) => columns[name](row)),
          ),
        ),
      ),
    ),
  );
}

export function toast(message) {
  const note = h("p", message);
  fill(document.querySelector("#toast"), note);
  setTimeout(() => note.remove(), 8000);
}
