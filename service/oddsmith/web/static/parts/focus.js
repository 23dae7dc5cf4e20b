// Keeps the keyboard's place across a drawing.

import { state } from "../state/store.js";

/** If the focused control goes or is disabled, the focus falls back on the nearest region around it that remains. */
export function keepingFocus(draw) {
  const before = document.activeElement;
  const around = [];
  for (let each = before; each; each = each.parentElement) around.push(each);
  draw();

  const dialog = document.querySelector("dialog");
  if (dialog.open !== Boolean(state.dialog)) state.dialog ? dialog.showModal() : dialog.close();

  const asked = state.focus && document.getElementById(state.focus);
  state.focus = null;
  const now = document.activeElement;
  if (asked) asked.focus({ preventScroll: asked.id !== "task" });
  else if (before !== document.body && (now === document.body || now.matches(":disabled"))) {
    const region = around.find((each) => each.isConnected && each.matches('[tabindex="-1"], dialog[open]'));
    (region ?? document.getElementById("main")).focus({ preventScroll: true });
  }
}
