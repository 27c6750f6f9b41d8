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
export const axisPercent = (share) => `${count(share * 100)}%`;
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
/** Also without the other titles that film catalogues put before the year. */
export const withoutYear = (item) => itemName(item).replace(/( \([^()]*\))* \(\d{4}\)$/, "");
export const people = (number) => `${count(number)} ${number === 1 ? "person" : "people"}`;
export const shortened = (text, length) =>
  text.length > length ? `${text.slice(0, length - 1).trimEnd()}…` : text;

/** For ISO dates, each as the same day in every time zone. */
export const dateFormat = (parts) => {
  const { format } = new Intl.DateTimeFormat("en", { timeZone: "UTC", ...parts });
  return (date) => format(new Date(date));
};
export const day = dateFormat({ month: "short", day: "numeric" });

/** Shortened so that texts which differ still do: those that start alike lose their middle. */
export function distinctlyShortened(texts, length) {
  const alike = Map.groupBy(texts, (text) => shortened(text, length));
  return texts.map((text) => {
    const cut = shortened(text, length);
    const twins = alike.get(cut).filter((other) => other !== text);
    if (!twins.length) return cut;
    const shared = Math.max(...twins.map((twin) => sharedStart(text, twin)));
    const word = text.lastIndexOf(" ", shared) + 1;
    if (word < length / 2) return shortened(text, shared + 8);
    return `${shortened(text, length / 2)} ${shortened(text.slice(word), shared - word + length)}`;
  });
}

function sharedStart(one, other) {
  let length = 0;
  while (length < one.length && one[length] === other[length]) length++;
  return length;
}
