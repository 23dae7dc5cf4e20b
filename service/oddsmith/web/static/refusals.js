// Shows why a call was refused and, where an option settles the matter, turns that into a question.

import { el, quoted, radio } from "./dom.js";

const TITLES = {
  suspected_leak: "A column seems to give the answer away",
  positive_required: "Which outcome should it look for?",
  ambiguous_format: "Some cells can be read in two ways",
  unreadable_table: "The file could not be read",
  missing_column: "A column is missing",
  invalid_value: "Some cells could not be read",
  target_not_binary: "The column to predict needs exactly two values",
  model_not_found: "There is no such model",
  too_large: "That is too large",
  busy: "The service is busy",
};

const LEAK = "A model that relies on something only known after the outcome looks perfect here, and fails in use.";
const SHEETS = "It is not clear which worksheet to read.";

/** An answer is [option, value]. A question has `choices`, or else takes its `option`'s value as text. */
const choice = (text, option, value) => ({ text, answer: [option, value] });

function questions({ code, errors }, settles) {
  const about = (option) => errors.filter((item) => item.option === option);
  const listed = (items, option) => items.filter(({ value }) => value != null).map(({ value }) => choice(String(value), option, value));
  const columns = [...new Set(errors.map((item) => item.column).filter((column) => column != null))];
  const found = [];
  if (code === "suspected_leak") {
    const once = errors.filter(({ column }, index) => errors.findIndex((item) => item.column === column) === index);
    return once.map(({ column, detail }) => ({
      text: `Will you know ${quoted(column)} when you ask for a prediction?`,
      hint: detail,
      choices: [choice("No, leave it out", "exclude", column), choice("Yes, use it", "allow", column)],
    }));
  }
  if (code === "positive_required") found.push({ text: "The outcome", choices: listed(errors, "positive") });
  if (about("decimal").length) {
    const choices = [choice("1,234.5 (decimal point)", "decimal", "."), choice("1.234,5 (decimal comma)", "decimal", ",")];
    found.push({ text: "How does this file write numbers?", choices });
  }
  if (about("day_first").length) {
    const choices = [choice("3 April (day first)", "day_first", true), choice("4 March (month first)", "day_first", false)];
    found.push({ text: "In this file, what is 03/04/2026?", choices });
  }
  if (about("sheet").length) {
    found.push({ text: "Which worksheet holds the table?", option: "sheet", choices: listed(about("sheet"), "sheet") });
  }
  if (about("column_names").length) {
    found.push({ text: "If the file has no header row, name its columns in order, with commas between", option: "column_names" });
  }
  if (code === "invalid_value" && !found.length) {
    const remedies = [choice("Skip those rows", "on_error", "skip")];
    if (columns.length === 1) remedies.push(choice(`Leave ${quoted(columns[0])} out`, "exclude", columns[0]));
    const choices = remedies.filter(({ answer }) => settles.includes(answer[0]));
    if (choices.length) found.push({ text: "Correct the file and choose it again, or:", choices });
  }
  return found;
}

function questionField({ text, hint, choices, option }, index) {
  if (!choices?.length) {
    const input = el("input", { type: "text", required: true });
    return { element: el("label", { className: "field" }, text, input), answer: () => [option, input.value] };
  }
  const radios = choices.map((each, place) => radio(`question-${index}`, place, each.text, choices.length === 1));
  const element = el("fieldset", {}, el("legend", {}, text), el("div", { className: "choices" }, radios), hint && el("p", { className: "note" }, hint));
  return { element, answer: () => choices[element.querySelector(":checked").value].answer };
}

function fault({ line, row_index: row, column, detail }) {
  const place = [line != null ? `Line ${line}` : row != null && `Row ${row + 1}`, column].filter(Boolean).join(", ");
  return el("li", {}, place && el("strong", {}, `${place}: `), detail);
}

/** `onAnswers` gets the answers; `settles` names the remedies beyond reading options that its form has. */
export function refusalCard(problem, { onAnswers, settles = [] } = {}) {
  const fields = onAnswers ? questions(problem, settles).map(questionField) : [];
  const leak = problem.code === "suspected_leak" && fields.length > 0;
  const sheets = fields.length > 0 && problem.errors.some((item) => item.option === "sheet");
  const plainer = leak ? LEAK : sheets ? SHEETS : null; // the service's own words name options, not buttons
  const faults = plainer ? [] : problem.errors.filter((item) => !problem.detail.includes(item.detail));
  const onsubmit = (event) => {
    event.preventDefault();
    onAnswers(fields.map((field) => field.answer()));
  };
  return el(
    "form",
    { className: `card refusal ${fields.length ? "question" : ""}`, role: "alert", tabIndex: -1, onsubmit },
    el("h2", {}, TITLES[problem.code] ?? (fields.length ? "One thing to settle" : "That did not work")),
    el("p", {}, plainer ?? problem.detail),
    faults.length > 0 && el("ul", { className: "faults" }, faults.map(fault)),
    problem.model && el("p", {}, el("a", { href: `#/models/${problem.model}` }, "The model itself was stored: open it")),
    fields.map((field) => field.element),
    fields.length > 0 && el("button", { className: "primary" }, "Continue"),
  );
}
