// Figures, dates and names as people read them. A figure that is not known is a dash.

const DASH = "–";

export const quoted = (value) => `“${value}”`;
export const whole = (count) => Math.round(count).toLocaleString("en");
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
export const decimals = (value, digits = 3) => (value == null ? DASH : value.toFixed(digits).replace("-", "−"));

export function number(value) {
  if (value == null) return DASH;
  return value.toLocaleString("en", Math.abs(value) < 1000 ? { maximumSignificantDigits: 4 } : { maximumFractionDigits: 0 });
}

export const per100 = (cost) => (cost == null ? DASH : number(Number((100 * cost).toPrecision(3))));

export function percent(share) {
  if (share == null) return DASH;
  if (share > 0 && share < 0.0005) return "<0.1%";
  if (share < 1 && share >= 0.9995) return ">99.9%";
  return share.toLocaleString("en", { style: "percent", maximumFractionDigits: 1 });
}

export const when = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
/** The ledger's days are in UTC. */
export const day = (date, year) => new Date(date).toLocaleDateString(undefined, { day: "numeric", month: "short", year, timeZone: "UTC" });

/** Ids start with the time, so it is their ends that differ. */
export const shortId = (id) => id.slice(-6);
export const modelName = (model) => model.note || model.file_name || `Model ${shortId(model.id)}`;

/** Enough to recognise a model by. */
export const modelFacts = (model) => [model.file_name, model.note && quoted(model.note), `trained ${when(model.created_at)}`].filter(Boolean).join(" · ");

/** "a, b and c", or "a, b and 7 more". */
export function listed(items, most, joint = "and") {
  const shown = items.length > most + 1 ? [...items.slice(0, most), `${whole(items.length - most)} more`] : items;
  return [shown.slice(0, -1).join(", "), shown.at(-1)].filter(Boolean).join(` ${joint} `);
}
