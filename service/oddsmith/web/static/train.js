// From a file to a model: the target, its positive value, the options, and the job.

import { ask, finish } from "./api.js";
import { showCurl } from "./curl.js";
import { byId, el, radio } from "./dom.js";
import { refreshLibrary } from "./library.js";
import { Tasks } from "./task.js";
import { Upload } from "./upload.js";

const USES = { "": "Use if suitable", exclude: "Leave out", allow: "Always use" };

const form = byId("train-form");
const tasks = new Tasks(form, byId("train-status"));
let columns = [];
const upload = new Upload(byId("train-file"), tasks, { onTable: offerColumns });

function target() {
  return columns.find((column) => column.name === byId("target").value);
}

function offerColumns(table) {
  byId("train-setup").hidden = !table;
  byId("steps").hidden = Boolean(byId("train-file").querySelector(".filled"));
  columns = (table?.columns ?? []).map((column) => ({
    ...column,
    use: el("select", {}, Object.entries(USES).map(([use, text]) => new Option(text, use))),
  }));
  const outcomes = columns.filter((column) => column.values);
  const likely = outcomes.length === 1 ? outcomes[0] : columns.at(-1);
  const options = outcomes.map((column) => new Option(column.name, column.name, false, column === likely));
  byId("target").replaceChildren(new Option("Choose a column", ""), ...options);
  byId("target-hint").textContent = outcomes.length
    ? "These columns hold exactly two values."
    : "No column holds exactly two values, such as yes and no. Add one that does, or check how the file was read.";
  offerValues();
}

function offerValues() {
  const { values = [], positive } = target() ?? {};
  byId("positive").hidden = !values.length;
  byId("positive-choices").replaceChildren(...values.map((value) => radio("positive", value, String(value), value === positive)));
  const others = columns.filter((column) => column !== target());
  byId("column-uses").replaceChildren(...others.map(({ name, use }) => el("label", {}, el("span", {}, name), use)));
  showCurl(byId("train-curl"), target() && trainingCall());
}

function trainingCall() {
  const marked = (use) => columns.filter((column) => column !== target() && column.use.value === use).map(({ name }) => name);
  const options = {
    target: target().name,
    positive: byId("positive-choices").querySelector(":checked")?.value,
    exclude: marked("exclude"),
    allow: marked("allow"),
    terms: byId("flexible").checked ? "flexible" : null,
    alias: byId("alias").value.trim(),
  };
  return { path: "train", file: upload.file, options: { ...options, ...upload.options } };
}

/** Once the whole file is sent a job may exist, so from then on Cancel waits for its id instead of hanging up. */
function submit(call, cancelled, onUpload) {
  const hangUp = new AbortController();
  let sent = 0;
  cancelled.addEventListener("abort", () => sent < 1 && hangUp.abort());
  const watch = { signal: hangUp.signal, onUpload: (share) => onUpload((sent = share)) };
  return ask({ ...call, headers: { Prefer: "respond-async" } }, watch);
}

function train() {
  const call = trainingCall();
  showCurl(byId("train-curl"), call);
  const work = async ({ signal, show, onUpload }) => {
    const job = await submit(call, signal, onUpload);
    const onProgress = ({ status, progress }) => show(status === "queued" ? "Waiting for its turn" : "Training and testing", progress);
    const id = await finish(job, { signal, onProgress }).finally(refreshLibrary); // a failed job may have stored its model
    signal.throwIfAborted();
    if (byId("train").hidden) return el("p", { className: "card" }, el("a", { href: `#/models/${id}` }, "The model is ready: open it"));
    location.hash = `#/models/${id}`;
  };
  tasks.run("Training and testing", work, { onAnswers, settles: ["exclude"] });
}

/** Answers go into the form, where they can be seen and changed. */
function onAnswers(answers) {
  for (const [option, value] of answers) {
    const column = option in USES && columns.find(({ name }) => name === value);
    if (column) column.use.value = option;
    if (option === "positive") byId("positive-choices").replaceChildren(radio("positive", value, String(value), true));
  }
  upload.settle(answers) ? upload.read() : train();
}

export function startTraining() {
  byId("target").addEventListener("change", () => {
    tasks.clear();
    offerValues();
  });
  form.addEventListener("input", () => showCurl(byId("train-curl"), target() && trainingCall()));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    train();
  });
}
