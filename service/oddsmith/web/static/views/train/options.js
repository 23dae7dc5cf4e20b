// The rest of the training form: the columns, when to flag a row, and the model's name.

import { Check, Choices, columnOptions, Menu, MenuField, TextField } from "../../parts/controls.js";
import { html } from "../../parts/html.js";
import { readAlias, readAmount, readShare } from "../../rules/entries.js";
import { counted, percent } from "../../rules/format.js";
import { USES } from "../../rules/reading.js";
import { targetOf } from "../../rules/target.js";
import { rowIdOf } from "../../rules/training.js";
import { bound, edit } from "../../state/forms.js";

const KINDS = { numeric: "numbers", categorical: "categories", date: "dates", text: "free text" };
const RULES = [["even", "When it is more likely than not"], ["costs", "By what mistakes cost"], ["capacity", "By how many we can handle"]];

export function Columns({ form, existing }) {
  const taken = [...targetOf(form).taken, rowIdOf(form, existing)];
  const columns = form.table.columns.filter(({ name }) => !taken.includes(name));
  const useOf = (name) => form.choices.uses?.get(name) ?? "";
  const setUse = (name, use) => edit(form, { uses: new Map(form.choices.uses).set(name, use) });
  const changed = columns.filter(({ name }) => useOf(name));
  const line = ({ name, kind, hint }) => html`<div>
    <span>${name} <span class="note">${hint === "row_id" ? "ids" : KINDS[kind]}</span></span>
    <${Menu} aria-label=${name} options=${Object.entries(USES)} value=${useOf(name)} onValue=${(use) => setUse(name, use)} />
  </div>`;
  const wordy = ({ name }) => html`<${Check} label="Learn from the words in ${name}" value=${useOf(name) === "text"} onValue=${(on) => setUse(name, on ? "text" : "")} />`;
  return html`<section class="card stack step">
    <h2>What it learns from</h2>
    <p class="muted">Leave out any column that you will not know when you ask for a prediction. What is recognised as an id or as free text is left out, and the report lists it. A code or a reference number may not be recognised, so leave those out here.</p>
    ${columns.filter(({ kind }) => kind === "text").map(wordy)}
    <details>
      <summary>Choose among ${counted(columns.length, "column")}${changed.length > 0 && ` (${changed.length} changed)`}</summary>
      <div class="lines">${columns.map(line)}</div>
    </details>
    <${Check} label="I need p-values" hint="The model then keeps to straight lines, which is often less accurate than curves and interactions." ...${bound(form, "pValues")} />
  </section>`;
}

export function Costs({ form, required }) {
  const cost = { required, read: readAmount, inputmode: "decimal" };
  return html`<div class="fields">
    <${TextField} label="Cost of a miss" hint="A real case that is not flagged." ...${cost} ...${bound(form, "miss")} />
    <${TextField} label="Cost of a false alarm" hint="A case that is flagged for nothing." ...${cost} ...${bound(form, "alarm")} />
  </div>`;
}

export function Decision({ form }) {
  const rule = bound(form, "rule", "even");
  return html`<section class="card stack step">
    <h2>Where to draw the line</h2>
    <${Choices} label="When should a case be flagged?" options=${RULES} ...${rule} />
    ${rule.value === "costs" && html`<${Costs} form=${form} required />`}
    ${rule.value === "capacity" && html`<div class="fields">
      <${TextField} label="Flag at most" unit="% of cases" required inputmode="decimal" read=${readShare} ...${bound(form, "capacity")} />
    </div>`}
  </section>`;
}

export function Naming({ form, existing }) {
  const named = Boolean(form.choices.alias?.trim());
  const aliasHint = existing
    ? "This alias exists. The new model will take over from the one that is serving, if it passes the checks."
    : "An alias is a lasting name, such as late-shipments, that stays when you replace the model. It gets a page that follows its results.";
  const overruled = existing?.threshold != null && `${existing.name} flags from ${percent(existing.threshold)}, whichever line this model draws. That can be changed on its page.`;
  const unrecorded = existing?.row_id ? `As now: ${existing.row_id}` : "Do not record predictions";
  return html`<section class="card stack step">
    <h2>Its name</h2>
    <div class="pair">
      <${TextField} label="Alias (optional)" hint=${aliasHint} autocapitalize="off" read=${readAlias} ...${bound(form, "alias")} />
      <${TextField} label="Note (optional)" hint="To tell this model from the others." maxlength="1000" ...${bound(form, "note")} />
      ${named && html`<${MenuField} label="Column that identifies a case" hint="Each prediction is recorded under it, to be checked against what happens."
        options=${[["", unrecorded], ...columnOptions(form.table.columns)]} ...${bound(form, "rowId")} value=${rowIdOf(form, existing)} />`}
    </div>
    ${overruled && html`<p class="banner">${overruled}</p>`}
  </section>`;
}
