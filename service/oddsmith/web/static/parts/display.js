// Small pieces that several views show.

import { shortId } from "../rules/format.js";
import { describe } from "../rules/questions.js";
import { linkTo } from "../rules/routes.js";
import { plain } from "../rules/words.js";
import { html } from "./html.js";

const ICONS = {
  upload: "M12 16V4M7 9l5-5 5 5M4 15v3a2 2 0 0 0 2 2h12a2 2 0 0 0 2-2v-3",
  file: "M14 3H7a2 2 0 0 0-2 2v14a2 2 0 0 0 2 2h10a2 2 0 0 0 2-2V8zM14 3v5h5M9 13h6M9 17h6",
  plus: "M12 5v14M5 12h14",
  list: "M9 6h11M9 12h11M9 18h11M4.5 6h.5M4.5 12h.5M4.5 18h.5",
  compare: "M6 20V10M12 20V4M18 20v-7",
  alert: "M12 4 2.5 20h19zM12 10v4M12 17v.2",
};

export const Icon = ({ name }) => html`<svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d=${ICONS[name]} /></svg>`;

export const Heading = ({ title, children }) => html`<header class="heading"><h1>${title}</h1>${children && html`<p class="muted">${children}</p>`}</header>`;

export const ModelLink = ({ id }) => html`<a class="id" href=${linkTo(id)} title=${id}>${shortId(id)}</a>`;

export const Notices = ({ notices }) => notices.length > 0 && html`<ul class="notices">${notices.map(({ message }) => html`<li>${plain(message)}</li>`)}</ul>`;

/** `tiles` are [title, figure, remark]. */
export function Tiles({ tiles }) {
  return html`<dl class="tiles">${tiles.map(([title, figure, remark]) => html`<div><dt>${title}</dt><dd><b>${figure}</b> ${remark}</dd></div>`)}</dl>`;
}

/** `columns` are [heading, cell(row)]. The first names the row. */
export function Table({ label, columns: [first, ...rest], rows }) {
  return html`<table class="stacked data" aria-label=${label}>
    <thead><tr>${[first, ...rest].map(([heading]) => html`<th scope="col">${heading}</th>`)}</tr></thead>
    <tbody>
      ${rows.map((row) => html`<tr><th scope="row">${first[1](row)}</th>${rest.map(([heading, cell]) => html`<td data-label=${heading}>${cell(row)}</td>`)}</tr>`)}
    </tbody>
  </table>`;
}

export function Problem({ problem, asking, children }) {
  const { title, summary, faults } = describe(problem, asking);
  return html`<div class="card callout ${asking ? "warning" : "bad"}" role="alert">
    <h2>${title}</h2>
    ${summary && html`<p>${summary}</p>`}
    ${faults.length > 0 && html`<ul class="faults">${faults.map(({ place, text }) => html`<li>${place && html`<strong>${place}: </strong>`}${text}</li>`)}</ul>`}
    ${children}
  </div>`;
}

/** Stands in for a reply that has no value: why not, or that it is on its way. */
export const Awaiting = ({ reply }) => (reply.problem ? html`<${Problem} problem=${reply.problem} />` : html`<p class="loading" role="status">Loading…</p>`);

export function Reasons({ reasons }) {
  const moving = reasons.filter(({ contribution }) => contribution !== 0);
  const strongest = Math.max(...moving.map(({ contribution }) => Math.abs(contribution)));
  const item = ({ message, contribution }) => {
    const way = contribution > 0 ? "raises" : "lowers";
    return html`<li class=${way}><span>${message}</span><span class="push" style=${{ "--share": Math.abs(contribution) / strongest }} /><span class="note">${way} it</span></li>`;
  };
  return moving.length > 0 && html`<ul class="reasons">${moving.map(item)}</ul>`;
}
