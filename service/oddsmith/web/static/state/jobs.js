// Training as a job: started at most once, followed through lost connections and reloads, and cancelled truthfully.

import { cancelJob, getJob } from "../api/calls.js";
import { Refusal } from "../api/exchange.js";
import { linkTo } from "../rules/routes.js";
import { formOf, newDraft, reset, slotOnScreen } from "./forms.js";
import { ask } from "./key.js";
import { refresh } from "./replies.js";
import { assign, state } from "./store.js";
import { pause, run, uploadForJson } from "./tasks.js";

const STORED_AS = "oddsmith-tasks";
const POLL_SECONDS = 0.3;
const SAFE_HANG_UP_MS = 2000;

const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export function startTraining(form, call, title) {
  const key = form.task?.problem?.code === "unreachable" ? form.task.key : newKey(); // the last try may have arrived
  const asJob = { ...call, headers: { Prefer: "respond-async", "Idempotency-Key": key } };
  const about = { kind: "training", title, key, alias: call.options.alias, mayHaveArrived: key === form.task?.key };
  return train(form, about, (task) => submit(task, asJob));
}

async function train(form, about, findJob) {
  const task = await run(form, about, async (running) => follow(running, await findJob(running)));
  refresh();
  if (task.status !== "done") return;
  reset(form, { task });
  if (form.slot === state.draft && form.slot === slotOnScreen() && !task.result.despite) {
    assign(task, { seen: true });
    newDraft();
    location.hash = linkTo(task.alias || task.result.model, "report");
  }
}

/** Once the whole file may have arrived a job may exist, so Cancel then waits for its id instead of hanging up. */
async function submit(task, call) {
  const farFromSent = () => task.share > 0 && ((Date.now() - task.sendingSince) * (1 - task.share)) / task.share > SAFE_HANG_UP_MS;
  const timer = setInterval(() => task.cancelling && !task.mayHaveArrived && farFromSent() && task.stop.abort(), 100);
  try {
    return await uploadForJson(task, call);
  } finally {
    clearInterval(timer);
  }
}

/** Resolves to {model, despite}, where `despite` says why a cancellation did not stop it: it came late, or failed. */
async function follow(task, job) {
  let tooLate = false;
  assign(task, { job: job.id });
  while (job.status === "queued" || job.status === "running") {
    assign(task, { stage: job.status === "queued" ? "Waiting for its turn" : task.title, share: job.progress || null });
    if (!task.cancelling || tooLate) await pause(POLL_SECONDS);
    const cancelling = task.cancelling && !tooLate;
    try {
      job = await ask(cancelling ? cancelJob(job.id) : getJob(job.id));
      tooLate ||= cancelling;
      assign(task, { trouble: null });
    } catch (error) {
      if (cancelling && error instanceof Refusal) assign(task, { cancelling: false, uncancelled: true });
      else if (error.passing || error.problem?.status >= 500) assign(task, { trouble: "unreachable" });
      else throw error;
    }
  }
  if (job.status === "succeeded") return { model: job.model, despite: task.cancelling ? "late" : task.uncancelled ? "failed" : null };
  if (job.status === "failed") throw new Refusal({ ...job.error, model: job.model });
  task.stop.abort();
}

/** For after a reload. A file cannot be kept, but a job needs none. */
export function rememberTasks() {
  const open = [...state.forms.values()].filter(({ task }) => task && task.kind !== "reading" && (task.status === "running" || (task.job && !task.seen)));
  const kept = open.map(({ slot, task: { kind, title, home, alias, job, cancelling } }) => ({ slot, kind, title, home, alias, job, cancelling }));
  const text = JSON.stringify(kept);
  if (text !== sessionStorage.getItem(STORED_AS)) sessionStorage.setItem(STORED_AS, text);
}

export function resumeTasks() {
  for (const { slot, ...about } of JSON.parse(sessionStorage.getItem(STORED_AS) ?? "[]")) {
    if (slot.startsWith("train:")) assign(state, { draft: slot });
    if (about.job) train(formOf(slot), about, () => ({ id: about.job, status: "running" }));
    else run(formOf(slot), about, () => Promise.reject(new Refusal({ code: "reloaded", detail: "Choose the file again." })));
  }
}
