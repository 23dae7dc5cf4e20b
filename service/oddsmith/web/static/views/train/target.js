// Saying what to predict.

import { Choices, columnOptions, Menu, MenuField, TextField } from "../../parts/controls.js";
import { html } from "../../parts/html.js";
import { readNumber } from "../../rules/entries.js";
import { counted } from "../../rules/format.js";
import { A_NUMBER, BLANK, columnTarget, comparisonTarget, OPERATORS, outcomeColumns, valuesOf, wayOf } from "../../rules/target.js";
import { bound, edit } from "../../state/forms.js";

const WAYS = [["column", "A column says it"], ["comparison", "Compare two dates or numbers"]];
const SIDES = [["positive", "Counts as yes"], ["negative", "Counts as no"], ["neither", "Leave these rows out"]];
const CHOOSE = ["", "Choose a column"];

const shown = (value) => (value === BLANK ? "(blank)" : value);

export function Target({ form }) {
  const way = wayOf(form);
  return html`<section class="card stack step">
    <h2>The outcome</h2>
    <${Choices} label="How does the file show what happened?" options=${WAYS} ...${bound(form, "way", way)} />
    <${way === "column" ? FromColumn : FromComparison} form=${form} />
  </section>`;
}

function FromColumn({ form }) {
  const offered = outcomeColumns(form.table);
  const { column, values, options } = columnTarget(form);
  const having = (test) => columnOptions(offered.filter((each) => test(valuesOf(each).length)));
  const menu = [CHOOSE, ["Two values", having((count) => count === 2)], ["More values", having((count) => count > 2)]];
  const hint = offered.length ? null : "No column holds a few values that recur. Compare two columns, or check how the file was read.";
  return html`<div class="pair">
      <${MenuField} label="What do you want to predict?" required hint=${hint} options=${menu} value=${column?.name ?? ""} onValue=${(target) => edit(form, { target, sides: null })} />
      ${values.length === 2 && html`<${TwoValues} form=${form} values=${values} />`}
    </div>
    ${values.length > 2 && html`<${ManyValues} form=${form} values=${values} settled=${Boolean(options)} />`}`;
}

function TwoValues({ form, values }) {
  const choose = (chosen) => edit(form, { sides: new Map(values.map(({ value }) => [value, value === chosen ? "positive" : "negative"])) });
  return html`<${Choices} label="Which outcome should it look for?" hint="Probabilities will be of this value."
    options=${values.map(({ value }) => [value, shown(value)])} value=${values.find(({ side }) => side === "positive")?.value} onValue=${choose} />`;
}

function ManyValues({ form, values, settled }) {
  const rows = (side) => counted(values.reduce((sum, each) => sum + (each.side === side ? each.rows : 0), 0), "row");
  const line = ({ value, rows: count, side }) => html`<div class=${side}>
    <span>${shown(value)} <span class="note">${counted(count, "row")}</span></span>
    <${Menu} aria-label=${shown(value)} options=${SIDES} value=${side} onValue=${(chosen) => edit(form, { sides: new Map(form.choices.sides).set(value, chosen) })} />
  </div>`;
  return html`<fieldset>
    <legend>What does each value mean?</legend>
    <div class="lines">${values.map(line)}</div>
    <p class=${settled ? "note" : "note wrong"} role="status">
      ${settled ? `Yes: ${rows("positive")}. No: ${rows("negative")}. Left out: ${rows("neither")}.` : "At least one value must count as yes, and one as no."}
    </p>
  </fieldset>`;
}

function FromComparison({ form }) {
  const { columns, measured, bounds, bound: other, byNumber, operator, name } = comparisonTarget(form);
  const others = [CHOOSE, ...(measured?.kind === "numeric" ? [[A_NUMBER, "A fixed number"]] : []), ...columnOptions(bounds)];
  return html`<div class="fields">
      <${MenuField} label="It is a yes when" required options=${[CHOOSE, ...columnOptions(columns)]} ...${bound(form, "measured")} value=${measured?.name ?? ""} />
      <${MenuField} label="Comparison" options=${Object.entries(OPERATORS[measured?.kind ?? "date"])} ...${bound(form, "operator", operator)} />
      <${MenuField} label="Deadline or limit" required options=${others} ...${bound(form, "bound")} value=${byNumber ? A_NUMBER : (other?.name ?? "")} />
      ${byNumber && html`<${TextField} label="The number" required read=${readNumber} ...${bound(form, "limit")} />`}
      <${TextField} label="Call this outcome" required ...${bound(form, "outcome", name)} />
    </div>
    <p class="note">The first column is the result, so the model will not need it. Rows that have no result yet are left out.</p>`;
}
