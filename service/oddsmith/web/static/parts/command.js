// A form's call as a curl command, for whoever will automate it.

import { curlCommand } from "../api/curl.js";
import { assign, state } from "../state/store.js";
import { html } from "./html.js";

async function copy(text, code) {
  try {
    await navigator.clipboard.writeText(text);
    assign(state, { clipboard: { text, copied: true } });
  } catch {
    getSelection().selectAllChildren(code); // over plain HTTP, browsers give a page no clipboard
    assign(state, { clipboard: { text, copied: false } });
  }
}

export function Command({ call, saveAs }) {
  const text = call && curlCommand(call, { withKey: Boolean(state.key.value), saveAs });
  const label = !text || state.clipboard?.text !== text ? "Copy" : state.clipboard.copied ? "Copied" : "Selected: now copy it";
  return html`<details class="command" hidden=${!call}>
    <summary>For developers: the same with curl</summary>
    <div>
      <pre tabindex="0">${text}</pre>
      <button type="button" aria-live="polite" onClick=${(event) => copy(text, event.target.previousSibling)}>${label}</button>
    </div>
  </details>`;
}
