// From a file to a model.

import { listAliases } from "../../api/calls.js";
import { Command } from "../../parts/command.js";
import { Heading } from "../../parts/display.js";
import { FileForm } from "../../parts/file.js";
import { html } from "../../parts/html.js";
import { Task } from "../../parts/task.js";
import { trainingCall } from "../../rules/training.js";
import { formOf } from "../../state/forms.js";
import { startTraining } from "../../state/jobs.js";
import { reply } from "../../state/replies.js";
import { state } from "../../state/store.js";
import { Columns, Decision, Naming } from "./options.js";
import { Target } from "./target.js";

const STEPS = [
  ["Drop a file", "As you exported it. Gaps, dates, currency signs and title rows are fine."],
  ["Read the report", "How good the model is on rows that it has not seen, and what drives the outcome."],
  ["Put it to work", "Score files or call it from an app, and see each week whether it still holds."],
];

export function Train() {
  const form = formOf(state.draft);
  const existing = reply(listAliases()).value?.aliases.find(({ name }) => name === form.choices.alias?.trim());
  const start = () => {
    const call = trainingCall(form, existing);
    if (call) startTraining(form, call, `Training on ${form.file.name}`);
    else document.querySelector("#setup :is(select, input)").focus();
  };
  return html`<div class="stack narrow">
    <${Heading} title="Turn a table into a yes/no predictor">Give it past cases, one to a row, that show how each turned out: late or not, churned or not.<//>
    <${FileForm} form=${form} onSubmit=${start}>
      <${Target} form=${form} />
      <${Columns} form=${form} existing=${existing} />
      <${Decision} form=${form} />
      <${Naming} form=${form} existing=${existing} />
      <button class="primary large">Train the model</button>
    <//>
    <${Task} form=${form} again=${start} remedies=${["exclude"]} />
    <${Command} call=${form.table && trainingCall(form, existing)} />
    ${!form.file && !form.task && html`<ol class="steps">${STEPS.map(([title, text]) => html`<li class="card"><h2>${title}</h2><p>${text}</p></li>`)}</ol>`}
  </div>`;
}
