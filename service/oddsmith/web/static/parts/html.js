// Templates. A value in one only ever becomes text or a property, so no name can become markup.

import htm from "../vendor/htm.js";
import { h } from "../vendor/preact.js";

export const html = htm.bind(h);

let count = 0;

/** An id that is unique within one drawing, to tie a label or a hint to its control. */
export const nextId = () => `part-${++count}`;
export const restartIds = () => (count = 0);

/** A form's `onSubmit`, which stays on the page. */
export const submitting = (action) => (event) => {
  event.preventDefault();
  action();
};

export function save(blob, filename) {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: filename });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
