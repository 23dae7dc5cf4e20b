// What a refusal says to a person and, where an option settles the matter, the questions that it becomes.

import { quoted } from "./format.js";
import { plain } from "./words.js";

const TITLES = {
  suspected_leak: "A column seems to give the answer away",
  ambiguous_format: "Some cells can be read in two ways",
  unreadable_table: "The file could not be read",
  missing_column: "A column is missing",
  invalid_value: "Some cells could not be read",
  target_not_binary: "The rows do not show two outcomes",
  no_features: "No column is left to learn from",
  model_not_found: "There is no such model",
  alias_not_found: "There is no such alias",
  held_back: "The new model was held back",
  incompatible_model: "That model would break the apps that call this alias",
  alias_moved: "Someone else has changed this alias",
  too_large: "That is too large",
  busy: "The service is busy",
  unreachable: "The service could not be reached",
  file_changed: "The file could not be sent",
  reloaded: "The page was reloaded before the service had answered",
};

/** In place of the service's own words, where the faults or the questions say the rest. */
const SUMMARIES = {
  suspected_leak: "A model that relies on something only known after the outcome looks perfect here, and fails in use.",
  held_back: "It failed the checks against the model that is serving, which goes on serving.",
  incompatible_model: "The alias has not moved.",
  alias_moved: "Nothing was changed. Look at the alias as it is now, and then decide again.",
};

/** An answer is [option, value]. A question has `choices`, or else takes its `option`'s value as text. */
const choice = (text, option, value) => ({ text, answer: [option, value] });

const BY_OPTION = {
  decimal: () => ({ text: "How does this file write numbers?", choices: [choice("1,234.5 (decimal point)", "decimal", "."), choice("1.234,5 (decimal comma)", "decimal", ",")] }),
  day_first: () => ({ text: "In this file, what is 03/04/2026?", choices: [choice("3 April (day first)", "day_first", "true"), choice("4 March (month first)", "day_first", "false")] }),
  sheet: (faults) => ({ text: "Which worksheet holds the table?", option: "sheet", choices: faults.filter(({ value }) => value != null).map(({ value }) => choice(value, "sheet", value)) }),
  column_names: () => ({ text: "If the file has no header row, name its columns in order, with commas between", option: "column_names" }),
};

/** `remedies` are the options, beyond those for reading, that the form has. */
export function questionsOf({ code, errors }, remedies) {
  const columns = [...new Set(errors.map(({ column }) => column).filter((column) => column != null))];
  if (code === "suspected_leak" && remedies.includes("exclude")) {
    return columns.map((column) => ({
      text: `Will you know ${quoted(column)} when you ask for a prediction?`,
      hint: plain(errors.find((fault) => fault.column === column).detail),
      choices: [choice("No, leave it out", "exclude", column), choice("Yes, use it", "allow", column)],
    }));
  }
  const about = (option) => errors.filter((fault) => fault.option === option);
  const found = Object.entries(BY_OPTION).flatMap(([option, question]) => (about(option).length ? [question(about(option))] : []));
  if (found.length || code !== "invalid_value") return found;
  const ways = [choice("Skip those rows", "on_error", "skip"), ...(columns.length === 1 ? [choice(`Leave ${quoted(columns[0])} out`, "exclude", columns[0])] : [])];
  const choices = ways.filter(({ answer }) => remedies.includes(answer[0]));
  return choices.length ? [{ text: "Correct the file and choose it again, or:", choices }] : [];
}

function placeOf({ line, row_index: row, column }) {
  const place = line != null ? `Line ${line}` : row != null && `Row ${row + 1}`;
  return place ? [place, column].filter(Boolean).join(", ") : null;
}

/** {title, summary, faults}. Every cell at fault is listed, however like the others it is. */
export function describe({ code, detail, errors }, asking = false) {
  if (errors.some(({ option }) => option === "sheet")) return { title: "This workbook has several worksheets", faults: [] };
  const summary = SUMMARIES[code] ?? plain(detail);
  const told = (fault) => (code in SUMMARIES ? asking && code === "suspected_leak" : detail.includes(fault.detail) && (errors.length === 1 || !placeOf(fault)));
  const faults = errors.filter((fault) => !told(fault)).map((fault) => ({ place: placeOf(fault) ?? (code === "suspected_leak" ? fault.column : null), text: plain(fault.detail) }));
  return { title: TITLES[code] ?? "That did not work", summary, faults };
}
