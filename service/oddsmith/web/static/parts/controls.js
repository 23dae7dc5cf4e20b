// Labelled controls. Each shows the `value` that it is given and reports a new one to `onValue`: none keeps its own.

import { html, nextId } from "./html.js";

function Field({ label, hint, error, id = nextId(), control }) {
  const note = error || hint;
  return html`<div class="field">
    <label for=${id}>${label}</label>
    ${control({ id, "aria-describedby": note ? `${id}-note` : null, "aria-invalid": error ? "true" : null })}
    ${note && html`<p id="${id}-note" class=${error ? "note wrong" : "note"}>${note}</p>`}
  </div>`;
}

/** `read` is one of rules/entries.js: what it cannot read is marked, and stops the form. */
export function TextField({ label, hint, id, value, onValue, read, unit, suggestions, ...attributes }) {
  const error = read?.(value).error;
  const list = suggestions && nextId();
  const control = (own) => html`<div class="entry">
    <input type="text" autocomplete="off" ...${own} ...${attributes} list=${list} value=${value}
      ref=${(input) => input?.setCustomValidity(error ?? "")} onInput=${(event) => onValue(event.target.value)} />
    ${unit && html`<span class="muted">${unit}</span>`}
    ${list && html`<datalist id=${list}>${suggestions.map((each) => html`<option value=${each} />`)}</datalist>`}
  </div>`;
  return html`<${Field} ...${{ label, hint, error, id, control }} />`;
}

/** `options` are [value, text], or [heading, options] for a group. */
export function Menu({ value, onValue, options, ...attributes }) {
  const option = ([own, text]) =>
    Array.isArray(text) ? text.length > 0 && html`<optgroup label=${own}>${text.map(option)}</optgroup>` : html`<option value=${own}>${text}</option>`;
  return html`<select ...${attributes} value=${value} onChange=${(event) => onValue(event.target.value)}>${options.map(option)}</select>`;
}

export function MenuField({ label, hint, ...menu }) {
  return html`<${Field} label=${label} hint=${hint} control=${(own) => html`<${Menu} ...${own} ...${menu} />`} />`;
}

export const columnOptions = (columns) => columns.map(({ name }) => [name, name]);

/** `options` are [value, text]. */
export function Choices({ label, hint, value, onValue, options }) {
  const name = nextId();
  return html`<fieldset>
    <legend>${label}</legend>
    <div class="choices">
      ${options.map(([own, text]) => html`<label class="choice"><input type="radio" required name=${name} checked=${own === value} onChange=${() => onValue(own)} />${text}</label>`)}
    </div>
    ${hint && html`<p class="note">${hint}</p>`}
  </fieldset>`;
}

export function Check({ label, hint, value, onValue }) {
  return html`<label class="check">
    <input type="checkbox" checked=${Boolean(value)} onChange=${(event) => onValue(event.target.checked)} />
    <span>${label}${hint && html` <span class="note">${hint}</span>`}</span>
  </label>`;
}
