// A call as a curl command for a POSIX shell. It fails when the call is refused, and then shows why.

import { CONTROL, placeOptions } from "./exchange.js";

/** Inside single quotes, a shell treats nothing as special but the closing quote. */
const word = (text) => (/^[\w%+,./:=@-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

/** curl has its own syntax inside -F: a comma or semicolon ends an unquoted name, and "-" is standard input. */
function filePart(name) {
  if (/^\w[\w.-]*$/.test(name)) return `file=@${name}`;
  return `file=@"./${name.replace(CONTROL, "?").replace(/["\\]/g, "\\$&")}"`;
}

const escapeControl = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;

/** Earlier results are replaced only by whole new ones. */
function saving(name) {
  const [done, part] = [word(name), word(`${name}.part`)];
  return [`-o ${part}`, `&& mv ${part} ${done}`, `|| { head -c 4000 ${part} >&2; rm -f ${part}; false; }`];
}

export function curlCommand(call, { withKey, saveAs }) {
  const { url, fields } = placeOptions(call);
  const lines = [
    `curl --fail-with-body ${word(url)}`,
    withKey && '-H "Authorization: Bearer $ODDSMITH_API_KEY"',
    ...Object.entries(call.headers ?? {}).map(([name, value]) => `-H ${word(`${name}: ${value}`)}`),
    call.file && `-F ${word(filePart(call.file.name))}`,
    // -F would read a file for a value that starts with @ or <.
    ...fields.map(([name, value]) => `--form-string ${word(`${name}=${value}`)}`),
    call.json && `--json ${word(JSON.stringify(call.json).replace(CONTROL, escapeControl))}`,
    ...(saveAs ? saving(saveAs) : []),
  ];
  return lines.filter(Boolean).join(" \\\n  ");
}
