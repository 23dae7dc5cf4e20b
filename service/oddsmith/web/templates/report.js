// What moves in the report: the charts, the threshold slider and the costs.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const slider = byId("threshold");
const FEATURES_A_CLICK = 12;

const charts = {};
for (const [name, configure] of Object.entries(MODEL_CHARTS)) {
  charts[name] = new Chart(document.querySelector(`[data-chart=${name}]`), configure(data));
}

function showFeature(card) {
  const feature = data.features[card.dataset.feature];
  card.hidden = false;
  for (const canvas of card.querySelectorAll("canvas")) {
    if (!feature.curve) canvas.parentElement.style.height = `${90 + 22 * Math.max(3, feature.labels.length)}px`;
    new Chart(canvas, FEATURE_CHARTS[canvas.dataset.chart](feature, data));
  }
}

function showMoreFeatures({ target }) {
  const waiting = [...document.querySelectorAll(".feature[hidden]")];
  waiting.slice(0, FEATURES_A_CLICK).forEach(showFeature);
  byId("features-shown").textContent = document.querySelectorAll(".feature:not([hidden])").length;
  target.hidden = waiting.length <= FEATURES_A_CLICK;
}

/** The cost for each row at every stop, and of flagging all or none; null until both costs are usable. */
function costs() {
  const [miss, alarm] = [byId("miss-cost").valueAsNumber, byId("alarm-cost").valueAsNumber];
  if (!(miss >= 0 && alarm >= 0)) return null;
  const own = data.stops[data.ownStop].figures;
  const positives = own.true_positives + own.false_negatives;
  const negatives = own.false_positives + own.true_negatives;
  const cost = (misses, alarms) => (miss * misses + alarm * alarms) / (positives + negatives);
  const atStops = data.stops.map(({ figures }) => cost(figures.false_negatives, figures.false_positives));
  return { atStops, least: Math.min(...atStops), all: cost(0, negatives), none: cost(positives, 0) };
}

function showCosts() {
  const found = costs();
  const hundred = (cost) => (100 * cost).toLocaleString("en", cost < 1 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });
  const here = found?.atStops[slider.value];
  byId("cheapest").disabled = !found || here === found.least;
  if (!found) return byId("cost").replaceChildren("Give both costs, as zero or more.");
  const best = here === found.least ? "the least of any threshold" : `and ${hundred(found.least)} at the cheapest threshold`;
  byId("cost").textContent =
    `Mistakes cost ${hundred(here)} per 100 rows here, ${best}. ` +
    `Flagging every row costs ${hundred(found.all)}; flagging none, ${hundred(found.none)}.`;
}

function moveTo(index) {
  const stop = data.stops[index];
  slider.value = index;
  slider.setAttribute("aria-valuetext", stop.text.threshold);
  for (const element of document.querySelectorAll("[data-figure]")) element.textContent = stop.text[element.dataset.figure];
  byId("reset").hidden = index === data.ownStop;
  charts.tradeoff.options.plugins.marker.at = stop.threshold;
  charts.roc.data.datasets[0].data = xy([rocPoint(stop)]);
  charts.tradeoff.update();
  charts.roc.update();
  showCosts();
}

slider.addEventListener("input", () => moveTo(slider.valueAsNumber));
byId("miss-cost").addEventListener("input", showCosts);
byId("alarm-cost").addEventListener("input", showCosts);
byId("more-features")?.addEventListener("click", showMoreFeatures);
byId("reset").addEventListener("click", () => {
  moveTo(data.ownStop);
  slider.focus();
});
byId("cheapest").addEventListener("click", () => {
  const { atStops, least } = costs();
  moveTo(atStops.lastIndexOf(least));
  slider.focus();
});
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((details) => (details.open = true)));

moveTo(data.ownStop);
document.querySelectorAll(".feature:not([hidden])").forEach(showFeature);

// Inside the page at /, the frame is sandboxed: it tells the page its height, and prints when asked.
if (parent !== window) {
  document.documentElement.classList.add("framed");
  new ResizeObserver(() => parent.postMessage({ height: document.body.offsetHeight }, "*")).observe(document.body);
  addEventListener("message", (event) => event.source === parent && event.data === "print" && print());
}
