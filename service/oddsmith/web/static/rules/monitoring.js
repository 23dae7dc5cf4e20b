// Reading an alias's history and its weekly figures.

import { counted, day } from "./format.js";

const WEEK_MS = 7 * 86_400_000;
const ABOUT_INPUTS = ["input_shift", "input_gaps"];

/** The newest model that was held back, unless the alias has moved since. `events` come newest first. */
export function waitingModel(events) {
  const latest = events.find(({ action }) => action !== "changed");
  return latest?.action === "held_back" ? latest : null;
}

/** What happened at `events[place]`, in a few words. */
export function deedOf(events, place) {
  const { action, model, previous } = events[place];
  if (action !== "moved") return { changed: "Settings changed", held_back: "Held back", deleted: "Deleted" }[action];
  if (!previous) return "Started serving";
  const before = events.slice(place + 1).find((event) => event.model === model || event.previous === model);
  if (!before) return "New model";
  return before.action === "held_back" && before.model === model ? "Promoted" : "Put back";
}

/** Why `model` may be unfit to put back. `events` come newest first. */
export function doubtsAbout(events, model) {
  const left = events.findIndex(({ action, previous }) => action === "moved" && previous === model);
  return {
    failed: events.find((event) => event.action === "held_back" && event.model === model),
    abandoned: left >= 0 && deedOf(events, left) === "Put back" ? events[left] : null,
  };
}

/** The latest earlier model that neither failed the checks nor was rolled back from; failing that, the one before. */
export function rollbackTarget(events, { model, previous }) {
  const deleted = events.findIndex(({ action }) => action === "deleted");
  const served = events.slice(0, deleted < 0 ? undefined : deleted).flatMap((event) => (event.action === "moved" && event.previous ? [event.previous] : []));
  return served.find((each) => each !== model && !Object.values(doubtsAbout(events, each)).some(Boolean)) ?? previous;
}

/** {current, replaced, earlier}: `replaced` are recent too, but about a model that no longer serves. */
export function sortAlerts(performance, model) {
  const [recent, earlier] = splitAlerts(performance);
  const current = recent.filter(({ models }) => !models.length || models.includes(model.id));
  return { current, replaced: recent.filter((alert) => !current.includes(alert)), earlier };
}

/** [recent, earlier], by the rule of the service's own metric: the last two weeks, or the last two with outcomes. */
function splitAlerts({ periods, alerts }) {
  const since = (period) => Date.parse(period?.start) - WEEK_MS;
  const [newest, judged] = [since(periods.at(-1)), since(periods.findLast((period) => period.with_outcome) ?? periods.at(-1))];
  const isCurrent = ({ code, start }) => Date.parse(start) >= (ABOUT_INPUTS.includes(code) ? newest : judged);
  return [alerts.filter(isCurrent), alerts.filter((alert) => !isCurrent(alert))];
}

/** [tone, words]. Having no alerts is good news only while there are recent cases, and outcomes to judge them by. */
export function healthOf(performance, model) {
  if (!performance) return ["", "Not known yet"];
  const { current, replaced } = sortAlerts(performance, model);
  const ended = Date.parse(performance.periods.at(-1).start) + WEEK_MS;
  if (current.length) return ["warning", counted(current.length, "alert")];
  if (Date.now() - ended > 2 * WEEK_MS) return ["", `No cases since ${day(ended, "numeric")}`];
  if (replaced.length) return ["", `${counted(replaced.length, "alert")} for another model`];
  return performance.overall.with_outcome ? ["good", "No alerts"] : ["", "No outcomes yet"];
}

/** The first outcomes of a week flatter it, so one that has them all speaks where there is one. */
export const headlineWeek = (periods) => periods.findLast(({ complete, metrics }) => complete && metrics) ?? periods.findLast(({ metrics }) => metrics) ?? periods.at(-1);

/** Each period's number of weeks from the first, so that a week without cases leaves a gap. */
export const weeksFrom = (periods) => periods.map(({ start }) => Math.round((Date.parse(start) - Date.parse(periods[0].start)) / WEEK_MS));

export const lastWeeks = (periods, count) => periods.filter(({ start }) => Date.parse(periods.at(-1).start) - Date.parse(start) < count * WEEK_MS);
