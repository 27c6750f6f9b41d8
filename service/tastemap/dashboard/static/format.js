// Numbers, times and names as people read them. A missing value is a dash.
const orDash =
  (format) =>
  (value, ...more) =>
    value === null || value === undefined ? "–" : format(value, ...more);

const WHOLE = new Intl.NumberFormat("en");
const UNITS = { day: 86_400, hour: 3_600, minute: 60 };

export const count = orDash((value) => WHOLE.format(value));
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const decimal = orDash((value, digits = 3) => value.toFixed(digits));
export const percent = orDash((share, digits = 1) => `${(share * 100).toFixed(digits)}%`);
export const moment = orDash((time) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" }),
);

/** "in 12 minutes", "3 days ago". */
export const fromNow = orDash((time) => {
  const seconds = (new Date(time) - Date.now()) / 1000;
  const unit = Object.keys(UNITS).find((name) => Math.abs(seconds) >= UNITS[name]);
  if (!unit) return seconds > 1 ? "within a minute" : "just now";
  return new Intl.RelativeTimeFormat("en").format(Math.round(seconds / UNITS[unit]), unit);
});

export const itemName = (item) => item.title || item.item_id;
export const withoutYear = (item) => itemName(item).replace(/ \(\d{4}\)$/, "");
export const clusterName = (cluster) =>
  cluster.genres.slice(0, 2).join(" · ") || `Cluster ${cluster.cluster_id}`;
export const shortened = (text, length) =>
  text.length > length ? `${text.slice(0, length - 1).trimEnd()}…` : text;
