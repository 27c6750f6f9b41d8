// Requests to the service, and the curl line that makes the same request.
import { h } from "./dom.js";

const KEY = "tastemap-key";

export const hasKey = () => KEY in sessionStorage;
export const forgetKey = () => sessionStorage.removeItem(KEY);
// A header holds bytes, and the service compares them with the key's UTF-8.
export const setKey = (key) =>
  sessionStorage.setItem(KEY, String.fromCharCode(...new TextEncoder().encode(key)));

/** A tag for paths, which encodes each id in them. */
export const path = (parts, ...ids) => String.raw(parts, ...ids.map(encodeURIComponent));

/** A parameter given an array is repeated. */
export function withQuery(address, parameters) {
  const pairs = Object.entries(parameters).flatMap(([name, value]) =>
    [value].flat().map((each) => [name, each]),
  );
  return `${address}?${new URLSearchParams(pairs)}`;
}

// Beside the page, not at the root: a proxy may serve all of this under a sub-path.
const located = (address) => new URL(".", location).href + address.slice(1);

export const get = (address, signal) => send(address, { signal });
export const remove = (address) => send(address, { method: "DELETE" });
export const postFile = (address, body) => send(address, { method: "POST", body });
export const post = (address, document = {}, method = "POST") =>
  send(address, {
    method,
    body: JSON.stringify(document),
    headers: { "content-type": "application/json" },
  });

async function send(address, request) {
  const key = hasKey() && { authorization: `Bearer ${sessionStorage.getItem(KEY)}` };
  const response = await fetch(located(address), {
    ...request,
    headers: { ...request.headers, ...key },
  }).catch(() => {
    throw refusal(0, "The service did not answer.");
  });
  if (response.ok) return response.status === 204 ? null : response.json();
  const problem = await response
    .json()
    .catch(() => ({ detail: `${response.status} ${response.statusText}` }));
  throw refusal(response.status, problem.detail);
}

const refusal = (status, detail) => Object.assign(new Error(detail), { status });

/** Wraps an async function so that a call which a later one has overtaken is dropped. */
export function latestOnly(load) {
  let latest = 0;
  return async (...given) => {
    const turn = ++latest;
    const result = await load(...given);
    if (turn !== latest) throw new DOMException("overtaken", "AbortError");
    return result;
  };
}

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

export function curl(address, document) {
  const code = h(
    "code",
    [
      `curl ${quoted(located(address))}`,
      hasKey() && '-H "Authorization: Bearer $TASTEMAP_API_KEY"',
      document && `-H 'Content-Type: application/json' -d ${quoted(JSON.stringify(document))}`,
    ]
      .filter(Boolean)
      .join(" "),
  );
  const onclick = async ({ target }) => {
    getSelection().selectAllChildren(code); // the clipboard is closed to pages on plain HTTP
    if (!navigator.clipboard) return;
    await navigator.clipboard.writeText(code.textContent);
    target.textContent = "Copied";
  };
  return h("div.curl", code, h("button.quiet", { onclick }, "Copy"));
}
