// What has happened to an alias, and the way back.

import { getHistory } from "../../api/calls.js";
import { Awaiting, ModelLink } from "../../parts/display.js";
import { html } from "../../parts/html.js";
import { percent, shortId, when } from "../../rules/format.js";
import { deedOf, rollbackTarget } from "../../rules/monitoring.js";
import { plain } from "../../rules/words.js";
import { propose } from "../../state/aliases.js";
import { edit, formOf } from "../../state/forms.js";
import { pages } from "../../state/replies.js";

const FIRST_SHOWN = 6;
const PAGE = 50;

export function eventsOf({ name }) {
  const form = formOf(`history:${name}`);
  const shown = form.choices.shown ?? FIRST_SHOWN;
  const found = pages(Math.ceil(shown / PAGE), (cursor) => getHistory(name, PAGE, cursor));
  return { form, shown, last: found.at(-1), events: found.flatMap(({ value }) => value?.events ?? []) };
}

export function History({ alias }) {
  const { form, shown, last, events } = eventsOf(alias);
  const item = (event, place) => {
    const { action, model, note, threshold, by, at, reasons } = event;
    const newest = action === "moved" && events.find((each) => each.action === "moved" && each.model === model) === event;
    return html`<li class=${action}>
      <div>
        <p><strong>${deedOf(events, place)}</strong> <${ModelLink} id=${model} />${newest && model === alias.model && html` <span class="pill good">Serving</span>`}</p>
        ${note && html`<p>${note}</p>`}
        ${reasons.map(({ detail }) => html`<p class="note">${plain(detail)}</p>`)}
        <p class="note">${[when(at), by && `by ${by}`, threshold != null && `threshold ${percent(threshold)}`].filter(Boolean).join(" · ")}</p>
      </div>
      ${newest && model !== alias.model && html`<button type="button" class="link" aria-label="Put back ${shortId(model)}" onClick=${() => propose("rollback", alias, model)}>Put back</button>`}
    </li>`;
  };
  return html`<section class="card" aria-labelledby="history" tabindex="-1">
    <header class="titled">
      <h2 id="history">History</h2>
      ${alias.previous && events.length > 0 && html`<button type="button" onClick=${() => propose("rollback", alias, rollbackTarget(events, alias), { previous: alias.previous })}>Roll back</button>`}
    </header>
    <ol class="timeline">${events.slice(0, shown).map(item)}</ol>
    ${!last.value && html`<${Awaiting} reply=${last} />`}
    ${(events.length > shown || last.value?.next) && html`<button type="button" class="link" onClick=${() => edit(form, { shown: shown + PAGE / 2 })}>Show earlier events</button>`}
  </section>`;
}
