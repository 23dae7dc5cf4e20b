// Long work on a form. A task belongs to the state and not to a view, so it goes on wherever the user goes.
//
// A task is {kind, title, home, status, stage, share, trouble, cancelling, seen} and, at its end, `result` or `problem`.
// Its status is running, done, refused or cancelled. `home` is the address of its form.

import { Refusal } from "../api/exchange.js";
import { formOf, slotOnScreen } from "./forms.js";
import { send } from "./key.js";
import { assign, state, update } from "./store.js";

const RETRY_SECONDS = [1, 2, 4];

export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

/** Runs `work(task)`, and resolves to the task once it has ended. */
export async function run(form, about, work) {
  const task = { home: location.hash, ...about, status: "running", stage: about.title, share: null, stop: new AbortController() };
  update(() => {
    form.task?.stop.abort();
    form.task = task;
    if (form.slot === slotOnScreen()) state.focus = "task";
  });
  try {
    const result = await work(task);
    task.stop.signal.throwIfAborted();
    assign(task, { status: "done", result });
  } catch (error) {
    if (task.stop.signal.aborted) assign(task, { status: "cancelled" });
    else if (error instanceof Refusal) assign(task, { status: "refused", problem: error.problem });
    else {
      assign(task, { status: "refused", problem: { detail: "The page met a fault of its own.", errors: [] } });
      reportError(error);
    }
  }
  return task;
}

/** Only the service can say whether a training was stopped in time: see jobs.js. */
export function cancel(task) {
  assign(task, { cancelling: true, uncancelled: false });
  if (task.kind !== "training") task.stop.abort();
}

/** Sends a task's call, showing its progress. It must be harmless to repeat, since a lost connection is tried again. */
export async function upload(task, call) {
  const onUpload = (share) => assign(task, share < 1 ? { stage: "Sending the file", share, trouble: null } : { stage: task.title, share: null, trouble: null });
  for (let failures = 0; ; failures += navigator.onLine) {
    try {
      assign(task, { sendingSince: Date.now(), share: null });
      return await send(call, { signal: task.stop.signal, onUpload });
    } catch (error) {
      if (!error.passing) throw error;
      await checkReadable(call.file);
      if (failures === RETRY_SECONDS.length) throw error;
      assign(task, { trouble: error.problem.code, share: null, mayHaveArrived: task.mayHaveArrived || error.problem.code !== "busy" });
      await pause(RETRY_SECONDS[failures]);
    }
  }
}

export const uploadForJson = async (task, call) => JSON.parse(await (await upload(task, call)).body.text());

/** A browser reports a file that has been saved again as it does a lost connection. */
async function checkReadable(file) {
  try {
    await file?.slice(0, 1).arrayBuffer();
  } catch {
    throw new Refusal({ code: "file_changed", detail: "It has been changed or moved since you chose it. Choose it again." });
  }
}

/** The forms, other than the one on screen, whose tasks are running or have ended unseen. */
export const elsewhere = () => [...state.forms.values()].filter(({ slot, task }) => task && !task.seen && task.kind !== "reading" && slot !== slotOnScreen());

export function noteSeen() {
  const task = slotOnScreen() && formOf(slotOnScreen()).task;
  if (task && task.status !== "running" && !task.seen) assign(task, { seen: true });
}

export function show(form) {
  if (form.slot.startsWith("train:")) assign(state, { draft: form.slot });
  location.hash = form.task.home;
}
