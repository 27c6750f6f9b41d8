// Picks the view that the address names, and asks for the key when the service wants one.
import { forgetKey, get, hasKey, setKey } from "./api.js";
import { emptyState, field, h, toast } from "./dom.js";

// Each view's module, and the tab that it sits under.
const TABS = {
  map: "map",
  try: "try",
  user: "try",
  models: "models",
  engagement: "engagement",
  data: "data",
};
const NEED_A_MODEL = ["map", "try", "user"];

const main = document.querySelector("main");
const nav = document.querySelector("nav");
const lock = document.querySelector("#lock");
let visit = new AbortController();

async function show() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const [asked, query] = location.hash.slice(1).split("?");
  const name = Object.hasOwn(TABS, asked) ? asked : "map";
  const mount = (...children) => {
    signal.throwIfAborted();
    const hadFocus = main.contains(document.activeElement);
    main.replaceChildren(...children.filter(Boolean));
    if (hadFocus) main.focus({ preventScroll: true }); // or the keyboard would start over
    main.dataset.view = name;
  };
  main.ariaBusy = "true";
  try {
    let [status, view] = await Promise.all([
      get("/dashboard/status"),
      import(`./views/${name}.js`),
    ]);
    if (status.model_id === null && NEED_A_MODEL.includes(name))
      view = await import("./views/welcome.js");
    signal.throwIfAborted();
    showTabs(TABS[name]);
    await view.render({ mount, signal, status, query: new URLSearchParams(query), reload: show });
  } catch (error) {
    if (signal.aborted) return;
    if (error.status === 401 || (error.status === 403 && hasKey())) askForKey(error);
    else
      mount(
        emptyState(
          "This view could not be shown",
          error.message,
          h("button", { onclick: show }, "Try again"),
        ),
      );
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

function askForKey(error) {
  const refusal = error.status === 403 ? error.message : hasKey() ? "That is not the API key." : "";
  forgetKey();
  nav.hidden = lock.hidden = true;
  const input = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const onsubmit = (event) => {
    event.preventDefault();
    setKey(input.value.trim());
    show();
  };
  main.dataset.view = "key";
  main.replaceChildren(
    h(
      "form.card.key",
      { onsubmit },
      h("h1", "This service is locked"),
      h(
        "p.muted",
        "Enter the value of ",
        h("code", "TASTEMAP_API_KEY"),
        ". This tab keeps it until you close it.",
      ),
      field("API key", input),
      h("p.fault", { role: "alert" }, refusal),
      h("button.primary", "Open the dashboard"),
    ),
  );
  input.focus();
}

lock.onclick = () => {
  forgetKey();
  show();
};
addEventListener("hashchange", show);
addEventListener("unhandledrejection", (event) => {
  const { reason } = event;
  if (reason.name === "AbortError" || reason.status !== undefined) event.preventDefault();
  if (reason.status === 401) show();
  else if (reason.name !== "AbortError") toast(reason.message);
});
show();
