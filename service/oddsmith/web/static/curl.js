// A call as a curl command for a POSIX shell.

import { CONTROL, placeOptions } from "./api.js";
import { el } from "./dom.js";
import { currentKey } from "./key.js";

/** Inside single quotes, a shell treats nothing as special but the closing quote. */
const word = (text) => (/^[\w%+,./:=@-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

/** curl has its own syntax inside -F: a comma or semicolon ends an unquoted name, and "-" is standard input. */
function filePart(name) {
  if (/^\w[\w.-]*$/.test(name)) return `file=@${name}`;
  return `file=@"./${name.replace(CONTROL, "?").replace(/["\\]/g, "\\$&")}"`;
}

const escapeControl = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;

function curlCommand(call) {
  const { url, fields } = placeOptions(call);
  const lines = [
    `curl ${word(url)}`,
    currentKey() && '-H "Authorization: Bearer $ODDSMITH_API_KEY"',
    ...Object.entries(call.headers ?? {}).map(([name, value]) => `-H ${word(`${name}: ${value}`)}`),
    call.file && `-F ${word(filePart(call.file.name))}`,
    // -F would read a file for a value that starts with @ or <.
    ...fields.map(([name, value]) => `--form-string ${word(`${name}=${value}`)}`),
    call.json && `--json ${word(JSON.stringify(call.json).replace(CONTROL, escapeControl))}`,
    call.saveAs && `-o ${word(call.saveAs)}`,
  ];
  return lines.filter(Boolean).join(" \\\n  ");
}

/** Shows the command for `call` in `place`, or nothing without a call. */
export function showCurl(place, call) {
  if (!call) return place.replaceChildren();
  const code = el("pre", { tabIndex: 0 }, curlCommand(call));
  const copy = el("button", { type: "button", className: "link", ariaLive: "polite" }, "Copy");
  copy.onclick = async () => {
    try {
      await navigator.clipboard.writeText(code.textContent);
      copy.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(code); // over plain HTTP, browsers give a page no clipboard
      copy.textContent = "Selected: now copy it";
    }
  };
  place.replaceChildren(el("section", { className: "curl" }, el("header", {}, el("h2", {}, "The same with curl"), copy), code));
}
