// A form's file: choosing it, finding its columns, and settling how it is read.

import { listColumns } from "../api/calls.js";
import { READING, readingOptions } from "../rules/reading.js";
import { edit, reset, slotOnScreen } from "./forms.js";
import { assign, state } from "./store.js";
import { run, uploadForJson } from "./tasks.js";

const NO_SHEET = "?"; // a name that no worksheet can have, so the refusal lists them all

/** `header` is a column that the file should have, which helps to find its header row. */
export function chooseFile(form, file, { header, choices = {} }) {
  reset(form, { file, header, choices });
  return readFile(form);
}

/** The user's choices stay as they are. */
export async function readFile(form, overrides) {
  const options = { ...readingOptions(form), target: form.reading.header || form.header, ...overrides };
  const task = await run(form, { kind: "reading", title: "Reading the file" }, async (running) => {
    const table = await uploadForJson(running, listColumns(form.file, options));
    running.stop.signal.throwIfAborted();
    assign(form, { table, task: null });
    if (form.slot === slotOnScreen()) assign(state, { focus: "setup" });
  });
  if (form.task === task && task.problem) assign(form, { table: null });
}

export const askWhichSheet = (form) => readFile(form, { sheet: NO_SHEET });

/** Puts answers, each [option, value], into the form, where they can be seen and changed. Then goes on with `again`. */
export function applyAnswers(form, answers, again) {
  const columnsChange = form.task.kind === "reading" || answers.some(([option]) => option === "sheet" || option === "column_names");
  for (const [option, value] of answers) {
    if (READING.includes(option)) edit(form, { [option]: value }, "reading");
    else if (option === "on_error") edit(form, { skip: true });
    else edit(form, { uses: new Map(form.choices.uses).set(value, option) });
  }
  return columnsChange ? readFile(form) : again();
}
