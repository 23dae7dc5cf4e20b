// One model: its heading, its tabs and its report.

import { ask, modelPath, send } from "./api.js";
import { byId, counted, el, quoted, save, when } from "./dom.js";
import { offerScoring } from "./score.js";
import { offerTrial } from "./trial.js";

let shown = null;

/** `name` is a model's id or an alias. Predictions go through it, so that an alias's threshold applies. */
export async function showModel(name, tab, signal) {
  const { id } = await ask({ path: modelPath(name) }, { signal }); // an alias may have moved since it was shown
  if (name !== shown?.name || id !== shown.id) await load(name, id, signal);
  for (const link of byId("model").querySelectorAll("[data-tab]")) {
    link.href = `#/${modelPath(name)}/${link.dataset.tab}`;
    link.ariaCurrent = link.dataset.tab === tab ? "page" : null;
  }
  for (const panel of byId("model").querySelectorAll("[data-panel]")) panel.hidden = panel.dataset.panel !== tab;
}

async function load(name, id, signal) {
  const [model, report] = await Promise.all([
    ask({ path: modelPath(id, "?detail=full") }, { signal }),
    send({ path: modelPath(id, "/report") }, { signal }),
  ]);
  // Fetched, because a frame cannot send a key; sandboxed, so that it cannot read one.
  const frame = el("iframe", { title: "Report", sandbox: "allow-scripts allow-modals", srcdoc: await report.text() });
  signal.throwIfAborted();
  byId("report").replaceChildren(frame);
  byId("model-title").textContent = `Predicting when ${model.target} is ${quoted(model.positive)}`;
  const facts = [counted(model.row_count, "row"), counted(model.features.length, "column"), when(model.created_at), `model ${id}`];
  byId("model-facts").textContent = [...(name === id ? [] : [`Alias ${name}`]), ...facts].join(" · ");
  byId("save-report").onclick = () => save(report, `report-${id}.html`);
  byId("print-report").onclick = () => frame.contentWindow.postMessage("print", "*");
  offerTrial(name, model);
  offerScoring(name, model);
  shown = { name, id, frame };
}

addEventListener("message", ({ source, data }) => {
  if (source === shown?.frame.contentWindow && data.height > 0) shown.frame.style.height = `${data.height + 2}px`;
});
