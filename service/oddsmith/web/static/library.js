// The lists of aliases and models.

import { ask } from "./api.js";
import { byId, counted, el, when } from "./dom.js";

const PAGE = 15;

const entry = (name, title, ...lines) =>
  el("li", {}, el("a", { href: `#/models/${encodeURIComponent(name)}` }, el("strong", {}, title), lines.map((line) => el("span", {}, line))));

function modelEntry(model) {
  const quality = model.roc_auc == null ? "not tested" : `AUC ${model.roc_auc.toFixed(3)}`;
  return entry(model.id, `${model.target} = ${model.positive}`, `${counted(model.row_count, "row")} · ${quality}`, when(model.created_at));
}

async function listModels(cursor) {
  const page = await ask({ path: `models?${new URLSearchParams({ limit: PAGE, ...(cursor && { cursor }) })}` });
  const entries = [...page.models.map(modelEntry), ...page.damaged.map((id) => entry(id, "Damaged model", id))];
  cursor ? byId("models").append(...entries) : byId("models").replaceChildren(...entries);
  byId("library-note").textContent = byId("models").children.length ? "" : "None yet. The models that you train appear here.";
  Object.assign(byId("older"), { hidden: !page.next, onclick: () => listModels(page.next) });
  markCurrent();
}

async function listAliases() {
  const { aliases } = await ask({ path: "aliases" });
  byId("alias-section").hidden = !aliases.length;
  byId("aliases").replaceChildren(...aliases.map((alias) => entry(alias.name, alias.name, alias.model)));
  markCurrent();
}

export async function refreshLibrary() {
  await listModels(null);
  await listAliases();
}

export function markCurrent() {
  for (const link of document.querySelectorAll(".library li a")) {
    link.ariaCurrent = `${location.hash}/`.startsWith(`${link.hash}/`) ? "true" : null;
  }
}
