// From the user's choices to an outcome: the values of one column, or a comparison of two.

import { readNumber } from "./entries.js";

export const BLANK = "(missing)";
/** In place of a second column. No column can have this name in a comparison. */
export const A_NUMBER = "<number>";
export const OPERATORS = {
  date: { ">": "is after", ">=": "is on or after", "<": "is before", "<=": "is on or before" },
  numeric: { ">": "is more than", ">=": "is at least", "<": "is less than", "<=": "is at most" },
};

const named = (columns, name) => columns.find((column) => column.name === name);
const datesHinted = (columns, hint) => columns.filter((column) => column.hint === hint && column.kind === "date");
const sole = (columns) => (columns.length === 1 ? columns[0] : undefined);

/** A column's values. A blank is among them unless the column has just two others. */
export function valuesOf({ levels, blanks }) {
  const values = levels.map(({ value, rows, side }) => ({ value: String(value), rows, side }));
  return blanks && levels.length !== 2 ? [...values, { value: BLANK, rows: blanks, side: null }] : values;
}

export const outcomeColumns = (table) => table.columns.filter((column) => column.levels.length && valuesOf(column).length > 1);
export const comparableColumns = (table) => table.columns.filter(({ kind, name }) => kind in OPERATORS && !/[<>]/.test(name));

/** No column is chosen for the user: a wrong guess would train a convincing model of something else. */
export function columnTarget({ table, choices }) {
  const column = named(outcomeColumns(table), choices.target);
  if (!column) return { values: [], taken: [] };
  const found = valuesOf(column);
  const paired = found.some(({ side }) => side);
  const usual = ({ value, side }) => side ?? (paired || (value === BLANK && found.length > 2) ? "neither" : "negative");
  const values = found.map((each) => ({ ...each, side: choices.sides?.get(each.value) ?? usual(each) }));
  const [positive, negative] = ["positive", "negative"].map((side) => values.filter((each) => each.side === side).map(({ value }) => value));
  const options = positive.length && negative.length ? { target: column.name, positive, negative: column.values ? null : negative } : null;
  return { column, values, options, taken: [column.name] };
}

/** A date is filled in only where no other has a name like it. */
export function comparisonTarget({ table, choices }) {
  const columns = comparableColumns(table);
  const measured = choices.measured == null ? sole(datesHinted(columns, "result")) : named(columns, choices.measured);
  const bounds = columns.filter((column) => column !== measured && column.kind === measured?.kind);
  const byNumber = measured?.kind === "numeric" && choices.bound === A_NUMBER;
  const bound = choices.bound == null ? sole(datesHinted(bounds, "deadline")) : named(bounds, choices.bound);
  const [operator, limit] = [choices.operator ?? ">", byNumber ? readNumber(choices.limit ?? "").value : bound?.name];
  const name = choices.outcome ?? ["late", "outcome", "result"].slice(measured?.kind === "numeric").find((each) => !named(table.columns, each)) ?? "";
  const complete = measured && limit != null && name.trim();
  const options = complete ? { target: name.trim(), target_when: `${measured.name}${operator}${limit}` } : null;
  return { columns, measured, bounds, bound, byNumber, operator, name, options, taken: measured ? [measured.name] : [] };
}

/** A raw export with a result and its deadline, and no yes/no column, starts as a comparison. */
export function wayOf({ table, choices }) {
  const dated = ["result", "deadline"].every((hint) => datesHinted(comparableColumns(table), hint).length);
  return choices.way ?? (dated && !table.columns.some(({ levels }) => levels[0]?.side) ? "comparison" : "column");
}

/** {options, taken}: the options, or null while a choice is open, and the columns that are therefore no features. */
export const targetOf = (form) => (wayOf(form) === "column" ? columnTarget(form) : comparisonTarget(form));
