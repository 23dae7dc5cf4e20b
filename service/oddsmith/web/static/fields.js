// The inputs for one row of a model, each starting at a typical value.

import { el } from "./dom.js";

const MAX_IN_MENU = 40;
const MAX_SUGGESTED = 1000;
const DAY_MS = 86_400_000;

const short = (number) => number.toLocaleString("en", Math.abs(number) < 1000 ? { maximumSignificantDigits: 4 } : { maximumFractionDigits: 0 });

function numberField({ minimum, maximum, fill }) {
  const whole = Number.isInteger(minimum) && Number.isInteger(maximum);
  const decimals = whole ? 0 : Math.min(20, Math.max(0, 2 - Math.floor(Math.log10(maximum - minimum || 1))));
  const input = el("input", { type: "number", step: "any", value: fill == null ? "" : Number(fill.toFixed(decimals)) });
  const hint = el("span", { className: "note" }, `Seen from ${short(minimum)} to ${short(maximum)}`);
  return { input, extra: minimum == null ? null : hint };
}

function levelField({ levels, level_count: count }, index) {
  if (Math.max(levels.length, count) <= MAX_IN_MENU) {
    return { input: el("select", {}, levels.map((level) => new Option(level, level)), new Option("(unknown)", "")) };
  }
  const list = el("datalist", { id: `levels-${index}` }, levels.slice(0, MAX_SUGGESTED).map((level) => new Option(level, level)));
  const input = el("input", { type: "text", value: levels[0] ?? "" });
  input.setAttribute("list", list.id);
  return { input, extra: list };
}

const textField = () => ({ input: el("input", { type: "text" }) });

function dateField(feature, daysAhead = 0) {
  const timed = feature.kind === "date" && feature.bins?.some(({ label }) => /^\d\d:\d\d/.test(label));
  const day = new Date(Date.now() + Math.round(daysAhead) * DAY_MS).toISOString().slice(0, 10);
  return { input: el("input", timed ? { type: "datetime-local", value: `${day}T12:00` } : { type: "date", value: day }) };
}

/** One field for each column that the model reads, the most influential first: {column, element, value()}. */
export function rowFields(model) {
  const ranked = model.features.toSorted((a, b) => b.importance - a.importance);
  const leadTimes = ranked.filter((feature) => feature.columns.length === 2);
  const columns = new Set(ranked.flatMap((feature) => feature.columns));
  const own = new Map(ranked.filter((feature) => feature.columns.length === 1).map((feature) => [feature.columns[0], feature]));
  return [...columns].map((column, index) => {
    const feature = own.get(column) ?? { kind: "date" };
    const daysAhead = leadTimes.find((lead) => lead.columns[1] === column)?.fill ?? 0;
    const make = { numeric: () => numberField(feature), categorical: () => levelField(feature, index), date: () => dateField(feature, daysAhead), text: textField };
    const { input, extra } = make[feature.kind]();
    const value = () => (input.value === "" ? null : input.type === "number" ? input.valueAsNumber : input.value);
    return { column, value, element: el("label", { className: "field" }, column, input, extra) };
  });
}
