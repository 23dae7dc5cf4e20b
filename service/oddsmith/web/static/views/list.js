// Every alias and every model.

import { getModel, listAliases, listModels } from "../api/calls.js";
import { Awaiting, Heading, Table } from "../parts/display.js";
import { html } from "../parts/html.js";
import { decimals, modelName, shortId, when, whole } from "../rules/format.js";
import { outcomeOf } from "../rules/outcome.js";
import { linkTo } from "../rules/routes.js";
import { edit, formOf } from "../state/forms.js";
import { pages, reply } from "../state/replies.js";

const PAGE = 25;

/** The list lacks the options, which name the outcome of a model that answers true. */
const withOptions = (model) => (model.positive === true && reply(getModel(model.id)).value) || model;

const COLUMNS = [
  ["Model", (model) => html`<a href=${linkTo(model.id)}>${modelName(model)}</a>
    ${model.aliases.map((name) => html` <a class="pill accent" href=${linkTo(name)}>${name}</a>`)}
    <span class="note below">${[model.note && model.file_name, shortId(model.id)].filter(Boolean).join(" · ")}</span>`],
  ["Looks for", (model) => html`<span class="wraps">${outcomeOf(withOptions(model))}</span>`],
  ["Rows", (model) => whole(model.row_count)],
  ["Ranking (AUC)", (model) => (model.roc_auc == null ? "not tested" : decimals(model.roc_auc))],
  ["Trained", (model) => when(model.created_at)],
];

export function List() {
  const form = formOf("list");
  const found = pages(form.choices.pages ?? 1, (cursor) => listModels(PAGE, cursor));
  const [models, damaged] = ["models", "damaged"].map((part) => found.flatMap(({ value }) => value?.[part] ?? []));
  const aliases = reply(listAliases()).value?.aliases ?? [];
  const last = found.at(-1);
  return html`<${Heading} title="Models">An alias is a lasting name for apps to call. The model behind it can be replaced, and put back.<//>
    ${aliases.length > 0 && html`<ul class="alias-cards" aria-label="Aliases">${aliases.map((alias) => html`<${AliasCard} alias=${alias} models=${models} />`)}</ul>`}
    ${models.length > 0 && html`<div class="card"><${Table} label="Models" columns=${COLUMNS} rows=${models} /></div>`}
    ${damaged.map((id) => html`<p class="banner">The file of model ${id} is damaged. Restore it from a backup.</p>`)}
    ${!last.value && html`<${Awaiting} reply=${last} />`}
    ${last.value && !models.length && html`<p class="card empty">There are no models yet. <a href="#/">Train the first one</a>.</p>`}
    ${last.value?.next && html`<p><button type="button" onClick=${() => edit(form, { pages: found.length + 1 })}>Show older models</button></p>`}`;
}

function AliasCard({ alias, models }) {
  const model = models.find(({ id }) => id === alias.model);
  return html`<li><a class="card" href=${linkTo(alias.name)}>
    <strong>${alias.name}</strong>
    <span class="note">Serving ${model ? modelName(model) : `model ${shortId(alias.model)}`}</span>
    <span class="pill ${alias.row_id ? "good" : ""}">${alias.row_id ? "Recording" : "Not recording"}</span>
  </a></li>`;
}
