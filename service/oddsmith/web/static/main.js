// Starts the page, and shows the view that the address names: #/ or #/models/NAME/TAB.

import { ask, Refusal } from "./api.js";
import { byId } from "./dom.js";
import { askForKey, currentKey } from "./key.js";
import { markCurrent, refreshLibrary } from "./library.js";
import { showModel } from "./model.js";
import { refusalCard } from "./refusals.js";
import { startTraining } from "./train.js";

let visit = null;

async function showView() {
  visit?.abort();
  visit = new AbortController();
  const [, name, tab = "report"] = location.hash.match(/^#\/models\/([^/]+)(?:\/(report|try|score))?$/) ?? [];
  const before = `${byId("model").hidden} ${byId("model-facts").textContent}`;
  byId("page-problem").replaceChildren();
  markCurrent();
  try {
    if (name) await showModel(decodeURIComponent(name), tab, visit.signal);
  } catch (error) {
    if (error instanceof Refusal) byId("model").hidden = byId("train").hidden = true;
    throw error;
  }
  byId("train").hidden = Boolean(name);
  byId("model").hidden = !name;
  const heading = byId(name ? "model-title" : "train-title");
  document.title = name ? `${heading.textContent} · Oddsmith` : "Oddsmith";
  if (before !== `${byId("model").hidden} ${byId("model-facts").textContent}`) {
    heading.focus({ preventScroll: true });
    scrollTo(0, 0);
  }
}

const refresh = () => Promise.all([showView(), refreshLibrary()]);

// A refusal that no form has dealt with is shown at the top of the page; an abandoned call is no error.
addEventListener("unhandledrejection", (event) => {
  if (event.reason instanceof Refusal) byId("page-problem").replaceChildren(refusalCard(event.reason.problem));
  if (event.reason instanceof Refusal || event.reason?.name === "AbortError") event.preventDefault();
});
addEventListener("hashchange", showView);
byId("change-key").addEventListener("click", async () => (await askForKey()) && refresh());

async function start() {
  startTraining();
  const health = await ask({ path: "health" });
  byId("change-key").hidden = !health.keys_required;
  if (health.keys_required && !currentKey()) await askForKey();
  await refresh();
}

start();
