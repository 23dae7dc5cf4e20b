// Starts the page: draws it whenever the state changes, and turns the browser's events into changes of state.

import { keepingFocus } from "./parts/focus.js";
import { html, restartIds } from "./parts/html.js";
import { parseRoute } from "./rules/routes.js";
import { rememberTasks, resumeTasks } from "./state/jobs.js";
import { loadDue, loadWanted, refresh } from "./state/replies.js";
import { onChange, state, update } from "./state/store.js";
import { noteSeen } from "./state/tasks.js";
import { render } from "./vendor/preact.js";
import { Shell } from "./views/shell.js";
import { printReport } from "./views/subject.js";

const TICK_MS = 1000;

function draw() {
  restartIds();
  keepingFocus(() => render(html`<${Shell} />`, document.getElementById("page")));
  document.title = `${document.querySelector("h1").textContent} · Oddsmith`;
  loadWanted();
  noteSeen();
  rememberTasks();
}

function followAddress() {
  const route = parseRoute(location.hash);
  const elsewhere = route.view !== state.route.view || route.name !== state.route.name;
  update(() => Object.assign(state, { route, dialog: null }, elsewhere && { focus: "main" }));
  if (elsewhere) scrollTo(0, 0);
}

/** A file dropped anywhere goes to the view's drop zone, where the browser would leave the page to open it. */
function acceptDrop(event) {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  const dragging = event.type === "dragover";
  if (dragging !== state.dragging) update(() => (state.dragging = dragging));
  const picker = document.querySelector(".drop input:enabled");
  if (event.type !== "drop" || !picker || state.dialog) return;
  picker.files = event.dataTransfer.files;
  picker.dispatchEvent(new Event("change"));
}

function fitReport({ source, data }) {
  if (source === document.querySelector("iframe")?.contentWindow && data.height > 0) update(() => (state.reportHeight = data.height));
}

/** Printed as part of the page, the report would be sliced through its charts. */
function printAlone(event) {
  if (event.key !== "p" || !(event.ctrlKey || event.metaKey) || !document.querySelector("iframe")) return;
  event.preventDefault();
  printReport();
}

addEventListener("keydown", printAlone);
addEventListener("hashchange", followAddress);
addEventListener("message", fitReport);
for (const type of ["dragover", "dragleave", "drop"]) addEventListener(type, acceptDrop);
for (const type of ["online", "focus"]) addEventListener(type, () => refresh());
setInterval(() => document.hidden || loadDue(), TICK_MS);

onChange(draw);
update(() => (state.route = parseRoute(location.hash)));
resumeTasks();
