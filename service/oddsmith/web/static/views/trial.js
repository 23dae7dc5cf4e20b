// Trying one row: its fields, its probability and the reasons.

import { getAlias, getExport, predictRow } from "../api/calls.js";
import { Command } from "../parts/command.js";
import { MenuField, TextField } from "../parts/controls.js";
import { Awaiting, ModelLink, Notices, Reasons } from "../parts/display.js";
import { html, submitting } from "../parts/html.js";
import { counted, percent, quoted } from "../rules/format.js";
import { outcomeOf } from "../rules/outcome.js";
import { rowFields } from "../rules/row.js";
import { edit, formOf } from "../state/forms.js";
import { refresh, reply } from "../state/replies.js";

const FIRST_FIELDS = 12;
const REASONS = 6;
const MAX_IN_MENU = 40;
const MAX_SUGGESTED = 1000;
const ANOTHER = "\u0000";

export function Trial({ name, alias, model, threshold }) {
  const full = reply(getExport(model.id));
  if (!full.value) return html`<${Awaiting} reply=${full} />`;
  const form = formOf(`try:${name}`);
  const fields = rowFields(full.value, form.choices.typed);
  const unread = fields.filter(({ error }) => error);
  const json = { rows: [Object.fromEntries(fields.map(({ column, value }) => [column, value]))], explain: REASONS };
  // By id, so that a made-up row is neither recorded nor counted among the alias's.
  const answer = unread.length ? null : reply(predictRow(model.id, { ...json, threshold }));
  const enter = (column, text, another) => {
    edit(form, { typed: new Map(form.choices.typed).set(column, text), others: new Map(form.choices.others).set(column, another) });
    if (alias) refresh(getAlias(name));
  };
  const inputs = (some) => html`<div class="fields">${some.map((field) => html`<${Input} key=${field.column} field=${field} another=${form.choices.others?.get(field.column)} enter=${enter} />`)}</div>`;
  const rest = fields.slice(FIRST_FIELDS);
  return html`<div class="trial">
      <form class="card" aria-label="The row" onSubmit=${submitting(() => {})}>
        <p class="muted">It starts with middling numbers, the commonest values, and dates from today. Leave empty what you do not know.</p>
        ${inputs(fields.slice(0, FIRST_FIELDS))}
        ${rest.length > 0 && html`<details><summary>${counted(rest.length, "more column")}, with less influence</summary>${inputs(rest)}</details>`}
        <p class="glance" aria-hidden="true"><b>${percent(answer?.value?.probabilities[0])}</b> chance of ${outcomeOf(model)}</p>
      </form>
      <div id="prediction" role="status">
        ${answer?.problem ? html`<${Awaiting} reply=${answer} />` : html`<${Prediction} model=${model} answer=${answer?.value} unread=${unread} />`}
      </div>
    </div>
    <${Command} call=${answer && predictRow(name, json)} />`;
}

/** Any value can be entered, since the model also scores one that it has not seen. */
function Input({ field: { column, text, levels, read, hint }, another, enter }) {
  const typing = { value: text, onValue: (typed) => enter(column, typed, another) };
  if (!levels || levels.length > MAX_IN_MENU) {
    const help = levels ? "Pick a known value, or type any other." : hint;
    return html`<${TextField} label=${column} hint=${help} read=${read} suggestions=${levels?.slice(0, MAX_SUGGESTED)} ...${typing} />`;
  }
  const unlisted = another || (text !== "" && !levels.includes(text));
  const options = [...levels.map((level) => [level, level]), [ANOTHER, "Another value…"], ["", "(unknown)"]];
  const choose = (value) => enter(column, value === ANOTHER ? "" : value, value === ANOTHER);
  return html`<div class="stack tight">
    <${MenuField} label=${column} options=${options} value=${unlisted ? ANOTHER : text} onValue=${choose} />
    ${unlisted && html`<${TextField} label="Other value of ${column}" ...${typing} />`}
  </div>`;
}

function Prediction({ model, answer, unread }) {
  if (!answer) {
    const why = unread.length ? `Correct ${unread.map(({ column }) => quoted(column)).join(", ")} to get an answer.` : "Working it out…";
    return html`<section class="card result"><h2><b>–</b> ${why}</h2></section>`;
  }
  const { probabilities: [chance], flagged: [flagged], reasons: [reasons], threshold } = answer;
  return html`<section class="card result ${flagged ? "flagged" : ""}">
    <h2><b id="probability">${percent(chance)}</b> chance of ${outcomeOf(model)}</h2>
    <div class="gauge" style=${{ "--chance": chance, "--threshold": threshold }} />
    <p><strong>${flagged ? "Flagged" : "Not flagged"}.</strong> That is ${flagged ? "at or above" : "below"} the threshold of ${percent(threshold)}.</p>
    <${Notices} notices=${answer.notices.map(({ message }) => ({ message: message.replace(" in 1 row", "") }))} />
    <${Reasons} reasons=${reasons} />
    <p class="note">Answered by model <${ModelLink} id=${answer.model} />.</p>
  </section>`;
}
