// What surrounds every view: the navigation, work going on elsewhere, and news of the service.

import { getHealth, listAliases } from "../api/calls.js";
import { TextField } from "../parts/controls.js";
import { Heading, Icon } from "../parts/display.js";
import { html, submitting } from "../parts/html.js";
import { Progress, UNCANCELLED } from "../parts/task.js";
import { describe } from "../rules/questions.js";
import { linkTo } from "../rules/routes.js";
import { newDraft } from "../state/forms.js";
import { askForKey, keepKey, tryKey } from "../state/key.js";
import { reply } from "../state/replies.js";
import { assign, state } from "../state/store.js";
import { elsewhere, show } from "../state/tasks.js";
import { AliasDialog } from "./alias/dialog.js";
import { Compare } from "./compare.js";
import { List } from "./list.js";
import { Subject } from "./subject.js";
import { Train } from "./train/train.js";

const Unknown = () => html`<${Heading} title="There is no such page"><a href="#/models">See all models</a><//>`;
const VIEWS = { train: Train, list: List, compare: Compare, subject: Subject, unknown: Unknown };

export function Shell() {
  const { route, key } = state;
  return html`<div class="shell">
    <${Navigation} />
    <main id="main" class="stack" tabindex="-1">
      ${key.asking ? html`<${KeyForm} asking=${key.asking} />` : html`<${News} /><${VIEWS[route.view]} key=${route.name ?? state.draft} ...${route} />`}
    </main>
    <footer>
      <a href="docs">API reference</a>
      ${key.value && html`<button type="button" class="link" onClick=${() => askForKey()}>Change key</button>`}
    </footer>
    <${AliasDialog} />
  </div>`;
}

function Navigation() {
  const { view, name } = state.route;
  const aliases = reply(listAliases()).value?.aliases ?? [];
  const current = (here) => (here ? "page" : null);
  return html`<header class="side">
    <a class="brand" href="#/" aria-label="Oddsmith"><img src="static/icon.svg" alt="" width="28" height="28" /><span>Oddsmith</span></a>
    <nav aria-label="Main">
      <a href="#/" aria-current=${current(view === "train")} onClick=${newDraft}><${Icon} name="plus" />New model</a>
      <a href="#/models" aria-current=${current(view === "list")}><${Icon} name="list" />Models</a>
      <a href="#/compare" aria-current=${current(view === "compare")}><${Icon} name="compare" />Compare</a>
    </nav>
    ${aliases.length > 0 && html`<nav class="aliases" aria-label="Aliases">
      <p>Aliases</p>
      ${aliases.map((alias) => html`<a href=${linkTo(alias.name)} aria-current=${current(alias.name === name)}>${alias.name}</a>`)}
    </nav>`}
  </header>`;
}

function News() {
  const lost = [...state.replies.values()].some((entry) => entry.lost && entry.value);
  const failing = reply(getHealth()).value?.ledger === "failing";
  return html`<div class="stack news">
    ${lost && html`<p class="banner" role="status">The service is not answering, so this page may be out of date. Trying again…</p>`}
    ${failing && html`<p class="banner" role="alert">Predictions are being answered but not recorded. Tell whoever runs this service.</p>`}
    ${elsewhere().map((form) => html`<${Elsewhere} key=${form.slot} form=${form} />`)}
  </div>`;
}

function Elsewhere({ form }) {
  const { task } = form;
  const open = html`<button type="button" onClick=${() => show(form)}>Show</button>`;
  if (task.status === "running") return html`<${Progress} task=${task}>${open}<//>`;
  const done = UNCANCELLED[task.result?.despite] ?? "Finished";
  const ending = task.problem ? describe(task.problem).title : task.status === "done" ? done : "Cancelled";
  return html`<div class="card progress">
    <p role="status"><strong>${task.title}.</strong> ${ending}.</p>
    ${open}
    <button type="button" onClick=${() => assign(task, { seen: true })}>Dismiss</button>
  </div>`;
}

function KeyForm({ asking }) {
  return html`<form class="card stack key" onSubmit=${submitting(tryKey)}>
    <${Heading} title=${asking.needed ? "This service needs a key" : "Use another key"}>Ask whoever runs it for an API key. It is kept in this tab until you close it.<//>
    <${TextField} id="key" label="API key" type="password" required pattern="\\s*[!-~]+\\s*" value=${asking.typed} onValue=${(typed) => assign(asking, { typed, complaint: null })} />
    ${asking.complaint && html`<p class="wrong" role="alert">${asking.complaint}</p>`}
    <p class="actions">
      <button class="primary">Continue</button>
      ${!asking.needed && html`<button type="button" onClick=${keepKey}>Cancel</button>`}
    </p>
  </form>`;
}
