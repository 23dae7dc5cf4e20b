// Trying one row: its form, its probability and the reasons.

import { ask, modelPath, Refusal } from "./api.js";
import { showCurl } from "./curl.js";
import { byId, counted, el, noticeItems, percent, quoted } from "./dom.js";
import { rowFields } from "./fields.js";
import { refusalCard } from "./refusals.js";

const FIRST_FIELDS = 12;
const REASONS = 6;
let latest = null;

export function offerTrial(name, model) {
  const form = byId("row-form");
  const fields = rowFields(model);
  const rest = fields.slice(FIRST_FIELDS);
  byId("row-fields").replaceChildren(...fields.slice(0, FIRST_FIELDS).map((field) => field.element));
  byId("more-fields").hidden = !rest.length;
  byId("more-fields").firstChild.textContent = `${counted(rest.length, "more column")}, with less influence`;
  byId("more-fields").lastChild.replaceChildren(...rest.map((field) => field.element));

  const update = () => {
    const row = Object.fromEntries(fields.map((field) => [field.column, field.value()]));
    return predict({ path: modelPath(name, "/predict"), json: { rows: [row], explain: REASONS } }, model);
  };
  form.oninput = update;
  form.onsubmit = async (event) => {
    event.preventDefault();
    await update();
    byId("prediction").scrollIntoView({ block: "nearest" });
  };
  byId("prediction").replaceChildren();
  update();
}

async function predict(call, model) {
  latest = call;
  showCurl(byId("row-curl"), call);
  let card;
  try {
    card = predictionCard(await ask(call), model);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    card = refusalCard(error.problem);
  }
  if (call === latest) byId("prediction").replaceChildren(card); // replies can overtake each other
}

function predictionCard({ probabilities, labels, flagged, threshold, reasons, notices, positive }, model) {
  const moving = reasons[0].filter((reason) => reason.contribution !== 0);
  const strongest = Math.max(...moving.map((reason) => Math.abs(reason.contribution)));
  const gauge = el("div", { className: "gauge" });
  gauge.style.setProperty("--chance", probabilities[0]);
  gauge.style.setProperty("--threshold", threshold);
  return el(
    "section",
    { className: `card result ${flagged[0] ? "flagged" : ""}` },
    el("h2", {}, el("b", { id: "probability" }, percent(probabilities[0])), ` chance that ${model.target} is ${quoted(positive)}`),
    gauge,
    el("p", {}, el("strong", {}, `Answer: ${quoted(labels[0])}.`), ` That is ${flagged[0] ? "at or above" : "below"} the threshold of ${percent(threshold)}.`),
    moving.length > 0 && el("h3", {}, "Why, compared with the average row"),
    el("ul", { className: "reasons" }, moving.map((reason) => reasonItem(reason, strongest))),
    el("ul", { className: "notices" }, noticeItems(notices)),
  );
}

function reasonItem({ feature, value, contribution, words }, strongest) {
  const bar = el("span", { className: "push" });
  bar.style.setProperty("--share", Math.abs(contribution) / strongest);
  const way = contribution > 0 ? "raises" : "lowers";
  const cause = el("span", {}, el("strong", {}, feature), " ", el("span", { className: "muted" }, words?.join(", ") || String(value ?? "(unknown)")));
  return el("li", { className: way }, cause, bar, el("span", { className: "note" }, `${way} it`));
}
