// An alias's weekly figures, against what its models promised.

import { Chart, roundUp } from "../../parts/chart.js";
import { Notices, Table, Tiles } from "../../parts/display.js";
import { html } from "../../parts/html.js";
import { day, decimals, number, per100, percent, whole } from "../../rules/format.js";
import { headlineWeek, lastWeeks, weeksFrom } from "../../rules/monitoring.js";
import { outcomeOf } from "../../rules/outcome.js";

const CHARTED_WEEKS = 26;
/** The notice that a long ledger's scores were counted in steps, which are far finer than any figure here. */
const TOO_FINE_TO_SHOW = "approximate";

const COLUMNS = [
  ["Week of", ({ start, complete }) => html`${day(start, "numeric")}${!complete && html` <span class="pill">not final</span>`}`],
  ["Cases", (week) => whole(week.predicted)],
  ["With outcome", (week) => whole(week.with_outcome)],
  ["Flagged", (week) => percent(week.flagged_share)],
  ["Predicted rate", (week) => percent(week.mean_probability)],
  ["Actual rate", (week) => percent(week.metrics?.prevalence)],
  ["Caught", (week) => percent(week.metrics?.recall)],
  ["AUC", (week) => decimals(week.metrics?.roc_auc)],
  ["Promised AUC", (week) => decimals(week.validated?.roc_auc)],
];

/** `updating` says that newer figures are on their way, which takes a while after a large file of outcomes. */
export function Performance({ performance: { periods, notices }, model, updating }) {
  const week = headlineWeek(periods);
  const { metrics, expected, validated } = week;
  const promised = validated?.roc_auc == null ? "nothing was promised" : `promised ${decimals(validated.roc_auc, 2)}`;
  const tiles = [
    ["Ranking (AUC)", decimals(metrics?.roc_auc, 2), promised],
    ["Cases caught", percent(metrics?.recall), `expected ${percent(expected.recall)}`],
    ["Flags that are right", percent(metrics?.precision), `expected ${percent(expected.precision)}`],
    ["Share flagged", percent(week.flagged_share), `of ${whole(week.predicted)} cases`],
    ...(week.cost == null ? [] : [["Cost per 100 cases", per100(week.cost), `expected ${per100(expected.cost)}`]]),
  ];
  const standing = week.complete && metrics ? "the last complete one" : metrics ? "not final: the first outcomes may not be typical" : "no outcomes yet";
  return html`<section class="card stack" aria-labelledby="performance">
    <header class="titled"><h2 id="performance">How it is doing${updating && html` <span class="pill updating" aria-hidden="true">Updating…</span>`}</h2><p class="note">Week of ${day(week.start, "numeric")}, ${standing}</p></header>
    <${Tiles} tiles=${tiles} />
    <${Charts} periods=${lastWeeks(periods, CHARTED_WEEKS)} model=${model} />
    <${Notices} notices=${notices.filter(({ code }) => code !== TOO_FINE_TO_SHOW)} />
    <p class="note">A hollow dot is a week that is not final. “Promised” is the model’s result when it was tested, and “expected” is what its own probabilities imply.</p>
    <details><summary>Every week in figures</summary><${Table} label="Weekly figures" columns=${COLUMNS} rows=${periods.toReversed()} /></details>
  </section>`;
}

function Charts({ periods, model }) {
  const places = weeksFrom(periods);
  const weeks = periods.map(({ start, complete }, place) => ({ at: places[place], label: day(start), open: !complete }));
  const series = (name, style, figure) => ({ name, style, values: periods.map(figure) });
  const fromZero = (...all) => ({ series: all, range: [0, roundUp(Math.max(...all.flatMap(({ values }) => values.filter(Number.isFinite))))] });
  const ranking = [series("Actual", "line", (week) => week.metrics?.roc_auc), series("Promised", "guide", (week) => week.validated?.roc_auc)];
  const lowest = ranking[0].values.some((value) => value != null && value < 0.5) ? 0 : 0.5;
  return html`<div class="charts">
    <${Chart} title="Ranking (AUC)" weeks=${weeks} series=${ranking} range=${[lowest, 1]} show=${(value) => decimals(value, 2)} />
    <${Chart} title="Rate of ${outcomeOf(model)}" weeks=${weeks} show=${percent}
      ...${fromZero(series("Actual", "line", (week) => week.metrics?.prevalence), series("Predicted", "guide", (week) => week.mean_probability))} />
    <${Chart} title="Share flagged" weeks=${weeks} show=${percent} ...${fromZero(series("Flagged", "line", (week) => week.flagged_share))} />
    <${Chart} title="Cases" weeks=${weeks} show=${number}
      ...${fromZero(series("Predicted", "bar", (week) => week.predicted), series("With outcome", "part", (week) => week.with_outcome))} />
  </div>`;
}
