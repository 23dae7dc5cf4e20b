// One request to the public API. A call is plain data, {path, method, file, options, json, headers}, so that the
// same one can be sent or written as a curl command.

export const CONTROL = /\p{Cc}/gu;

/** A call that was not carried out. `problem` is the service's, or is made in its shape. */
export class Refusal extends Error {
  constructor(problem) {
    super(problem.detail);
    this.problem = { errors: [], ...problem };
  }

  /** Whether the same call may well work in a moment. */
  get passing() {
    return ["unreachable", "busy"].includes(this.problem.code);
  }
}

const unreachable = () => new Refusal({ code: "unreachable", detail: "Check your connection, and that the service is running." });

/** The options of a POST are form fields, but for those with control characters, which forms alter and terminals obey. */
export function placeOptions({ path, method, options = {} }) {
  const url = new URL(path, document.baseURI);
  const fields = [];
  for (const [name, given] of Object.entries(options)) {
    const values = [given].flat().filter((value) => value != null && value !== "").map(String);
    const inQuery = method !== "POST" || values.some((value) => value.match(CONTROL));
    for (const value of values) inQuery ? url.searchParams.append(name, value) : fields.push([name, value]);
  }
  return { url: url.href, fields };
}

/** Resolves to {body, model, notices}: a Blob, the id of the model that answered, and the codes of any notices. */
export async function exchange(call, key, watch = {}) {
  const request = await complete(call, key, watch);
  const { status, response: body } = request;
  const header = (name) => request.getResponseHeader(name);
  if (status < 400) return { body, model: header("Oddsmith-Model"), notices: header("Oddsmith-Notices")?.split(", ") ?? [] };
  if (body.type.startsWith("application/problem+json")) throw new Refusal(JSON.parse(await body.text()));
  if ([502, 503, 504].includes(status)) throw unreachable();
  throw new Refusal({ status, code: status === 413 ? "too_large" : null, detail: `A server on the way answered with status ${status}.` });
}

function bodyOf(call, fields) {
  if (call.json) return new Blob([JSON.stringify(call.json)], { type: "application/json" });
  if (!call.file && !fields.length) return null;
  const form = new FormData();
  for (const [name, value] of fields) form.append(name, value);
  if (call.file) form.append("file", call.file);
  return form;
}

/** XMLHttpRequest, because fetch cannot report an upload's progress. A `deadline` is in seconds. */
function complete(call, key, { signal, onUpload }) {
  const { url, fields } = placeOptions(call);
  const request = new XMLHttpRequest();
  const hangUp = () => request.abort();
  const timer = call.deadline && setTimeout(hangUp, 1000 * call.deadline);
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    signal?.addEventListener("abort", hangUp);
    request.open(call.method ?? "GET", url);
    request.responseType = "blob";
    for (const [name, value] of Object.entries({ ...call.headers, ...(key && { Authorization: `Bearer ${key}` }) })) request.setRequestHeader(name, value);
    request.onload = () => resolve(request);
    request.onerror = request.onabort = () => reject(signal?.aborted ? signal.reason : unreachable());
    if (onUpload) request.upload.onprogress = ({ loaded, total }) => onUpload(loaded / total);
    request.send(bodyOf(call, fields));
  }).finally(() => {
    clearTimeout(timer);
    signal?.removeEventListener("abort", hangUp);
  });
}
