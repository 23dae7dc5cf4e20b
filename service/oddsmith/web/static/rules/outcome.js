// A model's outcome, in the user's words. The report has the same rules, in outcome.py.

import { listed, quoted } from "./format.js";
import { BLANK } from "./target.js";

const NAMED_VALUES = 3;

/** The values that count as yes. A model that groups a column's values answers true, and has them in its options. */
const yesValues = ({ positive, options }) => (positive === true && options?.positive != null && !options.target_when ? [options.positive].flat() : [positive]);

/** Whether the target's own name says what happened, as “late” does and “status” does not. */
export const namesItself = (model) => yesValues(model).every((value) => /^(true|yes|y|1)$/i.test(value));

const valuesInWords = (model) => listed(yesValues(model).map((value) => (value === BLANK ? "a blank" : quoted(value))), NAMED_VALUES, "or");

/** What a model looks for: “late”, or “lost” in status. */
export const outcomeOf = (model) => (namesItself(model) ? quoted(model.target) : `${valuesInWords(model)} in ${model.target}`);
export const purposeOf = (model) => `Predicting ${outcomeOf(model)}`;

/** How a case turned out. */
export function happened(model, outcome) {
  if (typeof outcome !== "boolean" || model.positive !== true) return `${model.target} was ${quoted(outcome)}`;
  const was = outcome ? "was" : "was not";
  return namesItself(model) ? `it ${was} ${quoted(model.target)}` : `${model.target} ${was} ${valuesInWords(model)}`;
}
