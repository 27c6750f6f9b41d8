// Picks the view that the address names, and asks for the key when the service wants one.
import { go, toast } from "./actions.js";
import { forgetKey, hasKey, setKey } from "./api.js";
import { emptyState, field, fill, h } from "./dom.js";
import { beat, status, stopPulse, watch } from "./pulse.js";
import { endSession } from "./session.js";

// Each view's module, and the tab that it sits under.
const TABS = {
  map: "map",
  try: "try",
  user: "try",
  rules: "rules",
  models: "models",
  engagement: "engagement",
  data: "data",
};
const NEED_A_MODEL = ["map", "try", "user"];

const main = document.querySelector("main");
const nav = document.querySelector("nav");
const lock = document.querySelector("#lock");
let visit = new AbortController();
let open = null; // the view on screen, if it can follow its address without being drawn again

function address() {
  const [, asked, query] = location.hash.match(/^#?([^?]*)\??(.*)/);
  return { name: Object.hasOwn(TABS, asked) ? asked : "map", query: new URLSearchParams(query) };
}

function leave() {
  visit.abort();
  open = null;
  return (visit = new AbortController()).signal;
}

async function show() {
  const signal = leave(),
    { name, query } = address();
  const mount = (...children) => {
    signal.throwIfAborted();
    const hadFocus = main.contains(document.activeElement);
    if (main.dataset.view !== name) scrollTo(0, 0);
    fill(main, children).dataset.view = name;
    if (hadFocus) main.focus({ preventScroll: true }); // or the keyboard would start over
  };
  main.ariaBusy = "true";
  try {
    let [view] = await Promise.all([import(`./views/${name}.js`), beat()]);
    signal.throwIfAborted();
    showTabs(TABS[name]);
    watch(signal, (now) => NEED_A_MODEL.includes(name) && now.model_id, show);
    if (status.model_id === null && NEED_A_MODEL.includes(name))
      view = await import("./views/welcome.js");
    const follow = await view.render({ mount, signal, query });
    if (follow && !signal.aborted) open = { name, follow };
  } catch (error) {
    if (signal.aborted) return;
    if (error.status === 401 || (error.status === 403 && hasKey())) return refuseKey(error);
    const again = h("button", { onclick: show }, "Try again");
    mount(emptyState("This view could not be shown", error.message, again));
    if (status) watch(signal, (now) => now.offline, show);
  }
  if (!signal.aborted) main.ariaBusy = "false";
}

function showTabs(current) {
  nav.hidden = false;
  lock.hidden = !hasKey();
  for (const link of nav.children) {
    link.ariaCurrent = link.hash === `#${current}` ? "page" : null;
    if (link.ariaCurrent) document.title = `${link.textContent} · Tastemap`;
  }
}

const refuseKey = (error) =>
  askForKey(error.status === 403 ? error.message : hasKey() ? "That is not the API key." : "");

/** Takes everything off the screen, and needs no answer from the service for that. */
function askForKey(refusal) {
  leave();
  stopPulse();
  endSession();
  forgetKey();
  nav.hidden = lock.hidden = true;
  const input = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const onsubmit = (event) => {
    event.preventDefault();
    setKey(input.value.trim());
    show();
  };
  const name = h("code", "TASTEMAP_API_KEY");
  fill(document.querySelector("#toast"));
  fill(
    main,
    h(
      "form.card.key",
      { onsubmit },
      h("h1", "This service is locked"),
      h("p.muted", "Enter the value of ", name, ". This tab keeps it until you close it."),
      field("API key", input),
      h("p.fault", { role: "alert" }, refusal),
      h("button.primary", "Open the dashboard"),
    ),
  );
  Object.assign(main, { ariaBusy: "false" }).dataset.view = "key";
  input.focus();
}

lock.onclick = () => askForKey("");
nav.onclick = ({ target }) => {
  if (target.hash === location.hash) go(target.hash);
};
addEventListener("hashchange", () => {
  const { name, query } = address();
  return open?.name === name ? open.follow(query) : show();
});
addEventListener("unhandledrejection", (event) => {
  const { reason } = event;
  if (reason.name === "AbortError" || reason.status !== undefined) event.preventDefault();
  if (reason.status === 401) main.dataset.view === "key" || refuseKey(reason);
  else if (reason.name !== "AbortError") toast(reason.message);
});
show();
