// The dialog in which a change to an alias is confirmed.

import { getModel, listAliases } from "../../api/calls.js";
import { TextField } from "../../parts/controls.js";
import { Problem } from "../../parts/display.js";
import { html, submitting } from "../../parts/html.js";
import { readAlias, readShare } from "../../rules/entries.js";
import { modelFacts, percent, shortId, when } from "../../rules/format.js";
import { doubtsAbout } from "../../rules/monitoring.js";
import { plain } from "../../rules/words.js";
import { confirm, dismiss } from "../../state/aliases.js";
import { reply } from "../../state/replies.js";
import { assign, state } from "../../state/store.js";
import { eventsOf } from "./history.js";

const tied = (dialog, name) => ({ value: dialog[name], onValue: (value) => assign(dialog, { [name]: value, problem: null }) });
const takeover = ({ name, model, expected }) => `Apps that call ${name} will be answered by model ${shortId(model)} at once, in place of ${shortId(expected)}.`;

/** The two models of a move, by what a person knows them by. */
function Swap({ dialog: { model, expected } }) {
  const line = (title, id) => {
    const { value } = reply(getModel(id));
    return html`<div><dt>${title}</dt><dd>${value && `${modelFacts(value)} · `}model ${shortId(id)}</dd></div>`;
  };
  return html`<dl class="swap">${line("Will serve", model)}${line("In place of", expected)}</dl>`;
}

function rollback(dialog) {
  const { events } = eventsOf(dialog);
  const { failed, abandoned } = doubtsAbout(events, dialog.model);
  const skipped = dialog.previous && dialog.previous !== dialog.model && doubtsAbout(events, dialog.previous);
  const warnings = [
    failed && `This model failed the checks. ${plain(failed.reasons[0]?.detail ?? "")}`,
    abandoned && `The alias was rolled back from this model on ${when(abandoned.at)}.`,
    skipped && `Model ${shortId(dialog.previous)} served more lately, but ${skipped.failed ? "it failed the checks" : "the alias was rolled back from it"}. To have it all the same, use “Put back” in the history.`,
  ];
  const risky = Boolean(failed || abandoned);
  return {
    title: "Put an earlier model back?",
    text: `Apps that call ${dialog.name} will be answered by it at once.`,
    field: html`<${Swap} dialog=${dialog} />${warnings.map((text) => text && html`<p class="banner">${text}</p>`)}`,
    button: risky ? "Put it back anyway" : "Put it back",
    risky,
  };
}

/** Each gives {title, text, button} and perhaps a `field`, the `changes` beyond the model, and that it is `risky`. */
const KINDS = {
  rollback,
  promote: (dialog) => ({
    title: "Promote the held-back model?",
    text: `Apps that call ${dialog.name} will be answered by it at once, and later retrains will be checked against it. You can roll back.`,
    field: html`<${Swap} dialog=${dialog} />`,
    button: "Promote",
  }),
  threshold: (dialog) => ({
    title: "Change the threshold",
    text: "A lower one catches more cases and raises more false alarms. It stays when the model is replaced.",
    field: html`<${TextField} label="Flag from a chance of" unit="%" inputmode="decimal" read=${readShare} hint="Leave it empty for the model’s own, now ${percent(dialog.usual)}." ...${tied(dialog, "share")} />`,
    changes: { threshold: readShare(dialog.share).value },
    button: "Save",
  }),
  recording: (dialog) => ({
    title: "Record predictions",
    text: "Each prediction is kept with the values that the model read, under the id of its case.",
    field: html`<${TextField} label="Column that identifies a case" placeholder="order_id" autocapitalize="off" hint="Leave it empty to stop recording. What is recorded stays." ...${tied(dialog, "rowId")} />`,
    changes: { row_id: dialog.rowId.trim() || null },
    button: "Save",
  }),
  name: (dialog) => {
    const aliases = reply(listAliases()).value?.aliases ?? [];
    const existing = aliases.find(({ name }) => name === dialog.name.trim());
    const hint = existing ? `${takeover({ ...dialog, expected: existing.model })} The checks for a retrain are not run.` : "Letters, digits, dots and dashes, such as late-shipments.";
    return {
      title: "Serve this model under an alias",
      text: "An alias is a lasting name for apps to call. It gets a page that follows its results.",
      field: html`<${TextField} label="Alias" required read=${readAlias} autocapitalize="off" hint=${hint} suggestions=${aliases.map(({ name }) => name)} ...${tied(dialog, "name")} />`,
      changes: { expected: existing?.model },
      button: existing ? "Replace its model" : "Create the alias",
    };
  },
};

export function AliasDialog() {
  const onClose = ({ target }) => target.open || dismiss();
  return html`<dialog class="card" aria-labelledby="dialog-title" onClose=${onClose}>${state.dialog && html`<${Content} dialog=${state.dialog} />`}</dialog>`;
}

function Content({ dialog }) {
  const { title, text, field, changes, button, risky } = KINDS[dialog.kind](dialog);
  const { problem, busy } = dialog;
  const force = problem?.code === "incompatible_model";
  return html`<form class="stack" onSubmit=${submitting(() => confirm(dialog, { ...changes, force }))}>
    <h2 id="dialog-title">${title}</h2>
    <p class="muted">${text}</p>
    ${field}
    <${TextField} label="Note for the history (optional)" maxlength="1000" ...${tied(dialog, "note")} />
    ${problem && html`<${Problem} problem=${problem} />`}
    <p class="actions end">
      <button type="button" disabled=${busy} onClick=${dismiss}>${problem ? "Close" : "Cancel"}</button>
      <button class=${force || risky ? "primary danger" : "primary"} disabled=${busy || problem?.code === "alias_moved"}>${force ? "The apps are ready: move it anyway" : button}</button>
    </p>
  </form>`;
}
