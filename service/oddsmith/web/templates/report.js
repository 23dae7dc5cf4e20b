// What moves in the report: the charts, the threshold slider and the costs.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const slider = byId("threshold");
const DRAWN_AT_ONCE = 12;

const charts = {};
for (const [name, configure] of Object.entries(MODEL_CHARTS)) {
  charts[name] = new Chart(document.querySelector(`[data-chart=${name}]`), configure(data));
}

const undrawn = new Set(document.querySelectorAll(".feature"));
const pairsOf = (card) => data.features[card.dataset.feature].map((feature, place) => [feature, card.querySelectorAll(".pair")[place]]);

/** Before any chart is drawn, so that the page does not grow as it is read. */
function makeRoom(card) {
  for (const [feature, pair] of pairsOf(card)) {
    if (!feature.curve) for (const chart of pair.children) chart.style.height = `${90 + 22 * Math.max(3, feature.labels.length)}px`;
  }
}

function draw(card) {
  if (!undrawn.delete(card)) return;
  for (const [feature, pair] of pairsOf(card)) {
    for (const canvas of pair.querySelectorAll("canvas")) new Chart(canvas, FEATURE_CHARTS[canvas.dataset.chart](feature, data));
  }
}

const costInputs = [byId("miss-cost"), byId("alarm-cost")];
const typedCosts = () => costInputs.map(({ value }) => readAmount(value));

/** The cost for each row at every stop, and of flagging all or none; null until both costs are usable. */
function costs() {
  const [miss, alarm] = typedCosts().map(({ value }) => value);
  if (!(miss && alarm && miss + alarm < Infinity)) return null;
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
  if (!found) return byId("cost").replaceChildren(typedCosts().find(({ error }) => error)?.error ?? "Give both costs to see what mistakes cost per 100 rows.");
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
for (const input of costInputs) {
  input.defaultValue &&= written(Number(input.defaultValue));
  input.addEventListener("input", showCosts);
}
byId("reset").addEventListener("click", () => {
  moveTo(data.ownStop);
  slider.focus();
});
byId("cheapest").addEventListener("click", () => {
  const { atStops, least } = costs();
  moveTo(atStops.lastIndexOf(least));
  slider.focus();
});
addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("details")) details.open = true;
  undrawn.forEach(draw);
});
addEventListener("pageshow", () => moveTo(slider.valueAsNumber)); // after Back, a browser may have restored the inputs

moveTo(data.ownStop);
undrawn.forEach(makeRoom);
[...undrawn].slice(0, DRAWN_AT_ONCE).forEach(draw);
const nearing = new IntersectionObserver((entries) => entries.forEach((each) => each.isIntersecting && draw(each.target)), { rootMargin: "600px" });
undrawn.forEach((card) => nearing.observe(card));

// Inside the page at /, the frame is sandboxed: it tells the page its height, and prints when asked.
if (parent !== window) {
  document.documentElement.classList.add("framed");
  new ResizeObserver(() => parent.postMessage({ height: document.body.offsetHeight }, "*")).observe(document.body);
  addEventListener("message", (event) => event.source === parent && event.data === "print" && print());
  addEventListener("keydown", (event) => {
    if (event.key !== "p" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault(); // the browser would print the page around it
    print();
  });
}
