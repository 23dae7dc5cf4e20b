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

/** [current, earlier], by the rule of the service's own metric: the last two weeks, or the last two with outcomes. */
export function splitAlerts({ periods, alerts }) {
  const since = (period) => Date.parse(period?.start) - WEEK_MS;
  const [newest, judged] = [since(periods.at(-1)), since(periods.findLast((period) => period.with_outcome) ?? periods.at(-1))];
  const isCurrent = ({ code, start }) => Date.parse(start) >= (ABOUT_INPUTS.includes(code) ? newest : judged);
  return [alerts.filter(isCurrent), alerts.filter((alert) => !isCurrent(alert))];
}

/** [tone, words]. Having no alerts is good news only while there are recent cases, and outcomes to judge them by. */
export function healthOf(performance) {
  if (!performance) return ["", "Not known yet"];
  const [current] = splitAlerts(performance);
  const ended = Date.parse(performance.periods.at(-1).start) + WEEK_MS;
  if (current.length) return ["warning", counted(current.length, "alert")];
  if (Date.now() - ended > 2 * WEEK_MS) return ["", `No cases since ${day(ended, "numeric")}`];
  return performance.overall.with_outcome ? ["good", "No alerts"] : ["", "No outcomes yet"];
}

/** The first outcomes of a week flatter it, so one that has them all speaks where there is one. */
export const headlineWeek = (periods) => periods.findLast(({ complete, metrics }) => complete && metrics) ?? periods.findLast(({ metrics }) => metrics) ?? periods.at(-1);

/** Each period's number of weeks from the first, so that a week without cases leaves a gap. */
export const weeksFrom = (periods) => periods.map(({ start }) => Math.round((Date.parse(start) - Date.parse(periods[0].start)) / WEEK_MS));

export const lastWeeks = (periods, count) => periods.filter(({ start }) => Date.parse(periods.at(-1).start) - Date.parse(start) < count * WEEK_MS);
