// Chart.js configurations: functions of the report's data, which touch no element.

const theme = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const COLOUR = Object.fromEntries(["ink", "muted", "line", "accent", "positive", "negative"].map((c) => [c, theme(c)]));
const asPercent = new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 3 }).format;

Chart.defaults.font.family = theme("font");
Chart.defaults.color = COLOUR.muted;
Chart.defaults.borderColor = COLOUR.line;
Chart.defaults.locale = "en";
Chart.defaults.animation = false;
Chart.defaults.maintainAspectRatio = false;
Chart.defaults.devicePixelRatio = Math.max(2, devicePixelRatio); // sharp on paper too
Chart.defaults.elements.line.borderJoinStyle = "round";
Chart.defaults.datasets.bar.maxBarThickness = 48;
Object.assign(Chart.defaults.plugins.legend, { align: "end", onClick: null });
Object.assign(Chart.defaults.plugins.legend.labels, { boxWidth: 10, boxHeight: 10 });

/** Draws a dashed vertical line at `options.plugins.marker.at`. */
const marker = {
  id: "marker",
  afterDatasetsDraw({ ctx, chartArea, scales }, _, { at, text, side }) {
    const x = at == null ? NaN : scales.x.getPixelForValue(at);
    if (!(x >= chartArea.left && x <= chartArea.right)) return;
    ctx.save();
    ctx.strokeStyle = ctx.fillStyle = COLOUR.ink;
    ctx.setLineDash([4, 4]);
    ctx.stroke(new Path2D(`M${x} ${chartArea.top}V${chartArea.bottom}`));
    ctx.textAlign = side === "above" ? "left" : "right"; // under the high side of the curve, where there is room
    if (text) ctx.fillText(text, x + (side === "above" ? 6 : -6), chartArea.bottom - 12);
    ctx.restore();
  },
};
Chart.register(marker);

const axis = (text, more) => ({ title: { display: Boolean(text), text }, border: { display: false }, ...more });
const shareAxis = (text, more) => axis(text, { min: 0, ticks: { callback: asPercent, maxTicksLimit: 6 }, ...more });
const clip = (text, length) => (text.length > length ? `${text.slice(0, length - 8)}…${text.slice(-7)}` : text);
const xy = (pairs) => pairs.filter(([, y]) => y != null).map(([x, y]) => ({ x, y }));
const series = (label, data, colour, more) => ({ label, data, borderColor: colour, backgroundColor: colour, ...more });
const line = (label, pairs, colour, more) =>
  series(label, xy(pairs), colour, { showLine: true, borderWidth: 2, pointRadius: 0, pointHitRadius: 6, ...more });
const guide = (label, pairs) => line(label, pairs, COLOUR.negative, { borderWidth: 1.5, borderDash: [4, 4], order: 1 });
const DOTS = { showLine: false, pointRadius: 3.5, clip: false };

function labelAxis(labels, horizontal, text) {
  const ticks = { callback: (index) => labels[index], maxRotation: 0, autoSkip: !horizontal, autoSkipPadding: 12 };
  return axis(text, { type: "category", grid: { display: false }, ticks });
}

const scatter = (datasets, x, y, plugins = {}) => ({ type: "scatter", data: { datasets }, options: { scales: { x, y }, plugins } });

/** A point of the ROC curve, or null where the rows hold one class. */
const rocPoint = ({ figures }) => (figures.specificity == null ? [0, null] : [1 - figures.specificity, figures.recall]);

const MODEL_CHARTS = {
  tradeoff({ stops }) {
    const along = (name) => stops.map((stop) => [stop.threshold, stop.figures[name]]);
    const lines = [
      line("Cases caught", along("recall"), COLOUR.positive),
      line("Flags that are right", along("precision"), COLOUR.accent),
    ];
    return scatter(lines, shareAxis("Threshold"), shareAxis("", { max: 1 }), { marker: {} });
  },

  roc({ stops }) {
    const curve = stops.map(rocPoint).filter(([, y]) => y != null);
    const lines = [
      line("Threshold", [], COLOUR.ink, { ...DOTS, pointRadius: 5 }),
      line("Model", curve.length ? [[1, 1], ...curve, [0, 0]] : [], COLOUR.accent, { clip: false }),
      guide("Coin toss", [[0, 0], [1, 1]]),
    ];
    return scatter(lines, shareAxis("False alarm rate", { max: 1 }), shareAxis("Cases caught", { max: 1 }), { legend: { display: false } });
  },

  lift({ lift, prevalence, positive }) {
    const labels = lift.map(([tenth]) => String(tenth));
    const datasets = [
      series("This tenth", lift.map(([, rate]) => rate), COLOUR.accent, { order: 1 }),
      series("All rows", lift.map(() => prevalence), COLOUR.ink, { type: "line", pointRadius: 0, borderWidth: 1.5, borderDash: [4, 4] }),
    ];
    const x = labelAxis(labels, true, "Tenth (dashed: all rows)");
    const scales = { x, y: shareAxis(`Share that is ${positive}`) };
    return { type: "bar", data: { labels, datasets }, options: { scales, plugins: { legend: { display: false } } } };
  },

  calibration({ calibration }) {
    const top = Math.min(1, 1.1 * Math.max(0, ...calibration.flat())) || 1;
    const lines = [line("Observed", calibration, COLOUR.accent, { ...DOTS, showLine: true }), guide("Perfect", [[0, 0], [top, top]])];
    return scatter(lines, shareAxis("Predicted"), shareAxis("Observed"), { legend: { display: false } });
  },
};

const FEATURE_CHARTS = {
  histogram(feature, { positive, negative }) {
    const horizontal = !feature.curve;
    const datasets = [
      series(positive, feature.positives, COLOUR.positive),
      series(negative, feature.negatives, COLOUR.negative),
    ];
    const labels = { ...labelAxis(feature.ticks ?? feature.labels, horizontal, horizontal ? "" : clip(feature.name, 40)), stacked: true };
    const rows = axis("Rows", { stacked: true, ticks: { maxTicksLimit: 6, precision: 0 } });
    const options = horizontal
      ? { indexAxis: "y", scales: { x: rows, y: labels } }
      : { scales: { x: labels, y: rows }, categoryPercentage: 1 };
    return { type: "bar", data: { labels: feature.labels, datasets }, options };
  },

  effect(feature, { positive }) {
    const chance = shareAxis(`Chance of ${positive}`);
    if (feature.curve) {
      const lines = [line("Model", feature.curve, COLOUR.accent, { clip: false }), line("Observed", feature.observed, COLOUR.positive, DOTS)];
      const x = axis(clip(feature.name, 40), { ticks: { maxTicksLimit: 10, maxRotation: 0, autoSkipPadding: 16 } });
      return scatter(lines, x, chance, { marker: feature.cutoff ?? {} });
    }
    const datasets = [
      series("Model", feature.chances, COLOUR.accent, { order: 1, barPercentage: 0.6 }),
      series("Observed", feature.observed, COLOUR.positive, { type: "line", ...DOTS, pointRadius: 4.5, pointBorderColor: "white" }),
    ];
    const scales = { x: chance, y: labelAxis(feature.ticks, true) };
    return { type: "bar", data: { labels: feature.labels, datasets }, options: { indexAxis: "y", scales, plugins: { legend: { reverse: true } } } };
  },
};
