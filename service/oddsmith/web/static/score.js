// Scoring a file, and saving the result as CSV.

import { modelPath, send } from "./api.js";
import { showCurl } from "./curl.js";
import { byId, counted, el, save } from "./dom.js";
import { Tasks } from "./task.js";
import { Upload } from "./upload.js";

const form = byId("score-form");
const tasks = new Tasks(form, byId("score-status"));
let chosen = { name: null, inputs: [], dull: [] };
let table = null;
const upload = new Upload(byId("score-file"), tasks, { onTable: offerColumns, header: () => chosen.inputs[0] });

export function offerScoring(name, model) {
  const inputs = model.features.flatMap((feature) => feature.columns);
  const redundant = model.excluded.filter(({ reason }) => ["constant", "empty", "collinear"].includes(reason));
  chosen = { name, inputs, dull: [...inputs, ...redundant.map((column) => column.name)] };
  form.reset();
  byId("score-threshold").placeholder = name === model.id ? `The model’s: ${Number(model.threshold.toPrecision(3))}` : "The alias’s";
  upload.choose(null);
}

/** The columns that may tell whose row it is start ticked. */
function offerColumns(found) {
  table = found;
  byId("score-setup").hidden = !table;
  const box = ({ name }) =>
    el("label", { className: "check" }, el("input", { type: "checkbox", value: name, checked: !chosen.dull.includes(name) }), el("span", {}, name));
  byId("keep").replaceChildren(...(table?.columns ?? []).map(box));
  showCommand();
}

function scoringCall() {
  const options = {
    keep: [...byId("keep").querySelectorAll(":checked")].map((box) => box.value),
    threshold: byId("score-threshold").value,
    on_error: byId("skip").checked ? "skip" : null,
    ...upload.options,
  };
  const saveAs = `${upload.file.name.replace(/\.\w+$/, "").replace(/[^\p{L}\p{N}]+/gu, "_")}-scored.csv`;
  return { path: modelPath(chosen.name, "/predict"), file: upload.file, options, headers: { Accept: "text/csv" }, saveAs };
}

function showCommand() {
  showCurl(byId("score-curl"), table && scoringCall());
}

function score() {
  const call = scoringCall();
  showCommand();
  const work = async (watch) => {
    const scored = await send(call, watch);
    save(scored, call.saveAs);
    return el(
      "div",
      { className: "card done", role: "status", tabIndex: -1 },
      el("h2", {}, `Results for ${counted(table.row_count, "row")} are in ${call.saveAs}`),
      el("p", {}, "Its notices column says where a row was unusual or skipped."),
      el("button", { type: "button", onclick: () => save(scored, call.saveAs) }, "Download again"),
    );
  };
  tasks.run("Scoring", work, { onAnswers, settles: ["on_error"] });
}

function onAnswers(answers) {
  if (answers.some(([option]) => option === "on_error")) byId("skip").checked = true;
  upload.settle(answers) ? upload.read() : score();
}

form.addEventListener("input", showCommand);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  score();
});
