// What every button and form that changes something shares: it acts once, and shows how it went.
import { fill, h } from "./dom.js";

const TOAST_MS = 8_000;

/** A handler that ignores the second half of a double click, and presses while it is at work. */
export const once = (work) => async (event) => {
  event.preventDefault();
  const control = event.submitter ?? event.currentTarget;
  if (event.detail > 1 || control.ariaDisabled === "true") return;
  control.ariaDisabled = "true";
  try {
    await work(event);
  } finally {
    control.ariaDisabled = null;
  }
};

/** A form whose refusals appear beside its buttons. `work` is given the pressed button's value. */
export function form(work, fields, ...buttons) {
  const fault = h("div", { role: "alert" });
  const onsubmit = once(async ({ submitter }) => {
    fill(fault);
    try {
      await work(submitter?.value);
    } catch (error) {
      if (!error.message || error.status === 401 || error.name === "AbortError") throw error;
      reveal(fill(fault, h("p.note.bad", error.message.replaceAll(/\bbody(\.rule)?[.:] ?/g, ""))));
    }
  });
  return h("form.stack", { onsubmit }, fields, fault, h("div.actions", buttons));
}

/** Asks first, for what cannot be taken back. */
export function confirmed(question, about, verb) {
  const answer = (selector, text) => h(selector, { onclick: once(() => dialog.close(text)) }, text);
  const dialog = h(
    "dialog.card",
    h("h2", question),
    h("p.muted", about),
    h("div.actions", answer("button", "Cancel"), answer("button.primary", verb)),
  );
  document.querySelector("main").append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === verb);
    };
  });
}

export const reveal = (element) => element.scrollIntoView({ block: "nearest" });

export function toast(message) {
  const note = h("p", message);
  fill(document.querySelector("#toast"), note);
  setTimeout(() => note.remove(), TOAST_MS);
}

/** To an address within the page. The one that is open is loaded afresh. */
export function go(address) {
  const old = location.href;
  location.hash = address;
  if (location.href === old) dispatchEvent(new HashChangeEvent("hashchange"));
}
