// A model or an alias: its heading and its tabs. All that is shown derives from one reply about the alias, which is
// fetched again every few seconds, so that the heading and the answers move together.

import { getAlias, getModel, getReport } from "../api/calls.js";
import { Awaiting, Heading } from "../parts/display.js";
import { html, save } from "../parts/html.js";
import { counted, shortId, when } from "../rules/format.js";
import { purposeOf } from "../rules/outcome.js";
import { isModelId, linkTo } from "../rules/routes.js";
import { propose } from "../state/aliases.js";
import { reply } from "../state/replies.js";
import { state } from "../state/store.js";
import { History } from "./alias/history.js";
import { Home } from "./alias/home.js";
import { openComparison } from "./compare.js";
import { Score } from "./score.js";
import { Trial } from "./trial.js";

const TABS = { home: ["Overview", Home], report: ["Report", Report], try: ["Try a row", Trial], score: ["Score a file", Score] };

export function Subject({ name, tab }) {
  const named = isModelId(name) ? null : reply(getAlias(name));
  const alias = named?.value;
  const found = named && !alias ? named : reply(getModel(alias?.model ?? name));
  const model = found.value;
  const tabs = Object.entries(TABS).filter(([each]) => named || each !== "home");
  const facts = model && [alias && purposeOf(model), model.note, model.file_name, counted(model.row_count, "row"), when(model.created_at), `model ${shortId(model.id)}`];
  return html`<div class="titled">
      <${Heading} title=${named ? name : model ? purposeOf(model) : "Model"}>${facts ? facts.filter(Boolean).join(" · ") : "\u00a0"}<//>
      ${model && html`<p class="actions">
        <button type="button" class="compare" onClick=${() => openComparison(name, "")}>Compare</button>
        ${!alias && html`<button type="button" class="primary" onClick=${() => propose("name", null, model.id)}>Serve under an alias</button>`}
      </p>`}
    </div>
    <nav class="tabs" aria-label=${named ? "This alias" : "This model"}>
      ${tabs.map(([each, [title]]) => html`<a href=${linkTo(name, each)} aria-current=${each === tab ? "page" : null}>${title}</a>`)}
    </nav>
    ${model ? html`<${TABS[tab][1]} ...${{ name, alias, model, threshold: alias?.threshold ?? model.threshold }} />` : html`<${Awaiting} reply=${found} />`}
    ${alias && found.problem && html`<${History} alias=${alias} />`}`;
}

export const printReport = () => document.querySelector("iframe").contentWindow.postMessage("print", "*");

/** Fetched, because a frame cannot send a key; sandboxed, so that it cannot read one. */
function Report({ alias, model }) {
  const found = reply(alias?.threshold == null ? getReport(model.id) : getReport(alias.name, [model.id, alias.threshold]));
  if (found.value?.model !== model.id) return html`<${Awaiting} reply=${found} />`;
  const { text } = found.value;
  return html`<p class="actions end">
      <button type="button" class="link" onClick=${printReport}>Print</button>
      <button type="button" class="link" onClick=${() => save(new Blob([text], { type: "text/html" }), `report-${model.id}.html`)}>Download the report</button>
    </p>
    <iframe key=${model.id} title="Report" sandbox="allow-scripts allow-modals" srcdoc=${text} style=${{ height: state.reportHeight && `${state.reportHeight + 2}px` }} />`;
}
