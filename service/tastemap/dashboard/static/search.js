// A search box for items, as an ARIA combobox.
import { get, latestOnly, withQuery } from "./api.js";
import { fill, h } from "./dom.js";
import { itemName } from "./format.js";

const FIELDS = "genres,attributes";
let boxes = 0;

export function itemSearch(label, onPick) {
  const id = `matches-${++boxes}`;
  const list = h("ul", { id, role: "listbox", "aria-label": "Matches", hidden: true });
  const input = h("input", {
    type: "search",
    role: "combobox",
    placeholder: label,
    autocomplete: "off",
    maxlength: 200,
    "aria-label": label,
    "aria-controls": id,
    "aria-expanded": "false",
  });
  const find = latestOnly(async (q) =>
    q ? (await get(withQuery("/v1/search", { q, limit: 8, fields: FIELDS }))).items : null,
  );
  let matches = [],
    active = 0,
    searching;

  function offer(found) {
    matches = found ?? [];
    list.hidden = !found;
    input.ariaExpanded = String(!list.hidden);
    const option = (item, place) =>
      h(
        "li",
        { id: `${id}-${place}`, role: "option", onclick: () => pick(item) },
        itemName(item),
        h("small.muted", item.genres.join(" · ")),
      );
    fill(list, matches.length ? matches.map(option) : h("li.muted", "Nothing matches."));
    highlight(0);
  }

  function highlight(place) {
    active = (place + matches.length) % matches.length;
    for (const [n, option] of [...list.children].entries())
      option.ariaSelected = String(n === active);
    input.setAttribute("aria-activedescendant", matches.length ? `${id}-${active}` : "");
  }

  function pick(item) {
    input.value = "";
    input.oninput();
    onPick(item);
  }

  input.oninput = input.onfocus = () =>
    (searching = find(input.value.trim()).then((found) =>
      offer(input === document.activeElement ? found : null),
    ));
  input.onblur = () => offer(null);
  list.onmousedown = (event) => event.preventDefault(); // or the blur would close it before the click
  input.onkeydown = async (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      event.preventDefault();
      highlight(active + step);
    } else if (event.key === "Enter") {
      event.preventDefault(); // or it would also press the button that the pick puts in focus
      await searching;
      if (matches.length) pick(matches[active]);
    }
  };
  return h("div.search", input, list);
}
