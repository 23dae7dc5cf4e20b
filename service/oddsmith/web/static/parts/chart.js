// A small chart of weeks. Places are percentages, so it fits any width and its text stays the same size.

import { html } from "./html.js";

const MAX_LABELS = 4;

/** A round number that reaches `value`, and whose half is round too. */
export function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value || 1));
  return power * [1, 2, 4, 6, 8, 10].find((step) => step * power >= value);
}

/**
 * `weeks` are {at, label, open}: a place on the axis, and whether the week's figures may still change.
 * `series` are {name, style, values}, where the style is line, guide, bar or part.
 */
export function Chart({ title, weeks, series, range: [low, high], show }) {
  const slots = weeks.at(-1).at + 1;
  const x = (place) => (100 * (weeks[place].at + 0.5)) / slots;
  const y = (value) => 100 - (100 * (value - low)) / (high - low);
  const width = Math.min(64 / slots, 9);
  const tip = (name, place, value) => html`<title>${`${weeks[place].label}: ${name} ${show(value)}`}</title>`;

  const segments = ({ values }) =>
    values.map((value, place) => place > 0 && value != null && values[place - 1] != null && html`<line x1="${x(place - 1)}%" y1="${y(values[place - 1])}%" x2="${x(place)}%" y2="${y(value)}%" />`);
  const each = (mark) => ({ name, values }) => values.map((value, place) => value != null && mark(value, place, tip(name, place, value)));
  const dots = each((value, place, text) => html`<circle class=${weeks[place].open ? "open" : ""} cx="${x(place)}%" cy="${y(value)}%" r="3.5">${text}</circle>`);
  const bars = each((value, place, text) => html`<rect x="${x(place) - width / 2}%" y="${y(value)}%" width="${width}%" height="${100 - y(value)}%" rx="2">${text}</rect>`);
  const steps = each((value, place, text) => html`<line x1="${x(place) - 50 / slots}%" x2="${x(place) + 50 / slots}%" y1="${y(value)}%" y2="${y(value)}%">${text}</line>`);
  const marks = { line: (one) => [segments(one), dots(one)], guide: steps, bar: bars, part: bars };
  const labelled = (place) => (weeks.length - 1 - place) % Math.ceil(weeks.length / MAX_LABELS) === 0;

  return html`<figure class="chart">
    <figcaption>
      <h3>${title}</h3>
      <ul class="legend">${series.map(({ name, style }) => html`<li class=${style}>${name}</li>`)}</ul>
    </figcaption>
    <svg role="img" aria-label="${title}, by week. The table below has the figures.">
      ${[low, (low + high) / 2, high].map((value) => html`<g class="grid"><line x1="0" x2="100%" y1="${y(value)}%" y2="${y(value)}%" /><text x="-8" y="${y(value)}%" dy="4">${show(value)}</text></g>`)}
      ${weeks.map(({ label }, place) => labelled(place) && html`<text class="week" x="${x(place)}%" y="100%" dy="18">${label}</text>`)}
      ${series.toSorted((a, b) => (a.style === "line") - (b.style === "line")).map((one) => html`<g class=${one.style}>${marks[one.style](one)}</g>`)}
    </svg>
  </figure>`;
}
