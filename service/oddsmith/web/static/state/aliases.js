// Changes to an alias. Each is proposed in a dialog, and applies only to the alias as the user saw it then.

import { putAlias } from "../api/calls.js";
import { Refusal } from "../api/exchange.js";
import { linkTo } from "../rules/routes.js";
import { ask } from "./key.js";
import { refresh } from "./replies.js";
import { assign, state } from "./store.js";

/** `kind` is one of the dialogs in views/alias/dialog.js. `model` is the one that the alias is to point at. */
export function propose(kind, alias, model, fields = {}) {
  assign(state, { dialog: { kind, name: alias?.name ?? "", expected: alias?.model, model, note: "", ...fields } });
}

export const dismiss = () => assign(state, { dialog: null });

export async function confirm(dialog, changes) {
  const { name, model, expected, note } = dialog;
  assign(dialog, { busy: true });
  try {
    await ask(putAlias(name.trim(), { model, expected, note: note.trim() || undefined, ...changes }));
    if (state.dialog !== dialog) return;
    dismiss();
    if (dialog.kind === "name") location.hash = linkTo(name.trim());
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    assign(dialog, { busy: false, problem: error.problem });
  } finally {
    refresh();
  }
}
