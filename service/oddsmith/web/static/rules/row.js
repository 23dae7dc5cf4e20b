// One row to try: a field for each column that a model reads, starting at a typical value.

import { readDate, readNumber } from "./entries.js";
import { number } from "./format.js";

const DAY_MS = 86_400_000;

function numberField({ minimum, maximum, fill, number_format: format }) {
  const mark = format?.decimal ?? ".";
  const whole = Number.isInteger(minimum) && Number.isInteger(maximum);
  const digits = whole ? 0 : Math.min(20, Math.max(0, 2 - Math.floor(Math.log10(maximum - minimum || 1))));
  return {
    typical: fill == null ? "" : String(Number(fill.toFixed(digits))).replace(".", mark),
    read: (typed) => readNumber(typed, mark),
    hint: minimum == null ? null : `Seen from ${number(minimum)} to ${number(maximum)}`,
  };
}

const readText = (typed) => ({ value: typed.trim() ? typed : null });
const levelField = ({ levels }) => ({ typical: levels[0] ?? "", read: readText, levels });
const textField = () => ({ typical: "", read: readText });

function dateField({ bins }, daysAhead) {
  const timed = bins?.some(({ label }) => /^\d\d:\d\d/.test(label));
  const date = new Date(Date.now() + Math.round(daysAhead) * DAY_MS).toISOString().slice(0, 10);
  return { typical: timed ? `${date} 12:00` : date, read: readDate };
}

const FIELDS = { numeric: numberField, categorical: levelField, date: dateField, text: textField };

/** The most influential first. `typed` has what the user has entered, by column. Each field has a `value` or an `error`. */
export function rowFields(model, typed = new Map()) {
  const ranked = model.features.toSorted((a, b) => b.importance - a.importance);
  const spans = ranked.filter(({ columns }) => columns.length === 2);
  const own = new Map(ranked.filter(({ columns }) => columns.length === 1).map((feature) => [feature.columns[0], feature]));
  return [...new Set(ranked.flatMap(({ columns }) => columns))].map((column) => {
    const feature = own.get(column) ?? { kind: "date" };
    const field = FIELDS[feature.kind](feature, spans.find(({ columns }) => columns[1] === column)?.fill ?? 0);
    const text = typed.get(column) ?? field.typical;
    return { ...field, column, text, ...field.read(text) };
  });
}
