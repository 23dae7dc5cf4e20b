// How a form's task is going, and how it ended.

import { percent } from "../rules/format.js";
import { questionsOf } from "../rules/questions.js";
import { linkTo } from "../rules/routes.js";
import { applyAnswers, readFile } from "../state/files.js";
import { assign, state } from "../state/store.js";
import { cancel } from "../state/tasks.js";
import { Choices, TextField } from "./controls.js";
import { Problem } from "./display.js";
import { html, submitting } from "./html.js";

const TROUBLES = { unreachable: "The connection was lost. Trying again…", busy: "The service is busy. Trying again…" };
export const UNCANCELLED = { late: "Too late to cancel: it had already finished", failed: "It could not be cancelled, and has finished" };
const IN_DOUBT = ["unreachable", "reloaded"];

/** `again` starts the form's task anew, `remedies` are as for `questionsOf`, and `Done` shows a result. */
export function Task({ form, again, remedies = [], Done }) {
  const { task } = form;
  const cards = { running: Progress, cancelled: Cancelled, refused: Refused, done: task?.kind === "training" ? Trained : Done };
  const retry = task?.kind === "reading" ? () => readFile(form) : again;
  return html`<div id="task" tabindex="-1">${task && html`<${cards[task.status]} ...${{ form, task, again: retry, remedies }} />`}</div>`;
}

export function Progress({ task, children }) {
  const warning = task.uncancelled ? "It could not be cancelled, and may still be running." : TROUBLES[task.trouble];
  const stage = task.cancelling ? "Cancelling…" : task.stage;
  return html`<div class="card progress">
    <div>
      <p><strong role="status">${stage}</strong> <span class="muted">${task.share ? percent(Math.floor(task.share * 100) / 100) : ""}</span></p>
      ${task.share ? html`<progress key="known" aria-label=${task.title} value=${task.share} />` : html`<progress key="unknown" aria-label=${task.title} />`}
      ${warning && html`<p class="note wrong" role="alert">${warning}</p>`}
    </div>
    ${children}
    <button type="button" disabled=${task.cancelling} onClick=${() => cancel(task)}>Cancel</button>
  </div>`;
}

function Cancelled({ task, again }) {
  const training = task.kind === "training" && `No model was stored${task.alias ? `, and ${task.alias} has not changed` : ""}.`;
  const recording = task.records && "If the whole file had arrived, it may have been recorded all the same. Sending it again does no harm.";
  return html`<div class="card callout" role="status">
    <h2>Cancelled</h2>
    <p>${training || recording || "Nothing has changed."}</p>
    ${task.kind === "reading" && html`<button type="button" onClick=${again}>Read the file</button>`}
  </div>`;
}

function Trained({ task: { result, alias } }) {
  return html`<div class="card callout ${result.despite ? "warning" : "good"}" role="status">
    <h2>${UNCANCELLED[result.despite] ?? "The new model is ready"}</h2>
    <p>It is stored${alias ? `, and ${alias} has moved to it` : ""}.</p>
    <p class="actions">
      <a href=${linkTo(result.model)}>Read its report</a>
      ${alias && alias !== state.route.name && html`<a href=${linkTo(alias)}>Open ${alias}</a>`}
    </p>
  </div>`;
}

function Refused({ form, task, again, remedies }) {
  const { problem, alias } = task;
  const questions = form.file ? questionsOf(problem, remedies) : [];
  const inDoubt = IN_DOUBT.includes(problem.code);
  return html`<${Problem} problem=${problem} asking=${questions.length > 0 || problem.code === "held_back"}>
    ${inDoubt && task.kind === "training" && html`<p>If the whole file had arrived, the training is running, and its model will appear in <a href="#/models">the list</a>.</p>`}
    ${problem.model && html`<p class="actions">
      <a href=${linkTo(problem.model)}>Read the new model’s report</a>
      ${alias && alias !== state.route.name && html`<a href=${linkTo(alias)}>Open ${alias}</a>`}
    </p>`}
    ${questions.length > 0 && html`<${Questions} ...${{ form, task, questions, again }} />`}
    ${form.file && ["unreachable", "busy"].includes(problem.code) && html`<button type="button" onClick=${again}>Try again</button>`}
  <//>`;
}

function Questions({ form, task, questions, again }) {
  const given = questions.map(({ choices }, place) => task.answers?.[place] ?? (choices?.length === 1 ? 0 : ""));
  const answers = () => questions.map(({ choices, option }, place) => (choices?.length ? choices[given[place]].answer : [option, given[place]]));
  const field = ({ text, hint, choices }, place) => {
    const shared = { label: text, hint, value: given[place], onValue: (value) => assign(task, { answers: given.with(place, value) }) };
    return choices?.length ? html`<${Choices} ...${shared} options=${choices.map((each, at) => [at, each.text])} />` : html`<${TextField} required ...${shared} />`;
  };
  return html`<form class="stack" onSubmit=${submitting(() => applyAnswers(form, answers(), again))}>
    ${questions.map(field)}
    <button class="primary">Continue</button>
  </form>`;
}
