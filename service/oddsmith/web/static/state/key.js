// The API key, and calls made with it. It is kept in sessionStorage, so it goes when the tab does.

import { listAliases } from "../api/calls.js";
import { exchange, Refusal } from "../api/exchange.js";
import { assign, KEY_STORED_AS, state, until, update } from "./store.js";

const COMPLAINTS = { 401: "That key was not accepted.", 403: "That key may only predict. This page needs a full one." };

/** A call that is refused for its key waits for another, so no view ever holds an error about one. */
export async function send(call, watch) {
  for (;;) {
    const key = state.key.value;
    try {
      return await exchange(call, key, watch);
    } catch (error) {
      const status = error.problem?.status;
      if (!(status === 401 || (status === 403 && key))) throw error;
      if (key !== state.key.value) continue;
      if (!state.key.asking?.needed) askForKey({ needed: true, complaint: key && COMPLAINTS[status] });
      await until(() => !state.key.asking);
    }
  }
}

export const ask = async (call, watch) => JSON.parse(await (await send(call, watch)).body.text());

export function askForKey({ needed = false, complaint = null } = {}) {
  update(() => {
    state.key.asking = { typed: "", complaint, needed };
    Object.assign(state, { focus: "key", dialog: null });
  });
}

export const keepKey = () => assign(state.key, { asking: null });

/** Takes the key that was typed, if the service does. */
export async function tryKey() {
  const { asking } = state.key;
  const value = asking.typed.trim();
  try {
    await exchange(listAliases(), value);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const complaint = COMPLAINTS[error.problem.status] ?? (error.passing && "The service could not be reached.");
    if (complaint) return assign(asking, { complaint });
  }
  sessionStorage.setItem(KEY_STORED_AS, value);
  assign(state.key, { value, asking: null });
}
