// Calls to the public API. A call is plain data, {path, method, file, options, json, headers}, so that the same one
// can be sent or written as a curl command.

import { askForKey, currentKey } from "./key.js";

export const CONTROL = /\p{Cc}/gu;
const POLL_MS = 250;

/** The service's answer to a call that it would not or could not carry out. */
export class Refusal extends Error {
  constructor(problem) {
    super(problem.detail);
    this.problem = { errors: [], ...problem };
  }
}

export const modelPath = (name, rest = "") => `models/${encodeURIComponent(name)}${rest}`;

/** Options are form fields, but for those with control characters, which forms alter and terminals obey. */
export function placeOptions({ path, options = {} }) {
  const url = new URL(path, document.baseURI);
  const fields = [];
  for (const [name, given] of Object.entries(options)) {
    const values = [given].flat().filter((value) => value != null && value !== "").map(String);
    const inQuery = values.some((value) => value.match(CONTROL));
    for (const value of values) inQuery ? url.searchParams.append(name, value) : fields.push([name, value]);
  }
  return { url: url.href, fields };
}

/** Resolves to the reply's body as a Blob. Asks for another key for as long as the service refuses this one. */
export async function send(call, watch = {}) {
  for (;;) {
    const key = currentKey();
    const { status, response } = await exchange(call, key, watch);
    if (status < 400) return response;
    const reason = { 401: key ? "That key was not accepted." : "", 403: key && "That key may only predict. This page needs a full one." }[status];
    if (reason != null && (key !== currentKey() || (await askForKey(reason)))) continue;
    const ours = response.type.startsWith("application/problem+json");
    throw new Refusal(ours ? JSON.parse(await response.text()) : { detail: `The server answered with status ${status}.` });
  }
}

export const ask = async (call, watch) => JSON.parse(await (await send(call, watch)).text());

/** Follows a job to its end and resolves to its model's id. Aborting `signal` cancels the job. */
export async function finish(job, { signal, onProgress }) {
  const path = `jobs/${job.id}`;
  while (job.status === "queued" || job.status === "running") {
    if (signal.aborted) {
      await send({ path, method: "DELETE" });
      signal.throwIfAborted();
    }
    onProgress(job);
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    job = await ask({ path });
  }
  if (job.status === "succeeded") return job.model;
  throw new Refusal({ detail: "Training was cancelled.", ...job.error, model: job.model });
}

/** XMLHttpRequest, because fetch cannot report an upload's progress. */
function exchange(call, key, { signal, onUpload }) {
  const { url, fields } = placeOptions(call);
  const headers = { ...call.headers, ...(key && { Authorization: `Bearer ${key}` }) };
  let body = null;
  if (call.file) {
    body = new FormData();
    for (const [name, value] of [...fields, ["file", call.file]]) body.append(name, value);
  } else if (call.json) {
    body = JSON.stringify(call.json);
    headers["Content-Type"] = "application/json";
  }
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = new XMLHttpRequest();
    request.open(call.method ?? (body ? "POST" : "GET"), url);
    request.responseType = "blob";
    for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
    const hint = call.file ? " If the file has changed since you chose it, choose it again." : "";
    request.onload = () => resolve(request);
    request.onerror = () => reject(new Refusal({ detail: `The service could not be reached.${hint}` }));
    request.onabort = () => reject(signal?.reason);
    request.upload.onprogress = ({ loaded, total }) => onUpload?.(loaded / total);
    signal?.addEventListener("abort", () => request.abort());
    request.send(body);
  });
}
