// All that the page knows. Views are functions of this, and it changes only inside `update`.

export const KEY_STORED_AS = "oddsmith-key";

export const state = {
  /** What the address names: see rules/routes.js. */
  route: { view: "train" },
  /** The API key and, while one is being asked for, `asking`: {typed, complaint, needed}. */
  key: { value: sessionStorage.getItem(KEY_STORED_AS), asking: null },
  /** What the service has said, for the calls that the screen needs now: see replies.js. */
  replies: new Map(),
  /** By slot, such as "score:late-shipments": a file, what was chosen for it, and its task. See forms.js. */
  forms: new Map(),
  /** The slot that "New model" shows. Earlier ones stay while they are training. */
  draft: "train:0",
  /** The change to an alias that is waiting to be confirmed: see aliases.js. */
  dialog: null,
  /** The id of an element to focus after the next drawing. */
  focus: null,
  /** The command last copied: {text, copied}. */
  clipboard: null,
  dragging: false,
  reportHeight: null,
};

const listeners = new Set();
let due = false;

export const onChange = (listener) => listeners.add(listener);

/** Listeners hear once of all the changes that one event makes. */
export function update(change) {
  change();
  if (due) return;
  due = true;
  queueMicrotask(() => {
    due = false;
    for (const listener of [...listeners]) listener();
  });
}

export const assign = (part, changes) => update(() => Object.assign(part, changes));

/** Resolves once a change has made `test` true. */
export function until(test) {
  return new Promise((resolve) => {
    const listener = () => test() && listeners.delete(listener) && resolve();
    onChange(listener);
  });
}
