// One row to try: a field for each column that a model reads, starting at a typical value.

import { readDate, readNumber, written } from "./entries.js";

const MINUTE_MS = 60_000;
const DAY_MS = 86_400_000;

/** A decile's edge may have a little over half of the rows below it. */
const ABOUT_HALF = 0.52;

/** From the deciles that a model keeps for measuring drift. The last count is of the gaps. */
function medianOf({ name, minimum, fill }, baselines) {
  const { axis, counts } = baselines.find((each) => each.axis.feature === name) ?? {};
  if (!axis?.edges) return fill;
  const rowsBelow = (place) => counts.slice(0, place + 1).reduce((sum, rows) => sum + rows, 0);
  return axis.edges.findLast((_, place) => rowsBelow(place) <= ABOUT_HALF * rowsBelow(axis.edges.length)) ?? minimum;
}

const rounded = (value) => (Math.abs(value) < 1000 ? Number(value.toPrecision(4)) : Math.round(value));

function numberField({ minimum, maximum, median, number_format: format }) {
  const mark = format?.decimal ?? ".";
  return {
    typical: median == null ? "" : written(rounded(median), mark),
    read: (typed) => readNumber(typed, mark),
    hint: minimum == null ? null : `Seen from ${written(rounded(minimum), mark)} to ${written(rounded(maximum), mark)}`,
  };
}

const readText = (typed) => ({ value: typed.trim() ? typed : null });
const levelField = ({ levels }) => ({ typical: levels[0] ?? "", read: readText, levels });
const textField = () => ({ typical: "", read: readText });

const hasTimes = ({ bins }) => Boolean(bins?.some(({ label }) => /^\d\d:\d\d/.test(label)));

/** Each date's days from today, such that the days between two are typical. Where spans disagree, the first counts. */
function daysAhead(spans) {
  const days = new Map();
  for (let left = spans; left.length; ) {
    const span = left.find(({ columns }) => columns.some((column) => days.has(column))) ?? left[0];
    const [[start, end], length] = [span.columns, span.median ?? 0];
    if (!days.has(start)) days.set(start, days.has(end) ? days.get(end) - length : 0);
    if (!days.has(end)) days.set(end, days.get(start) + length);
    left = left.filter((each) => each !== span);
  }
  return days;
}

function dateField(feature, days) {
  const timed = hasTimes(feature);
  const noon = (Math.floor(Date.now() / DAY_MS) + 0.5) * DAY_MS;
  const moment = new Date(noon + Math.round((days * DAY_MS) / MINUTE_MS) * MINUTE_MS).toISOString();
  return { typical: timed ? moment.slice(0, 16).replace("T", " ") : moment.slice(0, 10), read: readDate };
}

const FIELDS = { numeric: numberField, categorical: levelField, date: dateField, text: textField };

/** From a model's export, the most influential first. `typed` has what the user has entered, by column. Each field has a `value` or an `error`. */
export function rowFields({ model, scoring }, typed = new Map()) {
  const ranked = model.features.map((feature) => ({ ...feature, median: medianOf(feature, scoring.baselines) })).toSorted((a, b) => b.importance - a.importance);
  const days = daysAhead(ranked.filter(({ columns }) => columns.length === 2));
  const own = new Map(ranked.filter(({ columns }) => columns.length === 1).map((feature) => [feature.columns[0], feature]));
  const inputs = [...new Set(ranked.flatMap(({ columns }) => columns))];
  const dates = inputs.filter((column) => days.has(column) || own.get(column).kind === "date");
  return inputs.map((column) => {
    const feature = own.get(column) ?? { kind: "date" };
    const field = FIELDS[feature.kind](feature, days.get(column) ?? 0);
    const text = typed.get(column) ?? field.typical;
    const adrift = feature.kind === "date" && dates.length > 1 && !days.has(column) && !typed.has(column);
    return { ...field, ...(adrift && { hint: "Set this: how far it usually is from the other dates is not known." }), column, text, ...field.read(text) };
  });
}
