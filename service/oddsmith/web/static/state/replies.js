// What the service has said. A view names the call that it needs, and gets the reply to exactly that call or none,
// so an answer can never be shown beside another question. Replies that no view asks for are dropped.

import { Refusal } from "../api/exchange.js";
import { send } from "./key.js";
import { assign, state } from "./store.js";

const RETRY_SECONDS = 2;
const wanted = new Map();

/** {value, problem}, with neither while it loads. A value outlasts a lost connection, with `lost` set. */
export function reply(call) {
  const key = JSON.stringify(call);
  wanted.set(key, call);
  return state.replies.get(key) ?? {};
}

/** The replies for the first `count` pages of a list. `callFor` takes a cursor. */
export function pages(count, callFor) {
  const found = [reply(callFor(null))];
  while (found.length < count && found.at(-1).value?.next) found.push(reply(callFor(found.at(-1).value.next)));
  return found;
}

/** After each drawing. */
export function loadWanted() {
  for (const [key, entry] of state.replies) {
    if (wanted.has(key)) continue;
    entry.loading?.abort();
    state.replies.delete(key);
  }
  for (const [key, call] of wanted) {
    if (!state.replies.has(key)) load(state.replies.set(key, { call }).get(key));
  }
  wanted.clear();
}

export function loadDue() {
  for (const entry of state.replies.values()) {
    const seconds = entry.lost ? RETRY_SECONDS : entry.call.every;
    if (!entry.loading && Date.now() - entry.loadedAt >= 1000 * seconds) load(entry);
  }
}

/** Fetches again all that may have changed, or else one call. */
export function refresh(call) {
  for (const [key, entry] of state.replies) {
    if (call ? key === JSON.stringify(call) && !entry.loading : entry.call.every || entry.problem) load(entry);
  }
}

async function load(entry) {
  entry.loading?.abort();
  assign(entry, { loading: new AbortController() });
  const { signal } = entry.loading;
  let outcome;
  try {
    const { body, model } = await send(entry.call, { signal });
    const text = await body.text();
    outcome = { value: entry.call.asText ? { text, model } : JSON.parse(text), problem: null, lost: false };
  } catch (error) {
    if (signal.aborted) return;
    if (!(error instanceof Refusal)) throw error;
    const lost = error.passing || error.problem.code === "unavailable";
    outcome = lost && entry.value ? { lost } : { value: null, problem: error.problem, lost };
  }
  if (!signal.aborted) assign(entry, { ...outcome, loading: null, loadedAt: Date.now() });
}
