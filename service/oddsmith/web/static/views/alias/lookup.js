// Which model scored a case, and why.

import { lookUp } from "../../api/calls.js";
import { TextField } from "../../parts/controls.js";
import { Awaiting, ModelLink, Reasons } from "../../parts/display.js";
import { html, submitting } from "../../parts/html.js";
import { written } from "../../rules/entries.js";
import { percent, quoted, when } from "../../rules/format.js";
import { happened, outcomeOf } from "../../rules/outcome.js";
import { edit, formOf } from "../../state/forms.js";
import { refresh, reply } from "../../state/replies.js";

export function Lookup({ alias, model }) {
  const form = formOf(`lookup:${alias.name}`);
  const { typed = "", asked } = form.choices;
  const found = asked && reply(lookUp(alias.name, asked));
  const ask = () => {
    edit(form, { asked: typed.trim() });
    refresh(lookUp(alias.name, typed.trim()));
  };
  return html`<section class="card" aria-labelledby="lookup">
    <h2 id="lookup">Look up a case</h2>
    <form class="inline" onSubmit=${submitting(ask)}>
      <${TextField} label=${alias.row_id} required maxlength="255" autocapitalize="off" value=${typed} onValue=${(text) => edit(form, { typed: text, asked: null })} />
      <button>Look up</button>
    </form>
    <div role="status">${found && (found.value ? html`<${Found} page=${found.value} asked=${asked} model=${model} />` : html`<${Awaiting} reply=${found} />`)}</div>
  </section>`;
}

function Found({ page: { predictions, next }, asked, model }) {
  if (!predictions.length) return html`<p>No prediction is recorded for ${quoted(asked)}. An id must match exactly, capitals and leading zeros included.</p>`;
  const item = ({ at, model: id, probability, threshold, outcome, reasons, inputs }) => html`<article class="case">
    <p><b>${percent(probability)}</b> chance of ${outcomeOf(model)} <span class="pill ${probability >= threshold ? "warning" : ""}">${probability >= threshold ? "Flagged" : "Not flagged"}</span></p>
    <p>${outcome == null ? "Its outcome is not known yet." : `What happened: ${happened(model, outcome)}.`}</p>
    <${Reasons} reasons=${reasons ?? []} />
    <p class="note">${when(at)}, by model <${ModelLink} id=${id} /> at a threshold of ${percent(threshold)}</p>
    <details>
      <summary>What the model was told</summary>
      <dl class="facts">${Object.entries(inputs).map(([name, value]) => html`<div><dt>${name}</dt><dd>${typeof value === "number" ? written(value) : String(value ?? "(blank)")}</dd></div>`)}</dl>
    </details>
  </article>`;
  return [predictions.map(item), next && html`<p class="note">These are its latest ${predictions.length} predictions.</p>`];
}
