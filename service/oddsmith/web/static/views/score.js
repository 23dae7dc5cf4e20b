// Scoring a file, and saving the result as CSV.

import { predictFile } from "../api/calls.js";
import { Command } from "../parts/command.js";
import { Check, Choices, TextField } from "../parts/controls.js";
import { ModelLink, Tiles } from "../parts/display.js";
import { FileForm } from "../parts/file.js";
import { html, save } from "../parts/html.js";
import { Task } from "../parts/task.js";
import { readCount, readShare } from "../rules/entries.js";
import { counted, percent, whole } from "../rules/format.js";
import { readingOptions } from "../rules/reading.js";
import { tally } from "../rules/scored.js";
import { wasTrainedOn } from "../rules/seen.js";
import { bound, edit, formOf } from "../state/forms.js";
import { refresh } from "../state/replies.js";
import { run, upload } from "../state/tasks.js";

const REDUNDANT = ["constant", "empty", "collinear"];
const MAX_REMARKS = 8;

const inputsOf = (model) => model.features.flatMap(({ columns }) => columns);
const resultName = (file) => `${file.name.replace(/\.\w+$/, "").replace(/[^\p{L}\p{N}]+/gu, "_")}-scored.csv`;

/** Unless the user has chosen, the columns that may tell whose row it is. */
function keptColumns({ table, choices }, model) {
  const dull = [...inputsOf(model), ...model.excluded.filter(({ reason }) => REDUNDANT.includes(reason)).map(({ name }) => name)];
  return table.columns.map(({ name }) => name).filter((name) => choices.keep?.get(name) ?? !dull.includes(name));
}

const isTrainingFile = ({ file, table }, model) => Boolean(table) && wasTrainedOn(model, file, table.row_count);
const isRecorded = (form, { alias, model }) => Boolean(alias?.row_id) && (form.choices.record ?? !isTrainingFile(form, model));

/** Null while a choice is open. Only a call through the alias is recorded, so one that should not be goes by id. */
function scoringCall(form, { name, alias, model, threshold }) {
  const { rule, share = "", top = "", skip } = form.choices;
  const unrecorded = Boolean(alias?.row_id) && !isRecorded(form, { alias, model });
  const usual = unrecorded ? { threshold } : {};
  const line = { threshold: { threshold: readShare(share).value }, top: { top: readCount(top).value } }[rule] ?? usual;
  if (!form.table || Object.values(line).some((value) => value == null)) return null;
  const options = { keep: keptColumns(form, model), ...line, on_error: skip ? "skip" : null, ...readingOptions(form) };
  return predictFile(unrecorded ? model.id : name, form.file, options);
}

function score(form, subject) {
  const [call, saveAs] = [scoringCall(form, subject), resultName(form.file)];
  const records = isRecorded(form, subject);
  run(form, { kind: "scoring", title: `Scoring ${form.file.name}`, records }, async (task) => {
    const { body, model, notices } = await upload(task, call);
    const counts = await tally(body, subject.model.positive);
    task.stop.signal.throwIfAborted();
    if (counts.scored) save(body, saveAs);
    refresh();
    return { ...counts, body, saveAs, model, notices, threshold: subject.threshold };
  });
}

export function Score(subject) {
  const { name, alias, model, threshold } = subject;
  const form = formOf(`score:${name}`);
  const start = () => score(form, subject);
  const { result } = form.task ?? {};
  const outdated = result && (result.model !== model.id || result.threshold !== threshold);
  return html`<div class="stack narrow">
    <p class="muted">Get a CSV with a probability and an answer for every row. The file needs the model’s columns, in any order.</p>
    <${FileForm} form=${form} header=${inputsOf(model)[0]} onSubmit=${start}><${Setup} ...${{ form, alias, model, threshold }} /><//>
    <${Task} form=${form} again=${start} remedies=${["on_error"]} Done=${outdated ? Outdated : Scored} />
    <${Command} call=${scoringCall(form, subject)} saveAs=${form.file && resultName(form.file)} />
  </div>`;
}

function Setup({ form, alias, model, threshold }) {
  const kept = new Set(keptColumns(form, model));
  const box = ({ name }) => html`<${Check} label=${name} value=${kept.has(name)} onValue=${(on) => edit(form, { keep: new Map(form.choices.keep).set(name, on) })} />`;
  const rule = bound(form, "rule", "usual");
  const rules = [["usual", `From ${percent(threshold)}, as usual`], ["threshold", "From another threshold"], ["top", "The likeliest few"]];
  const recording = isTrainingFile(form, model)
    ? "This file has the name and size of the one that the model was trained on. Recording it would flatter the weekly figures."
    : "They will count in the weekly figures. Untick this for a trial, or for rows that the model was trained on.";
  return html`<div class="card stack">
    <fieldset><legend>Columns to copy into the result</legend><div class="lines checks">${form.table.columns.map(box)}</div></fieldset>
    <${Choices} label="Which rows should be flagged?" options=${rules} ...${rule} />
    <div class="fields">
      ${rule.value === "threshold" && html`<${TextField} label="Flag from a chance of" unit="%" required inputmode="decimal" read=${readShare} ...${bound(form, "share")} />`}
      ${rule.value === "top" && html`<${TextField} label="Flag at most" unit="rows" required inputmode="numeric" read=${readCount} ...${bound(form, "top")} />`}
    </div>
    <${Check} label="Skip rows that cannot be read" ...${bound(form, "skip")} />
    ${alias?.row_id && html`<${Check} label="Record these predictions" hint=${recording} ...${bound(form, "record", isRecorded(form, { alias, model }))} />`}
    <button class="primary">Score and download</button>
  </div>`;
}

const WARNINGS = {
  not_recorded: "Some of these predictions could not be recorded. Score the file again later.",
  no_row_id: "Rows without an id were scored, but not recorded.",
  tied_at_top: "Some rows tie for the last place, so fewer were flagged than you allowed.",
};

function Scored({ task: { result } }) {
  const { scored, flagged, skipped, unusual, remarks, body, saveAs } = result;
  const tiles = [["Scored", whole(scored)], ["Flagged", whole(flagged)], ["Unusual", whole(unusual)], ["Skipped", whole(skipped)]];
  const warnings = result.notices.map((code) => WARNINGS[code]).filter(Boolean);
  const remark = ({ column, what, rows }) => html`<li>${column && html`<strong>${column}: </strong>`}${what}, in ${counted(rows, "row")}</li>`;
  return html`<div class="card callout ${!scored ? "bad" : skipped || warnings.length ? "warning" : "good"}" role="status">
    <h2>${scored ? `Results for ${counted(scored, "row")} are in ${saveAs}` : "No row could be scored"}</h2>
    <${Tiles} tiles=${tiles} />
    ${warnings.map((text) => html`<p class="banner">${text}</p>`)}
    ${remarks.length > 0 && html`<ul class="faults">${remarks.slice(0, MAX_REMARKS).map(remark)}</ul>`}
    ${scored > 0 && html`<p class="note">Scored by model <${ModelLink} id=${result.model} />. The file’s last column marks each unusual or skipped row.</p>
      <button type="button" onClick=${() => save(body, saveAs)}>Download again</button>`}
  </div>`;
}

function Outdated({ task: { result } }) {
  return html`<div class="card callout warning" role="status">
    <h2>The alias has changed since this file was scored</h2>
    <p>${result.saveAs} has the answers of model <${ModelLink} id=${result.model} />. Score the file again for the present model and threshold.</p>
  </div>`;
}
