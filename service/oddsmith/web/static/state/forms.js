// Forms. Each has a slot, and holds a file, how to read it, its columns, the user's choices and its latest task.

import { ownSlot } from "../rules/routes.js";
import { state, update } from "./store.js";

const blank = () => ({ file: null, reading: {}, table: null, choices: {}, task: null });

export function formOf(slot) {
  if (!state.forms.has(slot)) state.forms.set(slot, { slot, ...blank() });
  return state.forms.get(slot);
}

export const slotOnScreen = () => (state.route.view === "train" ? state.draft : ownSlot(state.route));
export const isBusy = (form) => form.task?.status === "running";

/** What the last task gave no longer describes the form, so it goes. */
export function edit(form, changes, part = "choices") {
  update(() => {
    Object.assign(form[part], changes);
    if (!isBusy(form)) form.task = null;
  });
}

/** The properties that tie a control to one of a form's choices. */
export const bound = (form, name, fallback = "", part = "choices") => ({
  value: form[part][name] ?? fallback,
  onValue: (value) => edit(form, { [name]: value }, part),
});

/** Nothing is carried over from the last file, but for what `kept` has. */
export function reset(form, kept = {}) {
  if (isBusy(form)) form.task.stop.abort();
  update(() => Object.assign(form, blank(), kept));
}

/** A fresh "New model" form. One that is training goes on in the background. */
export function newDraft() {
  update(() => {
    const { task } = formOf(state.draft);
    if (!task || task.seen) state.forms.delete(state.draft);
    state.draft = `train:${Date.now()}`;
  });
}
