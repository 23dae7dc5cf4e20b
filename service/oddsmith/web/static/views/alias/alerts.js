// An alias's alerts: one line for each kind, the gravest first.

import { Icon } from "../../parts/display.js";
import { html } from "../../parts/html.js";
import { counted, day, listed, quoted } from "../../rules/format.js";
import { sortAlerts } from "../../rules/monitoring.js";
import { outcomeOf } from "../../rules/outcome.js";
import { plain } from "../../rules/words.js";

/** The gravest first. */
const KINDS = {
  worse_than_validated: "Worse than promised",
  miscalibrated: "The probabilities are off",
  input_gaps: "Values are missing",
  outcomes_missing: "Outcomes are overdue",
  input_shift: "The inputs have changed",
};
const NAMED_COLUMNS = 3;

export function Alerts({ performance, model }) {
  const { current, replaced, earlier } = sortAlerts(performance, model);
  const kinds = (alerts) => [...new Set([...Object.keys(KINDS), ...alerts.map(({ code }) => code)])].map((code) => alerts.filter((alert) => alert.code === code));
  const list = (alerts) => html`<ul class="alerts">
    ${kinds(alerts).map((alike) => alike.length > 0 && html`<${Kind} alerts=${alike} model=${model} />`)}
  </ul>`;
  const folded = (title, alerts) => alerts.length > 0 && html`<details class="earlier"><summary>${title} (${alerts.length})</summary>${list(alerts)}</details>`;
  return performance.alerts.length > 0 && html`<section class="stack tight" aria-label="Alerts">
    ${current.length > 0 && list(current)}
    ${folded("About a model that no longer serves", replaced)}
    ${folded("Earlier alerts", earlier)}
  </section>`;
}

/** `alerts` share a code, and come newest first. Of their columns, those that matter most to the model are named. */
function Kind({ alerts, model }) {
  const [newest] = alerts;
  const told = ({ message }) => plain(message).replace("to be “true”", () => `to be ${outcomeOf(model)}`);
  const week = ({ start, models }) => `Week of ${day(start)}${models.length > 1 ? ", when several models served" : ""}`;
  const weight = (column) => model.features.find(({ name }) => name === column)?.importance ?? 0;
  const ranked = alerts.toSorted((a, b) => weight(b.column) - weight(a.column));
  const columns = [...new Set(ranked.map(({ column }) => column).filter(Boolean))];
  const gist = columns.length > 1 ? `In ${counted(columns.length, "column")}: ${listed(columns.map(quoted), NAMED_COLUMNS)}.` : told(newest);
  return html`<li>
    <${Icon} name="alert" />
    <div>
      <p><strong>${KINDS[newest.code] ?? "Alert"}.</strong> ${gist}</p>
      ${alerts.length > 1 && html`<details>
        <summary>Read the ${alerts.length} alerts</summary>
        ${ranked.map((alert) => html`<p>${told(alert)} <span class="note">${week(alert)}</span></p>`)}
      </details>`}
    </div>
    <span class="note">${week(newest)}</span>
  </li>`;
}
