// Bringing an alias up to date: a file of outcomes, or a retrain on a file or on the recorded cases.

import { sendOutcomes, train } from "../../api/calls.js";
import { Command } from "../../parts/command.js";
import { Choices, columnOptions, MenuField, TextField } from "../../parts/controls.js";
import { Notices, Tiles } from "../../parts/display.js";
import { FileForm } from "../../parts/file.js";
import { html } from "../../parts/html.js";
import { Task } from "../../parts/task.js";
import { counted, whole } from "../../rules/format.js";
import { namesItself } from "../../rules/outcome.js";
import { readingOptions, useOptions } from "../../rules/reading.js";
import { bound, formOf, isBusy, reset } from "../../state/forms.js";
import { startTraining } from "../../state/jobs.js";
import { refresh } from "../../state/replies.js";
import { run, uploadForJson } from "../../state/tasks.js";

const PURPOSES = [["outcomes", "Record its outcomes"], ["retrain", "Retrain on it"]];

const purposeOf = (form, alias) => (alias.row_id ? (form.choices.purpose ?? "outcomes") : "retrain");

function updatingCall(form, alias) {
  const { name } = alias;
  const { rowId, target, note } = form.choices;
  if (purposeOf(form, alias) === "outcomes") return sendOutcomes(name, form.file, { row_id: rowId, target, ...readingOptions(form) });
  return train(form.file, { like: name, alias: name, note: note?.trim(), ...useOptions(form), ...readingOptions(form) });
}

async function start(form, alias) {
  const call = updatingCall(form, alias);
  if (purposeOf(form, alias) === "retrain") return startTraining(form, call, `Retraining ${alias.name}`);
  await run(form, { kind: "outcomes", title: `Recording outcomes for ${alias.name}`, records: true }, (task) => uploadForJson(task, call));
  refresh();
}

function retrainFromRecords(form, { name }) {
  reset(form, { task: form.task });
  startTraining(form, train(null, { ledger: name, alias: name, note: "Retrained on the recorded cases" }), `Retraining ${name}`);
}

/** `recorded` is how many recorded cases have an outcome. */
export function Update({ alias, model, recorded }) {
  const form = formOf(`home:${alias.name}`);
  const again = () => start(form, alias);
  return html`<section class="card stack update" aria-labelledby="update" tabindex="-1">
    <h2 id="update">${alias.row_id ? "Send outcomes, or retrain" : "Retrain"}</h2>
    <${FileForm} form=${form} prompt="Drop a newer export, or choose one" onSubmit=${again}><${Setup} ...${{ form, alias, model }} /><//>
    ${recorded > 0 && !isBusy(form) && html`<p class="note">
      Or, without a file: <button type="button" class="link" onClick=${() => retrainFromRecords(form, alias)}>retrain on the ${counted(recorded, "recorded case")}</button>
    </p>`}
    <${Task} form=${form} again=${again} remedies=${purposeOf(form, alias) === "retrain" ? ["exclude"] : []} Done=${Receipt} />
    <${Command} call=${form.table && updatingCall(form, alias)} />
  </section>`;
}

function Setup({ form, alias, model }) {
  const purpose = purposeOf(form, alias);
  const renamed = (label, choice, usual) =>
    !form.table.columns.some(({ name }) => name.toLowerCase() === usual.toLowerCase()) &&
    html`<${MenuField} label=${label} options=${[["", "Choose a column"], ...columnOptions(form.table.columns)]} ...${bound(form, choice)} />`;
  const outcomeColumn = model.target_rule?.measured.name ?? model.target;
  return html`${alias.row_id && html`<${Choices} label="What is this file for?" options=${PURPOSES} ...${bound(form, "purpose", purpose)} />`}
    ${purpose === "outcomes"
      ? html`${renamed(`Which column is ${alias.row_id}?`, "rowId", alias.row_id)}
        ${renamed(`Which column ${namesItself(model) ? "says whether it was" : "is"} ${model.target}?`, "target", outcomeColumn)}
        <button class="primary">Record the outcomes</button>`
      : html`<${TextField} label="Note (optional)" maxlength="1000" hint="It is trained as the serving model was, and takes over only if it passes the checks." ...${bound(form, "note")} />
        <button class="primary">Retrain</button>`}`;
}

function Receipt({ task: { result } }) {
  const { matched, unmatched, added, changed, notices } = result;
  return html`<div class="card callout ${!matched ? "bad" : unmatched ? "warning" : "good"}" role="status">
    <h2>${matched ? `Outcomes are recorded for ${counted(matched, "case")}` : "No outcome in this file belongs to a recorded prediction"}</h2>
    <${Tiles} tiles=${[["New", whole(added)], ["Corrected", whole(changed)], ["Already known", whole(matched - added - changed)], ["Never predicted", whole(unmatched)]]} />
    <${Notices} notices=${notices} />
  </div>`;
}
