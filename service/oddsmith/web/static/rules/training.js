// From the "New model" form to its call.

import { train } from "../api/calls.js";
import { readAmount, readShare } from "./entries.js";
import { readingOptions, useOptions } from "./reading.js";
import { targetOf } from "./target.js";

export const costOptions = ({ miss = "", alarm = "" }) => ({ fn_cost: readAmount(miss).value, fp_cost: readAmount(alarm).value });

function thresholdOptions(choices) {
  if (choices.rule === "costs") return costOptions(choices);
  return choices.rule === "capacity" ? { max_flagged: readShare(choices.capacity ?? "").value } : {};
}

/** An alias that exists keeps what it has, unless the user says otherwise. A new one records if a column looks like an id. */
export function rowIdOf({ table, choices }, existing) {
  if (!choices.alias?.trim()) return "";
  if (choices.rowId != null) return table.columns.some(({ name }) => name === choices.rowId) ? choices.rowId : "";
  return existing ? "" : (table.columns.find(({ hint }) => hint === "row_id")?.name ?? "");
}

/** Null while a choice is open. `existing` is the alias that has the chosen name already. */
export function trainingCall(form, existing) {
  const { choices } = form;
  const [target, threshold, rowId] = [targetOf(form), thresholdOptions(choices), rowIdOf(form, existing)];
  if (!target.options || Object.values(threshold).some((value) => value == null)) return null;
  return train(form.file, {
    ...target.options,
    ...useOptions(form, [...target.taken, rowId]),
    ...threshold,
    terms: choices.pValues ? null : "flexible",
    alias: choices.alias?.trim(),
    row_id: rowId,
    note: choices.note?.trim(),
    ...readingOptions(form),
  });
}
