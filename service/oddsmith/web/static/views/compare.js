// Two models on the same rows.

import { compare, getModel, listAliases, listModels } from "../api/calls.js";
import { Command } from "../parts/command.js";
import { MenuField } from "../parts/controls.js";
import { Awaiting, Heading, ModelLink, Table } from "../parts/display.js";
import { FileForm } from "../parts/file.js";
import { html } from "../parts/html.js";
import { Task } from "../parts/task.js";
import { counted, decimals, modelFacts, modelName, per100, percent, shortId, when } from "../rules/format.js";
import { readingOptions } from "../rules/reading.js";
import { isModelId } from "../rules/routes.js";
import { wasTrainedOn } from "../rules/seen.js";
import { costOptions } from "../rules/training.js";
import { plain } from "../rules/words.js";
import { bound, edit, formOf, isBusy } from "../state/forms.js";
import { reply } from "../state/replies.js";
import { run, uploadForJson } from "../state/tasks.js";
import { Costs } from "./train/options.js";

const OFFERED = 100;
const PLACES = ["First", "Second"];
const SEEN_ROWS = "compared_on_seen_rows";

/** Each is [title, how it is shown, a model's figure, the metric of its difference, whether more is better]. */
const FIGURES = [
  ["Ranking (AUC)", decimals, ({ metrics }) => metrics.roc_auc, "roc_auc", true],
  ["Error of the probabilities (log loss)", decimals, ({ metrics }) => metrics.log_loss, "log_loss", false],
  ["Cost of mistakes per 100 rows", per100, ({ cost }) => cost, "cost", false],
  ["Cases caught", percent, ({ metrics }) => metrics.recall],
  ["Flags that are right", percent, ({ metrics }) => metrics.precision],
  ["Threshold", percent, ({ threshold }) => threshold],
];

export function openComparison(first, second) {
  if (!isBusy(formOf("compare"))) edit(formOf("compare"), { first, second });
  location.hash = "#/compare";
}

function comparingCall(form) {
  const { first, second } = form.choices;
  return form.table && first && second ? compare(form.file, { models: [first, second], ...costOptions(form.choices), ...readingOptions(form) }) : null;
}

export function Compare() {
  const form = formOf("compare");
  const { first, second, miss, alarm } = form.choices;
  const models = reply(listModels(OFFERED, null)).value?.models ?? [];
  const aliases = reply(listAliases()).value?.aliases ?? [];
  const older = [first, second].filter((id) => id && isModelId(id) && !models.some((model) => model.id === id));
  const options = [
    ["", "Choose a model"],
    ["Aliases", aliases.map(({ name }) => [name, name])],
    ["Models", [...models.map((model) => [model.id, `${modelName(model)} · ${when(model.created_at)} · ${shortId(model.id)}`]), ...older.map((id) => [id, `Model ${shortId(id)}`])]],
  ];
  const start = () => {
    const call = comparingCall(form);
    if (call) run(form, { kind: "comparing", title: `Comparing on ${form.file.name}` }, (task) => uploadForJson(task, call));
    else document.querySelector("main select:invalid").reportValidity();
  };
  return html`<div class="stack narrow">
    <${Heading} title="Compare two models">Both score the same rows. Use a file with known outcomes that neither was trained on.<//>
    <fieldset class="card pair" disabled=${isBusy(form) && form.task.kind !== "reading"}>
      <${MenuField} label="First model" required options=${options} ...${bound(form, "first")} />
      <${MenuField} label="Second model" required options=${options} ...${bound(form, "second")} />
    </fieldset>
    <${FileForm} form=${form} keeping=${{ first, second }} onSubmit=${start}>
      <div class="card stack">
        <p class="muted">Give both costs to compare what their mistakes cost. Left empty, those from training apply, if there were any.</p>
        <${Costs} form=${form} required=${Boolean(miss || alarm)} />
        <button class="primary">Compare them</button>
      </div>
    <//>
    <${Task} form=${form} again=${start} Done=${Comparison} />
    <${Command} call=${comparingCall(form)} />
  </div>`;
}

function Comparison({ form, task: { result } }) {
  const { models, differences, better, notices } = result;
  const found = models.map(({ model }) => reply(getModel(model)));
  const awaited = found.find(({ value }) => !value);
  if (awaited) return html`<${Awaiting} reply=${awaited} />`;
  const described = found.map(({ value }) => value);
  const seen = described.map((model) => wasTrainedOn(model, form.file, result.row_count) || notices.some(({ code, message }) => code === SEEN_ROWS && message.includes(model.id)));
  const unfair = seen.includes(true);
  const winner = ["The first model is better", "The second model is better"][models.findIndex(({ model }) => model === better)];
  const verdict = ([, , , metric, moreIsBetter]) => {
    if (!metric) return null;
    const [low, high] = differences.find((each) => each.metric === metric)?.ci ?? [];
    if (!(low > 0 || high < 0)) return html`<span class="pill">Could be chance</span>`;
    return html`<span class="pill good">${low > 0 === moreIsBetter ? "Second" : "First"} is ahead</span>`;
  };
  const column = (title, model) => [title, ([, show, figure]) => show(figure(model))];
  const columns = [["Measure", ([title]) => title], ...PLACES.map((place, at) => column(place, models[at])), ...(unfair ? [] : [["Difference", verdict]])];
  const learners = seen.includes(false) ? `the ${seen[0] ? "first" : "second"} model was` : "both models were";
  return html`<section class="card callout ${unfair ? "warning" : winner ? "good" : ""}" role="status">
    <h2>${unfair ? `No verdict: ${learners} trained on this file` : (winner ?? "These rows cannot tell which is better")}</h2>
    <p class="muted">${unfair
      ? "That is judged by its name and its number of rows, or by its results. A model does better on rows that it learned from than it will in use, so compare on a file that neither has seen."
      : `On ${counted(result.row_count, "row")}. A model is called better only where its lead is beyond chance.`}</p>
    ${described.map((model, at) => html`<p class="note"><strong>${PLACES[at]}:</strong> <${ModelLink} id=${model.id} /> ${modelFacts(model)}</p>`)}
    <${Table} label="The two models" columns=${columns} rows=${FIGURES.filter(([, , figure]) => models.some((model) => figure(model) != null))} />
    <${Remarks} notices=${notices.filter(({ code }) => code !== SEEN_ROWS)} models=${described} />
  </section>`;
}

/** A notice does not name its model, so its column must tell. */
function Remarks({ notices, models }) {
  const about = ({ column }) => {
    const readers = PLACES.filter((_, at) => models[at].features.some(({ name, columns }) => name === column || columns.includes(column)));
    return ["The file", `${readers[0]} model`, "One or both models"][readers.length];
  };
  return notices.length > 0 && html`<details>
    <summary>${counted(notices.length, "remark")} on how the rows were read</summary>
    <ul class="notices">${notices.map((notice) => html`<li><strong>${about(notice)}: </strong>${plain(notice.message)}</li>`)}</ul>
  </details>`;
}
