// An alias's home: what serves, what needs attention, how it is doing, and what can be done about it.

import { getPerformance } from "../../api/calls.js";
import { Awaiting, ModelLink } from "../../parts/display.js";
import { html } from "../../parts/html.js";
import { asPercentage } from "../../rules/entries.js";
import { decimals, percent, when } from "../../rules/format.js";
import { healthOf, waitingModel } from "../../rules/monitoring.js";
import { linkTo } from "../../rules/routes.js";
import { plain } from "../../rules/words.js";
import { propose } from "../../state/aliases.js";
import { reply } from "../../state/replies.js";
import { openComparison } from "../compare.js";
import { Alerts } from "./alerts.js";
import { eventsOf, History } from "./history.js";
import { Lookup } from "./lookup.js";
import { Performance } from "./performance.js";
import { Update } from "./update.js";

export function Home({ alias, model, threshold }) {
  const found = alias.row_id ? reply(getPerformance(alias.name)) : null;
  const performance = found?.value?.periods.length ? found.value : null;
  const held = waitingModel(eventsOf(alias).events);
  return html`<${Serving} ...${{ alias, model, threshold, performance }} />
    ${held && html`<${HeldBack} alias=${alias} event=${held} />`}
    ${performance && html`<${Alerts} performance=${performance} model=${model} />`}
    ${performance ? html`<${Performance} performance=${performance} model=${model} updating=${Boolean(found.loading)} />` : html`<${NoFigures} alias=${alias} found=${found} />`}
    <div class="pair uneven">
      <div class="stack">
        <${Update} alias=${alias} model=${model} recorded=${performance?.overall.with_outcome} />
        ${alias.row_id && html`<${Lookup} alias=${alias} model=${model} />`}
      </div>
      <${History} alias=${alias} />
    </div>`;
}

const chooseRowId = (alias) => propose("recording", alias, alias.model, { rowId: alias.row_id ?? "" });

function Serving({ alias, model, threshold, performance }) {
  const [tone, health] = healthOf(performance, model);
  const auc = model.validation?.metrics.roc_auc;
  const chooseThreshold = () => propose("threshold", alias, alias.model, { share: alias.threshold == null ? "" : asPercentage(alias.threshold), usual: model.threshold });
  return html`<dl class="card serving">
    <div><dt>Health</dt><dd><span class="pill ${tone}">${health}</span></dd></div>
    <div><dt>Serving model</dt><dd><${ModelLink} id=${model.id} /> <span class="note">${auc == null ? "not tested" : `AUC ${decimals(auc, 2)} when tested`}</span></dd></div>
    <div><dt>Flags from a chance of</dt><dd>${percent(threshold)} <button type="button" class="link" aria-label="Change the threshold" onClick=${chooseThreshold}>Change</button></dd></div>
    <div><dt>Records predictions</dt><dd>${alias.row_id ? `by ${alias.row_id}` : "No"} <button type="button" class="link" aria-label="Change the recording" onClick=${() => chooseRowId(alias)}>Change</button></dd></div>
  </dl>`;
}

function HeldBack({ alias, event }) {
  return html`<section class="card callout warning" aria-labelledby="held">
    <h2 id="held">A new model was held back, and is not serving</h2>
    <ul class="faults">${event.reasons.map(({ detail }) => html`<li>${plain(detail)}</li>`)}</ul>
    <p class="note">${[event.note, when(event.at)].filter(Boolean).join(" · ")}. If its file was damaged, retrain on a sound one. If the change is real, promote it.</p>
    <p class="actions">
      <button type="button" onClick=${() => propose("promote", alias, event.model)}>Promote it</button>
      <button type="button" onClick=${() => openComparison(alias.name, event.model)}>Compare the two</button>
      <a href=${linkTo(event.model)}>Read its report</a>
    </p>
  </section>`;
}

function NoFigures({ alias, found }) {
  if (found && !found.value) return html`<${Awaiting} reply=${found} />`;
  return html`<section class="card empty">
    <h2>${found ? "No predictions yet" : "Follow how it does, week by week"}</h2>
    ${found
      ? html`<p class="muted">Once it has scored some cases, their weekly figures appear here. Send their outcomes below as they become known.</p>
        <a class="button primary" href=${linkTo(alias.name, "score")}>Score the first file</a>`
      : html`<p class="muted">Have it record each prediction under the case’s id. It can then be checked against what happened, and warn you when it stops working.</p>
        <button type="button" class="primary" onClick=${() => chooseRowId(alias)}>Start recording</button>`}
  </section>`;
}
